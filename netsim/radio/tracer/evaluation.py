"""From a route to its path: the geometry, the gain, and what trees and vehicles take from it."""

import math
from typing import Any, NamedTuple

import numpy as np

from netsim.base.jit import helper, inlined, kernel
from netsim.base.units import LIGHT_MPS
from netsim.radio.paths import Event
from netsim.radio.tracer.fields import route_gain
from netsim.radio.tracer.foliage import Foliage, through_trees
from netsim.radio.tracer.launching import Launch
from netsim.radio.tracer.rough_walls import tile_centre, tile_power
from netsim.radio.tracer.routes import (
    HIDDEN,
    MISSED,
    TILE,
    TRAVELLED,
    UNWALLED,
    lay_route,
    leg_of,
    measure_if_free,
    unpack,
)
from netsim.radio.tracer.scene import Scene
from netsim.radio.tracer.screens import (
    CLOSED_M,
    edge_point,
    knife_edge,
    leg_at,
    past_vehicles,
    ways_past,
)
from netsim.radio.tracer.vectors import Vector, minus, norm, read, times, write


class Options(NamedTuple):
    wavelength_m: float
    max_depth: int
    diffraction: bool
    own_body: bool  # whether the vehicle under the receiver reflects and diffracts
    max_paths: int
    floor: float  # power, as a share of the strongest path's
    bits: int  # per feature of a route
    clearance_m: float  # beneath the vehicles, if they are screens


class Lighting(NamedTuple):
    """What is worked out once for an RSU, because it does not move. Tables are for `load`."""

    tiles: np.ndarray
    tile_count: int
    poles: np.ndarray
    launch: Launch
    foliage: Foliage


class Layout(NamedTuple):
    """Room for one route."""

    features: np.ndarray
    points: np.ndarray
    unscreened: np.ndarray  # [1]: its power if there were no screens
    transition: np.ndarray  # UTD's table


@kernel
def evaluate(
    scene: Scene,
    options: Options,
    lighting: Lighting,
    layout: Layout,
    route: int,
    source: Vector,
    target: Vector,
    path: Any,
) -> float:
    """Write a route's path to the PATH record `path`; returns its power, MISSED or HIDDEN."""
    features, points, depth = layout.features, layout.points, 1
    first_prism, route = scene.first_vehicle if route & UNWALLED else 1, route & ~UNWALLED
    write(points, 0, source)
    if route >= TILE:
        write(points, 1, tile_centre(lighting.tiles, route - TILE))
        write(points, 2, target)
        features[0] = 0
    else:
        depth = unpack(route, options.bits, lighting.launch.chains, features)
        write(points, depth + 1, target)
        if not lay_route(scene, features, depth, points):
            return MISSED
    if not measure_if_free(scene, first_prism, depth, points):
        return HIDDEN
    last, last_m = leg_of(points, depth)
    if route >= TILE:
        power = max(tile_power(lighting.tiles, route - TILE, last, last_m), 0.0)
        gain = complex(options.wavelength_m / (4 * math.pi) * math.sqrt(power))
        path.events = Event.ROUGH_WALL.value
    else:
        gain, path.events = route_gain(
            scene, features, depth, points, options.wavelength_m, layout.transition
        )
    if lighting.foliage.trees:
        gain *= through_trees(lighting.foliage, depth, points)
    layout.unscreened[0] = gain.real**2 + gain.imag**2
    if scene.opaque < len(scene.prisms):
        gain *= _past_screens(scene, options, features, depth, points)
    first, first_m = leg_of(points, 0)
    _aim(path, first, first_m, times(last, -1.0), last_m)
    path.gain, path.delay_s = gain, points[depth + 1, TRAVELLED] / LIGHT_MPS
    return gain.real**2 + gain.imag**2


@inlined
def _aim(path: Any, departure: Vector, first_m: float, arrival: Vector, last_m: float) -> None:
    path.departure[0], path.departure[1], path.departure[2] = departure
    path.arrival[0], path.arrival[1], path.arrival[2] = arrival
    path.first_leg_m, path.last_leg_m = first_m, last_m


@inlined
def _past_screens(
    scene: Scene, options: Options, features: np.ndarray, depth: int, points: np.ndarray
) -> float:
    kept, left_from = 1.0, 0
    for i in range(depth + 1):
        going_to = scene.walls[features[i] >> 2].prism if i < depth else 0
        leg, clearance_m = leg_at(points, i, depth), options.clearance_m
        kept *= past_vehicles(scene, leg, left_from, going_to, clearance_m, options.wavelength_m)[0]
        left_from = going_to
    return kept


@helper
def split_at_edges(
    scene: Scene, options: Options, points: np.ndarray, paths: np.ndarray, at: int
) -> int:
    """Turn `paths[at]`, the direct path just laid, into the waves from its worst screen's edges.

    They keep its delay, so they add up to it. Returns how many paths now stand from `at` on.
    """
    leg, wavelength_m, clearance_m = leg_at(points, 0, 0), options.wavelength_m, options.clearance_m
    _, worst = past_vehicles(scene, leg, 0, 0, clearance_m, wavelength_m)
    if not worst:
        return 1
    in_shadow, over, under, left, right = ways_past(
        scene.walls, scene.prisms[worst], leg, clearance_m, 0.0
    )
    if not in_shadow or min(over.detour_m, under.detour_m) < 0:
        return 1
    ways, whole, count, gain = (over, under, left, right), 0.0, 0, paths[at].gain
    for way in ways:
        whole += knife_edge(way, wavelength_m)
    for side in range(4):
        share = knife_edge(ways[side], wavelength_m) / whole
        # Where all ways are closed their shares are equal, but a closed one has no edge to aim at.
        if share < 1e-3 or ways[side].detour_m >= CLOSED_M:
            continue
        paths[at + count] = paths[at]
        path, point = paths[at + count], edge_point(leg, ways[side], side >= 2)
        out, back = minus(point, read(points, 0)), minus(point, read(points, 1))
        _aim(path, times(out, 1 / norm(out)), norm(out), times(back, 1 / norm(back)), norm(back))
        path.gain, path.events = gain * share, Event.DIFFRACTION.value
        count += 1
    return max(count, 1)
