"""Random valid scenarios, drawn from every part and mode, hold the simulator's invariants."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, reject, settings
from hypothesis import strategies as st
from timelines import data_ns

from netsim import load_scenario
from netsim.base.errors import InputError
from netsim.network.recorder import Recording
from netsim.network.simulation import Simulation
from netsim.scenario.checks import check_world
from netsim.scenario.model import ScenarioModel, run_seed
from netsim.study.replication import tables_of
from netsim.study.training import plan_training, train


def block(kind=None, **keys):
    """A mapping with any of the keys; a list stands for one of its items."""
    optional = {k: st.sampled_from(v) if isinstance(v, list) else v for k, v in keys.items()}
    return st.fixed_dictionaries({"kind": st.just(kind)} if kind else {}, optional=optional)


def one_of(*options):
    """Unlike `st.one_of`, this gives each option the same chance."""
    return st.sampled_from(options).flatmap(lambda option: option)


ROAD = {"length_m": [60, 150], "lanes_per_direction": [1, 2], "two_way": [True, False]}
VEHICLE = block(x_m=st.floats(-40, 40), y_m=[-5, 0, 3], heading_deg=[90, 180], speed_kmh=[0, 300])
PLANAR = block(
    "planar",
    columns=[1, 2, 3, 8],
    rows=[1, 2],
    element=["3gpp"],
    panels_deg=[[0, 180]],
    half_bin_offset=[False],
    levels=[1, 4],
    phase_bits=[0, 1],
)
ANTENNA = one_of(PLANAR, PLANAR, block("gaussian", half_widths_deg=[[30], [20, 90]]))
QUEUE = {"queue_packets": [1, 50], "deadline_ms": [None, 0.1, 20]}
POLICIES = [
    "exhaustive", "exhaustive_broadcast", "fixed", "hierarchical", "tracking", "geometric",
    "bandit", "nr_ssb", "wigig_sls", "aperiodic_rl", "fingerprint", "situational",
]  # fmt: skip
PACKETS = [
    ("constant_rate", {"rate_mbps": [0.01, 900]}),
    ("poisson", {"rate_mbps": [300]}),
    ("file_transfers", {"files_per_s": [80]}),
    ("sensor_frames", {"period_ms": [7]}),
]
FLOW = one_of(*(block(kind, **keys, **QUEUE) for kind, keys in PACKETS))
FLOWS = one_of(st.just([{"kind": "full_buffer"}]), *[st.lists(FLOW, min_size=1, max_size=2)] * 2)
NR = block(
    "mcs",
    table=["256qam"],
    fixed_mcs=[None, 0, 20],
    dmrs_symbols=[0, 4],
    fixed_overhead_pct=[None, 18],
    evm_pct=[0, 8],
    combining=["chase"],
    harq_processes=[1, 32],
    most_transmissions=[1, 16],
    ack_symbols=[0, 200],
    grant_symbols=[0, 200],
    scheduling_slots=[0, 32],
    decode_us=[0, 5000],
)
PARTS = {
    "seed": st.integers(0, 10**6),
    "duration_s": st.sampled_from([0.15, 0.0371, 0.31]),
    "mode": st.sampled_from(["paired", "shared"]),
    "mobility": one_of(
        block("street", **ROAD, mean_gap_m=[8, 60], speed_kmh=[5, 400]),
        block("highway", **ROAD),
        block("loop", **ROAD, fleet=[{"car": 2, "bus": 1}], speed_kmh=[500]),
        block("drops", **ROAD, hold_ms=[5, 33]),
        st.lists(VEHICLE, min_size=1, max_size=4).flatmap(
            lambda given: block("listed", trip_m=[0.001, 1]).map(lambda b: b | {"vehicles": given})
        ),
        st.just({"kind": "table"}),
    ),
    "rsus": st.lists(
        block(
            x_m=st.floats(-25, 25),
            height_m=[1.6, 9],
            azimuth_deg=[-90, 0],
            downtilt_deg=[20, 90],
            reach_m=[15, 40],
        ),
        min_size=1,
        max_size=3,
    ),
    "channel": one_of(
        block(
            "ray_traced",
            max_depth=[0, 1],
            diffraction=[False],
            own_body=[True],
            step_ms=[1, 20],
            max_paths=[1],
            search_ms=[0],
        ),
        block("path_loss", shadowing_db=[6], step_ms=[1, 1000]),
        block("statistical", environment=["highway"], step_ms=[20]),
    ),
    "traffic": st.tuples(FLOWS, one_of(st.just([]), FLOWS, FLOWS)).map(
        lambda ways: ways[0] + [flow | {"direction": "up"} for flow in ways[1]]
    ),
    "uplink": block(
        tx_power_dbm=[-40, 40],
        compensation=[0, 0.5],
        request_period_ms=[0.1, 80],
        configured_period_ms=[0.125, 5],
        configured_symbols=[1, 14],
    ),
    "protocol": block(
        control=["standard", "ideal"],
        special_symbols=[[10, 2, 2], [3, 1, 10]],
        slot_us=[62.5, 1000],
        airtime=["per_link"],
        tdd=["DDDSU", "DU"],
        interference=[False],
        pilot_us=[0, 500],
        pilot_bandwidth_mhz=[None],
        control_mbps=[None, 0.05],
        report_delay_ms=[0, 30],
        report_loss_pct=[0, 90],
        retry_ms=[0],
        switch_delay_ms=[0, 30],
        failure_reports=[1],
    ),
    "policies": st.lists(st.sampled_from(POLICIES), min_size=1, max_size=3, unique=True),
    "rsu_antenna": ANTENNA,
    "vehicle_antenna": ANTENNA,
    "radio": block(carrier_ghz=[60], bandwidth_mhz=[50], tx_power_dbm=[-40, 60]),
    "rate": one_of(NR, NR, st.sampled_from(["mcs", "shannon", "wigig"])),
    "cqi": block(period_ms=[None, 1], step_db=[0, 10], recovery=["ceiling"]),
    "positions": block(period_ms=[7], delay_ms=[0, 500], error_m=[0, 50], connected_pct=[0, 50]),
    "scheduler": st.sampled_from(["round_robin", "proportional_fair"]),
    "association": one_of(
        block("nearest", interruption_ms=[0]),
        block("a3", time_to_trigger_ms=[0], period_ms=[5], error_db=[20], interruption_ms=[0, 9]),
    ),
}
SCENARIOS = st.fixed_dictionaries(
    PARTS,
    optional={
        "warmup_s": st.just(0.02),
        "buildings": st.just({"kind": "rows", "setback_m": 6}),
        "served": st.just({"kinds": ["car"]}),
        "output": block(sample_ms=[None, 3], decisions=[True]),
    },
)


@pytest.fixture(scope="module")
def recordings(tmp_path_factory):
    """Two traces of vehicles that come, turn and go at random times."""
    files = [tmp_path_factory.mktemp("trace") / "trace.csv" for _ in range(2)]
    for seed, file in enumerate(files):
        rng = np.random.default_rng(seed)
        times_s = np.vstack([np.linspace(0, 1, 4), rng.uniform(0, 0.5, (5, 4))])
        x_m, y_m = rng.uniform(-15, 15, (2, 6, 1)) + rng.uniform(-2, 2, (2, 6, 4))
        columns = {"id": np.repeat(range(6), 4), "time": times_s, "x": x_m, "y": y_m}
        pd.DataFrame({k: v.ravel() for k, v in columns.items()}).to_csv(file, index=False)
    return files


def fitted(drawn, recordings):
    """The drawn scenario, changed where one part dictates another."""
    tree = drawn | {"training": {"episodes": 1, "duration_s": 0.4}}
    if tree["mobility"]["kind"] == "table":
        tree["mobility"] = {"kind": "table", "file": recordings[0]}
        tree["training"]["trace"] = recordings[1]
    if tree["mobility"]["kind"] in ("table", "listed"):
        tree["buildings"] = "none"
    if tree["traffic"][-1].get("direction") == "up":
        tree["protocol"] = {"tdd": "DDDSU"} | tree["protocol"]
    if tree["rate"] == "wigig":
        tree["radio"] = tree["radio"] | {"carrier_ghz": 60.48, "bandwidth_mhz": 2160}
    return tree


def finished(built, models, each_slot=False):
    scenario = built.scenario
    labelled = [built.labelled_policy(label, models.get(label)) for label in scenario.policies]
    recording = Recording(scenario.output.sample_ms and 3_000_000, 0, scenario.output.decisions)
    simulation = Simulation(
        built.setup(run_seed(scenario, 0)), labelled, scenario.bounds, recording
    )

    def play_slots():
        while True:
            yield simulation.clock.timeout(scenario.protocol.slot_ns)
            assert all(network.mac.state for network in simulation.networks)

    if each_slot:
        simulation.clock.process(play_slots())
    simulation.run()
    return simulation


@given(tree=SCENARIOS)
@settings(suppress_health_check=list(HealthCheck))
def test_invariants(recordings, tree):
    tree = fitted(tree, recordings)
    try:
        built = ScenarioModel(scenario := load_scenario(tree))
        check_world(built)
        trainings = [plan_training(built, label) for label in scenario.policies]
        models = {
            training_plan.label: train(training_plan).arrays
            for training_plan in trainings
            if training_plan
        }
    except InputError:
        reject()  # a clear refusal of parts that do not go together
    simulation = finished(built, models)
    tables = tables_of(simulation)

    measured_ns = simulation.setup.duration_ns - simulation.setup.warmup_ns
    for network in simulation.networks:
        spent_ns = network.mac.state.spent_ns
        assert spent_ns.min() >= 0
        assert spent_ns[:, 3].sum() == data_ns(network)
        if scenario.protocol.airtime == "per_rsu":
            assert spent_ns.sum() == measured_ns * len(scenario.rsus)

    visits = tables.get("vehicles", pd.DataFrame())
    for way in "", "uplink_":
        if f"{way}offered_bits" in visits:
            parts = visits[[f"{way}{part}_bits" for part in ("delivered", "dropped", "queued")]]
            assert (parts.sum(axis=1) == visits[f"{way}offered_bits"]).all()
            assert (parts >= 0).all(axis=None)
    for column in ("overhead_pct", "outage_pct", "alignment_pct", "stability_pct"):
        assert tables["runs"][column].dropna().between(0, 100 + 1e-9).all(), column
    assert np.isfinite(tables["runs"]["throughput_mbps"].dropna()).all()

    again = tables_of(finished(ScenarioModel(scenario), models, each_slot=True))
    for name, table in tables.items():
        pd.testing.assert_frame_equal(again[name], table, check_exact=True)
