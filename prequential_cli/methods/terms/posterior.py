"""The average over a model list, and how it takes in more rows until the list is next chosen.

The list's mixture is summarised by its mean and covariance, which holds the uncertainty over models too.
Later rows update that summary as they would a Bayesian linear model's prior.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from prequential_cli.arrays import Floats
from prequential_cli.core.forecast import StudentT
from prequential_cli.core.inputs import Input
from prequential_cli.core.learner import LARGEST_BATCH, Predictor
from prequential_cli.core.rows import Rows
from prequential_cli.core.shapes import Product
from prequential_cli.core.state import State
from prequential_cli.methods.terms.features import Features
from prequential_cli.methods.terms.shapes import Scaling, uses_inputs
from prequential_cli.methods.terms.smooth import InducingPoints
from prequential_cli.methods.terms.summary import Usage, probable_shapes
from prequential_cli.numerics.compiled import kernel
from prequential_cli.numerics.covariance import EXTRAPOLATION_SD
from prequential_cli.numerics.vectors import add_multiple


@dataclass(frozen=True, eq=False)
class Posterior(Predictor):
    """y = centre + unit · (coefficients · features + noise)."""

    features: Features
    centre: float
    unit: float
    coefficients: Floats
    root: Floats  # the coefficients' covariance is variance · rootᵀ root
    variance: float  # of the noise
    degrees_of_freedom: float
    usage: Usage
    inputs: list[Input]

    @property
    def noise_sd(self) -> float:
        return abs(self.unit) * self.variance**0.5

    def mean(self, x: Floats) -> Floats:
        fitted = [self.coefficients @ self.features.design(block) for block in _blocks(x)]
        return self.centre + self.unit * np.concatenate(fitted)

    def mean_and_leverage(self, x: Floats) -> tuple[Floats, Floats]:
        """The leverage is the variance of the mean, relative to that of the noise."""
        fitted = []
        leverage = []
        for block in _blocks(x):
            design = self.features.design(block)
            spread = self.root @ design
            fitted.append(self.coefficients @ design)
            leverage.append(np.einsum("ij,ij->j", spread, spread))
        return self.centre + self.unit * np.concatenate(fitted), np.concatenate(leverage)

    def predict(self, x: Floats) -> StudentT:
        mean, leverage = self.mean_and_leverage(x)
        beyond = self.features.scaling.squared_distances_outside(x)
        # Outside the data no model on the list need hold, however well they agree.
        variance = self.variance * (1 + leverage) + EXTRAPOLATION_SD**2 * beyond
        return StudentT(mean, abs(self.unit) * np.sqrt(variance), self.degrees_of_freedom, beyond > 0)

    def draws(self, x: Floats, count: int) -> Floats:
        noise = np.random.default_rng(0).standard_normal((count, len(self.root)))
        drawn = self.coefficients + self.variance**0.5 * noise @ self.root
        return self.centre + self.unit * np.hstack(
            [drawn @ self.features.design(block) for block in _blocks(x)]
        )

    def inclusion(self) -> Floats:
        uses = uses_inputs(self.features.terms, np.arange(float(len(self.inputs))))
        return (self.usage.members.astype(float) @ uses > 0).mean(axis=0)

    def shapes(self) -> list[Product]:
        return probable_shapes(self.features.terms, self.usage, self.features.scaling)

    def given(self, rows: Rows, *, retained: float = 1.0) -> "Posterior":
        """After more rows. Under forgetting, what was known before counts for the share `retained`."""
        moments = self._moments(rows)
        precision = self.root @ moments[:-1, :-1] @ self.root.T
        # Where large coefficients cancel, rounding can leave that product short of positive definite.
        sizes = np.abs(self.root) @ np.sqrt(np.diag(moments)[:-1])
        precision[np.diag_indices_from(precision)] += retained + 1e-14 * len(self.root) ** 0.5 * sizes**2
        root = _solve_lower(np.linalg.cholesky(precision), np.ascontiguousarray(self.root))
        projection = root @ moments[:-1, -1]
        earlier = max(retained * (self.degrees_of_freedom - 2), 1.0)
        squares = earlier * self.variance + max(moments[-1, -1] - projection @ projection, 0.0)
        count = earlier + moments[0, 0]
        return replace(
            self,
            coefficients=self.coefficients + projection @ root,
            root=root,
            variance=squares / count,
            degrees_of_freedom=count + 2,
        )

    def compact(self) -> "Posterior":
        """The same posterior with a root no taller than it is wide, which is quicker to use."""
        if len(self.root) <= len(self.coefficients):
            return self
        return replace(self, root=np.asarray(np.linalg.qr(self.root, mode="r")))

    def _moments(self, rows: Rows) -> Floats:
        """The weighted sums of products of the features and, last, the residual."""
        moments = np.zeros((len(self.coefficients) + 1,) * 2)
        for start in range(0, len(rows.y), LARGEST_BATCH):
            x, y, weights = rows.pick(slice(start, start + LARGEST_BATCH))
            design = self.features.design(x, spare=1)
            design[-1] = (y - self.centre) / self.unit - self.coefficients @ design[:-1]
            design *= np.sqrt(weights)
            moments += design @ design.T
        return moments

    def state(self) -> State:
        scaling, terms, inducing = self.features
        return {
            "origins": scaling.origins,
            "gains": scaling.gains,
            "offsets": scaling.offsets,
            "terms": terms,
            "inducing_points": inducing.centres,
            "inducing_rates": inducing.rates,
            "centre": self.centre,
            "unit": self.unit,
            "coefficients": self.coefficients,
            "covariance_root": self.root,
            "noise_variance": self.variance,
            "degrees_of_freedom": self.degrees_of_freedom,
            "members": self.usage.members,
            "smooth_share": self.usage.smooth,
        }

    @classmethod
    def from_state(cls, state: State, inputs: list[Input]) -> Self:
        categorical = np.array([column.categorical for column in inputs], bool)
        scaling = Scaling(state["origins"], state["gains"], state["offsets"], categorical)
        inducing = InducingPoints(state["inducing_points"], state["inducing_rates"])
        return cls(
            features=Features(scaling, state["terms"], inducing),
            centre=float(state["centre"]),
            unit=float(state["unit"]),
            coefficients=state["coefficients"],
            root=state["covariance_root"],
            variance=float(state["noise_variance"]),
            degrees_of_freedom=float(state["degrees_of_freedom"]),
            usage=Usage(state["members"], float(state["smooth_share"])),
            inputs=inputs,
        )


def _blocks(x: Floats) -> list[Floats]:
    return [x[start : start + LARGEST_BATCH] for start in range(0, max(len(x), 1), LARGEST_BATCH)]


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
