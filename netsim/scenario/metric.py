"""The contract of an extra metric, and the registry of them."""

from abc import abstractmethod
from collections.abc import Mapping
from typing import TYPE_CHECKING

from netsim.base.registry import Registry
from netsim.base.settings import Part, Setting

if TYPE_CHECKING:
    import pandas as pd


class Metric(Part):
    """Adds columns to `runs`, which get their intervals and comparisons like any other."""

    @abstractmethod
    def compute(self, tables: Mapping[str, "pd.DataFrame"]) -> Mapping[str, float]:
        """Numbers by column name, from one policy's rows of one run's tables.

        `runs` and `vehicles` are always there, since a policy that served nobody is not asked.
        Any other table is left out if the policy has no row in it.
        """


class Availability(Metric):
    """`availability_pct`: the share of served time, by samples of the time series, at a rate."""

    least_mbps: float = Setting(50, "The throughput that counts as available.", ge=0)

    def compute(self, tables: Mapping[str, "pd.DataFrame"]) -> Mapping[str, float]:
        if (samples := tables.get("timeseries")) is None:
            return {"availability_pct": float("nan")}
        served_s, enough = samples["served_s"], samples["throughput_mbps"] >= self.least_mbps
        return {"availability_pct": 100 * served_s[enough].sum() / served_s.sum()}


METRICS = Registry("metric", Metric, {"availability": "netsim.scenario.metric:Availability"})
