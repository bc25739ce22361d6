"""YAML 1.2 text to plain values, remembering the line of every key."""

from pathlib import Path
from typing import Any

from ruamel.yaml import YAML, YAMLError
from ruamel.yaml.error import MarkedYAMLError

from netsim.base.errors import InputError

MAX_BYTES = 1 << 20
MAX_VALUES = 200_000  # after aliases are expanded
MAX_DEPTH = 30

Key = tuple[str | int, ...]


def parse(text: str | bytes, source: str) -> tuple[Any, dict[Key, int]]:
    """The value of a YAML document, and the line of each key in it."""
    lines: dict[Key, int] = {}

    def plain(node: Any, key: Key) -> Any:
        if len(lines) > MAX_VALUES or len(key) > MAX_DEPTH:
            raise InputError(f"{source}: more than {MAX_VALUES} values or {MAX_DEPTH} levels")
        if not isinstance(node, dict | list):
            kinds = [kind for kind in (bool, int, float, str) if isinstance(node, kind)]
            return kinds[0](node) if kinds else node
        children = {}
        for name, child in node.items() if isinstance(node, dict) else enumerate(node):
            below = (*key, str(name) if isinstance(node, dict) else name)
            place = (node.lc.data or {}).get(name)  # type: ignore[union-attr]
            lines[below] = place[0] + 1 if place else lines.get(key, 1)
            children[below[-1]] = plain(child, below)
        return children if isinstance(node, dict) else list(children.values())

    try:
        return plain(YAML().load(text), ()), lines
    except MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise InputError(f"{source}{line}: not valid YAML: {error.problem}") from error
    except (YAMLError, ValueError, RecursionError) as error:
        raise InputError(f"{source}: not valid YAML: {error}") from error


def read(path: Path) -> tuple[Any, dict[Key, int]]:
    """`parse` a file."""
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    if len(content) > MAX_BYTES:
        raise InputError(f"{path}: a scenario is at most {MAX_BYTES >> 20} MB")
    return parse(content, str(path))


def write(path: Path, tree: Any) -> None:
    """Store plain values as YAML."""
    yaml = YAML(typ="safe", pure=True)
    yaml.sort_base_mapping_type_on_output = False  # type: ignore[assignment]
    yaml.dump(tree, path)
