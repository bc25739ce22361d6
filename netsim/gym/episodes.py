"""What the environments share: the worlds of their episodes, and handing an action to a policy."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any, ClassVar

import gymnasium
import numpy as np
import simpy
from simpy.events import EventPriority

from netsim.base.errors import InputError
from netsim.base.seeds import derive
from netsim.base.units import NS_PER_S
from netsim.network.clock import SAMPLING
from netsim.network.recorder import Recording
from netsim.network.simulation import Simulation
from netsim.scenario.checks import check_world
from netsim.scenario.editing import changed
from netsim.scenario.from_python import plain
from netsim.scenario.loading import load_scenario
from netsim.scenario.model import ScenarioModel, run_seed
from netsim.study.recording.metrics import policy_metrics
from netsim.study.training import training_scenario

LABEL = "agent"
# An answer comes before all else at its instant, so events run in the order that `act` gives.
_ANSWER = EventPriority(SAMPLING - 1)
_MOST_EMPTY_EPISODES = 100
_TRACE_STRETCHES = 1 << 16


class ScenarioEnv(gymnasium.Env[dict[str, np.ndarray], np.ndarray]):
    """A scenario whose only policy, `entry`, leaves its decisions to the caller."""

    metadata: ClassVar[dict[str, Any]] = {"render_modes": []}  # type: ignore[misc]

    def __init__(
        self,
        scenario: Any,
        overrides: Mapping[str, Any] | None,
        entry: Mapping[str, Any],
        render_mode: str | None,
    ) -> None:
        if render_mode is not None:
            # A TypeError, as libraries that ask for pictures by default then retry without.
            raise TypeError(f"nothing is rendered, so render_mode cannot be {render_mode!r}")
        alone = {"sweep": {}, "policies": {LABEL: entry}, "mode": "paired"}
        self._built = ScenarioModel(changed(load_scenario(scenario, overrides), plain(alone)))
        check_world(self._built)
        self._policy: Any = self._built.labelled_policy(LABEL).policy

    @cached_property
    def _training_built(self) -> ScenarioModel:
        scenario = self._built.scenario
        duration_s = scenario.training.duration_s or scenario.duration_s
        return ScenarioModel(
            training_scenario(scenario, LABEL, {"warmup_s": 0, "duration_s": duration_s})
        )

    def _episodes(self, options: dict[str, Any] | None) -> Iterator[None]:
        """Set up the replication that `options` name, or one training episode after another."""
        others = dict(options or {})
        replication = others.pop("replication", None)
        if others:
            raise InputError(f"the only option is 'replication', not {next(iter(others))!r}")
        if replication is None:
            for _ in range(_MOST_EMPTY_EPISODES):
                number, built = int(self.np_random.integers(1 << 62)), self._training_built
                self._begin(built, derive(number, "gym"), episode=number % _TRACE_STRETCHES)
                yield
            return
        if not isinstance(replication, int | np.integer) or replication < 0:
            raise InputError(f"replication must be a whole number from 0, not {replication!r}")
        seed = run_seed(self._built.scenario, int(replication))
        self._begin(self._built, seed, replication=int(replication))
        yield

    def _begin(self, built: ScenarioModel, seed: int, **which: int) -> None:
        labelled_policy = built.labelled_policy(LABEL)
        self._policy = labelled_policy.policy
        recording = Recording(best_pairs="replication" in which)
        self._simulation = Simulation(built.setup(seed, **which), [labelled_policy], (), recording)
        self._told_ns = 0

    def _answer(self, question: simpy.Event, action: Any) -> None:
        clock = self._simulation.clock
        clock.fire(question, clock.now_ns, action, _ANSWER)

    def _times(self) -> dict[str, Any]:
        """The start of an `info`."""
        before_ns, self._told_ns = self._told_ns, self._simulation.clock.now_ns
        return {
            "time_s": self._told_ns / NS_PER_S,
            "elapsed_s": (self._told_ns - before_ns) / NS_PER_S,
        }

    def _finish(self) -> dict[str, Any]:
        """End the episode, and give what its last `info` has besides."""
        simulation = self._simulation
        simulation.finish()
        if not simulation.recording.best_pairs:
            return {}
        return {"metrics": policy_metrics(simulation, simulation.networks[0])}
