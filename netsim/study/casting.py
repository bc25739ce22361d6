"""Scenarios made ready to run: checked, given their models, and grouped to share timelines."""

import copy
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from netsim.scenario.schema import Scenario
from netsim.scenario.stage import Stage
from netsim.study.fingerprints import files_in
from netsim.study.optimal import check_solvable
from netsim.study.replication import simulate
from netsim.study.tasks import Task
from netsim.study.training import Course, named_model, plan

# More policies in one timeline save little more, and leave fewer tasks to spread over cores.
MOST_IN_A_TIMELINE = 16


def setting_of(tree: dict[str, Any]) -> str:
    """Equal for scenarios that differ only in their policies."""
    return repr({key: value for key, value in tree.items() if key != "policies"})


@dataclass(frozen=True)
class Cast:
    """A scenario, and the training of each of its policies that learns."""

    scenario: Scenario
    courses: dict[str, Course]

    @cached_property
    def model_files(self) -> dict[str, Path]:
        named = {label: e.model for label, e in self.scenario.policies.items() if e.model}
        return named | {label: course.file.absolute() for label, course in self.courses.items()}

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


def cast_of(scenario: Scenario, like: Stage) -> Cast:
    """Raises InputError if a policy refuses it. `like` is a stage that differs at most in those."""
    stage = copy.copy(like)
    stage.scenario = scenario
    check_solvable(stage)
    courses = {label: plan(stage, label) for label in scenario.policies}
    for label in scenario.policies:
        named_model(stage, label)
    return Cast(scenario, {label: course for label, course in courses.items() if course})


def sharing(casts: dict[int, Cast]) -> Iterator[list[int]]:
    """The keys of `casts`, in groups that can each run as one timeline."""
    alike: dict[Any, list[int]] = {}
    for number, cast in casts.items():
        is_paired = cast.scenario.mode == "paired"
        alike.setdefault(setting_of(cast.tree) if is_paired else number, []).append(number)
    for numbers in alike.values():
        group: list[int] = []
        entrants: set[str] = set()
        for number in numbers:
            own = set(map(repr, casts[number].tree["policies"].items()))
            if group and len(entrants | own) > MOST_IN_A_TIMELINE:
                yield group
                group, entrants = [], set()
            group.append(number)
            entrants |= own
        yield group


def simulation(
    casts: Sequence[Cast], seed: int, replication: int = 0, episode: int = 0, replay: bool = False
) -> Task:
    """The task that runs one of `sharing`'s groups once."""
    trees: list[dict[str, Any]] = [cast.tree | {"training": {}} for cast in casts]
    files = frozenset().union(*(cast.files for cast in casts))
    return Task(simulate, [trees, seed, replication, episode, replay], files)
