"""The sensors' contract, and the camera and radar against closed forms."""

import numpy as np
import pytest
from timelines import PARKED, simulate

import netsim
from netsim import Building, Camera, InputError, Policy, PolicyError, Radar, Sensor, load_scenario
from netsim.scenario.model import ScenarioModel
from netsim.scenario.python_names import python_named

MS = 1_000_000
SURE = {"detection_pct": 100, "false_alarms": 0}
EXACT = SURE | dict.fromkeys(
    ("range_error_m", "range_error_pct", "bearing_error_deg", "centre_error_m", "size_error_pct"), 0
)


def world_of(*vehicles, **keys):
    """The RSU stands 5 m high at the origin, and faces +y."""
    mobility = {"kind": "listed", "speed_kmh": 0, "vehicles": list(vehicles)}
    scenario = {"duration_s": 100, "mobility": mobility, "rsus": [{"y_m": 0}]} | keys
    return ScenarioModel(load_scenario(scenario)).world(1)


def frames(sensor, world, count=1, seed=1):
    read = sensor.open(world, seed)
    return [read(n * MS, 0).rows for n in range(count)]


def seen_share(sensor, world, y_m, count=500):
    return np.mean([np.isclose(rows["y_m"], y_m).any() for rows in frames(sensor, world, count)])


def test_an_exact_sensor_gives_the_truth_within_its_field():
    places_m = [(10, 20), (-10, 20), (-30, 20), (0, 41), (0, -10)]
    world = world_of(*({"x_m": x, "y_m": y, "speed_kmh": 36} for x, y in places_m))
    narrow = EXACT | {"field_deg": 90, "range_m": 40}
    (rows,) = frames(Radar(**narrow, speed_error_mps=0), world)
    assert rows["x_m"] == pytest.approx([10, -10]) and rows["y_m"] == pytest.approx([20, 20])
    assert rows["radial_mps"] == pytest.approx(np.array([10, -10]) / np.sqrt(5))
    assert np.isnan(rows["height_m"]).all()
    (rows,) = frames(Camera(**narrow, facing_deg=45), world)
    assert rows["x_m"] == pytest.approx([-10, -30])
    assert np.isnan(rows["radial_mps"]).all() and rows["height_m"] == pytest.approx(1.5)


@pytest.mark.parametrize(
    ("sensor", "range_m", "across_m", "size"),
    [
        (Camera, np.hypot(0.04 * 50, 0.3), np.hypot(np.radians(0.2) * 50, 0.3), 0.1),
        (Radar, np.hypot(0.2, 0.3), np.hypot(np.radians(1.5) * 50, 0.3), 0.2),
    ],
)
def test_rates_and_spreads_are_as_set(sensor, range_m, across_m, size):
    own = sensor(false_alarms=0, detection_pct=80, steady_pct=0)
    rows = np.concatenate(frames(own, world_of({"y_m": 50}), 1500))
    assert len(rows) / 1500 == pytest.approx(0.8, abs=0.035)
    spreads = rows["y_m"].std(), rows["x_m"].std(), np.log(rows["length_m"]).std()
    assert spreads == pytest.approx((range_m, across_m, size), rel=0.07)
    stated = rows["range_error_m"].mean(), rows["across_error_m"].mean()
    assert stated == pytest.approx((range_m, across_m), rel=0.01)
    assert rows["range_m"].mean() == pytest.approx(50, abs=0.2)
    if sensor is Radar:
        assert rows["radial_mps"].std() == pytest.approx(0.2, rel=0.07)


def test_the_steady_share_of_an_error_does_not_average_away():
    ring = [{"x_m": 90 * np.cos(a), "y_m": 90 * np.sin(a)} for a in np.linspace(0, 6.2, 90)]
    world, own = world_of(*ring), Camera(**SURE, field_deg=360, steady_pct=36, centre_error_m=0)
    logs = []
    for seed in range(4):
        rows = [one for one in frames(own, world, 30, seed) if len(one) == 90]
        logs.append(np.log([one["length_m"] / 5 for one in rows]))
    assert np.concatenate(logs).std() == pytest.approx(0.1, rel=0.06)
    means = np.concatenate([one.mean(axis=0) for one in logs])
    assert means.std() == pytest.approx(0.1 * np.sqrt(0.36 + 0.64 / len(logs[0])), rel=0.12)


def test_false_alarms_are_poisson_and_even_over_the_field():
    own = Camera(**EXACT | {"false_alarms": 3, "field_deg": 60, "range_m": 40})
    found = frames(own, world_of({"y_m": -50}), 800)
    counts, rows = list(map(len, found)), np.concatenate(found)
    assert (np.mean(counts), np.var(counts)) == pytest.approx((3, 3), rel=0.12)
    assert np.mean(rows["range_m"] < 20) == pytest.approx(0.25, abs=0.03)
    assert np.degrees(rows["bearing_rad"]).min() == pytest.approx(60, abs=0.3)
    assert np.degrees(rows["bearing_rad"]).max() == pytest.approx(120, abs=0.3)


def test_a_truck_hides_a_car_but_not_one_that_is_seen_over_it():
    # The ray over the truck's far edge, 3.8 m high at 6.25 m, meets the ground at 26 m.
    own, truck = Camera(**EXACT), {"y_m": 5, "kind": "truck"}
    assert seen_share(own, world_of(truck, {"y_m": 12}), 12, 50) == 0
    assert seen_share(own, world_of(truck, {"y_m": 30}), 30, 50) == 1
    # At 23.4 m it is 0.5 m high: a third of the car's height.
    share = seen_share(own, world_of(truck, {"y_m": 23.4}), 23.4)
    assert share == pytest.approx(2 / 3, abs=0.07)


