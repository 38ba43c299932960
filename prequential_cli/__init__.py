"""Prequential (predict, then learn) model-list selection."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.2.0"

if TYPE_CHECKING:
    from prequential_cli.core.forecast import Forecast, StudentT
    from prequential_cli.core.inputs import Input
    from prequential_cli.core.learner import Learner
    from prequential_cli.core.progressive import progressive
    from prequential_cli.dynamics.lipschitz import lipschitz_index
    from prequential_cli.dynamics.model import DynamicModel, fit_dynamic
    from prequential_cli.errors import InputError
    from prequential_cli.estimator import PrequentialClassifier, PrequentialRegressor
    from prequential_cli.jobs.series.api import forecast
    from prequential_cli.methods.registry import register
    from prequential_cli.methods.subsets.average import average_models
    from prequential_cli.studies.results import load_results
    from prequential_cli.studies.runner import run_study

# Imported on first use, so that the command line starts without numba or scikit-learn.
_HOMES = {
    "DynamicModel": "dynamics.model",
    "Forecast": "core.forecast",
    "Input": "core.inputs",
    "InputError": "errors",
    "Learner": "core.learner",
    "PrequentialClassifier": "estimator",
    "PrequentialRegressor": "estimator",
    "StudentT": "core.forecast",
    "average_models": "methods.subsets.average",
    "fit_dynamic": "dynamics.model",
    "forecast": "jobs.series.api",
    "lipschitz_index": "dynamics.lipschitz",
    "load_results": "studies.results",
    "progressive": "core.progressive",
    "register": "methods.registry",
    "run_study": "studies.runner",
}
__all__ = [
    "DynamicModel",
    "Forecast",
    "Input",
    "InputError",
    "Learner",
    "PrequentialClassifier",
    "PrequentialRegressor",
    "StudentT",
    "average_models",
    "fit_dynamic",
    "forecast",
    "lipschitz_index",
    "load_results",
    "progressive",
    "register",
    "run_study",
]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
