"""Small files that are made like real ones."""

import pytest
from traffic_kit import CASES, case

from netsim import InputError


@pytest.mark.parametrize("start_s", [2000006, 2000010])
def test_a_queued_truck_faces_the_way_it_came(start_s):
    found = case("ngsim-queued-heading", **{"mobility.start_s": start_s})
    assert found.pose("1") == (1.83, 12.19, 90)


def test_a_trackers_slip_does_not_turn_a_car_round():
    found = case("ngsim-queued-heading")
    assert [found.pose("2", time_s)[2] for time_s in (0, 0.5, 0.9)] == [90, 90, 90]
    assert "1 vehicle ('2') shows no heading" in found.notices


def test_one_of_two_recordings_plays():
    found = case("ngsim-two-recordings")
    assert found.tracks.names == ["1"]
    assert "2 recordings" in found.notices and "mobility.recording: 1999960000" in found.notices
    other = case("ngsim-two-recordings", **{"mobility.recording": 1999960000})
    assert (other.tracks.names, other.notices) == (["2"], "")
    both = case("ngsim-two-recordings", **{"mobility.recording": "all"})
    assert "2 vehicles ('1' and '2') on top of each other" in both.notices
    late = case("ngsim-two-recordings", **{"mobility.start_s": 2000022.5, "duration_s": 0.5})
    assert late.pose("1")[0] == 1.83
    with pytest.raises(InputError, match="has 1999960000, 1999980000 and 1999990000, not 3"):
        case("ngsim-two-recordings", **{"mobility.recording": 3})


def test_highd_gives_the_corner_of_a_box():
    found = case("highd-size-columns")
    assert found.kinds == {"1": "car", "2": "truck"}
    assert (found.body("2"), found.pose("2")) == ([16, 2.5, 3.8], (104, 26.25, 0))
    assert "read as highD" in found.notices


def test_agent_type_is_the_kind():
    found = case("agent-type-ignored")
    assert found.kinds == {"1": "car", "2": "bus"}
    assert "leaves out 1 person ('P1')" in found.notices


def test_the_wizards_names_give_what_its_vtypes_do():
    named = case("wizard-type-names")
    defined = case(
        "wizard-type-names", **{"mobility.vtypes": CASES / "wizard-type-names/types.xml"}
    )
    assert named.kinds == {"veh0": "car", "bus0": "bus", "truck0": "truck", "bike0": "bicycle"}
    assert named.tracks.bodies_m.tolist() == defined.tracks.bodies_m.tolist()
    assert "mobility.vtypes" in named.notices and not defined.notices


@pytest.mark.parametrize(
    ("name", "notice"),
    [
        ("elevation-dropped", "(z) spans 30.0 m near RSU 0"),
        ("car-inside-building", "1 vehicle ('car_0') inside a building, first at (0, 50)"),
        ("meso-fcd", "Speeds and positions disagree for 1 vehicle ('a')"),
    ],
)
def test_what_cannot_be_mended_is_said(name, notice):
    assert case(name).notices.count(notice) == 1


def test_persons_without_types_or_lanes():
    found = case("persons-in-xy-csv")
    assert found.tracks.names == ["bus0"]
    assert "persons cannot be told apart" in found.notices


def test_a_route_file_need_not_define_a_type():
    found = case("routes-without-vtype")
    assert (found.kinds, found.notices) == ({"0": "car"}, "")


def test_an_ns2_trace_is_named_and_then_read():
    with pytest.raises(InputError, match=r"is an ns-2 mobility trace.*kind: ns2"):
        case("ns2-trace")
    mobility = {"kind": "ns2", "file": CASES / "ns2-trace/mobility.tcl"}
    assert case("ns2-trace", mobility=mobility).pose("0", 0.5) == (8, 10, 0)
