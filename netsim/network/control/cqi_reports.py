"""Periodic CQI: a pilot on each link's beam, and a short report back."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from netsim.network.clock import Process
from netsim.network.control.measuring import NOT_MEASURED, count_beamed, deliver_cqis, measure_cqis
from netsim.network.mac.airtime import DOWNLINK, UPLINK
from netsim.network.mac.state import FEEDBACK, PILOT

if TYPE_CHECKING:
    from netsim.network.airtime import Airtime
    from netsim.network.handles.link import Link
    from netsim.network.network import Agent


class Feedback:
    """The links of one policy on one ledger that report together, at one period."""

    def __init__(self, airtime: Airtime, agent: Agent, period_ns: int) -> None:
        self._airtime, self._agent, self._period_ns = airtime, agent, period_ns
        self._network = airtime.network
        self._links: list[Link] = []
        self._seats = np.empty(0, np.int64)
        self._running = False

    def join(self, link: Link) -> None:
        self._set_links([*self._links, link])
        if not self._running:
            self._running = True
            self._network.clock.process(self._rounds())

    def leave(self, link: Link) -> None:
        self._set_links([other for other in self._links if other is not link])

    def _set_links(self, links: list[Link]) -> None:
        # New objects, as reports still on their way hold the old ones.
        self._links, self._seats = links, np.array([link._seat for link in links], np.int64)

    def _rounds(self) -> Process:
        network, clock, book = self._network, self._network.clock, self._airtime.book
        report_ns = network.deployment.protocol.message_ns(network.value_bits)
        # Mid-step: at a step's start, the held channel would keep a report true for too long.
        phase_ns = network.step_ns // network.slot_ns // 2 * network.slot_ns
        free_ns = clock.now_ns
        while self._links:
            yield clock.at(free_ns + (phase_ns - free_ns) % self._period_ns)
            free_ns = clock.now_ns + 1
            count = count_beamed(network.books.links, self._seats)
            if not count:
                continue
            start_ns, end_ns = book(
                PILOT, self._agent, count * network.pilot_ns, clock.now_ns, DOWNLINK
            )
            _, sent_ns = book(FEEDBACK, self._agent, count * report_ns, end_ns, UPLINK)
            if start_ns > clock.now_ns:
                yield clock.at(start_ns)
            if network.interferes:
                network.settle()
            block, reports = network.block, np.empty((len(self._seats), 3))
            measure_cqis(
                network.meter, block.arrays, block.spans, network.books.links, self._seats,
                network.free_beam, network.step(), clock.now_ns, reports,
            )  # fmt: skip
            if self._links and self._links[0]._onboard is not None:
                clock.call_at(end_ns, self._hear_on_board, self._links, reports)
            clock.call_at(
                sent_ns + network.report_delay_ns, self._deliver, self._links, self._seats, reports
            )
            free_ns = max(sent_ns, clock.now_ns + 1)
        self._running = False

    def _hear_on_board(self, links: list[Link], reports: np.ndarray) -> None:
        for link, (_, version, level_db) in zip(links, reports.tolist(), strict=True):
            if link._onboard and link.is_open and link._state["beam_version"] == version:
                link._onboard._cqis.hear(level_db)

    def _deliver(self, links: list[Link], seats: np.ndarray, reports: np.ndarray) -> None:
        network = self._network
        network.settle()
        times_ns = network.clock.now_ns, network.settled_ns
        deliver_cqis(network.meter, network.books.links, seats, *times_ns, reports)
        for link, level_db in zip(links, reports[:, 0].tolist(), strict=True):
            if link._cqis.waiting and level_db != NOT_MEASURED:
                link._cqis.hear(level_db, link._state["low_reports"])
