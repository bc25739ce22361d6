"""Events that policies race against one another: ticks, and news that must not be lost."""

import math
import weakref
from collections.abc import Callable
from typing import Any

import simpy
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
        self.waiting: list[tuple[weakref.ref[Event], float, int]] = []

    def next(self, below_db: float = math.inf, low_reports: int = 0) -> Event:
        event = Event(self._clock)
        self.waiting = [entry for entry in self.waiting if entry[0]() is not None]
        self.waiting.append((weakref.ref(event), below_db, low_reports))
        return event

    def hear(self, level_db: float, low_reports: int = 0) -> None:
        entries, self.waiting = self.waiting, []
        for entry in entries:
            reference, below_db, least_reports = entry
            if (event := reference()) is None:
                continue
            if level_db < below_db and low_reports >= least_reports:
                announce(self._clock, event, level_db)
            else:
                self.waiting.append(entry)


class _Phase:
    """One run of ticks. Each counts from the last that came due."""

    def __init__(self, from_ns: int) -> None:
        self.last_ns = self.due_ns = from_ns
        self.period_ns, self.waiters = -1, Waiters()
        self.event: Event | None = None

    def is_free(self) -> bool:
        return self.event is None or self.event.processed or self.waiters.were_left


class Ticker:
    """The ticks of one process.

    A tick carries on from the last, even at another period, if that has passed or lost a race.
    Otherwise the two run side by side, and from then on are told apart by their periods.
    """

    def __init__(self, clock: Clock) -> None:
        self._clock, self._phases = clock, [_Phase(clock.now_ns)]

    def next(self, period_ns: int) -> Event:
        phase, now_ns = self._phase_for(period_ns), self._clock.now_ns
        if phase.due_ns <= now_ns:
            phase.last_ns = phase.due_ns
        phase.period_ns, phase.due_ns = period_ns, max(phase.last_ns + period_ns, now_ns)
        event = phase.event = self._clock.at(phase.due_ns)
        event.callbacks = phase.waiters = Waiters()
        return event

    def _phase_for(self, period_ns: int) -> _Phase:
        for phase in self._phases:
            if phase.period_ns == period_ns:
                return phase
        if free := [phase for phase in self._phases if phase.is_free()]:
            return min(free, key=lambda phase: abs(phase.period_ns - period_ns))
        self._phases.append(_Phase(max(phase.last_ns for phase in self._phases)))
        return self._phases[-1]


class Ticking(simpy.Process):
    """A policy's process, whose ticks count from its start."""

    def __init__(self, clock: Clock, generator: Any) -> None:
        super().__init__(clock, generator)
        self.ticker = Ticker(clock)
