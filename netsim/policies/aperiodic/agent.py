"""Any agent that maps observations to (beamwidth, interval), as a policy."""

import math
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from netsim import Link, Process
from netsim.policies.aperiodic.base import UNKNOWN, Aperiodic, motion_of

Observation = dict[str, np.ndarray]  # each a float32 array of one number
Action = Sequence[int] | np.ndarray  # a number in `levels`, and one in `intervals_s`

# The least and the most of each observation. What is not known is 0.
OBSERVED = {
    "has_position": (0, 1),
    "along_m": (-10_000, 10_000),
    "across_m": (-10_000, 10_000),
    "speed_mps": (0, 200),
    "heading_rad": (-math.pi, math.pi),
    "has_cqi": (0, 1),
    "cqi_db": (-200, 200),
    "cqi_change_db": (-400, 400),
    "load": (0, 10_000),
    "last_width_deg": (0, 180),
    "last_interval_s": (0, 100_000),
    "last_mbps": (0, 1e6),
}


def observation(**values: float) -> Observation:
    """All of OBSERVED, within its limits."""
    return {
        name: np.array([min(max(values.get(name, 0), least), most)], np.float32)
        for name, (least, most) in OBSERVED.items()
    }


class AgentPolicy(Aperiodic):
    """Subclass it and write `act`. It sees and does exactly what the Gymnasium environment does."""

    def act(self, seen: Observation) -> Action:
        """Choose the search to make now, and the time to the next."""
        raise NotImplementedError("a subclass of AgentPolicy must define act(self, seen)")

    def decide(self, link: Link, seen: Observation) -> Process:
        """`act`, as a process: the environment waits here for its caller."""
        yield from ()
        return self.act(seen)

    def checked(self, action: Action) -> tuple[int, int]:
        """An action as two numbers. Raises ValueError if it is not in the action set."""
        numbers, sizes = np.ravel(action), (len(self.levels), len(self.intervals_s))
        is_listed = (n in range(size) for n, size in zip(numbers.tolist(), sizes, strict=True))
        if numbers.shape != (2,) or not all(is_listed):
            raise ValueError(
                f"an action is a width from 0 to {sizes[0] - 1} and an interval "
                f"from 0 to {sizes[1] - 1}, not {action!r}"
            )
        return int(numbers[0]), int(numbers[1])

    def _observed(self, link: Link) -> Observation:
        """What is known of a link now."""
        seen: dict[str, float] = {"load": link.rsu.load}
        if (motion := motion_of(link)) is not UNKNOWN:
            seen |= {**motion._asdict(), "has_position": 1}
            seen["heading_rad"] = math.remainder(motion.heading_rad, math.tau)
        if link in self._last:
            level, start_s, bits, level_db = self._last[link]
            length_s = link.now_s - start_s
            seen["last_width_deg"], seen["last_interval_s"] = self.widths_deg[level], length_s
            seen["last_mbps"] = (link.acknowledged_bits - bits) / (length_s or math.inf) / 1e6
            if (cqi_db := link.cqi_db) is not None and level_db is not None:
                seen |= {"has_cqi": 1, "cqi_db": cqi_db, "cqi_change_db": cqi_db - level_db}
        return observation(**seen)

    @cached_property
    def _last(self) -> dict[Link, tuple[int, float, int, float | None]]:
        """Each link's last action: its width, when it began, the bits by then, the SINR found."""
        return {}

    def run(self, link: Link) -> Process:
        level_db = None
        while True:
            start_s, bits = link.now_s, link.acknowledged_bits
            level, interval = self.checked((yield from self.decide(link, self._observed(link))))
            self._last[link] = level, start_s, bits, level_db
            report = yield link.search(self.levels[level])
            link.use(report.best)
            level_db = report.best_snr_db - report.interference_db
            self._last[link] = level, start_s, bits, level_db
            yield link.tick(ms=1000 * float(self.intervals_s[interval]))

    def close(self, link: Link) -> None:
        self._last.pop(link, None)
