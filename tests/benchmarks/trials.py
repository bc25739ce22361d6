"""What a trial in an outside optimiser costs, over a point inside a sweep.

    python tests/benchmarks/trials.py [POINTS]

Loops and sweeps take turns in one process. With one job the ratio is of CPU time; with the default
it is of wall time, the start of workers included, so the machine must be otherwise idle.
"""

import sys
import time
from statistics import median

import numpy as np

import netsim
from netsim.study.executors.workers import take_crew

KEY = "radio.tx_power_dbm"
CASES = {
    "1 run of 0.2 s": {"duration_s": 0.2, "replications": 1},
    "2 runs of 1 s": {"duration_s": 1, "replications": 2},
    "8 runs of 2 s": {"duration_s": 2, "replications": 8},
}


def cost_s(overrides, jobs):
    """The time of one call for each of `overrides`, starting with no workers."""
    take_crew().close()
    clock = time.process_time if jobs == 1 else time.perf_counter
    start_s = clock()
    for one in overrides:
        netsim.run("urban_canyon", policies=["exhaustive"], overrides=one, jobs=jobs).summary  # noqa: B018
    return clock() - start_s


if __name__ == "__main__":
    values = np.linspace(5, 25, int(sys.argv[1]) if sys.argv[1:] else 20)
    cost_s([CASES["1 run of 0.2 s"]], 1)  # loads the kernels
    for jobs in 1, None:
        for name, case in CASES.items():
            loop, sweep = [case | {KEY: v} for v in values], [case | {"sweep": {KEY: values}}]
            rounds = 1 if case["replications"] > 2 else 3
            pairs = [(cost_s(loop, jobs), cost_s(sweep, jobs)) for _ in range(rounds)]
            trial_ms, point_ms = 1000 * np.median(pairs, axis=0) / len(values)
            ratio = median(one / other for one, other in pairs)
            print(
                f"jobs={jobs}, {name}: trial {trial_ms:.0f} ms, point {point_ms:.0f} ms, "
                f"ratio {ratio:.2f}",
                flush=True,
            )
