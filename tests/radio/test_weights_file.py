from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.io import savemat

import netsim
from netsim.base.errors import InputError
from netsim.radio.antennas.codebook import Codebook
from netsim.radio.antennas.planar import Planar
from netsim.radio.antennas.weights_file import WeightsFile

PLANAR = Planar(columns=8, rows=2, levels=2)
WEIGHTS = np.array([shape.weights for shape in PLANAR.patterns()])


def as_table(weights):
    beam, row, column = np.indices(weights.shape).reshape(3, -1)
    parts = {"real": weights.real.ravel(), "imag": weights.imag.ravel(), "level": beam // 16}
    return pd.DataFrame({"beam": beam, "row": row, "column": column, **parts})


def test_a_table_of_dft_weights_is_the_built_in_codebook(tmp_path):
    as_table(3 * WEIGHTS.conj())[::-1].to_csv(file := tmp_path / "beams.csv", index=False)
    codebook = Codebook(WeightsFile(file=file, columns=8, conjugate=True), PLANAR)
    ours, built_in = codebook.rsu, codebook.vehicle
    azimuths_rad = np.linspace(-3, 3, 50)
    np.testing.assert_allclose(
        ours.responses(azimuths_rad, 1.4), built_in.responses(azimuths_rad, 1.4), atol=1e-4
    )
    assert ours.level.tolist() == built_in.level.tolist()
    inside = abs(built_in.azimuth_rad) < 1.5  # the rest point outside the visible directions
    np.testing.assert_allclose(ours.azimuth_rad[inside], built_in.azimuth_rad[inside], atol=0.01)
    np.testing.assert_allclose(ours.zenith_rad[inside], built_in.zenith_rad[inside], atol=0.01)
    np.testing.assert_allclose(ours.half_widths_deg, built_in.half_widths_deg, rtol=0.15)


def test_an_array_runs_as_the_same_planar_antenna_does(tmp_path):
    np.save(file := tmp_path / "beams.npy", WEIGHTS[:16].reshape(16, -1))
    antennas = {"columns": 8, "levels": 1}, {"kind": "weights_file", "columns": 8, "file": file}
    # SSBs are chosen by direction, in which the two differ for beams outside the visible ones.
    keys = {"duration_s": 0.2, "protocol": {"control": "ideal"}}
    a, b = (netsim.run(keys | {"rsu_antenna": one}, jobs=1) for one in antennas)
    np.testing.assert_allclose(a.summary.throughput_mbps, b.summary.throughput_mbps, rtol=1e-6)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (np.array([print], object), "cannot read"),
        (WEIGHTS[:, :, :4], r"shape \[beams, 2, 8\]"),
        (WEIGHTS * 0, "beam 0 is all zero"),
        (WEIGHTS * np.nan, "not finite"),
        (np.ones((3000, 16)), "1 to 2048 beams"),
        (as_table(WEIGHTS)[1:], "0 weights for beam 0, row 0, column 0"),
        (as_table(WEIGHTS).assign(level=1), "levels rise by one from 0"),
        (as_table(WEIGHTS).eval("column = column + 1"), "line 9: column must be"),
    ],
)
def test_faults_are_named(tmp_path, content, message):
    if isinstance(content, np.ndarray):
        np.save(file := tmp_path / "beams.npy", content)
    else:
        content.to_csv(file := tmp_path / "beams.csv", index=False)
    with pytest.raises(InputError, match=f"rsu_antenna.file: .*{message}"):
        netsim.load_scenario({"rsu_antenna": {"kind": "weights_file", "columns": 8, "file": file}})


SOME = WEIGHTS[:5] * np.arange(1, 17).reshape(2, 8)


@pytest.mark.parametrize(
    ("array", "settings"),
    [
        (SOME, {}),
        (np.moveaxis(SOME, 0, -1), {}),
        (SOME.reshape(5, 16), {"element_order": "by_row"}),
        (SOME.T.reshape(16, 5), {"element_order": "by_column"}),
    ],
)
def test_a_mat_file_in_each_layout(array, settings, tmp_path):
    savemat(file := tmp_path / "beams.mat", {"fc": 28e9, "W": array, "note": "text"})
    assert (WeightsFile(file=file, columns=8, **settings).beam_weights() == SOME).all()


def test_a_square_mat_file(tmp_path):
    scenario = netsim.load_scenario(Path(__file__).parents[1] / "cases/mat-codebook/scenario.yaml")
    np.testing.assert_allclose(scenario.rsu_antenna.beam_weights()[:, 0], np.fft.fft(np.eye(8)))
    savemat(file := tmp_path / "beams.mat", {"W": (square := WEIGHTS[:8, 0] + 1), "V": square.T})
    antenna = WeightsFile(file=file, columns=8, rows=1, variable="V", beam_axis="last")
    assert (antenna.beam_weights()[:, 0] == square).all()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ({"W": SOME, "V": SOME}, "'W' and 'V' all fit; set `variable`"),
        ({"W": SOME[:, :, :4]}, r"it has 'W' \[5, 2, 4\]"),
        ({"s": {"W": SOME}}, "Outside cells and structs it has none"),
        ({"W": SOME.reshape(5, 16)}, "Set `element_order`"),
        ({"W": np.arange(256.0).reshape(16, 16)}, "Set `beam_axis`"),
        (b"MATLAB 7.3 MAT-file".ljust(512) + b"\x89HDF", "save -v7"),
        (b"MATLAB 5.0 MAT-file, cut short", "is damaged"),
    ],
)
def test_faults_of_a_mat_file_are_named(content, message, tmp_path):
    file = tmp_path / "beams.mat"
    file.write_bytes(content) if isinstance(content, bytes) else savemat(file, content)
    with pytest.raises(InputError, match=f"rsu_antenna.file: .*{message}"):
        netsim.load_scenario({"rsu_antenna": {"kind": "weights_file", "columns": 8, "file": file}})
