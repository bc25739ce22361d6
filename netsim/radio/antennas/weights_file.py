"""Planar arrays whose codebook is given as element weights, by code or in a file."""

from abc import abstractmethod
from collections.abc import Iterator
from functools import lru_cache
from itertools import product
from pathlib import Path
from typing import Literal

import numpy as np
from pydantic import model_validator

from netsim.base.arrays import frozen
from netsim.base.errors import InputError
from netsim.base.settings import InputFile, Setting, refuse
from netsim.io.known_formats import ARRAY
from netsim.io.streams import reading, version
from netsim.io.tables import TableReader
from netsim.radio.antennas.base import HALF_NULL_PER_HALF_POWER, BeamPattern
from netsim.radio.antennas.mat_weights import MatLayout, mat_weights
from netsim.radio.antennas.pattern_file import MAX_BEAMS
from netsim.radio.antennas.planar import Planar


class ArrayAntenna(Planar):
    """A planar array whose subclass gives the codebook, which is repeated on each panel."""

    @abstractmethod
    def beam_weights(self) -> np.ndarray:
        """Complex weights `[beam, row, column]`. Each beam is scaled to unit power."""

    def beam_levels(self) -> np.ndarray:
        """The level of each beam, from 0 for the narrowest."""
        return np.zeros(len(self.beam_weights()), int)

    def patterns(self) -> Iterator[BeamPattern]:
        weights, levels = np.asarray(self.beam_weights(), complex), np.asarray(self.beam_levels())
        if weights.shape != (shape := (len(levels), self.rows, self.columns)):
            raise InputError(f"antenna '{self.kind}': weights must be {shape}, not {weights.shape}")
        weights = _normalised(weights, f"antenna '{self.kind}'")
        lobes = [_main_lobe(one) for one in weights]
        for level, panel in product(np.unique(levels), range(self.panels)):
            for number in np.flatnonzero(levels == level):
                beam = self._on_panel(panel)
                azimuth_rad, beam["zenith_rad"], beam["half_width_rad"] = lobes[number]
                beam["azimuth_rad"] += azimuth_rad
                beam["level"] = level
                yield BeamPattern(beam, weights[number])


class WeightsFile(ArrayAntenna):
    """A planar array with your own codebook, repeated on each panel."""

    file: InputFile = Setting(
        ..., "A .npy or .mat array, or a table of beam, row, column, real, imag, level."
    )
    conjugate: bool = Setting(False, "Whether the file holds steering vectors, not weights.")
    variable: str | None = Setting(None, "The array of a .mat file; null for the one that fits.")
    beam_axis: Literal["first", "last"] | None = Setting(
        None, "Of that array, if its shape does not show it."
    )
    element_order: Literal["by_column", "by_row"] | None = Setting(
        None, "If that array lists the elements of several rows in one line."
    )

    @model_validator(mode="after")
    def _readable(self) -> "WeightsFile":
        for key in MatLayout._fields:
            if getattr(self, key) is not None and not _is_mat(self.file):
                refuse(key, "is only for a .mat file")
        try:
            beams = len(self.beam_levels()) * self.panels
        except InputError as error:
            refuse("file", str(error))
        if beams > MAX_BEAMS:
            refuse("panels_deg", f"beams × panels must be at most {MAX_BEAMS}")
        return self

    def _loaded(self) -> tuple[np.ndarray, np.ndarray]:
        layout = MatLayout(self.variable, self.beam_axis, self.element_order)
        return _read(self.file, version(self.file), self.rows, self.columns, layout)

    def beam_weights(self) -> np.ndarray:
        weights = self._loaded()[0]
        return weights.conj() if self.conjugate else weights

    def beam_levels(self) -> np.ndarray:
        return self._loaded()[1]


def _normalised(weights: np.ndarray, source: object) -> np.ndarray:
    with np.errstate(over="ignore"):
        norms = np.linalg.norm(weights, axis=(1, 2), keepdims=True)
    if (wrong := ~((norms > 0) & np.isfinite(norms))).any():
        raise InputError(f"{source}: beam {np.argmax(wrong)} is all zero, or not finite")
    return weights / norms


