"""Numeric arrays from MATLAB's .mat files."""

import struct
import warnings
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from netsim.base.errors import InputError
from netsim.io.formats import refuse_other_format
from netsim.io.known_formats import MAT

_NUMERIC = "double", "single", "int", "uint"
# Of the format's version 5, which -v6 and -v7 write.
_HEADER_BYTES, _COMPRESSED, _IS_COMPLEX = 128, 15, 0x800
_NUMERIC_CLASSES, _NUMERIC_TYPES = range(6, 16), {1, 2, 3, 4, 5, 6, 7, 9, 12, 13}
_MOST_BYTES = 1 << 30


def _with_scipy(read: Callable[[Any, Any], Any], file: Path) -> Any:
    import scipy.io

    refuse_other_format(file, MAT)
    try:
        with file.open("rb") as stream, warnings.catch_warnings(action="error"):
            return read(scipy.io, stream)
    except Exception as error:  # SciPy has no one class for a damaged file
        raise InputError(f"{file} is damaged, or no .mat file: {error}") from error


def mat_shapes(file: Path) -> dict[str, tuple[int, ...]]:
    """The shape of each numeric array, without loading it."""
    found = _with_scipy(lambda io, stream: io.whosmat(stream), file)
    return {name: shape for name, shape, kind in found if kind.startswith(_NUMERIC)}


def mat_array(file: Path, name: str) -> np.ndarray:
    """One of the arrays that `mat_shapes` lists."""

    def read(io: Any, stream: Any) -> np.ndarray:
        if io.matlab.matfile_version(stream)[0] == 1:  # version 4 is read in plain Python
            stream = dict(io.matlab.varmats_from_mat(stream))[name]
            _check_tags(stream.getvalue())
        return io.loadmat(stream, variable_names=[name])[name]

    return _with_scipy(read, file)


def _check_tags(content: bytes) -> None:
    """SciPy's compiled reader looks up a tag's type unchecked, and a wrong one kills the process.

    `content` is a file of one array: its flags, shape and name, then real and imaginary numbers.
    """
    tag = struct.Struct("<II" if content[126:128] == b"IM" else ">II")
    matrix = content[_HEADER_BYTES:]
    if tag.unpack_from(matrix)[0] == _COMPRESSED:
        matrix = zlib.decompressobj().decompress(matrix[tag.size :], _MOST_BYTES)
    flags, at, types = tag.unpack_from(matrix, 2 * tag.size)[0], 3 * tag.size, []
    for _ in range(4 if flags & _IS_COMPLEX else 3):
        if at + tag.size > len(matrix):
            raise ValueError("an array ends too soon")
        word, size = tag.unpack_from(matrix, at)
        types.append(word & 0xFFFF)
        at += tag.size if word >> 16 else tag.size + size + -size % 8  # a small one is in its tag
    if flags & 0xFF not in _NUMERIC_CLASSES or not _NUMERIC_TYPES.issuperset(types[2:]):
        raise ValueError("an array's numbers are of no known type")
