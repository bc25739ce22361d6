import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import modfresnelm
from tracer_kit import CARRIER_HZ, CONCRETE, WAVELENGTH_M, K, block, field, trace

from netsim import InputError, load_scenario
from netsim.base.units import LIGHT_MPS, to_db
from netsim.radio.block import ChannelSampler
from netsim.radio.materials import oxygen_db_per_km, permittivity
from netsim.scenario.model import ScenarioModel
from netsim.world.buildings.base import Building


def test_open_ground_is_the_two_ray_model():
    (paths,) = trace((0, 0, 5), (30, 40, 1.5))
    direct_m, bounced_m = np.hypot(50, 3.5), np.hypot(50, 6.5)
    cosine = 6.5 / bounced_m
    root = np.sqrt(CONCRETE - 1 + cosine**2)
    tm = (CONCRETE * cosine - root) / (CONCRETE * cosine + root)
    np.testing.assert_allclose(paths["delay_s"] * LIGHT_MPS, [direct_m, bounced_m])
    expected = WAVELENGTH_M / (4 * np.pi) * np.array([1 / direct_m, tm / bounced_m])
    np.testing.assert_allclose(paths["gain"], expected, rtol=1e-5)


@pytest.mark.parametrize("depth", [0, 1, 2, 3, 4])
def test_a_canyon_has_the_images_of_a_waveguide(depth):
    walls = [block(-500, 6, 500, 20), block(-500, -20, 500, -6)]
    (paths,) = trace((0, -4, 5), (40, 1, 1.5), walls, max_depth=depth, diffraction=False)
    lengths_m = [
        np.linalg.norm([40, 12 * n + (-1) ** n * -4 - 1, 6.5 if ground else 3.5])
        for n, ground in itertools.product(range(-depth, depth + 1), (0, 1))
        if abs(n) + ground <= depth
    ]
    np.testing.assert_allclose(np.sort(paths["delay_s"]) * LIGHT_MPS, np.sort(lengths_m))


def textbook_utd(source_rad, target_rad, near_m, far_m, sign, n=1.5):
    """A perfectly conducting wedge at right angles to the ray; `sign` is −1 soft, +1 hard."""
    reduced_m = near_m * far_m / (near_m + far_m)

    def term(beta, side):
        turns = round((beta + side * np.pi) / (2 * np.pi * n))
        x = K * reduced_m * 2 * np.cos((2 * np.pi * n * turns - beta) / 2) ** 2
        transition = 2j * np.sqrt(x) * np.exp(1j * x) * modfresnelm(np.sqrt(x))[0]
        return transition / np.tan((np.pi + side * beta) / (2 * n))

    terms = [
        term(target_rad + s * source_rad, 1) + term(target_rad + s * source_rad, -1)
        for s in (-1, 1)
    ]
    d = -np.exp(-0.25j * np.pi) / (2 * n * np.sqrt(2 * np.pi * K)) * (terms[0] + sign * terms[1])
    return WAVELENGTH_M / (4 * np.pi) * d / np.sqrt(near_m * far_m * (near_m + far_m))


@given(source_deg=st.floats(3, 175), target_deg=st.floats(10, 265), far_m=st.floats(2, 30))
def test_a_metal_corner_matches_textbook_utd(source_deg, target_deg, far_m):
    source_rad, target_rad = np.radians([source_deg, target_deg + 0.0123])
    ends = [(r * np.cos(a), r * np.sin(a), 5) for r, a in ((20, source_rad), (far_m, target_rad))]
    (paths,) = trace(*ends, [block(0, -90, 90, 0, 500, "metal")], max_depth=1)
    (bent,) = paths[(paths["events"] == 2) & np.isclose(paths["first_leg_m"], 20)]
    assert bent["gain"] == pytest.approx(
        textbook_utd(source_rad, target_rad, 20, far_m, -1), rel=2e-3
    )


def test_a_metal_eave_matches_textbook_utd_for_the_hard_polarisation():
    (paths,) = trace((-30, 0, 12), (3, 0, 4), [block(-90, -90, 0, 90, 10, "metal")], max_depth=1)
    (bent,) = paths[(paths["events"] == 2) & np.isclose(paths["last_leg_m"], np.hypot(3, 6))]
    angles_rad = np.arctan2(2, 30), np.pi + np.arctan2(6, 3)
    expected = textbook_utd(*angles_rad, np.hypot(30, 2), np.hypot(3, 6), 1)
    assert bent["gain"] == pytest.approx(expected, rel=2e-3)


