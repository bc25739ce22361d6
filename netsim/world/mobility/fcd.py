"""SUMO's floating car data, as XML, CSV or Parquet."""

from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import field_validator, model_validator

from netsim.base.errors import InputError, suggest
from netsim.base.settings import InputFile, Setting, refuse
from netsim.io.rows import InputRows
from netsim.io.streams import version
from netsim.io.tables import TableReader
from netsim.io.xml_elements import elements
from netsim.world.mobility import vehicle_types
from netsim.world.mobility.recorded import FixBatch, Recorded
from netsim.world.mobility.vehicle_types import CAR, CLASSES, MAX_SIZE_M, VehicleType
from netsim.world.projection import Projection
from netsim.world.tracks import Body

_REQUIRED, _OPTIONAL = ("time", "id", "x", "y"), ("angle", "speed", "type", "lane", "edge")
_BUILT_IN_TYPES = {
    "": CAR,
    "DEFAULT_VEHTYPE": CAR,
    "DEFAULT_TAXITYPE": CAR,
    "DEFAULT_BIKETYPE": CLASSES["bicycle"],
    "DEFAULT_RAILTYPE": CLASSES["rail"],
    "DEFAULT_PEDTYPE": CLASSES["pedestrian"],
    "DEFAULT_CONTAINERTYPE": CLASSES["container"],
}


class Fcd(Recorded):
    """SUMO's `--fcd-output`: XML, CSV or Parquet, gzipped or not."""

    vtypes: list[InputFile] = Setting([], "SUMO files with the vTypes, for kinds and sizes.")
    net: InputFile | None = Setting(None, "The SUMO network, for its projection and offset.")

    @field_validator("vtypes", mode="before")
    @classmethod
    def _one_or_many(cls, given: Any) -> Any:
        return [given] if isinstance(given, str | Path) else given

    @model_validator(mode="after")
    def _one_frame(self) -> "Fcd":
        if self.net and self.crs:
            refuse("crs", "the network states the projection; give `net` or `crs`, not both")
        return self

    @property
    def reference_offset(self) -> float:
        return 0.5

    @property
    def in_time_order(self) -> bool:
        return not {".csv", ".tsv", ".parquet", ".pq"} & set(map(str.lower, self.file.suffixes))

    def versions(self) -> tuple[object, ...]:
        return tuple(version(file) for file in (self.file, *self.vtypes, self.net) if file)

    def projection(self) -> Projection | None:
        return _projection_of(self.net, version(self.net)) if self.net else super().projection()

    def placed(self, batch: FixBatch) -> FixBatch:
        if self.is_lonlat:
            return super().placed(batch)
        return batch._replace(x=batch.x.round(2), y=batch.y.round(2))

    def batches(self) -> Iterator[FixBatch]:
        types = _read_vtypes(self.vtypes)
        if self.in_time_order:
            columns = {name: name for name in (*_REQUIRED, "angle", "speed", "type")}
            for rows in elements(self.file, {"vehicle"}, columns, ("timestep", "time")):
                yield self._batch(rows, columns, types)
            return
        # SUMO prefixes the columns with the tag of whatever it writes first, even a person.
        prefixes = "vehicle_", "", "person_", "container_"
        forms = {name: [prefix + name for prefix in prefixes] for name in _REQUIRED + _OPTIONAL}
        forms["time"] = ["timestep_time", "time"]
        table = TableReader(self.file, [form for names in forms.values() for form in names])
        columns = {name: table.require(*forms[name]) for name in _REQUIRED}
        columns |= {name: found for name in _OPTIONAL if (found := table.find(*forms[name]))}
        for rows in table.batches(columns.values()):
            wanted = rows.filled(columns["id"])
            if not wanted.all():  # an empty step has only its time
                wanted |= rows.filled(columns["x"])
            if {"lane", "edge"} <= set(columns) and (on_lane := rows.filled(columns["lane"])).any():
                wanted &= on_lane | ~rows.filled(columns["edge"])  # persons have only an edge
            if wanted.any():
                yield self._batch(rows.take(wanted), columns, types)

    def _batch(
        self, rows: InputRows, columns: dict[str, str], types: dict[str, VehicleType]
    ) -> FixBatch:
        def optional(name: str) -> np.ndarray:
            if name not in columns:
                return np.full(len(rows), np.nan)
            # SUMO writes two decimals as text and all of them as Parquet; one run is one result.
            return rows.numbers(columns[name], blank=True).round(2)

        def type_of(label: str, row: int) -> VehicleType:
            # SUMO names a type that was changed for one vehicle `type@vehicle`.
            known = types.get(label) or types.get(label.partition("@")[0])
            if known is None and self.vtypes:
                hint = suggest(label, filter(None, types))
                rows.refuse(row, f"no vType '{label}' in mobility.vtypes. {hint}")
            return known or vehicle_types.by_name(label) or CAR

        speeds_mps = optional("speed")
        rows.refuse_any((speeds_mps < 0) | (speeds_mps > 1000), "speed must be from 0 to 1000 m/s")
        labels = rows.texts(columns["type"], blank=True) if "type" in columns else [""] * len(rows)
        return FixBatch(
            rows.texts(columns["id"]),
            rows.seconds(columns["time"]),
            rows.numbers(columns["x"]),
            rows.numbers(columns["y"]),
            np.radians((90 - optional("angle")) % 360),
            speeds_mps,
            *vehicle_types.resolved(labels, type_of),
        )


def _read_vtypes(files: list[Path]) -> dict[str, VehicleType]:
    """SUMO's built-in types and those that route or additional files define, by id."""
    types, sizes = dict(_BUILT_IN_TYPES), ("length", "width", "height")
    for file in files:
        if not (parts := list(elements(file, {"vType"}, ("id", "vClass", *sizes)))):
            raise InputError(f"{file} defines no vType")
        for rows in parts:
            sizes_m = np.column_stack([rows.numbers(name, blank=True) for name in sizes])
            wrong = np.logical_or.reduce((sizes_m <= 0) | (sizes_m > MAX_SIZE_M), axis=1)
            rows.refuse_any(wrong, f"a size must be above 0 and at most {MAX_SIZE_M:g} m")
            classes = rows.texts("vClass", blank=True)
            for name, vclass, size_m in zip(rows.texts("id"), classes, sizes_m, strict=True):
                kind, default = CLASSES.get(vclass, CAR)
                body = Body(*np.where(np.isnan(size_m), default, size_m).tolist())
                types[name] = VehicleType(kind, body)
    return types


@lru_cache(maxsize=4)
def _projection_of(net: Path, _: object) -> Projection | None:
    for part in elements(net, {"location"}, ("projParameter", "netOffset")):
        crs, offset = part.texts("projParameter")[0], part.texts("netOffset")[0]
        try:
            x_m, y_m = map(float, offset.split(",")[:2])
        except ValueError:
            part.refuse(0, f"netOffset should be x,y, not '{offset[:40]}'")
        if crs in ("!", "-", "."):
            part.refuse(0, "this network has no geographic projection; leave `net` out")
        return Projection(crs, (x_m, y_m))
    raise InputError(f"{net} has no <location>; is it a SUMO network?")
