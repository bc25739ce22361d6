"""Link adaptation: choosing the MCS from the last CQI, with an outer loop (OLLA) on errors."""

import math
from typing import Any

import numpy as np

from netsim.base.jit import inlined


@inlined
def _fastest_mcs(schemes: np.ndarray, sinr: float, is_in_db: bool) -> int:
    """The fastest MCS whose threshold is met, or -1."""
    low, high = 0, len(schemes)
    while low < high:
        middle = (low + high) >> 1
        threshold = schemes[middle].threshold_db if is_in_db else schemes[middle].threshold
        low, high = (middle + 1, high) if threshold <= sinr else (low, middle)
    return low - 1


@inlined
def exact_bps(config: Any, schemes: np.ndarray, sinr: float) -> float:
    """The rate of a sender that knows the true SINR. With no schemes it is Shannon's."""
    if len(schemes) == 0:
        return config.bandwidth_hz * math.log2(1 + sinr)
    mcs = _fastest_mcs(schemes, sinr, False)
    return schemes[mcs].rate_bps if mcs >= 0 else 0.0


@inlined
def select_mcs(config: Any, schemes: np.ndarray, ue: Any) -> None:
    """Choose the MCS, and so the rate, of a UE's next slot."""
    if config.exact_rate:
        ue.planned_bps = exact_bps(config, schemes, ue.snr / (1 + ue.interference))
    else:
        ue.mcs = max(_fastest_mcs(schemes, ue.cqi_db - ue.olla_offset_db, True), 0)
        ue.planned_bps = schemes[ue.mcs].rate_bps


@inlined
def update_olla(config: Any, ue: Any, is_error: bool) -> None:
    """Raise the offset after a block error and lower it otherwise, to meet the target BLER."""
    # At the lowest MCS an error teaches nothing, and would slow the link long after an outage.
    step_db = config.olla_up_db * (ue.mcs > 0) if is_error else -config.olla_down_db
    ue.olla_offset_db = min(max(ue.olla_offset_db + step_db, 0.0), config.olla_most_db)
