"""What reports cost, how noisy they are, and which of them arrive."""

import numpy as np
import pytest
from timelines import IDEAL, play_ideal, simulate

from netsim import Policy

LOSSLESS = IDEAL["protocol"]


@pytest.mark.parametrize(
    ("form", "bits"), [(1, 12), (5, 5 * 12), (99, 64 * 12), ("all", 6 + 64 * 6)]
)
def test_a_report_pays_for_each_index_and_level(form, bits):
    seen = []

    def at_rsu(link):
        yield link.sweep(link.codebook.pairs(), report=form)
        seen.append(link.control_s)

    play_ideal(at_rsu, cqi={"period_ms": None})
    assert seen == [pytest.approx(64 * 10e-6 + (24 + bits) / 10e6)]


def test_complex_gains_have_the_noise_of_the_pilots_samples():
    fields = []

    def at_rsu(link):
        fields.extend((yield link.sweep([(3, 1)] * 4000, report="complex")).fields)

    play_ideal(at_rsu, protocol=LOSSLESS | {"pilot_bandwidth_mhz": 5})
    assert [np.var(np.real(fields)), np.var(np.imag(fields))] == pytest.approx([0.01] * 2, rel=0.08)


def test_a_cqi_of_the_beam_before_is_ignored():
    seen = {}

    def at_rsu(link):
        report = yield link.sweep(link.codebook.pairs(), report=10)
        yield link.wait(ms=10 - 1000 * link.now_s)
        link.use(report.pairs[0], 3)
        yield link.wait(ms=3)  # the pilot was at 12.5 ms, and its report is on its way
        link.use(report.pairs[-1], 3)
        cqi = link.next_cqi()
        yield link.wait(ms=7)
        seen["held_db"] = link.cqi_db
        seen["error_db"] = (yield cqi) - report.snr_db[-1]
        seen["at_ms"] = 1000 * link.now_s

    play_ideal(at_rsu, protocol=LOSSLESS | {"report_delay_ms": 5}, cqi={"step_db": 0})
    assert seen == pytest.approx({"held_db": 3, "error_db": 0, "at_ms": 27.516}, abs=1e-3)


@pytest.mark.parametrize("loss_pct", [0, 30])
def test_the_rsu_misses_lost_cqis_and_the_vehicle_hears_all_as_their_pilots_end(loss_pct):
    arrived_us, measured_us = [], []

    def note(actor, times_us):
        while True:
            yield actor.next_cqi()
            times_us.append(round(1e6 * actor.now_s, 1))

    def at_rsu(link):
        link.use((3, 1))
        yield from note(link, arrived_us)

    protocol = LOSSLESS | {"report_loss_pct": loss_pct}
    values = {"duration_s": 2, "protocol": protocol, "cqi": {"period_ms": 1}}
    play_ideal(at_rsu, lambda vehicle: note(vehicle, measured_us), **values)
    assert len(arrived_us) / 2000 == pytest.approx(1 - loss_pct / 100, abs=0.03)
    assert {round(time_us % 1000, 1) for time_us in arrived_us} == {13.4}  # 500 + 10 + 3.4 + 500
    assert measured_us == list(range(1510, 2_000_000, 1000))


def test_the_repeat_of_a_lost_report_is_booked_only_once_it_has_been_lost():
    seen = []

    def at_rsu(link):
        answer = link.sweep([(3, 1)])
        yield link.wait(ms=0.001)
        seen.append(link.control_s)
        yield answer
        seen.append(link.control_s)

    play_ideal(at_rsu, protocol=LOSSLESS | {"report_loss_pct": 90})
    assert seen[0] == pytest.approx((10 + 5.6) * 1e-6)  # one pilot and one report of 56 bits
    assert seen[1] > 1.3 * seen[0]


class Placed(Policy):
    needs = frozenset({"positions"})

    def run(self, link):
        yield from ()


@pytest.mark.parametrize(("mode", "parts"), [("paired", 1), ("shared", 3)])
def test_a_position_report_is_paid_once_on_each_airtime(mode, parts):
    cars = [{"x_m": x_m, "y_m": 15} for x_m in range(0, 40, 10)]
    policies = [type(name, (Placed,), {})() for name in "ABC"] + [Policy()]
    values = {"mode": mode, "mobility.vehicles": cars}
    events = simulate(IDEAL, values, policies, events_until_ns=10**9)["events"]
    paid_ns = (
        events[events["event"] == "other"].groupby("policy", observed=True)["airtime_ns"].sum()
    )
    all_ns = 2 * 4 * (24 + 128) * 100  # two rounds of four reports, at 10 Mbit/s
    assert paid_ns.to_dict() == pytest.approx(dict.fromkeys("ABC", all_ns / parts), abs=2)
    assert paid_ns.sum() == 3 * all_ns / parts
