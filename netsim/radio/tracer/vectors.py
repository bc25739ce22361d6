"""Three-vectors as tuples, which stay in registers."""

import math
from typing import Any

from netsim.base.jit import inlined

Vector = tuple[Any, Any, Any]  # real, complex or `Lanes` parts


@inlined
def plus(a: Vector, b: Vector) -> Vector:
    return a[0] + b[0], a[1] + b[1], a[2] + b[2]


@inlined
def minus(a: Vector, b: Vector) -> Vector:
    return a[0] - b[0], a[1] - b[1], a[2] - b[2]


@inlined
def times(a: Vector, factor: Any) -> Vector:
    return a[0] * factor, a[1] * factor, a[2] * factor


@inlined
def dot(a: Vector, b: Vector) -> Any:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@inlined
def cross(a: Vector, b: Vector) -> Vector:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@inlined
def norm(a: Vector) -> float:
    return math.sqrt(dot(a, a))


@inlined
def read(table: Any, row: int) -> Vector:
    return table[row, 0], table[row, 1], table[row, 2]


@inlined
def write(table: Any, row: int, a: Vector) -> None:
    table[row, 0], table[row, 1], table[row, 2] = a
