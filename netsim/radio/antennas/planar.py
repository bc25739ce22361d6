"""Uniform planar arrays with DFT codebooks."""

from collections.abc import Iterator
from typing import ClassVar, Literal

import numpy as np
from pydantic import model_validator

from netsim.base.settings import Setting, refuse
from netsim.radio.antennas.base import Antenna, BeamPattern, ElementErrors
from netsim.radio.beams import BEAM, VIEW_ROWS

MAX_ELEMENTS, MAX_NARROW_BEAMS = 1024, 2048


def element_3gpp(forward: np.ndarray, left: np.ndarray, up: np.ndarray) -> np.ndarray:
    """The field amplitude of the element of TR 38.901 Table 7.3-1: 8 dBi, 65° wide."""
    off_rad2 = np.arcsin(np.clip(up, -1, 1)) ** 2 + np.arctan2(left, forward) ** 2
    gain_dbi = 8 - np.minimum(30, 12 / float(np.radians(65)) ** 2 * off_rad2)
    return np.exp(gain_dbi * float(np.log(10) / 20))


class Planar(Antenna):
    """Upright panels of elements at half-wavelength spacing. A beam uses one panel."""

    provides: ClassVar[frozenset[str]] = frozenset({"weights", "steering"})

    columns: int = Setting(4, "Elements across a panel.", ge=1, le=256)
    rows: int = Setting(2, "Elements up a panel.", ge=1, le=64)
    element: Literal["isotropic", "3gpp"] = Setting("isotropic", "The pattern of one element.")
    panels_deg: list[float] = Setting(
        [0], "Facing of each panel, anticlockwise from forward.", min_length=1, max_length=8
    )
    half_bin_offset: bool = Setting(True, "Shift the beams in azimuth, so none is endfire.")
    oversampling: int = Setting(1, "Narrow beams for each DFT bin, across and up.", ge=1, le=8)
    levels: int = Setting(3, "Codebook levels; each halves the columns in use.", ge=1, le=9)
    phase_bits: int = Setting(6, "Phase resolution of off-grid beams; 0 for exact.", ge=0, le=16)
    phase_error_deg: float = Setting(
        5, "Standard deviation of each element's fixed phase error.", ge=0, le=180
    )
    amplitude_error_db: float = Setting(0.5, "The same for its gain.", ge=0, le=10)
    error_seed: int = Setting(0, "Another number gives devices with other errors.", ge=0)

    @model_validator(mode="after")
    def _not_absurd(self) -> "Planar":
        if self.elements * self.panels > MAX_ELEMENTS:
            refuse("columns", f"columns × rows × panels must be at most {MAX_ELEMENTS}")
        if self.elements * self.panels * self.oversampling**2 > MAX_NARROW_BEAMS:
            refuse("oversampling", f"there may be at most {MAX_NARROW_BEAMS} narrow beams")
        return self

    @property
    def needs(self) -> frozenset[str]:  # type: ignore[override]
        alike_all_round = self.elements == 1 and self.element == "isotropic"
        return frozenset() if alike_all_round else frozenset({"directions"})

    @property
    def facings_deg(self) -> list[float]:
        return self.panels_deg

    @property
    def elements(self) -> int:
        return self.columns * self.rows

    @property
    def element_errors(self) -> ElementErrors:
        phase_rad = float(np.radians(self.phase_error_deg))
        return ElementErrors(phase_rad, self.amplitude_error_db, self.error_seed)

    @staticmethod
    def _grid(elements: int, oversampling: int, shifted: bool) -> np.ndarray:
        """The direction cosines of the DFT beams of a line of elements."""
        count = elements * oversampling if elements > 1 else 1
        shift = 0.5 if shifted and count % 2 == 0 else 0
        return 2 * (np.arange(count) - count // 2 + shift) / count

    def _pattern(self, panel: int, level: int, left: float, up: float) -> BeamPattern:
        columns = max(self.columns >> level, 1)
        across, upward = np.arange(columns) - (columns - 1) / 2, np.arange(self.rows)[:, None]
        weights = np.zeros((self.rows, self.columns), complex)
        weights[:, :columns] = np.exp(-1j * np.pi * (left * across + up * upward))
        beam = self._on_panel(panel)
        sine = np.clip(left / max(np.sqrt(1 - up**2), 1e-9), -1, 1)
        beam["azimuth_rad"] += np.arcsin(sine)
        beam["zenith_rad"], beam["level"] = np.arccos(up), level
        beam["half_width_rad"] = np.arcsin(min(2 / columns, 1))  # to the first null, at broadside
        return BeamPattern(beam, weights / np.linalg.norm(weights))

    def _on_panel(self, panel: int) -> np.ndarray:
        beam = np.zeros((), BEAM)
        beam["panel_row"] = panel * VIEW_ROWS
        beam["columns"], beam["rows"] = self.columns, self.rows
        beam["azimuth_rad"], beam["zenith_rad"] = np.radians(self.panels_deg[panel]), np.pi / 2
        return beam

    def patterns(self) -> Iterator[BeamPattern]:
        for level in range(min(self.levels, self.columns.bit_length())):
            oversampling = 1 if level else self.oversampling
            for panel in range(self.panels):
                for left in self._grid(self.columns >> level, oversampling, self.half_bin_offset):
                    # Shifted rows would put the horizon, and so the road, between two beams.
                    for up in self._grid(self.rows, oversampling, shifted=False):
                        yield self._pattern(panel, level, left, up)

    def array_response(self, x: np.ndarray, y: np.ndarray, z: np.ndarray, out: np.ndarray) -> None:
        for panel, facing_rad in enumerate(np.radians(self.panels_deg)):
            cosine, sine = float(np.cos(facing_rad)), float(np.sin(facing_rad))
            left = cosine * y - sine * x
            column_rad, row_rad = np.pi * left, np.pi * z
            span_rad = (self.columns - 1) * column_rad
            first_rad = -(span_rad + (self.rows - 1) * row_rad) / 2
            rows = out[panel * VIEW_ROWS : (panel + 1) * VIEW_ROWS]
            for number, phase_rad in enumerate((first_rad, column_rad, row_rad - span_rad)):
                np.cos(phase_rad, out=rows[2 * number])
                np.sin(phase_rad, out=rows[2 * number + 1])
            if self.element == "3gpp":
                rows[:2] *= element_3gpp(cosine * x + sine * y, left, z)

    def _quantised(self, weights: np.ndarray) -> np.ndarray:
        if not self.phase_bits:
            return weights
        step_rad = 2 * np.pi / 2**self.phase_bits
        return np.abs(weights) * np.exp(1j * step_rad * np.round(np.angle(weights) / step_rad))

    def steered(self, azimuth_rad: float, zenith_rad: float, level: int) -> BeamPattern:
        panel = self.panel_towards(azimuth_rad)
        left = np.sin(zenith_rad) * np.sin(azimuth_rad - np.radians(self.panels_deg[panel]))
        beam, weights = self._pattern(panel, level, left, np.cos(zenith_rad))
        beam["azimuth_rad"] = azimuth_rad
        return BeamPattern(beam, self._quantised(weights))

    def weighted(self, weights: np.ndarray, panel: int) -> BeamPattern:
        if weights.shape not in {(self.rows, self.columns), (self.elements,)}:
            raise ValueError(f"weights must be {self.rows} × {self.columns}, not {weights.shape}")
        if not 0 <= panel < self.panels:
            raise ValueError(f"there is no panel {panel}")
        norm = np.linalg.norm(weights)
        if not 0 < norm < np.inf:
            raise ValueError("weights must be finite and not all zero")
        return BeamPattern(self._on_panel(panel), self._quantised(weights / norm))
