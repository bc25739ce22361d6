"""The pilot slots: sweeps wait their turn, take airtime, and are answered by reports."""

from __future__ import annotations

import math
from collections import deque
from typing import TYPE_CHECKING

import numpy as np
import simpy
from simpy.events import NORMAL

from netsim.base.units import NS_PER_S, to_db
from netsim.network.clock import LAST, Process
from netsim.network.control.measuring import measure_sweep
from netsim.network.mac.airtime import DOWNLINK
from netsim.network.mac.state import PILOT
from netsim.network.messages import Measurement, Pairs, Report, ReportForm, pair_at
from netsim.radio.antennas.codebook import INTEGERS, Codebook
from netsim.radio.power import FIRST_VIEW, SPAN, strongest_path

if TYPE_CHECKING:
    from netsim.network.airtime import Airtime
    from netsim.network.handles.link import Link

_COMPLEX_BITS = 32
_NO_FIELDS = np.empty(0, np.complex128)
_OUT_OF_REACH = np.zeros((1, 1), SPAN)


class Sweep:
    """Pilots on some pairs, sent once and heard by each of `links`."""

    def __init__(
        self, codebook: Codebook, links: list[Link], pairs: Pairs, form: ReportForm
    ) -> None:
        if form not in ("all", "complex") and not (isinstance(form, INTEGERS) and form >= 0):
            raise ValueError(f"report must be a count, 'all' or 'complex', not {form!r}")
        self.codebook, self.links, self.form = codebook, links, form
        self.numbers = codebook.numbers(pairs)
        self.pairs = self.numbers if isinstance(pairs, np.ndarray) else list(pairs)
        self.pilots = len(self.numbers)
        self.exact_level: int | None = None
        self.neighbour: int | None = None  # the RSU that sends it, if not the serving one
        self.asked_ns = 0
        self.answers: list[simpy.Event] = []

    @classmethod
    def searching(cls, link: Link, level: int) -> Sweep:
        """All pairs of a level, or the search of an antenna that finds a path's exact direction."""
        codebook = link.codebook
        pairs, own_level = codebook.pairs(level), min(level, codebook.rsu.levels - 1)
        pilots = codebook.rsu.antenna.search_pilots(own_level)
        if pilots is None:
            return cls(codebook, [link], pairs, 1)
        sweep = cls(codebook, [link], pairs[: len(codebook.vehicle.beams(level))], 1)
        sweep.exact_level, sweep.pilots = own_level, pilots * sweep.pilots
        return sweep

    def bits(self, value_bits: int) -> int:
        """The size of one vehicle's report."""
        count, index_bits = len(self.numbers), (self.pilots - 1).bit_length()
        if isinstance(self.form, str):
            return index_bits + count * (value_bits if self.form == "all" else _COMPLEX_BITS)
        return min(self.form, count) * (index_bits + value_bits)

    def measure(self, link: Link, end_ns: int) -> Report:
        """What `link`'s vehicle makes of pilots that start now; on board, it knows at `end_ns`.

        The channel is read at the start, so a long sweep is stale by its end.
        """
        network, now_ns = link._network, link._clock.now_ns
        block, spans, line, step = (
            network.block,
            network.block.spans,
            link._visit.line,
            network.step(),
        )
        if self.neighbour is not None:
            other = link._visit.line_to(self.neighbour)
            spans, line, step = (_OUT_OF_REACH, 0, 0) if other is None else (spans, other, step)
        if self.exact_level is not None:
            self._aim(link, self.exact_level)
        count, whole = len(self.numbers), isinstance(self.form, str)
        ranking = np.empty(1 if whole else min(int(self.form) or 1, count), np.int64)
        snrs, levels_db = np.empty(count), np.empty(count if whole else len(ranking))
        fields = np.empty(count, np.complex128) if self.form == "complex" else _NO_FIELDS
        measure_sweep(
            network.meter, block.arrays, spans, line, step, self.numbers, link.vehicle, now_ns,
            snrs, fields, ranking, levels_db,
        )  # fmt: skip
        if link._onboard is not None and self.neighbour is None:
            heard = Measurement(self.pairs, to_db(snrs), now_ns / NS_PER_S)
            # Sweeps that take no time end together, and the vehicle must get to ask for each.
            end, hear = (
                link._clock.at(end_ns, NORMAL if end_ns > now_ns else LAST),
                link._onboard._hear,
            )
            end.callbacks.append(lambda _: hear(heard))
        best = int(ranking[0])
        return Report(
            self.pairs,
            np.arange(count) if whole else ranking,
            levels_db,
            pair_at(self.pairs, best),
            float(levels_db[best if whole else 0]),
            now_ns / NS_PER_S,
            fields if len(fields) else None,
        )

    def _aim(self, link: Link, level: int) -> None:
        arrays, span = link._network.block.arrays, link._visit.span()
        azimuth_rad = (
            float(arrays.rays[FIRST_VIEW, strongest_path(arrays, span)]) if span["count"] else 0.0
        )
        beam = self.codebook.rsu.steer(azimuth_rad, level=level)
        self.pairs = [(beam, other) for other in self.numbers[:, 1].tolist()]
        self.numbers[:, 0] = beam.number


