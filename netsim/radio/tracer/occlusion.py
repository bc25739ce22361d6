"""Whether a straight line is free."""

from typing import Any

import numpy as np

from netsim.base.jit import inlined
from netsim.radio.lanes import WIDTH, bits_less, least, load, lowest_bit, most, splat
from netsim.radio.tracer.scene import Scene, meets_footprint
from netsim.radio.tracer.vectors import Vector, minus, norm

_CLEARANCE_M = 1e-6  # a leg starts this far off the surface that it leaves
_TINY = 1e-12


@inlined
def run_of(start: Vector, end: Vector) -> Vector:
    """From start to end, with no part that cannot be divided by."""
    dx, dy, dz = minus(end, start)
    return (
        dx if abs(dx) > _TINY else _TINY,
        dy if abs(dy) > _TINY else _TINY,
        dz if abs(dz) > _TINY else _TINY,
    )


@inlined
def boxes_met(bounds: np.ndarray, base: int, start: Vector, run: Vector) -> Any:
    """A bit for each prism from `base` on whose bounding box a segment meets."""
    x, y, z = splat(start[0]), splat(start[1]), splat(start[2])
    per_x, per_y, per_z = splat(1 / run[0]), splat(1 / run[1]), splat(1 / run[2])
    near_x, near_y = 2 * (run[0] < 0), 1 + 2 * (run[1] < 0)
    enter = most((load(bounds, near_x, base) - x) * per_x, splat(0))
    enter = most((load(bounds, near_y, base) - y) * per_y, enter)
    leave = least((load(bounds, 2 - near_x, base) - x) * per_x, splat(1))
    leave = least((load(bounds, 4 - near_y, base) - y) * per_y, leave)
    at_top = (load(bounds, 4, base) - z) * per_z
    if run[2] > 0:
        return bits_less(enter, least(leave, at_top))
    return bits_less(most(enter, at_top), leave)


@inlined
def obstacle(
    scene: Scene, start: Vector, end: Vector, length_m: float, first: int, stop: int
) -> int:
    """The first prism from `first` up to `stop` that cuts the segment; 0 if none does."""
    margin = _CLEARANCE_M / max(length_m, _CLEARANCE_M)
    dx, dy, dz = run = run_of(start, end)
    for base in range(first, stop, WIDTH):
        hits = boxes_met(scene.bounds, base, start, run)
        while hits:
            index = base + lowest_bit(hits)
            if index >= stop:
                break
            hits &= hits - 1
            prism = scene.prisms[index]
            at_roof = (prism.height - start[2]) / dz
            low = (0.0 if dz > 0 else max(at_roof, 0.0)) + margin
            high = (min(at_roof, 1.0) if dz > 0 else 1.0) - margin
            if prism.base > 0:
                at_base = (prism.base - start[2]) / dz
                if dz > 0:
                    low = max(low, at_base + margin)
                else:
                    high = min(high, at_base - margin)
            if low < high and meets_footprint(
                scene.walls, prism, start[0] + low * dx, start[1] + low * dy, dx, dy, high - low
            ):
                return index
    return 0


@inlined
def on_the_line(scene: Scene, source: Vector, target: Vector) -> int:
    """The first prism, screen or not, between two antennas; 0 if there is none."""
    return obstacle(scene, source, target, norm(minus(target, source)), 1, len(scene.prisms))
