"""Orders that have reached a UE, and wait for the next slot: a new pair, or a new CQI."""

import math
from typing import Any

import numpy as np

from netsim.base.jit import fixed_kernel, inlined
from netsim.base.units import NEVER_NS


@inlined
def apply_pending(config: Any, ue: Any) -> None:
    """Put the waiting order in force."""
    ue.pending_ns, ue.cqi_db = NEVER_NS, ue.pending_cqi_db
    beams = ue.pending_rsu_beam, ue.pending_vehicle_beam
    if not config.best_beam and beams != (ue.rsu_beam, ue.vehicle_beam):
        ue.rsu_beam, ue.vehicle_beam = beams
        if config.is_coded:  # NR's CQI saturates, so an old beam's offset would cap the new one
            ue.olla_offset_db = 0.0
        ue.step = -1
    elif ue.rsu_beam < 0 <= ue.pending_rsu_beam:  # a bound's link has opened
        ue.step = -1


@inlined
def flush_pending(config: Any, ue: Any, now_ns: int) -> None:
    """Call before writing a new order, so that one due in the running slot is not postponed."""
    if ue.pending_ns <= now_ns - now_ns % config.slot_ns:
        apply_pending(config, ue)
        ue.step = -1
    ue.pending_ns = now_ns


@fixed_kernel
def order_pair(
    configs: np.ndarray,
    ues: np.ndarray,
    ue_index: int,
    rsu_beam: int,
    vehicle_beam: int,
    sinr_db: float,
    now_ns: int,
) -> None:
    """Give a UE a pair and, unless it is NaN, the SINR that its rate should follow."""
    ue = ues[ue_index]
    flush_pending(configs[0], ue, now_ns)
    if ue.pending_rsu_beam != rsu_beam or ue.pending_vehicle_beam != vehicle_beam:
        ue.pending_rsu_beam, ue.pending_vehicle_beam = rsu_beam, vehicle_beam
        ue.beam_version += 1
        ue.low_reports = 0
    if not math.isnan(sinr_db):
        ue.pending_cqi_db = ue.level_db = sinr_db


@inlined
def order_cqi(
    config: Any, ue: Any, level_db: float, cqi_db: float, is_low: bool, now_ns: int
) -> None:
    """Have a UE's rate follow a CQI report that has just arrived."""
    flush_pending(config, ue, now_ns)
    ue.level_db, ue.pending_cqi_db = level_db, cqi_db
    ue.low_reports = ue.low_reports + 1 if is_low else 0
