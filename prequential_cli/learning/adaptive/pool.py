"""The rows that a search sees, and the candidate terms with their Gram matrix."""

from typing import NamedTuple

import numpy as np

from prequential_cli.arrays import Floats
from prequential_cli.learning.adaptive.dictionary import FAMILY_PRIOR, Candidates
from prequential_cli.learning.adaptive.sampler import Problem, Tune, Urn
from prequential_cli.learning.adaptive.terms import (
    INPUT,
    ONE,
    SHAPE,
    SHAPES,
    OUTLIER,
    A,
    amplitudes,
    is_linear,
    evaluate,
    is_polynomial,
    orders,
)

PRODUCT_PRIOR = 0.15
"""Of all products of polynomials, and again of all other products."""
T = dict(gamma=0.5, prod=0.15, tune=Tune())


class Data(NamedTuple):
    v: Floats  # scaled inputs, (inputs, rows)
    y: Floats  # with weighted mean 0 and variance 1
    weights: Floats

    @property
    def freedom(self) -> int:
        return max(round(self.weights.sum()) - 1, 1)

    def centre(self, design: Floats) -> Floats:
        """Centre and weight a design in place, so that plain products give the Gram matrix. Returns its means."""
        means = design @ self.weights / self.weights.sum()
        design -= means[:, None]
        if self.weights[0] != 1:
            design *= np.sqrt(self.weights)
        return means


class Pool(NamedTuple):
    candidates: Candidates
    means: Floats
    scales: Floats
    design: Floats  # centred, weighted and divided by `scales`
    gram: Floats  # of `design` and, last, y

    @classmethod
    def of(cls, candidates: Candidates, data: Data) -> "Pool":
        terms = candidates.terms
        design = evaluate(np.concatenate([terms, np.zeros((1, *terms.shape[1:]))]), data.v)
        outliers = np.flatnonzero(terms[:, 0, SHAPE] == OUTLIER)
        design[outliers, terms[outliers, 0, A].astype(int)], design[-1] = 1.0, data.y
        means = data.centre(design)[:-1]
        spreads = np.sqrt(np.einsum("ij,ij->i", design, design)[:-1] / data.weights.sum())
        # Scaling by the spread alone would let a term that the data barely touch take a huge coefficient.
        reach = amplitudes(terms) / 3
        scales = np.maximum(spreads, reach / 30) ** T["gamma"] * reach ** (1 - T["gamma"])
        design[:-1] /= scales[:, None]
        # With few rows, NumPy's symmetric product spends longer mirroring than multiplying.
        gram = design @ (design.copy() if len(data.y) < 200 else design).T
        return cls(candidates, means, scales, design[:-1], gram)

    def joined(self, other: "Pool") -> "Pool":
        old = len(self.means)
        gram = np.empty((old + len(other.gram),) * 2)
        gram[:old, :old], gram[old:, old:] = self.gram[:-1, :-1], other.gram
        gram[old:-1, :old], gram[-1, :old] = other.design @ self.design.T, self.gram[-1, :-1]
        gram[:old, old:] = gram[old:, :old].T
        means, scales, design = (np.concatenate(pair) for pair in zip(self[1:4], other[1:4], strict=True))
        return Pool(Candidates.joined([self.candidates, other.candidates]), means, scales, design, gram)

    def pick(self, which: np.ndarray) -> "Pool":
        """The candidates at these positions."""
        columns = np.append(which, len(self.means))
        gram = self.gram[np.ix_(columns, columns)]
        return Pool(
            self.candidates.pick(which), self.means[which], self.scales[which], self.design[which], gram
        )

    def problem(self, data: Data) -> Problem:
        terms = self.candidates.terms
        kinds, supports = _kinds(terms), _supports(terms, len(data.v))
        runs = np.flatnonzero(np.diff(supports.groups * len(kinds.masses) + kinds.groups, prepend=-1, append=-1))
        lines = np.count_nonzero(kinds.groups == 0)
        return Problem(self.gram, data.freedom, self.candidates.prior, kinds, supports, runs, int(lines), T["tune"])


def _kinds(terms: Floats) -> Urn:
    """By shape, but for linear terms, products of polynomials, and other products."""
    groups = np.where(orders(terms) > 1, SHAPES + is_polynomial(terms), terms[:, 0, SHAPE].astype(np.int64))
    groups[is_linear(terms)] = 0
    masses = np.array([FAMILY_PRIOR.get(kind, T["prod"]) + 1e-9 for kind in range(SHAPES + 2)])
    return Urn(groups, masses, T["tune"].urn_kind)


def _supports(terms: Floats, inputs: int) -> Urn:
    """By the set of inputs that a term uses."""
    used = np.sort(np.where(terms[:, :, SHAPE] == ONE, 0, terms[:, :, INPUT] + 1), axis=1)
    used[terms[:, 0, SHAPE] == OUTLIER] = 0
    _, first, groups = np.unique(
        used @ (inputs + 1.0) ** np.arange(3), return_index=True, return_inverse=True
    )
    choices = np.maximum([1, inputs, inputs * (inputs - 1) / 2, inputs * (inputs - 1) * (inputs - 2) / 6], 1)
    return Urn(groups, 1 / choices[np.count_nonzero(used[first], axis=1)], T["tune"].urn_support)
