"""How good a set of predictions was."""

from typing import NamedTuple

import numpy as np

from prequential_cli.arrays import Floats


class Score(NamedTuple):
    """Over the `rows` that have both a prediction and an actual value. NaN if there are none."""

    rows: int
    rmse: float
    mae: float


def score(actual: Floats, prediction: Floats) -> Score:
    errors = np.abs(actual - prediction)
    errors = errors[~np.isnan(errors)]
    if not errors.size:
        return Score(0, np.nan, np.nan)
    scale = errors.max() or 1.0  # keeps the squares in range
    return Score(errors.size, float(scale * np.sqrt(np.mean((errors / scale) ** 2))), float(errors.mean()))


def coverage(actual: Floats, lower: Floats, upper: Floats) -> float:
    """The share of actual values inside their intervals."""
    rows = np.count_nonzero(~np.isnan(actual + lower))
    return np.count_nonzero((lower <= actual) & (actual <= upper)) / rows if rows else np.nan
