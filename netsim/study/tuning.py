"""Choosing a policy's settings from its `tune` grid, on seeds that no evaluation uses."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from netsim.base.errors import InputError, suggest
from netsim.base.files import written_whole
from netsim.base.folders import models_folder
from netsim.base.progress import Progress
from netsim.base.provenance.own_code import simulator_digest
from netsim.base.seeds import derive
from netsim.scenario.checks import check_world
from netsim.scenario.editing import changed
from netsim.scenario.entries import grid
from netsim.scenario.metric import Ratio
from netsim.scenario.model import ScenarioModel
from netsim.scenario.points import described
from netsim.scenario.ranking import LOSSES, SERVICE
from netsim.scenario.schema import Scenario
from netsim.study.executors.tasks import Executor, Failure, run_tasks
from netsim.study.plan import RunPlan, group_runs, plan_run, simulation_task
from netsim.study.reuse.digests import digest
from netsim.study.reuse.manifest import Manifest
from netsim.study.training import NO_OUTPUT, UNHASHED_KEYS, train_all, training_scenario
from netsim.world.mobility.logged_passes import samples_digest


@dataclass(frozen=True)
class Candidate:
    """One combination of a policy's `tune` values."""

    label: str
    settings: dict[str, Any]  # one value of each tuned setting
    trial: RunPlan  # the run that scores it, with no other policy
    key: str  # a hash of the settings that its scores depend on, and of netsim

    @property
    def file(self) -> Path:
        return models_folder() / f"{self.key[:32]}.json"

    def scores(self) -> list[Ratio]:
        """The cached metric of each tuning run."""
        return [Ratio(*score) for score in json.loads(self.file.read_bytes())]


def candidates_of(built: ScenarioModel, scenario: Scenario, label: str) -> list[Candidate]:
    """A tuned policy's grid. `built` may differ from `scenario` only in the policies."""
    tuning, entry = scenario.training.tuning, scenario.policies[label]
    # Only a user's metric reads the other tables.
    values: dict[str, Any] = {} if scenario.metrics else dict(NO_OUTPUT)
    if scenario.tuned_on[0] == SERVICE:
        values = {"area": scenario.service_area.model_dump(mode="json")}
    if tuning.duration_s:
        values["duration_s"] = tuning.duration_s
    metric, goal = scenario.tuned_on
    values["training.tuning"] = {"metric": metric, "goal": goal}
    if metric in LOSSES or metric.endswith("of_oracle_pct"):
        values["bounds"] = ["oracle"]
    base = training_scenario(scenario, label, values)
    if tuning.duration_s or scenario.training.trace or scenario.training.overrides:
        try:
            check_world(ScenarioModel(base))
        except InputError as error:
            raise InputError(f"tuning of '{label}': {error}") from error
    unnamed = simulator_digest(), samples_digest(base.mobility)
    found = []
    for settings in grid(entry.tune):
        dotted = {f"policies.{label}.{name}": value for name, value in settings.items()}
        # Its model is the one that the study will use if it wins.
        if_chosen = changed(scenario, {"policies": {label: entry.dump("json")}, **dotted})
        trial = RunPlan(changed(base, dotted), plan_run(if_chosen, built).trainings)
        hashed = trial.scenario.model_dump(
            exclude=UNHASHED_KEYS - {"area", "metrics", "policies", "output"}
        )
        hashed["policies"] = list(hashed["policies"].values())
        scoring = metric, tuning.replications, scenario.training.seed
        models = [plan.key for plan in trial.trainings.values()]
        found.append(Candidate(label, settings, trial, digest(hashed, scoring, models, unnamed)))
    return found


def score_all(
    candidates: Iterable[Candidate], executor: Executor, progress: Progress, manifest: Manifest
) -> None:
    """Put each candidate's scores in the cache. Those in one world share simulations."""
    distinct = {one.key: one for one in candidates}.values()
    wanted = [one for one in distinct if not manifest.can_reuse(one.file)]
    trainings = [plan for one in wanted for plan in one.trial.trainings.values()]
    train_all(trainings, executor, progress, manifest)
    trials, tasks = [], []
    for group in group_runs({number: one.trial for number, one in enumerate(wanted)}):
        members = [wanted[number] for number in group]
        training = members[0].trial.scenario.training
        for episode in range(training.tuning.replications):
            seed = derive(training.seed, "tuning", episode)
            trials.append((members, episode))
            task = simulation_task([one.trial for one in members], seed, episode=episode)
            tasks.append(task._replace(products=tuple(str(one.file) for one in members)))
    scores: dict[str, dict[int, Ratio]] = {one.key: {} for one in wanted}

    def on_outcome(number: int, outcome: Any) -> None:
        members, episode = trials[number]
        if isinstance(outcome, Failure):
            raise outcome.error(f"tuning: {outcome.message}")
        for one, tables in zip(members, outcome, strict=True):
            tuning, row = one.trial.scenario.training.tuning, tables["runs"][0]
            del row["policy"]
            if tuning.metric not in row and row["served_s"]:  # an empty run lacks users' metrics
                hint = suggest(tuning.metric, row)
                raise InputError(f"training.tuning.metric: no column '{tuning.metric}'. {hint}")
            own = scores[one.key]
            weight = tables["weights"][0].get(tuning.metric, 0.0)
            own[episode] = Ratio.of(row.get(tuning.metric, 0.0), weight)
            if len(own) == tuning.replications:
                with written_whole(one.file) as draft:
                    draft.write_text(json.dumps([own[n] for n in sorted(own)]))

    run_tasks(executor, tasks, on_outcome, progress, ["Tuning"] * len(tasks), manifest)


def _edges(values: list[Any]) -> list[Any]:
    """The least and greatest of three or more numbers, beyond which a better one may lie; not 0."""
    numbers = {value for value in values if type(value) in (int, float)}
    return [end for end in (min(numbers), max(numbers)) if end] if len(numbers) > 2 else []


def choose(grid: list[Candidate]) -> tuple[Candidate, list[dict[str, Any]]]:
    """The best of a scored grid, and its rows of the `tuning` table."""
    # These load SciPy, which `netsim check` does not need.
    from netsim.study.analysis.pooling import pooled_ratio
    from netsim.study.analysis.statistics import estimate

    tuning = grid[0].trial.scenario.training.tuning
    sums, weights = np.transpose([one.scores() for one in grid])
    found = estimate(pooled_ratio(np.nan_to_num(sums), weights * ~np.isnan(sums)).samples)
    if np.isnan(found.mean).all():
        raise InputError(f"tuning of '{grid[0].label}': no run gave a value of {tuning.metric}")
    best = grid[int(np.nanargmax(found.mean if tuning.goal == "max" else -found.mean))]
    edges = {name: _edges([one.settings[name] for one in grid]) for name in best.settings}
    rows = [
        {
            "policy": one.label,
            "settings": described(one.settings),
            "metric": tuning.metric,
            "score": mean,
            "score_ci95": ci95,
            "chosen": one is best,
            "at_edge": any(value in edges[name] for name, value in one.settings.items()),
        }
        for one, mean, ci95 in zip(grid, found.mean, found.ci95, strict=True)
    ]
    return best, rows
