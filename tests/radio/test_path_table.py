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
from netsim.radio.channels.path_file import read_paths
from netsim.radio.paths import Sight, angles_rad
from netsim.scenario.checks import first_world
from netsim.scenario.model import ScenarioModel

STREET = {
    "duration_s": 0.2,
    "mobility": {"kind": "listed", "vehicles": [{"x_m": -20}, {"x_m": 30, "y_m": 3}]},
    "rsu_antenna": {"columns": 8},
    "channel": {"vehicles": "opaque"},  # their edges give paths of every phase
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


def in_radians(table, stem):
    return table.assign(**np.radians(table.filter(like=f"{stem}_deg")))


def as_rad(name):
    return name.replace("_deg", "_rad")


def other_end(name):
    end, _, rest = name.partition("_")
    return {"departure": f"arrival_{rest}", "arrival": f"departure_{rest}"}.get(end, name)


def azimuths(table, change):
    return table.assign(**change(table.filter(like="azimuth")))


def along_the_path(table):
    return table.assign(
        arrival_azimuth_deg=(table.arrival_azimuth_deg + 180) % 360,
        arrival_zenith_deg=180 - table.arrival_zenith_deg,
    )


def retyped(table):
    return table.assign(
        vehicle=table.vehicle.mask(table.index % 37 == 0, table.vehicle.str.title())
    )


@pytest.mark.parametrize(
    "change",
    [
        lambda t: in_radians(t, "").rename(columns=as_rad),
        lambda t: t.assign(vehicle=t.vehicle.str.upper()),
        retyped,
    ],
)
def test_radians_and_other_spellings_give_the_same_paths(tmp_path, table, change):
    clean, other = (traced(replaying(tmp_path, t)).found.paths for t in (table, change(table)))
    for field in ("link", "gain", "delay_s", "departure", "arrival"):
        np.testing.assert_allclose(other[field], clean[field], rtol=1e-5, atol=1e-12)


def test_names_that_the_traffic_tells_apart_stay_apart(tmp_path, table):
    table.assign(vehicle=table.vehicle.map({"car_0": "a", "car_1": "A"})).to_csv(tmp_path / "p.csv")
    stored = read_paths(tmp_path / "p.csv", frozenset({"a"}))
    assert not stored.twins
    assert [stored.snapshots(0, name)["place_m"][0].real for name in "aA"] == [-20, 30]


def test_direct_paths_with_phases_near_zero_are_not_taken_for_radians(tmp_path, table):
    traced(replaying(tmp_path, table.assign(phase_deg=1e-5)))
    traced(replaying(tmp_path, table.drop_duplicates(["time_s", "vehicle"]).assign(phase_deg=3)))


def test_notices_count_respelt_vehicles_and_dropped_paths(tmp_path, table):
    def notices(frame):
        return netsim.load_scenario(replaying(tmp_path, frame)).channel.notices(np.empty((0, 3)))

    assert notices(table) == []
    respelt, trimmed = notices(pd.concat([retyped(table), *[table[1:2]] * 300]))
    assert "spells 2 of its vehicles in several ways, such as 'car_0' and 'Car_0'" in respelt
    assert "over 256 paths in 1 of its snapshots" in trimmed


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
        (lambda t: t.assign(arrival_zenith_deg=-5), "line 2: arrival_zenith_deg must.*elevation"),
        (lambda t: t.drop(columns=["delay_s", "phase_deg"]), "no column 'delay_s', 'phase_deg'"),
        (lambda t: pd.concat([t, t.assign(phase_deg=np.pi)]), ": phase_deg seems to be in radians"),
        (lambda t: in_radians(t, "arrival_zenith"), ": arrival_zenith_deg seems to be in radians"),
        (lambda t: in_radians(t, "azimuth"), "departure_azimuth_deg, arrival_azimuth_deg seem"),
        (lambda t: t.rename(columns=as_rad), "line 2: .*_rad must be from"),
        (lambda t: t.rename(columns=other_end), "departure and arrival are swapped"),
        (lambda t: azimuths(t, lambda deg: 90 - deg), "clockwise from north"),
        (lambda t: azimuths(t, lambda deg: -deg), r"clockwise from \+x;"),
        (along_the_path, "arrival angles point along the path"),
        (lambda t: pd.concat([t, t.assign(vehicle=t.vehicle.str.upper())]), "one vehicle\\?"),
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
