"""Link adaptation: choosing the MCS from the last CQI, with an outer loop (OLLA) on errors."""

import math
from typing import Any

import numpy as np

from netsim.base.jit import inlined

_OUT_OF_RANGE_DB = 2.0  # CQI 0 is read as one step below CQI 1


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
def exact_mcs(schemes: np.ndarray, sinr: float) -> int:
    """The MCS of a sender that knows the true SINR, or -1 if none would work."""
    return _fastest_mcs(schemes, sinr, False)


@inlined
def exact_bps(config: Any, schemes: np.ndarray, sinr: float) -> float:
    """The rate of a sender that knows the true SINR. With no schemes it is Shannon's."""
    if len(schemes) == 0:
        return config.bandwidth_hz * math.log2(1 + sinr)
    mcs = exact_mcs(schemes, sinr)
    return schemes[mcs].rate_bps if mcs >= 0 else 0.0


@inlined
def four_bit_cqi_db(levels_db: np.ndarray, sinr_db: float) -> float:
    """What the RSU reads from NR's CQI: the least SINR of the highest index that would work."""
    found_db = levels_db[0] - _OUT_OF_RANGE_DB
    for level_db in levels_db:
        if level_db <= sinr_db:
            found_db = level_db
    return found_db


@inlined
def select_mcs(config: Any, schemes: np.ndarray, ue: Any) -> None:
    """Choose the MCS, and so the rate, of a UE's next slot."""
    if config.exact_rate and config.is_coded:
        ue.mcs = max(exact_mcs(schemes, ue.snr / (1 + ue.interference)), 0)
        ue.planned_bps = schemes[ue.mcs].rate_bps
    elif config.exact_rate:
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
