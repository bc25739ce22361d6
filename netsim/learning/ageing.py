"""The default learner of beamwidth and interval: how a beam ages, and what a new search wins.

A vehicle moves on whatever the policy does. So intervals of unequal length are compared by the mean
rate that they lose against a beam that is always fresh. Rates are in bit/s/Hz while scheduled.
"""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from netsim.base.jit import helper, kernel
from netsim.learning.additive import Additive, Axis

LEVEL, RANGE, BEARING, TURN, AGE, BLIND_AGE, CQI, DROP, NEXT_LEVEL = range(9)
_BEAM_FEATURES, _SEARCH_FEATURES = CQI, NEXT_LEVEL + 1
_POINTS = 4  # over the time between two intervals of the action set
_SAMPLE_POINTS = 8
_FREE, _LOOSE, _FIRM = 1e-6, 0.05, 3.0  # ridges, in seconds of data
_GAIN_RIDGE = 5.0  # in searches


class Motion(NamedTuple):
    """A vehicle's reported position and velocity, seen from its RSU; NaN if it reports none."""

    along_m: float  # past the point of its straight course that is nearest to the RSU
    across_m: float  # that point's distance; positive with the RSU on the left
    speed_mps: float  # along that course
    heading_rad: float  # from the RSU's facing


_AGE_AT = 1 + len(Motion._fields)  # in a row that starts with a level and a `Motion`


class BeamStatus(NamedTuple):
    """The beam in use, as its CQI reports show it."""

    level: int  # of the search that found it
    motion: Motion  # at that search
    age_s: float  # since that search
    cqi_db: float  # the latest
    drop_db: float  # below the highest CQI since the search


@helper
def _describe(
    widths_rad: np.ndarray, level: int, motion: np.ndarray, age_s: float, row: np.ndarray
) -> None:
    """The features of a beam `age_s` after its search, with the vehicle on a straight course."""
    start_m, across_m = motion[0], motion[1]
    along_m = start_m + motion[2] * age_s
    turn_rad = math.atan2(abs(across_m * (along_m - start_m)), across_m**2 + along_m * start_m)
    row[LEVEL], row[TURN] = level, turn_rad / widths_rad[level]
    row[RANGE] = 0.5 * math.log(along_m**2 + across_m**2 + 1)
    row[BEARING] = abs(math.sin(motion[3] + math.atan2(-across_m, along_m)))
    row[AGE] = math.sqrt(age_s)
    row[BLIND_AGE] = row[AGE] if math.isnan(along_m) else math.nan


@kernel
def _describe_all(
    widths_rad: np.ndarray, beams: np.ndarray, ages_s: np.ndarray, rows: np.ndarray
) -> None:
    """`rows[n, point]`: the features of `beams[n]`, a level and motion, at `ages_s[n, point]`."""
    for number in range(len(rows)):
        level, motion = int(beams[number, 0]), beams[number, 1:]
        for point in range(rows.shape[1]):
            _describe(widths_rad, level, motion, ages_s[number, point], rows[number, point])


@kernel
def _describe_searches(widths_rad: np.ndarray, noted: np.ndarray, rows: np.ndarray) -> None:
    """`rows[n]`: the features of `noted[n]`, a flat `BeamStatus` and the level searched."""
    for number in range(len(rows)):
        one, row = noted[number], rows[number]
        _describe(widths_rad, int(one[0]), one[1:], one[_AGE_AT], row)
        row[CQI], row[DROP], row[NEXT_LEVEL] = one[_AGE_AT + 1], one[_AGE_AT + 2], one[_AGE_AT + 3]


@kernel
def _losses(
    rates: np.ndarray, intervals_s: np.ndarray, costs_s: np.ndarray, others: float, out: np.ndarray
) -> None:
    """`out[level, interval]`: the mean rate lost to the search's airtime and to ageing.

    `rates[level]` is the fresh rate and then that at each point; the last row is a beam kept fresh.
    """
    fresh = len(rates) - 1
    for level in range(len(out)):
        lost, start_s = costs_s[level] * (max(rates[level, 0], 0.0) + others), 0.0
        for number in range(len(intervals_s)):
            for point in range(1 + number * _POINTS, 1 + (number + 1) * _POINTS):
                aged = rates[level, 0] - rates[level, point] + rates[fresh, point] - rates[fresh, 0]
                lost += max(aged, 0.0) * (intervals_s[number] - start_s) / _POINTS
            start_s = intervals_s[number]
            out[level, number] = lost / start_s


