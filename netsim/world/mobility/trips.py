"""From fixes, each the position of one vehicle at one time, to unbroken trips."""

from collections.abc import Iterator
from typing import Any, Literal

import numpy as np

from netsim.base.errors import InputError
from netsim.base.units import NS_PER_S
from netsim.world.mobility import headings
from netsim.world.mobility.base import BODIES
from netsim.world.mobility.fixes import FIX
from netsim.world.tracks import MAX_COORDINATE_M, Body, Track, make_samples

# The point that a file gives. A corner is the one of least x and y, of a box along an axis.
Reference = Literal["front", "centre", "rear", "corner"]
_AHEAD = {"front": 0.5, "centre": 0.0, "rear": -0.5}  # in lengths
FASTEST_MPS = 100.0
_JUMP_M = 10.0  # SUMO changes lane within one step, however short


def unbroken(fixes: np.ndarray, names: list[str], gap_ns: int) -> Iterator[np.ndarray]:
    """Each vehicle's fixes in time order, split at long gaps and at teleports."""
    order = np.lexsort((fixes["time_ns"], fixes["vehicle"]))
    for rows in np.split(order, np.flatnonzero(np.diff(fixes["vehicle"][order])) + 1):
        own = fixes[rows]
        spans_ns = np.diff(own["time_ns"])
        moves_m = np.hypot(np.diff(own["x_m"]), np.diff(own["y_m"]))
        if (clashes := (spans_ns == 0) & (moves_m > 0)).any():
            first = own[np.argmax(clashes)]
            raise InputError(
                f"vehicle '{names[first['vehicle']]}' is in two places at "
                f"{first['time_ns'] / NS_PER_S:.3f} s; does the file hold several recordings, "
                "or are its times rounded?"
            )
        speeds_mps = np.maximum(own["speed_mps"][:-1], own["speed_mps"][1:])
        could_mps = np.where(np.isnan(speeds_mps), FASTEST_MPS, 1.5 * speeds_mps + 5)
        broken = (spans_ns > gap_ns) | (moves_m > could_mps * spans_ns / NS_PER_S + _JUMP_M)
        fresh = np.append(True, spans_ns > 0)[: len(own)]
        cuts = np.flatnonzero(np.append(False, broken)[: len(own)][fresh])
        yield from (trip for trip in np.split(own[fresh], cuts) if len(trip) > 1)


def times_s(trip: np.ndarray) -> np.ndarray:
    """From its first fix."""
    return (trip["time_ns"] - trip["time_ns"][0]) / NS_PER_S


def points_m(trip: np.ndarray) -> np.ndarray:
    """As x + jy."""
    return trip["x_m"] + 1j * trip["y_m"]


def track_of(
    trip: np.ndarray, name: str, kind: str, headings_rad: np.ndarray, reference: Reference
) -> Track:
    """A trip whose positions are its `reference` point. Not all its headings may be NaN."""
    points, speeds_mps = points_m(trip), trip["speed_mps"].astype(float)
    if (lacking := np.isnan(speeds_mps)).any():
        speeds_mps[lacking] = np.abs(headings.velocities_mps(times_s(trip), points))[lacking]
    headings_rad = headings.filled_rad(headings_rad, points)
    body = Body(*np.round(trip["body_m"][0].astype(float), 3).tolist())
    if reference == "corner":
        is_along_x = np.cos(2 * headings_rad).mean() >= 0
        points += complex(*body[:2] if is_along_x else body[1::-1]) / 2
    else:
        points -= _AHEAD[reference] * body.length_m * np.exp(1j * headings_rad)
    samples = make_samples(trip["time_ns"], points.real, points.imag, headings_rad, speeds_mps)
    return Track(name, kind, body, samples)


def make_track(
    name: str, times_s: Any, x_m: Any, y_m: Any, kind: str = "car", body: Body | None = None
) -> Track:
    """A trip through positions of a vehicle's centre. Its motion gives its heading and speed."""
    if not (size_m := body or BODIES.get(kind)) or not all(0 < m < np.inf for m in size_m):
        raise InputError(f"track '{name}': give a Body of sizes above 0, or one of {[*BODIES]}")
    try:
        times_s, x_m, y_m = columns = np.array(np.broadcast_arrays(times_s, x_m, y_m), float)
    except ValueError:
        raise InputError(f"track '{name}': give as many x_m and y_m as times_s") from None
    if times_s.ndim != 1 or len(times_s) < 2 or not (np.abs(columns) <= MAX_COORDINATE_M).all():
        raise InputError(f"track '{name}' needs two samples or more, of finite numbers up to 1e8")
    trip = np.zeros(len(times_s), FIX)
    trip["time_ns"], trip["x_m"], trip["y_m"] = np.round(times_s * NS_PER_S), x_m, y_m
    trip["heading_rad"], trip["speed_mps"], trip["body_m"] = np.nan, np.nan, size_m
    if (np.diff(trip["time_ns"]) <= 0).any():
        raise InputError(f"track '{name}': times_s must rise")
    # These positions are exact, so any motion shows the heading.
    velocities_mps = headings.velocities_mps(times_s - times_s[0], points_m(trip))
    moving = np.abs(velocities_mps) > headings.STANDING_MPS
    headings_rad = np.where(moving, np.angle(velocities_mps), np.nan if moving.any() else 0)
    return track_of(trip, str(name), kind, headings_rad, "centre")


def coasted(track: Track, end_ns: int) -> Track:
    """A track that goes on at its last speed and heading until `end_ns`."""
    last_ns, x_m, y_m, heading_rad, speed_mps = track.samples[-1]
    run_m = speed_mps * (end_ns - last_ns) / NS_PER_S
    x_m, y_m = x_m + run_m * np.cos(heading_rad), y_m + run_m * np.sin(heading_rad)
    end = make_samples(np.array([end_ns]), x_m, y_m, heading_rad, speed_mps)
    return track._replace(samples=np.append(track.samples, end))


def near(track: Track, circles_m: np.ndarray) -> Track:
    """A track from when it first comes within any (x, y, radius) until it last leaves."""
    points = track.samples["x_m"] + 1j * track.samples["y_m"]
    middles, halves_m = (points[:-1] + points[1:]) / 2, np.abs(np.diff(points)) / 2
    legs = np.flatnonzero(within(middles.real, middles.imag, circles_m, halves_m))
    return track._replace(
        samples=track.samples[slice(*legs[[0, -1]] + [0, 2]) if len(legs) else []]
    )


def within(
    x_m: np.ndarray, y_m: np.ndarray, circles_m: np.ndarray, margin_m: np.ndarray | float
) -> np.ndarray:
    """Whether each point lies within `margin_m` of any (x, y, radius)."""
    inside = np.zeros(len(x_m), bool)
    centres_m, reach_m = circles_m[:, :2], circles_m[:, 2:] + np.max(margin_m)
    touched = (centres_m + reach_m >= [x_m.min(), y_m.min()]) & (
        centres_m - reach_m <= [x_m.max(), y_m.max()]
    )
    for x0_m, y0_m, radius_m in circles_m[touched.all(axis=1)]:
        inside |= (x_m - x0_m) ** 2 + (y_m - y0_m) ** 2 <= (radius_m + margin_m) ** 2
    return inside
