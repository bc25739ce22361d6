"""Vehicles as screens: a ray that meets one goes on over, under and round it.

This is blockage model B of TR 38.901 §7.6.4.2, in which the waves from four knife edges add in
phase. Each edge is the one of the box that makes the longest detour, and has ITU-R P.526's loss.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from netsim.base.jit import helper, inlined
from netsim.radio.lanes import WIDTH, lowest_bit
from netsim.radio.tracer.occlusion import boxes_met, run_of
from netsim.radio.tracer.routes import TRAVELLED, leg_of
from netsim.radio.tracer.scene import Scene
from netsim.radio.tracer.vectors import Vector, plus, read, times

CLEAR_NU = 0.78  # an edge that is this far from the ray, in P.526's ν, takes nothing from it
CLOSED_M = 1e9  # the detour of a way that does not exist


class Leg(NamedTuple):
    start: Vector
    heading: Vector
    length_m: float
    before_m: float  # of the whole path: up to this leg's start, and in all
    path_m: float


class Way(NamedTuple):
    """Past one edge."""

    detour_m: float  # negative if the straight ray clears that edge
    at_m: float  # the edge is this far along the leg, and this far above or left of it
    off_m: float


@inlined
def leg_at(points: np.ndarray, number: int, depth: int) -> Leg:
    heading, leg_m = leg_of(points, number)
    path_m = points[depth + 1, TRAVELLED]
    return Leg(read(points, number), heading, leg_m, points[number, TRAVELLED], path_m)


@inlined
def _detour_m(leg: Leg, along_m: float, off_m: float) -> float:
    """The longer way through a point beside the unfolded path, with the sign of `off_m`."""
    near_m, squared = leg.before_m + along_m, off_m * off_m
    far_m = leg.path_m - near_m
    longer_m = math.sqrt(near_m**2 + squared) + math.sqrt(far_m**2 + squared) - leg.path_m
    return math.copysign(longer_m, off_m)


@inlined
def _past_level(leg: Leg, enter_m: float, leave_m: float, z_m: float, up: float) -> Way:
    """Over (`up` 1) or under (−1) a level plate that the leg crosses between two points."""
    worst, rise = Way(-CLOSED_M, 0.0, 0.0), leg.heading[2]
    level = math.sqrt(1 - rise**2)
    for at_m in enter_m, leave_m:
        off_m = z_m - leg.start[2] - rise * at_m
        if 0 < at_m < leg.length_m:
            detour_m = up * _detour_m(leg, at_m + off_m * rise, off_m * level)
        else:  # the leg ends above or below the plate
            detour_m = math.copysign(CLOSED_M, up * off_m + 1e-9 * (up < 0) - 1e-9 * (up > 0))
        if detour_m > worst.detour_m:
            worst = Way(detour_m, at_m, off_m)
    return worst


@helper
def ways_past(
    walls: np.ndarray, prism: Any, leg: Leg, clearance_m: float, clear_m: float
) -> tuple[bool, Way, Way, Way, Way]:
    """(whether the box matters, the ways over, under, left and right of it).

    It does not matter if the straight ray clears an edge by a detour of `clear_m`.
    """
    closed, wall = Way(CLOSED_M, 0.0, 0.0), walls[prism.first]
    nothing = False, closed, closed, closed, closed
    (x, y, _), (dx, dy, _) = leg.start, leg.heading
    enter_m, leave_m = -math.inf, math.inf
    for side in range(2):  # between each pair of opposite sides
        wall = walls[prism.first + side]
        ahead_m, speed = (
            (x - wall.x) * wall.dx + (y - wall.y) * wall.dy,
            dx * wall.dx + dy * wall.dy,
        )
        per_speed = 1 / (speed if abs(speed) > 1e-12 else 1e-12)
        one_m, other_m = -ahead_m * per_speed, (wall.length - ahead_m) * per_speed
        enter_m, leave_m = max(enter_m, min(one_m, other_m)), min(leave_m, max(one_m, other_m))
    crosses, over = enter_m <= leave_m, closed
    if crosses:
        if leave_m <= 0 or enter_m >= leg.length_m:
            return nothing
        enter_m, leave_m = max(enter_m, 0.0), min(leave_m, leg.length_m)
        over = _past_level(leg, enter_m, leave_m, prism.height, 1.0)
        if over.detour_m < -clear_m:
            return nothing
    left = right = closed
    if not crosses or (enter_m > 0 and leave_m < leg.length_m):
        left = right = Way(-CLOSED_M, 0.0, 0.0)
        per_level = 1 / math.sqrt(max(dx * dx + dy * dy, 1e-12))
        for index in range(prism.first, prism.first + 4):
            east_m, north_m = walls[index].x - x, walls[index].y - y
            at_m = (east_m * dx + north_m * dy) * per_level**2
            off_m = (north_m * dx - east_m * dy) * per_level
            detour_m, is_beside = _detour_m(leg, at_m, off_m), 0 < at_m < leg.length_m
            if detour_m > left.detour_m and (is_beside or detour_m > 0):
                left = Way(detour_m, at_m, off_m)
            if -detour_m > right.detour_m and (is_beside or detour_m < 0):
                right = Way(-detour_m, at_m, off_m)
        if min(left.detour_m, right.detour_m) < -clear_m:
            return nothing
        if not crosses:  # it passes close by a corner
            enter_m = leave_m = left.at_m if left.detour_m < right.detour_m else right.at_m
            over = _past_level(leg, enter_m, leave_m, prism.height, 1.0)
    under = _past_level(leg, enter_m, leave_m, clearance_m, -1.0) if clearance_m else closed
    return True, over, under, left, right


@inlined
def knife_edge(way: Way, wavelength_m: float) -> float:
    """The field past one edge, as a share of the free one: P.526's J(ν)."""
    shifted = math.copysign(2 * math.sqrt(abs(way.detour_m) / wavelength_m), way.detour_m) - 0.1
    if shifted <= -CLEAR_NU - 0.1:
        return 1.0
    return 10 ** (-6.9 / 20) / (math.sqrt(shifted**2 + 1) + shifted)


