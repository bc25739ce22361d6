import shutil

import numpy as np
import pandas as pd
import pytest

import netsim
from netsim.base.errors import InputError
from netsim.datasets.scoring import evaluate
from netsim.learning.log_predictors import fixed_beam
from netsim.scenario.model import ScenarioModel
from netsim.study.runner import Study
from netsim.study.tuning import candidates_of
from netsim.world import deepsense
from netsim.world.beam_log import read_beam_log

POWERS = np.random.default_rng(0).uniform(0.01, 1, (30, 4))


@pytest.fixture
def index(tmp_path):
    """Writes three passes of ten samples, with some of the index's columns replaced."""
    (folder := tmp_path / "set/unit").mkdir(parents=True)
    np.savetxt(folder / "site.txt", [60, 10])
    for n, powers in enumerate(POWERS):
        np.savetxt(folder / f"power_{n}.txt", powers)
        np.savetxt(folder / f"car_{n}.txt", [60.0001, 10 + n % 10 * 1e-5])
    columns = {
        "unit1_pwr_60ghz": [f"./unit/power_{n}.txt" for n in range(30)],
        "unit1_loc": "./unit/site.txt",
        "unit2_loc": [f".\\unit\\car_{n}.txt" for n in range(30)],
        "seq_index": np.arange(30) // 10,
    }

    def write(**changes):
        pd.DataFrame(columns | changes).to_csv(file := tmp_path / "set/scenario.csv")
        return file

    return write


def test_an_index_is_read_as_a_log(index):
    log = read_beam_log(index())
    np.testing.assert_allclose(log.levels_db, 10 * np.log10(POWERS))
    np.testing.assert_allclose(log.positions_m[9], [5.02, 11.14], atol=0.01)
    assert (np.bincount(log.passes).tolist(), log.times_s, log.notices) == ([10] * 3, None, ())


def test_calibrated_positions_are_preferred(index):
    log = read_beam_log(index(unit2_loc_cal="unit/car_0.txt"))
    assert not np.ptp(log.positions_m, axis=0).any()
    assert "unit2_loc_cal" in log.notices[0]


def test_time_stamps_are_used_only_if_they_rise(index):
    def read(stamps):
        return read_beam_log(index(**{"time_stamp[UTC]": stamps}))

    clock = "23-59-59", "00-00-00", "00-00-01"
    log = read([f"['{clock[n // 10]}-{n % 10 * 100 + 5}']" for n in range(30)])
    np.testing.assert_allclose(np.diff(log.times_s), 0.1)
    log = read([f"['{clock[n // 10]}']" for n in range(30)])
    assert log.times_s is None
    assert "mobility.sample_ms" in log.notices[0]


def test_a_sample_without_a_file_is_left_out(index):
    assert read_beam_log(index(unit2_loc=["", *["unit/car_0.txt"] * 29])).skipped == 1


@pytest.mark.parametrize("text", ["\ufeff0.1\r\n1\r\n1\r\n1\r\n", "0,1\n1\n1\n1", "0.1, 1, 1, 1"])
def test_a_sample_reads_the_same_however_it_was_saved(index, text):
    (index().parent / "unit/power_0.txt").write_text(text)
    np.testing.assert_allclose(read_beam_log(index()).levels_db[0], [-10, 0, 0, 0])


def test_an_index_cannot_name_files_outside_its_folder(index, tmp_path):
    (tmp_path / "set2").mkdir()
    np.savetxt(outside := tmp_path / "set2/site.txt", [60, 10])
    (tmp_path / "set/link.txt").symlink_to(outside)
    (tmp_path / "set/linked").symlink_to(outside.parent)
    names = "../set2/site.txt", "..\\set2\\site.txt", "link.txt", "linked/site.txt", "../none"
    for name in (*names, str(outside)):
        with pytest.raises(InputError, match=r"line 2: unit1_loc: .* leads out of"):
            read_beam_log(index(unit1_loc=name))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1\n2\n", "holds 2 values.*cut short"),
        ("", "is empty"),
        ("1\n2\nthree\n4", "should hold only numbers"),
        ("1\n" * 40_000, "over 64 kB"),
        (None, "there is no file './unit/power_3.txt'"),
    ],
    ids=lambda text: str(text)[:12],
)
def test_a_bad_sample_is_refused_with_its_line(index, text, message):
    sample = index().parent / "unit/power_3.txt"
    sample.unlink() if text is None else sample.write_text(text)
    with pytest.raises(InputError, match=f"line 5: .*{message}"):
        read_beam_log(index())


def test_the_size_is_limited(index, monkeypatch):
    monkeypatch.setattr(deepsense, "MAX_SAMPLES", 29)
    with pytest.raises(InputError, match="at most 29 samples"):
        read_beam_log(index())


def test_the_saved_replay_needs_none_of_the_sample_files(index, tmp_path, monkeypatch):
    monkeypatch.setattr("netsim.datasets.scoring.predictors", lambda *_: {"fixed": fixed_beam})
    found = evaluate(index())
    found.save(tmp_path / "out")
    log = read_beam_log(index())
    shutil.rmtree(tmp_path / "set")
    copy = read_beam_log(netsim.load_scenario(tmp_path / "out/replay.yaml").mobility.file)
    for field in ("levels_db", "positions_m", "passes", "rsus_m"):
        np.testing.assert_allclose(getattr(copy, field), getattr(log, field), atol=1e-9)


def replay(file, **more):
    log = {"kind": "beam_log", "file": file}
    parts = {"mobility": log, "rsu_antenna": log, "channel": {"kind": "beam_log"}}
    return Study(
        netsim.load_scenario(parts | {"vehicle_antenna": {"columns": 1, "rows": 1}} | more)
    )


def test_a_replay_gives_the_logs_notices(index):
    powers = ["", *(f"unit/power_{n}.txt" for n in range(1, 30))]
    said = replay(index(unit2_loc_cal="unit/car_0.txt", unit1_pwr_60ghz=powers)).notices.sentences
    assert "unit2_loc_cal" in said[0] and "leaves out 1 row" in said[1]


def test_nothing_is_reused_once_a_sample_is_edited(index):
    file = index()
    policies = {"fingerprint": {}, "exhaustive": {"tune": {"period_ms": [20, 40]}}}
    training = {"overrides": {"mobility.passes": "training"}}

    def keys():
        study = replay(file, policies=policies, training=training)
        tuned = candidates_of(ScenarioModel(study.scenario), study.scenario, "exhaustive")
        return study.models(), tuned[0].key, study.identity()

    before = keys()
    assert keys() == before
    np.savetxt(file.parent / "unit/power_12.txt", [1, 2, 3, 4], "%g")
    assert all(old != new for old, new in zip(before, keys(), strict=True))
