"""The contract of an antenna, and the registry of them.

An antenna's frame has x forward, y left and z up. Forward is the RSU's facing or the vehicle's
heading. Azimuth runs anticlockwise from x, zenith down from z. On a tilted RSU each panel has this
frame leaning its own way.
"""

from abc import abstractmethod
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from netsim.base.registry import Registry
from netsim.base.settings import Part


class BeamPattern(NamedTuple):
    """One beam as its antenna makes it."""

    beam: np.ndarray  # a BEAM; `panel_row` counts from the antenna's first row
    weights: np.ndarray  # [row, column], of unit norm; empty for a lobe


class Antenna(Part):
    """An antenna and its codebook. Level 0 holds the narrowest beams."""

    @property
    def panels(self) -> int:
        return 1

    @property
    def facings_deg(self) -> list[float]:
        """Of each panel, anticlockwise from forward: the way that an RSU's downtilt leans it."""
        return [0] * self.panels

    def panel_towards(self, azimuth_rad: float) -> int:
        """The panel that faces a direction most nearly."""
        return int(np.argmax(np.cos(azimuth_rad - np.radians(self.facings_deg))))

    @property
    def elements(self) -> int:
        """Weights per beam."""
        return 0

    @abstractmethod
    def patterns(self) -> Iterator[BeamPattern]:
        """The codebook, by rising level."""

    @abstractmethod
    def array_response(self, x: np.ndarray, y: np.ndarray, z: np.ndarray, out: np.ndarray) -> None:
        """Write what any beam needs to know of each direction to `out`, VIEW_ROWS per panel.

        For an array these are three complex numbers as real and imaginary rows: the first
        element's response, the factor to the next column, and that from a row's end to the next
        row's start. For lobes the first row is the azimuth.
        """

    @abstractmethod
    def steered(self, azimuth_rad: float, zenith_rad: float, level: int) -> BeamPattern:
        """A beam as wide as `level`, pointing anywhere."""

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
        "beam_log": "netsim.radio.channels.logged:LoggedBeams",
    },
)
