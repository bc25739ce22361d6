"""Vehicles and their motion from nameless detections, and one picture of them with the reports.

Each track is a Kalman filter of constant velocity. Detections go to tracks, and tracks to position
reports, by the assignment of least total Mahalanobis distance.
"""

import numpy as np

from netsim.base.arrays import frozen
from netsim.network.messages import POSITION, Positions
from netsim.network.sensing.detections import Detections
from netsim.world.mobility.base import BODIES

_TRACK = np.dtype(
    [
        ("state", "f8", 4),  # x, y and their speeds
        ("covariance", "f8", (4, 4)),
        ("noise", "f8", (2, 2)),  # of its last detection's place
        ("log_sizes", "f8", 3),  # sums, over `sizes` detections that had each
        ("sizes", "f8", 3),
        (
            "axis",
            "c16",
        ),  # a fading sum of exp(2j × the direction of its length); 0 if none is given
        ("heading_rad", "f8"),  # in which it last clearly moved
        ("seen_s", "f8"),
        ("hits", "i8"),
        ("number", "i8"),
    ]
)
_SIZES = "length_m", "width_m", "height_m"
_LONG_M = 8.0  # a longer vehicle of unknown width and height is taken for a truck

_ACCELERATION_M2_S3 = 2.0  # the density of the white acceleration that a track allows for
_FIRST_SPEED_MPS = 15.0  # a new track's uncertainty
_LEAST_ERROR = 0.05  # in m and m/s, so that exact detections leave the filter regular
_GATE = 16.0  # four standard deviations, squared
_SIZE_SPREAD = 0.22  # of the logarithm of one vehicle's length, between two views of it
_CONFIRMING_HITS = 3
_KNOWN_MPS = 6.0  # a track whose velocity is less certain is not yet shown
_UNCONFIRMED_FRAMES = 3.5  # a track that is not yet confirmed is dropped after so many unseen
_AXIS_KEPT = 0.7  # at each detection
_MATCH_M, _MATCH_MPS = 1.5, 2.5  # leeway between a track and a report, beyond their errors
_REPORT_RATE = 0.005  # the weight of each match in the estimate of the reports' error


