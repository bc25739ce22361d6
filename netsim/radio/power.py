"""From paths and beams to power gains, and with the link budget to signal-to-noise ratios.

The wideband power of a pair is the energy of its impulse response. With sinc pulses the sum over
all taps is Σₗ Σₘ gₗ gₘ* sinc(B (τₗ − τₘ)), where gₗ is path l's gain through both beams.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from netsim.base.jit import inlined, kernel
from netsim.radio.lanes import WIDTH, head, load, root, splat, store, total, where_less

# Rows of `PathArrays.rays`; the antennas' responses follow.
REAL, IMAG, LAG, LAG_SINE, LAG_COSINE, FIRST_VIEW = range(6)  # lag = π B (τ − first τ)

# Rows of `PathArrays.scratch`: one pair's path gains, the best vehicle response, the couplings,
# and two rows for each beam's response.
_GAINS, _CEILING, _COUPLING = 0, 2, 3

NO_FIELDS = np.empty(0, np.complex128)  # for a sweep that wants only SNRs

# One link at one step.
LINK_CHANNEL = np.dtype(
    [
        ("first", "i4"),  # its paths are the columns from `first` of `PathArrays.rays`
        ("count", "i2"),  # of its paths
        ("sight", "i1"),  # a Sight
        ("in_reach", "?"),
        ("best_rsu_beam", "i2"),  # the best pair of any level, once `find_best` has run
        ("best_vehicle_beam", "i2"),
        ("best_snr", "f4"),
        ("narrow_snr", "f4"),  # of the best pair of level 0
    ]
)


class PathArrays(NamedTuple):
    """The paths of a block of time and the beams that can look at them."""

    rays: np.ndarray  # float32 [row, path], padded by WIDTH
    beams: np.ndarray  # these two as in BeamTable
    weights: np.ndarray
    scratch: np.ndarray  # float32 [row, path of one link], for the kernels' own use
    ready: np.ndarray  # [beam row]: whether its response is in `scratch`
    downlink_budget: float  # the SNR of a link whose power gain is one

    @classmethod
    def of(
        cls,
        rays: np.ndarray,
        most_paths: int,
        beams: np.ndarray,
        weights: np.ndarray,
        budget: float,
    ) -> "PathArrays":
        width = max(-(-most_paths // WIDTH), 1) * WIDTH
        scratch = np.zeros((_COUPLING + width + 2 * len(beams), width), np.float32)
        return cls(rays, beams, weights, scratch, np.zeros(len(beams), bool), budget)


@inlined
def _response_row(arrays: PathArrays, beam_row: int) -> int:
    return _COUPLING + arrays.scratch.shape[1] + 2 * beam_row


@inlined
def lobe_error_rad(arrays: PathArrays, beam: Any, path: int) -> float:
    error_rad = arrays.rays[beam.panel_row, path] - beam.azimuth_rad
    return abs(error_rad - 2 * math.pi * math.floor(error_rad / (2 * math.pi) + 0.5))


@inlined
def _respond(arrays: PathArrays, beam_row: int, channel: Any) -> None:
    """Store one beam's complex response to each path."""
    beam, out, rays = arrays.beams[beam_row], _response_row(arrays, beam_row), arrays.rays
    if beam.columns == 0:
        for path in range(channel.count):
            error_rad = lobe_error_rad(arrays, beam, channel.first + path)
            amplitude = beam.side
            if error_rad <= beam.half_width_rad:
                amplitude = beam.peak * math.exp(-beam.rolloff * error_rad**2)
            arrays.scratch[out, path], arrays.scratch[out + 1, path] = amplitude, 0.0
        return
    for base in range(0, channel.count, WIDTH):
        at, element = channel.first + base, beam.rows * beam.columns
        real, imag = splat(0), splat(0)
        for _row in range(beam.rows):  # Horner's rule, from the last element back
            step = beam.panel_row + 4
            for _ in range(beam.columns):
                element -= 1
                weight = arrays.weights[beam_row, element]
                by_real, by_imag = load(rays, step, at), load(rays, step + 1, at)
                real, imag = (
                    real * by_real + (splat(weight.real) - imag * by_imag),
                    real * by_imag + (splat(weight.imag) + imag * by_real),
                )
                step = beam.panel_row + 2
        by_real, by_imag = load(rays, beam.panel_row, at), load(rays, beam.panel_row + 1, at)
        store(arrays.scratch, out, base, real * by_real - imag * by_imag)
        store(arrays.scratch, out + 1, base, real * by_imag + imag * by_real)


