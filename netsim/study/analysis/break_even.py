"""When a policy that starts behind has made up for it."""

import numpy as np
import pandas as pd


def lead_mbit(timeseries: pd.DataFrame, policy: str, baseline: str) -> pd.DataFrame:
    """The data that `policy` has delivered beyond `baseline` by each time, for each replication."""
    mbit = timeseries["throughput_mbps"] * timeseries["served_s"]
    keys = [timeseries[name] for name in ("policy", "time_s", "replication")]
    delivered = mbit.groupby(keys, observed=True).sum()
    lead = delivered.loc[policy].sub(delivered.loc[baseline], fill_value=0)
    return lead.unstack(fill_value=0).cumsum()


def break_even_s(timeseries: pd.DataFrame, policy: str, baseline: str) -> pd.Series:
    """For each replication, the sample from which `policy` is never behind again; NaN if none.

    `timeseries` is that table of a run's results, at one sweep point.
    """
    lead = lead_mbit(timeseries, policy, baseline)
    stays_ahead = lead[::-1].cummin()[::-1] >= 0
    return stays_ahead.idxmax().where(stays_ahead.any(), np.nan)
