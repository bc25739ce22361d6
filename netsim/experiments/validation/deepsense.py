"""Twins fitted on DeepSense 6G's scenarios 1 and 6, and checked on 2 and 7.

The data is by Alkhateeb et al., as packed by Morais et al. (arXiv:2205.09054), CC BY-NC-SA 4.0.
"""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from netsim.base.errors import InputError
from netsim.experiments.validation.drives import survey, sweep_statistics, top1_pct
from netsim.experiments.validation.twins import Twin, fit, received
from netsim.io.known_formats import ARRAY
from netsim.io.streams import reading
from netsim.world.beam_log import BeamLog, read_beam_log

SISTERS = {1: 2, 6: 7}  # the scenario that is fitted, and the one with the same array
_ARRAYS = {"seq_index": 1, "unit2_loc": 2, "unit1_loc": 2, "unit1_pwr_60ghz": 64}  # their columns


def checkout_folder() -> Path | None:
    """The arrays, if this is a checkout with the outside data beside it."""
    folder = Path(__file__).parents[3].parent / "shared" / "data" / "deepsense"
    return folder if folder.is_dir() else None


def log_table(folder: Path, number: int) -> pd.DataFrame:
    """One scenario's arrays as a beam log."""
    arrays: list[np.ndarray] = []
    for name, columns in _ARRAYS.items():
        pattern = f"scenario{number}_{name}_[0-9]*.npy"
        if len(files := list(folder.glob(pattern))) != 1:
            raise InputError(
                f"{folder} must hold one {pattern}, as jmoraispk/Position-Beam-Prediction has it"
            )
        with reading(files[0], ARRAY):
            array = np.array(np.lib.format.open_memmap(files[0], mode="r"), float, ndmin=1)
        if array.size != (rows := len(arrays[0] if arrays else array)) * columns:
            raise InputError(f"{files[0]} must be {rows} × {columns}, not {list(array.shape)}")
        arrays.append(array.reshape(rows, columns))
    names = ["pass", "lat", "lon", "rsu_lat", "rsu_lon", *(f"power_{n}" for n in range(64))]
    return pd.DataFrame(np.hstack(arrays), columns=names).astype({"pass": int})


def read_logs(folder: Path) -> dict[int, BeamLog]:
    """The four scenarios, by number."""
    logs = {}
    with TemporaryDirectory() as name:
        for number in *SISTERS, *SISTERS.values():
            log_table(folder, number).to_parquet(file := Path(name, f"scenario{number}.parquet"))
            logs[number] = read_beam_log(file)
    return logs


def compare(twin: Twin, log: BeamLog) -> dict[str, dict[str, float]]:
    """A log's statistics, and those of a twin that is told only the log's `Drive`."""
    drive = survey(log, twin.beam_rad)[0]
    errors = drive.position_errors()
    modelled = twin.signal_log(drive, errors)
    no_offset_m = twin.signal_log(drive, errors | {"offset_pct": 0}).positions_m @ [1, 1j]
    ours = received(modelled, drive)
    perfect = twin._replace(patterns=None).signal_log(drive, errors)
    return {
        "measured": sweep_statistics(log) | {"top1_pct": top1_pct(log)},
        "twin": sweep_statistics(ours) | {"top1_pct": top1_pct(ours)} | errors,
        "twin, real fixes": {"top1_pct": top1_pct(ours, drive.fixes_m)},
        "twin, no offset": {"top1_pct": top1_pct(ours, no_offset_m)},
        "twin, sister's level": sweep_statistics(received(modelled, drive, twin.fitted_gain_db)),
        "default array": sweep_statistics(received(perfect, drive)),
    }


def sisters(logs: dict[int, BeamLog], fitted: int) -> pd.DataFrame:
    """A row for each source of statistics, on a fitted scenario and on its sister."""
    twin = fit(logs[fitted])
    heights_m = {"rsu_height_m": twin.rsu_height_m, "above_roof_m": twin.above_roof_m}
    return pd.DataFrame(
        {"scenario": number, "source": source, **row, **(heights_m if source == "twin" else {})}
        for number in (fitted, SISTERS[fitted])
        for source, row in compare(twin, logs[number]).items()
    ).set_index(["scenario", "source"])
