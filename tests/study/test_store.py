import json
import signal
import sqlite3

import pytest
from study_kit import PROBE, TINY, assert_same, logged, probe_study, start, wait_until

import netsim
from netsim.study.replication import Run
from netsim.study.results.folders import claim_folder
from netsim.study.results.store import Store

QUICK = {"jobs": 1, "report": False}


def test_a_folder_is_claimed_once(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert [str(claim_folder(None, "a/b")) for _ in "12"] == ["results/a_b", "results/a_b-2"]
    (claim_folder("x/y") / "kept").touch()
    for taken, message in ("x/y", "not empty"), ("x/y/kept", "it is a file"):
        with pytest.raises(netsim.InputError, match=message):
            netsim.run(TINY, taken)


def test_a_run_is_stored_whole_or_not_at_all_and_by_one_command(tmp_path):
    store = Store(tmp_path, {})
    with pytest.raises(netsim.InputError, match="another netsim is writing"):
        Store(tmp_path, {})
    with pytest.raises(ValueError, match="same length"):
        store.add(Run(0, 0), {"runs": [{"a": 1}], "broken": {"a": [1], "b": []}})
    assert not store.finished()
    store.close()


@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGINT])
def test_a_stopped_study_resumes_to_the_same_results(tmp_path, monkeypatch, ending):
    monkeypatch.chdir(tmp_path)
    file = probe_study(tmp_path, replications=4)
    (tmp_path / "hold").touch()
    # A shell's background jobs inherit a deaf ear to Ctrl-C.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    with start("run", file, "--jobs", 1) as command:
        try:
            wait_until(lambda: len(logged(tmp_path)) == 3 or command.poll() is not None)
        finally:
            command.send_signal(ending)
        assert "Traceback" not in command.stderr.read()
    (tmp_path / "hold").unlink()
    out = tmp_path / "results/study"
    with pytest.raises(netsim.InputError, match="unfinished"):
        netsim.load_results(out)
    with pytest.raises(netsim.InputError, match="the scenario's `seed` has changed"):
        netsim.run(file, out, seed=2)
    (tmp_path / "probe.py").write_text(f"{PROBE}\n# edited")
    with pytest.raises(netsim.InputError, match=r"probe\.py has changed"):
        netsim.run(file, out)
    (tmp_path / "probe.py").write_text(PROBE)

    resumed = netsim.run(file, name="study", **QUICK)
    assert resumed.folder.absolute() == out
    assert len(logged(tmp_path)) == 3 + 2
    again = netsim.run(file, name="study", **QUICK)
    assert again.folder.name == "study-2"
    assert_same(resumed, again)


def test_a_full_disk_stops_the_study_and_it_resumes_unless_an_input_changed(tmp_path, monkeypatch):
    trace = tmp_path / "t.csv"
    rows = "time_s,vehicle,x_m,y_m\n0,a,-5,3\n1,a,5,3\n"
    trace.write_text(rows)
    tree = TINY | {"mobility": {"kind": "table", "file": str(trace)}}
    add = Store.add

    def add_then_fill(store, run, tables):
        add(store, run, tables)
        store._db.execute("PRAGMA max_page_count = 1")  # no more than it has

    with (
        monkeypatch.context() as patch,
        pytest.raises(OSError, match=r"out.unfinished.*is full.*resumes") as stop,
    ):
        patch.setattr(Store, "add", add_then_fill)
        netsim.run(tree, tmp_path / "out", **QUICK)
    assert isinstance(stop.value.__cause__, sqlite3.OperationalError)
    trace.write_text(rows.replace("5,3", "6,3"))
    with pytest.raises(netsim.InputError, match=r"t\.csv has changed"):
        netsim.run(tree, tmp_path / "out")
    trace.write_text(rows)
    resumed = netsim.run(tree, tmp_path / "out", **QUICK)
    assert_same(resumed, netsim.run(tree, tmp_path / "whole", **QUICK))


def test_code_edited_during_a_study_stops_it_and_leaves_no_empty_folder(tmp_path):
    def edit(task, done, total):
        if task == "Running":
            (tmp_path / "probe.py").write_text(f"{PROBE}\n# edited")

    with pytest.raises(netsim.InputError, match=r"probe\.py changed while the study ran"):
        netsim.run(probe_study(tmp_path), tmp_path / "out", progress=edit, **QUICK)
    assert not (tmp_path / "out").exists()


def test_newer_or_damaged_results_are_refused(tmp_path):
    provenance = netsim.run(TINY, tmp_path, replications=1, **QUICK).provenance
    (tmp_path / "runs.parquet").write_bytes(b"PAR1")
    with pytest.raises(netsim.InputError, match="damaged"):
        netsim.load_results(tmp_path)
    (tmp_path / "provenance.json").write_text(json.dumps(provenance | {"format_version": 99}))
    with pytest.raises(netsim.InputError, match="upgrade"):
        netsim.load_results(tmp_path)


def test_a_scenario_whose_results_could_not_be_opened_is_refused_before_it_runs(tmp_path):
    trees = {"places": [{"x_m": 1e6 + n / 7, "y_m": 1e6 / 7} for n in range(8000)]}
    with pytest.raises(netsim.InputError, match="as results store it: a scenario is at most"):
        netsim.run(TINY | {"trees": trees}, tmp_path / "out")
    assert not (tmp_path / "out").exists()
