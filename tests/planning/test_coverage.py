import json

import numpy as np
import pandas as pd
import pytest
import shapely

import netsim
from netsim import InputError
from netsim.planning.poles import kerb_poles, read_poles
from netsim.scenario.model import ScenarioModel
from netsim.world.projection import Projection

PERFECT = {"phase_error_deg": 0, "amplitude_error_db": 0}
OPEN_ROAD = {
    "duration_s": 1.2,
    "warmup_s": 0.2,
    "mobility": {"kind": "loop", "length_m": 600, "speed_kmh": 36, "fleet": {"car": 12}},
    "rsus": [{"x_m": -200, "reach_m": 100}],
    "radio": {"tx_power_dbm": 35},
    "rsu_antenna": {"columns": 1, "rows": 1} | PERFECT,
    "vehicle_antenna": {"columns": 1, "rows": 1} | PERFECT,
    "channel": {"max_depth": 0},
    "protocol": {"tdd": "DDDSU"},
    "association": "a3",
    "bounds": ["oracle"],
}
QUICK = {"instants": 12, "jobs": 1}


def test_the_map_has_friis_s_snr_in_reach_and_nothing_beyond():
    found = netsim.coverage(OPEN_ROAD, **QUICK)
    spots = found.spots
    distances_m = np.hypot(np.hypot(spots["x_m"] + 200, spots["y_m"] + 5), 5 - 1.6)
    within = np.hypot(spots["x_m"] + 200, spots["y_m"] + 5) <= 100
    friis_db = 35 - (-174 + 86.02 + 7) - 61.39 - 20 * np.log10(distances_m)
    np.testing.assert_allclose(spots["best_snr_db"][within], friis_db[within], atol=0.07)
    assert spots["best_snr_db"][~within].isna().all()
    assert (spots["rsu"].notna() == within).all()
    assert (spots["service_pct"][~within] == 0).all()
    assert within.mean() == pytest.approx(1 / 3, abs=0.02)
    assert found.service_pct == pytest.approx(100 / 3, abs=5)


def test_the_chance_of_blockage_is_the_share_of_the_near_lane_that_trucks_fill():
    keys = {
        "mobility.fleet": {"car": 2, "truck": 20},
        "served.kinds": ["car"],
        "rsus.0.height_m": 3,
    }
    scenario = netsim.load_scenario(OPEN_ROAD, keys)
    tracks = ScenarioModel(scenario).world(0).tracks
    poses = tracks.poses(tracks.during(0, 0), np.zeros(1))[:, 0]
    filled = tracks.bodies_m[tracks.during(0, 0)][poses["y_m"] < 0, 0]
    spots = netsim.coverage(scenario, instants=600, jobs=1).spots
    opposite = spots[(spots["y_m"] > 0) & (abs(spots["x_m"] + 200) < 6)]
    # The line crosses the near lane obliquely, which adds 1.9 m to each truck.
    expected_pct = 100 * (filled[filled > 6] + 1.9).sum() / 600
    assert opposite["blocked_pct"].mean() == pytest.approx(expected_pct, abs=5)
    assert spots["looks"].max() < 600  # nobody is imagined inside a truck


def test_a_crowded_cell_loses_the_service_and_the_estimate_follows_the_timeline():
    for cars, least_pct, most_pct in (12, 25, 40), (60, 0, 3):
        keys = {"mobility.fleet": {"car": cars}, "area": {}, "replications": 2}
        estimate_pct = netsim.coverage(OPEN_ROAD, overrides=keys, **QUICK).service_pct
        summary = netsim.run(OPEN_ROAD, overrides=keys, jobs=1).summary.set_index("policy")
        assert least_pct <= estimate_pct <= most_pct
        assert least_pct <= summary.loc["exhaustive", "service_pct"] <= most_pct


def test_the_files_of_a_coverage(tmp_path):
    found = netsim.coverage("crossroads", tmp_path / "map", instants=2, jobs=1)
    stems = "best_snr", "blockage", "service", "serving_rsu"
    pictures = {f"{stem}.{suffix}" for stem in stems for suffix in ("png", "pdf")}
    assert {f.name for f in found.folder.iterdir()} == {
        *pictures,
        "coverage.csv",
        "coverage.geojson",
    }
    features = json.loads((found.folder / "coverage.geojson").read_text(), parse_constant=int)
    shapes = [shapely.geometry.shape(one["geometry"]) for one in features["features"]]
    assert [shape.geom_type for shape in shapes[len(found.spots) :]] == ["Point"] * 2
    centres_m = shapely.get_coordinates(shapely.centroid(shapes[:-2]))
    np.testing.assert_allclose(centres_m, found.spots[["x_m", "y_m"]], atol=0.02)
    assert set(found.spots["rsu"].dropna()) == {0, 1}


def test_degrees_are_the_reverse_of_metres():
    projection = Projection("EPSG:32635", (-385_000, -6_671_000))
    found = projection.degrees(*projection.metres([24.94, 24.95], [60.16, 60.17]))
    np.testing.assert_allclose(found, [[24.94, 24.95], [60.16, 60.17]], atol=1e-9)


