"""A model's Cholesky factor, extended across every candidate, so that all additions are scored at once.

With A the Gram matrix of the model's terms plus their ridges and A = LLᵀ, `rows` is L⁻¹ times the terms' rows
of the whole Gram matrix, whose last column is y's. Adding or removing a term costs O(size · candidates).
"""

import math
from typing import NamedTuple

import numpy as np

from prequential_cli.arrays import Floats, Ints
from prequential_cli.numerics.compiled import leaf_kernel
from prequential_cli.numerics.elementary import limited
from prequential_cli.numerics.vectors import add_multiple


class Factor(NamedTuple):
    members: Ints
    log_variances: Floats  # of each member's coefficient beforehand, relative to the noise
    lower: Floats  # L
    rows: Floats
    squares: Floats  # what the model leaves of each column's square; the last is the residual's
    crosses: Floats  # and of each column's product with y


class Background(NamedTuple):
    """A smooth part, integrated out: it takes a share of each of its directions from the Gram matrix."""

    directions: Floats
    shares: Floats


def empty_factor(capacity: int, columns: int) -> Factor:
    square = np.zeros((capacity, capacity))
    rows = np.zeros((capacity, columns))
    members = np.zeros(capacity, np.int64)
    return Factor(members, np.zeros(capacity), square, rows, np.zeros(columns), np.zeros(columns))


@leaf_kernel
def _account_for(factor: Factor, row: Floats, weight: float) -> None:
    """Take `weight` times the outer product of `row` from the squares and crosses."""
    squares = factor.squares
    crosses = factor.crosses
    of_y = weight * row[-1]
    for column in range(len(row)):
        squares[column] -= weight * row[column] ** 2
        crosses[column] -= of_y * row[column]


@leaf_kernel
def rebuild(factor: Factor, size: int, gram: Floats, background: Background) -> None:
    """Factorise the first `size` members afresh."""
    for column in range(len(gram)):
        factor.squares[column] = gram[column, column]
        factor.crosses[column] = gram[-1, column]
    for direction in range(len(background.shares)):
        _account_for(factor, background.directions[direction], background.shares[direction])
    for position in range(size):
        append(factor, position, gram, background)


@leaf_kernel
def append(factor: Factor, size: int, gram: Floats, background: Background) -> None:
    """Extend a factor of `size` terms by the term already written at members[size]."""
    term = factor.members[size]
    row = factor.rows[size]
    for column in range(len(row)):
        row[column] = gram[term, column]
    for direction, share in enumerate(background.shares):
        add_multiple(row, -share * background.directions[direction, term], background.directions[direction])
    for earlier in range(size):
        factor.lower[size, earlier] = factor.rows[earlier, term]
        add_multiple(row, -factor.rows[earlier, term], factor.rows[earlier])
    factor.lower[size, size] = 1.0
    restore(factor, size, gram[term, term])


@leaf_kernel
def restore(factor: Factor, size: int, square: float) -> None:
    """Put back the term that `remove` left at members[size], whose variance may have changed since."""
    left = max(factor.squares[factor.members[size]], 1e-13 * square)
    pivot = math.sqrt(left + math.exp(-factor.log_variances[size]))
    row = factor.rows[size]
    multiple = factor.lower[size, size] / pivot
    for column in range(len(row)):
        row[column] *= multiple
    if left < 1e-8 * square:
        # Rounding error would multiply from one tiny pivot to the next. No term explains more than is left.
        for column in range(len(row)):
            row[column] = limited(row[column], math.sqrt(max(factor.squares[column], 0.0)))
    factor.lower[size, size] = pivot
    _account_for(factor, row, 1.0)


@leaf_kernel
def remove(factor: Factor, size: int, position: int) -> None:
    """Move a member to the end by Givens reflections, and take it out of the model."""
    members = factor.members
    log_variances = factor.log_variances
    lower = factor.lower
    for i in range(position, size - 1):
        j = i + 1
        members[i], members[j] = members[j], members[i]
        log_variances[i], log_variances[j] = log_variances[j], log_variances[i]
        lower[i, j] = 0.0
        for column in range(j + 1):
            lower[i, column], lower[j, column] = lower[j, column], lower[i, column]
        length = math.sqrt(lower[i, i] ** 2 + lower[i, j] ** 2)
        cosine, sine = lower[i, i] / length, lower[i, j] / length
        for row in range(i, size):
            left, right = lower[row, i], lower[row, j]
            lower[row, i] = cosine * left + sine * right
            lower[row, j] = sine * left - cosine * right
        above, below = factor.rows[i], factor.rows[j]
        for column in range(len(above)):
            left, right = above[column], below[column]
            above[column] = cosine * left + sine * right
            below[column] = sine * left - cosine * right
    _account_for(factor, factor.rows[size - 1], -1.0)


@leaf_kernel
def back_substitute(factor: Factor, size: int, values: Floats) -> None:
    """Overwrite `values` with the θ that solves Lᵀθ = values."""
    for row in range(size - 1, -1, -1):
        for later in range(row + 1, size):
            values[row] -= factor.lower[later, row] * values[later]
        values[row] /= factor.lower[row, row]
