import shlex
from pathlib import Path

import pytest
from typer.testing import CliRunner

import netsim
from netsim.cli import app
from netsim.testing import check_policy


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def new(*words):
    """The command that `netsim new` suggests, after `netsim run`."""
    output = CliRunner().invoke(app, ["new", *words], catch_exceptions=False).output
    return shlex.split(output.partition("netsim run")[2])


@pytest.mark.parametrize(
    ("name", "target"),
    [
        ("mine", "mine.py:Mine"),
        ("my ideas/fast-scan.py", "my ideas/fast-scan.py:FastScan"),
        ("policy", "policy.py:MyPolicy"),
        ("none", "none.py:MyNone"),
    ],
)
def test_a_new_policy_keeps_the_contract(name, target):
    assert new("policy", name)[2] == str(Path(target))
    assert check_policy(target)["outage_pct"] < 20


def test_a_new_scenario_runs_with_a_new_policy():
    new("policy", "mine")
    file = Path(*new("scenario", "street.v2"))
    assert file.name == "street.v2.yaml"
    file.write_text(file.read_text().replace("# mine:", "mine:"))
    results = netsim.run(file, overrides={"duration_s": 0.3}, replications=1, jobs=1)
    assert results.summary.set_index("policy")["throughput_mbps"]["mine"] > 0


@pytest.mark.parametrize(("kind", "file"), [("policy", "a.py"), ("scenario", "a.yaml")])
def test_no_file_is_overwritten(kind, file):
    Path(file).write_text("precious")
    with pytest.raises(netsim.InputError, match="exists already"):
        new(kind, "a")
    assert Path(file).read_text() == "precious"


@pytest.mark.parametrize("name", ["5g", "netsim", ".", "---"])
def test_a_name_that_cannot_work_is_refused(name):
    with pytest.raises(netsim.InputError):
        new("policy", "--", name)
    assert not list(Path().iterdir())