@inlined
def _couple(arrays: PathArrays, channel: Any) -> None:
    """Store sinc(B (τₗ − τₘ)). It is symmetric, so blocks off the diagonal stand once, doubled."""
    rays = arrays.rays
    for base in range(0, channel.count, WIDTH):
        at = channel.first + base
        lags, sines, cosines = (
            load(rays, LAG, at),
            load(rays, LAG_SINE, at),
            load(rays, LAG_COSINE, at),
        )
        for path in range(base, channel.count):
            own = channel.first + path
            gap = lags - splat(rays[LAG, own])
            sine = sines * splat(rays[LAG_COSINE, own]) - cosines * splat(rays[LAG_SINE, own])
            series = splat(1) - gap * gap * splat(1 / 6)  # where the difference above cancels
            sinc = where_less(gap * gap, splat(0.01), series, sine / gap)
            store(
                arrays.scratch, _COUPLING + path, base, sinc if path < base + WIDTH else sinc + sinc
            )


@inlined
def _weigh(arrays: PathArrays, channel: Any, rsu_beam: int, vehicle_beam: int) -> None:
    """Store each path's gain through two beams whose responses are ready."""
    rsu, vehicle = _response_row(arrays, 2 * rsu_beam), _response_row(arrays, 2 * vehicle_beam + 1)
    for base in range(0, channel.count, WIDTH):
        real, imag = (
            load(arrays.rays, REAL, channel.first + base),
            load(arrays.rays, IMAG, channel.first + base),
        )
        for row in (rsu, vehicle):
            by_real, by_imag = load(arrays.scratch, row, base), load(arrays.scratch, row + 1, base)
            real, imag = real * by_real - imag * by_imag, real * by_imag + imag * by_real
        store(arrays.scratch, _GAINS, base, head(real, channel.count - base))
        store(arrays.scratch, _GAINS + 1, base, head(imag, channel.count - base))


@inlined
def _energy(arrays: PathArrays, channel: Any) -> float:
    """The wideband power of the stored gains."""
    scratch, energy = arrays.scratch, splat(0)
    for base in range(0, channel.count, WIDTH):
        real, imag = splat(0), splat(0)
        for path in range(base, channel.count):
            coupling = load(scratch, _COUPLING + path, base)
            real = real + coupling * splat(scratch[_GAINS, path])
            imag = imag + coupling * splat(scratch[_GAINS + 1, path])
        energy = (
            energy + real * load(scratch, _GAINS, base) + imag * load(scratch, _GAINS + 1, base)
        )
    return max(np.float64(total(energy)), 0.0)


@inlined
def pair_gain(arrays: PathArrays, channel: Any, rsu_beam: int, vehicle_beam: int) -> float:
    """The power gain from one antenna's feed to the other's, which is the same both ways."""
    for row in (2 * rsu_beam, 2 * vehicle_beam + 1):
        _respond(arrays, row, channel)
    _couple(arrays, channel)
    _weigh(arrays, channel, rsu_beam, vehicle_beam)
    return _energy(arrays, channel)


@kernel
def pair_snr(arrays: PathArrays, channel: Any, rsu_beam: int, vehicle_beam: int) -> float:
    """The true downlink SNR of one pair, as a ratio."""
    return arrays.downlink_budget * pair_gain(arrays, channel, rsu_beam, vehicle_beam)


