"""A depth-first walk over all subsets of some columns, at O(1) amortised work and no memory per model.

Going down to a subset with one more column is one Schur-complement step on the later columns. Coming back
is one step of back-substitution, done once for the weighted sum of all the models below. Eight walks go in
step, one in each lane: they start from the eight subsets of the first three free columns.
"""

import math
from typing import NamedTuple

import numpy as np

from prequential_cli.arrays import Floats, Ints
from prequential_cli.numerics.compiled import leaf_kernel
from prequential_cli.numerics.evidence import g_prior_evidence
from prequential_cli.numerics.lanes import LANES, lane_rows, load, reciprocal_above, store

SINGULAR = 1e-10
"""A subset is passed over if less than this share of a column's variance is its own."""

_HEADROOM = 200.0  # how far log evidence may pass the reference before the sums are rescaled
_NO_MODEL = 1 << 30  # the size of a lane that holds none


class Scope(NamedTuple):
    forced: int  # this many leading columns are in every model
    max_size: int
    g: float
    degrees_of_freedom: float


class Tally(NamedTuple):
    """Sums over models of w, w·β, w·[holds the column] and w·R², for w = evidence / exp(reference)."""

    reference: float
    weight: float
    coefficients: Floats
    inclusion: Floats
    explained: float
    top_evidence: Floats  # of the best models, in no order; −∞ where there is none
    top_members: Ints  # padded with −1


class _Walk(NamedTuple):
    """The arrays of floats have a last axis of lanes. Column y follows the others."""

    trunk: int  # every walk goes through this many leading columns, and each lane takes some of them
    floors: Floats  # [column]: infinite in a lane that does not take it
    schur: Floats  # [level, row × columns + column], upper triangles; the trunk is eliminated in level 0
    reciprocals: Floats  # [depth]: of the pivot; 0 where the lane did not take it
    below: Floats  # [depth, column]: Σ w·β over the models below; in y's place, −Σ w
    inclusion: Floats  # [column], negated
    sizes: Ints  # [depth, lane]
    path: Ints  # [depth]: the column
    top_evidence: Floats
    top_members: Ints


def walk_subsets(correlations: Floats, scope: Scope, top: int) -> Tally:
    """`correlations` has the columns and then y."""
    y = len(correlations) - 1
    split = min(LANES.bit_length() - 1, y - scope.forced)
    trunk = scope.forced + split
    levels = min(scope.max_size - scope.forced, y - scope.forced - split) + 1
    takes = np.ones((y, LANES), bool)
    takes[scope.forced : trunk] = np.arange(LANES) >> np.arange(split)[:, None] & 1
    depths = trunk + levels
    walk = _Walk(
        trunk=trunk,
        floors=np.where(takes, SINGULAR, np.inf),
        schur=lane_rows(levels * correlations.size).reshape(levels, -1, LANES),
        reciprocals=lane_rows(depths),
        below=lane_rows(depths * (y + 1)).reshape(depths, -1, LANES),
        inclusion=lane_rows(y),
        sizes=np.tile(np.where(np.arange(LANES) < 2**split, 0, _NO_MODEL), (depths, 1)),
        path=np.empty(depths, np.int64),
        top_evidence=np.full(top, -np.inf),
        top_members=np.full((top, scope.max_size), -1),
    )
    walk.schur[0] = correlations.reshape(-1, 1)
    reference, explained = _walk(walk, scope)
    sums = walk.below[0].sum(axis=1)
    inclusion = -(walk.inclusion * takes).sum(axis=1)
    return Tally(reference, -sums[y], sums[:y], inclusion, explained, walk.top_evidence, walk.top_members)


