"""From the rows of single runs to means, intervals, ranks and paired differences."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from netsim.study.metrics import ratio
from netsim.study.statistics import ALPHA, estimate, holm, interval_name, paired, ranks


def summarise(
    runs: pd.DataFrame,
    keys: Mapping[str, Any],
    metrics: Sequence[str],
    ranked: Sequence[str],
    baseline: str,
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The rows of `summary` and `comparisons` for the sweep point at which `keys` hold."""
    rows, labels = pd.factorize(runs["policy"])
    replications, numbers = pd.factorize(runs["replication"])
    values = np.full((len(numbers), len(labels), len(metrics)), np.nan)
    values[replications, rows] = runs[list(metrics)].to_numpy(float)

    places, competes = np.full(len(labels), np.nan), labels.isin(ranked)
    places[competes] = ranks(values[:, competes, metrics.index("throughput_mbps")])
    summary = {"policy": labels, **keys, "rank": pd.array(places, "Int64")}
    found = estimate(values)
    for at, name in enumerate(metrics):
        summary |= {name: found.mean[:, at], interval_name(name): found.ci95[:, at]}
    summary["replications"] = len(numbers)

    others = labels != baseline
    theirs, reference = values[:, others], values[:, ~others]
    gaps = paired(theirs, reference)
    adjusted = holm(gaps.p_value)
    columns = {
        "difference": gaps.mean,
        "difference_ci95": gaps.ci95,
        "difference_pct": 100 * ratio(gaps.mean, np.abs(found.mean[~others])),
        "joint_ci95": paired(theirs, reference, (gaps.samples > 1).sum(axis=0)).ci95,
        "p_value": gaps.p_value,
        "p_holm": adjusted,
        "significant": adjusted < ALPHA,
        "replications": gaps.samples,
    }
    comparisons = pd.DataFrame(
        {
            "policy": np.tile(labels[others], len(metrics)),
            **keys,
            "baseline": baseline,
            "metric": np.repeat(metrics, others.sum()),
            **{name: column.T.ravel() for name, column in columns.items()},
        }
    )
    return pd.DataFrame(summary), comparisons[comparisons["replications"] > 0]
