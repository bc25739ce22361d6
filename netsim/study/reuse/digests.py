"""Hashes of settings, and of the files that they name."""

import json
import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from netsim.base.files import file_digest, text_digest
from netsim.base.registry import python_file


def _leaves(value: Any) -> Iterator[Any]:
    """The single values in settings as `model_dump()` gives them."""
    if isinstance(value, dict | list | tuple):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _leaves(item)
    else:
        yield value


def texts_in(value: Any) -> set[str]:
    """The texts in settings, among which are the names of their classes."""
    return {leaf for leaf in _leaves(value) if isinstance(leaf, str)}


def files_in(value: Any) -> Iterator[Path]:
    """The data and Python files in settings as `model_dump()` gives them."""
    for leaf in _leaves(value):
        file = python_file(leaf) if isinstance(leaf, str) else leaf
        if isinstance(file, Path) and os.path.isfile(file):
            yield file


def map_leaves(value: Any, change: Callable[[Any], Any]) -> Any:
    """Settings with `change` applied to each single value. Tuples become lists."""
    if isinstance(value, dict):
        return {key: map_leaves(item, change) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [map_leaves(item, change) for item in value]
    return change(value)


def _by_content(value: Any) -> Any:
    """A data file stands as the hash of its content, wherever it lies."""
    if isinstance(value, Path) and value.is_file():
        return file_digest(value)
    if isinstance(value, str) and (file := python_file(value)) and os.path.isfile(file):
        return [file_digest(file), value]  # a copy elsewhere has other files beside it
    # 5 and 5.0 are one setting.
    return float(value) if type(value) is int and abs(value) < 2**53 else value


def digest(*facts: Any) -> str:
    """A hash of settings as `model_dump()` gives them."""
    return text_digest(json.dumps(map_leaves(facts, _by_content), sort_keys=True, default=repr))