@leaf_kernel
def _walk(walk: _Walk, scope: Scope) -> tuple[float, float]:
    """Returns the tally's reference and Σ w·R²."""
    y = len(walk.floors)
    deepest = len(walk.path) - 1
    reference = -np.inf
    explained = 0.0
    weakest = 0
    depth = 0
    column = 0
    is_new = True
    while True:
        for lane in range(LANES if is_new and depth >= walk.trunk else 0):
            if walk.sizes[depth, lane] > scope.max_size:
                continue
            share = 1.0 - walk.schur[depth - walk.trunk, -1, lane]
            evidence = g_prior_evidence(
                walk.sizes[depth, lane], share, scope.g, 1.0, scope.degrees_of_freedom
            )
            if evidence > reference + _HEADROOM:
                factor = math.exp(reference - evidence)
                reference = evidence
                explained *= factor
                _rescale(walk, factor)
            if evidence >= reference - 40.0:
                weight = math.exp(evidence - reference)
                walk.below[depth, y, lane] -= weight
                explained += weight * share
            if evidence > walk.top_evidence[weakest]:
                weakest = _replace(walk, weakest, evidence, depth, lane)
        is_new = depth < deepest and column < (y if depth >= walk.trunk else depth + 1)
        if is_new:
            _descend(walk, depth, column, deepest - depth - 1)
            depth = depth + 1
            column = column + 1
        elif depth > 0:
            _ascend(walk, depth - 1, depth == deepest and depth > walk.trunk)
            depth, column = depth - 1, walk.path[depth - 1] + 1
        else:
            return reference, explained


@leaf_kernel
def _descend(walk: _Walk, depth: int, pivot: int, room: int) -> None:
    """Eliminate `pivot` from the later columns, as far as models of `room` more columns will need."""
    here = walk.schur[max(depth - walk.trunk, 0)]
    child = walk.schur[max(depth + 1 - walk.trunk, 0)]
    y = len(walk.floors)
    pivot_row = pivot * (y + 1)
    reciprocal = reciprocal_above(load(here, pivot_row + pivot), load(walk.floors, pivot))
    store(walk.reciprocals, depth, reciprocal)
    walk.path[depth] = pivot
    for lane in range(LANES):
        growth = 1 if walk.reciprocals[depth, lane] > 0.0 else _NO_MODEL * (walk.floors[pivot, lane] < np.inf)
        walk.sizes[depth + 1, lane] = walk.sizes[depth, lane] + growth
    for row in range(pivot + 1 if room else y, y + 1):
        start = row * (y + 1)
        multiple = load(here, pivot_row + row) * reciprocal
        # One more column needs only the diagonal and the column of y.
        for column in range(row, y + 1, 1 if room > 1 else max(y - row, 1)):
            store(
                child, start + column, load(here, start + column) - multiple * load(here, pivot_row + column)
            )


@leaf_kernel
def _ascend(walk: _Walk, depth: int, is_leaf: bool) -> None:
    """Solve for the coefficient of this depth's column in the models below it, and hand their sums up."""
    schur = walk.schur[max(depth - walk.trunk, 0)]
    sums = walk.below[depth]
    child = walk.below[depth + 1]
    y = len(walk.floors)
    pivot = walk.path[depth]
    store(walk.inclusion, pivot, load(walk.inclusion, pivot) + load(child, y))
    total = zero = load(child, pivot)  # the models below have only later columns
    for column in range(y if is_leaf else pivot + 1, y + 1):
        total = total - load(schur, pivot * (y + 1) + column) * load(child, column)
        store(sums, column, load(sums, column) + load(child, column))
        store(child, column, zero)
    store(sums, pivot, load(sums, pivot) + total * load(walk.reciprocals, depth))


@leaf_kernel
def _rescale(walk: _Walk, factor: float) -> None:
    for column in range(len(walk.floors) + 1):
        for lane in range(LANES):
            for depth in range(len(walk.below)):
                walk.below[depth, column, lane] *= factor
            if column < len(walk.inclusion):
                walk.inclusion[column, lane] *= factor


@leaf_kernel
def _replace(walk: _Walk, place: int, evidence: float, depth: int, lane: int) -> int:
    """Put a lane's model in `place` among the best, and return the place of the weakest."""
    walk.top_evidence[place] = evidence
    walk.top_members[place].fill(-1)
    for level in range(depth):
        if walk.reciprocals[level, lane] > 0.0:
            walk.top_members[place, walk.sizes[level, lane]] = walk.path[level]
    for other, value in enumerate(walk.top_evidence):
        if value < walk.top_evidence[place]:
            place = other
    return place
