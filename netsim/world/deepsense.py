"""DeepSense 6G's own layout: an index whose cells name a small text file for each sample."""

import os
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa

from netsim.base.errors import InputError
from netsim.io.formats import refuse_other_format
from netsim.io.rows import InputRows
from netsim.io.tables import MAX_CELLS, TableReader

MAX_SAMPLES = 200_000
MAX_SAMPLE_BYTES = 64 << 10
_POWERS, _SITE, _RAW, _CALIBRATED = "unit1_pwr_60ghz", "unit1_loc", "unit2_loc", "unit2_loc_cal"
COLUMNS = _POWERS, _SITE, _RAW, _CALIBRATED
_STAMP = re.compile(r"[\['\" ]*(\d\d?)[-:](\d\d?)[-:](\d\d?)(?:([-.])(\d{1,6}))?[\]'\" ]*")
_DAY_S = 86_400


def read_index(table: TableReader) -> tuple[InputRows, list[str], list[Path]]:
    """The samples under a beam log's column names, what had to be assumed, and their files."""
    table.require_all([_POWERS, (_RAW, _CALIBRATED)])
    stamps = table.find("time_stamp_utc", "time_stamp")
    rows = table.read(filter(table.find, [*COLUMNS, "seq_index", *filter(None, [stamps])]))
    if len(rows) > MAX_SAMPLES:
        raise InputError(f"{table.path}: an index has at most {MAX_SAMPLES:,} samples")
    folder, notices = table.path.resolve().parent, []

    def is_given(name: str) -> bool:
        return name in rows.cells.column_names and bool(rows.filled(name).any())

    own = _CALIBRATED if is_given(_CALIBRATED) or not table.find(_RAW) else _RAW
    if own == _CALIBRATED and table.find(_RAW):
        notices.append(f"Positions are the calibrated ones, {_CALIBRATED}, and not {_RAW}.")
    columns = {}
    columns["lat"], columns["lon"] = _positions(rows, own, folder).T
    if is_given(_SITE):
        sites = _positions(rows, _SITE, folder)
        if (known := ~np.isnan(sites).any(axis=1) & sites.any(axis=1)).any():
            sites[~known] = np.median(sites[known], axis=0)
            columns["rsu_lat"], columns["rsu_lon"] = sites.T
    for beam, powers in enumerate(_values(rows, _POWERS, folder).T):
        columns[f"power_{beam}"] = powers
    if is_given("seq_index"):
        columns["pass"] = rows.texts("seq_index")
    if stamps:
        times_s = _times_s(rows.texts(stamps, blank=True), columns.get("pass", np.zeros(len(rows))))
        if times_s is None:
            notices.append(
                f"The time stamps of {table.path.name} do not rise from each sample to the next, "
                "so a replay spaces the samples by mobility.sample_ms."
            )
        else:
            columns["time_s"] = times_s
    read = filter(is_given, (own, _SITE, _POWERS))
    cells = {cell for name in read for cell in rows.texts(name, blank=True)}
    files = [_file(folder, cell) for cell in sorted(cells) if cell]
    return replace(rows, cells=pa.record_batch(columns), decimal_mark=None), notices, files


def _positions(rows: InputRows, name: str, folder: Path) -> np.ndarray:
    values = _values(rows, name, folder)
    if values.shape[1] not in (2, 3):  # the third is an altitude
        rows.refuse(0, f"the files of {name} should hold a latitude and a longitude")
    return values[:, :2]


def _values(rows: InputRows, name: str, folder: Path) -> np.ndarray:
    """[row, value] from the files that a column names; NaN where it names none."""
    values, first_rows = None, dict[str, int]()
    for row, cell in enumerate(cells := rows.texts(name, blank=True)):
        if not cell:
            continue
        if values is not None and cell in first_rows:
            values[row] = values[first_rows[cell]]
            continue
        try:
            found = _sample(folder, cell)
        except InputError as error:
            rows.refuse(row, f"{name}: {error}")
        if values is None:
            if len(rows) * len(found) > MAX_CELLS:
                rows.refuse(row, f"a log may hold at most {MAX_CELLS:,} values")
            values = np.full((len(rows), len(found)), np.nan)
        if len(found) != values.shape[1]:
            rows.refuse(
                row,
                f"{cell} holds {len(found)} values, and {cells[min(first_rows.values())]} "
                f"{values.shape[1]}; is one cut short?",
            )
        values[row], first_rows[cell] = found, row
    if values is None:
        rows.refuse(0, f"{name} names no file in any row")
    return values


def _file(folder: Path, cell: str) -> Path:
    return folder / cell.replace("\\", "/")


def _sample(folder: Path, cell: str) -> np.ndarray:
    """The numbers in one file, which must lie below `folder` once links are followed."""
    shown = repr(cell[:200])
    if not cell.isprintable() or len(cell) > 4096:
        raise InputError(f"{shown} is not a file's name")
    file = Path(os.path.realpath(_file(folder, cell)))
    if not file.is_relative_to(folder):
        raise InputError(f"{shown} leads out of {folder}; an index may name only files below it")
    if not os.path.isfile(file):
        raise InputError(f"there is no file {shown} in {folder}; unpack the whole scenario there")
    try:
        with file.open("rb") as stream:
            content = stream.read(MAX_SAMPLE_BYTES + 1)
        if len(content) > MAX_SAMPLE_BYTES:
            raise InputError(f"{shown} is over {MAX_SAMPLE_BYTES >> 10} kB, too large for a sample")
        text = content.decode("utf-8-sig").replace(";", " ")
        values = np.array(text.replace(",", " " if "." in text else ".").split(), float)
    except OSError as error:
        raise InputError(f"cannot read {shown}: {error.strerror}") from None
    except ValueError:
        refuse_other_format(file)
        raise InputError(f"{shown} should hold only numbers, as text") from None
    if not len(values) or np.isinf(values).any():
        raise InputError(f"{shown} is empty, or holds an infinite number")
    return values


def _times_s(stamps: np.ndarray, passes: np.ndarray) -> np.ndarray | None:
    """From stamps such as `['02-52-33-142']`, if they tell each sample of a pass from the last."""
    found = [match for stamp in stamps if (match := _STAMP.fullmatch(stamp))]
    if len(found) < len(stamps):
        return None
    # After a dash comes a count, without leading zeros: of milliseconds or of microseconds.
    unit_s = 1e-3 if max(len(match[5] or "") for match in found) <= 3 else 1e-6
    fractions_s = [float(f".{m[5]}") if m[4] == "." else int(m[5] or 0) * unit_s for m in found]
    times_s = np.array([match.groups()[:3] for match in found], float) @ [3600, 60, 1]
    times_s = np.unwrap(times_s + fractions_s, period=_DAY_S)  # past midnight
    return times_s if (np.diff(times_s)[passes[1:] == passes[:-1]] > 0).all() else None
