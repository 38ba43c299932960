"""Solving a list of linear models from one Gram matrix, and averaging them.

A model S is a subset of the columns of X. With A = XᵀX plus any ridge and b = Xᵀy, every prior needs only
log det A_SS and the explained sum of squares b_Sᵀ A_SS⁻¹ b_S; `evidence` turns those into evidence.
"""

import math
from typing import NamedTuple

import numpy as np

from prequential_cli.arrays import Floats, Ints
from prequential_cli.numerics.compiled import kernel, leaf_kernel
from prequential_cli.numerics.lanes import LANES, lane_rows, load, reciprocal_above, store

COLLINEAR = 1e-12
"""A term is taken to repeat the others if they leave less than this share of its square unexplained."""


class Models(NamedTuple):
    """Model m has the columns members[m, :sizes[m]]. Neighbours of like size are solved fastest."""

    members: Ints
    sizes: Ints


class Solutions(NamedTuple):
    """An entry for each model. A term that repeats earlier ones has coefficient 0 and is not in the rank."""

    log_determinants: Floats
    explained: Floats
    ranks: Ints
    coefficients: Floats  # laid out as Models.members


@kernel
def solve_models(gram: Floats, moment: Floats, models: Models) -> Solutions:
    """Solve every model by an LDLᵀ factorisation, LANES models at a time."""
    widest = 0
    for size in models.sizes:
        widest = max(widest, size)
    solutions, work = solver_workspace(len(models.sizes), widest)
    solve_into(solutions, gram, moment, models, work)
    return solutions


@kernel
def solver_workspace(count: int, widest: int) -> tuple[Solutions, Floats]:
    """The arrays that `solve_into` needs, for up to `count` models of up to `widest` terms."""
    solutions = Solutions(
        np.empty(count), np.empty(count), np.empty(count, np.int64), np.empty((count, widest))
    )
    return solutions, lane_rows(3 * widest + _packed(widest + 1, 0))


@leaf_kernel
def solve_into(solutions: Solutions, gram: Floats, moment: Floats, models: Models, work: Floats) -> None:
    count = len(models.sizes)
    widest = solutions.coefficients.shape[1]
    floors = work[:widest]
    reciprocals = work[widest : 2 * widest]
    scratch = work[2 * widest : 3 * widest]
    factor = work[3 * widest :]
    for first in range(0, count, LANES):
        used = min(LANES, count - first)
        width = 0
        for lane in range(used):
            width = max(width, models.sizes[first + lane])
        _gather(gram, moment, models, first, width, factor, floors, scratch)
        _factorise(factor, floors, reciprocals, scratch, width)
        _substitute_back(factor, reciprocals, scratch, width)
        for lane in range(used):
            _read_lane(factor, reciprocals, scratch, lane, width, solutions, first + lane)


@leaf_kernel
def _packed(row: int, column: int) -> int:
    """Where a lower triangle, stored row by row, keeps an entry."""
    return (row * (row + 1) >> 1) + column


@leaf_kernel
def _gather(
    gram: Floats,
    moment: Floats,
    models: Models,
    first: int,
    width: int,
    factor: Floats,
    floors: Floats,
    scratch: Floats,
) -> None:
    """Copy each lane's A_SS, with b_S as one more row. An infinite floor switches off spare terms."""
    terms = scratch.view(np.uint64)  # unsigned indices spare numba its test for negative ones
    for row in range(np.uint64(width)):
        start = np.uint64(_packed(int(np.int64(row)), 0))
        last = np.uint64(_packed(width, 0))
        for lane in range(LANES):
            model = np.uint64(min(first + lane, len(models.sizes) - 1))
            is_used = row < np.uint64(models.sizes[model])
            term = terms[row, lane] = np.uint64(models.members[model, row] if is_used else 0)
            factor[last + row, lane] = moment[term]
            floors[row, lane] = COLLINEAR * gram[term, term] if is_used else np.inf
        for column in range(row + np.uint64(1)):
            for lane in range(LANES):
                factor[start + column, lane] = gram[terms[row, lane], terms[column, lane]]


