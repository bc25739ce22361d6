"""An agent that decides for all links at once, each period: which beams to probe and to use."""

from typing import Any

import numpy as np
import simpy

from netsim import Link, Policy, Process, Rsu, Setting
from netsim.policies.beams.history import FEATURES, History
from netsim.policies.beams.moves import MOVES, Moves
from netsim.policies.beams.slots import Orders, Seating, Slots
from netsim.policies.toolkit import HierarchicalSearch

Seen = dict[str, np.ndarray]  # "links" and "mask", each with a row for each slot

_SLOTS_PER_RSU = 16
_SEARCH_MS = 100  # between the searches of a link that has no slot


class BeamAgent(Policy):
    """Subclass it and write `act`. `Beams-v0` runs the same class, with its caller as `act`.

    Override `spaces`, `observation`, `orders` and `rewards` to pose another problem.
    """

    period_ms: float = Setting(20, "Between decisions.", ge=1, le=1e5)
    max_links: int | None = Setting(
        None, "Slots for the links of all RSUs; null for 16 for each RSU.", ge=1, le=100_000
    )

    is_remote = False  # the environment sets it

    def spaces(self) -> tuple[Any, Any]:
        """The Gymnasium spaces of one link's observation (a Box) and of its action."""
        from gymnasium import spaces

        return spaces.Box(-1, 1, (len(FEATURES),), np.float32), spaces.Discrete(len(MOVES))

    def observation(self, slots: Slots) -> np.ndarray:
        """A row for each slot. It is called once a step, so it may keep a history."""
        return self._history.features(slots)

    def orders(self, slots: Slots, actions: np.ndarray) -> Orders:
        """What an action for each slot means."""
        return self._moves.orders(slots, actions)

    def rewards(self, slots: Slots) -> np.ndarray:
        """Each slot's megabits had no link spent airtime on control, less the worth of its own.

        They add up to the megabits delivered.
        """
        step = slots.last_step
        rsu = step.rsu + 1  # an empty slot's is −1
        data_s = np.maximum(np.bincount(rsu, step.data_s), 1e-12)
        gain, price = (np.bincount(rsu, part) / data_s for part in (step.control_s, step.bits))
        return (step.bits * (1 + gain[rsu]) - price[rsu] * step.control_s) / 1e6

    def act(self, seen: Seen) -> Any:
        """An action for each slot; those of empty ones are ignored."""
        raise NotImplementedError("a subclass of BeamAgent must define act(self, seen)")

    def prepare(self) -> None:
        deployment = self.deployment
        self.seating = Seating(self.max_links or _SLOTS_PER_RSU * len(deployment.sites), deployment)
        self.rsus = self.seating.rsus  # by number, once the run has begun
        self.question: tuple[Seen, simpy.Event] | None = None  # to the environment's caller
        self._moves = Moves(deployment.codebook)
        self._history = History(deployment, self.seating.size, self.period_ms / 1000)
        self._search = HierarchicalSearch(deployment.codebook, None)

    def look(self) -> Seen:
        """End a step, and give the observation of all slots."""
        slots = self.seating.look()
        rows = np.array(self.observation(slots))
        if rows.shape[:1] != slots.mask.shape:
            raise ValueError(f"observation must give {len(slots.mask)} rows, not {rows.shape}")
        rows[~slots.mask] = 0
        return {"links": rows, "mask": slots.mask.astype(np.int8)}

    def run_rsu(self, rsu: Rsu[Link]) -> Process:
        seating = self.seating
        seating.rsus.append(rsu)
        # The last RSU to start decides for all.
        while len(seating.rsus) == len(self.deployment.sites):
            seen = self.look()
            if self.is_remote:
                self.question = seen, rsu.event()
                actions = yield self.question[1]
            else:
                actions = self.act(seen)
            if np.shape(actions)[:1] != (seating.size,):
                raise ValueError(f"act must give {seating.size} actions, one for each slot")
            seating.carry_out(self.orders(seating.slots, np.asarray(actions)), self.period_ms)
            yield rsu.tick(ms=self.period_ms)

    def run(self, link: Link) -> Process:
        """A link waits for the next step. While that finds no slot for it, it searches."""
        self.seating.arrive(link)
        yield link.wait(ms=self.period_ms + 1e-6)
        while link in self.seating.waiting:
            report = yield from self._search.search(link)
            if link in self.seating.waiting:
                link.use(report.best)
                yield link.wait(ms=_SEARCH_MS)

    def close(self, link: Link) -> None:
        self.seating.leave(link)
