"""What must hold of any run."""

import numpy as np
import pandas as pd
import pytest
from timelines import PARKED, STREET, build, data_ns, simulate

from netsim import Policy
from netsim.network.mac.state import DOWNLINK, IDLE, OTHER, PILOT
from netsim.radio.channels.path_loss import PathLoss
from netsim.study.replication import tables_of

CROWDED = {
    "rsus": [{"x_m": -20, "reach_m": 35}, {"x_m": 20, "reach_m": 35}],
    "protocol.tdd": "DDDSU",
    "traffic": {"kind": "poisson", "rate_mbps": 150},
    "scheduler": "proportional_fair",
}
BOTH_WAYS = CROWDED | {
    "traffic": [
        {"kind": "poisson", "rate_mbps": 60, "deadline_ms": 4},
        {"kind": "file_transfers", "files_per_s": 10, "file_mbytes": 0.1},
        {"kind": "sensor_frames", "direction": "up", "period_ms": 9, "frame_kbytes": 20},
        {"kind": "poisson", "direction": "up", "rate_mbps": 5, "deadline_ms": 3},
    ],
    "association": {"kind": "ltm", "error_db": 10, "time_to_trigger_ms": 0},
    "radio.tx_power_dbm": 5,
    "uplink.tx_power_dbm": 10,
}
VARIANTS = {
    "both ways": BOTH_WAYS,
    "configured": BOTH_WAYS | {"uplink.configured_period_ms": 2, "protocol.control": "ideal"},
    "plain": {},
    "shared": {"mode": "shared"},
    "crowded": CROWDED,
    "shannon": {"rate": "shannon"},
}
variants = pytest.mark.parametrize("overrides", VARIANTS.values(), ids=VARIANTS)


@variants
def test_the_ledger_sums_to_the_duration(overrides):
    simulation = build(STREET, overrides, events_until_ns=10**10)
    simulation.run()
    for network in simulation.networks:
        spent_ns, events = network.mac.state.spent_ns, network.recorder.events
        assert spent_ns.min() >= 0
        assert spent_ns.sum() == 10**9 * len(simulation.setup.world.sites)
        # Booked and settled airtime are counted apart; they differ by what runs past the end.
        booked_ns = [
            sum(e.airtime_ns for e in events if t(e)) for t in (lambda e: e.end_ns <= 10**9, bool)
        ]
        assert booked_ns[0] <= spent_ns[:, :3].sum() <= booked_ns[1]
        assert spent_ns[:, 3].sum() == data_ns(network)


def test_a_saturated_oracle_leaves_no_idle_time():
    simulation = build(STREET)
    simulation.run()
    assert simulation.networks[2].mac.state.spent_ns[0, IDLE] == 0


@variants
def test_one_seed_gives_identical_tables(overrides):
    first, second, other = (
        simulate(STREET, overrides | {"seed": s}, sample_ns=10**8) for s in (1, 1, 2)
    )
    for name in first:
        pd.testing.assert_frame_equal(first[name], second[name], check_exact=True)
    assert not first["runs"].equals(other["runs"])


class Wanderer(Policy):
    needs = frozenset({"positions"})

    def run(self, link):
        while True:
            beam = link.codebook.rsu.steer(link.rng.uniform(-1, 1))
            report = yield link.sweep([(beam, 0), (3, 1)])
            link.use(report.best)
            yield link.rsu.next_positions() | link.next_cqi(below_db=5)


@pytest.mark.parametrize("overrides", [{}, CROWDED], ids=["plain", "crowded"])
def test_a_paired_policy_is_the_same_alone_as_with_others(overrides):
    from netsim.policies.exhaustive import Exhaustive
    from netsim.policies.exhaustive_broadcast import ExhaustiveBroadcast

    kinds = Exhaustive, Wanderer, ExhaustiveBroadcast
    together = simulate(STREET, overrides, [kind() for kind in kinds])["runs"]
    for kind in kinds:
        alone = simulate(STREET, overrides | {"bounds": ["oracle"]}, [kind()])["runs"]
        pd.testing.assert_series_equal(alone.iloc[0], together.loc[kind.__name__], check_exact=True)


def each_slot(simulation, look):
    def process():
        while True:
            yield simulation.clock.timeout(125_000)
            for network in simulation.networks:
                look(network, network.mac.state)

    simulation.clock.process(process())
    simulation.run()


@variants
def test_settling_slot_by_slot_equals_settling_in_bulk(overrides):
    bulk, slow = build(STREET, overrides), build(STREET, overrides)
    bulk.run()
    each_slot(slow, lambda *_: None)
    for name, table in tables_of(bulk).items():
        pd.testing.assert_frame_equal(table, tables_of(slow)[name], check_exact=True)


@pytest.mark.parametrize("taken", range(24, 33))
def test_paced_pilots_keep_their_places_when_the_ledger_has_to_grow(taken):
    mac = build(PARKED).networks[0].mac
    for number in range(taken):  # short messages, each of which splits the pilots
        mac.book(0, OTHER, 0, 1000, 10_000 * (1 + number), DOWNLINK, -1, 0)
    assert mac.book(0, PILOT, 0, 100_000, 0, DOWNLINK, -1, 50_000) == (0, 125_000 + 50_000 + 5000)