class AgeingModel:
    """Predicts a beam's rate and a search's gain. Levels are numbered within `widths_rad`."""

    def __init__(
        self,
        widths_rad: np.ndarray,
        searches_s: np.ndarray,
        intervals_s: np.ndarray,
        spans: tuple[float, float, float],
    ) -> None:
        """`spans` are the longest distance (m), and the lowest and highest CQI, that matter."""
        self._widths_rad, self._intervals_s, levels = widths_rad, intervals_s, len(widths_rad)
        self._build_tables(*spans)
        self._spent = np.zeros((2, levels))  # the airtime of each level's searches, and their count
        self._carried = np.zeros(2)  # rate × time, and time
        self.costs_s, self.mean_rate = np.array(searches_s, float), 0.0
        self.stretches: list[tuple[float, ...]] = []
        self.searches: list[tuple[float, ...]] = []

        starts_s, shares = np.append(0, intervals_s[:-1]), (np.arange(_POINTS) + 0.5) / _POINTS
        ages_s = np.append(0, starts_s[:, None] + (intervals_s - starts_s)[:, None] * shares)
        self._ages_s = np.tile(ages_s, (levels + 1, 1))
        self._options = np.zeros((levels + 1, _AGE_AT))
        self._options[:levels, 0] = np.arange(levels)
        self._asked = np.zeros((levels, _AGE_AT + 4))
        self._asked[:, -1] = np.arange(levels)
        self._rows = np.empty((*self._ages_s.shape, _BEAM_FEATURES))

    def _build_tables(self, reach_m: float, low_db: float, high_db: float) -> None:
        self._spans = np.array([reach_m, low_db, high_db])
        levels, oldest = len(self._widths_rad), math.sqrt(self._intervals_s[-1])
        each, level = (
            Axis(LEVEL, 0, max(levels - 1, 1), max(n, 2)) for n in (levels, min(levels, 3))
        )
        distance, fine_distance = (Axis(RANGE, 0, math.log(reach_m + 2), n) for n in (6, 21))
        turn, fine_turn, bearing = Axis(TURN, 0, 2, 5), Axis(TURN, 0, 3, 25), Axis(BEARING, 0, 1, 5)
        age, blind_age = Axis(AGE, 0, oldest, 4), Axis(BLIND_AGE, 0, oldest, 6)
        # Main effects are nearly free, or their size would leak into cells that few samples reach.
        self.rate = Additive(
            [
                (_FREE, []), (_LOOSE, [each]), (_LOOSE, [fine_distance]), (_LOOSE, [fine_turn]),
                (_FIRM, [level, distance, turn]), (_FIRM, [level, bearing, turn]),
                (_FIRM, [level, age]), (_LOOSE, [level, blind_age]),
            ]
        )  # fmt: skip
        to, cqi = level._replace(feature=NEXT_LEVEL), Axis(CQI, low_db, high_db, 6)
        drop = Axis(DROP, -5, 20, 6)
        gain_tables = (
            [each._replace(feature=NEXT_LEVEL)], [drop], [cqi], [cqi, drop], [to, level, cqi],
            [to, cqi, drop], [to, distance], [to, bearing], [cqi, turn], [cqi, age],
        )  # fmt: skip
        self.gain = Additive([(_GAIN_RIDGE, axes) for axes in gain_tables])

    def values(self, motion: Motion, load: int) -> tuple[np.ndarray, np.ndarray]:
        """For a search now: each level's fresh rate, and the loss from it `[level, interval]`.

        The loss counts the airtime that the search takes from the other `load - 1` vehicles.
        """
        rows = self._rows
        self._options[:, 1:] = motion
        _describe_all(self._widths_rad, self._options, self._ages_s, rows)
        rows[-1, :, TURN:] = rows[-1, 0, TURN:]
        rates = self.rate(rows.reshape(-1, _BEAM_FEATURES)).reshape(self._ages_s.shape)
        losses = np.empty((len(self._widths_rad), len(self._intervals_s)))
        _losses(rates, self._intervals_s, self.costs_s, (load - 1) * self.mean_rate, losses)
        return rates[:-1, 0], losses

    def gains_db(self, status: BeamStatus) -> np.ndarray:
        """How much a search at each level would add now to the CQI."""
        self._asked[:, :-1] = (status.level, *status.motion, *status[2:])
        return self.gain(self._search_rows(self._asked))

    def note_cost(self, level: int, airtime_s: float) -> None:
        """A search and its beam change took this airtime."""
        self._spent[0, level] += airtime_s
        self._spent[1, level] += 1

    def note_rate(
        self, level: int, motion: Motion, ages_s: tuple[float, float], rate: float
    ) -> None:
        """Between these ages a beam's acknowledged bits came at this rate."""
        self.stretches.append((level, *motion, *ages_s, rate))

    def note_gain(self, before: BeamStatus, level: int, gain_db: float) -> None:
        """A search at `level` added this to the CQI."""
        self.searches.append((before.level, *before.motion, *before[2:], level, gain_db))

    def refit(self) -> None:
        """Learn from all that was noted since the last call."""
        if self.stretches:
            noted = np.array(self.stretches)
            from_s, until_s, rates = noted[:, -3:].T
            lengths_s, shares = until_s - from_s, (np.arange(_SAMPLE_POINTS) + 0.5) / _SAMPLE_POINTS
            rows = np.empty((len(noted), _SAMPLE_POINTS, _BEAM_FEATURES))
            ages_s = from_s[:, None] + lengths_s[:, None] * shares
            _describe_all(self._widths_rad, noted, ages_s, rows)
            self.rate.learn(rows, rates, lengths_s)
            self._carried += rates @ lengths_s, lengths_s.sum()
            self.mean_rate = float(self._carried[0] / self._carried[1])
            spent_s, counts = self._spent
            np.divide(spent_s, counts, out=self.costs_s, where=counts > 0)
        if self.searches:
            noted = np.array(self.searches)
            rows = self._search_rows(noted)[:, None].copy()
            self.gain.learn(rows, noted[:, -1], np.ones(len(noted)))
        self.stretches, self.searches = [], []

    def _search_rows(self, noted: np.ndarray) -> np.ndarray:
        rows = np.empty((len(noted), _SEARCH_FEATURES))
        _describe_searches(self._widths_rad, noted, rows)
        return rows

    def arrays(self) -> dict[str, np.ndarray]:
        """All that deciding needs."""
        return {
            "spans": self._spans,
            "rate": self.rate.weights,
            "gain": self.gain.weights,
            "costs_s": self.costs_s,
            "mean_rate": np.array(self.mean_rate),
        }

    def restore(self, arrays: Mapping[str, np.ndarray]) -> None:
        """Take up what `arrays` returned."""
        self._build_tables(*arrays["spans"])  # those of the place where it trained
        self.rate.weights[:], self.gain.weights[:] = arrays["rate"], arrays["gain"]
        self.costs_s[:], self.mean_rate = arrays["costs_s"], float(arrays["mean_rate"])
