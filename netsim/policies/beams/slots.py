"""The links of all RSUs in a fixed number of slots, observed and ordered as arrays."""

from dataclasses import dataclass
from itertools import compress
from typing import NamedTuple

import numpy as np

from netsim import Deployment, Link, Rsu
from netsim.network.messages import ReportForm

_Answers = list[tuple[np.ndarray, np.ndarray]]  # slots, and their levels as reports fill them in


class Orders(NamedTuple):
    """What to do in one step. A pair of −1 stands for none."""

    use: np.ndarray | None = None  # [slot, 2]: switch to these now
    probe: np.ndarray | None = None  # [slot, k, 2]: then sweep these for each link
    broadcast: np.ndarray | None = None  # [k, 2]: and these once for each RSU's `listeners`
    listeners: np.ndarray | bool = True  # [slot]
    use_best: np.ndarray | bool = False  # [slot]: switch to the best pair as its report arrives
    report: ReportForm = "all"


class LastStep(NamedTuple):
    """For each slot, of the link that it held when the last step began."""

    rsu: np.ndarray  # −1 if it held none
    bits: np.ndarray
    data_s: np.ndarray
    control_s: np.ndarray  # with an equal part of any broadcast that it listened to
    has_ended: np.ndarray


@dataclass(slots=True)
class Slots:
    """What the RSUs know as a step begins. A link keeps its slot until it ends."""

    links: np.ndarray  # a row of `Rsu.observe` for each slot
    mask: np.ndarray  # whether it holds a link
    is_new: np.ndarray  # whether that link has only now taken it
    orders: Orders  # the last step's
    probe_db: np.ndarray  # [slot, k]: the levels that those brought, or NaN
    broadcast_db: np.ndarray
    last_step: LastStep


def _copied(records: np.ndarray) -> np.ndarray:
    return np.frombuffer(bytearray(records.tobytes()), records.dtype)  # `copy` goes field by field


