"""The mirror images of an antenna, each with the beam of space that it can light."""

from typing import Any

import numpy as np

from netsim.base.jit import helper, inlined
from netsim.radio.lanes import bits_less, least, most, root, splat
from netsim.radio.tracer.routes import mirrored
from netsim.radio.tracer.scene import (
    FACE,
    GROUND,
    ROOF,
    SLACK_M,
    Scene,
    is_inverted,
    is_present,
    plane,
)
from netsim.radio.tracer.vectors import Vector, cross, dot, minus, norm, times

_SIDES = 5  # of a face's beam; the ground's has one, and the antenna's own none
IMAGE = np.dtype(
    [
        ("point", "f8", 3),
        ("route", "i8"),  # its features, in order from the transmitter's side
        ("contrast", "f8"),  # |ε − 1| of the face that made it
        ("poles", "i8"),  # see `mark_poles`
        ("depth", "i4"),
        ("sides", "i4"),
        ("planes", "f4", (_SIDES, 4)),  # inside the beam, n·p > d for each of the first `sides`
    ]
)


@inlined
def point_of(image: Any) -> Vector:
    return image.point[0], image.point[1], image.point[2]


@inlined
def lanes_of(image: Any) -> Vector:
    """The image's point in every lane."""
    return splat(image.point[0]), splat(image.point[1]), splat(image.point[2])


@inlined
def _beyond(image: Any, side: int, points: Vector) -> Any:
    planes = image.planes
    normal = splat(planes[side, 0]), splat(planes[side, 1]), splat(planes[side, 2])
    return dot(normal, points) - splat(planes[side, 3])


@inlined
def _not_outside(image: Any, side: int, starts: Vector, ends: Vector) -> int:
    return bits_less(splat(0), most(_beyond(image, side, starts), _beyond(image, side, ends)))


@inlined
def may_enter(image: Any, starts: Vector, ends: Vector) -> int:
    """A bit for each lane whose segment is not wholly outside one side of the image's beam."""
    if image.sides < _SIDES:
        return _not_outside(image, 0, starts, ends) if image.sides else -1
    # A wall's two ends rule out most.
    lanes = _not_outside(image, 2, starts, ends) & _not_outside(image, 4, starts, ends)
    if lanes:
        for side in 0, 1, 3:
            lanes &= _not_outside(image, side, starts, ends)
    return lanes


@inlined
def depth_inside(image: Any, points: Vector) -> Any:
    """How far each lane's point lies inside the image's beam; negative outside."""
    depth_m = splat(1)
    for side in range(image.sides):
        depth_m = least(depth_m, _beyond(image, side, points))
    return depth_m


@inlined
def reflectance(image: Any, points: Vector) -> Any:
    """The most power that the image's last face can reflect towards each lane's point: TE's."""
    if image.depth == 0:
        return splat(1)
    ray, planes = minus(points, lanes_of(image)), image.planes
    upright = dot(ray, (splat(planes[0, 0]), splat(planes[0, 1]), splat(planes[0, 2])))
    refracted = root(splat(image.contrast) * dot(ray, ray) + upright * upright)
    amplitude = (refracted - upright) / (refracted + upright)
    return amplitude * amplitude


@helper
def _corners(scene: Scene, feature: int) -> tuple[Vector, Vector, Vector, Vector]:
    """A rectangle that covers a face, anticlockwise seen from its front."""
    wall = scene.walls[feature >> 2]
    top = wall.height
    if feature & 3 == FACE:
        x, y = wall.x + wall.length * wall.dx, wall.y + wall.length * wall.dy
        return (wall.x, wall.y, wall.base), (x, y, wall.base), (x, y, top), (wall.x, wall.y, top)
    left, low = np.float64(scene.bounds[0, wall.prism]), np.float64(scene.bounds[1, wall.prism])
    right, high = np.float64(scene.bounds[2, wall.prism]), np.float64(scene.bounds[3, wall.prism])
    if is_inverted(wall):
        low, high = high, low
    return (left, low, top), (right, low, top), (right, high, top), (left, high, top)


@inlined
def _bound(image: Any, normal: Vector, offset: float) -> None:
    planes, side = image.planes, image.sides
    planes[side, 0], planes[side, 1], planes[side, 2] = normal
    planes[side, 3] = offset - SLACK_M
    image.sides += 1


@inlined
def touches(image: Any, corners: tuple[Vector, ...]) -> bool:
    """Whether the hull of some points may reach into the image's beam."""
    for side in range(image.sides):
        normal = image.planes[side, 0], image.planes[side, 1], image.planes[side, 2]
        deepest = -np.inf
        for corner in corners:
            deepest = max(deepest, dot(normal, corner))
        if deepest < image.planes[side, 3]:
            return False
    return True


@helper
def grow_images(
    scene: Scene,
    antenna: Vector,
    seen: np.ndarray,
    max_depth: int,
    bits: int,
    receives: bool,
    left_out: int,
    images: np.ndarray,
) -> int:
    """Fill `images` by rising depth, the antenna itself first, ignoring prism `left_out`.

    Returns how many there are, or -1 if they do not fit.
    """
    own = images[0]
    own.point[0], own.point[1], own.point[2] = antenna
    own.route = own.depth = own.sides = 0
    count, done = 1, 0
    while done < count and images[done].depth < max_depth:
        parent = images[done]
        source = point_of(parent)
        done += 1
        for index in range(scene.first_pole):
            prism = scene.walls[index].prism
            if prism == left_out or not is_present(scene, prism):
                continue
            first = ROOF if index == 0 or not (parent.depth or seen[index]) else FACE
            last = ROOF if index == scene.prisms[prism].first else FACE
            if is_inverted(scene.walls[index]):
                first = ROOF
                last = ROOF if not is_inverted(scene.walls[index - 1]) else FACE
            for feature in range(4 * index + first, 4 * index + last + 1):
                normal, offset = plane(scene.walls, feature)
                if dot(normal, source) <= offset:
                    continue
                corners = _corners(scene, feature)
                if feature != GROUND and not touches(parent, corners):
                    continue
                if count == len(images):
                    return -1
                image, point = images[count], mirrored(scene.walls, feature, source)
                count += 1
                image.point[0], image.point[1], image.point[2] = point
                image.depth, image.sides = parent.depth + 1, 0
                image.contrast = abs(scene.prisms[prism].permittivity - 1)
                if receives:
                    image.route = parent.route << bits | feature
                else:
                    image.route = parent.route | feature << (bits * parent.depth)
                _bound(image, normal, offset)
                for side in range(0 if feature == GROUND else 4):
                    inward = cross(
                        minus(corners[side], point), minus(corners[(side + 1) & 3], point)
                    )
                    inward = times(inward, 1 / norm(inward))
                    _bound(image, inward, dot(inward, point))
    return count
