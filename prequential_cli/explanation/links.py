"""The scale on which effects add up."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from prequential_cli.arrays import Floats

_LEAST_PROBABILITY = 1e-9
_LEAST_MEAN = 1e-150
_LARGEST_EXPONENT = 700.0


class Link(NamedTuple):
    """`apply` turns means into linear predictors, and `invert` turns them back.

    `gain` is the derivative of the mean by the linear predictor, as a function of the latter.
    """

    name: str
    apply: Callable[[Floats], Floats]
    invert: Callable[[Floats], Floats]
    gain: Callable[[Floats], Floats]


def _log(mean: Floats) -> Floats:
    return np.log(np.maximum(mean, _LEAST_MEAN))


def _exp(linear: Floats) -> Floats:
    return np.exp(np.clip(linear, -_LARGEST_EXPONENT, _LARGEST_EXPONENT))


def _logit(mean: Floats) -> Floats:
    probability = np.clip(mean, _LEAST_PROBABILITY, 1 - _LEAST_PROBABILITY)
    return np.log(probability / (1 - probability))


def _logistic(linear: Floats) -> Floats:
    return 1 / (1 + _exp(-linear))


def _logistic_gain(linear: Floats) -> Floats:
    return np.maximum(_logistic(linear) * _logistic(-linear), _LEAST_PROBABILITY)


LINKS = {
    "identity": Link("identity", np.asarray, np.asarray, np.ones_like),
    "log": Link("log", _log, _exp, _exp),
    "logit": Link("logit", _logit, _logistic, _logistic_gain),
}
