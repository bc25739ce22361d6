"""Paths along trajectories: a full search now and then, and its routes followed in between."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from netsim.base.errors import InputError
from netsim.base.jit import inlined, kernel
from netsim.base.units import LIGHT_MPS, from_db
from netsim.radio.paths import PATH, PathSet, Sight
from netsim.radio.tracer.occlusion import obstacle
from netsim.radio.tracer.scene import Scene, place_vehicles, static_scene, with_vehicles
from netsim.radio.tracer.search import MOST_HIDDEN, Options, Workspace, evaluate, search
from netsim.radio.tracer.vectors import Vector, read
from netsim.world.buildings.base import Building

_MAX_IMAGES = 4_000_000


class Surfaces(NamedTuple):
    """Complex relative permittivities."""

    buildings: Mapping[str, complex]
    ground: complex
    vehicles: complex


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
        *,
        max_depth: int = 2,
        diffraction: bool = True,
        own_body: bool = False,
        max_paths: int = 25,
        floor_db: float = 40,
    ) -> None:
        self._origin_m = np.array([source_m[0], source_m[1], 0.0])
        self._source = 0.0, 0.0, float(source_m[2])
        self._static = static_scene(
            buildings, surfaces.buildings, surfaces.ground, self._origin_m[:2]
        )
        self._vehicles = surfaces.vehicles
        self._images = 4096
        wavelength_m, floor = LIGHT_MPS / carrier_hz, float(from_db(-floor_db))
        bits = min(63 // max(max_depth, 1), 24)  # float32 tables hold features exactly to 2**24
        self._options = Options(
            wavelength_m, max_depth, diffraction, own_body, max_paths, floor, bits
        )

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
        scene, options = with_vehicles(self._static, bodies_m, self._vehicles), self._options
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
                scene, options, work, self._source, targets_m[step], bodies, needed, found
            ):
                self._images *= 4
                if self._images > _MAX_IMAGES:
                    raise InputError(f"this scene is too rich for max_depth {options.max_depth}")
                work = Workspace.sized(scene, options, self._images)
            return found

        paths = np.empty((np.count_nonzero(wanted) + 2) * options.max_paths + 1, PATH)
        sight = np.zeros(wanted.shape, np.int8)
        routes = np.empty((len(receivers), 2 * (options.max_paths + MOST_HIDDEN + 1)), np.int64)
        count, later = 0, None
        for start in range(0, steps, stride):
            end = min(start + stride, steps)
            earlier = routes_at(start) if later is None else later
            later = routes_at(end) if stride > 1 else None
            _unite(earlier, earlier if later is None else later, routes)
            count = _follow(
                scene, options, work, self._source, poses, targets_m, wanted, routes,
                start, end, paths, count, sight,
            )  # fmt: skip
        return PathSet(paths[:count], sight)


@kernel
def _unite(earlier: np.ndarray, later: np.ndarray, routes: np.ndarray) -> None:
    """Row by row: the direct route, the others of both searches, then -1."""
    for row in range(len(routes)):
        routes[row, 0], count = 0, 1
        for found in (earlier, later):
            for route in found[row]:
                if route < 0:
                    break
                at = 0
                while at < count and routes[row, at] != route:
                    at += 1
                routes[row, at] = route
                count = max(count, at + 1)
        routes[row, count] = -1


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
    work: Workspace,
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
            blocker = obstacle(scene, source, target)
            if blocker:
                building = blocker < scene.first_vehicle
                sight[row, step] = Sight.BUILDING.value if building else Sight.VEHICLE.value
            for route in routes[row]:
                if route < 0:
                    break
                path = paths[count]
                points, transition = work.points, work.transition
                if evaluate(scene, options, route, source, target, points, transition, path) > 0:
                    path.link = row * wanted.shape[1] + step
                    count += 1
                    if count - first > options.max_paths:
                        _drop_weakest(paths, first, count)
                        count -= 1
    return count
