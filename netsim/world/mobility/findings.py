"""What netsim assumed, or found odd, while it read recorded traffic."""

from typing import NamedTuple

import numpy as np

from netsim.base.units import NEVER_NS
from netsim.world.mobility import headings, trips
from netsim.world.mobility.fixes import FixBatch

_FLAT_M = 2.0  # about a vehicle's height: more changes who blocks whom


class Finding(NamedTuple):
    """One fact for a notice, mostly about one vehicle."""

    topic: str
    label: str = ""  # the type, recording or RSU that it concerns
    vehicle: str = ""
    size_m: float = 0.0


class FindingLog:
    """Takes rows in any order, and notes those within the circles."""

    def __init__(self, circles_m: np.ndarray) -> None:
        self._circles_m = circles_m
        self._first_ns: dict[Finding, int] = {}
        self._ground_m = np.tile([np.inf, -np.inf], (len(circles_m), 1))  # [RSU, (least, most)]

    def add(self, batch: FixBatch, times_ns: np.ndarray, are_vehicles: np.ndarray) -> None:
        guesses = np.where(are_vehicles, batch.guesses, "object:")
        guesses[batch.kinds == "pedestrian"] = "person:"
        if (guessed := guesses != "").any() or batch.resized.any():
            near = trips.within(batch.x, batch.y, self._circles_m, 0)
            self._note(guesses, batch.names, times_ns, near & guessed)
            resized = near & batch.resized & are_vehicles
            self._note(np.full(len(near), "resized:", object), batch.names, times_ns, resized)
        if batch.z_m is not None and (known := are_vehicles & ~np.isnan(batch.z_m)).any():
            x_m, y_m, z_m = batch.x[known], batch.y[known], batch.z_m[known]
            for circle_m, ground_m in zip(self._circles_m, self._ground_m, strict=True):
                near_m = z_m[trips.within(x_m, y_m, circle_m[None], 0)]
                ground_m[:] = near_m.min(initial=ground_m[0]), near_m.max(initial=ground_m[1])

    def _note(
        self, guesses: np.ndarray, names: np.ndarray, times_ns: np.ndarray, chosen: np.ndarray
    ) -> None:
        rows = np.flatnonzero(chosen)[np.argsort(-times_ns[chosen])]  # the earliest is left
        pairs = zip(guesses[rows], names[rows], strict=True)
        for (guess, name), time_ns in dict(
            zip(pairs, times_ns[rows].tolist(), strict=True)
        ).items():
            topic, _, label = guess.partition(":")
            finding = Finding(topic, label, name)
            self._first_ns[finding] = min(self._first_ns.get(finding, NEVER_NS), time_ns)

    def findings(self, end_ns: int) -> list[Finding]:
        """Those up to a time."""
        found = [finding for finding, first_ns in self._first_ns.items() if first_ns < end_ns]
        spans_m = enumerate(np.diff(self._ground_m)[:, 0].tolist())
        return found + [Finding("ground", str(rsu), size_m=m) for rsu, m in spans_m if m > _FLAT_M]


def contradictions(trip: np.ndarray) -> list[str]:
    """The topics on which a trip's stated speed and heading mostly deny its motion."""
    velocities_mps = headings.velocities_mps(trips.times_s(trip), trips.points_m(trip))
    moved_mps, stated_mps = np.abs(velocities_mps), trip["speed_mps"]
    faster_mps = np.maximum(moved_mps, stated_mps)
    off_speed = np.abs(moved_mps - stated_mps) > 2 + 0.25 * faster_mps
    driving = moved_mps > 3
    off_course = driving & (np.cos(np.angle(velocities_mps) - trip["heading_rad"]) < 0.7)
    # A stop, a lane change within one step and a tracker's slip are no contradiction.
    wrong = {"speed": (off_speed, faster_mps > 2), "heading": (off_course, driving)}
    least = max(2, len(trip) // 5)
    return [t for t, (off, of) in wrong.items() if off.sum() >= max(least, 0.6 * of.sum())]
