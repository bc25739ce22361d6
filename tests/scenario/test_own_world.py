"""What users' antennas, mobility and buildings return is checked."""

import numpy as np
import pytest

import netsim
from netsim import BeamPattern, Building, InputError, Tracks, make_track
from netsim.world.buildings.base import checked_buildings
from netsim.world.mobility.base import checked_tracks

SQUARE = [(0, 0), (4, 0), (4, 4), (0, 4)]


def giving(base, hook, value):
    return type("Own", (base,), {hook: lambda *_: value, "__module__": __name__})(kind="own")


def test_a_track_takes_its_heading_and_speed_from_its_motion():
    tracks = Tracks.of([make_track("a", [0, 2, 4], 7, [0, 20, 40], "bus")])
    pose = tracks.poses_at([0], [10**9])[0]
    assert pose.tolist() == pytest.approx((7, 10, np.pi / 2, 10, True))
    assert tracks.bodies_m.tolist() == [[12, 2.5, 3.4]]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([0, 0], [0, 1], 0), "must rise"),
        (([0], [0], 0), "two samples"),
        (([0, 1], [0, np.nan], 0), "finite"),
        (([0, 1], [0, 1, 2], 0), "as many"),
        (([0, 1], [0, 1], 0, "tank"), "give a Body"),
        (([0, 1], [0, 1], 0, "car", netsim.Body(4, 0, 1)), "above 0"),
    ],
)
def test_a_faulty_track_is_refused(arguments, message):
    with pytest.raises(InputError, match=f"track 'a'.*{message}"):
        make_track("a", *arguments)


def test_faulty_mobility_is_refused():
    track = make_track("a", [0, 1], [0, 1], 0)
    for value, message in ([track], "Tracks.of"), (Tracks.of([track] * 2), "same name"):
        with pytest.raises(InputError, match=message):
            checked_tracks(giving(netsim.Mobility, "tracks", value), 0, None)


def test_a_closed_ring_loses_its_repeated_corner():
    source = giving(netsim.Buildings, "build", [Building([[*SQUARE, (0, 0)]], 5, "brick")])
    assert checked_buildings(source, None)[0].rings_m[0].shape == (4, 2)


@pytest.mark.parametrize(
    ("value", "message"),
    [
        (None, "must give valid Buildings"),
        ([Building(SQUARE, 5, "brick")], "list of rings"),
        ([Building([SQUARE[:2]], 5, "brick")], "around an area"),
        ([Building([SQUARE], 0, "brick")], "height_m is above 0"),
        ([Building([SQUARE], 5, "brick", 5)], "min_height_m is at least 0, and below"),
        ([Building([SQUARE], 5, "straw")], "concrete"),
    ],
)
def test_faulty_buildings_are_refused(value, message):
    with pytest.raises(InputError, match=message):
        checked_buildings(giving(netsim.Buildings, "build", value), None)


def test_a_lobe_has_its_stated_gains():
    lobe = BeamPattern.lobe(1, 0.2, 100, edge_db=-3, side_db=-25)
    antenna = giving(netsim.Antenna, "patterns", [lobe])
    gains_db = netsim.Codebook(antenna, antenna).rsu.gains_db(np.array([1, 1.1999, 2]))
    assert gains_db[:, 0] == pytest.approx([20, 17, -5], abs=0.01)


@pytest.mark.parametrize(
    ("base", "hook", "value", "message"),
    [
        (netsim.Antenna, "patterns", [], "one BeamPattern or more"),
        (netsim.Antenna, "patterns", [BeamPattern.lobe(0, 1, 1, level=1)], "start at 0"),
        (netsim.Antenna, "patterns", [BeamPattern.lobe(np.nan, 1, 1)], "finite"),
        (netsim.ArrayAntenna, "beam_weights", np.ones((3, 4)), r"must be \(3, 2, 4\)"),
        (netsim.ArrayAntenna, "beam_weights", np.zeros((3, 2, 4)), "all zero"),
    ],
)
def test_a_faulty_antenna_is_refused(base, hook, value, message):
    antenna = giving(base, hook, value)
    with pytest.raises(InputError, match=f"antenna 'own'.*{message}"):
        netsim.Codebook(antenna, antenna)
