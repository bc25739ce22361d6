"""A log's noise floor is found where there is one, and only there, and is not replayed."""

import numpy as np
import pandas as pd
import pytest

import netsim
from netsim.base.errors import InputError
from netsim.base.units import from_db, to_db
from netsim.datasets import scoring
from netsim.datasets.snapshots import snapshots
from netsim.datasets.writing import write_dataset
from netsim.learning.log_predictors import fixed_beam
from netsim.scenario.model import ScenarioModel
from netsim.scenario.notices import notices_of
from netsim.world.beam_log import read_beam_log
from netsim.world.noise_floor import find_floors_db

X_M = np.linspace(-20, 20, 120)
OFF = 8 * (np.sin(np.arctan(X_M / 10))[:, None] - np.linspace(-0.9, 0.9, 32))
SIGNALS_DB = to_db(np.sinc(OFF) ** 2 / (1 + (X_M[:, None] / 10) ** 2)) - 60
FLOORS_DB = -70 + np.cos(np.arange(32))


def noisy_db(signals_db, floors_db):
    jitter = 1 + 0.01 * np.random.default_rng(0).standard_normal(signals_db.shape)
    return to_db(from_db(signals_db) + from_db(floors_db) * jitter)


@pytest.fixture
def evaluated(tmp_path, monkeypatch):
    monkeypatch.setattr(scoring, "predictors", lambda *_: {"fixed_beam": fixed_beam})

    def of(levels_db):
        table = pd.DataFrame(levels_db).add_prefix("power_db_").assign(x_m=X_M, y_m=10)
        table.to_csv(tmp_path / "log.csv", index=False)
        return scoring.evaluate(tmp_path / "log.csv")

    return of


def replayed(found, **channel):
    """The gain of each row but the last, and the notices."""
    channel = {"kind": "beam_log", "step_ms": 100, "median_gain_db": None} | channel
    built = ScenarioModel(
        netsim.load_scenario(found.replay, {"duration_s": 11.9, "channel": channel})
    )
    world, radio = built.world(1), built.scenario.radio
    snrs_db = np.array([snapshot.snr_db for snapshot in snapshots(built, world, 1)])
    return snrs_db - radio.tx_power_dbm + radio.noise_dbm, notices_of(built.scenario, world)


def test_a_replay_has_the_signal_without_the_floor(evaluated):
    found = evaluated(noisy_db(SIGNALS_DB, FLOORS_DB))
    (gains_db, notices), truth_db = replayed(found), SIGNALS_DB[:-1]
    heard, lost = truth_db > FLOORS_DB - 3, truth_db < FLOORS_DB - 20
    np.testing.assert_allclose(gains_db[heard], truth_db[heard], atol=0.4)
    assert (gains_db - FLOORS_DB)[lost].max() < -12
    assert "noise floor of -70." in notices[0]
    assert any("noise floor of -70." in note for note in found.notes)
    loss = found.scores.iloc[0]
    assert loss["signal_loss_db"] > 2 * loss["power_loss_db"]


def test_the_setting_keeps_the_floor_or_names_it(evaluated):
    found = evaluated(levels_db := to_db(from_db(SIGNALS_DB) + from_db(-70)))
    kept_db, notices = replayed(found, noise_floor_db=None)
    np.testing.assert_allclose(kept_db, levels_db[:-1], atol=1e-3)
    assert not notices
    named_db = replayed(found, noise_floor_db=-70)[0]
    np.testing.assert_allclose(named_db, SIGNALS_DB[:-1].clip(-90), atol=1e-2)
    for wrong, message in (0, "leaves no signal"), ("yes", "should be auto, null, or a number"):
        with pytest.raises(InputError, match=message):
            replayed(found, noise_floor_db=wrong)


@pytest.mark.parametrize("weakest_db", [-np.inf, -70])
def test_a_log_without_noise_replays_unchanged_even_with_blanks(evaluated, weakest_db):
    logged_db = np.where(weakest_db < SIGNALS_DB, SIGNALS_DB, np.nan)
    found = evaluated(logged_db)
    gains_db, notices = replayed(found)
    np.testing.assert_allclose(gains_db, np.fmax(logged_db, np.nanmin(logged_db))[:-1], atol=1e-3)
    assert not notices
    assert "signal_loss_db" not in found.scores


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"channel": "statistical"},
        {"channel": "path_loss", "rsu_antenna": "gaussian"},  # whose side lobe is flat
    ],
)
def test_a_simulated_log_has_no_floor_until_one_is_added(tmp_path, changes):
    values = {"vehicle_antenna": {"columns": 1, "rows": 1}, "policies": ["exhaustive"]} | changes
    write_dataset(netsim.load_scenario("urban_canyon", values), tmp_path / "log.parquet", rows=200)
    log = read_beam_log(tmp_path / "log.parquet")
    assert log.floors_db is None
    floor_db = np.median(log.levels_db.max(axis=1)) - 8
    assert find_floors_db(noisy_db(log.levels_db, floor_db)) == pytest.approx(floor_db, abs=0.5)


@pytest.mark.parametrize(
    "levels_db",
    [
        np.where(abs(OFF) < 2, SIGNALS_DB, -281),
        noisy_db(np.tile(SIGNALS_DB[60].clip(-80), (120, 1)), -90),
        np.where(abs(OFF) < 1, -60, -80) + np.linspace(0, 4, 120)[:, None],
    ],
    ids=["no path", "parked", "a flat side lobe at a steady range"],
)
def test_other_piles_of_weak_levels_are_no_floor(levels_db):
    assert find_floors_db(levels_db) is None


def test_a_beam_that_always_hears_the_car_gets_the_others_floor():
    signals_db = np.column_stack([SIGNALS_DB, np.full(120, -55)])
    assert find_floors_db(noisy_db(signals_db, -70)) == pytest.approx(-70, abs=0.2)
