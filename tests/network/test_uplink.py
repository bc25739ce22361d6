"""Uplink data: power, requests, buffer reports, configured grants and interference."""

import math

import numpy as np
import pytest
from link_kit import IDEAL_RECEIVER, SLOT_MS, SYMBOL_MS, Hold, friis_db, held, link, slot_by_slot
from timelines import PARKED, PERFECT, simulate

import netsim
from netsim.base.errors import InputError
from netsim.radio.phy.transport_blocks import transport_block_bits

UP = {"protocol.tdd": "DDDSU", "traffic": {"kind": "full_buffer", "direction": "up"}}
MCS_16 = IDEAL_RECEIVER | {"fixed_mcs": 16}
PATTERN_MS = 5 * SLOT_MS


def shannon_mbps(sinr):
    return 16 / 70 * 400 * np.log2(1 + sinr)


@pytest.mark.parametrize(
    ("uplink", "snr_db"),
    [
        ({}, 30),
        ({"backoff_db": 6}, 24),
        ({"noise_figure_db": 10}, 27),
        ({"compensation": 1, "target_snr_db": 20}, 20),
        ({"compensation": 0.6, "target_snr_db": 20}, 24),
        ({"compensation": 1, "target_snr_db": 40}, 30),
    ],
)
def test_power_control_gives_up_its_share_of_the_excess(uplink, snr_db):
    overrides = UP | {"rate": "shannon"} | {f"uplink.{key}": v for key, v in uplink.items()}
    run = held(link(30), overrides)
    assert run["uplink_throughput_mbps"] == pytest.approx(shannon_mbps(10 ** (snr_db / 10)), 1e-3)
    assert math.isnan(run["throughput_mbps"])  # no flow goes down


@pytest.mark.parametrize("columns", [1, 8])
def test_at_the_eirp_limit_a_larger_array_gains_nothing(columns):
    scenario = link(20) | {"policies": {}, "bounds": ["oracle"], "rate": "shannon"}
    overrides = UP | {
        "uplink.eirp_dbm": scenario["radio"]["tx_power_dbm"],
        "uplink.tx_power_dbm": 60,
        "vehicle_antenna": {"columns": columns, "rows": 1, "half_bin_offset": False} | PERFECT,
        "mobility.vehicles": [{"x_m": 0, "y_m": 15, "heading_deg": -90}],
    }
    run = simulate(scenario, overrides)["runs"].loc["oracle"]
    assert run["uplink_throughput_mbps"] == pytest.approx(shannon_mbps(100), rel=2e-3)


def test_both_directions_fill_their_own_symbols():
    flows = [{"kind": "full_buffer", "direction": way} for way in ("down", "up")]
    run = held(link(20, **MCS_16), UP | {"traffic": flows})
    whole, short = (transport_block_bits(264 * 12 * n, 4, 658 / 1024) for n in (12, 8))
    assert run["throughput_mbps"] == pytest.approx((3 * whole + short) / 625)
    assert run["uplink_throughput_mbps"] == pytest.approx(whole / 625)


def latency_ms(kbytes, overrides=None, **rate):
    traffic = {"kind": "sensor_frames", "direction": "up", "frame_kbytes": kbytes}
    values = UP | {"traffic": traffic | {"period_ms": 10.025}, "duration_s": 2.005}
    return held(link(20, **MCS_16, **rate), values | (overrides or {}))["uplink_latency_mean_ms"]


# Two slots of preparation, a block of three symbols, and its decoding.
FIXED_MS = 2 * SLOT_MS + 3 * SYMBOL_MS + 0.1


@pytest.mark.parametrize(("grant_symbols", "patterns"), [(36, 2), (27, 1)])
@pytest.mark.parametrize("period_ms", [PATTERN_MS, 2.5])
def test_a_packet_waits_for_a_request_occasion_and_its_grant(period_ms, grant_symbols, patterns):
    # A request in U is answered in the third D slot, 28 symbols before the next U.
    overrides = {"uplink.request_period_ms": period_ms, "protocol.special_symbols": [14, 0, 0]}
    found_ms = latency_ms(0.1, overrides, grant_symbols=grant_symbols)
    assert found_ms == pytest.approx(FIXED_MS + period_ms / 2 + patterns * PATTERN_MS, abs=0.015)


def test_what_the_first_grant_cannot_hold_waits_for_its_buffer_report():
    # The first grant has 1 kB. The rest of 2.5 kB takes a symbol more, two patterns later.
    assert latency_ms(2.5) - latency_ms(0.1) == pytest.approx(2 * PATTERN_MS + SYMBOL_MS, abs=0.003)


@pytest.mark.parametrize("period_ms", [PATTERN_MS, 2.5])
def test_a_configured_grant_waits_only_half_its_period(period_ms):
    overrides = {"uplink.configured_period_ms": period_ms, "uplink.request_period_ms": 80}
    expected_ms = FIXED_MS + 4 * SYMBOL_MS + period_ms / 2
    assert latency_ms(2.5, overrides) == pytest.approx(expected_ms, abs=0.02)


