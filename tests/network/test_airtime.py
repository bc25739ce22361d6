"""The ledger, sweeps, reports and link adaptation under ideal control, against arithmetic."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from timelines import IDEAL, STREET, build, simulate

from netsim import Policy
from netsim.base.units import from_db
from netsim.network.mac import state
from netsim.network.mac.airtime import DOWNLINK, EITHER, UPLINK, book

THREE_CARS = {"mobility.vehicles": [{"x_m": x_m, "y_m": 15} for x_m in (-8, 0, 8)], "duration_s": 1}


@given(
    st.lists(
        st.tuples(
            st.integers(1, 40), st.integers(0, 150), st.sampled_from([DOWNLINK, UPLINK, EITHER])
        ),
        max_size=12,
    )
)
def test_bookings_take_the_first_free_instants_of_their_direction(requests):
    rules, ledgers = np.zeros(1, state.MAC_CONFIG), np.zeros(1, state.LEDGER)
    rules["tdd_period_ns"], rules["downlink_end_ns"], rules["uplink_start_ns"] = 20, 13, 15
    bookings, phase = np.zeros((1, 600), state.BOOKING), np.arange(4000) % 20
    allowed = {DOWNLINK: phase < 13, UPLINK: phase >= 15, EITHER: phase >= 0}
    expected, found = np.full((2, 4000), -1)
    for owner, (length, earliest, direction) in enumerate(requests):
        free = np.flatnonzero(allowed[direction] & (expected < 0))
        taken = free[free >= earliest][:length]
        expected[taken] = owner
        span = book(rules, ledgers, bookings, 0, 0, owner, length, earliest, direction, -1, 0)
        assert span == (taken[0], taken[-1] + 1, 0)
    for piece in bookings[0, : ledgers["bookings"][0]]:
        found[piece["start_ns"] : piece["end_ns"]] = piece["policy_index"]
    np.testing.assert_array_equal(found, expected)


def test_the_overhead_of_periodic_sweeps_is_the_closed_form():
    policies = {"exhaustive": {"period_ms": 20}, "exhaustive_broadcast": {"period_ms": 20}}
    runs = simulate(IDEAL, THREE_CARS | {"policies": policies, "cqi.period_ms": None})["runs"]
    sweep_us, report_us, change_us = 64 * 10, (24 + 6 + 6) / 10, (24 + 4 + 4) / 10
    for policy, sweeps in (("exhaustive", 3), ("exhaustive_broadcast", 1)):
        expected = [sweeps * sweep_us / 200, 3 * report_us / 200, 3 * change_us / 1e4]
        found = runs.loc[policy, [f"overhead_{use}_pct" for use in ("pilot", "feedback", "other")]]
        assert found.tolist() == pytest.approx(expected)
        assert runs.loc[policy, "overhead_pct"] == pytest.approx(sum(expected))


def test_periodic_cqi_costs_a_pilot_and_a_report_per_link():
    row = simulate(IDEAL, THREE_CARS | {"warmup_s": 0.1})["runs"].loc["ideal_beam"]
    assert row["overhead_pct"] == pytest.approx(100 * 3 * (10 + 3.4) / 10_000)  # 24 + 6 + 4 bits


def test_sweeps_beyond_the_airtime_queue_and_starve_the_data():
    row = simulate(IDEAL, THREE_CARS | {"policies.exhaustive.period_ms": 1})["runs"].loc[
        "exhaustive"
    ]
    assert row["overhead_pct"] > 99.9
    assert row["throughput_mbps"] < 1
    assert row["sweeps_per_s"] == pytest.approx(1 / (3 * 0.00064), rel=0.02)
    assert row["sweep_wait_ms"] == pytest.approx(2 * 0.64 - 0.5, rel=0.05)


def scripted(script):
    """A policy that runs a test's generator on each link."""
    return type("Script", (Policy,), {"run": staticmethod(script)})()


def test_a_sweep_and_a_beam_change_take_their_stated_times():
    log = []

    def script(link):
        report = yield link.sweep(link.codebook.pairs(), report=3)
        log.append(link.now_s)
        link.use(report.best)
        while not link.acknowledged_bits:
            yield link.wait(ms=0.005)
        log.append(link.now_s)
        assert list(report.snr_db) == sorted(report.snr_db, reverse=True)
        assert report.pairs[0] == report.best

    simulate(IDEAL, policies=[scripted(script)])
    # 640 µs of pilots, 6 µs of report, 500 µs of delay; 3.2 µs of order, 1 ms; the next whole slot.
    assert log == pytest.approx([1146e-6, 2375e-6], abs=5e-6)


def test_lost_reports_are_sent_again_and_paid_for():
    base = {"duration_s": 4, "policies.exhaustive.period_ms": 10, "cqi.period_ms": None}
    clean, lossy = (
        simulate(IDEAL, base | {"protocol.report_loss_pct": pct})["runs"].loc["exhaustive"]
        for pct in (0, 40)
    )
    assert lossy["sweeps_per_s"] == clean["sweeps_per_s"]
    assert lossy["overhead_feedback_pct"] / clean["overhead_feedback_pct"] == pytest.approx(
        1 / 0.6, rel=0.08
    )