@pytest.mark.parametrize("variant", ["both ways", "configured"])
def test_the_length_of_channel_blocks_changes_nothing(variant, monkeypatch):
    def tables(steps):
        monkeypatch.setattr(PathLoss, "block_steps", steps)
        return simulate(STREET, VARIANTS[variant] | {"channel": "path_loss"}, sample_ns=10**8)

    whole, cut = tables(2000), tables(7)
    for name, table in whole.items():
        pd.testing.assert_frame_equal(table, cut[name], check_exact=True)
    run, visits = whole["runs"].loc["exhaustive"], whole["vehicles"]
    assert run["handovers"] > 0
    for way in "", "uplink_":
        parts = visits[[f"{way}{part}_bits" for part in ("delivered", "dropped", "queued")]]
        assert (parts.sum(axis=1) == visits[f"{way}offered_bits"]).all()
        assert (parts.sum() > 0).all() and run[f"{way}transmissions_per_block"] > 1


@pytest.mark.parametrize("rate", ["mcs", "shannon"])
def test_no_slot_carries_more_than_its_best_pair_could(rate):
    # With HARQ a block can draw on several slots, and near its threshold it gets through by luck.
    single = {"kind": "mcs", "most_transmissions": 1} if rate == "mcs" else rate
    simulation = build(STREET, {"rate": single, "duration_s": 0.19})
    table, sent, excess = simulation.setup.deployment.mcs_table, {}, []

    def look(network, state):
        step = (network.clock.now_ns - 1) // network.mac.step_ns
        present = network.mac.present
        for ue, counters in zip(state.ues[present], state.counters[present], strict=True):
            bits = int(counters["bits"]) - sent.get((network, ue["vehicle"]), 0)
            sent[network, ue["vehicle"]] = int(counters["bits"])
            if bits:
                snr = float(network.mac.block.channels[ue["link_index"], step]["best_snr"]) * 1.0001
                usable_bps = table.rates_bps[table.thresholds_db <= 10 * np.log10(snr) + 0.6]
                most_bps = usable_bps.max(initial=0) if rate == "mcs" else 400e6 * np.log2(1 + snr)
                excess.append(bits - most_bps * 125e-6)

    each_slot(simulation, look)
    assert len(excess) > 4000
    assert -100 < max(excess) <= 0.5


def test_bounds_lie_above_policies_and_steering_pays():
    class NeverSteers(Policy):
        def run(self, link):
            link.use(link.codebook.pairs()[len(link.codebook.pairs()) // 2])
            yield from ()

    base = {"duration_s": 2, "protocol.control": "ideal"}  # NR's beam recovery would steer for it
    rates = simulate("urban_canyon", base | {"policies": ["exhaustive"]})["runs"]["throughput_mbps"]
    still = simulate("urban_canyon", base | {"bounds": []}, [NeverSteers()])["runs"]
    assert rates["oracle"] > rates["ideal_beam"] > rates["exhaustive"]
    assert rates["exhaustive"] > 2 * still["throughput_mbps"].iloc[0]


def test_halving_the_default_step_moves_throughput_under_one_percent():
    base = {"duration_s": 4, "policies": ["exhaustive", "exhaustive_broadcast"]}
    default = simulate("urban_canyon", base)["runs"]["throughput_mbps"]
    step_ms = build("urban_canyon", base).setup.channel.step_ms
    halved = simulate("urban_canyon", base | {"channel.step_ms": step_ms / 2})["runs"][
        "throughput_mbps"
    ]
    np.testing.assert_allclose(default, halved, rtol=0.01)


@pytest.mark.parametrize(
    "speed_kmh, mbps, stability", [(60, 19.455723, 0.931583), (90, 19.298660, 0.915031)]
)
def test_settings_alone_give_the_beamwidth_papers_exact_row(speed_kmh, mbps, stability):
    policies = {"fixed": {"half_width_deg": 7, "interval_ms": 2000}}
    overrides = {"mobility.speed_kmh": speed_kmh, "duration_s": 120, "policies": policies}
    row = simulate("paper_beamwidth_exact", overrides)["runs"].loc["fixed"]
    assert [row["throughput_mbps"], row["stability_pct"] / 100] == pytest.approx(
        [mbps, stability], rel=1e-6
    )


def test_shared_mode_divides_vehicles_and_turns_the_division():
    def owners(replication):
        # The same seed in both, so that only the division differs.
        simulation = build(STREET, {"mode": "shared", "bounds": []})
        simulation._turns += replication
        simulation.run()
        return tables_of(simulation)["vehicles"].set_index("vehicle")["policy"].sort_index()

    assert build(STREET, {"mode": "shared"}, replication=3).setup.shared_turn == 3
    assert owners(0).index.is_unique
    assert owners(0).nunique() == 2
    assert (owners(0) != owners(1)).all()


def test_in_shared_mode_one_policys_sweeps_cost_the_other():
    def rate_mbps(period_ms):
        overrides = {"mode": "shared", "policies.exhaustive.period_ms": period_ms}
        return simulate(STREET, overrides)["runs"].loc["exhaustive_broadcast", "throughput_mbps"]

    assert rate_mbps(10) < 0.85 * rate_mbps(200)


def test_the_time_series_adds_up_to_the_summary_and_a_warm_up_is_left_out():
    tables = simulate(STREET, {"warmup_s": 0.35}, sample_ns=10**8)
    series = tables["timeseries"].assign(mbit=lambda t: t["throughput_mbps"] * t["served_s"])
    sums = series.groupby("policy")[["mbit", "served_s"]].sum().loc[tables["runs"].index]
    np.testing.assert_allclose(sums["mbit"] / sums["served_s"], tables["runs"]["throughput_mbps"])
    assert series["time_s"].min() > 0.35


def test_a_vehicle_without_a_beam_counts_as_zero():
    row = simulate(PARKED, {"protocol.control": "ideal"}, [Policy()])["runs"].loc["Policy"]
    assert (row["throughput_mbps"], row["outage_pct"], row["served_s"]) == (
        0,
        100,
        pytest.approx(0.2),
    )
