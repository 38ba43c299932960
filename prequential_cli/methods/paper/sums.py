"""Sums of the rows, which are all that a linear model needs, and the prior that they and the user settle."""

import math
from typing import NamedTuple

import numpy as np

from prequential_cli.arrays import Floats, Ints
from prequential_cli.numerics.compiled import leaf_kernel

NOISE_ROUNDS = 3
"""How often an unknown σ is estimated from the fit, and the fit made again."""
LEAST_RIDGE = 1e-10  # as a share of a term's square; a smaller one would be lost to rounding
_LEAST_VARIANCE = 1e-14  # as a share of mean(y²); a smaller one would be rounding error


class Sums(NamedTuple):
    """Of a design X whose column 0 is the constant, and of y."""

    gram: Floats  # XᵀX
    squares: Floats  # its diagonal
    moment: Floats  # Xᵀy
    y_square: Floats  # yᵀy, as an array of one number

    @classmethod
    def of(cls, design: Floats, y: Floats) -> "Sums":
        gram = design.T @ design
        return cls(gram, gram.diagonal().copy(), y @ design, np.array([y @ y]))

    @classmethod
    def zeros(cls, columns: int) -> "Sums":
        return cls(np.zeros((columns, columns)), np.zeros(columns), np.zeros(columns), np.zeros(1))

    def including(self, design: Floats, y: Floats) -> "Sums":
        return Sums._make(map(np.add, self, Sums.of(design, y)))

    @property
    def rows(self) -> int:
        return int(self.squares[0].round())

    @property
    def y_variance(self) -> float:
        return float(self.y_square[0] / self.rows - (self.moment[0] / self.rows) ** 2)


@leaf_kernel
def add_rows(sums: Sums, design: Floats, y: Floats) -> None:
    """Add to all but the Gram matrix. A run needs few of its rows, which `update_gram` fills."""
    for point, value in enumerate(y):
        sums.y_square[0] += value * value
        for column in range(design.shape[1]):
            entry = design[point, column]
            sums.moment[column] += entry * value
            sums.squares[column] += entry * entry


@leaf_kernel
def update_gram(gram: Floats, design: Floats, row: int, points_added: Ints) -> None:
    """Bring one row up to all the points of `design`. `points_added` says how many each row has."""
    if points_added[row] == 0:
        for column in range(design.shape[1]):
            gram[row, column] = 0.0
    for point in range(points_added[row], len(design)):
        entry = design[point, row]
        for column in range(design.shape[1]):
            gram[row, column] += entry * design[point, column]
    points_added[row] = len(design)


@leaf_kernel
def residual_products(sums: Sums, coefficients: Floats, products: Floats) -> float:
    """For the residual r of these coefficients, put Xᵀr in `products` and return rᵀr."""
    for column in range(len(products)):
        products[column] = sums.moment[column]
    for row, coefficient in enumerate(coefficients):
        if coefficient != 0.0:
            for column in range(len(products)):
                products[column] -= coefficient * sums.gram[row, column]
    square = sums.y_square[0]
    for row, coefficient in enumerate(coefficients):
        square -= coefficient * (sums.moment[row] + products[row])
    return square


class Known(NamedTuple):
    """What the method is told. What is NaN, it estimates from the rows."""

    variance: float  # σ²
    delta: float  # the coefficients' prior precision

    def degrees_of_freedom(self, rows: int) -> float:
        """Of its forecasts, which are Student's t if σ is estimated."""
        return max(rows - 1, 3) if math.isnan(self.variance) else math.inf


class Prior(NamedTuple):
    variance: float  # σ²
    ridge: float  # σ²δ


@leaf_kernel
def first_prior(known: Known, sums: Sums) -> Prior:
    """An unknown σ² starts as the variance of y."""
    rows = sums.squares[0]
    return _prior(known, sums, (sums.y_square[0] - sums.moment[0] ** 2 / rows) / max(rows - 1, 1))


@leaf_kernel
def revised_prior(known: Known, sums: Sums, last: Prior, residual_square: float, size: float) -> Prior:
    """With σ² from the residuals of a fit of `size` terms, if that leaves a degree of freedom."""
    degrees_of_freedom = sums.squares[0] - 1 - size
    return _prior(
        known, sums, residual_square / degrees_of_freedom if degrees_of_freedom > 0.5 else last.variance
    )


@leaf_kernel
def _prior(known: Known, sums: Sums, estimate: float) -> Prior:
    """An unknown δ is 1 / mean(y²), so that the units of y do not matter."""
    mean_square = sums.y_square[0] / sums.squares[0]
    variance = known.variance
    if math.isnan(variance):
        variance = max(estimate, _LEAST_VARIANCE * mean_square, 1e-200)
    if math.isnan(known.delta):
        return Prior(variance, variance / max(mean_square, variance))
    return Prior(variance, variance * known.delta)
