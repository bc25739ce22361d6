"""The rows that every reader of recorded traffic gives: one vehicle's position at one time."""

from typing import NamedTuple

import numpy as np

# As they are kept. Heading, anticlockwise from +x, and speed are NaN if not recorded.
FIX = np.dtype(
    [
        ("time_ns", "i8"),
        ("x_m", "f8"),
        ("y_m", "f8"),
        ("heading_rad", "f4"),
        ("speed_mps", "f4"),
        ("body_m", "f4", 3),
        ("vehicle", "i4"),
        ("kind", "i4"),
    ]
)
MAX_TIME_S = 4e9


class FixBatch(NamedTuple):
    """Consecutive rows of a file. Heading and speed are NaN where it has none."""

    names: np.ndarray  # the vehicle's id
    time_s: np.ndarray  # on the file's clock
    x: np.ndarray  # metres, or degrees
    y: np.ndarray
    heading_rad: np.ndarray  # anticlockwise from +x
    speed_mps: np.ndarray
    kinds: np.ndarray  # what `served.kinds` matches
    bodies_m: np.ndarray  # [row, (length, width, height)]
    guesses: np.ndarray  # as `VehicleType.guess`
    resized: np.ndarray  # whether a size that no vehicle has was replaced
    z_m: np.ndarray | None = None  # of the ground
    recordings: np.ndarray | None = None  # each row's, if the file can hold several

    def take(self, chosen: np.ndarray) -> "FixBatch":
        """The rows where `chosen` is true."""
        if chosen.all():
            return self
        return self._replace(**{k: v[chosen] for k, v in self._asdict().items() if v is not None})


def to_ns(time_s: np.ndarray | float) -> np.ndarray:
    """To the microsecond, which is all that a float holds of a calendar time."""
    return np.round(np.multiply(time_s, 1e6)).astype(np.int64) * 1000
