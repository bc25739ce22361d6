"""What a policy knows of the antennas: their beams, and how to make more."""

import copy
import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from netsim.base.arrays import frozen
from netsim.base.errors import InputError
from netsim.base.jit import fixed_kernel
from netsim.base.units import to_db
from netsim.radio.antennas.base import Antenna, BeamPattern
from netsim.radio.beams import RSU, VEHICLE, VIEW_ROWS, BeamTable
from netsim.radio.lanes import WIDTH
from netsim.radio.paths import unit_vectors
from netsim.radio.power import FIRST_VIEW, LINK_CHANNEL, PathArrays, beam_gains

INTEGERS = int, np.integer


@dataclass(frozen=True, slots=True, eq=False, repr=False)
class Beam:
    """A beam off the codebook, made by `BeamSet.steer` or `BeamSet.beam`."""

    _table: BeamTable
    end: int  # RSU or VEHICLE
    number: int  # among that end's beams in the table

    def __copy__(self, *_: Any) -> "Beam":
        return self  # a second owner would free the row twice, and so hand it to two policies

    __deepcopy__ = __copy__

    def __del__(self) -> None:
        self._table.release(self.end, self.number)


class Pair(NamedTuple):
    """A beam at each end: a codebook number or a `Beam`."""

    rsu: int | Beam
    vehicle: int | Beam


def _checked_patterns(antenna: Antenna) -> list[BeamPattern]:
    patterns = list(antenna.patterns() or ())
    if not patterns or not all(isinstance(one, BeamPattern) for one in patterns):
        raise InputError(f"antenna '{antenna.kind}' must give one BeamPattern or more")
    beams = np.array([one.beam for one in patterns])
    if beams["level"][0] or not np.isin(np.diff(beams["level"]), (0, 1)).all():
        raise InputError(f"antenna '{antenna.kind}': levels must start at 0 and rise by one")
    if not np.isfinite(beams.tolist()).all():
        raise InputError(f"antenna '{antenna.kind}': a beam's angles and gains must be finite")
    return patterns


