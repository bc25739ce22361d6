"""The data link against 5G-LENA v4.0, within the tolerances of that data's README.

`pytest -s` prints the figures of docs/data-link.md.
"""

import numpy as np
import pandas as pd
import pytest
from link_kit import blocks_sent, held, link, slot_by_slot

from netsim.radio.link_budget import Radio
from netsim.radio.phy.nr import Mcs

# 5G-LENA's N1 and N2 are two slots from a slot's start, and it hears requests in every pattern.
RATE = {"evm_pct": 0, "ack_symbols": 27, "grant_symbols": 27}
FRAME = {
    "protocol.tdd": "DDDSU",
    "protocol.special_symbols": [13, 0, 1],
    "uplink.request_period_ms": 0.625,
    "warmup_s": 0.05,
}
PREFIXES, DIRECTIONS = {"DL": "", "UL": "uplink_"}, {"DL": "down", "UL": "up"}
COMBINING = {"IR": "incremental", "chase": "chase"}
RADIO = Radio(bandwidth_mhz=100)
both_ways = pytest.mark.parametrize("way", ["DL", "UL"])


@pytest.fixture(scope="module")
def lena(shared):
    return lambda name: pd.read_csv(shared / "peers" / "lena" / f"{name}.csv")


def saturated(way, snr_db, cars=1, **rate):
    """(a car's goodput, transmissions a block)"""
    traffic = {"kind": "full_buffer", "direction": DIRECTIONS[way]}
    run = held(link(snr_db, 100, cars, **RATE, **rate), FRAME | {"traffic": traffic})
    return run[PREFIXES[way] + "throughput_mbps"], run[PREFIXES[way] + "transmissions_per_block"]


def within(label, differences, tolerance):
    print(f"\n{label}: {min(differences):+.3f} to {max(differences):+.3f} of {len(differences)}")
    assert np.abs(differences).max() <= tolerance


def whole_slot(mcs):
    """(threshold in dB, bytes)"""
    [(threshold_db, bps)] = Mcs(fixed_mcs=mcs, **RATE).schemes(RADIO)
    return threshold_db, bps * 125e-6 / 8


def test_block_sizes_and_thresholds(lena):
    rows = lena("thresholds").query("data_symbols == 13")
    thresholds_db, sizes = np.array([whole_slot(mcs) for mcs in rows["mcs"]]).T
    # It rounds the code rate to two decimals, and not the size up to the standard's table. At
    # MCS 1 each takes 2% off: 9,504 elements at 157/1024 hold 2,914 bits, and the table has 2,976.
    within("block size", (sizes / rows["tb_bytes"] - 1)[rows["mcs"] != 1], 0.03)
    assert sizes[1] * 8 == pytest.approx(2976)
    gaps_db = thresholds_db - rows["snr_db_tbler_le_0.1"].to_numpy()
    within("threshold", gaps_db[:28], 1)
    # A known miss. Its last step is 2.6 dB, where the code's is 1.1 dB.
    assert gaps_db[28] == pytest.approx(-1.5, abs=0.1)


@both_ways
def test_goodput_at_the_same_mcs(lena, way):
    rows = lena("saturated").query("direction == @way and harq == 'IR' and first_tx_bler < 0.01")
    found = [saturated(way, row.snr_db, fixed_mcs=int(row.mcs))[0] for row in rows.itertuples()]
    used = 79 / 80 if way == "UL" else 1  # its UE sends no new data in a slot with SRS
    within(f"{way} goodput, same MCS", found / (rows["mac_goodput_mbps"] / used) - 1, 0.03)


