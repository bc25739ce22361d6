"""Buildings from SUMO's polygon files."""

from collections.abc import Iterator
from fnmatch import fnmatchcase

import numpy as np

from netsim.base.errors import InputError
from netsim.base.settings import Setting
from netsim.io.xml_elements import elements
from netsim.world.buildings.mapped import Footprint, Mapped

_ATTRIBUTES = "type", "shape", "geo", "key", "value"


class SumoPolygons(Mapped):
    """The building polygons of a SUMO `.poly.xml` file."""

    types: list[str] = Setting(
        ["building*"], "Polygon types that are buildings; `*` matches anything.", min_length=1
    )

    def footprints(self) -> Iterator[Footprint]:
        current, found, others = None, False, set()
        for rows in elements(self.file, {"poly", "poi", "param"}, _ATTRIBUTES):
            for row, element in enumerate(rows.cells.to_pylist()):
                if element["key"] is not None:  # a <param> of the polygon before it
                    if current:
                        current.tags[element["key"]] = element["value"]
                    continue
                if current:
                    yield current
                current, label = None, (element["type"] or "").strip().lower()
                if element["shape"] is None:
                    continue
                if not any(fnmatchcase(label, pattern.lower()) for pattern in self.types):
                    others.add(label)
                    continue
                try:
                    points = [point.split(",")[:2] for point in element["shape"].split()]
                    ring = np.array([(float(x), float(y)) for x, y in points]).reshape(-1, 2)
                except ValueError:
                    rows.refuse(row, "shape should be x,y pairs with spaces between them")
                lonlat = (element["geo"] or "").lower() in ("1", "true", "yes", "on", "x")
                current, found = Footprint(f"line {rows.positions[row]}", [ring], lonlat, {}), True
        if current:
            yield current
        if not found:
            raise InputError(
                f"{self.file}: no polygon's type matches buildings.types, {self.types}; "
                f"it has {sorted(others)[:20]}"
            )
