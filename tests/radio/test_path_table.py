import os
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import netsim
from netsim.base.errors import InputError
from netsim.base.units import LIGHT_MPS
from netsim.radio.block import ChannelSampler
from netsim.radio.paths import Sight, angles_rad
from netsim.scenario.checks import first_world
from netsim.scenario.model import ScenarioModel

STREET = {
    "duration_s": 0.2,
    "mobility": {"kind": "listed", "vehicles": [{"x_m": -20}, {"x_m": 30, "y_m": 3}]},
    "rsu_antenna": {"columns": 8},
}


def traced(scenario):
    built = ScenarioModel(netsim.load_scenario(scenario))
    parts = built.scenario.channel, built.scenario.radio, built.deployment.codebook
    return ChannelSampler(first_world(built), *parts, 0).block(0, 40).traced[0]


@pytest.fixture(scope="module")
def table():
    """What netsim's own tracer finds, in the table's format."""
    stretch, (paths, _) = traced(STREET)
    vehicle, step = np.divmod(paths["link"], 40)
    columns = {
        "time_s": step * 0.005,
        "vehicle": [f"car_{number}" for number in vehicle],
        "x_m": stretch.antennas_m[vehicle, step, 0],
        "y_m": stretch.antennas_m[vehicle, step, 1],
        "delay_s": paths["delay_s"],
        "gain_db": 20 * np.log10(abs(paths["gain"])),
        "phase_deg": np.angle(paths["gain"], deg=True),
    }
    for end in ("departure", "arrival"):
        angles_deg = np.degrees(angles_rad(paths[end].astype(float)))
        columns[f"{end}_azimuth_deg"], columns[f"{end}_zenith_deg"] = angles_deg
    return pd.DataFrame(columns)


def replaying(folder, frame, **settings):
    frame.to_csv(file := folder / "paths.csv", index=False)
    return STREET | {"channel": {"kind": "path_table", "file": file, **settings}}


def test_a_replay_gives_the_results_of_the_tracer_that_made_it(tmp_path, table):
    shuffled = table.sample(frac=1, random_state=1)
    ours, replayed = (netsim.run(s, jobs=1) for s in (STREET, replaying(tmp_path, shuffled)))
    for column in ("best_snr_db", "throughput_mbps", "blocked"):
        np.testing.assert_allclose(replayed.timeseries[column], ours.timeseries[column], rtol=1e-4)


def test_between_snapshots_the_delay_follows_the_vehicle(tmp_path, table):
    stretch, (paths, sight) = traced(replaying(tmp_path, table[table.time_s == 0.1]))
    first = paths[np.unique(paths["link"], return_index=True)[1]]
    distances_m = stretch.direct_paths()[1]
    assert np.ptp(distances_m[:40]) > 2
    np.testing.assert_allclose(first["delay_s"] * LIGHT_MPS, distances_m, atol=0.01)
    assert (sight == Sight.CLEAR).all()


def test_a_row_without_a_gain_is_an_outage(tmp_path, table):
    frame = table.assign(gain_db=table.gain_db.where(table.vehicle == "car_0"))
    vehicles = netsim.run(replaying(tmp_path, frame), jobs=1).vehicles.query("policy == 'oracle'")
    assert vehicles.outage_pct.tolist() == [0, 100]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda t: t[t.time_s < 0.05], "within channel.max_age_ms of 0.15 s"),
        (lambda t: t[t.vehicle == "car_0"], "no rows for RSU 0 and 'car_1'"),
        (lambda t: t.assign(vehicle="x"), "names such as 'car_0'"),
        (lambda t: t.assign(rsu=1), "numbered from 0"),
        (lambda t: t.assign(x_m=t.x_m + 5), "traced for other traffic"),
        (lambda t: t.assign(delay_s=t.delay_s * 1e9), "line 2: delay_s must be from 0"),
        (lambda t: t.assign(gain_db=-t.gain_db), "line 2: gain_db must be"),
        (lambda t: t.assign(arrival_zenith_deg=-5), "line 2: arrival_zenith_deg must be"),
    ],
)
def test_faults_are_named(tmp_path, table, change, message):
    with pytest.raises(InputError, match=message):
        traced(replaying(tmp_path, change(table)))


def test_the_sionna_example(tmp_path):
    python = os.environ.get("SIONNA_PYTHON") or (find_spec("sionna") and sys.executable)
    if not python:
        pytest.skip("needs sionna-rt, here or in the interpreter that SIONNA_PYTHON names")
    shutil.copytree(Path(__file__).parents[2] / "docs/examples/sionna", tmp_path / "example")
    command = python, "export_paths.py", "tracks.csv", "paths.csv"
    subprocess.run(command, cwd=tmp_path / "example", check=True)
    file = tmp_path / "example/scenario.yaml"
    assert netsim.run(file, jobs=1).summary.outage_pct.max() < 5
    # The direct path is the same in any street, so both tracers must agree on it.
    theirs = traced(file).found.paths[0]
    ours = traced(netsim.load_scenario(file, {"channel": "ray_traced"})).found.paths
    ours = ours[(ours["link"] == 0) & (ours["events"] == 0)][0]
    for field in ("gain", "delay_s", "departure", "arrival"):
        np.testing.assert_allclose(theirs[field], ours[field], rtol=1e-3)
