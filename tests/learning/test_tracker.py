import numpy as np
import pytest

from netsim import Camera, Foresight, Positions, Radar, Tracker, load_scenario
from netsim.network.messages import POSITION
from netsim.scenario.model import ScenarioModel

MS = 1_000_000
CAR, TRUCK = {"x_m": -20, "y_m": 12}, {"x_m": 25, "y_m": 8, "heading_deg": 180, "kind": "truck"}


def built(*vehicles, **keys):
    mobility = {"kind": "listed", "speed_kmh": 36, "vehicles": list(vehicles)}
    return ScenarioModel(load_scenario({"mobility": mobility} | keys))


def tracked(world, sensors, until_ms=1500, seed=0, tracker=None):
    """A second sensor's frames come 100 ms late."""
    tracker = tracker or Tracker()
    reads = [sensor.open(world, seed + 100 * n) for n, sensor in enumerate(sensors)]
    for ms in range(100, until_ms + 1, 50):
        for late, read in enumerate(reads):
            tracker.update(read((ms - 100 * late) * MS, 0))
    return tracker


def true_reports(world, vehicles, time_s):
    reports = np.zeros(len(vehicles), POSITION)
    poses = world.tracks.poses(np.array(vehicles), [round(time_s * 1e9)])[:, 0]
    for name in "x_m", "y_m", "heading_rad", "speed_mps":
        reports[name] = poses[name]
    reports["length_m"], reports["width_m"], reports["height_m"] = world.tracks.bodies_m[vehicles].T
    reports["vehicle"], reports["antenna_m"] = vehicles, world.antenna_heights_m[vehicles]
    return Positions(reports, time_s)


@pytest.mark.parametrize("sensors", [[Camera()], [Radar()], [Radar(), Camera()]])
def test_tracks_find_each_vehicle_s_motion_and_no_false_alarm(sensors):
    world = built(CAR, TRUCK).world(1)
    for seed in range(4):
        found = np.sort(tracked(world, sensors, seed=seed).positions(1.5).reports, order="x_m")
        assert found["x_m"] == pytest.approx([-5, 10], abs=1.2)
        assert found["y_m"] == pytest.approx([12, 8], abs=1.5)
        velocities = found["speed_mps"] * np.exp(1j * found["heading_rad"])
        assert velocities == pytest.approx([10, -10], abs=1.5)
        assert found["height_m"][0] < 2.6 < found["height_m"][1]


def test_a_late_frame_is_taken_for_its_own_time():
    world, exact = built(CAR).world(1), {"steady_pct": 0, "false_alarms": 0, "range_error_pct": 0}
    sensors = [Camera(**exact, centre_error_m=1), Camera(**exact, centre_error_m=0.01)]
    assert tracked(world, sensors).positions(1.5).reports["x_m"] == pytest.approx([-5], abs=0.25)


def test_a_track_coasts_and_then_ends():
    world = built(CAR).world(1)
    tracker, blind = tracked(world, [Camera()]), Camera(range_m=1).open(world, 0)
    tracker.update(blind(2300 * MS, 0))
    assert tracker.positions(2.3).reports["x_m"] == pytest.approx([3], abs=1.5)
    tracker.update(blind(2600 * MS, 0))
    assert not len(tracker.positions(2.6).reports)


@pytest.mark.parametrize("error_m", [0, 4])
def test_a_vehicle_that_reports_is_not_there_twice(error_m):
    world = built(CAR, TRUCK).world(1)
    reported = true_reports(world, [1], 1.4)
    reported.reports["y_m"] += error_m
    merged = tracked(world, [Camera()]).merged(reported)
    assert merged.reports["vehicle"][0] < 0 and merged.row_of(1) == 1 == len(merged.reports) - 1
    assert merged.reports["length_m"] == pytest.approx([5, 12], rel=0.25)
    assert merged.reports["y_m"][1] == pytest.approx(8, abs=1.2)


def test_nor_is_a_receiver_whose_report_lies_outside_its_track():
    world = built({"x_m": 45, "y_m": 12}).world(1)
    reported = true_reports(world, [0], 1.5)
    reported.reports["y_m"] += 4
    assert tracked(world, [Radar()]).merged(reported).reports["vehicle"].tolist() == [0]


def test_a_silent_truck_is_not_taken_for_the_car_that_it_hides():
    world = built({"x_m": -10, "y_m": 2}, {"x_m": -10, "y_m": -1.5, "kind": "truck"}).world(1)
    merged = tracked(world, [Camera()]).merged(true_reports(world, [0], 1.5))
    assert merged.reports["length_m"] == pytest.approx([12, 5], rel=0.25)
    assert merged.reports["y_m"][1] == 2


def test_exact_reports_come_to_be_trusted():
    world = built(CAR, TRUCK).world(1)
    tracker, reported = tracked(world, [Camera()]), true_reports(world, [0, 1], 1.5)
    moves_m = [abs(tracker.merged(reported).reports["y_m"] - [12, 8]).max() for _ in range(1000)]
    assert moves_m[-1] < 0.7 * moves_m[0]


def test_foresight_gives_the_crossing_time():
    # The line runs along x = 0, and the truck's front is 19 m from it.
    model = built({"y_m": 15, "speed_kmh": 0}, TRUCK | {"x_m": 24.95})
    foresight, known = Foresight(model.deployment, 0), true_reports(model.world(1), [0, 1], 1.0)
    assert foresight.until_cut_ms(known, [0, 1, 7], 1.5, 500).tolist() == [400, np.inf, np.inf]
    assert foresight.until_cut_ms(known, [0], 1.0, 500).tolist() == [np.inf]
    assert foresight.until_cut_ms(known, [0], 2.0, 500).tolist() == [0]