@pytest.mark.parametrize("power_dbm", [-5, 25])
def test_measurement_noise_follows_snr_and_pilot_bandwidth(power_dbm):
    def levels(bandwidth_mhz):
        heard = []

        def script(link):
            heard.extend(from_db((yield link.sweep([(3, 1)] * 3000, report="all")).snr_db))

        overrides = {"cqi": {"step_db": 0, "low_db": -90}, "radio.tx_power_dbm": power_dbm}
        simulate(
            IDEAL, overrides | {"protocol.pilot_bandwidth_mhz": bandwidth_mhz}, [scripted(script)]
        )
        return np.array(heard)

    snr, noisy = levels(None)[0], levels(100)
    assert noisy.mean() == pytest.approx(snr, rel=0.01)
    assert noisy.std() == pytest.approx(np.sqrt((2 * snr + 1) / 1000), rel=0.05)


def test_the_outer_loop_reaches_its_error_target_from_a_hopeful_cqi():
    hopeful = {
        "cqi": {"step_db": 10, "low_db": -20, "recovery": "ceiling"},
        "radio.tx_power_dbm": 0,
        "protocol.slot_us": 250,  # without NR's 4-bit CQI, the rate follows this one
    }
    runs = simulate(IDEAL, hopeful | {"duration_s": 1, "warmup_s": 0.1})["runs"]
    assert runs.loc["ideal_beam", "block_error_pct"] == pytest.approx(10, abs=0.2)
    assert runs.loc["ideal_beam", "throughput_mbps"] == pytest.approx(
        0.9 * runs.loc["oracle", "throughput_mbps"], rel=0.005
    )


def test_shannon_carries_the_capacity_of_the_true_snr():
    tables = simulate(IDEAL, {"rate": "shannon"}, sample_ns=10**8)
    snr_db = tables["timeseries"]["best_snr_db"].iloc[0]
    expected_mbps = 400 * np.log2(1 + from_db(snr_db))
    assert tables["runs"].loc["oracle", "throughput_mbps"] == pytest.approx(expected_mbps, rel=1e-5)


def test_a_link_on_a_dead_beam_declares_failure_and_recovers():
    failed_s = []

    def script(link):
        report = yield link.sweep(link.codebook.pairs(), report="all")
        link.use(report.pairs[int(np.argmin(report.snr_db))], snr_db=30)
        yield link.beam_failure()
        failed_s.append(link.now_s)
        link.use((yield link.search()).best)

    runs = simulate(IDEAL, {"radio.tx_power_dbm": 0, "warmup_s": 0.1}, [scripted(script)])["runs"]
    assert failed_s == pytest.approx([0.013], abs=1e-4)
    assert runs.loc["Script", "throughput_mbps"] > 0.97 * runs.loc["ideal_beam", "throughput_mbps"]


def test_a_tick_keeps_its_period_when_a_race_is_lost():
    ticks = []

    def script(link):
        while True:
            tick = link.tick(ms=50)
            yield tick | link.wait(ms=17)
            if tick.processed:
                ticks.append(link.now_s)

    simulate(IDEAL, policies=[scripted(script)])
    assert ticks == pytest.approx([0.05, 0.1, 0.15])


class Watcher(Policy):
    needs = frozenset({"positions"})

    def prepare(self):
        self.rounds, self.opened, self.closed = [], [], []

    def run_rsu(self, rsu):
        while True:
            yield rsu.next_positions()
            self.rounds.append((rsu.now_s, rsu.positions()))

    def run(self, link):
        self.opened.append(link)
        yield link.wait(ms=1e6)

    def close(self, link):
        self.closed.append(link)


def test_position_reports_are_late_wrong_partial_and_paid_for():
    parked = [{"x_m": n / 10, "y_m": 15} for n in range(400)]
    positions = {"error_m": 2, "correlation_s": 0.5, "connected_pct": 60, "delay_ms": 30}
    overrides = {"mobility.vehicles": parked, "positions": positions, "duration_s": 3, "bounds": []}
    watcher = Watcher()
    row = simulate(IDEAL, overrides | {"channel.step_ms": 500}, [watcher])["runs"].loc["Watcher"]
    errors_m = np.array([heard.reports["y_m"] - 15 for _, heard in watcher.rounds])
    assert [now_s - heard.time_s for now_s, heard in watcher.rounds] == pytest.approx([0.03] * 30)
    assert errors_m.shape[1] == pytest.approx(240, abs=25)
    assert (errors_m[0].std(), errors_m.std()) == pytest.approx((2, 2), rel=0.12)
    assert np.corrcoef(errors_m[5:].ravel(), errors_m[:-5].ravel())[0, 1] == pytest.approx(
        1 / np.e, abs=0.06
    )
    assert row["overhead_other_pct"] == pytest.approx(errors_m.shape[1] * 15.2 / 1000)


def test_every_link_is_closed_once():
    watcher = Watcher()
    simulation = build(STREET, {"duration_s": 4, "channel": "path_loss"}, [watcher])
    simulation.run()
    assert sorted(map(id, watcher.opened)) == sorted(map(id, watcher.closed))
    assert len({stay.start_ns for stay in simulation.networks[0].recorder.visits}) > 1
    assert not any(link.is_open for link in watcher.opened)


def test_an_outage_does_not_wind_up_the_outer_loop():
    def script(link):
        report = yield link.sweep(link.codebook.pairs(), report="all")
        link.use(report.pairs[int(np.argmin(report.snr_db))])
        yield link.wait(ms=95)
        link.use(report.best, report.best_snr_db)

    overrides = {"radio.tx_power_dbm": 0, "warmup_s": 0.1, "duration_s": 0.12}
    rates_mbps = simulate(IDEAL, overrides, [scripted(script)])["runs"]["throughput_mbps"]
    assert rates_mbps["Script"] == pytest.approx(rates_mbps["ideal_beam"], rel=0.01)
