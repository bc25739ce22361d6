"""Numeric arrays from MATLAB's .mat files."""

import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from netsim.base.errors import InputError
from netsim.io.formats import refuse_other_format
from netsim.io.known_formats import MAT

_NUMERIC = "double", "single", "int", "uint"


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
    return _with_scipy(lambda io, stream: io.loadmat(stream, variable_names=[name])[name], file)
