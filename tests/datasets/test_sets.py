"""Set A and Set B in data sets and scores."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Ridge
from sklearn.neighbors import KNeighborsClassifier
from sklearn.tree import DecisionTreeClassifier

import netsim
from netsim import InputError

STREET = {
    "duration_s": 3,
    "replications": 2,
    "mobility": {"length_m": 80, "mix": {"car": 1}},
    "rsu_antenna": {"columns": 8, "rows": 1},
    "vehicle_antenna": {"columns": 2, "rows": 1},
    "channel": {"max_depth": 0},
    "cell": {"ssb_level": 1},
}
TIME = {"set_b": [1, 5], "history": 2, "period_ms": 100, "ahead_ms": [200]}


def stepping(passes=8, seed=0):
    """The best of 8 beams moves on by one each row, and a beam loses 2 dB for each step off it."""
    rng = np.random.default_rng(seed)
    best = np.tile(np.arange(8), passes)
    levels_db = rng.normal(-60, 1, (len(best), 1)) - 2 * np.abs(np.arange(8) - best[:, None])
    places = {"pass": np.arange(len(best)) // 8, "time_s": best / 10, "x_m": best, "y_m": 9}
    return pd.DataFrame(levels_db).add_prefix("power_db_").assign(**places)


def scores(*arguments, **options):
    return netsim.evaluate(*arguments, **options).scores.set_index("predictor")


@pytest.fixture(scope="module")
def swept():
    sweep = {"sweep": {"radio.tx_power_dbm": [10, 20]}}
    return netsim.dataset(STREET, overrides=sweep, **TIME)


def test_features_are_past_reports_and_labels_the_future_truth_of_the_same_point(swept):
    def shifted(stem, beam, rows):
        levels = swept[[f"{stem}_db_{2 * beam}", f"{stem}_db_{2 * beam + 1}"]].max(axis=1)
        return levels.groupby([swept["point"], swept["pass"]]).shift(rows)

    whole = shifted("power", 0, 1).notna() & shifted("power", 0, -2).notna()
    assert whole.equals(swept["best_0"].notna())
    assert 0.5 < whole.mean() < 1
    for column, expected in (
        ("set_b_db_0", shifted("reported", 1, 1)),
        ("set_b_db_3", shifted("reported", 5, 0)),
        ("set_a_db_6", shifted("power", 6, -2)),
    ):
        np.testing.assert_array_equal(swept[column][whole], expected[whole])
    low, high = (one["power_db_3"].to_numpy() for _, one in swept.groupby("radio.tx_power_dbm"))
    np.testing.assert_allclose(high - low, 10, atol=0.01)


def test_angles_and_ssbs_are_those_of_the_beams(swept):
    beams = swept.filter(like="rsu_beam_azimuth").iloc[0].to_numpy()
    np.testing.assert_allclose(np.sin(np.radians(beams)), (np.arange(8) - 3.5) / 4, atol=1e-3)
    narrow = swept.filter(regex="^power_db").to_numpy().argmax(axis=1) // 2
    wide = swept.filter(regex="^ssb_db").to_numpy().argmax(axis=1)
    assert np.mean(narrow // 2 == wide) > 0.8


def test_evaluate_gives_a_model_the_data_sets_features_and_scores_its_labels(swept):
    rows = swept.dropna()
    features, labels = rows.filter(like="set_b_db"), rows.filter(like="set_a_db")
    model = Ridge().fit(features, labels)
    found = netsim.evaluate(swept, estimators={"mine": model}, **TIME)
    mine = found.predictions.query("predictor == 'mine'")
    np.testing.assert_array_equal(mine["row"], rows.index)
    np.testing.assert_array_equal(mine["best_beam"], rows["best_0"])
    np.testing.assert_allclose(mine["predicted_db"], model.predict(features).max(1), atol=1e-3)
    assert "fair only on rows never seen: mine" in found.notes[-1]
    with pytest.raises(InputError, match="other columns"):
        netsim.evaluate(swept, estimators=model, set_b=2)


def test_a_pass_is_held_out_at_all_points_at_once():
    rng = np.random.default_rng(0)
    noise = pd.DataFrame(rng.normal(size=(200, 8))).add_prefix("power_db_")
    noise = noise.assign(x_m=0, y_m=0, **{"pass": np.arange(200) // 10})
    twice = pd.concat([noise.assign(point=0), noise.assign(point=1)])
    found = scores(twice, set_b=4, estimators={"memory": KNeighborsClassifier(1)})
    assert found.at["memory", "top1_pct"] < 40


def test_scores_by_hand(tmp_path):
    def third(features):
        return np.tile(-60.0 - np.abs(np.arange(8) - 2.1), (len(features), 1))

    log = stepping()
    found = netsim.evaluate(log, tmp_path / "out", set_b=[1, 6], estimators=[third])
    table = found.scores.set_index("predictor")
    names = ["top1_pct", "top3_pct", "within_3db_pct", "power_loss_db", "overhead_pct"]
    assert table.loc["third", names].tolist() == pytest.approx([12.5, 37.5, 37.5, 4.5, 25])
    assert table.loc["best_of_set_b", names].tolist() == pytest.approx([25, 75, 75, 2, 25])
    assert table.at["third", "rsrp_error_db"] == pytest.approx((log.power_db_2 + 60.1).abs().mean())
    assert table.at["default", "top1_pct"] > 70
    stored = pd.read_parquet(tmp_path / "out" / "predictions.parquet")
    assert stored.groupby("predictor").size().tolist() == [64] * 4
    confirmed = scores(log, set_b=[1, 6], estimators=[third], confirm=3).loc["third"]
    assert confirmed[["top1_pct", "pilots"]].tolist() == [37.5, 5]


def test_pairs_are_scored_apart_from_transmit_beams():
    found = scores(stepping(), set_b=2, vehicle_beams=2, predict="pair", estimators={
        "last": lambda features: np.full(len(features), 7),
    }).loc["last"]  # fmt: skip
    assert found[["top1_pct", "pair_top1_pct", "pilots"]].tolist() == [25, 12.5, 4]


def test_holding_a_beam_loses_what_the_vehicle_has_moved_and_a_model_does_not():
    found = scores(stepping(), test=stepping(seed=1), estimators=DecisionTreeClassifier(), **TIME)
    assert found.at["hold_best", "power_loss_db"] == pytest.approx(4)
    assert found.at["DecisionTreeClassifier", "top1_pct"] == 100
    assert set(found["split"]) == {"test"}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"set_b": 2, "test": stepping()}, "in the other log too"),
        ({"set_b": 2, "test": stepping(seed=1).drop(columns="power_db_7")}, "other beams"),
        ({"set_b": "ssb"}, "no SSBs"),
        ({"set_b": 2, "ahead_ms": 600}, "16 rows"),
        ({"set_b": 2, "estimators": lambda features: features}, "must give 8 levels"),
        ({"set_b": 2, "estimators": lambda features: features[:, 0]}, "from 0 to 7"),
        ({"estimators": len}, "give set_b"),
        ({"confirm": 2}, "give set_b"),
    ],
)
def test_what_cannot_be_scored_fairly_is_refused(options, message):
    with pytest.raises(InputError, match=message):
        netsim.evaluate(stepping(), **options)


def test_a_sweep_over_codebooks_is_refused():
    with pytest.raises(InputError, match="number of beams"):
        netsim.dataset(STREET, overrides={"sweep": {"rsu_antenna.columns": [4, 8]}})
