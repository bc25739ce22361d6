"""`netsim reproduce validation`: its measures against closed forms, and what it writes."""

import numpy as np
import pandas as pd
import pytest

from netsim.base.errors import InputError
from netsim.base.units import from_db, to_db
from netsim.experiments.validation import figures, propagation, reproduction
from netsim.experiments.validation.drives import Drive, survey, sweep_statistics
from netsim.experiments.validation.scenes import Street
from netsim.experiments.validation.twins import Twin, received
from netsim.world.beam_log import BeamLog


def test_a_link_over_open_ground_has_the_two_ray_models_figures():
    street = Street((0, 0, 10))
    link = street.links(np.array([[60, 0, 1.5]])).iloc[0]
    direct_m, bounced_m = np.hypot(60, [8.5, 11.5])
    sine, root = 11.5 / bounced_m, np.sqrt(5.24 - (60 / bounced_m) ** 2)  # concrete, P.2040
    bounce = ((5.24 * sine - root) / (5.24 * sine + root) * direct_m / bounced_m) ** 2
    assert link["k_db"] == pytest.approx(-to_db(bounce), abs=0.1)
    assert link["loss_db"] == pytest.approx(
        street.free_space_db(direct_m) - to_db(1 + bounce), abs=0.05
    )
    spread_ns = (bounced_m - direct_m) / 0.2998 * np.sqrt(bounce) / (1 + bounce)
    assert link["delay_spread_ns"] == pytest.approx(spread_ns, rel=0.02)


def test_sweep_statistics_by_hand():
    powers = np.ones((100, 100))
    rows, peaks = np.arange(100), np.where(np.arange(100) % 2, 9, 4)
    powers[rows, rows] += peaks
    powers[rows, (rows + 50) % 100] += peaks / 10
    log = BeamLog(np.zeros((100, 2)), to_db(powers), rows * 0, rows * 0, None, None, None, {}, 0)
    assert sweep_statistics(log) == pytest.approx(
        {"peak_side_lobe_db": -10, "gap_to_median_beam_db": 8.495, "median_step_db": 3.01}, abs=0.01
    )


def test_a_survey_recovers_the_beams_and_the_position_error_of_a_simulated_drive():
    passes = np.repeat(np.arange(12), 50)
    places_m = 25 + 1j * np.tile(np.linspace(-18, 18, 50), 12) * (-1) ** passes
    drive = Drive(passes, places_m, places_m, np.full(64, -20), -10)
    errors = {"error_m": 1, "offset_pct": -90, "correlation_s": 2}
    log = received(Twin(np.radians(1.5), None).signal_log(drive, errors), drive)
    assert np.median(from_db(log.levels_db.max(axis=1))) == pytest.approx(0.11, rel=0.02)
    surveyed, beam_rad = survey(log)
    assert np.degrees(beam_rad) == pytest.approx(1.5, rel=0.03)
    assert surveyed.position_errors() == pytest.approx(errors, rel=0.2)


def test_it_runs_without_outside_data_and_says_what_disagrees(tmp_path, monkeypatch):
    for name, few in ("_BLOCKERS", 2), ("_RECEIVERS", 12), ("_DROPS", 12), ("_WALK_M", 40):
        monkeypatch.setattr(propagation, name, few)
    monkeypatch.setattr(figures, "save", lambda _, stem: stem.with_suffix(".png").touch())
    folder, _ = reproduction.reproduce(tmp_path / "out")
    table = pd.read_csv(folder / "figures.csv")
    assert [*table.columns] == ["name", "reference", "ours"]
    ours = table.set_index("name")["ours"]
    assert ours.index.is_unique
    assert ours.isna().tolist() == ours.index.str.startswith("deepsense").tolist()
    assert ours.filter(like="blockage_open_low").between(5, 25).all()
    assert abs(ours["corner_excess_db"]) < 8
    assert 1.7 < ours["in_sight_exponent"] < 2.2
    text = (folder / "README.md").read_text(encoding="utf-8")
    disagrees, agrees = text.partition("## All")[0].split("## What agrees")
    assert "--deepsense FOLDER" in text
    assert ("path-loss exponent: 1.8" in agrees, "K factor, dB: -" in disagrees) == (True, True)


def test_a_folder_without_the_arrays_is_refused_before_any_work(tmp_path):
    with pytest.raises(InputError, match="must hold one scenario1_seq_index"):
        reproduction.reproduce(tmp_path / "out", tmp_path)
    (tmp_path / "scenario1_seq_index_1-9.npy").write_text("text")
    with pytest.raises(InputError, match="scenario1_seq_index_1-9"):
        reproduction.reproduce(tmp_path / "out", tmp_path)
    assert not (tmp_path / "out").exists()
