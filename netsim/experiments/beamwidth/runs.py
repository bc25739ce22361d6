"""The beamwidth paper's schemes, trained and judged in `paper_beamwidth`."""

from collections import defaultdict
from typing import Any, NamedTuple

import numpy as np

from netsim.base.units import NS_PER_S
from netsim.network.clock import SAMPLING, Process
from netsim.network.handles.policy import LabelledPolicy, Model
from netsim.network.network import Network
from netsim.network.recorder import Recording
from netsim.network.simulation import Simulation
from netsim.scenario.loading import load_scenario
from netsim.scenario.model import ScenarioModel, run_seed, training_seed
from netsim.study.executors.tasks import Tick
from netsim.study.optimal import solve_optima
from netsim.study.recording.metrics import policy_metrics, throughput_mbps
from netsim.world.tracks import Tracks

Rows = dict[str, list[dict[str, Any]]]

MAIN_KMH, MAIN_DBM, TRIP_KMH = 90, 24, 60
MIXED_KMH = 80, 90, 100, 110  # lane by lane, in the paper's Figures 10 and 11
DEFAULT_EPISODES = 100
_CHECKPOINTS = {1, 2, 5, 10, 20, 50, 100, 200, 500, 1000}
_NO_BEST_PAIRS = Recording(best_pairs=False)

_SECONDS = {"intervals_ms": [1000, 2000, 3000, 4000, 5000]}
_PAPER = {"kind": "aperiodic_rl", "learner": "paper", **_SECONDS}
SCHEMES: dict[str, dict[str, Any]] = {
    "random": {**_PAPER, "learner": "random"},
    "beamwidth_only": {**_PAPER, "intervals_ms": [2000]},
    "interval_only": {**_PAPER, "half_widths_deg": [7]},
    "joint_beta_0": {**_PAPER, "paper": {"beta": 0}},
    "joint_beta_0.7": _PAPER,
    "default_learner": {"kind": "aperiodic_rl", **_SECONDS},
    "optimal": {"kind": "optimal", **_SECONDS},
}
PROPOSED, DEFAULT, OPTIMAL = "joint_beta_0.7", "default_learner", "optimal"
BETAS = {f"joint_beta_{beta:g}": beta for beta in (0, 0.3, 0.7, 0.9)}


class Effort(NamedTuple):
    """How much is simulated."""

    seeds: int
    episodes: int  # of the paper's schemes, at each speed
    long_episodes: int  # of its proposed scheme at MAIN_KMH, for the learning curve and the gap
    replications: int  # for each seed


def _built(seed: int, schemes: dict[str, Any], **changes: Any) -> ScenarioModel:
    given = {"policies": schemes, "seed": seed, "training.seed": seed, **changes}
    return ScenarioModel(load_scenario("paper_beamwidth", given))


def at_speed(
    seed: int, speed_kmh: int, effort: Effort, tick: Tick
) -> tuple[Rows, dict[str, Model]]:
    """Train all schemes side by side at one speed, and judge them on other seeds."""
    is_main, schemes = speed_kmh == MAIN_KMH, dict(SCHEMES)
    if is_main:
        schemes |= {label: {**_PAPER, "paper": {"beta": beta}} for label, beta in BETAS.items()}
    built = _built(seed, schemes, **{"mobility.speed_kmh": speed_kmh})
    ends = {label: effort.episodes for label in schemes if label not in ("random", OPTIMAL)}
    ends[DEFAULT] = DEFAULT_EPISODES
    if is_main:
        ends[PROPOSED] = effort.long_episodes
    learners: dict[str, Any] = {label: built.labelled_policy(label).policy for label in ends}
    for policy in learners.values():
        policy.is_training = True

    rows: Rows = defaultdict(list)
    models, done = {}, 0
    for episode in range(1, max(ends.values()) + 1):
        labelled = [
            LabelledPolicy(k, policy) for k, policy in learners.items() if episode <= ends[k]
        ]
        simulation = Simulation(
            built.setup(training_seed(built.scenario, episode - 1)), labelled, (), _NO_BEST_PAIRS
        )
        simulation.run()
        for (label, policy), network in zip(labelled, simulation.networks, strict=True):
            case = {"scheme": label, "episodes": episode}
            if is_main and label in BETAS:
                rows["training"].append({**case, "throughput_mbps": throughput_mbps(network)})
            if is_main and label in (PROPOSED, DEFAULT) and episode in {*_CHECKPOINTS, ends[label]}:
                judged = _judged(built, {label: policy.fit()}, effort)["runs"]
                rows["curve"] += [{**case, **row} for row in judged]
            if episode == (DEFAULT_EPISODES if label == DEFAULT else effort.episodes):
                models[label] = policy.fit()
        tick((done := done + len(labelled)) / sum(ends.values()))
    judged_ = _judged(built, dict.fromkeys(schemes) | models, effort)
    rows["speeds"], rows["trips"] = judged_["runs"], judged_["trips"]
    return _marked(rows, seed=seed, speed_kmh=speed_kmh), models


