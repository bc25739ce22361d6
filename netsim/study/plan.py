"""Scenarios made ready to run: checked, given their models, and grouped to share timelines."""

import copy
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from netsim.scenario.model import ScenarioModel
from netsim.scenario.schema import Scenario
from netsim.study.executors.tasks import Task
from netsim.study.optimal import check_solvable
from netsim.study.replication import simulate
from netsim.study.reuse.digests import files_in
from netsim.study.training import TrainingPlan, named_model, plan_training

# More policies in one timeline save little more, and leave fewer tasks to spread over cores.
MOST_IN_A_TIMELINE = 16


def setting_of(tree: dict[str, Any]) -> str:
    """Equal for scenarios that differ only in their policies."""
    return repr({key: value for key, value in tree.items() if key != "policies"})


@dataclass(frozen=True)
class RunPlan:
    """A scenario, and the training of each of its policies that learns."""

    scenario: Scenario
    trainings: dict[str, TrainingPlan]

    @cached_property
    def model_files(self) -> dict[str, Path]:
        named = {label: e.model for label, e in self.scenario.policies.items() if e.model}
        return named | {
            label: training_plan.file.absolute() for label, training_plan in self.trainings.items()
        }

    @cached_property
    def tree(self) -> dict[str, Any]:
        """The scenario as a worker gets it: each policy names its model, and none is tuned."""
        tree = self.scenario.model_dump(mode="json")
        for label, entry in tree["policies"].items():
            entry.pop("tune", None)
            if label in self.model_files:
                entry["model"] = str(self.model_files[label])
        return tree

    @cached_property
    def files(self) -> frozenset[Path]:
        """What a run of it reads."""
        settings = self.scenario.model_dump(exclude={"training"})
        return frozenset([*files_in(settings), *self.model_files.values()])


def plan_of(scenario: Scenario, like: ScenarioModel) -> RunPlan:
    """Raises InputError if a policy refuses it. `like` is a stage that differs at most in those."""
    built = copy.copy(like)
    built.scenario = scenario
    check_solvable(built)
    trainings = {label: plan_training(built, label) for label in scenario.policies}
    for label in scenario.policies:
        named_model(built, label)
    return RunPlan(
        scenario,
        {label: training_plan for label, training_plan in trainings.items() if training_plan},
    )


def sharing(plans: dict[int, RunPlan]) -> Iterator[list[int]]:
    """The keys of `casts`, in groups that can each run as one timeline."""
    alike: dict[Any, list[int]] = {}
    for number, run_plan in plans.items():
        is_paired = run_plan.scenario.mode == "paired"
        alike.setdefault(setting_of(run_plan.tree) if is_paired else number, []).append(number)
    for numbers in alike.values():
        group: list[int] = []
        labelled: set[str] = set()
        for number in numbers:
            own = set(map(repr, plans[number].tree["policies"].items()))
            if group and len(labelled | own) > MOST_IN_A_TIMELINE:
                yield group
                group, labelled = [], set()
            group.append(number)
            labelled |= own
        yield group


def simulation_task(
    plans: Sequence[RunPlan],
    seed: int,
    replication: int = 0,
    episode: int = 0,
    replay: bool = False,
) -> Task:
    """The task that runs one of `sharing`'s groups once."""
    trees: list[dict[str, Any]] = [run_plan.tree | {"training": {}} for run_plan in plans]
    files = frozenset().union(*(run_plan.files for run_plan in plans))
    return Task(simulate, [trees, seed, replication, episode, replay], files)
