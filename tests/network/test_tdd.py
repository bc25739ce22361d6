import numpy as np
import pytest
from timelines import PARKED, simulate

from netsim import load_scenario
from netsim.base.errors import InputError
from netsim.network.handles.policy import Policy

SYMBOL_NS = 125_000 / 14
STRONG = {"radio.tx_power_dbm": 40, "protocol.control": "ideal"}


@pytest.mark.parametrize(("tdd", "share"), [(None, 1), ("DDDSU", 52 / 70), ("DDUU", 1 / 2)])
@pytest.mark.parametrize(("table", "bits"), [("64qam", 6), ("256qam", 8)])
def test_an_unobstructed_vehicle_gets_the_peak_rate_of_ts_38_306(tdd, share, table, bits):
    def peak_mbps(overhead):
        return bits * 948 / 1024 * 12 * 264 * (1 - overhead) / SYMBOL_NS * 1e3 * share

    rate = {"kind": "mcs", "table": table, "fixed_overhead_pct": 18}
    overrides = STRONG | {"protocol.tdd": tdd, "rate": rate, "duration_s": 1}
    rates_mbps = simulate(PARKED, overrides)["runs"]["throughput_mbps"]
    # A block's size is rounded to six binary digits, which the formula leaves out.
    assert rates_mbps["oracle"] == pytest.approx(peak_mbps(0.18), rel=1 / 64)
    assert rates_mbps["exhaustive"] == pytest.approx(rates_mbps["oracle"], rel=0.02)
    assert peak_mbps(0.18) / share * 6 / bits == pytest.approx(1616, abs=0.5)


def test_pilots_keep_to_the_downlink_and_reports_to_the_uplink():
    overrides = {"protocol.tdd": "DDDSU", "policies.exhaustive.period_ms": 7.3}
    events = simulate(PARKED, overrides, events_until_ns=10**9)["events"]
    for use, low, high in (("pilot", 0, 52), ("other", 0, 52), ("feedback", 54, 70)):
        own = events[events["event"] == use]
        symbols = np.concatenate([own["start_ns"] + 1, own["end_ns"] - 1]) % 625_000 / SYMBOL_NS
        assert len(own) and low <= symbols.min() and symbols.max() <= high


class Ask(Policy):
    def run(self, link):
        yield link.sweep([(0, 0)])
        self.answered_s = link.now_s


@pytest.mark.parametrize(("tdd", "sent_us"), [(None, 10), ("DDDSU", 54 * 125 / 14), ("DU", 125)])
def test_a_report_waits_for_the_uplink(tdd, sent_us):
    simulate(PARKED, {"protocol.tdd": tdd, "protocol.control": "ideal"}, [policy := Ask()])
    assert policy.answered_s * 1e6 == pytest.approx(sent_us + (24 + 6) / 10 + 500, abs=0.01)


@pytest.mark.parametrize("pattern", ["DDD", "UD", "DSSU", "DDXU", ""])
def test_a_pattern_that_is_not_one_turn_is_refused(pattern):
    with pytest.raises(InputError, match="as in DDDSU"):
        load_scenario(PARKED, {"protocol.tdd": pattern})
