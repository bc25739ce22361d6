"""Sixteen float32 values as one SIMD operand inside kernels.

A link has a few dozen paths: too few for LLVM to vectorise a loop over them by itself.
`Lanes` supports `+`, `-`, `*` and `/` with each other; LLVM lowers them for any processor.
"""

import operator
from collections.abc import Callable
from functools import wraps
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import models, overload, register_model

from netsim.base.jit import inlined, intrinsic

WIDTH = 16
_VECTOR = ir.VectorType(ir.FloatType(), WIDTH)
_INTEGERS = ir.VectorType(ir.IntType(32), WIDTH)
_FREE = ("contract", "nsz")


def table_of(*rows: np.ndarray) -> np.ndarray:
    """Equally long rows as a table that `load` can read to its end; the padding is zero."""
    table = np.zeros((len(rows), len(rows[0]) + WIDTH), np.float32)
    table[:, :-WIDTH] = rows
    return table


class Lanes(types.Type):
    def __init__(self) -> None:
        super().__init__("Lanes")


LANES = Lanes()


@register_model(Lanes)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _VECTOR)


def _repeat(builder: Any, scalar: Any) -> Any:
    blank = ir.Constant(ir.VectorType(scalar.type, WIDTH), None)
    first = builder.insert_element(blank, scalar, ir.IntType(32)(0))
    return builder.shuffle_vector(first, blank, ir.Constant(_INTEGERS, None))


def _address(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    kind = signature.args[0]
    table = context.make_array(kind)(context, builder, args[0])
    item = cgutils.get_item_pointer(context, builder, kind, table, args[1:3])
    return builder.bitcast(item, _VECTOR.as_pointer())


@intrinsic
def load(_: Any, table: Any, row: Any, column: Any) -> Any:
    """`table[row, column : column + WIDTH]` of a C-ordered float32 table padded to allow it."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_address(context, builder, signature, args), align=4, typ=_VECTOR)

    return LANES(table, types.intp, types.intp), build


@intrinsic
def store(_: Any, table: Any, row: Any, column: Any, value: Any) -> Any:
    """The reverse of `load`."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[3], _address(context, builder, signature, args), align=4)

    return types.void(table, types.intp, types.intp, LANES), build


def _operation(signature: Any) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Makes an operation for kernels from a function that emits its LLVM code with a `builder`."""

    def define(emit: Callable[..., Any]) -> Callable[..., Any]:
        @wraps(emit)
        def typer(*_: Any) -> Any:
            return signature, lambda _, builder, __, operands: emit(builder, *operands)

        return intrinsic(typer)

    return define


@_operation(LANES(types.float32))
def splat(builder: Any, value: Any) -> Any:
    """One number in every lane."""
    return _repeat(builder, value)


@_operation(LANES(LANES, types.int32))
def head(builder: Any, value: Any, count: Any) -> Any:
    """The first `count` lanes, and zero in the rest."""
    order = ir.Constant(_INTEGERS, list(range(WIDTH)))
    kept = builder.icmp_signed("<", order, _repeat(builder, count))
    return builder.select(kept, value, ir.Constant(_VECTOR, None))


@_operation(LANES(LANES, LANES, LANES, LANES))
def where_less(builder: Any, left: Any, right: Any, then: Any, otherwise: Any) -> Any:
    """Lane by lane, `then if left < right else otherwise`."""
    return builder.select(builder.fcmp_ordered("<", left, right), then, otherwise)


@_operation(types.int64(LANES, LANES))
def bits_less(builder: Any, left: Any, right: Any) -> Any:
    """An integer with bit i set where `left < right` in lane i."""
    bits = builder.bitcast(builder.fcmp_ordered("<", left, right), ir.IntType(WIDTH))
    return builder.zext(bits, ir.IntType(64))


@_operation(types.int64(types.int64))
def lowest_bit(builder: Any, bits: Any) -> Any:
    """The position of the lowest set bit, to walk the result of `bits_less`."""
    return builder.cttz(bits, ir.IntType(1)(0))


@_operation(LANES(LANES))
def root(builder: Any, value: Any) -> Any:
    """The square root of each lane."""
    kind, name = ir.FunctionType(_VECTOR, [_VECTOR]), f"llvm.sqrt.v{WIDTH}f32"
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), [value])


@_operation(types.float32(LANES))
def total(builder: Any, value: Any) -> Any:
    """The sum of the lanes."""
    half = WIDTH // 2
    while half:
        order = ir.Constant(_INTEGERS, [lane ^ half for lane in range(WIDTH)])
        value = builder.fadd(value, builder.shuffle_vector(value, value, order))
        half //= 2
    return builder.extract_element(value, ir.IntType(32)(0))


@inlined
def least(left: Any, right: Any) -> Any:
    """The smaller value in each lane."""
    return where_less(left, right, left, right)


@inlined
def most(left: Any, right: Any) -> Any:
    """The larger value in each lane."""
    return where_less(left, right, right, left)


def _define(operation: Callable[..., Any], instruction: str) -> None:
    @_operation(LANES(LANES, LANES))
    def apply(builder: Any, left: Any, right: Any) -> Any:
        return getattr(builder, instruction)(left, right, flags=_FREE)

    @overload(operation, strict=False, jit_options={"forceinline": True})
    def _(left: Any, right: Any) -> Any:
        if left == right == LANES:
            return lambda left, right: apply(left, right)
        return None


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
_define(operator.truediv, "fdiv")
