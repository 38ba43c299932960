"""The averaging step of Fokoué and Clarke: from sums of the data, a basis and a list to a predictor."""

import math
from typing import NamedTuple

import numpy as np

from prequential_cli.arrays import Floats, Ints
from prequential_cli.methods.paper.basis import part_count
from prequential_cli.numerics.averaging import (
    Models,
    Solutions,
    invert,
    normalise,
    room_to_solve,
    solve_into,
    sum_into,
    times,
    weighted_sum,
)
from prequential_cli.numerics.compiled import kernel, leaf_kernel
from prequential_cli.numerics.evidence import known_noise_evidence

_LEAST_RIDGE = 1e-10  # as a share of a term's square; a smaller one would be lost to rounding
_FEWEST_TERMS_TO_INVERT = 10


class Prior(NamedTuple):
    variance: float  # σ²
    ridge: float  # σ²δ


class Sums(NamedTuple):
    """XᵀX and Xᵀy."""

    gram: Floats
    moment: Floats

    @classmethod
    def of(cls, design: Floats, y: Floats) -> "Sums":
        return cls(design.T @ design, y @ design)


class Average(NamedTuple):
    """A solved list. One serves for many lists in turn, each of which uses the front of its arrays."""

    terms: Sums  # of the basis's terms, ridge included, with the intercept of every model eliminated
    solutions: Solutions
    work: Floats
    weights: Floats
    slopes: Floats  # the averaged coefficients of the terms

    @classmethod
    def room(cls, terms: int, count: int) -> "Average":
        sums = Sums(np.empty((terms, terms)), np.empty(terms))
        return cls(sums, *room_to_solve(count, terms), np.empty(count), np.empty(terms))


class SolvedList(NamedTuple):
    """A list with each model's fit and weight, for callers that want more than the average."""

    sums: Sums
    basis: Ints
    prior: Prior
    models: Models
    average: Average

    @classmethod
    def of(cls, sums: Sums, basis: Ints, prior: Prior, models: Models) -> "SolvedList":
        average = Average.room(len(basis), len(models.sizes))
        _sum_terms(sums, basis, prior, average)
        _average_directly(models, prior, average)
        return cls(sums, basis, prior, models, average)

    @property
    def inclusion(self) -> Floats:
        ones = np.ones_like(self.average.solutions.coefficients)
        return weighted_sum(self.models, ones, self.average.weights, len(self.basis))

    def mixture(self, weights: Floats) -> Floats:
        """The terms' coefficients under other weights."""
        return weighted_sum(self.models, self.average.solutions.coefficients, weights, len(self.basis))

    def on_design(self, slopes: Floats) -> Floats:
        coefficients = np.empty(len(self.sums.moment))
        _spread_on_design(slopes, self.basis, self.sums, self.prior, coefficients)
        return coefficients


@leaf_kernel
def add_rows(sums: Sums, design: Floats, y: Floats) -> None:
    for point, value in enumerate(y):
        for row in range(design.shape[1]):
            entry = design[point, row]
            sums.moment[row] += entry * value
            for column in range(design.shape[1]):
                sums.gram[row, column] += entry * design[point, column]


@leaf_kernel
def average_list(
    sums: Sums, basis: Ints, prior: Prior, models: Models, room: Average, coefficients: Floats
) -> None:
    """The evidence-weighted mean of the models, as `coefficients` on the design whose `sums` are given."""
    terms, most_left_out = len(basis), 0
    for size in models.sizes:
        most_left_out = max(most_left_out, terms - size)
    _sum_terms(sums, basis, prior, room)
    if terms >= _FEWEST_TERMS_TO_INVERT and 2 * most_left_out < terms - 1:
        _average_by_deletion(models, terms, prior, room)
    else:
        _average_directly(models, prior, room)
    _spread_on_design(room.slopes, basis, sums, prior, coefficients)


@leaf_kernel
def _sum_terms(sums: Sums, basis: Ints, prior: Prior, room: Average) -> None:
    (gram, moment), totals, pivot = room.terms, room.slopes, sums.gram[0, 0] + prior.ridge
    for term in range(len(basis)):
        totals[term] = moment[term] = 0.0
        for part in range(part_count(basis, term)):
            totals[term] += sums.gram[0, basis[term, part]]
            moment[term] += sums.moment[basis[term, part]]
        share = totals[term] / pivot
        moment[term] -= share * sums.moment[0]
        for other in range(term + 1):
            product = 0.0
            for part in range(part_count(basis, term)):
                for other_part in range(part_count(basis, other)):
                    product += sums.gram[np.uint64(basis[term, part]), np.uint64(basis[other, other_part])]
            if other == term:
                product += max(prior.ridge, _LEAST_RIDGE * product)
            gram[term, other] = gram[other, term] = product - share * totals[other]


@leaf_kernel
def _weigh(sizes: Ints, prior: Prior, room: Average, sign: float) -> None:
    """The paper's eq. 9, with its uniform prior over the list. `sign` multiplies what is explained."""
    (log_determinants, explained, _, _), log_ridge = room.solutions, math.log(prior.ridge)
    for model, size in enumerate(sizes):
        room.weights[model] = known_noise_evidence(
            log_determinants[model], sign * explained[model], size * log_ridge, prior.variance
        )
    normalise(room.weights[: len(sizes)])


@leaf_kernel
def _average_directly(models: Models, prior: Prior, room: Average) -> None:
    solve_into(room.solutions, room.terms.gram, room.terms.moment, models, room.work)
    _weigh(models.sizes, prior, room, 1.0)
    sum_into(room.slopes, models, room.solutions.coefficients, room.weights[: len(models.sizes)])


@kernel
def _average_by_deletion(models: Models, terms: int, prior: Prior, room: Average) -> None:
    """Large models, through the few terms D that each leaves out.

    With H the inverse Gram matrix and β the full fit, leaving out D adds log det H_DD to the log-determinant,
    takes β_Dᵀ H_DD⁻¹ β_D from what is explained, and takes H_·D H_DD⁻¹ β_D from β: a small solve on H.
    """
    count, members = len(models.sizes), models.members
    left_out = Models(np.empty((count, terms // 2), np.int64), np.empty(count, np.int64))
    for model, size in enumerate(models.sizes):
        left_out.sizes[model] = terms - size
        for place in range(size, terms):
            left_out.members[model, place - size] = members[model, place]
    inverse = invert(room.terms.gram[:terms, :terms])
    full_fit, slopes = times(inverse, room.terms.moment[:terms]), room.slopes[:terms]
    solve_into(room.solutions, inverse, full_fit, left_out, room.work)
    _weigh(models.sizes, prior, room, -1.0)
    sum_into(slopes, left_out, room.solutions.coefficients, room.weights[:count])
    for term, correction in enumerate(times(inverse, slopes)):
        slopes[term] = full_fit[term] - correction


@leaf_kernel
def _spread_on_design(slopes: Floats, basis: Ints, sums: Sums, prior: Prior, coefficients: Floats) -> None:
    """Turn coefficients of the terms into those of the design, whose column 0 is the intercept's."""
    unexplained = sums.moment[0]
    for column in range(len(coefficients)):
        coefficients[column] = 0.0
    for term in range(len(basis)):
        for part in range(part_count(basis, term)):
            coefficients[basis[term, part]] += slopes[term]
            unexplained -= slopes[term] * sums.gram[0, basis[term, part]]
    coefficients[0] = unexplained / (sums.gram[0, 0] + prior.ridge)
