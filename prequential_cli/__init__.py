"""Prequential (predict, then learn) model-list selection."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

if TYPE_CHECKING:
    from prequential_cli.errors import InputError

# Imported on first use, so that the command line starts without numba or scikit-learn.
_HOMES = {
    "InputError": "errors",
    "PrequentialRegressor": "estimator",
    "average_models": "learning.subsets",
    "lipschitz_index": "dynamics.lipschitz",
    "load_results": "studies.results",
    "run_study": "studies.runner",
}
__all__ = ["InputError"]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
