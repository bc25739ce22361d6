"""Each link's best codebook pair through its true antennas, by branch and bound."""

from typing import Any

import numpy as np

from netsim.base.jit import inlined, long_kernel
from netsim.radio.lanes import WIDTH, head, load, root, splat, store, total, where_less
from netsim.radio.power import (
    CEILING,
    REAL,
    PathArrays,
    budget_of,
    couple,
    pair_energy,
    respond,
    response_row,
    weigh,
)


@inlined
def _magnitudes(table: np.ndarray, row: int, at: int) -> Any:
    real, imag = load(table, row, at), load(table, row + 1, at)
    return root(real * real + imag * imag)


@inlined
def _ceiling(arrays: PathArrays, channel: Any, beam_row: int) -> float:
    """(Σ |response| × the stored ceiling)²: no sum of those paths can be stronger."""
    amplitude = splat(0)
    for base in range(0, channel.count, WIDTH):
        sizes = _magnitudes(arrays.scratch, response_row(arrays, beam_row), base)
        amplitude = amplitude + head(
            sizes * load(arrays.scratch, CEILING, base), channel.count - base
        )
    return np.float64(total(amplitude)) ** 2


@inlined
def _store_ceiling(arrays: PathArrays, channel: Any, first_row: int, end_row: int) -> None:
    """Store each path's amplitude through the best of every other beam row in a range."""
    for base in range(0, channel.count, WIDTH):
        best = splat(0)
        for beam_row in range(first_row, end_row, 2):
            row = response_row(arrays, beam_row)
            real, imag = load(arrays.scratch, row, base), load(arrays.scratch, row + 1, base)
            power = real * real + imag * imag
            best = where_less(best, power, power, best)
        amplitudes = root(best) * _magnitudes(arrays.rays, REAL, channel.first + base)
        store(arrays.scratch, CEILING, base, amplitudes)


@long_kernel
def find_best(
    arrays: PathArrays, channels: np.ndarray, sizes: np.ndarray, bounds: np.ndarray
) -> None:
    """Write each link's best pair, exactly, skipping the pairs that cannot beat the leader.

    `sizes[(level 0, all levels), end]` counts the codebooks' beams; `bounds` holds an RSU's worth.
    """
    rsu_beams, vehicle_beams = sizes[1, 0], sizes[1, 1]
    for channel in channels:
        if channel.count == 0:
            continue
        for row in range(2 * max(rsu_beams, vehicle_beams)):
            if row >> 1 < sizes[1, row & 1]:
                respond(arrays, row, channel)
        couple(arrays, channel)
        _store_ceiling(arrays, channel, 1, 2 * vehicle_beams)
        likeliest = 0
        for rsu_beam in range(rsu_beams):
            bounds[rsu_beam] = _ceiling(arrays, channel, 2 * rsu_beam)
            if rsu_beam < sizes[0, 0] and bounds[rsu_beam] > bounds[likeliest]:
                likeliest = rsu_beam
        best = 0.0
        for stage in range(2):
            for turn in range(sizes[stage, 0]):
                rsu_beam = likeliest if turn == 0 else 0 if turn == likeliest else turn
                if bounds[rsu_beam] <= best:
                    continue
                _store_ceiling(arrays, channel, 2 * rsu_beam, 2 * rsu_beam + 1)
                tried = sizes[0, 1] if stage and rsu_beam < sizes[0, 0] else 0
                for vehicle_beam in range(tried, sizes[stage, 1]):
                    if _ceiling(arrays, channel, 2 * vehicle_beam + 1) > best:
                        weigh(arrays, channel, rsu_beam, vehicle_beam)
                        gain = pair_energy(arrays, channel)
                        if gain > best * (1 + 1e-6):  # of equals, the narrower and earlier
                            best, channel.best_snr = gain, budget_of(arrays, channel) * gain
                            channel.best_rsu_beam, channel.best_vehicle_beam = (
                                rsu_beam,
                                vehicle_beam,
                            )
            if stage == 0:
                channel.narrow_snr = budget_of(arrays, channel) * best
