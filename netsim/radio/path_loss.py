"""A single direct path whose loss follows a formula."""

from typing import Literal

import numpy as np

from netsim.base.settings import Setting
from netsim.base.units import LIGHT_MPS
from netsim.radio.channel import Channel, Propagation, Stretch
from netsim.radio.paths import PathSet
from netsim.world.sites import World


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


_FORMULAS = {"free_space": free_space_db, "winner_b1_far": winner_b1_far_db}


class PathLoss(Channel):
    """Line of sight always, with no reflections and no blockage."""

    formula: Literal["free_space", "winner_b1_far"] = Setting("free_space", "The loss formula.")

    @property
    def block_steps(self) -> int:
        return 2000

    def open(self, world: World, rsu: int, carrier_hz: float, seed: int) -> Propagation:
        def propagate(stretch: Stretch) -> PathSet:
            paths, lengths_m = stretch.direct_paths()
            heights_m = stretch.antennas_m[:, :-1, 2][stretch.wanted]
            loss_db = _FORMULAS[self.formula](
                lengths_m, carrier_hz, stretch.site.height_m, heights_m
            )
            paths["gain"] = 10 ** (-loss_db / 20)
            return PathSet(paths, np.zeros(stretch.wanted.shape, np.int8))

        return propagate