@both_ways
def test_goodput_with_link_adaptation(lena, way):
    # 5G-LENA picks the MCS for a one-symbol block, which in three cases fails far too often.
    rows = lena("saturated").query("direction == @way and harq == 'IR' and first_tx_bler < 0.1")
    found = pd.Series([saturated(way, snr_db)[0] for snr_db in rows["snr_db"]], rows.index)
    ratios = found / rows["mac_goodput_mbps"]
    within(f"{way} goodput, adaptive", ratios[rows["snr_db"] >= 6] - 1, 0.15)
    for row in rows.query("snr_db < 6").itertuples():
        below, own, above = (whole_slot(max(int(row.mcs) + n, 0))[1] for n in (-1, 0, 1))
        print(f"{way} at {row.snr_db} dB: {ratios[row.Index] - 1:+.3f}")
        assert 0.97 * below / own <= ratios[row.Index] <= 1.03 * above / own


@both_ways
@pytest.mark.parametrize("harq", COMBINING)
def test_transmissions_a_block(lena, way, harq):
    rows, misses = lena("fixed_mcs_harq").query("harq == @harq"), []
    if harq == "IR":
        # Its IR adds no energy, and only swaps in a lower MCS. At MCS 9 a repeat then gains less
        # than its own chase combining does, 3 dB, where the code itself gains 4.5 dB.
        rows = rows.query("offset_db >= -4 and (mcs != 9 or offset_db > -3)")
    for row in rows.itertuples():
        rate = {"fixed_mcs": row.mcs, "combining": COMBINING[harq]}
        most, least = (saturated(way, row.snr_db + shift_db, **rate)[1] for shift_db in (-1, 1))
        misses.append(row.mean_tx_per_block - np.clip(row.mean_tx_per_block, least, most))
    within(f"{way} {harq} transmissions", misses, 0.15)


@both_ways
def test_four_vehicles_share_the_same_total(lena, way):
    rows = lena("four_ues").query("direction == @way")
    total_mbps = 4 * saturated(way, 14, 4, fixed_mcs=int(rows["mcs"].iloc[0]))[0]
    within(f"{way} four cars", [total_mbps / rows["mac_goodput_mbps"].sum() - 1], 0.03)


def packets(way, payload_bytes):
    size = {"frame_kbytes": (payload_bytes + 32) / 1000}  # with 5G-LENA's headers
    return {"kind": "sensor_frames", "direction": DIRECTIONS[way], "period_ms": 10.03, **size}


@pytest.mark.parametrize("payload_bytes", [100, 1000])
@pytest.mark.parametrize(("way", "tolerance_ms"), [("DL", 0.125), ("UL", 0.3)])
def test_latency(lena, way, tolerance_ms, payload_bytes):
    case = "direction == @way and payload_bytes == @payload_bytes"
    expected_ms = lena("latency").query(case)["mean_ms"].item()
    # Its buffer report reaches the scheduler a TDD pattern after the block that should carry it.
    late_us = lena("latency_steps").query(case + " and to == 'BSR at gNB MAC'")["mean_us"].sum()
    overrides = FRAME | {"traffic": packets(way, payload_bytes), "duration_s": 2.5}
    found_ms = held(link(26, 100, **RATE), overrides)[PREFIXES[way] + "latency_mean_ms"]
    label = f"{way} latency of {payload_bytes} B, {found_ms:.3f} against {expected_ms:.3f} ms"
    within(label, [found_ms - (expected_ms - late_us / 1000)], tolerance_ms)


@both_ways
def test_harq_round_trips(lena, way):
    scenario = link(9, 100, fixed_mcs=16, combining="chase", **RATE)
    overrides = FRAME | {"traffic": packets(way, 100), "duration_s": 1, "warmup_s": 0}
    counts = slot_by_slot(scenario, overrides, blocks_sent)
    firsts, repeats = (np.flatnonzero(n) for n in np.diff(counts, axis=0, prepend=0).T)
    firsts = firsts[firsts < repeats[-1]]
    trips = pd.Series(repeats[repeats.searchsorted(firsts)] - firsts).groupby(firsts % 5).mean()
    rows = lena("harq_rtt").query("direction == @way and load == 'light'")
    expected = rows.set_index("failed_slot_index")["rtt_slots_mean"]
    within(f"{way} round trip", (trips - expected).to_numpy(), 1)
