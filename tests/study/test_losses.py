"""The loss split, availability and outage mean what their names say, under any traffic."""

import pytest
from timelines import PARKED, simulate

import netsim
from netsim import Policy

LOSSES = ["loss_overhead_mbps", "loss_beam_mbps", "loss_rate_mbps"]
TOP_MBPS = 192_624 / 125  # 64QAM at 948/1024, on 11 symbols
FREE = {"control": "ideal", "control_mbps": None, "report_delay_ms": 0, "switch_delay_ms": 0}
STRONG = PARKED | {"duration_s": 1, "radio": {"tx_power_dbm": 40}, "cqi": {"period_ms": None}}
STRONG["rate"] = {"kind": "mcs", "dmrs_symbols": 2}
STRONG["protocol"] = PARKED["protocol"] | FREE
# 64 pilots fill five whole slots in each 4 ms.
WASTEFUL = STRONG | {"policies": {"exhaustive": {"period_ms": 4}}, "warmup_s": 0.2}
WASTEFUL["protocol"] = STRONG["protocol"] | {"pilot_us": 9.765}
SWEPT = 5 / 32


def offered(rate_mbps, **more):
    return {"kind": "constant_rate", "rate_mbps": rate_mbps, "packet_bits": 120_000, **more}


@pytest.mark.parametrize(
    ("traffic", "lost_mbps"),
    [
        ("full_buffer", SWEPT * TOP_MBPS),
        (offered(100), 0),
        (offered(0.9 * TOP_MBPS, queue_packets=50), (SWEPT - 0.1) * TOP_MBPS),
        (offered(2 * TOP_MBPS, queue_packets=50), SWEPT * TOP_MBPS),
    ],
)
def test_overhead_costs_what_could_not_be_sent_for_it(traffic, lost_mbps):
    run = simulate(WASTEFUL, {"traffic": traffic})["runs"].loc["exhaustive"]
    assert run[LOSSES].tolist() == pytest.approx([lost_mbps, 0, 0], rel=0.01, abs=1)


class Late(Policy):
    """Has no beam for the first 300 ms, and then spends much on harmless sweeps."""

    def run(self, link):
        yield link.wait(ms=300)
        while True:
            link.use((yield link.sweep(link.codebook.pairs())).best)
            yield link.tick(ms=4)


def test_packets_lost_for_want_of_a_beam_are_not_blamed_on_overhead():
    run = simulate(STRONG, {"traffic": offered(100, deadline_ms=5)}, [Late()])["runs"].loc["Late"]
    assert run["overhead_pct"] > 11
    assert run[LOSSES].tolist() == pytest.approx([0, 100 * (0.3 - 0.005), 0], abs=0.2)


def test_with_packets_and_no_oracle_the_losses_are_unknown():
    run = simulate(WASTEFUL, {"traffic": offered(100), "bounds": []})["runs"].loc["exhaustive"]
    assert run[LOSSES].isna().all()


def test_in_shared_mode_the_gap_is_that_of_a_policys_own_vehicles():
    cars = {"mobility.vehicles": [{"y_m": 5}, {"y_m": 70}], "radio.tx_power_dbm": 0}
    policies = {"a": {"kind": "exhaustive"}, "b": {"kind": "exhaustive"}}
    keys = {"mode": "shared", "policies": policies, "protocol.pilot_us": 0, "rate": "shannon"}
    runs = simulate(STRONG, cars | keys)["runs"].loc[["a", "b"]]
    assert runs["throughput_mbps"].max() > 1.5 * runs["throughput_mbps"].min()
    assert runs[LOSSES].abs().max(axis=None) < 1
    assert runs["of_oracle_pct"].tolist() == pytest.approx([100, 100], abs=0.1)


def test_a_backlog_from_the_warm_up_earns_nothing():
    keys = {"traffic": offered(20), "warmup_s": 0.25}
    run = simulate(STRONG, keys, [Late()])["runs"].loc["Late"]
    assert run[["throughput_mbps", "offered_mbps"]].tolist() == pytest.approx([20, 20], rel=0.01)


@pytest.mark.parametrize(
    ("traffic", "least_mbps", "available_pct"),
    [
        ({"kind": "poisson", "rate_mbps": 100}, 100, 100),
        ({"kind": "file_transfers", "files_per_s": 5, "file_mbytes": 2.5}, 100, 100),
        ({"kind": "constant_rate", "rate_mbps": 200}, 1000, 100),
        ({"kind": "constant_rate", "rate_mbps": 200}, 2500, 0),
        ({"kind": "sensor_frames", "period_ms": 10, "deadline_ms": 0.5}, 1, 0),
        ({"kind": "sensor_frames", "period_ms": 500, "frame_kbytes": 2e4}, 1, 0),
        ("full_buffer", 1000, 100),
        ("full_buffer", 2500, 0),
    ],
)
def test_availability_asks_what_the_link_can_give(traffic, least_mbps, available_pct):
    keys = {"traffic": traffic, "metrics": [{"kind": "availability", "least_mbps": least_mbps}]}
    summary = netsim.run(STRONG | keys | {"warmup_s": 0.1}, jobs=1).summary
    assert summary["availability_pct"].tolist() == pytest.approx([available_pct] * 3, abs=0.5)


def test_ideal_beam_needs_no_cqi_to_be_a_bound():
    ideal = simulate(STRONG)["runs"].loc["ideal_beam"]
    assert ideal["throughput_mbps"] == pytest.approx(TOP_MBPS, rel=1e-5)


def test_a_link_that_interference_silences_is_in_outage():
    # Three cells with single elements, and a car each where all three are about as strong.
    corners = [(30, 0), (-15, 26), (-15, -26)]
    keys = {
        "rsus": [{"x_m": x_m, "y_m": y_m} for x_m, y_m in corners],
        "mobility.vehicles": [{"x_m": x_m / 100, "y_m": y_m / 100} for x_m, y_m in corners],
        "rsu_antenna": {"columns": 1, "rows": 1},
        "vehicle_antenna": {"columns": 1, "rows": 1},
        "warmup_s": 0.01,
    }
    runs = simulate(STRONG, keys)["runs"]
    assert runs["throughput_mbps"].max() < 8208 / 125  # only repeats of MCS 0 get through
    assert runs[["outage_pct", "outage_interference_pct"]].min(axis=None) == pytest.approx(100)
    assert runs["outage_misalignment_pct"].max() == 0
    assert simulate(STRONG, keys | {"protocol.interference": False})["runs"].outage_pct.max() == 0
