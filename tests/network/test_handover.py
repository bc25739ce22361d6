from typing import ClassVar

import numpy as np
import pytest
from timelines import PARKED, simulate

from netsim import load_scenario
from netsim.network.access.association import Association
from netsim.network.simulation import Simulation
from netsim.scenario.model import ScenarioModel

SPEED_MPS, APART_M = 20, 100
# Isotropic antennas in free space, so that a level is −20 lg(distance) and a constant.
DRIVE = PARKED | {
    "duration_s": 4.5,
    "mobility": {"kind": "listed", "speed_kmh": 3.6 * SPEED_MPS, "vehicles": [{"x_m": 10}]},
    "rsus": [{"x_m": 0, "reach_m": 150}, {"x_m": APART_M, "reach_m": 150}],
    "radio": {"tx_power_dbm": 60},
    "rsu_antenna": {"columns": 1, "rows": 1},
    "vehicle_antenna": {"columns": 1, "rows": 1},
    "protocol": {"control": "ideal", "interference": False, "report_loss_pct": 0},
    "association": {"kind": "a3", "error_db": 0, "filter_coefficient": 0, "period_ms": 5},
    "bounds": ["oracle"],
}
MIDWAY = {"mobility.speed_kmh": 0, "mobility.vehicles": [{"x_m": APART_M / 2}]}


def drive(overrides=None, **a3):
    overrides = (overrides or {}) | {f"association.{key}": value for key, value in a3.items()}
    tables = simulate(DRIVE, overrides, events_until_ns=10**11)
    events = tables["events"]
    joins = events[(events["event"] == "join") & (events["policy"] == "oracle")]
    return tables["runs"], joins["rsu"].tolist(), (joins["start_ns"] / 1e9).tolist()


def crossing_s(margin_db):
    x_m = np.linspace(10, 90, 100_000)
    aside_m = np.hypot(5, 5 - 1.6)
    lead_db = 20 * np.log10(np.hypot(x_m, aside_m) / np.hypot(APART_M - x_m, aside_m))
    return (x_m[np.argmax(lead_db > margin_db)] - 10) / SPEED_MPS


@pytest.mark.parametrize(
    ("offset_db", "hysteresis_db", "trigger_ms"), [(0, 0, 0), (2, 1, 160), (-1, 6, 640)]
)
def test_handover_follows_the_entering_condition_by_the_time_to_trigger(
    offset_db, hysteresis_db, trigger_ms
):
    runs, rsus, times_s = drive(
        offset_db=offset_db, hysteresis_db=hysteresis_db, time_to_trigger_ms=trigger_ms
    )
    assert rsus == [0, 1]
    late_s = times_s[1] - crossing_s(offset_db + hysteresis_db) - trigger_ms / 1000
    assert 0 < late_s < 0.007  # a measurement period, the report and the order
    assert (runs["handovers"] == 1).all() and (runs["ping_pongs"] == 0).all()


def test_the_filter_lags_a_ramp_by_its_closed_form():
    # A weight a delays a ramp by (1 − a) / a samples: 15 for k = 16.
    plain_s, filtered_s = (drive(filter_coefficient=k)[2][1] for k in (0, 16))
    assert filtered_s - plain_s == pytest.approx(15 * 0.005, abs=0.0051)


@pytest.mark.parametrize("interruption_ms", [0, 50, 400])
def test_the_interruption_carries_nothing_and_counts_as_outage(interruption_ms):
    run, unbroken = (drive(interruption_ms=ms)[0].loc["oracle"] for ms in (interruption_ms, 0))
    share = interruption_ms / 4500
    assert run["outage_pct"] == pytest.approx(100 * share, abs=0.01)
    assert run["throughput_mbps"] == pytest.approx(
        unbroken["throughput_mbps"] * (1 - share), rel=2e-4
    )


def test_noise_makes_ping_pongs_and_each_remedy_cuts_them():
    eager = {"error_db": 3, "offset_db": 0, "hysteresis_db": 0, "time_to_trigger_ms": 0}
    run = drive(MIDWAY, **eager)[0].loc["oracle"]
    assert run["handovers"] > 50 and run["ping_pongs"] == run["handovers"] - 1
    for remedy in ({"hysteresis_db": 13}, {"time_to_trigger_ms": 40}):
        assert drive(MIDWAY, **eager | remedy)[0]["handovers"].max() < run["handovers"] / 8


def test_a3_joins_the_strongest_where_nearest_joins_the_nearest():
    turned = {"rsu_antenna.element": "3gpp", "rsus.0.azimuth_deg": 180, "rsus.1.azimuth_deg": 180}
    assert drive(turned | {"duration_s": 0.1})[1] == [1]
    assert drive(turned | {"duration_s": 0.1, "association": "nearest"})[1] == [0]


def test_leaving_an_rsus_reach_forces_a_handover():
    _, rsus, times_s = drive({"association": "nearest", "rsus.0.reach_m": 70})
    assert rsus == [0, 1]
    assert times_s[1] == pytest.approx((np.sqrt(70**2 - 5**2) - 10) / SPEED_MPS, abs=0.005)


class Restless(Association):
    def run(self, visit):
        while True:
            yield visit.wait(ms=1100)
            visit.hand_over(1 - visit.rsu)


def test_a_users_association_plugs_in_and_a_slow_return_is_no_ping_pong():
    runs, rsus, _ = drive({"association": f"{__file__}:Restless"})
    assert rsus == [0, 1, 0, 1, 0]
    assert (runs["handovers"] == 4).all() and (runs["ping_pongs"] == 0).all()


def test_an_rsu_out_of_reach_has_no_signal():
    seen = []

    class Asking(Association):
        needs: ClassVar[frozenset[str]] = frozenset({"best_pairs"})

        def run(self, visit):
            yield visit.wait(ms=10)
            seen.extend(map(visit.best_snr_db, (0, 1)))

    scenario = load_scenario(PARKED | {"rsus": [{}, {"x_m": 500}], "bounds": []})
    built = ScenarioModel(scenario.model_copy(update={"association": Asking()}))
    Simulation(built.setup(0), [built.labelled_policy("exhaustive")]).run()
    assert seen[0] > 10 and seen[1] == -200
