"""Scoring a beam log, and replaying it."""

import numpy as np
import pandas as pd
import pytest

import netsim
from netsim.datasets.scoring import evaluate, folds, scores
from netsim.datasets.snapshots import snapshots
from netsim.learning.log_predictors import fixed_beam
from netsim.scenario.model import ScenarioModel
from netsim.world.beam_log import read_beam_log

X_M = np.linspace(-20, 20, 30)
LEVELS_DB = -60 - 3 * np.abs(np.arange(8) - (3.5 + 3 * np.arctan(X_M / 10))[:, None])


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    """Six passes before an RSU, each 1 dB weaker than the last."""
    trips = [
        pd.DataFrame(LEVELS_DB - trip).add_prefix("power_db_").assign(x_m=X_M, y_m=10, trip=trip)
        for trip in range(6)
    ]
    path = tmp_path_factory.mktemp("log") / "log.csv"
    table = pd.concat(trips).assign(rsu_x_m=0, rsu_y_m=0).rename(columns={"trip": "pass"})
    table.to_csv(path, index=False)
    return path


@pytest.fixture(scope="module")
def found(file):
    return evaluate(file)


def test_scores_by_hand():
    levels_db = np.array([[0, -1, -2, -3], [-6, -1, -2, 0], [-3, 0, -1, -2]])
    found = scores(levels_db, np.tile([0, 1, 2], (3, 1)))
    assert found == pytest.approx({"top1_pct": 100 / 3, "top3_pct": 200 / 3, "power_loss_db": 3})


def test_only_the_shuffled_split_divides_a_pass(file):
    log = read_beam_log(file)
    counts = {s: pd.Series(f).groupby(log.passes).nunique() for s, f in folds(log, 0).items()}
    assert (counts["pass"] == 1).all()
    assert (counts["shuffled"] > 1).all()


def test_the_default_learns_a_beam_that_follows_the_bearing(found):
    top1_pct = found.scores.set_index(["predictor", "split"])["top1_pct"]
    assert top1_pct["default"].min() > 85
    assert top1_pct["fixed_beam"].max() < 25


def test_nothing_is_learned_from_noise(tmp_path):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.random((200, 6)), columns=["x_m", "y_m", *"0123"])
    table.rename(columns={n: f"power_{n}" for n in "0123"}).to_parquet(tmp_path / "log.parquet")
    noise = evaluate(tmp_path / "log.parquet")
    assert noise.scores["top1_pct"].max() < 36
    assert "consecutive fifths" in noise.notes[1]


@pytest.mark.parametrize(("passes", "played"), [("held_out", {0, 3}), ("training", {1, 2, 4, 5})])
def test_a_replay_gives_each_beam_its_logged_power(found, passes, played):
    values = {"mobility.passes": passes, "duration_s": 11.6, "rsus.0.azimuth_deg": 200}
    values |= {"channel.step_ms": 50, "channel.median_gain_db": None}
    built = ScenarioModel(netsim.load_scenario(found.replay, values))
    world, radio, seen = built.world(1), built.scenario.radio, set()
    at_half_rows_db = np.insert(LEVELS_DB, range(1, 30), (LEVELS_DB[1:] + LEVELS_DB[:-1]) / 2, 0)
    for snapshot in snapshots(built, world, 1):
        trip = int(world.tracks.names[snapshot.vehicle].split("_")[1])
        step = (snapshot.time_ns - world.tracks.first_ns[snapshot.vehicle]) // 50_000_000
        expected_db = at_half_rows_db[step] - trip + radio.tx_power_dbm - radio.noise_dbm
        np.testing.assert_allclose(snapshot.snr_db, expected_db, atol=1e-3)
        seen.add(trip)
    assert seen == played


def test_policies_run_on_a_replay_and_never_train_on_the_passes_they_are_judged_on(found):
    small = {"duration_s": 3, "replications": 1, "training.duration_s": 12}
    summary = netsim.run(found.replay, overrides=small, jobs=1).summary.set_index("policy")
    assert summary.at["situational", "top1_pct"] > 70
    assert summary.at["exhaustive", "throughput_ratio_pct"] > 90
    for training in ({}, {"overrides": {"mobility.passes": "all"}}):
        with pytest.raises(netsim.InputError, match="must not train"):
            netsim.run(found.replay | {"training": training}, jobs=1)


@pytest.fixture
def evaluate_with(file, tmp_path, monkeypatch):
    """Evaluate the log with some columns replaced, and the cheapest predictor only."""
    monkeypatch.setattr("netsim.datasets.scoring.predictors", lambda *_: {"fixed": fixed_beam})

    def changed(columns):
        pd.read_csv(file).assign(**columns).to_csv(tmp_path / "log.csv", index=False)
        return evaluate(tmp_path / "log.csv")

    return changed


@pytest.mark.parametrize("lengths", [[180], [1, 89, 90], [89, 1, 1, 89]])
def test_a_log_with_no_passes_to_spare_is_replayed_whole(evaluate_with, lengths):
    found = evaluate_with({"pass": np.repeat(range(len(lengths)), lengths)})
    assert "no learned policy" in found.notes[-1]
    results = netsim.run(found.replay, overrides={"duration_s": 1}, replications=1, jobs=1)
    assert results.summary.set_index("policy").at["tracking", "throughput_mbps"] > 0


@pytest.mark.parametrize(
    ("columns", "reason"),
    [
        ({"time_s": np.arange(180) // 10}, "repeats a time"),
        ({"pass": range(180)}, "no pass has two rows"),
        ({"rsu": np.arange(180) // 90}, "several RSUs"),
    ],
)
def test_a_log_that_cannot_be_replayed_gets_the_reason_and_no_scenario(
    evaluate_with, columns, reason
):
    found = evaluate_with(columns)
    assert found.replay is None
    assert reason in found.notes[-1]
