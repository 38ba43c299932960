"""The methods that a study can compare, and the settings on which each depends.

This table imports no numerical library, so that a config is checked at once.
"""

import hashlib
import inspect
import sys
from collections.abc import Callable
from functools import partial
from importlib import import_module
from typing import Any, NamedTuple

_ENSEMBLE = ("ensemble", "ensemble_size")
_LIST = (*_ENSEMBLE, "as", "mu", "min_models", "max_models", "delta")
_EVOLVING_LIST = (*_LIST, "tau", "tf", "nu", "signed", "norm", "init", "admit", "residuals")


class Method(NamedTuple):
    """`fit(cell, batches)` gives `Fits`. Cells collapse over the settings that are not in `settings`.

    Raise `version` with any change to a method's numbers, so that stored results are not reused.
    """

    name: str
    fit: Callable[..., Any]
    settings: tuple[str, ...] = ()
    version: str = "1"
    library: str | None = None  # a package whose version also determines the numbers
    threaded: bool = False  # runs free of the GIL, and so needs no worker processes

    def full_version(self) -> str:
        if self.library is None:
            return self.version
        from importlib.metadata import version

        return f"{self.version}, {self.library} {version(self.library)}"


def _call(home: str, *arguments: Any) -> Any:
    module, function = home.split(".")
    return getattr(import_module(f"{__package__}.{module}"), function)(*arguments)


def _method(home: str, *settings: str, **facts: Any) -> Method:
    """The method that the function `module.name` of this package computes."""
    return Method(home.partition(".")[2], partial(_call, home), settings, **facts)


METHODS = {
    method.name: method
    for method in (
        _method("evolving.paper", *_EVOLVING_LIST, threaded=True),
        _method("regressors.adaptive"),
        _method("comparators.fixed_list", *_LIST),
        _method("comparators.best_model", *_EVOLVING_LIST),
        _method("comparators.median_model", *_EVOLVING_LIST),
        _method("comparators.stacking", *_EVOLVING_LIST),
        _method("comparators.aic", *_ENSEMBLE, "delta"),
        _method("comparators.bic", *_ENSEMBLE, "delta"),
        _method("comparators.mdl", *_ENSEMBLE, "delta"),
        _method("comparators.least_squares", *_ENSEMBLE, "penalty", threaded=True),
        _method("regressors.ridge", *_ENSEMBLE, library="scikit-learn"),
        _method("regressors.lasso", *_ENSEMBLE, library="scikit-learn"),
        _method("regressors.gaussian_process", library="scikit-learn"),
    )
}


def as_method(given: Any) -> Method:
    """A method from its name, a scikit-learn regressor, or a function (x, y, new_x) -> predictions."""
    if isinstance(given, str):
        return METHODS[given]
    is_regressor = hasattr(given, "fit")
    name = getattr(given, "__name__", None) or " ".join(repr(given).split())
    fit = partial(_call, "regressors.users_regressor" if is_regressor else "regressors.users_function", given)
    return Method(name, fit, version=_fingerprint(given), library="scikit-learn" if is_regressor else None)


def _fingerprint(given: Any) -> str:
    """Changes with the code of a user's method, its parameters, and the values that it closes over."""
    import cloudpickle

    definition = getattr(given, "func", given)
    definition = definition if inspect.isroutine(definition) else type(definition)
    is_in_script = definition.__module__ == "__main__"  # whose other lines, such as the runs, may change
    try:
        code = inspect.getsource(definition if is_in_script else sys.modules[definition.__module__]).encode()
    except (OSError, TypeError, KeyError):
        code = cloudpickle.dumps(definition)
    state = (definition.__qualname__, given.get_params()) if hasattr(given, "get_params") else given
    return hashlib.sha256(code + cloudpickle.dumps(state)).hexdigest()[:16]
