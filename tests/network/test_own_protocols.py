"""The parts of the policy contract that only users' protocols lean on, against closed forms."""

import math

import numpy as np
import pytest
from timelines import IDEAL, play_ideal, simulate

from netsim import PolicyError

TWO_RSUS = {"rsus": [{}, {"x_m": 4, "y_m": 55, "azimuth_deg": -90}]}
ONE_ELEMENT = {"columns": 1, "rows": 1}


def test_messages_cost_their_airtime_and_arrive_in_order_after_the_delay():
    log = []

    def at_rsu(link):
        link.send("first", bits=976)  # with the header, 100 µs at 10 Mbit/s
        link.send("second", airtime_us=50)
        log.append(((yield link.receive()), link.now_s))
        log.append(("airtime", link.control_s))

    def on_board(vehicle):
        for _ in range(2):
            log.append(((yield vehicle.receive()), vehicle.now_s))
        vehicle.send("answer", bits=176)

    play_ideal(at_rsu, on_board)
    expected = {"first": 600e-6, "second": 650e-6, "answer": 1170e-6, "airtime": 170e-6}
    assert log == list(expected.items())


def test_no_message_is_lost_to_a_race_or_to_the_channel():
    got = []

    def at_rsu(link):
        while True:
            message = link.receive()
            yield message | link.tick(ms=0.52)
            if message.processed:
                got.append(message.value)

    def on_board(vehicle):
        for number in range(40):
            yield vehicle.send(number, bits=176)

    play_ideal(at_rsu, on_board, protocol={"report_loss_pct": 30})
    assert got == list(range(40))


def test_an_unanswered_sweep_costs_only_its_pilots_and_is_heard_on_board():
    seen = {}

    def at_rsu(link):
        seen["answer"] = yield link.sweep(link.codebook.pairs(), report=0)
        seen["airtime_s"] = link.control_s
        seen["report"] = yield link.sweep(link.codebook.pairs(), report="all")

    def on_board(vehicle):
        seen["heard"] = yield vehicle.next_pilots()

    play_ideal(at_rsu, on_board)
    assert (seen["answer"], seen["airtime_s"]) == (None, pytest.approx(64 * 10e-6))
    assert np.maximum(seen["heard"].snr_db, -12) == pytest.approx(seen["report"].snr_db, abs=1e-3)


def test_steering_and_matched_weights_both_give_the_array_gain():
    levels_db = []

    def at_rsu(link):
        array = link.codebook.rsu
        elements = [array.beam(weights) for weights in np.eye(8)]
        report = yield link.sweep([(beam, 0) for beam in elements], report="complex")
        matched = array.beam(report.fields.conj())
        steered = array.steer(*link.rsu.bearing_rad(4, 15, 1.6))
        both = yield link.sweep([(matched, 0), (steered, 0)], report="all")
        levels_db.extend(both.snr_db - 20 * np.log10(np.abs(report.fields).mean()))

    play_ideal(at_rsu, vehicle_antenna=ONE_ELEMENT)
    assert levels_db == pytest.approx([10 * math.log10(8)] * 2, abs=0.05)


def test_a_probe_measures_the_neighbour_on_its_airtime_and_a_handover_moves_there():
    starts, seen = [], {}

    def at_rsu(link):
        starts.append((link.rsu.number, link.now_s))
        if link.rsu.number == 0:
            far = yield link.probe(1, [(0, 0)])
            seen["airtimes_s"] = link.rsu.control_s, link.control_s
            near = yield link.sweep([(0, 0)])
            seen["gap_db"], seen["ordered_s"] = near.best_snr_db - far.best_snr_db, link.now_s
            link.hand_over(*link.neighbours)

    play_ideal(at_rsu, rsu_antenna=ONE_ELEMENT, vehicle_antenna=ONE_ELEMENT, **TWO_RSUS)
    ratio = math.hypot(0, 40, 3.4) / math.hypot(4, 20, 3.4)
    assert seen["gap_db"] == pytest.approx(20 * math.log10(ratio), abs=0.01)
    assert seen["airtimes_s"] == (0, pytest.approx(15.6e-6))  # a pilot, and 24 + 32 bits
    # The order's 280 bits, its delay, and the interruption.
    assert starts == [(0, 0), (1, pytest.approx(seen["ordered_s"] + 28e-6 + 0.5e-3 + 0.05))]


@pytest.mark.parametrize(("ahead_s", "right_pct"), [(0, 100), (0.15, 0)])
def test_a_prediction_is_scored_at_its_own_time(ahead_s, right_pct):
    def at_rsu(link):
        report = yield link.sweep(link.codebook.pairs())
        link.predict([report.best], at_s=link.now_s + ahead_s - 1e-15)

    passing = {"kind": "listed", "speed_kmh": 400, "vehicles": [{"x_m": -8, "y_m": 5}]}
    assert play_ideal(at_rsu, mobility=passing)["runs"]["top1_pct"].item() == right_pct


def test_records_hold_numbers_and_text():
    def at_rsu(link, value="found"):
        yield link.wait(ms=3)
        link.record(state=value, level_db=1.5)

    row = {"policy": "Own", "time_s": 0.003, "vehicle": "car_0", "state": "found", "level_db": 1.5}
    assert play_ideal(at_rsu)["records"].to_dict("records") == [row]
    with pytest.raises(PolicyError, match="'state' is a complex"):
        play_ideal(lambda link: at_rsu(link, 1j))


def test_orders_in_every_slot_do_not_postpone_one_another():
    def ordering(period_ms):
        def at_rsu(link):
            report = yield link.search()
            yield link.wait(ms=0.03)
            while True:
                link.use(report.best, report.best_snr_db - 1)
                yield link.wait(ms=period_ms)

        return play_ideal(at_rsu, protocol={"switch_delay_ms": 0})["runs"]["throughput_mbps"].item()

    assert ordering(0.125) == ordering(50) > 0


def test_cqis_in_every_slot_do_not_postpone_one_another():
    def ideal_mbps(delay_ms):
        values = {"cqi.period_ms": 0.125, "protocol.report_delay_ms": delay_ms}
        return simulate(IDEAL, values, [])["runs"].loc["ideal_beam", "throughput_mbps"]

    assert ideal_mbps(0.55) == pytest.approx(ideal_mbps(0.5), rel=0.01)
