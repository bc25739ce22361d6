"""An antenna given by the measured pattern of each of its beams."""

import glob
import os
from collections.abc import Iterator
from functools import lru_cache
from itertools import product
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import Field, ValidationInfo, field_validator, model_validator

from netsim.base.arrays import frozen
from netsim.base.errors import InputError
from netsim.base.settings import InputFile, Setting, refuse, scenario_folder
from netsim.io.streams import version
from netsim.radio.antennas.base import HALF_NULL_PER_HALF_POWER, Antenna, BeamPattern
from netsim.radio.antennas.pattern_file import MAX_BEAMS, Sampled, natural_order, read_patterns
from netsim.radio.antennas.pattern_grid import MAX_SAMPLES, PatternGrid, gridded
from netsim.radio.beams import BEAM, VIEW_ROWS

_PEAK_DBI = -30, 60


class Measured(Antenna):
    """Beams from tables of gain against angle, repeated on each panel. They cannot be steered."""

    file: list[InputFile] = Setting(
        ...,
        "A table, a list of them, or a name with *. Each holds one beam or several.",
        min_length=1,
        max_length=MAX_BEAMS,
    )
    peak_gain_dbi: float | None = Setting(
        None,
        "Of the strongest beam; null if the table is in dBi.",
        ge=_PEAK_DBI[0],
        le=_PEAK_DBI[1],
    )
    outside_db: float = Setting(
        -30, "The gain beyond the measured angles, relative to that peak.", ge=-200, le=0
    )
    elevation_width_deg: float | None = Setting(
        None, "For a table without elevations, the half-power width; null for none.", ge=1, le=180
    )
    clockwise: bool = Setting(False, "Whether the table's azimuth runs clockwise, seen from above.")
    beam_levels: list[Annotated[int, Field(ge=0, le=8)]] | None = Setting(
        None, "The level of each beam; null for the column `level`, or else 0."
    )
    panels_deg: list[float] = Setting(
        [0], "Facing of each panel, anticlockwise from forward.", min_length=1, max_length=8
    )

    @field_validator("file", mode="before")
    @classmethod
    def _as_list(cls, given: Any, info: ValidationInfo) -> Any:
        names, folder = [], scenario_folder(info)
        for name in given if isinstance(given, list | tuple) else [given]:
            found = []
            if isinstance(name, str | Path) and "*" in (text := os.path.expanduser(name)):
                found = glob.glob("*".join(map(glob.escape, text.split("*"))), root_dir=folder)
            names += sorted(found, key=natural_order) or [name]
        return names

    @model_validator(mode="after")
    def _readable(self) -> "Measured":
        try:
            grid, levels = self._loaded()
        except InputError as error:
            refuse("file", str(error))
        if self.beam_levels is not None and len(self.beam_levels) != len(levels):
            refuse("beam_levels", f"give one for each of the {len(levels)} beams")
        if set(self._levels()) != set(range(max(self._levels()) + 1)):
            refuse("beam_levels" if self.beam_levels else "file", "levels must rise by one from 0")
        if len(levels) * self.panels > MAX_BEAMS:
            refuse("panels_deg", f"beams × panels must be at most {MAX_BEAMS}")
        if self.elevation_width_deg and len(grid.elevations_deg) > 1:
            refuse("elevation_width_deg", "the table has elevations of its own")
        return self

    def _loaded(self) -> tuple[PatternGrid, list[int]]:
        files = tuple((file, version(file)) for file in self.file)
        return _load(files, self.peak_gain_dbi, self.outside_db, self.clockwise)

    def _levels(self) -> list[int]:
        return self.beam_levels or self._loaded()[1]

    @property
    def provides(self) -> frozenset[str]:  # type: ignore[override]
        levels = self._levels()
        return frozenset({"quasi_omni"} if max(levels) and levels.count(max(levels)) == 1 else ())

    @property
    def facings_deg(self) -> list[float]:
        return self.panels_deg

    @property
    def measured_samples(self) -> np.ndarray:
        return self._loaded()[0].samples.reshape(-1, 3)

    def patterns(self) -> Iterator[BeamPattern]:
        grid, levels = self._loaded()[0], np.array(self._levels())
        _, rows, columns, _ = grid.samples.shape
        lobes = [_main_lobe(grid, amplitudes) for amplitudes in grid.samples[..., 0]]
        for level, panel in product(np.unique(levels), range(self.panels)):
            for number in np.flatnonzero(levels == level):
                beam = np.zeros((), BEAM)
                beam["azimuth_rad"], beam["zenith_rad"], beam["half_width_rad"] = lobes[number]
                beam["azimuth_rad"] += np.radians(self.panels_deg[panel])
                beam["panel_row"], beam["level"] = panel * VIEW_ROWS, level
                beam["rows"], beam["columns"] = rows, columns
                beam["is_measured"], beam["first_sample"] = 1, number * rows * columns
                yield BeamPattern(beam, np.empty(0))

    def array_response(self, x: np.ndarray, y: np.ndarray, z: np.ndarray, out: np.ndarray) -> None:
        """Each direction's fractional column and row in the grid, and a factor on its amplitude."""
        grid = self._loaded()[0]
        azimuths_deg = np.degrees(np.arctan2(y, x))
        elevations_deg, factors = np.degrees(np.arcsin(np.clip(z, -1, 1))), np.ones(1)
        if width_deg := self.elevation_width_deg:  # the vertical cut of TR 38.901 Table 7.3-1
            factors = 10 ** (-np.minimum(12 * (elevations_deg / width_deg) ** 2, 30) / 20)
        rows = np.interp(elevations_deg, grid.elevations_deg, np.arange(len(grid.elevations_deg)))
        for panel, facing_deg in enumerate(self.panels_deg):
            own_deg, first = (azimuths_deg - facing_deg + 180) % 360 - 180, panel * VIEW_ROWS
            out[first] = np.interp(own_deg, grid.azimuths_deg, np.arange(len(grid.azimuths_deg)))
            out[first + 1], out[first + 2] = rows, factors


