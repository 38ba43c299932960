"""The candidate terms from which every search starts, and how probable each is beforehand."""

import math
from collections import Counter
from itertools import combinations_with_replacement
from typing import NamedTuple

import numpy as np

from prequential_cli.arrays import Flags, Floats
from prequential_cli.methods.terms import shapes
from prequential_cli.methods.terms.curves import Axis, curves
from prequential_cli.methods.terms.shapes import single_terms

FAMILY_PRIOR = {
    shapes.ONE: 0.2,
    shapes.POLYNOMIAL: 0.1,
    shapes.WAVE: 0.2,
    shapes.BUMP: 0.08,
    shapes.LORENTZ: 0.06,
    shapes.PEAK: 0.04,
    shapes.HINGE: 0.08,
    shapes.VEE: 0.05,
    shapes.STEP: 0.08,
    shapes.SIGMOID: 0.08,
    shapes.LOGARITHM: 0.03,
    shapes.EXPONENTIAL: 0.05,
    shapes.LEVEL: 0.5,
}
"""The prior mass of each shape. ONE stands for the plain linear terms."""
PRODUCT_PRIOR = 0.1
MOST_LEVELS = 300
MOST_CURVED_INPUTS = 24
MOST_MONOMIALS = 140


class Candidates(NamedTuple):
    terms: Floats
    prior: Floats

    @classmethod
    def joined(cls, parts: "list[Candidates]") -> "Candidates":
        nothing = np.empty((0, shapes.MOST_FACTORS, 4)), np.empty(0)
        return cls(*map(np.concatenate, zip(nothing, *parts, strict=True)))

    def pick(self, which: np.ndarray) -> "Candidates":
        return Candidates(self.terms[which], self.prior[which])

    def apart_from(self, terms: Floats) -> "Candidates":
        """Without repeats, of each other or of `terms`."""
        seen = {term.tobytes() for term in terms}
        fresh = np.zeros(len(self.prior), bool)
        for position, term in enumerate(self.terms):
            fresh[position] = term.tobytes() not in seen
            seen.add(term.tobytes())
        return self.pick(fresh)


