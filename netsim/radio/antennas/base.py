"""The contract of an antenna, and the registry of them.

An antenna's frame has x forward, y left and z up. Forward is the RSU's facing or the vehicle's
heading. Azimuth runs anticlockwise from x, zenith down from z. On a tilted RSU each panel has this
frame leaning its own way.
"""

import math
from abc import abstractmethod
from collections.abc import Iterator
from typing import ClassVar, NamedTuple

import numpy as np

from netsim.base.errors import InputError
from netsim.base.registry import Registry
from netsim.base.settings import Part
from netsim.radio.beams import BEAM

HALF_NULL_PER_HALF_POWER = 2 / 1.772  # of the main lobe of a uniform line of elements


class BeamPattern(NamedTuple):
    """One beam as its antenna makes it."""

    beam: np.ndarray  # a BEAM; `panel_row` counts from the antenna's first row
    weights: np.ndarray  # [row, column], of unit norm; empty for a lobe or a measured beam

    @classmethod
    def lobe(
        cls,
        azimuth_rad: float,
        half_width_rad: float,
        gain: float,
        edge_db: float = 0,
        side_db: float = -math.inf,
        level: int = 0,
    ) -> "BeamPattern":
        """A main lobe in azimuth, alike at all elevations, whose peak power ratio is `gain`.

        Relative to that it falls as a Gaussian to `edge_db` at its edge, and is `side_db` beyond.
        """
        if not (half_width_rad > 0 and gain > 0 and edge_db <= 0 and side_db <= 0):
            raise InputError("a lobe needs a width and gain above 0, and edge_db and side_db ≤ 0")
        peak, rolloff = math.sqrt(gain), -edge_db / 10 * math.log(10) / half_width_rad**2 / 2
        shape = half_width_rad, peak, rolloff, peak * 10 ** (side_db / 20), 0, 0
        return cls(np.array((0, 0, 0, level, azimuth_rad, math.pi / 2, *shape), BEAM), np.empty(0))


class ElementErrors(NamedTuple):
    """How far the elements of a real panel are from their nominal weights, as deviations."""

    phase_rad: float = 0
    amplitude_db: float = 0
    seed: int = 0


class Antenna(Part):
    """An antenna and its codebook. One that is made of lobes need only define `patterns`."""

    needs: ClassVar[frozenset[str]] = frozenset({"directions"})

    @property
    def panels(self) -> int:
        return len(self.facings_deg)

    @property
    def facings_deg(self) -> list[float]:
        """Of each panel, anticlockwise from forward: the way that an RSU's downtilt leans it."""
        return [0]

    def panel_towards(self, azimuth_rad: float) -> int:
        """The panel that faces a direction most nearly."""
        return int(np.argmax(np.cos(azimuth_rad - np.radians(self.facings_deg))))

    @property
    def elements(self) -> int:
        """Weights per beam."""
        return 0

    @property
    def element_errors(self) -> ElementErrors:
        return ElementErrors()

    @property
    def measured_samples(self) -> np.ndarray:
        """What its measured beams look up; see `BeamTable.samples`."""
        return np.empty((0, 3), np.float32)

    @abstractmethod
    def patterns(self) -> Iterator[BeamPattern]:
        """The codebook, by rising level. Level 0 holds the narrowest beams."""

    def array_response(self, x: np.ndarray, y: np.ndarray, z: np.ndarray, out: np.ndarray) -> None:
        """Write what any beam needs to know of each direction to `out`, VIEW_ROWS per panel.

        For an array these are three complex numbers as real and imaginary rows: the first
        element's response, the factor to the next column, and that from a row's end to the next
        row's start. For lobes the first row is the azimuth.
        """
        np.arctan2(y, x, out=out[0])

    def steered(self, azimuth_rad: float, zenith_rad: float, level: int) -> BeamPattern:
        """A beam as wide as `level`, pointing anywhere."""
        raise ValueError(f"a {self.kind} antenna cannot be steered")

    def weighted(self, weights: np.ndarray, panel: int) -> BeamPattern:
        """A beam from element weights."""
        raise ValueError(f"a {self.kind} antenna has no element weights")

    def search_pilots(self, level: int) -> int | None:
        """If the antenna finds a path's exact direction by itself, the pilots that this takes."""
        return None


ANTENNAS = Registry(
    "antenna",
    Antenna,
    {
        "planar": "netsim.radio.antennas.planar:Planar",
        "gaussian": "netsim.radio.antennas.gaussian:Gaussian",
        "weights_file": "netsim.radio.antennas.weights_file:WeightsFile",
        "measured": "netsim.radio.antennas.measured:Measured",
        "beam_log": "netsim.radio.channels.logged:LoggedBeams",
    },
)