class Tracker:
    """Follows the detections of one RSU's cameras and radars."""

    def __init__(self, coast_s: float = 1.0, heading_rad: float = 0.0) -> None:
        """A track lasts `coast_s` unseen. `heading_rad` is for one that never showed its own."""
        self._coast_s, self._heading_rad = coast_s, heading_rad
        self._tracks, self._time_s, self._count = np.zeros(0, _TRACK), 0.0, 0
        self._frame_s = 0.0  # the period of the slowest sensor
        self._report_m2 = 1.0  # the variance of position reports on each axis, as matches show it

    def update(self, detections: Detections) -> None:
        """Take in one frame, once. It may be older than another sensor's last."""
        self._frame_s = max(self._frame_s, detections.period_s)
        self._advance(max(detections.time_s, self._time_s))
        tracks, rows, late_s = self._tracks, detections.rows, detections.time_s - self._time_s
        values, views, noises = _measurements(rows, late_s)
        # [track, detection, ...]
        gaps = values - (views @ tracks["state"][:, None, :, None])[..., 0]
        spreads = views @ tracks["covariance"][:, None] @ views.swapaxes(1, 2) + noises
        inverses = np.linalg.inv(spreads)
        distances = np.einsum("tdi,tdij,tdj->td", gaps, inverses, gaps)
        distances += _size_distances(_sizes_m(tracks)[0], rows["length_m"])
        # A confirmed track goes first, or a stray twin of it would live on half its detections.
        old, new = _assigned(distances, _GATE * (tracks["hits"] < _CONFIRMING_HITS)[:, None])
        covariances = tracks["covariance"][old]
        gains = covariances @ views[new].swapaxes(1, 2) @ inverses[old, new]
        tracks["state"][old] += (gains @ gaps[old, new, :, None])[..., 0]
        covariances -= gains @ views[new] @ covariances
        tracks["covariance"][old] = (covariances + covariances.swapaxes(1, 2)) / 2

        # A detection that narrowly missed a live track, which got none, would only start its twin.
        is_live = self._time_s - tracks["seen_s"] < 1.5 * self._frame_s
        is_live[old] = False
        is_fresh = ~(distances[is_live] < 2 * _GATE).any(axis=0)
        is_fresh[new] = False
        fresh = np.flatnonzero(is_fresh)
        old = np.append(old, len(tracks) + np.arange(len(fresh)))
        if len(fresh):
            born = self._born(values[fresh], views[fresh], noises[fresh])
            self._tracks = np.concatenate([tracks, born], dtype=_TRACK)
        new = np.append(new, fresh)
        self._note(old, rows[new], noises[new])

    def positions(self, time_s: float) -> Positions:
        """The confirmed tracks at a time, as reports. Their `vehicle` numbers are negative."""
        return Positions(_as_reports(self._confirmed()), self._time_s).at(time_s)

    def merged(self, reported: Positions) -> Positions:
        """`reported`, and the tracks that are none of its vehicles.

        A vehicle that is both keeps its number and its report, but for its place: there each
        counts by its precision. The reports' is learned from these matches.
        """
        tracks, reports = self._confirmed(), reported.reports.copy()
        seen = Positions(_as_reports(tracks), self._time_s).at(reported.time_s).reports
        # Part of a detection's error stays with its vehicle, and no filter averages that away.
        noises = tracks["covariance"][:, :2, :2] + tracks["noise"] / 2
        gaps = np.stack([seen[name][:, None] - reports[name] for name in ("x_m", "y_m")], axis=-1)
        inverses = np.linalg.inv(noises + (self._report_m2 + _MATCH_M**2) * np.eye(2))
        distances = np.einsum("tri,tij,trj->tr", gaps, inverses, gaps)
        distances += _size_distances(seen["length_m"], reports["length_m"])
        speeds_m2 = _doubts(tracks) + _MATCH_MPS**2
        distances += (
            abs(_velocities(seen)[:, None] - _velocities(reports)) ** 2 / speeds_m2[:, None]
        )
        own, theirs = _assigned(distances, 0)

        gaps, noises = gaps[own, theirs], noises[own]
        weights = self._report_m2 * np.linalg.inv(noises + self._report_m2 * np.eye(2))
        moves_m = (weights @ gaps[..., None])[..., 0]
        reports["x_m"][theirs] += moves_m[:, 0]
        reports["y_m"][theirs] += moves_m[:, 1]
        if len(own):  # a step of expectation-maximisation
            squares_m2 = (moves_m**2).sum(axis=1) + np.einsum("tij,tji->t", weights, noises)
            rate = 1 - (1 - _REPORT_RATE) ** len(own)
            self._report_m2 += rate * (squares_m2.mean() / 2 - self._report_m2)

        # Two vehicles cannot stand in one place, so a track that covers a report is that vehicle.
        is_other = ~(_covers(seen, reports) & (distances < 4 * _GATE)).any(axis=1)
        is_other[own] = False
        everyone = np.concatenate([seen[is_other], reports], dtype=POSITION)
        return Positions(frozen(everyone), reported.time_s, reported.stale_s)

    def _confirmed(self) -> np.ndarray:
        """Those whose motion is known too, by rising number."""
        tracks = self._tracks[::-1]
        return tracks[(tracks["hits"] >= _CONFIRMING_HITS) & (_doubts(tracks) < _KNOWN_MPS**2)]

    def _advance(self, time_s: float) -> None:
        step_s, self._time_s, tracks = time_s - self._time_s, time_s, self._tracks
        is_sure = tracks["hits"] >= _CONFIRMING_HITS
        lasts_s = np.where(is_sure, self._coast_s, 0).clip(_UNCONFIRMED_FRAMES * self._frame_s)
        tracks = self._tracks = tracks[time_s - tracks["seen_s"] <= lasts_s]
        move = np.eye(4) + step_s * np.eye(4, k=2)
        drift = np.diag([step_s**3 / 3] * 2 + [step_s] * 2)
        drift += step_s**2 / 2 * (np.eye(4, k=2) + np.eye(4, k=-2))
        tracks["state"] = tracks["state"] @ move.T
        tracks["covariance"] = move @ tracks["covariance"] @ move.T + _ACCELERATION_M2_S3 * drift

    def _born(self, values: np.ndarray, views: np.ndarray, noises: np.ndarray) -> np.ndarray:
        """Tracks that know one detection each, and that vehicles are not much faster than usual."""
        born, weighted = np.zeros(len(values), _TRACK), views.swapaxes(1, 2) @ np.linalg.inv(noises)
        prior = np.diag([0, 0, 1, 1]) / _FIRST_SPEED_MPS**2
        born["covariance"] = np.linalg.inv(weighted @ views + prior)
        born["state"] = (born["covariance"] @ weighted @ values[..., None])[..., 0]
        born["number"], born["heading_rad"] = (
            -1 - self._count - np.arange(len(born)),
            self._heading_rad,
        )
        self._count += len(born)
        return born

    def _note(self, at: np.ndarray, rows: np.ndarray, noises: np.ndarray) -> None:
        """Add to the tracks `at` what their detections say of the body."""
        tracks, sizes_m = self._tracks, np.column_stack([rows[name] for name in _SIZES])
        is_given = sizes_m > 0
        tracks["log_sizes"][at] += np.log(np.where(is_given, sizes_m, 1))
        tracks["sizes"][at] += is_given
        axes = np.where(np.isnan(rows["axis_rad"]), 0, np.exp(2j * rows["axis_rad"]))
        tracks["axis"][at] = np.where(axes == 0, 1, _AXIS_KEPT) * tracks["axis"][at] + axes
        tracks["hits"][at] += 1
        tracks["seen_s"][at], tracks["noise"][at] = self._time_s, noises[:, :2, :2]
        east, north = tracks["state"][:, 2:].T
        moves = east**2 + north**2 > 9 * _doubts(tracks)
        tracks["heading_rad"][moves] = np.arctan2(north, east)[moves]


