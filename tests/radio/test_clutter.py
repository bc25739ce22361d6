"""Screens, rough walls, poles, launched reflections and trees, each against independent truth."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.integrate import dblquad
from scipy.special import fresnel, hankel2, jv
from tracer_kit import CONCRETE, WAVELENGTH_M, K, block, field, trace

from netsim.base.units import to_db
from netsim.radio.materials import foliage_db_per_m
from netsim.radio.paths import Event

SCREENS = {"clearance_m": 0.2}
FREE = WAVELENGTH_M / (4 * np.pi)  # the field at 1 m


def direct_loss_db(source, target, boxes, clutter=SCREENS):
    """Of all that arrives with the straight ray's delay."""
    (paths,) = trace(source, target, boxes=boxes, clutter=clutter, max_depth=1)
    length_m = np.linalg.norm(np.subtract(target, source))
    straight = paths[np.isclose(paths["delay_s"] * 299_792_458, length_m, atol=1e-7, rtol=0)]
    return -to_db(abs(field(straight) * length_m / FREE) ** 2)


@pytest.mark.parametrize("above_m", [-0.3, -0.1, 0, 0.1, 0.5, 1.5])
def test_one_edge_of_a_thin_screen_loses_what_fresnel_s_integral_gives(above_m):
    wall = 12, 0, 0, 0.001, 4000, 5 + above_m
    sine, cosine = fresnel(above_m * np.sqrt(2 / WAVELENGTH_M * (1 / 12 + 1 / 18)))
    expected_db = -to_db(((0.5 - cosine) ** 2 + (0.5 - sine) ** 2) / 2)
    found_db = direct_loss_db((0, 0, 5), (30, 0, 5), [wall], {"clearance_m": 0})
    # In the light the integral ripples about zero, which P.526 leaves out.
    assert found_db == pytest.approx(max(expected_db, 0), abs=0.3)


@pytest.mark.parametrize(("at_m", "aside_m"), [(15, 0), (5, 0.4), (22, -0.6)])
def test_a_thin_screen_loses_what_tr_38901_s_model_b_gives(at_m, aside_m):
    def shaded(off_m):
        detour_m = np.hypot(at_m, off_m) + np.hypot(30 - at_m, off_m) - 30
        return np.arctan(np.pi / 2 * np.sqrt(np.pi / WAVELENGTH_M * detour_m)) / np.pi

    covered = (shaded(1.3) + shaded(1.4)) * (shaded(1.1 - aside_m) + shaded(1.1 + aside_m))
    found_db = direct_loss_db((0, 0, 1.6), (30, 0, 1.6), [(at_m, aside_m, 0, 0.001, 2.2, 2.9)])
    assert found_db == pytest.approx(-20 * np.log10(1 - covered), abs=0.5)


def test_a_van_s_shadow_is_lit_from_over_under_and_round_it():
    (paths,) = trace((0, 0, 1.6), (30, 0, 1.6), boxes=[(10, 0, 0, 6, 2, 3)], clutter=SCREENS)
    bent = paths[paths["events"] == Event.DIFFRACTION]
    edges_m = (0, 0, 1.6) + bent["departure"] * bent["first_leg_m"][:, None]
    expected_m = [(7, 0, 3), (7, 0, 0.2), (7, 1, 1.6), (7, -1, 1.6)]  # nearest the nearer antenna
    np.testing.assert_allclose(edges_m, expected_m, atol=1e-4)
    back_m = (30, 0, 1.6) + bent["arrival"] * bent["last_leg_m"][:, None]
    np.testing.assert_allclose(back_m, expected_m, atol=1e-4)


def test_the_ground_s_ray_passes_under_a_vehicle_that_has_the_room():
    def bounced(**clutter):
        boxes = [(30, 0, 0, 5, 2.5, 3.8)] * bool(clutter)
        (paths,) = trace((0, 0, 1), (60, 0, 1), boxes=boxes, clutter=clutter, own_body=False)
        return np.abs(paths["gain"][paths["events"] == Event.REFLECTION]).sum()

    assert bounced(clearance_m=0.6) == pytest.approx(bounced(), rel=1e-3)
    assert 0.3 * bounced() < bounced(clearance_m=0.2) < 0.9 * bounced()
    assert bounced(clearance_m=0) < 0.01 * bounced()


