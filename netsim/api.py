"""What users call."""

import os
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from importlib.util import find_spec
from pathlib import Path
from typing import Any
from urllib.parse import quote

from netsim.base.errors import InputError
from netsim.base.progress import Progress, in_notebook, shown
from netsim.base.provenance.inputs import MODULE
from netsim.base.provenance.session import is_session_only
from netsim.base.settings import check_whole
from netsim.learning.model_file import read_model, write_model
from netsim.scenario.loading import Policies, Source, load_scenario
from netsim.scenario.yaml_tree import check_storable
from netsim.study.executors.local import LocalExecutor
from netsim.study.executors.tasks import Executor
from netsim.study.gathering import failure_report, gather
from netsim.study.results.earlier import making_room
from netsim.study.results.folders import check_is_new
from netsim.study.results.store import open_store
from netsim.study.results.tables import Results, write_csv_copies
from netsim.study.runner import Study


def _executor(
    study: Study, jobs: int | None, cluster: str | None, progress: Progress, keeps: bool = False
) -> Executor:
    check_whole(1, jobs=jobs)
    if cluster is None:
        return LocalExecutor(
            jobs if study.can_be_shared else 1, study.session_classes, keeps, study.rehearsal
        )
    for name in study.unknown_code:
        if is_session_only(name.removeprefix(MODULE)) or not name.startswith(MODULE):
            raise InputError(
                f"workers cannot have {name} as it is here; "
                "for a cluster, put your class in a file and name it as file.py:Class"
            )
        del study.manifest.inputs[name]  # only the workers run it, and they say what they loaded
    return cluster_executor(cluster, jobs, progress)


def cluster_executor(address: str, jobs: int | None, progress: Progress) -> Executor:
    """The workers of a Dask scheduler. Raises InputError."""
    if jobs is not None:
        raise InputError("choose either jobs or a cluster; Dask's workers set their own number")
    if not find_spec("distributed"):
        raise InputError("a cluster needs Dask: install netsim with its extra `cluster`")
    from netsim.study.executors.cluster import ClusterExecutor

    return ClusterExecutor(address, progress)


def _write_csv_and_report(results: Results, folder: Path, report: bool) -> None:
    """The CSV files and the report, side by side: Arrow writes without holding the interpreter."""
    with ThreadPoolExecutor(1) as pool:
        copying = pool.submit(write_csv_copies, folder, list(results.tables))
        if report:
            from netsim.report.writing import write_report

            write_report(results, folder)
        copying.result()


def run(
    scenario: Source,
    out: str | Path | None = None,
    *,
    policies: Policies = (),
    overrides: Mapping[str, Any] | None = None,
    seed: int | None = None,
    replications: int | None = None,
    jobs: int | None = None,
    cluster: str | None = None,
    name: str | None = None,
    report: bool = True,
    progress: Progress | bool = False,
    on_notices: Callable[[list[str]], None] | None = None,
    rerun: bool = True,
) -> Results:
    """Run a scenario: tune, train, and simulate each replication of each sweep point.

    Results and their `report` go to `out`. If that holds this same study unfinished, it is resumed;
    earlier results there move to `out`/earlier, or without `rerun` are refused, like all else.
    Without `out` they go to a new folder results/`name`, and without either to none.
    `jobs` processes work, by default one for each core, or the Dask scheduler at `cluster`.
    `on_notices` is told what was assumed of the inputs, before the work starts.

    Raises InputError for bad input. If runs fail, the others are finished and stored, and then
    a PolicyError is raised that has them as its `results`.
    """
    options = {k: v for k, v in (("seed", seed), ("replications", replications)) if v is not None}
    loaded = load_scenario(scenario, {**(overrides or {}), **options}, policies)
    if not (in_memory := out is None and name is None):
        check_storable(loaded.model_dump(mode="json"))
    study = Study(loaded, may_be_trial=in_memory and cluster is None)
    if on_notices:
        on_notices(study.notices.sentences)
    folder = None if out is None else Path(os.path.expanduser(out))
    with (
        shown(progress) as progress,
        closing(_executor(study, jobs, cluster, progress, keeps=in_memory)) as executor,
        open_store(
            folder, study.identity(), name, rerun=rerun, gives_up_unfinished=rerun and in_notebook()
        ) as store,
    ):
        study.prepare(executor, progress)
        study.run(store, executor, progress)
        executor.close()  # its memory is better spent on the report
        if not store.finished():
            raise failure_report(study, None)
        progress("Writing", 0, 2)
        results = gather(study, store)
        progress("Writing", 1, 2)
        if store.folder:
            _write_csv_and_report(results, store.folder, report)
        progress("Writing", 2, 2)
        if study.failures:
            raise failure_report(study, results)
        store.discard()
    return results


class Trained(dict[str, Path]):
    """The model file of each policy that learns. `tuned` has each tuned one's chosen settings."""

    tuned: dict[str, dict[str, Any]]


def train(
    scenario: Source,
    out: str | Path | None = None,
    *,
    policies: Policies = (),
    overrides: Mapping[str, Any] | None = None,
    retrain: bool = False,
    jobs: int | None = None,
    cluster: str | None = None,
    progress: Progress | bool = False,
    on_notices: Callable[[list[str]], None] | None = None,
    rerun: bool = True,
) -> Trained:
    """Tune and train a scenario's policies.

    Cached models and tuning scores are kept, unless `retrain`. `out` is a new `.npz` file for one
    model, or a folder for LABEL.npz files. A policy's `model` key accepts them.
    """
    study = Study(load_scenario(scenario, overrides, policies))
    if not any(plan.trainings for plan in study.plans) and not study.is_tuned:
        raise InputError(f"nothing to train or tune: none of {', '.join(study.ranked)} learns")
    if on_notices:
        on_notices(study.notices.sentences)
    target = Path(os.path.expanduser(out)) if out else None
    with ExitStack() as stack:
        bars = stack.enter_context(shown(progress))
        for file in _model_targets(list(study.models()), target).values() if target else ():
            if str(file.resolve()) not in study.sources:
                stack.enter_context(making_room(file, rerun))
            check_is_new(file)  # before the work
        with closing(_executor(study, jobs, cluster, bars)) as executor:
            study.prepare(executor, bars, retrain)
        trained = Trained(study.models())
        trained.tuned = study.by_label(study.tuned)
        files = _model_targets(list(trained), target) if target else {}
        for file in files.values():
            check_is_new(file)
        for label, file in files.items():
            write_model(file, read_model(trained[label]))
        trained.update(files)
    return trained


def _model_targets(labels: list[str], out: Path) -> dict[str, Path]:
    if not labels:
        raise InputError("no policy here learns a model, so there is nothing for --out")
    if out.suffix != ".npz":
        if out.is_file():
            raise InputError(f"{out} is a file; --out is a folder, or a new file that ends in .npz")
        targets = {label: out / f"{quote(label, safe=' =,')}.npz" for label in labels}
    elif len(labels) == 1:
        targets = {labels[0]: out}
    else:
        raise InputError(f"{len(labels)} models cannot share {out}; name a folder, or a --policy")
    return targets
