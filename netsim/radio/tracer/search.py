"""The full search of one instant: images from both ends meet, directly or at an edge."""

import math
from typing import Any, NamedTuple

import numpy as np

from netsim.base.jit import helper, inlined, kernel
from netsim.base.units import LIGHT_MPS
from netsim.radio.lanes import WIDTH, bits_less, head, lowest_bit, splat
from netsim.radio.paths import PATH
from netsim.radio.tracer import edges
from netsim.radio.tracer.edges import (
    FEATURE,
    edge_promise,
    edges_in_beams,
    list_edges,
    load_vectors,
)
from netsim.radio.tracer.fields import fill_path, transition_table
from netsim.radio.tracer.horizon import BINS, mark_seen
from netsim.radio.tracer.images import IMAGE, depth_inside, grow_images, point_of, touches
from netsim.radio.tracer.routes import HIDDEN, MAX_DEPTH, feature_at, lay_route
from netsim.radio.tracer.scene import Scene
from netsim.radio.tracer.vectors import Vector, read

MOST_HIDDEN = 32


class Options(NamedTuple):
    wavelength_m: float
    max_depth: int
    diffraction: bool
    own_body: bool  # whether the vehicle under the receiver reflects and diffracts
    max_paths: int
    floor: float  # power, as a share of the strongest path's
    bits: int  # per feature of a route


class Workspace(NamedTuple):
    transition: np.ndarray
    points: np.ndarray
    horizon: np.ndarray
    seen: np.ndarray  # [(from the source, from the target, all), wall]
    edges: np.ndarray  # three tables, likewise
    sources: np.ndarray
    targets: np.ndarray
    lanes: np.ndarray  # the target's first images as rows x, y, z
    path: np.ndarray
    routes: np.ndarray  # the strongest found so far, in falling power
    powers: np.ndarray
    hidden: np.ndarray

    @classmethod
    def sized(cls, scene: Scene, options: Options, images: int) -> "Workspace":
        walls = len(scene.walls)
        return cls(
            transition_table(),
            np.empty((MAX_DEPTH + 2, 3)),
            np.empty((BINS, 2)),
            np.ones((3, walls), bool),
            np.zeros((3, edges.ROWS, 2 * walls + WIDTH), np.float32),
            np.empty(images, IMAGE),
            np.empty(images, IMAGE),
            np.zeros((3, 2 * walls + WIDTH), np.float32),
            np.empty(1, PATH),
            np.empty(options.max_paths + 1, np.int64),
            np.empty(options.max_paths + 1),
            np.empty(MOST_HIDDEN, np.int64),
        )


@kernel
def evaluate(
    scene: Scene,
    options: Options,
    route: int,
    source: Vector,
    target: Vector,
    points: np.ndarray,
    transition: np.ndarray,
    path: Any,
) -> float:
    """Write a route's path to the PATH record `path`; returns its power, MISSED or HIDDEN."""
    depth = lay_route(scene, route, options.bits, source, target, points)
    if depth < 0:
        return depth
    wavelength_m, bits = options.wavelength_m, options.bits
    length_m = fill_path(scene, route, bits, depth, points, wavelength_m, transition, path)
    path.delay_s = length_m / LIGHT_MPS
    return np.float64(path.gain.real) ** 2 + np.float64(path.gain.imag) ** 2


@inlined
def _bar(options: Options, powers: np.ndarray) -> float:
    """The power that a path must exceed to be kept."""
    return max(powers[0] * options.floor, powers[options.max_paths - 1])


@inlined
def _offer(
    scene: Scene,
    options: Options,
    work: Workspace,
    route: int,
    source: Vector,
    target: Vector,
    left_out: int,
) -> bool:
    """Keep a route if it is among the strongest. Returns whether it is merely hidden."""
    for position in range(options.max_depth):
        if scene.walls[feature_at(route, position, options.bits) >> 2].prism == left_out:
            return False
    power = evaluate(
        scene, options, route, source, target, work.points, work.transition, work.path[0]
    )
    if power > _bar(options, work.powers):
        rank = options.max_paths
        while rank and work.powers[rank - 1] < power:
            work.routes[rank], work.powers[rank] = work.routes[rank - 1], work.powers[rank - 1]
            rank -= 1
        work.routes[rank], work.powers[rank] = route, power
    return power == HIDDEN


