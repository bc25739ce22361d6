"""The cell's own procedures on scripted fades, against the closed forms of their timers."""

import numpy as np
import pytest
from scripted import SYMBOL_MS, act, cell, lives, now_ms
from timelines import STREET, simulate

from netsim import load_scenario
from netsim.policies.exhaustive import Exhaustive
from netsim.policies.nr_ssb import NrSsb
from netsim.scenario.deploying import idle_key_notices
from netsim.scenario.model import ScenarioModel

# A preamble of two symbols, four slots, a response of one symbol, and two slots.
EXCHANGE_MS = 3 * SYMBOL_MS + 6 * 0.125
BOTH_WAYS = [{"kind": "full_buffer"}, {"kind": "full_buffer", "direction": "up"}]
A3 = {"kind": "a3", "error_db": 0, "filter_coefficient": 0}
TWO_CELLS = {"duration_s": 1, "protocol.interference": False, "association": A3}


def near(times_ms):
    return pytest.approx(times_ms, abs=1e-3)


def test_a_vehicle_present_at_time_zero_starts_connected():
    row, times_ms = lives(cell(20))
    assert times_ms == [0, 200] and row["outage_pct"] == 0 and row["throughput_mbps"] > 500


@pytest.mark.parametrize(
    ("level_db", "uplink_dbm"),
    [(-40, 23), (-40, 60), (20, -60), (20, -23)],  # at the last, a preamble alone gets through
)
def test_a_car_that_cannot_be_heard_one_way_or_both_sends_and_receives_nothing(
    level_db, uplink_dbm
):
    uplink = {"tx_power_dbm": uplink_dbm, "eirp_dbm": 90}
    values = {"uplink": uplink, "traffic": BOTH_WAYS, "protocol.tdd": "DDDSU"}
    row, times_ms = lives(cell(level_db), values)
    assert times_ms == []
    assert row["throughput_mbps"] == row["uplink_throughput_mbps"] == 0
    assert row["outage_pct"] == 100


def test_no_message_or_bit_passes_in_a_deep_fade():
    got = []

    def talk(end):
        yield end.wait(ms=110)
        end.send("hello")
        got.append((yield end.receive()))

    def at_rsu(link):
        link.start(talk(link))
        yield link.wait(ms=110)
        got.append((yield link.sweep([(0, 0)]) | link.next_cqi()))

    values = {"traffic": BOTH_WAYS, "protocol.tdd": "DDDSU", "warmup_s": 0.11, "duration_s": 1}
    row, _ = act(cell([(0, 20), (105, -40)]), at_rsu, values, run_vehicle=talk)
    assert got == [] and row["control_loss_pct"] == pytest.approx(100)
    assert row["throughput_mbps"] == row["uplink_throughput_mbps"] == 0


@pytest.mark.parametrize(("ssb_ms", "access_ms", "setup_ms"), [(20, 10, 10), (80, 40, 3)])
def test_initial_access_waits_for_a_burst_an_occasion_and_the_setup(ssb_ms, access_ms, setup_ms):
    timers = {"ssb_period_ms": ssb_ms, "access_period_ms": access_ms, "setup_ms": setup_ms}
    row, times_ms = lives(cell([(0, -40), (45, 20)]), {"cell": timers})
    opens_ms = np.ceil(45 / ssb_ms) * ssb_ms + access_ms / 2 + EXCHANGE_MS + setup_ms
    assert times_ms == near([opens_ms, 200])
    causes = row[["outage_blockage_pct", "outage_access_pct", "outage_pct"]].tolist()
    assert causes == pytest.approx([45 / 2, (opens_ms - 45) / 2, opens_ms / 2], abs=0.07)


