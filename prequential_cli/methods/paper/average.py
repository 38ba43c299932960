"""The averaging step of Fokoué and Clarke: from sums of the data, a basis and a list to a predictor."""

import math
from typing import NamedTuple

import numpy as np

from prequential_cli.arrays import Floats, Ints
from prequential_cli.methods.paper.basis import part_count
from prequential_cli.methods.paper.sums import LEAST_RIDGE, Prior, Sums
from prequential_cli.numerics.averaging import (
    Models,
    Points,
    Solutions,
    first_points,
    invert,
    normalise,
    solve_into,
    solver_workspace,
    sum_into,
    times,
)
from prequential_cli.numerics.compiled import kernel, leaf_kernel
from prequential_cli.numerics.evidence import known_noise_evidence

_FEWEST_TERMS_TO_INVERT = 10


class Average(NamedTuple):
    """A solved list. One serves for many lists in turn, each of which uses the front of its arrays."""

    gram: Floats  # of the basis's terms, ridge included, with the intercept of every model eliminated
    moment: Floats
    centres: Floats  # what that elimination takes from each term
    solutions: Solutions
    points: Points  # at which to forecast, as centred terms
    work: Floats
    weights: Floats
    slopes: Floats  # the averaged coefficients of the terms

    @classmethod
    def empty(cls, terms: int, count: int, points: int = 0) -> "Average":
        """With space for `count` models of a basis of so many `terms`, and for forecasts at some `points`."""
        moment, centres, slopes = np.empty((3, terms))
        solutions, at, work = solver_workspace(count, terms, points)
        return cls(np.empty((terms, terms)), moment, centres, solutions, at, work, np.empty(count), slopes)


@leaf_kernel
def average_list(
    sums: Sums,
    basis: Ints,
    prior: Prior,
    models: Models,
    unseen: Floats,
    average: Average,
    coefficients: Floats,
) -> None:
    """The evidence-weighted mean of the models, as `coefficients` on the design whose `sums` are given.

    Each model also forecasts the `unseen` rows of that design, if there are any.
    """
    terms = len(basis)
    most_left_out = 0
    for size in models.sizes:
        most_left_out = max(most_left_out, terms - size)
    sum_terms(sums, basis, prior, average)
    by_deletion = terms >= _FEWEST_TERMS_TO_INVERT and 2 * most_left_out < terms - 1
    if len(unseen) or not by_deletion:
        average_directly(basis, models, prior, unseen, average)
    if by_deletion:  # even so, that forecasts may change no digit of the coefficients
        _average_by_deletion(models, terms, prior, average)
    spread_on_design(average.slopes, basis, sums, prior, coefficients)


@leaf_kernel
def sum_terms(sums: Sums, basis: Ints, prior: Prior, average: Average) -> None:
    """Fill in the Gram matrix, the moment and the centres of the terms."""
    gram = average.gram
    moment = average.moment
    totals = average.slopes
    pivot = sums.gram[0, 0] + prior.ridge
    for term in range(len(basis)):
        totals[term] = moment[term] = 0.0
        for part in range(part_count(basis, term)):
            totals[term] += sums.gram[0, basis[term, part]]
            moment[term] += sums.moment[basis[term, part]]
        share = average.centres[term] = totals[term] / pivot
        moment[term] -= share * sums.moment[0]
        for other in range(term + 1):
            product = 0.0
            for part in range(part_count(basis, term)):
                for other_part in range(part_count(basis, other)):
                    product += sums.gram[np.uint64(basis[term, part]), np.uint64(basis[other, other_part])]
            if other == term:
                product += max(prior.ridge, LEAST_RIDGE * product)
            gram[term, other] = gram[other, term] = product - share * totals[other]


@leaf_kernel
def _weigh(sizes: Ints, prior: Prior, average: Average, sign: float) -> None:
    """The paper's eq. 9, with its uniform prior over the list. `sign` multiplies what is explained."""
    log_determinants, explained, _, _ = average.solutions
    log_ridge = math.log(prior.ridge)
    for model, size in enumerate(sizes):
        average.weights[model] = known_noise_evidence(
            log_determinants[model], sign * explained[model], size * log_ridge, prior.variance
        )
    normalise(average.weights[: len(sizes)])


