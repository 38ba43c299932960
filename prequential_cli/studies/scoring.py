"""How far a predictor is from the target, over the whole domain.

A predictor is a vector: its values on the quadrature nodes or, faster, its coefficients on the ensemble.
`errors` maps either to coordinates whose squared length is the domain mean of (f̂ − f)². The map is affine,
so the errors of the mean predictor give the squared bias.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from prequential_cli.arrays import Floats
from prequential_cli.config.fields import KeyProblem
from prequential_cli.errors import InputError
from prequential_cli.methods.paper.ensembles import Ensemble
from prequential_cli.numerics.quadrature import Quadrature, converged_quadrature
from prequential_cli.studies.targets import Target

_NODES_PER_CURVE_POINT = 4


class Scorer(NamedTuple):
    quadrature: Quadrature
    truth: Floats
    ensemble: Ensemble | None  # None if predictors are values on the nodes
    factor: Floats  # Rᵀ, from the QR factorisation of the weighted [design, truth]

    @property
    def width(self) -> int:
        """The length of a predictor."""
        return len(self.truth) if self.ensemble is None else len(self.ensemble) + 1

    @property
    def mean_square(self) -> float:
        return float(self.quadrature.weights @ self.truth**2)

    def errors(self, predictors: Floats) -> Floats:
        if self.ensemble is None:
            return (predictors - self.truth) * np.sqrt(self.quadrature.weights)
        from prequential_cli.studies.tally import affine_rows  # checking a config must not load numba

        return affine_rows(predictors, self.factor)

    def excess(self, predictors: Floats) -> Floats:
        errors = self.errors(predictors)
        return np.square(errors, out=errors).sum(axis=-1)

    def curves(self, predictors: Floats) -> Floats:
        """Values at the points of `truth_curve`."""
        if self.ensemble is None:
            return predictors[..., ::_NODES_PER_CURVE_POINT]
        return predictors @ self.ensemble.design(self.truth_curve()[0]).T

    def truth_curve(self) -> Floats:
        """x and f(x), closer together where f varies fast."""
        return np.stack([self.quadrature.nodes, self.truth])[:, ::_NODES_PER_CURVE_POINT]


@lru_cache(maxsize=16)
def build_scorer(target: Target, ensemble: Ensemble | None) -> Scorer:
    def finite_truth(x: Floats) -> Floats:
        values = target(x)
        if not (np.abs(values) < 1e50).all():
            where = x[~(np.abs(values) < 1e50)][0]
            raise InputError(f"it is not finite, or is beyond 1e50, at x = {where:.4g}.")
        return values

    def of_target(x: Floats) -> Floats:
        return finite_truth(x)[..., None] ** [1, 2]

    def of_both(x: Floats) -> Floats:
        assert ensemble is not None
        # A block of panels at a time, because a large ensemble on all of them would fill the memory.
        # Its last element alone is checked too: in a mean of squares, sines and cosines would cancel.
        squares = (np.square(ensemble.design(part)) for part in np.array_split(x, 1 + x.size // 4096))
        checks = [np.stack([square.mean(axis=-1), square[..., -1]], axis=-1) for square in squares]
        return np.concatenate([of_target(x), np.concatenate(checks)], axis=-1)

    try:
        finite_truth(np.linspace(*target.domain, 1001))
        quadrature = converged_quadrature(of_target, target.domain)
    except InputError as error:
        raise KeyProblem(
            "target", f"{target.expression} is refused on {list(target.domain)}: {error}"
        ) from None
    if ensemble is None:
        return Scorer(quadrature, target(quadrature.nodes), None, np.empty((0, 0)))
    nodes, weights = quadrature = converged_quadrature(of_both, target.domain)
    weighted = np.column_stack([ensemble.design(nodes), target(nodes)]) * np.sqrt(weights)[:, None]
    return Scorer(quadrature, target(nodes), ensemble, np.array(np.linalg.qr(weighted, mode="r")).T.copy())
