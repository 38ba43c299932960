"""LightGBM through its C interface. Its Python package imports scikit-learn, in half a second."""

import ctypes
import runpy
import weakref
from collections.abc import Mapping
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from prequential_cli.arrays import Floats, Ints

_FLOAT32 = 0
_ROW_MAJOR = 1
_VALIDATION = 1  # the number of a booster's first set of data after the training one


@cache
def _library() -> ctypes.CDLL:
    """Found as the package finds it. This private name is why pyproject.toml caps LightGBM's version."""
    package = find_spec("lightgbm")
    if not (package and package.origin):
        raise ModuleNotFoundError("No module named 'lightgbm'")
    library = runpy.run_path(str(Path(package.origin).with_name("libpath.py")))["_LIB"]
    library.LGBM_GetLastError.restype = ctypes.c_char_p
    return library


def _call(name: str, *arguments: Any) -> None:
    passed = [each.ctypes if isinstance(each, np.ndarray) else each for each in arguments]
    if getattr(_library(), f"LGBM_{name}")(*passed):
        reason = _library().LGBM_GetLastError().decode()
        raise MemoryError if "alloc" in reason else RuntimeError(f"LightGBM: {reason}")


def _create(owner: object, kind: str, action: str, *arguments: Any) -> ctypes.c_void_p:
    """A handle that is freed with its `owner`."""
    handle = ctypes.c_void_p()
    _call(kind + action, *arguments, ctypes.byref(handle))
    weakref.finalize(owner, _call, f"{kind}Free", handle)
    return handle


def _as_text(parameters: Mapping[str, object]) -> bytes:
    return " ".join(f"{name}={value}" for name, value in parameters.items()).lower().encode()


class Dataset:
    """Rows, with their features put in bins."""

    def __init__(self, x: Floats, y: Floats, weights: Floats, parameters: Mapping[str, object]) -> None:
        self.rows = len(y)
        self.parameters = _as_text(parameters)
        matrix = np.ascontiguousarray(x, np.float32)
        layout = _FLOAT32, *matrix.shape, _ROW_MAJOR
        self.handle = _create(self, "Dataset", "CreateFromMat", matrix, *layout, self.parameters, None)
        for field, values in {b"label": y, b"weight": weights}.items():
            _call("DatasetSetField", self.handle, field, values.astype(np.float32), len(values), _FLOAT32)


class Booster:
    """A forest that grows on all of `data` but the rows `held_out`, which must be in rising order."""

    def __init__(self, data: Dataset, held_out: Ints, *, seed: int) -> None:
        self._data = data  # so that it outlives this
        self._held_out = len(held_out)
        training = self._subset(np.delete(np.arange(data.rows), held_out)) if len(held_out) else data.handle
        self._handle = _create(self, "Booster", "Create", training, data.parameters + b" seed=%d" % seed)
        if len(held_out):
            _call("BoosterAddValidData", self._handle, self._subset(held_out))

    def _subset(self, rows: Ints) -> ctypes.c_void_p:
        data = self._data
        return _create(
            self, "Dataset", "GetSubset", data.handle, rows.astype(np.int32), len(rows), data.parameters
        )

    def grow(self, trees: int) -> None:
        """It adds fewer if nothing is left to split."""
        is_finished = ctypes.c_int()
        for _ in range(trees):
            _call("BoosterUpdateOneIter", self._handle, ctypes.byref(is_finished))

    def held_out_predictions(self) -> Floats:
        predictions = np.empty(self._held_out)
        _call("BoosterGetPredict", self._handle, _VALIDATION, ctypes.byref(ctypes.c_int64()), predictions)
        return predictions

    def as_text(self, trees: int) -> str:
        """The first `trees`, in LightGBM's text format."""
        size = 0
        needed = ctypes.c_int64(1 << 20)
        while needed.value > size:
            size = needed.value
            text = ctypes.create_string_buffer(size)
            sizes = ctypes.c_int64(size), ctypes.byref(needed)
            _call("BoosterSaveModelToString", self._handle, 0, trees, 0, *sizes, text)
        return text.value.decode()
