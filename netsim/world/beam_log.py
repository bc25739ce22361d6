"""Beam logs: tables of where a vehicle was and how strong each beam was there."""

import re
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import numpy as np

from netsim.base.errors import InputError
from netsim.base.units import to_db
from netsim.io.rows import InputRows, plain_label
from netsim.io.tables import TableReader
from netsim.world import deepsense
from netsim.world.noise_floor import find_floors_db
from netsim.world.projection import Projection

JUMP_M = 20.0  # without a `pass` column, a longer move between two rows starts a new pass
_SAME_RSU_M = 50.0
_MOST_DB = 1000
_MOST_BLANK_SHARE = 0.03
_METRES = ("x_m",), ("y_m",)
_DEGREES = ("lon", "longitude"), ("lat", "latitude")
_SET_STEMS = (
    "ssb_db", "rsu_beam_azimuth_deg", "rsu_beam_zenith_deg", "ssb_azimuth_deg", "ssb_zenith_deg",
)  # fmt: skip
_EXPECTED = *chain(*_METRES, *_DEGREES), "pass", "power_0", "power_1", "power_db_0", "power_db_1"


@dataclass(frozen=True)
class BeamLog:
    """The rows of a log that have a position and a power, in the file's order."""

    positions_m: np.ndarray  # [row, (x, y)]; degrees become metres east and north of the first RSU
    levels_db: np.ndarray  # [row, beam]; a blank or a zero is the weakest level of the log
    passes: np.ndarray  # [row]: its trip past the RSU, numbered in order of appearance
    rsus: np.ndarray  # [row]: its RSU, numbered likewise
    rsus_m: np.ndarray | None  # [RSU, (x, y)]
    times_s: np.ndarray | None  # [row], if the log has times
    reported_db: np.ndarray | None  # what a sweep told the RSU, if that is logged apart
    extras: dict[str, np.ndarray]  # the further columns that were asked for, by name
    skipped: int  # rows without a position or without any power
    sample_files: tuple[Path, ...] = ()  # where its values lie, if it is an index
    notices: tuple[str, ...] = ()  # what had to be assumed, in whole sentences
    labels: np.ndarray | None = None  # [row]: its pass as the log names it
    points: np.ndarray | None = None  # [row]: its point of a sweep, numbered
    ssb_db: np.ndarray | None = None  # [row, SSB × wide vehicle beam], as reported
    # Of "rsu_beam" and "ssb", if logged: [beam, (azimuth, zenith)], and NaN where rows differ.
    angles_deg: dict[str, np.ndarray] = field(default_factory=dict)
    row_numbers: np.ndarray | None = None  # [row]: among all of the table's, from 0

    def places(self, rows: np.ndarray) -> dict[str, np.ndarray]:
        """The columns by which some rows can be found in the log."""
        passes = self.passes if self.labels is None else self.labels
        found = {"row": self.row_numbers, "point": self.points, "pass": passes}
        found["time_s"] = self.times_s
        return {name: column[rows] for name, column in found.items() if column is not None}

    blank_share: float = 0  # of the powers

    @cached_property
    def floors_db(self) -> np.ndarray | None:
        """Each beam's noise floor, if the log shows one. Blanks pile up as noise would."""
        return None if self.blank_share > _MOST_BLANK_SHARE else find_floors_db(self.levels_db)


class _Columns(NamedTuple):
    """The names of a log's columns, by what they hold."""

    own: list[str]  # the vehicle's x and y
    site: list[str]  # the RSU's
    linear: list[str]
    decibels: list[str]
    reported: list[str]