def test_a_wall_hides_the_part_of_a_vehicle_that_is_behind_it():
    world = world_of({"y_m": 20, "x_m": 0.5})  # from -2 to 3 m, so 40% is left of x = 0
    world.buildings.append(Building([np.array([(0, 9), (9, 9), (9, 10), (0, 10.0)])], 9, "brick"))
    assert seen_share(Camera(**EXACT), world, 20) == pytest.approx(0.4, abs=0.07)


def test_foliage_hides_by_its_depth():
    world = world_of({"y_m": 90})
    # A ball of 4 m whose centre lies on the line, so near the camera that all rays cross it alike.
    world = netsim.World(**vars(world) | {"crowns_m": np.array([(0, 3, 6.86, 2.86, 2)])})
    assert seen_share(Camera(**EXACT, foliage_m=4), world, 90) == pytest.approx(0.368, abs=0.07)


def test_draws_are_keyed_and_rows_betray_no_identity():
    world = world_of(*({"x_m": x_m, "y_m": 30} for x_m in (0, -20, 20, -10, 10)))
    read, again = (Camera().open(world, 1) for _ in range(2))
    rows = [read(n * MS, 0).rows for n in range(5)][-1]
    assert rows.tobytes() == again(4 * MS, 0).rows.tobytes()
    assert rows.tobytes() != Camera().open(world, 2)(4 * MS, 0).rows.tobytes()
    assert (np.diff(rows["bearing_rad"]) > 0).all() and len(set(rows["length_m"])) == len(rows) > 3
    assert "vehicle" not in rows.dtype.names and not rows.flags.writeable


class Stopwatch(Sensor):
    def open(self, world, seed):
        return lambda time_ns, rsu: [time_ns / MS, rsu]


def reader(name, log, need=None):
    class Reader(Policy):
        needs = frozenset({need or name})

        def run_rsu(self, rsu):
            log.append(rsu.read(name))
            while True:
                reading = yield rsu.next_reading(name)
                log.append((round(rsu.now_s * 1000), reading))
                if isinstance(reading, list):
                    rsu.read(name).clear()

    return Reader()


def test_readings_come_late_and_no_policy_can_change_another_s():
    first, second = [], []
    sensors = {"sensors": {"watch": Stopwatch(period_ms=50, delay_ms=70)}}
    simulate(PARKED | sensors, policies=[reader("watch", first), reader("watch", second)])
    assert first == second == [None, (70, [0, 0]), (120, [50, 0]), (170, [100, 0])]


def test_only_what_vehicles_send_costs_airtime():
    sensors = {"camera": None, "rtk": {"kind": "positions", "error_m": 0}}
    scenario, log = (
        PARKED | {"sensors": sensors, "protocol": {"control": "ideal"}, "bounds": []},
        [],
    )
    costs = [
        simulate(scenario, policies=[reader(name, log)])["runs"]["overhead_other_pct"].item()
        for name in ("camera", "positions", "rtk")
    ]
    assert costs[0] == 0 < costs[1] == costs[2]
    assert log[-1][1].reports[["x_m", "y_m"]].tolist() == [(4, 15)]


def test_a_policy_reads_only_what_it_needs():
    with pytest.raises(PolicyError, match=r'declare `needs = ."camera"'):
        simulate(PARKED | {"sensors": {"camera": {}}}, policies=[reader("camera", [], "positions")])


def test_sensors_are_set_and_replaced_like_other_parts():
    base = load_scenario(PARKED | {"sensors": {"left": "camera", "far": Radar(range_m=200)}})
    found = load_scenario(base, {"sensors.left.facing_deg": 45, "sensors.far": "camera"}).sensors
    assert (found["left"].facing_deg, found["far"].kind, found["far"].range_m) == (
        45,
        "camera",
        100,
    )
    assert load_scenario(PARKED, {"sensors.radar.range_m": 9}).sensors["radar"].range_m == 9
    assert load_scenario(base.model_dump(mode="json")) == base


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"sensors": {"camra": {}}}, "sensors.camra.kind: unknown sensor .* 'camera'"),
        ({"sensors": {"camera": {"range": 5}}}, "Did you mean 'range_m'"),
        ({"sensors": ["camera"]}, "each sensor's name with its settings"),
        ({"sensors": {"positions": {}}}, "top-level `positions`"),
        ({"sensors": {"ssb": "camera"}}, "another meaning"),
        ({"sensors": {"a.py:B": {}}}, "a class goes in `kind`"),
        ({"positions": {"kind": "camera"}}, "goes under `sensors`"),
        ({"policies": {"situational": {"sensors": ["radar"]}}}, "'radar', which is not under"),
    ],
)
def test_faults_are_named(keys, message):
    with pytest.raises(InputError, match=message):
        load_scenario(PARKED | keys)


def test_a_sensor_that_nobody_reads_is_noticed():
    scenario = PARKED | {"sensors": {"camera": {}, "radar": {}}, "bounds": []}
    policy = {"situational": {"sensors": ["radar"], "learning": "in_service"}}
    (notice,) = netsim.run(scenario, policies=policy, jobs=1).notices
    assert "No policy reads the sensor 'camera'" in notice


def test_a_class_counts_as_code_whatever_its_sensor_is_called(tmp_path):
    (file := tmp_path / "a.yaml").write_text("sensors: {model: 'mine:Sensor'}")
    assert [found.name for found in python_named(file)] == ["mine:Sensor"]


def test_a_misspelt_silent_kind_is_refused():
    with pytest.raises(InputError, match="silent_kinds: no vehicle is a 'truk'"):
        netsim.run(PARKED, overrides={"positions.silent_kinds": ["truk"]}, jobs=1)
