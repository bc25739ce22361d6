"""From the rows of single runs to pooled values, intervals, ranks and paired differences."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from netsim.base.errors import InputError, suggest
from netsim.scenario.metric import ratio
from netsim.scenario.ranking import OUTAGE_CAUSES, UPLINK_PREFIX, Goal
from netsim.study.analysis.pooling import Pool, Pooled
from netsim.study.analysis.statistics import ALPHA, estimate, holm, interval_name, paired, ranks
from netsim.study.recording.metrics import LATENCY_PERCENTILES

# Metrics that count events, of which a study may have seen too few for its interval to hold.
EVENT_METRICS = {
    "outage_pct", *(f"outage_{cause}_pct" for cause in OUTAGE_CAUSES),
    "block_error_pct", "beam_failures_per_s", "blockage_recovery_ms", "handovers", "ping_pongs",
    "deadline_miss_pct", "availability_pct", "residual_error_pct", "handover_failures",
    "link_failures", "recoveries_per_s", "recovery_ms", "control_loss_pct", "service_pct",
    "blockages", "blockages_foreseen_pct", "false_warnings_pct", "warning_time_ms",
}  # fmt: skip


def pooled_metrics(tables: Mapping[str, pd.DataFrame], pool: Pool) -> dict[str, Pooled]:
    """Every metric of one sweep point's `weights`."""
    found = {}
    for name in tables["weights"].columns.drop(["policy", "replication"]):
        found[name] = pool.fairness() if name == "fairness" else pool.ratio(name)
    for prefix in "", UPLINK_PREFIX:
        rate = f"{prefix}throughput_mbps"
        if rate in tables.get("vehicles", ()) and tables["weights"][rate].any():
            found[f"{prefix}throughput_p5_mbps"] = pool.quantile(
                tables["vehicles"], rate, "served_s", 0.05
            )
        for p in LATENCY_PERCENTILES if f"{prefix}latencies" in tables else ():
            bins = tables[f"{prefix}latencies"]
            found[f"{prefix}latency_p{p}_ms"] = pool.quantile(
                bins, "latency_ms", "packets", p / 100
            )
    return found


def summarise(
    tables: Mapping[str, pd.DataFrame],
    keys: Mapping[str, Any],
    ranked: Sequence[str],
    baseline: str,
    ranked_on: tuple[str, Goal] = ("throughput_mbps", "max"),
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The rows of `summary` and `comparisons` for the sweep point at which `keys` hold."""
    pool = Pool(tables["runs"], tables["weights"])
    pooled, labels = pooled_metrics(tables, pool), pool.labels
    metrics = np.array(list(pooled), object)
    values = np.stack([one.value for one in pooled.values()], axis=-1)  # [label, metric]
    samples = np.stack([one.samples for one in pooled.values()], axis=-1)
    is_rare = np.zeros(values.shape, bool)
    for at, name in enumerate(metrics):
        is_rare[:, at] = name.removeprefix(UPLINK_PREFIX) in EVENT_METRICS and pool.rests_on_few(
            name
        )
    batches = {} if pool.batches is None else {"batches": pool.batches}

    places, competes = np.full(len(labels), np.nan), labels.isin(ranked)
    metric, goal = ranked_on
    if metric in pooled:
        places[competes] = ranks(pooled[metric].samples[:, competes] * (1 if goal == "max" else -1))
    elif pool.replications:  # empty runs lack users' metrics
        raise InputError(f"ranking.metric: no column '{metric}'. {suggest(metric, pooled)}")
    summary = {"policy": labels, **keys, "rank": pd.array(places, "Int64")}
    widths = estimate(samples).ci95
    for at, name in enumerate(metrics):
        summary |= {name: values[:, at], interval_name(name): widths[:, at]}
    summary |= {
        "ranked_on": metric,
        "rare_events": [" ".join(metrics[marked]) for marked in is_rare],
        "replications": pool.replications,
        "empty_replications": pool.empty_replications,
        **batches,
    }

    others = labels != baseline
    theirs, reference = samples[:, others], samples[:, ~others]
    gaps, differences = paired(theirs, reference), values[others] - values[~others]
    adjusted = holm(gaps.p_value)
    columns = {
        "difference": differences,
        "difference_ci95": gaps.ci95,
        "difference_pct": 100 * ratio(differences, np.abs(values[~others])),
        "joint_ci95": paired(theirs, reference, (gaps.samples > 1).sum(axis=0)).ci95,
        "p_value": gaps.p_value,
        "p_holm": adjusted,
        "significant": (adjusted < ALPHA) & (pool.batches != 1),
        "rare_events": is_rare[others] | is_rare[~others],
    }
    comparisons = pd.DataFrame(
        {
            "policy": np.tile(labels[others], len(metrics)),
            **keys,
            "baseline": baseline,
            "metric": np.repeat(metrics, others.sum()),
            **{name: column.T.ravel() for name, column in columns.items()},
            "replications": pool.replications,
            **batches,
        }
    )
    return pd.DataFrame(summary), comparisons.dropna(subset="difference")
