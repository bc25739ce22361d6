"""What a car whose uplink cannot be heard still gets through: no position, and no new data."""

import pytest
from scripted import SYMBOL_MS, act, cell, now_ms
from timelines import simulate

from netsim import Policy

# The uplink is 38 dB below the downlink, so at 15 dB only it has faded.
WEAK = {"uplink.tx_power_dbm": -23, "cell.monitor_period_ms": 1000, "cell.n310": 20}
REPORT_SYMBOLS = 2  # 128 bits and the header


@pytest.mark.parametrize("traffic", ["full_buffer", {"kind": "poisson", "rate_mbps": 100}])
def test_unheard_acknowledgements_stop_the_downlink_until_they_are_heard_again(traffic):
    bits = []

    def at_rsu(link):
        for _ in range(5):
            yield link.tick(ms=30)
            bits.append(link.acknowledged_bits)

    act(cell([(0, 45), (30, 15), (120, 45)]), at_rsu, WEAK | {"traffic": traffic})
    assert bits[3] - bits[0] <= 16 * 258_144  # at most the largest block in each process
    assert bits[4] - bits[3] > bits[0] / 2 > 0


def rounds(scenario, overrides):
    """By its time in ms, when each round's report of the car was taken, or None; and the events."""
    taken_ms = {}

    class Own(Policy):
        needs = frozenset({"positions"})

        def run(self, link):
            yield from ()

        def run_rsu(self, rsu):
            while True:
                yield rsu.next_positions()
                heard = rsu.positions()
                times_ms = [
                    round(1000 * heard.stale_s.get(n, heard.time_s)) for n in heard.senders()
                ]
                taken_ms[round(now_ms(rsu))] = times_ms[0] if times_ms else None

    tables = simulate(scenario, overrides, [Own()], events_until_ns=10**11)
    return taken_ms, tables["events"]


def test_the_last_position_heard_is_kept_for_a_second():
    taken_ms, _ = rounds(cell([(0, 45), (150, 15), (1350, 45)]), WEAK | {"duration_s": 1.5})
    assert list(taken_ms.values()) == [0, *[100] * 11, None, None, 1400]


def test_a_position_that_is_not_heard_is_extrapolated():
    places_m = []

    class Own(Policy):
        needs = frozenset({"positions"})

        def run(self, link):
            for _ in range(2):
                yield link.wait(ms=250)
                places_m.append(link.position()["x_m"])

    values = {"duration_s": 0.6, "mobility.speed_kmh": 36, "positions.heading_error_deg": 0}
    values["positions.correlation_s"] = 0  # each report that was heard would be elsewhere
    simulate(cell([(0, 45), (150, 15)]), WEAK | values, [Own()])
    assert places_m[1] - places_m[0] == pytest.approx(2.5)


@pytest.mark.parametrize(
    ("values", "is_heard", "is_paid"),
    [
        ({}, False, False),
        ({"positions.bits": 0}, True, False),
        ({"served.kinds": ["bus"]}, True, True),
        ({"protocol.control": "ideal"}, True, True),
    ],
)
def test_a_served_car_without_a_link_sends_no_position(values, is_heard, is_paid):
    cars = [{"x_m": 4, "y_m": 15}, {"x_m": 4, "y_m": 25, "kind": "bus"}]
    values = {"mobility.vehicles": cars if "served.kinds" in values else cars[:1]} | values
    taken_ms, events = rounds(cell(-40), values)
    assert taken_ms == ({20: 0, 120: 100} if is_heard else {20: None, 120: None})
    other_ms = events.loc[events["event"] == "other", "airtime_ns"] / 1e6
    reports = (other_ms < (REPORT_SYMBOLS + 0.5) * SYMBOL_MS).sum()  # an SSB takes four symbols
    assert reports == 2 * is_paid
