"""The Python that a scenario file names, found without running any of it."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from netsim.base.registry import anchored, python_file
from netsim.scenario import yaml_tree
from netsim.scenario.loading import locate
from netsim.scenario.schema import POINT_NAME

# Any other text with a colon counts as `module:Class`: better one name too many than too few.
_DATA_KEYS = {"description", "extends", "baseline", "label", "crs"}
_DATA_KEYS |= {"file", "vtypes", "net", "trace", "model"}
_ENTRY_DATA = ("model",), ("label",)


class PythonName(NamedTuple):
    """One `file.py:Class` or `module:Class`."""

    name: str
    file: Path  # the scenario that names it
    line: int
    key: yaml_tree.Key


def _names(node: Any, key: yaml_tree.Key) -> Iterator[tuple[str, yaml_tree.Key]]:
    if isinstance(node, dict | list):
        for name, child in node.items() if isinstance(node, dict) else enumerate(node):
            if isinstance(name, str) and ":" in name:
                yield name, (*key, name)
            yield from _names(child, (*key, name))
    elif isinstance(node, str) and ":" in node:
        words = ".".join(part for part in key if isinstance(part, str)).split(".")
        # A policy may be labelled `file`, and a label may hold dots.
        is_kind = "policies" in words and not (key[0] == "policies" and key[2:] in _ENTRY_DATA)
        is_kind |= words[-2:-1] == ["sensors"]  # and so may a sensor be named
        if key[0:1] + key[2:] == ("sweep", POINT_NAME):
            return
        if python_file(node) or is_kind or words[-1] not in _DATA_KEYS:
            yield node, key


def python_named(scenario: str | Path) -> list[PythonName]:
    """Every class that a scenario file, or one that it extends, would load."""
    found, seen, file = [], set(), locate(scenario)
    while file.resolve() not in seen:
        seen.add(file.resolve())
        tree, lines = yaml_tree.read(file)
        found += [
            PythonName(anchored(name, file.parent), file, lines.get(key, 1), key)
            for name, key in _names(tree, ())
        ]
        if isinstance(tree, dict) and "extends" in tree:
            file = locate(str(tree["extends"]), file.parent)
    return found


def without_python(tree: dict[str, Any]) -> dict[str, Any]:
    """A file's keys less its Python policies and metrics, and what may refer to those."""
    kept = {key: value for key, value in tree.items() if key not in ("sweep", "baseline")}
    for key in kept.keys() & {"policies", "metrics"}:
        block = [kept[key]] if isinstance(kept[key], str) else kept[key]
        if isinstance(block, dict):
            kept[key] = {k: v for k, v in block.items() if not any(_names({k: v}, (key,)))}
        elif isinstance(block, list):
            kept[key] = [item for item in block if not any(_names([item], (key,)))]
    return kept
