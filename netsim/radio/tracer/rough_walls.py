"""Rough walls as tiles that scatter the RSU's direct wave: Degli-Esposti's effective roughness.

A tile sends a share S² of the power that it would mirror in all directions, by Lambert's law.
"""

import math
from typing import Any

import numpy as np

from netsim.base.jit import inlined, kernel
from netsim.radio.lanes import load, root, splat, table_of
from netsim.radio.tracer.fields import reflected_share
from netsim.radio.tracer.occlusion import obstacle
from netsim.radio.tracer.scene import Scene
from netsim.radio.tracer.vectors import Vector, dot, minus, norm, times

# Rows of the table of tiles, after the centre's. POWER is what a tile scatters, over the
# RSU's power per steradian.
NORMAL_X, NORMAL_Y, AREA, POWER = range(3, 7)
_SIDE_M = 6.0  # each row of tiles is as high as all below it
_OFF_WALL_M = 1e-3  # keeps a centre outside its wall in float32


def lit_tiles(scene: Scene, source: Vector, scattering: float) -> tuple[np.ndarray, int]:
    """The table of the tiles that `source` sees, and how many there are."""
    walls = scene.walls[1:]
    in_front = (source[0] - walls["x"]) * walls["dy"] > (source[1] - walls["y"]) * walls["dx"]
    walls = walls[in_front & (walls["height"] > walls["base"]) & (scattering > 0)]
    columns = np.ceil(walls["length"] / _SIDE_M).astype(int)
    column = np.arange(columns.sum()) - np.repeat(columns.cumsum() - columns, columns)
    walls, width_m = walls.repeat(columns), (walls["length"] / columns).repeat(columns)
    levels_m = np.append(0, _SIDE_M * 2.0 ** np.arange(9))
    cuts_m = np.clip(levels_m, walls["base"][:, None], walls["height"][:, None])
    at, row = np.nonzero(np.diff(cuts_m) > 0)
    low_m, high_m = cuts_m[at, row], cuts_m[at, row + 1]
    walls, along_m = walls[at], ((column + 0.5) * width_m)[at]
    tiles = table_of(
        walls["x"] + along_m * walls["dx"] + _OFF_WALL_M * walls["dy"],
        walls["y"] + along_m * walls["dy"] - _OFF_WALL_M * walls["dx"],
        (low_m + high_m) / 2,
        walls["dy"],
        -walls["dx"],
        width_m[at] * (high_m - low_m),
        np.full(len(at), scattering**2),
    )
    _light(scene, source, scene.prisms["permittivity"][walls["prism"]], tiles)
    lit = tiles[:, tiles[POWER] > 0]
    return table_of(*lit), lit.shape[1]


@inlined
def tile_centre(tiles: np.ndarray, tile: int) -> Vector:
    return np.float64(tiles[0, tile]), np.float64(tiles[1, tile]), np.float64(tiles[2, tile])


@inlined
def _share_towards(cosine: Any, squared_m2: Any, area_m2: Any, pi: Any) -> Any:
    """Lambert's cos θ / π r², with a disc's correction so that it holds close by too."""
    return cosine / (pi * squared_m2 + area_m2)


@kernel
def _light(scene: Scene, source: Vector, permittivities: np.ndarray, tiles: np.ndarray) -> None:
    """Multiply each tile's POWER by its solid angle and by the share that it reflects."""
    for tile in range(len(permittivities)):
        centre = tile_centre(tiles, tile)
        leg_m = norm(minus(centre, source))
        heading = times(minus(centre, source), 1 / leg_m)
        normal = np.float64(tiles[NORMAL_X, tile]), np.float64(tiles[NORMAL_Y, tile]), 0.0
        cosine, area_m2 = -dot(heading, normal), tiles[AREA, tile]
        if cosine <= 0 or obstacle(scene, source, centre, leg_m, 1, scene.opaque):
            tiles[POWER, tile] = 0
            continue
        solid_angle = math.pi * area_m2 * _share_towards(cosine, leg_m**2, area_m2, math.pi)
        tiles[POWER, tile] *= solid_angle * reflected_share(heading, normal, permittivities[tile])


@inlined
def tile_power(tiles: np.ndarray, tile: int, onward: Vector, leg_m: float) -> float:
    """The power gain by way of one tile, times (4π/λ)²; not positive behind its wall."""
    cosine = onward[0] * tiles[NORMAL_X, tile] + onward[1] * tiles[NORMAL_Y, tile]
    return tiles[POWER, tile] * _share_towards(cosine, leg_m**2, tiles[AREA, tile], math.pi)


@inlined
def tile_promise(tiles: np.ndarray, base: int, target: Vector) -> Any:
    """`tile_power` of the tiles from `base` on."""
    east, north = splat(target[0]) - load(tiles, 0, base), splat(target[1]) - load(tiles, 1, base)
    up = splat(target[2]) - load(tiles, 2, base)
    squared = east * east + north * north + up * up
    cosine = (east * load(tiles, NORMAL_X, base) + north * load(tiles, NORMAL_Y, base)) / root(
        squared
    )
    share = _share_towards(cosine, squared, load(tiles, AREA, base), splat(math.pi))
    return load(tiles, POWER, base) * share
