"""Beam sweeps: they are asked for, wait their turn, take airtime, and are answered by reports."""

import copy
import math
from collections import deque
from collections.abc import Sequence
from functools import partial
from typing import Any

import simpy

from netsim.network.clock import Clock
from netsim.network.connection import Connection
from netsim.network.control.beam_orders import BeamOrders
from netsim.network.control.channel import ControlChannel
from netsim.network.control.listening import Listener, Reading
from netsim.network.control.sweep import PILOTS_PER_SET, Sweep, SweepPlan
from netsim.network.deployment import Deployment
from netsim.network.ledger import Ledger
from netsim.network.mac.airtime import EITHER
from netsim.network.mac.mac import Mac
from netsim.network.mac.state import DOWNLINK, OTHER, PILOT, UPLINK
from netsim.network.messages import Report, pair_at
from netsim.network.recorder import Recorder
from netsim.radio.antennas.codebook import Beam
from netsim.radio.phy.nr import SYMBOL_NS

_REQUEST_BITS, _CONFIGURATION_BITS = 40, 256  # a DCI, and the message that sets up a periodic sweep
_BROADCAST_REPEATS = 2  # of a lost report; then one vehicle holds up the others no longer


class _Queue(deque[Sweep]):
    """The sweeps that wait for a ledger."""

    def __init__(self, ledger: Ledger) -> None:
        self.ledger, self.is_idle = ledger, True
        self.free_ns = 0  # when the last pilots end
        self.readings: list[Reading] = []  # of the sweep that is under way


