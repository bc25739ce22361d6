"""`service_pct` against closed forms: every vehicle-second of the area counts."""

import numpy as np
import pytest
from study_kit import TINY
from traffic_kit import judging_tracks, training_tracks

import netsim
from netsim.scenario.model import ScenarioModel
from netsim.world.mobility import collector

# At 10 m/s, each car laps a road of 200 m once.
LAP = {"kind": "loop", "length_m": 200, "speed_kmh": 36, "fleet": {"car": 2, "bus": 1}}
BASE = TINY | {
    "duration_s": 20, "replications": 1, "policies": [], "served": {"kinds": ["car"]},
    "channel": {"kind": "path_loss", "step_ms": 10}, "mobility": LAP | {"two_way": False},
}  # fmt: skip
ANY = {"least_mbps": 1, "window_s": 0.1}


def rsu(x_m, reach_m=25):
    return {"x_m": x_m, "y_m": -2, "reach_m": reach_m}


def service_pct(**keys):
    return netsim.run(BASE | keys, jobs=1).summary["service_pct"].tolist()


def box(west_m, east_m):
    return [[west_m, -9], [east_m, -9], [east_m, 9], [west_m, 9]]


def table(folder, name="cars.csv", y_m=0):
    """One car passes the origin at 10 m/s, and one stands 5 km away."""
    rows = [f"near,{t},{10 * t - 100},{y_m}\nfar,{t},5000,0" for t in range(41)]
    (folder / name).write_text("\n".join(["id,time_s,x_m,y_m", *rows]))
    return {"kind": "table", "file": str(folder / name)}


@pytest.mark.parametrize(
    ("rsus", "area", "expected_pct"),
    [
        ([rsu(-50), rsu(50)], {}, 50),
        ([rsu(50)], {}, 25),
        ([rsu(50, 10)], {}, 10),
        ([rsu(50)], {"polygon_m": box(0, 100)}, 50),
        ([rsu(50)], {"polygon_m": box(-100, 0)}, 0),
        ([rsu(50)], {"least_mbps": 1e5}, 0),
    ],
)
def test_it_is_the_share_of_the_road_that_is_covered(rsus, area, expected_pct):
    assert service_pct(rsus=rsus, area=ANY | area) == pytest.approx([expected_pct], abs=1.1)


@pytest.mark.parametrize(("share", "expected_pct"), [(0.4, 100), (0.6, 0)])
def test_time_out_of_reach_lowers_the_rate_of_its_window(share, expected_pct):
    car = {"kind": "listed", "speed_kmh": 36, "vehicles": [{"x_m": 0, "y_m": -1}]}
    keys = {"mobility": car, "duration_s": 1, "rsus": [rsu(0, 5)], "area": {}}  # half the window
    rate_mbps = netsim.run(BASE | keys, jobs=1).summary["throughput_mbps"].item()
    assert service_pct(**keys | {"area": {"least_mbps": share * rate_mbps}}) == [expected_pct]


@pytest.mark.parametrize(("least_mbps", "expected_pct"), [(100, 25), (1e5, 0)])
def test_light_traffic_is_judged_by_what_the_link_could_give(least_mbps, expected_pct):
    keys = {"traffic": {"kind": "constant_rate", "rate_mbps": 5}, "rsus": [rsu(50)]}
    found = service_pct(**keys, area=ANY | {"least_mbps": least_mbps})
    assert found == pytest.approx([expected_pct], abs=1)


def test_a_traces_far_vehicles_count_and_so_does_a_run_that_serves_nobody(tmp_path):
    keys = {"mobility": table(tmp_path), "rsus": [rsu(0)], "area": ANY, "replications": 2}
    results = netsim.run(BASE | keys, jobs=1)
    assert results.runs["service_pct"].tolist() == pytest.approx([12.5, 0], abs=0.3)
    assert results.summary["service_pct"].item() == pytest.approx(6.25, abs=0.2)


