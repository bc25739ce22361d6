"""The channel of every link over a block of time, computed once for all policies."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from netsim.base.errors import InputError
from netsim.radio.antennas.base import Antenna
from netsim.radio.antennas.codebook import Codebook
from netsim.radio.antennas.hardware import element_gains
from netsim.radio.beams import VIEW_ROWS
from netsim.radio.best_pairs import find_best
from netsim.radio.channels.base import Channel, Stretch
from netsim.radio.lanes import WIDTH
from netsim.radio.link_budget import Radio
from netsim.radio.paths import MAX_PATHS, PATH, PathSet
from netsim.radio.power import (
    FIRST_VIEW,
    IMAG,
    LAG,
    LAG_COSINE,
    LAG_SINE,
    LINK_CHANNEL,
    REAL,
    PathArrays,
)
from netsim.world.sites import SURROUNDINGS_M, Site, World


class Traced(NamedTuple):
    """What one RSU's channel was asked and what it answered."""

    stretch: Stretch
    found: PathSet


class RsuBlock(NamedTuple):
    """One RSU's part of a block. Making it writes to nothing shared, so any thread can."""

    stretch: Stretch
    found: PathSet  # without any paths, if nobody will read them
    channels: np.ndarray  # these three as in a ChannelBlock of this RSU alone
    rays: np.ndarray
    element_gains: np.ndarray

    @classmethod
    def of(
        cls, rsu: int, traced: Traced, radio: Radio, codebook: Codebook, seed: int | None
    ) -> "RsuBlock":
        """`seed` draws the vehicles' element errors; without it both ends are nominal."""
        stretch, found = traced
        channels, vehicles = _link_channels(stretch, found), stretch.vehicles[stretch.receivers]
        channels["rsu_power"] = radio.power_ratio(stretch.site.tx_power_dbm)
        channels["ends"] = np.arange(len(vehicles))[:, None]
        rays = np.zeros((codebook.ray_rows, len(found.paths) + WIDTH), np.float32)
        starts = channels["first"].ravel()[found.paths["link"]]
        _fill_rays(rays[:, :-WIDTH], stretch, found.paths, starts, radio, codebook)
        antennas = codebook.rsu.antenna, codebook.vehicle.antenna
        gains = element_gains(*antennas, np.full(len(vehicles), rsu), vehicles, seed)
        return cls(stretch, found, channels, rays, gains)

    def find_best_pairs(self, radio: Radio, codebook: Codebook) -> None:
        """As `ChannelBlock.find_best_pairs`."""
        most_paths, budget = int(self.channels["count"].max(initial=0)), radio.downlink_budget
        arrays = PathArrays.of(self.rays, most_paths, codebook.table, self.element_gains, budget)
        _find_best(arrays, self.channels, codebook)


