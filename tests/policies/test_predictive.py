import numpy as np
import pytest
from sklearn.linear_model import Ridge
from sklearn.neighbors import KNeighborsRegressor

import netsim
from netsim import Predictive
from netsim.learning.model_file import read_model

STREET = {
    "duration_s": 1,
    "replications": 1,
    "mobility": {"length_m": 80, "mix": {"car": 1}},
    "radio": {"tx_power_dbm": 5},
    "rsu_antenna": {"columns": 16, "rows": 1},
    "vehicle_antenna": {"columns": 2, "rows": 1},
    "channel": {"max_depth": 0},
    "cell": {"ssb_level": 2},
}
EXACT = {"pilot_bandwidth_mhz": None, "gain_error_db": 0, "pilot_error_db": 0, "report_loss_pct": 0}
PARKED = STREET | {
    "mobility": {"kind": "listed", "vehicles": [{"x_m": 7, "y_m": 15, "speed_kmh": 0}]},
    "protocol": EXACT,
    "vehicle_antenna": {"columns": 2, "rows": 1, "phase_error_deg": 0, "amplitude_error_db": 0},
    "cqi": {"period_ms": None, "low_db": -60},
}


def summary(scenario, policies, **overrides):
    results = netsim.run(scenario, policies=policies, overrides=overrides, jobs=1)
    return results.summary.set_index("policy")


@pytest.mark.parametrize(
    "task",
    [
        {"set_b": 4},
        {"set_b": "ssb", "history": 2},
        {"set_b": [3, 9, 4], "predict": "pair", "history": 2, "ahead_ms": [0, 40]},
    ],
)
def test_a_model_is_given_the_features_of_the_data_set(task):
    seen, instants = [], len(task.get("ahead_ms", [0]))

    def spy(features):
        seen.append(features[0])
        return np.zeros((1, instants), int)

    summary(PARKED, [Predictive(estimator=spy, **task)])
    expected = netsim.dataset(PARKED, **task).dropna().filter(like="set_b_db").iloc[0]
    assert len(seen) in (12, 13)  # one each 80 ms
    np.testing.assert_allclose(seen[-1], expected, atol=1e-4)
    assert expected.nunique() > 2


def test_set_b_its_reports_and_the_confirming_pilots_are_paid():
    def plain(**settings):
        return Predictive(estimator=None, predict="pair", period_ms=100, **settings)

    policies = {"few": plain(set_b=2, confirm=0), "many": plain(set_b=12, confirm=0)}
    policies |= {"sure": plain(set_b=2, confirm=30), "ssb": plain(set_b="ssb", confirm=0)}
    found = summary(PARKED, policies, **{"protocol.control": "ideal"})
    period_us = found.filter(like="overhead_") * 1000  # from % of 100 ms
    pilots = period_us["overhead_pilot_pct"] / 8.929
    assert pilots.loc[list(policies)].tolist() == pytest.approx([4, 24, 34, 0], rel=0.01)
    bits = period_us["overhead_feedback_pct"] * 10  # at 10 Mbit/s
    assert bits[["few", "many", "ssb"]].tolist() == pytest.approx(24 + 7 * np.array([4, 24, 4]))
    assert period_us.at["ssb", "overhead_other_pct"] > 5 * 4 * 4 * 8.9  # bursts, SSBs and symbols


def test_a_prediction_is_used_at_its_instant():
    def alternating(features):
        return np.array([[4, 22]])

    policy = Predictive(
        estimator=alternating, predict="pair", confirm=0, period_ms=100, ahead_ms=[20, 70]
    )
    values = {"output.decisions": True, "protocol.control": "ideal"}
    made = netsim.run(PARKED, policies=[policy], overrides=values, jobs=1).decisions[1:]
    phases_ms = (made["time_s"] * 1000 % 100).round().groupby(made["rsu_beam"]).unique()
    assert phases_ms.map(list).to_dict() == {2: [20], 11: [70]}


def test_models_beat_the_best_of_set_b_and_one_that_netsim_fits_is_stored_as_arrays(tmp_path):
    task, own = {"set_b": "ssb", "confirm": 1}, KNeighborsRegressor()
    log = netsim.dataset(STREET, rows=600, set_b="ssb")
    fitted = KNeighborsRegressor().fit(log.filter(like="set_b_db"), log.filter(like="set_a_db"))
    policies = {
        "named": Predictive(training_sweeps=100, **task),
        "unfitted": {"kind": "predictive", "estimator": own, "training_sweeps": 100, **task},
        "fitted": Predictive(estimator=fitted, **task),
        "none": Predictive(estimator=None, **task),
    }
    rates = summary(STREET, policies)["throughput_mbps"]
    assert rates[["named", "unfitted", "fitted"]].min() > 1.1 * rates["none"]
    assert not hasattr(own, "n_features_in_")
    file = netsim.train(STREET, tmp_path / "m.npz", policies={"named": policies["named"]})["named"]
    assert read_model(file).arrays["0.leaves"].shape[1] == 2 * 16
    stored = {"kind": "predictive", "model": file, **task}
    assert summary(STREET, {"named": stored}).at["named", "throughput_mbps"] == rates["named"]
    with pytest.raises((netsim.InputError, netsim.PolicyError), match="the model is for"):
        summary(STREET, {"named": stored | {"set_b": 4}})


def test_a_live_model_that_has_changed_is_tuned_anew():
    model = Ridge().fit(np.eye(4), np.zeros((4, 16)))
    entry = {"kind": "predictive", "estimator": model, "set_b": 4, "tune": {"confirm": [1, 2]}}
    scenario, best = netsim.load_scenario(PARKED, policies={"mine": entry}), []
    for beam in 0, int(netsim.dataset(PARKED, set_b=4)["best_0"][0]):
        model.intercept_ = np.eye(16)[beam]
        best.append(netsim.run(scenario, jobs=1).tuning["score"].max())
    assert best[1] > 1.5 * best[0]


def test_an_object_of_another_session_is_asked_for_again():
    with pytest.raises(netsim.InputError, match="Ridge was an object of another"):
        summary(PARKED, {"predictive": {"estimator": "__main__.<0123abcd>:Ridge"}})
