"""An additive model: a line and a smooth curve for each number, and an effect for each level.

The evidence sets how far each is shrunk (MacKay, 1992). It is quick, so it also pilots the other members, and
models the noise.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from prequential_cli.arrays import Flags, Floats, Ints
from prequential_cli.core.learner import LARGEST_BATCH
from prequential_cli.core.state import State
from prequential_cli.methods.adaptive.encoding import Design
from prequential_cli.methods.adaptive.member import Working
from prequential_cli.numerics.triangular import inverse_root

LINE, CURVE, LEVEL = range(3)
STEPS = 6
MOST_WAVES = 7
WAVE_BUDGET = 140
"""Shared among the inputs that get curves."""
ROUGHNESS = 1.5
"""A curve's kth wave has a prior SD of k to minus this power."""
POOLING = np.array([1.0, 0.2, 1.0])
"""For lines, curves and levels: in degrees of freedom, how far each variance is drawn to that of its kind."""
CROWDING = 8.0
"""With fewer rows than this for each variance, pooling soon makes them all one, as in ridge regression."""


@dataclass(frozen=True, eq=False)
class Basis:
    """The constant, the lines, the curves and then the levels, on standardised columns."""

    lines: Ints  # columns
    curves: Ints
    waves: int  # in each curve
    levels: Floats  # a row for each indicator: its column and its code

    @classmethod
    def of(cls, v: Floats, categorical: Flags, *, waves: int = MOST_WAVES) -> Self:
        low, high = v.min(axis=0), v.max(axis=0)
        is_number = ~categorical & (low < high)
        curves = np.flatnonzero(is_number & ((v > low) & (v < high)).any(axis=0))
        labels = np.flatnonzero(categorical & (low < high))
        levels = [(column, code) for column in labels for code in np.unique(v[:, column])]
        waves = min(waves, WAVE_BUDGET // max(len(curves), 1))
        return cls(np.flatnonzero(is_number), curves, waves, np.array(levels).reshape(-1, 2))

    @cached_property
    def groups(self) -> Ints:
        """For each function but the constant, the number of its variance."""
        curves = len(self.lines) + np.tile(np.arange(len(self.curves)), self.waves)
        labels = np.unique(self.levels[:, 0], return_inverse=True)[1]
        first_label = len(self.lines) + len(self.curves) * (self.waves > 0)
        return np.concatenate([np.arange(len(self.lines)), curves, first_label + labels])

    @cached_property
    def kinds(self) -> Ints:
        """Of each variance."""
        counts = len(self.lines), len(self.curves) * (self.waves > 0), len(np.unique(self.levels[:, 0]))
        return np.repeat([LINE, CURVE, LEVEL], counts)

    @property
    def inputs(self) -> int:
        """How many columns it uses."""
        return len(self.lines) + len(np.unique(self.levels[:, 0]))

    def matrix(self, v: Floats) -> Floats:
        """Of shape (functions, rows). A curve is a cosine series on an input squashed into (−1, 1)."""
        v = v.T
        blocks = [np.ones((1, v.shape[1])), v[self.lines]]
        numbers = v[self.curves if self.waves else []]
        first = np.sin(np.pi / 2 * numbers / np.sqrt(numbers**2 + 2))
        before = np.ones(first.shape)
        wave = first
        for order in range(1, self.waves + 1):
            blocks.append(wave * order**-ROUGHNESS)
            before, wave = wave, 2 * first * wave - before
        blocks.append(v[self.levels[:, 0].astype(int)] == self.levels[:, 1:])
        return np.concatenate(blocks)


class Moments(NamedTuple):
    """Weighted sums of products of the functions, and of the target less its mean."""

    gram: Floats
    products: Floats
    squares: float
    centre: float

    @classmethod
    def of(cls, matrix: Floats, working: Working, centre: float, *, gram: Floats | None = None) -> Self:
        target = working.target - centre
        weights = working.weights
        if gram is None:
            weighted = matrix * np.sqrt(weights)
            gram = weighted @ weighted.T
        return cls(gram, matrix @ (weights * target), float(weights @ target**2), centre)


@dataclass(frozen=True, eq=False)
class Additive:
    basis: Basis
    coefficients: Floats
    root: Floats  # the coefficients' covariance is noise_variance · rootᵀ root
    noise_variance: float
    variances: Floats  # of each group beforehand, relative to the noise
    log_evidence: float = 0.0  # against the constant alone

    @classmethod
    def constant(cls, value: float) -> Self:
        basis = Basis(np.empty(0, int), np.empty(0, int), 0, np.empty((0, 2)))
        return cls(basis, np.array([value]), np.zeros((1, 1)), 1.0, np.empty(0))

    def mean(self, design: Design) -> Floats:
        return self.at(design.warped)

    def at(self, v: Floats) -> Floats:
        starts = range(0, max(len(v), 1), LARGEST_BATCH)
        return np.concatenate(
            [self.coefficients @ self.basis.matrix(v[at : at + LARGEST_BATCH]) for at in starts]
        )

    def uncertainty(self, matrix: Floats) -> Floats:
        """The variance of the fit, relative to the noise of a row of weight 1."""
        spread = self.root @ matrix
        return np.einsum("ij,ij->j", spread, spread)

    def state(self) -> State:
        return {
            "lines": self.basis.lines,
            "curves": self.basis.curves,
            "waves": self.basis.waves,
            "levels": self.basis.levels,
            "coefficients": self.coefficients,
        }

    @classmethod
    def from_state(cls, state: State) -> Self:
        basis = Basis(state["lines"], state["curves"], int(state["waves"]), state["levels"])
        return cls(basis, state["coefficients"], np.empty((0, 0)), 1.0, np.empty(0))


def solve(
    basis: Basis, moments: Moments, working: Working, *, start: Additive | None = None, steps: int = STEPS
) -> Additive:
    """The posterior after some of MacKay's steps on the variances, from those of `start` if it is given."""
    gram, products, squares, centre = moments
    groups = basis.groups
    kinds = basis.kinds
    total = gram[0, 0]
    # The variances are kept relative to a row of average weight, so that they outlast a change of weights.
    unit = total / working.rows
    variances = start.variances if start else np.full(len(kinds), 1 / max(len(kinds), 4))
    for step in range(steps + 1):
        ridges = unit / variances[groups] + 1e-12 * np.diag(gram)[1:]
        root = inverse_root(gram + np.diag(np.append(1e-9 * total, ridges)))
        projection = root @ products
        coefficients = projection @ root
        unexplained = max(squares - float(projection @ projection), 1e-14 * squares, 1e-300)
        noise = 1.0 if working.is_noise_known else unexplained / max(working.rows - 1, 1)
        if step < steps:
            determined = np.maximum(1 - ridges * np.einsum("ij,ij->j", root, root)[1:], 1e-9)
            sizes = coefficients[1:] ** 2 * unit / noise
            variances = _pooled(
                np.bincount(groups, sizes), np.bincount(groups, determined), kinds, working.rows
            )
    gain = projection[1:] @ projection[1:]
    fit = gain if working.is_noise_known else (working.rows - 1) * np.log1p(gain / unexplained)
    log_evidence = 0.5 * (fit + np.log(ridges).sum()) + np.log(np.diag(root)[1:]).sum()
    coefficients[0] += centre
    return Additive(basis, coefficients, root, noise, variances, float(log_evidence))


def _pooled(sizes: np.ndarray, determined: np.ndarray, kinds: Ints, rows: float) -> Floats:
    typical = (np.bincount(kinds, sizes) / (np.bincount(kinds, determined) + 1e-300))[kinds]
    # A group that the data barely determine says little about its own variance.
    pooling = POOLING[kinds] * (np.bincount(kinds, determined) / np.maximum(np.bincount(kinds), 1))[
        kinds
    ].clip(max=1)
    pooling *= 1 + (CROWDING * len(kinds) / rows) ** 2
    return np.clip((sizes + pooling * typical) / (determined + pooling), 1e-10, 1e10)


def fit_additive(
    design: Design, working: Working, judged: Ints, pilot: Additive, categorical: Flags
) -> tuple[Additive, Floats]:
    """The model from all the rows, and its held-out predictions for the `judged` ones."""
    is_whole = len(judged) == design.rows
    basis = pilot.basis if is_whole else Basis.of(design.warped, categorical)
    centre = working.mean
    blocks = [slice(start, start + LARGEST_BATCH) for start in range(0, design.rows, LARGEST_BATCH)]
    parts = [Moments.of(basis.matrix(design.warped[rows]), working.pick(rows), centre)[:3] for rows in blocks]
    gram, products, squares = (np.sum(each, axis=0) for each in zip(*parts, strict=True))
    moments = Moments(gram, products, squares, centre)
    model = solve(basis, moments, working, start=pilot if is_whole else None)
    matrix = basis.matrix(design.warped[judged])
    seen = working.pick(judged)
    return model, seen.held_out(model.coefficients @ matrix, seen.weights * model.uncertainty(matrix))
