"""Choosing RSUs among options, so that the most samples have the service."""

from collections.abc import Sequence

import numpy as np
from scipy import optimize, sparse

from netsim.planning.service import Cells, Links, added_service
from netsim.world.sites import Site

_SQUARE_M = 20  # the integer programme counts demand in squares of this side
_MOST_ROUNDS = 6


class Chooser:
    """An *option* is an RSU on a pole, at one height and facing. A pole carries one at most."""

    def __init__(
        self,
        sites: Sequence[Site],
        poles: Sequence[int],
        links: Sequence[Links],
        instants: np.ndarray,
        counts: np.ndarray,
    ) -> None:
        """By option: its site, pole and links. By sample: its instant, and whether it counts."""
        self.sites, self.poles = sites, np.array(poles)
        self._instants, self._counts = instants, counts
        self._joined = Links(*map(np.concatenate, zip(*links, strict=True)))
        self._starts = np.cumsum([0, *(len(one.samples) for one in links)])
        self._places = np.array([complex(site.x_m, site.y_m) for site in sites])
        # An RSU changes the load of its neighbours' cells, and so what their neighbours add.
        self._ripple_m = 4 * max(site.reach_m for site in sites)
        self._gains = np.zeros(len(sites), np.int64)
        self._gains_with: set[int] | None = None
        reserves = np.array([one.sharers.sum() for one in links])
        self._tie_breaks = reserves / (reserves.max() + 1)

    def cells(self, chosen: Sequence[int]) -> Cells:
        loads = np.ones(len(self._counts), bool)
        spans = (slice(*self._starts[option : option + 2]) for option in chosen)
        links = [Links(*(column[span] for column in self._joined)) for span in spans]
        return Cells.of(links, self._instants, self._counts, loads)

    def is_served(self, chosen: Sequence[int]) -> np.ndarray:
        """By sample."""
        return self.cells(chosen).is_served(self._instants)

    def service_pct(self, chosen: Sequence[int]) -> float:
        return float(100 * self.is_served(chosen).sum() / self._counts.sum())

    def gains(self, chosen: Sequence[int]) -> np.ndarray:
        """By option: how many more samples it would serve, plus a fraction for its reserves."""
        stale = np.full(len(self.sites), self._gains_with is None)
        for changed in set(chosen) ^ (self._gains_with or set()):
            stale |= np.abs(self._places - self._places[changed]) <= self._ripple_m
        cells, self._gains_with = self.cells(chosen), set(chosen)
        added_service(
            cells, cells.tolerating(self._instants), self._instants, self._counts, self._joined,
            self._starts, np.flatnonzero(stale), np.zeros(len(chosen) + 1, np.int64), self._gains,
        )  # fmt: skip
        is_taken = np.isin(self.poles, self.poles[list(chosen)])
        return np.where(is_taken, -np.inf, self._gains + self._tie_breaks)

    def grown(self, chosen: Sequence[int], count: int, least_pct: float = np.inf) -> list[int]:
        """With the best option added, again and again: to `count`, `least_pct` or no more gain."""
        chosen = list(chosen)
        while len(chosen) < count and self.service_pct(chosen) < least_pct:
            if (gains := self.gains(chosen)).max() < 1:
                break
            chosen.append(int(gains.argmax()))
        return chosen

    def swapped(self, chosen: Sequence[int]) -> list[int]:
        """With each RSU in turn moved to the best option, until none moves."""
        chosen = list(chosen)
        for _ in range(_MOST_ROUNDS):
            before = list(chosen)
            for place, option in enumerate(before):
                gains = self.gains(chosen[:place] + chosen[place + 1 :])
                chosen[place] = int(gains.argmax()) if gains.max() > gains[option] else option
            if chosen == before:
                break
        return chosen

    def covering(self, count: int, places_m: np.ndarray) -> list[int]:
        """The options that cover most, each judged as if alone: an integer programme.

        `places_m` is (x, y) by sample.
        """
        _, squares = np.unique(places_m // _SQUARE_M, axis=0, return_inverse=True)
        demand, alone = np.bincount(squares, self._counts), self.gains([])
        by_pole = np.lexsort((-alone, self.poles))
        best = by_pole[np.unique(self.poles[by_pole], return_index=True)[1]]
        serves = sparse.csr_array(
            [np.bincount(squares, self.is_served([n]), len(demand)) for n in best]
        ).T
        # Maximise Σ y, where a square's y is at most its demand, and what the chosen give it.
        rows = sparse.block_array(
            [[-serves, sparse.eye_array(len(demand))], [[[1] * len(best)], None]]
        )
        is_option = np.arange(rows.shape[1]) < len(best)
        found = optimize.milp(
            -1.0 * ~is_option,
            constraints=optimize.LinearConstraint(rows, ub=[0] * len(demand) + [count]),
            integrality=is_option,
            bounds=optimize.Bounds(0, np.append(np.ones(len(best)), demand)),
            options={"node_limit": 1, "mip_rel_gap": 0.01},  # a time limit would not be repeatable
        )
        return [] if found.x is None else best[found.x[is_option] > 0.5].tolist()

    def best(self, count: int, places_m: np.ndarray) -> list[int]:
        """The better of two searches: from nothing, and from the best covering."""
        starts: list[list[int]] = [[], self.covering(count, places_m)]
        return max((self.swapped(self.grown(one, count)) for one in starts), key=self.service_pct)

    def in_order(self, chosen: Sequence[int]) -> list[int]:
        """The order to build them in: next, the one that adds most."""
        left, order = list(chosen), list[int]()
        while left:
            order.append(left.pop(int(self.gains(order)[left].argmax())))
        return order
