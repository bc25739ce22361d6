"""Whether two recordings hold the same traffic, so that a learner must not train on one of them."""

import numpy as np

from netsim.world.tracks import Tracks

_NEAR_M, _MOVING_MPS, _SAME_TIME_NS = 0.2, 0.5, 1_000_000
_MOST_PROBES, _NEIGHBOURS, _SHIFTS_TRIED = 5000, 8, 4
_LEAST_SHARE = 0.8
_LEAST_SAMPLES = 5  # of each of two vehicles, for a match on another clock to be no accident


def overlap(judged: Tracks, taught: Tracks, clocks_apart_ns: int) -> bool:
    """Whether, on some shift of the clock, their vehicles are at the same places for a while.

    `clocks_apart_ns` is the shift that the two files' own clocks state.
    """
    times_ns = judged.samples["time_ns"]
    vehicles = np.repeat(np.arange(len(judged)), np.diff(judged.starts))
    moving = judged.samples["speed_mps"] > _MOVING_MPS
    rows = np.flatnonzero(moving | ~moving.any())  # cars stand at the same stop lines in any trace
    if not len(rows) or not len(taught):
        return False
    from scipy.spatial import KDTree

    rows = rows[:: -(-len(rows) // _MOST_PROBES)]
    times_ns, vehicles, taught_ns = times_ns[rows], vehicles[rows], taught.samples["time_ns"]
    distances_m, found = KDTree(_places_m(taught.samples)).query(
        _places_m(judged.samples[rows]), _NEIGHBOURS, distance_upper_bound=_NEAR_M
    )
    probe, rank = np.nonzero(np.isfinite(distances_m))
    shifts = np.round((taught_ns[found[probe, rank]] - times_ns[probe]) / _SAME_TIME_NS)
    values, votes = np.unique(shifts, return_counts=True)
    instants = np.unique(np.round(taught_ns / _SAME_TIME_NS))
    for shift in values[np.argsort(-votes)[:_SHIFTS_TRIED]]:
        # Only instants at which both were sampled can match.
        comparable = np.flatnonzero(np.isin(np.round(times_ns / _SAME_TIME_NS) + shift, instants))
        matched = np.intersect1d(probe[shifts == shift], comparable)
        is_sure = shift in (0, round(clocks_apart_ns / _SAME_TIME_NS))
        is_sure |= int(np.sum(np.bincount(vehicles[matched]) >= _LEAST_SAMPLES)) >= 2
        if is_sure and len(matched) >= max(_LEAST_SHARE * len(comparable), min(len(rows), 3)):
            return True
    return False


def _places_m(samples: np.ndarray) -> np.ndarray:
    return np.column_stack([samples["x_m"], samples["y_m"]])
