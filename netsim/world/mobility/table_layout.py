"""Which column of a trajectory table holds what: as named, as in a known data set, or as usual."""

import re
from collections import Counter
from collections.abc import Collection
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from netsim.base.settings import Setting, Settings
from netsim.io.rows import InputRows
from netsim.io.tables import TableReader, plain_name
from netsim.world.mobility import vehicle_types

SIZES = "length", "width", "height"
LONGITUDES = "lon", "longitude", "lon_deg", "lng"
# A heading or speed of unstated convention is safer derived from the motion than guessed at.
USUAL = {
    "id": ("id", "vehicle_id", "vehicle", "track_id", "trackid"),
    "time": ("time_s", "time", "t", "timestamp"),
    "x": ("x_m", "x", *LONGITUDES),
    "y": ("y_m", "y", "lat", "latitude", "lat_deg"),
    "z": ("z_m", "z", "elevation", "elevation_m", "ele", "altitude", "altitude_m", "alt"),
    "date": ("date", "day"),
    "kind": ("kind", "type", "class"),
    **{size: (f"{size}_m", size) for size in SIZES},
}
_REQUIRED = "id", "time", "x", "y"
_KIND_LIKE = re.compile("type|typ$|class|klasse|kind|categ|label|mode$")
# The kind of a neighbour, of the road or of the driving is not the vehicle's.
_OF_ANOTHER = re.compile(
    "lead|follow|preced|front|rear|ahead|behind|neighbo|lane|road(?!_?user)|edge|link|driv|control"
)
_AUTOMATED = {"av", "cav", "rl", "acc", "cacc", "automated", "autonomous", "robot"}
_RECORDING_LIKE = re.compile("(recording|case|scenario|scene|run|episode|replication|seed)(_?id)?")
_HIGHD_NAMES = {"frame", "id", "x", "y", "width", "height", "xvelocity"}
_MOST_KIND_LIKE = 20
MOST_ODD_SHARE = 0.1  # of rows; more are no slips of a tracker, but a misread column
_STEADY_M = 0.5  # a vehicle's measured height varies by less
PRESETS: dict[str | None, dict[str, Any]] = {
    None: {
        "time_unit_s": 1,
        "length_unit": "m",
        "speed_unit": "m/s",
        "reference": "centre",
    },
    "ngsim": {
        "time_unit_s": 0.001,
        "length_unit": "ft",
        "speed_unit": "ft/s",
        "reference": "front",
        "road_rad": np.pi / 2,
        "columns": {
            "id": "Vehicle_ID",
            "time": "Global_Time",
            "x": "Local_X",
            "y": "Local_Y",
            "speed": "v_Vel",
            "kind": "v_Class",
            "length": "v_Length",
            "width": "v_Width",
        },
        "kinds": {"1": "motorcycle", "2": "car", "3": "truck"},
        # The original text files have no header.
        "headless": (
            "Vehicle_ID Frame_ID Total_Frames Global_Time Local_X Local_Y Global_X Global_Y "
            "v_Length v_Width v_Class v_Vel"
        ),
    },
    "highd": {
        "time_unit_s": 0.04,
        "reference": "corner",
        "columns": {"time": "frame", "length": "width", "width": "height"},
    },
}


class Columns(Settings):
    """The table's name for each quantity, where it is not the usual one."""

    id: str | None = Setting(None, "Usually id, vehicle_id, vehicle or track_id.")
    time: str | None = Setting(None, "Usually time_s, time, t or timestamp; may be ISO 8601.")
    date: str | None = Setting(None, "Usually date; read only beside times of day.")
    x: str | None = Setting(None, "Usually x_m, x, lon or longitude.")
    y: str | None = Setting(None, "Usually y_m, y, lat or latitude.")
    z: str | None = Setting(None, "Usually z, elevation or altitude; read only for a notice.")
    heading: str | None = Setting(None, "If not named, it is derived from the motion.")
    speed: str | None = Setting(None, "If not named, it is derived from the motion.")
    kind: str | None = Setting(None, "Usually kind, type, class, or one such as agent_type.")
    length: str | None = Setting(None, "Usually length_m or length; else the kind's.")
    width: str | None = Setting(None, "Usually width_m or width; else the kind's.")
    height: str | None = Setting(None, "Usually height_m or height; else the kind's.")
    recording: str | None = Setting(None, "Usually recording_id, case_id, scene_id or run.")


class Layout(NamedTuple):
    """A table's columns."""

    table: TableReader
    preset: str | None  # as given, or as the header shows
    columns: dict[str, str]  # the plain name of each quantity that it has
    unread_kinds: list[str]  # columns that are named like a kind, but hold no word for one
    kinds: dict[str, str]  # what the preset, or the column itself, shows some of its words to mean


