"""Buildings from SUMO's polygon files."""

from collections.abc import Iterator
from fnmatch import fnmatchcase

import numpy as np

from netsim.base.errors import InputError
from netsim.base.settings import Setting
from netsim.io.xml_elements import elements
from netsim.world.buildings.mapped import Footprint, Mapped


class SumoPolygons(Mapped):
    """The building polygons of a SUMO `.poly.xml` file."""

    types: list[str] = Setting(
        ["building*"], "Polygon types that are buildings; `*` matches anything.", min_length=1
    )

    def footprints(self) -> Iterator[Footprint]:
        waiting, found, others = None, False, set()
        for part in elements(self.file, {"poly", "poi", "param"}):
            for row, element in enumerate(part.attributes):
                if "key" in element:
                    if waiting:
                        waiting.tags[element["key"]] = element.get("value")
                    continue
                if waiting:
                    yield waiting
                waiting, label = None, element.get("type", "").strip().lower()
                if "shape" not in element:
                    continue
                if not any(fnmatchcase(label, pattern.lower()) for pattern in self.types):
                    others.add(label)
                    continue
                try:
                    points = [point.split(",")[:2] for point in element["shape"].split()]
                    ring = np.array([(float(x), float(y)) for x, y in points]).reshape(-1, 2)
                except ValueError:
                    part.refuse(row, "shape should be x,y pairs with spaces between them")
                lonlat = element.get("geo", "").lower() in ("1", "true", "yes", "on", "x")
                waiting, found = Footprint(f"line {part.lines[row]}", [ring], lonlat, {}), True
        if waiting:
            yield waiting
        if not found:
            raise InputError(
                f"{self.file}: no polygon's type matches buildings.types, {self.types}; "
                f"it has {sorted(others)[:20]}"
            )