def test_only_a_configured_grant_needs_no_dci():
    def bits(traffic):
        overrides = UP | {
            "traffic": {"direction": "up"} | traffic,
            "protocol.control": "standard",
            "uplink.configured_period_ms": PATTERN_MS,
            "duration_s": 0.04,
        }

        def fade(mac):
            mac.configs["grant_threshold"] = 1e9  # no DCI gets through
            return mac.counters["bits"].sum()

        return np.ptp(slot_by_slot(link(20, **MCS_16), overrides, fade)[8:])

    assert bits({"kind": "constant_rate", "rate_mbps": 1, "packet_bits": 1000}) > 30_000
    assert bits({"kind": "full_buffer"}) == 0


def test_the_uplink_adapts_to_its_own_sinr():
    run = held(link(33, **IDEAL_RECEIVER), UP | {"uplink.backoff_db": 20, "warmup_s": 0.05})
    expected_mbps = transport_block_bits(264 * 144, 6, 616 / 1024) / 625  # needs 12.3 of 13 dB
    assert run["uplink_throughput_mbps"] == pytest.approx(expected_mbps, rel=0.005)


@pytest.mark.parametrize("target_db", [200, 15])
def test_other_cells_vehicles_disturb_as_friis_says(target_db):
    rsus_m, cars_m = np.array([0, 100]), np.array([20, 65])
    overrides = UP | {
        "rate": "shannon",
        "rsus": [{"x_m": x_m, "y_m": 0, "height_m": 1.6, "reach_m": 200} for x_m in (0, 100)],
        "mobility.vehicles": [{"x_m": x_m, "y_m": 0} for x_m in cars_m.tolist()],
        "uplink.compensation": 1,
        "uplink.target_snr_db": target_db,
    }
    snrs = 10 ** ((30 + friis_db(20) - friis_db(abs(rsus_m[:, None] - cars_m))) / 10)  # [RSU, car]
    snrs *= np.minimum(10 ** (target_db / 10) / snrs.diagonal(), 1)
    sinrs = snrs.diagonal() / (1 + snrs[[0, 1], [1, 0]])
    found = simulate(link(30), overrides, [Hold()])["vehicles"]["uplink_throughput_mbps"]
    assert found.tolist() == pytest.approx(shannon_mbps(sinrs), rel=2e-3)


def test_uplink_traffic_needs_uplink_slots():
    with pytest.raises(InputError, match="needs uplink slots"):
        held(link(20), UP | {"protocol.tdd": None})


@pytest.mark.parametrize("flow", [{"kind": "full_buffer"}, {"kind": "poisson", "rate_mbps": 1}])
def test_configured_grants_that_do_not_fit_starve_nobody(flow):
    overrides = UP | {
        "duration_s": 1,
        "traffic": flow | {"direction": "up"},
        "mobility.vehicles": [{"x_m": 0.5 * n, "y_m": 10} for n in range(12)],
        "uplink.configured_period_ms": 2.5,
        "policies": {},
        "bounds": ["oracle"],
    }
    rates_mbps = simulate(PARKED, overrides)["vehicles"]["uplink_throughput_mbps"]
    assert rates_mbps.min() > 0.7 * rates_mbps.mean() > 0


def test_the_oracle_uses_incremental_redundancy_at_a_fixed_mcs():
    values = {"radio.tx_power_dbm": 0, "rate.fixed_mcs": 28, "bounds": ["oracle"]}
    rows = simulate(PARKED, values, sample_ns=10**8)["timeseries"]
    values["radio.tx_power_dbm"] = 12 - float(rows["best_snr_db"].iloc[0])  # 11 dB short
    rates_mbps = simulate(PARKED, values)["runs"]["throughput_mbps"]
    assert rates_mbps["oracle"] >= rates_mbps["exhaustive"] > 0


@pytest.mark.parametrize(
    ("values", "key"),
    [
        ({"rate": "shannon", "uplink.request_period_ms": 10}, "uplink.request_period_ms"),
        ({"protocol.slot_us": 250, "rate.decode_us": 900}, "rate.decode_us"),
        ({"rate.fixed_overhead_pct": 18, "rate.dmrs_symbols": 2}, "rate.dmrs_symbols"),
    ],
)
def test_a_key_that_nothing_reads_is_named(values, key):
    notices = netsim.run(PARKED, overrides=values, jobs=1).notices
    assert any(f"nothing depends on `{key}`" in sentence for sentence in notices)


def test_the_verdict_says_when_unlinked_cars_lift_the_mean(tmp_path):
    cars = [{"x_m": 3, "y_m": 10}, {"x_m": 70, "y_m": 10}]
    values = {"mobility.vehicles": cars, "cell.candidate_snr_db": 3}
    summary = netsim.run(PARKED, tmp_path, overrides=values, jobs=1, report=True).summary
    assert summary["outage_access_pct"].iloc[0] == pytest.approx(50)
    assert "have no link for up to 50% of the time" in (tmp_path / "report.html").read_text("utf-8")
