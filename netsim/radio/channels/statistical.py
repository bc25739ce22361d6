"""The path loss of TR 37.885 §6.2.1, with each link's state taken from the geometry."""

from collections import defaultdict
from typing import Literal

import numpy as np

from netsim.base.draws import normal
from netsim.base.errors import InputError
from netsim.base.jit import kernel
from netsim.base.seeds import derive
from netsim.base.settings import Setting
from netsim.radio.channels.base import Channel, Propagation, Stretch
from netsim.radio.channels.shadowing import Shadowing
from netsim.radio.materials import oxygen_db_per_km
from netsim.radio.paths import PathSet, Sight
from netsim.radio.tracer.occlusion import on_the_line
from netsim.radio.tracer.scene import Scene, place_vehicles, static_scene, with_vehicles
from netsim.radio.tracer.vectors import read
from netsim.world.buildings.base import buildings_within
from netsim.world.sites import Site, World

# Table 6.2.1-1: dB at 1 m and 1 GHz, per decade of distance, and per decade of frequency.
_IN_SIGHT_DB = {"urban": (38.77, 16.7, 18.2), "highway": (32.4, 20.0, 20.0)}
_BEHIND_BUILDING_DB = 36.85, 30.0, 18.9
# By Sight.
_SHADOWING_DB, _DECORRELATION_M = np.array([3.0, 3.0, 4.0]), np.array([10.0, 13.0, 13.0])
_BASE_STATION_M = 10  # TR 37.885's RSU is 5 m high, and TR 38.901's street base station 10 m


class Statistical(Channel):
    """One direct path, which is clear, behind a vehicle or behind a building, with shadowing."""

    environment: Literal["urban", "highway"] = Setting("urban", "Which of TR 37.885's formulas.")
    shadowing: bool = Setting(True, "If false, shadowing and a blocker's loss take their means.")

    def open(self, world: World, rsu: int, carrier_hz: float, seed: int) -> Propagation:
        site = world.sites[rsu]
        near = buildings_within(world.buildings, site.x_m, site.y_m, site.reach_m)
        if site.height_m >= _BASE_STATION_M:
            raise InputError(
                f"rsus.{rsu}.height_m: the statistical channel is for RSUs below "
                f"{_BASE_STATION_M} m, not at {site.height_m:g}; use `ray_traced`"
            )
        if near and self.environment == "highway":
            raise InputError(
                f"channel.environment: buildings stand within reach of RSU {rsu}, and TR 37.885's "
                "highway has none; use `urban`, or `buildings: none`"
            )
        static = static_scene(near, defaultdict(complex), 0, site.position_m[:2])
        shadowing, key = Shadowing(world, rsu, seed), derive(seed, "blocker loss", rsu)
        formulas_db = np.array([_IN_SIGHT_DB[self.environment]] * 2 + [_BEHIND_BUILDING_DB])
        intercepts_db = formulas_db[:, 0] + formulas_db[:, 2] * np.log10(carrier_hz / 1e9)

        def propagate(stretch: Stretch) -> PathSet:
            paths, lengths_m = stretch.direct_paths()
            scene = with_vehicles(static, world.tracks.bodies_m[stretch.vehicles], 0)
            prisms = _blocking_prisms(scene, site, stretch)
            sight = np.select(
                [prisms >= scene.first_vehicle, prisms > 0], [Sight.VEHICLE, Sight.BUILDING]
            )
            states = sight[stretch.wanted]
            loss_db = intercepts_db[states] + formulas_db[states, 1] * np.log10(lengths_m)
            loss_db += oxygen_db_per_km(carrier_hz) * lengths_m / 1000

            behind = states == Sight.VEHICLE
            rows, steps = np.nonzero(sight == Sight.VEHICLE)
            blockers = stretch.vehicles[prisms[rows, steps] - scene.first_vehicle]
            draws = np.zeros(len(rows))
            if self.shadowing:
                loss_db += _SHADOWING_DB[states] * shadowing.draw(stretch, _DECORRELATION_M[states])
                _draw_by_pair(key, stretch.vehicles[stretch.receivers[rows]], blockers, draws)
            higher_m = np.maximum(stretch.antennas_m[rows, steps, 2], site.height_m)
            is_tall = world.tracks.bodies_m[blockers, 2] > higher_m
            loss_db[behind] += blocker_loss_db(lengths_m[behind], is_tall, draws)
            paths["gain"] = 10 ** (-loss_db / 20)
            return PathSet(paths, sight.astype(np.int8))

        return propagate


def blocker_loss_db(lengths_m: np.ndarray, is_tall: np.ndarray, draws: np.ndarray) -> np.ndarray:
    """A vehicle's extra loss for standard normal `draws`. `is_tall`: if above both antennas."""
    mean_db = np.where(is_tall, 9, 5) + np.maximum(15 * np.log10(lengths_m) - 41, 0)
    return np.maximum(mean_db + np.where(is_tall, 4.5, 4) * draws, 0)


def _blocking_prisms(scene: Scene, site: Site, stretch: Stretch) -> np.ndarray:
    """What cuts each wanted link `[receiver, step]`: buildings before vehicles, or 0."""
    poses = stretch.poses.copy()
    poses["x_m"] -= site.x_m
    poses["y_m"] -= site.y_m
    targets_m = stretch.antennas_m - [site.x_m, site.y_m, 0]
    prisms = np.zeros(stretch.wanted.shape, np.int64)
    _find_obstacles(scene, float(site.height_m), poses, targets_m, stretch.wanted, prisms)
    return prisms


@kernel
def _find_obstacles(
    scene: Scene,
    height_m: float,
    poses: np.ndarray,
    targets_m: np.ndarray,
    wanted: np.ndarray,
    prisms: np.ndarray,
) -> None:
    for step in range(wanted.shape[1]):
        place_vehicles(scene, poses, step)
        for row in range(len(wanted)):
            if wanted[row, step]:
                prisms[row, step] = on_the_line(
                    scene, (0.0, 0.0, height_m), read(targets_m[row], step)
                )


@kernel
def _draw_by_pair(key: int, vehicles: np.ndarray, blockers: np.ndarray, draws: np.ndarray) -> None:
    """One draw for as long as one vehicle hides another."""
    for index in range(len(draws)):
        draws[index] = normal(key, vehicles[index], blockers[index], 0)
