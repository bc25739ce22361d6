"""Clocks and printing for the benchmarks. Times are CPU seconds, children included."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

SHARED = Path(__file__).resolve().parents[3] / "shared"


def _cpu_s():
    children = os.times()
    return time.process_time() + children.children_user + children.children_system


def cpu_s(work, repeats=1):
    """The least CPU time of some calls of `work`."""
    spent_s = []
    for _ in range(repeats):
        start_s = _cpu_s()
        work()
        spent_s.append(_cpu_s() - start_s)
    return min(spent_s)


def netsim(*arguments, **environment):
    """Run the command line in an empty folder."""
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "netsim", *map(str, arguments)]
        done = subprocess.run(
            command, cwd=folder, env=os.environ | environment, capture_output=True, text=True
        )
    if done.returncode:
        sys.exit(f"{' '.join(command)} failed:\n{done.stderr}")


def wall_s(*arguments, repeats=1, **environment):
    """The least wall time of a command, which is what someone who waits for it sees."""
    spent_s = []
    for _ in range(repeats):
        start_s = time.perf_counter()
        netsim(*arguments, **environment)
        spent_s.append(time.perf_counter() - start_s)
    return min(spent_s)


def show(name, value, unit=""):
    print(f"  {name:<62}{value:>10.4g} {unit}", flush=True)
