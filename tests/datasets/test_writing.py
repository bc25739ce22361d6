import numpy as np
import pandas as pd
import pytest

import netsim
from netsim.datasets.writing import write_dataset
from netsim.world.beam_log import read_beam_log

STREET = {
    "duration_s": 2,
    "replications": 2,
    "mobility": {"length_m": 80, "mix": {"car": 1}},
    "rsu_antenna": {"columns": 4, "rows": 1},
    "vehicle_antenna": {"columns": 1, "rows": 1},
    "channel": {"max_depth": 0},
    "protocol": {"pilot_bandwidth_mhz": None, "gain_error_db": 0, "pilot_error_db": 0},
}


def written(path, **options):
    write_dataset(netsim.load_scenario(STREET), path, **options)
    return pd.read_csv(path) if path.suffix == ".csv" else pd.read_parquet(path)


def test_passes_hold_friis_power_and_reports_within_half_a_step(tmp_path):
    table = written(tmp_path / "log.parquet")
    true_dbm, told_dbm = (table.filter(regex=f"^{s}_db_").to_numpy() for s in ("power", "reported"))
    distance_m = np.hypot(np.hypot(table["true_x_m"], table["true_y_m"] + 5), 5 - 1.6)
    friis_dbm = 15 + 20 * np.log10(299_792_458 / 28e9 / (4 * np.pi * distance_m))
    # The gains of a DFT codebook's beams average to that of one element.
    np.testing.assert_allclose(10 * np.log10((10 ** (true_dbm / 10)).mean(1)), friis_dbm, atol=0.02)
    assert np.abs(told_dbm - true_dbm)[true_dbm > -90].max() <= 0.501
    np.testing.assert_allclose(table.groupby("pass")["time_s"].diff().dropna(), 0.1)
    assert 0.5 < (table["x_m"] - table["true_x_m"]).std() < 1.5


def test_reported_levels_have_the_errors_of_an_nr_receiver(tmp_path):
    scenario = netsim.load_scenario(STREET, {"protocol.pilot_error_db": 2, "cqi.step_db": 0})
    write_dataset(scenario, tmp_path / "log.parquet")
    table = pd.read_parquet(tmp_path / "log.parquet")
    true_dbm, told_dbm = (table.filter(regex=f"^{s}_db_").to_numpy() for s in ("power", "reported"))
    assert (told_dbm - true_dbm)[true_dbm > -80].std() == pytest.approx(2, rel=0.1)


def test_drops_fill_the_rows_asked_for_and_read_back_alike_from_both_formats(tmp_path):
    for name in ("log.csv", "log.parquet"):
        table = written(tmp_path / name, drops=True, rows=70, report=2)
        assert len(table) == table["pass"].nunique() == 70
        assert (table.filter(regex="^reported").notna().sum(axis=1) == 2).all()
    text, binary = (read_beam_log(tmp_path / name) for name in ("log.csv", "log.parquet"))
    np.testing.assert_allclose(text.levels_db, binary.levels_db, atol=1e-4)


@pytest.mark.parametrize(("name", "message"), [("old.csv", "exists"), ("log.xlsx", "must end in")])
def test_a_bad_output_file_is_refused_and_left_alone(tmp_path, name, message):
    (tmp_path / "old.csv").write_text("mine")
    with pytest.raises(netsim.InputError, match=message):
        written(tmp_path / name)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["mine"]
