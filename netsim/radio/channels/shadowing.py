"""Log-normal shadowing, correlated over the distance that a vehicle moves (Gudmundson's model)."""

import math

import numpy as np

from netsim.base.draws import normal
from netsim.base.jit import kernel
from netsim.base.seeds import derive
from netsim.radio.channels.base import Stretch
from netsim.world.sites import World


class Shadowing:
    """One RSU's unit Gaussian process for each vehicle. Another `purpose` is independent of it."""

    def __init__(self, world: World, rsu: int, seed: int, purpose: str = "shadowing") -> None:
        self._key = derive(seed, purpose, rsu)
        self._last = np.full((len(world.tracks), 3), np.inf)  # x, y and the value there
        self._last[:, 2] = 0

    def draw(self, stretch: Stretch, decorrelation_m: float | np.ndarray) -> np.ndarray:
        """A standard normal value for each wanted link, in the order of `direct_paths`.

        Values `d` metres apart along a trip correlate by exp(−d / `decorrelation_m`), which is one
        number or one for each link; with 0 each step is independent. Call it in time order.
        """
        values = np.empty(np.count_nonzero(stretch.wanted))
        values[:] = decorrelation_m
        _advance(
            self._key, stretch.vehicles[stretch.receivers], stretch.first_step, stretch.antennas_m,
            np.ascontiguousarray(stretch.wanted), self._last, values,
        )  # fmt: skip
        return values


@kernel
def _advance(
    key: int,
    vehicles: np.ndarray,
    first_step: int,
    antennas_m: np.ndarray,
    wanted: np.ndarray,
    last: np.ndarray,
    values: np.ndarray,
) -> None:
    """`values` comes in as each link's decorrelation distance."""
    link = 0
    for row in range(len(vehicles)):
        state = last[vehicles[row]]
        for step in range(wanted.shape[1]):
            if not wanted[row, step]:
                continue
            value = normal(key, vehicles[row], first_step + step, 0)
            x_m, y_m = antennas_m[row, step, 0], antennas_m[row, step, 1]
            if values[link] > 0:
                kept = math.exp(-math.hypot(x_m - state[0], y_m - state[1]) / values[link])
                value = kept * state[2] + math.sqrt(1 - kept**2) * value
            state[0], state[1], state[2] = x_m, y_m, value
            values[link] = value
            link += 1