@pytest.mark.parametrize(("instances", "period_ms"), [(4, 10), (1, 10), (3, 4)])
def test_a_lost_beam_is_recovered_after_its_instances_and_the_next_occasion(instances, period_ms):
    seen = {}

    def at_rsu(link):
        report = yield link.sweep(link.codebook.pairs(), report="all")
        yield link.wait(ms=105 - now_ms(link))
        link.use(report.pairs[np.argmin(report.snr_db)])
        yield link.beam_failure()
        seen.update(at_ms=now_ms(link), is_best=link.pair == report.best)

    timers = {"failure_instances": instances, "monitor_period_ms": period_ms, "ssb_level": 0}
    values = {"cell": timers, "rsu_antenna.columns": 8, "cqi.period_ms": None}
    row, _ = act(cell(0), at_rsu, values)
    declared_ms = (105 // period_ms + instances) * period_ms
    recovered_ms = np.ceil((declared_ms - 5) / 10) * 10 + 5 + EXCHANGE_MS
    assert seen == {"at_ms": near(recovered_ms), "is_best": True}
    assert row["recovery_ms"] == near(recovered_ms - declared_ms)
    causes = row[["outage_misalignment_pct", "outage_recovery_pct"]].tolist()
    assert causes == pytest.approx([(declared_ms - 105) / 2, row["recovery_ms"] / 2], abs=0.07)


@pytest.mark.parametrize(("n310", "t310_ms", "again_ms"), [(10, 1000, 50), (2, 200, 5), (1, 0, 0)])
def test_a_long_fade_ends_the_link_at_t310_and_it_is_reestablished(n310, t310_ms, again_ms):
    timers = {"n310": n310, "t310_ms": t310_ms, "reestablishment_ms": again_ms}
    fade = cell([(0, 20), (105, -40), (1405, 20)])
    row, times_ms = lives(fade, {"cell": timers, "duration_s": 1.6})
    opens_ms = 1420 + 5 + EXCHANGE_MS + again_ms
    assert times_ms == near([0, 100 + 10 * n310 + t310_ms, opens_ms, 1600])
    assert row["link_failures"] == 1
    causes = row[["outage_blockage_pct", "outage_recovery_pct"]].tolist()
    assert causes == pytest.approx([1300 / 16, (opens_ms - 1405) / 16], abs=0.01)


@pytest.mark.parametrize(("after_db", "failures"), [(-2, 0), (-8, 1)])
def test_t310_stops_only_above_qin(after_db, failures):
    row, _ = lives(cell([(0, 20), (105, -40), (1195, after_db)]), {"duration_s": 1.3})
    assert (row["link_failures"], row["recoveries_per_s"]) == (failures, 0)


def test_a_link_whose_uplink_alone_fades_ends_with_its_last_preamble():
    values = {"uplink.tx_power_dbm": -15, "duration_s": 0.5}
    row, times_ms = lives(cell([(0, 25), (105, 0)]), values)
    assert times_ms == near([0, 145 + 9 * 20 + 2 * SYMBOL_MS])  # one after each burst
    assert row["link_failures"] == 1


@pytest.mark.parametrize("fade_ms", [5, 30, 300, 1500])
@pytest.mark.parametrize("report", [0, 1])
def test_a_sweep_in_a_fade_is_answered_after_it_or_its_link_ends(fade_ms, report):
    answered_ms = []

    def at_rsu(link):
        if not link.now_s:
            yield link.wait(ms=106)
            yield link.sweep([(0, 0)], report)
            answered_ms.append(now_ms(link))

    row, _ = lives(cell([(0, 20), (105, -40), (105 + fade_ms, 20)]), {"duration_s": 1.7}, at_rsu)
    assert len(answered_ms) + row["link_failures"] == 1
    assert all(0 < at_ms - 105 - fade_ms < 34 for at_ms in answered_ms)  # the longest wait is 32


def test_a_dead_link_wastes_one_sweep_and_then_a_symbol_now_and_then():
    def at_rsu(link):
        yield link.wait(ms=106)
        yield link.sweep([(0, 0)] * 64)

    values = {"duration_s": 1.1, "cqi.period_ms": None}
    _, events = act(cell([(0, 20), (105, -40)]), at_rsu, values)
    own = events[(events["airtime_ns"] > 0) & (events["vehicle"] == "car_0")]
    assert (own["event"] == "pilot").sum() == 1
    assert (own["event"] == "other").sum() < 10 + 1000 / 32


@pytest.mark.parametrize(
    ("kind", "order_ms", "interruption_ms"),
    [
        # A report of one symbol, the preparation, and an order of four, each with its delay.
        ("a3", 120 + 160 + 0.5 + 70 + 0.5 + 5 * SYMBOL_MS, 50),
        # Measured at 140 ms, as the burst at 120 ms ends just too late; a MAC-CE of one symbol.
        ("ltm", 140 + 60 + 0.5 + 0.5 + 3 + 2 * SYMBOL_MS, 15),
    ],
)
def test_a_handover_takes_its_trigger_preparation_and_interruption(kind, order_ms, interruption_ms):
    rises_ms = {"a3": 95, "ltm": 105}[kind]
    values = TWO_CELLS | {"association": A3 | {"kind": kind}}
    row, times_ms = lives(cell(10, [(0, 0), (rises_ms, 20)]), values)
    assert times_ms == near([0, order_ms, order_ms + interruption_ms, 1000])
    assert row["outage_handover_pct"] == pytest.approx(interruption_ms / 10, abs=0.02)
    assert (row["handovers"], row["handover_failures"]) == (1, 0)


@pytest.mark.parametrize("period_ms", [10, 40])
def test_the_filter_halves_a_step_in_480_ms_however_often_it_is_sampled(period_ms):
    a3 = A3 | {"filter_coefficient": 4, "period_ms": period_ms, "time_to_trigger_ms": 0}
    _, times_ms = lives(cell(7, [(0, 0), (95, 19.99)]), TWO_CELLS | {"association": a3})
    # The step is heard at 100 ms, and half of it just fails to pass the bar of 7 + 3 dB.
    assert times_ms[1] - 71 - 5 * SYMBOL_MS == near(100 + 480 + (10 if period_ms == 10 else 20))


def test_a_handover_to_a_cell_that_has_faded_fails_at_t304_and_the_vehicle_comes_back():
    row, times_ms = lives(cell(10, [(0, 0), (95, 20), (300, -40)]), TWO_CELLS)
    # The order comes at 351 ms, and T304 runs from 400.3 ms. It is seen to be over at the burst
    # of 620 ms, and the search takes the next.
    assert times_ms[2] == near(640 + 5 + EXCHANGE_MS + 50)
    assert (row["handover_failures"], row["link_failures"]) == (1, 0)


def test_a_handover_whose_order_comes_too_late_fails_with_the_link():
    scenario = cell([(0, 10), (305, -40)], [(0, 0), (95, 20)])
    row, times_ms = lives(scenario, TWO_CELLS | {"cell.t310_ms": 100})
    assert times_ms[1:3] == near([500, 505 + EXCHANGE_MS + 50])
    assert row[["handovers", "handover_failures", "link_failures"]].tolist() == [0, 1, 1]


def test_errors_cause_no_handover_to_a_cell_that_is_not_detected():
    eager = {"kind": "ltm", "error_db": 20, "time_to_trigger_ms": 0}
    assert lives(cell(0, -40), TWO_CELLS | {"association": eager})[0]["handovers"] == 0


@pytest.mark.parametrize(("control", "ssbs"), [("standard", 8), ("ideal", 0)])
def test_every_policy_and_ideal_beam_pay_for_the_ssbs_and_oracle_does_not(control, ssbs):
    values = {"rsu_antenna.columns": 8, "cell.ssb_level": 0, "protocol.control": control}
    values |= {"bounds": ["oracle", "ideal_beam"], "cqi.period_ms": None}
    overheads_pct = simulate(cell(20), values, [NrSsb()])["runs"]["overhead_other_pct"]
    each_pct = 100 * 4 * SYMBOL_MS / 20
    assert overheads_pct["ideal_beam"] == pytest.approx(ssbs * each_pct, rel=1e-4)
    assert overheads_pct["oracle"] == 0
    assert 8 * each_pct < overheads_pct["NrSsb"] < 8.2 * each_pct  # it needs them in any case


@pytest.mark.parametrize("control", ["standard", "ideal"])
def test_adding_a_policy_changes_no_others_result(control):
    values = {"rsus": [{"x_m": -30}, {"x_m": 30}], "association": "ltm", "duration_s": 0.5}
    values |= {"protocol.control": control, "radio.tx_power_dbm": 0}
    alone, together = (
        simulate(STREET, values, [*first, Exhaustive()])["runs"] for first in ([], [NrSsb()])
    )
    assert together.drop("NrSsb").equals(alone)


def test_keys_that_only_nr_reads_are_named_under_another_control():
    def said(**values):
        scenario = load_scenario(cell(20) | {"protocol": {}}, values)
        return list(idle_key_notices(scenario, ScenarioModel(scenario).deployment))

    changed = {"cell.t310_ms": 50, "protocol.active_beams": 2, "cell.n310": 10}
    assert said(**changed) == said(**{"protocol.control": "ideal"}) == []
    assert said(**changed, **{"protocol.control": "ideal"}) == [
        "Control is not NR's, so nothing depends on `protocol.active_beams`, `cell.t310_ms`."
    ]
