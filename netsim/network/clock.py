"""SimPy with integer nanoseconds and a stated order among simultaneous events."""

from collections.abc import Callable, Generator
from heapq import heappop, heappush
from operator import attrgetter
from typing import Any

import simpy
from simpy.events import NORMAL, Event, EventPriority

Process = Generator[simpy.Event, Any, Any]

# At one instant: results are sampled, the channel moves on, vehicles come and go, sensors' readings
# land; only then do the networks and policies act.
SAMPLING, CHANNEL, ROAD, SENSING = (EventPriority(order) for order in range(-4, 0))
LAST = EventPriority(NORMAL + 1)  # once all else of the instant has run its course


class Clock(simpy.Environment):
    """The one environment of a replication."""

    now_ns: Any = property(attrgetter("_now"))

    def fire(
        self, event: simpy.Event, at_ns: int, value: Any = None, order: EventPriority = NORMAL
    ) -> simpy.Event:
        """Make `event` happen at `at_ns`."""
        event._ok, event._value = True, value
        heappush(self._queue, (at_ns, order, next(self._eid), event))  # `schedule`, in line
        return event

    def at(self, time_ns: int, order: EventPriority = NORMAL) -> simpy.Event:
        """A new event at `time_ns`."""
        return self.fire(Event(self), time_ns, None, order)

    def call_at(self, time_ns: int, action: Callable[..., Any], *args: Any) -> None:
        """Call `action(*args)` at `time_ns`, in turn with events. It costs far less than one."""
        call: Any = action, args
        heappush(self._queue, (time_ns, NORMAL, next(self._eid), call))

    def step(self) -> None:
        """Make the calls that come before the next event, and then process that."""
        queue: list[Any] = self._queue
        while queue and type(queue[0][3]) is tuple:
            self._now, _, _, (action, args) = heappop(queue)
            action(*args)
        simpy.Environment.step(self)
