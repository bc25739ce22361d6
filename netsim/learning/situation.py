"""A receiver's situation as a vector, from the position reports that an RSU has heard."""

import math
from typing import Any, Literal

import numpy as np

from netsim.base.jit import inlined, kernel
from netsim.network.messages import Positions
from netsim.world.mounting import antenna_place_m
from netsim.world.sites import Site

FeatureSet = Literal["location", "ordered", "geometric"]

TALL_M = 2.2  # a taller vehicle counts as a truck
LANE_M = 3.5
VIRTUAL_M = 1e4  # where the vehicles that fill a short list stand
_CLEAR_M = -30.0  # the depth of a blocker that is not there

# The receiver as the RSU sees it, which the paper's one straight street has no need of.
_POSE = "rsu", "ahead_m", "left_m", "heading_cosine", "heading_sine"
_SIGHT = "departure_rad", "range_m", "arrival_rad", "antenna_m"
# How far a vehicle reaches into the direct line: the least of the next three, and where.
_BLOCKER = "depth_m", "left_m", "right_m", "top_m", "distance_m"
_BLOCKERS = 2
GROUPS = "truck1", "truck2", "car1", "car2"
_FIRST_SIGHT = len(_POSE)
_FIRST_BLOCKER = _FIRST_SIGHT + len(_SIGHT)
_BLOCKER_SIZE = len(_BLOCKER)
_FIRST_PAPER = _FIRST_BLOCKER + _BLOCKERS * _BLOCKER_SIZE


class Encoder:
    """Writes every feature; `columns` picks those of one set.

    The paper's vector v = [r, t1, t2, c1, c2] comes last. Its origin is the receiver, with x along
    the receiver's heading. Lane 1 is all that lies over half a lane nearer to the RSU's side.
    """

    def __init__(self, sites: list[Site], neighbours: int) -> None:
        self.neighbours = neighbours
        self._sites = [
            np.array([number, *site.position_m, math.radians(site.azimuth_deg)])
            for number, site in enumerate(sites)
        ]
        self.names = [
            *_POSE,
            *_SIGHT,
            *(f"blocker{n + 1}_{name}" for n in range(_BLOCKERS) for name in _BLOCKER),
            "to_rsu_x_m",
            "to_rsu_y_m",
            *(f"{g}_{n + 1}_{axis}_m" for g in GROUPS for n in range(neighbours) for axis in "xy"),
        ]

    def encode(self, positions: Positions, row: int, rsu: int, time_s: float) -> np.ndarray:
        """The features of the vehicle in `row`, with all reports extrapolated to `time_s`."""
        out = np.empty(len(self.names), np.float32)
        ahead_s = time_s - positions.time_s
        _encode(positions.reports, row, ahead_s, self._sites[rsu], self.neighbours, out)
        return out

    def paper_columns(self) -> np.ndarray:
        """The columns of v."""
        return np.arange(_FIRST_PAPER, len(self.names))

    def columns(self, features: FeatureSet) -> np.ndarray:
        """The columns of a feature set."""
        parts = {
            "location": [np.arange(_FIRST_BLOCKER)],
            "ordered": [np.arange(_FIRST_SIGHT), self.paper_columns()],
            "geometric": [np.arange(_FIRST_PAPER)],
        }
        return np.concatenate(parts[features])


@inlined
def _turned(x: float, y: float, cosine: float, sine: float) -> tuple[float, float]:
    """(x, y) in the frame whose first axis is (cosine, sine)."""
    return cosine * x + sine * y, cosine * y - sine * x


@inlined
def _centre_m(report: Any, ahead_s: float) -> tuple[float, float]:
    run_m = report.speed_mps * ahead_s
    return (
        report.x_m + run_m * math.cos(report.heading_rad),
        report.y_m + run_m * math.sin(report.heading_rad),
    )


@inlined
def _list_neighbour(out: np.ndarray, first: int, neighbours: int, x_m: float, y_m: float) -> None:
    """Put (x, y) in its place in a list that rises in |x|, and drop the last."""
    at = first + 2 * neighbours
    while at > first and abs(x_m) < abs(out[at - 2]):
        if at < first + 2 * neighbours:
            out[at], out[at + 1] = out[at - 2], out[at - 1]
        at -= 2
    if at < first + 2 * neighbours:
        out[at], out[at + 1] = x_m, y_m


