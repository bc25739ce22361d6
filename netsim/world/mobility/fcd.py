"""SUMO's floating car data, as XML, CSV or Parquet."""

from collections.abc import Callable, Iterator
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from pydantic import field_validator, model_validator

from netsim.base.errors import InputError, suggest
from netsim.base.settings import InputFile, Setting, refuse
from netsim.io.streams import version
from netsim.io.timestamps import seconds
from netsim.io.xml_elements import Elements, elements
from netsim.world.mobility import vehicle_types
from netsim.world.mobility.recorded import Block, Recorded
from netsim.world.mobility.vehicle_types import VehicleType
from netsim.world.projection import Projection

if TYPE_CHECKING:
    from netsim.io.tables import Rows

_REQUIRED, _OPTIONAL = ("time", "id", "x", "y"), ("angle", "speed", "type", "lane", "edge")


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
    def ahead(self) -> float:
        return 0.5

    @property
    def in_time_order(self) -> bool:
        return not {".csv", ".tsv", ".parquet", ".pq"} & set(map(str.lower, self.file.suffixes))

    def versions(self) -> tuple[object, ...]:
        return tuple(version(file) for file in (self.file, *self.vtypes, self.net) if file)

    def projection(self) -> Projection | None:
        return _projection_of(self.net, version(self.net)) if self.net else super().projection()

    def placed(self, block: Block) -> Block:
        if self.is_lonlat:
            return super().placed(block)
        return block._replace(x=block.x.round(2), y=block.y.round(2))

    def blocks(self) -> Iterator[Block]:
        types = vehicle_types.read_vtypes(self.vtypes)
        for rows, column in self._rows():
            yield self._block(rows, column, types)

    def _rows(self) -> Iterator[tuple["Rows | Elements", Callable[[str], str | None]]]:
        if self.in_time_order:
            yield from (
                (rows, str) for rows in elements(self.file, {"vehicle"}, ("timestep", "time"))
            )
            return
        from netsim.io.tables import Table

        # SUMO prefixes the columns with the tag of whatever it writes first, even a person.
        prefixes = "vehicle_", "", "person_", "container_"
        forms = {name: [prefix + name for prefix in prefixes] for name in _REQUIRED + _OPTIONAL}
        forms["time"] = ["timestep_time", "time"]
        table = Table(self.file, [form for names in forms.values() for form in names])
        columns = {name: table.require(*forms[name]) for name in _REQUIRED}
        columns |= {name: found for name in _OPTIONAL if (found := table.find(*forms[name]))}
        for rows in table.batches(columns.values()):
            wanted = rows.filled(columns["id"])
            if not wanted.all():  # an empty step has only its time
                wanted |= rows.filled(columns["x"])
            if {"lane", "edge"} <= set(columns) and (on_lane := rows.filled(columns["lane"])).any():
                wanted &= on_lane | ~rows.filled(columns["edge"])  # persons have only an edge
            if wanted.any():
                yield rows.take(wanted), columns.get

    def _block(
        self, rows: "Rows | Elements", column: Callable[[str], Any], types: dict[str, VehicleType]
    ) -> Block:
        def optional(name: str) -> np.ndarray:
            if not column(name):
                return np.full(len(rows), np.nan)
            # SUMO writes two decimals as text and all of them as Parquet; one run is one result.
            return rows.numbers(column(name), blank=True).round(2)

        def type_of(label: str, row: int) -> VehicleType:
            # SUMO names a type that was changed for one vehicle `type@vehicle`.
            known = types.get(label) or types.get(label.partition("@")[0])
            if known is None and self.vtypes:
                hint = suggest(label, filter(None, types))
                rows.refuse(row, f"no vType '{label}' in mobility.vtypes. {hint}")
            return known or vehicle_types.by_name(label) or vehicle_types.CAR

        speeds_mps = optional("speed")
        if (wrong := (speeds_mps < 0) | (speeds_mps > 1000)).any():
            rows.refuse(int(np.argmax(wrong)), "speed must be from 0 to 1000 m/s")
        labels = rows.texts(column("type"), blank=True) if column("type") else [""] * len(rows)
        return Block(
            rows.texts(column("id")),
            seconds(rows, column("time")),
            rows.numbers(column("x")),
            rows.numbers(column("y")),
            np.radians((90 - optional("angle")) % 360),
            speeds_mps,
            *vehicle_types.resolved(labels, type_of),
        )


@lru_cache(maxsize=4)
def _projection_of(net: Path, _: object) -> Projection | None:
    for part in elements(net, {"location"}):
        crs, offset = part.texts("projParameter")[0], part.texts("netOffset")[0]
        try:
            x_m, y_m = map(float, offset.split(",")[:2])
        except ValueError:
            part.refuse(0, f"netOffset should be x,y, not '{offset[:40]}'")
        if crs in ("!", "-", "."):
            part.refuse(0, "this network has no geographic projection; leave `net` out")
        return Projection(crs, (x_m, y_m))
    raise InputError(f"{net} has no <location>; is it a SUMO network?")
