"""The terms of one input from which every search starts, and how probable each is beforehand."""

import math
from collections import Counter
from collections.abc import Iterator
from itertools import combinations_with_replacement
from typing import NamedTuple

import numpy as np

from prequential_cli.arrays import Flags, Floats
from prequential_cli.learning.adaptive import terms as shapes
from prequential_cli.learning.adaptive.terms import single_terms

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
    shapes.OUTLIER: 0.05,
}
FEWEST_FOR_CURVES = 7
"""An input with fewer distinct values gets only low polynomials, hinges and steps."""
MOST_LEVELS = 300
MOST_CURVED_INPUTS = 24
MOST_MONOMIALS = 140
T = dict(bump=0.0, wave=1.0, poly=2.0, warp=0.5, out=64, res=32, budget=64, nl=1.0, third=0.3, pp=0.3, po=0.15, pw=2.5, lw=2.5, bw=1.5, sw=1.3, edge=0.4)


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
        seen, fresh = {term.tobytes() for term in terms}, np.zeros(len(self.prior), bool)
        for position, term in enumerate(self.terms):
            fresh[position] = term.tobytes() not in seen
            seen.add(term.tobytes())
        return self.pick(fresh)


class Axis:
    """One numeric input, with a ruler on [0, 1] that is partly its range and partly its quantiles."""

    def __init__(self, column: int, v: Floats) -> None:
        ordered = np.sort(v)
        self.column = column
        self.distinct = ordered[np.concatenate([[True], np.diff(ordered) > 1e-12])]
        shares = np.linspace(0, 1, 2 + min(len(v) // 25, 31))
        self._values = np.interp(shares * (len(v) - 1), np.arange(len(v)), ordered)
        self._marks = T["warp"] * shares + (1 - T["warp"]) * (self._values + 1) / 2

    def at(self, marks: Floats) -> Floats:
        return np.interp(marks, self._marks, self._values)

    def knots(self, count: int) -> Floats:
        # The small shift keeps knots off evenly spaced data, where rounding would decide their side.
        return self.at((np.arange(count) + 0.5013) / count)

    def scales(self, finest: int, *, ratio: float) -> tuple[Floats, Floats, Floats]:
        """Centres, widths and prior weights of local shapes, from two across the input to `finest`."""
        counts = np.round(finest / ratio ** np.arange(1 + int(np.log(finest / 2.4) / np.log(ratio))))
        count = np.repeat(counts, counts.astype(int))
        marks = (np.concatenate([np.arange(each) for each in counts]) + 0.5) / count
        low, high = np.maximum(marks - 1 / count, 0), np.minimum(marks + 1 / count, 1)
        spacing = np.maximum((self.at(high) - self.at(low)) / (high - low), 1e-4) / count
        return self.at(marks), spacing, count ** (-1.0 - T["bump"]) * (marks * (1 - marks)) ** T["edge"]


class Dictionary:
    """The candidates for one set of rows. The more inputs there are, the fewer knots each gets."""

    def __init__(self, v: Floats, y: Floats, categorical: Flags) -> None:
        self.inputs = len(v)
        self.axes = [Axis(j, values) for j, values in enumerate(v) if not categorical[j] and values.any()]
        self.levels = [_level_terms(j, values) for j, values in enumerate(v) if categorical[j]]
        self.curved = _most_promising(self.axes, v, y)
        self.resolution = int(np.clip(T["budget"] // max(len(self.curved), 1), 4, T["res"]))

    def polynomials(self) -> Candidates:
        """Lines, categories and powers, with all the products of degree 2, and of 3, if those are few."""
        line = np.array([FAMILY_PRIOR[shapes.ONE]])
        lines = [Candidates(single_terms(axis.column, shapes.POLYNOMIAL, 1.0), line) for axis in self.axes]
        powers = []
        for axis in self.curved:
            degrees = np.arange(2.0, min(len(axis.distinct), 4 + self.resolution // 6))
            powers.append(_family(axis, shapes.POLYNOMIAL, degrees, 0.0, degrees ** -T["poly"]))
        return Candidates.joined([self._shared([*lines, *self.levels, *powers]), self._monomials()])

    def curves(self) -> Candidates:
        return self._shared(
            [_family(axis, *family) for axis in self.curved for family in _curves(axis, self.resolution)]
        )

    def factors(self) -> Candidates:
        """The few shapes from which products are first built. Each input's priors add up to about 1."""
        commonest = [Candidates(each.terms[:12], 2 * each.prior[:12]) for each in self.levels]
        return Candidates.joined([*map(_coarse_factors, self.curved), *commonest])

    def _shared(self, parts: list[Candidates]) -> Candidates:
        """With the prior divided among the inputs."""
        terms, prior = Candidates.joined(parts)
        return Candidates(terms, prior * np.where(shapes.is_linear(terms), 1.0, T["nl"]) / self.inputs)

    def _monomials(self) -> Candidates:
        columns, found = [axis.column for axis in self.curved], []
        for degree in (2, 3):
            if math.comb(len(columns) + degree - 1, degree) <= MOST_MONOMIALS:
                found += [Counter(each) for each in combinations_with_replacement(columns, degree) if each[0] != each[-1]]
        terms = np.zeros((len(found), shapes.MOST_FACTORS, 4))
        for term, powers in zip(terms, found, strict=True):
            term[: len(powers)] = [(column, shapes.POLYNOMIAL, power, 0) for column, power in powers.items()]
        return Candidates(terms, product_prior(terms, self.inputs))


def product_prior(terms: Floats, inputs: int) -> Floats:
    of_inputs = np.where(shapes.orders(terms) == 2, 1 / max(math.comb(inputs, 2), 1), T["third"] / max(math.comb(inputs, 3), 1))
    return of_inputs * factor_prior(terms) * np.where(shapes.is_polynomial(terms), T["pp"], T["po"])


def factor_prior(terms: Floats) -> Floats:
    """Of the shapes in a product, given its inputs."""
    shape, degree = terms[:, :, shapes.SHAPE], terms[:, :, shapes.A]
    each = np.where(shape == shapes.ONE, 1.0, np.where(shape == shapes.LEVEL, 0.3, 0.08))
    polynomials = shape == shapes.POLYNOMIAL
    each[polynomials] = 0.6 / degree[polynomials] ** 2
    return each.prod(axis=1)


def _most_promising(axes: list[Axis], v: Floats, y: Floats) -> list[Axis]:
    """The inputs that get more than a line: all of a few, or of many those along which y varies most."""
    if len(axes) <= MOST_CURVED_INPUTS:
        return axes
    values, scores = v[[axis.column for axis in axes]], np.zeros(len(axes))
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


def outlier_terms(residual: Floats) -> Candidates:
    """A term for each row that stands out, so that no narrow bump or product is bent to fit it."""
    distances = np.abs(residual - np.median(residual))
    farthest = np.sort(np.argsort(-distances, kind="stable")[: min(len(residual) // 5, T["out"])])
    rows = farthest[distances[farthest] > 3.5 * np.median(distances) + 1e-5].astype(float)
    prior = np.full(len(rows), FAMILY_PRIOR[shapes.OUTLIER] / len(residual))
    return Candidates(single_terms(0, shapes.OUTLIER, rows), prior)


def _curves(axis: Axis, resolution: int) -> Iterator[tuple[int, Floats, Floats | float, Floats]]:
    """Each shape with its parameters a and b and their relative weights."""
    distinct = len(axis.distinct)
    if distinct < 3:
        return
    knots = axis.distinct[1:-1] if distinct < FEWEST_FOR_CURVES else axis.knots(resolution)
    yield shapes.HINGE, np.tile(knots, 2), np.repeat([1.0, -1.0], len(knots)), np.tile((1.01 - knots**2) ** T["edge"], 2)
    yield shapes.STEP, *_gaps(axis, 2 * resolution)
    if distinct < FEWEST_FOR_CURVES:
        return
    centres, spacing, weights = axis.scales(resolution * 3 // 2, ratio=1.4)
    yield shapes.BUMP, centres, T["bw"] * spacing, weights
    yield shapes.VEE, knots, 0.0, (1.01 - knots**2) ** T["edge"]
    centres, spacing, weights = axis.scales(resolution, ratio=2.0)
    yield shapes.SIGMOID, centres, T["sw"] * spacing, weights
    yield shapes.PEAK, centres, T["pw"] * spacing, weights
    yield shapes.LORENTZ, centres, T["lw"] * spacing, weights
    yield shapes.WAVE, *_waves(resolution)
    offsets, rates = np.array([0.005, 0.03, 0.15, 0.6]), np.array([1.0, 2.0, 4.0, 8.0])
    yield shapes.LOGARITHM, np.tile(offsets, 2), np.repeat([1.0, -1.0], 4), np.ones(8)
    yield shapes.EXPONENTIAL, np.concatenate([rates, -rates]), 0.0, np.ones(8)


def _gaps(axis: Axis, most: int) -> tuple[Floats, Floats, Floats]:
    """Centre, width and weight of each gap in the data where a step may lie."""
    values = axis.distinct
    if len(values) <= most:
        return (values[1:] + values[:-1]) / 2, np.diff(values), np.diff(values) + 1 / len(values)
    above = np.clip(np.searchsorted(values, axis.knots(most)), 1, len(values) - 1)
    above, counts = np.unique(above, return_counts=True)
    return (values[above] + values[above - 1]) / 2, values[above] - values[above - 1], counts.astype(float)


def _waves(resolution: int) -> tuple[Floats, Floats, Floats]:
    """Frequencies between the Fourier ensemble's too, and phases between its sine and cosine."""
    fineness = 1 if resolution < 12 else 2 if resolution < 24 else 4
    frequencies = np.pi * (0.5 + np.arange(max(resolution * 3 // 4, 4)) / max(fineness, 2))
    phases = np.pi * np.arange(2 * fineness) / (2 * fineness)
    frequency = np.repeat(frequencies, len(phases))
    return frequency, np.tile(phases, len(frequencies)), (frequency + np.pi) ** -T["wave"]