def at_power(
    seed: int, power_dbm: int, models: dict[int, dict[str, Model]], effort: Effort, _: Tick
) -> tuple[Rows, None]:
    """Judge the four-speed fleet with `models[speed]`, which were trained at MAIN_DBM."""
    speeds = {f"mobility.vehicles.{lane}.speed_kmh": kmh for lane, kmh in enumerate(MIXED_KMH)}
    built = _built(seed, SCHEMES, **speeds, **{"radio.tx_power_dbm": power_dbm})
    joined: dict[str, Any] = {label: models[MAIN_KMH].get(label) for label in SCHEMES}
    for label, model in joined.items():
        if model and "states" in model:  # speed is part of the state, so the tables do not overlap
            tables = [models[kmh][label] for kmh in MIXED_KMH]
            parts = {k: np.concatenate([t[k] for t in tables]) for k in ("states", "values")}
            joined[label] = model | parts
    rows = {"powers": _judged(built, joined, effort)["runs"]}
    return _marked(rows, seed=seed, power_dbm=power_dbm), None


def _marked(rows: Rows, **case: int) -> Rows:
    return {name: [{**case, **row} for row in table] for name, table in rows.items()}


def _judged(built: ScenarioModel, models: dict[str, Any], effort: Effort) -> Rows:
    """The runs of the schemes in `models`, and in the first of them the nearest lane's trip."""
    rows: Rows = defaultdict(list)
    for replication in range(effort.replications):
        setup = built.setup(run_seed(built.scenario, replication))
        labelled = [built.labelled_policy(label, model) for label, model in models.items()]
        solve_optima(setup, labelled)
        simulation = Simulation(setup, labelled, (), _NO_BEST_PAIRS)
        for network in () if replication else simulation.networks:
            simulation.clock.process(_follow_trip(network, setup.world.tracks, rows["trips"]))
        simulation.run()
        for network in simulation.networks:
            metrics = policy_metrics(simulation, network)
            kept = {name: metrics[name] for name in ("throughput_mbps", "stability_pct")}
            rows["runs"].append({"scheme": network.labels[0], "replication": replication, **kept})
    return rows


def _follow_trip(network: Network, tracks: Tracks, rows: list[dict[str, Any]]) -> Process:
    """A row for each second of the first vehicle, taken just before any search at its end."""
    clock, mac = network.clock, network.mac
    stable_ns, search, earlier_ns = 0, -1, 0
    while True:
        yield clock.at(clock.now_ns + NS_PER_S, SAMPLING)
        ue_index = next((n for n in mac.present if mac.orders[n]["vehicle"] == 0), None)
        if ue_index is None:
            return
        ue, counters = mac.state.ues[ue_index], mac.state.counters[ue_index]
        if counters["intervals"] != search:
            search, earlier_ns = int(counters["intervals"]), stable_ns
        stable_ns = earlier_ns + int(ue["interval_stable_ns"])
        beam = network.deployment.codebook.table.beams[2 * ue["rsu_beam"]]
        pose = tracks.poses(np.array([0]), np.array([clock.now_ns - NS_PER_S // 2]))[0, 0]
        rows.append(
            {
                "scheme": network.labels[0],
                "time_s": clock.now_ns // NS_PER_S,
                "x_m": float(pose["x_m"]),
                "search": search,
                "half_width_deg": round(float(np.degrees(beam["half_width_rad"])), 6),
                "delivered_mbit": int(counters["bits"]) / 1e6,
                "stable_s": stable_ns / NS_PER_S,
            }
        )
