"""How one replication scales with the number of RSUs, and of cores. See --help.

Each case runs in a new process, which first loads the kernels. A case's time includes checking the
scenario, building its world, and storing its tables and its replay.
"""

import argparse
import json
import resource
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from itertools import product
from multiprocessing import get_context
from pathlib import Path

import numpy as np

import netsim
from netsim.scenario.checks import first_world
from netsim.scenario.model import ScenarioModel
from netsim.scenario.workload import load_of

APART_M, BLOCK_M, CARS_PER_RSU, TRUCKS_PER_RSU = 100, 120, 25, 3
_TRACE_S = 5
FEW = ["nr_ssb", "tracking", "geometric"]
MANY = [*FEW, "exhaustive", "exhaustive_broadcast", "fixed", "hierarchical", "bandit"]


def corridor(rsus, folder):
    """The bundled corridor, as long as `rsus` need, with a constant fleet."""
    sites = [site.model_dump() for site in netsim.load_scenario("nr_corridor").rsus[:2]]
    fleet = {"car": CARS_PER_RSU * rsus, "truck": TRUCKS_PER_RSU * rsus}
    return {
        "mobility": {"kind": "loop", "length_m": APART_M * rsus, "lanes_per_direction": 2},
        "mobility.fleet": fleet,
        "rsus": [sites[n % 2] | {"x_m": APART_M * (n - (rsus - 1) / 2)} for n in range(rsus)],
    }


def grid(rsus, folder):
    """A trace on two-way streets between square blocks, with an RSU at each junction."""
    rows = max(n for n in range(1, int(rsus**0.5) + 1) if not rsus % n)
    junctions = [BLOCK_M * complex(x, y) for x in range(rsus // rows) for y in range(rows)]
    rng, rows_of_trace, each = np.random.default_rng(0), [], (CARS_PER_RSU + TRUCKS_PER_RSU) // 4
    for junction in junctions:
        kinds = rng.permutation(["car"] * CARS_PER_RSU + ["truck"] * TRUCKS_PER_RSU).tolist()
        for kind, (turn, slot) in zip(kinds, product(range(4), range(each)), strict=True):
            along_m = BLOCK_M * ((slot + rng.uniform(0, 0.2)) / each - 0.5)
            at = junction + complex(along_m, -1.75) * 1j**turn
            name, velocity_mps = f"{kind}_{len(rows_of_trace)}", 14 * 1j**turn
            for time_s in range(_TRACE_S):
                now = at + velocity_mps * time_s
                rows_of_trace.append(f"{time_s},{name},{now.real:.2f},{now.imag:.2f},{kind}")
    trace = Path(folder) / f"grid_{rsus}.csv"
    trace.write_text("\n".join(["time_s,vehicle,x_m,y_m,kind", *rows_of_trace]))
    houses = [
        [[[BLOCK_M * x + a + east, BLOCK_M * y + b + north] for a, b in square]]
        for square in [[(0, 0), (48, 0), (48, 48), (0, 48)]]
        for x, y in product(range(-1, rsus // rows), range(-1, rows))
        for east, north in product((10, 62), repeat=2)
    ]
    file = Path(folder) / f"grid_{rsus}.geojson"
    file.write_text(json.dumps({"type": "MultiPolygon", "coordinates": houses}))
    site = {"height_m": 6, "azimuth_deg": 45, "reach_m": 75}
    return {
        "mobility": {"kind": "table", "file": str(trace)},
        "buildings": {"kind": "geojson", "file": str(file), "coordinates": "metres"},
        "rsus": [site | {"x_m": at.real - 6, "y_m": at.imag - 6} for at in junctions],
    }


LAYOUTS = {"corridor": corridor, "grid": grid}


def scenario_of(layout, rsus, duration_s, policies, folder):
    keys = {"duration_s": duration_s, "warmup_s": 0, "replications": 1, "policies": policies}
    return netsim.load_scenario("nr_corridor", LAYOUTS[layout](rsus, folder) | keys)


def measured(layout, rsus, duration_s, policies, jobs):
    """Prints one case, and returns (CPU ms per vehicle-second, wall seconds)."""
    with tempfile.TemporaryDirectory() as folder:
        brief = scenario_of(layout, 2, 0.2, policies, folder)
        netsim.run(brief, f"{folder}/brief", jobs=1, report=False)
        scenario = scenario_of(layout, rsus, duration_s, policies, folder)
        start = np.array([time.perf_counter(), time.thread_time(), time.process_time()])
        results = netsim.run(scenario, f"{folder}/out", jobs=jobs, report=False)
        wall_s, main_s, cpu_s = [
            time.perf_counter(),
            time.thread_time(),
            time.process_time(),
        ] - start
        own, workers = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
        cpu_s += workers.ru_utime + workers.ru_stime
        cost_ms = 1000 * cpu_s / results.runs["served_s"][0]
        load = load_of(first_world(ScenarioModel(scenario)), duration_s)
    worker = f" and {workers.ru_maxrss / 2**20:.2f}" * (workers.ru_utime > 1)
    print(
        f"{layout}, {rsus} RSUs, {load.in_reach:.0f} cars with {load.links / load.in_reach:.2f} "
        f"RSUs each, {duration_s:g} s, {len(policies)} policies, jobs {jobs}: CPU {cpu_s:.1f} s "
        f"({1 - main_s / cpu_s:.0%} off the main thread), wall {wall_s:.1f} s, "
        f"peak {own.ru_maxrss / 2**20:.2f}{worker} GB, {cost_ms:.1f} ms a vehicle-second",
        flush=True,
    )
    return cost_ms, wall_s


def case(*arguments):
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(measured, *arguments).result()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--sections", nargs="+", choices=["size", "cores"], default=["size", "cores"]
    )
    parser.add_argument("--layouts", nargs="+", choices=list(LAYOUTS), default=list(LAYOUTS))
    parser.add_argument("--rsus", type=int, default=200, help="to compare with 10, for size")
    parser.add_argument("--seconds", type=float, default=0.5, help="simulated, for size")
    parser.add_argument("--cores-rsus", type=int, default=10)
    parser.add_argument("--cores-seconds", type=float, default=15)
    parser.add_argument("--policies", nargs="+", type=int, default=[1, 3, 8], help="for cores")
    given = parser.parse_args()
    for layout in given.layouts if "size" in given.sections else ():
        small, large = (case(layout, rsus, given.seconds, FEW, 1)[0] for rsus in (10, given.rsus))
        print(f"a vehicle-second costs {large / small:.2f} times as much\n")
    for count in given.policies if "cores" in given.sections else ():
        what = given.layouts[0], given.cores_rsus, given.cores_seconds, MANY[:count]
        one, two = (case(*what, jobs)[1] for jobs in (1, 2))
        print(f"two cores are {one / two:.2f} times as fast\n")
