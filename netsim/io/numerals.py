"""Cells of a table to numbers, as spreadsheets in any locale write them."""

import re
from collections.abc import Iterable
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

# A number with an exponent has no thousands, so `1.250e-07` can be read only one way.
_POINT = r"^[-+]?((\d+(\.\d*)?|\.\d+)([eE][-+]?\d+)?|[1-9]\d{0,2}(,\d{3})+(\.\d*)?)$"
_COMMA = r"^[-+]?((\d+(,\d*)?|,\d+)([eE][-+]?\d+)?|[1-9]\d{0,2}(\.\d{3})+(,\d*)?)$"
_GROUPING = "(\\d)[ '\u00a0\u202f](\\d{3})"


def decimal_mark(cells: Iterable[str]) -> str | None:
    """The mark of the cells that can be read only one way, if they agree."""
    cells = list(cells)
    point, comma = (
        np.array([bool(re.match(form, cell)) for cell in cells], bool) for form in (_POINT, _COMMA)
    )
    marks = _marks_shown(point, comma, np.array(["e" in cell.lower() for cell in cells], bool))
    return marks if len(marks) == 1 else None


def _marks_shown(point: np.ndarray, comma: np.ndarray, has_exponent: np.ndarray) -> str:
    """The marks of the cells that can be read with only one of them."""
    # A spreadsheet leaves `1.250e-07` as it came, so such cells count only if no others do.
    sure = point ^ comma
    if (sure & ~has_exponent).any():
        sure &= ~has_exponent
    return "." * bool(point[sure].any()) + "," * bool(comma[sure].any())


def is_number(cell: str) -> bool:
    """Whether a cell is a number under either decimal mark."""
    return bool(re.match(_POINT, cell) or re.match(_COMMA, cell))


def flags(booleans: pa.Array) -> np.ndarray:
    """Arrow booleans as NumPy's; null is false."""
    return booleans.fill_null(False).to_numpy(zero_copy_only=False)


def parsed(cells: pa.Array, mark: str | None) -> np.ndarray:
    """Floats, with NaN for what is blank, no number, or like `1,234` under an unknown mark.

    The column's own cells settle its mark. Where they do not, the file's `mark` does.
    """
    if mark != ",":
        with suppress(pa.ArrowInvalid):
            return cells.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)
    cells = pc.replace_substring(pc.utf8_trim_whitespace(cells), "\u2212", "-")
    for _ in range(2):  # matches cannot overlap, so one pass leaves every other group
        cells = pc.replace_substring_regex(cells, _GROUPING, r"\1\2")
    point, comma = (flags(pc.match_substring_regex(cells, form)) for form in (_POINT, _COMMA))
    exponents = flags(pc.match_substring(cells, "e", ignore_case=True))
    marks = _marks_shown(point, comma, exponents) or mark
    if marks not in (".", ","):
        doubtful = "[.,]" if marks else ","
        unsure = point & comma & flags(pc.match_substring_regex(cells, doubtful))
        point, comma = point & ~unsure, comma & ~unsure
    point, comma = (point & ~comma, comma) if marks == "," else (point, comma & ~point)
    values = np.full(len(cells), np.nan)
    for chosen, grouping in ((point, ","), (comma, ".")):
        plain = pc.replace_substring(cells.filter(pa.array(chosen)), grouping, "")
        values[chosen] = pc.replace_substring(plain, ",", ".").cast(pa.float64()).to_numpy()
    return values
