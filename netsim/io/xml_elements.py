"""Streaming the attributes of chosen elements out of an XML file."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import compress
from pathlib import Path
from typing import NoReturn
from xml.parsers import expat

import numpy as np

from netsim.base.errors import InputError
from netsim.io.streams import opened, reading

MAX_TAG_BYTES = 8 << 20
MAX_OPEN_TAGS = 100_000
_CHUNK_BYTES = 1 << 20


@dataclass(frozen=True)
class Elements:
    """Some elements of a file, read by attribute as `tables.Rows` are by column."""

    path: Path
    attributes: list[dict[str, str]]
    lines: list[int]

    def __len__(self) -> int:
        return len(self.lines)

    def take(self, chosen: np.ndarray) -> "Elements":
        """The elements where `chosen` is true."""
        if chosen.all():
            return self
        attributes, lines = compress(self.attributes, chosen), compress(self.lines, chosen)
        return Elements(self.path, list(attributes), list(lines))

    def refuse(self, row: int, reason: str) -> NoReturn:
        """Raise an InputError that points at an element."""
        raise InputError(f"{self.path}, line {self.lines[row]}: {reason}")

    def texts(self, name: str, *, blank: bool = False) -> np.ndarray:
        """An attribute as an object array of str. A missing one is refused, or "" if `blank`."""
        texts = [element.get(name, "").strip() for element in self.attributes]
        if not blank and "" in texts:
            self.refuse(texts.index(""), f"{name} is missing")
        return np.array(texts, object)

    def numbers(self, name: str, *, blank: bool = False) -> np.ndarray:
        """An attribute as finite floats. A missing one is refused, or NaN if `blank`."""
        cells = [element.get(name) or "nan" for element in self.attributes]
        try:
            values = np.fromiter(map(float, cells), float, len(cells))
        except ValueError:
            values = np.array([_number(cell) for cell in cells])
        for row in np.flatnonzero(~np.isfinite(values)).tolist():
            if cell := self.attributes[row].get(name):
                self.refuse(row, f"{name} should be a finite number, not {cell[:40]!r}")
            if not blank:
                self.refuse(row, f"{name} is missing")
        return values


def _number(cell: str) -> float:
    try:
        return float(cell)
    except ValueError:
        return np.nan


def elements(
    path: Path, tags: Collection[str], inherited: tuple[str, str] = ("", "")
) -> Iterator[Elements]:
    """The elements with one of `tags`, a megabyte of the file at a time.

    With `inherited` as (tag, attribute), each also gets that attribute of the latest such tag.
    """
    parser, (parent, heirloom) = expat.ParserCreate(), inherited
    found: list[dict[str, str]] = []
    lines: list[int] = []
    value = ""

    def on_start(tag: str, attributes: dict[str, str]) -> None:
        nonlocal value
        if tag in tags:
            attributes[heirloom] = value
            found.append(attributes)
            lines.append(parser.CurrentLineNumber)
        elif tag == parent:
            value = attributes.get(heirloom, "")

    def refuse(reason: str) -> NoReturn:
        raise InputError(f"{path}, line {parser.CurrentLineNumber}: {reason}")

    parser.StartElementHandler = on_start
    parser.EntityDeclHandler = lambda *_: refuse("XML entity declarations are not accepted")
    parser.AttlistDeclHandler = lambda *_: refuse("XML attribute declarations are not accepted")
    fed_bytes = open_tags = 0
    with reading(path), opened(path) as file:
        while True:
            chunk = file.read(_CHUNK_BYTES)
            # Counted in the bytes, since a handler for end tags would slow every element.
            open_tags += chunk.count(b"<") - 2 * chunk.count(b"</") - chunk.count(b"/>")
            open_tags -= chunk.count(b"<!")
            if open_tags > MAX_OPEN_TAGS + fed_bytes // _CHUNK_BYTES * 2:
                refuse(f"more than {MAX_OPEN_TAGS:,} tags are left open")
            try:
                parser.Parse(chunk, not chunk)
            except (expat.ExpatError, LookupError) as error:
                hint = "" if chunk else "; the file is empty or cut short"
                refuse(f"not valid XML: {str(error).partition(': line')[0]}{hint}")
            fed_bytes += len(chunk)
            if fed_bytes - parser.CurrentByteIndex > MAX_TAG_BYTES:
                refuse(f"a tag or comment is longer than {MAX_TAG_BYTES >> 20} MB")
            if found:
                yield Elements(path, found, lines)
                found, lines = [], []
            if not chunk:
                return
