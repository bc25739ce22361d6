"""What can be seen from one point, in the tracer's geometry, without tracing any path."""

import math
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from netsim.base.jit import inlined, kernel
from netsim.radio.tracer.foliage import Foliage, through_trees
from netsim.radio.tracer.occlusion import obstacle
from netsim.radio.tracer.routes import TRAVELLED
from netsim.radio.tracer.scene import Scene, place_vehicles, static_scene, with_vehicles
from netsim.radio.tracer.vectors import Vector, minus, norm
from netsim.world.buildings.base import Building

_ACROSS, _UP = 5, 3  # points of a silhouette
_DB_PER_NEPER = 20 / math.log(10)
_NO_TREES = np.empty((0, 5))


class Sightlines:
    """The straight lines from an eye. Vehicles are opaque boxes."""

    def __init__(
        self,
        eye_m: np.ndarray,
        buildings: Sequence[Building],
        crowns_m: np.ndarray = _NO_TREES,
        foliage_m: float = 1.0,
    ) -> None:
        """`foliage_m` of a tree's crown leave 1/e of what lies behind it visible."""
        self._foot_m, self._eye = eye_m[:2], (0.0, 0.0, float(eye_m[2]))
        self._static = static_scene(buildings, defaultdict(complex), 0, self._foot_m)
        crowns_m = crowns_m - [*self._foot_m, 0, 0, 0]
        self._foliage = Foliage.of(crowns_m, _DB_PER_NEPER / foliage_m, 1e6)

    def visible_shares(
        self, bodies_m: np.ndarray, poses: np.ndarray, wanted: np.ndarray
    ) -> np.ndarray:
        """How much of each `wanted` vehicle's silhouette shows, from POSE[vehicle]."""
        scene, poses = self._scene(bodies_m, poses[:, None])
        shares, line = np.zeros(len(wanted)), np.zeros((2, TRAVELLED + 1))
        _visible_shares(scene, self._foliage, self._eye, bodies_m, poses, wanted, line, shares)
        return shares

    def first_cuts(
        self, bodies_m: np.ndarray, poses: np.ndarray, owners: np.ndarray, antennas_m: np.ndarray
    ) -> np.ndarray:
        """For each of `antennas_m[owner, step]`, the first step of POSE[vehicle, step] at which a
        building or another vehicle cuts the line to it; -1 for none."""
        scene, poses = self._scene(bodies_m, poses)
        steps = np.full(len(owners), -1)
        _first_cuts(scene, self._eye, poses, owners, antennas_m - [*self._foot_m, 0], steps)
        return steps

    def _scene(self, bodies_m: np.ndarray, poses: np.ndarray) -> tuple[Scene, np.ndarray]:
        poses = poses.copy()
        poses["x_m"] -= self._foot_m[0]
        poses["y_m"] -= self._foot_m[1]
        return with_vehicles(self._static, bodies_m, 0), poses


@inlined
def _is_cut(scene: Scene, eye: Vector, target: Vector, owner: int) -> bool:
    own, length_m = scene.first_vehicle + owner, norm(minus(target, eye))
    for first, stop in (1, own), (own + 1, len(scene.prisms)):
        if obstacle(scene, eye, target, length_m, first, stop):
            return True
    return False


@kernel
def _visible_shares(
    scene: Scene,
    foliage: Foliage,
    eye: Vector,
    bodies_m: np.ndarray,
    poses: np.ndarray,
    wanted: np.ndarray,
    line: np.ndarray,
    shares: np.ndarray,
) -> None:
    place_vehicles(scene, poses, 0)
    line[0, 2] = eye[2]
    for row, vehicle in enumerate(wanted):
        pose, body_m = poses[vehicle, 0], bodies_m[vehicle]
        cosine, sine = math.cos(pose.heading_rad), math.sin(pose.heading_rad)
        # The points lie on the upright plane through the diagonal that spans the silhouette.
        ahead, aside = cosine * pose.x_m + sine * pose.y_m, cosine * pose.y_m - sine * pose.x_m
        width_m = -body_m[1] if ahead * aside > 0 else body_m[1]
        dx, dy = body_m[0] * cosine - width_m * sine, body_m[0] * sine + width_m * cosine
        for point in range(_ACROSS * _UP):
            along, up = (point // _UP + 0.5) / _ACROSS - 0.5, (point % _UP + 0.5) / _UP
            target = pose.x_m + along * dx, pose.y_m + along * dy, up * body_m[2]
            if not _is_cut(scene, eye, target, vehicle):
                line[1, 0], line[1, 1], line[1, 2] = target
                line[1, TRAVELLED] = norm(minus(target, eye))
                shares[row] += through_trees(foliage, 0, line)
        shares[row] /= _ACROSS * _UP


@kernel
def _first_cuts(
    scene: Scene,
    eye: Vector,
    poses: np.ndarray,
    owners: np.ndarray,
    antennas_m: np.ndarray,
    steps: np.ndarray,
) -> None:
    for step in range(poses.shape[1]):
        place_vehicles(scene, poses, step)
        for row, owner in enumerate(owners):
            target = antennas_m[row, step, 0], antennas_m[row, step, 1], antennas_m[row, step, 2]
            if steps[row] < 0 and _is_cut(scene, eye, target, owner):
                steps[row] = step
