"""Speed-up and memory of studies: `python tests/benchmarks/studies.py jobs|memory|demo`."""

import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil

SWEEPS = "urban_canyon", "--policy", "exhaustive", "--policy", "exhaustive_broadcast"


def measure(*arguments):
    """Seconds of wall and CPU time, the peak MB of all processes together, and the summary."""
    with tempfile.TemporaryDirectory() as out:
        command = [sys.executable, "-m", "netsim", "run", "--out", out, *map(str, arguments)]
        start_s, before, peak_bytes = time.perf_counter(), psutil.Process().cpu_times(), 0
        process = psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        while process.poll() is None:
            with suppress(psutil.Error):
                family = [process, *process.children(recursive=True)]
                peak_bytes = max(peak_bytes, sum(one.memory_info().rss for one in family))
            time.sleep(0.1)
        wall_s, after = time.perf_counter() - start_s, psutil.Process().cpu_times()
        cpu_s = sum(after[2:4]) - sum(before[2:4])
        if process.returncode:
            sys.exit(f"failed: {' '.join(command)}")
        print(f"{wall_s:6.1f} s, {cpu_s:6.1f} CPU s, {peak_bytes / 1e6:5.0f} MB:", *arguments)
        return wall_s, (Path(out) / "summary.csv").read_bytes()


def jobs():
    """As many replications as take one process about 80 s, and then two."""
    measure(*SWEEPS, "--replications", 1)  # compiles
    eight_s, _ = measure(*SWEEPS, "--replications", 8, "--jobs", 1, "--no-report")
    study = *SWEEPS, "--replications", 2 * round(4 * 80 / eight_s)
    (one_s, first), (two_s, second) = (measure(*study, "--jobs", n) for n in (1, 2))
    print(f"two jobs: {one_s / two_s:.2f} times one; identical: {first == second}")


def memory():
    for replications in 10, 100, 1000:
        short = "--set", "duration_s=0.5", "--set", "output.sample_ms=25"
        measure(*SWEEPS, *short, "--jobs", 1, "--replications", replications)


def demo():
    for count in 1, 4:
        measure("urban_canyon", "--jobs", count)


if __name__ == "__main__":
    {"jobs": jobs, "memory": memory, "demo": demo}[sys.argv[1]]()
