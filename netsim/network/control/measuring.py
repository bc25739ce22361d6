"""What a vehicle measures from pilots: noisy estimates, quantised for its reports."""

import math
from typing import Any

import numpy as np

from netsim.base.draws import bounded_normal, normal
from netsim.base.jit import fixed_kernel, inlined
from netsim.base.seeds import derive
from netsim.network.control.losses import PERIODIC, is_lost
from netsim.network.deployment import Deployment
from netsim.network.mac.interference import link_sinrs
from netsim.network.mac.link_adaptation import four_bit_cqi_db
from netsim.network.mac.orders import order_cqi
from netsim.network.mac.state import NO_BEAM, UPLINK, MacState, record
from netsim.radio.phy.cqi import Grid, quantised_db
from netsim.radio.power import PathArrays, pair_snr, sweep_snrs

MEASUREMENT_CONFIG = record(
    sweep_key=int,  # of the draws of noise
    cqi_key=int,
    gain_key=int,
    pilot_key=int,
    gain_error_db=float,
    pilot_error_db=float,
    samples=float,  # behind one estimate
    outage_db=float,
    **dict.fromkeys(Grid._fields, float),  # the reports' quantiser
)
NOT_MEASURED = math.inf
# The columns of periodic reports: the L1 level and the CQI in dB, the pair's version, and the SINR
# that the report goes up at.
LEVEL, CQI, VERSION, REPORT_SINR = range(4)
_DIRECTION_STEP_RAD = 0.26  # beams that point closer together than this share a gain error


def measurement_config(deployment: Deployment, seed: int) -> np.ndarray:
    """MEASUREMENT_CONFIG[1]."""
    protocol, is_nr = deployment.protocol, deployment.control == "nr"
    keys = [
        derive(seed, name) for name in ("sweep noise", "cqi noise", "gain error", "pilot error")
    ]
    errors_db = is_nr * protocol.gain_error_db, is_nr * protocol.pilot_error_db
    levels = protocol.pilot_samples, deployment.mcs_table.outage_db, *deployment.cqi.grid
    return np.array([(*keys, *errors_db, *levels)], MEASUREMENT_CONFIG)


@inlined
def _estimate(config: Any, snr: float, key: int, vehicle: int, now_ns: int, index: int) -> float:
    """The mean energy of a pilot's samples, less the noise's: its variance is (2 SNR + 1) / N."""
    if config.samples == math.inf:
        return snr
    return snr + math.sqrt((2 * snr + 1) / config.samples) * normal(key, vehicle, now_ns, index)


@inlined
def _most_estimate(config: Any, snr: float, rise: float) -> float:
    """More than noise can make of a pilot: no draw of `normal` passes 7.6."""
    return 1.001 * snr + 7.6 * math.sqrt((2 * snr + 1 + rise) * (1 + rise) / config.samples)


@inlined
def _gain_error_db(config: Any, arrays: PathArrays, vehicle: int, vehicle_beam: int) -> float:
    """What a vehicle's receiver always adds to levels on one beam (TS 38.133 §10.1.20)."""
    if not config.gain_error_db:
        return 0.0
    beam = arrays.beams[2 * vehicle_beam + 1]
    across, down = beam.azimuth_rad / _DIRECTION_STEP_RAD, beam.zenith_rad / _DIRECTION_STEP_RAD
    cell = int(across + 32.5) * 64 + int(down + 0.5)
    return config.gain_error_db * bounded_normal(
        config.gain_key, vehicle, cell, beam.panel_row * 64 + beam.level
    )


