"""The streets cut into spots, at each of which a vehicle is imagined."""

from typing import NamedTuple

import numpy as np
import shapely
from scipy.spatial import KDTree

from netsim.base.errors import InputError
from netsim.planning.survey import Receivers, Snapshot, Survey
from netsim.world.area import Region
from netsim.world.road_map import Junction
from netsim.world.tracks import POSE

SPOT_M, MOST_SPOTS = 10.0, 500_000
LANE_M = 3.2


class Spots(NamedTuple):
    """Pieces of lane. Points are complex: x + jy."""

    centres_m: np.ndarray
    runs_m: np.ndarray  # from each one's start to its end
    roads: np.ndarray  # the ids of their roads or junctions; empty without a map

    @classmethod
    def of_roads(cls, region: Region) -> "Spots":
        """Along each lane, and across each junction."""
        assert region.road_map is not None
        if region.road_map.lane_km * 1000 > MOST_SPOTS * SPOT_M:
            raise InputError(f"the area has over {MOST_SPOTS * SPOT_M / 1000:,.0f} km of lane")
        centres_m, runs_m, roads = [], [], []
        for road in region.road_map.roads:
            shares = np.linspace(0, 1, 2 * int(np.ceil(road.length_m / SPOT_M)) + 1)
            points = shapely.line_interpolate_point(
                shapely.LineString(road.centre_m), shares, normalized=True
            )
            along_m = shapely.get_coordinates(points) @ [1, 1j]
            own_m = np.diff(along_m[::2])
            for lane in range(road.lanes):
                aside_m = ((lane + 0.5) / road.lanes - 0.5) * road.width_m
                centres_m.append(along_m[1::2] + 1j * np.sign(own_m) * aside_m)
                runs_m.append(own_m)
                roads += [road.id] * len(own_m)
        for junction in region.road_map.junctions:
            centres_m.append(_within(junction))
            runs_m.append(np.full(len(centres_m[-1]), complex(2 * LANE_M)))
            roads += [junction.id] * len(centres_m[-1])
        every = cls(np.concatenate(centres_m), np.concatenate(runs_m), np.array(roads, object))
        inside = region.contains(every.centres_m.real, every.centres_m.imag)
        return cls(*(column[inside] for column in every))

    @classmethod
    def of_traffic(cls, poses: np.ndarray) -> "Spots":
        """One of the POSEs in each square that has any."""
        places_m = np.column_stack([poses["x_m"], poses["y_m"]])
        kept = np.unique(places_m // (SPOT_M / 2), axis=0, return_index=True)[1]
        runs_m = SPOT_M / 2 * np.exp(1j * poses["heading_rad"][kept])
        return cls(places_m[kept] @ [1, 1j], runs_m, np.full(len(kept), "", object))


def _within(junction: Junction) -> np.ndarray:
    """The points of a grid that lie on its paved ground."""
    if len(junction.outline_m) < 3:
        return np.empty(0, complex)
    (west_m, south_m), (east_m, north_m) = junction.outline_m.min(0), junction.outline_m.max(0)
    x_m, y_m = np.meshgrid(
        np.arange(west_m + LANE_M, east_m, 2 * LANE_M),
        np.arange(south_m + LANE_M / 2, north_m, LANE_M),
    )
    return (x_m + 1j * y_m)[shapely.contains_xy(shapely.Polygon(junction.outline_m), x_m, y_m)]


def imagined_vehicles(survey: Survey, centres_m: np.ndarray, runs_m: np.ndarray) -> list[Receivers]:
    """At each instant, the commonest served vehicle on each spot. They are numbered −1, −2, ….

    They block nothing. A spot on which a vehicle stands that tops the antenna is left out.
    """
    world, count = survey.world, len(centres_m)
    bodies_m, times = np.unique(world.tracks.bodies_m[world.served], axis=0, return_counts=True)
    if not len(times):
        raise InputError("no vehicle of a served kind drives in the area")
    model = np.flatnonzero(
        world.served & (world.tracks.bodies_m == bodies_m[times.argmax()]).all(1)
    )
    poses = np.zeros(count, POSE)
    poses["x_m"], poses["y_m"], poses["heading_rad"] = (
        centres_m.real,
        centres_m.imag,
        np.angle(runs_m),
    )
    antennas_m = world.antennas_m(np.full(count, model[0]), poses)
    every = Receivers(-1 - np.arange(count), poses, antennas_m, np.full(count, -1))
    tree = KDTree(antennas_m[:, :2])

    def free(snapshot: Snapshot) -> Receivers:
        sizes_m, is_free = world.tracks.bodies_m[snapshot.vehicles], np.ones(count, bool)
        tall = sizes_m[:, 2] > world.antenna_heights_m[model[0]]
        own_m = bodies_m[times.argmax()]
        for pose, size_m in zip(snapshot.poses[tall], sizes_m[tall], strict=True):
            centre_m, (ahead_m, aside_m, _) = (pose["x_m"], pose["y_m"]), (size_m + own_m) / 2
            near = np.array(tree.query_ball_point(centre_m, np.hypot(ahead_m, aside_m)), int)
            off_m = (tree.data[near] - centre_m) @ [1, 1j] * np.exp(-1j * pose["heading_rad"])
            is_free[near[(abs(off_m.real) < ahead_m) & (abs(off_m.imag) < aside_m)]] = False
        return Receivers(*(column[is_free] for column in every))

    return [free(snapshot) for snapshot in survey.snapshots]