def read_beam_log(path: Path, extras: Collection[str] = (), *, sets: bool = False) -> BeamLog:
    """Read a log, with those of the columns `extras` that it has. Raises InputError.

    Its points, SSBs and angles are read only for `sets`, which is prediction from a Set B.
    """
    table = TableReader(path, (*_EXPECTED, *deepsense.COLUMNS))
    has_powers = _series(table, "power") or _series(table, "power_db")
    if table.find(*deepsense.COLUMNS) and not has_powers:
        rows, notices, files = deepsense.read_index(table)
        names = rows.cells.column_names
        site = ["rsu_lon", "rsu_lat"] if "rsu_lon" in names else []
        linear = [name for name in names if name.startswith("power_")]
        log = _log_of(path, rows, _Columns(["lon", "lat"], site, linear, [], []), ())
        return replace(log, sample_files=tuple(files), notices=tuple(notices))
    columns = _columns_of(table)
    optional = [name for name in ("pass", "rsu", "time_s", *extras) if table.find(name)]
    series = {stem: _series(table, stem) for stem in _SET_STEMS if sets}
    optional += chain(*series.values(), ["point"] if sets and table.find("point") else [])
    rows = table.read([*chain(*columns), *optional])
    log = _log_of(path, rows, columns, extras)
    return _with_sets(path, log, rows, series) if sets else log


def _with_sets(path: Path, log: BeamLog, rows: InputRows, series: dict[str, list[str]]) -> BeamLog:
    assert log.row_numbers is not None
    rows, angles_deg = rows.take(np.isin(np.arange(len(rows)), log.row_numbers)), {}
    for end in "rsu_beam", "ssb":
        azimuths, zeniths = series[f"{end}_azimuth_deg"], series[f"{end}_zenith_deg"]
        if len(azimuths) != len(zeniths):
            raise InputError(f"{path}: each {end}_azimuth_deg needs its {end}_zenith_deg")
        if azimuths:
            found = np.column_stack([rows.numbers(name) for name in azimuths + zeniths]).round(2)
            angles_deg[end] = np.where(np.ptp(found, axis=0), np.nan, found[0]).reshape(2, -1).T
    return replace(
        log,
        points=_codes(rows.texts("point")) if "point" in rows.cells.column_names else None,
        ssb_db=_filled(_matrix(rows, series["ssb_db"])) if series["ssb_db"] else None,
        angles_deg=angles_deg,
    )


def _columns_of(table: TableReader) -> _Columns:
    linear, decibels, reported = (_series(table, s) for s in ("power", "power_db", "reported_db"))
    faults = []
    if not linear and not decibels:
        table.refuse_other_format()
    if not table.find(*chain(*_METRES, *_DEGREES)):
        faults.append("the vehicle's position is missing: add the columns x_m, y_m or lat, lon")
    if bool(linear) == bool(decibels):
        faults.append(
            "expected either the columns power_0, power_1, … (linear) "
            f"or power_db_0, power_db_1, …; it has {'both' if linear else 'neither'}"
        )
    if faults:
        raise InputError(f"{table.path}: {'; '.join(faults)}; {table.header_summary()}")
    if reported and len(reported) != len(linear or decibels):
        raise InputError(f"{table.path}: there must be one reported_db column for each power")
    axes = _METRES if table.find("x_m", "y_m") else _DEGREES
    own, site = table.require_all(axes), []
    if any(name.startswith(("rsu_x", "rsu_y", "rsu_lat", "rsu_lon")) for name in table.names):
        site = table.require_all([f"rsu_{name}" for name in names] for names in axes)
    return _Columns(own, site, linear, decibels, reported)


