"""A policy's own control messages between the two ends of a link."""

from __future__ import annotations

from collections import deque
from typing import TYPE_CHECKING, Any

import simpy

from netsim.network.clock import Clock
from netsim.network.handles.actor import checked_ns
from netsim.network.mac.airtime import UPLINK
from netsim.network.mac.state import OTHER
from netsim.network.waiting import Waiters, announce

if TYPE_CHECKING:
    from netsim.network.handles.link import Link


class Mailbox:
    """Messages wait here, in order of arrival, until they are read."""

    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._unread: deque[Any] = deque()
        self._next: simpy.Event | None = None

    def post(
        self, link: Link, direction: int, message: Any, bits: int, airtime_us: float | None
    ) -> simpy.Event:
        """Pay for a message; the event is its arrival here."""
        if not bits >= 0:
            raise ValueError(f"a message cannot have {bits} bits")
        network, now_ns = link._network, self._clock.now_ns
        length_ns = network.deployment.protocol.message_ns(bits)
        if airtime_us is not None:
            length_ns = checked_ns(airtime_us / 1000)
        if not link.is_open:
            return simpy.Event(self._clock)
        if direction == UPLINK:
            arrival_ns = link._airtime.report(link, length_ns, now_ns)
        else:
            _, sent_ns = link._airtime.book(OTHER, link._agent, length_ns, now_ns, direction, link)
            arrival_ns = sent_ns + network.report_delay_ns
        arrival = self._clock.at(arrival_ns)
        arrival.callbacks.append(lambda _: self._arrive(message))
        return arrival

    def next(self) -> simpy.Event:
        """The event of the oldest unread message.

        A message that comes while no process waits on the event stays unread, so the event may
        lose a race against a tick, and be waited on again or asked for anew.
        """
        event = self._next
        if event is None:
            event = self._next = simpy.Event(self._clock)
            event.callbacks = waiters = Waiters()
            waiters.on_wait = self._hand_over
        if self._unread:
            self._next = None
            event.succeed(self._unread.popleft())
        return event

    def _arrive(self, message: Any) -> None:
        self._unread.append(message)
        self._hand_over()

    def _hand_over(self) -> None:
        if self._unread and self._next is not None and self._next.callbacks:
            announce(self._clock, self._next, self._unread.popleft())
            self._next = None
