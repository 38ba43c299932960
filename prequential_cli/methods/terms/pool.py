"""The rows that a search sees, and the candidate terms with their Gram matrix."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from prequential_cli.arrays import Flags, Floats, Ints
from prequential_cli.core.rows import evenly_spread
from prequential_cli.methods.terms.chain import LINEAR_KIND, NOISE_FLOOR, Problem, Urn
from prequential_cli.methods.terms.dictionary import FAMILY_PRIOR, PRODUCT_PRIOR, Candidates
from prequential_cli.methods.terms.shapes import (
    INPUT,
    LEVEL,
    MOST_FACTORS,
    ONE,
    SHAPE,
    SHAPES,
    amplitudes,
    evaluate,
    is_linear,
    is_polynomial,
    orders,
)
from prequential_cli.numerics.compiled import kernel

TEMPERING = 0.88
"""The evidence counts this share of the rows: no model is exactly right, and chains move more freely."""
KNOWN_NOISE_ROWS = 20
"""A known noise variance enters as a prior worth this many times the rows."""

COLLINEAR = 1e-9
"""A candidate is passed over if the model leaves less than this of its square, for each row."""

RARE_LEVEL = 4.5
"""A level with fewer rows, among hundreds, gets a term only on overwhelming evidence."""

BLOCK = 1024
"""Rows at a time: a whole design would be slow to allocate."""


class Data(NamedTuple):
    v: Floats  # scaled inputs, (inputs, rows)
    y: Floats  # with weighted mean 0 and variance 1
    weights: Floats
    categorical: Flags
    noise_variance: float | None = None  # of a row of weight 1, where it is known
    shrinkage: float = 1.0  # divides the prior SD of every term's coefficient

    @property
    def degrees_of_freedom(self) -> int:
        return max(round(self.weights.sum()) - 1, 1)

    def pick(self, rows: Ints) -> "Data":
        """These rows, with y centred again."""
        y = self.y[rows]
        weights = self.weights[rows]
        return self._replace(v=self.v[:, rows], y=y - np.average(y, weights=weights), weights=weights)

    def showing_every_kind(self, count: int) -> Ints | slice:
        """About `count` rows, among which are each input's extremes and each level."""
        if len(self.y) <= count:
            return slice(None)
        levels = [np.unique(codes, return_index=True)[1] for codes in self.v[self.categorical]]
        extremes = [self.v.argmin(axis=1), self.v.argmax(axis=1)]
        return np.unique(np.concatenate([evenly_spread(len(self.y), count), *extremes, *levels]))

    def blocks(self, terms: Floats) -> Iterator[tuple[slice, Floats]]:
        """Some rows, and on them the terms and then y, all times the root of each row's weight."""
        with_y = np.concatenate([terms, np.zeros((1, MOST_FACTORS, 4))])
        for start in range(0, len(self.y), BLOCK):
            rows = slice(start, start + BLOCK)
            design = evaluate(with_y, self.v[:, rows].copy())
            design[-1] = self.y[rows]
            if (self.weights[rows] != 1).any():
                design *= np.sqrt(self.weights[rows])
            yield rows, design

    def residual(self, terms: Floats, coefficients: Floats) -> Floats:
        """About its own mean, and weighted like the designs."""
        combination = np.append(-coefficients, 1.0)
        roots = np.sqrt(self.weights)
        residual = np.concatenate([combination @ design for _, design in self.blocks(terms)])
        return residual - roots * (residual @ roots / self.weights.sum())