@pytest.mark.parametrize("material", ["metal", "concrete"])
@pytest.mark.parametrize("boundary", [(15, -5), (15, 5)], ids=["shadow", "reflection"])
def test_the_field_does_not_jump_at_a_boundary(material, boundary):
    corner = [block(-90, -90, 0, 0, 60, material)]
    targets = [(boundary[0], boundary[1] + dy_m, 11) for dy_m in (-1e-5, 1e-5)]
    sides = trace((-30, 10, 20), targets, corner, max_depth=1)
    assert len(sides[0]) != len(sides[1])
    near = [paths[paths["delay_s"] * LIGHT_MPS < 49] for paths in sides]
    phases = [np.exp(2j * np.pi * CARRIER_HZ * paths["delay_s"].max()) for paths in near]
    free_space = WAVELENGTH_M / (4 * np.pi * 48)
    assert abs(field(near[0]) * phases[0] - field(near[1]) * phases[1]) < 0.01 * free_space


def random_town(rng):
    def turned(corners):
        angle = rng.uniform(0, 7)
        return corners @ [[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]]

    ell = np.array([[-6, -6], [6, -6], [6, 0], [0, 0], [0, 6], [-6, 6]], float)
    spots = [(-22, 14), (0, 16), (22, 14), (-12, -15), (14, -15)]
    buildings = [Building((turned(ell) + spot,), rng.uniform(3, 20), "concrete") for spot in spots]
    boxes = [(x, rng.uniform(-1, 1), rng.uniform(-0.4, 0.4), 9, 2.5, 3.5) for x in (-9, 8)]
    ends = [(side * rng.uniform(16, 30), rng.uniform(-4, 4), rng.uniform(1, 6)) for side in (-1, 1)]
    return ends, buildings, boxes


def signature(paths):
    return np.sort(paths, order="delay_s")


@given(seed=st.integers(0, 10**6), depth=st.sampled_from([2, 3]))
def test_paths_are_reciprocal(seed, depth):
    (a, b), buildings, boxes = random_town(np.random.default_rng(seed))
    there, back = (trace(*ends, buildings, boxes, max_depth=depth)[0] for ends in ((a, b), (b, a)))
    for path in there[np.argsort(-np.abs(there["gain"]))[:30]]:
        twins = back[np.abs(back["delay_s"] - path["delay_s"]) < 1e-15]
        assert np.abs(twins["departure"] - path["arrival"]).max(axis=1).min() < 1e-5
        if "2" not in str(path["events"]):
            assert np.abs(twins["gain"] - path["gain"]).min() < 1e-4 * abs(path["gain"])


@given(seed=st.integers(0, 10**6))
def test_utm_coordinates_and_winding_change_nothing(seed):
    (a, b), buildings, boxes = random_town(np.random.default_rng(seed))
    shift = np.array([646_000.0, 5_493_000.0, 0])
    moved = [
        building._replace(rings_m=(building.rings_m[0][::-1] + shift[:2],))
        for building in buildings
    ]
    (here,) = trace(a, b, buildings, boxes)
    (there,) = trace(a + shift, b + shift, moved, np.array(boxes) + np.pad(shift, (0, 3)))
    np.testing.assert_allclose(signature(here)["gain"], signature(there)["gain"], rtol=1e-3)


@given(seed=st.integers(0, 10**6))
def test_pruning_keeps_the_strongest_paths(seed):
    ends, buildings, boxes = random_town(np.random.default_rng(seed))
    (every,), (kept,) = (
        trace(*ends, buildings, boxes, **o) for o in ({}, {"max_paths": 25, "floor_db": 40})
    )
    strongest = np.sort(np.abs(every["gain"]))[::-1][:25]
    clear_of_floor = strongest[strongest > strongest[:1].sum() * 10 ** (-37 / 20)]
    np.testing.assert_allclose(
        np.sort(np.abs(kept["gain"]))[::-1][: len(clear_of_floor)], clear_of_floor
    )


def test_a_courtyard_is_open_inside_and_closed_from_outside():
    outer, inner = block(-20, -20, 20, 20).rings_m[0], block(-10, -10, 10, 10).rings_m[0]
    yard = [Building((outer, inner), 30.0, "concrete")]
    inside, outside = trace(
        (1, 2, 5), [(4, -3, 2), (40, 0, 2)], yard, max_depth=1, diffraction=False
    )
    assert sorted(inside["events"]) == [0, 1, 1, 1, 1, 1]
    assert len(outside) == 0


def raised(building, min_height_m):
    return building._replace(min_height_m=min_height_m)


def test_a_ceiling_and_the_ground_make_a_waveguide():
    ceiling = raised(block(-500, -500, 500, 500, 9), 8)
    (paths,) = trace((0, 0, 5), (40, 0, 1.5), [ceiling], diffraction=False)
    images_m = np.array([5, -5, 11, -11, 21])
    np.testing.assert_allclose(
        np.sort(paths["delay_s"]) * LIGHT_MPS, np.sort(np.hypot(40, images_m - 1.5))
    )


