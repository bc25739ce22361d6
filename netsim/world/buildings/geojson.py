"""Buildings from GeoJSON, as OpenStreetMap's exporters write it."""

import json
from collections.abc import Iterator
from typing import Any, Literal

import numpy as np

from netsim.base.errors import InputError
from netsim.base.settings import Setting
from netsim.io.streams import opened, reading
from netsim.world.buildings.mapped import Footprint, Mapped

MAX_BYTES = 50 << 20


class GeoJson(Mapped):
    """Polygons with their courtyards. If any has a `building` tag, only those count."""

    coordinates: Literal["lonlat", "metres"] = Setting(
        "lonlat", "GeoJSON's own, or the scenario's metres."
    )

    def footprints(self) -> Iterator[Footprint]:
        with reading(self.file), opened(self.file) as file:
            content = file.read(MAX_BYTES + 1)
            if len(content) > MAX_BYTES:
                raise InputError(f"{self.file} is over {MAX_BYTES >> 20} MB; cut it to the area")
            document = json.loads(content)
        number = 0
        try:
            features = document.get("features", [document])
            tagged = any(_is_building(_tags(feature)) for feature in features)
            for number, feature in enumerate(features, 1):
                tags = _tags(feature)
                if tagged and not _is_building(tags):
                    continue
                for polygon in _polygons(feature.get("geometry", feature)):
                    rings = [np.array([(x, y) for x, y, *_ in r], float) for r in polygon if r]
                    yield Footprint(f"feature {number}", rings, self.coordinates == "lonlat", tags)
        except (AttributeError, KeyError, TypeError, ValueError, OverflowError) as error:
            where = f", feature {number}" if number else ""
            raise InputError(f"{self.file}{where}: not valid GeoJSON: {error}") from error


def _tags(feature: dict[str, Any]) -> dict[str, Any]:
    properties = feature.get("properties") or {}
    nested = properties.get("tags")
    tags = properties | nested if isinstance(nested, dict) else properties
    return {key.lower(): value for key, value in tags.items()}


def _is_building(tags: dict[str, Any]) -> bool:
    return any(tags.get(key) not in (None, "", "no") for key in ("building", "building:part"))


def _polygons(geometry: dict[str, Any] | None) -> list[Any]:
    if geometry is None:
        return []
    if geometry["type"] == "GeometryCollection":
        return [polygon for part in geometry["geometries"] for polygon in _polygons(part)]
    if geometry["type"] == "Polygon":
        return [geometry["coordinates"]]
    return geometry["coordinates"] if geometry["type"] == "MultiPolygon" else []
