"""The average over a model list, and how it takes in more rows until the list is next chosen.

The list's mixture is summarised by its mean and covariance, which holds the uncertainty over models too.
Later rows update that summary as they would a Bayesian linear model's prior.
"""

from typing import NamedTuple

import numpy as np

from prequential_cli.arrays import Floats
from prequential_cli.core.inputs import Input
from prequential_cli.core.learner import Term
from prequential_cli.methods.terms.cholesky import add_multiple
from prequential_cli.methods.terms.summary import Summary, Usage
from prequential_cli.methods.terms.surface import Features, Surface
from prequential_cli.numerics.compiled import kernel
from prequential_cli.numerics.covariance import DOUBT_OUTSIDE


class Posterior(NamedTuple):
    """y = centre + unit · (coefficients · features + noise)."""

    features: Features
    centre: float
    unit: float
    coefficients: Floats
    root: Floats  # the coefficients' covariance is variance · rootᵀ root
    variance: float  # of the noise
    freedom: float
    usage: Usage

    @property
    def noise_sd(self) -> float:
        return abs(self.unit) * self.variance**0.5

    def mean(self, x: Floats) -> Floats:
        blocks = np.array_split(x, 1 + len(x) // 4096)
        return self.centre + self.unit * np.concatenate(
            [self.coefficients @ self.features.design(b) for b in blocks]
        )

    def mean_and_sd(self, x: Floats) -> tuple[Floats, Floats]:
        design = self.features.design(x)
        spread = self.root @ design
        variance = self.variance * (1 + np.einsum("ij,ij->j", spread, spread)) + self._doubt(x)
        return self.centre + self.unit * (self.coefficients @ design), abs(self.unit) * np.sqrt(variance)

    def _doubt(self, x: Floats) -> Floats:
        """Outside the data no model on the list need hold, however well they agree."""
        scaling = self.features.scaling
        v = scaling.apply(x)
        beyond = np.maximum(np.abs(v) - 1, 0)
        beyond[scaling.categorical] = v[scaling.categorical] < 0
        constant = scaling.gains == 0
        beyond[constant] = ~np.isclose(x[:, constant], scaling.origins[constant], rtol=1e-14, atol=0).T
        return DOUBT_OUTSIDE**2 * np.einsum("ij,ij->j", beyond, beyond)

    def surface(self) -> Surface:
        coefficients = self.unit * self.coefficients
        coefficients[0] += self.centre
        return Surface(self.features, coefficients)

    def terms(self, inputs: list[Input]) -> list[Term]:
        return Summary(self.surface(), self.noise_sd * self.root, self.usage, inputs).terms()

    def residual_design(self, x: Floats, y: Floats) -> Floats:
        """The features and, last, the residual. Their products are the moments that `given` takes."""
        design = self.features.design(x, spare=1)
        design[-1] = (y - self.centre) / self.unit - self.coefficients @ design[:-1]
        return design

    def given(self, moments: Floats, *, retained: float = 1.0) -> "Posterior":
        """After more rows. Under forgetting, what was known before counts for the share `retained`."""
        precision = self.root @ moments[:-1, :-1] @ self.root.T
        # Where large coefficients cancel, rounding can leave that product short of positive definite.
        rounding = (
            1e-14 * len(self.root) ** 0.5 * (np.abs(self.root) @ np.sqrt(np.abs(np.diag(moments)[:-1]))) ** 2
        )
        precision[np.diag_indices_from(precision)] += retained + rounding
        root = _solve_lower(np.linalg.cholesky(precision), np.ascontiguousarray(self.root))
        projection = root @ moments[:-1, -1]
        earlier = max(retained * (self.freedom - 2), 1.0)
        squares = earlier * self.variance + max(moments[-1, -1] - projection @ projection, 0.0)
        rows = earlier + moments[0, 0]
        return self._replace(
            coefficients=self.coefficients + projection @ root,
            root=root,
            variance=squares / rows,
            freedom=rows + 2,
        )


@kernel
def _solve_lower(lower: Floats, right: Floats) -> Floats:
    """SciPy has this too, but its BLAS threads and NumPy's hold each other up."""
    solution = right.copy()
    for row in range(len(lower)):
        for earlier in range(row):
            add_multiple(solution[row], -lower[row, earlier], solution[earlier])
        for column in range(solution.shape[1]):
            solution[row, column] /= lower[row, row]
    return solution
