"""The runs of `netsim reproduce prediction`: accuracy on beam logs, then throughput."""

import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from netsim import api
from netsim.base.progress import Progress
from netsim.datasets.scoring import evaluate_sets
from netsim.datasets.set_scoring import Scoring, summarised
from netsim.datasets.writing import write_dataset
from netsim.experiments.leaderboard.reproduction import OTHER_STREET
from netsim.learning.beam_sets import Task
from netsim.scenario.loading import load_scenario
from netsim.scenario.schema import Scenario
from netsim.study.analysis.pooling import pooled_ratio
from netsim.study.analysis.statistics import estimate


class Plan(NamedTuple):
    """How much is done."""

    training_rows: int  # of a log; in time, for each speed
    test_rows: int
    speeds_kmh: tuple[int, ...]
    duration_s: float  # of a run
    replications: int
    tuning_replications: int
    training_sweeps: int


FULL = Plan(10_000, 6_000, (30, 60, 90, 120), 5, 16, 3, 1500)
QUICK = Plan(600, 300, (30, 90), 0.5, 2, 1, 40)

LEARNED = "learned"
LEAST_SNR_DB = -3  # TS 38.133's side condition for L1-RSRP
STREETS = {"training": {}, "other": OTHER_STREET}
FAST_KMH = 100
SPACE = {"subset": Task.model_validate({"set_b": 8}), "ssb": Task.model_validate({"set_b": "ssb"})}
TIME = Task.model_validate({"set_b": 8, "history": 4, "period_ms": 80, "ahead_ms": [80, 160, 320]})
# One row of 32 elements gives 32 beams, and the 8 SSBs of level 2 cover four each.
_ARRAY = {"rsu_antenna.columns": 32, "rsu_antenna.rows": 1}
_TRAINING_SEED, _TEST_SEED = 1, 2027
_TOP_K = 3

_CONFIRM = {"confirm": [1, 2, 4, 8]}
_SUBSET = {"kind": "predictive", "set_b": 8}
_SSB = {"kind": "predictive", "set_b": "ssb", "period_ms": 40}
# Set B every 160 ms, and a choice every 80 ms: from a history, or from the last report alone.
_SLOW = {"kind": "predictive", "set_b": 8, "period_ms": 160, "ahead_ms": [0, 80]}
_PLAIN = {"estimator": None}
POLICIES: dict[str, dict[str, Any]] = {
    "subset_learned": _SUBSET | {"tune": _CONFIRM},
    "subset_same_pilots": _SUBSET | _PLAIN,
    "subset_tuned": _SUBSET | _PLAIN | {"tune": _CONFIRM | {"period_ms": [40, 80, 160]}},
    "ssb_learned": _SSB | {"tune": _CONFIRM},
    "ssb_same_pilots": _SSB | _PLAIN,
    "ssb_tuned": _SSB | _PLAIN | {"tune": _CONFIRM | {"period_ms": [40, 80, 160]}},
    "time_learned": _SLOW | {"history": 3, "tune": _CONFIRM},
    "time_same_pilots": _SLOW | _PLAIN,
    "time_tuned": _SLOW | _PLAIN | {"tune": _CONFIRM},
    "time_no_history": _SLOW,
    "nr_ssb": {"tune": {"refine_period_ms": [120, 240, 480]}},
    "tracking": {"tune": {"period_ms": [50, 100, 200]}},
    "exhaustive_broadcast": {"tune": {"period_ms": [40, 80, 160]}},
}
_FOLLOWERS = "_same_pilots", "_no_history"  # they confirm as many as their learned policy does


def street(name: str, values: dict[str, Any]) -> Scenario:
    return load_scenario("urban_canyon", _ARRAY | STREETS[name] | values)


def _interval(tops: np.ndarray, bottoms: np.ndarray) -> float:
    return float(estimate(pooled_ratio(tops[:, None], bottoms[:, None]).samples).ci95[0])


def _scores(predictions: pd.DataFrame, pilots: pd.Series) -> Iterator[dict[str, Any]]:
    """The rows of a pass are not independent, so intervals are over whole passes."""
    for (predictor, ahead_ms), rows in predictions.groupby(["predictor", "ahead_ms"], sort=False):
        hits = (rows["loss_db"] <= 3).groupby(rows["pass"]).agg(["sum", "count"]).to_numpy(float)
        yield {
            "predictor": LEARNED if predictor == "default" else predictor,
            "ahead_ms": ahead_ms,
            **summarised(rows, _TOP_K),
            "within_3db_ci95_pct": 100 * _interval(*hits.T),
            "pilots": pilots[predictor],
            "rows": len(rows),
        }