@leaf_kernel
def _factorise(factor: Floats, floors: Floats, reciprocals: Floats, multipliers: Floats, width: int) -> None:
    """Overwrite A with LD, and keep 1 / D. The row of b becomes L⁻¹b."""
    for column in range(width):
        for earlier in range(column):
            store(multipliers, earlier, load(factor, _packed(column, earlier)) * load(reciprocals, earlier))
        for row in range(column, width + 1):
            start = _packed(row, 0)
            entry = load(factor, start + column)
            for earlier in range(column):
                entry = entry - load(factor, start + earlier) * load(multipliers, earlier)
            store(factor, start + column, entry)
        store(
            reciprocals, column, reciprocal_above(load(factor, _packed(column, column)), load(floors, column))
        )


@leaf_kernel
def _substitute_back(factor: Floats, reciprocals: Floats, coefficients: Floats, width: int) -> None:
    for column in range(width - 1, -1, -1):
        entry = load(factor, _packed(width, column))
        for row in range(width - 1, column, -1):
            entry = entry - load(factor, _packed(row, column)) * load(coefficients, row)
        store(coefficients, column, entry * load(reciprocals, column))


@leaf_kernel
def _read_lane(
    factor: Floats,
    reciprocals: Floats,
    coefficients: Floats,
    lane: int,
    width: int,
    out: Solutions,
    model: int,
) -> None:
    log_product = explained = 0.0
    product = 1.0
    rank = 0
    for term in range(width):
        out.coefficients[model, term] = coefficients[term, lane]
        reciprocal = reciprocals[term, lane]
        if reciprocal > 0.0:
            rank += 1
            explained += factor[_packed(width, term), lane] ** 2 * reciprocal
            product *= reciprocal
            if not 1e-100 < product < 1e100:  # logarithms are slow, so take one only to stay in range
                log_product += math.log(product)
                product = 1.0
    out.log_determinants[model] = -log_product - math.log(product)
    out.explained[model] = explained
    out.ranks[model] = rank


def posterior_weights(log_evidence: Floats) -> Floats:
    weights = log_evidence.copy()
    normalise(weights)
    return weights


@leaf_kernel
def normalise(values: Floats) -> None:
    """Turn log evidence into weights that sum to 1, safe against overflow and underflow."""
    largest = -np.inf
    total = 0.0
    for value in values:
        largest = max(largest, value)
    for model, value in enumerate(values):
        values[model] = math.exp(value - largest) if value >= largest - 40.0 else 0.0
        total += values[model]
    for model in range(len(values)):
        values[model] /= total


def weighted_sum(models: Models, values: Floats, weights: Floats, columns: int) -> Floats:
    """For each column, the weighted sum of its `values` over the models that hold it.

    Coefficients give the model average; ones give inclusion probabilities.
    """
    total = np.empty(columns)
    sum_into(total, models, values, weights)
    return total


@leaf_kernel
def sum_into(total: Floats, models: Models, values: Floats, weights: Floats) -> None:
    for column in range(len(total)):
        total[column] = 0.0
    for model, weight in enumerate(weights):
        if weight > 0.0:
            for position in range(models.sizes[model]):
                total[models.members[model, position]] += weight * values[model, position]


@kernel
def invert(gram: Floats) -> Floats:
    """The inverse of a positive definite matrix, by Gauss-Jordan elimination."""
    inverse = gram.copy()
    size = len(gram)
    pivot_row = np.empty(size)
    for pivot in range(size):
        reciprocal = 1.0 / inverse[pivot, pivot]
        inverse[pivot, pivot] = 1.0
        for column in range(size):
            pivot_row[column] = inverse[pivot, column] * reciprocal
        for row in range(size):
            multiple = inverse[row, pivot]
            inverse[row, pivot] = 0.0
            for column in range(size):
                inverse[row, column] -= multiple * pivot_row[column]
        for column in range(size):
            inverse[pivot, column] = pivot_row[column]
    return inverse


@kernel
def times(matrix: Floats, vector: Floats) -> Floats:
    """vectorᵀ · matrix, summed in a fixed order: unlike BLAS, the same on every machine."""
    product = np.zeros(matrix.shape[1])
    for row, multiple in enumerate(vector):
        if multiple != 0.0:
            for column in range(len(product)):
                product[column] += multiple * matrix[row, column]
    return product
