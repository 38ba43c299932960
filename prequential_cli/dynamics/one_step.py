"""The prequential one-step error of a flexible model: a second measure of a lag space, beside its index.

The model is Bayesian regression on four groups of features: linear, quadratic, bumps in each regressor, and
a Gaussian kernel in all of them. The evidence sets how far each group is shrunk, and the kernel is turned
towards the directions in which the fit bends (as in Radhakrishnan and others' recursive feature machines),
so that a lag which acts only linearly, or not at all, costs little.
"""

from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import lapack

from prequential_cli.arrays import Floats, Ints
from prequential_cli.core.forecast import Forecast, StudentT
from prequential_cli.core.learner import Learner
from prequential_cli.core.progressive import predict_then_learn
from prequential_cli.core.rows import Rows
from prequential_cli.methods.terms.smooth import covariances, nystrom_basis
from prequential_cli.numerics.triangular import inverse_root

_BUMPS = 8
_INDUCING_POINTS = 100
_MOST_CURVED = 12  # regressors, past which the quadratic and bump groups would be too large
_TURNS = 2
_BLOCKS = 6
_LEAST_RIDGE = 1e-7


def one_step_error(regressors: Floats, output: Floats) -> float:
    """The RMSE on the last three quarters of the rows, each block predicted from the rows before it.

    The signals are standardised. The shrinkage and the kernel's shape are set once, from all the rows.
    """
    fixed, sizes = _fixed_features(regressors)
    ridges = np.array([0.01, 1.0, 1.0, 1.0])
    stretched = regressors
    for turn in range(_TURNS + 1):
        kernel = _Kernel(stretched)
        design = np.hstack([fixed, kernel.features])
        groups = np.repeat(np.arange(4), [*sizes, len(kernel.centres)])
        ridges, weights = _shrink(design, output, groups, ridges)
        if turn < _TURNS:
            stretched = kernel.turned(weights[fixed.shape[1] :])
    parts = slice(sizes[0]), slice(None)  # on few rows the linear part alone may do better
    return min(_prequential_error(design[:, part], output, ridges[groups][part]) for part in parts)


def rough_error(regressors: Floats, output: Floats) -> float:
    """A guess at the same, many times cheaper: a polynomial's RMSE by generalised cross-validation."""
    linear, products = _polynomials(regressors)
    errors = []
    for design in (linear, np.hstack([linear, products, regressors * regressors * regressors])):
        rows, size = design.shape
        gram = design.T @ design
        weights = lapack.dposv(gram + 1e-9 * np.trace(gram) / size * np.eye(size), design.T @ output)[1]
        errors.append(np.std(output - design @ weights) / (1 - size / rows) if size < rows / 2 else np.inf)
    return float(min(errors))


def _curved(regressors: Floats) -> Floats:
    size = regressors.shape[1]
    return (
        regressors if size <= _MOST_CURVED else regressors[:, np.arange(_MOST_CURVED) * size // _MOST_CURVED]
    )


def _polynomials(regressors: Floats) -> tuple[Floats, Floats]:
    curved = _curved(regressors)
    products = np.hstack([curved[:, [first]] * curved[:, first:] for first in range(curved.shape[1])])
    return np.column_stack([np.ones(len(curved)), regressors]), products


def _fixed_features(regressors: Floats) -> tuple[Floats, list[int]]:
    curved = _curved(regressors)
    low = curved.min(axis=0)
    width = np.ptp(curved, axis=0)
    steps = (curved - low) * ((_BUMPS - 1) / np.where(width > 0, width, 1.0))
    bumps = np.exp(-0.5 * (steps[:, :, None] - np.arange(_BUMPS)) ** 2).reshape(len(curved), -1)
    groups = [*_polynomials(regressors), bumps]
    return np.hstack(groups), [group.shape[1] for group in groups]


class _Kernel:
    """Nyström features of a Gaussian kernel whose width is the spread of the points."""

    def __init__(self, points: Floats) -> None:
        points = points - points.mean(axis=0)
        self.points = points / (np.sqrt(np.sum(points**2) / len(points)) or 1.0)
        sites = np.linspace(0, len(points) - 1, min(_INDUCING_POINTS, len(points) // 3 + 1)).astype(int)
        numeric = np.zeros(points.shape[1], bool)
        inducing, self.whitening = nystrom_basis(
            np.full(len(numeric), 0.5), self.points[sites].T.copy(), numeric
        )
        self.centres = inducing.centres.T
        self.similarities = covariances(inducing, self.points.T.copy(), numeric).T
        self.features = self.similarities @ self.whitening.T

    def turned(self, weights: Floats) -> Floats:
        """The points, stretched where the gradient of this fit varies and shrunk where it does not."""
        pulls = self.similarities * (weights @ self.whitening)
        gradients = pulls @ self.centres - pulls.sum(axis=1, keepdims=True) * self.points
        gradients -= gradients.mean(axis=0)
        variances, directions = np.linalg.eigh(gradients.T @ gradients)
        return self.points @ (directions * np.maximum(variances, 0) ** 0.25)


def _shrink(design: Floats, output: Floats, groups: Ints, ridges: Floats) -> tuple[Floats, Floats]:
    """Better ridges for the groups, by MacKay's updates, and the last fit's weights."""
    gram = design.T @ design
    moment = design.T @ output
    least = _LEAST_RIDGE + 1e-13 * np.trace(gram)  # keeps the matrix definite after rounding
    for _ in range(2):
        each = np.maximum(ridges, least)[groups]
        root = inverse_root(gram + np.diag(each))
        weights = root.T @ (root @ moment)
        noise = (np.sum((output - design @ weights) ** 2) + each @ weights**2) / len(output)
        determined = np.bincount(groups, 1 - each * np.sum(root**2, axis=0))
        ridges = np.clip(determined * noise / (np.bincount(groups, weights**2) + 1e-30), least, 1e7)
    return ridges, weights


class _Ridge(Learner):
    """Ridge regression. It keeps only its sums of products, and makes no claim about its errors."""

    def __init__(self, ridges: Floats) -> None:
        super().__init__([])
        self.gram = np.diag(ridges)
        self.moment = np.zeros(len(ridges))
        self.count = 0

    @property
    def rows(self) -> int:
        return self.count

    def learn(self, x: ArrayLike, y: ArrayLike, weights: ArrayLike | None = None) -> None:
        design = np.asarray(x)
        self.gram += design.T @ design
        self.moment += design.T @ y
        self.count += len(design)

    def predict(self, x: Floats) -> Forecast:
        return StudentT(x @ lapack.dposv(self.gram, self.moment)[1], np.full(len(x), np.nan))


def _prequential_error(design: Floats, output: Floats, ridges: Floats) -> float:
    edges = np.linspace(len(output) // 4, len(output), _BLOCKS + 1).astype(int)
    rows = Rows(design, output, np.ones(len(output)))
    blocks = predict_then_learn(_Ridge(ridges), rows, (slice(*ends) for ends in pairwise(edges)))
    errors = np.concatenate([output[block] - predictor.mean(design[block]) for block, predictor in blocks])
    return float(np.sqrt(np.mean(errors**2)))
