import json
from pathlib import Path

import pytest
from typer.testing import CliRunner

import netsim
from netsim.base.errors import InputError
from netsim.cli import app
from netsim.policies import POLICIES
from netsim.scenario.loading import bundled

MINE = """
from pathlib import Path
from netsim.policies.exhaustive import Exhaustive
Path("ran").touch()
class Mine(Exhaustive): ...
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("mine.py").write_text(MINE)


def command(*words):
    result = CliRunner().invoke(app, words, catch_exceptions=False)
    assert result.exit_code == 0
    return result.output


def check(text, *options):
    Path("s.yaml").write_text(text)
    return command("check", "s.yaml", *options)


@pytest.mark.parametrize(
    "text",
    [
        "policies: [exhaustive, mine.py:Mine]",
        "policies: mine.py:Mine",
        "policies: {'mine.py:Mine': {}}",
        "policies: {file: 'mine:Mine'}",
        "policies: {a: {kind: 'mine.py:Mine'}}\nbaseline: a\nsweep: {policies.a.period_ms: [5, 9]}",
        "extends: base.yaml",
        "channel: {kind: 'mine.py:Mine'}",
        "sweep: {channel: ['mine.py:Mine']}",
        "policies: [aperiodic_rl]\ntraining: {overrides: {channel.kind: 'mine.py:Mine'}}",
    ],
)
def test_python_is_named_and_not_run(text, monkeypatch):
    monkeypatch.syspath_prepend(Path.cwd())
    Path("base.yaml").write_text("policies: [mine.py:Mine]")
    shown = check(text)
    assert ":Mine (" in shown
    assert "--run-python" in shown
    assert not Path("ran").exists()


def test_the_rest_is_checked_without_the_python_and_all_of_it_on_request():
    with pytest.raises(InputError, match="line 2: duraton_s"):
        check("policies: [mine.py:Mine]\nduraton_s: 1")
    with pytest.raises(InputError, match="Did you mean 'period_ms'"):
        check("policies: {'mine.py:Mine': {period: 1}}", "--run-python")


def test_every_sweep_point_is_checked():
    assert "2 points of rsus.0.y_m" in check("sweep: {rsus.0.y_m: [-5, -9]}")
    with pytest.raises(InputError, match=r"y_m=-900: rsus\.0: no served vehicle"):
        check("sweep: {rsus.0.y_m: [-5, -900]}")


def test_it_tells_whether_training_is_needed():
    text = "policies: [aperiodic_rl]\ntraining: {episodes: 2, duration_s: 0.3, seed: 987}"
    assert "needs training: 1 model, 0.6 simulated s" in check(text)
    netsim.train("s.yaml", jobs=1)
    assert "cached" in check(text)


def test_a_learner_needs_a_training_trace_of_its_own():
    for name, y_m in (("a", 0), ("b", 3)):
        Path(f"{name}.csv").write_text(f"id,time,x,y\nv,0,0,{y_m}\nv,1,9,{y_m}\n")
    text = "duration_s: 1\nmobility: {kind: table, file: a.csv}\npolicies: [aperiodic_rl]\n"
    with pytest.raises(InputError, match="must not train on the trace"):
        check(text)
    with pytest.raises(InputError, match=r"b\.csv ends at 2 s"):
        check(text + "training: {trace: b.csv, duration_s: 9}")


def test_a_misplaced_rsu_is_drawn_and_no_plan_is_overwritten():
    Path("results").mkdir()
    Path("results/s-plan.png").write_text("earlier")
    with pytest.raises(InputError, match="inside a building"):
        check("buildings: {kind: rows, gap_m: 0}\nrsus: [{y_m: 12}]", "--plot")
    assert Path("results/s-plan-2.png").read_bytes().startswith(b"\x89PNG")
    with pytest.raises(InputError, match="exists"):
        check("seed: 1", "--out", "results/s-plan.png")
    assert Path("results/s-plan.png").read_text() == "earlier"


def test_list_describes_everything():
    rows = [line.split(maxsplit=1) for line in command("list").splitlines() if line[:1] == " "]
    assert all(len(row) == 2 and "Not usable" not in row[1] for row in rows)
    assert {*bundled(), *POLICIES.built_in, "fcd", "path_table"} <= {row[0] for row in rows}


def test_schema_is_json():
    assert json.loads(command("schema"))["properties"]["duration_s"]["default"] == 10
