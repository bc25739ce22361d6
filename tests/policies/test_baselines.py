import numpy as np
import pytest
from timelines import PARKED, simulate

import netsim
from netsim import InputError
from netsim.policies.fingerprint import _ranking
from netsim.policies.toolkit import cqi_drop

BASELINES = ["hierarchical", "tracking", "geometric", "fingerprint", "bandit"]
ARRAYS = {"rsu_antenna": {"columns": 16, "rows": 2}, "radio": {"tx_power_dbm": 0}}
# Two cars pass in free space, one on a slanting road, and the RSU faces neither squarely.
PASSING = PARKED | ARRAYS | {
    "duration_s": 2,
    "mobility": {
        "kind": "listed",
        "start_spread_m": 2,
        "vehicles": [{"x_m": -15, "y_m": 10}, {"x_m": 10, "y_m": 25, "heading_deg": 200}],
    },
    "rsus": [{"azimuth_deg": 80, "downtilt_deg": 5}],
    "positions": {"error_m": 0, "heading_error_deg": 0},
    "training": {"episodes": 3, "duration_s": 2.5},
    "policies": BASELINES,
    "bounds": [],
}  # fmt: skip


def summary(scenario, **overrides):
    return netsim.run(scenario, overrides=overrides, jobs=1).summary.set_index("policy")


IDEAL = {"protocol.control": "ideal"}


@pytest.mark.parametrize("control", ["ideal", "standard"])
def test_each_stays_near_the_best_pair_with_a_fraction_of_the_pilots(control):
    rows = summary(PASSING, **{"protocol.control": control})
    assert rows["rsrp_gap_db"].max() < 1
    assert rows["sweep_pilots_per_s"].max() < 256 / 0.2 / 2
    if control == "ideal":  # under NR, a receiver's lasting errors can favour the second best
        assert rows["topk_pct"][["geometric", "fingerprint", "bandit"]].min() > 90


def test_geometry_alone_names_the_best_pair_in_free_space():
    row = summary(PASSING, policies={"geometric": {"probes": 1, "period_ms": 10}}).iloc[0]
    assert row["top1_pct"] > 95


def test_blind_pointing_sends_almost_no_pilots_and_steering_beats_the_codebook():
    blind = {"kind": "geometric", "probes": 0, "period_ms": 20, "loss_db": 20}
    # With NR's measurement errors the old pair can win a sweep, and then another follows.
    rows = summary(PASSING, policies={"grid": blind, "free": blind | {"off_grid": True}}, **IDEAL)
    assert rows["sweeps_per_s"].max() < 3
    assert rows["rsrp_gap_db"]["free"] < 0 < rows["rsrp_gap_db"]["grid"] < 0.5


def test_a_vehicle_with_no_position_is_tracked():
    same = {"period_ms": 50, "loss_db": 4}
    policies = dict.fromkeys(BASELINES[1:], same)
    rows = summary(PASSING, policies=policies, positions={"connected_pct": 0})
    assert rows["throughput_mbps"].nunique() == 1
    assert rows["rsrp_gap_db"].max() < 1


@pytest.mark.parametrize("cqi_ms", [10, None])
def test_positions_that_mislead_do_not_lose_the_link(cqi_ms):
    policies = {name: {"period_ms": 50} for name in BASELINES[2:]}
    policies["blind"] = {"kind": "geometric", "probes": 0, "period_ms": 50}
    wrong = {"error_m": 30, "heading_error_deg": 90}
    keys = {"policies": policies, "positions": wrong, "cqi": {"period_ms": cqi_ms}}
    assert summary(PASSING, **keys, **IDEAL)["rsrp_gap_db"].max() < 3
    assert summary(PASSING, **keys)["link_failures"].max() == 0


