"""A study: every replication of every sweep point, after tuning and training."""

from __future__ import annotations

import uuid
from contextlib import ExitStack
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from netsim.base.errors import InputError
from netsim.base.files import file_digest
from netsim.base.progress import Progress
from netsim.base.provenance import session
from netsim.base.provenance.imports import inputs_of
from netsim.base.provenance.inputs import MISSING, MODULE, UNKNOWN, WRITTEN
from netsim.base.provenance.own_code import simulator_digest
from netsim.policies.aperiodic.optimal import Optimal
from netsim.scenario.checks import check_world
from netsim.scenario.editing import changed, validated
from netsim.scenario.model import ScenarioModel, run_seed
from netsim.scenario.notices import Notices
from netsim.scenario.points import Point, point_title, sweep_points
from netsim.scenario.schema import Scenario
from netsim.scenario.workload import Workload, load_of
from netsim.study import tuning
from netsim.study.executors.tasks import Executor, Failure, Task, run_tasks
from netsim.study.plan import RunPlan, group_runs, plan_run, simulation_task, world_key
from netsim.study.replication import Run, simulate
from netsim.study.reuse.digests import digest, files_in, texts_in
from netsim.study.reuse.manifest import Manifest
from netsim.study.reuse.trials import is_built_in, series_of, shelf_of
from netsim.study.splitting import Outcomes, rejoined, split_run
from netsim.study.training import TrainingPlan, train_all
from netsim.world.mobility.logged_passes import samples_digest

if TYPE_CHECKING:
    from netsim.study.results.store import Identity, Store

T = TypeVar("T")


