"""Ticks, and races between them and news."""

import pytest
from timelines import PARKED, play, simulate

from netsim import Policy

FREE = {"control_mbps": None, "report_loss_pct": 0, "pilot_us": 0, "switch_delay_ms": 0}
FREE["control"] = "ideal"  # so that news can be made to fall on a tick


def ms(actor):
    return round(1000 * actor.now_s, 6)


def test_each_process_has_its_own_ticks():
    seen = {30: [], 100: [], 70: []}

    def loop(link, period_ms):
        while True:
            yield link.tick(ms=period_ms)
            seen[period_ms].append(ms(link))
            yield link.wait(ms=3)

    def at_rsu(link):
        link.start(loop(link, 30))
        link.start(loop(link, 100))
        yield link.wait(ms=5)
        yield link.start(loop(link, 70))

    play(at_rsu, duration_s=0.31)
    assert seen == {30: [*range(30, 301, 30)], 100: [100, 200, 300], 70: [75, 145, 215, 285]}


@pytest.mark.parametrize("kept", [False, True])
def test_two_periods_in_one_process_keep_their_own_phases(kept):
    seen = {30: [], 100: []}

    def at_rsu(link):
        ticks = {}
        while True:
            ticks = {p: ticks[p] if kept and p in ticks else link.tick(ms=p) for p in seen}
            yield link.any_of(ticks.values())
            for period_ms in [p for p in ticks if ticks[p].processed]:
                seen[period_ms].append(ms(link))
                del ticks[period_ms]
            yield link.wait(ms=3)

    play(at_rsu, duration_s=0.41)
    assert seen == {30: [*range(30, 401, 30)], 100: [100, 200, 300, 400]}


def test_an_inner_loop_leaves_the_outer_tick_alone():
    seen = []

    def at_rsu(link):
        while True:
            outer = link.tick(ms=100)
            yield link.wait(ms=1)
            yield link.tick(ms=30)
            yield outer
            seen.append(ms(link))

    play(at_rsu, duration_s=0.31)
    assert seen == [100, 200, 300]


def test_changing_periods_add_up_and_a_lost_race_moves_nothing():
    seen = []

    def at_rsu(link):
        for period_ms, rival_ms in (
            (10, 99),
            (40, 99),
            (10, 99),
            (50, 5),
            (20, 99),
            (1, 99),
            (9, 99),
        ):
            yield link.tick(ms=period_ms) | link.wait(ms=rival_ms)
            seen.append(ms(link))
            yield link.wait(ms=2)

    play(at_rsu)
    assert seen == [10, 50, 60, 67, 80, 82, 91]


def gathered(actor, ask, got, period_ms, nested=False):
    while True:
        news = ask()
        race = news | actor.tick(ms=period_ms)
        yield race | actor.event() if nested else race
        if news.processed:
            got.append(news.value)


@pytest.mark.parametrize("delay_ms", [0, 0.5, 1, 2])
@pytest.mark.parametrize("nested", [False, True])
def test_messages_that_arrive_on_the_tick_are_all_read(delay_ms, nested):
    got = []

    def at_rsu(link):
        while not nested:
            message = link.receive()
            if message in (yield message | link.tick(ms=1)):
                assert message.processed
                got.append(message.value)
        yield from gathered(link, link.receive, got, 1, nested)

    def on_board(vehicle):
        for number in range(0, 40, 2):
            yield vehicle.wait(ms=2.5)
            vehicle.send(number)
            vehicle.send(number + 1)

    play(at_rsu, on_board, protocol=FREE | {"report_delay_ms": delay_ms})
    assert got == list(range(40))


def test_a_receive_that_is_kept_gets_the_message_that_came_in_between():
    got = []

    def at_rsu(link):
        message = link.receive()
        while True:
            yield message | link.tick(ms=10)
            if message.processed:
                got.append((message.value, ms(link)))
                message = link.receive()
            else:
                yield link.wait(ms=5)

    def on_board(vehicle):
        for number in range(2):
            yield vehicle.wait(ms=13)
            vehicle.send(number)

    play(at_rsu, on_board, protocol=FREE | {"report_delay_ms": 0})
    assert got == [(0, 15), (1, 26)]


@pytest.mark.parametrize("news", ["next_cqi", "beam_failure", "on board"])
def test_cqis_that_come_on_the_tick_are_all_heard(news):
    got = []

    def at_rsu(link):
        link.use((0, 0))
        if news != "on board":
            yield from gathered(link, getattr(link, news), got, 0.5)

    def on_board(vehicle):
        if news == "on board":
            yield from gathered(vehicle, vehicle.next_cqi, got, 0.5)

    protocol = FREE | {"failure_reports": 1, "report_delay_ms": 0}
    play(at_rsu, on_board, protocol=protocol, cqi={"period_ms": 10}, radio={"tx_power_dbm": -50})
    assert len(got) == 20


@pytest.mark.parametrize("pilot_us", [0, 250])
def test_pilots_that_end_on_the_tick_are_all_heard(pilot_us):
    got = []

    def at_rsu(link):
        for _ in range(10):
            yield link.wait(ms=5)
            yield link.all_of([link.sweep([(beam, 0)], report=0) for beam in range(3)])

    def on_board(vehicle):
        yield from gathered(vehicle, vehicle.next_pilots, got, 0.5)

    play(at_rsu, on_board, protocol=FREE | {"pilot_us": pilot_us})
    assert [heard.swept[0][0] for heard in got] == [0, 1, 2] * 10


def test_positions_and_reports_that_come_on_the_tick_are_seen():
    rounds, answered = [], []

    class Listener(Policy):
        needs = frozenset({"positions"})

        def run_rsu(self, rsu):
            yield from gathered(rsu, rsu.next_positions, rounds, 10)

        def run(self, link):
            while True:
                tick, report = link.tick(ms=0.5), link.sweep([(0, 0)])
                yield tick | report
                answered.append(report.processed)

    simulate(PARKED, {"protocol": FREE, "positions.period_ms": 10}, [Listener()])
    assert (len(rounds), answered) == (18, [True] * 399)
