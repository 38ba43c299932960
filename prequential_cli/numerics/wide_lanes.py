"""Sixty-four single-precision numbers side by side, so that a kernel compares a point with 64 at once.

As in `lanes`, each function's Python body is its definition, and runs when the JIT is off.
"""

import operator
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import types

from prequential_cli.arrays import Singles
from prequential_cli.numerics.intrinsics import VectorType, implements, row_pointer

WIDTH = 64
_lanes = VectorType(types.float32, WIDTH)
_VECTOR = ir.VectorType(ir.FloatType(), WIDTH)
_FUSED = ("contract",)  # a product and a sum may be one instruction


def load(rows: Singles, row: int) -> Singles:
    return rows[row].copy()


def spread(value: np.float32) -> Singles:
    return np.full(WIDTH, value, np.float32)


def larger(first: Singles, second: Singles) -> Singles:
    """Lane by lane. Where either is NaN, it is `second`."""
    return np.where(first > second, first, second)


def at_most(first: Singles, second: Singles) -> np.uint64:
    """A bit for each lane, the first lane's lowest."""
    return np.uint64(np.packbits(first <= second, bitorder="little").view("<u8")[0])


def lowest_lane(bits: np.uint64) -> int:
    return (int(bits) & -int(bits)).bit_length() - 1


@implements(load, _lanes, types.Array(types.float32, 2, "C"), types.intp)
def _load(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return builder.load(row_pointer(context, builder, _lanes, *arguments), align=4)


@implements(spread, _lanes, types.float32)
def _spread(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    first = builder.insert_element(_VECTOR(ir.Undefined), arguments[0], ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), WIDTH)(None))


@implements(larger, _lanes, _lanes, _lanes)
def _larger(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", *arguments), *arguments)


@implements(at_most, types.uint64, _lanes, _lanes)
def _at_most(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return builder.bitcast(builder.fcmp_ordered("<=", *arguments), ir.IntType(WIDTH))


@implements(lowest_lane, types.intp, types.uint64)
def _lowest_lane(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return builder.cttz(arguments[0], ir.IntType(1)(0))


@implements(operator.add, _lanes, _lanes, _lanes)
def _add(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return builder.fadd(*arguments, flags=_FUSED)


@implements(operator.sub, _lanes, _lanes, _lanes)
def _subtract(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return builder.fsub(*arguments)


@implements(operator.mul, _lanes, _lanes, _lanes)
def _multiply(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return builder.fmul(*arguments, flags=_FUSED)
