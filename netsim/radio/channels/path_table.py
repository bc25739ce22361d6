"""Paths traced elsewhere, replayed through netsim's antennas. docs/inputs.md has the format."""

from functools import lru_cache
from pathlib import Path
from typing import ClassVar, NamedTuple

import numpy as np

from netsim.base.errors import InputError, suggest
from netsim.base.settings import InputFile, Setting
from netsim.base.units import LIGHT_MPS, NS_PER_MS, NS_PER_S
from netsim.io.streams import version
from netsim.io.tables import TableReader
from netsim.radio.channels.base import Channel, Propagation, Stretch
from netsim.radio.paths import MAX_PATHS, PATH, PathSet, Sight, unit_vectors
from netsim.world.mobility.recorded import TRIP_MARK
from netsim.world.sites import World

MAX_ROWS = 2_000_000
_ENDS = "departure", "arrival"
_RANGES = {
    "delay_s": (0, 1e-3),
    "gain_db": (-1000, 0),
    "phase_deg": (-360, 360),
    **{f"{end}_azimuth_deg": (-360, 360) for end in _ENDS},
    **{f"{end}_zenith_deg": (0, 180) for end in _ENDS},
}
_SNAPSHOT = np.dtype([("time_ns", "i8"), ("first", "i8"), ("count", "i8"), ("place_m", "c16")])
_MISPLACED_M = 1.0
_MOST_SHARED = 0.05  # of its paths, as cars may stand at one stop line in two separate tables
_DIRECT_COSINE = np.cos(np.radians(1))


class _PathFile(NamedTuple):
    paths: np.ndarray  # PATH
    links: dict[tuple[int, str], np.ndarray]  # (RSU, vehicle) to its _SNAPSHOTs in time order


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
        own, evaluated = (_read(one.file, version(one.file)).paths for one in (self, other))
        # Delay and gain at once, in single precision: a copy may have been saved with fewer digits.
        own, evaluated = (
            np.unique((paths["delay_s"] + 1j * abs(paths["gain"]))[paths["gain"] != 0].astype("c8"))
            for paths in (own, evaluated)
        )
        return bool(np.isin(evaluated, own).sum() > _MOST_SHARED * len(evaluated))

    def open(self, world: World, rsu: int, carrier_hz: float, seed: int) -> Propagation:
        stored = _read(self.file, version(self.file))
        names = [name.partition(TRIP_MARK)[0] for name in world.tracks.names]
        if (last := max(number for number, _ in stored.links)) >= len(world.sites):
            raise InputError(f"{self.file} has RSU {last}; the scenario's are numbered from 0")
        if names and not any((rsu, name) in stored.links for name in names + world.tracks.names):
            raise InputError(
                f"{self.file} has no path from RSU {rsu} to any of the scenario's vehicles, "
                f"which have names such as '{names[0]}'"
            )

        def snapshots_of(vehicle: int, times_ns: np.ndarray) -> np.ndarray:
            name = world.tracks.names[vehicle]
            held = stored.links.get((rsu, name), stored.links.get((rsu, names[vehicle])))
            if held is None:
                hint = suggest(name, [known for _, known in stored.links][:20])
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
            snapshots = np.concatenate([np.empty(0, _SNAPSHOT), *parts])
            vehicles = np.repeat(vehicles, stretch.wanted.sum(axis=1))
            then = world.tracks.poses_at(vehicles, snapshots["time_ns"])
            then_m = then["x_m"] + 1j * then["y_m"]
            misplaced = then["present"] & (np.abs(snapshots["place_m"] - then_m) > _MISPLACED_M)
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


@lru_cache(maxsize=2)
def _read(file: Path, _: object) -> _PathFile:
    required = ["time_s", "vehicle", *_RANGES]
    table = TableReader(file, required)
    optional = [name for name in ("rsu", "x_m", "y_m") if table.find(name)]
    numbers: dict[tuple[int, str], int] = {}
    parts, count = [], 0
    for rows in table.batches(required + optional):
        if (count := count + len(rows)) > MAX_ROWS:
            raise InputError(f"{file}: a path table has at most {MAX_ROWS:,} rows")
        extra = {name: rows.numbers(name) for name in optional}
        rsus, times_s = extra.get("rsu", np.zeros(len(rows))), rows.numbers("time_s")
        wrong = (rsus < 0) | (rsus % 1 != 0) | (rsus > 1e6) | (abs(times_s) > 1e9)
        rows.refuse_any(wrong, "rsu counts from 0, and time_s from the run's start")
        keys = zip(rsus.astype(int).tolist(), rows.texts("vehicle"), strict=True)
        links = np.array([numbers.setdefault(key, len(numbers)) for key in keys], np.int32)
        places_m = np.full(len(rows), extra.get("x_m", np.nan) + 1j * extra.get("y_m", np.nan))
        real = rows.filled("gain_db")
        rows, values = rows.take(real), {}
        for name, (least, most) in _RANGES.items():
            values[name] = rows.numbers(name)
            wrong = (values[name] < least) | (values[name] > most)
            rows.refuse_any(wrong, f"{name} must be from {least:g} to {most:g}")
        paths = np.zeros(len(real), PATH)
        paths["delay_s"][real] = values["delay_s"]
        turns = np.exp(1j * np.radians(values["phase_deg"]))
        paths["gain"][real] = 10 ** (values["gain_db"] / 20) * turns
        for end in _ENDS:
            angles_deg = values[f"{end}_azimuth_deg"], values[f"{end}_zenith_deg"]
            paths[end][real] = unit_vectors(*np.radians(angles_deg))
        parts.append((links, np.round(times_s * NS_PER_S).astype(np.int64), places_m, paths))
    links, times_ns, places_m, paths = map(np.concatenate, zip(*parts, strict=True))
    parts.clear()
    order = np.lexsort((-np.abs(paths["gain"]), times_ns, links))
    links, times_ns, paths = links[order], times_ns[order], paths[order]
    firsts = np.flatnonzero(np.append(True, (np.diff(links) != 0) | (np.diff(times_ns) != 0)))
    snapshots = np.empty(len(firsts), _SNAPSHOT)
    snapshots["time_ns"], snapshots["first"] = times_ns[firsts], firsts
    snapshots["count"] = np.minimum(np.add.reduceat(paths["gain"] != 0, firsts), MAX_PATHS)
    snapshots["place_m"] = places_m[order[firsts]]
    by_link = np.split(snapshots, np.flatnonzero(np.diff(links[firsts])) + 1)
    return _PathFile(paths, dict(zip(numbers, by_link, strict=True)))
