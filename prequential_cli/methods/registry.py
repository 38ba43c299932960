"""The one table of methods, for `fit`, studies and Python. It imports nothing heavy, so configs check at once."""

from collections.abc import Callable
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


def _adaptive() -> "type[Learner]":
    from prequential_cli.methods.adaptive.learner import AdaptiveLearner

    return AdaptiveLearner


def _adaptive_predictor() -> "type[Predictor]":
    from prequential_cli.methods.adaptive.predictor import AdaptivePredictor

    return AdaptivePredictor


def _paper() -> "type[Learner]":
    from prequential_cli.methods.paper.learner import PaperLearner

    return PaperLearner


def _paper_predictor() -> "type[Predictor]":
    from prequential_cli.methods.paper.learner import PaperPredictor

    return PaperPredictor


def _subsets() -> "type[Learner]":
    from prequential_cli.methods.subsets.learner import SubsetsLearner

    return SubsetsLearner


def _subsets_predictor() -> "type[Predictor]":
    from prequential_cli.methods.subsets.predictor import SubsetsPredictor

    return SubsetsPredictor


def _smoothing() -> "type[Learner]":
    from prequential_cli.methods.smoothing.learner import SmoothingLearner

    return SmoothingLearner


METHODS = {
    method.name: method
    for method in (
        Method("adaptive", _adaptive, _adaptive_predictor, ("response", "half_life", "timed"), version="2"),
        Method("paper", _paper, _paper_predictor, ("domain", "noise_sd", "ensemble", "tau")),
        Method("all-subsets", _subsets, _subsets_predictor, ("forced", "max_size", "models", "top")),
        Method("smoothing", _smoothing, _smoothing, ("seasons",)),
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