@inlined
def measured_snr(
    config: Any,
    arrays: PathArrays,
    snr: float,
    vehicle_beam: int,
    rise: float,
    vehicle: int,
    now_ns: int,
    index: int,
) -> float:
    """What a vehicle makes of one pilot, when interference adds `rise` times the noise."""
    if config.gain_error_db or config.pilot_error_db:
        error_db = config.pilot_error_db * bounded_normal(config.pilot_key, vehicle, now_ns, index)
        snr *= math.exp(
            0.2302585 * (error_db + _gain_error_db(config, arrays, vehicle, vehicle_beam))
        )
    if not rise:
        return _estimate(config, snr, config.sweep_key, vehicle, now_ns, index)
    return (1 + rise) * _estimate(
        config, snr / (1 + rise), config.sweep_key, vehicle, now_ns, index
    )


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
    done: int,
    vehicle: int,
    now_ns: int,
    rise: float,
    snrs: np.ndarray,
    fields: np.ndarray,
    ranking: np.ndarray,
    reported_db: np.ndarray,
    needs_all: bool,
) -> tuple[int, float, int, int]:
    """Measure `pairs` into `snrs` (and `fields`, unless empty), and rank the strongest.

    The first `done` hold their true values already. `reported_db` follows `ranking` if it is as
    long, and otherwise holds every pair in order. Unless the caller `needs_all`, a pair that no
    error could make the best may be passed over. Returns the best's index, level and beams.
    """
    config, kept = configs[0], 0
    sweep_snrs(arrays, channels[link_index, step], pairs[done:], snrs[done:], fields[done:])
    to_beat, most_error = -math.inf, 10 ** (0.35 * (config.gain_error_db + config.pilot_error_db))
    if len(ranking) == 1 and not needs_all:
        top = 0
        for index in range(len(pairs)):
            top = index if snrs[index] > snrs[top] else top
        to_beat = measured_snr(config, arrays, snrs[top], pairs[top, 1], rise, vehicle, now_ns, top)
    for index in range(len(pairs)):
        if _most_estimate(config, most_error * snrs[index], rise) < to_beat:
            continue
        snr = measured_snr(
            config, arrays, snrs[index], pairs[index, 1], rise, vehicle, now_ns, index
        )
        snrs[index] = snr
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
        fields[index] += complex(real, imag) * math.sqrt(0.5 * (1 + rise) / config.samples)
    for index in range(len(reported_db)):
        at = ranking[index] if len(ranking) == len(reported_db) else index
        reported_db[index] = _reported_db(config, snrs[at])
    best = ranking[0]
    best_db = reported_db[0 if len(ranking) == len(reported_db) else best]
    return best, best_db, pairs[best, 0], pairs[best, 1]


@fixed_kernel
def count_with_beam(ues: np.ndarray, ue_indices: np.ndarray) -> int:
    """How many of these UEs have a beam to report on."""
    count = 0
    for ue_index in ue_indices:
        count += ues[ue_index].pending_rsu_beam != NO_BEAM
    return count


@fixed_kernel
def measure_cqis(
    configs: np.ndarray,
    mac: MacState,
    arrays: PathArrays,
    channels: np.ndarray,
    rsus: np.ndarray,
    ue_indices: np.ndarray,
    step: int,
    now_ns: int,
    reports: np.ndarray,
) -> None:
    """Fill a row of `reports` for each UE. One without a beam has the level NOT_MEASURED."""
    config, mac_config = configs[0], mac.configs[0]
    for row in range(len(ue_indices)):
        ue, report = mac.ues[ue_indices[row]], reports[row]
        report[LEVEL], report[VERSION] = NOT_MEASURED, ue.beam_version
        if ue.pending_rsu_beam == NO_BEAM:
            continue
        channel, vehicle_beam = channels[ue.link_index, step], ue.pending_vehicle_beam
        snr: float = np.float64(channel.best_snr)
        if not mac_config.best_beam:
            snr = pair_snr(arrays, channel, ue.pending_rsu_beam, vehicle_beam)
        sinr = _estimate(config, snr / (1 + ue.interference), config.cqi_key, ue.vehicle, now_ns, 0)
        # This level is filtered over the link's data, so only the lasting error stays.
        error = 10 ** (_gain_error_db(config, arrays, ue.vehicle, vehicle_beam) / 10)
        report[LEVEL] = report[CQI] = _reported_db(config, sinr * error)
        report[REPORT_SINR] = snr * mac_config.uplink_gain / channel.rsu_power
        if not mac_config.is_coded:
            report[REPORT_SINR] = snr
        if mac_config.is_coded:
            report[CQI] = four_bit_cqi_db(mac.cqi_levels_db, 10 * math.log10(max(sinr, 1e-20)))
        if mac_config.control_fails and mac_config.interference and mac_config.directions > 1:
            now = channels[:, step]
            _, report[REPORT_SINR] = link_sinrs(
                mac, arrays, now, rsus, ue, UPLINK, NO_BEAM, NO_BEAM
            )


@fixed_kernel
def deliver_cqis(
    configs: np.ndarray,
    losses: np.ndarray,
    mac_configs: np.ndarray,
    ues: np.ndarray,
    ue_indices: np.ndarray,
    measured_ns: int,
    now_ns: int,
    reports: np.ndarray,
) -> int:
    """Hand reports to link adaptation, and count the lost. Those and old ones are NOT_MEASURED."""
    rule, lost = losses[0], 0
    for row in range(len(ue_indices)):
        ue, report = ues[ue_indices[row]], reports[row]
        if report[LEVEL] == NOT_MEASURED or report[VERSION] != ue.beam_version:
            report[LEVEL] = NOT_MEASURED
        elif is_lost(
            rule.key,
            rule.loss,
            report[REPORT_SINR],
            rule.threshold,
            ue.vehicle,
            measured_ns,
            PERIODIC,
        ):
            report[LEVEL], lost = NOT_MEASURED, lost + 1
        else:
            is_low = report[LEVEL] < configs[0].outage_db
            order_cqi(mac_configs[0], ue, report[LEVEL], report[CQI], is_low, now_ns)
    return lost
