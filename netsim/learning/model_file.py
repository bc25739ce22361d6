"""Trained models on disk: a NumPy `.npz` of plain arrays and one JSON header. No pickle."""

import json
import zipfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from netsim.base.errors import InputError
from netsim.base.files import written_whole

FORMAT_VERSION = 1
MAX_BYTES = 4 << 30
_HEADER, _PREFIX = "header", "model."


@dataclass(frozen=True)
class TrainedModel:
    """A policy's arrays, and what training it took."""

    arrays: dict[str, np.ndarray]  # what the policy's `fit` returned
    facts: dict[str, Any]  # about its training; stored as JSON


def write_model(path: Path, model: TrainedModel) -> None:
    """Store a model. Raises ValueError for arrays of Python objects."""
    header = np.array(json.dumps({"format_version": FORMAT_VERSION, **model.facts}))
    arrays: dict[str, Any] = {_PREFIX + name: array for name, array in model.arrays.items()}
    with written_whole(path) as draft, draft.open("wb") as file:
        np.savez(file, allow_pickle=False, **{_HEADER: header}, **arrays)


def read_model(path: Path) -> TrainedModel:
    """Open a stored model; its arrays are read-only."""
    try:
        with zipfile.ZipFile(path) as archive, np.load(path, allow_pickle=False) as file:
            if sum(member.file_size for member in archive.infolist()) > MAX_BYTES:
                raise ValueError(f"it unpacks to over {MAX_BYTES >> 30} GB")
            facts = json.loads(str(file[_HEADER]))
            version = facts.pop("format_version")
            if version > FORMAT_VERSION:
                raise InputError(f"{path} has model format {version}; upgrade netsim to read it")
            arrays = {name.removeprefix(_PREFIX): file[name] for name in file if name != _HEADER}
    except (OSError, ValueError, KeyError, EOFError, MemoryError, zipfile.BadZipFile) as error:
        raise InputError(f"{path} is not a netsim model: {error}") from error
    for array in arrays.values():
        array.flags.writeable = False
    return TrainedModel(arrays, facts)
