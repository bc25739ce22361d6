"""Intervals and paired tests over replications. Samples run along axis 0; NaN is left out."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import stdtr, stdtrit

from netsim.study.wording import unit_suffix

ALPHA = 0.05


def interval_name(metric: str) -> str:
    """The column of a metric's interval: `throughput_mbps` has `throughput_ci95_mbps`."""
    unit = unit_suffix(metric)
    return f"{metric.removesuffix(unit)}_ci95{unit}"


class Estimate(NamedTuple):
    """A mean with Student's t. All but `mean` and `samples` are NaN for fewer than two samples."""

    mean: Any
    ci95: Any  # the interval's half-width
    p_value: Any  # two-sided, against a true mean of zero
    samples: Any  # how many were not NaN


def estimate(samples: ArrayLike, family: ArrayLike = 1) -> Estimate:
    """The mean and its interval, widened so that `family` such intervals hold at once."""
    values = np.asarray(samples, float)
    known = ~np.isnan(values)
    count = known.sum(axis=0)
    with np.errstate(divide="ignore", invalid="ignore"):
        mean = np.where(known, values, 0).sum(axis=0) / count
        freedom = np.where(count > 1, count - 1, np.nan)
        error = np.sqrt((np.where(known, values - mean, 0) ** 2).sum(axis=0) / freedom / count)
        t = np.where(mean == 0, 0, np.abs(mean) / error)
    quantile = stdtrit(freedom, 1 - ALPHA / 2 / np.maximum(family, 1))
    return Estimate(mean, quantile * error, 2 * stdtr(freedom, -t), count)


def paired(samples: ArrayLike, baseline: ArrayLike, family: ArrayLike = 1) -> Estimate:
    """The difference of two things measured on the same replications."""
    return estimate(np.asarray(samples, float) - np.asarray(baseline, float), family)


def holm(p_values: ArrayLike) -> np.ndarray:
    """Holm's step-down adjustment of a family of p-values along axis 0."""
    given = np.asarray(p_values, float)
    order = np.argsort(given, axis=0)  # NaN goes last
    rising = np.take_along_axis(given, order, 0)
    left = np.cumsum(~np.isnan(rising[::-1]), axis=0)[::-1]
    adjusted = np.empty_like(given)
    np.put_along_axis(adjusted, order, np.maximum.accumulate(rising * left, axis=0), 0)
    return np.minimum(adjusted, 1)


def ranks(samples: ArrayLike) -> np.ndarray:
    """The rank of each column of [replication, competitor], 1 for the highest.

    Two competitors get different ranks only if a line can be drawn between them such that each
    above it beats each below it, in paired tests with Holm's correction over all pairs.
    """
    values = np.asarray(samples, float)
    means = estimate(values).mean
    order = np.argsort(-means, kind="stable")[: np.count_nonzero(~np.isnan(means))]
    upper, lower = np.triu_indices(len(order), 1)
    gaps = paired(values[:, order[upper]], values[:, order[lower]])
    beaten = (holm(gaps.p_value) < ALPHA) & (gaps.mean > 0)
    places, place = np.full(len(means), np.nan), 1
    for at, column in enumerate(order):
        if beaten[(upper < at) & (lower >= at)].all():
            place = at + 1
        places[column] = place
    return places
