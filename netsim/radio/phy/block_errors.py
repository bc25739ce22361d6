"""The error model: whether a block or a control message gets through, which sets the BLER."""

import math
from typing import Any

import numpy as np

from netsim.base.jit import inlined

TEN_PERCENT_SIGMAS = 1.2816  # the normal tail beyond this is 10%
CONTROL_SPREAD_DB = 0.96  # a control message's errors fall from 10% to 1% in 1 dB
_CONTROL_CLEAR = 4.0  # at this multiple of its threshold, errors are below 1e-13

SCHEME = np.dtype(
    [
        ("threshold_db", "f8"),  # the least SINR at which it is used
        ("threshold", "f8"),  # the same as a ratio
        ("rate_bps", "f8"),
    ]
)
# One MCS of NR on some number of symbols.
TRANSPORT_BLOCK = np.dtype(
    [
        ("bits", "i8"),
        ("code_blocks", "i8"),
        ("threshold_db", "f8"),  # an ideal receiver loses 10% of the code blocks here
        ("spread_db", "f8"),  # the standard deviation of the error curve
        ("clear", "f8"),  # as a ratio, the SINR above which none is lost
        ("gain_2_db", "f8"),  # of incremental redundancy over chase, with two transmissions
        ("gain_4_db", "f8"),  # and with four
    ]
)


@inlined
def is_block_error(scheme: Any, sinr: float) -> bool:
    """For rates other than NR's, a hard threshold: each block below it is lost, and none above."""
    return sinr < scheme.threshold


@inlined
def _tail(level_db: float, threshold_db: float, spread_db: float) -> float:
    return math.erfc(((level_db - threshold_db) / spread_db + TEN_PERCENT_SIGMAS) / 2**0.5) / 2


@inlined
def with_evm(receiver: Any, sinr: float) -> float:
    """The SINR once the radios' own distortion is added, which sets a ceiling."""
    return sinr / (1 + sinr * receiver.evm_power)


@inlined
def block_error_rate(receiver: Any, block: Any, energy: float, energy_squared: float) -> float:
    """The chance that a TRANSPORT_BLOCK fails, from the sum and the sum of squares of its SINRs."""
    effective = (energy - receiver.estimation_noise) / receiver.receiver_loss
    if effective >= block.clear or effective <= 0:
        return 1.0 if effective <= 0 else 0.0
    # Unequal transmissions count as fewer equal ones, so one that was not heard adds nothing.
    doublings = min(math.log2(energy * energy / energy_squared), 2.0)
    gain_db = min(doublings, 1.0) * block.gain_2_db
    gain_db += max(doublings - 1, 0.0) * (block.gain_4_db - block.gain_2_db)
    each = _tail(10 * math.log10(effective) + gain_db, block.threshold_db, block.spread_db)
    return 1 - (1 - each) ** block.code_blocks


@inlined
def control_error_rate(sinr: float, threshold: float) -> float:
    """The chance that a control message fails; it is 10% at `threshold`."""
    if sinr >= _CONTROL_CLEAR * threshold or sinr <= 0:
        return 1.0 if sinr < threshold else 0.0
    return _tail(10 * math.log10(sinr / threshold), 0.0, CONTROL_SPREAD_DB)
