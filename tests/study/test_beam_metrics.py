import numpy as np
import pytest
from timelines import PARKED, simulate

from netsim.network.handles.policy import Policy

EXACT = {"cqi.step_db": 0, "cqi.low_db": -100}
EXACT |= {"protocol.gain_error_db": 0, "protocol.pilot_error_db": 0}
# A 12 m truck passes at 20 m/s between the RSU and a parked car, whose only path it cuts.
BLOCKED = PARKED | {
    "duration_s": 2,
    "mobility": {
        "kind": "listed",
        "speed_kmh": 0,
        "vehicles": [{"y_m": 15}, {"x_m": -20, "y_m": 11, "kind": "truck", "speed_kmh": 72}],
    },
    "served": {"kinds": ["car"]},
    "channel": {"kind": "ray_traced", "max_depth": 0},
}


class Ranked(Policy):
    """Uses the pair of one rank, and predicts those of some others."""

    used: int = 0
    predicted: tuple[int, ...] = (0,)

    def run(self, link):
        report = yield link.sweep(link.codebook.pairs(), report=64)
        self.snr_db = report.snr_db
        link.use(report.pairs[self.used])
        link.predict([report.pairs[rank] for rank in self.predicted])


@pytest.mark.parametrize(
    ("ranks", "top1_pct", "topk_pct"), [((0, 5), 100, 100), ((5, 6, 0), 0, 100), ((5, 6), 0, 0)]
)
def test_top_k_asks_whether_the_best_pair_is_among_those_predicted(ranks, top1_pct, topk_pct):
    run = simulate(PARKED, EXACT, [Ranked(predicted=ranks)])["runs"].loc["Ranked"]
    assert (run["top1_pct"], run["topk_pct"]) == (top1_pct, topk_pct)


def test_the_rsrp_gap_is_the_best_level_less_that_in_use():
    run = simulate(PARKED, EXACT | {"warmup_s": 0.05}, [policy := Ranked(used=7)])["runs"]
    gap_db = policy.snr_db[0] - policy.snr_db[7]
    assert gap_db > 3 and run.loc["Ranked", "rsrp_gap_db"] == pytest.approx(gap_db, abs=0.01)


class Few(Policy):
    pairs: int = 16
    period_ms: float = 20
    uses: int = 1

    def run(self, link):
        while True:
            report = yield link.sweep(link.codebook.pairs()[: self.pairs])
            for _ in range(self.uses):
                link.use(report.best)
            yield link.tick(ms=self.period_ms)


@pytest.mark.parametrize(
    ("settings", "reduction_pct"),
    [
        ({"pairs": 64, "period_ms": 200}, 0),
        ({"pairs": 16, "period_ms": 200}, 75),
        ({"pairs": 16, "period_ms": 200, "uses": 9}, 75),
        ({"pairs": 16, "period_ms": 20}, -150),
    ],
)
def test_pilot_reduction_is_the_airtime_saved_against_a_sweep_each_200_ms(settings, reduction_pct):
    run = simulate(PARKED, {"cqi.period_ms": None}, [Few(**settings)])["runs"].loc["Few"]
    assert run["pilot_reduction_pct"] == pytest.approx(reduction_pct, abs=1e-9)


def test_pilot_reduction_counts_cqi_pilots_on_both_sides():
    run = simulate(PARKED)["runs"].loc["exhaustive"]
    assert run["pilot_reduction_pct"] == pytest.approx(0, abs=1e-9)


def test_recovery_from_a_blockage_takes_its_length_and_the_wait_for_a_sweep():
    keys = {"policies.exhaustive.period_ms": 500, "radio.tx_power_dbm": 5}
    runs = simulate(BLOCKED, keys | {"protocol.control": "ideal"})["runs"]
    # The shadow lasts from 0.7 to 1.3 s. The sweep at 1 s finds nothing, and the next is at 1.5 s.
    assert runs.loc["oracle", "blockage_recovery_ms"] == pytest.approx(600, abs=5.1)
    assert runs.loc["exhaustive", "blockage_recovery_ms"] == pytest.approx(802, abs=5.1)
    assert np.allclose(runs["beam_failures_per_s"], 1 / 2)


def test_recovery_by_handover_includes_the_interruption():
    a3 = {"kind": "a3", "error_db": 0, "filter_coefficient": 0, "time_to_trigger_ms": 80}
    overrides = {
        "duration_s": 1.2,
        "protocol.control": "ideal",
        "rsus": [{}, {"y_m": 60, "azimuth_deg": -90}],
        "association": a3 | {"period_ms": 5, "interruption_ms": 50},
    }
    run = simulate(BLOCKED, overrides)["runs"].loc["oracle"]
    assert run["handovers"] == 1 and run["blockage_recovery_ms"] == pytest.approx(131, abs=0.2)
