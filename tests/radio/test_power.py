from typing import ClassVar

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from timelines import PARKED

from netsim import load_scenario
from netsim.base.units import LIGHT_MPS, from_db, to_db
from netsim.radio.antennas.codebook import Codebook
from netsim.radio.antennas.gaussian import Gaussian
from netsim.radio.antennas.planar import Planar
from netsim.radio.block import ChannelBlock, ChannelSampler, Traced
from netsim.radio.paths import PATH, PathSet, unit_vectors
from netsim.radio.phy.cqi import Cqi, quantised_db
from netsim.radio.power import pair_snr, sweep_snrs
from netsim.scenario.model import ScenarioModel

TILTED = {
    "rsus": [{"azimuth_deg": 70, "downtilt_deg": 12}],
    "mobility.vehicles.0.heading_deg": 25,
    "rsu_antenna": {"columns": 8, "rows": 2, "element": "3gpp"},
    "vehicle_antenna": {"columns": 3, "rows": 2, "panels_deg": [0, 180], "element": "3gpp"},
}


def medium_of(overrides):
    built = ScenarioModel(load_scenario(PARKED, overrides))
    deployment = built.deployment
    return ChannelSampler(
        built.world(0), built.scenario.channel, deployment.radio, deployment.codebook, 0
    )


