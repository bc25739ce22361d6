from pathlib import Path

import pytest
from traffic_kit import CASES, read
from typer.testing import CliRunner

import netsim
from netsim.cli import app
from netsim.scenario.loading import bundled
from netsim.study.runner import Study
from netsim.world.mobility.fcd import Fcd
from netsim.world.mobility.scripted import Listed

MESO, SAID = CASES / "meso-fcd/scenario.yaml", "Speeds and positions disagree"


@pytest.mark.parametrize("name", bundled())
def test_bundled_scenarios_have_none(name):
    assert read(name).notices == ""


def test_each_place_says_it_once(tmp_path):
    out = tmp_path / "out"
    cheap = "--set", "channel=path_loss", "--set", "duration_s=0.1"
    for words in ("check", MESO, *cheap), ("run", MESO, *cheap, "--jobs", 1, "--out", out):
        result = CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False)
        assert (result.exit_code, result.output.count(SAID)) == (0, 1)
    assert result.output.index(SAID) < result.output.index("Running")
    results = netsim.load_results(out)
    assert len(results.notices) == repr(results).count(SAID) == 1
    assert (out / "report.html").read_text(encoding="utf-8").count(SAID) == 1


def test_results_from_before_notices_have_none():
    assert netsim.load_results(Path(__file__).parents[1] / "released/results_1").notices == []


def test_a_sweep_says_it_for_the_first_point_that_has_it():
    cars = [[{"x_m": 0, "y_m": y_m} for y_m in some] for some in ([20], [50], [45, 55])]
    scenario = CASES / "car-inside-building/scenario.yaml"
    study = Study(netsim.load_scenario(scenario, {"sweep": {"mobility.vehicles": cars}}))
    (notice,) = [one for one in study.notices.sentences if "inside" in one]
    assert notice.startswith("At mobility.vehicles") and "1 vehicle" in notice


def test_an_antenna_above_the_roof_is_not_inside():
    low = read(CASES / "car-inside-building/scenario.yaml", {"buildings.height_m": 1})
    assert "inside" not in low.notices


def test_a_parts_own_notices_are_cleaned_and_checked(monkeypatch):
    scenario = {"mobility": {"kind": "listed", "vehicles": [{"x_m": 0, "y_m": 9}]}}
    monkeypatch.setattr(Listed, "notices", lambda *_: ["Odd\x1b[2J."] * 2)
    assert read(scenario).notices == "Odd [2J."
    monkeypatch.setattr(Listed, "notices", lambda *_: "Odd.")
    with pytest.raises(netsim.InputError, match="list of sentences"):
        read(scenario)


def test_they_read_no_trace_again(monkeypatch):
    before = read(MESO).notices
    monkeypatch.setattr(Fcd, "batches", None)
    assert read(MESO).notices == before


def test_a_training_trace_has_its_own(tmp_path):
    for name, kind, speed_mps in ("test", "car", 9), ("train", "rover", 14):
        rows = (f"a,{t},{speed_mps * t},9,{kind}" for t in range(9))
        (tmp_path / f"{name}.csv").write_text("\n".join(["id,time,x,y,type", *rows]))
    scenario = {
        "duration_s": 2,
        "mobility": {"kind": "table", "file": tmp_path / "test.csv"},
        "training": {"trace": tmp_path / "train.csv"},
        "policies": ["fingerprint", "situational"],
    }
    (notice,) = Study(netsim.load_scenario(scenario)).notices.sentences
    assert notice.startswith("In training: ") and "'rover'" in notice
