"""Trajectories from a plain table: one row for each vehicle and time."""

import unicodedata
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from typing import Any, ClassVar, Literal

import numpy as np
from pydantic import field_validator, model_validator

from netsim.base.errors import InputError
from netsim.base.phrases import listed
from netsim.base.settings import InputFile, Setting, refuse
from netsim.base.units import FOOT_M, KMH_PER_MPS
from netsim.io.rows import InputRows
from netsim.io.streams import version
from netsim.world.mobility import clock_times, table_bodies, vehicle_types
from netsim.world.mobility.fixes import FixBatch
from netsim.world.mobility.recorded import Recorded
from netsim.world.mobility.table_layout import LONGITUDES, PRESETS, Columns, Layout, layout_of
from netsim.world.mobility.trips import Reference

_METRES = {"m": 1, "cm": 0.01, "km": 1000, "ft": FOOT_M}
_MPS = {"m/s": 1, "km/h": 1 / KMH_PER_MPS, "mph": 0.44704, "ft/s": FOOT_M}
_NGSIM_FRAME_MS = 100
_RENAME = "`mobility.kinds` renames kinds, as in {2: car, 3: truck}"
_NAME_KINDS = "Name a column in `mobility.columns.kind`, or a table in `mobility.kinds_file`"


class TrajectoryTable(Recorded):
    """A CSV or Parquet table of positions, its rows in any order."""

    preset: Literal["ngsim", "highd"] | None = Setting(
        None, "Fills in every key below that is null. highD is also told by its header."
    )
    columns: Columns = Setting({}, "Which column holds what.")
    ignore: list[str] = Setting([], "Columns that are not what their usual name says.")
    time_unit_s: float | None = Setting(
        None, "One count of the time column: 0.001 for ms, 0.04 for 25 Hz frames; else 1.", gt=0
    )
    length_unit: Literal["m", "cm", "km", "ft"] | None = Setting(None, "Of x, y and sizes; else m.")
    speed_unit: Literal["m/s", "km/h", "mph", "ft/s"] | None = Setting(None, "Else m/s.")
    heading: Literal["compass_deg", "math_deg", "math_rad"] | None = Setting(
        None, "Clockwise from north, or anticlockwise from +x. Needed with a heading column."
    )
    reference: Reference | None = Setting(
        None, "The point that x and y give; else centre. A box's `corner` has its least x and y."
    )
    kinds: dict[str, str] = Setting({}, "Values of the kind column, as in {2: car, 3: truck}.")
    kinds_file: InputFile | None = Setting(
        None, "A table of each id's kind, such as highD's tracksMeta.csv."
    )
    where: dict[str, str] = Setting({}, "Only rows with these values, as in {Location: us-101}.")
    recording: str | int | None = Setting(
        None, "Which of a file's recordings to play, or `all`; null plays one at a time."
    )

    format: ClassVar = "table"
    advice: ClassVar = {
        "untyped": _NAME_KINDS,
        "long": _NAME_KINDS,
        "unknown": _RENAME,
        "named": _RENAME,
        "object": _RENAME,
        "resized": "`mobility.columns` names the sizes",
        "unfaced": "Name a column in `mobility.columns.heading`",
        "speed": "Check `mobility.speed_unit`, `length_unit` and `time_unit_s`",
        "heading": "Check `mobility.heading`",
    }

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
        if self.kinds_file and self.more_files:
            refuse("kinds_file", "holds for one file; with `more_files`, give each a kind column")
        return self

    def versions(self) -> tuple[object, ...]:
        return tuple(version(file) for file in (self.file, self.kinds_file) if file)

    @property
    def _layout(self) -> Layout:
        return _layout(self, self.versions())

    def _chosen(self, key: str) -> Any:
        return getattr(self, key) or (PRESETS[None] | PRESETS[self._layout.preset])[key]

    @property
    def recorded_point(self) -> Reference:
        return self._chosen("reference")

    @property
    def road_rad(self) -> float:
        return PRESETS[self.preset].get("road_rad", 0.0)

    def seems_lonlat(self) -> bool:
        return super().seems_lonlat() or self._layout.columns["x"] in LONGITUDES

    def placed(self, batch: FixBatch) -> FixBatch:
        if not self.is_lonlat or (projection := self.projection()) is None:
            unit_m = _METRES[self._chosen("length_unit")]
            return batch._replace(x=batch.x * unit_m, y=batch.y * unit_m)
        batch = super().placed(batch)
        turn_rad = projection.north_rad(self.first_batch.x[0], self.first_batch.y[0]) - np.pi / 2
        return batch._replace(heading_rad=batch.heading_rad + turn_rad)

    def notices(self, circles_m: np.ndarray) -> list[str]:
        (table, preset, columns, unread_kinds, _), name, said = self._layout, self.file.name, []
        if preset == "highd":
            said.append(
                f"{name} is read as highD: `width` and `height` are a vehicle's length and width, "
                f"and x and y its {self.recorded_point} (`mobility.reference`). Its y axis points "
                "down the image and is kept, so plans show the road mirrored."
            )
        if unread_kinds and not self.kinds_file:
            said.append(
                f"netsim found no word for a kind of vehicle under {listed(unread_kinds)} in "
                f"{name}. To use codes, set `mobility.columns.kind` and `mobility.kinds`."
            )
        if columns.get("z") in ("height", "height_m") and not self.columns.z:
            said.append(
                f"Column '{columns['z']}' of {name} fits no vehicle, so netsim took it for the "
                "altitude, and gave each vehicle its kind's height (`mobility.columns.height`)."
            )
        if {"angle", "pos", "lane"} <= set(table.names) and not self.reference:
            said.append(
                f"{name} has the columns of SUMO, which gives the front bumper, but its positions "
                "are taken for centres. Set `mobility.kind: fcd`, or `mobility.reference`."
            )
        if (clock := _clock(self, self.versions())) and clock.wrap_s:
            said.append(
                f"The times in {name} have no date, and their clock starts over. netsim begins at "
                f"{clock.first_s:.0f} s of the day, and adds {clock.wrap_s // 3600} h to earlier "
                "times; `mobility.start_s` counts likewise."
            )
        return said

    def _rows(self, keys: Iterable[str]) -> Iterator[InputRows]:
        """Some of the layout's columns, in the rows that `where` chooses."""
        table, columns = self._layout.table, self._layout.columns
        values = map(str.lower, self.where.values())
        filters = dict(zip(table.require_all(self.where), values, strict=True))
        for rows in table.batches([*(columns[key] for key in keys if key in columns), *filters]):
            for name, value in filters.items():
                cells = rows.texts(name, blank=True)
                rows = rows.take(np.array([cell.lower() == value for cell in cells], bool))
            if len(rows):
                yield rows

    def read_clock(self) -> clock_times.Clock | None:
        """None unless the times are times of day."""
        columns = self._layout.columns
        first = next(self._rows(["time"]), None)
        if not first or not clock_times.is_time_of_day(first.texts(columns["time"], blank=True)[0]):
            return None
        rows = self._rows(["id", "time", "date"])
        return clock_times.clock_of(rows, columns["id"], columns["time"], columns.get("date"))

    def batches(self) -> Iterator[FixBatch]:
        columns, clock = self._layout.columns, _clock(self, self.versions())
        labels = table_bodies.read_kinds(self.kinds_file) if self.kinds_file else None
        spellings: dict[str, str] = {}
        passed_over, found = set[str](), False
        for rows in self._rows(columns):
            recordings = None if self.recording == "all" else self._recordings(rows)
            if self.recording not in (None, "all"):
                if recordings is None:
                    raise InputError("mobility.recording: name its column in `columns.recording`")
                passed_over.update(recordings)
                rows, recordings = rows.take(recordings == str(self.recording).lower()), None
            if len(rows):
                names = rows.texts(columns["id"])
                bodies = self._bodies(rows, names, labels, is_first=not found)
                batch = FixBatch(names, *self._motion(rows, clock), *bodies, self._z_m(rows))
                _check_spellings(rows, names, spellings)
                found = True
                yield batch._replace(recordings=recordings)
        if passed_over and not found:
            known = listed(sorted(passed_over), 10)
            raise InputError(f"mobility.recording: {self.file} has {known}, not {self.recording}")

    def _recordings(self, rows: InputRows) -> np.ndarray | None:
        columns = self._layout.columns
        if "recording" in columns:
            cells = rows.texts(columns["recording"], blank=True)
            return np.array([cell.lower().removesuffix(".0") for cell in cells], object)
        if "frame" not in columns:
            return None
        # NGSIM names no recordings, but counts the frames of each from its own start.
        frames = rows.numbers(columns["time"]) / _NGSIM_FRAME_MS - rows.numbers(columns["frame"])
        starts, codes = np.unique(frames.round(), return_inverse=True)
        return np.array([f"{_NGSIM_FRAME_MS * start:.0f}" for start in starts], object)[codes]

    def _motion(
        self, rows: InputRows, clock: clock_times.Clock | None
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        columns = self._layout.columns
        headings, speeds = (
            rows.numbers(columns[key], blank=True) if key in columns else np.full(len(rows), np.nan)
            for key in ("heading", "speed")
        )
        headings_rad = headings if self.heading == "math_rad" else np.radians(headings)
        if self.heading == "compass_deg":
            headings_rad = np.pi / 2 - headings_rad
        speeds_mps = speeds * _MPS[self._chosen("speed_unit")]
        wrong = (speeds_mps < 0) | (speeds_mps > 1000)
        rows.refuse_any(wrong, f"{columns.get('speed')} is negative or absurd")
        if clock:
            times_s = clock.seconds(rows, columns["time"], columns.get("date"))
        else:
            times_s = rows.seconds(columns["time"], self._chosen("time_unit_s"))
        x, y = rows.numbers(columns["x"]), rows.numbers(columns["y"])
        return times_s, x, y, headings_rad % (2 * np.pi), speeds_mps

    def _z_m(self, rows: InputRows) -> np.ndarray | None:
        if "z" in (columns := self._layout.columns):
            with suppress(InputError):  # it serves only a notice
                return rows.numbers(columns["z"], blank=True) * _METRES[self._chosen("length_unit")]
        return None

    def _bodies(
        self, rows: InputRows, names: np.ndarray, by_id: dict[str, str] | None, is_first: bool
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        table, _, columns, _, meant = self._layout
        sizes_m = table_bodies.stated_sizes_m(rows, columns, _METRES[self._chosen("length_unit")])
        labels: Iterable[str] = [""] * len(rows)
        if by_id is not None:
            labels = [by_id.get(name.removesuffix(".0"), "") for name in names]
        elif "kind" in columns:
            labels = rows.texts(columns["kind"], blank=True)
        elif table.find("trackLifetime"):  # inD and its kin give persons and cyclists no size
            labels = np.where((sizes_m[:, :2] == 0).all(axis=1), "pedestrian", "").tolist()
        renamed = meant | {k.lower(): v for k, v in self.kinds.items()}
        types = vehicle_types.resolved(labels, lambda cell, _: table_bodies.type_of(cell, renamed))
        sizes_m[sizes_m == 0] = np.nan
        wrong = vehicle_types.impossible(sizes_m, types[0])
        if is_first:
            table_bodies.refuse_misread(rows, columns, sizes_m, wrong)
        return table_bodies.bodies(types, sizes_m, wrong)


@lru_cache(maxsize=256)
def _layout(source: TrajectoryTable, versions: object) -> Layout:
    unit_m = _METRES[source.length_unit or PRESETS[source.preset].get("length_unit", "m")]
    return layout_of(source.file, source.preset, source.columns, source.ignore, unit_m)


@lru_cache(maxsize=256)
def _clock(source: TrajectoryTable, versions: object) -> clock_times.Clock | None:
    return source.read_clock()


def _check_spellings(rows: InputRows, names: np.ndarray, seen: dict[str, str]) -> None:
    """A retyped id would silently take its row away from its vehicle."""
    for name in dict.fromkeys(names):
        first = seen.setdefault(unicodedata.normalize("NFKC", name).casefold().rstrip("."), name)
        if first != name:
            reason = f"are '{name}' and '{first}' one vehicle? Spell them alike, or further apart"
            rows.refuse_any(names == name, reason)
