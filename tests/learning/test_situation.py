import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import netsim
from netsim.datasets.snapshots import Listener, snapshots
from netsim.learning.situation import Encoder
from netsim.learning.twin import MapErrors, Twin
from netsim.network.messages import POSITION, Positions
from netsim.scenario.model import ScenarioModel
from netsim.world.sites import Site

CAR, TRUCK = (5, 1.8, 1.5, 1.6), (12, 2.5, 3.8, 3.9)
STREET = [
    (10, 1.75, CAR),
    *((x_m, -1.75, TRUCK) for x_m in (40, 4, -20)),
    (-9, 1.75, TRUCK),
    (18, 1.75, CAR),
]


def encoded(turn_rad=0.0, origin=0j, time_s=0.0):
    def moved(x_m, y_m):
        point = origin + complex(x_m, y_m) * np.exp(1j * turn_rad)
        return point.real, point.imag

    rows = [(n, *moved(x, y), turn_rad, n, *body, 0, 0) for n, (x, y, body) in enumerate(STREET)]
    reports = np.array(rows, POSITION)
    reports.flags.writeable = False
    x_m, y_m = moved(0, -5)
    encoder = Encoder([Site(x_m=x_m, y_m=y_m, azimuth_deg=90 + np.degrees(turn_rad))], 2)
    return encoder, encoder.encode(Positions(reports, 0), 0, 0, time_s)


def test_the_ordered_vector_is_that_of_equations_5_and_6():
    encoder, features = encoded()
    rsu, virtual_1, virtual_2 = [-10, -6.75], [1e4, -3.5], [1e4, 0]
    trucks = [-6, -3.5, 30, -3.5, -19, 0, *virtual_2]  # of the two at 30 m, one is dropped
    cars = [*virtual_1, *virtual_1, 8, 0, *virtual_2]
    np.testing.assert_allclose(features[encoder.paper_columns()], [*rsu, *trucks, *cars])


def test_reports_are_extrapolated():
    encoder, features = encoded(time_s=0.5)
    assert features[encoder.names.index("car2_1_x_m")] == pytest.approx(8 + 5 * 0.5)


@given(st.floats(-3, 3), st.complex_numbers(max_magnitude=6e6))
def test_turning_and_moving_the_map_changes_no_feature(turn_rad, origin):
    encoder, plain = encoded()
    kept = [n for n, name in enumerate(encoder.names) if not name.startswith("truck1_2")]  # a tie
    np.testing.assert_allclose(encoded(turn_rad, origin)[1][kept], plain[kept], atol=1e-4)


@pytest.fixture(scope="module")
def drops():
    built = ScenarioModel(netsim.load_scenario("paper_situational", {"duration_s": 40}))
    world = built.world(5)
    taken = list(snapshots(built, world, 5))
    return built, taken, [*map(Listener(world, built.scenario.positions, 5).heard, taken)]


def test_a_blocker_has_depth_just_when_the_tracer_finds_the_direct_line_blocked(drops):
    built, taken, scenes = drops
    encoder = Encoder(built.scenario.rsus, 4)
    depth = encoder.names.index("blocker1_depth_m")
    deep = [encoder.encode(p, row, 0, p.time_s)[depth] > 0 for p, row in scenes]
    assert deep == [snapshot.blocked for snapshot in taken]
    assert 80 < sum(deep) < 320


def test_a_twin_is_exact_on_the_true_map_and_not_on_the_wrong_one(drops):
    built, taken, scenes = drops
    true_db = np.array([snapshot.snr_db.max() for snapshot in taken])

    def error_db(errors):
        traced_db = (
            Twin(built.deployment, built.scenario.channel, 0, errors, 1).snr_db(scenes).max(axis=1)
        )
        return np.sqrt(np.mean((traced_db - true_db) ** 2))

    assert error_db(MapErrors(0, 0, 0, None, "concrete")) < 1e-3
    assert 0.5 < error_db(MapErrors()) < 3
