"""One RSU-to-vehicle link, as its policy sees it: only what messages have brought."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import simpy

from netsim.base.units import NS_PER_S
from netsim.network.access.visit import Visit
from netsim.network.blockages import LONGEST_WARNING_MS
from netsim.network.connection import Connection
from netsim.network.control.sweep import Sweep, SweepPlan
from netsim.network.handles.actor import LinkEnd, checked_ns, checked_period_ns
from netsim.network.handles.rsu import Rsu
from netsim.network.handles.supervision import Supervisor
from netsim.network.mac.state import DOWNLINK
from netsim.network.messages import Pairs, ReportForm
from netsim.radio.antennas.codebook import Beam, Pair

_RECORDABLE = int, float, str, np.integer, np.floating, np.bool_, type(None)
_RECORDS_OWN_COLUMNS = {"policy", "time_s", "vehicle", "policy_index", "replication"}


class Link(LinkEnd):
    """Methods that return an event are meant to be yielded; events combine with `|` and `&`."""

    def __init__(
        self, supervisor: Supervisor, visit: Visit, connection: Connection, rsu: Rsu["Link"]
    ) -> None:
        super().__init__(visit.network, supervisor, connection, DOWNLINK)
        self.rsu = rsu
        self.vehicle = connection.vehicle  # its number in position reports
        self._visit = visit
        self._last_sweep: tuple[SweepPlan, float | None] | None = None  # with its `period_ms`

    @property
    def is_open(self) -> bool:
        """Whether it still lasts."""
        return self._connection.is_open

    @property
    def pair(self) -> Pair | None:
        """The last one passed to `use`, or the one that the network has recovered since."""
        return self._connection.pair

    def sweep(
        self, pairs: Pairs, report: ReportForm = 1, *, period_ms: float | None = None
    ) -> simpy.Event:
        """Send a pilot on each pair. The event's value is the vehicle's `Report`.

        `report` asks for the K strongest, "all", or "complex" gains; more costs more airtime.
        With 0 there is none: only `run_vehicle` hears the pilots, and the event is their end.
        Under NR, a sweep that is called for again a whole `period_ms` later needs no request.
        """
        last = self._last_sweep
        if last is None or last[1] != period_ms or not last[0].is_for(pairs, report):
            plan = SweepPlan(self.codebook, pairs, report, checked_period_ns(period_ms))
            last = self._last_sweep = plan, period_ms
        connection = self._connection
        return self._network.sweeps.request(connection.ledger, Sweep(last[0], [connection]))

    def search(self, level: int = 0, *, period_ms: float | None = None) -> simpy.Event:
        """Find the best pair of a beamwidth level from scratch, in the antenna's own way."""
        plan = SweepPlan.searching(self.codebook, level, checked_period_ns(period_ms))
        connection = self._connection
        return self._network.sweeps.request(connection.ledger, Sweep(plan, [connection]))

    def use(self, pair: Pair | Any, snr_db: float | None = None) -> None:
        """Send data on `pair`. A change of beam is a message, and applies after a delay.

        The rate follows `snr_db`, or the pair's level in a report that has just arrived, or else
        the last CQI. The first two are SNRs, so `interference_db` is taken off them.
        """
        connection, recorder = self._connection, self._network.recorder
        if not connection.is_open:
            return
        rsu_beam, vehicle_beam = pair
        beams = self.codebook.rsu.number(rsu_beam), self.codebook.vehicle.number(vehicle_beam)
        if snr_db is None:
            snr_db = self._just_reported_db((rsu_beam, vehicle_beam))
        elif not math.isfinite(snr_db):
            raise ValueError(f"snr_db must be finite, not {snr_db}")
        if recorder.events_until_ns:
            recorder.event(connection.ue_index, "use")
        if recorder.recording.decisions:
            recorder.decision(connection.ue_index, beams, *self._evidence_times_s())
        if not (type(pair) is Pair and type(rsu_beam) is type(vehicle_beam) is int):
            pair = Pair(
                rsu_beam if isinstance(rsu_beam, Beam) else beams[0],
                vehicle_beam if isinstance(vehicle_beam, Beam) else beams[1],
            )
        self._network.beam_orders.order(connection, pair, beams, snr_db)

    def activate(self, beams: Sequence[int | Beam]) -> None:
        """Under NR, pay a message so that a later `use` of these vehicle beams is quick."""
        for beam in beams:
            self.codebook.vehicle.number(beam)
        if self.is_open:
            self._network.beam_orders.activate(self._connection, beams)

    @property
    def neighbours(self) -> list[int]:
        """The numbers of the other RSUs that reach the vehicle."""
        return [rsu for rsu in self._visit.in_reach if rsu != self._connection.rsu]

    def probe(self, rsu: int, pairs: Pairs, report: ReportForm = 1) -> simpy.Event:
        """`sweep`, but sent by another RSU on that RSU's airtime."""
        network = self._network
        if rsu not in range(len(network.connections)):
            raise ValueError(f"there is no RSU {rsu}")
        sweep = Sweep(SweepPlan(self.codebook, pairs, report), [self._connection])
        sweep.neighbour = rsu
        ledger = network.ledgers[rsu] if network.ledgers else self._connection.ledger
        return network.sweeps.request(ledger, sweep)

    def hand_over(self, rsu: int) -> None:
        """Order the vehicle to a neighbour. This link ends when the order arrives."""
        if rsu not in self.neighbours:
            raise ValueError(f"RSU {rsu} is not among the link's neighbours {self.neighbours}")
        if self.is_open:
            self._visit.order_handover(rsu)

    @property
    def cqi_db(self) -> float | None:
        """The last reported SINR of the pair in use, on the sweeps' scale; None before a `use`."""
        return self._connection.cqi_db if self._connection.pair else None

    @property
    def interference_db(self) -> float:
        """By how much other RSUs raise the link's noise, as its last sweep report said."""
        return self._connection.interference_db

    def next_cqi(self, below_db: float = math.inf) -> simpy.Event:
        """The next periodic report on the beam in use that is below `below_db`, with its value."""
        return self._connection.rsu_cqis.next(below_db)

    def next_drop(self, level_db: float, drop_db: float) -> simpy.Event:
        """The next CQI that lies `drop_db` below a level that pilots have just shown.

        The best of some noisy pilots reads high, so a first CQI that is lower by no more than
        `deployment.pilot_margin_db` takes that level's place.
        """
        # Under interference the CQI lies below the pilots' level, and that is no drop.
        below_db = level_db - self.interference_db - drop_db
        margin_db = self._network.deployment.pilot_margin_db
        return self._connection.rsu_cqis.next(below_db, 0, drop_db, margin_db)

    def beam_failure(self) -> simpy.Event:
        """`protocol.failure_reports` CQIs in a row below the lowest rate, or NR's recovery."""
        reports = self._network.deployment.protocol.failure_reports
        return self._connection.rsu_cqis.next(low_reports=reports)

    def set_cqi_period(self, *, ms: float | None) -> None:
        """Have this link report its CQI at another period than the scenario's, or never."""
        period_ns = None if ms is None else checked_ns(ms)
        if period_ns is not None and period_ns < self._network.mac.slot_ns:
            raise ValueError(f"a CQI period must be a slot or more, not {ms} ms")
        if self.is_open:
            self._network.cqi_reports.set_period(self._connection, period_ns)

    @property
    def acknowledged_bits(self) -> int:
        """The bits delivered to and from this vehicle so far."""
        return self._connection.total("bits")

    @property
    def data_s(self) -> float:
        """The airtime that this vehicle's data has had so far."""
        return self._connection.total("data_ns") / NS_PER_S

    @property
    def control_s(self) -> float:
        """The airtime of this link's own sweeps, their reports and its beam changes so far."""
        return self._connection.control_ns / NS_PER_S

    def position(self, ahead_ms: float = 0) -> np.void | None:
        """The vehicle's last POSITION report, extrapolated to now or later; None without one."""
        positions = self.rsu.positions()
        row = positions.row_of(self.vehicle)
        return None if row is None else positions.report_at(row, self.now_s + ahead_ms / 1000)

    def predict(self, pairs: Pairs, at_s: float | None = None) -> None:
        """State, likeliest first, which pairs will be best now or at `at_s`. It is only scored."""
        beams, recorder = self.codebook.numbers(pairs), self._network.recorder
        ahead_ns = 0 if at_s is None else checked_ns(round((at_s - self.now_s) * 1000, 6))

        def score(_: Pairs) -> None:  # holding the pairs keeps off-grid beams alive until then
            if self.is_open and recorder.recording.best_pairs:
                recorder.prediction(self._connection.ue_index, beams)

        if ahead_ns:
            self._clock.call_at(self._clock.now_ns + ahead_ns, score, pairs)
        else:
            score(pairs)

    def predict_blockage(self, *, within_ms: float) -> None:
        """Warn that the direct line will be cut within this time. It is only scored."""
        if not 0 < within_ms <= LONGEST_WARNING_MS:
            raise ValueError(
                f"within_ms must be over 0 and at most {LONGEST_WARNING_MS}, not {within_ms}"
            )
        if self.is_open:
            self._network.recorder.warning(self._connection.ue_index, checked_ns(within_ms))

    def record(self, **values: float | str) -> None:
        """Add a row of the policy's own to the results' `records` table."""
        if taken := _RECORDS_OWN_COLUMNS & set(values):
            raise ValueError(f"the records table has its own column '{min(taken)}'")
        for name, value in values.items():
            if not isinstance(value, _RECORDABLE):
                raise TypeError(f"'{name}' is a {type(value).__name__}, not a number or text")
        if not self._supervisor.policy.is_training:
            own = self._connection
            row = {"policy_index": own.policy_index, "time_s": self.now_s, "vehicle": own.vehicle}
            self._network.recorder.records.append(row | values)

    def _just_reported_db(self, pair: Any) -> float | None:
        report = self._connection.report
        if report is None or self._connection.report_ns != self._clock.now_ns:
            return None
        if pair == report.best:
            return report.best_snr_db
        pairs = report.pairs
        return float(report.snr_db[pairs.index(pair)]) if pair in pairs else None

    def _evidence_times_s(self) -> tuple[float, float]:
        """When the last sweep was measured, and the last position taken; NaN for never."""
        report, position_s = self._connection.report, math.nan
        if "positions" in self._supervisor.policy.needs and self.position() is not None:
            positions = self.rsu.positions()
            position_s = positions.stale_s.get(self.vehicle, positions.time_s)
        return report.measured_s if report else math.nan, position_s
