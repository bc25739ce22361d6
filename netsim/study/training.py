"""Training runs for learned policies, and the cache of their models."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from netsim import __version__
from netsim.base.errors import InputError, PolicyError
from netsim.base.folders import models_folder
from netsim.base.progress import Progress, silent
from netsim.base.units import NS_PER_S
from netsim.learning.model_file import TrainedModel, read_model, write_model
from netsim.network.guard import call
from netsim.network.setup import Recording
from netsim.network.state import DATA
from netsim.network.timeline import Timeline
from netsim.scenario.editing import changed
from netsim.scenario.schema import Scenario
from netsim.scenario.stage import Stage, training_seed
from netsim.study.fingerprints import digest, policy_digest, simulator_digest

_NO_BEARING = {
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
class Course:
    """One policy's training, ready to run."""

    label: str
    scenario: Scenario  # of each episode, with this policy alone
    episodes: int
    key: str  # a hash of all that the model depends on

    @property
    def file(self) -> Path:
        """Where the model is cached."""
        return models_folder() / f"{self.key[:32]}.npz"


def plan(stage: Stage, label: str) -> Course | None:
    """The training that a policy asks for, if any. Raises InputError if it sees test data."""
    scenario, entry = stage.scenario, stage.scenario.policies[label]
    policy = stage.entrant(label).policy
    wish = None if entry.model else call(label, policy, "in training", policy.training)
    if wish is None:
        return None
    given = scenario.training
    values: dict[str, Any] = {
        "policies": {label: entry.dump("json")},
        "warmup_s": 0,
        "mode": "paired",
    }
    values["duration_s"] = given.duration_s or wish.duration_s or scenario.duration_s
    if given.trace:
        values["mobility.file"] = str(given.trace)
    try:
        episode = changed(scenario, {**values, **wish.overrides, **given.overrides})
    except InputError as error:
        raise InputError(f"training of '{label}': {error}") from None
    if episode.mobility.repeats(scenario.mobility):
        raise InputError(
            f"'{label}' learns, and must not train on the trace that it is judged on; "
            "name another under `training: {trace: FILE}`"
        )
    episodes = given.episodes or wish.episodes
    settings = episode.policies[label].settings.model_dump(exclude=set(policy.run_time_settings))
    code = policy_digest(type(policy)), type(policy).__qualname__, simulator_digest()
    key = digest(episode.model_dump(exclude=_NO_BEARING), settings, episodes, given.seed, code)
    return Course(label, episode, episodes, key)


def train(course: Course, progress: Progress = silent) -> TrainedModel:
    """Run all episodes with one policy object, then fit it."""
    scenario, label, task = course.scenario, course.label, f"Training {course.label}"
    stage, policy = Stage(scenario), scenario.policies[label].make()
    policy.is_training = True
    entrant = stage.enter(label, policy)
    control_ns, curve_mbps = 0, []
    for episode in range(course.episodes):
        progress(task, episode, course.episodes + 1)
        setup = stage.setup(training_seed(scenario, episode), episode=episode)
        timeline = Timeline(setup, [entrant], recording=Recording(best_pairs=False))
        timeline.run()
        network = timeline.networks[0]
        control_ns += int(network.books.spent_ns[0, :DATA].sum())
        bits, slots = (
            sum(int(t[name]) for t in network.journal.tallies) for name in ("bits", "slots")
        )
        curve_mbps.append(bits / (slots * network.slot_ns) * 1e3 if slots else None)
    progress(task, course.episodes, course.episodes + 1)
    fitted = call(label, policy, "in fit", policy.fit)
    arrays = (
        {name: np.asarray(value) for name, value in fitted.items()}
        if isinstance(fitted, dict)
        else None
    )
    if arrays is None or any(array.dtype.hasobject for array in arrays.values()):
        raise PolicyError(f"policy '{label}': fit must return a dict of arrays of numbers or text")
    facts = {
        "netsim_version": __version__,
        "policy": type(policy).__qualname__,
        "beams": _beams(stage),
        "episodes": course.episodes,
        "simulated_s": course.episodes * scenario.duration_s,
        "airtime_s": control_ns / NS_PER_S,
        "curve_mbps": curve_mbps,
    }
    progress(task, course.episodes + 1, course.episodes + 1)
    return TrainedModel(arrays, facts)


def _beams(stage: Stage) -> list[int]:
    return [len(stage.deployment.codebook.rsu), len(stage.deployment.codebook.vehicle)]


def named_model(stage: Stage, label: str) -> TrainedModel | None:
    """The model file that a scenario names for a policy, checked against it."""
    entry = stage.scenario.policies[label]
    if entry.model is None:
        return None
    model = read_model(entry.model)
    for fact, here in (("policy", entry.policy_class.__qualname__), ("beams", _beams(stage))):
        if model.facts.get(fact) != here:
            there = model.facts.get(fact)
            raise InputError(f"{entry.model} was trained for {fact} {there}, not {here}")
    return model


def model_for(
    stage: Stage, label: str, progress: Progress = silent, retrain: bool = False
) -> TrainedModel | None:
    """A policy's model: the file that it names, the cached one, or one trained now."""
    course = plan(stage, label)
    if course is None:
        return named_model(stage, label)
    if course.file.is_file() and not retrain:
        try:
            return read_model(course.file)
        except InputError:
            pass  # a damaged cache entry is made again
    write_model(course.file, train(course, progress))
    return read_model(course.file)