class Sweeps:
    """Serves each ledger's sweeps in order of request. Short messages pass between two sweeps."""

    def __init__(
        self,
        clock: Clock,
        mac: Mac,
        control: ControlChannel,
        orders: BeamOrders,
        recorder: Recorder,
        deployment: Deployment,
        seed: int,
    ) -> None:
        self._clock, self._mac, self._control, self._recorder = clock, mac, control, recorder
        self._orders, self._listener = orders, Listener(clock, mac, deployment, seed)
        protocol, self._cqi = deployment.protocol, deployment.cqi
        self._pilot_ns, self._value_bits = protocol.pilot_ns, deployment.cqi.value_bits
        self._queues: dict[int, _Queue] = {}
        self._reports_ns: dict[tuple[int | str, ...], int] = {}  # by what sets their size
        # What a vehicle can do, which is unlimited outside NR.
        self._is_nr = is_nr = control.plane == "nr"
        each_slot = min(protocol.pilots_per_slot, protocol.beam_changes_per_slot)
        is_paced = is_nr and each_slot * self._pilot_ns < mac.slot_ns
        self._each_slot_ns = is_paced * each_slot * self._pilot_ns
        self._beams_per_report = protocol.beams_per_report if is_nr else None
        self._notice_ns = protocol.sweep_notice_symbols * SYMBOL_NS
        self._report_after_ns = is_nr * protocol.report_symbols * SYMBOL_NS

    def open(self, ledger: Ledger) -> None:
        """Start serving a new ledger."""
        self._queues[ledger.index] = _Queue(ledger)

    def request(self, ledger: Ledger, sweep: Sweep) -> simpy.Event:
        """Queue a sweep; returns the first of its `answers`."""
        plan, sweep.asked_ns = sweep.plan, self._clock.now_ns
        for connection in sweep.connections:
            sweep.answers.append(simpy.Event(self._clock))
            if not connection.is_open:
                continue
            if plan.form != 0 and sweep.neighbour is None:
                connection.begin_alignment()
            key, since_ns = connection.periodic_sweep
            is_on_time = plan.period_ns and (sweep.asked_ns - since_ns) % plan.period_ns == 0
            if self._is_nr and not (is_on_time and key == plan.configuration):
                self._ask(sweep, connection)
        self._queue(ledger, sweep)
        return sweep.answers[0]

    def burst(
        self,
        ledger: Ledger,
        policy_index: int,
        beams: Sequence[int],
        starts_ns: Sequence[int],
        pilot_ns: int,
        connections: list[Connection],
    ) -> simpy.Event:
        """Book pilots at fixed times, for those of `connections` that are there then to hear."""
        spans_ns = [
            ledger.book(PILOT, policy_index, pilot_ns, ns, EITHER, sender=beam)
            for beam, ns in zip(beams, starts_ns, strict=True)
        ]
        start_ns, end_ns = min(spans_ns)[0], max(spans_ns)[1]

        def sound() -> None:
            self._count(policy_index, len(beams), 0)
            for one in connections:
                if one.has_onboard_process and one.policy_index == policy_index:
                    self._listener.hear_burst(one, beams, end_ns)

        self._clock.call_at(start_ns, sound)
        return self._clock.at(end_ns)

    def _queue(self, ledger: Ledger, sweep: Sweep) -> None:
        queue = self._queues[ledger.index]
        queue.append(sweep)
        if queue.is_idle:
            queue.is_idle = False
            self._clock.call_at(self._clock.now_ns, self._serve, queue)

    def _ask(self, sweep: Sweep, connection: Connection) -> None:
        """Book a request to a vehicle that does not expect this sweep now."""
        sweep.requested.append(connection)
        _, end_ns = connection.book(OTHER, self._request_ns(sweep.plan), sweep.asked_ns, DOWNLINK)
        sweep.ready_ns = max(sweep.ready_ns, end_ns + self._notice_ns)

    def _request_ns(self, plan: SweepPlan) -> int:
        bits = _CONFIGURATION_BITS if plan.period_ns else _REQUEST_BITS
        return -(-plan.count // PILOTS_PER_SET) * self._control.airtime_ns(bits)

    def _count(self, policy_index: int, pilots: int, waited_ns: int) -> None:
        counters = self._recorder.policies[policy_index]
        counters.sweeps += 1
        counters.sweep_pilots += pilots
        counters.sweep_wait_ns += waited_ns

    def _serve(self, queue: _Queue, sweep: Sweep | None = None) -> None:
        """Go on with a sweep that is under way, and then with the next, until one has to wait."""
        clock = self._clock
        now_ns = clock.now_ns
        while sweep or queue:
            if sweep is None:
                if queue.free_ns > now_ns:
                    clock.call_at(queue.free_ns, self._serve, queue)
                    return
                sweep = queue.popleft()
                self._book_pilots(queue, sweep, now_ns)
                if sweep.start_ns > now_ns:
                    clock.call_at(sweep.start_ns, self._serve, queue, sweep)
                    return
            if sweep.start_ns == now_ns:
                self._begin(queue, sweep)
            # Under NR each pilot sees the channel at its own time. Elsewhere all see the first's.
            change_ns = now_ns - now_ns % self._mac.step_ns + self._mac.step_ns
            if self._is_nr and change_ns < sweep.end_ns:
                share = (change_ns - sweep.start_ns) / (sweep.end_ns - sweep.start_ns)
                for reading in queue.readings:
                    self._listener.read(sweep, reading, math.ceil(share * sweep.plan.count))
                clock.call_at(change_ns, self._serve, queue, sweep)
                return
            for reading in queue.readings:
                self._answer(queue.ledger, sweep, reading)
            sweep = None
        queue.is_idle = True

    def _book_pilots(self, queue: _Queue, sweep: Sweep, now_ns: int) -> None:
        plan, ledger, first = sweep.plan, queue.ledger, sweep.connections[0]
        if not (first.is_open or any(one.is_open for one in sweep.connections)):
            sweep.start_ns = sweep.end_ns = now_ns
            return
        length_ns, is_alone = plan.pilots * self._pilot_ns, len(sweep.connections) == 1
        from_ns = sweep.ready_ns if sweep.ready_ns > now_ns else now_ns
        first.control_ns += length_ns * (is_alone and ledger.is_open)
        # To other cells a sweep is one of its beams, and another each time.
        beam = int(plan.beams[from_ns // 1000 % 7919 % plan.count, 0]) if ledger.disturbs else -1
        sweep.start_ns, sweep.end_ns = ledger.book(
            PILOT, first.policy_index, length_ns, from_ns, DOWNLINK,
            first.vehicle if is_alone else -1, beam, self._each_slot_ns,
        )  # fmt: skip
        queue.free_ns = sweep.end_ns
        self._count(first.policy_index, plan.pilots, sweep.start_ns - sweep.asked_ns)

    def _begin(self, queue: _Queue, sweep: Sweep) -> None:
        """The pilots start, for the vehicles that know of them."""
        queue.readings = []
        for number, connection in enumerate(sweep.connections):
            answer = sweep.answers[number]
            if connection in sweep.requested and connection.is_open:
                if not self._control.is_heard(connection.ue_index, DOWNLINK):
                    self._ask_again(queue.ledger, sweep, connection, answer)
                    continue
                if sweep.plan.period_ns:
                    connection.periodic_sweep = sweep.plan.configuration, sweep.asked_ns
            if sweep.plan.exact_level is not None and connection.is_open:
                sweep.plan = self._listener.aimed(sweep.plan, connection, sweep.plan.exact_level)
            queue.readings.append(Reading(sweep.plan, connection, answer))

    def _ask_again(
        self, ledger: Ledger, sweep: Sweep, connection: Connection, answer: simpy.Event
    ) -> None:
        if sweep.is_broadcast:
            answer.succeed(None)
            return
        # Only the request is repeated until it is heard, so a dead link wastes no more pilots.
        again = copy.copy(sweep)
        again.requested = []

        def sound(_: simpy.Event) -> None:
            if sweep.plan.period_ns:
                connection.periodic_sweep = sweep.plan.configuration, sweep.asked_ns
            self._queue(ledger, again)

        def ask() -> None:
            length_ns = self._request_ns(sweep.plan) * connection.is_open
            arrival = self._control.send(connection, DOWNLINK, length_ns, delay_ns=self._notice_ns)
            arrival.callbacks.append(sound)

        self._control.repeat(connection, 0, ask)

    def _answer(self, ledger: Ledger, sweep: Sweep, reading: Reading) -> None:
        """A vehicle has its last pilots, and sends its report."""
        plan, connection, answer = sweep.plan, reading.connection, reading.answer
        if not connection.is_open:
            answer.succeed(None)
            return
        report = self._listener.finish(sweep, reading)
        if plan.form == 0:
            self._clock.fire(answer, sweep.end_ns)
            return
        is_wanted, more_bits = None, 0
        if sweep.is_broadcast and self._control.plane != "ideal":
            is_wanted = partial(next, iter([True] * _BROADCAST_REPEATS), False)
        if sweep.neighbour is None:
            answer.callbacks.insert(0, partial(self._remember, connection))
            if self._mac.interferes:
                report.interference_db = self._interference_db(connection)
                more_bits = self._value_bits
        key = plan.form, plan.pilots, plan.count, more_bits
        if key not in self._reports_ns:
            sizes = plan.reports_bits(self._value_bits, self._beams_per_report)
            sizes[0] += more_bits
            self._reports_ns[key] = sum(map(self._control.airtime_ns, sizes))
        self._control.send(
            connection, UPLINK, self._reports_ns[key],
            from_ns=sweep.end_ns + self._report_after_ns, arrival=answer, value=report,
            ledger=None if self._is_nr else ledger, is_wanted=is_wanted,
        )  # fmt: skip

    def _remember(self, connection: Connection, answer: simpy.Event) -> None:
        report: Any = answer.value
        if report is not None:
            connection.report, connection.report_ns = report, self._clock.now_ns
            if self._is_nr and connection.is_open:
                self._orders.activate(connection, self._best_beams(report), True)

    def _best_beams(self, report: Report) -> list[int | Beam]:
        """The vehicle's beams in one report's worth of the strongest pairs, the best last."""
        if len(report.indices) == 1:
            return [report.best.vehicle]
        strongest = report.indices[
            (-report.snr_db).argsort(kind="stable")[: self._beams_per_report]
        ]
        pairs = [pair_at(report.swept, index) for index in strongest[::-1]]
        return [pair.vehicle for pair in (*pairs, report.best)]

    def _interference_db(self, connection: Connection) -> float:
        """The rise of a link's noise, to the nearest step of the CQI."""
        rise_db = 10 * math.log10(1 + self._mac.state.ues[connection.ue_index]["interference"])
        step_db = self._cqi.step_db
        return step_db * round(rise_db / step_db) if step_db else rise_db
