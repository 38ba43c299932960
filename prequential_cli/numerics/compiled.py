"""The one way in which kernels are compiled."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

from prequential_cli.numerics.numba_internals import Kernel

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile with numba on first call: cached, free of the GIL, and in strict IEEE arithmetic."""
    return _compile(function)


def leaf_kernel(function: Function) -> Function:
    """A kernel that neither allocates nor returns an array, and so runs with no reference counting at all."""
    return _compile(function, _nrt=False)


def reordering_kernel(function: Function) -> Function:
    """A leaf kernel whose sums may be reordered, and so vectorised. NaN and infinity keep their meaning."""
    return _compile(function, _nrt=False, forceinline=True, fastmath={"reassoc", "contract"})


def _compile(function: Function, **options: Any) -> Function:
    if numba.config.DISABLE_JIT:  # type: ignore[attr-defined]  # it is set from the environment
        return function
    return cast(Function, Kernel(function, nogil=True, error_model="numpy", **options))
