"""The loss of a path through trees, whose crowns are upright ellipsoids (ITU-R P.833 §2.1)."""

import math
from typing import NamedTuple

import numpy as np

from netsim.base.jit import inlined
from netsim.radio.lanes import WIDTH, head, least, load, most, root, splat, table_of, total
from netsim.radio.tracer.routes import TRAVELLED
from netsim.radio.tracer.vectors import dot, minus, read

_PER_RADIUS, _PER_HALF_HEIGHT = 3, 4  # rows of `crowns`, after the centre's


class Foliage(NamedTuple):
    crowns: np.ndarray
    trees: int
    db_per_m: float
    most_db: float

    @classmethod
    def of(cls, crowns_m: np.ndarray, db_per_m: float, most_db: float) -> "Foliage":
        """`crowns_m` has rows (x, y, top, bottom, radius)."""
        x_m, y_m, top_m, bottom_m, radius_m = crowns_m.T
        crowns = table_of(x_m, y_m, (top_m + bottom_m) / 2, 1 / radius_m, 2 / (top_m - bottom_m))
        return cls(crowns, len(crowns_m) if db_per_m else 0, float(db_per_m), float(most_db))


@inlined
def through_trees(foliage: Foliage, depth: int, points: np.ndarray) -> float:
    """The share of a measured route's field that the trees leave."""
    crowns, inside_m = foliage.crowns, 0.0
    for leg in range(depth + 1):
        x, y, z = read(points, leg)
        (dx, dy, dz), inside = minus(read(points, leg + 1), (x, y, z)), splat(0)
        for base in range(0, foliage.trees, WIDTH):
            across, up = load(crowns, _PER_RADIUS, base), load(crowns, _PER_HALF_HEIGHT, base)
            # In units that make each crown a unit sphere.
            centre = (
                (load(crowns, 0, base) - splat(x)) * across,
                (load(crowns, 1, base) - splat(y)) * across,
                (load(crowns, 2, base) - splat(z)) * up,
            )
            run = splat(dx) * across, splat(dy) * across, splat(dz) * up
            per_run = splat(1) / dot(run, run)
            nearest = dot(centre, run) * per_run
            miss = minus(centre, (run[0] * nearest, run[1] * nearest, run[2] * nearest))
            half = root(most(splat(1) - dot(miss, miss), splat(0)) * per_run)
            share = least(nearest + half, splat(1)) - most(nearest - half, splat(0))
            inside = inside + head(most(share, splat(0)), foliage.trees - base)
        inside_m += total(inside) * (points[leg + 1, TRAVELLED] - points[leg, TRAVELLED])
    if not inside_m:
        return 1.0
    loss_db = foliage.most_db * (1 - math.exp(-foliage.db_per_m * inside_m / foliage.most_db))
    return math.exp(-loss_db * math.log(10) / 20)
