"""SimPy with integer nanoseconds and a stated order among simultaneous events."""

from collections.abc import Callable, Generator
from heapq import heappush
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
        """Call `action(*args)` at `time_ns`."""
        self.at(time_ns).callbacks.append(lambda _: action(*args))
