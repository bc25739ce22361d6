"""Long chains of wall reflections, which carry a signal round corners.

Neither the RSU nor the walls move, so rays are launched once, in the ground plan. A ray that comes
near a vehicle only names a chain of walls; the route is then laid exactly, like any other.
"""

from typing import Any, NamedTuple

import numpy as np

from netsim.base.jit import inlined, kernel
from netsim.radio.lanes import WIDTH, bits_less, least, load, lowest_bit, splat, table_of
from netsim.radio.tracer.scene import FACE, Scene
from netsim.radio.tracer.vectors import Vector

_RAYS = 2048
_X, _Y, _DX, _DY, _LENGTH, _BEFORE, CHAIN = range(7)  # rows of tables of walls, and of legs
_FAR_M = 1e5


class Launch(NamedTuple):
    legs: np.ndarray  # the stretches of all rays that follow a chain worth trying
    leg_count: int
    chains: np.ndarray  # [chain, position]: features, then 0


def launch(scene: Scene, source: Vector, depths: range) -> Launch:
    """The rays from `source` after each number of reflections in `depths`."""
    walls = scene.walls
    # Lower walls than this are passed over by most of what comes down from the RSU.
    tall = np.flatnonzero((walls["base"] == 0) & (walls["height"] > source[2] / 2))
    table = table_of(*(walls[name][tall] for name in ("x", "y", "dx", "dy", "length")))
    heading = np.exp(2j * np.pi * (np.arange(_RAYS) + 0.5) / _RAYS)
    start, before_m = np.full(_RAYS, complex(*source[:2])), np.zeros(_RAYS)
    chain, chains = np.zeros(_RAYS, np.int64), np.zeros((1, depths.stop), np.int64)
    kept_legs, kept_chains = [np.empty((CHAIN + 1, 0))], [chains[:0]]
    for depth in range(depths.stop if depths and len(tall) else 0):
        hit, length_m = np.empty(len(start), np.int64), np.empty(len(start))
        _first_hits(table, len(tall), start, heading, hit, length_m)
        if depth in depths:
            places = start.real, start.imag, heading.real, heading.imag
            numbers = chain + sum(map(len, kept_chains))
            kept_legs.append(np.array([*places, length_m, before_m, numbers]))
            kept_chains.append(chains)
        on = hit >= 0
        wall = tall[hit[on]]
        start, before_m = (start + length_m * heading)[on], (before_m + length_m)[on]
        heading = (walls["dx"][wall] + 1j * walls["dy"][wall]) ** 2 * heading[on].conj()
        pairs, chain = np.unique(chain[on] * len(walls) + wall, return_inverse=True)
        chains = chains[pairs // len(walls)]
        chains[:, depth] = 4 * (pairs % len(walls)) + FACE
    legs = np.hstack(kept_legs)
    return Launch(table_of(*legs), legs.shape[1], np.vstack(kept_chains))


@kernel
def _first_hits(
    table: np.ndarray,
    walls: int,
    starts: np.ndarray,
    headings: np.ndarray,
    hits: np.ndarray,
    lengths_m: np.ndarray,
) -> None:
    """The first wall whose front each ray meets, or -1, and how far off it is."""
    for ray in range(len(starts)):
        dx, dy = splat(headings[ray].real), splat(headings[ray].imag)
        hits[ray], lengths_m[ray] = -1, _FAR_M
        for base in range(0, walls, WIDTH):
            east = splat(starts[ray].real) - load(table, _X, base)
            north = splat(starts[ray].imag) - load(table, _Y, base)
            wall_dx, wall_dy = load(table, _DX, base), load(table, _DY, base)
            closing = dy * wall_dx - dx * wall_dy
            ahead, along = east * wall_dy - north * wall_dx, east * dy - north * dx
            room = least(least(ahead, along), load(table, _LENGTH, base) * closing - along)
            met = bits_less(splat(0), least(room, splat(lengths_m[ray]) * closing - ahead))
            while met:
                wall = base + lowest_bit(met)
                met &= met - 1
                across = complex(table[_DX, wall], -table[_DY, wall])
                off_m = ((complex(table[_X, wall], table[_Y, wall]) - starts[ray]) * across).imag
                length_m = off_m / (headings[ray] * across).imag
                if length_m < lengths_m[ray]:
                    hits[ray], lengths_m[ray] = wall, length_m


@inlined
def legs_near(legs: np.ndarray, base: int, target: Vector) -> Any:
    """A bit for each leg from `base` on that passes `target` within the spacing of the rays."""
    east, north = splat(target[0]) - load(legs, _X, base), splat(target[1]) - load(legs, _Y, base)
    dx, dy = load(legs, _DX, base), load(legs, _DY, base)
    along, off = east * dx + north * dy, east * dy - north * dx
    spacing = (load(legs, _BEFORE, base) + along) * splat(2 * np.pi / _RAYS)
    room = least(spacing * spacing - off * off, least(along, load(legs, _LENGTH, base) - along))
    return bits_less(splat(0), room)
