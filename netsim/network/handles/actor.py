"""What links, RSUs and vehicles have in common, as a policy sees them."""

import math
from collections.abc import Iterable
from functools import cached_property

import numpy as np
import simpy

from netsim.base.seeds import stream
from netsim.base.units import NS_PER_S
from netsim.network.clock import Process
from netsim.network.connection import Connection
from netsim.network.events import Mailbox
from netsim.network.handles.supervision import Supervisor
from netsim.network.handles.ticks import Ticker, Ticking
from netsim.network.network import Network
from netsim.network.protocol import ms_to_ns
from netsim.radio.antennas.codebook import Codebook


def checked_ns(ms: float) -> int:
    """A policy's length of time in nanoseconds."""
    if not 0 <= ms < math.inf:
        raise ValueError(f"a time must be finite and not negative, not {ms} ms")
    return ms_to_ns(ms)


def checked_period_ns(ms: float | None) -> int | None:
    if (period_ns := None if ms is None else checked_ns(ms)) == 0:
        raise ValueError(f"a period must be above zero, not {ms} ms")
    return period_ns


class Actor:
    """A clock, a random stream and processes of its own."""

    def __init__(self, network: Network, supervisor: Supervisor) -> None:
        self.codebook: Codebook = supervisor.policy.deployment.codebook
        self._network, self._clock, self._supervisor = network, network.clock, supervisor
        self._born_ns = self._clock.now_ns

    @property
    def now_s(self) -> float:
        """The simulated time."""
        return self._clock.now_ns / NS_PER_S

    @cached_property
    def rng(self) -> np.random.Generator:
        """Random numbers that repeat with the seed, whatever other policies do."""
        return stream(self._network.seed, "policy", self._supervisor.subject, self._born_ns)

    def wait(self, *, ms: float) -> simpy.Event:
        """An event `ms` from now."""
        return self._clock.at(self._clock.now_ns + checked_ns(ms))

    def tick(self, *, ms: float) -> simpy.Event:
        """An event `ms` after this loop's last tick, or now if that is past: no drift."""
        process = self._clock.active_process
        ticker = process.ticker if isinstance(process, Ticking) else self._callback_ticker
        return ticker.next(checked_ns(ms))

    @cached_property
    def _callback_ticker(self) -> Ticker:
        return Ticker(self._clock)

    def all_of(self, events: Iterable[simpy.Event]) -> simpy.Event:
        """`a & b & …` of any number of events."""
        return self._clock.all_of(events)

    def any_of(self, events: Iterable[simpy.Event]) -> simpy.Event:
        """`a | b | …` of any number of events."""
        return self._clock.any_of(events)

    def event(self) -> simpy.Event:
        """A blank event, for one of a policy's processes to wake another with `succeed`."""
        return self._clock.event()

    def start(self, process: Process) -> simpy.Process:
        """Run another generator alongside, until it returns or this link or RSU ends."""
        return self._supervisor.start(process)


class LinkEnd(Actor):
    """One end of a link, which exchanges the policy's own messages with the other."""

    def __init__(
        self, network: Network, supervisor: Supervisor, connection: Connection, sends_on: int
    ) -> None:
        super().__init__(network, supervisor)
        self._connection, self._direction = connection, sends_on
        mailboxes = connection.rsu_mailbox, connection.vehicle_mailbox  # by the direction sent in
        self._inbox: Mailbox = mailboxes[sends_on]
        self._outbox: Mailbox = mailboxes[1 - sends_on]

    def send(
        self, message: object, *, bits: int = 0, airtime_us: float | None = None
    ) -> simpy.Event:
        """Send anything to the other end's `receive`, paying for `bits` or a stated airtime.

        A lost message is sent again. The event is its arrival.
        """
        if not bits >= 0:
            raise ValueError(f"a message cannot have {bits} bits")
        control = self._network.control
        length_ns = control.airtime_ns(bits)
        if airtime_us is not None:
            length_ns = control.rounded_ns(checked_ns(airtime_us / 1000))
        if not self._connection.is_open:
            return self.event()
        arrival = control.send(self._connection, self._direction, length_ns)
        arrival.callbacks.append(lambda _: self._outbox.put(message))
        return arrival

    def receive(self) -> simpy.Event:
        """The next message from the other end's `send`."""
        return self._inbox.next()
