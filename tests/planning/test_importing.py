"""`netsim import` on a small town, with the real SUMO."""

import shutil
import subprocess
from xml.etree import ElementTree

import numpy as np
import pytest
import shapely
from traffic_kit import judging_tracks, training_tracks

import netsim
from netsim.planning import importing, osm_map, sumo, traces
from netsim.scenario.model import ScenarioModel

DEG = 1 / 111_195  # of a metre, at the equator
QUICK = {"replications": 1, "traffic_s": 10}


def town(file, roads=True):
    """Two streets of 400 m that cross, and ways that must carry no traffic."""
    nodes, ways = {}, []

    def way(points_m, **tags):
        refs = [nodes.setdefault(point, len(nodes) + 1) if point else 999 for point in points_m]
        inner = "".join(f'<nd ref="{ref}"/>' for ref in refs)
        inner += "".join(f'<tag k="{key}" v="{value}"/>' for key, value in tags.items())
        ways.append(f'<way id="{len(ways) + 1}">{inner}</way>')

    if roads:
        way([(-200, 0), (0, 0), (200, 0)], highway="secondary", name="High &amp; Low Street")
        way([(0, -200), (0, 0), (0, 200), None], highway="residential", name="Mill Lane")
        way([(200, 0), (400, 0)], highway="secondary", tunnel="yes")
        way([(300, 100), (400, 100)], highway="residential")  # joined to nothing
        way([(20, 50), (90, 50)], highway="residential")  # through the building
    way([(-200, 0), (0, 200)], highway="footway")
    way([(10, 10), (100, 10), (100, 100), (10, 100), (10, 10)], building="yes", height=20)
    places = [
        f'<node id="{n}" lon="{9 + x * DEG:.7f}" lat="{0.01 + y * DEG:.7f}"/>'
        for (x, y), n in nodes.items()
    ]
    places.append('<node id="500" lon="8.9995" lat="0.0095"><tag k="natural" v="tree"/></node>')
    file.write_text(f'<osm version="0.6">{"".join(places + ways)}</osm>')
    return file


@pytest.fixture(scope="module")
def with_sumo():
    pytest.importorskip("sumo", reason="needs SUMO: pip install eclipse-sumo")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(traces, "TRAINING_S", 40)
        yield


@pytest.fixture(scope="module")
def imported(with_sumo, tmp_path_factory):
    folder = tmp_path_factory.mktemp("maps") / "a town, and more"
    folder.mkdir()
    file = town(folder / "my: #town.osm")
    made = netsim.import_map(file, folder / "out", density=15, replications=2, traffic_s=10)
    file.unlink()
    return made, shutil.move(folder / "out", folder / "moved") / "scenario.yaml"


def from_centre(scenario, tracks):
    x_m, y_m = scenario.mobility.projection().metres(9, 0.01)
    return tracks.samples["x_m"] - x_m, tracks.samples["y_m"] - y_m


def test_the_moved_folder_runs_and_keeps_the_credit(imported):
    results = netsim.run(
        imported[1], overrides={"duration_s": 0.2, "warmup_s": 0.1, "area.least_mbps": 5}, jobs=1
    )
    assert (results.summary["service_pct"] > 10).all()
    assert "© OpenStreetMap contributors" in imported[1].read_text("utf-8")
    assert "1 building and 1 tree" in imported[0].summary[0]


def test_the_density_is_the_one_asked_for_and_reported(imported):
    made, scenario = imported[0], netsim.load_scenario(imported[1], {"duration_s": 9})
    assert made.lane_km == pytest.approx(2 * (0.4 + 0.4 + 0.1), rel=0.05)
    counts = [judging_tracks(scenario, n).vehicle_ns(None, 0, 9 * 10**9) / 9e9 for n in (0, 1)]
    assert np.mean(counts) / made.lane_km == pytest.approx(made.density_per_km, rel=0.03)
    assert made.density_per_km == pytest.approx(15, rel=0.1)


def test_traffic_keeps_to_the_open_roads(imported):
    scenario = netsim.load_scenario(imported[1])
    tracks, region = training_tracks(scenario), ScenarioModel(scenario).region
    x_m, y_m = from_centre(scenario, tracks)
    crossing = ((abs(y_m) < 9) | (abs(x_m) < 9)) & (x_m < 210)
    assert (crossing | ((abs(y_m - 100) < 5) & (x_m > 290))).all()
    assert region.contains(tracks.samples["x_m"], tracks.samples["y_m"]).mean() > 0.995
    assert {"car"} < set(tracks.kinds) <= {"car", "van", "truck", "bus"}


def test_the_first_rsu_stands_beside_the_junction(imported):
    scenario = netsim.load_scenario(imported[1])
    (site,), road_map = scenario.rsus, scenario.mobility.road_map()
    (junction,) = (one for one in road_map.junctions if one.arms == 4)
    assert np.hypot(site.x_m - junction.x_m, site.y_m - junction.y_m) < 36
    assert 0.5 < road_map.surface(0.01).distance(shapely.Point(site.x_m, site.y_m)) < 1.5


@pytest.mark.parametrize("label", ["high & low street", 1])
def test_a_street_is_named_by_its_name_or_its_way(imported, label):
    scenario = netsim.load_scenario(imported[1], {"area.roads": [label]})
    assert ScenarioModel(scenario).region.road_map.lane_km == pytest.approx(0.8, rel=0.05)


