"""Which way a vehicle faces, from positions that jitter and that may stand still for minutes."""

import numpy as np

from netsim.base.units import NS_PER_S

STANDING_MPS = 0.5
_HALF_WINDOWS_S = 0.5, 1, 2, 4  # the slower the vehicle, the longer it takes to show a direction
_SLIP_M = 2.0  # a tracker's error from one sample to the next
_WANDER_M = 5.0  # and over some seconds
_SURE_M = 10.0
_CELL_M, _MOST_CELLS, _MOST_LOOSE = 3.0, 16, 200_000
_LONGEST_QUEUE_NS = 900 * NS_PER_S
_MARK = np.dtype([("vehicle", "i8"), ("later", "?"), ("time_ns", "i8"), ("point_m", "c16")])


def _window(times_s: np.ndarray, half_s: float, least: int = 1) -> tuple[np.ndarray, np.ndarray]:
    """The rows `half_s`, and at least `least` rows, before and after each one."""
    rows = np.arange(len(times_s))
    before = np.minimum(np.searchsorted(times_s, times_s - half_s - 1e-7), rows - least)
    after = np.maximum(np.searchsorted(times_s, times_s + half_s + 1e-7) - 1, rows + least)
    return np.maximum(before, 0), np.minimum(after, rows[-1])


def velocities_mps(times_s: np.ndarray, points_m: np.ndarray) -> np.ndarray:
    """As x + jy, over half a second each way."""
    before, after = _window(times_s, 0.5)
    return (points_m[after] - points_m[before]) / (times_s[after] - times_s[before])


def courses_rad(times_s: np.ndarray, points_m: np.ndarray) -> np.ndarray:
    """The direction of travel; NaN where the motion could be a tracker's error."""
    courses = np.full(len(times_s), np.nan)
    for half_s in _HALF_WINDOWS_S:
        before, after = _window(times_s, half_s)
        earlier, later = _window(times_s, 4 * half_s, 3)
        behind_m, ahead_m = points_m - points_m[before], points_m[after] - points_m
        chords_m, trends_m = behind_m + ahead_m, points_m[later] - points_m[earlier]
        at_an_end = (times_s[before] == times_s) | (times_s[after] == times_s)
        passes = ((behind_m * ahead_m.conj()).real > 0.05 * np.abs(chords_m) ** 2) | at_an_end
        lasts = (np.abs(trends_m) >= _WANDER_M) & (np.abs(np.angle(chords_m * trends_m.conj())) < 1)
        shown = passes & lasts & (np.abs(chords_m) >= _SLIP_M)
        if half_s == _HALF_WINDOWS_S[0]:
            shown |= np.abs(chords_m) >= _SURE_M
        shown &= np.isnan(courses)
        courses[shown] = np.angle(chords_m[shown])
        if not np.isnan(courses).any():
            break
    return courses


def short_course_rad(times_s: np.ndarray, points_m: np.ndarray, speeds_mps: np.ndarray) -> float:
    """The direction of a trip too short for `courses_rad`, if it is steady; else NaN."""
    steps_m, whole_m = np.abs(np.diff(points_m)), points_m[-1] - points_m[0]
    is_straight = abs(whole_m) > 0.9 * steps_m.sum()
    is_one_slip = len(steps_m) > 1 and steps_m.max() > 0.8 * steps_m.sum()
    is_denied = speeds_mps.max() * (times_s[-1] - times_s[0]) < abs(whole_m) / 2
    if abs(whole_m) >= _WANDER_M or (is_straight and not is_one_slip and not is_denied):
        return float(np.angle(whole_m))
    return np.nan


def filled_rad(headings_rad: np.ndarray, points_m: np.ndarray) -> np.ndarray:
    """Unwrapped, with the gaps filled by distance, so that a standing vehicle does not turn."""
    known = ~np.isnan(headings_rad)
    if known.all():
        return np.unwrap(headings_rad)
    driven_m = np.cumsum(np.abs(np.diff(points_m, prepend=points_m[0])) + 1e-6)
    return np.interp(driven_m, driven_m[known], np.unwrap(headings_rad[known]))


def of_nearest_rad(places_m: np.ndarray, samples: np.ndarray) -> np.ndarray:
    """The heading of the nearest of other vehicles' samples to each place."""
    from scipy.spatial import KDTree

    # A tree of many equal points is slow.
    points_m, rows = np.unique((samples["x_m"] + 1j * samples["y_m"]).round(), return_index=True)
    tree = KDTree(np.column_stack([points_m.real, points_m.imag]))
    nearest = tree.query(np.column_stack([places_m.real, places_m.imag]))[1]
    return samples["heading_rad"][rows[nearest]]


class Approaches:
    """The last few places of each vehicle before the part that is read, and the first after it."""

    def __init__(self, gap_ns: int) -> None:
        self._gap_ns, self._most = gap_ns, _MOST_LOOSE
        self._parts = [np.empty(0, _MARK)]

    def add(
        self, vehicles: np.ndarray, times_ns: np.ndarray, points_m: np.ndarray, edge_ns: int
    ) -> None:
        """Take fixes that lie beyond one edge of that part."""
        close = np.abs(times_ns - edge_ns) <= _LONGEST_QUEUE_NS
        marks = np.empty(close.sum(), _MARK)
        marks["vehicle"], marks["time_ns"] = vehicles[close], times_ns[close]
        marks["later"], marks["point_m"] = times_ns[close] > edge_ns, points_m[close]
        self._parts.append(marks)
        if sum(map(len, self._parts)) > self._most:
            self._most = _MOST_LOOSE + 2 * len(self._thinned())

    def _thinned(self) -> np.ndarray:
        """By vehicle, and from the edge outward: one mark in each of the first few cells."""
        if len(self._parts) > 1:
            marks = np.concatenate(self._parts)
            outward_ns = np.where(marks["later"], marks["time_ns"], -marks["time_ns"])
            marks = marks[np.lexsort((outward_ns, marks["later"], marks["vehicle"]))]
            fresh = np.ones(len(marks), bool)
            fresh[1:] = (np.diff(marks["vehicle"]) != 0) | np.diff(marks["later"])
            sides, cells = np.cumsum(fresh), (marks["point_m"] / _CELL_M).round()
            keys = sides << 20 | (cells.real % 1024).astype(int) << 10
            rows = np.sort(np.unique(keys | (cells.imag % 1024).astype(int), return_index=True)[1])
            ranks = np.arange(len(rows)) - np.searchsorted(sides[rows], sides[rows])
            self._parts = [marks[rows[ranks < _MOST_CELLS]]]
        self._vehicles = np.ascontiguousarray(self._parts[0]["vehicle"])
        return self._parts[0]

    def close(self) -> None:
        """Call it after the last `add`."""
        self._thinned()

    def course_rad(self, vehicle: int, time_ns: int, point_m: complex, later: bool) -> float:
        """How a vehicle came to a fix at the edge, or left it if `later`; NaN if it did not."""
        first, last = (self._vehicles.searchsorted(vehicle, side) for side in ("left", "right"))
        marks = self._parts[0][first:last]
        marks = marks[marks["later"] == later]
        if not len(marks) or abs(marks["time_ns"][0] - time_ns) > self._gap_ns:
            return np.nan  # it is another trip, or another vehicle under the same id
        ways_m = (marks["point_m"] - point_m) * (1 if later else -1)
        far = np.flatnonzero(np.abs(ways_m) >= _WANDER_M)
        way_m = ways_m[far[0] if len(far) else np.abs(ways_m).argmax()]
        return float(np.angle(way_m)) if abs(way_m) >= _CELL_M else np.nan
