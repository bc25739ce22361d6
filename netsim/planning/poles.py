"""Where an RSU could stand: along the kerbs, or on the user's own poles."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import shapely

from netsim.base.errors import InputError
from netsim.io.tables import TableReader
from netsim.planning.first_sites import KERB_M, WALL_M, footprints
from netsim.world.buildings.base import Building
from netsim.world.projection import Projection
from netsim.world.road_map import RoadMap
from netsim.world.tracks import MAX_COORDINATE_M

MOST_POLES, _MOST_GENERATED = 20_000, 1500
_SPACING_M, _FINE_M, _AT_JUNCTION_M = 40.0, 2.0, 12.0
_METRES, _DEGREES = (("x_m", "x"), ("y_m", "y")), (("lon", "longitude"), ("lat", "latitude"))
_HEIGHT, _NAME = ("height_m", "height"), ("name", "id")


class Pole(NamedTuple):
    x_m: float
    y_m: float
    height_m: float | None = None  # the only one that it offers, if it is known
    name: str = ""


def kerb_poles(road_map: RoadMap, whole: RoadMap, buildings: list[Building]) -> list[Pole]:
    """At the corners of junctions, and then every 40 m along each kerb; further on a large map.

    None stands in a building, or on any road of the `whole` map.
    """
    kerb = shapely.segmentize(road_map.surface(KERB_M).boundary, _FINE_M)
    points = shapely.points(np.unique(shapely.get_coordinates(kerb).round(1), axis=0))
    points = np.delete(points, footprints(buildings, 0, 10).query(points, "dwithin", WALL_M)[0])
    shapely.prepare(paved := whole.surface(KERB_M / 2))
    points = points[~shapely.intersects(paved, points)]
    centres = [shapely.Point(one.x_m, one.y_m) for one in road_map.junctions if one.arms > 2]
    off_m = np.full(len(points), np.inf)
    if centres and len(points):
        found = shapely.STRtree(centres).query_nearest(
            points, return_distance=True, all_matches=False
        )
        off_m = found[1]
    order, tree, scale = np.argsort(off_m, kind="stable"), shapely.STRtree(points), 1.0
    while True:
        is_free, kept = np.ones(len(points), bool), []
        for point in order.tolist():
            if is_free[point]:
                kept.append(point)
                is_corner = off_m[point] < _AT_JUNCTION_M
                apart_m = scale * (_AT_JUNCTION_M if is_corner else _SPACING_M / 2)
                is_free[tree.query(points[point], "dwithin", apart_m)] = False
        if len(kept) <= _MOST_GENERATED:
            return [Pole(x_m, y_m) for x_m, y_m in shapely.get_coordinates(points[kept]).tolist()]
        scale *= 1.1 * len(kept) / _MOST_GENERATED


def read_poles(path: Path, projection: Projection | None) -> list[Pole]:
    """A table of x_m and y_m, or lon and lat, and optionally height_m and name."""
    table = TableReader(path, [name for names in (*_METRES, *_DEGREES) for name in names])
    in_metres = bool(table.find(*_METRES[0], *_METRES[1]))
    axes = table.require_all(_METRES if in_metres else _DEGREES)
    height, name = table.find(*_HEIGHT), table.find(*_NAME)
    rows = table.read([*axes, *filter(None, (height, name))])
    if not 0 < len(rows) <= MOST_POLES:
        raise InputError(f"{path} has {len(rows):,} poles; expected 1 to {MOST_POLES:,}")
    x, y = map(rows.numbers, axes)
    if in_metres:
        rows.refuse_any(np.maximum(abs(x), abs(y)) > MAX_COORDINATE_M, "it is beyond any map")
    elif projection is None:
        raise InputError(f"{path} is in degrees, and the scenario has no projection; use x_m, y_m")
    else:
        rows.refuse_any((abs(x) > 180) | (abs(y) > 90), "it is off the globe")
        x, y = projection.metres(x, y)
    heights_m = rows.numbers(height, blank=True) if height else np.full(len(rows), np.nan)
    rows.refuse_any((heights_m <= 0) | (heights_m > 200), "the height must be above 0, to 200 m")
    names = rows.texts(name, blank=True) if name else [""] * len(rows)
    columns = x.round(2).tolist(), y.round(2).tolist(), heights_m.tolist(), names
    return [
        Pole(x_m, y_m, None if np.isnan(height_m) else height_m, str(label))
        for x_m, y_m, height_m, label in zip(*columns, strict=True)
    ]
