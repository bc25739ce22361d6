"""The default observation: each link's state and recent past, scaled to lie from −1 to 1."""

import math

import numpy as np

from netsim import Deployment
from netsim.base.jit import kernel
from netsim.policies.beams.slots import Slots

FEATURES = (
    "cqi", "cqi_change", "cqi_since_probe", "cqi_below_peak", "cqi_age", "probe_gain", "probe_age",
    "search_age", "switch_age", "last_turn", "is_probing", "load", "is_wide", "rsu_sine",
    "rsu_zenith", "vehicle_sine", "vehicle_cosine",
)  # fmt: skip
# What is kept of each slot from step to step: levels in dB, ages, and the last beams.
_KEPT = range(10)
_CQI, _PROBED, _PEAK, _GAIN, _PROBE_S, _SEARCH_S, _SWITCH_S, _TURN, _RSU, _VEHICLE = _KEPT
_PEAK_FALL_DB_PER_S = 5.0
_LONG_AGO_S = 10.0


class History:
    def __init__(self, deployment: Deployment, slots: int, period_s: float) -> None:
        rsu, vehicle = deployment.codebook.rsu, deployment.codebook.vehicle
        at_rsu = rsu.level > 0, np.sin(rsu.azimuth_rad), np.cos(rsu.zenith_rad)
        at_vehicle = np.sin(vehicle.azimuth_rad), np.cos(vehicle.azimuth_rad)
        self._beams = [np.column_stack(end).astype(float) for end in (at_rsu, at_vehicle)]
        self._kept, self._period_s = np.zeros((slots, len(_KEPT))), period_s
        self._loads = np.zeros(len(deployment.sites))

    def features(self, slots: Slots) -> np.ndarray:
        """FEATURES for each slot."""
        links, rows = slots.links, np.zeros((len(self._kept), len(FEATURES)), np.float32)
        _fill_features(
            links["rsu"], links["pair"], links["cqi_db"], links["cqi_age_s"], links["is_probing"],
            slots.is_new, slots.probe_db, slots.broadcast_db, self._beams[0], self._beams[1],
            self._period_s, self._loads, self._kept, rows,
        )  # fmt: skip
        return rows


@kernel
def _highest(levels_db: np.ndarray) -> float:
    highest_db = -math.inf
    for level_db in levels_db:
        highest_db = level_db if level_db > highest_db else highest_db
    return highest_db


@kernel
def _fill_features(
    rsus: np.ndarray,
    pairs: np.ndarray,
    cqis_db: np.ndarray,
    ages_s: np.ndarray,
    is_probing: np.ndarray,
    is_new: np.ndarray,
    probe_db: np.ndarray,
    broadcast_db: np.ndarray,
    rsu_beams: np.ndarray,
    vehicle_beams: np.ndarray,
    period_s: float,
    loads: np.ndarray,
    all_kept: np.ndarray,
    rows: np.ndarray,
) -> None:
    loads[:] = 0
    for rsu in rsus:
        loads[max(rsu, 0)] += rsu >= 0
    for slot in range(len(rows)):
        if rsus[slot] < 0:
            continue
        kept, row = all_kept[slot], rows[slot]
        rsu_beam, vehicle_beam = pairs[slot, 0], pairs[slot, 1]
        if rsu_beam >= len(rsu_beams) or vehicle_beam >= len(vehicle_beams):  # off the grid
            rsu_beam = vehicle_beam = -1
        is_known = not math.isnan(cqis_db[slot])
        cqi_db = cqis_db[slot] if is_known else -20.0
        if is_new[slot]:
            kept[:] = 0
            kept[_CQI] = kept[_PROBED] = kept[_PEAK] = cqi_db
            kept[_PROBE_S] = kept[_SEARCH_S] = _LONG_AGO_S
            kept[_RSU], kept[_VEHICLE] = rsu_beam, vehicle_beam
        for age in _PROBE_S, _SEARCH_S, _SWITCH_S:
            kept[age] += period_s
        searched_db = _highest(broadcast_db[slot])
        probed_db = max(_highest(probe_db[slot]), searched_db)
        if probed_db > -math.inf:
            kept[_PROBED], kept[_GAIN], kept[_PROBE_S] = probed_db, probed_db - kept[_CQI], 0
        if searched_db > -math.inf:
            kept[_PEAK], kept[_SEARCH_S] = cqi_db, 0
        kept[_PEAK] = max(kept[_PEAK] - _PEAK_FALL_DB_PER_S * period_s, cqi_db)
        if rsu_beam != kept[_RSU] or vehicle_beam != kept[_VEHICLE]:
            kept[_SWITCH_S] = 0
            if rsu_beam != kept[_RSU] and min(rsu_beam, kept[_RSU]) >= 0:
                kept[_TURN] = rsu_beams[rsu_beam, 1] - rsu_beams[int(kept[_RSU]), 1]
        row[0] = min(max((cqi_db - 15) / 35, -1), 1)
        row[1] = math.tanh((cqi_db - kept[_CQI]) / 5)
        row[2] = math.tanh((cqi_db - kept[_PROBED]) / 5)
        row[3] = math.tanh((kept[_PEAK] - cqi_db) / 10)
        row[4] = math.tanh(ages_s[slot] / 0.05) if is_known else 1
        row[5] = math.tanh(kept[_GAIN] / 5)
        row[6], row[7] = math.tanh(kept[_PROBE_S] / 0.2), math.tanh(kept[_SEARCH_S] / 1.0)
        row[8], row[9] = math.tanh(kept[_SWITCH_S] / 0.5), math.tanh(kept[_TURN] / 0.2)
        row[10], row[11] = is_probing[slot], math.tanh(loads[rsus[slot]] / 16)
        if rsu_beam >= 0:
            for column in range(3):
                row[12 + column] = rsu_beams[rsu_beam, column]
            row[15], row[16] = vehicle_beams[vehicle_beam, 0], vehicle_beams[vehicle_beam, 1]
        kept[_CQI], kept[_RSU], kept[_VEHICLE] = cqi_db, rsu_beam, vehicle_beam
