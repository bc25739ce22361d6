"""What stands in a street besides buildings: trees and poles."""

from collections.abc import Sequence

import numpy as np

from netsim.base.errors import InputError
from netsim.base.settings import Setting, Settings
from netsim.world.buildings.base import Building, Tree

MOST_LISTED = 100_000
_TRUNK_SHARE = 0.3  # of a tree's height lies below its crown
_LEAST_TURN_RAD = np.radians(45)  # of a building's corner
_OFF_CORNER_M, _OFF_WALLS_M, _APART_M = 3.0, 2.0, 10.0


class Place(Settings):
    """Where one tree or pole stands."""

    x_m: float = Setting(0, "Position.", ge=-1e8, le=1e8)
    y_m: float = Setting(0, "Position.", ge=-1e8, le=1e8)
    height_m: float | None = Setting(None, "Null for the block's.", gt=0, le=200)


class Trees(Settings):
    """The map's trees, rows along a generated road, and single ones."""

    from_map: bool = Setting(True, "Whether the trees of the `buildings` map count.")
    spacing_m: float | None = Setting(
        None, "Between the trees on each side of a generated road; null for none.", ge=2, le=10_000
    )
    setback_m: float = Setting(1.5, "From the road's edge to those.", ge=-50, le=1000)
    places: list[Place] = Setting([], "More trees.", max_length=MOST_LISTED)
    height_m: float = Setting(10, "Of a tree that has none of its own.", gt=0, le=200)
    crown_diameter_m: float = Setting(6, "Likewise.", ge=0.1, le=100)

    def build(self, mapped: Sequence[Tree], road_m: Sequence[float] | None) -> np.ndarray:
        """The crowns, as rows (x, y, top, bottom, radius). `road_m` is a generated road's box."""
        trees = [*mapped] * self.from_map + [Tree(t.x_m, t.y_m, t.height_m) for t in self.places]
        if self.spacing_m is not None:
            if road_m is None:
                raise InputError("trees.spacing_m needs a generated road; list `places` instead")
            along_m = np.arange(road_m[0] + self.spacing_m / 2, road_m[2], self.spacing_m)
            sides_m = road_m[1] - self.setback_m, road_m[3] + self.setback_m
            trees += [Tree(x_m, y_m) for y_m in sides_m for x_m in along_m.tolist()]
        rows = [
            (x_m, y_m, top_m or self.height_m, diameter_m or self.crown_diameter_m)
            for x_m, y_m, top_m, diameter_m in trees
        ]
        x_m, y_m, top_m, diameter_m = np.array(rows, float).reshape(-1, 4).T
        return np.column_stack([x_m, y_m, top_m, _TRUNK_SHARE * top_m, diameter_m / 2])


class Poles(Settings):
    """Upright metal cylinders. Maps seldom have them, so they are assumed at street corners."""

    at_corners: bool = Setting(True, "Whether one stands 3 m off each free corner of a building.")
    places: list[Place] = Setting([], "More poles.", max_length=MOST_LISTED)
    height_m: float = Setting(8, "Of a pole that has none of its own.", gt=0, le=200)
    diameter_m: float = Setting(0.15, "Of every pole.", ge=0.05, le=1)

    def build(self, buildings: Sequence[Building]) -> np.ndarray:
        """Rows (x, y, height, radius)."""
        assumed_m = _corner_places_m(buildings) if self.at_corners and buildings else []
        rows = [(x_m, y_m, self.height_m) for x_m, y_m in assumed_m]
        rows += [(pole.x_m, pole.y_m, pole.height_m or self.height_m) for pole in self.places]
        return np.array([(*row, self.diameter_m / 2) for row in rows], float).reshape(-1, 4)


def _corner_places_m(buildings: Sequence[Building]) -> list[list[float]]:
    """Points off the outer corners that are clear of all buildings, and of each other."""
    import shapely

    outlines_m = [building.rings_m[0] for building in buildings if building.min_height_m == 0]
    if not outlines_m:
        return []
    sizes = np.array([len(outline_m) for outline_m in outlines_m])
    owners, corners_m = np.repeat(np.arange(len(sizes)), sizes), np.concatenate(outlines_m)
    rings = shapely.linearrings(corners_m, indices=owners)
    firsts, corners = (sizes.cumsum() - sizes)[owners], corners_m @ [1, 1j]
    previous, following = (
        corners[firsts + (np.arange(len(corners)) - firsts + shift) % sizes[owners]]
        for shift in (-1, 1)
    )
    into, out_of = np.sign(corners - previous), np.sign(following - corners)
    turns_rad = np.angle(out_of * into.conj()) * np.where(shapely.is_ccw(rings), 1, -1)[owners]
    places = (corners + _OFF_CORNER_M * np.sign(into - out_of))[turns_rad >= _LEAST_TURN_RAD]
    points = shapely.points(places.real, places.imag)
    is_free = np.ones(len(points), bool)
    is_free[shapely.STRtree(shapely.polygons(rings)).query(points, "dwithin", _OFF_WALLS_M)[0]] = 0
    points, dropped = points[is_free], set()
    for one, other in shapely.STRtree(points).query(points, "dwithin", _APART_M).T.tolist():
        if one < other and one not in dropped:
            dropped.add(other)
    return shapely.get_coordinates(np.delete(points, list(dropped))).tolist()
