"""A quick screen of all edges at once: which could carry a diffracted path worth laying."""

from typing import Any

import numpy as np

from netsim.base.jit import helper, inlined
from netsim.radio.lanes import bits_less, least, load, most, root, splat, where_less
from netsim.radio.tracer.images import depth_inside, lanes_of, may_enter, reflectance
from netsim.radio.tracer.scene import CORNER, EAVE, SLACK_M, Scene, is_inverted, is_present, wedge
from netsim.radio.tracer.vectors import Vector, cross, dot, minus, plus, times

# Rows of an edge table: five vectors, then face n's normal across the edge, and two numbers.
START, END, ALONG, TANGENT, NORMAL = range(0, 15, 3)
OTHER_U, OTHER_V, LENGTH, FEATURE, ROWS = range(15, 20)
_LEAST_TURN = 1e-3  # flatter corners, and concave ones, do not diffract


@helper
def list_edges(scene: Scene, seen: np.ndarray, left_out: int, table: np.ndarray) -> int:
    """Fill `table` with the edges of the walls `seen`, bar prism `left_out`; returns how many."""
    count = 0
    for index in range(1, scene.first_pole):
        wall = scene.walls[index]
        if wall.prism >= scene.opaque:
            break
        if wall.prism == left_out or not is_present(scene, wall.prism):
            continue
        other = scene.walls[wall.previous]
        convex = other.dx * wall.dy - other.dy * wall.dx > _LEAST_TURN and not is_inverted(wall)
        first = CORNER if convex and (seen[index] or seen[wall.previous]) else EAVE
        for feature in range(4 * index + first, 4 * index + EAVE + seen[index]):
            start, along, length, normal, other_normal = wedge(scene.walls, feature)
            tangent = cross(normal, along)
            for axis in range(3):
                table[START + axis, count], table[ALONG + axis, count] = start[axis], along[axis]
                table[END + axis, count] = start[axis] + length * along[axis]
                table[TANGENT + axis, count] = tangent[axis]
                table[NORMAL + axis, count] = normal[axis]
            table[OTHER_U, count] = dot(other_normal, tangent)
            table[OTHER_V, count] = dot(other_normal, normal)
            table[LENGTH, count], table[FEATURE, count] = length, feature
            count += 1
    return count


@inlined
def load_vectors(table: np.ndarray, row: int, base: int) -> Vector:
    return load(table, row, base), load(table, row + 1, base), load(table, row + 2, base)


@inlined
def _round_edge(table: np.ndarray, base: int, image: Any) -> tuple[Any, Any, Any, Any]:
    """An image in each edge's frame: (distance along, distance off, unit direction u, v)."""
    offset = minus(lanes_of(image), load_vectors(table, START, base))
    u = dot(offset, load_vectors(table, TANGENT, base))
    v = dot(offset, load_vectors(table, NORMAL, base))
    off = root(u * u + v * v)
    per_off = splat(1) / off
    return dot(offset, load_vectors(table, ALONG, base)), off, u * per_off, v * per_off


@inlined
def edges_in_beams(table: np.ndarray, base: int, source: Any, target: Any) -> int:
    """A bit for each edge from `base` on that both images may light."""
    starts, ends = load_vectors(table, START, base), load_vectors(table, END, base)
    return may_enter(source, starts, ends) & may_enter(target, starts, ends)


@inlined
def _chord(squared: Any) -> Any:
    return root(most(squared, splat(1e-6)))


@inlined
def edge_promise(table: np.ndarray, base: int, source: Any, target: Any) -> Any:
    """For the edges from `base` on, a generous estimate of power × 2πk (4π/λ)²; 0 if no path.

    Each of UTD's terms is at most one over the angle to its boundary.
    """
    source_along, source_off, su, sv = _round_edge(table, base, source)
    target_along, target_off, tu, tv = _round_edge(table, base, target)
    off, rise = source_off + target_off, source_along - target_along
    along = (source_along * target_off + target_along * source_off) / off
    point = plus(load_vectors(table, START, base), times(load_vectors(table, ALONG, base), along))
    nu, nv = load(table, OTHER_U, base), load(table, OTHER_V, base)
    source_out, target_out = su * nu + sv * nv, tu * nu + tv * nv
    room = least(most(sv, source_out), most(tv, target_out))  # both outside the solid
    room = least(room, least(along, load(table, LENGTH, base) - along)) + splat(SLACK_M)
    room = least(room, least(depth_inside(source, point), depth_inside(target, point)))
    if not bits_less(splat(0), room):
        return splat(0)

    # Squared chords from the outgoing ray to the shadow boundary and to each reflection boundary.
    shadow = splat(2) + splat(2) * (su * tu + sv * tv)
    mirror_0 = shadow - splat(4) * sv * tv
    mirror_n = shadow - splat(4) * source_out * target_out
    shadow, mirror_0, mirror_n = _chord(shadow), _chord(mirror_0), _chord(mirror_n)
    terms, product = (
        shadow * (mirror_0 + mirror_n) + mirror_0 * mirror_n,
        shadow * mirror_0 * mirror_n,
    )
    spread = product * product * source_off * target_off * root(off * off + rise * rise)
    kept = reflectance(source, point) * reflectance(target, point)
    return where_less(splat(0), room, terms * terms * kept / spread, splat(0))
