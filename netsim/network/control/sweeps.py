"""Beam sweeps: pilots wait their turn, take airtime, are measured, and are answered by reports."""

import math
from collections import deque
from collections.abc import Sequence

import numpy as np
import simpy
from simpy.events import NORMAL

from netsim.base.units import NS_PER_S, to_db
from netsim.network.clock import LAST, Clock, Process
from netsim.network.connection import Connection
from netsim.network.control.channel import ControlChannel
from netsim.network.control.measuring import measure_sweep, measurement_config
from netsim.network.deployment import Deployment
from netsim.network.events import announce
from netsim.network.ledger import Ledger
from netsim.network.mac.airtime import DOWNLINK, EITHER, UPLINK
from netsim.network.mac.mac import Mac
from netsim.network.mac.state import PILOT
from netsim.network.messages import Measurement, Pairs, Report, ReportForm, pair_at
from netsim.network.recorder import Recorder
from netsim.radio.antennas.codebook import INTEGERS, Beam, Codebook
from netsim.radio.power import FIRST_VIEW, strongest_path

_COMPLEX_BITS = 32
_NO_FIELDS = np.empty(0, np.complex128)


class Sweep:
    """A request for pilots on some pairs, sent once and heard on each of `connections`."""

    def __init__(
        self, codebook: Codebook, connections: list[Connection], pairs: Pairs, form: ReportForm
    ) -> None:
        if form not in ("all", "complex") and not (isinstance(form, INTEGERS) and form >= 0):
            raise ValueError(f"report must be a count, 'all' or 'complex', not {form!r}")
        self.connections, self.form = connections, form
        self.beams = codebook.numbers(pairs)  # [pair, end], in the table of beams
        self.pairs = self.beams if isinstance(pairs, np.ndarray) else list(pairs)
        self.pilots = len(self.beams)
        self.exact_level: int | None = None  # of an antenna that finds the direction by itself
        self.neighbour: int | None = None  # the RSU that sends it, if not the serving one
        self.asked_ns = 0
        self.answers: list[simpy.Event] = []  # one for each connection

    @classmethod
    def searching(cls, codebook: Codebook, connection: Connection, level: int) -> "Sweep":
        """All pairs of a level, or the search of an antenna that finds a path's exact direction."""
        pairs, own_level = codebook.pairs(level), min(level, codebook.rsu.levels - 1)
        if codebook.rsu.antenna.search_pilots(own_level) is None:
            return cls(codebook, [connection], pairs, 1)
        sweep = cls(codebook, [connection], pairs[: len(codebook.vehicle.beams(level))], 1)
        sweep.exact_level, sweep.pilots = own_level, codebook.search_pilots(level)
        return sweep

    def report_bits(self, value_bits: int) -> int:
        """The size of one vehicle's report."""
        count, index_bits = len(self.beams), (self.pilots - 1).bit_length()
        if isinstance(self.form, str):
            return index_bits + count * (value_bits if self.form == "all" else _COMPLEX_BITS)
        return min(self.form, count) * (index_bits + value_bits)


class _Queue(deque[Sweep]):
    wake: simpy.Event | None = None  # what its process waits on while it is empty


