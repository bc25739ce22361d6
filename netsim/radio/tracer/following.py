"""A full search now and then, and its routes followed in between."""

from typing import Any, NamedTuple

import numpy as np

from netsim.base.jit import helper, inlined, long_kernel
from netsim.radio.paths import Sight
from netsim.radio.tracer.evaluation import Layout, Lighting, Options, evaluate, split_at_edges
from netsim.radio.tracer.occlusion import on_the_line
from netsim.radio.tracer.routes import UNWALLED
from netsim.radio.tracer.scene import Scene, place_vehicles
from netsim.radio.tracer.search import search
from netsim.radio.tracer.vectors import Vector, minus, norm, read
from netsim.radio.tracer.workspace import MOST_HIDDEN, Workspace

_SHORT_MOVE_M = 5  # hardly a building fits between two places of one leg that are this near
TOO_RICH = -1


class Motion(NamedTuple):
    """The vehicles over some steps, about the RSU's foot."""

    poses: np.ndarray  # POSE[vehicle, step]
    bodies: np.ndarray  # [receiver]: the prism that carries it
    targets_m: np.ndarray  # [step, receiver, (x, y, z)]
    wanted: np.ndarray  # [receiver, step]


class Routes(NamedTuple):
    """Lists of routes `[receiver, place]`, each ended by -1."""

    earlier: np.ndarray  # of the search before a step, and of the one after it
    later: np.ndarray
    united: np.ndarray
    searched: np.ndarray  # [receiver]: whether `later` is filled in; at first, for step 0
    needed: np.ndarray  # scratch, like it

    @classmethod
    def sized(cls, receivers: int, max_paths: int) -> "Routes":
        places, flags = max_paths + MOST_HIDDEN + 1, np.zeros((2, receivers), bool)
        earlier, later = np.full((2, receivers, places), -1)
        return cls(earlier, later, np.empty((receivers, 2 * places), np.int64), *flags)


@long_kernel
def trace_steps(
    scene: Scene,
    options: Options,
    lighting: Lighting,
    work: Workspace,
    source: Vector,
    motion: Motion,
    routes: Routes,
    stride: int,
    paths: np.ndarray,
    sight: np.ndarray,
) -> int:
    """Fill `paths` and `sight`. Returns the number of paths, or TOO_RICH for the workspace."""
    count: Any = np.int64(0)  # not a literal, which would have `_follow` compiled twice
    steps, is_followed = motion.wanted.shape[1], stride > 1
    for number in range((steps + stride - 1) // stride + is_followed):
        step, before = min(number * stride, steps), max(number - is_followed, 0) * stride
        for row in range(len(motion.bodies)):
            is_wanted = False
            for near in range(max(step - stride + 1, 0), min(step + stride, steps)):
                is_wanted |= motion.wanted[row, near]
            is_known = number == 0 and routes.searched[row]
            routes.needed[row], routes.searched[row] = is_wanted and not is_known, is_wanted
            for place in range(routes.later.shape[1]):
                routes.earlier[row, place] = routes.later[row, place]
            if not is_wanted:
                routes.later[row, 0] = -1
        place_vehicles(scene, motion.poses, step)
        ends = source, motion.targets_m[step], motion.bodies
        if not search(scene, options, lighting, work, *ends, routes.needed, routes.later):
            return TOO_RICH
        if number or not is_followed:
            earlier = routes.earlier if is_followed else routes.later
            _unite(earlier, routes.later, motion.targets_m[before], ends[1], routes.united)
            for now in range(before, step + (not is_followed)):
                count = _follow(
                    scene, options, lighting, work.layout, source, motion, routes.united, now,
                    paths, count, sight,
                )  # fmt: skip
    return count


@helper
def _unite(
    earlier: np.ndarray, later: np.ndarray, from_m: np.ndarray, to_m: np.ndarray, routes: np.ndarray
) -> None:
    """Row by row: the direct route, the others of both searches, then -1.

    A route stays UNWALLED if both searches found it so.
    """
    for row in range(len(routes)):
        routes[row, 0], count = 0, 1
        for found in (earlier, later):
            for route in found[row]:
                if route < 0:
                    break
                at = 0
                while at < count and (routes[row, at] ^ route) & ~UNWALLED:
                    at += 1
                routes[row, at] = route & ~UNWALLED
                count = max(count, at + 1)
        routes[row, count] = -1
        moved_m = norm(minus(read(to_m, row), read(from_m, row)))
        for at in range(count if moved_m < _SHORT_MOVE_M else 0):
            marked = routes[row, at] | UNWALLED
            if _holds(earlier[row], marked) and _holds(later[row], marked):
                routes[row, at] = marked


@inlined
def _holds(routes: np.ndarray, route: int) -> bool:
    at = 0
    while routes[at] >= 0 and routes[at] != route:
        at += 1
    return routes[at] == route


@inlined
def _drop_weakest(paths: np.ndarray, first: int, end: int) -> None:
    weakest, lowest = first, np.inf
    for index in range(first, end):
        power = paths[index].gain.real ** 2 + paths[index].gain.imag ** 2
        if power < lowest:
            weakest, lowest = index, power
    paths[weakest] = paths[end - 1]


@helper
def _follow(
    scene: Scene,
    options: Options,
    lighting: Lighting,
    layout: Layout,
    source: Vector,
    motion: Motion,
    routes: np.ndarray,
    step: int,
    paths: np.ndarray,
    count: int,
    sight: np.ndarray,
) -> int:
    """Append the paths of `routes` at one step to `paths[:count]`; returns the new count."""
    place_vehicles(scene, motion.poses, step)
    for row in range(len(routes)):
        if not motion.wanted[row, step]:
            continue
        target, first = read(motion.targets_m[step], row), count
        blocker = on_the_line(scene, source, target)
        building = 0 < blocker < scene.first_vehicle
        if blocker:
            sight[row, step] = Sight.BUILDING.value if building else Sight.VEHICLE.value
        for route in routes[row]:
            if route < 0:
                break
            if building and route == UNWALLED:  # a kiosk or a pillar, which both searches missed
                continue
            if evaluate(scene, options, lighting, layout, route, source, target, paths[count]) <= 0:
                continue
            paths[count].link = row * motion.wanted.shape[1] + step
            if route & ~UNWALLED == 0 and blocker >= scene.opaque:
                count += split_at_edges(scene, options, layout.points, paths, count)
            else:
                count += 1
            while count - first > options.max_paths:
                _drop_weakest(paths, first, count)
                count -= 1
    return count