@pytest.mark.parametrize("heading_rad", [0, 0.3, np.pi / 2])
def test_the_loss_has_no_step_as_a_truck_drives_through_the_line(heading_rad):
    losses_db = [
        direct_loss_db((0, 0, 4), (25, 0, 1.6), [(17, y_m, heading_rad, 12, 2.5, 3.8)])
        for y_m in np.arange(-7, 0, 0.01)
    ]
    assert losses_db[0] == pytest.approx(0, abs=1e-4)
    assert max(losses_db) > 12
    assert np.abs(np.diff(losses_db)).max() < 1  # a knife edge 2 m from the car gives 0.9 dB a cm


@given(
    st.lists(
        st.tuples(st.floats(7, 43), st.floats(-3, 3), st.floats(0, 3.2), st.floats(1, 4)),
        min_size=1,
        max_size=4,
    ),
    st.floats(0.5, 6),
)
def test_screens_are_reciprocal_and_take_something_but_never_everything(vehicles, height_m):
    boxes = [(x_m, y_m, heading, 12, 2.5, top_m) for x_m, y_m, heading, top_m in vehicles]
    ends = (0, 0, height_m), (50, 0.3, 1.6)
    there_db, back_db = direct_loss_db(*ends, boxes), direct_loss_db(*ends[::-1], boxes)
    assert -1e-4 < there_db < 45 * len(boxes)
    assert there_db == pytest.approx(back_db, abs=0.01)


def test_a_vehicle_behind_an_antenna_takes_nothing():
    boxes = [(-7, 0, 0, 12, 2.5, 3.8), (37, 0, 0.1, 12, 2.5, 3.8)]
    assert direct_loss_db((0, 0, 1.6), (30, 0, 1.6), boxes) == pytest.approx(0, abs=1e-4)


def test_a_rough_wall_scatters_by_lambert_s_law_what_its_mirror_image_loses():
    source, target, wall = np.array([0, 0, 5]), np.array([30, 4, 1.5]), block(-20, 25, 50, 40, 24)
    options = {"max_depth": 1, "diffraction": False}
    (smooth,) = trace(source, target, [wall], **options)
    (rough,) = trace(source, target, [wall], clutter={"scattering": 0.6}, **options)
    mirrored = [paths[paths["departure"][:, 1] > 0.5][0]["gain"] for paths in (smooth, rough)]
    assert mirrored[1] == pytest.approx(0.8 * mirrored[0], rel=1e-5)

    def per_m2(z_m, x_m):
        there, on = np.array([x_m, 25, z_m]) - source, target - [x_m, 25, z_m]
        there_m, on_m = np.linalg.norm(there), np.linalg.norm(on)
        cosine = there[1] / there_m
        root = np.sqrt(CONCRETE - 1 + cosine**2)
        te = abs((cosine - root) / (cosine + root)) ** 2
        tm = abs((CONCRETE * cosine - root) / (CONCRETE * cosine + root)) ** 2
        across = np.cross(there, [0, 1, 0])
        upward = np.cross(np.cross([0, 0, 1], there), there)
        share = (across @ upward) ** 2 / (across @ across * (upward @ upward) + 1e-30)
        reflected = share * te + (1 - share) * tm
        return 0.36 * reflected * cosine / there_m**2 * (-on[1] / on_m) / (np.pi * on_m**2)

    scattered = np.abs(rough["gain"][rough["events"] == Event.ROUGH_WALL]) ** 2
    expected = FREE**2 * dblquad(per_m2, -20, 50, 0, 24, epsrel=1e-3, epsabs=0)[0]
    assert scattered.sum() == pytest.approx(expected, rel=0.07)


def test_no_tile_scatters_from_the_shade_or_through_a_building():
    wall, screen = block(-20, 25, 50, 40), block(-200, 10, 200, 12, 100)
    for target in (30, 4, 1.5), (30, 18, 1.5):
        (paths,) = trace((0, 0, 5), target, [wall, screen], clutter={"scattering": 0.5})
        tiles = paths[paths["events"] == Event.ROUGH_WALL]
        assert (len(tiles) > 0) == (target[1] < 10)
        np.testing.assert_allclose(tiles["departure"][:, 1] * tiles["first_leg_m"], 10, atol=0.01)