class Dictionary:
    """The candidates for one set of rows. The more inputs there are, the fewer knots each gets."""

    def __init__(self, v: Floats, y: Floats, categorical: Flags, *, knots: int) -> None:
        self.inputs = len(v)
        self.axes = [Axis(j, values) for j, values in enumerate(v) if not categorical[j] and values.any()]
        self.levels = [_level_terms(j, values) for j, values in enumerate(v) if categorical[j]]
        self.curved = _most_promising(self.axes, v, y)
        self.resolution = int(np.clip(knots // max(len(self.curved), 1), 4, 32))

    def polynomials(self) -> Candidates:
        """Lines, categories and powers, with all the products of degree 2, and of 3, if those are few."""
        line = np.array([FAMILY_PRIOR[shapes.ONE]])
        lines = [Candidates(single_terms(axis.column, shapes.POLYNOMIAL, 1.0), line) for axis in self.axes]
        powers = []
        for axis in self.curved:
            degrees = np.arange(2.0, min(len(axis.distinct), 4 + self.resolution // 6))
            powers.append(_family(axis, shapes.POLYNOMIAL, degrees, 0.0, degrees**-2))
        return Candidates.joined([self._shared([*lines, *self.levels, *powers]), self._monomials()])

    def curves(self) -> Candidates:
        return self._shared(
            [_family(axis, *family) for axis in self.curved for family in curves(axis, self.resolution)]
        )

    def factors(self) -> Candidates:
        """The few shapes from which products are first built. Each input's priors add up to about 1."""
        commonest = [Candidates(each.terms[:12], 2 * each.prior[:12]) for each in self.levels]
        return Candidates.joined([*map(_coarse_factors, self.curved), *commonest])

    def _shared(self, parts: list[Candidates]) -> Candidates:
        """With the prior divided among the inputs."""
        terms, prior = Candidates.joined(parts)
        return Candidates(terms, prior / self.inputs)

    def _monomials(self) -> Candidates:
        columns = [axis.column for axis in self.curved]
        found = []
        for degree in (2, 3):
            if math.comb(len(columns) + degree - 1, degree) <= MOST_MONOMIALS:
                found += [
                    Counter(each)
                    for each in combinations_with_replacement(columns, degree)
                    if each[0] != each[-1]
                ]
        terms = np.zeros((len(found), shapes.MOST_FACTORS, 4))
        for term, powers in zip(terms, found, strict=True):
            term[: len(powers)] = [(column, shapes.POLYNOMIAL, power, 0) for column, power in powers.items()]
        return Candidates(terms, product_prior(terms, self.inputs))


def product_prior(terms: Floats, inputs: int) -> Floats:
    pair = 1 / max(math.comb(inputs, 2), 1)
    triple = 0.3 / max(math.comb(inputs, 3), 1)
    return PRODUCT_PRIOR * np.where(shapes.orders(terms) == 2, pair, triple) * factor_prior(terms)


def factor_prior(terms: Floats) -> Floats:
    """Of the shapes in a product, given its inputs."""
    shape = terms[:, :, shapes.SHAPE]
    degree = terms[:, :, shapes.A]
    each = np.where(shape == shapes.ONE, 1.0, np.where(shape == shapes.LEVEL, 0.3, 0.08))
    polynomials = shape == shapes.POLYNOMIAL
    each[polynomials] = 0.6 / degree[polynomials] ** 2
    return each.prod(axis=1)


def _most_promising(axes: list[Axis], v: Floats, y: Floats) -> list[Axis]:
    """The inputs that get more than a line: all of a few, or of many those along which y varies most."""
    if len(axes) <= MOST_CURVED_INPUTS:
        return axes
    values = v[[axis.column for axis in axes]]
    scores = np.zeros(len(axes))
    for _ in ("line", "parabola"):
        values -= values.mean(axis=1, keepdims=True)
        scores += (values @ y) ** 2 / ((values**2).sum(axis=1) + 1e-9)
        values **= 2
    return [axes[j] for j in np.sort(np.argsort(-scores, kind="stable")[:MOST_CURVED_INPUTS])]


def _family(axis: Axis, shape: int, a: Floats, b: Floats | float, weights: Floats) -> Candidates:
    return Candidates(single_terms(axis.column, shape, a, b), FAMILY_PRIOR[shape] * weights / weights.sum())


def _level_terms(column: int, codes: Floats) -> Candidates:
    """An indicator for each of the commonest categories; one is enough if there are two."""
    levels, counts = np.unique(codes, return_counts=True)
    levels = levels[1:] if len(levels) <= 2 else levels[np.argsort(-counts, kind="stable")[:MOST_LEVELS]]
    prior = np.full(len(levels), FAMILY_PRIOR[shapes.LEVEL]) / len(levels)
    return Candidates(single_terms(column, shapes.LEVEL, levels), prior)


def _coarse_factors(axis: Axis) -> Candidates:
    line = single_terms(axis.column, shapes.POLYNOMIAL, 1.0)
    if len(axis.distinct) < 3:
        return Candidates(line, np.ones(1))
    knots = axis.at(np.array([0.25, 0.5, 0.75]))
    width = 0.15 * np.ptp(knots) + 1e-4
    terms = [
        line,
        single_terms(axis.column, shapes.POLYNOMIAL, 2.0),
        single_terms(axis.column, shapes.HINGE, np.tile(knots, 2), np.repeat([1.0, -1.0], 3)),
        single_terms(axis.column, shapes.SIGMOID, knots[1], np.array([width, -width])),
    ]
    return Candidates(np.concatenate(terms), np.array([0.5, 0.1, *[0.05] * 8]))
