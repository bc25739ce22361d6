"""Small timelines for tests of the network."""

from netsim import Policy, load_scenario
from netsim.network.recorder import Recording
from netsim.network.simulation import Simulation
from netsim.scenario.model import ScenarioModel, run_seed
from netsim.study.replication import tables_of

PERFECT = {"phase_error_deg": 0, "amplitude_error_db": 0}
# One parked car in free space, 20 m in front of the RSU, with perfect arrays and reports.
PARKED = {
    "duration_s": 0.2,
    "mobility": {"kind": "listed", "speed_kmh": 0, "vehicles": [{"x_m": 4, "y_m": 15}]},
    "rsu_antenna": PERFECT,
    "vehicle_antenna": PERFECT,
    "channel": "path_loss",
    "protocol": {"pilot_us": 10, "pilot_bandwidth_mhz": None, "report_loss_pct": 0},
}
EXACT = {"cqi": {"period_ms": None, "step_db": 0, "high_db": 99}, "bounds": []}
STREET = {
    "duration_s": 1,
    "mobility": {"kind": "street", "length_m": 120},
    "buildings": "rows",
    "rsus": [{"reach_m": 40}],
    "rsu_antenna": {"columns": 8, "element": "3gpp"},
    "policies": {"exhaustive": {"period_ms": 50}, "exhaustive_broadcast": {"period_ms": 30}},
}


def build(base, overrides=None, policies=None, replication=0, **recording):
    """A timeline not yet run. `policies` are objects; by default the scenario's run."""
    built = ScenarioModel(load_scenario(base, overrides))
    scenario = built.scenario
    labelled = [built.labelled_policy(label) for label in scenario.policies]
    if policies is not None:
        labelled = [built.prepare_policy(type(policy).__name__, policy) for policy in policies]
    setup = built.setup(run_seed(scenario, replication), replication=replication)
    return Simulation(setup, labelled, scenario.bounds, Recording(**recording))


def simulate(*args, **kwargs):
    """The tables of a timeline made by `build`, with `runs` indexed by policy."""
    simulation = build(*args, **kwargs)
    simulation.run()
    tables = tables_of(simulation)
    return tables | {"runs": tables["runs"].set_index("policy")}


def play(at_rsu, on_board=None, **overrides):
    """The tables of the parked car under a policy made of one or two generator functions."""
    hooks = {"run": at_rsu} | ({"run_vehicle": on_board} if on_board else {})
    policy = type("Own", (Policy,), {name: staticmethod(hook) for name, hook in hooks.items()})
    return simulate(PARKED | EXACT | overrides, policies=[policy()])


# The same under ideal control, whose costs are plain bits over a rate.
IDEAL = PARKED | {"protocol": PARKED["protocol"] | {"control": "ideal"}}


def play_ideal(at_rsu, on_board=None, **overrides):
    """`play`, under ideal control."""
    protocol = overrides.pop("protocol", PARKED["protocol"]) | {"control": "ideal"}
    return play(at_rsu, on_board, protocol=protocol, **overrides)


def data_ns(network):
    """The airtime that a finished network's vehicles counted for their data, both ways."""
    counters = [c for one in network.recorder.visits for c in (one.counters, one.uplink_counters)]
    return sum(one["data_ns"] for one in counters if one is not None)