class Study:
    """Making one checks every sweep point, and raises InputError. Then `prepare` and `run` it."""

    def __init__(self, scenario: Scenario, may_be_trial: bool = False) -> None:
        self.scenario, self.points = scenario, sweep_points(scenario)
        self.series = series_of([one.scenario for one in self.points]) if may_be_trial else ""
        self.plans: list[RunPlan] = []  # by sweep point, as are the rows and the settings chosen
        self.tuning_rows: list[list[dict[str, Any]]] = [[] for _ in self.points]
        self.tuned: list[dict[str, dict[str, Any]]] = [{} for _ in self.points]
        self._grids: list[list[list[tuning.Candidate]]] = []  # [point][tuned policy]
        self.failures: dict[Run, Failure] = {}
        self.notices = Notices()
        self._last_built: dict[str, ScenarioModel] = {}
        self._loads: list[Workload] = []  # by sweep point, roughly
        for point in self.points:
            try:
                self._plan_point(point)
            except InputError as error:
                if not point.keys:
                    raise
                raise InputError(f"sweep: at {point_title(point.keys)}: {error}") from error

    def _built(self, point: Point) -> ScenarioModel:
        """The checked model of a scenario, shared by consecutive ones that differ in policies."""
        scenario = point.scenario
        key = world_key(scenario.model_dump(mode="json"))
        if key not in self._last_built:
            shelf = shelf_of(self.series)
            built = shelf.made("model", lambda: ScenarioModel(scenario))
            self._last_built = {key: built}
            self.notices.add(point, world := shelf.made("checked", lambda: check_world(built)))
            self._last_load = load_of(world, scenario.duration_s, instants=3)
            self.notices.add_control(point, self._last_built[key].deployment)
        return self._last_built[key]

    def _plan_point(self, point: Point) -> None:
        scenario, built = point.scenario, self._built(point)
        self.plans.append(plan_run(scenario, built))
        self._loads.append(self._last_load)
        tuned = [label for label, entry in scenario.policies.items() if entry.tune]
        self._grids.append([tuning.candidates_of(built, scenario, label) for label in tuned])
        for training in self.plans[-1].trainings.values():
            self.notices.add_training(scenario, training.scenario)
        for grid in self._grids[-1]:
            self.notices.add_training(scenario, grid[0].trial.scenario)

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
        """Code in use that netsim did not see being loaded, so that a worker may lack it."""
        return [name for name, state in self.manifest.inputs.items() if state == UNKNOWN]

    @property
    def session_classes(self) -> dict[str, type]:
        """Its classes that no other process can import, by name."""
        return session.classes_named(self._texts)

    @property
    def can_be_shared(self) -> bool:
        """Whether workers can have all its code, given `session_classes`."""
        sent = {MODULE + name.rpartition(":")[0] for name in self.session_classes}
        named = self._texts - self.session_classes.keys()
        return sent >= set(self.unknown_code) and UNKNOWN not in inputs_of(named).values()

    def by_label(self, points: list[dict[str, T]]) -> dict[str, T]:
        """Merge the values of all points: under "LABEL" if they agree, else "LABEL at POINT"."""
        named: dict[str, dict[str, T]] = {}
        for point, own in zip(self.points, points, strict=True):
            for label, value in own.items():
                named.setdefault(label, {})[f"{label} at {point_title(point.keys)}"] = value
        return {
            name if differs else label: value
            for label, own in named.items()
            for differs in [len(set(map(repr, own.values()))) > 1]
            for name, value in own.items()
        }

    def models(self) -> dict[str, Path]:
        """The cached file of each policy that learns."""
        return self.by_label(
            [{k: t.file for k, t in plan.trainings.items()} for plan in self.plans]
        )

    @cached_property
    def _scenarios(self) -> list[Scenario]:
        scenarios = [point.scenario for point in self.points]
        scenarios += [training.scenario for training in self._trainings()]
        scenarios += [grid[0].trial.scenario for grids in self._grids for grid in grids]
        return scenarios

    @cached_property
    def _settings(self) -> list[dict[str, Any]]:
        return [scenario.model_dump() for scenario in self._scenarios]

    @cached_property
    def _texts(self) -> set[str]:
        return texts_in(self._settings)

    @cached_property
    def manifest(self) -> Manifest:
        """The inputs used so far, starting with those that checking the study loaded."""
        if inputs_of(self._texts):  # load what was edited since
            validated(self.scenario.model_dump(mode="json"), Path())
        return Manifest(inputs_of(self._texts))

    @cached_property
    def _named_sources(self) -> dict[str, str]:
        files = {str(file): file_digest(file) for file in sorted(set(files_in(self._settings)))}
        traffic = {id(one.mobility): one.mobility for one in self._scenarios}.values()
        if samples := sorted(set(map(samples_digest, traffic)) - {""}):
            files["a sample file of the beam log"] = digest(samples)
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
        candidates = (one for grids in self._grids for grid in grids for one in grid)
        tuning.score_all(candidates, executor, progress, self.manifest)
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
        return [training for plan in self.plans for training in plan.trainings.values()]

    def run(self, store: Store, executor: Executor, progress: Progress) -> None:
        """Add to `store` the runs that it lacks. Those that fail go into `failures`."""
        self.manifest.add_inputs(store.inputs)
        finished, point_groups = store.finished(), list(group_runs(dict(enumerate(self.plans))))
        groups = [
            [run for point in points if (run := Run(point, replication)) not in finished]
            for replication in range(self.scenario.replications)
            for points in point_groups
        ]
        if store.folder and Run(0, 0) in groups[0]:  # the replay is of one sweep point
            groups[:1] = groups[0][:1], groups[0][1:]

        def run_groups(groups: list[list[Run]], title: str) -> list[Run]:
            """Run each group as one simulation. Returns the runs of failed groups of several."""
            suspects: list[Run] = []
            each = executor.processes() // len(groups) if groups else 0
            parts = [self._tasks(one, bool(store.folder), each, executor, stack) for one in groups]
            outcomes = Outcomes(list(map(len, parts)))

            def on_outcome(number: int, part: Any) -> None:
                index, found = outcomes.add(number, part)
                group, failures = groups[index], [one for one in found if isinstance(one, Failure)]
                if failures and len(group) == 1:
                    self.failures[group[0]] = failures[0]
                elif failures:
                    suspects.extend(group)
                elif found:
                    store.add_inputs(self.manifest.inputs)
                    for run, *own in zip(group, *found, strict=True):
                        store.add(run, rejoined(own, self.plans[run.point].scenario.labels))

            tasks = [task for own in parts for task in own]
            run_tasks(executor, tasks, on_outcome, progress, [title] * len(tasks), self.manifest)
            return sorted(suspects)

        title = f"Resuming after {len(finished)} runs" if finished else "Running"
        with ExitStack() as stack:
            suspects = run_groups([group for group in groups if group], title)
            run_groups([[run] for run in suspects], "Finding the runs that fail")

    def rehearsal(self) -> Task | None:
        """A moment of its first run, which loads the same kernels but runs no user's code."""
        brief: dict[str, Any] = {
            "duration_s": 0.05,
            "warmup_s": 0,
            "baseline": None,
            "ranking": {},
            "metrics": [],
        }
        brief |= {"policies": {"exhaustive": {}}, "training": {}}
        tree = self.plans[0].tree | brief
        return Task(simulate, [[tree], 0, 0, 0, False, "", {}]) if is_built_in(tree) else None

    def _tasks(
        self,
        group: list[Run],
        with_replay: bool,
        processes: int,
        executor: Executor,
        stack: ExitStack,
    ) -> list[Task]:
        """One task, or several if that is quicker on the `processes` that this group can have."""
        plans, replication = [self.plans[run.point] for run in group], group[0].replication
        seed, replay = run_seed(self.scenario, replication), with_replay and group[0] == Run(0, 0)
        task = partial(simulation_task, plans, seed, replication, replay=replay, series=self.series)
        if len(group) == 1 and processes > 1 and not self.series:
            load = self._loads[group[0].point]
            split = split_run(plans[0].scenario, load, processes, executor.is_local)
            if len(split.labels) > 1:
                tasks = [task(part=part) for part in split.parts(stack)]
                return [one._replace(expected_s=split.expected_s) for one in tasks]
        return [task()]
