"""A few RSUs to start from: at the busiest junctions, on the kerb, facing the traffic."""

from typing import Any

import numpy as np
import shapely
from scipy.spatial import KDTree

from netsim.world.buildings.base import Building
from netsim.world.road_map import RoadMap
from netsim.world.sites import Site

HEIGHT_M, REACH_M = 6.0, 120.0
PANELS_DEG = -45, 45
_BUSY_M, _APART_M = 50.0, 150.0
KERB_M, WALL_M, _AROUND_M, _EVERY_M = 1.0, 0.5, 35.0, 3.0
_MOST_POINTS = 300
_BEAMWIDTH_DEG = 65  # of 3GPP's element


def footprints(buildings: list[Building], low_m: float, high_m: float) -> shapely.STRtree:
    """Those of the buildings that reach into a range of heights."""
    own = (one for one in buildings if one.min_height_m < high_m and one.height_m > low_m)
    shapes = [shapely.Polygon(one.rings_m[0], one.rings_m[1:]) for one in own]
    return shapely.STRtree(shapely.make_valid(np.array(shapes, object)))


def first_sites(
    road_map: RoadMap,
    buildings: list[Building],
    fitted_m: np.ndarray,
    judged_m: np.ndarray,
    most: int,
) -> list[Site]:
    """Chosen on the places `fitted_m` of vehicles, where some of `judged_m` come too."""
    walls, kerb = footprints(buildings, 0, HEIGHT_M + 1), road_map.surface(KERB_M).boundary
    fitted, judged = KDTree(fitted_m), KDTree(judged_m)
    junctions_m = [(one.x_m, one.y_m) for one in road_map.junctions if one.arms > 2]
    sites: list[Site] = []
    for centres_m in np.reshape(junctions_m, (-1, 2)), fitted_m[:: 1 + len(fitted_m) // 1000]:
        counts = fitted.query_ball_point(centres_m, _BUSY_M, return_length=True)
        for centre_m in centres_m[np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]]:
            is_apart = all(np.hypot(*(s.position_m[:2] - centre_m)) > _APART_M for s in sites)
            if len(sites) < most and is_apart and judged.query(centre_m)[0] < _BUSY_M:
                near_m = fitted_m[fitted.query_ball_point(centre_m, REACH_M, return_sorted=True)]
                sites += _best_pole(centre_m, kerb, walls, near_m)
        if sites:  # only a map without junctions needs the second round
            break
    return sites


def _best_pole(
    centre_m: np.ndarray, kerb: Any, walls: shapely.STRtree, near_m: np.ndarray
) -> list[Site]:
    """The one whose panels see the most traffic; none if buildings leave no room."""
    around = kerb.intersection(shapely.Point(centre_m).buffer(_AROUND_M))
    poles_m = shapely.get_coordinates(shapely.segmentize(around, _EVERY_M)).round(1)
    poles_m = np.delete(poles_m, walls.query(shapely.points(poles_m), "dwithin", WALL_M)[0], 0)
    near_m = near_m[:: 1 + len(near_m) // _MOST_POINTS]
    facings_deg, best, found = np.arange(0, 360, 15), 0.0, []
    for pole_m in poles_m[:: 1 + len(poles_m) // 40]:
        lines = shapely.linestrings(np.stack(np.broadcast_arrays(pole_m, near_m), axis=1))
        seen_m = np.delete(near_m, walls.query(lines, "intersects")[0], 0) - pole_m
        off_deg = (
            np.angle(seen_m @ [1, 1j], True) - np.add.outer(facings_deg, PANELS_DEG)[..., None]
        )
        off_deg = np.abs((off_deg + 180) % 360 - 180).min(axis=1)
        scores = (10 ** (-1.2 * (off_deg / _BEAMWIDTH_DEG) ** 2)).sum(axis=1)
        if scores.max() > best:
            best, (x_m, y_m) = scores.max(), pole_m.tolist()
            pose = {"x_m": x_m, "y_m": y_m, "azimuth_deg": float(facings_deg[scores.argmax()])}
            found = [Site.model_validate(pose | {"height_m": HEIGHT_M, "reach_m": REACH_M})]
    return found
