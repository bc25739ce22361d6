"""A Gymnasium environment over any scenario. It needs the extra `rl`.

env = gymnasium.make("netsim.gym:Beamwidth-v0", scenario="urban_canyon")
"""

from collections.abc import Generator, Mapping, Sequence
from functools import cached_property
from typing import Any, ClassVar, NamedTuple, cast

import gymnasium
import numpy as np
import simpy
from gymnasium import spaces
from simpy.events import EventPriority

from netsim.base.errors import InputError
from netsim.base.seeds import derive
from netsim.base.units import NS_PER_S
from netsim.network.clock import SAMPLING
from netsim.network.handles.link import Link
from netsim.network.recorder import Recording
from netsim.network.setup import Setup
from netsim.network.simulation import Simulation
from netsim.policies.aperiodic.agent import OBSERVED, Action, AgentPolicy, Observation, observation
from netsim.scenario.checks import check_world
from netsim.scenario.editing import changed
from netsim.scenario.loading import load_scenario
from netsim.scenario.model import ScenarioModel, run_seed
from netsim.study.recording.metrics import policy_metrics
from netsim.study.training import training_scenario

__all__ = ["AgentPolicy", "BeamwidthEnv"]

_LABEL = "agent"
# An answer comes before all else at its instant, so events run in the order that `act` gives.
_ANSWER = EventPriority(SAMPLING - 1)
_MOST_EMPTY_EPISODES = 100
_TRACE_STRETCHES = 1 << 16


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

    def decide(self, link: Link, seen: Observation) -> Generator[simpy.Event, Any, Action]:
        self.counted.setdefault(link, link.acknowledged_bits)
        self.questions.append(_Question(link.vehicle, seen, link.event()))
        return (yield self.questions[-1].answer)

    def close(self, link: Link) -> None:
        if link in self.counted:
            self.parted_bits += link.acknowledged_bits - self.counted.pop(link)

    def new_bits(self) -> int:
        """The bits delivered to all vehicles since the last call."""
        before, self.counted = self.counted, {link: link.acknowledged_bits for link in self.counted}
        bits, self.parted_bits = self.parted_bits, 0
        return bits + sum(self.counted.values()) - sum(before.values())


class BeamwidthEnv(gymnasium.Env[Observation, np.ndarray]):
    """A step decides for the link whose turn it is, and runs the timeline to the next decision.

    The reward is the megabits delivered to all vehicles meanwhile.
    """

    metadata: ClassVar[dict[str, Any]] = {"render_modes": []}  # type: ignore[misc]

    def __init__(
        self,
        scenario: Any = "paper_beamwidth",
        overrides: Mapping[str, Any] | None = None,
        half_widths_deg: Sequence[float] | None = None,
        intervals_ms: Sequence[float] | None = None,
        render_mode: str | None = None,
    ) -> None:
        """`scenario` and `overrides` are as in `netsim.run`; the others as in `aperiodic_rl`."""
        if render_mode is not None:
            # A TypeError, as libraries that ask for pictures by default then retry without.
            raise TypeError(f"nothing is rendered, so render_mode cannot be {render_mode!r}")
        actions = {"half_widths_deg": half_widths_deg, "intervals_ms": intervals_ms}
        entry = {"kind": f"{__name__}:Remote", **actions}
        alone = {"sweep": {}, "policies": {_LABEL: entry}, "mode": "paired"}
        self._built = ScenarioModel(changed(load_scenario(scenario, overrides), alone))
        check_world(self._built)
        self._policy = cast(Remote, self._built.labelled_policy(_LABEL).policy)
        self.widths_deg, self.intervals_s = self._policy.widths_deg, self._policy.intervals_s
        self.action_space = spaces.MultiDiscrete([len(self.widths_deg), len(self.intervals_s)])
        self.observation_space: Any = spaces.Dict(
            {name: spaces.Box(*limits, (1,), np.float32) for name, limits in OBSERVED.items()}
        )

    @cached_property
    def _training_built(self) -> ScenarioModel:
        scenario = self._built.scenario
        duration_s = scenario.training.duration_s or scenario.duration_s
        return ScenarioModel(
            training_scenario(scenario, _LABEL, {"warmup_s": 0, "duration_s": duration_s})
        )

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        """Start a training episode, on a seed that no evaluation uses.

        `options={"replication": n}` starts that replication of `netsim run` instead.
        """
        super().reset(seed=seed)
        others = dict(options or {})
        replication = others.pop("replication", None)
        if others:
            raise InputError(f"the only option is 'replication', not {next(iter(others))!r}")
        if replication is not None:
            if not isinstance(replication, int | np.integer) or replication < 0:
                raise InputError(f"replication must be a whole number from 0, not {replication!r}")
            world_seed = run_seed(self._built.scenario, int(replication))
            setup = self._built.setup(world_seed, replication=int(replication))
            self._begin(self._built, setup, is_judged=True)
        else:
            for _ in range(_MOST_EMPTY_EPISODES):
                number, built = int(self.np_random.integers(1 << 62)), self._training_built
                setup = built.setup(derive(number, "gym"), episode=number % _TRACE_STRETCHES)
                if self._begin(built, setup, is_judged=False):
                    break
        if not self._policy.questions:
            raise InputError("no served vehicle comes within reach of an RSU in this episode")
        return self._news(0, 0)

    def step(self, action: Action) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        """Carry out `(width, interval)`. The scenario's end truncates the episode."""
        if not self._policy.questions:
            raise gymnasium.error.ResetNeeded("call reset() to start an episode")
        chosen, clock = self._policy.checked(action), self._simulation.clock
        start_ns = clock.now_ns
        clock.fire(self._policy.questions.pop(0).answer, start_ns, chosen, _ANSWER)
        goes_on, bits = self._advance(), self._policy.new_bits()
        seen, info = self._news(clock.now_ns - start_ns, bits)
        if not goes_on and self._simulation.recording.best_pairs:
            info["metrics"] = policy_metrics(self._simulation, self._simulation.networks[0])
        return seen, bits / 1e6, False, not goes_on, info

    def _begin(self, built: ScenarioModel, setup: Setup, is_judged: bool) -> bool:
        labelled_policy = built.labelled_policy(_LABEL)
        self._policy = cast(Remote, labelled_policy.policy)
        self._simulation = Simulation(
            setup, [labelled_policy], recording=Recording(best_pairs=is_judged)
        )
        return self._advance()

    def _advance(self) -> bool:
        """Run until a link asks for a decision; False if the episode ends first."""
        simulation = self._simulation
        while not self._policy.questions:
            if simulation.end.processed:
                simulation.finish()
                return False
            simulation.clock.step()
        return True

    def _news(self, elapsed_ns: int, bits: int) -> tuple[Observation, dict[str, Any]]:
        asked = self._policy.questions
        info = {
            "time_s": self._simulation.clock.now_ns / NS_PER_S,
            "elapsed_s": elapsed_ns / NS_PER_S,
            "bits": bits,
            "vehicle": asked[0].vehicle if asked else -1,
        }
        return asked[0].seen if asked else observation(), info


gymnasium.register("Beamwidth-v0", f"{__name__}:BeamwidthEnv")
