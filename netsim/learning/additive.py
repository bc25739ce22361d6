"""A sum of small interpolated tables, fitted by ridge regression as samples arrive."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from netsim.base.jit import helper, kernel

_MOST_AXES = 3
AXIS = np.dtype([("feature", "i8"), ("low", "f8"), ("high", "f8"), ("knots", "i8")])
_TABLE = np.dtype([("first", "i8"), ("count", "i8"), ("axes", AXIS, (_MOST_AXES,))])


class Axis(NamedTuple):
    """Evenly spaced knots, two or more, over one feature. Values beyond them count as the end."""

    feature: int
    low: float
    high: float
    knots: int


@helper
def _corners(tables: np.ndarray, row: np.ndarray, cells: np.ndarray, shares: np.ndarray) -> int:
    """List the cells that `row` touches. A table with a NaN among its features is left out."""
    used = 0
    for number in range(len(tables)):
        table, size, stride = tables[number], 1, 1
        cells[used], shares[used] = table.first, 1.0
        for index in range(table.count):
            axis = table.axes[index]
            value = row[axis.feature]
            if value != value:
                size = 0
                break
            at = min(max((value - axis.low) / (axis.high - axis.low), 0.0), 1.0) * (axis.knots - 1)
            knot = min(int(at), axis.knots - 2)
            for corner in range(used, used + size):
                cells[corner] += knot * stride
                cells[corner + size] = cells[corner] + stride
                shares[corner + size] = shares[corner] * (at - knot)
                shares[corner] -= shares[corner + size]
            size, stride = 2 * size, stride * axis.knots
        used += size
    return used


@kernel
def predict(
    tables: np.ndarray,
    weights: np.ndarray,
    rows: np.ndarray,
    cells: np.ndarray,
    shares: np.ndarray,
    out: np.ndarray,
) -> None:
    """`out[n]`: the model at `rows[n]`. `cells` and `shares` are scratch space."""
    for number in range(len(rows)):
        total = 0.0
        for corner in range(_corners(tables, rows[number], cells, shares)):
            total += weights[cells[corner]] * shares[corner]
        out[number] = total


@kernel
def _accumulate(
    tables: np.ndarray,
    samples: np.ndarray,
    targets: np.ndarray,
    amounts: np.ndarray,
    cells: np.ndarray,
    shares: np.ndarray,
    design: np.ndarray,
    touched: np.ndarray,
    gram: np.ndarray,
    moments: np.ndarray,
) -> None:
    for number in range(len(samples)):
        count, points = 0, samples.shape[1]
        for point in range(points):
            for corner in range(_corners(tables, samples[number, point], cells, shares)):
                if shares[corner] > 0:
                    touched[count] = cells[corner]
                    count += design[cells[corner]] == 0
                    design[cells[corner]] += shares[corner] / points
        for one in range(count):
            weighted = amounts[number] * design[touched[one]]
            moments[touched[one]] += weighted * targets[number]
            for other in range(count):
                gram[touched[one], touched[other]] += weighted * design[touched[other]]
        for one in range(count):
            design[touched[one]] = 0


class Additive:
    """Coarse tables generalise, fine ones refine, and a cell without samples adds nothing."""

    def __init__(self, tables: Sequence[tuple[float, Sequence[Axis]]]) -> None:
        """Each table is (ridge, axes). A ridge pulls a cell to zero, as that much data would."""
        self.tables, ridges = np.zeros(len(tables), _TABLE), list[float]()
        for table, (ridge, axes) in zip(self.tables, tables, strict=True):
            table["first"], table["count"] = len(ridges), len(axes)
            table["axes"][: len(axes)] = list(axes)
            ridges += [ridge] * math.prod(axis.knots for axis in axes)
        self._ridges, size = np.array(ridges), len(ridges)
        self.weights = np.zeros(size)
        self._gram, self._moments = np.zeros((size, size)), np.zeros(size)
        room = len(tables) << _MOST_AXES
        self._scratch = np.empty(room, np.int64), np.empty(room)

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        """The model at each of `rows[n, feature]`."""
        out = np.empty(len(rows))
        predict(self.tables, self.weights, rows, *self._scratch, out)
        return out

    def learn(self, samples: np.ndarray, targets: np.ndarray, amounts: np.ndarray) -> None:
        """Refit with more targets, each the model's mean over `samples[n, point, feature]`."""
        size = len(self.weights)
        _accumulate(
            self.tables, samples, np.ascontiguousarray(targets), np.ascontiguousarray(amounts),
            *self._scratch, np.zeros(size), np.empty(size + 1, np.int64), self._gram, self._moments,
        )  # fmt: skip
        self.weights = np.linalg.solve(self._gram + np.diag(self._ridges), self._moments)
