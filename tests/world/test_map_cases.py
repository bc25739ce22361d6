"""Maps as people bring them, from the scenario to what was read."""

from pathlib import Path

import numpy as np
import pytest

from netsim import InputError, load_scenario
from netsim.radio.block import ChannelSampler
from netsim.radio.paths import Sight
from netsim.scenario.checks import check_world
from netsim.scenario.model import ScenarioModel

CASES = Path(__file__).parent.parent / "cases"


def read(case, overrides=None):
    """The (underside, roof) of each building, and the notices."""
    scenario = load_scenario(CASES / case / "scenario.yaml", overrides or {})
    world = check_world(ScenarioModel(scenario))
    circles_m = np.array([site.circle_m for site in world.sites])
    notices = scenario.buildings.notices(circles_m, scenario.mobility)
    return [(one.min_height_m, one.height_m) for one in world.buildings], " ".join(notices)


def test_sumos_height_attribute():
    assert read("sumo-poly-height-attribute") == ([(0, 3), (0, 42)], "")


def test_a_skybridge_floats_and_a_garage_and_a_canopy_are_left_out():
    spans, notices = read("overhead-and-underground")
    assert spans == [(9, 12), (0, 6)]
    assert "1 underground (1 near the RSUs); 1 tagged as a roof or canopy" in notices


@pytest.mark.parametrize("channel", ["ray_traced", "statistical"])
@pytest.mark.parametrize(("level_m", "sight"), [(3, Sight.CLEAR), (1.2, Sight.BUILDING)])
def test_the_line_of_sight_passes_beneath_a_skybridge(channel, level_m, sight):
    overrides = {"channel": {"kind": channel}, "buildings.level_m": level_m}
    built = ScenarioModel(
        load_scenario(CASES / "overhead-and-underground/scenario.yaml", overrides)
    )
    radio, codebook = built.deployment.radio, built.deployment.codebook
    block = ChannelSampler(built.world(0), built.scenario.channel, radio, codebook, 0).block(0, 5)
    assert set(block.channels["sight"][block.channels["in_reach"]]) == {sight}


def test_an_rsu_may_stand_beneath_a_skybridge_but_not_in_it():
    read("overhead-and-underground", {"rsus": [{"y_m": 12, "height_m": 5}]})
    with pytest.raises(InputError, match="inside a building"):
        read("overhead-and-underground", {"rsus": [{"y_m": 12, "height_m": 10}]})


def test_one_odd_tag_costs_only_its_building():
    spans, notices = read("one-odd-tag-refuses-map")
    assert spans == [(0, 12)]
    assert "1 underground (none near the RSUs)" in notices


def test_raw_openstreetmap_is_named_and_read():
    with pytest.raises(InputError, match=r"is OpenStreetMap XML, .*set buildings\.kind to osm"):
        read("raw-osm")
    osm = {"kind": "osm", "file": CASES / "raw-osm/map.osm", "origin_deg": [8, 50]}
    assert read("raw-osm", {"buildings": osm}) == ([(0, 42)], "")


def test_untyped_polygons_are_named_and_can_be_taken():
    with pytest.raises(InputError, match=r'have no type; .* buildings\.types to \["\*"\]'):
        read("netedit-untyped-polygon")
    spans, notices = read("netedit-untyped-polygon", {"buildings.types": ["*"]})
    assert spans == [(0, 15)]
    assert "no height for 1 of 1 building near the RSUs" in notices
    assert "15 m applies (buildings.height_m)" in notices
