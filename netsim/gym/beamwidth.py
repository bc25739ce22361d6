"""`Beamwidth-v0`: each search's beamwidth and the time to the next, for one link at a time."""

from collections.abc import Generator, Mapping, Sequence
from typing import Any, NamedTuple

import gymnasium
import numpy as np
import simpy
from gymnasium import spaces

from netsim.base.errors import InputError
from netsim.gym.episodes import ScenarioEnv
from netsim.network.handles.link import Link
from netsim.policies.aperiodic.agent import OBSERVED, Action, AgentPolicy, Observation


class _Question(NamedTuple):
    vehicle: int
    seen: Observation
    answer: simpy.Event


class Remote(AgentPolicy):
    """Leaves each decision to the environment's caller."""

    def prepare(self) -> None:
        super().prepare()
        self.questions: list[_Question] = []
        self.counted: dict[Link, int] = {}
        self.parted_bits = 0
        self.last_link: Link | None = None  # the one that asked last
        self.last_seen: Observation = {}  # of that link, as it or the episode ended

    def decide(self, link: Link, seen: Observation) -> Generator[simpy.Event, Any, Action]:
        self.counted.setdefault(link, link.acknowledged_bits)
        self.last_link = link
        self.questions.append(_Question(link.vehicle, seen, link.event()))
        return (yield self.questions[-1].answer)

    def close(self, link: Link) -> None:
        if link is self.last_link:
            self.last_seen = self._observed(link)
        super().close(link)
        if link in self.counted:
            self.parted_bits += link.acknowledged_bits - self.counted.pop(link)

    def new_bits(self) -> int:
        """The bits delivered to all vehicles since the last call."""
        before, self.counted = self.counted, {link: link.acknowledged_bits for link in self.counted}
        bits, self.parted_bits = self.parted_bits, 0
        return bits + sum(self.counted.values()) - sum(before.values())


class BeamwidthEnv(ScenarioEnv):
    """A step decides for the link whose turn it is, and runs the timeline to the next decision.

    The reward is the megabits delivered to all vehicles meanwhile.
    """

    _policy: Remote

    def __init__(
        self,
        scenario: Any = "paper_beamwidth",
        overrides: Mapping[str, Any] | None = None,
        half_widths_deg: Sequence[float] | None = None,
        intervals_ms: Sequence[float] | None = None,
        render_mode: str | None = None,
    ) -> None:
        """`scenario` and `overrides` are as in `netsim.run`; the others as in `aperiodic_rl`."""
        actions = {"half_widths_deg": half_widths_deg, "intervals_ms": intervals_ms}
        super().__init__(
            scenario, overrides, {"kind": f"{__name__}:Remote", **actions}, render_mode
        )
        self.widths_deg, self.intervals_s = self._policy.widths_deg, self._policy.intervals_s
        self.action_space = spaces.MultiDiscrete([len(self.widths_deg), len(self.intervals_s)])
        self.observation_space: Any = spaces.Dict(
            {name: spaces.Box(*limits, (1,), np.float32) for name, limits in OBSERVED.items()}
        )

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        """Start a training episode, on a seed that no evaluation uses.

        `options={"replication": n}` starts that replication of `netsim run` instead.
        """
        super().reset(seed=seed)
        if not any(self._advance() for _ in self._episodes(options)):
            raise InputError("no served vehicle comes within reach of an RSU in this episode")
        seen, info = self._news()
        return seen, info | {"elapsed_s": 0.0}

    def step(self, action: Action) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        """Carry out `(width, interval)`. The scenario's end truncates the episode."""
        policy = self._policy
        if not policy.questions:
            raise gymnasium.error.ResetNeeded("call reset() to start an episode")
        chosen = policy.checked(action)
        self._answer(policy.questions.pop(0).answer, chosen)
        is_over = not self._advance()
        more = self._finish() if is_over else {}
        (seen, info), bits = self._news(), policy.new_bits()
        return seen, bits / 1e6, False, is_over, info | more | {"bits": bits, "decisions": 1}

    def _advance(self) -> bool:
        """Run until a link asks for a decision; False if the episode ends first."""
        simulation = self._simulation
        while not (self._policy.questions or simulation.end.processed):
            simulation.clock.step()
        return bool(self._policy.questions)

    def _news(self) -> tuple[Observation, dict[str, Any]]:
        asked = self._policy.questions
        info = {"bits": 0, "decisions": 0, "vehicle": asked[0].vehicle if asked else -1}
        return asked[0].seen if asked else self._policy.last_seen, self._times() | info
