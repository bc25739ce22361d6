"""What a pilot is worth: which candidates to probe now, and how long to wait for the next probe.

Rates are in units of the rate at 20 dB, so that one set of constants serves any MCS table.
"""

import math
from collections.abc import Hashable
from typing import NamedTuple

import numpy as np

from netsim.radio.phy.rates import McsTable

_LOWEST_DB, _HIGHEST_DB, _MOST_GAIN_DB = -60, 120, 15
_RATE_PER_DB = 0.055  # in the middle of the MCS table
_USUAL_COST_S = 1e-4  # a probe's airtime times the load, at which the periods below hold
_LARGEST_STEP_DB = 5  # a greater change is an event, not drift
_DRIFT_KEPT = 0.75  # from one probe to the next
_BOTH_ERR = 1.5  # margins that a step between two noisy levels must pass to count as drift
# How often a beam is lost at once, and the same while a vehicle's edge is near the direct line.
_LOSSES_PER_S, _LOSSES_PER_S_AT_EDGE = 0.4, 5
_PERIOD_SCALE, _SHORTEST_S, _LONGEST_S = 0.85, 0.004, 0.05
_MARGIN_DB, _MARGIN_SPREADS = 0.2, 0.1


class ProbeInterval(NamedTuple):
    """When a kind of candidate is due: after a time, after a fall in SNR, or part of each."""

    period_s: float  # since it was last tried
    fall_db: float  # of the link's SNR, from its peak since then
    gain_db: int  # the gain that it might bring

    def slower(self, times: float, by_fall: float = 1) -> "ProbeInterval":
        return ProbeInterval(self.period_s * times, self.fall_db * by_fall, self.gain_db)


class Utility(NamedTuple):
    """The rate at one SNR, and what a better beam would add to it."""

    rate: float  # 1 at 20 dB
    rate_per_db: float  # its slope
    stakes: list[float]  # `[gain in dB]`: how much of that gain would turn into rate


class RateUtility:
    """The `Utility` of each SNR, smoothed across the MCS table's steps."""

    def __init__(self, mcs_table: McsTable) -> None:
        levels_db = np.arange(_LOWEST_DB, _HIGHEST_DB + 1)
        rates = mcs_table.smooth_bps_per_hz(levels_db)
        rates = rates / (rates[20 - _LOWEST_DB] or rates[-1])

        def gains(by_db: int) -> np.ndarray:
            """From 2 dB below each level to `by_db` above it."""
            high, low = (np.interp(levels_db + db, levels_db, rates) for db in (by_db, -2))
            return high - low

        # A stake is 1 where every dB counts, and 0 where the link has the top rate to spare.
        stakes = np.array(
            [gains(db) / (_RATE_PER_DB * (db + 2)) for db in range(_MOST_GAIN_DB + 1)]
        )
        # Deep in outage no small gain helps, but the link must still look for a large one.
        stakes[10:] = np.maximum(stakes[10:], 0.5 * (rates == 0))
        self._rows = [*map(Utility, rates.tolist(), (gains(1) / 3).tolist(), stakes.T.tolist())]

    def at(self, level_db: float) -> Utility:
        return self._rows[int(min(max(level_db, _LOWEST_DB), _HIGHEST_DB) - _LOWEST_DB)]


class ProbeTimer:
    """One link's level, how fast that drifts, and when each candidate was last tried."""

    def __init__(self, utility: RateUtility, probe_s: float, margin_db: float = 0) -> None:
        """Levels that differ by less than `margin_db` may do so by their errors alone."""
        self.level_db, self._margin_db = -math.inf, margin_db
        self._utility, self._probe_s = utility, probe_s
        self._drift_db2_per_s, self._measured_s = 50.0, 0.0
        self._tried: dict[Hashable, tuple[float, float]] = {}  # (when, the link's peak since)
        self._now_s = self._cost_s = self._stretch = 0.0
        self._current = utility.at(self.level_db)

    def begin(self, now_s: float, load: int) -> None:
        """Start a round. A pilot costs each of `load` vehicles its share of the data time."""
        self._now_s, self._cost_s = now_s, load * self._probe_s
        self._stretch = max(math.sqrt(self._cost_s / _USUAL_COST_S), 0.1)

    def is_due(self, key: Hashable, interval: ProbeInterval) -> bool:
        """Whether a candidate is worth a pilot in this round; if so it counts as tried."""
        then_s, peak_db = self._tried.get(key) or (self._now_s - 2 * interval.period_s, -math.inf)
        urgency = (self._now_s - then_s) / (interval.period_s * self._stretch)
        if (fall_db := peak_db - self.level_db - self._margin_db) > 0:
            urgency += fall_db / interval.fall_db
        if urgency * self._current.stakes[interval.gain_db] >= 1:
            self.note_tried(key)
            return True
        if peak_db < self.level_db:
            self._tried[key] = then_s, self.level_db
        return False

    def note_tried(self, key: Hashable) -> None:
        self._tried[key] = self._now_s, self.level_db

    def forget(self, key: Hashable) -> None:
        """Have a candidate tried soon."""
        self._tried.pop(key, None)

    def note_level(self, level_db: float, measured_s: float, same_beam: bool) -> None:
        gap_s = measured_s - self._measured_s
        if same_beam and gap_s > _SHORTEST_S / 2 and self.level_db > -math.inf:
            step_db = max(abs(level_db - self.level_db) - _BOTH_ERR * self._margin_db, 0)
            seen = min(step_db, _LARGEST_STEP_DB) ** 2 / gap_s
            self._drift_db2_per_s += (1 - _DRIFT_KEPT) * (seen - self._drift_db2_per_s)
        self.level_db, self._measured_s = level_db, measured_s
        self._current = self._utility.at(level_db)

    def period_s(self, at_edge: bool) -> float:
        """The wait that balances a probe's cost against a lost beam or a stale rate.

        Over a period T these lose cost / T, hazard × T / 2, and slope × √(drift × T) / 2.
        """
        rate, slope, cost_s = self._current.rate, self._current.rate_per_db, 0.75 * self._cost_s
        hazard = _LOSSES_PER_S_AT_EDGE if at_edge else _LOSSES_PER_S
        against_loss_s = math.sqrt(2 * cost_s / (hazard * max(rate, 0.3)))
        staleness = slope * math.sqrt(self._drift_db2_per_s) / 2
        against_drift_s = (cost_s / staleness) ** (2 / 3) if staleness > 0 else math.inf
        period_s = _PERIOD_SCALE * min(against_loss_s, against_drift_s)
        return min(max(period_s, _SHORTEST_S), _LONGEST_S)

    def rate_db(self, period_s: float) -> float:
        """The level to set the rate by: a block error costs more than a lower MCS."""
        spread_db = min(math.sqrt(self._drift_db2_per_s * period_s), _LARGEST_STEP_DB)
        return self.level_db - _MARGIN_DB - _MARGIN_SPREADS * spread_db
