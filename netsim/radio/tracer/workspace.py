"""The room that a search works in, and its list of the strongest routes so far."""

from typing import NamedTuple

import numpy as np

from netsim.base.jit import inlined
from netsim.radio.lanes import WIDTH
from netsim.radio.paths import PATH
from netsim.radio.tracer import edges
from netsim.radio.tracer.evaluation import Layout, Lighting, Options, evaluate
from netsim.radio.tracer.fields import transition_table
from netsim.radio.tracer.horizon import BINS
from netsim.radio.tracer.images import IMAGE, point_of
from netsim.radio.tracer.routes import (
    LAUNCHED,
    MAX_DEPTH,
    MAX_EXTRA_DEPTH,
    MISSED,
)
from netsim.radio.tracer.scene import Scene

MOST_HIDDEN = 32


class Workspace(NamedTuple):
    layout: Layout
    horizons: np.ndarray  # of the source and of the target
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
        walls, vertices = len(scene.walls), MAX_DEPTH + MAX_EXTRA_DEPTH + 2
        return cls(
            Layout(
                np.empty(vertices, np.int64),
                np.empty((vertices, 4)),
                np.empty(1),
                transition_table(),
            ),
            np.empty((2, BINS, 2)),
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


@inlined
def bar(options: Options, powers: np.ndarray) -> float:
    """The power that a path must exceed to be kept."""
    return max(powers[0] * options.floor, powers[options.max_paths - 1])


@inlined
def offer(
    scene: Scene, options: Options, lighting: Lighting, work: Workspace, route: int, left_out: int
) -> float:
    """Keep a route if it is among the strongest. Returns what `evaluate` does."""
    for position in range(options.max_depth + 1 if route < LAUNCHED else 0):
        feature = route >> min(position * options.bits, 63) & ((1 << options.bits) - 1)
        if scene.walls[feature >> 2].prism == left_out:
            return MISSED
    source, target = point_of(work.sources[0]), point_of(work.targets[0])
    power = evaluate(scene, options, lighting, work.layout, route, source, target, work.path[0])
    if power > bar(options, work.powers):
        rank = options.max_paths
        while rank and work.powers[rank - 1] < power:
            work.routes[rank], work.powers[rank] = work.routes[rank - 1], work.powers[rank - 1]
            rank -= 1
        work.routes[rank], work.powers[rank] = route, power
    return power
