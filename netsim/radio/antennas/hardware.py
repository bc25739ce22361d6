"""The fixed errors of each device's elements, which no policy is told.

An RSU belongs to the site, as the buildings do: it is the same in training and in each
replication. Vehicles are drawn anew with the traffic.
"""

import math

import numpy as np

from netsim.base.draws import normal
from netsim.base.jit import kernel
from netsim.base.seeds import derive
from netsim.radio.antennas.base import Antenna


def element_gains(
    rsu: Antenna, vehicle: Antenna, rsus: np.ndarray, vehicles: np.ndarray, seed: int | None
) -> np.ndarray:
    """`PathArrays.element_gains` of the links between these devices; all one without a `seed`."""
    shape = len(rsus), rsu.panels + vehicle.panels, max(rsu.elements, vehicle.elements)
    gains = np.ones(shape, np.complex64)
    if seed is None:
        return gains
    for antenna, devices, first_panel, owner in (
        (rsu, rsus, 0, ("RSU",)),
        (vehicle, vehicles, rsu.panels, ("vehicle", seed)),
    ):
        errors = antenna.element_errors
        # Errors are between a panel's elements, so one element alone has none.
        if antenna.elements > 1 and (errors.phase_rad or errors.amplitude_db):
            spreads = float(errors.phase_rad), errors.amplitude_db * math.log(10) / 20
            key, size = derive(errors.seed, "elements", *owner), (antenna.panels, antenna.elements)
            _draw(key, devices, *spreads, first_panel, *size, gains)
    return gains


@kernel
def _draw(
    key: int,
    devices: np.ndarray,
    phase_rad: float,
    amplitude_nepers: float,
    first_panel: int,
    panels: int,
    elements: int,
    gains: np.ndarray,
) -> None:
    for link in range(len(devices)):
        for panel in range(panels):
            own, power = gains[link, first_panel + panel], 0.0
            for element in range(elements):
                size = math.exp(amplitude_nepers * normal(key, devices[link], panel, 2 * element))
                turn_rad = phase_rad * normal(key, devices[link], panel, 2 * element + 1)
                own[element] = complex(size * math.cos(turn_rad), size * math.sin(turn_rad))
                power += size**2
            for element in range(elements):  # so that a panel sends its stated power
                own[element] *= math.sqrt(elements / power)
