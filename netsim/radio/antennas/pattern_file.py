"""Reading measured antenna patterns: long or wide tables of gain against angle."""

import re
from pathlib import Path
from typing import NamedTuple

import numpy as np

from netsim.base.errors import InputError
from netsim.io.rows import InputRows
from netsim.io.tables import TableReader

MAX_BEAMS = 2048

_UNITS = "deg", "degree", "degrees", "rad", "radians"
_AZIMUTHS = "azimuth", "az", "pan", "angle", "azimuth_angle", "phi", "theta"
_ELEVATIONS = "elevation", "el", "tilt", "elevation_angle", "zenith"
_BEAMS = "beam", "sector", "beam_id", "sector_id", "beam_index", "sector_index"
_GAINS = (  # in order of preference
    *(f"{name}{unit}" for unit in ("_dbi", "_db", "") for name in ("gain", "realized_gain")),
    "db_gaintotal", "db_realizedgaintotal", "snr_mean", "snr_norm", "snr_db", "snr", "rssi_dbm",
    "rssi", "rsrp_dbm", "power_dbm", "power_db", "magnitude_db", "amplitude_db",
)  # fmt: skip
_IN_DB = re.compile(r"(?<![a-z])(db[im]?|snr|rssi|rsrp)(?![a-z])")
_IN_DBI = re.compile(r"(?<![a-z])dbi(?![a-z])|^db_\w*gaintotal")
_NUMBER = re.compile(r"\d{1,9}")
_TURN_RAD = 6.3  # with room for rounding


class Sampled(NamedTuple):
    """One beam, as its file has it."""

    source: str  # for messages
    azimuth_deg: np.ndarray
    elevation_deg: np.ndarray  # 0 if the file has none
    gain_db: np.ndarray
    phase_deg: np.ndarray  # likewise
    is_absolute: bool  # whether the gains are in dBi
    level: int


def natural_order(name: str) -> list[tuple[int, str]]:
    """A key by which `sector_2` comes before `sector_10`."""
    return [(int(number or -1), text) for number, text in re.findall(r"(\d{1,9})|(\D+)", name)]


def _with_units(stems: tuple[str, ...]) -> list[str]:
    return [*stems, *(f"{stem}_{unit}" for stem in stems for unit in _UNITS)]


def read_patterns(file: Path) -> list[Sampled]:
    """The beams of one file, in the order of their numbers or names."""
    table = TableReader(file, [*_with_units(_AZIMUTHS + _ELEVATIONS), *_BEAMS, *_GAINS])
    azimuth, elevation = (_angle_column(table, stems) for stems in (_AZIMUTHS, _ELEVATIONS))
    if azimuth is None:
        table.refuse_other_format()
        raise InputError(f"{file}: no column azimuth_deg or azimuth_rad; {table.header_summary()}")
    columns = _gain_columns(table)
    beam, level = table.find(*_BEAMS), table.find("level")
    if len(columns) > 1 and (beam or level):
        raise InputError(f"{file}: with a column '{beam or level}', give one column gain_dbi")
    names = azimuth, elevation, beam, level, *columns, *columns.values()
    rows = table.read(filter(None, names))
    azimuths_deg, is_radians = _azimuths_deg(file, rows, azimuth)
    elevations_deg = np.zeros(len(rows))
    if elevation:
        elevations_deg = _elevations_deg(file, rows, elevation, is_radians)
    levels = rows.numbers(level) if level else np.zeros(len(rows))
    rows.refuse_any(~np.isin(levels, range(9)), "level must be a whole number, 0 to 8")
    members = _members(file, rows, beam)

    found = []
    for gain, phase in columns.items():
        gains_db = rows.numbers(gain, blank=True)  # a chamber's log has gaps
        rows.refuse_any(abs(gains_db) > 1000, f"{gain} should be in dB")
        if not _IN_DB.search(gain) and not (gains_db < 0).any():
            raise InputError(f"{file}: is '{gain}' in dB? If so, end its name in _dbi or _db")
        phases_deg = _phases_deg(file, rows, phase, gains_db) if phase else np.zeros(len(rows))
        for label, own in members.items():
            source = f"{file}, {label or gain}"
            if np.ptp(levels[own]):
                raise InputError(f"{source}: a beam has one level")
            own_level, own = int(levels[own[0]]), own[~np.isnan(gains_db[own])]
            values = azimuths_deg[own], elevations_deg[own], gains_db[own], phases_deg[own]
            found.append(Sampled(source, *values, bool(_IN_DBI.search(gain)), own_level))
    return found


