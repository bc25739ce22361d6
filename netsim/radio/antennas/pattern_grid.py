"""Putting measured beams on one grid of directions, for kernels to look up."""

from typing import NamedTuple

import numpy as np

from netsim.base.errors import InputError
from netsim.radio.antennas.pattern_file import Sampled

MAX_SAMPLES = 8_000_000  # of all beams
_EDGE_DEG = 0.01  # angles are rounded to this, and a pattern ends this far past its last one
_MOST_AZIMUTHS, _MOST_ELEVATIONS = 3601, 361
_WRAP_STEPS = 2.5  # a gap of more steps than this between a pattern's two ends was not measured


class PatternGrid(NamedTuple):
    """The grid holds the measured angles themselves, unless they are too many."""

    azimuths_deg: np.ndarray  # rising, from -180 to 180
    elevations_deg: np.ndarray  # from -90 to 90; or only one, which stands for all
    samples: np.ndarray  # [beam, elevation, azimuth, (amplitude, cosine, sine of the phase)]


def gridded(beams: list[Sampled], outside: float) -> PatternGrid:
    """`outside` is the amplitude beyond the angles at which a beam was measured."""
    beams = [_tidied(beam) for beam in beams]
    arcs_deg = [_arc_deg(beam.azimuth_deg) for beam in beams]
    ends_deg = [(first - _EDGE_DEG, first + span + _EDGE_DEG) for first, span in arcs_deg]
    nodes_deg = [beam.azimuth_deg for beam in beams] + [_wrapped_deg(np.ravel(ends_deg))]
    azimuths_deg = _axis_deg(nodes_deg, 180, _MOST_AZIMUTHS)
    cuts_deg = [np.unique(beam.elevation_deg) for beam in beams]
    elevations_deg = np.zeros(1)
    if any(len(own) > 1 for own in cuts_deg):
        edges_deg = [np.array([own[0] - _EDGE_DEG, own[-1] + _EDGE_DEG]) for own in cuts_deg]
        elevations_deg = _axis_deg(cuts_deg + edges_deg, 90, _MOST_ELEVATIONS)
    shape = len(beams), len(elevations_deg), len(azimuths_deg)
    if np.prod(shape) > MAX_SAMPLES:
        raise InputError(f"beams × elevations × azimuths must be at most {MAX_SAMPLES:,}: {shape}")
    samples = np.empty((*shape, 3), np.float32)
    samples[:] = outside, 1, 0
    for beam, arc_deg, own_deg, out in zip(beams, arcs_deg, cuts_deg, samples, strict=True):
        if (len(own_deg) > 1) != (len(elevations_deg) > 1):
            raise InputError(f"{beam.source} has one elevation, and other beams have several")
        _fill(beam, arc_deg, azimuths_deg, elevations_deg, out)
    return PatternGrid(azimuths_deg, elevations_deg, samples)


def _wrapped_deg(angles_deg: np.ndarray) -> np.ndarray:
    return ((angles_deg.round(2) + 180) % 360 - 180).round(2)


def _axis_deg(nodes_deg: list[np.ndarray], end_deg: float, most: int) -> np.ndarray:
    axis_deg = np.concatenate([*nodes_deg, [-end_deg, end_deg]]).clip(-end_deg, end_deg)
    axis_deg = np.unique(axis_deg.round(2))
    return axis_deg if len(axis_deg) <= most else np.linspace(-end_deg, end_deg, most)


def _tidied(beam: Sampled) -> Sampled:
    """One value for each direction, by elevation and then azimuth."""
    given, firsts, codes = np.unique(
        beam.elevation_deg.round(2) + 1j * beam.azimuth_deg.round(2), True, True
    )
    if (differs := abs(beam.gain_db - beam.gain_db[firsts][codes]) > 1e-6).any():
        twice = given[codes[np.argmax(differs)]]
        raise InputError(
            f"{beam.source} has two gains at azimuth {twice.imag:g}°, elevation {twice.real:g}°. "
            "Keep one frequency and polarisation, and tell beams apart by a column `beam`"
        )
    # Both ends of a whole turn may be there.
    directions, kept = np.unique(given.real + 1j * _wrapped_deg(given.imag), return_index=True)
    counts = np.unique(directions.real, return_counts=True)[1]
    if not len(counts) or np.median(counts) < max(2, counts.max() / 4):  # as of two cuts
        raise InputError(f"{beam.source} needs gains at several azimuths for each elevation")
    return beam._replace(
        azimuth_deg=directions.imag,
        elevation_deg=directions.real,
        gain_db=beam.gain_db[firsts[kept]],
        phase_deg=beam.phase_deg[firsts[kept]],
    )


def _arc_deg(azimuths_deg: np.ndarray) -> tuple[float, float]:
    """Where the measured azimuths begin, and how far anticlockwise they reach."""
    azimuths_deg = np.unique(azimuths_deg)
    gaps_deg = np.diff(azimuths_deg, prepend=azimuths_deg[-1] - 360)
    widest = int(np.argmax(gaps_deg))
    is_whole = gaps_deg[widest] <= _WRAP_STEPS * np.delete(gaps_deg, widest).max()
    return azimuths_deg[widest], 360 if is_whole and gaps_deg[widest] < 90 else 360 - gaps_deg[
        widest
    ]


def _fill(
    beam: Sampled,
    arc_deg: tuple[float, float],
    azimuths_deg: np.ndarray,
    elevations_deg: np.ndarray,
    out: np.ndarray,
) -> None:
    """Interpolate along each of the beam's elevations, and then between them."""
    first_deg, span_deg = arc_deg
    along_deg, own_deg = ((one - first_deg) % 360 for one in (azimuths_deg, beam.azimuth_deg))
    inside = np.flatnonzero(along_deg <= span_deg + _EDGE_DEG / 2)
    phases_rad = np.radians(beam.phase_deg)
    values = np.array([10 ** (beam.gain_db / 20), np.cos(phases_rad), np.sin(phases_rad)])
    cuts_deg, starts = np.unique(beam.elevation_deg, return_index=True)
    cuts, period = np.empty((len(cuts_deg), len(inside), 3)), 360 if span_deg == 360 else None
    for cut, own in zip(cuts, np.split(np.arange(len(own_deg)), starts[1:]), strict=True):
        own = own[np.argsort(own_deg[own])]
        for part in range(3):
            cut[:, part] = np.interp(
                along_deg[inside], own_deg[own], values[part, own], period=period
            )
    if len(cuts) == 1:
        out[0, inside] = cuts[0]
        return
    rows = np.flatnonzero((cuts_deg[0] <= elevations_deg) & (elevations_deg <= cuts_deg[-1]))
    places = np.interp(elevations_deg[rows], cuts_deg, np.arange(len(cuts)))
    below = np.minimum(places.astype(int), len(cuts) - 2)
    shares = (places - below)[:, None, None]
    out[np.ix_(rows, inside)] = (1 - shares) * cuts[below] + shares * cuts[below + 1]
