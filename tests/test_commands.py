"""The commands' functions, DataFrames in place of files, and running a cell again."""

import shutil

import numpy as np
import pandas as pd
import pytest
from study_kit import TINY, assert_same

import netsim
from netsim import InputError
from netsim.base import frames
from netsim.datasets import scoring

ONCE = TINY | {"replications": 1}


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setattr(frames, "frames_folder", lambda: tmp_path / "cache")
    return tmp_path / "cache"


@pytest.fixture
def trace():
    times_s = np.arange(0, 2, 0.125)
    cars = [
        pd.DataFrame({"id": name, "time_s": times_s, "x_m": x_m + 8 * times_s, "y_m": 2.0})
        for name, x_m in (("a", -20), (7, 5))
    ]
    return pd.concat(cars)


def test_a_frame_is_a_trace_as_its_file_is_and_is_stored(trace, tmp_path, cache):
    trace.to_csv(tmp_path / "trace.csv", index=False)
    filed = netsim.run(ONCE | {"mobility": {"kind": "table", "file": tmp_path / "trace.csv"}})
    indexed = trace.set_index(["id", "time_s"])
    assert_same(
        netsim.run(ONCE, tmp_path / "a", overrides={"mobility": indexed}, report=False), filed
    )
    shutil.rmtree(cache)
    moved = (tmp_path / "a").rename(tmp_path / "b")
    assert_same(netsim.run(netsim.load_results(moved).scenario), filed)
    assert_same(netsim.run(moved / "scenario.yaml", moved, report=False), filed)
    assert netsim.load_scenario(moved / "earlier/1/scenario.yaml").mobility.file.is_file()
    trace["y_m"] = 30.0
    assert not netsim.run(ONCE | {"mobility": trace}).summary.equals(filed.summary)


def test_a_frame_gets_the_checks_of_a_file(trace):
    broken = trace.reset_index(drop=True).astype({"x_m": object})
    broken.loc[2, "x_m"] = "far"
    for frame, message in (
        (broken, r"DataFrame-\w+.parquet, row 3: x_m should be a finite number, not 'far'"),
        (trace.drop(columns="y_m"), "no column"),
        (trace[:0], "no rows"),
        (pd.DataFrame(), "no column"),
        (trace.rename(columns={"y_m": "x_m"}), "two columns"),
    ):
        with pytest.raises(InputError, match=message):
            netsim.run(ONCE | {"mobility": frame})
    learning = {"mobility": trace, "training": {"trace": trace.copy()}, "policies": ["situational"]}
    with pytest.raises(InputError, match="must not train on the trace"):
        netsim.run(ONCE | learning)


def test_a_dataset_is_a_frame_that_scores_as_its_file(tmp_path, monkeypatch, cache, capsys):
    every = scoring.predictors
    monkeypatch.setattr(scoring, "predictors", lambda *given: dict([every(*given).popitem()]))
    scenario = TINY | {"duration_s": 2, "vehicle_antenna": {"columns": 1, "rows": 1}}
    log = netsim.dataset(scenario, rows=np.int64(60))
    written = netsim.dataset(scenario, tmp_path / "log.parquet", rows=60)
    pd.testing.assert_frame_equal(log, pd.read_parquet(written))
    found = netsim.evaluate(log, tmp_path / "scores")
    pd.testing.assert_frame_equal(found.scores, netsim.evaluate(written).scores)
    assert capsys.readouterr() == ("", "")
    shutil.rmtree(cache)
    assert netsim.load_scenario(found.folder / "replay.yaml").mobility.file.is_file()

    assert netsim.dataset(scenario, written.file, rows=30).rows == 30
    assert len(pd.read_parquet(tmp_path / "log.earlier-1.parquet")) == 60
    with pytest.raises(InputError, match="too few"):
        netsim.evaluate(log[:5], found.folder)
    assert (found.folder / "predictors.csv").is_file()
    (tmp_path / "theirs.csv").write_text("kept")
    with pytest.raises(InputError, match="exists"):
        netsim.dataset(scenario, tmp_path / "theirs.csv")
    with pytest.raises(InputError, match="at least 1"):
        netsim.dataset(scenario, rows=0)


def test_running_again_keeps_the_earlier_results_and_never_mixes_them(tmp_path, capsys):
    first = netsim.run(ONCE, tmp_path, seed=1, overrides={"output.trace": True}, report=False)
    (tmp_path / "mine.png").write_text("kept")
    second = netsim.run(ONCE, tmp_path, seed=2, report=False)
    assert "earlier/1" in capsys.readouterr().err
    assert_same(second, netsim.run(ONCE, seed=2))
    assert_same(first, netsim.run(ONCE, seed=1, overrides={"output.trace": True}))
    assert_same(first, netsim.load_results(tmp_path / "earlier/1"))
    assert (tmp_path / "mine.png").is_file()
    assert not (tmp_path / "events.csv").exists()
    with pytest.raises(InputError, match="not empty"):
        netsim.report(first, tmp_path)
    with pytest.raises(InputError, match="not empty"):
        netsim.run(ONCE, tmp_path, rerun=False)


def test_progress_is_a_switch_or_a_callable(capsys):
    heard = []
    netsim.run(ONCE, progress=lambda *told: heard.append(told))
    netsim.run(ONCE, progress=False)
    assert ("Running", 1, 1) in heard
    assert capsys.readouterr() == ("", "")
    netsim.run(ONCE, progress=True)
    assert "Running" in capsys.readouterr().err
    with pytest.raises(InputError, match="True, False or a callable"):
        netsim.run(ONCE, progress="bar")


def test_report_is_a_function_and_a_package():
    import netsim.report.style

    made = netsim.report(netsim.run(ONCE))
    assert set(made.table["Policy"]) == {"often", "seldom", "oracle"}
    assert made.verdict in repr(made)
    assert netsim.report.style.plain("a") == "a"


def test_check_runs_a_files_python_only_if_asked(tmp_path):
    file = netsim.new("scenario", tmp_path / "s")
    (tmp_path / "own.py").write_text("raise ValueError('it ran')")
    file.write_text("policies: [exhaustive, own.py:Own]")
    assert [n.line for n in netsim.check(file).unchecked] == [1]
    assert netsim.check({"extends": file}).scenario is None
    with pytest.raises(InputError, match="it ran"):
        netsim.check(file, run_python=True)


def test_reproduce_refuses_what_it_does_not_know():
    with pytest.raises(InputError, match="Did you mean 'beamwidth'"):
        netsim.reproduce("beamwith")
    with pytest.raises(InputError, match="no option 'city'"):
        netsim.reproduce("beamwidth", city="x")
