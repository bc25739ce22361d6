"""The table of beams that kernels read: both ends' codebooks, and beams made by policies."""

import numpy as np

RSU, VEHICLE = 0, 1
VIEW_ROWS = 6  # rows of array response for each panel; see `Antenna.array_response`

BEAM = np.dtype(
    [
        ("panel_row", "i4"),  # the first row of its panel's array response
        ("columns", "i4"),  # 0 for a lobe, which has a pattern and no weights
        ("rows", "i4"),
        ("level", "i4"),
        ("azimuth_rad", "f8"),  # where it points, in its antenna's frame
        ("zenith_rad", "f8"),
        ("half_width_rad", "f8"),
        ("peak", "f8"),  # a lobe's amplitude is peak × exp(−rolloff × error²) within its half width
        ("rolloff", "f8"),
        ("side", "f8"),  # and this outside it
        ("is_measured", "i4"),  # then `columns` and `rows` count its azimuths and elevations,
        ("first_sample", "i4"),  # which are the rows of `BeamTable.samples` from this one
    ]
)


class BeamTable:
    """Beam `b` of end `e` is row `2 * b + e` of `beams` and `weights`."""

    def __init__(self, elements: int, samples: np.ndarray) -> None:
        self.samples = samples  # float32 [direction, (amplitude, cosine, sine of the phase)]
        self.beams = np.zeros(0, BEAM)
        self.weights = np.zeros((0, elements), np.complex64)
        self._used = [0, 0]
        self._free: tuple[list[int], list[int]] = ([], [])

    def add(self, end: int, beam: np.ndarray, weights: np.ndarray) -> int:
        """Store a BEAM and its weights (row by row); returns its number at that end."""
        if self._free[end]:
            number = self._free[end].pop()
        else:
            number = self._used[end]
            self._used[end] += 1
        row = 2 * number + end
        if row >= len(self.beams):
            self.beams = np.resize(self.beams, 2 * row + 2)
            self.weights = np.resize(self.weights, (2 * row + 2, self.weights.shape[1]))
        self.beams[row] = beam
        self.weights[row, : weights.size] = weights.ravel()
        return number

    def release(self, end: int, number: int) -> None:
        """Let a later beam take this one's row."""
        self._free[end].append(number)
