"""The one way in which kernels are compiled and cached."""

import hashlib
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from pickle import UnpicklingError
from typing import Any, TypeVar, cast

import numba
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys

from prequential_cli.progress import log

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile with numba on first call: cached, free of the GIL, and in strict IEEE arithmetic."""
    return _compile(function)


def inline_kernel(function: Function) -> Function:
    """A small kernel whose body is merged into its callers."""
    return _compile(function, inline="always")


def leaf_kernel(function: Function) -> Function:
    """A kernel that neither allocates nor returns an array, and so runs with no reference counting at all."""
    return _compile(function, _nrt=False, forceinline=True)


def reordering_kernel(function: Function) -> Function:
    """A kernel whose sums may be reordered, and so vectorised. NaN and infinity keep their meaning."""
    return _compile(function, fastmath={"reassoc", "contract"})


def _compile(function: Function, **options: Any) -> Function:
    # _nrt is always set, or it would be inherited from the first caller. No kernel is called from C.
    options = {"_nrt": True, "no_cfunc_wrapper": True} | options
    dispatcher = numba.njit(nogil=True, error_model="numpy", **options)(function)
    try:
        dispatcher._cache = _KernelCache(function)
    except RuntimeError:  # numba found no folder that it can write to
        _announce(
            "Compiling, as at every start: set NUMBA_CACHE_DIR to a writable folder to do it only once."
        )
    return cast(Function, dispatcher)


class _KernelCache(FunctionCache):
    """numba's cache, which also notices a change in another module that a kernel calls into."""

    def _index_key(self, sig: Any, codegen: Any) -> tuple[Any, ...]:
        return (*super()._index_key(sig, codegen), _source_digest(self._py_func.__module__))

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        # numba would first load its compiler and SciPy, in a quarter of a second. Cached code needs neither.
        rtsys.initialize(target_context)
        compiled = None
        with suppress(OSError, EOFError, UnpicklingError):  # a damaged cache is compiled afresh
            compiled = self._load_overload(sig, target_context)
        if compiled is None:
            _announce("Compiling for this machine; later runs will start at once.")
        return compiled

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(OSError, EOFError, UnpicklingError):  # a full disk costs only the time to compile again
            super().save_overload(sig, data)


@cache
def _announce(message: str) -> None:
    log.info(message)


@cache
def _source_digest(module_name: str) -> str:
    """A digest of a module's source and that of the package modules from which it imports."""
    module = sys.modules[module_name]
    homes = {str(getattr(value, "__module__", "")) for value in vars(module).values()}
    digest = hashlib.sha256(Path(str(module.__file__)).read_bytes())
    for home in sorted(homes - {module_name}):
        if home.startswith("prequential_cli."):
            digest.update(_source_digest(home).encode())
    return digest.hexdigest()
