"""Results with chosen throughputs, for tests of what the report says about them."""

import pandas as pd

from netsim.base.csv_out import arrow_table
from netsim.study.results import Results, Tables
from netsim.study.summary import summarise

AWKWARD = ["</script><script>window.ran=1</script>", "=1+1", "_a $x^$ & 5% [b]|*\\ {#~}"]
_OTHERS = {"overhead_pct": 2, "loss_overhead_mbps": 1, "loss_beam_mbps": 3, "loss_rate_mbps": 2}


def made_up(*points, failed_runs=0, **others):
    """Each point maps labels to their throughputs by replication; several are a sweep of `k`."""
    parts = {"runs": [], "summary": []}
    for number, point in enumerate(points):
        keys = {"k": number} if len(points) > 1 else {}
        runs = pd.DataFrame(
            {"policy": label, **keys, "replication": n, "throughput_mbps": float(mbps)}
            | _OTHERS
            | others
            for label, values in point.items()
            for n, mbps in enumerate(values)
        )
        ranked = [label for label in point if label != "oracle"]
        metrics = ["throughput_mbps", *_OTHERS]
        parts["runs"].append(runs)
        parts["summary"].append(summarise(runs, keys, metrics, ranked, next(iter(point)))[0])
    tables = {name: arrow_table(pd.concat(frames)) for name, frames in parts.items()}
    return Results(Tables(tables), {}, {"sweep_keys": list(keys), "failed_runs": failed_runs})
