"""One RSU-to-vehicle link, as its policy sees it: only what messages have brought."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

import numpy as np
import simpy

from netsim.base.units import NS_PER_S
from netsim.network.control.sweeps import Sweep
from netsim.network.handles.actor import Actor, checked_ns
from netsim.network.mac.airtime import DOWNLINK
from netsim.network.mac.slots import close_interval, order
from netsim.network.mac.state import NO_BEAM, OTHER
from netsim.network.mail import Mailbox
from netsim.network.messages import Pairs, Report, ReportForm
from netsim.network.waiting import CqiListeners
from netsim.radio.antennas.codebook import Pair

if TYPE_CHECKING:
    from netsim.network.access.visit import Visit
    from netsim.network.airtime import Airtime
    from netsim.network.handles.rsu import Rsu
    from netsim.network.handles.vehicle import Vehicle

HANDOVER_BITS = 256


class Link(Actor):
    """Methods that return an event are meant to be yielded; events combine with `|` and `&`."""

    def __init__(self, visit: Visit, rsu: Rsu, airtime: Airtime) -> None:
        super().__init__(visit.agent, f"vehicle '{visit.name}'")
        self.rsu = rsu
        self.vehicle = visit.vehicle  # its number in position reports
        self.pair: Pair | None = None  # the last one passed to `use`
        self.is_open = True
        self._visit, self._airtime, self._seat = visit, airtime, visit.seat
        self._state, self._tally = visit.state, visit.tally
        self._control_ns, self._numbers, self._switching = 0, (NO_BEAM, NO_BEAM), 0
        self._held: list[Pair] = []  # off-grid beams live while a slot may still use them
        self._report: Report | None = None
        self._report_ns = -1
        self._aligning = False
        self._inbox = Mailbox(self._clock)
        self._onboard: Vehicle | None = None
        self._cqi_period_ns: int | None = None
        self._cqis = CqiListeners(self._clock)

    def sweep(self, pairs: Pairs, report: ReportForm = 1) -> simpy.Event:
        """Send a pilot on each pair. The event's value is the vehicle's `Report`.

        `report` asks for the K strongest, "all", or "complex" gains; more costs more airtime.
        With 0 there is none: only `run_vehicle` hears the pilots, and the event is their end.
        """
        return self._airtime.sweeper.queue(Sweep(self.codebook, [self], pairs, report))

    def search(self, level: int = 0) -> simpy.Event:
        """Find the best pair of a beamwidth level from scratch, in the antenna's own way."""
        return self._airtime.sweeper.queue(Sweep.searching(self, level))

    def use(self, pair: Pair | Any, snr_db: float | None = None) -> None:
        """Send data on `pair`. A change of beam is a message, and applies after a delay.

        The rate follows `snr_db`, or the pair's level in a report that has just arrived, or else
        the last CQI. The first two are SNRs, so `interference_db` is taken off them.
        """
        if not self.is_open:
            return
        rsu_beam, vehicle_beam = pair
        numbers = self.codebook.rsu.number(rsu_beam), self.codebook.vehicle.number(vehicle_beam)
        if snr_db is None:
            snr_db = self._just_reported_db((rsu_beam, vehicle_beam))
        elif not math.isfinite(snr_db):
            raise ValueError(f"snr_db must be finite, not {snr_db}")
        self._begin_alignment()
        self._aligning = False
        self._network.recorder.decision(self, numbers)
        at_ns = self._clock.now_ns
        if numbers != self._numbers:
            self.pair = Pair(*(b if not isinstance(b, np.integer) else int(b) for b in pair))
            self._tally["switches"] += self._numbers[0] != NO_BEAM
            self._numbers = numbers
            self._held = [*self._held[-self._switching - 2 :], self.pair]
            length_ns = self._network.switch_ns
            _, sent_ns = self._airtime.book(OTHER, self._agent, length_ns, at_ns, DOWNLINK, self)
            at_ns = sent_ns + self._network.switch_delay_ns
        elif self._switching or snr_db is None:
            return
        self._switching += 1
        if at_ns == self._clock.now_ns:
            self._apply(numbers, snr_db)
        else:
            self._clock.call_at(at_ns, self._apply, numbers, snr_db)

    def send(self, message: Any, *, bits: int = 0, airtime_us: float | None = None) -> simpy.Event:
        """Send anything to `Vehicle.receive`, paying for `bits` or a stated airtime.

        The event is its arrival.
        """
        inbox = self._onboard._inbox if self._onboard else Mailbox(self._clock)
        return inbox.post(self, DOWNLINK, message, bits, airtime_us)

    def receive(self) -> simpy.Event:
        """The next message from `Vehicle.send`."""
        return self._inbox.next()

    @property
    def neighbours(self) -> list[int]:
        """The numbers of the other RSUs that reach the vehicle."""
        return [rsu for rsu in self._visit.in_reach if rsu != self.rsu.number]

    def probe(self, rsu: int, pairs: Pairs, report: ReportForm = 1) -> simpy.Event:
        """`sweep`, but sent by another RSU on that RSU's airtime."""
        if rsu not in range(len(self._agent.rsus)):
            raise ValueError(f"there is no RSU {rsu}")
        sweep = Sweep(self.codebook, [self], pairs, report)
        sweep.neighbour = rsu
        network = self._network
        return (network.airtimes[rsu] if network.shares_airtime else self._airtime).sweeper.queue(
            sweep
        )

    def hand_over(self, rsu: int) -> None:
        """Order the vehicle to a neighbour. This link ends when the order arrives."""
        if rsu not in self.neighbours:
            raise ValueError(f"RSU {rsu} is not among the link's neighbours {self.neighbours}")

        def obey(_: simpy.Event) -> None:
            if self.is_open and rsu in self.neighbours:
                self._visit.hand_over(rsu)

        order = Mailbox(self._clock).post(self, DOWNLINK, None, HANDOVER_BITS, None)
        order.callbacks.append(obey)

    @property
    def cqi_db(self) -> float | None:
        """The SINR that the rate now follows; None until one is known."""
        level_db = float(self._state["next_cqi_db"])
        return level_db if level_db > -math.inf else None

    @property
    def interference_db(self) -> float:
        """By how much other RSUs raise the link's noise, as its last sweep report said."""
        return self._report.interference_db if self._report else 0.0

    def next_cqi(self, below_db: float = math.inf) -> simpy.Event:
        """The next periodic report on the beam in use that is below `below_db`, with its value."""
        return self._cqis.next(below_db)

    def beam_failure(self) -> simpy.Event:
        """The report that makes `protocol.failure_reports` in a row below the lowest rate."""
        return self._cqis.next(low_reports=self._network.deployment.protocol.failure_reports)

    def set_cqi_period(self, *, ms: float | None) -> None:
        """Have this link report its CQI at another period than the scenario's, or never."""
        if ms is not None and checked_ns(ms) < self._network.slot_ns:
            raise ValueError(f"a CQI period must be a slot or more, not {ms} ms")
        if self.is_open:
            self._set_cqi_period(None if ms is None else checked_ns(ms))

    @property
    def acknowledged_bits(self) -> int:
        """The bits delivered to this vehicle so far."""
        self._network.settle()
        return int(self._tally["bits"]) + self._visit.earlier_bits

    @property
    def data_s(self) -> float:
        """The airtime that this vehicle's data has had so far."""
        self._network.settle()
        return (int(self._tally["data_ns"]) + self._visit.earlier_data_ns) / NS_PER_S

    @property
    def control_s(self) -> float:
        """The airtime of this link's own sweeps, their reports and its beam changes so far."""
        return self._control_ns / NS_PER_S

    def position(self, ahead_ms: float = 0) -> np.void | None:
        """The vehicle's last POSITION report, extrapolated to now or later; None without one."""
        positions = self.rsu.positions()
        row = positions.row_of(self.vehicle)
        if row is None:
            return None
        report = positions.reports[row : row + 1].copy()[0]
        ahead_m = report["speed_mps"] * (self.now_s + ahead_ms / 1000 - positions.time_s)
        report["x_m"] += ahead_m * math.cos(report["heading_rad"])
        report["y_m"] += ahead_m * math.sin(report["heading_rad"])
        return report

    def predict(self, pairs: Pairs, at_s: float | None = None) -> None:
        """State, likeliest first, which pairs will be best now or at `at_s`. It is only scored."""
        numbers = self.codebook.numbers(pairs)
        ahead_ns = 0 if at_s is None else checked_ns(round((at_s - self.now_s) * 1000, 6))
        self._network.recorder.prediction(self, pairs, numbers, ahead_ns)

    def record(self, **values: float | str) -> None:
        """Add a row of the policy's own to the results' `records` table."""
        self._network.recorder.record(self, values)

    def _begin_alignment(self) -> None:
        """An alignment interval begins with the first sweep, or the `use`, after the last `use`."""
        if not self._aligning:
            self._aligning = True
            self._network.settle()
            books = self._network.books
            close_interval(books.rules, books.links, books.tallies, self._seat)

    def _take_report(self, answer: simpy.Event) -> None:
        self._report, self._report_ns = answer.value, self._clock.now_ns

    def _just_reported_db(self, pair: Any) -> float | None:
        report = self._report
        if report is None or self._report_ns != self._clock.now_ns:
            return None
        if pair == report.best:
            level_db = report.best_snr_db
        elif pair in (pairs := report.pairs):
            level_db = float(report.snr_db[pairs.index(pair)])
        else:
            return None
        return level_db

    def _apply(self, numbers: tuple[int, int], snr_db: float | None) -> None:
        self._switching -= 1
        if not self.is_open:
            return
        network = self._network
        network.settle()
        sinr_db = math.nan if snr_db is None else float(snr_db) - self.interference_db
        times_ns = self._clock.now_ns, network.settled_ns
        order(network.books.links, self._seat, *numbers, sinr_db, *times_ns)

    def _set_cqi_period(self, period_ns: int | None) -> None:
        if self._cqi_period_ns is not None:
            self._airtime.feedback(self._agent, self._cqi_period_ns).leave(self)
        self._cqi_period_ns = period_ns
        if period_ns is not None:
            self._airtime.feedback(self._agent, period_ns).join(self)

    def _close(self) -> None:
        self._set_cqi_period(None)
        self.is_open = False
        self._stop()
        if self._onboard is not None:
            self._onboard._stop()
        # The seat goes to another vehicle, whose figures this link must not show.
        self._state, self._tally = self._state.copy(), self._tally.copy()
