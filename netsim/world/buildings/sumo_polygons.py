"""Buildings from SUMO's polygon files."""

from collections.abc import Iterator
from fnmatch import fnmatchcase

import numpy as np

from netsim.base.errors import InputError
from netsim.base.settings import Setting
from netsim.io.formats import refuse_other_format
from netsim.io.known_formats import POLYGONS
from netsim.io.xml_elements import elements
from netsim.world.buildings.features import Footprint
from netsim.world.buildings.mapped import Mapped
from netsim.world.buildings.tags import Omission, Tags

# Not `layer`, which in SUMO is only the order of drawing.
_ATTRIBUTES = "type", "shape", "geo", "height", "key", "value"


class SumoPolygons(Mapped):
    """The building polygons of a SUMO `.poly.xml` file."""

    types: list[str] = Setting(
        ["building*"], "Polygon types that are buildings; `*` matches anything.", min_length=1
    )

    def features(self) -> Iterator[Footprint]:
        refuse_other_format(self.file, POLYGONS)
        found, others = False, set()
        for label, footprint in self._polygons():
            if footprint.omission:
                others.add(label)
            found |= not footprint.omission
            yield footprint
        if found:
            return
        if not others:
            raise InputError(f"{self.file} holds no <poly> with a shape; polyconvert writes them")
        if others == {""}:
            raise InputError(
                f"{self.file}: its polygons have no type; to take them all for buildings, "
                'set buildings.types to ["*"]'
            )
        raise InputError(
            f"{self.file}: no polygon's type matches buildings.types, {self.types}; "
            f'it has {sorted(others)[:20]}, and ["*"] takes them all'
        )

    def _polygons(self) -> Iterator[tuple[str, Footprint]]:
        """Each with its type, once its parameters are read."""
        current, label, has_height = None, "", False
        for rows in elements(self.file, {"poly", "poi", "param"}, _ATTRIBUTES):
            for row, element in enumerate(rows.cells.to_pylist()):
                if element["key"] is not None:  # a <param> of the polygon before it
                    if current and not (has_height and element["key"] == "height"):
                        current.tags.add(element["key"], element["value"])
                    continue
                if current:
                    yield label, current
                current, label = None, (element["type"] or "").strip().lower()
                if element["shape"] is None:
                    continue
                counts = any(fnmatchcase(label, pattern.lower()) for pattern in self.types)
                try:
                    points = [point.split(",")[:2] for point in element["shape"].split()]
                    ring = np.array([(float(x), float(y)) for x, y in points]).reshape(-1, 2)
                except ValueError:
                    if counts:
                        rows.refuse(row, "shape should be x,y pairs with spaces between them")
                    ring = np.empty((0, 2))
                # polyconvert's types are OpenStreetMap's `key.value`.
                key, _, value = label.partition(".")
                tags = Tags([(key, value), ("height", element["height"])])
                has_height = bool(tags["height"].strip("0."))
                lonlat = (element["geo"] or "").lower() in ("1", "true", "yes", "on", "x")
                omission = None if counts else Omission.OTHER_TYPE
                current = Footprint(f"line {rows.positions[row]}", [ring], lonlat, tags, omission)
        if current:
            yield label, current
