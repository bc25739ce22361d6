"""Constants and conversions. Simulated time is integer nanoseconds."""

from typing import Any

import numpy as np

LIGHT_MPS = 299_792_458.0
NS_PER_S = 1_000_000_000
NS_PER_MS = 1_000_000
NS_PER_US = 1_000
NEVER_NS = 2**62
KMH_PER_MPS = 3.6
FOOT_M = 0.3048


def to_db(ratio: Any) -> Any:
    """A power ratio in dB, floored at −200 so that no signal is still a number."""
    return 10 * np.log10(np.maximum(ratio, 1e-20))


def from_db(level_db: Any) -> Any:
    """The power ratio of a level in dB."""
    return 10 ** (level_db / 10)
