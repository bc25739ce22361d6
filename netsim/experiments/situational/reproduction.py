"""Reproduces "MmWave Beam Prediction with Situational Awareness: A Machine Learning Approach"."""

from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

from netsim import api
from netsim.base.progress import Progress, silent
from netsim.base.seeds import derive
from netsim.experiments.situational import figures, tables
from netsim.experiments.situational.trials import Plan, Trial, trials
from netsim.scenario.loading import bundled, load_scenario
from netsim.study.analysis.break_even import break_even_s, lead_mbit
from netsim.study.results.folders import claim_folder

_BASELINES = "exhaustive", "exhaustive_broadcast"


def reproduce(
    out: str | Path | None = None,
    plan: Plan | None = None,
    *,
    seed: int = 1,
    jobs: int | None = None,
    progress: Progress = silent,
) -> tuple[Path, pd.DataFrame]:
    """Write the tables and figures; returns their folder, and every figure beside the paper's."""
    plan, folder = plan or Plan(), claim_folder(out, "situational")
    scenario = load_scenario(bundled()["paper_situational"])
    found: dict[str, list[Any]] = defaultdict(list)
    waiting = (
        delayed(Trial.run)(trial)
        for number in range(plan.seeds)
        for trial in trials(scenario, derive(seed, "drops", number), plan)
    )
    progress("Tracing and fitting", 0, plan.seeds * plan.fits)
    fitted = Parallel(jobs or -1, return_as="generator", batch_size=1, max_nbytes=None)(waiting)
    for done, measures in enumerate(fitted, 1):
        progress("Tracing and fitting", done, plan.seeds * plan.fits)
        for name, value in measures.items():
            found[name].append(value)
    errors_db = {name: np.mean(found.pop(name), axis=0) for name in [*found] if "errors_" in name}
    if plan.beyond:
        source = bundled()["situational_in_service"]
        series = api.run(source, seed=seed, jobs=jobs, progress=progress).timeseries
        for baseline in _BASELINES:
            found[f"break_even_s_{baseline}"] = [*break_even_s(series, "in_service", baseline)]
        leads = {name: lead_mbit(series, "in_service", name) for name in (*_BASELINES, "trained")}
        figures.in_service(leads, folder)
    table = tables.write(found, plan, folder)
    by_name = table.set_index("name")
    figures.awareness(by_name, plan, folder)
    figures.quantisation(by_name, plan, folder)
    figures.errors(by_name, errors_db, folder)
    return folder, table
