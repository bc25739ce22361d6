"""The error model: whether a block sent at some MCS gets through, which sets the BLER."""

from typing import Any

import numpy as np

from netsim.base.jit import inlined

SCHEME = np.dtype(
    [
        ("threshold_db", "f8"),  # the least SINR at which a block is decoded
        ("threshold", "f8"),  # the same as a ratio
        ("rate_bps", "f8"),
    ]
)


@inlined
def is_block_error(scheme: Any, sinr: float) -> bool:
    """A hard threshold: each block below it is lost, and none above."""
    return sinr < scheme.threshold
