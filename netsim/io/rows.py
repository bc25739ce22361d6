"""Rows of a table or of an XML file, read by column as checked text, numbers or times."""

import re
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import NoReturn

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from netsim.base.errors import InputError
from netsim.io import numerals

_MISSING = ["", "nan", "na", "n/a"]
_CLOCK = re.compile(r"(?:(\d+):)?(\d+):(\d\d):(\d\d(?:\.\d*)?)")


def plain_label(label: str) -> str:
    """`North.` as `north`: the same for a name and for that name typed again."""
    return unicodedata.normalize("NFKC", label).casefold().rstrip(".")


@dataclass(frozen=True)
class InputRows:
    """Some rows of a file. Every fault is reported with its file, line and column."""

    cells: pa.RecordBatch  # by column name
    positions: np.ndarray  # of each row in the file
    place: Callable[[int], str]  # the file and line of a position, for messages
    decimal_mark: str | None = None  # None if the file does not show which it uses
    allows_commas: bool = True  # in numbers; XML is written by programs, so there one is a fault

    def __len__(self) -> int:
        return len(self.positions)

    def take(self, chosen: np.ndarray) -> "InputRows":
        """The rows where `chosen` is true."""
        cells = self.cells if chosen.all() else self.cells.filter(pa.array(chosen))
        return replace(self, cells=cells, positions=self.positions[chosen])

    def refuse(self, row: int, reason: str) -> NoReturn:
        """Raise an InputError that points at a row."""
        raise InputError(f"{self.place(int(self.positions[row]))}: {reason}")

    def refuse_any(self, wrong: np.ndarray, reason: str) -> None:
        """Refuse the first row where `wrong` is true, if there is one."""
        if wrong.any():
            self.refuse(int(np.argmax(wrong)), reason)

    def _trimmed(self, name: str) -> pa.Array:
        try:
            return pc.utf8_trim_whitespace(self.cells[name].cast(pa.string())).fill_null("")
        except pa.ArrowException:
            self.refuse(0, f"{name} holds {self.cells[name].type}, not text or numbers")

    def filled(self, name: str) -> np.ndarray:
        """Whether each cell of a column holds anything."""
        return numerals.flags(pc.not_equal(self._trimmed(name), ""))

    def texts(self, name: str, *, blank: bool = False) -> np.ndarray:
        """A column as an object array of str. Blank cells are refused, or "" if `blank`."""
        coded = self._trimmed(name).dictionary_encode()
        words = [unicodedata.normalize("NFC", word) for word in coded.dictionary.to_pylist()]
        texts = np.array(words, object)[coded.indices.to_numpy()]
        if not blank and "" in words:
            self.refuse_any(texts == "", f"{name} is missing")
        return texts

    def readings(self, name: str) -> np.ndarray:
        """A column as floats, unchecked: NaN for any cell that is not clearly a number."""
        column = self.cells[name]
        plain = pa.types.is_floating(column.type) or pa.types.is_integer(column.type)
        if not plain and column.type != pa.string():
            column = self._trimmed(name)
        return numerals.parsed(column, self.decimal_mark)

    def numbers(self, name: str, *, blank: bool = False) -> np.ndarray:
        """A column as finite floats. Blank cells, `nan` and `NA` are refused, or NaN if `blank`."""
        values = self.readings(name)
        wrong = ~np.isfinite(values)
        if not self.allows_commas:
            wrong |= numerals.flags(pc.match_substring(self.cells[name], ","))
        if blank and wrong.any():
            missing = pc.is_in(pc.utf8_lower(self._trimmed(name)), pa.array(_MISSING))
            wrong &= ~numerals.flags(missing)
        if wrong.any():
            row = int(np.argmax(wrong))
            cell = self._trimmed(name)[row].as_py()
            if self.allows_commas and numerals.is_number(cell) and "," in cell:
                self.refuse(row, f"{name}: is the comma in '{cell}' decimal? Use a point, or none")
            if numerals.is_number(cell) and "." in cell and "e" not in cell.lower():
                self.refuse(row, f"{name}: is the point in '{cell}' decimal? Other rows use both")
            fault = f"should be a finite number, not {cell[:40]!r}" if cell else "is missing"
            self.refuse(row, f"{name} {fault}")
        return values

    def seconds(self, name: str, unit_s: float = 1) -> np.ndarray:
        """A column of times: counts of `unit_s`, SUMO's `[d:]h:mm:ss`, or ISO 8601."""
        if ":" not in str(self.cells[name][0]):
            return self.numbers(name) * unit_s
        texts, times_s = self.texts(name), {}
        for text in dict.fromkeys(texts):
            try:
                times_s[text] = _seconds(text)
            except ValueError:
                forms = "12.5, 00:01:40 or 2024-05-01T08:00:00"
                self.refuse_any(texts == text, f"{name} should be like {forms}, not {text!r}")
        return np.array([times_s[text] for text in texts])


def _seconds(text: str) -> float:
    if clock := _CLOCK.fullmatch(text):
        return float(np.dot([float(part or 0) for part in clock.groups()], [86_400, 3600, 60, 1]))
    moment = datetime.fromisoformat(text)
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
