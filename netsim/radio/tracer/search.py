"""The full search of one instant: images from both ends meet, directly or at an edge."""

import math
from typing import Any

import numpy as np

from netsim.base.jit import helper
from netsim.radio.lanes import WIDTH, bits_less, head, lowest_bit, splat
from netsim.radio.tracer.clutter_search import join_at_poles, try_launched, try_tiles
from netsim.radio.tracer.edges import (
    FEATURE,
    edge_promise,
    edges_in_beams,
    list_edges,
    load_vectors,
)
from netsim.radio.tracer.evaluation import Lighting, Options
from netsim.radio.tracer.horizon import mark_seen
from netsim.radio.tracer.images import depth_inside, grow_images, point_of, touches
from netsim.radio.tracer.poles import mark_poles
from netsim.radio.tracer.routes import (
    HIDDEN,
    UNWALLED,
)
from netsim.radio.tracer.scene import Scene
from netsim.radio.tracer.vectors import Vector, read
from netsim.radio.tracer.workspace import MOST_HIDDEN, Workspace, bar, offer

_SCREENED = 0.1  # a reflection with less than this share of its power may soon be among the best


@helper
def _join_directly(
    scene: Scene,
    options: Options,
    lighting: Lighting,
    work: Workspace,
    sources: int,
    targets: int,
    left_out: int,
) -> int:
    """Offer the routes of reflections alone; returns how many went to `work.hidden`."""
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
                power = offer(scene, options, lighting, work, route, left_out)
                is_screened = 0 <= power < _SCREENED * work.layout.unscreened[0]
                if (power == HIDDEN or is_screened) and hidden < MOST_HIDDEN:
                    work.hidden[hidden] = route
                    hidden += 1
    return hidden


@helper
def _join_at_edges(
    scene: Scene,
    options: Options,
    lighting: Lighting,
    work: Workspace,
    sources: int,
    targets: int,
    counts: tuple[int, int, int],
    left_out: int,
) -> None:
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
                hits = bits_less(splat(bar(options, work.powers) * per_power), promise)
                while hits:
                    feature = int(table[FEATURE, base + lowest_bit(hits)])
                    hits &= hits - 1
                    route = image.route | (feature | other.route << options.bits) << shift
                    offer(scene, options, lighting, work, route, left_out)


@helper
def search(
    scene: Scene,
    options: Options,
    lighting: Lighting,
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
    mark_seen(scene, source, work.horizons[0], work.seen[0])
    sources = grow_images(scene, source, work.seen[0], depth - 1, bits, sends, none, work.sources)
    mark_poles(lighting.poles, len(scene.walls) - scene.first_pole, work.sources, sources)
    from_source = list_edges(scene, work.seen[0], none, work.edges[0])
    anywhere = list_edges(scene, work.seen[2], none, work.edges[2]) if depth > 2 else 0
    target_depth = min(depth, max(1, depth - 1) if options.diffraction else 1)
    for row in range(len(targets_m)):
        if not needed[row]:
            continue
        target, left_out = read(targets_m, row), none if options.own_body else bodies[row]
        seen = work.seen[1]
        mark_seen(scene, target, work.horizons[1], seen)
        targets = grow_images(
            scene, target, seen, target_depth, bits, receives, left_out, work.targets
        )
        if min(sources, targets) < 0:
            return False
        for rank in range(len(work.powers)):
            work.powers[rank] = 0.0
        in_shadow = offer(scene, options, lighting, work, direct, left_out) == HIDDEN
        hidden = _join_directly(scene, options, lighting, work, sources, targets, left_out)
        if in_shadow:
            try_launched(scene, options, lighting, work, left_out)
        poles_depth = max(depth - 1, 2) if in_shadow else 0
        join_at_poles(scene, options, lighting, work, sources, targets, poles_depth, left_out)
        try_tiles(scene, options, lighting, work, left_out)
        if options.diffraction:
            counts = from_source, list_edges(scene, seen, left_out, work.edges[1]), anywhere
            _join_at_edges(scene, options, lighting, work, sources, targets, counts, left_out)
        kept = 0
        while kept < options.max_paths and work.powers[kept] > work.powers[0] * options.floor:
            found[row, kept] = work.routes[kept] | UNWALLED
            kept += 1
        for index in range(hidden):
            found[row, kept + index] = work.hidden[index]
        found[row, kept + hidden] = -1
    return True
