"""What a vehicle measures from pilots: noisy estimates, quantised for its reports."""

import math
from typing import Any

import numpy as np

from netsim.base.draws import normal
from netsim.base.jit import fixed_kernel, inlined, kernel
from netsim.base.seeds import derive
from netsim.network.control.channel import PERIODIC, is_lost
from netsim.network.deployment import Deployment
from netsim.network.mac.orders import order_cqi
from netsim.network.mac.state import NO_BEAM, record
from netsim.radio.phy.cqi import Grid, quantised_db
from netsim.radio.power import PathArrays, pair_snr, sweep_snrs

MEASUREMENT_CONFIG = record(
    sweep_key=int,  # of the draws of noise
    cqi_key=int,
    samples=float,  # behind one estimate
    outage_db=float,
    **dict.fromkeys(Grid._fields, float),  # the reports' quantiser
)
NOT_MEASURED = math.inf


def measurement_config(deployment: Deployment, seed: int) -> np.ndarray:
    """MEASUREMENT_CONFIG[1]."""
    keys = derive(seed, "sweep noise"), derive(seed, "cqi noise")
    levels = deployment.protocol.pilot_samples, deployment.mcs_table.outage_db, *deployment.cqi.grid
    return np.array([(*keys, *levels)], MEASUREMENT_CONFIG)


@inlined
def _estimate(config: Any, snr: float, key: int, vehicle: int, now_ns: int, index: int) -> float:
    """The mean energy of a pilot's samples, less the noise's: its variance is (2 SNR + 1) / N."""
    if config.samples == math.inf:
        return snr
    return snr + math.sqrt((2 * snr + 1) / config.samples) * normal(key, vehicle, now_ns, index)


@inlined
def _reported_db(config: Any, snr: float) -> float:
    grid = Grid(config.low_db, config.high_db, config.step_db, config.bias_db)
    return quantised_db(grid, 10 * math.log10(max(snr, 1e-20)))


@fixed_kernel
def measure_sweep(
    configs: np.ndarray,
    arrays: PathArrays,
    channels: np.ndarray,
    link_index: int,
    step: int,
    pairs: np.ndarray,
    vehicle: int,
    now_ns: int,
    snrs: np.ndarray,
    fields: np.ndarray,
    ranking: np.ndarray,
    reported_db: np.ndarray,
) -> None:
    """Measure `pairs` into `snrs` (and `fields`, unless empty), and rank the strongest.

    `reported_db` follows `ranking` if it is as long, and otherwise holds every pair in order.
    """
    config, kept = configs[0], 0
    sweep_snrs(arrays, channels[link_index, step], pairs, snrs, fields)
    for index in range(len(pairs)):
        snr = snrs[index] = _estimate(config, snrs[index], config.sweep_key, vehicle, now_ns, index)
        if kept < len(ranking) or snr > snrs[ranking[kept - 1]]:
            kept = min(kept + 1, len(ranking))
            rank = kept - 1
            while rank and snrs[ranking[rank - 1]] < snr:
                ranking[rank] = ranking[rank - 1]
                rank -= 1
            ranking[rank] = index
    for index in range(len(fields)):
        real = normal(config.sweep_key, vehicle, now_ns, len(pairs) + 2 * index)
        imag = normal(config.sweep_key, vehicle, now_ns, len(pairs) + 2 * index + 1)
        fields[index] += complex(real, imag) * math.sqrt(0.5 / config.samples)
    for index in range(len(reported_db)):
        at = ranking[index] if len(ranking) == len(reported_db) else index
        reported_db[index] = _reported_db(config, snrs[at])


@kernel
def count_with_beam(ues: np.ndarray, ue_indices: np.ndarray) -> int:
    """How many of these UEs have a beam to report on."""
    count = 0
    for ue_index in ue_indices:
        count += ues[ue_index].pending_rsu_beam != NO_BEAM
    return count


@fixed_kernel
def measure_cqis(
    configs: np.ndarray,
    arrays: PathArrays,
    channels: np.ndarray,
    ues: np.ndarray,
    ue_indices: np.ndarray,
    best_beam: bool,
    step: int,
    now_ns: int,
    reports: np.ndarray,
) -> None:
    """Fill a row of `reports` for each UE: its SINR in dB or NOT_MEASURED, and its beam version."""
    config = configs[0]
    for row in range(len(ue_indices)):
        ue = ues[ue_indices[row]]
        reports[row, 0], reports[row, 1] = NOT_MEASURED, ue.beam_version
        if ue.pending_rsu_beam != NO_BEAM:
            channel = channels[ue.link_index, step]
            snr: float = np.float64(channel.best_snr)
            if not best_beam:
                snr = pair_snr(arrays, channel, ue.pending_rsu_beam, ue.pending_vehicle_beam)
            sinr = snr / (1 + ue.interference)
            estimate = _estimate(config, sinr, config.cqi_key, ue.vehicle, now_ns, 0)
            reports[row, 0] = _reported_db(config, estimate)


@fixed_kernel
def deliver_cqis(
    configs: np.ndarray,
    mac_configs: np.ndarray,
    ues: np.ndarray,
    ue_indices: np.ndarray,
    loss_key: int,
    loss: float,
    measured_ns: int,
    now_ns: int,
    reports: np.ndarray,
) -> None:
    """Hand reports to link adaptation. One that was lost, or is of an old beam, is NOT_MEASURED."""
    for row in range(len(ue_indices)):
        ue, level_db = ues[ue_indices[row]], reports[row, 0]
        is_old = reports[row, 1] != ue.beam_version
        if is_old or is_lost(loss_key, loss, ue.vehicle, measured_ns, PERIODIC):
            reports[row, 0] = NOT_MEASURED
        elif level_db != NOT_MEASURED:
            order_cqi(mac_configs[0], ue, level_db, level_db < configs[0].outage_db, now_ns)
