"""A measured drive past one array: its statistics, and what a twin may be told of it."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.optimize import least_squares
from scipy.stats import median_abs_deviation

from netsim.base.errors import InputError
from netsim.base.units import from_db, to_db
from netsim.datasets.scoring import folds, held_out_ranks, scores
from netsim.learning.log_predictors import default
from netsim.world.beam_log import BeamLog
from netsim.world.noise_floor import weakest_db

ROW_S = 1  # the logs have no times, and any period will do at which no car seems to jump
_LOBE_BEAMS = 7  # either side of the best
_STRAY_ROWS = 9  # the window in which a lobe far from its neighbours' is a reflection, or noise


def signals(levels_db: np.ndarray) -> np.ndarray:
    """Linear powers less each beam's lower edge, which is its floor if it has one."""
    return from_db(levels_db) - from_db(weakest_db(levels_db))


def steps_db(log: BeamLog) -> np.ndarray:
    """How far the best beam's power moves from one row of a pass to the next."""
    return np.abs(np.diff(log.levels_db.max(axis=1)))[np.diff(log.passes) == 0]


def sweep_statistics(log: BeamLog) -> dict[str, float]:
    """Medians over the rows; of the side lobes, over the stronger half."""
    levels_db = log.levels_db
    best_db, beams = levels_db.max(axis=1), np.arange(levels_db.shape[1])
    strong = best_db >= np.median(best_db)
    powers = signals(levels_db)[strong]
    is_side = np.abs(beams - levels_db[strong].argmax(axis=1, keepdims=True)) > _LOBE_BEAMS
    side_db = to_db(powers.max(axis=1, where=is_side, initial=0) / powers.max(axis=1))
    return {
        "peak_side_lobe_db": float(np.median(side_db)),
        "gap_to_median_beam_db": float(np.median(best_db - np.median(levels_db, axis=1))),
        "median_step_db": float(np.median(steps_db(log))),
    }


def top1_pct(log: BeamLog, fixes_m: np.ndarray | None = None) -> float:
    """As `netsim evaluate` gives it for `default` with passes held out, from any `fixes_m`."""
    if fixes_m is not None:
        log = replace(log, positions_m=np.column_stack([fixes_m.real, fixes_m.imag]))
    return scores(log.levels_db, held_out_ranks(log, default, folds(log, 0)["pass"]))["top1_pct"]


def lobe_centres(log: BeamLog) -> np.ndarray:
    """The fractional beam at which each row's main lobe lies."""
    powers, beams = signals(log.levels_db), np.arange(log.levels_db.shape[1])
    is_near = np.abs(beams - powers.argmax(axis=1, keepdims=True)) <= _LOBE_BEAMS
    weights = np.maximum(powers - powers.max(axis=1, keepdims=True) / 2, 1e-30) * is_near
    return weights @ beams / weights.sum(axis=1)


class Drive(NamedTuple):
    """All that a twin knows of a drive. Places are x + jy, with the array at 0 and facing +x."""

    passes: np.ndarray  # [row]
    fixes_m: np.ndarray  # [row]: where the GPS put the car
    places_m: np.ndarray  # [row]: at that range, but at the bearing of the measured main lobe
    floors_db: np.ndarray  # [beam]
    signal_db: float  # of the median best beam, which says how far down those floors lie

    @property
    def headings(self) -> np.ndarray:
        """[row]: the unit vector from its pass's first fix to its last. The roads are straight."""
        ends = pd.Series(self.fixes_m).groupby(self.passes)
        return np.exp(1j * np.angle(ends.transform(lambda z: z.iloc[-1] - z.iloc[0])))

    def position_errors(self) -> dict[str, float]:
        """Settings of `positions`: the offset, and the size and memory of what does not repeat."""
        # Only the error across the line of sight shows in a beam.
        across_m = np.abs(self.fixes_m) * np.angle(self.fixes_m / self.places_m)
        shown = (self.headings / np.sign(self.places_m)).imag
        offset_m = across_m @ shown / (shown @ shown)
        cubic = np.vander(np.angle(self.fixes_m), 4)
        repeats = np.hstack([cubic, cubic * np.sign(shown)[:, None]])
        rest_m = across_m - repeats @ np.linalg.lstsq(repeats, across_m)[0]
        follows = np.diff(self.passes) == 0
        kept = np.corrcoef(rest_m[:-1][follows], rest_m[1:][follows])[0, 1]
        error_m = np.hypot(offset_m, median_abs_deviation(rest_m, scale="normal"))
        return {
            "error_m": float(error_m),
            "offset_pct": float(100 * offset_m / error_m),
            "correlation_s": float(-ROW_S / np.log(np.clip(kept, 1e-3, 0.999))),
        }


def survey(log: BeamLog, beam_rad: float | None = None) -> tuple[Drive, float]:
    """A log's drive, and the angle from one beam to the next, which is fitted unless given."""
    if log.rsus_m is None or log.floors_db is None or np.any(np.diff(log.passes) < 0):
        raise InputError("a twin needs the RSU's position, a noise floor, and passes in order")
    fixes_m = (log.positions_m - log.rsus_m[0]) @ [1, 1j]
    fixes_m = fixes_m / np.sign(np.sign(fixes_m).sum())
    bearings_rad, beams = np.angle(fixes_m), lobe_centres(log) - (len(log.floors_db) - 1) / 2
    way = np.sign(pd.Series(bearings_rad).groupby(log.passes).transform(lambda b: b.diff().sum()))

    def misses_rad(fit: np.ndarray) -> np.ndarray:
        return bearings_rad - fit[0] - fit[1] * way.to_numpy() - (beam_rad or fit[2]) * beams

    facing_rad, _, fitted_rad = least_squares(misses_rad, [0, 0, 0], loss="huber", f_scale=0.02).x
    beam_rad = beam_rad or float(fitted_rad)
    errors_rad = pd.Series(bearings_rad - facing_rad - beam_rad * beams)
    usual_rad = errors_rad.groupby(log.passes).transform(
        lambda own: own.rolling(_STRAY_ROWS, min_periods=1, center=True).median()
    )
    is_stray = abs(errors_rad - usual_rad) > abs(beam_rad) * _LOBE_BEAMS / 2
    fixes_m = fixes_m * np.exp(-1j * facing_rad)
    places_m = fixes_m * np.exp(-1j * errors_rad.mask(is_stray, usual_rad).to_numpy())
    signal_db = float(np.median(to_db(signals(log.levels_db).max(axis=1))))
    return Drive(log.passes, fixes_m, places_m, log.floors_db, signal_db), beam_rad
