"""Snapshots of a service area's traffic, and the best SNR that an RSU would have to each vehicle.

A *sample* is one served vehicle at one instant. Samples are numbered instant by instant.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from netsim.base.units import to_db
from netsim.radio.block import ChannelBlock, Traced
from netsim.radio.channels.base import Propagation, Stretch
from netsim.radio.channels.ray_traced import RayTraced
from netsim.radio.paths import PathSet
from netsim.scenario.model import ScenarioModel
from netsim.world.mobility.drops import held_tracks
from netsim.world.sites import SURROUNDINGS_M, Site
from netsim.world.tracks import Tracks

_GOLDEN = (5**0.5 - 1) / 2


class Receivers(NamedTuple):
    """Antennas at one instant."""

    numbers: np.ndarray  # what the caller knows them by
    poses: np.ndarray  # POSE
    antennas_m: np.ndarray  # [receiver, (x, y, z)]
    vehicles: np.ndarray  # those that carry them; -1 for one that floats

    def near(self, site: Site) -> "Receivers":
        within = _distances_m(self.poses, site) <= site.reach_m
        return Receivers(*(column[within] for column in self))


class Snapshot(NamedTuple):
    time_ns: int
    vehicles: np.ndarray  # rising
    poses: np.ndarray
    samples: Receivers


class Heard(NamedTuple):
    """One pole's links, in the order of the instants."""

    numbers: np.ndarray  # of the receivers
    instants: np.ndarray
    distances_m: np.ndarray
    sight: np.ndarray  # Sight
    snr_db: np.ndarray  # [facing, link], of the best pair


def _distances_m(poses: np.ndarray, site: Site) -> np.ndarray:
    return np.hypot(poses["x_m"] - site.x_m, poses["y_m"] - site.y_m)


def _frozen(stretches: Sequence[Tracks], duration_ns: int, count: int, step_ns: int) -> Tracks:
    """`count` instants of some stretches of traffic, as vehicles that stand for one step each."""
    turns, poses, bodies_m, kinds = [], [], [], []
    for turn in range(count):
        # Evenly spread, but at no fixed period, which might be that of a signal.
        stretch, share = divmod((turn + (0.5 + turn * _GOLDEN) % 1) * len(stretches) / count, 1)
        tracks, time_ns = stretches[int(stretch)], int(share * duration_ns)
        vehicles = tracks.during(time_ns, time_ns)
        turns.append(np.full(len(vehicles), turn))
        poses.append(tracks.poses(vehicles, np.array([time_ns]))[:, 0])
        bodies_m.append(tracks.bodies_m[vehicles])
        kinds += [tracks.kinds[vehicle] for vehicle in vehicles.tolist()]
    every = np.concatenate(poses)
    places = np.column_stack([every["x_m"], every["y_m"], every["heading_rad"]])
    return held_tracks(np.concatenate(turns), step_ns, places, np.concatenate(bodies_m), kinds)


class Survey:
    """`count` instants, spread over stretches of traffic that each last the scenario's duration."""

    def __init__(
        self, built: ScenarioModel, stretches: Sequence[Tracks], seed: int, count: int
    ) -> None:
        scenario, channel = built.scenario, built.scenario.channel
        duration_ns = scenario.whole_slots_ns(scenario.duration_s)
        tracks = _frozen(stretches, duration_ns, count, channel.step_ns)
        self.built, self.world, self._seed = built, built.world_of(tracks), seed
        is_traced = isinstance(channel, RayTraced)
        self._channel = channel.model_copy(update={"search_ms": 0}) if is_traced else channel
        self.snapshots, first = [], 0
        for time_ns in range(0, count * channel.step_ns, channel.step_ns):
            vehicles = np.arange(*tracks.first_ns.searchsorted([time_ns, time_ns + 1]))
            poses = tracks.poses(vehicles, np.array([time_ns]))[:, 0]
            served, own = vehicles[self.world.served[vehicles]], poses[self.world.served[vehicles]]
            numbers, first = first + np.arange(len(served)), first + len(served)
            samples = Receivers(numbers, own, self.world.antennas_m(served, own), served)
            self.snapshots.append(Snapshot(time_ns, vehicles, poses, samples))
        counts = [len(snapshot.samples.numbers) for snapshot in self.snapshots]
        self.instants = np.repeat(np.arange(count), counts)  # [sample]
        self.poses = np.concatenate([snapshot.samples.poses for snapshot in self.snapshots])
        self.in_area = built.region.contains(self.poses["x_m"], self.poses["y_m"])

    def hear(
        self, site: Site, facings_deg: Iterable[float], receivers: list[Receivers] | None = None
    ) -> Heard:
        """The links from a pole to the `receivers` of each instant; by default to the samples."""
        radio, facings_deg = self.built.scenario.radio, list(facings_deg)
        world = replace(self.world, sites=[site])
        propagate = self._channel.open(world, 0, radio.carrier_hz, self._seed)
        near = [one.near(site) for one in receivers or (s.samples for s in self.snapshots)]
        every = Receivers(*map(np.concatenate, zip(*near, strict=True)))
        instants = np.repeat(np.arange(len(near)), [len(one.numbers) for one in near])
        found = [
            self._trace(propagate, site, snapshot, own)
            for snapshot, own in zip(self.snapshots, near, strict=True)
            if len(own.numbers)
        ]
        snr_db, sight = np.empty((len(facings_deg), len(instants)), np.float32), np.empty(0, "i1")
        if found:
            firsts = np.cumsum([0, *(len(one.sight) for one in found)])
            for one, first in zip(found, firsts, strict=False):
                one.paths["link"] += first
            joined = PathSet(*map(np.concatenate, zip(*found, strict=True)))
            rows, sight = np.arange(len(instants)), joined.sight[:, 0]
            for number, facing_deg in enumerate(facings_deg):
                turned = site.model_copy(update={"azimuth_deg": facing_deg})
                stretch = _stretch(turned, 0, 0, rows, every.poses, rows, every.antennas_m)
                block = ChannelBlock(
                    [Traced(stretch, joined)], radio, self.built.deployment.codebook
                )
                block.find_best_pairs()
                snr_db[number] = to_db(block.channels["best_snr"][:-1, 0])
        return Heard(every.numbers, instants, _distances_m(every.poses, site), sight, snr_db)

    def _trace(
        self, propagate: Propagation, site: Site, snapshot: Snapshot, receivers: Receivers
    ) -> PathSet:
        around = _distances_m(snapshot.poses, site) <= site.reach_m + SURROUNDINGS_M
        vehicles, poses = snapshot.vehicles[around], snapshot.poses[around]
        # A last row, of a vehicle that is absent, carries the antennas that float.
        rows = np.where(
            receivers.vehicles < 0, len(vehicles), vehicles.searchsorted(receivers.vehicles)
        )
        vehicles, poses = np.append(vehicles, 0), np.append(poses, np.zeros(1, poses.dtype))
        time_ns, step = snapshot.time_ns, snapshot.time_ns // self._channel.step_ns
        return propagate(_stretch(site, step, time_ns, vehicles, poses, rows, receivers.antennas_m))


def _stretch(
    site: Site,
    step: int,
    time_ns: int,
    vehicles: np.ndarray,
    poses: np.ndarray,
    rows: np.ndarray,
    antennas_m: np.ndarray,
) -> Stretch:
    """One step in which nothing moves."""
    poses, antennas_m = poses[:, None].repeat(2, 1), antennas_m[:, None].repeat(2, 1)
    wanted = np.ones((len(rows), 1), bool)
    return Stretch(site, step, np.full(2, time_ns), vehicles, poses, rows, antennas_m, wanted)
