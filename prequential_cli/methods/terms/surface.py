"""The averaged model as a function of the inputs, for arrays and for compiled loops."""

from typing import NamedTuple

import numpy as np

from prequential_cli.arrays import Floats
from prequential_cli.methods.terms.shapes import Scaling, fill_terms
from prequential_cli.methods.terms.smooth import InducingPoints, fill_covariances, squared_distance
from prequential_cli.numerics.compiled import reordering_kernel
from prequential_cli.numerics.elementary import exp


class Features(NamedTuple):
    """Everything that some listed model uses: the constant and the other terms, then the inducing."""

    scaling: Scaling
    terms: Floats
    inducing: InducingPoints

    def design(self, x: Floats, *, spare: int = 0) -> Floats:
        """Laid out (features, rows), with `spare` more rows left for the caller to fill."""
        v = self.scaling.apply(x)
        count = len(self.terms) + self.inducing.centres.shape[1]
        design = np.empty((count + spare, len(x)))
        fill_terms(self.terms, v, design)
        fill_covariances(self.inducing, v, self.scaling.categorical, design[len(self.terms) : count])
        return design


class Surface(NamedTuple):
    features: Features
    coefficients: Floats  # in the units of y


@reordering_kernel
def value_at(surface: Surface, row: Floats) -> float:
    """The prediction for one row of inputs, in the user's units."""
    scaling, terms, inducing = surface.features
    v = np.empty((len(row), 1))
    values = np.zeros(len(surface.coefficients))
    exponents = values[len(terms) :]
    total = 0.0
    for column in range(len(row)):
        v[column, 0] = scaled = (row[column] - scaling.origins[column]) * scaling.gains[
            column
        ] + scaling.offsets[column]
        centres = inducing.centres[column]
        rates = inducing.rates[column]
        for point in range(len(exponents)):
            exponents[point] -= rates[point] * squared_distance(
                scaled, centres[point], scaling.categorical[column]
            )
    for point in range(len(exponents)):
        exponents[point] = exp(exponents[point])
    fill_terms(terms, v, values.reshape((-1, 1)))
    for feature in range(len(values)):
        total += surface.coefficients[feature] * values[feature]
    return total
