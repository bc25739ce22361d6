"""CPU time per vehicle-second of `nr_corridor` at two lengths: python <this file> [reach_m]."""

import sys
import time

from netsim import load_scenario
from netsim.scenario.model import ScenarioModel
from netsim.study.replication import build_simulation, tables_of

APART_M, CARS_PER_RSU = 100, 25


def corridor(rsus, duration_s, changes):
    """The bundled corridor with `rsus` RSUs and a constant fleet."""
    sites = [site.model_dump() | changes for site in load_scenario("nr_corridor").rsus[:2]]
    fleet = {"car": CARS_PER_RSU * rsus, "truck": 3 * rsus}
    overrides = {
        "duration_s": duration_s,
        "warmup_s": 0,
        "mobility": {"kind": "loop", "length_m": APART_M * rsus, "lanes_per_direction": 2},
        "mobility.fleet": fleet,
        "rsus": [sites[n % 2] | {"x_m": APART_M * (n - (rsus - 1) / 2)} for n in range(rsus)],
        "policies": ["nr_ssb", "tracking", "geometric"],
    }
    return load_scenario("nr_corridor", overrides)


def cost(scenario):
    """(CPU milliseconds per served vehicle-second, served vehicles, RSUs in reach of each)."""
    start_s, links = time.process_time(), []
    simulation = build_simulation(ScenarioModel(scenario), 0, {})
    simulation.on_block.append(lambda block: links.append(block.channels["in_reach"].sum(0).mean()))
    simulation.run()
    served_s = tables_of(simulation)["runs"]["served_s"][0]
    vehicles = served_s / scenario.duration_s
    spent_ms = 1000 * (time.process_time() - start_s)
    return spent_ms / served_s, vehicles, sum(links) / len(links) / vehicles


if __name__ == "__main__":
    changes, costs_ms = {"reach_m": float(sys.argv[1])} if sys.argv[1:] else {}, []
    cost(corridor(2, 0.1, changes))  # loads the kernels
    for rsus, repeats in ((2, 3), (20, 1)):
        runs = sorted(cost(corridor(rsus, 2, changes)) for _ in range(repeats))
        cost_ms, vehicles, reach = runs[repeats // 2]
        costs_ms.append(cost_ms)
        print(f"{rsus} RSUs, {vehicles:.0f} vehicles, {reach:.2f} RSUs each: {cost_ms:.1f} ms")
    print(f"ratio {costs_ms[1] / costs_ms[0]:.2f}")
