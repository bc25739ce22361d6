"""Learns online which pairs to probe at each place."""

import heapq
import math
from collections import defaultdict
from dataclasses import dataclass

from netsim import Link, Pair, Process, Setting
from netsim.policies.toolkit import Cell, position_cell, with_current
from netsim.policies.tracking import Tracking


@dataclass(slots=True)
class _Arm:
    """One pair at one place. It starts as if it had once given half the best power."""

    plays: int = 1  # probes that it was in
    mean: float = 0.5  # of its rewards


class Bandit(Tracking):
    """Probes the pairs with the highest upper confidence bound here, learned from all vehicles.

    A pair's reward is its power as a share of the best in the same probe. There are too many pairs
    to try them all everywhere, so a place's arms are those that vehicles arrived with or searches
    found there, and their neighbours. A vehicle that reports no position is tracked.
    """

    needs = frozenset({"positions"})

    period_ms = 70
    cell_m: float = Setting(10, "Side of the squares that each have a bandit.", ge=0.1)
    probes: int = Setting(8, "Arms played in each probe.", ge=1, le=256)
    exploration: float = Setting(0.1, "Weight of the confidence term; UCB1 has 1.41.", ge=0)

    def prepare(self) -> None:
        super().prepare()
        self._arms: dict[Cell, dict[Pair, _Arm]] = defaultdict(lambda: defaultdict(_Arm))
        self._rounds: dict[Cell, int] = defaultdict(int)

    def probe(self, link: Link) -> Process:
        cell = position_cell(link, self.cell_m)
        if cell is None:
            return None
        arms = self._arms[cell]
        if link.pair is not None:
            for pair in self.neighbours(link.pair).tolist():
                arms.setdefault(Pair(*pair), _Arm())
        if not arms:
            return None
        self._rounds[cell] += 1
        bonus = self.exploration * math.sqrt(math.log(1 + self._rounds[cell]))
        pairs = heapq.nlargest(
            self.probes, arms, key=lambda pair: arms[pair].mean + bonus / arms[pair].plays ** 0.5
        )
        link.predict(sorted(pairs, key=lambda pair: -arms[pair].mean))
        report = yield link.sweep(with_current(link, pairs), report="all")
        if report.best_snr_db >= self.deployment.mcs_table.outage_db:  # noise ranks nothing
            for pair, level_db in zip(report.swept, report.snr_db.tolist(), strict=True):
                arm = arms[pair]
                arm.plays += 1
                arm.mean += (10 ** ((level_db - report.best_snr_db) / 10) - arm.mean) / arm.plays
        return self.adopt(link, report)
