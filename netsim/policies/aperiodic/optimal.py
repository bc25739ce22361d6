"""The bound for policies that choose only a beamwidth and an interval."""

from collections import deque

from netsim import Link, Process
from netsim.policies.aperiodic.base import Aperiodic

Schedule = list[tuple[int, float]]  # each search's codebook level, and the seconds to the next


class Optimal(Aperiodic):
    """A bound: replays the best widths and intervals, solved beforehand from the true world."""

    needs = frozenset()

    def follow(self, schedules: dict[int, list[Schedule]]) -> None:
        """Take each vehicle's schedules, one for each time that it comes into reach."""
        self.schedules = {vehicle: deque(trips) for vehicle, trips in schedules.items()}

    def run(self, link: Link) -> Process:
        for level, interval_s in self.schedules[link.vehicle].popleft():
            report = yield link.search(level)
            link.use(report.best)
            yield link.tick(ms=1000 * interval_s)
