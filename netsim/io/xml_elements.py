"""Streaming the attributes of chosen elements out of an XML file."""

from collections.abc import Collection, Iterator
from pathlib import Path
from typing import NoReturn
from xml.parsers import expat

import numpy as np
import pyarrow as pa

from netsim.base.errors import InputError
from netsim.io.formats import refuse_other_format
from netsim.io.known_formats import XML
from netsim.io.rows import InputRows
from netsim.io.streams import opened, reading

MAX_TAG_BYTES = 8 << 20
MAX_OPEN_TAGS = 100_000
_CHUNK_BYTES = 1 << 20


def elements(
    path: Path, tags: Collection[str], names: Collection[str], parent: tuple[str, str] = ("", "")
) -> Iterator[InputRows]:
    """The attributes `names` of the elements with one of `tags`, a megabyte of the file at a time.

    With `parent` as (tag, attribute), each also gets that attribute of the latest such tag.
    """
    parser, (parent_tag, inherited) = expat.ParserCreate(), parent
    columns = pa.struct([(name, pa.string()) for name in names])
    found: list[dict[str, str]] = []
    lines: list[int] = []
    value = ""

    def on_start(tag: str, attributes: dict[str, str]) -> None:
        nonlocal value
        if tag in tags:
            attributes[inherited] = value
            found.append(attributes)
            lines.append(parser.CurrentLineNumber)
        elif tag == parent_tag:
            value = attributes.get(inherited, "")

    def place(line: int) -> str:
        return f"{path}, line {line}"

    def refuse(reason: str) -> NoReturn:
        raise InputError(f"{place(parser.CurrentLineNumber)}: {reason}")

    parser.StartElementHandler = on_start
    parser.EntityDeclHandler = lambda *_: refuse("XML entity declarations are not accepted")
    parser.AttlistDeclHandler = lambda *_: refuse("XML attribute declarations are not accepted")
    fed_bytes = open_tags = 0
    has_any = False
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
                refuse_other_format(path, XML)
                hint = "" if chunk else "; the file is empty or cut short"
                refuse(f"not valid XML: {str(error).partition(': line')[0]}{hint}")
            fed_bytes += len(chunk)
            if fed_bytes - parser.CurrentByteIndex > MAX_TAG_BYTES:
                refuse(f"a tag or comment is longer than {MAX_TAG_BYTES >> 20} MB")
            if found:
                cells = pa.RecordBatch.from_struct_array(pa.array(found, columns))
                yield InputRows(cells, np.array(lines), place, allows_commas=False)
                found, lines, has_any = [], [], True
            if not chunk:
                if not has_any:
                    refuse_other_format(path)
                return