def _angle_column(table: TableReader, stems: tuple[str, ...]) -> str | None:
    found = [name for name in _with_units(stems) if name in table.names]
    if len({re.sub(r"_(deg|rad)\w*$", "", name) for name in found}) > 1:
        raise InputError(
            f"{table.path}: programs differ on what '{found[0]}' and '{found[-1]}' are. Call them "
            "azimuth_deg, from the antenna's facing, and elevation_deg or zenith_deg"
        )
    return found[-1] if found else None


def _gain_columns(table: TableReader) -> dict[str, str | None]:
    """Each column of gains, with that of its phases."""
    phases = [name for name in table.names if "phase" in name]
    if gain := table.find(*_GAINS):
        return {gain: phases[0] if phases else None}
    numbered = [n for n in table.names if _NUMBER.search(n) and not n.startswith("unnamed")]
    gains = sorted((name for name in numbered if name not in phases), key=natural_order)
    if not 0 < len(gains) <= MAX_BEAMS:
        raise InputError(
            f"{table.path} needs a column gain_dbi or gain_db, or one for each of up to "
            f"{MAX_BEAMS} beams, as gain_dbi_0; {table.header_summary()}"
        )
    if len(forms := {_NUMBER.sub("N", name): name for name in gains}) > 1:
        first, second, *_ = forms.values()
        raise InputError(
            f"{table.path}: are both '{first}' and '{second}' beams? Let the beams' columns differ "
            "only in their numbers, and remove other numbered ones"
        )
    phase_of = {tuple(_NUMBER.findall(name)): name for name in phases}
    columns = {name: phase_of.get(tuple(_NUMBER.findall(name))) for name in gains}
    if phases and None in columns.values():
        raise InputError(f"{table.path}: give each beam a phase with its number, as phase_deg_0")
    return columns


def _members(file: Path, rows: InputRows, beam: str | None) -> dict[str, np.ndarray]:
    """The rows of each beam."""
    if beam is None:
        return {"": np.arange(len(rows))}
    numbers = rows.readings(beam)
    labels = numbers if np.isfinite(numbers).all() else rows.texts(beam).astype(str)
    names, codes = np.unique(labels, return_inverse=True)
    if len(names) > MAX_BEAMS:
        raise InputError(f"{file}: a codebook has at most {MAX_BEAMS} beams")
    parts = np.split(np.argsort(codes, kind="stable"), np.bincount(codes).cumsum()[:-1])
    if labels is numbers:
        return {f"{beam} {name:.15g}": part for name, part in zip(names, parts, strict=True)}
    members = {f"{beam} {str(name)!r}": part for name, part in zip(names, parts, strict=True)}
    return {name: members[name] for name in sorted(members, key=natural_order)}


def _says_radians(name: str) -> bool | None:
    """None if the name has no unit."""
    unit = re.search(r"(?:^|_)(deg|rad)", name)
    return unit[1] == "rad" if unit else None


def _azimuths_deg(file: Path, rows: InputRows, name: str) -> tuple[np.ndarray, bool]:
    """The column, and whether it was in radians."""
    values, is_radians = rows.numbers(name), bool(_says_radians(name))
    if is_radians:
        rows.refuse_any(abs(values) > _TURN_RAD, f"{name} is over 2π; is it in degrees?")
    elif 0 < abs(values).max() <= _TURN_RAD:
        raise InputError(f"{file}: {name} seems to be in radians; end its name in _rad")
    rows.refuse_any(abs(values) > 360, f"{name} should be from -360 to 360")
    return np.degrees(values) if is_radians else values, is_radians


def _elevations_deg(file: Path, rows: InputRows, name: str, azimuth_in_radians: bool) -> np.ndarray:
    values, is_radians = rows.numbers(name), _says_radians(name)
    if is_radians or (is_radians is None and azimuth_in_radians):
        values = np.degrees(values)
    elif 0 < np.ptp(values) < 3.2 and abs(values).max() < 3.2 and (values % 0.25).any():
        raise InputError(f"{file}: {name} seems to be in radians; end its name in _rad")
    values = 90 - values if name.startswith("zenith") else values
    rows.refuse_any(abs(values) > 90.5, f"{name} is past straight up or down")
    return values.clip(-90, 90)


def _phases_deg(file: Path, rows: InputRows, name: str, gains_db: np.ndarray) -> np.ndarray:
    values, is_radians = rows.numbers(name, blank=True), _says_radians(name)
    rows.refuse_any(np.isnan(values) & ~np.isnan(gains_db), f"{name} is missing")
    if is_radians is None:
        raise InputError(f"{file}: call '{name}' phase_deg or phase_rad, after its unit")
    return np.degrees(values) if is_radians else values
