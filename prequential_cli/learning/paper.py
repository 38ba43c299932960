"""One step of the method of Fokoué and Clarke: from sums of the data to an averaged predictor."""

import math
from typing import NamedTuple

import numpy as np

from prequential_cli.arrays import Floats, Ints
from prequential_cli.compiled import inline_kernel, kernel
from prequential_cli.learning.averaging import (
    Models,
    invert,
    posterior_weights,
    solve_models,
    times,
    weighted_sum,
)
from prequential_cli.learning.basis import Growth, distances_to, nearest
from prequential_cli.learning.draws import FIRST_ELEMENT, LIST, RunKey, open_stream, uniform
from prequential_cli.learning.lists import ListPlan, draw_list
from prequential_cli.learning.priors import known_noise_evidence

_LEAST_RIDGE = 1e-10  # as a share of a term's square; a smaller one would be lost to rounding
_FEWEST_TERMS_TO_INVERT = 10


class Prior(NamedTuple):
    variance: float  # σ²
    ridge: float  # σ²δ


class Rules(NamedTuple):
    """Every setting of the method."""

    prior: Prior
    growth: Growth
    lists: ListPlan  # with a row for each τ
    tf: int
    batch_size: int
    batch_residuals: bool
    random_start: bool


class Sums(NamedTuple):
    """XᵀX and Xᵀy of the ensemble's design, whose column 0 is the constant."""

    gram: Floats
    moment: Floats


@kernel
def add_rows(sums: Sums, design: Floats, y: Floats) -> None:
    for point, value in enumerate(y):
        for row in range(design.shape[1]):
            entry = design[point, row]
            sums.moment[row] += entry * value
            for column in range(design.shape[1]):
                sums.gram[row, column] += entry * design[point, column]


@kernel
def term_sums(sums: Sums, basis: Ints, prior: Prior) -> Sums:
    """The sums of the terms of `basis`, ridge included, with the intercept of every model eliminated."""
    terms, columns = len(basis), len(sums.moment)
    against_columns, moment, totals = np.zeros((terms, columns)), np.zeros(terms), np.empty(terms)
    for term in range(terms):
        for part in range(_part_count(basis, term)):
            element = basis[term, part]
            moment[term] += sums.moment[element]
            for column in range(columns):
                against_columns[term, column] += sums.gram[element, column]
        totals[term] = against_columns[term, 0]
    gram, pivot = np.empty((terms, terms)), sums.gram[0, 0] + prior.ridge
    for term in range(terms):
        share, parts = totals[term] / pivot, _part_count(basis, term)
        moment[term] -= share * sums.moment[0]
        for other in range(term + 1):
            product = 0.0
            for part in range(parts):
                product += against_columns[other, basis[term, part]]
            if other == term:
                product += max(prior.ridge, _LEAST_RIDGE * product)
            gram[term, other] = gram[other, term] = product - share * totals[other]
    return Sums(gram, moment)


@inline_kernel
def _part_count(basis: Ints, term: int) -> int:
    return basis.shape[1] if basis[term, basis.shape[1] - 1] else 1


@kernel
def on_ensemble(slopes: Floats, basis: Ints, sums: Sums, prior: Prior) -> Floats:
    """Turn coefficients of the terms into those of the ensemble's design, intercept included."""
    coefficients, unexplained = np.zeros(len(sums.moment)), sums.moment[0]
    for term, slope in enumerate(slopes):
        for part in range(_part_count(basis, term)):
            coefficients[basis[term, part]] += slope
            unexplained -= slope * sums.gram[0, basis[term, part]]
    coefficients[0] = unexplained / (sums.gram[0, 0] + prior.ridge)
    return coefficients


@kernel
def list_weights(log_determinants: Floats, explained: Floats, sizes: Ints, prior: Prior) -> Floats:
    """The paper's eq. 9, with its uniform prior over the list."""
    evidence, log_ridge = np.empty(len(sizes)), math.log(prior.ridge)
    for model, size in enumerate(sizes):
        evidence[model] = known_noise_evidence(
            log_determinants[model], explained[model], size * log_ridge, prior.variance
        )
    return posterior_weights(evidence)


@kernel
def average_list(terms: Sums, models: Models, prior: Prior) -> Floats:
    """The evidence-weighted mean of the listed models' coefficients."""
    count, most_left_out = len(terms.moment), 0
    for size in models.sizes:
        most_left_out = max(most_left_out, count - size)
    if count >= _FEWEST_TERMS_TO_INVERT and 2 * most_left_out < count - 1:
        return _average_by_deletion(terms, models, prior, most_left_out)
    solved = solve_models(terms.gram, terms.moment, models)
    weights = list_weights(solved.log_determinants, solved.explained, models.sizes, prior)
    return weighted_sum(models, solved.coefficients, weights, count)


@kernel
def _average_by_deletion(terms: Sums, models: Models, prior: Prior, most_left_out: int) -> Floats:
    """Large models, through the few terms D that each leaves out.

    With H the inverse Gram matrix and β the full fit, leaving out D adds log det H_DD to the log-determinant,
    takes β_Dᵀ H_DD⁻¹ β_D from what is explained, and takes H_·D H_DD⁻¹ β_D from β: a small solve on H.
    """
    count, listed = len(terms.moment), len(models.sizes)
    left_out = Models(np.empty((listed, most_left_out), np.int64), np.empty(listed, np.int64))
    for model, size in enumerate(models.sizes):
        left_out.sizes[model] = count - size
        for place in range(size, count):
            left_out.members[model, place - size] = models.members[model, place]
    inverse = invert(terms.gram)
    slopes = times(inverse, terms.moment)
    solved = solve_models(inverse, slopes, left_out)
    for model in range(listed):
        solved.explained[model] *= -1.0
    weights = list_weights(solved.log_determinants, solved.explained, models.sizes, prior)
    for term, correction in enumerate(
        times(inverse, weighted_sum(left_out, solved.coefficients, weights, count))
    ):
        slopes[term] -= correction
    return slopes


@kernel
def step_list(lists: ListPlan, terms: int, count: int, key: RunKey, step: int) -> Models:
    """The list of a run's step. It depends on the basis only through its number of terms."""
    return draw_list(open_stream(key, LIST, step), terms, lists.sizes[terms, 0], lists.sizes[terms, 1], count)


@kernel
def first_basis(design: Floats, y: Floats, rules: Rules, key: RunKey) -> Ints:
    """The one element that step 1 admits, whatever τ is."""
    basis = np.zeros((1, rules.tf), np.int64)
    if rules.random_start:
        basis[0, 0] = 1 + int(uniform(open_stream(key, FIRST_ELEMENT, 1)) * (design.shape[1] - 1))
    else:
        mean_only = np.zeros(design.shape[1])
        for value in y:
            mean_only[0] += value / len(y)
        basis[0, 0] = nearest(distances_to(residuals(design, y, mean_only), design, basis, rules.growth))
    return basis


@kernel
def residuals(design: Floats, y: Floats, coefficients: Floats) -> Floats:
    residual = y.copy()
    for column, coefficient in enumerate(coefficients):
        if coefficient != 0.0:
            for point in range(len(y)):
                residual[point] -= coefficient * design[point, column]
    return residual