@kernel
def sweep_snrs(
    arrays: PathArrays, channel: Any, pairs: np.ndarray, snrs: np.ndarray, fields: np.ndarray
) -> None:
    """The true SNR of each pair and, unless `fields` is empty, its complex gain at the carrier."""
    _couple(arrays, channel)
    for index in range(len(pairs)):
        for end in range(2):
            row = 2 * pairs[index, end] + end
            if not arrays.ready[row]:
                _respond(arrays, row, channel)
                arrays.ready[row] = True
        _weigh(arrays, channel, pairs[index, 0], pairs[index, 1])
        snrs[index] = arrays.downlink_budget * _energy(arrays, channel)
        if len(fields):
            fields[index] = 0
            for path in range(channel.count):
                fields[index] += complex(
                    arrays.scratch[_GAINS, path], arrays.scratch[_GAINS + 1, path]
                )
            fields[index] *= math.sqrt(arrays.downlink_budget)
    for index in range(len(pairs)):
        arrays.ready[2 * pairs[index, 0]] = arrays.ready[2 * pairs[index, 1] + 1] = False


@kernel
def beam_gains(
    arrays: PathArrays, channels: np.ndarray, beam_rows: np.ndarray, out: np.ndarray
) -> None:
    """`out[column of the rays, beam]`: complex responses. `channels` is scratch of length one."""
    channel = channels[0]
    for first in range(0, len(out), WIDTH):
        channel.first, channel.count = first, min(WIDTH, len(out) - first)
        for index in range(len(beam_rows)):
            _respond(arrays, beam_rows[index], channel)
            row = _response_row(arrays, beam_rows[index])
            for path in range(channel.count):
                out[first + path, index] = complex(
                    arrays.scratch[row, path], arrays.scratch[row + 1, path]
                )


@kernel
def strongest_path(arrays: PathArrays, channel: Any) -> int:
    """The column of a link's strongest path; it must have one."""
    strongest, most = channel.first, -1.0
    for path in range(channel.first, channel.first + channel.count):
        power = arrays.rays[REAL, path] ** 2 + arrays.rays[IMAG, path] ** 2
        if power > most:
            strongest, most = path, power
    return strongest


@inlined
def _magnitudes(table: np.ndarray, row: int, at: int) -> Any:
    real, imag = load(table, row, at), load(table, row + 1, at)
    return root(real * real + imag * imag)


@inlined
def _ceiling(arrays: PathArrays, channel: Any, beam_row: int) -> float:
    """(Σ |response| × the stored ceiling)²: no sum of those paths can be stronger."""
    amplitude = splat(0)
    for base in range(0, channel.count, WIDTH):
        sizes = _magnitudes(arrays.scratch, _response_row(arrays, beam_row), base)
        amplitude = amplitude + head(
            sizes * load(arrays.scratch, _CEILING, base), channel.count - base
        )
    return np.float64(total(amplitude)) ** 2


@inlined
def _store_ceiling(arrays: PathArrays, channel: Any, first_row: int, end_row: int) -> None:
    """Store each path's amplitude through the best of every other beam row in a range."""
    for base in range(0, channel.count, WIDTH):
        best = splat(0)
        for beam_row in range(first_row, end_row, 2):
            row = _response_row(arrays, beam_row)
            real, imag = load(arrays.scratch, row, base), load(arrays.scratch, row + 1, base)
            power = real * real + imag * imag
            best = where_less(best, power, power, best)
        amplitudes = root(best) * _magnitudes(arrays.rays, REAL, channel.first + base)
        store(arrays.scratch, _CEILING, base, amplitudes)


@kernel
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
                _respond(arrays, row, channel)
        _couple(arrays, channel)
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
                        _weigh(arrays, channel, rsu_beam, vehicle_beam)
                        gain = _energy(arrays, channel)
                        if gain > best * (1 + 1e-6):  # of equals, the narrower and earlier
                            best, channel.best_snr = gain, arrays.downlink_budget * gain
                            channel.best_rsu_beam, channel.best_vehicle_beam = (
                                rsu_beam,
                                vehicle_beam,
                            )
            if stage == 0:
                channel.narrow_snr = arrays.downlink_budget * best
