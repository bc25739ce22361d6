"""One ledger, with the processes that book it."""

from __future__ import annotations

from itertools import count
from typing import TYPE_CHECKING

import numpy as np

from netsim.base.draws import uniform
from netsim.network.control.cqi_reports import Feedback
from netsim.network.control.sweeps import Sweeper
from netsim.network.mac.airtime import UPLINK, book
from netsim.network.mac.state import FEEDBACK

if TYPE_CHECKING:
    from netsim.network.handles.link import Link
    from netsim.network.network import Agent, Network


class Airtime:
    """The airtime of an RSU, or of one link under `airtime: per_link`."""

    def __init__(self, network: Network, ledger: int, rsu: int) -> None:
        self.network, self.ledger, self.rsu = network, ledger, rsu
        self.control_ns = 0
        self.is_open = True
        self.sweeper = Sweeper(self)
        self._feedback: dict[tuple[int, int], Feedback] = {}

    def book(
        self,
        use: int,
        agent: Agent,
        length_ns: int,
        earliest_ns: int,
        direction: int,
        link: Link | None = None,
    ) -> tuple[int, int]:
        """Take the first free airtime from `earliest_ns` on; returns its start and end."""
        if not length_ns or not self.is_open:
            return earliest_ns, earliest_ns
        network = self.network
        while True:
            books = network.books
            start_ns, end_ns = book(
                books.rules, books.ledgers, books.bookings, self.ledger,
                use, agent.owner, length_ns, earliest_ns, direction,
            )  # fmt: skip
            if start_ns >= 0:
                break
            network.books = books._replace(bookings=np.hstack([books.bookings, books.bookings]))
        self.control_ns += length_ns
        if link is not None:
            link._control_ns += length_ns
        if start_ns < network.recorder.events_until_ns:
            network.recorder.booking(agent, self.rsu, link, use, start_ns, end_ns, length_ns)
        return start_ns, end_ns

    def report(self, link: Link, length_ns: int, earliest_ns: int) -> int:
        """Send a message from the vehicle until it gets through; returns when the RSU has it."""
        network = self.network
        for attempt in count():
            _, sent_ns = self.book(FEEDBACK, link._agent, length_ns, earliest_ns, UPLINK, link)
            if uniform(network.loss_key, link.vehicle, sent_ns, attempt) >= network.loss:
                break
            earliest_ns = sent_ns + network.retry_ns
        return sent_ns + network.report_delay_ns

    def feedback(self, agent: Agent, period_ns: int) -> Feedback:
        """The group of a policy's links that report CQI at one period."""
        key = agent.owner, period_ns
        if key not in self._feedback:
            self._feedback[key] = Feedback(self, agent, period_ns)
        return self._feedback[key]
