"""Scenarios made ready to run: checked, given their models, and grouped to share simulations."""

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
from netsim.study.replication import policy_keys, simulate
from netsim.study.reuse.digests import files_in
from netsim.study.training import TrainingPlan, named_model, plan_training

# More policies in one simulation save little more, and leave fewer tasks to spread over cores.
_MOST_POLICIES = 16


def world_key(tree: dict[str, Any]) -> str:
    """Equal for scenarios that differ only in their policies."""
    return repr({key: value for key, value in tree.items() if key != "policies"})


@dataclass(frozen=True)
class RunPlan:
    """A scenario, and the training of each of its policies that learns."""

    scenario: Scenario
    trainings: dict[str, TrainingPlan]  # by label

    @cached_property
    def model_files(self) -> dict[str, Path]:
        named = {label: e.model for label, e in self.scenario.policies.items() if e.model}
        return named | {label: plan.file.absolute() for label, plan in self.trainings.items()}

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
    def files(self) -> frozenset[str]:
        """What a run of it reads."""
        settings = self.scenario.model_dump(exclude={"training"})
        return frozenset(map(str, [*files_in(settings), *self.model_files.values()]))


def plan_run(scenario: Scenario, built: ScenarioModel) -> RunPlan:
    """Raises InputError if a policy refuses it. `built` may differ from it only in the policies."""
    built = copy.copy(built)
    built.scenario = scenario
    check_solvable(built)
    trainings = {label: plan_training(built, label) for label in scenario.policies}
    for label in scenario.policies:
        named_model(built, label)
    return RunPlan(scenario, {label: plan for label, plan in trainings.items() if plan})


def group_runs(plans: dict[int, RunPlan]) -> Iterator[list[int]]:
    """The keys of `plans`, in groups that can each run as one simulation."""
    alike: dict[Any, list[int]] = {}
    for number, plan in plans.items():
        is_paired = plan.scenario.mode == "paired"
        alike.setdefault(world_key(plan.tree) if is_paired else number, []).append(number)
    for numbers in alike.values():
        group: list[int] = []
        policies: set[str] = set()
        for number in numbers:
            own = set(policy_keys(plans[number].tree))
            if group and len(policies | own) > _MOST_POLICIES:
                yield group
                group, policies = [], set()
            group.append(number)
            policies |= own
        yield group


def simulation_task(
    plans: Sequence[RunPlan],
    seed: int,
    replication: int = 0,
    episode: int = 0,
    replay: bool = False,
    series: str = "",
    part: dict[str, Any] | None = None,
) -> Task:
    """The task that runs one group of `group_runs` once, or a `part` of it as `simulate` has."""
    trees: list[dict[str, Any]] = [plan.tree | {"training": {}} for plan in plans]
    files = frozenset().union(*(plan.files for plan in plans))
    return Task(simulate, [trees, seed, replication, episode, replay, series, part or {}], files)
