"""`Beams-v0`: each period, which beams to probe and which to use, for all links."""

from collections.abc import Mapping
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.vector.utils import batch_space

from netsim.base.errors import InputError
from netsim.gym.episodes import LABEL, ScenarioEnv
from netsim.network.handles.supervision import call
from netsim.policies.beams.agent import BeamAgent, Seen


class BeamsEnv(ScenarioEnv):
    """A step is one period of a `BeamAgent`, whose `act` is left to the caller."""

    _policy: BeamAgent

    def __init__(
        self,
        scenario: Any = "urban_canyon",
        overrides: Mapping[str, Any] | None = None,
        agent: type[BeamAgent] | str = BeamAgent,
        render_mode: str | None = None,
        **settings: Any,
    ) -> None:
        """`scenario` and `overrides` are as in `netsim.run`; `settings` are the `agent`'s."""
        super().__init__(scenario, overrides, {"kind": agent, **settings}, render_mode)
        if not isinstance(self._policy, BeamAgent):
            raise InputError(f"agent must be a subclass of BeamAgent, not {agent!r}")
        self.max_links = slots = self._policy.seating.size
        self.link_observation_space, self.link_action_space = self._call(self._policy.spaces)
        if None in (self.link_observation_space.shape, self.link_action_space.shape):
            raise InputError("the agent's spaces must be of arrays, such as Box or Discrete")
        self.action_space = batch_space(self.link_action_space, slots)
        rows = batch_space(self.link_observation_space, slots)
        self.observation_space: Any = spaces.Dict(links=rows, mask=spaces.MultiBinary(slots))
        self._choices = None  # checking these is far quicker than the space's `contains`
        if isinstance(one := self.link_action_space, spaces.Discrete):
            self._choices = frozenset(range(one.start, one.start + one.n))

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Seen, dict[str, Any]]:
        """Start a training episode, on a seed that no evaluation uses.

        `options={"replication": n}` starts that replication of `netsim run` instead.
        """
        super().reset(seed=seed)
        next(self._episodes(options))
        self._policy.is_remote, self._bits = True, 0
        seen = self._advance()
        if seen["links"].shape[1:] != self.link_observation_space.shape:
            raise InputError(
                f"the agent's observation has rows of shape {seen['links'].shape[1:]}, and its "
                f"spaces say {self.link_observation_space.shape}"
            )
        return seen, self._info(0)

    def step(self, action: Any) -> tuple[Seen, float, bool, bool, dict[str, Any]]:
        """Carry out an action for each slot. The scenario's end truncates the episode."""
        policy = self._policy
        if policy.question is None:
            raise gymnasium.error.ResetNeeded("call reset() to start an episode")
        self._answer(policy.question[1], self._checked(action))
        policy.question, decisions = None, int(np.count_nonzero(policy.seating.slots.mask))
        seen, slots = self._advance(), policy.seating.slots
        rewards = np.asarray(self._call(policy.rewards, slots), float)
        if rewards.shape != (self.max_links,):
            raise InputError(f"the agent's rewards must be {self.max_links}, one for each slot")
        rewards = np.where(slots.last_step.rsu >= 0, rewards, 0.0)
        info = self._info(decisions) | {
            "rewards": rewards,
            "ended": slots.last_step.has_ended.copy(),
        }
        if is_over := policy.question is None:
            info |= self._finish()
        return seen, float(rewards.sum()), False, is_over, info

    def _checked(self, action: Any) -> np.ndarray:
        actions = np.array(action)
        is_valid = actions.shape == self.action_space.shape
        if is_valid and self._choices is not None:
            is_valid = actions.dtype.kind in "iu" and self._choices.issuperset(actions.tolist())
        elif is_valid and not isinstance(self.action_space, spaces.Box):  # learners overshoot a Box
            is_valid = actions in self.action_space
        if not is_valid:
            raise ValueError(
                f"an action is one of {self.link_action_space} for each of {self.max_links} slots, "
                f"not {action!r}"
            )
        return actions

    def _advance(self) -> Seen:
        """Run to the next decision, or else to the episode's end."""
        policy, end, step = self._policy, self._simulation.end, self._simulation.clock.step
        while policy.question is None and end.callbacks is not None:
            step()
        seen = policy.question[0] if policy.question else self._call(policy.look)
        return seen | {"links": seen["links"].astype(self.link_observation_space.dtype, copy=False)}

    def _call(self, hook: Any, *args: Any) -> Any:
        return call(LABEL, self._policy, "in the environment", hook, *args)

    def _info(self, decisions: int) -> dict[str, Any]:
        seating, before = self._policy.seating, self._bits
        self._bits = seating.delivered_bits
        return self._times() | {
            "bits": self._bits - before,
            "decisions": decisions,
            "vehicles": seating.slots.links["vehicle"].copy(),
            "left_out": len(seating.waiting),
        }