class BeamSet:
    """One end's codebook. Angles are in that antenna's frame: x forward, y left, z up."""

    def __init__(self, antenna: Antenna, table: BeamTable, end: int, first_view: int) -> None:
        self.antenna = antenna
        self._table, self._end, self._first_view = table, end, first_view
        self._first_sample = 0 if end == RSU else len(table.samples) - len(antenna.measured_samples)
        numbers = np.array([self._add(pattern) for pattern in _checked_patterns(antenna)])
        beams = table.beams[2 * numbers + end]
        self.level = frozen(beams["level"])
        self.panel = frozen((beams["panel_row"] - first_view) // VIEW_ROWS)
        self.azimuth_rad = frozen(beams["azimuth_rad"])
        self.zenith_rad = frozen(beams["zenith_rad"])
        self.levels = int(self.level.max()) + 1
        self._levels = [frozen(numbers[self.level == level]) for level in range(self.levels)]
        self.half_widths_deg = [np.degrees(beams["half_width_rad"][n[0]]) for n in self._levels]
        self._likeness = cache(self._overlaps)  # shared with all copies

    def __copy__(self) -> "BeamSet":
        """The same beams, in an object that can be changed without changing this one."""
        own = object.__new__(type(self))
        vars(own).update(vars(self))
        own.antenna, own.half_widths_deg = copy.deepcopy(self.antenna), list(self.half_widths_deg)
        own.level, own.panel = frozen(self.level), frozen(self.panel)
        own.azimuth_rad, own.zenith_rad = frozen(self.azimuth_rad), frozen(self.zenith_rad)
        own._levels = [frozen(beams) for beams in self._levels]
        return own

    def _add(self, pattern: BeamPattern) -> int:
        pattern.beam["panel_row"] += self._first_view
        pattern.beam["first_sample"] += self._first_sample
        return self._table.add(self._end, *pattern)

    def __len__(self) -> int:
        return len(self.level)

    def _clamped(self, level: int) -> int:
        if level < 0:
            raise ValueError(f"there is no level {level}; 0 is the narrowest")
        return min(level, self.levels - 1)

    def beams(self, level: int = 0) -> np.ndarray:
        """The beam numbers of a level; past the widest, those of the widest."""
        return self._levels[self._clamped(level)]

    def steer(self, azimuth_rad: float, zenith_rad: float = np.pi / 2, level: int = 0) -> Beam:
        """A beam in any direction, as wide as those of `level`."""
        if not math.isfinite(azimuth_rad + zenith_rad):
            raise ValueError("a beam's direction must be finite")
        pattern = self.antenna.steered(azimuth_rad, zenith_rad, self._clamped(level))
        return Beam(self._table, self._end, self._add(pattern))

    def beam(self, weights: np.ndarray, panel: int = 0) -> Beam:
        """A beam from `weights[row, column]`, normalised and with its phases quantised."""
        pattern = self.antenna.weighted(np.asarray(weights, complex), panel)
        return Beam(self._table, self._end, self._add(pattern))

    def number(self, beam: int | Beam) -> int:
        """A beam's number in the table. Raises ValueError unless it belongs to this end."""
        name = ("RSU", "vehicle")[self._end]
        if isinstance(beam, Beam):
            if beam.end != self._end or beam._table is not self._table:
                raise ValueError(f"this beam was not made for the {name}'s antenna")
            return beam.number
        if not (isinstance(beam, INTEGERS) and 0 <= beam < len(self.level)):
            raise ValueError(f"there is no {name} beam {beam}; they are 0 to {len(self) - 1}")
        return int(beam)

    def responses(
        self,
        azimuth_rad: np.ndarray | float,
        zenith_rad: np.ndarray | float = np.pi / 2,
        beams: np.ndarray | Sequence[int | Beam] | None = None,
    ) -> np.ndarray:
        """Nominal field gains `[direction, beam]` of some beams, or of the whole codebook."""
        numbers = np.arange(len(self)) if beams is None else np.array([*map(self.number, beams)])
        directions = unit_vectors(azimuth_rad, zenith_rad).reshape(-1, 3).astype(np.float32)
        rows, count = self._first_view + self.antenna.panels * VIEW_ROWS, len(directions)
        rays = np.zeros((rows, count + WIDTH), np.float32)
        x, y, z = directions.T
        self.antenna.array_response(x, y, z, rays[self._first_view :, :count])
        perfect = np.ones((1, rows // VIEW_ROWS, self.antenna.elements), np.complex64)
        arrays = PathArrays.of(rays, WIDTH, self._table, perfect, 1.0)
        out = np.empty((count, len(numbers)), np.complex64)
        beam_gains(arrays, np.zeros(1, LINK_CHANNEL), 2 * numbers + self._end, out)
        return out

    def gains_db(
        self, azimuth_rad: np.ndarray | float, zenith_rad: np.ndarray | float = np.pi / 2
    ) -> np.ndarray:
        """The gain in dBi `[direction, beam]` of every codebook beam."""
        return to_db(np.abs(self.responses(azimuth_rad, zenith_rad)) ** 2)

    def nearest(self, beam: int, count: int, level: int | None = None) -> np.ndarray:
        """The `count` beams of a level (by default its own) whose patterns overlap `beam`'s most.

        `beam` itself comes first on its own level. Of equals, the nearer in azimuth wins.
        """
        others = self.beams(self.level[self.number(beam)] if level is None else level)
        apart = -np.cos(self.azimuth_rad[others] - self.azimuth_rad[beam]).round(12)
        return others[np.lexsort((apart, -self._likeness()[beam, others]))[:count]]

    def _overlaps(self) -> np.ndarray:
        # Roads lie near the horizon, so overlap elsewhere does not count.
        azimuth_rad = np.linspace(-np.pi, np.pi, 1440, endpoint=False)[:, None]
        patterns = np.abs(self.responses(azimuth_rad, np.radians([70, 85, 95, 110])))
        patterns /= np.linalg.norm(patterns, axis=0)
        return np.round(patterns.T @ patterns, 4) + np.eye(len(self))


class Codebook:
    """The beams of both ends."""

    def __init__(self, rsu: Antenna, vehicle: Antenna) -> None:
        samples = np.concatenate([rsu.measured_samples, vehicle.measured_samples])
        self.table = BeamTable(max(rsu.elements, vehicle.elements), samples)
        self.vehicle_view = FIRST_VIEW + rsu.panels * VIEW_ROWS
        self.ray_rows = self.vehicle_view + vehicle.panels * VIEW_ROWS
        self.rsu = BeamSet(rsu, self.table, RSU, FIRST_VIEW)
        self.vehicle = BeamSet(vehicle, self.table, VEHICLE, self.vehicle_view)
        self.levels = max(self.rsu.levels, self.vehicle.levels)
        self._pairs: dict[int, np.ndarray] = {}

    def for_policy(self) -> "Codebook":
        """A copy of one policy's own, without the table of beams that all links are served by."""
        own = copy.copy(self)
        own.rsu, own.vehicle, own._pairs = copy.copy(self.rsu), copy.copy(self.vehicle), {}
        del own.table
        return own

    def pairs(self, level: int = 0) -> np.ndarray:
        """Every pair of a level as rows (RSU beam, vehicle beam); the vehicle's changes fastest."""
        if level not in self._pairs:
            self._pairs[level] = frozen(
                self.cross(self.rsu.beams(level), self.vehicle.beams(level))
            )
        return self._pairs[level]

    def search_pilots(self, level: int = 0) -> int:
        """How many pilots `Link.search(level)` sends."""
        rsu = self.rsu
        per_beam = rsu.antenna.search_pilots(min(level, rsu.levels - 1)) or len(rsu.beams(level))
        return per_beam * len(self.vehicle.beams(level))

    @staticmethod
    def cross(
        rsu_beams: np.ndarray | list[int], vehicle_beams: np.ndarray | list[int]
    ) -> np.ndarray:
        """Every pair of the given beams, in the form of `pairs`."""
        pairs = np.empty((len(rsu_beams), len(vehicle_beams), 2), np.int64)
        pairs[:, :, 0], pairs[:, :, 1] = np.asarray(rsu_beams)[:, None], vehicle_beams
        return pairs.reshape(-1, 2)

    def numbers(self, pairs: np.ndarray | Sequence[Any]) -> np.ndarray:
        """A checked copy of `pairs` as table numbers. Raises ValueError on an unknown beam."""
        if isinstance(pairs, np.ndarray) and pairs.dtype.kind in "iu" and pairs.shape[1:] == (2,):
            numbers = np.array(pairs, np.int64, order="C")
            if len(numbers) and _all_known(numbers, len(self.rsu), len(self.vehicle)):
                return numbers
        if not len(pairs) or not hasattr(pairs[0], "__len__"):
            raise ValueError("expected one or more pairs of (RSU beam, vehicle beam)")
        return np.array([(self.rsu.number(a), self.vehicle.number(b)) for a, b in pairs], np.int64)


@fixed_kernel
def _all_known(pairs: np.ndarray, rsu_beams: int, vehicle_beams: int) -> bool:
    known = True
    for index in range(len(pairs)):
        known &= (0 <= pairs[index, 0] < rsu_beams) & (0 <= pairs[index, 1] < vehicle_beams)
    return known
