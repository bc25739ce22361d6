"""The Gaussian antenna: a main lobe in azimuth over a flat side lobe."""

import math
from collections.abc import Iterator
from typing import Annotated, ClassVar

import numpy as np
from pydantic import Field, field_validator

from netsim.base.settings import Setting
from netsim.radio.antennas.base import Antenna, BeamPattern

_EDGE_DECADES = 2.028  # the main lobe ends 20.28 dB below its peak


class Gaussian(Antenna):
    """Lobes of chosen widths, whose gain averages 1 over azimuth."""

    provides: ClassVar[frozenset[str]] = frozenset({"steering"})

    half_widths_deg: list[Annotated[float, Field(ge=0.5, le=90)]] = Setting(
        [5, 10, 15], "One level for each, from the peak to the edge.", min_length=1, max_length=32
    )
    sector_deg: float = Setting(35, "The sector that a search refines.", gt=0, le=360)

    @field_validator("half_widths_deg")
    @classmethod
    def _narrowest_first(cls, widths_deg: list[float]) -> list[float]:
        return sorted(set(widths_deg))

    def patterns(self) -> Iterator[BeamPattern]:
        for level, width_deg in enumerate(self.half_widths_deg):
            # Half a half width apart, so that neighbours cross 1.3 dB below their peaks.
            for azimuth_rad in np.linspace(-np.pi, np.pi, math.ceil(720 / width_deg), False):
                yield self.steered(azimuth_rad, np.pi / 2, level)

    def steered(self, azimuth_rad: float, zenith_rad: float, level: int) -> BeamPattern:
        width_rad = math.radians(self.half_widths_deg[level])
        gain = math.pi * 10**_EDGE_DECADES / (42.6443 * width_rad + math.pi)
        edge_db = -10 * _EDGE_DECADES
        return BeamPattern.lobe(azimuth_rad, width_rad, gain, edge_db, edge_db, level)

    def search_pilots(self, level: int) -> int:
        return math.ceil(self.sector_deg / self.half_widths_deg[level] - 1e-9) ** 2
