"""Reading a table of paths into snapshots for each link. docs/inputs.md has the format."""

from collections import defaultdict
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from netsim.base.errors import InputError
from netsim.base.units import NS_PER_S
from netsim.io.rows import InputRows, plain_label
from netsim.io.streams import version
from netsim.io.tables import TableReader
from netsim.radio.paths import MAX_PATHS, PATH, unit_vectors

MAX_ROWS = 2_000_000
SNAPSHOT = np.dtype([("time_ns", "i8"), ("first", "i8"), ("count", "i8"), ("place_m", "c16")])
_ENDS = "departure", "arrival"
_RANGES = {"delay_s": (0, 1e-3), "gain_db": (-1000, 0)}
_ANGLE_RANGES_DEG = {
    "phase": (-360, 360),
    **{f"{end}_azimuth": (-360, 360) for end in _ENDS},
    **{f"{end}_zenith": (0, 180) for end in _ENDS},
}
_ROUNDING_RAD = 0.01  # π may have been written as 3.142


class PathFile(NamedTuple):
    paths: np.ndarray  # PATH; those of a snapshot lie together, the strongest first
    links: dict[tuple[int, str], np.ndarray]  # (RSU, vehicle) to its SNAPSHOTs in time order
    apart: frozenset[str]  # plain labels whose spellings are separate vehicles
    respelt: list[str]  # for each vehicle with several spellings, two of them
    twins: list[str]  # those of them that might be two vehicles
    trimmed: int  # snapshots with more than MAX_PATHS paths

    def snapshots(self, rsu: int, *names: str) -> np.ndarray | None:
        """Those of the first of a vehicle's `names` that the file has."""
        found = (self.links.get((rsu, _key(name, self.apart))) for name in names)
        return next((held for held in found if held is not None), None)


def read_paths(file: Path, apart: frozenset[str] = frozenset()) -> PathFile:
    """Spellings of a name are one vehicle, unless their plain label is in `apart`."""
    return _read(file, version(file), apart)


def _key(name: str, apart: frozenset[str]) -> str:
    return name if plain_label(name) in apart else plain_label(name)


@lru_cache(maxsize=2)
def _read(file: Path, _: object, apart: frozenset[str]) -> PathFile:
    forms = [(f"{angle}_deg", f"{angle}_rad") for angle in _ANGLE_RANGES_DEG]
    plain = ["time_s", "vehicle", *_RANGES]
    table = TableReader(file, [*plain, *(name for names in forms for name in names)])
    required = table.require_all([*plain, *forms])
    optional = [name for name in ("rsu", "x_m", "y_m") if table.find(name)]
    largest = dict.fromkeys(required[len(plain) :], 0.0)  # of each column of angles
    spellings: dict[tuple[int, str], int] = {}
    parts, count = [], 0
    for rows in table.batches(required + optional):
        if (count := count + len(rows)) > MAX_ROWS:
            raise InputError(f"{file}: a path table has at most {MAX_ROWS:,} rows")
        extra = {name: rows.numbers(name) for name in optional}
        rsus, times_s = extra.get("rsu", np.zeros(len(rows))), rows.numbers("time_s")
        wrong = (rsus < 0) | (rsus % 1 != 0) | (rsus > 1e6) | (abs(times_s) > 1e9)
        rows.refuse_any(wrong, "rsu counts from 0, and time_s from the run's start")
        keys = zip(rsus.astype(int).tolist(), rows.texts("vehicle"), strict=True)
        spelt = np.array([spellings.setdefault(key, len(spellings)) for key in keys], np.int32)
        places_m = np.full(len(rows), extra.get("x_m", np.nan) + 1j * extra.get("y_m", np.nan))
        times_ns = np.round(times_s * NS_PER_S).astype(np.int64)
        parts.append((spelt, times_ns, places_m, _paths(rows, largest)))
    spelt, times_ns, places_m, paths = map(np.concatenate, zip(*parts, strict=True))
    parts.clear()

    numbers: dict[tuple[int, str], int] = {}
    link_of = [
        numbers.setdefault((rsu, _key(name, apart)), len(numbers)) for rsu, name in spellings
    ]
    links = np.array(link_of, np.int32)[spelt]
    respelt, twins = _respelt([name for _, name in spellings], link_of, spelt, times_ns)
    order = np.lexsort((-np.abs(paths["gain"]), times_ns, links))
    links, times_ns, paths = links[order], times_ns[order], paths[order]
    firsts = np.flatnonzero(np.append(True, (np.diff(links) != 0) | (np.diff(times_ns) != 0)))
    counts = np.add.reduceat(paths["gain"] != 0, firsts)
    _refuse_radians(file, largest, counts.max())
    snapshots = np.empty(len(firsts), SNAPSHOT)
    snapshots["time_ns"], snapshots["first"] = times_ns[firsts], firsts
    snapshots["count"] = np.minimum(counts, MAX_PATHS)
    snapshots["place_m"] = places_m[order[firsts]]
    by_link = np.split(snapshots, np.flatnonzero(np.diff(links[firsts])) + 1)
    held = dict(zip(numbers, by_link, strict=True))
    return PathFile(paths, held, apart, respelt, twins, int((counts > MAX_PATHS).sum()))