def test_a_bridge_blocks_only_at_its_own_level_and_hides_no_wall_behind_it():
    bridges = [raised(block(x_m, -5, x_m + 4, 5, 12), 6) for x_m in (10, 26)]
    scene = [*bridges, block(40, -3, 50, 3, 8)]
    under, behind = trace(
        (0, 0, 5), [(20, 0, 2), (20, 0, 11)], scene, max_depth=1, diffraction=False
    )
    np.testing.assert_allclose(
        np.sort(under["delay_s"]) * LIGHT_MPS, np.hypot([20, 20, 60], [3, 7, 3])
    )
    assert 0 not in behind["events"]
    (down,) = trace((0, 0, 13), (20, 0, 2), scene, max_depth=0)
    assert len(down) == 0


@given(seed=st.integers(0, 10**6))
def test_a_raised_building_gives_the_same_paths_upside_down(seed):
    rng = np.random.default_rng(seed)
    _, buildings, _ = random_town(rng)
    sizes_m = rng.uniform(2, 10, len(buildings))
    town = [
        b._replace(min_height_m=1000 - s, height_m=1000 + s)
        for b, s in zip(buildings, sizes_m, strict=True)
    ]
    ends = np.array(
        [(side * rng.uniform(5, 30), rng.uniform(-4, 4), rng.uniform(-15, 15)) for side in (-1, 1)]
    )
    above, below = (trace(*(ends * [1, 1, up] + [0, 0, 1000]), town)[0] for up in (1, -1))
    above, below = (signature(p[p["delay_s"] * LIGHT_MPS < 1000]) for p in (above, below))
    np.testing.assert_allclose(above["delay_s"], below["delay_s"])
    np.testing.assert_allclose(np.abs(above["gain"]), np.abs(below["gain"]), rtol=1e-3)


def test_a_truck_blocks_and_only_diffraction_gets_past():
    ends, truck = ((0, -5, 5), (0, 2, 1.6)), [(0, -1.75, 0, 12, 2.5, 3.8)]
    assert len(trace(*ends, boxes=truck, diffraction=False)[0]) == 0
    (paths,) = trace(*ends, boxes=truck)
    assert (
        -50
        < to_db(np.sum(np.abs(paths["gain"]) ** 2) * (4 * np.pi * 7.8 / WAVELENGTH_M) ** 2)
        < -15
    )


def best_snrs_db(**channel):
    built = ScenarioModel(load_scenario("urban_canyon", {"channel": channel, "duration_s": 1}))
    deployment = built.deployment
    sampler = ChannelSampler(
        built.world(7), built.scenario.channel, deployment.radio, deployment.codebook, 7
    )
    found = sampler.block(0, 200)
    found.find_best_pairs()
    return to_db(found.channels["best_snr"][found.channels["in_reach"]])


def test_following_routes_between_searches_is_close_to_searching_at_every_step():
    everything = {"max_paths": 256, "floor_db": 70}
    errors_db = np.abs(best_snrs_db(**everything) - best_snrs_db(search_ms=0, **everything))
    assert np.median(errors_db) < 0.01
    assert np.percentile(errors_db, 99) < 0.3


# The weak tiles that are dropped would add fading, but next to no power.
@pytest.mark.parametrize(("scattering", "median_db", "rare_db"), [(0, 0.05, 1), (0.4, 0.1, 1.5)])
def test_the_paths_that_the_defaults_drop_matter_little(scattering, median_db, rare_db):
    full_db = best_snrs_db(search_ms=0, max_paths=256, floor_db=70, scattering=scattering)
    errors_db = best_snrs_db(scattering=scattering) - full_db
    assert abs(errors_db.mean()) < 0.1
    assert np.median(np.abs(errors_db)) < median_db
    assert np.percentile(np.abs(errors_db), 99) < rare_db


def test_materials_and_oxygen_follow_their_tables():
    assert pytest.approx(5.24 - 17.98j * 0.0462 * 28**0.7822 / 28, rel=1e-4) == CONCRETE
    assert [oxygen_db_per_km(f * 1e9) for f in (28, 60, 60.5, 70)] == [0, 15, 14.8, 0]
    with pytest.raises(InputError, match="brick from 1 to 40 GHz"):
        permittivity("brick", 60e9)


def test_the_paths_do_not_depend_on_how_time_is_cut_into_blocks():
    built = ScenarioModel(load_scenario("urban_canyon", {"duration_s": 2, "rsus.0.reach_m": 40}))
    parts = built.scenario.channel, built.deployment.radio, built.deployment.codebook

    def paths_by_link(steps):
        sampler, found = ChannelSampler(built.world(3), *parts, 3), {}
        for first in range(0, 400, steps):
            ((stretch, (paths, _)),) = sampler.block(first, steps).traced
            rows, offsets = np.divmod(paths["link"], steps)
            links = zip(stretch.vehicles[stretch.receivers[rows]], first + offsets, strict=True)
            for link, gain in zip(links, paths["gain"], strict=True):
                found.setdefault(link, []).append(gain)
        return found

    assert paths_by_link(20) == paths_by_link(400)
