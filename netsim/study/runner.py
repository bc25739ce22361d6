"""All replications of a scenario."""

import numpy as np
import pandas as pd

from netsim import __version__
from netsim.base.progress import Progress, silent
from netsim.scenario.checks import check_world
from netsim.scenario.schema import Scenario
from netsim.scenario.stage import Stage
from netsim.study.replication import build_timeline, tables_of
from netsim.study.results import FORMAT_VERSION, Results
from netsim.study.training import model_for


def run_study(scenario: Scenario, progress: Progress = silent) -> Results:
    stage = Stage(scenario)
    check_world(stage)
    models = {label: model_for(stage, label, progress) for label in scenario.policies}
    parts: dict[str, list[pd.DataFrame]] = {}
    for replication in range(scenario.replications):
        progress("Running", replication, scenario.replications)
        timeline = build_timeline(stage, replication, models)
        timeline.run()
        for name, table in tables_of(timeline).items():
            table.insert(1, "replication", replication)
            parts.setdefault(name, []).append(table)
    progress("Running", scenario.replications, scenario.replications)
    tables = {name: pd.concat(frames, ignore_index=True) for name, frames in parts.items()}
    runs = tables["runs"].drop(columns="replication")
    summary = runs.groupby("policy", sort=False).mean().reset_index()
    facts = [getattr(models.get(label), "facts", {}) for label in summary["policy"]]
    summary["training_airtime_s"] = [fact.get("airtime_s", np.nan) for fact in facts]
    provenance = {"format_version": FORMAT_VERSION, "netsim": __version__, "seed": scenario.seed}
    return Results({"summary": summary, **tables}, scenario.model_dump(mode="json"), provenance)
