"""Periods without drift, for each of a policy's processes."""

from typing import Any

import simpy
from simpy.events import Event

from netsim.network.clock import Clock
from netsim.network.events import Waiters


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
        event = phase.event = self._clock.fire(Event(self._clock), phase.due_ns)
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
