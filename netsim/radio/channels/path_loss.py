"""A single direct path whose loss follows a formula."""

from typing import Literal

import numpy as np

from netsim.base.errors import InputError
from netsim.base.settings import Setting
from netsim.base.units import LIGHT_MPS
from netsim.radio.channels.base import Channel, Propagation, Stretch
from netsim.radio.channels.shadowing import Shadowing
from netsim.radio.paths import PathSet
from netsim.world.sites import World

_CLUTTER_M = 0.5  # WINNER+ B1 counts heights from the top of the street's clutter


def free_space_db(
    distance_m: np.ndarray, carrier_hz: float, rsu_m: float, vehicle_m: np.ndarray
) -> np.ndarray:
    """Friis's loss between isotropic antennas."""
    return 20 * np.log10(4 * np.pi * carrier_hz / LIGHT_MPS * distance_m)


def winner_b1_far_db(
    distance_m: np.ndarray, carrier_hz: float, rsu_m: float, vehicle_m: np.ndarray
) -> np.ndarray:
    """The far branch of WINNER+ B1 at any distance, with actual heights. It can beat free space."""
    heights_db = 17.3 * np.log10(rsu_m * vehicle_m)
    return 40 * np.log10(distance_m) + 7.56 - heights_db + 2.7 * np.log10(carrier_hz / 1e9)


def winner_b1_db(
    distance_m: np.ndarray, carrier_hz: float, rsu_m: float, vehicle_m: np.ndarray
) -> np.ndarray:
    """WINNER+ B1 in line of sight: two slopes, from 3 m on, and never below free space."""
    distance_m = np.maximum(distance_m, 3)
    rsu_m, vehicle_m = rsu_m - _CLUTTER_M, vehicle_m - _CLUTTER_M
    breakpoint_m = 4 * rsu_m * vehicle_m * carrier_hz / LIGHT_MPS
    near_db = 22.7 * np.log10(distance_m) + 27 + 20 * np.log10(carrier_hz / 1e9)
    far_db = winner_b1_far_db(distance_m, carrier_hz, rsu_m, vehicle_m)
    floor_db = free_space_db(distance_m, carrier_hz, rsu_m, vehicle_m)
    return np.maximum(np.where(distance_m < breakpoint_m, near_db, far_db), floor_db)


_FORMULAS = {
    "free_space": free_space_db,
    "winner_b1": winner_b1_db,
    "winner_b1_far": winner_b1_far_db,
}


class PathLoss(Channel):
    """Line of sight always, with no reflections and no blockage."""

    formula: Literal["free_space", "winner_b1", "winner_b1_far"] = Setting(
        "free_space", "The loss formula; winner_b1_far is the beamwidth paper's, as printed."
    )
    shadowing_db: float = Setting(0, "Standard deviation of log-normal shadowing.", ge=0, le=30)
    decorrelation_m: float = Setting(
        10, "Shadowing's correlation falls to 1/e over this; 0 draws each step anew.", ge=0
    )

    @property
    def block_steps(self) -> int:
        return 2000

    def open(self, world: World, rsu: int, carrier_hz: float, seed: int) -> Propagation:
        lowest_m = min(world.sites[rsu].height_m, world.antenna_heights_m.min(initial=np.inf))
        if self.formula == "winner_b1" and lowest_m <= _CLUTTER_M:
            raise InputError(
                f"channel.formula: winner_b1 needs antennas above {_CLUTTER_M:g} m, "
                f"and one is at {lowest_m:g} m"
            )
        shadowing = Shadowing(world, rsu, seed)

        def propagate(stretch: Stretch) -> PathSet:
            paths, lengths_m = stretch.direct_paths()
            heights_m = stretch.antennas_m[:, :-1, 2][stretch.wanted]
            loss_db = _FORMULAS[self.formula](
                lengths_m, carrier_hz, stretch.site.height_m, heights_m
            )
            if self.shadowing_db:
                loss_db += self.shadowing_db * shadowing.draw(stretch, self.decorrelation_m)
            paths["gain"] = np.exp(loss_db * (-np.log(10) / 20))
            return PathSet(paths, np.zeros(stretch.wanted.shape, np.int8))

        return propagate
