from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from netsim.world.buildings.base import BuildingRows
from netsim.world.mobility.base import Extent
from netsim.world.mobility.roads import Highway, Street
from netsim.world.mobility.scripted import Loop

SECOND = 10**9


def poses_of(road, seed, duration_s, count=200):
    tracks = road.tracks(seed, Extent(duration_s * SECOND, np.empty((0, 3))))
    times_ns = np.linspace(0, duration_s * SECOND, count).astype(int)
    return tracks, tracks.poses(np.arange(len(tracks)), times_ns)


def least_gap_m(tracks, poses):
    gaps_m = [np.inf]
    for now in poses.T:
        for y_m in set(now["y_m"][now["present"]]):
            lane = np.flatnonzero(now["present"] & (now["y_m"] == y_m))
            lane = lane[np.argsort(now["x_m"][lane])]
            halves_m = tracks.bodies_m[lane, 0] / 2
            gaps_m.extend(np.diff(now["x_m"][lane]) - halves_m[1:] - halves_m[:-1])
    return min(gaps_m)


@given(
    seed=st.integers(0, 10**6),
    speed_kmh=st.floats(10, 200),
    mean_gap_m=st.floats(2, 80),
    speed_spread_pct=st.floats(0, 45),
    speed_swing_pct=st.floats(0, 90),
)
def test_vehicles_never_overlap_or_reverse(seed, **settings):
    tracks, poses = poses_of(Street(**settings), seed, 20, 60)
    assert least_gap_m(tracks, poses) >= 2 - 1e-6
    assert (np.diff(poses["x_m"]) * np.cos(poses["heading_rad"][:, 1:]) >= -1e-9).all()


def test_the_road_is_as_full_at_the_start_as_later():
    counts = [poses_of(Street(), seed, 60, 4)[1]["present"].sum(axis=0) for seed in range(40)]
    assert np.mean(counts, axis=0)[0] == pytest.approx(np.mean(counts, axis=0)[1:].mean(), rel=0.08)


def test_density_follows_the_mean_gap():
    road = Highway(speed_spread_pct=0, speed_swing_pct=0, mean_gap_m=200, mix={"car": 1})
    present = poses_of(road, 1, 1200)[1]["present"]
    assert present.sum(axis=0).mean() == pytest.approx(6 * 600 / 205, rel=0.06)


def test_vehicles_enter_leave_keep_right_and_vary_in_speed():
    tracks, poses = poses_of(Street(), 3, 60)
    assert {"car", "truck", "bus"} == set(tracks.kinds)
    assert (poses["present"][:, 0] & ~poses["present"][:, -1]).any()
    assert (~poses["present"][:, 0] & poses["present"][:, -1]).any()
    assert (poses["y_m"] * np.cos(poses["heading_rad"]) < 0).all()
    assert np.ptp(poses["speed_mps"], axis=1).mean() > 1


def test_a_longer_run_starts_with_the_same_traffic():
    (short, early), (long, later) = poses_of(Street(), 2, 10, 11), poses_of(Street(), 2, 30, 31)
    assert short.names == long.names[: len(short)]
    np.testing.assert_array_equal(early["x_m"], later["x_m"][: len(short), :11])


def test_a_loop_keeps_its_fleet():
    tracks, poses = poses_of(Loop(length_m=200, fleet={"car": 10, "truck": 6}), 1, 60)
    assert set(poses["present"][np.array(tracks.kinds) == "car"].sum(axis=0)) == {10}
    assert least_gap_m(tracks, poses) >= 2 - 1e-6


def test_rows_stand_clear_of_the_road_and_of_each_other():
    blocks = [
        building.rings_m[0] for building in BuildingRows(setback_m=3).build(Street(length_m=200))
    ]
    assert len(blocks) == 20
    assert min(np.abs(ring[:, 1]).min() for ring in blocks) >= 6.5
    assert all(a[:, 0].max() < b[:, 0].min() for a, b in pairwise(blocks[:10]))
