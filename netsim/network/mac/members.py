"""Which UEs each ledger serves, kept as the slot kernel reads it."""

from bisect import bisect
from itertools import count

import numpy as np


class Members:
    """Keeps `MacState.members` sorted by ledger, and within one by the UEs' order of arrival."""

    def __init__(self, members: np.ndarray, ledgers: np.ndarray, stay_open: bool) -> None:
        """Unless the ledgers `stay_open`, each is open only while it has its one UE."""
        self._members, self._stay_open = members, stay_open
        self._firsts, self._ends = ledgers["first_member"], ledgers["end_member"]
        self._is_open = ledgers["is_open"]
        self._ledgers: dict[int, int] = {}  # by UE, as is its place in the order of arrival
        self._ranks: dict[int, int] = {}
        self._arrivals = count()

    def move(self, ue_index: int, ledger: int) -> None:
        """Have a ledger serve a UE, which is new or leaves another."""
        rank = self.remove(ue_index) if ue_index in self._ledgers else next(self._arrivals)
        at = self._firsts[ledger] + bisect(self._of(ledger), rank, key=self._ranks.__getitem__)
        total = len(self._ledgers)
        self._members[at + 1 : total + 1] = self._members[at:total]
        self._members[at], self._ledgers[ue_index], self._ranks[ue_index] = ue_index, ledger, rank
        self._resize(ledger, 1)

    def remove(self, ue_index: int) -> int:
        """Returns its place in the order of arrival."""
        ledger = self._ledgers.pop(ue_index)
        at, total = self._firsts[ledger] + self._of(ledger).index(ue_index), len(self._ledgers)
        self._members[at:total] = self._members[at + 1 : total + 1]
        self._resize(ledger, -1)
        return self._ranks.pop(ue_index)

    def _of(self, ledger: int) -> list[int]:
        return self._members[self._firsts[ledger] : self._ends[ledger]].tolist()

    def _resize(self, ledger: int, change: int) -> None:
        self._ends[ledger:] += change
        self._firsts[ledger + 1 :] += change
        self._is_open[ledger] = self._stay_open or change > 0
