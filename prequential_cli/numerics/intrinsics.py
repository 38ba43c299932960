"""What `lanes` and `wide_lanes` share: a vector as a numba type, and functions written in LLVM's code."""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import lower_builtin, models, register_model, type_callable

_CACHE_LINE = 64  # bytes


class VectorType(types.Type):
    """`count` numbers of one type, which LLVM keeps in as many registers as they need."""

    def __init__(self, number: Any, count: int) -> None:
        self.number = number
        self.count = count
        super().__init__(f"Lanes({number}, {count})")


@register_model(VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: VectorType) -> None:
        number = manager.lookup(vector.number).get_value_type()
        super().__init__(manager, vector, ir.VectorType(number, vector.count))


def implements(function: Any, result: Any, *arguments: Any) -> Callable[[Any], Any]:
    """Tell numba the signature of `function`, and register the decorated generator of its code."""

    @type_callable(function)
    def typing(context: Any) -> Any:
        def of_one(first: Any) -> Any:
            return result(*arguments) if first == arguments[0] else None

        def of_two(first: Any, second: Any) -> Any:
            return of_one(first)

        def of_three(first: Any, second: Any, third: Any) -> Any:
            return of_one(first)

        return (of_one, of_two, of_three)[len(arguments) - 1]

    return lower_builtin(function, *arguments)


def row_pointer(context: Any, builder: Any, vector: VectorType, rows: Any, row: Any) -> Any:
    """The address of one row of a C-ordered matrix that is as wide as `vector`."""
    matrix = cgutils.create_struct_proxy(types.Array(vector.number, 2, "C"))(context, builder, rows)
    return builder.gep(builder.bitcast(matrix.data, context.get_value_type(vector).as_pointer()), [row])


def aligned_zeros(rows: int, width: int, number: type) -> np.ndarray:
    """A matrix that begins on a cache line, so that no vector in it straddles two."""
    size = rows * width * np.dtype(number).itemsize
    block = np.zeros(size + _CACHE_LINE, np.uint8)
    return block[-block.ctypes.data % _CACHE_LINE :][:size].view(number).reshape(rows, width)
