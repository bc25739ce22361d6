import numpy as np
import pandas as pd

from netsim.study.analysis.break_even import break_even_s


def test_break_even_is_the_last_crossing_of_the_running_totals():
    rates_mbps = {0: [4, 0, 1, 4, 3], 1: [0, 2, 2, 2, 3], 2: [3, 2, 2, 2, 2]}  # against a steady 2
    rows = [
        (policy, replication, second + 1.0, rate if policy == "learner" else 2, 1.0)
        for replication, rates in rates_mbps.items()
        for second, rate in enumerate(rates)
        for policy in ("learner", "steady")
    ]
    columns = ["policy", "replication", "time_s", "throughput_mbps", "served_s"]
    found = break_even_s(pd.DataFrame(rows, columns=columns), "learner", "steady")
    np.testing.assert_array_equal(found, [4, np.nan, 1])
