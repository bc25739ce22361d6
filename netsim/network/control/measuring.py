"""What a vehicle measures from pilots, and which of its reports arrive."""

import math
from typing import Any

import numpy as np

from netsim.base.draws import normal, uniform
from netsim.base.jit import fixed_kernel, inlined, kernel
from netsim.network.mac.slots import make_way
from netsim.network.mac.state import NO_BEAM
from netsim.radio.phy.cqi import Grid, quantised_db
from netsim.radio.power import PathArrays, pair_snr, sweep_snrs

METER = np.dtype(
    [
        *((name, "i8") for name in ("sweep_key", "cqi_key", "loss_key")),
        *((name, "f8") for name in ("samples", "loss", "outage_db", *Grid._fields)),
    ]
)
NOT_MEASURED = math.inf


@inlined
def _estimate(meter: Any, snr: float, key: int, vehicle: int, now_ns: int, index: int) -> float:
    """The mean energy of a pilot's samples, less the noise's: its variance is (2 SNR + 1) / N."""
    if meter.samples == math.inf:
        return snr
    return snr + math.sqrt((2 * snr + 1) / meter.samples) * normal(key, vehicle, now_ns, index)


@inlined
def _reported_db(meter: Any, snr: float) -> float:
    grid = Grid(meter.low_db, meter.high_db, meter.step_db, meter.bias_db)
    return quantised_db(grid, 10 * math.log10(max(snr, 1e-20)))


@fixed_kernel
def measure_sweep(
    meters: np.ndarray,
    arrays: PathArrays,
    spans: np.ndarray,
    line: int,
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
    meter, kept = meters[0], 0
    sweep_snrs(arrays, spans[line, step], pairs, snrs, fields)
    for index in range(len(pairs)):
        snr = snrs[index] = _estimate(meter, snrs[index], meter.sweep_key, vehicle, now_ns, index)
        if kept < len(ranking) or snr > snrs[ranking[kept - 1]]:
            kept = min(kept + 1, len(ranking))
            rank = kept - 1
            while rank and snrs[ranking[rank - 1]] < snr:
                ranking[rank] = ranking[rank - 1]
                rank -= 1
            ranking[rank] = index
    for index in range(len(fields)):
        real = normal(meter.sweep_key, vehicle, now_ns, len(pairs) + 2 * index)
        imag = normal(meter.sweep_key, vehicle, now_ns, len(pairs) + 2 * index + 1)
        fields[index] += complex(real, imag) * math.sqrt(0.5 / meter.samples)
    for index in range(len(reported_db)):
        at = ranking[index] if len(ranking) == len(reported_db) else index
        reported_db[index] = _reported_db(meter, snrs[at])


@kernel
def count_beamed(links: np.ndarray, seats: np.ndarray) -> int:
    """How many of `seats` have a beam to report on."""
    count = 0
    for seat in seats:
        count += links[seat].next_rsu_beam != NO_BEAM
    return count


@fixed_kernel
def measure_cqis(
    meters: np.ndarray,
    arrays: PathArrays,
    spans: np.ndarray,
    links: np.ndarray,
    seats: np.ndarray,
    free_beam: bool,
    step: int,
    now_ns: int,
    reports: np.ndarray,
) -> None:
    """Fill `reports[n]` for `seats[n]`: the SINR in dB that will arrive, its beam's version, and
    the SINR that the vehicle has. Either SINR may be NOT_MEASURED.
    """
    meter = meters[0]
    for index in range(len(seats)):
        link = links[seats[index]]
        reports[index, 0] = reports[index, 2] = NOT_MEASURED
        reports[index, 1] = link.beam_version
        if link.next_rsu_beam == NO_BEAM:
            continue
        span = spans[link.line, step]
        snr = (
            span.best_snr
            if free_beam
            else pair_snr(arrays, span, link.next_rsu_beam, link.next_vehicle_beam)
        )
        sinr = _estimate(
            meter, snr / (1 + link.interference), meter.cqi_key, link.vehicle, now_ns, 0
        )
        reports[index, 2] = _reported_db(meter, sinr)
        if uniform(meter.loss_key, link.vehicle, now_ns, -1) >= meter.loss:
            reports[index, 0] = reports[index, 2]


@kernel
def deliver_cqis(
    meters: np.ndarray,
    links: np.ndarray,
    seats: np.ndarray,
    now_ns: int,
    settled_ns: int,
    reports: np.ndarray,
) -> None:
    """Hand reports to their links. One on a beam no longer in use becomes NOT_MEASURED."""
    for index in range(len(seats)):
        link, level_db = links[seats[index]], reports[index, 0]
        if reports[index, 1] != link.beam_version:
            reports[index, 0] = NOT_MEASURED
        elif level_db != NOT_MEASURED:
            make_way(link, now_ns, settled_ns)
            link.next_cqi_db = level_db
            link.low_reports = link.low_reports + 1 if level_db < meters[0].outage_db else 0
