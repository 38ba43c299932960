"""A Gaussian process with a length scale for each input, for dense functions that no few terms express.

Its kernel is Matérn's 5/2 plus a linear one. The evidence on a few hundred rows sets the scales, and the fit to all
the rows goes through inducing points, more of them as the rows grow.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy.linalg import blas, lapack

from prequential_cli.arrays import Floats, Ints
from prequential_cli.core.learner import LARGEST_BATCH
from prequential_cli.core.rows import evenly_spread
from prequential_cli.core.state import State
from prequential_cli.methods.adaptive.additive import Basis
from prequential_cli.methods.adaptive.encoding import Design
from prequential_cli.methods.adaptive.member import Working

TUNING_ROWS = 400
TUNING_STEPS = 20
LENGTH_PRIOR_SD = 1.5
"""Of the log length scales about their mean."""
INDUCING_POINTS = 500
MOST_INDUCING_POINTS = 1600
MOST_ROWS = 40_000
_FARTHEST = 8.0  # SDs


class Kernel(NamedTuple):
    """On the columns that `_features` gives."""

    rates: Floats  # 1 / length scale
    curved: float  # the variance of the Matérn part
    linear: float

    def covariance(self, a: Floats, b: Floats) -> Floats:
        a, b = a * self.rates, b * self.rates
        products = a @ b.T
        return self.curved * _matern(products, a, b)[0] + self.linear * products + 1.0


@dataclass(frozen=True, eq=False)
class Process:
    basis: Basis  # of lines and levels alone
    kernel: Kernel
    points: Floats
    coefficients: Floats
    centre: float

    def mean(self, design: Design) -> Floats:
        x = _features(self.basis, design)
        blocks = [x[start : start + 512] for start in range(0, max(len(x), 1), 512)]
        return self.centre + np.concatenate(
            [self.kernel.covariance(b, self.points) @ self.coefficients for b in blocks]
        )

    def state(self) -> State:
        return {
            "lines": self.basis.lines,
            "levels": self.basis.levels,
            "rates": self.kernel.rates,
            "matern_variance": self.kernel.curved,
            "linear_variance": self.kernel.linear,
            "inducing_points": self.points,
            "coefficients": self.coefficients,
            "centre": self.centre,
        }

    @classmethod
    def from_state(cls, state: State) -> Self:
        basis = Basis(state["lines"], np.empty(0, int), 0, state["levels"])
        kernel = Kernel(state["rates"], float(state["matern_variance"]), float(state["linear_variance"]))
        return cls(basis, kernel, state["inducing_points"], state["coefficients"], float(state["centre"]))


def fit_process(
    design: Design, working: Working, judged: Ints, basis: Basis, *, large: bool = False
) -> tuple[Process, Floats]:
    """The process, and its held-out predictions for the `judged` rows."""
    basis = Basis(basis.lines, np.empty(0, int), 0, basis.levels)
    used = np.union1d(judged, evenly_spread(design.rows, MOST_ROWS))
    x, seen = _features(basis, design.pick(used)), working.pick(used)
    centre, unit, y, weights = seen.standardised()
    known_noise = 1 / (seen.weights.mean() * unit**2) if working.is_noise_known else None
    few = evenly_spread(len(y), TUNING_ROWS)
    kernel, noise = _tuned(x[few], y[few], weights[few], basis.groups, known_noise)

    points = x[evenly_spread(len(y), MOST_INDUCING_POINTS if large else INDUCING_POINTS)]
    prior = kernel.covariance(points, points)
    whitening = _inverse_root(prior + 1e-8 * np.trace(prior) / len(prior) * np.eye(len(prior)))

    def whitened(rows: slice | Ints) -> Floats:
        return blas.dtrmm(1.0, whitening, kernel.covariance(x[rows], points).T, lower=True, overwrite_b=True)

    precision, products = np.eye(len(points)), np.zeros(len(points))
    for start in range(0, len(y), LARGEST_BATCH):
        rows = slice(start, start + LARGEST_BATCH)
        roots = np.sqrt(weights[rows] / noise)
        features = whitened(rows) * roots
        precision += features @ features.T
        products += features @ (roots * y[rows])
    root = _inverse_root(precision)
    projection = root @ products
    places = np.searchsorted(used, judged)
    spread = blas.dtrmm(1.0, root, whitened(places), lower=True, overwrite_b=True)
    leverage = weights[places] / noise * np.einsum("ij,ij->j", spread, spread)
    process = Process(basis, kernel, points, unit * (projection @ root) @ whitening, centre)
    return process, seen.pick(places).held_out(centre + unit * projection @ spread, leverage)


def _features(basis: Basis, design: Design) -> Floats:
    return np.clip(basis.matrix(design.warped)[1:].T, -_FARTHEST, _FARTHEST)


def _matern(products: Floats, a: Floats, b: Floats) -> tuple[Floats, Floats]:
    """The correlation of two sets of scaled rows, and minus twice its derivative by the squared distance."""
    squares = (5 * (a * a).sum(axis=1))[:, None] + 5 * (b * b).sum(axis=1) - 10 * products
    distance = np.sqrt(np.maximum(squares, 0.0, out=squares))
    decay = np.exp(-distance)
    near = (1 + distance) * decay
    return near + squares * decay / 3, near * (5 / 3)


def _inverse_root(matrix: Floats) -> Floats:
    """L⁻¹, where LLᵀ is the positive definite `matrix`."""
    return lapack.dtrtri(lapack.dpotrf(matrix, lower=True)[0], lower=True, overwrite_c=True)[0]


def _tuned(
    x: Floats, y: Floats, weights: Floats, groups: Ints, known_noise: float | None
) -> tuple[Kernel, float]:
    """The kernel and the noise variance of greatest posterior density."""
    from scipy.optimize import minimize

    def loss(logs: Floats) -> tuple[float, Floats]:
        curved, linear, noise = np.exp(logs[:3])
        v = x * np.exp(logs[3:])[groups]
        products = v @ v.T
        correlation, slope = _matern(products, v, v)
        root = _inverse_root(curved * correlation + linear * products + 1.0 + np.diag(noise / weights))
        inverse = root.T @ root
        pull = inverse @ y
        excess = inverse - np.outer(pull, pull)
        pairs = curved * excess * slope
        by_column = np.einsum("ij,ij->j", v, (pairs + linear * excess) @ v) - pairs.sum(axis=0) @ v**2
        by_variance = [
            curved * np.vdot(excess, correlation),
            linear * np.vdot(excess, products),
            noise * np.diag(excess) @ (1 / weights),
        ]
        unusual = (logs[3:] - logs[3:].mean()) / LENGTH_PRIOR_SD
        value = 0.5 * (y @ pull + unusual @ unusual) - np.log(np.diag(root)).sum()
        return value, np.concatenate(
            [np.divide(by_variance, 2), np.bincount(groups, by_column) + unusual / LENGTH_PRIOR_SD]
        )

    count = groups.max() + 1
    noise_range = (np.log(known_noise),) * 2 if known_noise else (-13.0, 0.5)
    start = np.concatenate(
        [[-0.7, -1.5, np.clip(-1.5, *noise_range)], np.full(count, -0.5 * np.log(2 * count))]
    )
    bounds = [(-7, 6), (-9, 4), noise_range, *[(-8, 3)] * count]
    options = {"maxfun": TUNING_STEPS, "ftol": 1e-4}
    logs = minimize(loss, start, jac=True, method="L-BFGS-B", bounds=bounds, options=options).x
    curved, linear, noise = np.exp(logs[:3]).tolist()
    return Kernel(np.exp(logs[3:])[groups], curved, linear), noise
