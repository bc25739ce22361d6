"""`netsim.dataset` and `netsim.evaluate`."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import replace
from numbers import Real
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
import pyarrow as pa

from netsim.base.errors import InputError
from netsim.base.frames import as_file
from netsim.base.progress import Progress, shown
from netsim.base.settings import check_whole
from netsim.datasets import scoring
from netsim.datasets.set_scoring import Scoring
from netsim.datasets.writing import dataset_pieces, write_dataset
from netsim.learning.beam_sets import task_of
from netsim.learning.live_models import is_model, model_name
from netsim.scenario.loading import Source, load_scenario
from netsim.study.results.earlier import making_room
from netsim.study.results.folders import claim_folder


class WrittenLog(NamedTuple):
    """A beam log that went to a file, since it may not fit in memory. It serves as that path."""

    file: Path
    rows: int

    def __fspath__(self) -> str:
        return str(self.file)


def dataset(
    scenario: Source,
    out: str | Path | None = None,
    *,
    rows: int | None = None,
    drops: bool = False,
    sample_ms: float | None = None,
    report: int | None = None,
    seed: int | None = None,
    overrides: Mapping[str, Any] | None = None,
    progress: Progress | bool = False,
    rerun: bool = True,
    **task: Any,
) -> pd.DataFrame | WrittenLog:
    """A beam log: positions, neighbours and the power of each beam pair.

    It is a DataFrame, or goes to the .parquet or .csv file `out`. It covers the scenario's
    replications, or as many as give `rows` rows. `report` keeps that many pairs' reports.
    `task` is any of `set_a`, `set_b`, `predict`, `history`, `period_ms` and `ahead_ms`, and adds
    the features and labels of that prediction.
    """
    check_whole(1, rows=rows, report=report)
    loaded = load_scenario(
        scenario, {**(overrides or {}), **({} if seed is None else {"seed": seed})}
    )
    options: dict[str, Any] = {
        "rows": rows,
        "drops": drops,
        "sample_ms": sample_ms,
        "report": report,
        "task": task_of(task),
    }
    with shown(progress) as bars:
        if out is None:
            return pa.concat_tables(dataset_pieces(loaded, progress=bars, **options)).to_pandas()
        file = Path(out).expanduser()
        with making_room(file, rerun):
            return WrittenLog(file, write_dataset(loaded, file, progress=bars, **options))


def evaluate(
    log: str | Path | pd.DataFrame | WrittenLog,
    out: str | Path | None = None,
    *,
    estimators: Any = (),
    test: str | Path | pd.DataFrame | WrittenLog | None = None,
    confirm: int | None = None,
    top_k: int | None = None,
    sample_ms: float | None = None,
    vehicle_beams: int | None = None,
    seed: int = 0,
    name: str | None = None,
    progress: Progress | bool = False,
    rerun: bool = True,
    **task: Any,
) -> scoring.Evaluation:
    """Score the beam predictors and `estimators` on a beam log: from positions, or from a Set B.

    `estimators` is a name, a scikit-learn class or object, or a function; or several, perhaps by
    label. `task` is as for `dataset`, and the five options from `test` on need one.
    The scores, the predictions and any replay go to `out`, or else to results/`name`, if given.
    """
    models, wanted = _models(estimators), task_of(task)
    check_whole(None, seed=seed)
    check_whole(0, confirm=confirm)
    check_whole(1, top_k=top_k, vehicle_beams=vehicle_beams)
    if sample_ms is not None and not (isinstance(sample_ms, Real) and 0 < sample_ms < math.inf):
        raise InputError(f"sample_ms should be a time above 0, not {sample_ms!r}")
    options: dict[str, Any] = {"confirm": confirm, "top_k": top_k, "sample_ms": sample_ms}
    options = {
        k: v for k, v in (options | {"vehicle_beams": vehicle_beams}).items() if v is not None
    }
    if not wanted and (options or test is not None):
        raise InputError(f"{next(iter(options), 'test')} is for prediction from Set B: give set_b")
    file, folder = Path(as_file(log)), None if out is None else Path(out).expanduser()
    other = None if test is None else Path(as_file(test))
    holds_log = folder and any(
        one.expanduser().resolve().is_relative_to(folder.resolve()) for one in (file, other or file)
    )
    with making_room(folder, rerun and not holds_log, "predictors.csv"), shown(progress) as bars:
        if folder:
            claim_folder(folder)  # before the work, but a default one only once the log proves good
        if wanted:
            how = Scoring(wanted, **options)
            found = scoring.evaluate_sets(file, other, how, models, int(seed), bars)
        else:
            found = scoring.evaluate(file, models, int(seed), bars)
        if folder or name:
            folder = claim_folder(folder, name or "")
            found.save(folder)
    return replace(found, folder=folder)


def _models(estimators: Any) -> dict[str, str]:
    """The name of each, by its label."""
    if isinstance(estimators, Mapping):
        return {str(label): _name(one) for label, one in estimators.items()}
    is_one = isinstance(estimators, str) or is_model(estimators)
    is_one = is_one or not isinstance(estimators, Iterable)
    models: dict[str, str] = {}
    for name in map(_name, [estimators] if is_one else estimators):
        if models.setdefault(label := name.rpartition(":")[2], name) != name:
            raise InputError(f"two estimators are called '{label}'; give {{label: estimator, …}}")
    return models


def _name(estimator: Any) -> str:
    if not isinstance(name := model_name(estimator), str):
        raise InputError(
            f"{estimator!r}: expected one of scikit-learn's classes or its name, "
            "a model or a function"
        )
    return name