def test_the_field_is_continuous_where_a_rough_wall_s_reflection_ends():
    targets = [(40 + off_m, 0, 5) for off_m in (-1e-3, 1e-3)]
    found = trace(
        (0, 0, 5), targets, [block(20, 10, 300, 90)], (), {"scattering": 0.7}, max_depth=1
    )
    assert [np.count_nonzero(paths["events"] == Event.REFLECTION) for paths in found] == [1, 2]
    walls = [field(paths[paths["departure"][:, 1] > 0.4]) for paths in found]
    assert abs(walls[0]) == pytest.approx(abs(walls[1]), rel=0.05)


@pytest.mark.parametrize("turn_deg", [40, 90, 170])
def test_a_pole_scatters_as_the_exact_series_for_a_metal_cylinder(turn_deg):
    turn_rad, radius_m = np.radians(turn_deg), 0.075
    target = 40 + 25 * np.cos(turn_rad), 25 * np.sin(turn_rad), 4
    (paths,) = trace((0, 0, 4), target, clutter={"poles_m": np.array([[40, 0, 8, radius_m]])})
    (scattered,) = paths[paths["events"] == Event.POLE]
    orders, size = np.arange(-80, 81), K * radius_m
    pattern = np.sum(jv(orders, size) / hankel2(orders, size) * np.exp(1j * orders * turn_rad))
    expected = FREE * abs(pattern) * np.sqrt(2 / (np.pi * K) / (40 * 25 * 65))
    assert to_db(abs(scattered["gain"] / expected) ** 2) == pytest.approx(0, abs=0.7)


def test_a_ray_that_would_meet_a_pole_above_its_top_is_not_scattered():
    poles_m = np.array([[20, 9, 3, 0.075]])
    low, high = trace((0, 0, 4), [(40, 0, 1.5), (40, 0, 2.5)], clutter={"poles_m": poles_m})
    assert (Event.POLE in low["events"], Event.POLE in high["events"]) == (True, False)


def test_launching_finds_each_chain_of_walls_that_the_image_method_finds():
    blocks = [block(x_m, y_m, x_m + 80, y_m + 80) for x_m in (-90, 10) for y_m in (-90, 10)]
    rng = np.random.default_rng(3)
    targets = np.column_stack([rng.uniform(-9, 9, 40), rng.uniform(20, 70, 40), np.full(40, 1.5)])
    common = {"source": (-50, -3, 8), "targets": targets, "buildings": blocks, "diffraction": False}
    launched, deep = trace(**common, clutter={"extra_depth": 2}), trace(**common, max_depth=4)
    count = 0
    for ours, theirs in zip(launched, deep, strict=True):
        # Launched routes have no bounce off the ground.
        ours, theirs = (p[(p["events"] > 11) & (p["arrival"][:, 2] > 0)] for p in (ours, theirs))
        ours, theirs = np.sort(ours, order="delay_s"), np.sort(theirs, order="delay_s")
        np.testing.assert_allclose(ours["gain"], theirs["gain"], rtol=1e-5)
        count += len(ours)
    assert count > 30


def test_trees_take_p833_s_loss_for_the_length_inside_their_crowns():
    crowns_m = np.array([[10, 0, 9, 3, 3], [30, 1.8, 9, 3, 3], [50, 0, 30, 6, 3], [99, 0, 9, 3, 3]])
    clutter = {"crowns_m": crowns_m, "foliage_db_per_m": 2.0, "foliage_most_db": 30.0}
    # Through the middle of one, a chord of the next, beneath the third, and short of the last.
    expected_db = 30 * (1 - np.exp(-2 * (6 + 4.8) / 30))
    assert direct_loss_db((0, 0, 6), (60, 0, 6), [], clutter) == pytest.approx(
        expected_db, abs=0.02
    )
    inside_db = 30 * (1 - np.exp(-2 * 4 / 30))
    assert direct_loss_db((9, 0, 6), (20, 0, 6), [], clutter) == pytest.approx(inside_db, abs=0.02)
    assert foliage_db_per_m(28e9) == pytest.approx(1.16, abs=0.005)


def test_an_antenna_inside_a_vehicle_gets_next_to_nothing_and_no_path_without_a_direction():
    (paths,) = trace((0, 0, 1.6), (30, 0, 1.6), boxes=[(30, 0, 0, 12, 2.5, 3.8)], clutter=SCREENS)
    assert np.isfinite(paths["arrival"]).all()
    assert np.abs(paths["gain"]).sum() < 1e-3 * FREE / 30
