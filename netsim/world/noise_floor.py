"""The receiver's noise in a measured beam log: finding it, and taking it out."""

import numpy as np

from netsim.base.units import from_db, to_db

RESOLVED_DB = -20  # against the floor; a weaker signal is lost in the floor's own jitter
_LEAST_SWEEPS, _LEAST_BEAMS, _MOST_SWEEPS = 30, 8, 20_000
_EDGE_PCT, _PILE_PCT, _PILE_DB = 3, 20, 1.5
_LEVEL_DB = 3  # the most that the quartiles of the beams' floors may differ
_NOTHING_DB = 100  # this far under a log's peak stands for no path, and is no measurement


def weakest_db(levels_db: np.ndarray) -> np.ndarray:
    """The lower edge of each beam's levels, which a few stray values do not move."""
    return np.percentile(levels_db, _EDGE_PCT, axis=0)


def find_floors_db(levels_db: np.ndarray) -> np.ndarray | None:
    """Each beam's noise floor, or None if `levels_db[row, beam]` shows none.

    A beam without noise falls into nulls of any depth, and its side lobes follow the signal.
    With noise its levels pile up on one value, much the same for all beams, whatever the signal.
    """
    sweeps_db = np.unique(levels_db[:: -(-len(levels_db) // _MOST_SWEEPS)].round(3), axis=0)
    if len(sweeps_db) < _LEAST_SWEEPS or sweeps_db.shape[1] < _LEAST_BEAMS:
        return None
    edges_db = weakest_db(sweeps_db)
    common_db = np.median(edges_db)
    piles_db = np.percentile(sweeps_db, _PILE_PCT, axis=0) - edges_db
    if np.median(piles_db) > _PILE_DB or _spread(edges_db) > _LEVEL_DB:
        return None
    least_db, low_db = np.percentile(sweeps_db - edges_db, [0, _PILE_PCT], axis=1)
    best_db = sweeps_db.max(axis=1)
    jitter_db = min(np.median(low_db - least_db), _PILE_DB)
    stays = _spread(low_db) < max(_spread(best_db) / 2, jitter_db)
    is_a_beam_heard = np.percentile(np.ptp(sweeps_db, axis=0), 90) > _PILE_DB
    if not stays or not is_a_beam_heard or common_db < best_db.max() - _NOTHING_DB:
        return None
    # A beam that always hears the vehicle never shows its floor, and has a looser pile.
    is_own = (piles_db <= 3 * np.median(piles_db)) & (edges_db < common_db + 2 * _LEVEL_DB)
    return np.where(is_own, edges_db, np.minimum(edges_db, common_db))


def without_floor_db(levels_db: np.ndarray, floors_db: np.ndarray | float) -> np.ndarray:
    """The signal alone, but never further under the floor than can be resolved."""
    return floors_db + to_db(np.maximum(from_db(levels_db - floors_db) - 1, from_db(RESOLVED_DB)))


def floor_phrase(levels_db: np.ndarray, floors_db: np.ndarray | float) -> str:
    """Where a floor lies, for a notice."""
    floor_db = np.median(floors_db)
    under_db = np.median(levels_db.max(axis=1)) - floor_db
    side = "under" if under_db >= 0 else "over"
    return f"a noise floor of {floor_db:.1f} dB, {abs(under_db):.1f} dB {side} the median best beam"


def _spread(values: np.ndarray) -> float:
    return float(np.ptp(np.percentile(values, [25, 75])))
