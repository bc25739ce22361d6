"""Leaving out the rows in which a spreadsheet sums up a table."""

import re
from collections.abc import Callable, Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from netsim.io import numerals
from netsim.io.rows import InputRows

_TOTAL = (
    "(sub-?|sous-)?totals?|totale|totaal|totalt|sums?|suma|somme|(zwischen|gesamt)?summe|gesamt"
    "|(gesamt)?ergebnis|total général|total general|итого|合计|总计|合計"
)
_STATISTIC = "average|avg|mean|median|count|min|max|minimum|maximum|std|stdev|mittelwert|moyenne"
_SUBTOTAL = rf"(?i)^\s*(.* )?({_TOTAL}):?\s*$"
_LABEL = re.compile(rf"(?i)\s*((.* )?({_TOTAL}|{_STATISTIC})|({_TOTAL}) .*)[:.]?\s*")
_LINE = re.compile(rf'(?i)[\s",;|]*(grand )?({_TOTAL})([\s",;|:]|$)')
_MOST_AT_THE_END = 10
_LONGEST_LABEL = 80


def is_total_line(text: str) -> bool:
    """Whether a line with too few or too many cells starts as a total does."""
    return bool(_LINE.match(text[:1000]))


def without_totals(
    batches: Callable[[], Iterator[InputRows]], first_column: str
) -> Iterator[InputRows]:
    """The batches without labelled totals, and without a last row that is the sum of the others."""
    held: list[InputRows] = []  # the last two, since the totals may start in either
    for rows in batches():
        if len(rows := _without_subtotals(rows, first_column)):
            held.append(rows)
        if len(held) > 2:
            yield held.pop(0)
    for _ in range(_MOST_AT_THE_END):
        if not held or not (_is_labelled(held) or _is_sum(held, batches)):
            break
        held[-1] = held[-1].take(held[-1].positions != held[-1].positions[-1])
        held = [rows for rows in held if len(rows)]
    yield from held


def _without_subtotals(rows: InputRows, name: str) -> InputRows:
    if rows.cells[name].type != pa.string():
        return rows
    counted = pc.value_counts(rows.cells[name])
    found = counted.filter(pc.match_substring_regex(counted.field("values"), _SUBTOTAL))
    # A label that several rows share is a name.
    labels = [
        one["values"]
        for one in found.to_pylist()
        if one["counts"] == 1 or re.match(r"(?i)\s*(sub-?total|sous-|zwischen)", one["values"])
    ]
    if not labels:
        return rows
    return rows.take(~numerals.flags(pc.is_in(rows.cells[name], pa.array(labels))))


def _is_labelled(held: list[InputRows]) -> bool:
    """Whether the last row has a word such as `Total` that is not a name in the rows above."""
    for name in held[-1].cells.column_names:
        cell = held[-1].cells[name][-1].as_py()
        if isinstance(cell, str) and len(cell) <= _LONGEST_LABEL and _LABEL.fullmatch(cell):
            words = np.hstack([rows.texts(name, blank=True) for rows in held])
            if sum(word.casefold() == words[-1].casefold() for word in words) == 1:
                return True
    return False


def _is_sum(held: list[InputRows], batches: Callable[[], Iterator[InputRows]]) -> bool:
    """Whether each filled cell of the last row is the sum of those above it."""
    last = held[-1].take(held[-1].positions == held[-1].positions[-1])
    sums, stands_out = {}, False
    for name in filter(lambda name: last.filled(name)[0], last.cells.column_names):
        values = np.hstack([rows.readings(name) for rows in held])
        if not np.isfinite(values[-1]) or np.isnan(values[:-1]).all():
            return False
        sums[name] = values[-1]
        stands_out |= abs(values[-1]) / 2 > np.nanmax(abs(values[:-1]))
    if not stands_out:  # which spares all but a few files a second reading
        return False
    found, sizes = np.zeros((2, len(sums)))
    with np.errstate(all="ignore"):
        for rows in batches():
            above = rows.take(rows.positions < last.positions[0])
            values = np.array([above.readings(name) for name in sums])
            found, sizes = found + np.nansum(values, 1), sizes + np.nansum(abs(values), 1)
        return bool((abs(found - list(sums.values())) <= 1e-3 * sizes).all())  # cells are rounded
