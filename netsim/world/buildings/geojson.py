"""Buildings and trees from GeoJSON, as OpenStreetMap's exporters and GIS programs write it."""

import json
from collections.abc import Iterator
from typing import Any, Literal

import numpy as np

from netsim.base.errors import InputError
from netsim.base.settings import Setting
from netsim.io.formats import refuse_other_format
from netsim.io.known_formats import GEOJSON
from netsim.io.streams import read_whole, reading
from netsim.world.buildings.features import Footprint, Planting
from netsim.world.buildings.mapped import Mapped
from netsim.world.buildings.tags import Omission, tags_of

MAX_BYTES = 50 << 20


class GeoJson(Mapped):
    """Polygons with their courtyards, and trees. If any has a `building` tag, only those count."""

    coordinates: Literal["lonlat", "metres"] = Setting(
        "lonlat", "GeoJSON's own, or the scenario's metres."
    )

    def features(self) -> Iterator[Footprint | Planting]:
        refuse_other_format(self.file, GEOJSON)
        with reading(self.file):
            try:
                document = json.loads(read_whole(self.file, MAX_BYTES, "cut it to the area"))
            except json.JSONDecodeError as error:
                raise ValueError(f"it is not valid GeoJSON, or is cut short: {error}") from None
        number, lonlat = 0, self.coordinates == "lonlat"
        try:
            features = document.get("features", [document])
            all_tags = [tags_of(feature.get("properties") or {}) for feature in features]
            tagged = any(tags.is_building for tags in all_tags)
            for number, (feature, tags) in enumerate(zip(features, all_tags, strict=True), 1):
                where, geometry = f"feature {number}", feature.get("geometry", feature)
                if tags["natural"] == "tree":
                    for point in _members(geometry, "Point"):
                        yield Planting(where, _corners([point]), lonlat, tags)
                elif tags["natural"] == "tree_row":
                    for line in _members(geometry, "LineString"):
                        yield Planting(where, _corners(line), lonlat, tags)
                counts = tags.is_structure or not (tagged or tags["natural"])
                polygons = _members(geometry, "Polygon")
                if tags.is_building:  # some exporters leave a closed way a line
                    lines = _members(geometry, "LineString")
                    polygons += [[line] for line in lines if line and line[0] == line[-1]]
                for polygon in polygons:
                    rings = [_corners(ring) for ring in polygon if ring]
                    yield Footprint(
                        where, rings, lonlat, tags, None if counts else Omission.UNTAGGED
                    )
        except (AttributeError, KeyError, TypeError, ValueError, OverflowError) as error:
            where = f", feature {number}" if number else ""
            raise InputError(f"{self.file}{where}: not valid GeoJSON: {error}") from error


def _corners(positions: list[Any]) -> np.ndarray:
    return np.array([(x, y) for x, y, *_ in positions], float).reshape(-1, 2)


def _members(geometry: dict[str, Any] | None, kind: str) -> list[Any]:
    """The coordinates of each geometry of one kind."""
    if geometry is None:
        return []
    if geometry["type"] == "GeometryCollection":
        return [member for part in geometry["geometries"] for member in _members(part, kind)]
    if geometry["type"] == kind:
        return [geometry["coordinates"]]
    return list(geometry["coordinates"]) if geometry["type"] == f"Multi{kind}" else []
