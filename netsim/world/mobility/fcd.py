"""SUMO's floating car data, as XML, CSV or Parquet."""

import re
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from pydantic import field_validator, model_validator

from netsim.base.errors import InputError, suggest
from netsim.base.settings import InputFile, Setting, refuse
from netsim.io.rows import InputRows
from netsim.io.streams import version
from netsim.io.tables import TableReader
from netsim.io.xml_elements import elements
from netsim.world.mobility import vehicle_types
from netsim.world.mobility.fixes import FixBatch
from netsim.world.mobility.recorded import Recorded
from netsim.world.mobility.sumo_types import read_persons, read_vtypes
from netsim.world.mobility.trips import Reference
from netsim.world.mobility.vehicle_types import CAR, CLASSES, UNTYPED, VehicleType
from netsim.world.mobility.wrong_kind import TABLE_SUFFIXES
from netsim.world.projection import Projection
from netsim.world.road_map import RoadMap
from netsim.world.sumo_net import read_net

_REQUIRED = "time", "id", "x", "y"
_OPTIONAL = "z", "angle", "speed", "type", "lane", "edge"
_GIVE_TYPES = "List the files with the vTypes in `mobility.vtypes`"


class Fcd(Recorded):
    """SUMO's `--fcd-output`: XML, CSV or Parquet, gzipped or not."""

    vtypes: list[InputFile] = Setting([], "SUMO files with the vTypes, for kinds and sizes.")
    net: InputFile | None = Setting(None, "The SUMO network, for its roads and projection.")

    format: ClassVar = "fcd"
    advice: ClassVar = {
        "untyped": "Add `type` to SUMO's `--fcd-output.attributes`",
        "unknown": _GIVE_TYPES,
        "named": _GIVE_TYPES,
        "long": "Set `vClass` in `mobility.vtypes`",
        "resized": "Correct the vType in `mobility.vtypes`",
        "unfaced": "Add `angle` to SUMO's `--fcd-output.attributes`",
        "speed": "SUMO's mesoscopic model writes such traces; run it without `--mesosim`",
    }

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
    def recorded_point(self) -> Reference:
        return "front"

    @property
    def in_time_order(self) -> bool:
        return not TABLE_SUFFIXES & set(map(str.lower, self.file.suffixes))

    def versions(self) -> tuple[object, ...]:
        return tuple(version(file) for file in (self.file, *self.vtypes, self.net) if file)

    def projection(self) -> Projection | None:
        if not self.net:
            return super().projection()
        projection = _projection_of(self.net, version(self.net))
        if projection is None and self.is_lonlat:
            raise InputError(f"{self.net} has no geographic projection; leave `net` out")
        return projection

    def road_map(self) -> RoadMap | None:
        road_map = read_net(self.net).road_map if self.net else None
        return road_map if road_map and road_map.roads else None

    def placed(self, batch: FixBatch) -> FixBatch:
        if self.is_lonlat:
            return super().placed(batch)
        return batch._replace(x=batch.x.round(2), y=batch.y.round(2))

    def notices(self, circles_m: np.ndarray) -> list[str]:
        if self.in_time_order or not _hides_persons(self._table()[1]):
            return []
        return [
            f"{self.file.name} has neither types nor lanes, so persons cannot be told apart from "
            "vehicles, unless they ride in one or have an id such as ped0. List the route files "
            "in `mobility.vtypes`, or use SUMO's `--person-fcd-output`."
        ]

    def _table(self) -> tuple[TableReader, dict[str, str]]:
        # SUMO prefixes the columns with the tag of whatever it writes first, even a person.
        prefixes = "vehicle_", "", "person_", "container_"
        forms = {name: [prefix + name for prefix in prefixes] for name in _REQUIRED + _OPTIONAL}
        forms["time"] = ["timestep_time", "time"]
        table = TableReader(self.file, [form for names in forms.values() for form in names])
        columns = dict(zip(_REQUIRED, table.require_all(forms[n] for n in _REQUIRED), strict=True))
        columns |= {name: found for name in _OPTIONAL if (found := table.find(*forms[name]))}
        return table, columns

    def batches(self) -> Iterator[FixBatch]:
        types = read_vtypes(self.vtypes)
        if self.in_time_order:
            columns = {name: name for name in (*_REQUIRED, "z", "angle", "speed", "type")}
            for rows in elements(self.file, {"vehicle"}, columns, ("timestep", "time")):
                yield self._batch(rows, columns, types)
            return
        table, columns = self._table()
        persons = read_persons(self.vtypes) if _hides_persons(columns) else None
        for rows in table.batches(columns.values()):
            wanted = rows.filled(columns["id"])
            if not wanted.all():  # an empty step has only its time
                wanted |= rows.filled(columns["x"])
            if "lane" in columns and (on_lane := rows.filled(columns["lane"])).any():
                if "edge" in columns:  # persons have only an edge
                    on_lane |= ~rows.filled(columns["edge"])
                wanted &= on_lane
            if wanted.any():
                batch = self._batch(rows.take(wanted), columns, types)
                yield batch if persons is None else _with_persons(batch, persons)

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
            if known := types.get(label) or types.get(label.partition("@")[0]):
                return known
            if label and self.vtypes:
                rows.refuse(row, f"no vType '{label}' in mobility.vtypes. {suggest(label, types)}")
            return _by_label(label.partition("@")[0])

        speeds_mps = optional("speed")
        rows.refuse_any((speeds_mps < 0) | (speeds_mps > 1000), "speed must be from 0 to 1000 m/s")
        names = rows.texts(columns["id"])
        labels = rows.texts(columns["type"], blank=True) if "type" in columns else None
        if labels is None or (labels == "").all():
            bodies = vehicle_types.resolved(names, lambda name, _: _by_id(name))
        else:
            bodies = vehicle_types.resolved(labels, type_of)
        has_z = "z" in columns and rows.cells[columns["z"]].null_count < len(rows)
        return FixBatch(
            names,
            rows.seconds(columns["time"]),
            rows.numbers(columns["x"]),
            rows.numbers(columns["y"]),
            np.radians((90 - optional("angle")) % 360),
            speeds_mps,
            *bodies,
            optional("z") if has_z else None,
        )


