"""The error of reported positions."""

import numpy as np
import pytest

from netsim import load_scenario
from netsim.network.sensing.positions import Positioning, Receivers
from netsim.world.mobility.drops import held_tracks
from netsim.world.sites import World

CARS = 4000
HEADINGS_RAD = np.linspace(-np.pi, np.pi, CARS)


def errors_m(**settings):
    """Along each car's heading, and across it."""
    poses = np.column_stack([np.zeros((CARS, 2)), HEADINGS_RAD])
    tracks = held_tracks(np.zeros(CARS, int), 10**9, poses, np.ones((CARS, 3)), ["car"] * CARS)
    world = World([], [], tracks, np.ones(CARS, bool), np.ones(CARS))
    reports = Receivers(world, Positioning(**settings), 1).round(0)
    own_m = (reports["x_m"] + 1j * reports["y_m"]) * np.exp(-1j * HEADINGS_RAD)
    return own_m.real, own_m.imag


@pytest.mark.parametrize(
    ("settings", "offset_m"), [({}, -1.4), ({"offset_pct": 0}, 0), ({"offset_pct": 100}, 2)]
)
def test_the_offset_follows_the_heading_and_leaves_the_rms(settings, offset_m):
    along_m, across_m = errors_m(error_m=2, **settings)
    assert (along_m.mean(), across_m.mean()) == pytest.approx((offset_m, 0), abs=0.1)
    assert np.sqrt(np.mean([along_m**2, across_m**2], axis=1)) == pytest.approx([2, 2], rel=0.04)


def test_no_error_means_exact_positions():
    assert not np.any(errors_m(error_m=0))


@pytest.mark.parametrize("name", ["paper_situational", "paper_beamwidth_varying"])
def test_the_papers_have_no_offset_at_any_error(name):
    assert load_scenario(name, {"positions.error_m": 3}).positions.offset_pct == 0
