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


class Points(NamedTuple):
    """New rows of X, at which every model is evaluated while its factorisation is at hand."""

    x: Floats  # [point, column]
    means: Floats  # [model, point]
    leverages: Floats  # [model, point]: x_Sᵀ A_SS⁻¹ x_S


@leaf_kernel
def first_points(points: Points, count: int) -> Points:
    return Points(points.x[:count], points.means, points.leverages)


def solve_models(gram: Floats, moment: Floats, models: Models) -> Solutions:
    """Solve every model by an LDLᵀ factorisation, LANES models at a time."""
    widest = int(models.sizes.max(initial=0))
    solutions, points, work = solver_workspace(len(models.sizes), widest, 0)
    solve_into(solutions, gram, moment, models, points, work)
    return solutions


def solver_workspace(count: int, widest: int, points: int) -> tuple[Solutions, Points, Floats]:
    """The arrays that `solve_into` needs, for up to `count` models of up to `widest` terms."""
    solutions = Solutions(
        np.empty(count), np.empty(count), np.empty(count, np.int64), np.empty((count, widest))
    )
    at = Points(np.empty((points, widest)), np.empty((count, points)), np.empty((count, points)))
    triangle = (widest + 1) * (widest + 2) // 2
    return solutions, at, lane_rows((3 + points) * widest + triangle + 3)


@leaf_kernel
def solve_into(
    solutions: Solutions, gram: Floats, moment: Floats, models: Models, points: Points, work: Floats
) -> None:
    count = len(models.sizes)
    widest = solutions.coefficients.shape[1]
    floors = work[:widest]
    reciprocals = work[widest : 2 * widest]
    scratch = work[2 * widest : 3 * widest]
    factor = work[3 * widest : -3]
    totals = work[-3:]  # the last stays zero
    for first in range(0, count, LANES):
        used = min(LANES, count - first)
        width = 0
        for lane in range(used):
            width = max(width, models.sizes[first + lane])
        _gather(gram, moment, points.x, models, first, width, factor, floors, scratch)
        _factorise(factor, floors, reciprocals, scratch, width, width + len(points.x))
        _read_points(factor, reciprocals, totals, width, points, first, used)
        _substitute_back(factor, reciprocals, scratch, width)
        for lane in range(used):
            _read_lane(factor, reciprocals, scratch, lane, width, solutions, first + lane)


@leaf_kernel
def _packed(row: int, column: int) -> int:
    """Where a lower triangle, stored row by row, keeps an entry."""
    return (row * (row + 1) >> 1) + column


@leaf_kernel
def _row_start(row: int, width: int) -> int:
    """The rows below the triangle, of b and then of each point, have `width` entries each."""
    return _packed(row, 0) if row <= width else _packed(width, 0) + (row - width) * width


@leaf_kernel
def _gather(
    gram: Floats,
    moment: Floats,
    x: Floats,
    models: Models,
    first: int,
    width: int,
    factor: Floats,
    floors: Floats,
    scratch: Floats,
) -> None:
    """Copy each lane's A_SS, with b_S and each x_S below it. An infinite floor switches off spare terms."""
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
        for point in range(np.uint64(len(x))):
            last += np.uint64(width)
            for lane in range(LANES):
                factor[last + row, lane] = x[point, terms[row, lane]]


@leaf_kernel
def _factorise(
    factor: Floats, floors: Floats, reciprocals: Floats, multipliers: Floats, width: int, last: int
) -> None:
    """Overwrite A with LD, and keep 1 / D. Each row b below it, down to the `last`, becomes L⁻¹b."""
    for column in range(width):
        for earlier in range(column):
            store(multipliers, earlier, load(factor, _packed(column, earlier)) * load(reciprocals, earlier))
        # Three rows at once, since each subtraction waits on the one before it.
        for row in range(column, last + 1, 3):
            top = _row_start(row, width)
            middle = _row_start(min(row + 1, last), width)
            bottom = _row_start(min(row + 2, last), width)
            top_entry = load(factor, top + column)
            middle_entry = load(factor, middle + column)
            bottom_entry = load(factor, bottom + column)
            for earlier in range(column):
                multiplier = load(multipliers, earlier)
                top_entry = top_entry - load(factor, top + earlier) * multiplier
                middle_entry = middle_entry - load(factor, middle + earlier) * multiplier
                bottom_entry = bottom_entry - load(factor, bottom + earlier) * multiplier
            store(factor, top + column, top_entry)
            store(factor, middle + column, middle_entry)
            store(factor, bottom + column, bottom_entry)
        store(
            reciprocals, column, reciprocal_above(load(factor, _packed(column, column)), load(floors, column))
        )


@leaf_kernel
def _read_points(
    factor: Floats, reciprocals: Floats, totals: Floats, width: int, points: Points, first: int, used: int
) -> None:
    for point in range(len(points.x)):
        start = _row_start(width + 1 + point, width)
        mean = leverage = load(totals, 2)
        for term in range(width):
            scaled = load(factor, start + term) * load(reciprocals, term)
            mean = mean + scaled * load(factor, _packed(width, term))
            leverage = leverage + scaled * load(factor, start + term)
        store(totals, 0, mean)
        store(totals, 1, leverage)
        for lane in range(used):
            points.means[first + lane, point] = totals[0, lane]
            points.leverages[first + lane, point] = totals[1, lane]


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
def invert(gram: Floats, size: int) -> Floats:
    """The inverse of the first `size` rows and columns, by Gauss-Jordan elimination with no pivoting."""
    inverse = np.empty((size, size))
    for row in range(size):
        for column in range(size):
            inverse[row, column] = gram[row, column]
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
