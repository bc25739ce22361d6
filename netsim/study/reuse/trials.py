"""What the trials of an outside optimiser have in common, kept in memory from one to the next.

The points of a sweep that differ only in policies' settings share the world, the channel, the
bounds and the other policies. Successive calls that differ so are a series, and share the same.
Only what netsim's own code made is kept, and a call that repeats an earlier one is computed anew.
"""

import threading
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

import numpy as np

from netsim.base.provenance.imports import inputs_of
from netsim.base.provenance.inputs import environment
from netsim.scenario.schema import Scenario
from netsim.study.reuse.digests import digest, texts_in
from netsim.world.mobility.logged_passes import samples_digest

T = TypeVar("T")

MOST_BYTES = 1 << 30  # in each process
IDLE_S = 60.0
# Applied afterwards, or to the policies alone.
_NOT_OF_THE_WORLD = {"policies", "metrics", "sweep", "training"}
_seen: dict[str, set[str]] = {}  # the latest series, and the policies of each of its calls


def is_built_in(settings: Any) -> bool:
    """Whether settings name no code but netsim's own."""
    texts = texts_in(settings)
    has_class = any(":" in text and not text.startswith("EPSG:") for text in texts)
    return not has_class and not inputs_of(texts)


def series_of(scenarios: Sequence[Scenario]) -> str:
    """The key of the series that a study's points continue, or "" if they continue none."""
    one = scenarios[0]
    world = one.model_dump(exclude=_NOT_OF_THE_WORLD)
    if len(scenarios) > 1 or one.mode != "paired" or not is_built_in(world):
        return ""
    # As text too, since the order of a mapping such as `mix` may matter.
    facts = world, repr(world), samples_digest(one.mobility), list(one.policies)
    key = digest(*facts, environment())
    own = digest([entry.dump("python") for entry in one.policies.values()])
    earlier = _seen.get(key, set())
    _seen.clear()
    _seen[key] = earlier | {own}
    return key if earlier and own not in earlier else ""


def size_of(value: Any) -> int:
    """The bytes of the arrays in a value."""
    if isinstance(value, dict | list | tuple):
        return sum(map(size_of, value.values() if isinstance(value, dict) else value))
    return value.nbytes if isinstance(value, np.ndarray) else 0


@dataclass
class Shelf:
    """What one thread has kept of one series. Once it is full, the rest is made each time."""

    series: str = ""
    items: dict[Hashable, Any] = field(default_factory=dict)
    used_bytes: int = 0
    timer: threading.Timer | None = None

    @property
    def free_bytes(self) -> int:
        return MOST_BYTES // max(len(_shelves), 1) - self.used_bytes

    def put(self, key: Hashable, value: Any, size: int) -> None:
        """What has no size always fits, so the oracle's tables never come without its bits."""
        if self.series and key not in self.items and size <= max(self.free_bytes, 0):
            self.items[key], self.used_bytes = value, self.used_bytes + size

    def made(self, key: Hashable, make: Callable[[], T], size: Callable[[T], int] = size_of) -> T:
        """What is kept under `key`, or else what `make` gives."""
        if key in self.items:
            return self.items[key]
        value = make()
        self.put(key, value, size(value))
        return value


_shelves: dict[int, Shelf] = {}  # by thread, as a block of the channel has scratch arrays


def shelf_of(series: str) -> Shelf:
    """This thread's shelf, emptied if it was another series'. That of "" keeps nothing."""
    if not series:
        return Shelf()
    thread = threading.get_ident()
    if (shelf := _shelves.get(thread)) and shelf.timer:
        shelf.timer.cancel()
    shelf = _shelves[thread] = shelf if shelf and shelf.series == series else Shelf(series)
    shelf.timer = threading.Timer(IDLE_S, _shelves.pop, (thread, None))
    shelf.timer.daemon = True
    shelf.timer.start()
    return shelf
