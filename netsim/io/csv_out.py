"""The one CSV writer: text that a spreadsheet would run as a formula stays text."""

import csv
import io
from collections.abc import Iterable
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from netsim.base.files import written_whole

_FORMULA = r"^(\s*[=+\-@]|[\t\r])"
_NUMBER = r"^[+-]?\d+(\.\d*)?([eE][+-]?\d+)?$"


def _as_text(cells: pa.Array | pa.ChunkedArray) -> pa.Array:
    """With an apostrophe before each formula, which is how spreadsheets mark text."""
    cells = cells.cast(pa.string())
    risky = pc.and_not(
        pc.match_substring_regex(cells, _FORMULA), pc.match_substring_regex(cells, _NUMBER)
    )
    return pc.if_else(risky, pc.binary_join_element_wise("'", cells, ""), cells)


def arrow_table(frame: pd.DataFrame) -> pa.Table:
    """A frame without its index. A column that mixes text and numbers becomes text."""
    mixed = {name: "string" for name, dtype in frame.dtypes.items() if dtype == "object"}
    kept = {k: v for k, v in mixed.items() if "mixed" in pd.api.types.infer_dtype(frame[k])}
    table = pa.Table.from_pandas(frame.astype(kept) if kept else frame, preserve_index=False)
    return table.replace_schema_metadata()


def write_csv(path: Path, table: pd.DataFrame | Iterable[pa.Table]) -> None:
    """Write a frame without its index, or a long table piece by piece, whole or not at all."""
    pieces: Iterable[pa.Table] = [arrow_table(table)] if isinstance(table, pd.DataFrame) else table
    with written_whole(path) as draft, draft.open("wb") as file:
        for number, piece in enumerate(pieces):
            if not number:
                header = io.StringIO()
                names = _as_text(pa.array(piece.column_names)).to_pylist()
                csv.writer(header, lineterminator="\n").writerow(names)
                file.write(header.getvalue().encode())
            quoting = "none"  # Arrow quotes all text or none
            for at, field in enumerate(piece.schema):
                if field.type in (pa.string(), pa.large_string()) or pa.types.is_dictionary(
                    field.type
                ):
                    piece = piece.set_column(at, field.name, _as_text(piece[at]))
                    if pc.any(pc.match_substring_regex(piece[at], '[",\r\n]')).as_py():
                        quoting = "needed"
            options = pyarrow.csv.WriteOptions(include_header=False, quoting_style=quoting)
            pyarrow.csv.write_csv(piece, file, options)