class Pool(NamedTuple):
    candidates: Candidates
    means: Floats
    scales: Floats
    gram: Floats  # of the terms, centred and divided by `scales`, and last of y

    @classmethod
    def empty(cls, data: Data) -> "Pool":
        return cls(Candidates.joined([]), np.empty(0), np.empty(0), np.array([[data.weights @ data.y**2]]))

    def extended(self, new: Candidates, data: Data) -> "Pool":
        old = len(self.means)
        total = data.weights.sum()
        products = np.empty((0, 0))
        sums = np.zeros(len(new.prior) + 1)
        for rows, design in data.blocks(np.concatenate([self.candidates.terms, new.terms])):
            fresh = design[old:]
            if len(data.y) < BLOCK:  # on few rows, NumPy's symmetric product is slower than the general one
                products = fresh.copy() @ design.T
            else:
                block = np.hstack([fresh @ design[:old].T, fresh @ fresh.T])
                products = np.add(products, block, out=block) if rows.start else block
            sums += fresh @ np.sqrt(data.weights[rows])
        means = np.concatenate([self.means, sums[:-1] / total, [0.0]])
        spreads = np.sqrt(np.maximum(np.diagonal(products, old)[:-1] / total - means[old:-1] ** 2, 0.0))
        new, scales = _allow_for_gaps(new, spreads, total)
        scales = np.concatenate([self.scales, data.shrinkage * scales, [1.0]])
        standardise(products, means[old:] * total, scales[old:], means, scales)
        gram = np.empty((len(means), len(means)))
        gram[:old, :old] = self.gram[:-1, :-1]
        gram[:old, old:] = products[:, :old].T
        gram[old:] = products
        return Pool(Candidates.joined([self.candidates, new]), means[:-1], scales[:-1], gram)

    def pick(self, which: Ints) -> "Pool":
        """The candidates at these positions."""
        columns = np.append(which, len(self.means))
        gram = self.gram.take(columns, axis=0).take(columns, axis=1)
        return Pool(self.candidates.pick(which), self.means[which], self.scales[which], gram)

    def problem(self, data: Data) -> Problem:
        terms = self.candidates.terms
        kinds = _kinds(terms)
        supports = _supports(terms, len(data.v))
        runs = np.flatnonzero(
            np.diff(supports.groups * len(kinds.masses) + kinds.groups, prepend=-1, append=-1)
        )
        lines = int(np.count_nonzero(kinds.groups == LINEAR_KIND))
        rows = data.degrees_of_freedom
        prior_rows = 0 if data.noise_variance is None else KNOWN_NOISE_ROWS * rows
        return Problem(
            gram=self.gram,
            degrees_of_freedom=round(TEMPERING * (rows + prior_rows)),
            least_squares=NOISE_FLOOR * rows + prior_rows * (data.noise_variance or 0.0),
            least_novelty=COLLINEAR * rows,
            prior=self.candidates.prior,
            kinds=kinds,
            supports=supports,
            runs=runs,
            lines=lines,
        )


def _allow_for_gaps(new: Candidates, spreads: Floats, rows: float) -> tuple[Candidates, Floats]:
    """Priors and scales that keep a curve that the rows barely touch from taking a huge coefficient.

    It would fit those rows with its tail, and then leap in the gap beside them.
    """
    reach = amplitudes(new.terms) / 3
    touched = np.minimum(rows * (spreads / reach) ** 2 / 9, 1.0) ** 2 + 1e-9
    prior = new.prior * np.where(is_polynomial(new.terms), 1.0, touched)
    has_level = (new.terms[:, :, SHAPE] == LEVEL).any(axis=1)
    prior[has_level & (rows * spreads**2 < min(RARE_LEVEL, rows / 100))] *= 1e-30
    return Candidates(new.terms, prior), np.maximum(spreads, reach / 30) ** 0.25 * reach**0.75


@kernel
def standardise(products: Floats, sums: Floats, row_scales: Floats, means: Floats, scales: Floats) -> None:
    """Turn raw sums of products into those of centred and scaled columns, in place."""
    reciprocals = np.empty(len(scales))
    for column in range(len(scales)):
        reciprocals[column] = 1.0 / scales[column]
    for row in range(len(products)):
        total = sums[row]
        reciprocal = 1.0 / row_scales[row]
        for column in range(len(scales)):
            products[row, column] = (products[row, column] - total * means[column]) * (
                reciprocal * reciprocals[column]
            )


def _kinds(terms: Floats) -> Urn:
    """By shape, but for linear terms, products of polynomials, and other products."""
    groups = np.where(orders(terms) > 1, SHAPES + is_polynomial(terms), terms[:, 0, SHAPE].astype(np.int64))
    groups[is_linear(terms)] = LINEAR_KIND
    masses = np.array([FAMILY_PRIOR.get(kind, PRODUCT_PRIOR) for kind in range(SHAPES + 2)])
    return Urn.of(groups, masses, concentration=1.0)


def _supports(terms: Floats, inputs: int) -> Urn:
    """By the set of inputs that a term uses."""
    shapes = terms[:, :, SHAPE]
    used = np.sort(np.where(shapes == ONE, 0, terms[:, :, INPUT] + 1), axis=1)
    _, first, groups = np.unique(
        used @ (inputs + 1.0) ** np.arange(3), return_index=True, return_inverse=True
    )
    choices = np.array([max(math.comb(inputs, order), 1) for order in range(MOST_FACTORS + 1)])
    return Urn.of(groups, 1 / choices[np.count_nonzero(used[first], axis=1)], concentration=8.0)