def test_three_rsus_tile_a_road_of_three_reaches_and_the_plan_runs(tmp_path):
    plan = netsim.place(OPEN_ROAD, tmp_path / "plan", rsus=3, heights_m=[5], **QUICK)
    np.testing.assert_allclose(sorted(plan.sites["x_m"]), [-200, 0, 200], atol=21)
    assert plan.estimate_pct > 93
    assert plan.growth["estimate_pct"][1] == pytest.approx(100 / 3, abs=6)
    assert plan.results.summary["service_pct"].min() > 80
    assert netsim.load_scenario(plan.folder / "scenario.yaml").rsus == plan.scenario.rsus
    assert (plan.folder / "timeline/report.html").exists()


def test_a_target_gets_the_fewest_rsus_and_an_impossible_one_a_message(tmp_path):
    options = {"heights_m": [5], "confirm": False} | QUICK
    assert len(netsim.place(OPEN_ROAD, target_pct=55, **options).sites) == 2
    too_much = {"area.least_mbps": 900}
    with pytest.raises(InputError, match=r"99% is out of reach: \d+ RSUs give about"):
        netsim.place(OPEN_ROAD, tmp_path / "a", target_pct=99, overrides=too_much, **options)
    assert not (tmp_path / "a").exists()
    with pytest.raises(InputError, match="no pole gives any vehicle the service"):
        netsim.place(OPEN_ROAD, rsus=2, overrides={"area.least_mbps": 9000}, **options)


def test_the_facing_and_the_height_are_chosen_and_own_poles_keep_their_names(tmp_path):
    keys = {"rsu_antenna.element": "3gpp", "radio.tx_power_dbm": 25, "served.kinds": ["car"]}
    keys |= {"mobility.fleet": {"car": 12, "truck": 24}}
    poles = pd.DataFrame({"name": ["=north", "far"], "x_m": [290, 0], "y_m": [12, 900]})
    options = {"confirm": False, "overrides": keys, "jobs": 1, "heights_m": [2, 14]}
    plan = netsim.place(OPEN_ROAD, tmp_path / "plan", rsus=2, poles=poles, **options)
    assert plan.sites[["pole", "height_m"]].values.tolist() == [["=north", 14]]
    assert plan.sites["azimuth_deg"][0] in (180, 225)  # down the road, from its end
    assert "The plan has 1 RSU, as no more would add service." in plan.summary
    assert ",=north" not in (plan.folder / "sites.csv").read_text().replace('"', "")


def test_a_plan_extends_the_file_that_it_came_from(tmp_path):
    (file := tmp_path / "road.yaml").write_text(json.dumps(OPEN_ROAD))
    plan = netsim.place(file, tmp_path / "plan", rsus=1, heights_m=[5], confirm=False, **QUICK)
    assert (plan.folder / "scenario.yaml").read_text().startswith("extends: ../road.yaml\nrsus:")
    assert netsim.load_scenario(plan.folder / "scenario.yaml") == plan.scenario


def test_generated_poles_stand_on_kerbs_and_at_each_corner():
    built = ScenarioModel(netsim.load_scenario("crossroads"))
    roads, buildings = built.region.road_map, built.deployment.buildings
    poles = shapely.points([pole[:2] for pole in kerb_poles(roads, roads, buildings)])
    np.testing.assert_allclose(shapely.distance(roads.surface(0), poles), 1, atol=0.2)
    corners = np.sign(shapely.get_coordinates(poles[:4]))
    assert len(np.unique(corners, axis=0)) == 4
    assert shapely.distance(shapely.multipoints(poles), roads.surface(0).boundary).max() < 2


@pytest.mark.parametrize(
    "text",
    ["x_m,y_m,height_m\n1.5,2,\n3,4,7\n", "Our poles\n\nX;Y;Height\n1,5;2;\n\n3;4;7\n"],
)
def test_poles_are_read_as_people_save_them(tmp_path, text):
    (file := tmp_path / "poles.csv").write_text(text)
    assert [pole[:3] for pole in read_poles(file, None)] == [(1.5, 2, None), (3, 4, 7)]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "either --rsus, or --target-pct"),
        ({"rsus": 2, "target_pct": 50}, "either --rsus"),
        ({"target_pct": 120}, "up to 100"),
        ({"rsus": 900}, r"900 RSUs cannot stand on \d+ poles"),
        ({"rsus": 1, "heights_m": [0]}, "each above 0"),
        ({"rsus": 1, "poles": pd.DataFrame({"lon": [24.9], "lat": [60.1]})}, "no projection"),
        ({"rsus": 1, "poles": pd.DataFrame({"x_m": [1], "y_m": [1], "height": [-1]})}, "height"),
        ({"rsus": 1, "overrides": {"traffic": {"kind": "full_buffer", "direction": "up"}}}, "down"),
    ],
)
def test_a_faulty_wish_is_named(options, message):
    with pytest.raises(InputError, match=message):
        netsim.place(OPEN_ROAD, **options, **QUICK)
