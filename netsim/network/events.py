"""Events by which the engine tells a policy news, which must survive a race against a tick."""

import math
import weakref
from collections import deque
from collections.abc import Callable
from typing import Any

from simpy.events import NORMAL, URGENT, Condition, Event

from netsim.network.clock import Clock


def announce(clock: Clock, event: Event, value: Any) -> None:
    """Make `event` happen now, before any race that it has lost at this instant is over."""
    raced = any(isinstance(getattr(wake, "__self__", None), Condition) for wake in event.callbacks)
    clock.fire(event, clock.now_ns, value, URGENT if raced else NORMAL)


class Waiters(list[Any]):
    """An event's callbacks, which show when a process or a race begins or ceases to wait."""

    on_wait: Callable[[], None] | None = None
    were_left = False

    def append(self, wake: Any) -> None:
        super().append(wake)
        if self.on_wait is not None:
            self.on_wait()

    def remove(self, wake: Any) -> None:
        super().remove(wake)
        self.were_left = True


class CqiListeners:
    """Events for the next CQI below a level. One that lost a race goes with its last reference."""

    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self.waiting: list[tuple[weakref.ref[Event], float, int, float, float]] = []

    def next(
        self,
        below_db: float = math.inf,
        low_reports: int = 0,
        drop_db: float = 0,
        doubt_db: float = 0,
    ) -> Event:
        """The first CQI may lower `below_db` by up to `doubt_db`, to `drop_db` below itself."""
        event = Event(self._clock)
        self.waiting = [entry for entry in self.waiting if entry[0]() is not None]
        self.waiting.append((weakref.ref(event), below_db, low_reports, drop_db, doubt_db))
        return event

    def hear(self, level_db: float, low_reports: float = 0) -> None:
        entries, self.waiting = self.waiting, []
        for entry in entries:
            reference, below_db, least_reports, drop_db, doubt_db = entry
            if (event := reference()) is None:
                continue
            if doubt_db:
                below_db = max(min(below_db, level_db - drop_db), below_db - doubt_db)
                entry = reference, below_db, least_reports, 0, 0
            if level_db < below_db and low_reports >= least_reports:
                announce(self._clock, event, level_db)
            else:
                self.waiting.append(entry)


class Mailbox:
    """A policy's own messages wait here, in order of arrival, until they are read."""

    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._unread: deque[Any] = deque()
        self._next: Event | None = None

    def next(self) -> Event:
        """The event of the oldest unread message.

        A message that comes while no process waits on the event stays unread, so the event may
        lose a race against a tick, and be waited on again or asked for anew.
        """
        event = self._next
        if event is None:
            event = self._next = Event(self._clock)
            event.callbacks = waiters = Waiters()
            waiters.on_wait = self._deliver
        if self._unread:
            self._next = None
            event.succeed(self._unread.popleft())
        return event

    def put(self, message: Any) -> None:
        self._unread.append(message)
        self._deliver()

    def _deliver(self) -> None:
        if self._unread and self._next is not None and self._next.callbacks:
            announce(self._clock, self._next, self._unread.popleft())
            self._next = None
