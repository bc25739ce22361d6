"""Cells of a table to numbers, as spreadsheets in any locale write them."""

import re
from collections.abc import Iterable
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

_EXPONENT = r"([eE][-+]?\d+)?$"
_POINT = r"^[-+]?((\d+|[1-9]\d{0,2}(,\d{3})+)(\.\d*)?|\.\d+)" + _EXPONENT
_COMMA = r"^[-+]?((\d+|[1-9]\d{0,2}(\.\d{3})+)(,\d*)?|,\d+)" + _EXPONENT
_GROUPING = "(\\d)[ '\u00a0\u202f](\\d{3})"


def decimal_mark(cells: Iterable[str]) -> str | None:
    """The mark of the cells that can be read only one way, if they agree."""
    readings = {(bool(re.match(_POINT, cell)), bool(re.match(_COMMA, cell))) for cell in cells}
    point, comma = (True, False) in readings, (False, True) in readings
    return None if point == comma else "." if point else ","


def is_number(cell: str) -> bool:
    """Whether a cell is a number under either decimal mark."""
    return bool(re.match(_POINT, cell) or re.match(_COMMA, cell))


def flags(booleans: pa.Array) -> np.ndarray:
    """Arrow booleans as NumPy's; null is false."""
    return booleans.fill_null(False).to_numpy(zero_copy_only=False)


def parsed(cells: pa.Array, mark: str | None) -> np.ndarray:
    """Floats, with NaN for what is blank, no number, or like `1,234` under an unknown mark."""
    if mark != ",":
        with suppress(pa.ArrowInvalid):
            return cells.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)
    cells = pc.replace_substring(pc.utf8_trim_whitespace(cells), "\u2212", "-")
    for _ in range(2):  # matches cannot overlap, so one pass leaves every other group
        cells = pc.replace_substring_regex(cells, _GROUPING, r"\1\2")
    point, comma = (flags(pc.match_substring_regex(cells, form)) for form in (_POINT, _COMMA))
    if mark is None:
        unsure = point & comma & flags(pc.match_substring(cells, ","))
        point, comma = point & ~unsure, comma & ~unsure
    point, comma = (point & ~comma, comma) if mark == "," else (point, comma & ~point)
    values = np.full(len(cells), np.nan)
    for chosen, grouping in ((point, ","), (comma, ".")):
        plain = pc.replace_substring(cells.filter(pa.array(chosen)), grouping, "")
        values[chosen] = pc.replace_substring(plain, ",", ".").cast(pa.float64()).to_numpy()
    return values
