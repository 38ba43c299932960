"""The shape of the noise: its skew and its tails, learned from held-out residuals."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.special import ndtr, stdtrit

from prequential_cli.arrays import Floats, Ints
from prequential_cli.core.forecast import student_log_density

KNOTS = np.array([-3.2, -2.5, -1.9, -1.3, -0.65, 0.0, 0.65, 1.3, 1.9, 2.5, 3.2])
"""Normal scores at which the residuals' quantiles are held. Between and beyond them the map is straight."""
PRIOR_ROWS = 25
"""A stretch between knots keeps the slope of a t distribution until it holds about this many residuals."""
DEGREES_OF_FREEDOM = np.array([2.5, 3.0, 4.0, 5.5, 8.0, 13.0, 30.0, 1e3])
HUBER_LIMIT = 3.0
"""In units of a t distribution's scale, for the heaviest tails."""
_WIDTHS = np.diff(KNOTS)
_SCORES = np.linspace(-5, 5, 201)
_SCORE_WEIGHTS = np.exp(-0.5 * _SCORES**2) / np.exp(-0.5 * _SCORES**2).sum()


@dataclass(frozen=True, eq=False)
class Shape:
    """A standardised residual is T(Z), with Z standard normal and T rising and piecewise linear."""

    values: Floats  # of T at the knots

    @classmethod
    def of(cls, residuals: Floats, weights: Floats) -> Self:
        """With the residuals' own mean, so that a heavy tail counts in a prediction."""
        order = np.argsort(residuals)
        residuals = residuals[order]
        weights = weights[order]
        rows = weights.sum()
        degrees_of_freedom, scale = _student_fit(residuals, weights)
        # With few rows the scale itself is uncertain, which thickens the tails further.
        degrees_of_freedom = 1 / (1 / degrees_of_freedom + 1 / max(rows - 1, 2))
        expected = scale * np.diff(stdtrit(degrees_of_freedom, ndtr(KNOTS)))
        levels = (np.cumsum(weights) - weights / 2 + 0.5) / (rows + 1)
        observed = np.diff(np.interp(ndtr(KNOTS), levels, residuals))
        counts = rows * np.diff(ndtr(KNOTS))
        rises = (counts * observed + PRIOR_ROWS * expected) / (counts + PRIOR_ROWS)
        values = np.append(0.0, np.cumsum(rises))
        return cls(values - cls(values).mean + np.average(residuals, weights=weights))

    @cached_property
    def slopes(self) -> Floats:
        return np.diff(self.values) / _WIDTHS

    @cached_property
    def mean(self) -> float:
        return float(_SCORE_WEIGHTS @ self.at(_SCORES))

    @cached_property
    def sd(self) -> float:
        return float(np.sqrt(_SCORE_WEIGHTS @ (self.at(_SCORES) - self.mean) ** 2))

    def at(self, scores: Floats) -> Floats:
        stretch = np.searchsorted(KNOTS[1:-1], scores)
        return self.values[stretch] + self.slopes[stretch] * (scores - KNOTS[stretch])

    def scores_and_slopes(self, residuals: Floats) -> tuple[Floats, Floats]:
        stretch = np.searchsorted(self.values[1:-1], residuals)
        slopes = self.slopes[stretch]
        return KNOTS[stretch] + (residuals - self.values[stretch]) / slopes, slopes


def huber_weights(residuals: Floats, weights: Floats, *, among: Ints | slice = slice(None)) -> Floats:
    """1, but for residuals far out. The heavier the tails `among` some rows, the sooner that begins."""
    degrees_of_freedom, scale = _student_fit(residuals[among], weights[among])
    limit = HUBER_LIMIT * scale * (1 + min(degrees_of_freedom, 30) / 10)
    return limit / np.maximum(np.abs(residuals - np.median(residuals[among])), limit)


def _student_fit(residuals: Floats, weights: Floats) -> tuple[float, float]:
    """The degrees of freedom and the scale of the t distribution that fits best, about the median."""
    squares = (residuals - np.median(residuals)) ** 2
    floor = 1e-6 * np.average(residuals**2, weights=weights) + 1e-24
    shares = weights / weights.sum()
    candidates = DEGREES_OF_FREEDOM[:, None]
    variances = np.full(candidates.shape, (shares @ np.sqrt(squares)) ** 2 + floor)
    for _ in range(5):
        trust = (candidates + 1) / (candidates + squares / variances)
        variances = ((trust * squares) @ shares / (trust @ shares))[:, None] + floor
    scales = np.sqrt(variances[:, 0])
    fits = [
        weights @ (student_log_density(np.sqrt(squares) / scale, count) - np.log(scale)) - 6 / count
        for count, scale in zip(DEGREES_OF_FREEDOM, scales, strict=True)
    ]
    best = np.argmax(fits)
    return float(DEGREES_OF_FREEDOM[best]), float(scales[best])
