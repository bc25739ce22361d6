"""The scene as flat arrays: the ground, then buildings, then vehicles, all as prisms.

A *feature* is something that a path can touch, numbered `4 * wall + type`.
A raised prism's walls are followed by the same walls upside down, with `height` and `base` swapped:
their ROOF is its underside, their EAVEs are its lower edges, and they have no other features.
Poles follow all walls, each as a wall whose `length` is its radius and whose CORNER is its axis.
Coordinates are relative to the transmitter's foot, so that float32 screening works on UTM maps.
"""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from netsim.base.jit import inlined, kernel
from netsim.radio.lanes import WIDTH
from netsim.radio.tracer.vectors import Vector
from netsim.world.buildings.base import Building

FACE, ROOF, CORNER, EAVE = range(4)  # a wall, its prism's top, its starting edge, its top edge
GROUND = ROOF  # the ground is the roof of prism 0, which has height 0 and no walls
SLACK_M = 0.01  # float32 screening errs this far on the side of keeping

# The solid lies to the left of a wall's direction (dx, dy).
WALL = np.dtype(
    [
        *((name, "f8") for name in ("x", "y", "dx", "dy", "length", "height", "base")),
        ("prism", "i4"),
        ("previous", "i4"),
    ]
)
PRISM = np.dtype(
    [
        ("permittivity", "c16"),
        ("specular", "f8"),  # the share of a reflection's field that roughness leaves
        ("height", "f8"),
        ("base", "f8"),
        ("first", "i4"),
        ("count", "i4"),  # of its upright walls
    ]
)
_NO_POLES = np.zeros(0, WALL)


class Scene(NamedTuple):
    walls: np.ndarray  # WALL, of one prism after another
    prisms: np.ndarray  # PRISM
    bounds: np.ndarray  # float32 [(x min, y min, x max, y max, top), prism]; top < 0 if absent
    first_vehicle: int  # the number of the first vehicle's prism
    first_pole: int  # the number of the first wall that is a pole
    opaque: int  # prisms from this one on are screens, which weaken rays and have no edges
    margin_m: float  # of the vehicles' bounds; a screen weakens rays that pass this near


def _oriented(ring_m: np.ndarray, anticlockwise: bool) -> np.ndarray:
    ring_m = ring_m[np.hypot(*(ring_m - np.roll(ring_m, 1, axis=0)).T) > 1e-6]
    x_m, y_m = ring_m.T
    area = np.sum(x_m * np.roll(y_m, -1) - y_m * np.roll(x_m, -1))
    return ring_m if (area > 0) == anticlockwise else ring_m[::-1]


def static_scene(
    buildings: Sequence[Building],
    permittivities: Mapping[str, complex],
    ground: complex,
    origin_m: np.ndarray,
    scattering: float = 0.0,
) -> Scene:
    """The ground and `buildings`, with `origin_m` (x, y) moved to zero."""
    walls, count = [np.zeros(1, WALL)], 1
    prisms = np.zeros(1 + len(buildings), PRISM)
    prisms[0], specular = (ground, 1, 0, 0, 0, 0), math.sqrt(1 - scattering**2)
    bounds = np.full((5, len(prisms) + WIDTH), -1, np.float32)
    for prism, building in enumerate(buildings, 1):
        first, top_m, base_m = count, building.height_m, building.min_height_m
        for number, ring_m in enumerate(building.rings_m):
            corners_m = _oriented(ring_m - origin_m, anticlockwise=number == 0)
            runs_m = np.roll(corners_m, -1, axis=0) - corners_m
            ring = np.zeros(len(corners_m), WALL)
            ring["x"], ring["y"] = corners_m.T
            ring["length"] = np.hypot(*runs_m.T)
            ring["dx"], ring["dy"] = runs_m.T / ring["length"]
            ring["height"], ring["base"], ring["prism"] = top_m, base_m, prism
            ring["previous"] = count + np.roll(np.arange(len(ring)), 1)
            walls.append(ring)
            count += len(ring)
        permittivity = permittivities[building.material]
        prisms[prism] = permittivity, specular, top_m, base_m, first, count - first
        if base_m > 0:
            inverted = np.concatenate(walls[-len(building.rings_m) :])
            inverted["height"], inverted["base"] = base_m, top_m
            inverted["previous"] += len(inverted)
            walls.append(inverted)
            count += len(inverted)
        outline_m = building.rings_m[0] - origin_m
        low_m, high_m = outline_m.min(axis=0) - SLACK_M, outline_m.max(axis=0) + SLACK_M
        bounds[:, prism] = *low_m, *high_m, top_m + SLACK_M
    return Scene(np.concatenate(walls), prisms, bounds, len(prisms), count, len(prisms), SLACK_M)


def pole_walls(poles_m: np.ndarray) -> np.ndarray:
    """Rows of (x, y, height, radius) as WALLs."""
    walls = np.zeros(len(poles_m), WALL)
    walls["x"], walls["y"], walls["height"], walls["length"] = poles_m.T
    return walls