class ChannelBlock:
    """`channels[link_index, step]` is the LINK_CHANNEL between an RSU and a vehicle at one step.

    Links are sorted by vehicle, then by RSU. A last row has no paths, and stands for any other.
    It is made from each RSU's part, or from its paths and the `seed` of `RsuBlock.of`.
    """

    def __init__(
        self,
        rsus: Sequence[Traced | RsuBlock],
        radio: Radio,
        codebook: Codebook,
        seed: int | None = None,
    ) -> None:
        parts = [
            RsuBlock.of(rsu, one, radio, codebook, seed) if isinstance(one, Traced) else one
            for rsu, one in enumerate(rsus)
        ]
        self._codebook, self._budget = codebook, radio.downlink_budget
        self.traced = [Traced(one.stretch, one.found) for one in parts]
        self.first_step, self.steps = parts[0].stretch.first_step, parts[0].channels.shape[1]
        # Where each RSU's columns of the rays start, in the order of its paths.
        self.first_paths = np.cumsum([0, *(one.rays.shape[1] - WIDTH for one in parts)])
        rays = [one.rays[:, :-WIDTH] for one in parts[:-1]]
        self._rays = np.concatenate([*rays, parts[-1].rays], axis=1) if rays else parts[0].rays
        vehicles = np.concatenate([one.stretch.vehicles[one.stretch.receivers] for one in parts])
        owners = np.repeat(np.arange(len(parts)), [len(one.channels) for one in parts])
        order = np.argsort(vehicles, kind="stable")
        self.vehicles, self.rsus = vehicles[order], owners[order]
        ends = zip(self.vehicles.tolist(), self.rsus.tolist(), strict=True)
        self._link_indices = {link: index for index, link in enumerate(ends)}
        rows, nothing = np.append(order, -1), np.zeros((1, self.steps), LINK_CHANNEL)
        nothing["rsu_power"] = 1
        self.channels = np.concatenate([*(one.channels for one in parts), nothing]).take(rows, 0)
        self.channels["first"][:-1] += self.first_paths[self.rsus, None]
        self.channels["ends"] = np.arange(len(self.channels))[:, None]
        gains = [one.element_gains for one in parts]
        perfect = np.ones((1, *gains[0].shape[1:]), gains[0].dtype)
        self._element_gains = np.concatenate([*gains, perfect]).take(rows, 0)
        self._most_paths = int(self.channels["count"].max(initial=0))
        self._arrays = self._new_arrays()

    def _new_arrays(self) -> PathArrays:
        table = self._codebook.table
        return PathArrays.of(self._rays, self._most_paths, table, self._element_gains, self._budget)

    @property
    def arrays(self) -> PathArrays:
        """The arrays that kernels need, with any beams that policies have made since."""
        if self._arrays.beams is not self._codebook.table.beams:
            self._arrays = self._new_arrays()
        return self._arrays

    def links_of(self, vehicle: int) -> range:
        """The indices of the links from a vehicle to the RSUs that reach it in this block."""
        first, end = self.vehicles.searchsorted((vehicle, vehicle + 1)).tolist()
        return range(first, end)

    def link_index(self, vehicle: int, rsu: int) -> int:
        """The index of one link, or of the last row if the RSU never reaches the vehicle."""
        return self._link_indices.get((vehicle, rsu), len(self.rsus))

    def find_best_pairs(self) -> None:
        """Fill in each link's best pair, which only bounds and metrics need."""
        _find_best(self.arrays, self.channels, self._codebook)


def _find_best(arrays: PathArrays, channels: np.ndarray, codebook: Codebook) -> None:
    ends = codebook.rsu, codebook.vehicle
    sizes = np.array([[len(end.beams(0)) for end in ends], [len(end) for end in ends]])
    find_best(arrays, channels.ravel(), sizes, np.empty(sizes[1, 0]))


def _link_channels(stretch: Stretch, found: PathSet) -> np.ndarray:
    links = found.paths["link"]
    starts = np.flatnonzero(np.diff(links, prepend=-1))
    counts = np.bincount(links, minlength=stretch.wanted.size)
    if len(starts) != np.count_nonzero(counts) or counts.max(initial=0) > MAX_PATHS:
        raise InputError(f"a channel must give each link's paths together, {MAX_PATHS} at most")
    channels = np.zeros(stretch.wanted.size, LINK_CHANNEL)
    channels["first"][links[starts]], channels["count"] = starts, counts
    channels["sight"], channels["in_reach"] = found.sight.ravel(), stretch.wanted.ravel()
    return channels.reshape(stretch.wanted.shape)


def _fill_rays(
    rays: np.ndarray,
    stretch: Stretch,
    paths: np.ndarray,
    starts: np.ndarray,
    radio: Radio,
    codebook: Codebook,
) -> None:
    delays_s = paths["delay_s"]
    cycles = radio.carrier_hz * delays_s
    turn_rad = (2 * np.pi * (np.floor(cycles) - cycles)).astype(np.float32)
    cosine, sine, gains = np.cos(turn_rad), np.sin(turn_rad), paths["gain"]
    rays[REAL] = gains.real * cosine - gains.imag * sine
    rays[IMAG] = gains.real * sine + gains.imag * cosine
    rays[LAG] = np.pi * radio.bandwidth_hz * (delays_s - delays_s[starts])
    np.sin(rays[LAG], out=rays[LAG_SINE])
    np.cos(rays[LAG], out=rays[LAG_COSINE])

    views = rays[FIRST_VIEW : codebook.vehicle_view]
    _view_departures(codebook.rsu.antenna, stretch.site, paths["departure"], views)
    headings_rad = stretch.poses["heading_rad"][stretch.receivers, :-1].astype(np.float32).ravel()
    cosine, sine = np.cos(headings_rad)[paths["link"]], np.sin(headings_rad)[paths["link"]]
    x, y, z = paths["arrival"].T
    arrivals = cosine * x + sine * y, cosine * y - sine * x, np.ascontiguousarray(z)
    codebook.vehicle.antenna.array_response(*arrivals, out=rays[codebook.vehicle_view :])


