"""The averaged model as a function of the inputs, for arrays and for compiled loops."""

from typing import NamedTuple

import numpy as np

from prequential_cli.arrays import Floats
from prequential_cli.compiled import kernel
from prequential_cli.learning.adaptive.smooth import Bumps, bump_exponents
from prequential_cli.learning.adaptive.terms import Scaling, evaluate


class Features(NamedTuple):
    """Everything that some model on the list uses: the terms, of which the first is the constant, then bumps."""

    scaling: Scaling
    terms: Floats
    bumps: Bumps

    def design(self, x: Floats) -> Floats:
        """Laid out (features, rows)."""
        v = self.scaling.apply(x)
        design = evaluate(self.terms, v)
        if len(self.bumps.centres):
            return np.concatenate([design, self.bumps.values(v, self.scaling.categorical)])
        return design


class Surface(NamedTuple):
    features: Features
    coefficients: Floats  # in the units of y


@kernel
def value_at(surface: Surface, row: Floats) -> float:
    """The prediction for one row of inputs, in the user's units."""
    scaling, terms, bumps = surface.features
    v = np.empty((len(row), 1))
    for column in range(len(row)):
        v[column, 0] = (row[column] - scaling.centres[column]) * scaling.gains[column]
    values, exponents, total = evaluate(terms, v), bump_exponents(bumps, v, scaling.categorical), 0.0
    for term in range(len(terms)):
        total += surface.coefficients[term] * values[term, 0]
    for bump in range(len(exponents)):
        total += surface.coefficients[len(terms) + bump] * np.exp(exponents[bump, 0])
    return total