def _main_lobe(weights: np.ndarray) -> tuple[float, float, float]:
    """(azimuth, zenith, half width) of the strongest lobe, which policies steer by."""
    # A pattern is the weights' Fourier transform, over the direction cosines.
    sizes = [1 if count == 1 else 8 * max(count, 8) for count in weights.shape]
    power = np.abs(np.fft.ifft2(weights, sizes)) ** 2
    ups, lefts = (np.fft.fftfreq(size, 0.5) for size in sizes)
    visible = np.hypot(ups[:, None], lefts) <= 1
    row, column = np.unravel_index(np.argmax(power * visible), power.shape)
    up, left = ups[row], lefts[column]
    half_power_width = 2 * np.mean(power[row] >= power[row, column] / 2)
    sine = np.clip(left / max(np.sqrt(1 - up**2), 1e-9), -1, 1)
    half_width_rad = np.arcsin(min(half_power_width * HALF_NULL_PER_HALF_POWER, 1))
    return float(np.arcsin(sine)), float(np.arccos(up)), float(half_width_rad)


def _is_mat(file: Path) -> bool:
    return file.suffix.lower() == ".mat"


@lru_cache(maxsize=4)
def _read(
    file: Path, _: object, rows: int, columns: int, layout: MatLayout
) -> tuple[np.ndarray, np.ndarray]:
    """The weights `[beam, row, column]`, and each beam's level."""
    if _is_mat(file):
        weights = mat_weights(file, rows, columns, layout)
        levels = np.zeros(len(weights), int)
    else:
        read = _from_array if file.suffix.lower() == ".npy" else _from_table
        weights, levels = read(file, rows, columns)
    _normalised(weights, file)  # so that a fault names the file
    return frozen(weights), frozen(levels)


def _from_array(file: Path, rows: int, columns: int) -> tuple[np.ndarray, np.ndarray]:
    with reading(file, ARRAY):
        array = np.lib.format.open_memmap(file, mode="r")  # which never unpickles
    shapes = (rows, columns), (rows * columns,)
    if array.dtype.kind not in "iufc" or array.shape[1:] not in shapes:
        raise InputError(
            f"{file} holds {array.dtype} {list(array.shape)}; the antenna's rows and columns "
            f"need numbers of shape [beams, {rows}, {columns}] or [beams, {rows * columns}]"
        )
    if not 0 < len(array) <= MAX_BEAMS:
        raise InputError(f"{file}: a codebook has 1 to {MAX_BEAMS} beams")
    return np.array(array, complex).reshape(-1, rows, columns), np.zeros(len(array), int)


def _from_table(file: Path, rows: int, columns: int) -> tuple[np.ndarray, np.ndarray]:
    required = ["beam", "column", "real", "imag"]
    table = TableReader(file, required)
    cells = table.read(required + [name for name in ("row", "level") if table.find(name)])

    def counted(name: str, count: int) -> np.ndarray:
        values = cells.numbers(name) if table.find(name) else np.zeros(len(cells))
        wrong = (values < 0) | (values >= count) | (values % 1 != 0)
        cells.refuse_any(wrong, f"{name} must be a whole number, 0 to {count - 1}")
        return values.astype(int)

    beams, levels = counted("beam", MAX_BEAMS), counted("level", 9)
    places = (beams * rows + counted("row", rows)) * columns + counted("column", columns)
    counts = np.bincount(places, minlength=(beams.max() + 1) * rows * columns)
    if (counts != 1).any():
        at = int(np.argmax(counts != 1))
        beam, row, column = np.unravel_index(at, (beams.max() + 1, rows, columns))
        raise InputError(
            f"{file} has {counts[at]} weights for beam {beam}, row {row}, column {column}; "
            f"each beam needs one for each of the antenna's {rows} × {columns} elements"
        )
    order = np.argsort(places)
    weights = (cells.numbers("real") + 1j * cells.numbers("imag"))[order]
    levels = levels[order].reshape(-1, rows * columns)
    steps = np.diff(levels[:, 0], prepend=0)
    if np.ptp(levels, axis=1).any() or levels[0, 0] or not np.isin(steps, (0, 1)).all():
        raise InputError(f"{file}: a beam has one level, and levels rise by one from 0 with `beam`")
    return weights.reshape(-1, rows, columns), levels[:, 0]
