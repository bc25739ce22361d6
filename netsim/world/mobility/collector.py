"""Keeping, of a stream of fixes, those that a run can need."""

import numpy as np

from netsim.base.errors import InputError
from netsim.base.units import NEVER_NS, NS_PER_S
from netsim.world.mobility import trips
from netsim.world.mobility.findings import Finding, FindingLog
from netsim.world.mobility.fixes import FIX, MAX_TIME_S, FixBatch, to_ns
from netsim.world.mobility.headings import Approaches
from netsim.world.mobility.presence import PresenceLog
from netsim.world.mobility.vehicle_types import are_vehicles
from netsim.world.tracks import MAX_COORDINATE_M

MAX_FIXES = 2_000_000  # kept in memory: those near the RSUs, within the run
_MOST_RECENT = 10_000


class FixCollector:
    """Keeps the fixes near some circles, for `wanted_ns` from `start_s` or from the first one."""

    def __init__(
        self, circles_m: np.ndarray, start_s: float | None, wanted_ns: int, gap_ns: int
    ) -> None:
        self.circles_m, self.wanted_ns, self.gap_ns = circles_m, wanted_ns, gap_ns
        self._finds_start = start_s is None
        self.start_ns = NEVER_NS if start_s is None else int(to_ns(start_s))
        self.last_ns, self.limit_ns = -NEVER_NS, NEVER_NS
        self.step_ns = 0  # between a vehicle's samples; 0 until one has been seen twice
        self._recent = np.empty((2, 0), np.int64)  # vehicles and times, while that is unknown
        self.is_ordered = True  # so far
        self.names: dict[str, int] = {}
        self.kinds: dict[str, int] = {}
        self.presence, self.approaches = PresenceLog(gap_ns), Approaches(gap_ns)
        self._log = FindingLog(circles_m)
        self._parts: list[np.ndarray] = [np.empty(0, FIX)]
        self._count = 0

    @property
    def until_ns(self) -> int:
        return min(self.start_ns + self.wanted_ns, self.limit_ns) + self.gap_ns

    def add(self, everyone: FixBatch) -> None:
        """Take rows in the scenario's metres. Persons among them are only counted."""
        places_m = everyone.x, everyone.y
        for values, most, unit, key in (
            (everyone.time_s, MAX_TIME_S, "s", "time_unit_s"),
            (places_m, MAX_COORDINATE_M, "m", "length_unit"),
        ):
            if (largest := np.abs(values).max()) > most:
                raise InputError(
                    f"{largest:g} {unit} is absurd; are the units right (a table's `{key}`)?"
                )
        if (vehicles := are_vehicles(everyone.kinds)).any():
            self._add_vehicles(everyone.take(vehicles))
        times_ns = to_ns(everyone.time_s)
        begun = self._finds_start | (times_ns >= self.start_ns)
        if (played := begun & (times_ns <= self.until_ns)).any():
            self._log.add(everyone.take(played), times_ns[played], vehicles[played])

    def findings(self) -> list[Finding]:
        """What was assumed of the rows that are played."""
        return self._log.findings(self.until_ns - self.gap_ns)

    def _add_vehicles(self, batch: FixBatch) -> None:
        times_ns = to_ns(batch.time_s)
        self.is_ordered &= bool((np.diff(times_ns, prepend=self.last_ns) >= 0).all())
        self.last_ns = max(self.last_ns, int(times_ns.max()))
        if self._finds_start:
            self.start_ns = min(self.start_ns, int(times_ns.min()))
        early, late = times_ns < self.start_ns - self.gap_ns, times_ns > self.until_ns
        self._add_approaches(batch, times_ns, early, self.start_ns)
        self._add_approaches(batch, times_ns, late, self.until_ns)
        if not (keep := ~early & ~late).any():
            return
        vehicles = _hashes(batch.names)
        self.presence.add(vehicles[keep], batch.kinds[keep], times_ns[keep])
        # Fixes outside the circles are needed too, for the legs that cross their edges.
        steps_ns = self._steps_ns(vehicles, times_ns)
        self._note_step(steps_ns, vehicles, times_ns)
        longest_ns = steps_ns.max() if len(steps_ns) else self.gap_ns
        margin_m = trips.FASTEST_MPS * (longest_ns / NS_PER_S + 0.5)
        keep &= trips.within(batch.x, batch.y, self.circles_m, margin_m)
        fixes = np.empty(keep.sum(), FIX)
        columns = times_ns, batch.x, batch.y, batch.heading_rad, batch.speed_mps, batch.bodies_m
        for field, column in zip(FIX.names or (), columns, strict=False):
            fixes[field] = column[keep]
        fixes["vehicle"] = [self.names.setdefault(n, len(self.names)) for n in batch.names[keep]]
        fixes["kind"] = [self.kinds.setdefault(k, len(self.kinds)) for k in batch.kinds[keep]]
        self._parts.append(fixes)
        self._count += len(fixes)
        if self._count > MAX_FIXES:
            self._drop_the_latest()

    def _add_approaches(
        self, batch: FixBatch, times_ns: np.ndarray, beyond: np.ndarray, edge_ns: int
    ) -> None:
        if (beyond := beyond & np.isnan(batch.heading_rad)).any():
            beyond &= trips.within(batch.x, batch.y, self.circles_m, 50)
            points_m = batch.x[beyond] + 1j * batch.y[beyond]
            self.approaches.add(_hashes(batch.names[beyond]), times_ns[beyond], points_m, edge_ns)

    def _steps_ns(self, vehicles: np.ndarray, times_ns: np.ndarray) -> np.ndarray:
        order = np.lexsort((times_ns, vehicles))
        steps_ns = np.diff(times_ns[order])[np.diff(vehicles[order]) == 0]
        return steps_ns[(steps_ns > 0) & (steps_ns <= self.gap_ns)]

    def _note_step(self, steps_ns: np.ndarray, vehicles: np.ndarray, times_ns: np.ndarray) -> None:
        if not len(steps_ns) and not self.step_ns:  # one instant may fill several batches
            # A sample of the vehicles will do, and keeps the work linear.
            recent = np.hstack([self._recent, [vehicles, times_ns]])
            steps_ns = self._steps_ns(*recent)
            self._recent = recent[:, abs(recent[1] - times_ns[-1]) <= self.gap_ns][:, :_MOST_RECENT]
        if len(steps_ns):
            self.step_ns = min(self.step_ns or NEVER_NS, int(np.median(steps_ns)))

    def _drop_the_latest(self) -> None:
        times_ns = np.concatenate([part["time_ns"] for part in self._parts])
        cut_ns = int(np.partition(times_ns, MAX_FIXES * 9 // 10)[MAX_FIXES * 9 // 10])
        self.limit_ns = cut_ns - 1 - self.gap_ns
        for number, part in enumerate(self._parts):
            self._parts[number] = part[part["time_ns"] < cut_ns]
        self._count = sum(map(len, self._parts))

    def drained(self) -> np.ndarray:
        """All kept fixes. Parts are freed as they are copied, to halve the peak of memory."""
        self.approaches.close()
        fixes = np.empty(self._count, FIX)
        while self._parts:
            part = self._parts.pop()
            fixes[self._count - len(part) : self._count] = part
            self._count -= len(part)
        return fixes


def _hashes(names: np.ndarray) -> np.ndarray:
    return np.fromiter(map(hash, names), np.int64, len(names))
