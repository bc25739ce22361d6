"""Naming a trace that cannot be read as its `kind`, with the way to read or convert it.

These are the formats of traffic. Spreadsheets, archives and the like are left to `netsim.io`.
"""

import re
from pathlib import Path

from netsim.base.errors import InputError
from netsim.io.streams import opened, reading

_HEAD_BYTES = 1 << 15
_TABLE = "a CSV table with id, time_s, x_m and y_m (or lon and lat), for `kind: table`"
_EXPORT = f"export it as {_TABLE}"
_RUN_SUMO = "run SUMO with `--fcd-output fcd.xml`, and give that file as `kind: fcd`"
_GPSBABEL = "convert it with `gpsbabel -t -i {} -f FILE -o unicsv -F track.csv` to " + _TABLE
_PANDAS = f"load it in Python, and write it with pandas as {_TABLE}"
# How a file starts, what it is, and what to do. The first match counts.
_BY_START = (
    (rb"\$VISION", "a Vissim vehicle record", f"split COORDFRONT, and {_EXPORT}"),
    (rb"\$G[PNLA][A-Z]{3},", "an NMEA log", _GPSBABEL.format("nmea")),
    (
        rb"[-+srdM] (-t )?\d+\.\d+ ",
        "an ns-2 or ns-3 event log",
        "give the movement file, with its `setdest` lines, as `kind: ns2`",
    ),
    (rb"track_id; ?type; ?traveled_d", "pNEUMA data, with a row for each vehicle", _PANDAS),
)
_BY_ROOT = {
    "routes": ("a SUMO route file, which holds no positions", _RUN_SUMO),
    "additional": ("a SUMO additional file, which holds no positions", _RUN_SUMO),
    "net": ("a SUMO network", _RUN_SUMO),
    "configuration": ("a SUMO configuration", _RUN_SUMO),
    "sumoConfiguration": ("a SUMO configuration", _RUN_SUMO),
    "tripinfos": ("SUMO's trip summary, which holds no positions", _RUN_SUMO),
    "netstate": ("SUMO's netstate dump", _RUN_SUMO),
    "full-export": ("SUMO's full output", _RUN_SUMO),
    "trajectories": ("SUMO's Amitran output", _RUN_SUMO),
    "osm": ("an OpenStreetMap map", "give it under `buildings`; SUMO can make traffic for it"),
    "gpx": ("a GPX track", _GPSBABEL.format("gpx")),
    "kml": ("a KML file", _GPSBABEL.format("kml")),
    "events": ("MATSim's events, which hold no positions", _EXPORT),
    "OpenSCENARIO": ("an OpenSCENARIO file", f"play it, and log {_TABLE}"),
    "commonRoad": ("a CommonRoad scenario", _PANDAS),
}
_BY_SUFFIX = {
    ".movements": ("a BonnMotion trace", "convert it with `bm NSFile -f NAME`, for `kind: ns2`"),
    ".tfrecord": ("a TFRecord file", _PANDAS),
    ".trj": ("an SSAM trajectory file", _EXPORT),
}
TABLE_SUFFIXES = {".csv", ".tsv", ".parquet", ".pq"}


def refuse_if_foreign(file: Path, kind: str, has_preset: bool, error: InputError) -> None:
    """For a file that `kind` failed on: raises InputError if it is in another known format."""
    if not kind or (kind == "table" and re.search(r", (line|row) \d+: \D", str(error))):
        return  # a user's own reader, or a fault in a cell of the right columns
    try:
        with reading(file), opened(file) as stream:
            head = stream.read(_HEAD_BYTES).removeprefix(b"\xef\xbb\xbf")
    except InputError:
        return
    if found := _identified(head, {suffix.lower() for suffix in file.suffixes}, kind, has_preset):
        raise InputError(f"{file} is {found[0]}; {found[1]}") from None


def _identified(
    head: bytes, suffixes: set[str], kind: str, has_preset: bool
) -> tuple[str, str] | None:
    for start, name, advice in _BY_START:
        if re.match(start, head, re.DOTALL):
            return name, advice
    for suffix in suffixes & _BY_SUFFIX.keys():
        return _BY_SUFFIX[suffix]
    if b"\0" in head or re.match(rb"\s*[\[{]", head):
        return None
    text = head.decode(errors="replace")
    if text.lstrip().startswith("<"):
        return _xml(text, bool(suffixes & TABLE_SUFFIXES), kind)
    if re.search(r"^\s*(\$node_\(\d+\) +set|\$ns_? +at) ", text, re.MULTILINE):
        return None if kind == "ns2" else ("an ns-2 mobility trace", "set `mobility.kind: ns2`")
    return _table(text.lower(), bool(suffixes & TABLE_SUFFIXES), kind, has_preset)


def _xml(text: str, is_named_as_table: bool, kind: str) -> tuple[str, str] | None:
    root = re.search(r"<([A-Za-z][\w-]*)", re.sub("<!--.*?(-->|$)", "", text, flags=re.DOTALL))
    if root and root[1] in _BY_ROOT:
        return _BY_ROOT[root[1]]
    if kind == "fcd":
        return ("XML", "end its name in .xml") if is_named_as_table else None
    if root and root[1] == "fcd-export":
        return "SUMO's floating car data", "set `mobility.kind: fcd`"
    return None


def _table(
    text: str, is_named_as_table: bool, kind: str, has_preset: bool
) -> tuple[str, str] | None:
    if "timestep_time" in text:
        if kind != "fcd":
            return "SUMO's floating car data", "set `mobility.kind: fcd`"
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
