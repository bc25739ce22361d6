"""Whether two recordings hold the same traffic, so that a learner must not train on one of them."""

from collections import Counter

import numpy as np

from netsim.world.tracks import Tracks

_MOVING_MPS = 0.5
_NEAR_M, _SAME_M = 0.3, 0.05  # between interpolated places, and between copies of one sample
_MOST_VOTERS, _NEIGHBOURS, _SHIFTS_TRIED, _SHIFT_STEP_NS = 5000, 8, 4, 1_000_000
_MOST_BURSTS, _BURST = 60, 5  # the instants that are compared: bursts of consecutive ones
_LEAST_INSTANTS, _LEAST_SHARE = 3, 0.8


def overlap(evaluated: Tracks, duration_ns: int, training: Tracks, clocks_apart_ns: int) -> bool:
    """Whether, on some shift of the clock, their vehicles drive the same paths at the same times.

    `clocks_apart_ns` is the shift that the two files' own clocks state.
    """
    samples = evaluated.samples
    vehicles = np.repeat(np.arange(len(evaluated)), np.diff(evaluated.starts))
    kept = np.ones(len(samples), bool)
    # Cars stand at the same stop lines in any recording, so those that move count if there are any.
    within = (samples["time_ns"] >= 0) & (samples["time_ns"] < duration_ns)
    for preferred in within, samples["speed_mps"] > _MOVING_MPS:
        kept &= preferred | ~(kept & preferred).any()
    if not kept.any() or not len(training):
        return False
    samples, vehicles = samples[kept], vehicles[kept]
    fewer = min(max(int(np.sum(np.bincount(vehicles) >= _LEAST_INSTANTS)), 1), len(training))
    for shift_ns in {0, clocks_apart_ns}:
        twins = _twin_speeds_mps(samples, vehicles, training, shift_ns, _NEAR_M)
        if len(twins) >= _LEAST_SHARE * fewer or _is_no_accident(twins):
            return True
    return any(
        _is_no_accident(_twin_speeds_mps(samples, vehicles, training, shift_ns, _SAME_M))
        for shift_ns in _likely_shifts_ns(samples, training.samples)
    )


def _is_no_accident(twin_speeds_mps: list[float]) -> bool:
    """Where every vehicle drives at the speed limit, a few have twins by chance."""
    return len(twin_speeds_mps) >= 8 or len(set(np.round(twin_speeds_mps, 1))) >= 2


def _likely_shifts_ns(evaluated: np.ndarray, training: np.ndarray) -> list[int]:
    """The commonest differences in time between samples at one place."""
    from scipy.spatial import KDTree

    voters = evaluated[:: -(-len(evaluated) // _MOST_VOTERS)]
    own_m, other_m = (np.column_stack([one["x_m"], one["y_m"]]) for one in (voters, training))
    distances_m, found = KDTree(other_m).query(own_m, _NEIGHBOURS, distance_upper_bound=_SAME_M)
    voter, rank = np.nonzero(np.isfinite(distances_m))
    shifts_ns = training["time_ns"][found[voter, rank]] - voters["time_ns"][voter]
    votes = Counter(np.round(shifts_ns / _SHIFT_STEP_NS).astype(int).tolist())
    return [steps * _SHIFT_STEP_NS for steps, _ in votes.most_common(_SHIFTS_TRIED)]


def _twin_speeds_mps(
    samples: np.ndarray, vehicles: np.ndarray, training: Tracks, shift_ns: int, near_m: float
) -> list[float]:
    """The speed of each vehicle that has a twin in `training`; none unless nearly all then have."""
    instants_ns = np.unique(samples["time_ns"])
    least = min(_LEAST_INSTANTS, np.bincount(vehicles).max())
    instants_ns = instants_ns[instants_ns + shift_ns >= 0]
    stride = max(len(instants_ns) // _MOST_BURSTS, _BURST)
    met, seen = Counter[tuple[int, int]](), []
    for time_ns in instants_ns[np.arange(len(instants_ns)) % stride < _BURST].tolist():
        rows = np.flatnonzero(samples["time_ns"] == time_ns)
        others = training.during(time_ns + shift_ns, time_ns + shift_ns)
        poses = training.poses(others, np.array([time_ns + shift_ns]))[:, 0]
        gaps_m = (samples[axis][rows, None] - poses[axis] for axis in ("x_m", "y_m"))
        own, other = np.nonzero(np.hypot(*gaps_m) < near_m)
        met.update(zip(vehicles[rows[own]].tolist(), others[other].tolist(), strict=True))
        seen.append([set(some.tolist()) for some in (vehicles[rows], others, vehicles[rows[own]])])
    twins = {
        own
        for (own, other), count in met.items()
        if count >= 2 * _BURST
        or count >= max(least, _LEAST_SHARE * sum(own in a and other in b for a, b, _ in seen))
    }
    company = [(own, others) for own, others, matching in seen if matching & twins]
    present = min((len(set().union(*side)) for side in zip(*company, strict=True)), default=0)
    speeds_mps = [float(samples["speed_mps"][vehicles == own].mean()) for own in twins]
    is_varied = len(set(np.round(speeds_mps, 1))) >= 8  # so many cannot agree by chance
    return speeds_mps if is_varied or len(twins) >= _LEAST_SHARE * present else []
