import numpy as np
import pytest
from timelines import PARKED, build, simulate

from netsim.base.errors import InputError
from netsim.policies.wigig_sls import exchange_us

PARKED_60 = {
    "mobility": PARKED["mobility"],
    "buildings": "none",
    "channel": "path_loss",
    "duration_s": 0.3,
    "vehicle_antenna.columns": 16,
    "protocol.report_loss_pct": 0,
    "cqi.period_ms": None,
    "policies": {"wigig_sls": {}},
}


def events_of(overrides):
    events = simulate("wigig_street", PARKED_60 | overrides, events_until_ns=10**9)["events"]
    return events[events["policy"] == "wigig_sls"]


@pytest.mark.parametrize("pilot_us", [15.909, 8.929])
def test_a_sweep_of_32_and_32_sectors_takes_1_080_ms(pilot_us):
    events = events_of({"protocol.pilot_us": pilot_us})
    starts_ns = events.loc[events["event"] == "pilot", "start_ns"].to_numpy()
    ends_ns = events.loc[events["event"] == "feedback", "end_ns"].to_numpy()
    assert starts_ns.tolist() == [0, 102_400_000, 204_800_000]
    assert (ends_ns - starts_ns).tolist() == [32 * 2 * 15_909 + 61_510] * 3
    assert round(exchange_us(64)) == 1080


def test_each_further_panel_repeats_the_other_ends_sweep():
    events = events_of({"vehicle_antenna.panels_deg": [0, 180], "duration_s": 0.01})
    airtime_ns = events.loc[events["event"].isin(["pilot", "feedback"]), "airtime_ns"].sum()
    assert airtime_ns == (2 * 32 + 64) * 15_909 + 61_510 + 2 * 15_909


def test_on_one_path_the_two_sweeps_find_the_best_of_all_pairs():
    overrides = PARKED_60 | {"warmup_s": 0.01, "protocol.pilot_bandwidth_mhz": None}
    assert simulate("wigig_street", overrides)["runs"].loc["wigig_sls", "alignment_pct"] == 100


def test_frames_too_weak_for_the_control_phy_train_nothing():
    runs = simulate("wigig_street", PARKED_60 | {"radio.tx_power_dbm": -5})["runs"]
    assert runs.loc["wigig_sls", "throughput_mbps"] == 0 < runs.loc["oracle", "throughput_mbps"]


def test_a_failed_beam_is_trained_again_before_the_period_ends():
    moving = {"mobility.speed_kmh": 100, "cqi.period_ms": 10, "duration_s": 1}
    moving |= {"radio.tx_power_dbm": 12, "policies.wigig_sls.period_ms": 5000}
    uses = [
        np.count_nonzero(events_of(moving | {"policies.wigig_sls.on_failure": on}).event == "use")
        for on in (False, True)
    ]
    assert uses == [1, 2]


@pytest.mark.parametrize(
    ("overrides", "reason"),
    [
        ({"rsu_antenna": "gaussian"}, "one element"),
        ({"rsu_antenna.columns": 64}, "64 sectors a panel"),
        ({"protocol.pilot_us": 20}, "15.909 µs"),
    ],
)
def test_what_the_standard_cannot_do_is_refused(overrides, reason):
    with pytest.raises(InputError, match=reason):
        build("wigig_street", overrides)
