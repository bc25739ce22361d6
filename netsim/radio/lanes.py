"""Sixteen float32 values as one SIMD operand inside kernels.

A link has a few dozen paths: too few for LLVM to vectorise a loop over them by itself.
`Lanes` supports `+`, `-`, `*` and `/` with each other; LLVM lowers them for any processor.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import models, overload, register_model

from netsim.base.jit import inlined, intrinsic

WIDTH = 16
_VECTOR = ir.VectorType(ir.FloatType(), WIDTH)
_INTEGERS = ir.VectorType(ir.IntType(32), WIDTH)
_FREE = ("contract", "nsz")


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


@intrinsic
def splat(_: Any, value: Any) -> Any:
    """One number in every lane."""
    return LANES(types.float32), lambda context, builder, _, args: _repeat(builder, args[0])


@intrinsic
def head(_: Any, value: Any, count: Any) -> Any:
    """The first `count` lanes, and zero in the rest."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        order = ir.Constant(_INTEGERS, list(range(WIDTH)))
        kept = builder.icmp_signed("<", order, _repeat(builder, args[1]))
        return builder.select(kept, args[0], ir.Constant(_VECTOR, None))

    return LANES(LANES, types.int32), build


@intrinsic
def where_less(_: Any, left: Any, right: Any, then: Any, otherwise: Any) -> Any:
    """Lane by lane, `then if left < right else otherwise`."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.select(builder.fcmp_ordered("<", args[0], args[1]), args[2], args[3])

    return LANES(LANES, LANES, LANES, LANES), build


@intrinsic
def bits_less(_: Any, left: Any, right: Any) -> Any:
    """An integer with bit i set where `left < right` in lane i."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        bits = builder.bitcast(builder.fcmp_ordered("<", *args), ir.IntType(WIDTH))
        return builder.zext(bits, ir.IntType(64))

    return types.int64(LANES, LANES), build


@intrinsic
def lowest_bit(_: Any, bits: Any) -> Any:
    """The position of the lowest set bit, to walk the result of `bits_less`."""
    return types.int64(types.int64), lambda _, builder, __, args: builder.cttz(
        args[0], ir.IntType(1)(0)
    )


@intrinsic
def root(_: Any, value: Any) -> Any:
    """The square root of each lane."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        kind = ir.FunctionType(_VECTOR, [_VECTOR])
        name = f"llvm.sqrt.v{WIDTH}f32"
        return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), args)

    return LANES(LANES), build


@intrinsic
def total(_: Any, value: Any) -> Any:
    """The sum of the lanes."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        folded, half = args[0], WIDTH // 2
        while half:
            order = ir.Constant(_INTEGERS, [lane ^ half for lane in range(WIDTH)])
            folded = builder.fadd(folded, builder.shuffle_vector(folded, folded, order))
            half //= 2
        return builder.extract_element(folded, ir.IntType(32)(0))

    return types.float32(LANES), build


@inlined
def least(left: Any, right: Any) -> Any:
    """The smaller value in each lane."""
    return where_less(left, right, left, right)


@inlined
def most(left: Any, right: Any) -> Any:
    """The larger value in each lane."""
    return where_less(left, right, right, left)


def _define(operation: Callable[..., Any], instruction: str) -> None:
    @intrinsic
    def apply(_: Any, left: Any, right: Any) -> Any:
        def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            return getattr(builder, instruction)(*args, flags=_FREE)

        return LANES(LANES, LANES), build

    @overload(operation, strict=False, jit_options={"forceinline": True})
    def _(left: Any, right: Any) -> Any:
        if left == right == LANES:
            return lambda left, right: apply(left, right)
        return None


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
_define(operator.truediv, "fdiv")
