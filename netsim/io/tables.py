"""The one reader of users' tables: CSV as people save it, gzipped or not, and Parquet.

    table = TableReader(path, expected=["x_m", "y_m"])
    rows = table.read(table.require_all([("x_m", "x"), ...]))  # or `table.batches(...)`
    rows.numbers("x_m")

Columns go by `plain_name`, so letter case, spaces and punctuation do not matter. Arrow
parses the rows. The header and its separator are found by the names that the caller expects.
"""

import csv
import re
import tempfile
import unicodedata
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import NoReturn

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
from pyarrow.parquet import ParquetFile

from netsim.base.errors import InputError, suggest
from netsim.io import numerals
from netsim.io.formats import refuse_other_format
from netsim.io.known_formats import TABLE
from netsim.io.rows import InputRows
from netsim.io.streams import is_gzipped, opened, reading
from netsim.io.totals import is_total_line, without_totals

MAX_COLUMNS = 20_000
MAX_CELLS = 50_000_000  # of a table that is read whole
MAX_UNPACKED_BYTES = 2 << 30  # of gzipped Parquet, which goes to a temporary file
_HEADER_WITHIN = 50  # lines
_BLOCK_BYTES = 1 << 21  # also the longest row
_FIRST = "first column"  # no plain name; it is read for the labels of totals
_SPACES = " "
_SEPARATORS = ",", ";", "\t", "|", _SPACES


def plain_name(name: str) -> str:
    """`Speed (km/h)` as `speed_km_h`."""
    return re.sub(r"[\W_]+", "_", unicodedata.normalize("NFKC", name).casefold()).strip("_")


