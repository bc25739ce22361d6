"""A study: every replication of every sweep point, after tuning and training."""

from __future__ import annotations

import uuid
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from netsim.base.errors import InputError
from netsim.base.files import file_digest
from netsim.base.progress import Progress
from netsim.base.provenance.imports import inputs_of
from netsim.base.provenance.inputs import MISSING, UNKNOWN, WRITTEN
from netsim.base.provenance.own_code import simulator_digest
from netsim.policies.aperiodic.optimal import Optimal
from netsim.scenario.checks import check_world
from netsim.scenario.editing import changed, validated
from netsim.scenario.model import ScenarioModel, run_seed
from netsim.scenario.points import Point, described, sweep_points
from netsim.scenario.schema import Scenario
from netsim.study import tuning
from netsim.study.executors.tasks import Executor, Failure, Run, work_through
from netsim.study.plan import RunPlan, plan_of, setting_of, sharing, simulation_task
from netsim.study.reuse.digests import digest, files_in, texts_in
from netsim.study.reuse.manifest import Manifest
from netsim.study.training import TrainingPlan, train_all

if TYPE_CHECKING:
    from netsim.study.results.store import Identity, Store

T = TypeVar("T")


class Study:
    """Making one checks it all, and raises InputError. Then call `prepare` and `run`."""

    def __init__(self, scenario: Scenario) -> None:
        self.scenario, self.points = scenario, sweep_points(scenario)
        self.plans: list[RunPlan] = []
        self.tuning_rows: list[list[dict[str, Any]]] = [[] for _ in self.points]
        self.tuned: list[dict[str, dict[str, Any]]] = [{} for _ in self.points]
        self.failures: dict[Run, Failure] = {}
        self._grids: list[list[list[tuning.Candidate]]] = []
        self._built_by_setting: dict[str, ScenarioModel] = {}
        for point in self.points:
            try:
                self._admit(point)
            except InputError as error:
                if not point.keys:
                    raise
                raise InputError(f"sweep: at {described(point.keys)}: {error}") from error

    def _built(self, scenario: Scenario) -> ScenarioModel:
        """A checked stage that differs at most in its policies. Only the last one is kept."""
        key = setting_of(scenario.model_dump(mode="json"))
        if key not in self._built_by_setting:
            self._built_by_setting = {key: ScenarioModel(scenario)}
            check_world(self._built_by_setting[key])
        return self._built_by_setting[key]

    def _admit(self, point: Point) -> None:
        scenario, built = point.scenario, self._built(point.scenario)
        self.plans.append(plan_of(scenario, built))
        tuned = [label for label, entry in scenario.policies.items() if entry.tune]
        self._grids.append([tuning.candidates(built, scenario, label) for label in tuned])

    @property
    def ranked(self) -> list[str]:
        """The labels that compete. `optimal` is listed as a policy, but is a bound."""
        entries = self.scenario.policies.items()
        return [label for label, entry in entries if not issubclass(entry.policy_class, Optimal)]

    @property
    def is_tuned(self) -> bool:
        return any(self._grids)

    @property
    def unknown_code(self) -> list[str]:
        """What takes part that netsim did not see being loaded, and no worker is sure to have."""
        return [name for name, state in self.manifest.inputs.items() if state == UNKNOWN]

    def by_label(self, points: list[dict[str, T]]) -> dict[str, T]:
        """What each point has for each label, named by its point too where those differ."""
        named: dict[str, dict[str, T]] = {}
        for point, own in zip(self.points, points, strict=True):
            for label, value in own.items():
                named.setdefault(label, {})[f"{label} at {described(point.keys)}"] = value
        return {
            name if differs else label: value
            for label, own in named.items()
            for differs in [len(set(map(repr, own.values()))) > 1]
            for name, value in own.items()
        }

    def models(self) -> dict[str, Path]:
        """The cached file of each policy that learns."""
        return self.by_label(
            [{k: c.file for k, c in run_plan.trainings.items()} for run_plan in self.plans]
        )

    @cached_property
    def _settings(self) -> list[dict[str, Any]]:
        scenarios = [point.scenario for point in self.points]
        scenarios += [training_plan.scenario for training_plan in self._trainings()]
        scenarios += [grid[0].trial.scenario for grids in self._grids for grid in grids]
        return [scenario.model_dump() for scenario in scenarios]

    @cached_property
    def manifest(self) -> Manifest:
        """Begins with what checking the study used."""
        validated(self.scenario.model_dump(mode="json"), Path())  # loads what was edited since
        return Manifest(inputs_of(texts_in(self._settings)))

    @cached_property
    def _named_sources(self) -> dict[str, str]:
        files = {str(file): file_digest(file) for file in sorted(set(files_in(self._settings)))}
        return files | {"netsim's own code": simulator_digest()}

    @property
    def sources(self) -> dict[str, str]:
        """The hashes of the code and the files that the study has used."""
        used = sorted(self.manifest.inputs.items())
        return self._named_sources | {k: v for k, v in used if v not in (MISSING, WRITTEN)}

    def identity(self) -> Identity:
        """What must not change between the start of a study and its resumption."""
        tree = self.scenario.model_dump(mode="json")
        # As text, since the order of policies and of swept keys matters.
        keys = {f"the scenario's `{key}`": digest(repr(value)) for key, value in tree.items()}
        unknown = {f"{name}, for all netsim knows,": uuid.uuid4().hex for name in self.unknown_code}
        return keys | self._named_sources | unknown

    def prepare(self, executor: Executor, progress: Progress, retrain: bool = False) -> None:
        """Tune and train, or find that done in the cache."""
        self.manifest.trusts_cache = not retrain
        every = (one for grids in self._grids for grid in grids for one in grid)
        tuning.score_all(every, executor, progress, self.manifest)
        for number, grids in enumerate(self._grids):
            values: dict[str, Any] = {}
            trainings = dict(self.plans[number].trainings)
            for best, rows in map(tuning.choose, grids):
                self.tuning_rows[number] += rows
                self.tuned[number][best.label] = best.settings
                values |= {f"policies.{best.label}.{k}": v for k, v in best.settings.items()}
                trainings.pop(best.label, None)
                trainings |= best.trial.trainings
            self.plans[number] = RunPlan(changed(self.points[number].scenario, values), trainings)
        train_all(self._trainings(), executor, progress, self.manifest)

    def _trainings(self) -> list[TrainingPlan]:
        return [
            training_plan
            for run_plan in self.plans
            for training_plan in run_plan.trainings.values()
        ]

    def run(self, store: Store, executor: Executor, progress: Progress) -> None:
        """Add to `store` the runs that it lacks. Those that fail go into `failures`."""
        self.manifest.admit(store.inputs)
        finished, groups = store.finished(), list(sharing(dict(enumerate(self.plans))))
        batches = [
            [run for point in group if (run := Run(point, replication)) not in finished]
            for replication in range(self.scenario.replications)
            for group in groups
        ]
        if store.folder and Run(0, 0) in batches[0]:  # its replay shows a whole timeline
            batches[:1] = batches[0][:1], batches[0][1:]
        title = f"Resuming after {len(finished)} runs" if finished else "Running"
        alone = self._attempt(
            [batch for batch in batches if batch], store, executor, progress, title
        )
        self._attempt(
            [[run] for run in alone], store, executor, progress, "Finding the runs that fail"
        )

    def _attempt(
        self,
        batches: list[list[Run]],
        store: Store,
        executor: Executor,
        progress: Progress,
        title: str,
    ) -> list[Run]:
        """Run each batch as one timeline. Returns the runs that failed in company."""
        tasks = [
            simulation_task(
                [self.plans[run.point] for run in batch],
                run_seed(self.scenario, batch[0].replication),
                batch[0].replication,
                replay=store.folder is not None and batch[0] == Run(0, 0),
            )
            for batch in batches
        ]
        suspects: list[Run] = []

        def keep(number: int, outcome: Any) -> None:
            batch = batches[number]
            if not isinstance(outcome, Failure):
                store.note(self.manifest.inputs)
                for run, tables in zip(batch, outcome, strict=True):
                    store.add(run, tables)
            elif len(batch) == 1:
                self.failures[batch[0]] = outcome
            else:
                suspects.extend(batch)

        work_through(executor, tasks, keep, progress, [title] * len(tasks), self.manifest)
        return sorted(suspects)