def _measurements(rows: np.ndarray, late_s: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each detection's (x, y, radial speed), its matrix from a state, and its noise."""
    outward = np.column_stack([np.cos(rows["bearing_rad"]), np.sin(rows["bearing_rad"])])
    has_speed = ~np.isnan(rows["radial_mps"])
    values = np.column_stack([rows["x_m"], rows["y_m"], np.where(has_speed, rows["radial_mps"], 0)])
    views, noises = np.zeros((len(rows), 3, 4)), np.zeros((len(rows), 3, 3))
    views[:, :2] = np.eye(2, 4) + late_s * np.eye(2, 4, k=2)
    views[:, 2, 2:] = outward * has_speed[:, None]
    along = outward[:, :, None] * outward[:, None]
    range_m2, across_m2 = (
        rows[f"{way}_error_m"][:, None, None] ** 2 for way in ("range", "across")
    )
    noises[:, :2, :2] = range_m2 * along + across_m2 * (np.eye(2) - along)
    # An error in bearing turns some of the speed across the beam into it.
    turned_mps = _FIRST_SPEED_MPS * rows["across_error_m"] / np.maximum(rows["range_m"], 1)
    noises[:, 2, 2] = np.where(has_speed, rows["radial_error_mps"] ** 2 + turned_mps**2, 1)
    return values, views, noises + _LEAST_ERROR**2 * np.eye(3)


def _assigned(distances: np.ndarray, handicaps: np.ndarray | int) -> tuple[np.ndarray, np.ndarray]:
    """The rows and columns that match one to one. To leave one out costs as much as the gate."""
    from scipy.optimize import linear_sum_assignment

    costs = np.where(distances < _GATE, distances + handicaps - 2 * _GATE, 0)
    rows, columns = linear_sum_assignment(costs)
    is_near = distances[rows, columns] < _GATE
    return rows[is_near], columns[is_near]


def _size_distances(lengths_m: np.ndarray, others_m: np.ndarray) -> np.ndarray:
    distances = (np.log(lengths_m[:, None] / others_m) / _SIZE_SPREAD) ** 2
    return np.where(np.isnan(distances), 0, distances)


def _sizes_m(tracks: np.ndarray) -> np.ndarray:
    """[size, track]. One that no sensor gave is a car's, or a truck's if it is long."""
    counts = tracks["sizes"].T
    sizes_m = np.exp(tracks["log_sizes"].T / np.maximum(counts, 1))
    usual_m = np.where(sizes_m[:1].T > _LONG_M, BODIES["truck"], BODIES["car"]).T
    return np.where(counts > 0, sizes_m, usual_m)


def _doubts(tracks: np.ndarray) -> np.ndarray:
    """The mean square error of each velocity."""
    return tracks["covariance"][:, 2, 2] + tracks["covariance"][:, 3, 3]


def _velocities(reports: np.ndarray) -> np.ndarray:
    return reports["speed_mps"] * np.exp(1j * reports["heading_rad"])


def _as_reports(tracks: np.ndarray) -> np.ndarray:
    """POSITIONs with no antenna. A vehicle moves along its length."""
    reports, (x_m, y_m, east, north) = np.zeros(len(tracks), POSITION), tracks["state"].T
    axes_rad = np.where(tracks["axis"] == 0, tracks["heading_rad"], np.angle(tracks["axis"]) / 2)
    speeds_mps = east * np.cos(axes_rad) + north * np.sin(axes_rad)
    reports["vehicle"], reports["x_m"], reports["y_m"] = tracks["number"], x_m, y_m
    reports["heading_rad"], reports["speed_mps"] = (
        axes_rad + np.pi * (speeds_mps < 0),
        abs(speeds_mps),
    )
    reports["length_m"], reports["width_m"], reports["height_m"] = _sizes_m(tracks)
    return reports


def _covers(boxes: np.ndarray, reports: np.ndarray) -> np.ndarray:
    """[box, report]: whether a box of about the report's length holds its centre."""
    boxes = boxes[:, None]
    gaps_m = reports["x_m"] - boxes["x_m"] + 1j * (reports["y_m"] - boxes["y_m"])
    gaps_m *= np.exp(-1j * boxes["heading_rad"])
    is_alike = _size_distances(boxes["length_m"][:, 0], reports["length_m"]) < _GATE / 3
    is_within = (abs(gaps_m.real) < boxes["length_m"] / 2) & (
        abs(gaps_m.imag) < boxes["width_m"] / 2
    )
    return is_within & is_alike