def with_vehicles(
    static: Scene,
    bodies_m: np.ndarray,
    permittivity: complex,
    poles: np.ndarray = _NO_POLES,
    reach_m: float = 0.0,
) -> Scene:
    """`static`, a box for each row of `bodies_m`, absent until placed, and `poles`.

    The boxes are screens that act `reach_m` beyond themselves, or opaque if that is 0.
    """
    number = len(bodies_m)
    prisms, walls = np.zeros(number, PRISM), np.zeros((number, 4), WALL)
    prisms["permittivity"], prisms["height"], prisms["count"] = permittivity, bodies_m[:, 2], 4
    prisms["first"], prisms["specular"] = len(static.walls) + 4 * np.arange(number), 1
    walls["length"], walls["height"] = bodies_m[:, [0, 1, 0, 1]], bodies_m[:, 2:]
    walls["prism"] = static.first_vehicle + np.arange(number)[:, None]
    walls["previous"] = prisms["first"][:, None] + [3, 0, 1, 2]
    return Scene(
        np.concatenate([static.walls, walls.ravel(), poles]),
        np.concatenate([static.prisms, prisms]),
        np.hstack([static.bounds, np.full((5, number), -1, np.float32)]),
        static.first_vehicle,
        len(static.walls) + walls.size,
        static.first_vehicle + (0 if reach_m else number),
        SLACK_M + reach_m,
    )


@kernel
def place_vehicles(scene: Scene, poses: np.ndarray, step: int) -> None:
    """Move the boxes to `poses[:, step]`."""
    for vehicle in range(len(poses)):
        pose, index = poses[vehicle, step], scene.first_vehicle + vehicle
        prism = scene.prisms[index]
        scene.bounds[4, index] = prism.height + scene.margin_m if pose.present else -1.0
        if not pose.present:
            continue
        dx, dy = math.cos(pose.heading_rad), math.sin(pose.heading_rad)
        ahead, aside = scene.walls[prism.first].length / 2, scene.walls[prism.first + 1].length / 2
        reach_x = ahead * abs(dx) + aside * abs(dy) + scene.margin_m
        reach_y = ahead * abs(dy) + aside * abs(dx) + scene.margin_m
        scene.bounds[0, index], scene.bounds[2, index] = pose.x_m - reach_x, pose.x_m + reach_x
        scene.bounds[1, index], scene.bounds[3, index] = pose.y_m - reach_y, pose.y_m + reach_y
        x, y = pose.x_m - ahead * dx + aside * dy, pose.y_m - ahead * dy - aside * dx
        for side in range(4):
            wall = scene.walls[prism.first + side]
            wall.x, wall.y, wall.dx, wall.dy = x, y, dx, dy
            x, y = x + wall.length * dx, y + wall.length * dy
            dx, dy = -dy, dx


@inlined
def is_present(scene: Scene, prism: int) -> bool:
    return prism == 0 or scene.bounds[4, prism] > 0


@inlined
def is_edge(feature: int) -> bool:
    return feature & 3 >= CORNER


@inlined
def is_pole(scene: Scene, feature: int) -> bool:
    return feature >> 2 >= scene.first_pole


@inlined
def is_inverted(wall: Any) -> bool:
    return wall.base > wall.height


@inlined
def before(wall: Any, x: float, y: float) -> float:
    """How far a point lies in front of a wall's plane."""
    return (x - wall.x) * wall.dy - (y - wall.y) * wall.dx


@inlined
def plane(walls: np.ndarray, feature: int) -> tuple[Vector, float]:
    """(outward normal n, offset d) of a FACE or ROOF: the points p with n·p = d."""
    wall = walls[feature >> 2]
    if feature & 3 == ROOF:
        if is_inverted(wall):
            return (0.0, 0.0, -1.0), -wall.height
        return (0.0, 0.0, 1.0), wall.height
    return (wall.dy, -wall.dx, 0.0), wall.x * wall.dy - wall.y * wall.dx


@inlined
def wedge(walls: np.ndarray, feature: int) -> tuple[Vector, Vector, float, Vector, Vector]:
    """(start, direction, length, normal of face 0, normal of face n) of a CORNER or EAVE.

    Face 0 is the wall itself, and runs away from the edge along `cross(normal 0, direction)`.
    """
    wall = walls[feature >> 2]
    normal = wall.dy, -wall.dx, 0.0
    top = wall.x, wall.y, wall.height
    if feature & 3 == EAVE:
        if is_inverted(wall):
            return top, (wall.dx, wall.dy, 0.0), wall.length, normal, (0.0, 0.0, -1.0)
        end = wall.x + wall.length * wall.dx, wall.y + wall.length * wall.dy, wall.height
        return end, (-wall.dx, -wall.dy, 0.0), wall.length, normal, (0.0, 0.0, 1.0)
    other = walls[wall.previous]
    return top, (0.0, 0.0, -1.0), wall.height - wall.base, normal, (other.dy, -other.dx, 0.0)


@inlined
def meets_footprint(
    walls: np.ndarray, prism: Any, x: float, y: float, dx: float, dy: float, span: float
) -> bool:
    """Whether (x, y) + t (dx, dy) touches the footprint for some t from 0 to `span`."""
    inside = False
    for index in range(prism.first, prism.first + prism.count):
        wall = walls[index]
        other = walls[wall.previous]
        # Both ends come from stored corners, so that a line through one crosses exactly once.
        left = dx * (wall.y - y) - dy * (wall.x - x)
        other_left = dx * (other.y - y) - dy * (other.x - x)
        if (left > 0) != (other_left > 0):
            at = before(other, x, y) / (dy * other.dx - dx * other.dy)
            if 0 <= at <= span:
                return True
            inside ^= at > span
    return inside
