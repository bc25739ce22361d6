"""Which walls a point may see. It errs only on the side of seeing."""

import math
from typing import Any

import numpy as np

from netsim.base.jit import helper, inlined
from netsim.radio.tracer.scene import Scene, before, is_inverted, is_present
from netsim.radio.tracer.vectors import Vector, minus

BINS = 256


@inlined
def _bearing(x: float, y: float) -> float:
    """From 0 to BINS once round, rising with the angle but cheaper."""
    share = x / (abs(x) + abs(y) + 1e-30)
    return BINS / 4 * (1 - share if y >= 0 else 3 + share)


@inlined
def _arc(wall: Any, x: float, y: float) -> tuple[float, float]:
    """The bearings between which the front of a wall appears; the second may pass BINS."""
    low = _bearing(wall.x + wall.length * wall.dx - x, wall.y + wall.length * wall.dy - y)
    high = _bearing(wall.x - x, wall.y - y)
    return low, high + BINS if high < low else high


@helper
def mark_seen(scene: Scene, point: Vector, horizon: np.ndarray, seen: np.ndarray) -> None:
    """Set `seen[wall]` where its front or its top edge may be in view. `horizon` is [BINS, 2]."""
    x, y, z = point
    for sector in range(BINS):
        horizon[sector, 0] = math.inf
    for index in range(1, scene.first_pole):
        wall = scene.walls[index]
        if wall.prism >= scene.first_vehicle:
            break
        off = before(wall, x, y)
        if off > 0 and wall.height > z and wall.base == 0:  # one can see beneath a raised wall
            along = (x - wall.x) * wall.dx + (y - wall.y) * wall.dy
            far = math.sqrt(off**2 + max(along, wall.length - along) ** 2)
            slope = (wall.height - z) / far
            low, high = _arc(wall, x, y)
            for sector in range(int(low) + 1, int(high)):  # those that it fills
                if far < horizon[sector % BINS, 0]:
                    horizon[sector % BINS, 0], horizon[sector % BINS, 1] = far, slope
    seen[0] = False
    for index in range(1, scene.first_pole):
        wall = scene.walls[index]
        off, present = before(wall, x, y), is_present(scene, wall.prism)
        sees_roof = z < wall.height if is_inverted(wall) else z > wall.height
        seen[index] = present and off <= 0 and sees_roof
        if present and off > 0:
            along = (x - wall.x) * wall.dx + (y - wall.y) * wall.dy
            near = math.sqrt(off**2 + max(-along, along - wall.length, 0.0) ** 2)
            slope = (wall.height - z) / near
            low, high = _arc(wall, x, y)
            for sector in range(int(low), int(high) + 1):
                if near <= horizon[sector % BINS, 0] or slope > horizon[sector % BINS, 1]:
                    seen[index] = True
                    break


@inlined
def is_behind(horizon: np.ndarray, eye: Vector, point: Vector) -> bool:
    """Whether a point surely cannot be seen from the `eye` for which `horizon` was marked."""
    east, north, up = minus(point, eye)
    sector, off = int(_bearing(east, north)) % BINS, math.sqrt(east**2 + north**2)
    return off > horizon[sector, 0] and up < horizon[sector, 1] * off
