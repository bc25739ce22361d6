"""NR's block sizes, error curves and CQI."""

from types import SimpleNamespace

import numpy as np
import pytest
from link_kit import IDEAL_RECEIVER

from netsim.base.errors import InputError
from netsim.network.mac.link_adaptation import four_bit_cqi_db
from netsim.radio.link_budget import Radio, Uplink
from netsim.radio.phy.block_errors import block_error_rate
from netsim.radio.phy.nr import Mcs
from netsim.radio.phy.nr_curves import MCS_TABLES, transport_block
from netsim.radio.phy.transport_blocks import code_blocks, transport_block_bits

IDEAL = SimpleNamespace(receiver_loss=1.0, estimation_noise=0.0)


@pytest.mark.parametrize(
    ("order", "rate", "bits", "count"),
    [
        (2, 120, 8208, 3), (2, 679, 46104, 6), (4, 658, 90176, 11), (6, 948, 192624, 23),
        (8, 948, 258144, 31),
    ],
)  # fmt: skip
def test_block_sizes_of_a_whole_channel(order, rate, bits, count):
    assert transport_block_bits(264 * 132, order, rate / 1024) == bits
    assert code_blocks(bits, rate / 1024)[0] == count


def test_small_blocks_take_the_93_sizes_of_the_standards_table():
    sizes = {transport_block_bits(elements, 2, 0.5) for elements in range(1, 3825)}
    assert (min(sizes), max(sizes)) == (24, 3824) and len(sizes) == 93


@pytest.mark.parametrize(
    ("settings", "symbols", "elements"),
    [
        ({}, 14, 144), ({}, 10, 96), ({}, 2, 0), ({"dmrs_symbols": 2}, 14, 132),
        ({"dmrs_symbols": 0, "control_symbols": 0}, 14, 156),
        ({"fixed_overhead_pct": 25, "dmrs_symbols": 4}, 14, 126),
    ],
)  # fmt: skip
def test_pilots_and_grants_are_taken_off_once(settings, symbols, elements):
    bits = Mcs(**settings).coding(Radio()).blocks[-1, symbols]["bits"]
    assert bits == transport_block_bits(264 * elements, 6, 948 / 1024)


def errors(block, *sinrs_db):
    sinrs = 10 ** (np.array(sinrs_db) / 10)
    block = block.view(np.recarray)
    return block_error_rate(IDEAL, block, sinrs.sum(), (sinrs**2).sum())


def ten_percent_db(scheme, bits, transmissions=1, is_incremental=True):
    """Where a tenth of the code blocks of about this size are lost."""
    block = transport_block(scheme, int(bits / (scheme[0] * scheme[1] / 1024)), is_incremental)
    assert block["code_blocks"] == 1
    levels_db = np.arange(-15, 30, 0.02)
    return next(db for db in levels_db if errors(block, *[db] * transmissions) <= 0.1)


# From a link-level simulation of NR's LDPC codes: the 10% points of full blocks and of 1024 and
# 256 bits, and the gains of two and four transmissions.
@pytest.mark.parametrize(
    ("scheme", "points_db", "gains_db"),
    [
        ((2, 120), (-6.53, -6.4, -6.0), (3.0, 6.1)),
        ((2, 679), (2.82, 3.0, 3.5), (4.5, 7.5)),
        ((4, 490), (5.62, 5.9, 6.2), (4.3, 7.8)),
        ((6, 666), (13.09, 13.5, 13.8), (6.6, 11.2)),
        ((8, 841), (21.69, 22.1, 22.8), (9.5, 16.0)),
    ],
)
def test_error_curves_follow_the_link_level_results(scheme, points_db, gains_db):
    full_bits = 3700 if scheme[1] <= 256 else 8300
    once_db = ten_percent_db(scheme, full_bits)
    assert once_db == pytest.approx(points_db[0], abs=0.03)
    short_db = [ten_percent_db(scheme, bits - 16) for bits in (1024, 256)]
    assert short_db == pytest.approx(points_db[1:], abs=0.2)
    for count, gain_db in zip((2, 4), gains_db, strict=True):
        found_db = [once_db - ten_percent_db(scheme, full_bits, count, ir) for ir in (True, False)]
        assert found_db == pytest.approx([gain_db, 10 * np.log10(count)], abs=0.04)


def test_a_slot_of_23_code_blocks_needs_a_fifth_of_a_decibel_more():
    [(threshold_db, _)] = Mcs(fixed_mcs=28, dmrs_symbols=2, **IDEAL_RECEIVER).schemes(Radio())
    assert threshold_db == pytest.approx(19.13 + 0.2, abs=0.05)
    assert errors(transport_block((6, 948), 264 * 132, True), threshold_db) == pytest.approx(0.1)


def test_a_transmission_that_was_not_heard_adds_nothing():
    block = transport_block((6, 666), 264 * 144, True)
    assert 0.01 < errors(block, 13.2) == pytest.approx(errors(block, 13.2, -60), rel=1e-3)


def test_the_receiver_loses_what_its_settings_say():
    ideal, real = (
        10 ** (np.array(Mcs(**settings).schemes(Radio()))[:, 0] / 10)
        for settings in (IDEAL_RECEIVER, {})
    )
    assert 1 / (1 / real + 0.03**2) == pytest.approx(1.89 * ideal + 0.39, rel=2e-3)


def test_no_mcs_above_the_evm_ceiling_is_used():
    rate = Mcs(table="256qam", **IDEAL_RECEIVER | {"evm_pct": 8})  # 21.9 dB
    assert len(rate.schemes(Radio())) == MCS_TABLES["256qam"].index((8, 841)) + 1
    with pytest.raises(InputError, match="no MCS can be decoded"):
        Mcs(fixed_mcs=28, evm_pct=17.5).schemes(Radio())


@pytest.mark.parametrize(
    ("sinr_db", "needed_db"), [(-8, -8.42), (0.5, -0.03), (3.5, 1.89), (13, 11.2), (60, 19.13)]
)
def test_the_cqi_is_the_highest_of_fifteen_that_would_work(sinr_db, needed_db):
    levels_db = Mcs(**IDEAL_RECEIVER).coding(Radio()).cqi_levels_db
    assert len(levels_db) == 15
    # A slot holds several code blocks, so it needs a little more than one does.
    assert 0 <= four_bit_cqi_db(levels_db, sinr_db) - needed_db < 0.25
    assert four_bit_cqi_db(levels_db, -9.0) < levels_db[0]


@pytest.mark.parametrize(("gain_db", "power_dbm"), [(12, 23), (26, 17)])
def test_a_vehicle_keeps_to_its_power_and_its_eirp(gain_db, power_dbm):
    ratio = Uplink(noise_figure_db=5).over_downlink(Radio(), gain_db)
    assert 10 * np.log10(ratio) == pytest.approx(power_dbm - 15 + 7 - 5)
