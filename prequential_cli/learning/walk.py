"""A depth-first walk over all subsets of some columns, at O(1) amortised work and no memory per model.

Going down to a subset with one more column is one Schur-complement step on the later columns. Coming back
is one step of back-substitution, done once for the weighted sum of all the models below.
"""

import math
from typing import NamedTuple

import numpy as np

from prequential_cli.arrays import Floats, Ints
from prequential_cli.compiled import kernel, leaf_kernel
from prequential_cli.learning.priors import g_prior_evidence

SINGULAR = 1e-10
"""A subset is passed over if less than this share of a column's variance is its own."""

_HEADROOM = 200.0  # how far log evidence may pass the reference before the sums are rescaled


class Scope(NamedTuple):
    forced: int  # this many leading columns are in every model
    max_size: int
    g: float
    freedom: float


class Tally(NamedTuple):
    """Sums over models of w, w·β, w·[holds the column] and w·R², for w = evidence / exp(reference)."""

    reference: float
    weight: float
    coefficients: Floats
    inclusion: Floats
    explained: float
    top_evidence: Floats  # of the best models, in no order; −∞ where there is none
    top_members: Ints  # padded with −1


@kernel
def walk_subsets(correlations: Floats, scope: Scope, top: int) -> Tally:
    """`correlations` has the columns and then y; only its upper triangle is read."""
    y, depths = len(correlations) - 1, scope.max_size + 1
    schur = np.empty((depths, y + 1, y + 1))
    for row in range(y + 1):
        for column in range(y + 1):
            schur[0, row, column] = correlations[row, column]
    below = np.zeros((depths, y + 1))  # Σ w·β over the models below each depth; in y's place, −Σ w
    inclusion, path = np.zeros(y), np.empty(depths, np.int64)
    top_evidence, top_members, weakest = np.full(top, -np.inf), np.full((top, depths), -1), 0
    reference, explained, depth, column, is_new = -np.inf, 0.0, 0, 0, True
    while True:
        if is_new and depth >= scope.forced:
            share = 1.0 - schur[depth, y, y]
            evidence = g_prior_evidence(depth, share, scope.g, 1.0, scope.freedom)
            if evidence > reference + _HEADROOM:
                factor, reference = math.exp(reference - evidence), evidence
                explained *= factor
                _scale(below.reshape(-1), factor)
                _scale(inclusion, factor)
            if evidence > reference - 50.0:
                weight = math.exp(evidence - reference)
                below[depth, y] -= weight
                explained += weight * share
            if evidence > top_evidence[weakest]:
                weakest = _replace(top_evidence, top_members, weakest, evidence, path[:depth])
        if depth < scope.max_size and column < (y if depth >= scope.forced else depth + 1):
            is_new = schur[depth, column, column] > SINGULAR
            if is_new:
                _descend(schur, depth, column, scope.max_size - depth - 1)
                path[depth] = column
                depth += 1
            column += 1
        elif depth > 0:
            depth, column, is_new = depth - 1, path[depth - 1], False
            inclusion[column] -= below[depth + 1, y]
            _ascend(schur, below, depth, column, depth + 1 == scope.max_size)
            column += 1
        else:
            return Tally(
                reference, -below[0, y], below[0, :y], inclusion, explained, top_evidence, top_members
            )


@leaf_kernel
def _descend(schur: Floats, depth: int, pivot: int, room: int) -> None:
    """Eliminate `pivot` from the later columns, as far as models of `room` more columns will need."""
    here, below, one = np.uint64(depth), np.uint64(depth + 1), np.uint64(1)
    at, y = np.uint64(pivot), np.uint64(schur.shape[1] - 1)
    reciprocal = 1.0 / schur[here, at, at]
    for row in range(at + one if room else y, y):
        multiple = schur[here, at, row] * reciprocal
        for column in range(row, y if room > 1 else row + one):
            schur[below, row, column] = schur[here, row, column] - multiple * schur[here, at, column]
        schur[below, row, y] = schur[here, row, y] - multiple * schur[here, at, y]
    schur[below, y, y] = schur[here, y, y] - schur[here, at, y] ** 2 * reciprocal


@leaf_kernel
def _ascend(schur: Floats, below: Floats, depth: int, pivot: int, is_leaf: bool) -> None:
    """Solve for the coefficient of `pivot` in the models below it, and hand their sums up."""
    here, child, y = np.uint64(depth), np.uint64(depth + 1), np.uint64(schur.shape[1] - 1)
    at, total = np.uint64(pivot), 0.0
    for column in range(y if is_leaf else at + np.uint64(1), y + np.uint64(1)):
        total -= schur[here, at, column] * below[child, column]
        below[here, column] += below[child, column]
        below[child, column] = 0.0
    below[here, at] += total / schur[here, at, at]


@leaf_kernel
def _scale(values: Floats, factor: float) -> None:
    for place in range(len(values)):
        values[place] *= factor


@leaf_kernel
def _replace(top_evidence: Floats, top_members: Ints, place: int, evidence: float, members: Ints) -> int:
    """Put a model in `place` among the best, and return the place of the weakest."""
    top_evidence[place] = evidence
    for position in range(top_members.shape[1]):
        top_members[place, position] = members[position] if position < len(members) else -1
    for other, value in enumerate(top_evidence):
        if value < top_evidence[place]:
            place = other
    return place
