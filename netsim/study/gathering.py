"""From a study's stored runs to its results, one piece in memory at a time."""

import platform
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from functools import cache
from importlib.metadata import version
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from netsim import __version__
from netsim.io.csv_out import arrow_table
from netsim.learning.model_file import read_model
from netsim.scenario.model import run_seed
from netsim.scenario.points import described, point_title
from netsim.study.analysis.pooling import batch_numbers
from netsim.study.analysis.summary import summarise
from netsim.study.replication import Run
from netsim.study.results.store import Store
from netsim.study.results.tables import (
    FORMAT_VERSION,
    REPLAY,
    Results,
    Tables,
    load_results,
    write_metadata,
    write_table,
)
from netsim.study.runner import Study

_LIBRARIES = "numba", "numpy", "pandas", "pyarrow", "scikit-learn", "scipy", "simpy"
_MOST_FAILURES_SHOWN = 5
_version = cache(version)  # an upgrade does not reload a library
# The tables that a summary is made from, with the columns that it needs if not all.
_SUMMARY_INPUTS = {
    "runs": None,
    "weights": None,
    "vehicles": ["policy", "vehicle", "throughput_mbps", "uplink_throughput_mbps", "served_s"],
    "latencies": None,
    "uplink_latencies": None,
}


def gather(study: Study, store: Store) -> Results:
    """The results of the runs in `store`, written as Parquet to its folder if it has one."""
    scenario, folder = study.scenario, store.folder
    baseline = scenario.baseline or scenario.labels[0]
    derived, batches = _derived_tables(study, store, baseline)
    sources: dict[str, Iterable[pa.Table]] = {k: [arrow_table(v)] for k, v in derived.items()}
    sources |= {name: _keyed_pieces(study, store, name, batches) for name in store.names()}
    provenance = {
        "format_version": FORMAT_VERSION,
        "netsim": __version__,
        "created": datetime.now(UTC).isoformat(timespec="seconds"),
        "seed": scenario.seed,
        "replications": scenario.replications,
        "failed_runs": len(study.failures),
        "sweep_keys": list(study.points[0].keys),
        "baseline": baseline,
        "notices": study.notices.sentences,
        "tables": list(sources),
        "python": platform.python_version(),
        "platform": f"{platform.system()} {platform.machine()}",
        "libraries": {name: _version(name) for name in _LIBRARIES},
        "sha256": study.sources,
    }
    tree = scenario.model_dump(mode="json")
    if folder is None:
        tables = {name: pa.concat_tables(pieces) for name, pieces in sources.items()}
        return Results(Tables(tables), tree, provenance)
    for stale in "provenance.json", "failures.csv", "failures.parquet":  # of an earlier attempt
        (folder / stale).unlink(missing_ok=True)
    for name, pieces in sources.items():
        write_table(folder, name, pieces)
    write_metadata(folder, tree, provenance)
    return load_results(folder)


def _run_keys(study: Study, run: Run) -> dict[str, Any]:
    return {**study.points[run.point].keys, "replication": run.replication}


def _keyed_pieces(
    study: Study, store: Store, name: str, batches: dict[Run, int]
) -> Iterator[pa.Table]:
    """A table of the runs, in pieces of one schema, with the columns that say which run."""
    types: dict[str, pa.DataType] = {}
    for _, piece in store.pieces(name):
        for field in piece.schema:
            types[field.name] = _common_type(types.get(field.name, field.type), field.type)
    for run, piece in store.pieces(name):
        table = piece.read_all()
        if name.startswith(REPLAY):
            yield table
            continue
        rows, keys = len(table), _run_keys(study, run)
        if name == "runs":
            keys["seed"] = str(run_seed(study.scenario, run.replication))  # too long for a float
            if batches:
                keys["batch"] = pa.scalar(batches.get(run), pa.int64())
        own = {
            f"{column}_recorded" if column in keys else column: (
                table[column].cast(kind) if column in table.column_names else pa.nulls(rows, kind)
            )
            for column, kind in types.items()
        }
        added = {key: pa.repeat(value, rows) for key, value in keys.items()}
        yield pa.table({"policy": own["policy"], **added, **own})


def _common_type(one: pa.DataType, other: pa.DataType) -> pa.DataType:
    """A type that holds both: a column that a policy records may change type between runs."""
    if one == other or pa.null() in (one, other):
        return other if one == pa.null() else one
    return (
        pa.float64() if pa.types.is_primitive(one) and pa.types.is_primitive(other) else pa.string()
    )


