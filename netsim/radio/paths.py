"""Propagation paths: what a channel hands to the antennas."""

from enum import IntEnum
from typing import NamedTuple

import numpy as np

MAX_PATHS = 256

PATH = np.dtype(
    [
        ("gain", "c8"),  # between isotropic, vertically polarised antennas; no carrier term
        ("delay_s", "f8"),
        ("departure", "f4", 3),  # unit vectors in the world, each pointing away from its antenna
        ("arrival", "f4", 3),
        ("first_leg_m", "f4"),  # from the RSU to the first interaction, for drawing; 0 if unknown
        ("last_leg_m", "f4"),
        ("events", "i8"),  # a digit for each Event, from the RSU on
        ("link", "i4"),  # receiver * steps + step
    ],
    align=True,
)


class Event(IntEnum):
    """What a path meets on its way."""

    REFLECTION = 1
    DIFFRACTION = 2
    ROUGH_WALL = 3
    POLE = 4


class Sight(IntEnum):
    """What stands on the direct line."""

    CLEAR = 0
    VEHICLE = 1
    BUILDING = 2


class PathSet(NamedTuple):
    """The paths of one RSU over a stretch of time."""

    paths: np.ndarray  # PATH; those of one link lie together, at most MAX_PATHS of them
    sight: np.ndarray  # Sight[receiver, step]


def angles_rad(directions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(azimuth anticlockwise from +x, zenith down from +z) of unit vectors `[..., 3]`."""
    x, y, z = np.moveaxis(directions, -1, 0)
    return np.arctan2(y, x), np.arctan2(np.hypot(x, y), z)


def unit_vectors(azimuth_rad: np.ndarray | float, zenith_rad: np.ndarray | float) -> np.ndarray:
    """The reverse of `angles_rad`."""
    across = np.sin(zenith_rad)
    parts = across * np.cos(azimuth_rad), across * np.sin(azimuth_rad), np.cos(zenith_rad)
    return np.stack(np.broadcast_arrays(*parts), axis=-1)