def _view_departures(antenna: Antenna, site: Site, directions: np.ndarray, out: np.ndarray) -> None:
    east, north, up = np.ascontiguousarray(directions.T)
    # Upright panels share one frame. Tilted ones each keep their rows of a view in their own.
    for panel, facing_deg in enumerate(antenna.facings_deg if site.is_tilted else [0]):
        axes, views = site.panel_axes(facing_deg, panel), np.zeros_like(out) if panel else out
        x, y, z = (a * east + b * north + c * up for a, b, c in axes.tolist())
        antenna.array_response(x, y, z, views)
        if panel:
            rows = slice(panel * VIEW_ROWS, (panel + 1) * VIEW_ROWS)
            out[rows] = views[rows]


class ChannelSampler:
    """Computes the blocks of one world, through the true antennas or else the `nominal` ones."""

    def __init__(
        self,
        world: World,
        channel: Channel,
        radio: Radio,
        codebook: Codebook,
        seed: int,
        nominal: bool = False,
    ) -> None:
        self._hardware_seed = None if nominal else seed
        self.world, self.channel, self.radio, self.codebook = world, channel, radio, codebook
        self._propagations = [
            channel.open(world, rsu, radio.carrier_hz, seed) for rsu in range(len(world.sites))
        ]

    def block(self, first_step: int, steps: int) -> ChannelBlock:
        """The channel from `first_step` on. Call it in time order."""
        parts = [self.part(*one) for one in enumerate(self.stretches(first_step, steps))]
        return ChannelBlock(parts, self.radio, self.codebook)

    def part(self, rsu: int, stretch: Stretch) -> RsuBlock:
        """One RSU's share of `block`. Call it in time order for each."""
        found = PathSet(np.empty(0, PATH), np.empty(stretch.wanted.shape, np.int8))
        if len(stretch.receivers):
            found = self._propagations[rsu](stretch)
        traced = Traced(stretch, found)
        return RsuBlock.of(rsu, traced, self.radio, self.codebook, self._hardware_seed)

    def stretches(self, first_step: int, steps: int) -> list[Stretch]:
        """Each RSU's surroundings from `first_step` on."""
        world = self.world
        times_ns = (first_step + np.arange(steps + 1)) * self.channel.step_ns
        vehicles = world.tracks.during(times_ns[0], times_ns[-1])
        poses = world.tracks.poses(vehicles, times_ns)
        boxes_m = [(poses[axis].min(axis=1), poses[axis].max(axis=1)) for axis in ("x_m", "y_m")]
        stretches = []
        for site in world.sites:
            gaps_m = [
                np.clip(at_m, low_m, high_m) - at_m
                for at_m, (low_m, high_m) in zip((site.x_m, site.y_m), boxes_m, strict=True)
            ]
            near = np.flatnonzero(np.hypot(*gaps_m) <= site.reach_m + SURROUNDINGS_M)
            around = poses.take(near, axis=0)
            distances_m2 = (around["x_m"] - site.x_m) ** 2 + (around["y_m"] - site.y_m) ** 2
            around["present"] &= distances_m2 <= (site.reach_m + SURROUNDINGS_M) ** 2
            wanted = (around["present"] & (distances_m2 <= site.reach_m**2))[:, :-1]
            receivers = np.flatnonzero(wanted.any(axis=1) & world.served[vehicles[near]])
            antennas_m = world.antennas_m(
                vehicles[near[receivers], None], around.take(receivers, 0)
            )
            stretches.append(
                Stretch(
                    site, first_step, times_ns, vehicles[near], around, receivers, antennas_m,
                    wanted[receivers],
                )
            )  # fmt: skip
        return stretches
