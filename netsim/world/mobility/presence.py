"""When each vehicle of a recording is on the road, near an RSU or not."""

from typing import NamedTuple

import numpy as np

_MOST_LOOSE_SPANS = 200_000


class Presences(NamedTuple):
    """One entry for each unbroken span of a vehicle's samples."""

    kinds: np.ndarray
    first_ns: np.ndarray
    last_ns: np.ndarray


class PresenceLog:
    """Takes samples in any order, and keeps only the spans that they join up to."""

    def __init__(self, gap_ns: int) -> None:
        self._gap_ns, self._most = gap_ns, _MOST_LOOSE_SPANS
        times_ns = np.empty(0, np.int64)
        self._parts = [(times_ns, np.empty(0, object), times_ns, times_ns)]

    def add(self, vehicles: np.ndarray, kinds: np.ndarray, times_ns: np.ndarray) -> None:
        self._parts.append(self._joined(vehicles, kinds, times_ns, times_ns))
        if sum(len(part[0]) for part in self._parts) > self._most:
            self._most = _MOST_LOOSE_SPANS + 2 * len(self.presences().kinds)

    def presences(self) -> Presences:
        self._parts = [self._joined(*map(np.concatenate, zip(*self._parts, strict=True)))]
        return Presences(*self._parts[0][1:])

    def _joined(
        self, vehicles: np.ndarray, kinds: np.ndarray, first_ns: np.ndarray, last_ns: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        # With starts and ends sorted apart, a span ends wherever the next start is a gap later.
        starts, ends = np.lexsort((first_ns, vehicles)), np.lexsort((last_ns, vehicles))
        breaks = np.ones(len(starts) + 1, bool)
        breaks[1:-1] = np.diff(vehicles[starts]) != 0
        breaks[1:-1] |= first_ns[starts[1:]] - last_ns[ends[:-1]] > self._gap_ns
        starts, ends = starts[breaks[:-1]], ends[breaks[1:]]
        return vehicles[starts], kinds[starts], first_ns[starts], last_ns[ends]
