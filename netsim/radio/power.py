"""From paths and beams to power gains, and with the link budget to signal-to-noise ratios.

The wideband power of a pair is the energy of its impulse response. With sinc pulses the sum over
all taps is Σₗ Σₘ gₗ gₘ* sinc(B (τₗ − τₘ)), where gₗ is path l's gain through both beams.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from netsim.base.jit import inlined, kernel
from netsim.radio.beams import VIEW_ROWS, BeamTable
from netsim.radio.lanes import WIDTH, head, load, splat, store, total, where_less

# Rows of `PathArrays.rays`; the antennas' responses follow.
REAL, IMAG, LAG, LAG_SINE, LAG_COSINE, FIRST_VIEW = range(6)  # lag = π B (τ − first τ)

# Rows of `PathArrays.scratch`: one pair's path gains, the best vehicle response, the couplings,
# and two rows for each beam's response.
_GAINS, CEILING, _COUPLING = 0, 2, 3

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
        ("ends", "i4"),  # the row of `PathArrays.element_gains` with its RSU's and its vehicle's
        ("rsu_power", "f4"),  # over the scenario's; the uplink's SNR must be divided by it
    ]
)


class PathArrays(NamedTuple):
    """The paths of a block of time and the beams that can look at them."""

    rays: np.ndarray  # float32 [row, path], padded by WIDTH
    beams: np.ndarray  # these three as in BeamTable
    weights: np.ndarray
    samples: np.ndarray
    element_gains: np.ndarray  # complex64 [link, the RSU's panels then the vehicle's, element]
    scratch: np.ndarray  # float32 [row, path of one link], for the kernels' own use
    ready: np.ndarray  # [beam row]: whether its response is in `scratch`
    downlink_budget: float  # the SNR of a link whose power gain and `rsu_power` are one

    @classmethod
    def of(
        cls,
        rays: np.ndarray,
        most_paths: int,
        table: BeamTable,
        element_gains: np.ndarray,
        budget: float,
    ) -> "PathArrays":
        width, beams = max(-(-most_paths // WIDTH), 1) * WIDTH, table.beams
        scratch = np.zeros((_COUPLING + width + 2 * len(beams), width), np.float32)
        ready = np.zeros(len(beams), bool)
        return cls(rays, beams, table.weights, table.samples, element_gains, scratch, ready, budget)


@inlined
def budget_of(arrays: PathArrays, channel: Any) -> float:
    """A link's downlink SNR if its power gain were one."""
    return arrays.downlink_budget * channel.rsu_power


@inlined
def response_row(arrays: PathArrays, beam_row: int) -> int:
    return _COUPLING + arrays.scratch.shape[1] + 2 * beam_row


@inlined
def lobe_error_rad(arrays: PathArrays, beam: Any, path: int) -> float:
    error_rad = arrays.rays[beam.panel_row, path] - beam.azimuth_rad
    return abs(error_rad - 2 * math.pi * math.floor(error_rad / (2 * math.pi) + 0.5))


@inlined
def _look_up(arrays: PathArrays, beam: Any, channel: Any, out: int) -> None:
    """A measured beam's responses. Amplitude and phase are interpolated apart, or it would dip."""
    rays, samples = arrays.rays, arrays.samples
    for path in range(channel.count):
        at = channel.first + path
        across, up = rays[beam.panel_row, at], rays[beam.panel_row + 1, at]
        column = max(min(int(across), beam.columns - 2), 0)
        row = max(min(int(up), beam.rows - 2), 0)
        amplitude = cosine = sine = 0.0
        for corner in range(min(2 * beam.rows, 4)):
            share = across - column if corner & 1 else column + 1 - across
            share *= up - row if corner & 2 else row + 1 - up
            sample = beam.first_sample + (row + (corner >> 1)) * beam.columns + column + corner % 2
            amplitude += share * samples[sample, 0]
            cosine += share * samples[sample, 1]
            sine += share * samples[sample, 2]
        cosine += 1e-12  # halfway between opposite phases, any will do
        amplitude *= rays[beam.panel_row + 2, at] / math.sqrt(cosine**2 + sine**2)
        arrays.scratch[out, path] = amplitude * cosine
        arrays.scratch[out + 1, path] = amplitude * sine


@inlined
def respond(arrays: PathArrays, beam_row: int, channel: Any) -> None:
    """Store one beam's complex response to each path."""
    beam, out, rays = arrays.beams[beam_row], response_row(arrays, beam_row), arrays.rays
    if beam.columns == 0:
        for path in range(channel.count):
            error_rad = lobe_error_rad(arrays, beam, channel.first + path)
            amplitude = beam.side
            if error_rad <= beam.half_width_rad:
                amplitude = beam.peak * math.exp(-beam.rolloff * error_rad**2)
            arrays.scratch[out, path], arrays.scratch[out + 1, path] = amplitude, 0.0
        return
    if beam.is_measured:
        _look_up(arrays, beam, channel, out)
        return
    gains = arrays.element_gains[channel.ends, (beam.panel_row - FIRST_VIEW) // VIEW_ROWS]
    for base in range(0, channel.count, WIDTH):
        at, element = channel.first + base, beam.rows * beam.columns
        real, imag = splat(0), splat(0)
        for _row in range(beam.rows):  # Horner's rule, from the last element back
            step = beam.panel_row + 4
            for _ in range(beam.columns):
                element -= 1
                weight = arrays.weights[beam_row, element] * gains[element]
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
def couple(arrays: PathArrays, channel: Any) -> None:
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
def weigh(arrays: PathArrays, channel: Any, rsu_beam: int, vehicle_beam: int) -> None:
    """Store each path's gain through two beams whose responses are ready."""
    rsu, vehicle = response_row(arrays, 2 * rsu_beam), response_row(arrays, 2 * vehicle_beam + 1)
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
def pair_energy(arrays: PathArrays, channel: Any) -> float:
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
        respond(arrays, row, channel)
    couple(arrays, channel)
    weigh(arrays, channel, rsu_beam, vehicle_beam)
    return pair_energy(arrays, channel)


@kernel
def pair_snr(arrays: PathArrays, channel: Any, rsu_beam: int, vehicle_beam: int) -> float:
    """The true downlink SNR of one pair, as a ratio."""
    return budget_of(arrays, channel) * pair_gain(arrays, channel, rsu_beam, vehicle_beam)


@kernel
def sweep_snrs(
    arrays: PathArrays, channel: Any, pairs: np.ndarray, snrs: np.ndarray, fields: np.ndarray
) -> None:
    """The true SNR of each pair and, unless `fields` is empty, its complex gain at the carrier."""
    couple(arrays, channel)
    for index in range(len(pairs)):
        for end in range(2):
            row = 2 * pairs[index, end] + end
            if not arrays.ready[row]:
                respond(arrays, row, channel)
                arrays.ready[row] = True
        weigh(arrays, channel, pairs[index, 0], pairs[index, 1])
        snrs[index] = budget_of(arrays, channel) * pair_energy(arrays, channel)
        if len(fields):
            fields[index] = 0
            for path in range(channel.count):
                fields[index] += complex(
                    arrays.scratch[_GAINS, path], arrays.scratch[_GAINS + 1, path]
                )
            fields[index] *= math.sqrt(budget_of(arrays, channel))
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
            respond(arrays, beam_rows[index], channel)
            row = response_row(arrays, beam_rows[index])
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
