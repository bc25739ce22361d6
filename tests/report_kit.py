"""Results with chosen throughputs, for tests of what the report says about them."""

import numpy as np
import pandas as pd

from netsim.io.csv_out import arrow_table
from netsim.study.analysis.summary import summarise
from netsim.study.results.tables import Results, Tables

AWKWARD = ["</script><script>window.ran=1</script>", "=1+1", "_a $x^$ & 5% [b]|*\\ {#~}"]
_OTHERS = {"overhead_pct": 2, "loss_overhead_mbps": 1, "loss_beam_mbps": 3, "loss_rate_mbps": 2}
_OTHERS["served_pct"] = 60


def summarised(runs, keys=(), ranked=None):
    """`summary` and `comparisons` of runs whose metrics all go by served time."""
    metrics = runs.columns.drop(["policy", "replication", "batch", *keys], errors="ignore")
    weights = runs[["policy", "replication"]].join(
        pd.DataFrame(dict.fromkeys(metrics, runs["served_s"]))
    )
    labels = runs["policy"].unique().tolist()
    if "oracle" in labels:
        oracle = runs[runs["policy"] == "oracle"].set_index("replication")["throughput_mbps"]
        weights["of_oracle_pct"] = runs["replication"].map(oracle)
        runs = runs.assign(of_oracle_pct=100 * runs["throughput_mbps"] / weights["of_oracle_pct"])
    tables = {"runs": runs, "weights": weights}
    return *summarise(tables, dict(keys), ranked or labels, labels[0]), weights


def made_up(*points, failed_runs=0, **others):
    """Each point maps labels to their throughputs by replication; several are a sweep of `k`."""
    parts = {"runs": [], "summary": [], "weights": []}
    for number, point in enumerate(points):
        keys = {"k": number} if len(points) > 1 else {}
        runs = pd.DataFrame(
            {"policy": label, **keys, "replication": n, "throughput_mbps": float(mbps)}
            | {"served_s": float(not np.isnan(mbps))}
            | _OTHERS
            | others
            for label, values in point.items()
            for n, mbps in enumerate(values)
        )
        summary, _, weights = summarised(runs, keys, [k for k in point if k != "oracle"] or ["-"])
        for name, table in ("runs", runs), ("summary", summary), ("weights", weights):
            parts[name].append(table)
    tables = {name: arrow_table(pd.concat(frames)) for name, frames in parts.items()}
    return Results(Tables(tables), {}, {"sweep_keys": list(keys), "failed_runs": failed_runs})
