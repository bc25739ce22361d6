"""A denser codebook, steered between the beams of the antenna's own."""

import numpy as np

from netsim.base.units import from_db
from netsim.radio.antennas.codebook import Beam, BeamSet

MOST_BEAMS = 400
_MOST_THINNED = 64
# (degrees off the horizon towards the other end, the loss in dB at which a beam is added).
# Steep rays are short, and so have power to spare.
_CIRCLES = (4, 0.5), (20, 3), (45, 4.5)
_AZIMUTHS_RAD = np.radians(np.arange(-90, 270, 0.25))
_SURVEYED = 20  # the gain that steering can reach is measured at every so many azimuths

Aim = tuple[float, float]  # azimuth and zenith
_covers: dict[tuple[object, ...], list[Aim] | None] = {}


class FineBeams:
    """One end's beams, numbered so that neighbours in direction are neighbours in number.

    They are the narrow codebook's if `refine` is off, or the antenna cannot be steered.
    """

    def __init__(self, end: BeamSet, horizon_deg: float, downwards: bool, refine: bool) -> None:
        offs_deg = np.array([off_deg for off_deg, _ in _CIRCLES])
        self._zeniths_rad = np.radians(horizon_deg + (offs_deg if downwards else -offs_deg))
        beams: list[int | Beam] = end.beams().tolist()
        steered = None
        if refine and "steering" in end.antenna.provides and len(beams) > 1:
            steered = _steered(end, self._zeniths_rad)
        self.is_refined, beams = steered is not None, steered or beams
        gains = _gains(end, beams, self._zeniths_rad)
        # Ordered by where each is first the strongest, circle by circle.
        firsts = np.full(len(beams), len(gains))
        np.minimum.at(firsts, gains.argmax(axis=1), np.arange(len(gains)))
        order = np.argsort(firsts, kind="stable")
        self.beams, gains = [beams[number] for number in order], gains[:, order]
        self._strongest = gains.argmax(axis=1).reshape(len(_CIRCLES), -1).tolist()
        overlaps = _unit(_gains(end, None, self._zeniths_rad)).T @ _unit(gains)
        self.of_codebook: list[int] = overlaps.argmax(
            axis=1
        ).tolist()  # nearest to each codebook beam
        self.lobes: list[int] = overlaps[end.beams()].argmax(axis=0).tolist()  # and the reverse
        self._midways_rad = ((self._zeniths_rad[1:] + self._zeniths_rad[:-1]) / 2).tolist()
        self._downwards = downwards

    def thinned(self) -> list[int]:
        """Enough of the beams to show where the power comes from."""
        stride = max(2, len(self.beams) // _MOST_THINNED) if self.is_refined else 1
        return list(range(0, len(self.beams), stride))

    def moved(self, beam: int, steps: int) -> int:
        """The beam some steps anticlockwise of another."""
        return (beam + steps) % len(self.beams)

    def towards(self, azimuth_rad: float, zenith_rad: float) -> int:
        """The beam with most gain in a direction."""
        circle = sum((zenith_rad > mid_rad) == self._downwards for mid_rad in self._midways_rad)
        turns = azimuth_rad / (2 * np.pi) + 0.25
        return self._strongest[circle][round(turns * len(_AZIMUTHS_RAD)) % len(_AZIMUTHS_RAD)]


def _gains(end: BeamSet, beams: list[int | Beam] | None, zeniths_rad: np.ndarray) -> np.ndarray:
    """Power gains `[direction, beam]` round each circle in turn."""
    return np.abs(end.responses(_AZIMUTHS_RAD, zeniths_rad[:, None], beams)) ** 2


def _unit(columns: np.ndarray) -> np.ndarray:
    return columns / np.maximum(np.linalg.norm(columns, axis=0), 1e-30)


def _cover(end: BeamSet, zeniths_rad: np.ndarray) -> list[Aim] | None:
    """Where to steer, so that no direction falls far below its own beam; None if too many."""
    aims: list[Aim] = []
    covered = np.zeros((len(zeniths_rad), len(_AZIMUTHS_RAD)))

    def gain_along(aim: Aim) -> float:
        return float(abs(end.responses(*aim, [end.steer(*aim)])[0, 0]) ** 2)

    for circle, (zenith_rad, (_, loss_db)) in enumerate(zip(zeniths_rad, _CIRCLES, strict=True)):
        surveyed_rad = _AZIMUTHS_RAD[::_SURVEYED]
        reachable = [gain_along((azimuth_rad, zenith_rad)) for azimuth_rad in surveyed_rad]
        wanted = np.interp(_AZIMUTHS_RAD, surveyed_rad, reachable) / from_db(loss_db)
        for column, azimuth_rad in enumerate(_AZIMUTHS_RAD):
            aim, had = (azimuth_rad, zenith_rad), covered[circle, column]
            if had < wanted[column] and had < gain_along(aim) / from_db(loss_db):
                aims.append(aim)
                gains = _gains(end, [end.steer(*aim)], zeniths_rad)
                covered = np.maximum(covered, gains.reshape(covered.shape))
                if len(aims) > MOST_BEAMS:
                    return None
    return aims


def _steered(end: BeamSet, zeniths_rad: np.ndarray) -> list[int | Beam] | None:
    # Each policy has a codebook of its own, but the same antenna.
    key = type(end.antenna), repr(end.antenna), *zeniths_rad.tolist()
    if key not in _covers:
        _covers[key] = _cover(end, zeniths_rad)
    return [end.steer(*aim) for aim in _covers[key] or ()] or None
