"""The contract of an extra metric, and the registry of them."""

from abc import abstractmethod
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from netsim.base.registry import Registry
from netsim.base.settings import Part, Setting

if TYPE_CHECKING:
    import pandas as pd


def ratio(top: Any, bottom: Any) -> Any:
    """A quotient that is NaN where there is nothing to divide by."""
    shape = np.broadcast_shapes(np.shape(top), np.shape(bottom))
    return np.divide(top, bottom, out=np.full(shape, np.nan), where=np.asarray(bottom) != 0)[()]


class Ratio(NamedTuple):
    """A metric that is a quotient. A summary divides the sums of both over all replications."""

    numerator: Any
    denominator: Any

    @classmethod
    def of(cls, value: float, weight: float) -> "Ratio":
        """The quotient with this value and this denominator."""
        return cls(value * weight, weight)

    @property
    def value(self) -> Any:
        return ratio(self.numerator, self.denominator)


class Metric(Part):
    """Adds columns to `runs`, which get their intervals and comparisons like any other."""

    @abstractmethod
    def compute(self, tables: Mapping[str, "pd.DataFrame"]) -> Mapping[str, float | Ratio]:
        """Values by column name, from one policy's rows of one run's tables.

        A plain number is averaged over the replications, and a `Ratio` is pooled.
        `runs` and `vehicles` are always there, since a policy that served nobody is not asked.
        Any other table is left out if the policy has no row in it.
        """


class Availability(Metric):
    """`availability_pct`: the share of served time in which a link gives a rate, or could."""

    least_mbps: float = Setting(50, "The throughput that counts as available.", ge=0)

    def compute(self, tables: Mapping[str, "pd.DataFrame"]) -> Mapping[str, float | Ratio]:
        if (samples := tables.get("timeseries")) is None:
            return {"availability_pct": float("nan")}
        shares_pct = 100.0 * (samples["throughput_mbps"] >= self.least_mbps)
        if "backlog_pct" in samples:
            # A link cannot deliver more than it is offered, so judge it while it had data to send.
            slow_pct = samples["backlog_pct"] * (samples["backlog_rate_mbps"] < self.least_mbps)
            ready_pct = 100 - np.maximum(slow_pct, samples["outage_pct"])
            # A row that finished no packet shares the fate of the next one, or else the last.
            drops = samples["dropped_mbps"]
            drops = drops.where(drops + samples["throughput_mbps"] > 0)
            drops = drops.groupby(samples["vehicle"]).bfill().groupby(samples["vehicle"]).ffill()
            shares_pct = np.maximum(shares_pct, ready_pct * ~(drops > 0))
        served_s = samples["served_s"]
        return {"availability_pct": Ratio(shares_pct @ served_s, served_s.sum())}


METRICS = Registry("metric", Metric, {"availability": "netsim.scenario.metric:Availability"})
