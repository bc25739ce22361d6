"""Surveys as tasks, for other processes and machines."""

import uuid
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from netsim.base.errors import InputError
from netsim.base.progress import Progress
from netsim.planning.area_traffic import surveyed_tracks
from netsim.planning.survey import Survey
from netsim.scenario.editing import validated
from netsim.scenario.model import ScenarioModel
from netsim.scenario.schema import Scenario
from netsim.study.executors.tasks import Executor, Failure, Task, run_tasks
from netsim.study.reuse.digests import files_in
from netsim.world.tracks import Tracks

_NOT_SURVEYED = {"training", "sweep", "policies", "baseline", "metrics", "ranking"}
_built: dict[str, ScenarioModel] = {}  # the last one, by its token
_tracks: dict[tuple[int, int], Tracks] = {}  # of that one
_surveys: dict[tuple[Any, ...], Survey] = {}


class Traffic(NamedTuple):
    """A scenario as workers get it. They build it once for each `token`."""

    tree: dict[str, Any]
    token: str
    files: frozenset[str]

    @classmethod
    def of(cls, scenario: Scenario) -> "Traffic":
        if scenario.channel.fixes_traffic or "logged beams" in scenario.channel.provides:
            raise InputError(
                f"channel: '{scenario.channel.kind}' knows only the links that it has stored; "
                "planning needs a model, such as `ray_traced`"
            )
        settings = scenario.model_dump(exclude=_NOT_SURVEYED)
        tree, files = scenario.model_dump(mode="json", exclude=_NOT_SURVEYED), files_in(settings)
        return cls(tree, uuid.uuid4().hex, frozenset(map(str, files)))

    def task(self, function: Callable[..., Any], *arguments: Any) -> Task:
        """`function(tree, token, *arguments, tick)`."""
        return Task(function, [self.tree, self.token, *arguments], self.files)


def model_of(tree: dict[str, Any], token: str) -> ScenarioModel:
    if token not in _built:
        forget()
        _built[token] = ScenarioModel(validated(tree, Path()))
    return _built[token]


def survey_of(
    tree: dict[str, Any], token: str, stretches: Sequence[tuple[int, int]], instants: int
) -> Survey:
    """Of so many instants of some replications' traffic, each given by its seed and number."""
    built, keys = model_of(tree, token), [(seed, number) for seed, number in stretches]
    for seed, number in keys:
        if (seed, number) not in _tracks:
            _tracks[seed, number] = surveyed_tracks(built, seed, number)
    if (key := (*keys, instants)) not in _surveys:
        _surveys.clear()
        _surveys[key] = Survey(built, [_tracks[one] for one in keys], keys[0][0], instants)
    return _surveys[key]


def forget() -> None:
    for kept in _built, _tracks, _surveys:
        kept.clear()


def outcomes(
    executor: Executor, tasks: Sequence[Task], progress: Progress, title: str
) -> list[Any]:
    """What each task returns, in their order. Raises the error of any that fails."""
    found: list[Any] = [None] * len(tasks)

    def keep(number: int, outcome: Any) -> None:
        if isinstance(outcome, Failure):
            raise outcome.error()
        found[number] = outcome

    run_tasks(executor, tasks, keep, progress, [title] * len(tasks))
    return found
