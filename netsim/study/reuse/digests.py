"""Hashes of settings, and of the files that they name."""

import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from netsim.base.files import file_digest, text_digest
from netsim.base.registry import python_file


def leaves(value: Any) -> Iterator[Any]:
    """The single values in settings as `model_dump()` gives them."""
    if isinstance(value, dict | list | tuple):
        for item in value.values() if isinstance(value, dict) else value:
            yield from leaves(item)
    else:
        yield value


def texts_in(value: Any) -> set[str]:
    """The texts in settings, among which are the names of their classes."""
    return {leaf for leaf in leaves(value) if isinstance(leaf, str)}


def files_in(value: Any) -> Iterator[Path]:
    """The data and Python files in settings as `model_dump()` gives them."""
    for leaf in leaves(value):
        file = python_file(leaf) if isinstance(leaf, str) else leaf
        if isinstance(file, Path) and os.path.isfile(file):
            yield file


def _by_content(value: Any) -> Any:
    """Plain values, with each data file standing as its content's hash wherever it lies."""
    if isinstance(value, dict):
        return {key: _by_content(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_by_content(item) for item in value]
    if isinstance(value, Path) and value.is_file():
        return file_digest(value)
    if isinstance(value, str) and (file := python_file(value)) and os.path.isfile(file):
        return [file_digest(file), value]  # a copy elsewhere has other files beside it
    # 5 and 5.0 are one setting.
    return float(value) if type(value) is int and abs(value) < 2**53 else value


def digest(*facts: Any) -> str:
    """A hash of settings as `model_dump()` gives them."""
    return text_digest(json.dumps(_by_content(facts), sort_keys=True, default=repr))
