"""The tracer of one RSU: what it works out once, and the paths along trajectories."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from netsim.base.errors import InputError
from netsim.base.units import LIGHT_MPS, from_db
from netsim.radio.lanes import table_of
from netsim.radio.paths import PATH, PathSet
from netsim.radio.tracer.evaluation import Lighting, Options
from netsim.radio.tracer.foliage import Foliage
from netsim.radio.tracer.following import TOO_RICH, Motion, Routes, trace_steps
from netsim.radio.tracer.launching import launch
from netsim.radio.tracer.rough_walls import lit_tiles
from netsim.radio.tracer.routes import ROUTE_BITS, renumbered
from netsim.radio.tracer.scene import pole_walls, static_scene, with_vehicles
from netsim.radio.tracer.screens import CLEAR_NU
from netsim.radio.tracer.workspace import Workspace
from netsim.world.buildings.base import Building

_MAX_IMAGES = 4_000_000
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


class _LastSearch(NamedTuple):
    step: int
    vehicles: np.ndarray
    receivers: np.ndarray  # the numbers of those that it was for
    routes: np.ndarray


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
        self._last: _LastSearch | None = None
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
        names: tuple[int, np.ndarray] | None = None,
    ) -> PathSet:
        """The paths of the links `wanted[receiver, step]`.

        `poses[vehicle, step]` places the boxes, `receivers` says which carry `antennas_m[receiver,
        step]`. The search runs every `stride` steps, and a step tries the routes found on either
        side of it, so if `stride` is above 1 `poses` and `antennas_m` hold one step more.
        `names` are the first step's number and the vehicles' rising numbers. With them, a call
        that goes on from the last one does not repeat its last search.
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
        bodies = receivers.astype(np.int64) + scene.first_vehicle
        motion = Motion(poses, bodies, targets_m, np.ascontiguousarray(wanted))
        paths = np.empty((np.count_nonzero(wanted) + 2) * options.max_paths + 4, PATH)
        sight = np.zeros(wanted.shape, np.int8)
        while True:
            work = Workspace.sized(scene, options, self._images)
            routes = Routes.sized(len(receivers), options.max_paths)
            if names and self._last and self._last.step == names[0]:
                self._take_over(self._last, names[1], receivers, routes)
            count = trace_steps(
                scene, options, lighting, work, self._source, motion, routes, stride, paths, sight
            )
            if count != TOO_RICH:
                break
            self._images *= 4
            if self._images > _MAX_IMAGES:
                raise InputError(f"this scene is too rich for max_depth {options.max_depth}")
        if names and stride > 1:
            (first_step, vehicles), rows = names, routes.searched
            end = first_step + wanted.shape[1]
            self._last = _LastSearch(end, vehicles, vehicles[receivers[rows]], routes.later[rows])
        return PathSet(paths[:count], sight)

    def _take_over(
        self, last: _LastSearch, vehicles: np.ndarray, receivers: np.ndarray, routes: Routes
    ) -> None:
        """Put the last search in `routes`, with the walls numbered as they are now."""
        static = len(self._static.walls)
        firsts = static + 4 * vehicles.searchsorted(last.vehicles)  # no route touches one that left
        poles = static + 4 * len(vehicles) + np.arange(len(self._poles))
        walls = np.concatenate([np.arange(static), np.add.outer(firsts, range(4)).ravel(), poles])
        _, rows, known = np.intersect1d(vehicles[receivers], last.receivers, True, True)
        kept = last.routes[known]
        kept[np.maximum.accumulate(kept < 0, axis=1)] = -1  # what follows a list's end is stale
        routes.later[rows], routes.searched[rows] = (
            renumbered(kept, self._options.bits, walls),
            True,
        )
