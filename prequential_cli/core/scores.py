"""How good a set of predictions was."""

from typing import NamedTuple

import numpy as np

from prequential_cli.arrays import Floats


class Score(NamedTuple):
    """Over the `rows` that have both a prediction and an actual value. NaN if there are none."""

    rows: int
    rmse: float
    mae: float


def score(actual: Floats, prediction: Floats, weights: Floats | None = None) -> Score:
    errors = np.abs(actual - prediction)
    known = ~np.isnan(errors)
    errors = errors[known]
    if not errors.size:
        return Score(0, np.nan, np.nan)
    weights = None if weights is None else weights[known]
    scale = errors.max() or 1.0  # keeps the squares in range
    rmse = scale * np.sqrt(np.average((errors / scale) ** 2, weights=weights))
    return Score(errors.size, float(rmse), float(np.average(errors, weights=weights)))


def are_probabilities(actual: Floats, prediction: Floats) -> bool:
    """Whether the predictions are probabilities of outcomes that are 0 or 1, of which both occur."""
    return bool(((prediction >= 0) & (prediction <= 1)).all()) and np.unique(actual).tolist() == [0, 1]


def log_loss(actual: Floats, probability: Floats, weights: Floats | None = None) -> float:
    """Minus the mean log of the probability that was given to what happened."""
    given = np.where(actual == 1, probability, 1 - probability)
    return float(-np.average(np.log(np.maximum(given, 1e-15)), weights=weights))


def coverage(actual: Floats, lower: Floats, upper: Floats) -> float:
    """The share of actual values inside their intervals."""
    rows = np.count_nonzero(~np.isnan(actual + lower))
    return np.count_nonzero((lower <= actual) & (actual <= upper)) / rows if rows else np.nan