def _main_lobe(grid: PatternGrid, amplitudes: np.ndarray) -> tuple[float, float, float]:
    """(azimuth, zenith, half width) of the strongest lobe, which policies steer by."""
    is_peak = amplitudes >= amplitudes.max() * (1 - 1e-6)
    row = np.argmin(np.where(is_peak.any(axis=1), abs(grid.elevations_deg), np.inf))
    peak_deg = grid.azimuths_deg[np.argmax(is_peak[row])]
    offs_deg = np.arange(0, 360, 0.1)
    around = np.interp(peak_deg + offs_deg, grid.azimuths_deg, amplitudes[row], period=360)

    def lobe_deg(share: float) -> tuple[float, float]:
        """How far it stays above a share of the peak, anticlockwise and clockwise."""
        below_deg = offs_deg[around < share * around[0]]
        return (below_deg[0], 360 - below_deg[-1]) if len(below_deg) else (180, 180)

    left_deg, right_deg = lobe_deg(1 - 1e-5)  # a flat top points at its middle
    azimuth_deg = (peak_deg + (left_deg - right_deg) / 2 + 180) % 360 - 180
    half_width_deg = min(sum(lobe_deg(0.5**0.5)) * HALF_NULL_PER_HALF_POWER, 180)
    return tuple(np.radians([azimuth_deg, 90 - grid.elevations_deg[row], half_width_deg]))


@lru_cache(maxsize=4)
def _load(
    files: tuple[tuple[Path, object], ...],
    peak_dbi: float | None,
    outside_db: float,
    clockwise: bool,
) -> tuple[PatternGrid, list[int]]:
    """The patterns, and each beam's level."""
    beams: list[Sampled] = []
    for file, _ in files:
        beams += read_patterns(file)
        if len(beams) > MAX_BEAMS or sum(len(beam.gain_db) for beam in beams) > MAX_SAMPLES:
            raise InputError(f"there may be at most {MAX_BEAMS} beams and {MAX_SAMPLES:,} gains")
    if empty := [beam.source for beam in beams if not len(beam.gain_db)]:
        raise InputError(f"{empty[0]} has no gains")
    relative = [beam.source for beam in beams if not beam.is_absolute]
    most_db = max(beam.gain_db.max() for beam in beams)
    if relative and peak_dbi is None:
        raise InputError(
            f"{relative[0]} is not in dBi. Set `peak_gain_dbi` to the strongest beam's peak gain, "
            "or if it is, call the column gain_dbi"
        )
    if 0 < len(relative) < len(beams):
        raise InputError(f"{relative[0]} is not in dBi, and other beams are")
    peak_dbi = most_db if peak_dbi is None else peak_dbi
    if not _PEAK_DBI[0] <= peak_dbi <= _PEAK_DBI[1]:
        raise InputError(f"no antenna has a peak of {peak_dbi:g} dBi; set `peak_gain_dbi`")
    sign, more_db = -1 if clockwise else 1, peak_dbi - most_db
    beams = [
        b._replace(azimuth_deg=sign * b.azimuth_deg, gain_db=b.gain_db + more_db) for b in beams
    ]
    grid = gridded(beams, 10 ** ((peak_dbi + outside_db) / 20))
    return PatternGrid(*map(frozen, grid)), [beam.level for beam in beams]
