from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import netsim
from netsim.base.errors import InputError
from netsim.datasets.writing import write_dataset
from netsim.radio.antennas.codebook import Codebook
from netsim.radio.antennas.measured import Measured
from netsim.radio.antennas.planar import Planar

SECTOR = Path(__file__).parents[1] / "cases/measured-pattern/sector_0.csv"
ARRAY = {"columns": 4, "rows": 2, "element": "3gpp", "levels": 1, "panels_deg": [0, 120]}
ARRAY |= {"phase_error_deg": 0, "amplitude_error_db": 0}
ANGLES_DEG = np.arange(-60, 61, 10)
GAINS_DBI = np.array([12 - abs(ANGLES_DEG - peak) / 4 for peak in range(-50, 61, 10)])


def beams_of(file, **settings):
    return Codebook(Planar(), Measured(file=file, **settings)).vehicle


def test_an_array_measured_in_a_chamber_gives_the_arrays_powers(tmp_path):
    azimuths, elevations = np.meshgrid(np.arange(-180, 181, 2.0), np.arange(-90, 91, 2.0))
    panel = Codebook(Planar(**ARRAY | {"panels_deg": [0]}), Planar()).rsu
    fields = panel.responses(np.radians(azimuths), np.radians(90 - elevations))
    table = {"azimuth_deg": azimuths.ravel(), "zenith_deg": 90 - elevations.ravel()}
    for beam, field in enumerate(fields.T):
        table[f"gain_dbi_{beam}"] = 20 * np.log10(abs(field) + 1e-9)
        table[f"phase_rad_{beam}"] = np.angle(field)
    pd.DataFrame(table).to_parquet(file := tmp_path / "chamber.parquet")
    street = {"duration_s": 0.5, "buildings": "rows", "rsus": [{"downtilt_deg": [10, 25]}]}
    powers_db = []
    for antenna in ARRAY, {"kind": "measured", "file": file, "panels_deg": [0, 120]}:
        scenario = netsim.load_scenario(
            street | {"rsu_antenna": antenna, "vehicle_antenna": antenna}
        )
        write_dataset(scenario, log := tmp_path / f"{len(powers_db)}.parquet")
        powers_db.append(pd.read_parquet(log).filter(like="power_db").to_numpy())
    strong = powers_db[0] > powers_db[0].max(axis=1, keepdims=True) - 20
    assert strong.sum() > 200 and np.percentile(abs(np.subtract(*powers_db))[strong], 99) < 0.3


@pytest.mark.parametrize("form", ["long", "named", "wide", "files", "clockwise", "turn"])
def test_every_form_is_the_same_codebook(form, tmp_path):
    beams, angles_deg = np.meshgrid(range(12), ANGLES_DEG, indexing="ij")
    long = pd.DataFrame({"Beam": beams.ravel(), "Az (deg)": angles_deg.ravel()})
    long["Gain [dBi]"], settings = GAINS_DBI.ravel(), {"clockwise": form == "clockwise"}
    table = {
        "named": long.assign(Beam="s" + long["Beam"].astype(str)),
        "wide": pd.DataFrame(GAINS_DBI.T).add_prefix("gain_dbi_").assign(angle=ANGLES_DEG),
        "clockwise": long.assign(**{"Az (deg)": -long["Az (deg)"]}),
        "turn": long.assign(**{"Az (deg)": long["Az (deg)"] % 360}),
    }.get(form, long)
    table[::-1].to_csv(file := tmp_path / "beams.csv", index=False)
    if form == "files":
        for beam, gains_dbi in enumerate(GAINS_DBI):
            own = {"pan_rad": np.radians([-70, *ANGLES_DEG]), "snr_mean": [None, *gains_dbi + 20]}
            pd.DataFrame(own).to_csv(tmp_path / f"sector_{beam}.csv", index=False)
        file, settings = tmp_path / "sector_*.csv", {"peak_gain_dbi": 12}
    end = beams_of(file, **settings)
    np.testing.assert_allclose(end.gains_db(np.radians(ANGLES_DEG)), GAINS_DBI.T, atol=0.03)
    np.testing.assert_allclose(end.gains_db(np.radians([-61, 61, 180])), 12 - 30, atol=0.01)
    np.testing.assert_allclose(np.degrees(end.azimuth_rad), range(-50, 61, 10), atol=0.1)


def test_what_lies_beyond_a_cut():
    end = beams_of(SECTOR, peak_gain_dbi=15, outside_db=-25, elevation_width_deg=40)
    gains_db = end.gains_db(np.array([0, 0.5, 2, 0]), np.radians([90, 90, 90, 110]))[:, 0]
    assert gains_db == pytest.approx([15, 10, -10, 12], abs=0.01)


def test_a_whole_turn_closes_and_elevations_end(tmp_path):
    rows = [(az, el, 6 * (az == 0)) for az in range(0, 360, 30) for el in (-10, 10)]
    pd.DataFrame(rows, columns=["az", "el", "gain_dbi"]).to_csv(tmp_path / "p.csv", index=False)
    end, halfway_db = beams_of(tmp_path / "p.csv"), 20 * np.log10((1 + 10**0.3) / 2)
    assert end.gains_db(np.radians([-15, 15, 165, 195]))[:, 0] == pytest.approx(
        [halfway_db, halfway_db, 0, 0], abs=0.01
    )
    assert end.gains_db(0, np.radians([79, 101]))[:, 0] == pytest.approx([-24, -24], abs=0.01)


def test_a_sector_sweep_listens_on_the_last_level():
    antenna = {"kind": "measured", "file": [SECTOR] * 3, "peak_gain_dbi": 15}
    keys = {"duration_s": 0.2, "policies": ["wigig_sls"], "bounds": []}
    keys["mobility"] = {"kind": "listed", "vehicles": [{"x_m": 0, "y_m": 15}]}
    results = netsim.run(keys | {"rsu_antenna": antenna | {"beam_levels": [0, 1, 0]}}, jobs=1)
    assert results.summary["throughput_mbps"][0] > 100


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("pan_rad,snr_mean\n0,3\n1,2", "not in dBi. Set `peak_gain_dbi`"),
        ("azimuth_deg,gain_dbi\n-1.5,3\n1.5,2", "seems to be in radians"),
        ("azimuth_rad,gain_dbi\n0,3\n90,2", "line 3: .*is it in degrees"),
        ("azimuth,gain\n0,3\n90,2", "is 'gain' in dB"),
        ("phi,theta,gain_dbi\n0,0,3\n90,0,2", "programs differ on what"),
        ("azimuth,gain_dbi\n0,3\n90,2\n0,1", "two gains at azimuth 0°"),
        ("az,el,gain_dbi\n0,0,3\n90,0,2\n0,10,1\n0,20,1", "several azimuths for each elevation"),
        ("az,gain_dbi_0,gain_dbi_1\n0,3,\n90,2,", "gain_dbi_1 has no gains"),
        ("az,dbi_0,run2\n0,3,1\n90,2,1", "are both 'dbi_0' and 'run2' beams"),
        ("az,gain_dbi,phase\n0,3,0\n90,2,0", "phase_deg or phase_rad"),
        ("az,gain_dbi,level\n0,3,1\n90,2,1", "levels must rise by one from 0"),
        ("x,gain_dbi\n0,3\n90,2", "no column azimuth_deg"),
    ],
)
def test_faults_are_named(text, message, tmp_path):
    (file := tmp_path / "p.csv").write_text(text + "\n")
    with pytest.raises(InputError, match=f"rsu_antenna.file: .*{message}"):
        netsim.load_scenario({"rsu_antenna": {"kind": "measured", "file": file}})
