"""The crossroads obeys its signals and the laws of motion."""

import numpy as np
import pytest
import shapely

from netsim.world.buildings.base import BuildingRows
from netsim.world.mobility.base import Extent
from netsim.world.mobility.crossroads import Crossroads

S = 10**9
LONG = {"car": 1, "truck": 1, "bus": 1}
CASES = [
    {},
    {"flow_per_h": 3000, "mix": LONG, "arm_m": 60, "left_pct": 40},
    {"flow_per_h": 1500, "mix": LONG, "lanes_per_direction": 4, "speed_kmh": 100, "green_s": 10},
    {"flow_per_h": 900, "speed_kmh": 20, "left_pct": 50, "right_pct": 50, "lanes_per_direction": 3},
]


def traffic(duration_s, seed=1, **keys):
    return Crossroads(**keys).tracks(seed, Extent(duration_s * S, np.zeros((1, 3))))


def boxes(tracks, time_ns):
    vehicles = tracks.during(time_ns, time_ns)
    poses, bodies_m = tracks.poses(vehicles, [time_ns]), tracks.bodies_m[vehicles]
    corners = (bodies_m[:, :1] * [1, 1, -1, -1] + 1j * bodies_m[:, 1:2] * [1, -1, -1, 1]) / 2
    corners = poses["x_m"] + 1j * poses["y_m"] + corners * np.exp(1j * poses["heading_rad"])
    return shapely.polygons(np.stack([corners.real, corners.imag], axis=-1))


def trips(tracks):
    return np.split(tracks.samples, tracks.starts[1:-1])


@pytest.mark.parametrize("keys", CASES)
def test_nothing_overlaps_reverses_or_leaves_the_road(keys):
    tracks, crossroads = traffic(130, **keys), Crossroads(**keys)
    blocks = [shapely.Polygon(b.rings_m[0]) for b in BuildingRows(setback_m=1).build(crossroads)]
    for time_ns in range(0, 130 * S, 7 * S // 10):
        bodies = np.append(boxes(tracks, time_ns), blocks)
        first, second = shapely.STRtree(bodies).query(bodies, "intersects")
        assert (first == second).all()
    surface = crossroads.road_map().surface(0.1)
    assert shapely.intersects_xy(surface, tracks.samples["x_m"], tracks.samples["y_m"]).all()
    for own in trips(tracks):
        moves = np.diff(own["x_m"] + 1j * own["y_m"])
        assert ((moves * np.exp(-1j * own["heading_rad"][1:])).real >= -1e-9).all()
        assert np.abs(np.diff(own["speed_mps"]) / 0.25).max() < 8  # what tyres allow


def test_the_flow_and_the_turns_are_those_asked_for():
    tracks = traffic(3600, flow_per_h=300, left_pct=10, right_pct=30)
    turns = np.array([own["heading_rad"][-1] - own["heading_rad"][0] for own in trips(tracks)])
    assert len(tracks) == pytest.approx(4 * 300, rel=0.1)
    assert np.mean(turns > 1.5) == pytest.approx(0.1, abs=0.03)
    assert np.mean(turns < -1.5) == pytest.approx(0.3, abs=0.04)


def test_the_roads_take_turns_and_the_other_one_queues():
    tracks = traffic(300)
    poses = tracks.poses(np.arange(len(tracks)), np.arange(300) * S)
    within = poses["present"] & (np.maximum(abs(poses["x_m"]), abs(poses["y_m"])) < 14)
    along_x = np.array([name.split("_")[1] in ("west", "east") for name in tracks.names])
    busy = [within[own].any(axis=0) for own in (along_x, ~along_x)]
    assert min(map(np.mean, busy)) > 0.15 and not (busy[0] & busy[1]).any()
    standing = poses["present"] & (poses["speed_mps"] == 0)
    assert standing.sum(axis=0).mean() > 4 and not (standing & within).any()


def test_it_is_as_full_at_time_zero_as_later():
    runs = [traffic(100, seed) for seed in range(8)]
    first, later = ([len(one.during(t, t)) for one in runs] for t in (0, 100 * S))
    assert np.mean(first) == pytest.approx(np.mean(later), rel=0.2)


def test_the_seed_alone_fixes_the_traffic():
    def places(tracks):
        vehicles = tracks.during(9 * S, 9 * S)
        return tracks.poses(vehicles, [9 * S])[["x_m", "y_m"]].tolist()

    assert places(traffic(10)) == places(traffic(200)) != places(traffic(10, seed=2))


def test_each_corner_has_a_building():
    blocks = [shapely.Polygon(one.rings_m[0]) for one in BuildingRows().build(Crossroads())]
    for x_m, y_m in (15, 15), (-15, 15), (-15, -15), (15, -15):
        assert shapely.contains_xy(blocks, x_m, y_m).sum() == 1
