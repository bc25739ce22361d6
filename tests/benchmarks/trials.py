"""What a trial in an outside optimiser costs, over a point inside a sweep.

    python tests/benchmarks/trials.py [POINTS [JOBS [CASES]]]

JOBS is 1, or 0 for the default. CASES is how many to run, from the smallest.

Loops and sweeps take turns in one process. With one job the ratio is of CPU time; with the default
it is of wall time, the start of workers included, so the machine must be otherwise idle.
"""

import os
import sys
import time
from itertools import product

import numpy as np

import netsim
from netsim.study.executors.workers import take_crew

# A sweep of the first shares the channel and the bounds between its points.
KEYS = {"policies.exhaustive.period_ms": (80, 240), "radio.tx_power_dbm": (5, 25)}
CASES = {
    "1 run of 0.2 s": {"duration_s": 0.2, "replications": 1},
    "2 runs of 1 s": {"duration_s": 1, "replications": 2},
    "4 runs of 4 s": {"duration_s": 4, "replications": 4},
}


def cost_s(overrides, jobs):
    """The time of one call for each of `overrides`, starting with no workers and nothing kept."""
    take_crew().close()
    os.environ["BENCHMARK_ROUND"] = str(time.time())  # which ends any series of trials
    clock = time.process_time if jobs == 1 else time.perf_counter
    start_s = clock()
    for one in overrides:
        netsim.run("urban_canyon", policies=["exhaustive"], overrides=one, jobs=jobs).summary  # noqa: B018
    return clock() - start_s


if __name__ == "__main__":
    count = int(sys.argv[1]) if sys.argv[1:] else 32
    each_jobs = [int(sys.argv[2]) or None] if sys.argv[2:] else [1, None]
    cases = list(CASES)[: int(sys.argv[3]) if sys.argv[3:] else None]
    cost_s([CASES["1 run of 0.2 s"]], 1)  # loads the kernels
    for jobs, key, name in product(each_jobs, KEYS, cases):
        case, values = CASES[name], np.linspace(*KEYS[key], count).round(2)
        trial_s = cost_s([case | {key: value} for value in values], jobs) / count
        point_s = cost_s([case | {"sweep": {key: values}}], jobs) / count
        print(
            f"jobs={jobs}, {key}, {name}: trial {1000 * trial_s:.0f} ms, "
            f"point {1000 * point_s:.0f} ms, ratio {trial_s / point_s:.2f}",
            flush=True,
        )
