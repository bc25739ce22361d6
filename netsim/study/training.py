"""Training runs for learned policies, and the cache of their models."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from netsim import __version__
from netsim.base.errors import InputError, PolicyError
from netsim.base.folders import models_folder
from netsim.base.progress import Progress
from netsim.base.provenance.own_code import simulator_digest
from netsim.base.units import NS_PER_S
from netsim.learning.model_file import TrainedModel, read_model, write_model
from netsim.network.handles.policy import Training
from netsim.network.handles.supervision import call
from netsim.network.mac.state import DATA
from netsim.network.recorder import Recording
from netsim.network.simulation import Simulation
from netsim.scenario.editing import changed, validated
from netsim.scenario.model import ScenarioModel, extent_of, training_seed
from netsim.scenario.schema import Scenario
from netsim.scenario.workload import check_load
from netsim.study.executors.tasks import Executor, Failure, Task, Tick, run_tasks
from netsim.study.recording.metrics import throughput_mbps
from netsim.study.replication import run_with_progress
from netsim.study.reuse.digests import digest, files_in
from netsim.study.reuse.manifest import Manifest
from netsim.world.mobility.logged_passes import samples_digest
from netsim.world.mobility.recorded import Recorded

MAX_TRAINING_S = 2_000_000
NO_OUTPUT = {"output": {"sample_ms": None, "trace": False, "decisions": False}, "area": None}
# Keys that change neither a model nor a tuning score.
UNHASHED_KEYS = {
    "area",
    "baseline",
    "metrics",
    "ranking",
    "sweep",
    "description",
    "seed",
    "replications",
    "mode",
    "policies",
    "bounds",
    "output",
    "training",
}


@dataclass(frozen=True)
class TrainingPlan:
    """One policy's training, ready to run."""

    label: str
    scenario: Scenario  # of each episode, with only this policy
    episodes: int
    key: str  # a hash of the settings that the model depends on, and of netsim

    @property
    def file(self) -> Path:
        """Where the model is cached."""
        return models_folder() / f"{self.key[:32]}.npz"


def training_trace(scenario: Scenario) -> dict[str, Any]:
    """The dotted keys that put `training.trace` in the place of the evaluated traffic."""
    if not (file := scenario.training.trace):
        return {}
    others: dict[str, Any] = {"mobility.more_files": []}
    return {
        "mobility.file": str(file),
        **(others if isinstance(scenario.mobility, Recorded) else {}),
    }


def training_scenario(scenario: Scenario, label: str, values: Mapping[str, Any]) -> Scenario:
    """The scenario for training or tuning one policy, with no others and with `values` set."""
    options, entry = scenario.training, replace(scenario.policies[label], tune={})
    single = {"sweep": {}, "policies": {label: entry.dump("json")}, "mode": "paired", "bounds": []}
    single["ranking"] = {"metric": None, "goal": None}  # it may rest on a bound
    others = tuple(f"policies.{other}." for other in scenario.policies if other != label)
    overrides = {key: item for key, item in options.overrides.items() if not key.startswith(others)}
    try:
        found = changed(scenario, {**single, **training_trace(scenario), **values, **overrides})
    except InputError as error:
        raise InputError(f"training of '{label}': {error}") from None
    if found.mobility.repeats(scenario.mobility, extent_of(scenario)):
        raise InputError(
            f"'{label}' learns or is tuned, and must not train on the trace that it is judged on, "
            "or on any part of it; name another under `training: {trace: FILE}`, or for a beam "
            "log set `training: {overrides: {mobility.passes: training}}`"
        )
    if found.channel.repeats(scenario.channel):
        raise InputError(
            f"'{label}' learns or is tuned, and must not train on paths that it is judged on; "
            "name a table of other traffic under `training: {overrides: {channel.file: FILE}}`"
        )
    return found


def plan_training(built: ScenarioModel, label: str) -> TrainingPlan | None:
    """The training that a policy asks for, if any. Raises InputError if it sees test data."""
    scenario, entry = built.scenario, built.scenario.policies[label]
    policy = built.labelled_policy(label).policy
    request = None if entry.model else call(label, policy, "in training", policy.training)
    if request is None:
        return None
    if not isinstance(request, Training):
        raise PolicyError(f"policy '{label}': training must return a netsim.Training or None")
    options = scenario.training
    duration_s = options.duration_s or request.duration_s or scenario.duration_s
    episode = training_scenario(
        scenario, label, {**NO_OUTPUT, "warmup_s": 0, "duration_s": duration_s, **request.overrides}
    )
    episodes = options.episodes or request.episodes
    if episodes * episode.duration_s > MAX_TRAINING_S:
        raise InputError(
            f"training of '{label}': {episodes:,} episodes of {episode.duration_s:g} s; "
            f"the limit is {MAX_TRAINING_S:,} s in all"
        )
    settings = episode.policies[label].settings.model_dump(exclude=set(policy.run_time_settings))
    unnamed = entry.kind, simulator_digest(), samples_digest(episode.mobility)
    named = episode.model_dump(exclude=UNHASHED_KEYS), settings, episodes, options.seed
    key = digest(*named, unnamed)
    return TrainingPlan(label, episode, episodes, key)


