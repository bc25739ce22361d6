"""`netsim.dataset` and `netsim.evaluate`."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
import pyarrow as pa

from netsim.base.errors import InputError
from netsim.base.frames import as_file
from netsim.base.progress import Progress, shown
from netsim.base.settings import check_whole
from netsim.datasets import scoring
from netsim.datasets.writing import dataset_pieces, write_dataset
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
) -> pd.DataFrame | WrittenLog:
    """A beam log: positions, neighbours and the power of each beam pair.

    It is a DataFrame, or goes to the .parquet or .csv file `out`. It covers the scenario's
    replications, or as many as give `rows` rows. `report` keeps that many pairs' reports.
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
    estimators: Sequence[str | type] | str | type = (),
    seed: int = 0,
    name: str | None = None,
    progress: Progress | bool = False,
    rerun: bool = True,
) -> scoring.Evaluation:
    """Score the beam predictors, and these scikit-learn classes, on a beam log.

    The scores and a scenario that replays the log go to `out`, or else to results/`name`, if given.
    """
    listed = [estimators] if isinstance(estimators, str | type) else list(estimators)
    names = [_estimator_name(one) for one in listed]
    check_whole(None, seed=seed)
    file, folder = Path(as_file(log)), None if out is None else Path(out).expanduser()
    holds_log = folder and file.expanduser().resolve().is_relative_to(folder.resolve())
    with making_room(folder, rerun and not holds_log, "predictors.csv"), shown(progress) as bars:
        if folder:
            claim_folder(folder)  # before the work, but a default one only once the log proves good
        found = scoring.evaluate(file, names, int(seed), bars)
        if folder or name:
            folder = claim_folder(folder, name or "")
            found.save(folder)
    return replace(found, folder=folder)


def _estimator_name(estimator: Any) -> str:
    if isinstance(estimator, type) and estimator.__module__.startswith("sklearn."):
        return estimator.__name__
    if not isinstance(estimator, str):
        raise InputError(f"{estimator!r}: expected one of scikit-learn's classes, or its name")
    return estimator