class Seating:
    """Gives each link the lowest free slot, in order of arrival."""

    slots: Slots

    def __init__(self, size: int, deployment: Deployment) -> None:
        self.size, self._pilot_s = size, deployment.protocol.pilot_ns / 1e9
        self._shares_airtime = deployment.protocol.airtime == "per_rsu"
        self.rsus: list[Rsu[Link]] = []
        self.waiting: list[Link] = []  # for a slot
        self._seated: list[Link | None] = [None] * size
        self._groups: list[tuple[Rsu[Link], np.ndarray, list[Link]]] = []  # each RSU's slots, links
        self._links: np.ndarray | None = None  # as the step began
        self._blank: np.ndarray | None = None
        self._rsu_of, self._ended = np.full(size, -1), np.zeros(size, bool)
        self._has_changed, self._other_bits = False, 0
        self._begin_step(Orders())

    def arrive(self, link: Link) -> None:
        self.waiting.append(link)
        self._other_bits -= link.acknowledged_bits  # of its vehicle's earlier links
        self._has_changed = True

    def leave(self, link: Link) -> None:
        if link in self.waiting:
            self.waiting.remove(link)
        elif link in self._seated:
            self._ended[self._seated.index(link)] = self._has_changed = True
        else:
            return  # it ended at the instant at which it began
        self._other_bits += link.acknowledged_bits

    @property
    def delivered_bits(self) -> int:
        """To and from all vehicles so far. Read it right after `look`."""
        assert self._links is not None
        waiting_bits = sum(link.acknowledged_bits for link in self.waiting)
        return self._other_bits + waiting_bits + sum(self._links["acknowledged_bits"].tolist())

    def look(self) -> Slots:
        """Sum up the step that has ended, and then give free slots to waiting links."""
        links = self._observe()
        before, ended = links if self._links is None else self._links, self._ended
        step = LastStep(
            self._rsu_of,
            links["acknowledged_bits"] - before["acknowledged_bits"],
            links["data_s"] - before["data_s"],
            links["control_s"] - before["control_s"] + self._broadcast_s,
            ended,
        )
        probe_db = self._levels_db(self._orders.probe, self._probes)
        broadcast_db = self._levels_db(self._orders.broadcast, self._broadcasts)
        is_new, self._ended = np.zeros(self.size, bool), np.zeros(self.size, bool)
        if self._has_changed:
            self._reseat(ended, is_new)
            links = self._observe()
            probe_db[ended] = broadcast_db[ended] = np.nan
        self._links = links
        self.slots = Slots(
            _copied(links),
            self._rsu_of >= 0,
            is_new,
            self._orders,
            probe_db,
            broadcast_db,
            step,
        )
        return self.slots

    def carry_out(self, orders: Orders, deadline_ms: float) -> None:
        """A link that has yet to answer an earlier probe gets no other, so no queue builds up."""
        self._begin_step(self._checked(orders))
        assert self._links is not None
        is_free = ~self._links["is_probing"]
        listens, use_best = is_free & orders.listeners, is_free & orders.use_best
        for rsu, rows, links in self._groups:
            if orders.use is not None:
                rsu.use(orders.use.take(rows, 0), links=links)
            for pairs, wanted, probes in (
                (orders.probe, is_free, self._probes),
                (orders.broadcast, listens, self._broadcasts),
            ):
                if pairs is None or not len(chosen := rows[picks := wanted[rows]]):
                    continue
                if pairs.ndim == 3:
                    pairs = pairs.take(chosen, 0)
                elif len(chosen) > 1 and self._shares_airtime:  # or else it is the link's own
                    pilots = np.count_nonzero(pairs[:, 0] >= 0)
                    self._broadcast_s[chosen] = pilots * self._pilot_s / len(chosen)
                probe = rsu.probe(
                    pairs, orders.report, list(compress(links, picks.tolist())),
                    deadline_ms=deadline_ms, use_best=use_best[chosen],
                )  # fmt: skip
                probes.append((chosen, probe.levels_db))

    def _checked(self, orders: Orders) -> Orders:
        if not isinstance(orders, Orders):
            raise TypeError(f"orders must return netsim.Orders, not {type(orders).__name__}")
        for name, axes in ("use", 2), ("probe", 3), ("broadcast", 2):
            pairs = getattr(orders, name)
            if pairs is not None and not (
                isinstance(pairs, np.ndarray)
                and pairs.ndim == axes
                and (name == "broadcast" or len(pairs) == self.size)
            ):
                rows = "pair" if name == "broadcast" else f"of the {self.size} slots"
                raise ValueError(f"{name} must be an array of {axes} axes, a row for each {rows}")
        return orders

    def _begin_step(self, orders: Orders) -> None:
        self._orders, self._broadcast_s = orders, np.zeros(self.size)
        self._probes: _Answers = []
        self._broadcasts: _Answers = []

    def _levels_db(self, pairs: np.ndarray | None, answers: _Answers) -> np.ndarray:
        levels_db = np.empty((self.size, 0 if pairs is None else pairs.shape[-2]))
        levels_db.fill(np.nan)
        for rows, found_db in answers:
            levels_db[rows] = found_db
        return levels_db

    def _observe(self) -> np.ndarray:
        if self._blank is None:
            self._blank = np.zeros(self.size, self.rsus[0].observe([]).dtype)
            for name in "vehicle", "rsu", "pair":
                self._blank[name] = -1
        links = _copied(self._blank)
        for rsu, rows, own in self._groups:
            links.put(rows, rsu.observe(own))
        return links

    def _reseat(self, ended: np.ndarray, is_new: np.ndarray) -> None:
        seated, by_rsu = self._seated, dict[Rsu[Link], list[int]]()
        self._rsu_of = np.full(self.size, -1)
        for slot in range(self.size):
            if ended[slot] or seated[slot] is None:
                is_new[slot] = bool(self.waiting)
                seated[slot] = self.waiting.pop(0) if self.waiting else None
            if (link := seated[slot]) is not None:
                by_rsu.setdefault(link.rsu, []).append(slot)
                self._rsu_of[slot] = link.rsu.number
        self._groups = [
            (rsu, np.array(rows), [link for row in rows if (link := seated[row])])
            for rsu, rows in by_rsu.items()
        ]
        self._has_changed = False
