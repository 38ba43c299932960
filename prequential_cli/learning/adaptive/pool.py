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
    amplitudes,
    evaluate,
    is_polynomial,
    orders,
)

PRODUCT_PRIOR = 0.15
"""Of all products of polynomials, and again of all other products."""
T = dict(gamma=0.5, tune=Tune())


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
        total = np.array([[data.weights @ data.y**2]])
        nothing = cls(
            candidates.pick(np.arange(0)), np.empty(0), np.empty(0), np.empty((0, len(data.y))), total
        )
        return nothing.extended(candidates, data)

    def extended(self, candidates: Candidates, data: Data) -> "Pool":
        design = evaluate(candidates.terms, data.v)
        means = data.centre(design)
        spreads = np.sqrt(np.einsum("ij,ij->i", design, design) / data.weights.sum())
        # Scaling by the spread alone would let a term that the data barely touch take a huge coefficient.
        reach = amplitudes(candidates.terms) / 3
        scales = np.maximum(spreads, reach / 30) ** T["gamma"] * reach ** (1 - T["gamma"])
        design /= scales[:, None]
        old, size = len(self.means), len(self.means) + len(means)
        gram = np.empty((size + 1, size + 1))
        gram[:old, :old], gram[old:size, old:size] = self.gram[:old, :old], design @ design.T
        gram[old:size, :old] = design @ self.design.T
        gram[:old, old:size] = gram[old:size, :old].T
        moments = design @ (data.y * np.sqrt(data.weights))
        gram[size] = gram[:, size] = np.concatenate([self.gram[-1, :old], moments, self.gram[-1, old:]])
        return Pool(
            Candidates.joined([self.candidates, candidates]),
            np.concatenate([self.means, means]),
            np.concatenate([self.scales, scales]),
            np.concatenate([self.design, design]) if old else design,
            gram,
        )

    def pick(self, which: np.ndarray) -> "Pool":
        """The candidates at these positions."""
        columns = np.append(which, len(self.means))
        gram = self.gram[np.ix_(columns, columns)]
        return Pool(
            self.candidates.pick(which), self.means[which], self.scales[which], self.design[which], gram
        )

    def problem(self, data: Data) -> Problem:
        terms = self.candidates.terms
        urns = _kinds(terms), _supports(terms, len(data.v))
        return Problem(self.gram, data.freedom, self.candidates.prior, *urns, T["tune"])


def _kinds(terms: Floats) -> Urn:
    """By shape, with products of polynomials and other products as two more."""
    groups = np.where(orders(terms) > 1, SHAPES + is_polynomial(terms), terms[:, 0, SHAPE].astype(np.int64))
    masses = np.array([FAMILY_PRIOR.get(kind, PRODUCT_PRIOR) for kind in range(SHAPES + 2)])
    return Urn(groups, masses, T["tune"].urn_kind)


def _supports(terms: Floats, inputs: int) -> Urn:
    """By the set of inputs that a term uses."""
    used = np.sort(np.where(terms[:, :, SHAPE] == ONE, 0, terms[:, :, INPUT] + 1), axis=1)
    _, first, groups = np.unique(
        used @ (inputs + 1.0) ** np.arange(3), return_index=True, return_inverse=True
    )
    choices = np.maximum([1, inputs, inputs * (inputs - 1) / 2, inputs * (inputs - 1) * (inputs - 2) / 6], 1)
    return Urn(groups, 1 / choices[orders(terms[first])], T["tune"].urn_support)
