"""The one table of methods, for `fit`, studies and Python. It imports nothing heavy."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from prequential_cli.errors import InputError, suggestion

if TYPE_CHECKING:
    from prequential_cli.core.learner import Learner, Predictor


class Method(NamedTuple):
    """A way of learning, known by its name."""

    name: str
    learner: Callable[[], "type[Learner]"]
    """Gives the class, which is called with the inputs and, as keywords, any settings."""
    predictor: Callable[[], "type[Predictor]"] | None = None
    """Gives the class of what it concludes, if that has a state to save."""
    settings: tuple[str, ...] = ()
    """The keywords that the class takes."""
    version: str = "1"
    """Raise it with any change to the method's numbers, so that stored results are not reused."""
    library: str | None = None
    """A module whose version also determines those numbers."""


def _adaptive() -> "type[Learner]":
    from prequential_cli.methods.adaptive.learner import AdaptiveLearner

    return AdaptiveLearner


def _adaptive_predictor() -> "type[Predictor]":
    from prequential_cli.methods.adaptive.predictor import AdaptivePredictor

    return AdaptivePredictor


def _paper() -> "type[Learner]":
    from prequential_cli.methods.paper.learner import PaperLearner

    return PaperLearner


def _ensemble_predictor() -> "type[Predictor]":
    from prequential_cli.methods.paper.predictor import EnsemblePredictor

    return EnsemblePredictor


def _comparator(name: str) -> "type[Learner]":
    from prequential_cli.methods.paper.comparators import COMPARATORS

    return COMPARATORS[name]


def _gaussian_process() -> "type[Learner]":
    from prequential_cli.methods.regressors import GaussianProcess

    return GaussianProcess


def _subsets() -> "type[Learner]":
    from prequential_cli.methods.subsets.learner import SubsetsLearner

    return SubsetsLearner


def _subsets_predictor() -> "type[Predictor]":
    from prequential_cli.methods.subsets.predictor import SubsetsPredictor

    return SubsetsPredictor


def _smoothing() -> "type[Learner]":
    from prequential_cli.methods.smoothing.learner import SmoothingLearner

    return SmoothingLearner


_ENSEMBLE = ("domain", "two_valued", "batch_size", "ensemble", "ensemble_size")
_BAYESIAN = (*_ENSEMBLE, "noise_sd", "delta", "key")
_LIST = (*_BAYESIAN, "strategy", "mu", "min_models", "max_models")
_GROWING_LIST = (*_LIST, "tau", "tf", "nu", "signed", "norm", "init", "admit", "residuals", "prune")
_CHAIN = (*_BAYESIAN, "chain_length", "max_models")


def _on_ensemble(name: str, settings: tuple[str, ...], library: str | None = None) -> Method:
    return Method(name, partial(_comparator, name), _ensemble_predictor, settings, library=library)


METHODS = {
    method.name: method
    for method in (
        Method(
            "adaptive",
            _adaptive,
            _adaptive_predictor,
            ("response", "half_life", "timed"),
            version="2",
            library="lightgbm",
        ),
        Method("paper", _paper, _ensemble_predictor, _GROWING_LIST),
        Method("all-subsets", _subsets, _subsets_predictor, ("forced", "max_size", "models", "top")),
        Method("smoothing", _smoothing, _smoothing, ("seasons",)),
        _on_ensemble("best_model", _GROWING_LIST),
        _on_ensemble("median_model", _GROWING_LIST),
        _on_ensemble("stacking", _GROWING_LIST),
        _on_ensemble("fixed_list", _LIST),
        _on_ensemble("mcmc", _CHAIN),
        _on_ensemble("occam", (*_CHAIN, "window")),
        _on_ensemble("aic", _BAYESIAN),
        _on_ensemble("bic", _BAYESIAN),
        _on_ensemble("mdl", _BAYESIAN),
        _on_ensemble("least_squares", (*_ENSEMBLE, "penalty")),
        _on_ensemble("ridge", _ENSEMBLE, library="sklearn"),
        _on_ensemble("lasso", _ENSEMBLE, library="sklearn"),
        Method("gaussian_process", _gaussian_process, settings=("domain",), library="sklearn"),
    )
}


def register(name: str, *, version: str = "1") -> Callable[["type[Learner]"], "type[Learner]"]:
    """A class decorator that makes a learner known to `fit`, studies and Python under `name`."""

    def add(learner: "type[Learner]") -> "type[Learner]":
        METHODS[name] = Method(name, lambda: learner, lambda: learner, version=version)
        return learner

    return add


def method_named(name: str) -> Method:
    if name not in METHODS:
        raise InputError(f"there is no method '{name}'. {suggestion(name, METHODS)}")
    return METHODS[name]
