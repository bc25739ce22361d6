"""Paths traced elsewhere, replayed through netsim's antennas. docs/inputs.md has the format."""

from collections import Counter
from typing import ClassVar

import numpy as np

from netsim.base.errors import InputError, suggest
from netsim.base.settings import InputFile, Setting
from netsim.base.units import LIGHT_MPS, NS_PER_MS, NS_PER_S
from netsim.io.rows import plain_label
from netsim.radio.channels.base import Channel, Propagation, Stretch
from netsim.radio.channels.path_file import SNAPSHOT, read_paths
from netsim.radio.paths import MAX_PATHS, PathSet, Sight, unit_vectors
from netsim.world.mobility.recorded import TRIP_MARK
from netsim.world.sites import World

_MISPLACED_M = 1.0
_MOST_SHARED = 0.05  # of its paths, as cars may stand at one stop line in two separate tables
_DIRECT_COSINE = np.cos(np.radians(1))
_STRAIGHT_WITHIN_M = 0.5  # of the distance, which allows for antennas at slightly other heights
_ALIGNED_COSINE = np.cos(np.radians(5))
_CHECKED_LINKS, _CHECKED_SNAPSHOTS = 50, 50


class PathTable(Channel):
    """Snapshots of paths from a file. Between them, delays follow the vehicle's motion."""

    fixes_traffic: ClassVar[bool] = True

    file: InputFile = Setting(..., "A CSV or Parquet table with a row for each path.")
    max_age_ms: float = Setting(
        100, "Every served link needs a snapshot this near in time.", ge=0, le=1e8
    )

    def repeats(self, other: Channel) -> bool:
        if not isinstance(other, PathTable):
            return False
        own, evaluated = (read_paths(one.file).paths for one in (self, other))
        # Delay and gain at once, in single precision: a copy may have been saved with fewer digits.
        own, evaluated = (
            np.unique((paths["delay_s"] + 1j * abs(paths["gain"]))[paths["gain"] != 0].astype("c8"))
            for paths in (own, evaluated)
        )
        return bool(np.isin(evaluated, own).sum() > _MOST_SHARED * len(evaluated))

    def notices(self, circles_m: np.ndarray) -> list[str]:
        stored, notices = read_paths(self.file), []
        if stored.respelt:
            notices.append(
                f"{self.file.name} spells {len(stored.respelt)} of its vehicles in several ways, "
                f"such as {stored.respelt[0]}. Each is taken for one vehicle, unless the traffic "
                "has both names."
            )
        if stored.trimmed:
            notices.append(
                f"{self.file.name} has over {MAX_PATHS} paths in {stored.trimmed:,} of its "
                f"snapshots. Only the {MAX_PATHS} strongest of each are used."
            )
        return notices

    def open(self, world: World, rsu: int, carrier_hz: float, seed: int) -> Propagation:
        trips = world.tracks.names
        names = [name.partition(TRIP_MARK)[0] for name in trips]
        spellings = Counter(map(plain_label, {*names, *trips}))
        stored = read_paths(self.file, frozenset(k for k, n in spellings.items() if n > 1))
        if stored.twins:
            raise InputError(
                f"{self.file}: are {stored.twins[0]} one vehicle? Both have paths at the same "
                "times. Spell them alike, or further apart"
            )
        if (last := max(number for number, _ in stored.links)) >= len(world.sites):
            raise InputError(f"{self.file} has RSU {last}; the scenario's are numbered from 0")
        links = [stored.snapshots(rsu, *both) for both in zip(trips, names, strict=True)]
        known = {vehicle: held for vehicle, held in enumerate(links) if held is not None}
        if names and not known:
            raise InputError(
                f"{self.file} has no path from RSU {rsu} to any of the scenario's vehicles, "
                f"which have names such as '{names[0]}'"
            )
        if fault := _other_convention(stored.paths, known, world, rsu):
            raise InputError(f"{self.file}: judging by the direct paths of RSU {rsu}, {fault}")

        def snapshots_of(vehicle: int, times_ns: np.ndarray) -> np.ndarray:
            name, held = trips[vehicle], links[vehicle]
            if held is None:
                hint = suggest(name, [other for _, other in stored.links][:20])
                raise InputError(f"{self.file} has no rows for RSU {rsu} and '{name}'. {hint}")
            middles_ns = (held["time_ns"][:-1] + held["time_ns"][1:]) // 2
            nearest = held[np.searchsorted(middles_ns, times_ns)]
            if (stale := abs(nearest["time_ns"] - times_ns) > self.max_age_ms * NS_PER_MS).any():
                raise InputError(
                    f"{self.file} has no rows for RSU {rsu} and '{name}' within channel.max_age_ms "
                    f"of {times_ns[stale][0] / NS_PER_S:g} s; where a link has no path, "
                    "write a row with an empty gain_db"
                )
            return nearest

        def propagate(stretch: Stretch) -> PathSet:
            vehicles = stretch.vehicles[stretch.receivers]
            parts = [
                snapshots_of(vehicle, stretch.times_ns[:-1][wanted])
                for vehicle, wanted in zip(vehicles, stretch.wanted, strict=True)
            ]
            snapshots = np.concatenate([np.empty(0, SNAPSHOT), *parts])
            vehicles = np.repeat(vehicles, stretch.wanted.sum(axis=1))
            then = world.tracks.poses_at(vehicles, snapshots["time_ns"])
            then_m = world.antennas_m(vehicles, then) @ [1, 1j, 0]
            either_m = np.array([then_m, then["x_m"] + 1j * then["y_m"]])  # or the body's centre
            gaps_m = np.abs(snapshots["place_m"] - either_m).min(axis=0)
            misplaced = then["present"] & (gaps_m > _MISPLACED_M)
            if misplaced.any():
                at = np.argmax(misplaced)
                raise InputError(
                    f"{self.file} was traced for other traffic: at "
                    f"{snapshots['time_ns'][at] / NS_PER_S:g} s the scenario has "
                    f"'{world.tracks.names[vehicles[at]]}' at "
                    f"({then_m[at].real:.1f}, {then_m[at].imag:.1f})"
                )
            return _replayed(stored.paths, snapshots, then_m, stretch)

        return propagate