class TableReader:
    """A table whose header has been found. Its rows are read on demand."""

    def __init__(self, path: Path, expected: Collection[str], headless: Sequence[str] = ()) -> None:
        """The header is the line that holds most of the `expected` names.

        If no line holds any, the first columns are called `headless`, where that is given.
        """
        self.path = path
        self._mark: str | None = None  # the decimal mark, if the first rows show it
        self._skipped_lines: list[int] = []  # comments and blank rows that Arrow passed over
        self._parquet = bool({".parquet", ".pq"} & set(map(str.lower, path.suffixes)))
        self._format = "" if self._parquet else TABLE
        with reading(path, self._format):
            if self._parquet:
                header = self._parquet_file().schema_arrow.names
            else:
                header = self._find_header({plain_name(name) for name in expected}, headless)
        if len(header) > MAX_COLUMNS:
            raise InputError(f"{path}: a table has at most {MAX_COLUMNS} columns")
        self._header = header
        self.names = [plain_name(name) for name in header]

    def find(self, *names: str) -> str | None:
        """The first of `names` that is a column, as its plain name."""
        return next((name for name in map(plain_name, names) if name in self.names), None)

    def require_all(self, columns: Iterable[str | Sequence[str]]) -> list[str]:
        """As `find` for each name or list of names, but an InputError names all that lack."""
        forms = [(names,) if isinstance(names, str) else names for names in columns]
        found = [self.find(*names) for names in forms]
        missing = [names[0] for names, name in zip(forms, found, strict=True) if not name]
        if not missing:
            return list(filter(None, found))
        self.refuse_other_format()
        if len(missing) == 1:
            hint = suggest(plain_name(missing[0]), filter(None, self.names[:100]))
            raise InputError(f"{self.path}: no column '{missing[0]}'. {hint}")
        lacking = ", ".join(f"'{name}'" for name in missing)
        raise InputError(f"{self.path}: no column {lacking}; {self.header_summary()}")

    def refuse_other_format(self) -> None:
        """For a caller that misses its columns: an InputError if the file is something else."""
        refuse_other_format(self.path, self._format)

    def header_summary(self) -> str:
        """What columns there are, for a message."""
        names = [name.strip()[:40] for name in self._header if name.strip()]
        return f"the header has {', '.join(names[:12])}{', …' * (len(names) > 12)}"

    def batches(self, names: Iterable[str]) -> Iterator[InputRows]:
        """The named columns, a few megabytes at a time, without blank rows and totals."""
        wanted = list(dict.fromkeys(self.require_all(names)))
        for name in wanted:
            if self.names.count(name) > 1:
                raise InputError(f"{self.path}: two columns are called '{name}'")
        columns = {name: self.names.index(name) for name in wanted}
        first = self.names[0] if self.names[0] in wanted else _FIRST
        if self._parquet and first == _FIRST:
            first = wanted[0]
        columns.setdefault(first, 0)
        found = False
        for rows in without_totals(lambda: self._filled_rows(columns, wanted), first):
            found = True
            yield replace(rows, cells=rows.cells.select(wanted))
        if not found:
            raise InputError(f"{self.path}: there are no rows below the header")

    def _filled_rows(self, columns: dict[str, int], wanted: list[str]) -> Iterator[InputRows]:
        blocks, done = self._parquet_blocks if self._parquet else self._text_blocks, 0
        with reading(self.path, self._format):
            for arrays in blocks(list(columns.values())):
                cells = pa.RecordBatch.from_arrays(arrays, list(columns))
                rows = InputRows(cells, done + np.arange(len(cells)), self._place, self._mark)
                done += len(cells)
                filled = np.full(len(rows), self._parquet)
                for name in wanted:
                    if not filled.all():
                        filled |= rows.filled(name)
                if filled.any():
                    yield rows.take(filled)

    def read(self, names: Iterable[str]) -> InputRows:
        """The named columns, whole."""
        parts, cells = [], 0
        for rows in self.batches(names):
            parts.append(rows)
            cells += len(rows) * rows.cells.num_columns
            if cells > MAX_CELLS:
                raise InputError(f"{self.path}: this table may hold at most {MAX_CELLS:,} values")
        whole = pa.concat_batches([rows.cells for rows in parts])
        return replace(parts[0], cells=whole, positions=np.hstack([r.positions for r in parts]))

    def _parquet_file(self) -> ParquetFile:
        if not is_gzipped(self.path):
            return ParquetFile(self.path, buffer_size=_BLOCK_BYTES, pre_buffer=False)
        # Parquet is read from its end, which a gzip stream cannot do.
        unpacked = tempfile.TemporaryFile()  # noqa: SIM115 (it lives as long as its reader)
        with opened(self.path) as packed:
            while block := packed.read(_BLOCK_BYTES):
                unpacked.write(block)
                if unpacked.tell() > MAX_UNPACKED_BYTES:
                    unpacked.close()
                    raise InputError(f"{self.path} unpacks to over 2 GB; gunzip it first")
        return ParquetFile(unpacked, buffer_size=_BLOCK_BYTES, pre_buffer=False)

    def _parquet_blocks(self, columns: list[int]) -> Iterator[list[pa.Array]]:
        names = [self._header[column] for column in columns]
        size = max(1, _BLOCK_BYTES // 4 // len(names))
        for block in self._parquet_file().iter_batches(size, columns=names, use_threads=False):
            yield [block[name] for name in names]

    def _find_header(self, expected: set[str], headless: Sequence[str]) -> list[str]:
        with opened(self.path) as file:
            head = file.read(_BLOCK_BYTES)
        # Archives, XML and JSON may hold the expected names as plain text.
        if b"\0" in head[:1024] or re.match(rb'\W{0,9}?(<\?xml|\{\s*")', head):
            refuse_other_format(self.path, TABLE)
        whole = head.splitlines()[: -1 if len(head) == _BLOCK_BYTES else None]
        lines = [line.decode("utf-8-sig") for line in whole[: 2 * _HEADER_WITHIN]]
        if not any(map(str.strip, lines)):
            refuse_other_format(self.path, TABLE)
            raise InputError(f"{self.path} is empty, or its first line is over 2 MB long")
        best, header = 0, []
        for number, line in enumerate(lines[:_HEADER_WITHIN]):
            for separator in _SEPARATORS:
                cells = _split(line, separator)
                if (hits := len(expected & set(map(plain_name, cells)))) > best:
                    best, header, self._separator, self._skip = hits, cells, separator, number + 1
            if best and line[:1].isdigit():
                break
        if not best:
            first = next(line for line in lines if line.strip())
            self._separator, self._skip = max(_SEPARATORS, key=lambda s: len(_split(first, s))), 0
            header = _split(first, self._separator)
            if headless and numerals.is_number(header[0].strip()):
                header = [*headless, *[""] * len(header)][: len(header)]
            else:
                header = self._unexpected_header(lines, expected)
        body = [_split(line, self._separator) for line in lines[self._skip :] if line.strip()]
        self._mark = numerals.decimal_mark(cell.strip() for row in body for cell in row[:200])
        # Some programs end the rows, or only the header, with a separator.
        if body and not "".join(header[len(body[0]) :] + body[0][len(header) :]).strip():
            header = (header + [""] * len(body[0]))[: len(body[0])]
        return header

    def _unexpected_header(self, lines: list[str], expected: set[str]) -> list[str]:
        """The last line of words above the numbers, so that `require` can say what it lacks."""
        refuse_other_format(self.path, TABLE)
        filled = [(number, line) for number, line in enumerate(lines) if line.strip(",;| \t")]
        for (number, line), (_, below) in pairwise(filled[:_HEADER_WITHIN]):
            for separator in _SEPARATORS:
                cells, values = _split(line, separator), _split(below, separator)
                is_data, above_data = (
                    any(numerals.is_number(cell.strip()) for cell in row) for row in (cells, values)
                )
                if above_data and not is_data and 1 < len(cells) == len(values):
                    self._separator, self._skip = separator, number + 1
                    return cells
        raise InputError(
            f"{self.path}: no header with columns such as {', '.join(sorted(expected)[:6])}"
            f"; the file starts with {next(filter(str.strip, lines))[:80]!r}"
        )

    def _text_blocks(self, columns: list[int]) -> Iterator[list[pa.Array]]:
        """One row for each line, blank ones too, so that a row's position gives its line."""
        # Arrow cannot split at runs of spaces, so such lines are read whole and split afterwards.
        spaced, ragged, done = self._separator == _SPACES, [], 0
        self._skipped_lines = []

        def on_ragged(row: pyarrow.csv.InvalidRow) -> str:
            is_aside = row.text.startswith("#") or is_total_line(row.text)
            if row.text.strip(f' \t"`{self._separator}') and not is_aside:
                ragged.append(row)
                return "error"
            self._skipped_lines.append(row.number)
            return "skip"

        names = [str(column) for column in range(1 if spaced else len(self._header))]
        wanted = names if spaced else [names[column] for column in columns]
        options = (
            pyarrow.csv.ReadOptions(
                use_threads=False, block_size=_BLOCK_BYTES, skip_rows=self._skip, column_names=names
            ),
            pyarrow.csv.ParseOptions(
                delimiter="\x1f" if spaced else self._separator,
                newlines_in_values=True,
                ignore_empty_lines=False,
                invalid_row_handler=on_ragged,
            ),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(wanted, pa.string()), include_columns=wanted
            ),
        )
        stream = pa.input_stream(self.path, "gzip" if is_gzipped(self.path) else None)
        try:
            for block in pyarrow.csv.open_csv(stream, *options):
                yield self._words(block[0], columns, done) if spaced else block.columns
                done += len(block)
        except pa.ArrowInvalid as error:
            if ragged:
                self._refuse_ragged(ragged[0].number, ragged[0].actual_columns)
            if not re.search("Empty CSV|Could not skip", str(error)):
                raise

    def _words(self, lines: pa.Array, columns: list[int], first: int) -> list[pa.Array]:
        lines = pc.utf8_trim_whitespace(lines)
        words = pc.utf8_split_whitespace(pc.if_else(pc.equal(lines, ""), None, lines))
        counts = pc.list_value_length(words).fill_null(len(self._header)).to_numpy()
        if (ragged := counts != len(self._header)).any():
            for row in np.flatnonzero(ragged):
                if not is_total_line(lines[row].as_py()):
                    self._refuse_ragged(self._skip + first + int(row) + 1, counts[row])
            words = pc.if_else(pa.array(ragged), None, words)
        return [pc.list_element(words, column) for column in columns]

    def _refuse_ragged(self, line: int, cells: int) -> NoReturn:
        refuse_other_format(self.path, TABLE)
        raise InputError(
            f"{self.path}, line {line}: {cells} cells under a header of {len(self._header)}; "
            "is the file cut short, or a separator inside a value?"
        )

    def _place(self, position: int) -> str:
        if self._parquet:
            return f"{self.path}, row {position + 1}"
        line = self._skip + position + 1
        for skipped in self._skipped_lines:
            line += skipped <= line
        return f"{self.path}, line {line}"


def _split(line: str, separator: str) -> list[str]:
    if separator == _SPACES:
        return line.split()
    return next(csv.reader([line], delimiter=separator), []) if separator in line else [line]
