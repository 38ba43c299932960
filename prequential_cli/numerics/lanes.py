"""Eight numbers side by side in one vector register, so that a kernel solves eight models at once.

The matrices of a model list are too small for the compiler to vectorise their loops, but the same step on
eight of them is one instruction. Each lane is plain IEEE arithmetic, so results do not depend on the
processor's vector width. Each function's Python body is its definition, and runs when the JIT is off.
"""

import operator
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import types

from prequential_cli.arrays import Floats
from prequential_cli.numerics.intrinsics import VectorType, aligned_zeros, implements, row_pointer

LANES = 8
_VECTOR = ir.VectorType(ir.DoubleType(), LANES)
_lanes = VectorType(types.float64, LANES)
_ROWS = types.Array(types.float64, 2, "C")


def lane_rows(count: int) -> Floats:
    return aligned_zeros(count, LANES, np.float64)


def load(rows: Floats, row: int) -> Floats:
    return rows[row].copy()


def store(rows: Floats, row: int, value: Floats) -> None:
    rows[row] = value


def reciprocal_above(value: Floats, floor: Floats) -> Floats:
    """1 / value in the lanes where it is above the floor, and 0 in the others."""
    return np.divide(1.0, value, out=np.zeros(LANES), where=value > floor)


@implements(load, _lanes, _ROWS, types.intp)
def _load(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return builder.load(row_pointer(context, builder, _lanes, *arguments), align=8)


@implements(store, types.none, _ROWS, types.intp, _lanes)
def _store(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    builder.store(arguments[2], row_pointer(context, builder, _lanes, *arguments[:2]), align=8)
    return context.get_dummy_value()


@implements(reciprocal_above, _lanes, _lanes, _lanes)
def _reciprocal_above(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    value, floor = arguments
    reciprocal = builder.fdiv(_VECTOR([1.0] * LANES), value)
    return builder.select(builder.fcmp_ordered(">", value, floor), reciprocal, _VECTOR([0.0] * LANES))


@implements(operator.add, _lanes, _lanes, _lanes)
def _add(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return builder.fadd(*arguments)


@implements(operator.sub, _lanes, _lanes, _lanes)
def _subtract(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return builder.fsub(*arguments)


@implements(operator.mul, _lanes, _lanes, _lanes)
def _multiply(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return builder.fmul(*arguments)
