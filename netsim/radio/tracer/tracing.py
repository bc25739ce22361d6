"""Paths along trajectories: a full search now and then, and its routes followed in between."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from netsim.base.errors import InputError
from netsim.base.jit import inlined, kernel
from netsim.base.units import LIGHT_MPS, from_db
from netsim.radio.lanes import table_of
from netsim.radio.paths import PATH, PathSet, Sight
from netsim.radio.tracer.evaluation import Layout, Lighting, Options, evaluate, split_at_edges
from netsim.radio.tracer.foliage import Foliage
from netsim.radio.tracer.launching import launch
from netsim.radio.tracer.occlusion import on_the_line
from netsim.radio.tracer.rough_walls import lit_tiles
from netsim.radio.tracer.routes import ROUTE_BITS, UNWALLED
from netsim.radio.tracer.scene import Scene, place_vehicles, pole_walls, static_scene, with_vehicles
from netsim.radio.tracer.screens import CLEAR_NU
from netsim.radio.tracer.search import search
from netsim.radio.tracer.vectors import Vector, read
from netsim.radio.tracer.workspace import MOST_HIDDEN, Workspace
from netsim.world.buildings.base import Building

_MAX_IMAGES = 4_000_000
_SHORT_MOVE_M = 5  # no building fits between two places of one leg that are this near
_LONG_PATH_M = 200  # its Fresnel zone sets how near a screen must be to count


class Surfaces(NamedTuple):
    """Complex relative permittivities."""

    buildings: Mapping[str, complex]
    ground: complex
    vehicles: complex


class Clutter(NamedTuple):
    """What real streets add to smooth, opaque prisms. By default, nothing."""

    clearance_m: float | None = None  # beneath vehicles, which then are screens
    scattering: float = 0.0  # S of the buildings
    extra_depth: int = 0  # more wall reflections, for links that a building hides
    poles_m: np.ndarray = np.empty((0, 4))  # rows (x, y, height, radius)
    crowns_m: np.ndarray = np.empty((0, 5))  # rows (x, y, top, bottom, radius)
    foliage_db_per_m: float = 0.0
    foliage_most_db: float = 1.0


class Tracer:
    """Traces from one fixed transmitter to antennas on moving boxes.

    A path has at most `max_depth` interactions, of which one may be a diffraction. A link keeps
    its `max_paths` strongest, down to `floor_db` below the first.
    """

    def __init__(
        self,
        source_m: Sequence[float] | np.ndarray,
        buildings: Sequence[Building],
        surfaces: Surfaces,
        carrier_hz: float,
        clutter: Clutter = Clutter(),  # noqa: B008
        *,
        max_depth: int = 2,
        diffraction: bool = True,
        own_body: bool = False,
        max_paths: int = 25,
        floor_db: float = 40,
    ) -> None:
        self._origin_m = np.array([source_m[0], source_m[1], 0.0])
        self._source = 0.0, 0.0, float(source_m[2])
        self._static = static = static_scene(
            buildings, surfaces.buildings, surfaces.ground, self._origin_m[:2], clutter.scattering
        )
        poles_m, crowns_m = clutter.poles_m.copy(), clutter.crowns_m.copy()
        for table_m in poles_m, crowns_m:
            table_m[:, :2] -= self._origin_m[:2]
        self._poles = pole_walls(poles_m)
        self._lighting = Lighting(
            *lit_tiles(static, self._source, clutter.scattering),
            table_of(*poles_m.T),
            launch(static, self._source, range(max_depth + 1, max_depth + clutter.extra_depth + 1)),
            Foliage.of(crowns_m, clutter.foliage_db_per_m, clutter.foliage_most_db),
        )
        self._vehicles = surfaces.vehicles
        self._images = 4096
        wavelength_m, floor = LIGHT_MPS / carrier_hz, float(from_db(-floor_db))
        bits, clearance_m = ROUTE_BITS // max(max_depth, 3), float(clutter.clearance_m or 0)
        self._options = Options(
            wavelength_m, max_depth, diffraction, own_body, max_paths, floor, bits, clearance_m
        )
        fresnel_m = CLEAR_NU * math.sqrt(wavelength_m * _LONG_PATH_M / 8)
        self._screens_m = 0.0 if clutter.clearance_m is None else fresnel_m

    def trace(
        self,
        bodies_m: np.ndarray,
        poses: np.ndarray,
        receivers: np.ndarray,
        antennas_m: np.ndarray,
        wanted: np.ndarray,
        stride: int = 1,
    ) -> PathSet:
        """The paths of the links `wanted[receiver, step]`.

        `poses[vehicle, step]` places the boxes, `receivers` says which carry `antennas_m[receiver,
        step]`. The search runs every `stride` steps, and a step tries the routes found on either
        side of it, so if `stride` is above 1 `poses` and `antennas_m` hold one step more.
        """
        scene = with_vehicles(self._static, bodies_m, self._vehicles, self._poles, self._screens_m)
        options, lighting = self._options, self._lighting
        if 4 * len(scene.walls) >= 1 << options.bits:
            raise InputError(
                f"{len(scene.walls)} walls near one RSU are too many for max_depth "
                f"{options.max_depth}; lower it or the RSU's reach_m"
            )
        poses = poses.copy()
        poses["x_m"] -= self._origin_m[0]
        poses["y_m"] -= self._origin_m[1]
        targets_m = np.ascontiguousarray((antennas_m - self._origin_m).swapaxes(0, 1))
        bodies, steps = receivers.astype(np.int64) + scene.first_vehicle, wanted.shape[1]
        work = Workspace.sized(scene, options, self._images)

        def routes_at(step: int) -> np.ndarray:
            nonlocal work
            needed = wanted[:, max(step - stride + 1, 0) : step + stride].sum(axis=1) > 0
            found = np.empty((len(receivers), options.max_paths + MOST_HIDDEN + 1), np.int64)
            place_vehicles(scene, poses, step)
            while not search(
                scene, options, lighting, work, self._source, targets_m[step], bodies, needed, found
            ):
                self._images *= 4
                if self._images > _MAX_IMAGES:
                    raise InputError(f"this scene is too rich for max_depth {options.max_depth}")
                work = Workspace.sized(scene, options, self._images)
            return found

        paths = np.empty((np.count_nonzero(wanted) + 2) * options.max_paths + 4, PATH)
        sight = np.zeros(wanted.shape, np.int8)
        routes = np.empty((len(receivers), 2 * (options.max_paths + MOST_HIDDEN + 1)), np.int64)
        count, later = 0, None
        for start in range(0, steps, stride):
            end = min(start + stride, steps)
            earlier = routes_at(start) if later is None else later
            later = routes_at(end) if stride > 1 else None
            moves_m = np.abs(targets_m[end if stride > 1 else start] - targets_m[start]).sum(axis=1)
            _unite(earlier, earlier if later is None else later, moves_m, routes)
            count = _follow(
                scene, options, lighting, work.layout, self._source, poses, targets_m, wanted,
                routes, start, end, paths, count, sight,
            )  # fmt: skip
        return PathSet(paths[:count], sight)


@kernel
def _unite(earlier: np.ndarray, later: np.ndarray, moves_m: np.ndarray, routes: np.ndarray) -> None:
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
        for at in range(count if moves_m[row] < _SHORT_MOVE_M else 0):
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


@kernel
def _follow(
    scene: Scene,
    options: Options,
    lighting: Lighting,
    layout: Layout,
    source: Vector,
    poses: np.ndarray,
    targets_m: np.ndarray,
    wanted: np.ndarray,
    routes: np.ndarray,
    start: int,
    end: int,
    paths: np.ndarray,
    count: int,
    sight: np.ndarray,
) -> int:
    """Append the paths of `routes` at each step to `paths[:count]`; returns the new count."""
    for step in range(start, end):
        place_vehicles(scene, poses, step)
        for row in range(len(routes)):
            if not wanted[row, step]:
                continue
            target, first = read(targets_m[step], row), count
            blocker = on_the_line(scene, source, target)
            if blocker:
                building = blocker < scene.first_vehicle
                sight[row, step] = Sight.BUILDING.value if building else Sight.VEHICLE.value
            for route in routes[row]:
                if route < 0:
                    break
                path = paths[count]
                if evaluate(scene, options, lighting, layout, route, source, target, path) <= 0:
                    continue
                path.link = row * wanted.shape[1] + step
                is_screened = route & ~UNWALLED == 0 and blocker >= scene.opaque
                count += (
                    split_at_edges(scene, options, layout.points, paths, count)
                    if is_screened
                    else 1
                )
                while count - first > options.max_paths:
                    _drop_weakest(paths, first, count)
                    count -= 1
    return count
