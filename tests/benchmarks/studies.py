"""Measures studies, on Linux: `python tests/benchmarks/studies.py jobs|memory|demo|coverage`."""

import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
import psutil

from netsim.study.analysis.pooling import pooled_ratio
from netsim.study.analysis.statistics import estimate

SWEEPS = "urban_canyon", "--policy", "exhaustive", "--policy", "exhaustive_broadcast"


def measure(*arguments):
    """Prints time, and the peak memory of all processes: PSS counts shared libraries once."""
    with tempfile.TemporaryDirectory() as out:
        command = [sys.executable, "-m", "netsim", "run", "--out", out, *map(str, arguments)]
        start_s, before, pss_mb, rss_mb = time.perf_counter(), psutil.Process().cpu_times(), 0, 0
        process = psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        while process.poll() is None:
            with suppress(psutil.Error):
                family = [process, *process.children(recursive=True)]
                now = [one.memory_full_info() for one in family]
                pss_mb = max(pss_mb, sum(info.pss for info in now) / 1e6)
                rss_mb = max(rss_mb, sum(info.rss for info in now) / 1e6)
            with suppress(psutil.TimeoutExpired):
                process.wait(0.5)
        wall_s, after = time.perf_counter() - start_s, psutil.Process().cpu_times()
        cpu_s = sum(after[2:4]) - sum(before[2:4])
        if not (Path(out) / "summary.csv").exists():
            sys.exit(f"failed: {' '.join(command)}")
        print(*arguments)
        print(f"  {wall_s:.1f} s, {cpu_s:.1f} CPU s, PSS {pss_mb:.0f} MB, RSS {rss_mb:.0f} MB")
        return wall_s, pd.read_parquet(Path(out) / "runs.parquet")


def jobs():
    """As many replications as take one process about 70 s, and then two."""
    measure(*SWEEPS, "--replications", 1)  # compiles
    few_s, more_s = (measure(*SWEEPS, "--replications", n, "--jobs", 1)[0] for n in (4, 24))
    study = *SWEEPS, "--replications", 2 * round(10 * (70 - few_s) / (more_s - few_s))
    (one_s, first), (two_s, second) = (measure(*study, "--jobs", n) for n in (1, 2))
    print(f"two jobs: {one_s / two_s:.2f} times one; identical: {first.equals(second)}")


def memory():
    for replications in 10, 100, 1000:
        short = "--set", "duration_s=0.5", "--set", "output.sample_ms=25"
        measure(*SWEEPS, *short, "--jobs", 1, "--replications", replications)


def coverage():
    """How often the intervals of 8 runs of the demo, drawn from 300, hold the value of them all."""
    _, runs = measure("urban_canyon", "--replications", 300, "--seed", 2, "--no-report")
    served_s = runs.pivot(index="replication", columns="policy", values="served_s")
    mbit = served_s * runs.pivot(index="replication", columns="policy", values="throughput_mbps")
    cases = {
        "throughput": [mbit[name] for name in mbit],
        "paired differences": [mbit[a] - mbit[b] for a, b in combinations(mbit, 2)],
    }
    served_s, rng = served_s["oracle"].to_numpy(), np.random.default_rng(0)
    for size in 4, 8, 30:
        drawn = rng.integers(len(served_s), size=(size, 20_000))
        for name, columns in cases.items():
            covered = []
            for column in np.nan_to_num(columns):
                found = estimate(pooled_ratio(column[drawn], served_s[drawn]).samples)
                truth_mbps = column.sum() / served_s.sum()
                covered.append(np.mean(abs(found.mean - truth_mbps) <= found.ci95))
            print(f"{name}, {size} replications: {min(covered):.1%} to {max(covered):.1%} covered")


def demo():
    subprocess.run([sys.executable, "-m", "netsim", "train", "urban_canyon"], check=True)
    first, second = (measure("urban_canyon", "--jobs", count)[1] for count in (1, 4))
    print(f"identical: {first.equals(second)}")


if __name__ == "__main__":
    {"jobs": jobs, "memory": memory, "demo": demo, "coverage": coverage}[sys.argv[1]]()
