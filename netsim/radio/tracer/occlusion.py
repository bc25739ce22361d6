"""Whether a straight line is free."""

from netsim.base.jit import inlined
from netsim.radio.lanes import WIDTH, bits_less, least, load, lowest_bit, most, splat
from netsim.radio.tracer.scene import Scene, meets_footprint
from netsim.radio.tracer.vectors import Vector, minus, norm

_CLEARANCE_M = 1e-6  # a leg starts this far off the surface that it leaves
_TINY = 1e-12


@inlined
def obstacle(scene: Scene, start: Vector, end: Vector) -> int:
    """The first prism, in the scene's order, that cuts the segment; 0 if none does."""
    run = minus(end, start)
    margin = _CLEARANCE_M / max(norm(run), _CLEARANCE_M)
    dx = run[0] if abs(run[0]) > _TINY else _TINY
    dy = run[1] if abs(run[1]) > _TINY else _TINY
    dz = run[2] if abs(run[2]) > _TINY else _TINY
    x, y, z = splat(start[0]), splat(start[1]), splat(start[2])
    per_x, per_y, per_z = splat(1 / dx), splat(1 / dy), splat(1 / dz)
    near_x, near_y, bounds = 2 * (dx < 0), 1 + 2 * (dy < 0), scene.bounds
    for base in range(1, len(scene.prisms), WIDTH):
        enter = most((load(bounds, near_x, base) - x) * per_x, splat(0))
        enter = most((load(bounds, near_y, base) - y) * per_y, enter)
        leave = least((load(bounds, 2 - near_x, base) - x) * per_x, splat(1))
        leave = least((load(bounds, 4 - near_y, base) - y) * per_y, leave)
        at_top = (load(bounds, 4, base) - z) * per_z
        if dz > 0:
            hits = bits_less(enter, least(leave, at_top))
        else:
            hits = bits_less(most(enter, at_top), leave)
        while hits:
            index = base + lowest_bit(hits)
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
