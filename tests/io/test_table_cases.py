"""Small tables, made up to be like real ones that are easy to misread."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import netsim
from netsim import InputError, load_scenario
from netsim.radio.channels.path_file import read_paths
from netsim.scenario.checks import check_world, first_world
from netsim.scenario.model import ScenarioModel
from netsim.study.runner import Study
from netsim.world.beam_log import read_beam_log

CASES = Path(__file__).parents[1] / "cases"


@pytest.mark.parametrize(
    ("case", "message"),
    [
        ("path-angles-in-radians", "phase_deg, .*arrival_zenith_deg seem to be in radians"),
        ("qd-trace", "is a NIST Q-D channel trace.*a row for each path"),
        ("beams-without-position", "position is missing.*header has point, power_db_1"),
        ("measured-pattern", r"measured pattern \(gain against angle\).*`kind: measured`"),
        ("antenna-per-rsu", "line 3: rsus.0.antenna: .*`rsu_antenna`"),
    ],
)
def test_the_refusal_names_the_cause(case, message):
    with pytest.raises(InputError, match=message):
        check_world(ScenarioModel(load_scenario(CASES / case / "scenario.yaml")))


def test_radians_under_their_own_names_are_the_same_paths(tmp_path):
    folder = CASES / "path-angles-in-radians"
    (tmp_path / "p.csv").write_text((folder / "radians.csv").read_text().replace("_deg", "_rad"))
    ours, good = (read_paths(file).paths for file in (tmp_path / "p.csv", folder / "good.csv"))
    for field in ("gain", "departure", "arrival"):
        np.testing.assert_allclose(ours[field], good[field], rtol=1e-5, atol=1e-12)


def test_deepsense_index():
    log = read_beam_log(CASES / "deepsense-index/scenario1.csv")
    np.testing.assert_allclose(10 ** (log.levels_db / 10), [[0.02, 0.31, 0.05, 0.01]] * 2)
    np.testing.assert_allclose(log.positions_m, [[0, 22.25], [7.17, 22.25]], atol=0.01)
    check_world(ScenarioModel(load_scenario(CASES / "deepsense-index/scenario.yaml")))


@pytest.mark.parametrize(
    ("file", "changes"),
    [("child.yaml", {}), ("scenario.yaml", {"mobility.columns.kind": "agent_type"})],
)
def test_naming_the_kind_column_keeps_the_others(file, changes):
    scenario = load_scenario(CASES / "set-columns-kind-drops-columns" / file, changes)
    tracks = first_world(ScenarioModel(scenario)).tracks
    assert (tracks.kinds, tracks.samples[["x_m", "y_m"]][0].tolist()) == (["truck"], (0, 10))


@pytest.mark.parametrize("name", ["departure_azimuth_deg", "arrival_azimuth_deg"])
def test_one_ends_azimuths_in_radians_are_refused(tmp_path, name):
    folder = CASES / "path-angles-in-radians"
    paths = pd.read_csv(folder / "good.csv")
    paths[name] = np.radians(paths[name])
    paths.to_csv(file := tmp_path / "paths.csv")
    with pytest.raises(netsim.InputError, match=f"{name} is in radians"):
        Study(netsim.load_scenario(folder / "scenario.yaml", {"channel.file": file}))
