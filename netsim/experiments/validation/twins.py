"""A netsim scenario fitted to one measured drive, to be run on another past the same array."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from netsim.base.seeds import stream
from netsim.base.units import from_db, to_db
from netsim.datasets.writing import write_dataset
from netsim.experiments.validation.drives import ROW_S, Drive, signals, steps_db, survey
from netsim.scenario.loading import load_scenario
from netsim.world.beam_log import BeamLog, read_beam_log

_AZIMUTHS_DEG = np.arange(-75, 75.1, 0.25)
_SHAPE_DEG, _ENVELOPE_DEG = 0.4, 5  # the widths over which rows are averaged
_RSU_HEIGHTS_M, _ABOVE_ROOF_M = (1.5, 2, 2.5), (0.05, 0.1, 0.15, 0.2, 0.3)
_FLOOR_JITTER = 0.01
_PEAK_DBI = 17  # any value would do, as the level is fitted


class Twin(NamedTuple):
    """An array and its installation."""

    beam_rad: float  # from one beam to the next
    patterns: pd.DataFrame | None  # gain against azimuth; None for netsim's default array
    rsu_height_m: float = 2
    above_roof_m: float = 0.1
    fitted_gain_db: float = 0  # from netsim's dBm to the unit of the log that was fitted

    def signal_log(self, drive: Drive, positions: Mapping[str, float]) -> BeamLog:
        """`netsim dataset` on a drive, with these settings of `positions`."""
        rows = np.arange(len(drive.passes))
        steps = rows + 2 * drive.passes
        # A vehicle is gone at its last sample, so each pass gets one more.
        ends = np.flatnonzero(np.diff(drive.passes, append=-1))
        listed, places_m = np.concatenate([rows, ends]), drive.places_m
        track = pd.DataFrame({
            "id": drive.passes[listed],
            "time_s": ROW_S * np.concatenate([steps, steps[ends] + 1]),
            "x_m": places_m.real[listed],
            "y_m": places_m.imag[listed],
            "facing": np.angle(drive.headings)[listed],
        })  # fmt: skip
        with TemporaryDirectory() as name:
            folder = Path(name)
            track.to_parquet(folder / "track.parquet")
            values = self._scenario(folder, len(drive.floors_db)) | {
                "duration_s": ROW_S * (steps[-1] + 1),
                "positions": {"delay_ms": 0, "period_ms": 1000 * ROW_S, **positions},
            }
            write_dataset(load_scenario(values), folder / "log.parquet", sample_ms=1000 * ROW_S)
            log = read_beam_log(folder / "log.parquet")
        assert np.array_equal(log.passes, drive.passes), "the twin must have the drive's rows"
        return replace(log, reported_db=None)

    def _scenario(self, folder: Path, beams: int) -> dict[str, Any]:
        if self.patterns is None:
            sines = np.sin(self.beam_rad * (np.arange(beams) - (beams - 1) / 2))
            np.save(folder / "weights.npy", np.exp(-1j * np.pi * np.outer(sines, np.arange(16))))
            antenna = {"kind": "weights_file", "file": folder / "weights.npy", "element": "3gpp"}
            antenna |= {"columns": 16, "rows": 1}
        else:
            self.patterns.to_parquet(file := folder / "patterns.parquet")
            antenna = {"kind": "measured", "file": file, "peak_gain_dbi": _PEAK_DBI}
        return {
            "replications": 1,
            "warmup_s": 0,
            "mobility": {
                "kind": "table",
                "file": folder / "track.parquet",
                "columns": {"heading": "facing"},
                "heading": "math_rad",
            },
            "buildings": "none",
            "rsus": [{"y_m": 0, "height_m": self.rsu_height_m, "azimuth_deg": 0, "reach_m": 500}],
            "served": {"antenna_above_roof_m": self.above_roof_m},
            "radio": {"carrier_ghz": 60, "bandwidth_mhz": 20},
            "rate": "shannon",
            "rsu_antenna": antenna,
            "vehicle_antenna": {"columns": 1, "rows": 1},
            "policies": ["exhaustive"],
        }


def gain_db(log: BeamLog, drive: Drive) -> float:
    """What puts a simulated log's median best beam as far over the floor as the drive's."""
    return drive.signal_db - float(np.median(log.levels_db.max(axis=1)))


def received(log: BeamLog, drive: Drive, more_db: float | None = None) -> BeamLog:
    """A simulated log as the drive's receiver would have written it, raised by `gain_db`."""
    powers = from_db(log.levels_db + (gain_db(log, drive) if more_db is None else more_db))
    jitter = 1 + _FLOOR_JITTER * stream(0, "floor").standard_normal(powers.shape)
    return replace(log, levels_db=to_db(powers + from_db(drive.floors_db) * jitter))


def fit(log: BeamLog) -> Twin:
    """The patterns by averaging, and then the heights that best give the log's steps."""
    drive, beam_rad = survey(log)
    patterns, measured_db = _patterns(log, drive), np.percentile(steps_db(log), [50, 90])
    tried = []
    for heights_m in product(_RSU_HEIGHTS_M, _ABOVE_ROOF_M):
        twin = Twin(beam_rad, patterns, *heights_m)
        ours = twin.signal_log(drive, {})
        misses = np.log(np.percentile(steps_db(received(ours, drive)), [50, 90]) / measured_db)
        tried.append((misses @ misses, twin._replace(fitted_gain_db=gain_db(ours, drive))))
    return min(tried, key=lambda pair: pair[0])[1]


def _patterns(log: BeamLog, drive: Drive) -> pd.DataFrame:
    """The mean sweep at each bearing, times a smooth envelope with free space's loss taken out."""
    powers, bearings_deg = signals(log.levels_db), np.degrees(np.angle(drive.places_m))
    peaks = np.maximum(powers.max(axis=1), 1e-30)
    apart_deg2 = (_AZIMUTHS_DEG[:, None] - bearings_deg) ** 2
    apart_deg2 -= apart_deg2.min(axis=1, keepdims=True)  # beyond the last row, that row holds
    near, around = (np.exp(-apart_deg2 / (2 * deg**2)) for deg in (_SHAPE_DEG, _ENVELOPE_DEG))
    shapes = near @ powers / (near @ peaks)[:, None]
    envelope_db = around @ to_db(peaks * np.abs(drive.places_m) ** 2) / around.sum(axis=1)
    gains_db = to_db(np.maximum(shapes, 1e-3)) + envelope_db[:, None]
    table = pd.DataFrame(gains_db, pd.Index(_AZIMUTHS_DEG, name="azimuth_deg"))
    return table.melt(var_name="beam", value_name="gain_db", ignore_index=False).reset_index()