def _log_of(path: Path, rows: InputRows, columns: _Columns, extras: Collection[str]) -> BeamLog:
    own, site, linear, decibels, reported = columns
    in_degrees, optional = own[0] != "x_m", rows.cells.column_names
    positions, levels_db = _matrix(rows, own), _matrix(rows, linear or decibels)
    if linear:
        levels_db[levels_db == 0] = np.nan
    kept = ~np.isnan(positions).any(axis=1) & ~np.isnan(levels_db).all(axis=1)
    if in_degrees:
        kept &= positions.any(axis=1)  # a receiver without a fix writes 0, 0
    if not kept.any():
        raise InputError(f"{path}: no row has both a position and a power")
    rows, positions, levels_db = rows.take(kept), positions[kept], levels_db[kept]
    if linear:
        _refuse_any(rows, linear, levels_db < 0, "is negative; call levels in dB power_db_0, …")
        levels_db = 10 * np.log10(levels_db)
    else:
        _refuse_any(rows, decibels, np.abs(levels_db) > _MOST_DB, "is too large to be in dB")

    rsus = _codes(rows.texts("rsu")) if "rsu" in optional else np.zeros(len(rows), np.int64)
    sites = np.column_stack([rows.numbers(name) for name in site]) if site else None
    if in_degrees:
        for names, values in ((own, positions), (site, sites)):
            if values is not None:
                _refuse_any(rows, names, np.abs(values) > [180, 90], "is off the globe")
        centre = np.median(positions if sites is None else sites[rsus == 0], axis=0)
        metres = Projection.around(*centre).metres
        positions = np.column_stack(metres(*positions.T))
        sites = None if sites is None else np.column_stack(metres(*sites.T))
    else:
        _refuse_any(rows, own, np.abs(positions) > 1e8, "is beyond any map")
    times_s = rows.seconds("time_s") if "time_s" in optional else None
    blank_share = float(np.isnan(levels_db).mean())
    return BeamLog(
        positions,
        _filled(levels_db),
        _codes(rows.texts("pass")) if "pass" in optional else _passes_by_jumps(positions, times_s),
        rsus,
        None if sites is None else _rsu_positions(path, sites, rsus),
        times_s,
        _filled(_matrix(rows, reported)) if reported else None,
        {name: rows.numbers(name) for name in extras if name in optional},
        int((~kept).sum()),
        labels=rows.texts("pass") if "pass" in optional else None,
        row_numbers=np.flatnonzero(kept),
        blank_share=blank_share,
    )


def _series(table: TableReader, stem: str) -> list[str]:
    """The columns `stem`_0, `stem`_1 and so on, in that order. They may count from 1."""
    found = [match for name in table.names if (match := re.fullmatch(rf"{stem}_?(\d+)", name))]
    found.sort(key=lambda match: int(match[1]))
    for expected, match in enumerate(found, min(int(found[0][1]), 1) if found else 0):
        if int(match[1]) != expected:
            fault = f"{match[0]} comes twice" if int(match[1]) < expected else "is missing"
            name = "" if int(match[1]) < expected else f"{stem}_{expected} "
            raise InputError(f"{table.path}: the column {name}{fault}")
    return [match[0] for match in found]


def _matrix(rows: InputRows, names: list[str]) -> np.ndarray:
    return np.column_stack([rows.numbers(name, blank=True) for name in names])


def _refuse_any(rows: InputRows, names: list[str], wrong: np.ndarray, reason: str) -> None:
    for name, column in zip(names, wrong.T, strict=True):
        rows.refuse_any(column, f"{name} {reason}")


def _filled(levels_db: np.ndarray) -> np.ndarray:
    weakest_db = np.nan_to_num(np.fmin.reduce(levels_db, axis=None), nan=to_db(0))
    return np.nan_to_num(levels_db, copy=False, nan=weakest_db)


def _codes(labels: np.ndarray) -> np.ndarray:
    """Labels as numbers. `North.` is `north`: a pass cut in two would leak into its own test."""
    numbers: dict[str, int] = {}
    return np.array([numbers.setdefault(plain_label(label), len(numbers)) for label in labels])


def _passes_by_jumps(positions_m: np.ndarray, times_s: np.ndarray | None) -> np.ndarray:
    breaks = np.hypot(*np.diff(positions_m, axis=0).T) > JUMP_M
    if times_s is not None:
        breaks |= np.diff(times_s) < 0
    return np.cumsum(np.insert(breaks, 0, False))


def _rsu_positions(path: Path, sites_m: np.ndarray, rsus: np.ndarray) -> np.ndarray:
    """Each RSU's median position, as its own fixes wander too."""
    medians_m = np.array([np.median(sites_m[rsus == rsu], axis=0) for rsu in range(rsus.max() + 1)])
    if np.mean(np.hypot(*(sites_m - medians_m[rsus]).T) > _SAME_RSU_M) > 0.05:
        raise InputError(
            f"{path}: the RSU moves; if there are several, name each in a column `rsu`"
        )
    return medians_m
