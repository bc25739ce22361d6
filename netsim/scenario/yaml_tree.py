"""YAML 1.2 text to plain values, remembering the line of every key."""

import re
from copy import deepcopy
from functools import lru_cache
from io import BytesIO
from itertools import pairwise
from pathlib import Path
from typing import Any, NoReturn

from ruamel.yaml import YAML, YAMLError
from ruamel.yaml.error import MarkedYAMLError
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode, SequenceNode

from netsim.base.errors import InputError

MAX_BYTES = 1 << 19
# These three hold after aliases and merge keys are expanded.
MAX_VALUES = 50_000
MAX_CHARACTERS = 2 << 20
MAX_DEPTH = 30

Key = tuple[str | int, ...]
_STANDARD = "tag:yaml.org,2002:"
_NUMBERS = f"{_STANDARD}int", f"{_STANDARD}float"
_CONSTRUCTED = *_NUMBERS, f"{_STANDARD}bool", f"{_STANDARD}null"


class _Builder:
    """Turns nodes into values. The library's own would expand an alias bomb before any check."""

    def __init__(self, yaml: YAML, source: str) -> None:
        self._yaml, self._source = yaml, source
        self._values = self._characters = 0
        self.lines: dict[Key, int] = {}

    def _refuse(self, node: Node, reason: str) -> NoReturn:
        raise InputError(f"{self._source}, line {node.start_mark.line + 1}: {reason}")

    def value(self, node: Node, key: Key = (), depth: int = 0) -> Any:
        self._values += 1
        self._characters += len(node.value)
        if self._values > MAX_VALUES or self._characters > MAX_CHARACTERS or depth > MAX_DEPTH:
            limits = f"{MAX_VALUES:,} values, {MAX_CHARACTERS >> 20} MB or {MAX_DEPTH} levels"
            self._refuse(node, f"with its aliases expanded, this is more than {limits}")
        if not re.fullmatch(f"{_STANDARD}[a-z]+", str(node.tag)):
            self._refuse(node, f"the tag {node.tag} means nothing here")
        if isinstance(node, MappingNode):
            return self._mapping(node, key, depth + 1)
        if isinstance(node, SequenceNode):
            self._check_commas(node)
            self.lines |= {(*key, n): item.start_mark.line + 1 for n, item in enumerate(node.value)}
            return [self.value(item, (*key, n), depth + 1) for n, item in enumerate(node.value)]
        if node.tag not in _CONSTRUCTED:
            return node.value
        try:
            return self._yaml.constructor.construct_object(node)
        except (ValueError, KeyError, IndexError):
            self._refuse(node, f"cannot read {node.value[:40]!r}")

    def _mapping(self, node: MappingNode, key: Key, depth: int) -> dict[str, Any]:
        inherited: dict[str, Any] = {}
        own: dict[str, Any] = {}
        lines: dict[str, int] = {}
        for name, child in node.value:
            if not isinstance(name, ScalarNode):
                self._refuse(name, "a key must be a plain name")
            self._characters += len(name.value)
            if name.value in lines:
                self._refuse(
                    name, f"duplicate key '{name.value}', first on line {lines[name.value]}"
                )
            lines[name.value] = name.start_mark.line + 1
            if node.flow_style and name.tag in _NUMBERS and child.value == "":
                self._refuse(name, f"stray ',{name.value}'; write numbers as 1000 or 1.5")
            if name.tag != f"{_STANDARD}merge":
                self.lines[*key, name.value] = lines[name.value]
                own[name.value] = self.value(child, (*key, name.value), depth)
                continue
            for base in child.value if isinstance(child, SequenceNode) else [child]:
                if not isinstance(base, MappingNode):
                    self._refuse(name, "<< takes a mapping, or a list of them")
                inherited = self.value(base, key, depth) | inherited
        self.lines |= {(*key, name): lines[name] for name in own}
        return inherited | own

    def _check_commas(self, node: SequenceNode) -> None:
        """`[1,000]` is two numbers to YAML, and one to its writer. `[50,100]` is two to both."""
        numbers = [(a, b) for a, b in pairwise(node.value) if {a.tag, b.tag} <= set(_NUMBERS)]
        tight = [(a, b) for a, b in numbers if b.start_mark.index == a.end_mark.index + 1]
        texts = [f"{a.value},{b.value}" for a, b in tight]
        grouped = [text for text in texts if re.fullmatch(r"-?[1-9]\d{0,2},\d{3}(\.\d*)?", text)]
        for text in grouped:
            odd_one_out = len(tight) < len(numbers) or re.match(r"-?\d,", text)
            if ",0" in text or (odd_one_out and len(grouped) == len(texts)):
                first, _, second = text.partition(",")
                whole, apart = first + second, f"{first}, {float(second):g}"
                self._refuse(node, f"is {text} one number or two? Write {whole}, or {apart}")


def parse(text: str | bytes, source: str) -> tuple[Any, dict[Key, int]]:
    """The value of a YAML document, and the line of each key in it."""
    yaml = YAML(typ="safe", pure=True)
    yaml.composer.warn_double_anchors = False
    try:
        root = yaml.compose(text)
    except MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        hint = "; indent with spaces, not tabs" if "'\\t'" in str(error.problem) else ""
        if b":\xc2\xa0" in (text.encode() if isinstance(text, str) else text):
            hint = "; a colon is followed by a no-break space, as in text copied from a web page"
        raise InputError(f"{source}{line}: not valid YAML: {error.problem}{hint}") from error
    except RecursionError as error:
        raise InputError(f"{source}: more than {MAX_DEPTH} levels") from error
    except (YAMLError, ValueError, AssertionError) as error:
        raise InputError(f"{source}: not valid YAML: {error}") from error
    builder = _Builder(yaml, source)
    return None if root is None else builder.value(root), builder.lines


def read(path: Path) -> tuple[Any, dict[Key, int]]:
    """`parse` a file."""
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    _check_size(content, str(path))
    return deepcopy(_parsed(content, str(path)))


def _check_size(content: bytes, source: str) -> None:
    if len(content) > MAX_BYTES:
        raise InputError(f"{source}: a scenario is at most {MAX_BYTES >> 10} kB")
    if content.count(b",") + content.count(b"\n") > MAX_VALUES:  # parsing them would take seconds
        raise InputError(f"{source}: a scenario has at most {MAX_VALUES:,} values")


def check_storable(tree: Any) -> None:
    """Raises InputError if `read` would refuse what `write` makes of it."""
    if len(repr(tree)) > MAX_VALUES:
        write(stored := BytesIO(), tree)
        _check_size(stored.getvalue(), "with all its keys, as results store it")


_parsed = lru_cache(maxsize=16)(parse)  # an optimiser reads one scenario for each of its trials


def write(path: Path | BytesIO, tree: Any) -> None:
    """Store plain values as YAML."""
    yaml = YAML(typ="safe", pure=True)
    yaml.sort_base_mapping_type_on_output = False  # type: ignore[assignment]
    yaml.dump(tree, path)