@pytest.mark.parametrize("cqi_ms", [10, None])
def test_each_recovers_after_a_truck_has_passed(cqi_ms):
    both = [{"x_m": 8, "y_m": 12}, {"x_m": -8, "y_m": 8, "kind": "truck", "speed_kmh": 70}]
    scenario = PASSING | {
        "mobility": {"kind": "listed", "speed_kmh": 0, "start_spread_m": 1, "vehicles": both},
        "served": {"kinds": ["car"]},
        "channel": {"kind": "ray_traced", "step_ms": 10},
        "cqi": {"period_ms": cqi_ms},
        "duration_s": 2.5,
    }  # fmt: skip
    for _, samples in netsim.run(scenario, jobs=1).timeseries.groupby("policy"):
        assert samples["snr_db"].min() < samples["snr_db"].max() - 15
        assert samples["snr_db"].iloc[-1] > samples["best_snr_db"].iloc[-1] - 1


@pytest.mark.parametrize(
    "antennas",
    [
        {"rsu_antenna": {"kind": "gaussian"}, "vehicle_antenna": {"columns": 1, "rows": 1}},
        {"vehicle_antenna": {"element": "3gpp", "panels_deg": [0, 90, 180, 270]}},
        {"protocol": {"airtime": "per_link"}, "rate": "shannon"},
    ],
)
def test_each_works_with_other_antennas_and_airtime(antennas):
    assert summary(PASSING | antennas)["rsrp_gap_db"].max() < 2.5


def test_a_descent_costs_three_stages_of_sixteen_pilots_and_finds_the_best_pair():
    tables = simulate(PARKED | ARRAYS, {"policies": ["hierarchical"], "duration_s": 0.1} | IDEAL)
    row = tables["runs"].loc["hierarchical"]
    assert row["sweep_pilots_per_s"] * 0.1 == pytest.approx(48)
    assert row["alignment_pct"] > 95


def test_hierarchical_refuses_a_codebook_with_no_wide_beams():
    flat = {"rsu_antenna": {"levels": 1}, "vehicle_antenna": {"levels": 1}}
    with pytest.raises(InputError, match="needs wide beams"):
        simulate(PARKED | flat, {"policies": ["hierarchical"]})


def test_a_fingerprint_covers_a_second_path_before_the_first_one_s_twin():
    clear, blocked = ([7, 8, 3], [1, 0.9, 0.1]), ([3, 7, 8], [1, 0.01, 0.01])
    indices, shares = map(np.array, zip(clear, clear, clear, blocked, strict=True))
    assert _ranking(indices, shares).tolist() == [7, 3, 8]


def test_the_bandit_learns_from_earlier_vehicles():
    def topk_pct(cars):
        vehicles = [{"x_m": -20 - 14 * number, "y_m": 10} for number in range(cars)]
        scenario = PASSING | {
            "mobility": {"kind": "listed", "speed_kmh": 100, "vehicles": vehicles},
            "rsus": [{"reach_m": 22}],
            "duration_s": 1.3 + (cars - 1) / 2,
            "warmup_s": (cars - 1) / 2,
        }
        return summary(scenario, policies={"bandit": {"cell_m": 2, "probes": 2}})["topk_pct"].item()

    assert topk_pct(10) > topk_pct(1) + 10


@pytest.mark.parametrize("control", ["ideal", "standard"])
def test_a_cqi_drop_counts_from_the_new_beam_while_the_old_one_is_still_in_use(control):
    heard_db = []

    class Switch(netsim.Policy):
        def run(self, link):
            report = yield link.sweep(link.codebook.pairs(), report="all")
            # A poor pair, but one on which the next order can still be heard.
            link.use(report.pairs[abs(report.snr_db - report.best_snr_db + 14).argmin()])
            yield link.wait(ms=30)
            link.use(report.best)
            claimed_db = report.best_snr_db + 5  # so that the first true CQI is a drop
            assert link.cqi_db < report.best_snr_db - 10
            heard_db.append((yield cqi_drop(link, claimed_db, 2)) - report.best_snr_db)

    exact = {"protocol.gain_error_db": 0, "protocol.pilot_error_db": 0}
    simulate(PARKED, exact | {"protocol.control": control}, [Switch()])
    assert heard_db == pytest.approx([0], abs=1)