def _interference_db(link: Link) -> float:
    """The rise of a link's noise, to the nearest step of the CQI."""
    link._network.settle()
    rise_db = 10 * math.log10(1 + link._state["interference"])
    step_db = link._network.deployment.cqi.step_db
    return step_db * round(rise_db / step_db) if step_db else rise_db


class Sweeper:
    """Serves one ledger's sweeps in order of request. Short messages pass between two sweeps."""

    def __init__(self, airtime: Airtime) -> None:
        self._airtime, self._network, self._clock = airtime, airtime.network, airtime.network.clock
        self._waiting: deque[Sweep] = deque()
        self._wake: simpy.Event | None = None
        self._clock.process(self._serve())

    def queue(self, sweep: Sweep) -> simpy.Event:
        """Add a sweep; returns the first of its `answers`, one event for each link."""
        sweep.asked_ns = self._clock.now_ns
        for link in sweep.links:
            sweep.answers.append(simpy.Event(self._clock))
            if link.is_open and sweep.form != 0 and sweep.neighbour is None:
                link._begin_alignment()
        self._waiting.append(sweep)
        if self._wake is not None:
            self._wake.succeed()
            self._wake = None
        return sweep.answers[0]

    def _serve(self) -> Process:
        clock, end_ns = self._clock, 0
        while True:
            if not self._waiting:
                self._wake = simpy.Event(clock)
                yield self._wake
            if end_ns > clock.now_ns:
                yield clock.at(end_ns)
            sweep = self._waiting.popleft()
            first = sweep.links[0]
            if first.is_open or any(link.is_open for link in sweep.links):
                length_ns = sweep.pilots * self._network.pilot_ns
                own = first if len(sweep.links) == 1 else None
                start_ns, end_ns = self._airtime.book(
                    PILOT, first._agent, length_ns, clock.now_ns, DOWNLINK, own
                )
                first._agent.count_sweep(sweep.pilots, start_ns - sweep.asked_ns)
                if start_ns > clock.now_ns:
                    yield clock.at(start_ns)
            for link, answer in zip(sweep.links, sweep.answers, strict=True):
                if link.is_open:
                    self._answer(link, sweep, answer, end_ns)
                else:
                    answer.succeed(None)

    def _answer(self, link: Link, sweep: Sweep, answer: simpy.Event, end_ns: int) -> None:
        report = sweep.measure(link, end_ns)
        if sweep.form == 0:
            self._clock.fire(answer, end_ns)
            return
        network = self._network
        bits = sweep.bits(network.value_bits)
        if sweep.neighbour is None:
            answer.callbacks.insert(0, link._take_report)
            if network.interferes:
                report.interference_db, bits = _interference_db(link), bits + network.value_bits
        length_ns = network.deployment.protocol.message_ns(bits)
        self._clock.fire(answer, self._airtime.report(link, length_ns, end_ns), report)