@leaf_kernel
def average_directly(basis: Ints, models: Models, prior: Prior, unseen: Floats, average: Average) -> None:
    """After `sum_terms`. Each model also forecasts the `unseen` rows of the design."""
    points = first_points(average.points, len(unseen))
    for point in range(len(unseen)):
        for term in range(len(basis)):
            points.x[point, term] = -average.centres[term]
            for part in range(part_count(basis, term)):
                points.x[point, term] += unseen[point, basis[term, part]]
    solve_into(average.solutions, average.gram, average.moment, models, points, average.work)
    _weigh(models.sizes, prior, average, 1.0)
    sum_into(average.slopes, models, average.solutions.coefficients, average.weights[: len(models.sizes)])


@kernel
def _average_by_deletion(models: Models, terms: int, prior: Prior, average: Average) -> None:
    """Large models, through the few terms D that each leaves out.

    With H the inverse Gram matrix and β the full fit, leaving out D adds log det H_DD to the log-determinant,
    takes β_Dᵀ H_DD⁻¹ β_D from what is explained, and takes H_·D H_DD⁻¹ β_D from β: a small solve on H.
    """
    count = len(models.sizes)
    left_out = Models(np.empty((count, terms // 2), np.int64), np.empty(count, np.int64))
    for model, size in enumerate(models.sizes):
        left_out.sizes[model] = terms - size
        for place in range(size, terms):
            left_out.members[model, place - size] = models.members[model, place]
    inverse = invert(average.gram, terms)
    full_fit = times(inverse, average.moment[:terms])
    slopes = average.slopes[:terms]
    solve_into(average.solutions, inverse, full_fit, left_out, first_points(average.points, 0), average.work)
    _weigh(models.sizes, prior, average, -1.0)
    sum_into(slopes, left_out, average.solutions.coefficients, average.weights[:count])
    for term, correction in enumerate(times(inverse, slopes)):
        slopes[term] = full_fit[term] - correction


@leaf_kernel
def spread_on_design(slopes: Floats, basis: Ints, sums: Sums, prior: Prior, coefficients: Floats) -> None:
    """Turn coefficients of the terms into those of the design, whose column 0 is the intercept's."""
    unexplained = sums.moment[0]
    for column in range(len(coefficients)):
        coefficients[column] = 0.0
    for term in range(len(basis)):
        for part in range(part_count(basis, term)):
            coefficients[basis[term, part]] += slopes[term]
            unexplained -= slopes[term] * sums.gram[0, basis[term, part]]
    coefficients[0] = unexplained / (sums.gram[0, 0] + prior.ridge)


@leaf_kernel
def mean_size(models: Models, weights: Floats) -> float:
    total = 0.0
    for model, size in enumerate(models.sizes):
        total += weights[model] * size
    return total


@leaf_kernel
def element_inclusion(models: Models, weights: Floats, basis: Ints, inclusion: Floats, marks: Ints) -> None:
    """For each column of the design, the probability that a model holds it, alone or in a sum."""
    for column in range(len(inclusion)):
        inclusion[column] = 0.0
        marks[column] = -1
    for model, size in enumerate(models.sizes):
        for term in models.members[model, :size]:
            for part in range(part_count(basis, term)):
                if marks[basis[term, part]] != model:
                    marks[basis[term, part]] = model
                    inclusion[basis[term, part]] += weights[model]


@leaf_kernel
def forecast_variances(points: Points, weights: Floats, seen: int, prior: Prior, variances: Floats) -> None:
    """Of a new y at the first points: the noise, each model's uncertainty, and the models' disagreement."""
    for point in range(len(variances)):
        mean = leverage = disagreement = 0.0
        for model, weight in enumerate(weights):
            mean += weight * points.means[model, point]
            leverage += weight * points.leverages[model, point]
        for model, weight in enumerate(weights):
            disagreement += weight * (points.means[model, point] - mean) ** 2
        variances[point] = prior.variance * (1 + 1 / (seen + prior.ridge) + leverage) + disagreement
