"""Trajectories from a plain table: one row for each vehicle and time."""

import unicodedata
from collections.abc import Iterator
from typing import Any, Literal

import numpy as np
from pydantic import field_validator, model_validator

from netsim.base.settings import Setting, Settings, refuse
from netsim.base.units import FOOT_M, KMH_PER_MPS
from netsim.io.rows import InputRows
from netsim.io.tables import TableReader
from netsim.world.mobility import vehicle_types
from netsim.world.mobility.base import BODIES
from netsim.world.mobility.recorded import FixBatch, Recorded

_METRES = {"m": 1, "cm": 0.01, "km": 1000, "ft": FOOT_M}
_MPS = {"m/s": 1, "km/h": 1 / KMH_PER_MPS, "mph": 0.44704, "ft/s": FOOT_M}
_AHEAD = {"front": 0.5, "centre": 0.0, "rear": -0.5}
_SIZES = "length", "width", "height"
_LONGITUDES = "lon", "longitude", "lon_deg", "lng"
# A heading or speed of unstated convention is safer derived from the motion than guessed at.
_USUAL = {
    "id": ("id", "vehicle_id", "vehicle", "track_id"),
    "time": ("time_s", "time", "t", "timestamp"),
    "x": ("x_m", "x", *_LONGITUDES),
    "y": ("y_m", "y", "lat", "latitude", "lat_deg"),
    "kind": ("kind", "type", "class"),
    **{size: (f"{size}_m", size) for size in _SIZES},
}
_REQUIRED = "id", "time", "x", "y"
_PRESETS: dict[str | None, dict[str, Any]] = {
    None: {"time_unit_s": 1, "length_unit": "m", "speed_unit": "m/s", "reference": "centre"},
    "ngsim": {
        "time_unit_s": 0.001,
        "length_unit": "ft",
        "speed_unit": "ft/s",
        "reference": "front",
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
}


class Columns(Settings):
    """The table's name for each quantity, where it is not the usual one."""

    id: str | None = Setting(None, "Usually id, vehicle_id, vehicle or track_id.")
    time: str | None = Setting(None, "Usually time_s, time, t or timestamp; may be ISO 8601.")
    x: str | None = Setting(None, "Usually x_m, x, lon or longitude.")
    y: str | None = Setting(None, "Usually y_m, y, lat or latitude.")
    heading: str | None = Setting(None, "If not named, it is derived from the motion.")
    speed: str | None = Setting(None, "If not named, it is derived from the motion.")
    kind: str | None = Setting(None, "Usually kind, type or class; without it, all are cars.")
    length: str | None = Setting(None, "Usually length_m or length; else the kind's.")
    width: str | None = Setting(None, "Usually width_m or width; else the kind's.")
    height: str | None = Setting(None, "Usually height_m or height; else the kind's.")


class TrajectoryTable(Recorded):
    """A CSV or Parquet table of positions, its rows in any order."""

    preset: Literal["ngsim"] | None = Setting(None, "Fills in every key below that is null.")
    columns: Columns = Setting({}, "Which column holds what.")
    time_unit_s: float | None = Setting(
        None, "One count of the time column: 0.001 for ms, 0.04 for 25 Hz frames; else 1.", gt=0
    )
    length_unit: Literal["m", "cm", "km", "ft"] | None = Setting(None, "Of x, y and sizes; else m.")
    speed_unit: Literal["m/s", "km/h", "mph", "ft/s"] | None = Setting(None, "Else m/s.")
    heading: Literal["compass_deg", "math_deg", "math_rad"] | None = Setting(
        None, "Clockwise from north, or anticlockwise from +x. Needed with a heading column."
    )
    reference: Literal["front", "centre", "rear"] | None = Setting(
        None, "The point of the vehicle that x and y give; else centre."
    )
    kinds: dict[str, str] = Setting({}, "Values of the kind column, as in {2: car, 3: truck}.")
    where: dict[str, str] = Setting({}, "Only rows with these values, as in {Location: us-101}.")

    @field_validator("where", mode="before")
    @classmethod
    def _as_text(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        return {key: str(value) if type(value) is int else value for key, value in given.items()}

    @model_validator(mode="after")
    def _heading_is_clear(self) -> "TrajectoryTable":
        if self.columns.heading and not self.heading:
            refuse(
                "heading", "is required with a heading column: compass_deg, math_deg or math_rad"
            )
        if self.heading and not self.columns.heading:
            refuse("columns.heading", "is required with `heading`")
        return self

    def _chosen(self, key: str) -> Any:
        return getattr(self, key) or _PRESETS[self.preset][key]

    @property
    def reference_offset(self) -> float:
        return _AHEAD[self._chosen("reference")]

    def seems_lonlat(self) -> bool:
        return self._table()[1]["x"] in _LONGITUDES or super().seems_lonlat()

    def placed(self, batch: FixBatch) -> FixBatch:
        if not self.is_lonlat or (projection := self.projection()) is None:
            unit_m = _METRES[self._chosen("length_unit")]
            return batch._replace(x=batch.x * unit_m, y=batch.y * unit_m)
        batch = super().placed(batch)
        turn_rad = projection.north_rad(self.first_batch.x[0], self.first_batch.y[0]) - np.pi / 2
        return batch._replace(heading_rad=batch.heading_rad + turn_rad)

    def _table(self) -> tuple[TableReader, dict[str, str]]:
        preset = _PRESETS[self.preset]
        named = preset.get("columns", {}) | self.columns.model_dump(exclude_none=True)
        forms = _USUAL | {key: (name,) for key, name in named.items()}
        expected = [name for names in forms.values() for name in names]
        table = TableReader(self.file, expected, preset.get("headless", "").split())
        return table, {
            key: table.require(*names)
            for key, names in forms.items()
            if key in _REQUIRED or key in named or table.find(*names)
        }

    def batches(self) -> Iterator[FixBatch]:
        table, columns = self._table()
        filters = {table.require(name): value.lower() for name, value in self.where.items()}
        spellings: dict[str, str] = {}
        for rows in table.batches([*columns.values(), *filters]):
            for name, value in filters.items():
                cells = rows.texts(name, blank=True)
                rows = rows.take(np.array([cell.lower() == value for cell in cells], bool))
            if len(rows):
                batch = self._batch(rows, columns)
                _check_spellings(rows, batch.names, spellings)
                yield batch

    def _batch(self, rows: InputRows, columns: dict[str, str]) -> FixBatch:
        def optional(key: str, unit: float, most: float = np.inf) -> np.ndarray:
            if key not in columns:
                return np.full(len(rows), np.nan)
            values = rows.numbers(columns[key], blank=True) * unit
            if key != "heading":
                wrong = (values < 0) | (values > most)
                rows.refuse_any(wrong, f"{columns[key]} is negative or absurd")
            return values

        headings_rad = optional("heading", 1 if self.heading == "math_rad" else np.pi / 180)
        labels = rows.texts(columns["kind"], blank=True) if "kind" in columns else [""] * len(rows)
        kinds, usual_m = vehicle_types.resolved(labels, self._type_of)
        unit_m = _METRES[self._chosen("length_unit")]
        sizes_m = np.column_stack([optional(s, unit_m, vehicle_types.MAX_SIZE_M) for s in _SIZES])
        return FixBatch(
            rows.texts(columns["id"]),
            rows.seconds(columns["time"], self._chosen("time_unit_s")),
            rows.numbers(columns["x"]),
            rows.numbers(columns["y"]),
            (np.pi / 2 - headings_rad if self.heading == "compass_deg" else headings_rad)
            % (2 * np.pi),
            optional("speed", _MPS[self._chosen("speed_unit")], 1000),
            kinds,
            np.where(sizes_m > 0, sizes_m, usual_m),
        )

    def _type_of(self, label: str, _: int) -> vehicle_types.VehicleType:
        renamed = _PRESETS[self.preset].get("kinds", {}) | self.kinds
        kind = renamed.get(label.removesuffix(".0"), label).lower() or "car"
        if kind in BODIES:
            return vehicle_types.VehicleType(kind, BODIES[kind])
        return vehicle_types.by_name(kind) or vehicle_types.CAR._replace(kind=kind)


def _check_spellings(rows: InputRows, names: np.ndarray, seen: dict[str, str]) -> None:
    """A retyped id would silently take its row away from its vehicle."""
    for name in dict.fromkeys(names):
        first = seen.setdefault(unicodedata.normalize("NFKC", name).casefold().rstrip("."), name)
        if first != name:
            reason = f"are '{name}' and '{first}' one vehicle? Spell them alike, or further apart"
            rows.refuse_any(names == name, reason)