def _paths(rows: InputRows, largest: dict[str, float]) -> np.ndarray:
    """A PATH for each row. `largest` names the angles' columns, and keeps their largest sizes."""
    real = rows.filled("gain_db")
    rows = rows.take(real)

    def within(name: str, least: float, most: float, slack: float = 0) -> np.ndarray:
        values = rows.numbers(name)
        wrong = (values < least - slack) | (values > most + slack)
        hint = "; it is 90° less the elevation" * ("zenith" in name and (values < 0).any().item())
        rows.refuse_any(wrong, f"{name} must be from {least:g} to {most:g}{hint}")
        return values

    delays_s, gains_db = (within(name, *limits) for name, limits in _RANGES.items())
    angles_rad = {}
    for name, (angle, (least, most)) in zip(largest, _ANGLE_RANGES_DEG.items(), strict=True):
        if name.endswith("_deg"):
            values = within(name, least, most)
            angles_rad[angle] = np.radians(values)
        else:
            values = within(name, np.radians(least), np.radians(most), _ROUNDING_RAD)
            angles_rad[angle] = values
        largest[name] = np.abs(values).max(initial=largest[name])
    paths = np.zeros(len(real), PATH)
    paths["delay_s"][real] = delays_s
    paths["gain"][real] = 10 ** (gains_db / 20) * np.exp(1j * angles_rad["phase"])
    for end in _ENDS:
        paths[end][real] = unit_vectors(angles_rad[f"{end}_azimuth"], angles_rad[f"{end}_zenith"])
    return paths


def _refuse_radians(file: Path, largest: dict[str, float], most_paths: int) -> None:
    """In degrees, no street keeps all of its paths within 3° of the sky, or 6° of +x both ways."""

    def small(stem: str, limit_rad: float, least: float = 0) -> list[str]:
        names = [name for name in largest if name.endswith(f"{stem}_deg")]
        return [name for name in names if least < largest[name] <= limit_rad + _ROUNDING_RAD]

    zeniths, azimuths = small("zenith", np.pi), small("azimuth", 2 * np.pi, -1)
    if not zeniths and (len(azimuths) < 2 or max(map(largest.__getitem__, azimuths)) < 1):
        azimuths = []
    # Reflections bring phases near π. Those near 0 say nothing, and a lone path's does not matter.
    phases = small("phase", 2 * np.pi, 2.5) if zeniths or azimuths or most_paths > 1 else []
    if names := phases + azimuths + zeniths:
        raise InputError(
            f"{file}: {', '.join(names)} seem{'s' * (len(names) == 1)} to be in radians, since no "
            f"value is beyond {max(largest[name] for name in names):.3g}. Convert to degrees, or "
            "end each such column's name in _rad"
        )


def _respelt(
    names: list[str], link_of: list[int], spelt: np.ndarray, times_ns: np.ndarray
) -> tuple[list[str], list[str]]:
    """The vehicles with several spellings, and those whose spellings run side by side."""
    by_link = defaultdict(list)
    for spelling, link in enumerate(link_of):
        by_link[link].append(spelling)
    if len(by_link) == len(link_of):
        return [], []
    order = np.argsort(spelt, kind="stable")
    times = np.split(times_ns[order], np.flatnonzero(np.diff(spelt[order])) + 1)
    respelt, twins = {}, []
    for spellings in filter(lambda spellings: len(spellings) > 1, by_link.values()):
        instants = {spelling: np.unique(times[spelling]) for spelling in spellings}
        usual, other = sorted(spellings, key=lambda spelling: -len(instants[spelling]))[:2]
        both = respelt[plain_label(names[usual])] = f"'{names[usual]}' and '{names[other]}'"
        shared = np.isin(instants[other], instants[usual]).sum()
        if shared > max(1, len(instants[usual]) / 2):
            twins.append(both)
    return list(respelt.values()), twins