class Scattered:
    """Random paths through the product's antennas, and the same by the textbook."""

    sampler: ClassVar = None

    def __init__(self, seed, count):
        sampler = Scattered.sampler = Scattered.sampler or medium_of(TILTED)
        rng, self.radio, self.codebook = (
            np.random.default_rng(seed),
            sampler.radio,
            sampler.codebook,
        )
        paths = self.paths = np.zeros(count, PATH)
        paths["gain"] = 1e-5 * rng.lognormal(0, 1, count) * np.exp(7j * rng.random(count))
        paths["delay_s"] = 1e-7 + rng.exponential(rng.choice([1e-11, 2e-9, 2e-8]), count)
        for end in ("departure", "arrival"):
            paths[end] = unit_vectors(rng.uniform(-4, 4, count), rng.uniform(1, 2, count))
        found = PathSet(paths, np.zeros((1, 1), np.int8))
        self.block = ChannelBlock(
            [Traced(sampler.stretches(0, 1)[0], found)], self.radio, self.codebook
        )
        self.channel = self.block.channels[0, 0]

    def response(self, end, beam, directions, yaw_deg, tilt_deg):
        antenna = (self.codebook.rsu, self.codebook.vehicle)[end].antenna
        shape = list(antenna.patterns())[beam]
        yaw = np.radians(yaw_deg + antenna.panels_deg[int(shape.beam["panel_row"]) // 6])
        tilt = np.radians(tilt_deg)
        turn = np.array([[np.cos(yaw), np.sin(yaw), 0], [-np.sin(yaw), np.cos(yaw), 0], [0, 0, 1]])
        lean = np.array(
            [[np.cos(tilt), 0, -np.sin(tilt)], [0, 1, 0], [np.sin(tilt), 0, np.cos(tilt)]]
        )
        x, y, z = lean @ turn @ directions.T.astype(float)
        zenith_deg, azimuth_deg = np.degrees(np.arccos(z)), np.degrees(np.arctan2(y, x))
        element_db = 8 - np.minimum(
            30, 12 * ((zenith_deg - 90) / 65) ** 2 + 12 * (azimuth_deg / 65) ** 2
        )
        row, column = (i.ravel() - i.mean() for i in np.indices(shape.weights.shape))
        steering = np.exp(1j * np.pi * (np.outer(y, column) + np.outer(z, row)))
        return 10 ** (element_db / 20) * (steering @ shape.weights.ravel())

    def snr_by_taps(self, rsu_beam, vehicle_beam):
        paths = self.paths
        gains = paths["gain"] * np.exp(-2j * np.pi * self.radio.carrier_hz * paths["delay_s"])
        gains *= self.response(0, rsu_beam, paths["departure"], 70, 12)
        gains *= self.response(1, vehicle_beam, paths["arrival"], 25, 0)
        taps = (
            np.sinc(np.arange(-4000, 4000)[:, None] - self.radio.bandwidth_hz * paths["delay_s"])
            @ gains
        )
        return np.sum(np.abs(taps) ** 2) * from_db(15 + 174 - 7) / 400e6


@given(
    seed=st.integers(0, 10**6),
    count=st.integers(1, 40),
    rsu=st.integers(0, 27),
    vehicle=st.integers(0, 15),
)
def test_wideband_power_is_the_energy_of_the_taps(seed, count, rsu, vehicle):
    link = Scattered(seed, count)
    expected = link.snr_by_taps(rsu, vehicle)
    assert pair_snr(link.block.arrays, link.channel, rsu, vehicle) == pytest.approx(
        expected, rel=3e-3
    )


@given(seed=st.integers(0, 10**6), count=st.integers(1, 40))
def test_the_best_pair_is_the_best_of_all_pairs(seed, count):
    link = Scattered(seed, count)
    codebook = link.codebook
    pairs = codebook.cross(range(len(codebook.rsu)), range(len(codebook.vehicle)))
    snrs = np.empty(len(pairs))
    sweep_snrs(link.block.arrays, link.channel, pairs, snrs, np.empty(0, complex))
    link.block.find_best_pairs()
    narrow = (codebook.rsu.level[pairs[:, 0]] == 0) & (codebook.vehicle.level[pairs[:, 1]] == 0)
    best = pair_snr(
        link.block.arrays,
        link.channel,
        int(link.channel["best_rsu_beam"]),
        int(link.channel["best_vehicle_beam"]),
    )
    assert [link.channel["best_snr"], best] == pytest.approx([snrs.max()] * 2, rel=1e-5)
    assert link.channel["narrow_snr"] == pytest.approx(snrs[narrow].max(), rel=1e-5)


@pytest.mark.parametrize("carrier_ghz, oxygen_db_per_m", [(28, 0), (60, 0.015)])
def test_steered_arrays_meet_the_link_budget(carrier_ghz, oxygen_db_per_m):
    channel = {"kind": "ray_traced", "max_depth": 0}
    sampler = medium_of(
        {"channel": channel, "radio.carrier_ghz": carrier_ghz, "rsu_antenna.columns": 16}
    )
    distance_m, rise = np.linalg.norm([4, 20, 3.4]), np.arctan2(3.4, np.hypot(4, 20))
    rsu = sampler.codebook.rsu.steer(np.arctan2(-4, 20), np.pi / 2 + rise)
    vehicle = sampler.codebook.vehicle.steer(np.arctan2(-20, -4), np.pi / 2 - rise)
    found = sampler.block(0, 1)
    loss_db = 20 * np.log10(4 * np.pi * distance_m * carrier_ghz * 1e9 / LIGHT_MPS)
    budget_db = (
        15 + to_db(32 * 8) - loss_db - oxygen_db_per_m * distance_m - (-174 + to_db(400e6) + 7)
    )
    assert to_db(
        pair_snr(found.arrays, found.channels[0, 0], rsu.number, vehicle.number)
    ) == pytest.approx(budget_db, abs=0.02)


@pytest.mark.parametrize("offset", [True, False])
def test_each_dft_level_conserves_power(offset):
    beams = Codebook(Planar(columns=16, half_bin_offset=offset), Planar()).rsu
    gains = from_db(beams.gains_db(np.linspace(-3, 3, 50), np.linspace(0.5, 2.5, 50)))
    for level, elements in enumerate((32, 16, 8)):
        np.testing.assert_allclose(gains[:, beams.beams(level)].sum(axis=1), elements, rtol=1e-4)


def test_nearest_beams_are_neighbours_and_children():
    beams = Codebook(Planar(columns=16, rows=1), Planar()).rsu
    assert beams.nearest(5, 3)[0] == 5
    assert set(beams.nearest(5, 3)) == {4, 5, 6}
    assert set(beams.nearest(int(beams.beams(1)[3]), 2, level=0)) == {6, 7}


def test_the_gaussian_lobe_has_the_stated_peak_and_averages_to_one():
    beams = Codebook(Gaussian(half_widths_deg=[7]), Planar()).rsu
    lobe = [beams.steer(0.3)]
    gains = np.abs(beams.responses(np.linspace(-np.pi, np.pi, 20_000, False), beams=lobe)) ** 2
    assert gains.max() == pytest.approx(40.1219, rel=1e-4)
    assert gains.mean() == pytest.approx(1, rel=1e-3)


def test_rows_of_forgotten_beams_are_used_again():
    codebook = Codebook(Planar(), Planar())
    kept = codebook.rsu.steer(0.2)
    numbers = {codebook.rsu.steer(0.1 * n).number for n in range(50)}
    assert len(numbers) == 1
    assert kept.number not in numbers


def test_the_quantiser_rounds_up_within_its_range():
    levels_db = np.array([-30, -10, -9.9, 3.2, 5, 29.9, 60])
    ceiling = Cqi(step_db=5, low_db=-10, high_db=30, recovery="ceiling")
    assert quantised_db(ceiling.grid, levels_db).tolist() == [-10, -10, -5, 5, 5, 30, 30]
    assert ceiling.value_bits == 4
    inside_db = np.linspace(-10, 30, 4001)[1:]
    errors_db = quantised_db(Cqi(step_db=5, low_db=-10, high_db=30).grid, inside_db) - inside_db
    assert (errors_db.mean(), errors_db.std()) == pytest.approx((0, 5 / 12**0.5), abs=0.01)


def test_the_codebook_has_full_gain_on_the_horizon():
    gains_db = Codebook(Planar(columns=16), Planar()).rsu.gains_db(np.arcsin(1 / 16))
    assert gains_db.max() == pytest.approx(to_db(32), abs=0.01)


@pytest.mark.parametrize("oversampling", [1, 2, 4])
def test_oversampling_leaves_the_closed_form_loss_between_two_beams(oversampling):
    line = Planar(columns=8, rows=1, oversampling=oversampling)
    end = Codebook(line, Planar()).rsu
    gains_db = end.gains_db(np.arcsin(np.linspace(-0.5, 0.5, 1025)))[:, end.beams()].max(axis=1)
    off_rad = np.pi / (2 * 8 * oversampling)
    assert len(end.beams()) == 8 * oversampling
    assert gains_db.min() == pytest.approx(
        to_db((np.sin(8 * off_rad) / np.sin(off_rad)) ** 2 / 8), abs=0.01
    )