@helper
def _join_directly(
    scene: Scene, options: Options, work: Workspace, sources: int, targets: int, left_out: int
) -> int:
    """Offer the routes of reflections alone; returns how many went to `work.hidden`."""
    source, target = point_of(work.sources[0]), point_of(work.targets[0])
    last, hidden = 1, 0
    while last < targets and work.targets[last].depth == 1:
        work.lanes[0, last], work.lanes[1, last], work.lanes[2, last] = point_of(work.targets[last])
        last += 1
    for index in range(sources):
        image = work.sources[index]
        for base in range(1, last, WIDTH):
            inside = head(depth_inside(image, load_vectors(work.lanes, 0, base)), last - base)
            hits = bits_less(splat(0), inside)
            while hits:
                other = work.targets[base + lowest_bit(hits)]
                hits &= hits - 1
                if not touches(other, (point_of(image),)):
                    continue
                route = image.route | other.route << (options.bits * image.depth)
                blocked = _offer(scene, options, work, route, source, target, left_out)
                if blocked and hidden < MOST_HIDDEN:
                    work.hidden[hidden] = route
                    hidden += 1
    return hidden


@helper
def _join_at_edges(
    scene: Scene,
    options: Options,
    work: Workspace,
    sources: int,
    targets: int,
    counts: tuple[int, int, int],
    left_out: int,
) -> None:
    source, target = point_of(work.sources[0]), point_of(work.targets[0])
    per_power = 64 * math.pi**4 / options.wavelength_m**3
    for index in range(sources):
        image = work.sources[index]
        for other_index in range(targets):
            other = work.targets[other_index]
            if image.depth + other.depth >= options.max_depth:
                break
            which = 0 if image.depth == 0 else 1 if other.depth == 0 else 2
            table, shift = work.edges[which], options.bits * image.depth
            for base in range(0, counts[which], WIDTH):
                if not edges_in_beams(table, base, image, other):
                    continue
                promise = head(edge_promise(table, base, image, other), counts[which] - base)
                hits = bits_less(splat(_bar(options, work.powers) * per_power), promise)
                while hits:
                    feature = int(table[FEATURE, base + lowest_bit(hits)])
                    hits &= hits - 1
                    route = image.route | (feature | other.route << options.bits) << shift
                    _offer(scene, options, work, route, source, target, left_out)


@kernel
def search(
    scene: Scene,
    options: Options,
    work: Workspace,
    source: Vector,
    targets_m: np.ndarray,
    bodies: np.ndarray,
    needed: np.ndarray,
    found: np.ndarray,
) -> bool:
    """Write the strongest routes to each `needed` target to `found[target]`, then -1.

    Blocked reflections are listed too, as a gap may open for them before the next search.
    `bodies` are the prisms under the targets. Returns False if the workspace is too small.
    """
    depth, bits = options.max_depth, options.bits
    none: Any = np.int64(-1)  # not literals, which would have each helper compiled twice
    direct, sends, receives = none + 1, none > 0, none < 0
    mark_seen(scene, source, work.horizon, work.seen[0])
    sources = grow_images(scene, source, work.seen[0], depth - 1, bits, sends, none, work.sources)
    from_source = list_edges(scene, work.seen[0], none, work.edges[0])
    anywhere = list_edges(scene, work.seen[2], none, work.edges[2]) if depth > 2 else 0
    target_depth = min(depth, max(1, depth - 1) if options.diffraction else 1)
    for row in range(len(targets_m)):
        found[row, 0] = -1
        if not needed[row]:
            continue
        target, left_out = read(targets_m, row), none if options.own_body else bodies[row]
        seen = work.seen[1]
        mark_seen(scene, target, work.horizon, seen)
        targets = grow_images(
            scene, target, seen, target_depth, bits, receives, left_out, work.targets
        )
        if min(sources, targets) < 0:
            return False
        for rank in range(len(work.powers)):
            work.powers[rank] = 0.0
        _offer(scene, options, work, direct, source, target, left_out)
        hidden = _join_directly(scene, options, work, sources, targets, left_out)
        if options.diffraction:
            counts = from_source, list_edges(scene, seen, left_out, work.edges[1]), anywhere
            _join_at_edges(scene, options, work, sources, targets, counts, left_out)
        kept = 0
        while kept < options.max_paths and work.powers[kept] > work.powers[0] * options.floor:
            found[row, kept] = work.routes[kept]
            kept += 1
        for index in range(hidden):
            found[row, kept + index] = work.hidden[index]
        found[row, kept + hidden] = -1
    return True
