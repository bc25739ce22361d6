"""`netsim reproduce beamwidth`: the paper's figures, and its percentages beside ours."""

from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from netsim.base.progress import Progress, silent
from netsim.experiments.beamwidth.figures import draw_all
from netsim.experiments.beamwidth.runs import (
    BETAS,
    DEFAULT,
    DEFAULT_EPISODES,
    MAIN_KMH,
    MIXED_KMH,
    OPTIMAL,
    PROPOSED,
    TRIP_KMH,
    Effort,
    at_power,
    at_speed,
)
from netsim.io.csv_out import write_csv
from netsim.study.analysis.statistics import estimate
from netsim.study.executors.local import LocalExecutor
from netsim.study.executors.tasks import Failure, Task, run_tasks
from netsim.study.results.folders import claim_folder

FULL = Effort(seeds=3, episodes=250, long_episodes=2000, replications=3)
QUICK = Effort(seeds=1, episodes=100, long_episodes=100, replications=2)
_POWERS_DBM = 20, 24, 28, 32

# The proposed scheme's lead: (metric, over which scheme, the paper's at 90 km/h, and at 20 dBm).
_LEADS = (
    ("throughput_mbps", "beamwidth_only", 15.9, 17.9),
    ("throughput_mbps", "joint_beta_0", 98.8, 105.5),
    ("stability_pct", "beamwidth_only", 8.6, 8.7),
    ("stability_pct", "random", 24.8, 21.9),
)


def reproduce(
    out: Path | None, effort: Effort = FULL, jobs: int | None = None, progress: Progress = silent
) -> tuple[Path, pd.DataFrame]:
    """Write all tables and figures to a new folder. Returns it, and its `figures.csv`."""
    folder = claim_folder(out, "beamwidth")
    tables = simulate(effort, jobs, progress)
    tables["figures"] = figures_of(tables)
    for name, table in tables.items():
        write_csv(folder / f"{name}.csv", table)
    progress("Drawing", 0, 1)
    draw_all(tables, folder)
    progress("Drawing", 1, 1)
    return folder, tables["figures"]


def simulate(effort: Effort, jobs: int | None, progress: Progress) -> dict[str, pd.DataFrame]:
    """The tables `speeds`, `powers`, `training`, `curve` and `trips`."""
    seeds = range(1, effort.seeds + 1)
    speeds_kmh = dict.fromkeys([MAIN_KMH, TRIP_KMH, *MIXED_KMH])  # the longest tasks first
    cases = [(seed, kmh) for kmh in speeds_kmh for seed in seeds]
    with closing(LocalExecutor(jobs)) as executor:

        def outcomes_of(title: str, tasks: list[Task]) -> list[Any]:
            outcomes: list[Any] = [None] * len(tasks)

            def on_outcome(number: int, outcome: Any) -> None:
                if isinstance(outcome, Failure):
                    raise outcome.error()
                outcomes[number] = outcome

            run_tasks(executor, tasks, on_outcome, progress, [title] * len(tasks))
            return outcomes

        trained = outcomes_of("Training", [Task(at_speed, [*case, effort]) for case in cases])
        models = {case: outcome[1] for case, outcome in zip(cases, trained, strict=True)}
        tasks = [
            Task(at_power, [seed, dbm, {kmh: models[seed, kmh] for kmh in MIXED_KMH}, effort])
            for seed in seeds
            for dbm in _POWERS_DBM
        ]
        parts = [rows for rows, _ in trained + outcomes_of("Sweeping the power", tasks)]
    names = dict.fromkeys(name for rows in parts for name in rows)
    return {n: pd.DataFrame([row for rows in parts for row in rows.get(n, ())]) for n in names}


def figures_of(tables: dict[str, pd.DataFrame]) -> pd.DataFrame:
    """Each figure that the paper states, ours over seeds, and what the optimum would give."""
    main = tables["speeds"].query(f"speed_kmh == {MAIN_KMH}")
    cases = {f"{MAIN_KMH}_kmh": main, "20_dbm": tables["powers"].query("power_dbm == 20")}
    rows = []

    def add(name: str, paper: float, ours: pd.Series, optimum: float = np.nan) -> None:
        found = estimate(ours)
        rows.append((name, paper, found.mean, found.ci95, optimum))

    for number, (case, runs) in enumerate(cases.items()):
        for metric, other, *papers in _LEADS:
            means = runs.pivot_table(metric, "seed", "scheme")
            leads_pct = 100 * (means.div(means[other], axis=0) - 1)
            name = f"{metric.partition('_')[0]}_gain_pct_over_{other}_at_{case}"
            add(name, papers[number], leads_pct[PROPOSED], leads_pct[OPTIMAL].mean())
    means = main.pivot_table("throughput_mbps", "seed", "scheme")
    add("best_beta", 0.7, means[list(BETAS)].idxmax(axis=1).map(BETAS))
    curve = tables["curve"].query(f"scheme == {PROPOSED!r}")
    longest = curve[curve["episodes"] == curve["episodes"].max()]
    for name, reached in {
        "random": means["random"],
        "paper_learner": longest.groupby("seed")["throughput_mbps"].mean(),
        f"default_learner_{DEFAULT_EPISODES}_episodes": means[DEFAULT],
    }.items():
        add(f"gap_pct_{name}", np.nan, 100 * (1 - reached / means[OPTIMAL]), 0)
    return pd.DataFrame(rows, columns=["name", "paper", "ours", "ours_ci95", "optimum"]).round(4)