def train(plan: TrainingPlan, tick: Tick = lambda share: None) -> TrainedModel:
    """Run all episodes with one policy object, then fit it."""
    scenario, label = plan.scenario, plan.label
    built, policy = ScenarioModel(scenario), scenario.policies[label].make()
    policy.is_training = True
    labelled_policy = built.prepare_policy(label, policy)

    def show(steps: int, share: float) -> None:
        tick((steps + share) / (plan.episodes + 1))  # fitting is the last step

    control_ns, curve_mbps = 0, []
    for episode in range(plan.episodes):
        setup = built.setup(training_seed(scenario, episode), episode=episode)
        if not episode:
            check_load(built, setup.world)
        simulation = Simulation(setup, [labelled_policy], recording=Recording(best_pairs=False))
        run_with_progress(simulation, partial(show, episode))
        network = simulation.networks[0]
        control_ns += int(network.mac.state.spent_ns[0, :DATA].sum())
        curve_mbps.append(throughput_mbps(network) if network.recorder.visits else None)
    show(plan.episodes, 0)
    fitted = call(label, policy, "in fit", policy.fit)
    arrays = {k: np.asarray(v) for k, v in fitted.items()} if isinstance(fitted, dict) else None
    if arrays is None or any(array.dtype.hasobject for array in arrays.values()):
        raise PolicyError(f"policy '{label}': fit must return a dict of arrays of numbers or text")
    facts = {
        "netsim_version": __version__,
        "policy": type(policy).__qualname__,
        "settings": scenario.policies[label].settings.model_dump(mode="json"),
        "beams": _codebook_sizes(built),
        "episodes": plan.episodes,
        "simulated_s": plan.episodes * scenario.duration_s,
        "airtime_s": control_ns / NS_PER_S,
        "curve_mbps": curve_mbps,
    }
    show(plan.episodes, 1)
    return TrainedModel(arrays, facts)


def _codebook_sizes(built: ScenarioModel) -> list[int]:
    return [len(built.deployment.codebook.rsu), len(built.deployment.codebook.vehicle)]


def named_model(built: ScenarioModel, label: str) -> TrainedModel | None:
    """The model file that a scenario names for a policy, checked against it."""
    entry = built.scenario.policies[label]
    if entry.model is None:
        return None
    model = read_model(entry.model)
    for fact, here in (
        ("policy", entry.policy_class.__qualname__),
        ("beams", _codebook_sizes(built)),
    ):
        if model.facts.get(fact) != here:
            there = model.facts.get(fact)
            raise InputError(f"{entry.model} was trained for {fact} {there}, not {here}")
    return model


def _train_task(label: str, tree: dict[str, Any], episodes: int, tick: Tick) -> TrainedModel:
    return train(TrainingPlan(label, validated(tree, Path()), episodes, ""), tick)


def _task_of(plan: TrainingPlan) -> Task:
    unused = {"metrics"}  # so that editing one trains nothing again
    tree = plan.scenario.model_dump(mode="json", exclude=unused)
    files = frozenset(map(str, files_in(plan.scenario.model_dump(exclude=unused))))
    return Task(_train_task, [plan.label, tree, plan.episodes], files, (str(plan.file),))


def train_all(
    trainings: Iterable[TrainingPlan], executor: Executor, progress: Progress, manifest: Manifest
) -> None:
    """Put each plan's model in the cache, training in parallel those that are not there."""
    distinct = {plan.key: plan for plan in trainings}.values()
    wanted = [plan for plan in distinct if not manifest.can_reuse(plan.file)]
    failures: dict[int, Failure] = {}

    def on_outcome(number: int, outcome: TrainedModel | Failure) -> None:
        if isinstance(outcome, Failure):
            failures[number] = outcome
        else:
            write_model(wanted[number].file, outcome)

    titles = [f"Training {plan.label}" for plan in wanted]
    run_tasks(executor, list(map(_task_of, wanted)), on_outcome, progress, titles, manifest)
    if failures:
        number, failure = min(failures.items())
        raise failure.error(f"training of '{wanted[number].label}': {failure.message}")
