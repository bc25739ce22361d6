"""Exact geometry of one candidate: images for reflections, Keller's cone for the edge.

A *route* packs a path's features into one integer, `bits` each, the first lowest; 0 is direct.
A route from LAUNCHED or from TILE on is instead that plus a row of the RSU's `Lighting`.
A route is *laid* in `points`: its vertices, ends included, as rows (x, y, z, metres so far).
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
from netsim.radio.tracer.vectors import Vector, dot, minus, norm, plus, read, times, write

MAX_DEPTH, MAX_EXTRA_DEPTH, ROUTE_BITS = 4, 8, 60
LAUNCHED, TILE = 1 << ROUTE_BITS, 2 << ROUTE_BITS
UNWALLED = 4 << ROUTE_BITS  # added to a route that no building is known to cut
TRAVELLED = 3  # the column of `points`
MISSED, HIDDEN = -1, -2
_OFF_PLANE_M = 1e-7


@inlined
def unpack(route: int, bits: int, launched: np.ndarray, features: np.ndarray) -> int:
    """List a route's features; returns how many it has."""
    depth = 0
    if route >= LAUNCHED:
        while launched[route - LAUNCHED, depth]:
            features[depth] = launched[route - LAUNCHED, depth]
            depth += 1
        return depth
    while route:
        features[depth] = route & ((1 << bits) - 1)
        route >>= bits
        depth += 1
    return depth


def renumbered(routes: np.ndarray, bits: int, walls: np.ndarray) -> np.ndarray:
    """Routes for a scene in which the wall numbered n has become `walls[n]`."""
    packed = np.where((routes < 0) | (routes & (LAUNCHED | TILE) > 0), 0, routes)
    for shift in range(0, ROUTE_BITS, bits):
        wall = (packed >> shift & (1 << bits) - 1) >> 2
        routes = routes + (walls[wall] - wall << shift + 2)
    return routes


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
def lay_route(scene: Scene, features: np.ndarray, depth: int, points: np.ndarray) -> bool:
    """Find the vertices between the two ends in `points`. False if they miss a feature."""
    edge = depth
    for i in range(depth):
        if not is_present(scene, scene.walls[features[i] >> 2].prism):
            return False
        if is_edge(features[i]):
            edge = i
    for i in range(edge):
        write(points, i + 1, mirrored(scene.walls, features[i], read(points, i)))
    for i in range(depth - 1, edge, -1):
        write(points, i + 1, mirrored(scene.walls, features[i], read(points, i + 2)))
    if edge < depth and not _bend(scene.walls, features[edge], points, edge + 1):
        return False
    for turn in range(depth - (edge < depth)):  # outwards from the edge, on either side
        i, toward = (edge - 1 - turn, 1) if turn < edge else (turn + 1, -1)
        if not _bounce(scene, features[i], points, i + 1, read(points, i + 1 + toward)):
            return False
    return True


@inlined
def measure_if_free(scene: Scene, first_prism: int, depth: int, points: np.ndarray) -> bool:
    """Add up the legs of a laid route. False if an opaque prism from that one on cuts one."""
    points[0, TRAVELLED] = 0.0
    for i in range(depth + 1):
        start, end = read(points, i), read(points, i + 1)
        leg_m = norm(minus(end, start))
        if first_prism < scene.opaque and obstacle(
            scene, start, end, leg_m, first_prism, scene.opaque
        ):
            return False
        points[i + 1, TRAVELLED] = points[i, TRAVELLED] + leg_m
    return True


@inlined
def leg_of(points: np.ndarray, number: int) -> tuple[Vector, float]:
    """The heading and the length of a measured leg."""
    leg_m = points[number + 1, TRAVELLED] - points[number, TRAVELLED]
    return times(minus(read(points, number + 1), read(points, number)), 1 / leg_m), leg_m
