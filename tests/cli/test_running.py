import pandas as pd
import pytest
from study_kit import TINY, probe_study
from typer.testing import CliRunner

import netsim
from netsim.cli import app
from netsim.scenario import yaml_tree


def invoke(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


def test_run_prints_a_table_and_writes_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    yaml_tree.write(tmp_path / "s.yaml", TINY | {"policies": {"=1+1": "exhaustive"}})
    done = invoke("run", "s.yaml", "--seed", 5, "--replications", 2, "--trace", "--no-report")
    assert "=1+1" in done.stdout
    assert "results/s" in done.stdout
    for name in "summary", "runs", "vehicles", "timeseries", "events":
        assert set(pd.read_csv(f"results/s/{name}.csv")["policy"]) == {"'=1+1", "oracle"}
    results = netsim.load_results("results/s")
    assert results.summary["policy"][0] == "=1+1"
    assert (results.provenance["seed"], results.scenario["replications"]) == (5, 2)
    with pytest.raises(netsim.InputError, match="not empty"):
        invoke("run", "s.yaml", "--out", "results/s")


def test_train_copies_models_to_a_folder(tmp_path):
    done = invoke("train", probe_study(tmp_path), "--out", tmp_path / "models")
    assert f"probe: {tmp_path}/models/probe.npz (0.2 s simulated" in done.stdout
