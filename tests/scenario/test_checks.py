import json

import pytest

from netsim import load_scenario
from netsim.base.errors import InputError
from netsim.scenario.checks import check_world
from netsim.scenario.model import ScenarioModel
from netsim.scenario.workload import load_of

PARKED = {"kind": "listed", "speed_kmh": 0, "vehicles": [{}, {"x_m": 100}, {"kind": "bus"}]}


def check(**keys):
    return check_world(ScenarioModel(load_scenario(keys)))


@pytest.fixture
def block(tmp_path):
    """A building 15 m high from 10 to 40, with a courtyard from 20 to 30."""

    def at(x_m):
        rings = [
            [[x_m + a, a], [x_m + b, a], [x_m + b, b], [x_m + a, b]]
            for a, b in ((10, 40), (20, 30))
        ]
        (tmp_path / "map.json").write_text(json.dumps({"type": "Polygon", "coordinates": rings}))
        return {"kind": "geojson", "file": tmp_path / "map.json", "coordinates": "metres"}

    return at


def test_an_rsu_may_stand_in_a_courtyard_or_on_a_roof_but_not_inside(block):
    outside = [{"x_m": 25, "y_m": 25}, {"x_m": 15, "y_m": 15, "height_m": 16}]
    assert len(check(buildings=block(0), rsus=outside).buildings) == 1
    with pytest.raises(InputError, match=r"rsus.2: \(15, 15\) is inside a building"):
        check(buildings=block(0), rsus=[*outside, {"x_m": 15, "y_m": 15}])


def test_a_map_in_another_frame_is_refused(block):
    with pytest.raises(InputError, match="in one frame"):
        check(buildings=block(646_000))


def test_a_trace_elsewhere_says_where_it_is(tmp_path):
    (file := tmp_path / "t.csv").write_text("id,time,x,y\na,0,5000,70\na,1,5010,70\n")
    with pytest.raises(InputError, match="x from 5000 to 5010 m and y from 70 to 70 m"):
        check(duration_s=1, mobility={"kind": "table", "file": file})


def test_the_load_counts_links_and_neighbours():
    world = check(mobility=PARKED, served={"kinds": ["car"]}, rsus=[{}, {"x_m": 50}])
    assert load_of(world, 10) == (3, 2, 3, 2, 3, 3)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"rsus": [{}, {"y_m": 500}]}, "rsus.1: .*the nearest passes at 500 m"),
        ({"served": {"kinds": ["car", "buss"]}}, "no vehicle is a 'buss'. Did you mean 'bus'"),
        ({"served": {"kinds": ["van"]}}, "no vehicle is a 'van'"),
        (
            {"rsus": [{}] * 1000, "mobility": PARKED | {"vehicles": [{}] * 21}},
            "21,000 links at once",
        ),
        (
            {"duration_s": 86_400, "channel": {"step_ms": 0.125}, "output": {"sample_ms": None}},
            "channel updates",
        ),
        (
            {
                "traffic": {"kind": "poisson", "rate_mbps": 1e4},
                "channel": {"step_ms": 1e4},
                "duration_s": 30,
            },
            "packets in memory",
        ),
        ({"duration_s": 1000, "output": {"sample_ms": 1}}, "rows of time series"),
        (
            {key: {"columns": 256} for key in ("rsu_antenna", "vehicle_antenna")},
            "262,144 beam pairs",
        ),
    ],
)
def test_faults_are_named(keys, message):
    with pytest.raises(InputError, match=message):
        check(**{"mobility": PARKED} | keys)
