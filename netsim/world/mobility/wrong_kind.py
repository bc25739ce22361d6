"""Naming the `kind` that reads a trace on which another has failed."""

import re
from pathlib import Path

from netsim.base.errors import InputError
from netsim.io.formats import head_of, refuse_other_format
from netsim.io.known_formats import FCD, NS2, TRACE

TABLE_SUFFIXES = {".csv", ".tsv", ".parquet", ".pq"}


def refuse_if_foreign(file: Path, kind: str, has_preset: bool, error: InputError) -> None:
    """For a file that `kind` failed on: raises InputError if it is in another known format."""
    if not kind or (kind == "table" and re.search(r", (line|row) \d+: \D", str(error))):
        return  # a user's own reader, or a fault in a cell of the right columns
    name, head = refuse_other_format(file, TRACE), head_of(file) or b""
    is_named_as_table = bool(TABLE_SUFFIXES & set(map(str.lower, file.suffixes)))
    found = None
    if own_kind := {FCD: "fcd", NS2: "ns2"}.get(name or ""):
        if own_kind != kind:
            found = str(name), f"set `mobility.kind: {own_kind}`"
        elif kind == "fcd" and is_named_as_table:
            found = "XML", "end its name in .xml"
    elif b"\0" not in head and not head.lstrip().startswith(b"<"):
        found = _table(head.decode(errors="replace").lower(), is_named_as_table, kind, has_preset)
    if found:
        raise InputError(f"{file} is {found[0]}; {found[1]}") from None


def _table(
    text: str, is_named_as_table: bool, kind: str, has_preset: bool
) -> tuple[str, str] | None:
    if "timestep_time" in text:
        if kind != "fcd":
            return FCD, "set `mobility.kind: fcd`"
        return None if is_named_as_table else ("a table", "end its name in .csv")
    if "global_time" in text and "local_x" in text and not has_preset:
        return "NGSIM data", "set `mobility.kind: table` and `mobility.preset: ngsim`"
    lines = text.splitlines()[:5]
    has_columns = len(lines) > 1 and any(len(re.findall("[,;\t|]", line)) >= 3 for line in lines)
    is_sumos = kind == "fcd" and is_named_as_table and _has_sumos_names(text)
    if has_columns and kind != "table" and not is_sumos:
        return "a table without SUMO's columns", "set `mobility.kind: table`"
    return None


def _has_sumos_names(text: str) -> bool:
    return {"time", "id", "x", "y"} <= set(re.findall(r"\w+", text.replace("vehicle_", "")))