def _by_label(label: str) -> VehicleType:
    """A type that no file defines."""
    if not label:
        return UNTYPED
    # In SUMO, `human` is the driver of a car that is not automated.
    if label.lower() == "human" or not (known := vehicle_types.by_words(label)):
        return CAR._replace(guess=f"unknown:'{label[:40]}'")
    return known._replace(guess=f"named:'{label[:40]}' as {known.kind}")


@lru_cache(maxsize=1 << 16)
def _by_id(name: str) -> VehicleType:
    """SUMO's tools number their vehicles after a word, as in bus0, ped12 or truck.3."""
    word = re.sub(r"[\d._]+$", "", name[:40])
    known = vehicle_types.by_name(word) if word != name else None
    if known is None or known == CAR or word.lower() == "human":
        return UNTYPED
    return known._replace(guess=f"named:'{word}' as {known.kind}")


def _hides_persons(columns: dict[str, str]) -> bool:
    return not {"type", "lane"} & set(columns)


def _with_persons(batch: FixBatch, persons: set[str]) -> FixBatch:
    """Marks the known `persons`, and adds riders to them: those follow their vehicle's row."""
    same = [np.diff(column) == 0 for column in (batch.time_s, batch.x, batch.y)]
    riding = np.logical_and.reduce([*same, batch.names[1:] != batch.names[:-1]])
    persons.update(batch.names[1:][riding & vehicle_types.are_vehicles(batch.kinds[:-1])])
    known = {n for n in set(batch.names) if n in persons or n.rpartition(".")[0] in persons}
    batch.kinds[[name in known for name in batch.names]] = CLASSES["pedestrian"].kind
    return batch


@lru_cache(maxsize=4)
def _projection_of(net: Path, _: object) -> Projection | None:
    """That of a SUMO network, given the file's version; None if it is not on the globe."""
    for part in elements(net, {"location"}, ("projParameter", "netOffset")):
        crs, offset = part.texts("projParameter")[0], part.texts("netOffset")[0]
        try:
            x_m, y_m = map(float, offset.split(",")[:2])
        except ValueError:
            part.refuse(0, f"netOffset should be x,y, not '{offset[:40]}'")
        return None if crs in ("!", "-", ".") else Projection(crs, (x_m, y_m))
    raise InputError(f"{net} has no <location>; is it a SUMO network?")
