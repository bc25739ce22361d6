"""What a camera or a radar tells a policy."""

from dataclasses import dataclass

import numpy as np

# The centre of a footprint. Angles run anticlockwise from the world's +x, and range is over the
# ground. A field that the sensor does not measure is NaN. The errors are those that it states.
DETECTION = np.dtype(
    [
        (name, "f8")
        for name in (
            "x_m", "y_m", "range_m", "bearing_rad",
            "radial_mps",  # away from the sensor
            "axis_rad",  # of the length, from 0 to π: front and rear are not told apart
            "length_m", "width_m", "height_m",
            "range_error_m", "across_error_m", "radial_error_mps",
        )
    ]
)  # fmt: skip


@dataclass(frozen=True)
class Detections:
    """One frame. No row says which vehicle it is, or whether it is one."""

    rows: np.ndarray  # DETECTION, by rising bearing
    time_s: float  # the instant that they describe
    period_s: float = 0.1  # until the next frame
