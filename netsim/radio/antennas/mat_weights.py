"""A codebook in a .mat file, whose layout is taken from its shape where that can show it."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from netsim.base.errors import InputError, suggest
from netsim.base.phrases import listed
from netsim.io.mat import mat_array, mat_shapes
from netsim.radio.antennas.pattern_file import MAX_BEAMS


class MatLayout(NamedTuple):
    """The settings of `WeightsFile` that say what a .mat file leaves open."""

    variable: str | None
    beam_axis: str | None
    element_order: str | None


def mat_weights(file: Path, rows: int, columns: int, layout: MatLayout) -> np.ndarray:
    """The weights `[beam, row, column]`."""
    shapes, forms = mat_shapes(file), ((rows, columns), (rows * columns,))

    def beam_axes(shape: tuple[int, ...]) -> list[int]:
        rests = {"first": (0, shape[1:]), "last": (-1, shape[:-1])}
        return [
            axis
            for name, (axis, rest) in rests.items()
            if rest in forms and layout.beam_axis in (None, name) and 0 < shape[axis] <= MAX_BEAMS
        ]

    if layout.variable is not None:
        if layout.variable not in shapes:
            hint = suggest(layout.variable, shapes)
            raise InputError(f"{file} has no numeric array '{layout.variable}'. {hint}")
        shapes = {layout.variable: shapes[layout.variable]}
    fitting = [name for name, shape in shapes.items() if beam_axes(shape)]
    if len(fitting) > 1:
        raise InputError(f"{file}: {listed([*map(repr, fitting)])} all fit; set `variable` to one")
    if not fitting:
        held = listed([f"{name!r} {list(shape)}" for name, shape in shapes.items()] or ["none"])
        raise InputError(
            f"{file}: the antenna's rows and columns need an array of [{rows}, {columns}] or "
            f"[{rows * columns}] weights for each of 1 to {MAX_BEAMS} beams, which are its "
            f"{layout.beam_axis or 'first or last'} axis. Outside cells and structs it has {held}"
        )
    name, array = fitting[0], mat_array(file, fitting[0])
    weights, *others = (np.moveaxis(array, axis, 0) for axis in beam_axes(shapes[name]))
    if others and not np.allclose(weights, others[0], equal_nan=True):
        raise InputError(
            f"{file}: {name!r} has as many beams as elements along an axis. Set `beam_axis` to "
            "last if a beam is W(:, k), or to first if it is W(k, :)"
        )
    if weights.ndim == 2 and min(rows, columns) > 1:
        if layout.element_order is None:
            raise InputError(
                f"{file}: {name!r} lists a beam's elements in one line. Set `element_order` to "
                "by_column if it goes column by column, as w(:) does, or to by_row"
            )
        if layout.element_order == "by_column":
            weights = weights.reshape(-1, columns, rows).swapaxes(1, 2)
    return np.array(weights, complex).reshape(-1, rows, columns)