def layout_of(
    file: Path, preset: str | None, given: Columns, ignored: Collection[str], unit_m: float
) -> Layout:
    """Raises InputError if a column that is needed, or named, is missing."""
    own = given.model_dump(exclude_none=True)
    named = PRESETS[preset].get("columns", {}) | own
    expected = [*named.values(), *(n for k, some in USUAL.items() if k not in named for n in some)]
    table = TableReader(file, expected, PRESETS[preset].get("headless", "").split())
    is_highd = {name.replace("_", "") for name in table.names} >= _HIGHD_NAMES
    if preset is None and is_highd and not table.find(*USUAL["length"], *USUAL["time"]):
        preset, named = "highd", PRESETS["highd"]["columns"] | own
    taken = set(table.require_all(ignored))
    named = {key: name for key, name in named.items() if plain_name(name) not in taken}
    forms = {key: [name] for key, name in named.items()}
    taken |= set(map(plain_name, named.values()))
    for key, names in USUAL.items():
        free = [name for name in names if name not in taken]
        if key not in forms and (key in _REQUIRED or table.find(*free)):
            forms[key] = free or list(names)
    columns = dict(zip(forms, table.require_all(forms.values()), strict=True))
    taken |= set(columns.values())
    spare = [
        name for name, count in Counter(table.names).items() if count == 1 and name not in taken
    ]
    kinds = [name for name in spare if "kind" not in named and _KIND_LIKE.search(name)]
    kinds = [name for name in kinds if not _OF_ANOTHER.search(name)]
    recordings = [name for name in spare if _RECORDING_LIKE.fullmatch(name)]
    kinds = [name for name in (columns.get("kind"), *kinds) if name][:_MOST_KIND_LIKE]
    rows = next(table.batches([*columns.values(), *kinds, *recordings]))
    if "kind" not in named and (found := [name for name in kinds if _holds_kinds(rows, name)]):
        columns["kind"] = found[0]
    for name in recordings:
        if not _is_a_vehicles_own(rows, name, columns["id"]) and not _is_state(rows, name, columns):
            columns.setdefault("recording", name)
    if "height" not in named and _is_altitude(rows, columns, unit_m):
        columns.setdefault("z", columns.pop("height"))
    if preset == "ngsim" and "time" not in own and "frame_id" in spare:
        columns["frame"] = "frame_id"
    meant = PRESETS[preset].get("kinds", {})
    if "kind" in columns and _AUTOMATED & {cell.lower() for cell in _cells(rows, columns["kind"])}:
        meant = meant | {"human": "car", "hdv": "car"}  # as against the automated ones
    return Layout(table, preset, columns, [] if "kind" in columns else kinds, meant)


def _cells(rows: InputRows, name: str) -> list[str]:
    """Of a column that nobody named, and that may hold anything, even lists."""
    return [str(cell or "").strip() for cell in rows.cells[name].to_pylist()]


def _holds_kinds(rows: InputRows, name: str) -> bool:
    cells = [cell for cell in _cells(rows, name) if cell]
    if {cell.lower() for cell in cells} <= {"train", "test", "val", "valid", "validation"}:
        return False  # a data set's split
    known = {cell for cell in set(cells) if vehicle_types.by_words(cell)}
    return sum(cell in known for cell in cells) > len(cells) / 3


def _is_a_vehicles_own(rows: InputRows, name: str, vehicle: str) -> bool:
    """As a bus's run is, or the recording of one phone."""
    pairs = set(zip(_cells(rows, name), _cells(rows, vehicle), strict=True))
    return 1 < len(pairs) == len({one for one, _ in pairs}) == len({other for _, other in pairs})


def _is_state(rows: InputRows, name: str, columns: dict[str, str]) -> bool:
    """Whether its value changes, now and then, while a vehicle drives on."""
    vehicles, labels = (np.array(_cells(rows, one), object) for one in (columns["id"], name))
    times, x, y = (rows.readings(columns[key]) for key in ("time", "x", "y"))
    order = np.lexsort((times, np.unique(vehicles, return_inverse=True)[1]))
    vehicles, labels = vehicles[order], labels[order]
    same = vehicles[1:] == vehicles[:-1]
    steps, moves = np.diff(times[order])[same], np.abs(np.diff((x + 1j * y)[order]))[same]
    changes = (labels[1:] != labels[:-1])[same]
    if not 0 < changes.sum() < len(changes) / 4 or not (steps > 0).all():
        return False
    return all(sizes[changes].max() <= 2 * sizes[~changes].max() for sizes in (steps, moves))


def _is_altitude(rows: InputRows, columns: dict[str, str], unit_m: float) -> bool:
    """Whether a height column, with no length or width beside it, is that of the ground."""
    if "height" not in columns or {"length", "width"} & set(columns):
        return False
    heights_m = rows.numbers(columns["height"], blank=True) * unit_m
    known = ~np.isnan(heights_m)
    names, heights_m = rows.texts(columns["id"])[known], heights_m[known]
    last_m = dict(zip(names, heights_m, strict=True))
    odd = np.abs(heights_m - [last_m[name] for name in names]) > _STEADY_M
    sizes_m = np.where(heights_m[:, None] != 0, heights_m[:, None] * [np.nan, np.nan, 1], np.nan)
    odd |= vehicle_types.impossible(sizes_m, np.full(len(names), "car", object))[:, 2]
    return bool(odd.sum() > MOST_ODD_SHARE * len(odd))