def test_left_hand_traffic_in_a_crop(with_sumo, imported, tmp_path):
    crop = 9 - 210 * DEG, 0.01 - 5 * DEG, 9 + 210 * DEG, 0.01 + 5 * DEG
    file = town(tmp_path / "town.osm")
    made = netsim.import_map(file, tmp_path / "out", crop=crop, left_hand=True, **QUICK)
    assert made.lane_km == pytest.approx(0.8, rel=0.05)
    for path, side in (made.scenario, 1), (imported[1], -1):
        tracks = judging_tracks(scenario := netsim.load_scenario(path))
        x_m, y_m = from_centre(scenario, tracks)
        lefts_m = (y_m * np.cos(tracks.samples["heading_rad"]))[(abs(x_m) > 20) & (abs(y_m) < 5)]
        assert np.median(lefts_m) == pytest.approx(1.6 * side, abs=0.2)


def test_a_way_that_leaves_the_extract_takes_no_short_cut(tmp_path):
    nodes = "".join(f'<node id="{n}" lon="9.00{n}" lat="1"/>' for n in (1, 2, 4, 5))
    way = "".join(f'<nd ref="{n}"/>' for n in range(1, 6)) + '<tag k="highway" v="primary"/>'
    (tmp_path / "a.osm").write_text(f'<osm version="0.6">{nodes}<way id="1">{way}</way></osm>')
    osm_map.write_roads(tmp_path / "a.osm", None, tmp_path / "b.osm", "a")
    ways = ElementTree.parse(tmp_path / "b.osm").iter("way")
    assert [[nd.get("ref") for nd in one.iter("nd")] for one in ways] == [["1", "2"], ["4", "5"]]


@pytest.fixture
def configuration(with_sumo, tmp_path):
    """A grid that is not on the globe, with a flow of coaches, and outputs of its own."""
    folder = tmp_path / "my, city"
    folder.mkdir()
    grid = {"grid": True, "grid.number": 3, "grid.length": 100, "output-file": "a b.net.xml"}
    program, _ = sumo.locate("netgenerate")
    subprocess.run([program, *(f"--{k}={v}" for k, v in grid.items())], cwd=folder, check=True)
    (folder / "a.rou.xml").write_text(
        '<routes><vType id="t" vClass="coach"/>'
        '<flow id="f" type="t" from="A1B1" to="B1C1" end="200" probability="0.3"/></routes>'
    )
    (folder / "a.add.xml").write_text(
        f'<additional><inductionLoop id="d" lane="A1B1_0" pos="5" file="{folder}/loop.xml"/>'
        '<poly id="p" type="building" shape="120,120 180,120 180,180 120,180"/></additional>'
    )
    (folder / "a.sumocfg").write_text(
        '<configuration><input><net-file value="a%20b.net.xml"/><route-files value="a.rou.xml"/>'
        '<additional-files value="a.add.xml"/></input><end value="0:04:00"/>'
        f'<tripinfo-output value="{folder}/trips.xml"/></configuration>'
    )
    return folder / "a.sumocfg"


def test_a_configuration_keeps_its_demand_and_its_folder(configuration, tmp_path):
    before = set(configuration.parent.iterdir())
    made = netsim.import_map(configuration, tmp_path / "out", crop=(0, 0, 90, 200), **QUICK)
    assert set(configuration.parent.iterdir()) == before
    scenario = netsim.load_scenario(made.scenario)
    judged, fitted = judging_tracks(scenario), training_tracks(scenario)
    assert set(judged.kinds) == {"bus"} and set(judged.names).isdisjoint(fitted.names)
    assert fitted.samples["x_m"].max() < 110
    assert len(ScenarioModel(scenario).deployment.buildings) == 1
    assert "OpenStreetMap" not in made.scenario.read_text("utf-8")


@pytest.mark.parametrize(("name", "density"), [("a.sumocfg", 5), ("a b.net.xml", None)])
def test_a_density_or_a_bare_network_gets_random_trips(configuration, tmp_path, name, density):
    made = netsim.import_map(configuration.parent / name, tmp_path / "o", density=density, **QUICK)
    assert made.density_per_km == pytest.approx(density or 10, rel=0.15)
    assert "car" in judging_tracks(netsim.load_scenario(made.scenario)).kinds


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("", {}, "is empty"),
        ('<osm version="0.6"></osm>', {}, "is empty"),
        ('<osm version="0.6"><node id="1" lat="1"', {}, "cut short"),
        ("<routes/>", {}, "no OpenStreetMap extract"),
        ("<net></net>", {}, "no roads"),
        ("<configuration/>", {}, "no net-file"),
        ('<configuration><net-file value="x"/></configuration>', {}, "no such file"),
        (False, {}, "no roads"),
        (True, {"crop": (1, 1, 2, 2)}, "within --crop"),
        (True, {"crop": (2, 1, 1, 2)}, "WEST,SOUTH"),
        (True, {"density": float("nan")}, "--density"),
        (True, {"density": 100}, "the limit is 100"),
    ],
)
def test_bad_input_leaves_nothing(with_sumo, tmp_path, monkeypatch, content, options, message):
    monkeypatch.setattr(importing, "MAX_VEHICLES", 100)
    file = tmp_path / "map.osm"
    file.write_text(content) if isinstance(content, str) else town(file, content)
    with pytest.raises(netsim.InputError, match=message):
        netsim.import_map(file, tmp_path / "out", **options)
    assert list(tmp_path.iterdir()) == [file]


def test_a_folder_with_files_is_refused(tmp_path):
    with pytest.raises(netsim.InputError, match="is not empty"):
        netsim.import_map(town(tmp_path / "map.osm"), tmp_path)


def test_without_sumo_it_says_how_to_install_it(tmp_path, monkeypatch):
    monkeypatch.setattr(sumo, "find_spec", lambda _: None)
    monkeypatch.delenv("SUMO_HOME", raising=False)
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(netsim.InputError, match="pip install eclipse-sumo"):
        netsim.import_map(town(tmp_path / "map.osm"), tmp_path / "out")