def test_a_vehicles_second_trip_is_known_when_its_first_was_cropped(tmp_path):
    rows = [f"a,{t},{5000 * (t < 10)},0" for t in range(21)]
    (tmp_path / "a.csv").write_text("\n".join(["id,time_s,x_m,y_m", *rows]))
    trace = {"kind": "table", "file": str(tmp_path / "a.csv")}
    assert service_pct(mobility=trace, rsus=[rsu(0)], area={}) == pytest.approx([100 * 10 / 19])


@pytest.mark.parametrize("mode", ["paired", "shared"])
def test_it_ranks_without_an_area_block(mode):
    cars = [{"x_m": x_m} for x_m in (0, 5, 500, 600, 700, 800, 900, 1000)]
    keys = {"mobility": {"kind": "listed", "speed_kmh": 0, "vehicles": cars}, "mode": mode}
    summary = netsim.run(TINY | keys | {"ranking": {"metric": "service_pct"}}, jobs=1).summary
    assert summary["service_pct"].tolist() == pytest.approx([25] * 3)
    assert set(summary["ranked_on"]) == {"service_pct"}


def test_a_policy_can_be_tuned_on_it():
    keys = {"ranking": {"metric": "service_pct"}, "replications": 1}
    keys["policies"] = {"exhaustive": {"tune": {"period_ms": [20, 100]}}}
    results = netsim.run(TINY | keys | {"training": {"tuning": {"replications": 1}}}, jobs=1)
    assert len(results.tuning) == 2


def test_named_roads_make_the_area():
    def region(*roads):
        keys = {"mobility": "crossroads", "area": {"roads": list(roads)}}
        return ScenarioModel(netsim.load_scenario(keys)).region

    x_m, y_m = np.array([[-90, 90, 0, 0, -90], [5, 5, 90, 0, 9]])
    assert region("west").contains(x_m, y_m).tolist() == [True, False, False, True, False]
    assert region("East-West").contains(x_m, y_m).tolist() == [True, True, False, True, False]
    with pytest.raises(netsim.InputError, match="Did you mean 'north-south'"):
        region("nort-south")


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"area": {"polygon_m": box(900, 999)}}, "holds no road"),
        ({"area": {"polygon_m": [[0, 0], [9, 9], [9, 0], [0, 9]]}}, "crosses itself"),
        ({"area": {"polygon_deg": box(1, 2)}}, "no projection"),
        ({"area": {"window_s": 0.25}}, "divides area.window_s"),
        ({"area": {}, "output": {"sample_ms": None}}, "divides area.window_s"),
        ({"area": {"roads": [1]}, "mobility": {"kind": "listed", "vehicles": [{}]}}, "no map"),
        (
            {
                "area": {"polygon_m": box(900, 999)},
                "mobility": {"kind": "listed", "vehicles": [{}]},
            },
            "no served vehicle enters",
        ),
    ],
)
def test_a_faulty_area_is_refused(keys, message):
    with pytest.raises(netsim.InputError, match=message):
        netsim.run(BASE | keys, jobs=1)


def test_the_whole_areas_tracks_for_judging_and_for_training(tmp_path):
    keys = BASE | {"mobility": table(tmp_path), "rsus": [rsu(0)]}
    assert sorted(judging_tracks(netsim.load_scenario(keys)).names) == ["far", "near"]
    with pytest.raises(netsim.InputError, match="must not be fitted"):
        training_tracks(netsim.load_scenario(keys))
    keys["training"] = {"trace": table(tmp_path, "other.csv", 7)["file"]}
    tracks = training_tracks(netsim.load_scenario(keys))
    assert tracks.samples["y_m"].max() == 7 and tracks.vehicle_ns(None, 0, 30 * 10**9) == 60e9


def test_a_late_stretch_is_the_same_when_the_whole_area_overflows(tmp_path, monkeypatch):
    monkeypatch.setattr(collector, "MAX_FIXES", 60)
    keys = {"mobility": table(tmp_path), "rsus": [rsu(0)], "duration_s": 5, "replications": 7}
    tracks = judging_tracks(netsim.load_scenario(BASE | keys), 6)
    assert tracks.poses([tracks.names.index("near")], [0])["x_m"].item() == 200
