"""Metrics pooled over replications, so that a busy one counts for more than an empty one.

A pooled metric is no mean of independent values, so Student's t does not apply to the runs' own.
It does to the jackknife's pseudo-values: one for each replication, which say how the result moves
when that replication is left out. Their mean is the pooled value, and they pair like raw values.
"""

import numpy as np
import pandas as pd

from netsim.scenario.metric import ratio
from netsim.study.analysis.statistics import estimate
from netsim.study.recording.metrics import TRACE_COLUMNS, quantile
from netsim.world.mobility.recorded import TRIP_MARK

_MOST_INFLATION = 1.25  # of the variance, by vehicles that are in two batches


class Pool:
    """The runs of one sweep point. Arrays are `[sample, label]`, and NaN where nothing was served.

    A sample is a replication, or a `batch` of those that share recorded traffic.
    """

    def __init__(self, runs: pd.DataFrame, weights: pd.DataFrame | None = None) -> None:
        """`weights` has the denominator of each cell of `runs`; by default the served time."""
        self._runs, self._weights = runs, weights
        self._columns, self.labels = pd.factorize(runs["policy"])
        is_served = runs["served_s"] > 0
        self.replications = runs["replication"][is_served].nunique()
        self.empty_replications = runs["replication"].nunique() - self.replications
        # Independent samples of recorded traffic. With one, replications differ in noise alone.
        self.batches = runs["batch"][is_served].nunique() if "batch" in runs else None
        self._rows, samples = pd.factorize(
            runs["batch" if (self.batches or 0) > 1 else "replication"]
        )
        self._shape = len(samples), len(self.labels)
        self._is_served = self._summed(is_served).sum(axis=1, keepdims=True) > 0

    def _summed(self, values: np.ndarray | pd.Series) -> np.ndarray:
        sums = np.zeros(self._shape)
        np.add.at(sums, (self._rows, self._columns), np.asarray(values, float))
        return sums

    def _sums(self, metric: str, values: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
        """Each sample's numerator and denominator, of a metric or of `values` weighted like it."""
        values = self._runs[metric].to_numpy(float) if values is None else values
        weights = self._runs["served_s"] if self._weights is None else self._weights[metric]
        known = ~np.isnan(values) & (weights.to_numpy(float) > 0)
        tops, bottoms = np.where(known, [values * weights, weights], 0)
        return self._summed(tops), self._summed(bottoms)

    def ratio(self, metric: str) -> "Pooled":
        """The sum of a metric's numerators over that of its denominators."""
        return pooled_ratio(*self._sums(metric))

    def fairness(self) -> "Pooled":
        """Jain's index over the vehicles of all runs, from each run's own index and mean."""
        mean_mbps, index = (self._runs[k].to_numpy(float) for k in ("throughput_mbps", "fairness"))
        squares = np.where(mean_mbps == 0, 0, mean_mbps**2 / index)
        mean_squares = _jackknife(*self._sums("throughput_mbps", squares))
        means_mbps = _jackknife(*self._sums("throughput_mbps"))
        return Pooled(ratio(means_mbps**2, mean_squares), self._is_served)

    def quantile(self, rows: pd.DataFrame, column: str, weight: str, share: float) -> "Pooled":
        """A weighted quantile over all runs' `rows`, with Woodruff's interval.

        That is the interval of the share below the quantile, read back through the distribution.
        """
        sample_of = dict(zip(self._runs["replication"], self._rows, strict=True))
        found = np.full((1 + self._shape[0], self._shape[1]), np.nan)
        for label, own in rows.groupby("policy"):
            values, weights = own[column].to_numpy(float), own[weight].to_numpy(float)
            value, samples = quantile(values, weights, share), own["replication"].map(sample_of)
            below, every = (
                np.bincount(samples, part, self._shape[0])[:, None]
                for part in (weights * (values <= value), weights)
            )
            shares = _jackknife(below, every)
            width = np.nan_to_num(estimate(Pooled(shares, self._is_served).samples).ci95[0])
            ends = np.clip([share - width, share + width], 0, 1)
            slope = np.ptp(quantile(values, weights, ends)) / (np.ptp(ends) or 1)
            found[:, [self.labels.get_loc(label)]] = value - slope * (shares - shares[0])
        return Pooled(found, self._is_served)

    def rests_on_few(self, metric: str) -> np.ndarray:
        """For each label, whether a few samples hold most of a metric's events, or none has any."""
        tops, bottoms = self._sums(metric)
        if metric.endswith("_pct"):  # near 100, the events are the misses
            tops = np.where(tops.sum(axis=0) > 50 * bottoms.sum(axis=0), 100 * bottoms - tops, tops)
        effective = np.nan_to_num(ratio(np.abs(tops).sum(axis=0) ** 2, (tops**2).sum(axis=0)))
        served = self._is_served.sum()
        return (effective < min(0.6 * served, 10)) & bottoms.any(axis=0) & (served > 1)


def _jackknife(tops: np.ndarray, bottoms: np.ndarray) -> np.ndarray:
    """The ratio of sums over all samples, and then without each one."""
    top, bottom = tops.sum(axis=0), bottoms.sum(axis=0)
    return ratio(np.vstack([top, top - tops]), np.vstack([bottom, bottom - bottoms]))


class Pooled:
    """Each label's `value`, and the pseudo-values of its `samples`."""

    def __init__(self, left_out: np.ndarray, counts: np.ndarray) -> None:
        self.value = left_out[0]
        without = np.where(counts, left_out[1:], np.nan)
        found = estimate(without)
        self.samples = self.value + (found.samples - 1) * (found.mean - without)
        # If one sample has all the weight, nothing is known of the spread.
        has_all_weight = (counts & np.isnan(without)).any(axis=0)
        self.samples[:, has_all_weight] = np.nan
        self.samples[0, has_all_weight] = self.value[has_all_weight]


def pooled_ratio(tops: np.ndarray, bottoms: np.ndarray) -> Pooled:
    """A ratio of sums over `[sample, label]`. A sample in which no label has weight is left out."""
    return Pooled(_jackknife(tops, bottoms), bottoms.sum(axis=1, keepdims=True) > 0)


def batch_numbers(runs: pd.DataFrame, vehicles: pd.DataFrame) -> pd.Series:
    """For each row of `runs`, its batch: the shortest spans of a recording that are independent.

    Replications that replay one stretch share a batch, and so do consecutive stretches that share
    much of their vehicles' time.
    """
    stretches = runs.groupby(list(TRACE_COLUMNS)).ngroup()
    files = runs["trace_file"].groupby(stretches).first().to_numpy()
    stretch_of = dict(zip(runs["replication"], stretches, strict=True))
    seen_in = vehicles["replication"].map(stretch_of).to_numpy(int)
    names = [name.partition(TRIP_MARK)[0] for name in vehicles["vehicle"]]
    times_s = vehicles["served_s"].groupby([files[seen_in], np.array(names), seen_in]).sum()
    file, name, stretch = (times_s.index.get_level_values(level) for level in range(3))
    whole_s2 = (times_s.groupby([file, name]).sum() ** 2).sum()

    in_file = np.bincount(files)[files]
    places, size = np.arange(len(files)) - files.searchsorted(files), 1
    while True:
        within = places * np.maximum(in_file // size, 1) // in_file
        batches = np.unique(files * len(files) + within, return_inverse=True)[1]
        parts_s2 = (times_s.groupby([name, batches[stretch.to_numpy(int)]]).sum() ** 2).sum()
        if whole_s2 <= _MOST_INFLATION * parts_s2:
            return pd.Series(batches[stretches], runs.index)
        size += 1 + size // 4