def accuracy(plan: Plan, progress: Progress) -> pd.DataFrame:
    """A row for each task, street, speed, predictor and instant.

    Models learn on the training street only, those in time at each speed by itself.
    """
    found = []
    cases = [(50, 200, SPACE)] + [(kmh, TIME.period_ms, {"time": TIME}) for kmh in plan.speeds_kmh]
    with tempfile.TemporaryDirectory() as folder:
        for done, (speed_kmh, sample_ms, tasks) in enumerate(cases):
            progress("Accuracy", done, len(cases))
            logs = [("training", _TRAINING_SEED, plan.training_rows)]
            logs += [(name, _TEST_SEED, plan.test_rows) for name in STREETS]
            files = [Path(folder, f"{done}_{name}_{seed}.parquet") for name, seed, _ in logs]
            for file, (name, seed, rows) in zip(files, logs, strict=True):
                values = {"seed": seed, "duration_s": 20, "mobility.speed_kmh": speed_kmh}
                write_dataset(street(name, values), file, rows=rows, sample_ms=sample_ms)
            least_dbm = street("training", {}).radio.noise_dbm + LEAST_SNR_DB
            for task_name, task in tasks.items():
                for name, file in zip(STREETS, files[1:], strict=True):
                    scored = evaluate_sets(files[0], file, Scoring(task, top_k=_TOP_K))
                    pilots = scored.scores.groupby("predictor")["pilots"].first()
                    is_heard = scored.predictions["best_db"] >= least_dbm
                    case = {"task": task_name, "street": name, "speed_kmh": speed_kmh}
                    for links, kept in ("all", slice(None)), ("heard", is_heard):
                        rows_found = _scores(scored.predictions[kept], pilots)
                        found += [case | {"links": links} | row for row in rows_found]
    progress("Accuracy", len(cases), len(cases))
    return pd.DataFrame(found)


def _tuned(plan: Plan, jobs: int | None, progress: Progress) -> tuple[Scenario, pd.Series]:
    """The training street with each policy's chosen settings, and those as text."""
    policies = {
        label: entry | ({"training_sweeps": plan.training_sweeps} if "set_b" in entry else {})
        for label, entry in POLICIES.items()
    }
    values = {"seed": _TEST_SEED, "duration_s": plan.duration_s, "replications": plan.replications}
    values |= {"training.tuning.replications": plan.tuning_replications}
    common = street("training", values | {"output.sample_ms": None, "bounds": ["oracle"]})
    wanted = {label: entry for label, entry in policies.items() if "tune" in entry}
    tuned = api.train(common, overrides={"policies": wanted}, jobs=jobs, progress=progress).tuned
    for label in policies:
        if label.endswith(_FOLLOWERS):
            tuned[label] = tuned[f"{label.partition('_')[0]}_{LEARNED}"]
        policies[label] = {k: v for k, v in policies[label].items() if k != "tune"} | tuned[label]
    texts = {k: ", ".join(f"{n}={v:g}" for n, v in own.items()) for k, own in tuned.items()}
    return load_scenario(common, {"policies": policies}), pd.Series(texts)


def throughput(plan: Plan, jobs: int | None, progress: Progress) -> tuple[pd.DataFrame, ...]:
    """Each policy's throughput in each case, and each learned one's paired gain over the others.

    All are trained and tuned on the training street at its own speed, on other seeds.
    """
    scenario, settings = _tuned(plan, jobs, progress)
    home = scenario.model_dump(mode="json", include={"mobility", "buildings", "rsus"})
    cases = {**STREETS, f"{FAST_KMH}_kmh": {"mobility.speed_kmh": FAST_KMH}}
    rates, gains = [], []
    for case, changes in cases.items():

        def show(task: str, done: float, total: float, case: str = case) -> None:
            progress(f"{case}: {task}", done, total)

        values: dict[str, Any] = changes | {"training.overrides": home} if changes else {}
        results = api.run(scenario, overrides=values, jobs=jobs, progress=show)
        columns = ["policy", "throughput_mbps", "throughput_ci95_mbps", "overhead_pct"]
        own = results.summary[columns]
        rates.append(
            own.assign(case=case, tuned=own["policy"].map(settings))[["case", *columns, "tuned"]]
        )
        runs = results.runs.pivot(index="replication", columns="policy")
        served_s = runs["served_s"].iloc[:, 0].to_numpy()
        sums = runs["throughput_mbps"].fillna(0).mul(served_s, axis=0)
        for label in POLICIES:
            family, _, role = label.partition("_")
            rivals = [
                one for one in POLICIES if one.startswith(family) or "set_b" not in POLICIES[one]
            ]
            for rival in rivals if role == LEARNED else ():
                if rival != label:
                    more, base = (sums[label] - sums[rival]).to_numpy(), sums[rival].to_numpy()
                    gains.append(
                        {"case": case, "policy": label, "over": rival}
                        | {"gain_pct": 100 * more.sum() / base.sum()}
                        | {"gain_ci95_pct": 100 * _interval(more, base)}
                    )
    return pd.concat(rates, ignore_index=True), pd.DataFrame(gains)
