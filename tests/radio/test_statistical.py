import numpy as np
import pytest
from timelines import PARKED, STREET, build

from netsim.base.errors import InputError
from netsim.radio.block import ChannelSampler
from netsim.radio.paths import Sight

MEANS = {"kind": "statistical", "shadowing": False}
CAR = {"x_m": 0, "y_m": 15}
TRUCK = {"x_m": 0, "y_m": 11, "kind": "truck"}


def trace(base, overrides, blocks=1, steps=1):
    """(loss in dB, distance in m, Sight) of the first RSU, each as [receiver, step]."""
    setup = build(base, overrides).setup
    deployment = setup.deployment
    sampler = ChannelSampler(
        setup.world, setup.channel, deployment.radio, deployment.codebook, setup.seed
    )
    parts = []
    for block in range(blocks):
        stretch, found = sampler.block(block * steps, steps).traced[0]
        loss_db, distance_m = np.full((2, *stretch.wanted.shape), np.nan)
        loss_db.flat[found.paths["link"]] = -20 * np.log10(np.abs(found.paths["gain"]))
        distance_m.flat[found.paths["link"]] = found.paths["delay_s"] * 299_792_458
        parts.append((loss_db, distance_m, found.sight))
    return [np.hstack(arrays) for arrays in zip(*parts, strict=True)]


def one_link(vehicles, **overrides):
    overrides = {
        "channel": MEANS,
        "mobility.vehicles": vehicles,
        "served.kinds": ["car"],
    } | overrides
    return [array.item() for array in trace(PARKED, overrides)]


def urban_db(distance_m, carrier_ghz=28):
    return 38.77 + 16.7 * np.log10(distance_m) + 18.2 * np.log10(carrier_ghz)


def test_clear_links_follow_table_6_2_1_1():
    distance_m = np.hypot(20, 3.4)
    assert one_link([CAR]) == pytest.approx([urban_db(distance_m), distance_m, Sight.CLEAR])
    highway_db = one_link([CAR], channel=MEANS | {"environment": "highway"})[0]
    assert highway_db == pytest.approx(32.4 + 20 * np.log10(distance_m * 28))
    oxygen_db = one_link([CAR], **{"radio.carrier_ghz": 60})[0] - urban_db(distance_m, 60)
    assert oxygen_db == pytest.approx(15 * distance_m / 1000, abs=1e-4)


@pytest.mark.parametrize(
    ("rsu", "extra_db"),
    [
        ({"height_m": 5}, 5),
        ({"height_m": 3}, 9),
        ({"y_m": -985, "reach_m": 1100}, 5 + 15 * 3 - 41),
    ],
)
def test_a_truck_adds_its_loss_by_height_and_distance(rsu, extra_db):
    loss_db, distance_m, sight = one_link([CAR, TRUCK], rsus=[rsu])
    assert sight == Sight.VEHICLE
    assert loss_db - urban_db(distance_m) == pytest.approx(extra_db, abs=1e-3)


def test_states_are_the_ray_tracers_and_a_building_has_its_own_formula():
    street = {"rsus": [{"y_m": -18, "height_m": 3, "reach_m": 60}], "buildings.gap_m": 6}
    street |= {
        "mobility.lanes_per_direction": 2,
        "buildings.depth_m": 1,
        "mobility.mix": {"car": 1, "truck": 1},
    }
    loss_db, distance_m, sight = trace(STREET, street | {"channel": MEANS}, steps=200)
    assert np.array_equal(sight, trace(STREET, street | {"channel.max_depth": 0}, steps=200)[2])
    assert set(sight.ravel()) == set(Sight)
    hidden = sight == Sight.BUILDING
    expected_db = 36.85 + 30 * np.log10(distance_m[hidden]) + 18.9 * np.log10(28)
    assert loss_db[hidden] == pytest.approx(expected_db)


def convoy(others=(), blocks=1, steps=1, **overrides):
    """The loss above the urban formula of 1,000 cars that share one place and move 1 m a step."""
    mobility = {"kind": "listed", "speed_kmh": 36, "vehicles": [CAR] * 1000 + list(others)}
    overrides |= {"mobility": mobility, "served.kinds": ["car"], "duration_s": 5}
    overrides |= {"channel": {"kind": "statistical", "step_ms": 100}}
    loss_db, distance_m, _ = trace(PARKED, overrides, blocks, steps)
    return loss_db - urban_db(distance_m)


def test_shadowing_has_3_db_and_decorrelates_over_10_m_across_blocks():
    shadow_db = convoy(blocks=5, steps=8)
    assert shadow_db.std() == pytest.approx(3, rel=0.04) and abs(shadow_db.mean()) < 0.2
    for moved_m in (1, 10, 20):
        both = shadow_db[:, moved_m:].ravel(), shadow_db[:, :-moved_m].ravel()
        assert np.corrcoef(*both)[0, 1] == pytest.approx(np.exp(-moved_m / 10), abs=0.04)


def test_a_blockers_loss_is_normal_in_db_cut_at_zero_and_steady():
    extra_db = (convoy([TRUCK], steps=1) - convoy(steps=1))[:, 0]
    assert np.quantile(extra_db, [0.05, 0.5, 0.8413]) == pytest.approx([0, 5, 9], abs=0.4)
    parked = {"channel": "statistical", "mobility.vehicles": [CAR, TRUCK], "served.kinds": ["car"]}
    assert np.ptp(trace(PARKED, parked, blocks=2, steps=5)[0]) < 1e-4


@pytest.mark.parametrize(
    ("overrides", "reason"),
    [({"rsus.0.height_m": 25}, "below 10 m"), ({"channel.environment": "highway"}, "has none")],
)
def test_settings_outside_the_model_are_refused(overrides, reason):
    with pytest.raises(InputError, match=reason):
        build(STREET, {"channel": "statistical"} | overrides)