@inlined
def _list_blocker(
    out: np.ndarray, other: Any, along_m: float, aside_m: float, turn_rad: float, slope: float
) -> None:
    """Keep a box among the two deepest. Its centre and turn are in the direct line's frame."""
    cosine, sine = math.cos(turn_rad), math.sin(turn_rad)
    half_m = (other.length_m * abs(sine) + other.width_m * abs(cosine)) / 2
    # Where the line enters the box's two slabs, or would if it were moved aside to touch the box.
    x_m, y_m = _turned(along_m, min(max(aside_m, -half_m), half_m), cosine, sine)
    cosine, sine = cosine + 1e-12, sine + 1e-12
    enters_m = max(
        x_m / cosine - other.length_m / 2 / abs(cosine), -y_m / sine - other.width_m / 2 / abs(sine)
    )
    if not 0 < enters_m < out[_FIRST_SIGHT + 1]:
        return
    top_m = other.height_m - out[_FIRST_SIGHT + 3] - slope * enters_m
    depth_m, at = min(half_m - abs(aside_m), top_m), _FIRST_BLOCKER
    if depth_m > out[at]:
        for field in range(at, at + _BLOCKER_SIZE):
            out[field + _BLOCKER_SIZE] = out[field]
    else:
        at += _BLOCKER_SIZE
    if depth_m > out[at]:
        out[at], out[at + 1], out[at + 2] = depth_m, half_m + aside_m, half_m - aside_m
        out[at + 3], out[at + 4] = top_m, enters_m


@kernel
def _encode(
    reports: np.ndarray,
    row: int,
    ahead_s: float,
    site: np.ndarray,
    neighbours: int,
    out: np.ndarray,
) -> None:
    own = reports[row]
    x_m, y_m = _centre_m(own, ahead_s)
    own_x_m, own_y_m = antenna_place_m(
        x_m, y_m, own.heading_rad, own.antenna_ahead_m, own.antenna_left_m
    )
    east_m, north_m = site[1] - own_x_m, site[2] - own_y_m
    range_m, line_rad = max(math.hypot(east_m, north_m), 1e-6), math.atan2(north_m, east_m)
    cosine, sine = math.cos(own.heading_rad), math.sin(own.heading_rad)
    ahead_m, left_m = _turned(-east_m, -north_m, math.cos(site[4]), math.sin(site[4]))
    rsu_x_m, rsu_y_m = _turned(east_m, north_m, cosine, sine)
    out[0], out[1], out[2] = site[0], ahead_m, left_m
    out[3], out[4] = math.cos(own.heading_rad - site[4]), math.sin(own.heading_rad - site[4])
    out[_FIRST_SIGHT], out[_FIRST_SIGHT + 1] = math.atan2(left_m, ahead_m), range_m
    out[_FIRST_SIGHT + 2], out[_FIRST_SIGHT + 3] = math.atan2(rsu_y_m, rsu_x_m), own.antenna_m
    for field in range(_FIRST_BLOCKER, _FIRST_PAPER):
        out[field] = _CLEAR_M
    out[_FIRST_PAPER], out[_FIRST_PAPER + 1] = rsu_x_m, rsu_y_m
    side, first = math.copysign(1.0, rsu_y_m), _FIRST_PAPER + 2
    for place in range(4 * neighbours):
        out[first + 2 * place] = VIRTUAL_M
        out[first + 2 * place + 1] = 0.0 if place // neighbours % 2 else side * LANE_M
    for index in range(len(reports)):
        if index == row:
            continue
        other = reports[index]
        x_m, y_m = _centre_m(other, ahead_s)
        x_m, y_m = x_m - own_x_m, y_m - own_y_m
        if other.height_m > own.antenna_m:
            along_m, aside_m = _turned(x_m, y_m, east_m / range_m, north_m / range_m)
            slope = (site[3] - own.antenna_m) / range_m
            _list_blocker(out, other, along_m, aside_m, other.heading_rad - line_rad, slope)
        x_m, y_m = _turned(x_m, y_m, cosine, sine)
        group = 2 * (other.height_m <= TALL_M) + (side * y_m <= LANE_M / 2)
        _list_neighbour(out, first + 2 * neighbours * group, neighbours, x_m, y_m)
