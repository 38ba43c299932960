"""A Gaussian process with a length scale for each input, for dense functions that no few terms express.

Its kernel is Matérn's 5/2 plus a linear one. The evidence on a few hundred rows sets the scales, and the
fit to all the rows goes through inducing points, more of them as the rows grow.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy.linalg import blas

from prequential_cli.arrays import Floats, Ints
from prequential_cli.core.learner import LARGEST_BATCH
from prequential_cli.core.rows import Rows, evenly_spread
from prequential_cli.core.state import State
from prequential_cli.methods.adaptive.additive import Basis
from prequential_cli.methods.adaptive.encoding import Design
from prequential_cli.methods.adaptive.member import Working
from prequential_cli.numerics.compiled import kernel
from prequential_cli.numerics.elementary import exp
from prequential_cli.numerics.triangular import inverse_root

LENGTH_PRIOR_SD = 1.5
"""Of the log length scales about their mean."""
_FARTHEST = 8.0  # SDs


class Size(NamedTuple):
    rows: int
    tuning_rows: int
    tuning_steps: int
    inducing_points: int


SMALL = Size(rows=16_000, tuning_rows=320, tuning_steps=16, inducing_points=320)
LARGE = Size(rows=64_000, tuning_rows=800, tuning_steps=10, inducing_points=1500)


class Kernel(NamedTuple):
    """On the columns that `_features` gives."""

    rates: Floats  # 1 / length scale
    curved: float  # the variance of the Matérn part
    linear: float
    noise: float = 0.0  # of a row of average weight

    def covariance(self, a: Floats, b: Floats) -> Floats:
        a = a * self.rates
        b = b * self.rates
        products = a @ b.T
        _to_covariances(products, _squares(a), _squares(b), self.curved, self.linear)
        return products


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
        tuned = Kernel(state["rates"], float(state["matern_variance"]), float(state["linear_variance"]))
        return cls(basis, tuned, state["inducing_points"], state["coefficients"], float(state["centre"]))


def fit_process(
    design: Design, working: Working, judged: Ints, basis: Basis, *, start: Kernel | None = None
) -> tuple[Process, Floats]:
    """The process, and its held-out predictions for the `judged` rows. From a `start`, it is a large one."""
    size = LARGE if start else SMALL
    basis = Basis(basis.lines, np.empty(0, int), 0, basis.levels)
    used = np.union1d(judged, evenly_spread(design.rows, size.rows))
    x = _features(basis, design.pick(used))
    seen = working.pick(used)
    centre, unit, y, weights = seen.standardised()
    known_noise = 1 / (seen.weights.mean() * unit**2) if working.is_noise_known else None
    few = evenly_spread(len(y), size.tuning_rows)
    groups = np.append(basis.groups, basis.inputs + np.arange(design.scores.shape[1]))
    tuned = _tuned(Rows(x, y, weights).pick(few), groups, known_noise, start, size.tuning_steps)
    noise = tuned.noise

    points = x[evenly_spread(len(y), size.inducing_points)]
    prior = tuned.covariance(points, points)
    whitening = inverse_root(prior + 1e-8 * np.trace(prior) / len(prior) * np.eye(len(prior)))

    def whitened(rows: slice | Ints) -> Floats:
        return blas.dtrmm(1.0, whitening, tuned.covariance(x[rows], points).T, lower=True, overwrite_b=True)

    precision = np.eye(len(points))
    products = np.zeros(len(points))
    for first in range(0, len(y), LARGEST_BATCH):
        rows = slice(first, first + LARGEST_BATCH)
        roots = np.sqrt(weights[rows] / noise)
        features = whitened(rows) * roots
        precision += features @ features.T
        products += features @ (roots * y[rows])
    root = inverse_root(precision)
    projection = root @ products
    places = np.searchsorted(used, judged)
    spread = blas.dtrmm(1.0, root, whitened(places), lower=True, overwrite_b=True)
    leverage = weights[places] / noise * np.einsum("ij,ij->j", spread, spread)
    process = Process(basis, tuned, points, unit * (projection @ root) @ whitening, centre)
    return process, seen.pick(places).held_out(centre + unit * projection @ spread, leverage)


def _features(basis: Basis, design: Design) -> Floats:
    return np.clip(np.hstack([basis.matrix(design.warped)[1:].T, design.scores]), -_FARTHEST, _FARTHEST)


def _squares(x: Floats) -> Floats:
    return np.einsum("ij,ij->i", x, x)


@kernel
def _to_covariances(products: Floats, left: Floats, right: Floats, curved: float, linear: float) -> None:
    """Overwrite the inner products of scaled rows, whose squared lengths are `left` and `right`."""
    for row in range(len(left)):
        values = products[row]
        for column in range(len(right)):
            square = 5 * max(left[row] + right[column] - 2 * values[column], 0.0)
            distance = math.sqrt(square)
            values[column] = (
                curved * (1 + distance + square / 3) * exp(-distance) + linear * values[column] + 1
            )


def _tuned(rows: Rows, groups: Ints, known_noise: float | None, start: Kernel | None, steps: int) -> Kernel:
    """The kernel of greatest posterior density."""
    from scipy.optimize import minimize

    x, y, weights = rows

    def loss(logs: Floats) -> tuple[float, Floats]:
        curved, linear, noise = np.exp(logs[:3])
        v = x * np.exp(logs[3:])[groups]
        products = v @ v.T
        covariance = products.copy()
        _to_covariances(covariance, _squares(v), _squares(v), curved, linear)
        matern = covariance - linear * products - 1
        distance = np.sqrt(5 * np.maximum(np.add.outer(_squares(v), _squares(v)) - 2 * products, 0.0))
        root = inverse_root(covariance + np.diag(noise / weights))
        inverse = root.T @ root
        pull = inverse @ y
        excess = inverse - np.outer(pull, pull)
        pairs = excess * matern * (5 + 5 * distance) / (3 + distance * (3 + distance))
        by_column = np.einsum("ij,ij->j", v, (pairs + linear * excess) @ v) - pairs.sum(axis=0) @ v**2
        by_variance = [
            np.vdot(excess, matern),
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
    start = start or Kernel(np.full(len(groups), (2 * count) ** -0.5), curved=0.5, linear=0.2, noise=0.2)
    rates = start.rates[np.unique(groups, return_index=True)[1]]
    logs = np.log([start.curved, start.linear, known_noise or start.noise, *rates])
    bounds = [(-7, 6), (-9, 4), noise_range, *[(-8, 3)] * count]
    options = {"maxfun": steps, "ftol": 1e-4}
    logs = minimize(loss, logs, jac=True, method="L-BFGS-B", bounds=bounds, options=options).x
    curved, linear, noise = np.exp(logs[:3]).tolist()
    return Kernel(np.exp(logs[3:])[groups], curved, linear, noise)
