import struct
import zlib

import numpy as np
import pytest
from scipy.io import savemat

from netsim import InputError
from netsim.io.mat import mat_array

WEIGHTS = np.arange(8).reshape(2, 4) + 1j
FLAGS, REAL_TYPE, REAL_SIZE, IMAGINARY_TYPE = 145, 176, 180, 248


@pytest.mark.parametrize("options", [{}, {"do_compression": True}, {"format": "4"}])
def test_each_version_reads(options, tmp_path):
    savemat(file := tmp_path / "w.mat", {"a_long_name": WEIGHTS, "n": np.int16(3)}, **options)
    assert np.array_equal(mat_array(file, "a_long_name"), WEIGHTS)
    assert mat_array(file, "n") == 3


@pytest.mark.parametrize("is_compressed", [False, True])
@pytest.mark.parametrize(
    ("array", "at", "value"),
    [
        (WEIGHTS, REAL_TYPE, 0),
        (WEIGHTS, REAL_TYPE + 1, 255),
        (WEIGHTS, IMAGINARY_TYPE, 14),
        (WEIGHTS, REAL_SIZE, 8),
        (WEIGHTS.real, FLAGS, 8),
    ],
)
def test_a_damaged_tag_is_refused_and_does_not_kill_the_process(
    array, at, value, is_compressed, tmp_path
):
    savemat(file := tmp_path / "w.mat", {"W": array})
    content = bytearray(file.read_bytes())
    content[at] = value
    if is_compressed:
        packed = zlib.compress(content[128:])
        content[128:] = struct.pack("<II", 15, len(packed)) + packed
    file.write_bytes(content)
    with pytest.raises(InputError, match="is damaged"):
        mat_array(file, "W")
