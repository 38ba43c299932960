"""A list of models with each one's fit and weight, and the linear fit that it amounts to."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from prequential_cli.arrays import Floats, Ints
from prequential_cli.methods.paper.average import (
    Average,
    average_directly,
    element_inclusion,
    forecast_variances,
    spread_on_design,
    sum_terms,
)
from prequential_cli.methods.paper.choices import Choice, chosen_model
from prequential_cli.methods.paper.sums import (
    NOISE_ROUNDS,
    Known,
    Prior,
    Sums,
    first_prior,
    residual_products,
    revised_prior,
)
from prequential_cli.numerics.averaging import Models, weighted_sum
from prequential_cli.numerics.covariance import list_covariance

_NO_ROWS = np.empty((0, 0))


class LinearFit(NamedTuple):
    """Coefficients on an ensemble's design, with what their forecasts need."""

    coefficients: Floats
    noise_variance: float
    degrees_of_freedom: float
    columns: Ints  # of the design, on which the next three are
    inclusion: Floats
    centre: Floats
    covariance: Floats
    centre_variance: float  # of the fitted mean at the centre
    basis_size: float = math.nan
    list_size: float = math.nan
    overridden: int = 0  # see ListPlan


class SolvedList(NamedTuple):
    """`weights` are at first the models' posterior probabilities."""

    sums: Sums
    basis: Ints
    prior: Prior
    models: Models
    average: Average
    weights: Floats

    @classmethod
    def of(
        cls, sums: Sums, basis: Ints, models: Models, prior: Prior, design: Floats = _NO_ROWS
    ) -> "SolvedList":
        """Each model is also evaluated at the rows of `design`: see `average.points`."""
        average = Average.empty(len(basis), len(models.sizes), len(design))
        sum_terms(sums, basis, prior, average)
        average_directly(basis, models, prior, design, average)
        return cls(sums, basis, prior, models, average, average.weights)

    def chosen(self, choice: Choice) -> "SolvedList":
        """The list of the one model that is chosen, if any is."""
        if choice == Choice.NONE:
            return self
        model = chosen_model(
            int(choice), self.sums.rows, len(self.basis), self.models, self.prior, self.average
        )
        return SolvedList.of(self.sums, self.basis, model, self.prior)

    def column_inclusion(self) -> Floats:
        inclusion = np.empty(len(self.sums.moment))
        element_inclusion(
            self.models, self.weights, self.basis, inclusion, np.empty(len(inclusion), np.int64)
        )
        return inclusion

    def coefficients(self) -> Floats:
        """Of the weighted mean of the models, on the design."""
        slopes = weighted_sum(self.models, self.average.solutions.coefficients, self.weights, len(self.basis))
        coefficients = np.empty(len(self.sums.moment))
        spread_on_design(slopes, self.basis, self.sums, self.prior, coefficients)
        return coefficients

    def variances(self) -> Floats:
        """Of a new y at each row at which the models were evaluated."""
        variances = np.empty(len(self.average.points.x))
        forecast_variances(self.average.points, self.weights, self.sums.rows, self.prior, variances)
        return variances

    def linear_fit(self, known: Known) -> LinearFit:
        """The mean and covariance of the mixture of the models' posteriors."""
        average = self.average
        variance = self.prior.variance
        covariance = list_covariance(average.gram, average.moment, self.models, self.weights, variance)
        is_element = self.basis[:, 1:].sum(axis=1) == 0
        columns = self.basis[is_element, 0]
        if not is_element.all():
            holds = (self.basis == columns[:, None, None]).any(axis=2)
            covariance = holds @ covariance @ holds.T
        return LinearFit(
            coefficients=self.coefficients(),
            noise_variance=variance,
            degrees_of_freedom=known.degrees_of_freedom(self.sums.rows),
            columns=columns,
            inclusion=np.minimum(self.column_inclusion()[columns], 1.0),
            centre=average.centres[is_element],
            covariance=covariance,
            centre_variance=variance / (self.sums.rows + self.prior.ridge),
            basis_size=len(self.basis),
            list_size=len(self.weights),
        )


def solve_list(solve: Callable[[Prior], SolvedList], known: Known, sums: Sums) -> SolvedList:
    """An unknown σ is estimated from the fit, and the list solved again."""
    solved = solve(first_prior(known, sums))
    for _ in range(NOISE_ROUNDS if math.isnan(known.variance) else 0):
        residual_square = residual_products(sums, solved.coefficients(), np.empty(len(sums.moment)))
        size = float(solved.weights @ solved.models.sizes)
        solved = solve(revised_prior(known, sums, solved.prior, residual_square, size))
    return solved