def _point_tables(store: Store, point: int) -> dict[str, pd.DataFrame]:
    """One sweep point's rows of the tables that its summary is made from."""
    tables = {}
    for name, columns in _SUMMARY_INPUTS.items():
        parts = []
        for run, piece in store.pieces(name, point):
            part = piece.read_all().select([c for c in piece.schema.names if c in (columns or [c])])
            parts.append(part.append_column("replication", pa.repeat(run.replication, len(part))))
        if parts:
            whole = pa.concat_tables(parts, promote_options="permissive")
            tables[name] = whole.to_pandas(use_threads=False)
    return tables


def _derived_tables(
    study: Study, store: Store, baseline: str
) -> tuple[dict[str, pd.DataFrame], dict[Run, int]]:
    """The summary and the other tables made here, and each run's batch on recorded traffic."""
    batches: dict[Run, int] = {}
    parts: dict[str, list[pd.DataFrame]] = {"summary": [], "comparisons": []}
    facts_of = cache(lambda file: read_model(file).facts)

    def add(name: str, keys: dict[str, Any], frame: pd.DataFrame) -> None:
        if len(frame):
            keyed = pd.DataFrame({"policy": frame["policy"], **keys, **frame})
            parts.setdefault(name, []).append(keyed)

    for number in sorted({run.point for run in store.finished()}):
        keys, tables = study.points[number].keys, _point_tables(store, number)
        if "trace_file" in (runs := tables["runs"]) and "vehicles" in tables:
            runs["batch"] = batch_numbers(runs, tables["vehicles"])
            batches |= {Run(number, n): b for n, b in runs[["replication", "batch"]].to_numpy()}
        ranked_on = study.points[number].scenario.ranked_on
        summary, comparisons = summarise(tables, keys, study.ranked, baseline, ranked_on)
        facts = {k: facts_of(file) for k, file in study.plans[number].model_files.items()}
        for fact in "airtime_s", "simulated_s":
            summary[f"training_{fact}"] = [
                float(facts.get(label, {}).get(fact, np.nan)) for label in summary["policy"]
            ]
        if any(study.tuned):
            summary["tuned"] = [
                described(study.tuned[number].get(k, {})) for k in summary["policy"]
            ]
        parts["summary"].append(summary)
        parts["comparisons"].append(comparisons)
        add("tuning", keys, pd.DataFrame(study.tuning_rows[number]))
        for label, own in facts.items():
            add("training", keys, _learning_curve(label, own))
    tables = {name: pd.concat(frames, ignore_index=True) for name, frames in parts.items()}
    if study.failures:
        tables["failures"] = pd.DataFrame(
            _run_keys(study, run)
            | {"seed": str(run_seed(study.scenario, run.replication))}
            | {"error": failure.message, "traceback": failure.details}
            for run, failure in sorted(study.failures.items())
        )
    return tables, batches


def _learning_curve(label: str, facts: dict[str, Any]) -> pd.DataFrame:
    curve_mbps = np.array(facts.get("curve_mbps", []), float)
    episodes = np.arange(1, len(curve_mbps) + 1)
    return pd.DataFrame(
        {
            "policy": label,
            "episode": episodes,
            "simulated_s": episodes * facts.get("simulated_s", np.nan) / max(len(episodes), 1),
            "throughput_mbps": curve_mbps,
        }
    )


def failure_report(study: Study, results: Results | None) -> Exception:
    """The error for a study with failed runs. Its `results` are those of the other runs."""
    failures, scenario = sorted(study.failures.items()), study.scenario
    total = len(study.points) * scenario.replications
    lines = [f"{len(failures)} of {total} runs failed:"] if total > 1 else []
    for run, failure in failures[:_MOST_FAILURES_SHOWN]:
        keys = study.points[run.point].keys
        place = f" at {point_title(keys)}" if keys else ""
        seeds = f"--seed {scenario.seed}, run seed {run_seed(scenario, run.replication)}"
        lines.append(f"replication {run.replication}{place} ({seeds}): {failure.message}")
    if results and results.folder:
        lines.append(
            f"The other runs' results are in {results.folder}, with failures.csv. "
            "The same command tries the failed ones again."
        )
    error = failures[0][1].error("\n".join(lines))
    vars(error)["results"] = results
    return error