@inlined
def past_vehicles(
    scene: Scene, leg: Leg, left_from: int, going_to: int, clearance_m: float, wavelength_m: float
) -> tuple[float, int]:
    """The share of the field that is left at a leg's end, and the prism that takes most.

    The prisms that reflect at its two ends are left out.
    """
    kept, least, worst = 1.0, 1.0, 0
    run = run_of(leg.start, plus(leg.start, times(leg.heading, leg.length_m)))
    clear_m = CLEAR_NU**2 / 4 * wavelength_m
    for base in range(scene.opaque, len(scene.prisms), WIDTH):
        hits = boxes_met(scene.bounds, base, leg.start, run)
        while hits:
            index = base + lowest_bit(hits)
            hits &= hits - 1
            if index == left_from or index == going_to:  # noqa: SIM109
                continue
            prism = scene.prisms[index]
            matters, over, under, left, right = ways_past(
                scene.walls, prism, leg, clearance_m, clear_m
            )
            if matters:
                tall = 1 - knife_edge(over, wavelength_m) - knife_edge(under, wavelength_m)
                wide = 1 - knife_edge(left, wavelength_m) - knife_edge(right, wavelength_m)
                share = 1 - max(tall, 0.0) * max(wide, 0.0)
                kept *= share
                if share < least:
                    least, worst = share, index
    return kept, worst


@inlined
def edge_point(leg: Leg, way: Way, is_upright: bool) -> Vector:
    """Where a way meets its edge."""
    x, y, z = plus(leg.start, times(leg.heading, way.at_m))
    if not is_upright:
        return x, y, z + way.off_m
    dx, dy, _ = leg.heading
    scale = way.off_m / math.sqrt(max(dx * dx + dy * dy, 1e-12))
    return x - scale * dy, y + scale * dx, z