class Sweeps:
    """Serves each ledger's sweeps in order of request. Short messages pass between two sweeps."""

    def __init__(
        self,
        clock: Clock,
        mac: Mac,
        control: ControlChannel,
        recorder: Recorder,
        deployment: Deployment,
        seed: int,
    ) -> None:
        self._clock, self._mac, self._control, self._recorder = clock, mac, control, recorder
        self._codebook, self._config = deployment.codebook, measurement_config(deployment, seed)
        self._pilot_ns, self._value_bits = deployment.protocol.pilot_ns, deployment.cqi.value_bits
        self._step_db = deployment.cqi.step_db
        self._queues: dict[int, _Queue] = {}

    def open(self, ledger: Ledger) -> None:
        """Start serving a new ledger."""
        queue = self._queues[ledger.index] = _Queue()
        self._clock.process(self._serve(ledger, queue))

    def request(self, ledger: Ledger, sweep: Sweep) -> simpy.Event:
        """Queue a sweep; returns the first of its `answers`."""
        sweep.asked_ns = self._clock.now_ns
        for connection in sweep.connections:
            sweep.answers.append(simpy.Event(self._clock))
            if connection.is_open and sweep.form != 0 and sweep.neighbour is None:
                connection.begin_alignment()
        queue = self._queues[ledger.index]
        queue.append(sweep)
        if queue.wake is not None:
            queue.wake.succeed()
            queue.wake = None
        return sweep.answers[0]

    def burst(
        self,
        ledger: Ledger,
        policy_index: int,
        beams: np.ndarray,
        starts_ns: Sequence[int],
        pilot_ns: int,
        connections: list[Connection],
    ) -> simpy.Event:
        """Book pilots at fixed times, for those of `connections` that are there then to hear."""
        spans_ns = [ledger.book(PILOT, policy_index, pilot_ns, ns, EITHER) for ns in starts_ns]
        start_ns, end_ns = min(spans_ns)[0], max(spans_ns)[1]

        def sound() -> None:
            self._count(policy_index, len(beams), 0)
            for one in connections:
                if one.has_onboard_process and one.policy_index == policy_index:
                    self._measure(
                        Sweep(self._codebook, [one], self._heard(one, beams), 0), one, end_ns
                    )

        self._clock.call_at(start_ns, sound)
        return self._clock.at(end_ns)

    def _heard(self, connection: Connection, beams: np.ndarray) -> Pairs:
        """The pairs on which a vehicle hears a burst."""
        own = connection.listening_beam
        if own is None:
            own = connection.pair.vehicle if connection.pair else 0
        return [(b, own) for b in beams] if isinstance(own, Beam) else Codebook.cross(beams, [own])

    def _count(self, policy_index: int, pilots: int, waited_ns: int) -> None:
        counters = self._recorder.policies[policy_index]
        counters.sweeps += 1
        counters.sweep_pilots += pilots
        counters.sweep_wait_ns += waited_ns

    def _serve(self, ledger: Ledger, queue: _Queue) -> Process:
        clock, end_ns = self._clock, 0
        while True:
            if not queue:
                queue.wake = simpy.Event(clock)
                yield queue.wake
            if end_ns > clock.now_ns:
                yield clock.at(end_ns)
            sweep = queue.popleft()
            first = sweep.connections[0]
            if first.is_open or any(connection.is_open for connection in sweep.connections):
                pilots = sweep.pilots * self._pilot_ns, clock.now_ns, DOWNLINK
                if len(sweep.connections) == 1:
                    start_ns, end_ns = first.book(PILOT, *pilots, ledger)
                else:
                    start_ns, end_ns = ledger.book(PILOT, first.policy_index, *pilots)
                self._count(first.policy_index, sweep.pilots, start_ns - sweep.asked_ns)
                if start_ns > clock.now_ns:
                    yield clock.at(start_ns)
            for connection, answer in zip(sweep.connections, sweep.answers, strict=True):
                if not connection.is_open:
                    answer.succeed(None)
                    continue
                report = self._measure(sweep, connection, end_ns)
                if sweep.form == 0:
                    clock.fire(answer, end_ns)
                else:
                    self._send_report(sweep, connection, ledger, report, answer, end_ns)

    def _measure(self, sweep: Sweep, connection: Connection, end_ns: int) -> Report:
        """What a vehicle makes of pilots that start now; on board, it knows at `end_ns`.

        The channel is read at the start, so a long sweep is stale by its end.
        """
        block, now_ns, link_index = (
            self._mac.block,
            self._clock.now_ns,
            connection.orders["link_index"],
        )
        if sweep.neighbour is not None:
            link_index = block.link_index(connection.vehicle, sweep.neighbour)
        if sweep.exact_level is not None:
            self._aim(sweep, connection, sweep.exact_level)
        count, is_whole = len(sweep.beams), isinstance(sweep.form, str)
        ranking = np.empty(1 if is_whole else min(int(sweep.form) or 1, count), np.int64)
        snrs, levels_db = np.empty(count), np.empty(count if is_whole else len(ranking))
        fields = np.empty(count, np.complex128) if sweep.form == "complex" else _NO_FIELDS
        measure_sweep(
            self._config, block.arrays, block.channels, link_index, self._mac.step, sweep.beams,
            connection.vehicle, now_ns, snrs, fields, ranking, levels_db,
        )  # fmt: skip
        if connection.has_onboard_process and sweep.neighbour is None:
            heard = Measurement(sweep.pairs, to_db(snrs), now_ns / NS_PER_S)
            # Sweeps that take no time end together, and the vehicle must get to ask for each.
            end = self._clock.at(end_ns, NORMAL if end_ns > now_ns else LAST)
            end.callbacks.append(lambda _: self._hear_on_board(connection, heard))
        best = int(ranking[0])
        return Report(
            sweep.pairs,
            np.arange(count) if is_whole else ranking,
            levels_db,
            pair_at(sweep.pairs, best),
            float(levels_db[best if is_whole else 0]),
            now_ns / NS_PER_S,
            fields if len(fields) else None,
        )

    def _aim(self, sweep: Sweep, connection: Connection, level: int) -> None:
        """Point the sweep's RSU beam straight along the strongest path."""
        arrays, channel = self._mac.block.arrays, self._mac.channel(connection.ue_index)
        path = strongest_path(arrays, channel)
        azimuth_rad = float(arrays.rays[FIRST_VIEW, path]) if channel["count"] else 0.0
        beam = self._codebook.rsu.steer(azimuth_rad, level=level)
        sweep.pairs = [(beam, other) for other in sweep.beams[:, 1].tolist()]
        sweep.beams[:, 0] = beam.number

    def _hear_on_board(self, connection: Connection, measurement: Measurement) -> None:
        if connection.next_pilots is not None:
            announce(self._clock, connection.next_pilots, measurement)
            connection.next_pilots = None

    def _send_report(
        self,
        sweep: Sweep,
        connection: Connection,
        ledger: Ledger,
        report: Report,
        answer: simpy.Event,
        end_ns: int,
    ) -> None:
        def remember(_: simpy.Event) -> None:
            connection.report, connection.report_ns = report, self._clock.now_ns

        bits = sweep.report_bits(self._value_bits)
        if sweep.neighbour is None:
            answer.callbacks.insert(0, remember)
            if self._mac.interferes:
                report.interference_db = self._interference_db(connection)
                bits += self._value_bits
        self._control.send(
            connection, UPLINK, self._control.airtime_ns(bits), from_ns=end_ns, arrival=answer,
            value=report, ledger=ledger,
        )  # fmt: skip

    def _interference_db(self, connection: Connection) -> float:
        """The rise of a link's noise, to the nearest step of the CQI."""
        rise_db = 10 * math.log10(1 + self._mac.state.ues[connection.ue_index]["interference"])
        return self._step_db * round(rise_db / self._step_db) if self._step_db else rise_db
