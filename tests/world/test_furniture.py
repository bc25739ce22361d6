import numpy as np
import pytest
from scipy.spatial.distance import pdist
from tracer_kit import block

import netsim
from netsim import InputError, Tree
from netsim.datasets.snapshots import snapshots
from netsim.scenario.model import ScenarioModel
from netsim.world.furniture import Poles, Trees


def test_poles_stand_off_free_outer_corners_whichever_way_an_outline_turns():
    bent = block(0, 0, 1, 1)._replace(
        rings_m=(np.array([[0, 0], [40, 0], [40, 20], [20, 20], [20, 40], [0, 40]], float),)
    )
    off_m = 3 / np.sqrt(2)
    expected_m = [(-off_m, -off_m), (-off_m, 40 + off_m), (20 + off_m, 40 + off_m)]
    for building in bent, bent._replace(rings_m=(bent.rings_m[0][::-1],)):
        neighbour, canopy = block(41, -90, 90, 90), block(-60, 0, -30, 20)._replace(min_height_m=4)
        poles_m = Poles().build([building, neighbour, canopy])
        own_m = poles_m[np.abs(poles_m[:, 1]) < 80]
        np.testing.assert_allclose(sorted(own_m[:, :2].tolist()), expected_m, atol=1e-9)
        assert (poles_m[:, 2:] == (8, 0.075)).all()


def test_assumed_poles_keep_their_distance_and_listed_ones_are_added():
    huts = [block(x_m, 0, x_m + 2, 2) for x_m in range(0, 100, 7)]
    assert pdist(Poles().build(huts)[:, :2]).min() > 10
    listed = Poles(at_corners=False, places=[{"x_m": 1, "y_m": 2, "height_m": 5}])
    assert listed.build(huts).tolist() == [[1, 2, 5, 0.075]]


def test_trees_come_from_the_map_from_rows_and_from_a_list():
    trees = Trees(spacing_m=50, places=[{"x_m": 7, "y_m": 8}])
    crowns_m = trees.build([Tree(1, 2, 20, 9)], (-50, -4, 50, 4))
    rows = [[x_m, y_m, 10, 3, 3] for y_m in (-5.5, 5.5) for x_m in (-25, 25)]
    assert crowns_m.tolist() == [[1, 2, 20, 6, 4.5], [7, 8, 10, 3, 3], *rows]
    assert not len(Trees(from_map=False).build([Tree(1, 2)], None))
    with pytest.raises(InputError, match="needs a generated road"):
        trees.build([], None)


def test_a_tree_in_a_scenario_weakens_the_link_unless_it_is_switched_off():
    def snr_db(**overrides):
        car = {"kind": "listed", "speed_kmh": 0, "vehicles": [{"x_m": 0, "y_m": 35}]}
        scene = {"mobility": car, "rsus": [{"height_m": 10}], "duration_s": 0.05}
        scenario = netsim.load_scenario(scene | {"channel": {"max_depth": 0}}, overrides)
        built = ScenarioModel(scenario)
        return next(snapshots(built, built.world(0), 0)).snr_db.max()

    tree = {"trees.places": [{"x_m": 0, "y_m": 11.67}]}  # the ray passes its centre, 6.5 m up
    assert snr_db() - snr_db(**tree) == pytest.approx(6.5, abs=0.2)
    assert snr_db(**tree, **{"channel.foliage_db_per_m": 0}) == snr_db()
