"""Exact geometry of one candidate: images for reflections, Keller's cone for the edge.

A *route* packs a path's features into one integer, `bits` each, the first lowest; 0 is direct.
"""

import math

import numpy as np

from netsim.base.jit import inlined
from netsim.radio.tracer.occlusion import obstacle
from netsim.radio.tracer.scene import (
    GROUND,
    ROOF,
    Scene,
    is_edge,
    is_present,
    meets_footprint,
    plane,
    wedge,
)
from netsim.radio.tracer.vectors import Vector, dot, minus, plus, read, times, write

MAX_DEPTH = 4
MISSED, HIDDEN = -1, -2
_OFF_PLANE_M = 1e-7


@inlined
def feature_at(route: int, position: int, bits: int) -> int:
    return (route >> (position * bits)) & ((1 << bits) - 1)


@inlined
def mirrored(walls: np.ndarray, feature: int, point: Vector) -> Vector:
    normal, offset = plane(walls, feature)
    return minus(point, times(normal, 2 * (dot(normal, point) - offset)))


@inlined
def _bounce(scene: Scene, feature: int, points: np.ndarray, at: int, target: Vector) -> bool:
    """Replace the image in `points[at]` by where its ray to `target` crosses the face, if so."""
    normal, offset = plane(scene.walls, feature)
    image = read(points, at)
    behind, ahead = offset - dot(normal, image), dot(normal, target) - offset
    if min(behind, ahead) < _OFF_PLANE_M:
        return False
    x, y, z = plus(image, times(minus(target, image), behind / (behind + ahead)))
    write(points, at, (x, y, z))
    wall = scene.walls[feature >> 2]
    if feature & 3 != ROOF:
        along = (x - wall.x) * wall.dx + (y - wall.y) * wall.dy
        return 0 <= along <= wall.length and wall.base <= z <= wall.height
    prism = scene.prisms[wall.prism]
    return feature == GROUND or meets_footprint(scene.walls, prism, x, y, 1.0, 0.0, 0.0)


@inlined
def _bend(walls: np.ndarray, feature: int, points: np.ndarray, at: int) -> bool:
    """Put in `points[at]` the edge's point on the shortest way between its neighbours, if any."""
    start, direction, length, _, _ = wedge(walls, feature)
    source, target = minus(read(points, at - 1), start), minus(read(points, at + 1), start)
    source_along, target_along = dot(source, direction), dot(target, direction)
    source_off = math.sqrt(max(dot(source, source) - source_along**2, 0.0))
    target_off = math.sqrt(max(dot(target, target) - target_along**2, 0.0))
    along = (source_along * target_off + target_along * source_off) / (source_off + target_off)
    write(points, at, plus(start, times(direction, along)))
    return 0 <= along <= length and min(source_off, target_off) > 1e-4


@inlined
def lay_route(
    scene: Scene, route: int, bits: int, source: Vector, target: Vector, points: np.ndarray
) -> int:
    """Write the route's vertices, ends included, to `points`.

    Returns the number of interactions, MISSED if it misses a feature, or HIDDEN if it is blocked.
    """
    depth, edge = 0, -1
    while depth * bits < 63 and route >> (depth * bits):
        feature = feature_at(route, depth, bits)
        if not is_present(scene, scene.walls[feature >> 2].prism):
            return MISSED
        if is_edge(feature):
            edge = depth
        depth += 1
    if edge < 0:
        edge = depth
    write(points, 0, source)
    write(points, depth + 1, target)
    for i in range(edge):
        write(points, i + 1, mirrored(scene.walls, feature_at(route, i, bits), read(points, i)))
    for i in range(depth - 1, edge, -1):
        write(points, i + 1, mirrored(scene.walls, feature_at(route, i, bits), read(points, i + 2)))
    if edge < depth and not _bend(scene.walls, feature_at(route, edge, bits), points, edge + 1):
        return MISSED
    for turn in range(depth - (edge < depth)):  # outwards from the edge, on either side
        i, toward = (edge - 1 - turn, 1) if turn < edge else (turn + 1, -1)
        if not _bounce(
            scene, feature_at(route, i, bits), points, i + 1, read(points, i + 1 + toward)
        ):
            return MISSED
    for i in range(depth + 1):
        if obstacle(scene, read(points, i), read(points, i + 1)):
            return HIDDEN
    return depth