def _other_convention(
    stored: np.ndarray, links: dict[int, np.ndarray], world: World, rsu: int
) -> str | None:
    """How the angles are meant, if paths as short as the straight line show another usual way."""
    found = []
    for vehicle, held in list(links.items())[:_CHECKED_LINKS]:
        held = held[held["count"] > 0]
        held = held[:: 1 + len(held) // _CHECKED_SNAPSHOTS]
        vehicles = np.full(len(held), vehicle)
        poses = world.tracks.poses_at(vehicles, held["time_ns"])
        lines_m = world.antennas_m(vehicles, poses) - world.sites[rsu].position_m
        lengths_m, strongest = np.linalg.norm(lines_m, axis=1), stored[held["first"]]
        direct = abs(strongest["delay_s"] * LIGHT_MPS - lengths_m) < _STRAIGHT_WITHIN_M
        direct &= poses["present"] & (lengths_m > 1)
        found.append((strongest[direct], lines_m[direct] / lengths_m[direct, None]))
    if not any(len(paths) for paths, _ in found):
        return None
    paths, out = map(np.concatenate, zip(*found, strict=True))

    def share(departures: np.ndarray, arrivals: np.ndarray) -> float:
        cosines = (paths["departure"] * departures).sum(1), (paths["arrival"] * arrivals).sum(1)
        return float(np.mean(np.minimum(*cosines) > _ALIGNED_COSINE))

    compass, mirrored = out[:, [1, 0, 2]], out * [1, -1, 1]
    anticlockwise = "they must run anticlockwise from +x"
    others = {
        "departure and arrival are swapped; departure is at the RSU": (-out, out),
        "arrival angles point along the path; they must point back to where it comes from": (
            out,
            out,
        ),
        f"azimuths run clockwise from north; {anticlockwise}": (compass, -compass),
        f"azimuths run clockwise from +x; {anticlockwise}": (mirrored, -mirrored),
    }
    if share(out, -out) > 0.5:
        return None
    departures, arrivals = _as_if_degrees(out), _as_if_degrees(-out)
    for name, ends in (
        ("departure_azimuth_deg", (departures, -out)),
        ("arrival_azimuth_deg", (out, arrivals)),
    ):
        others[f"{name} is in radians; end its name in _rad"] = ends
    return next((fault for fault, ends in others.items() if share(*ends) > 0.9), None)


def _as_if_degrees(directions: np.ndarray) -> np.ndarray:
    """What becomes of directions whose azimuths in radians are read as degrees."""
    azimuths_rad = np.arctan2(directions[:, 1], directions[:, 0])
    return unit_vectors(np.radians(azimuths_rad), np.arccos(directions[:, 2]))


def _replayed(
    stored: np.ndarray, snapshots: np.ndarray, then_m: np.ndarray, stretch: Stretch
) -> PathSet:
    """The paths of each wanted link's snapshot, which was taken with the vehicle at `then_m`."""
    counts, links = snapshots["count"], np.flatnonzero(stretch.wanted)
    owner = np.repeat(np.arange(len(counts)), counts)
    paths = stored[np.arange(len(owner)) + (snapshots["first"] - counts.cumsum() + counts)[owner]]
    paths["link"] = links[owner]
    now_m = stretch.antennas_m[:, :-1][stretch.wanted]
    traced_m = np.column_stack([then_m.real, then_m.imag, now_m[:, 2]])
    paths["delay_s"] -= (
        np.einsum("ij,ij->i", paths["arrival"], (now_m - traced_m)[owner]) / LIGHT_MPS
    )
    direct = traced_m - stretch.site.position_m
    direct = (direct / np.maximum(np.linalg.norm(direct, axis=1, keepdims=True), 1e-9))[owner]
    straight = np.einsum("ij,ij->i", paths["departure"], direct) > _DIRECT_COSINE
    straight &= np.einsum("ij,ij->i", paths["arrival"], -direct) > _DIRECT_COSINE
    sight = np.full(stretch.wanted.size, Sight.BUILDING, np.int8)
    sight[paths["link"][straight]] = Sight.CLEAR
    return PathSet(paths, sight.reshape(stretch.wanted.shape))
