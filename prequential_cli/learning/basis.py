"""Growing the working basis: how near each element is to the residual, admission, and sums of elements.

A basis is a (terms, tf) array of columns of the ensemble's design, whose column 0 is the constant. First come
the admitted elements in the ensemble's order, each padded with zeros; then the sums, in the order drawn.
"""

import math
from typing import NamedTuple

import numpy as np

from prequential_cli.arrays import Floats, Ints
from prequential_cli.compiled import inline_kernel, kernel
from prequential_cli.learning.draws import SUMS, RunKey, open_stream, shuffle_front
from prequential_cli.learning.lists import ceiling


class Growth(NamedTuple):
    """The settings by which a basis grows."""

    norm: float
    signed: bool
    admit_all: bool
    sum_counts: Ints  # [e]: how many sums a basis of e elements holds


def plan_sums(tf: int, nu: float, elements: int) -> Ints:
    return np.array([min(e, ceiling(nu, math.comb(e, tf))) if tf > 1 else 0 for e in range(elements + 1)])


@kernel
def distances_to(residual: Floats, design: Floats, basis: Ints, growth: Growth) -> Floats:
    """The paper's eq. 12 for each column of `design`; infinite for one that cannot be admitted."""
    if growth.norm == 2.0:
        distances = _euclidean_distances(residual, design, growth.signed)
    else:
        distances = _general_distances(residual, design, growth.norm, growth.signed)
    for column, distance in enumerate(distances):
        if column == 0 or math.isnan(distance):  # the residual or the element is zero
            distances[column] = np.inf
    for term in range(len(basis)):
        distances[basis[term, 0]] = np.inf
    return distances


@kernel
def _euclidean_distances(residual: Floats, design: Floats, signed: bool) -> Floats:
    """Between unit vectors, d² = 2 − 2 cos θ."""
    columns = design.shape[1]
    products, squares, residual_square = np.zeros(columns), np.zeros(columns), 0.0
    for point, value in enumerate(residual):
        residual_square += value * value
        for column in range(columns):
            products[column] += value * design[point, column]
            squares[column] += design[point, column] ** 2
    for column in range(columns):
        cosine = products[column] / math.sqrt(squares[column] * residual_square)
        products[column] = math.sqrt(abs(2.0 - 2.0 * (cosine if signed else abs(cosine))))
    return products


@kernel
def _general_distances(residual: Floats, design: Floats, norm: float, signed: bool) -> Floats:
    distances, difference = np.empty(design.shape[1]), np.empty(len(residual))
    residual_scale = 1.0 / _length(residual, norm)
    for column in range(len(distances)):
        for point in range(len(residual)):
            difference[point] = design[point, column]
        scale = 1.0 / _length(difference, norm)
        for side in range(1 if signed else 2):
            for point, value in enumerate(residual):
                difference[point] = (1 - 2 * side) * scale * design[point, column] - residual_scale * value
            distance = _length(difference, norm)
            if side == 0 or distance < distances[column]:
                distances[column] = distance
    return distances


@kernel
def _length(vector: Floats, norm: float) -> float:
    total, whole = 0.0, int(norm)
    for value in vector:
        total += abs(value) ** whole if whole == norm else abs(value) ** norm
    return total ** (1.0 / norm)


@inline_kernel
def nearest(distances: Floats) -> int:
    """The nearest column. Ties go to the lower, so with no candidate it is the first element."""
    best = 1
    for column in range(2, len(distances)):
        if distances[column] < distances[best]:
            best = column
    return best


@kernel
def admit(
    basis: Ints, distances: Floats, tau: float, growth: Growth, key: RunKey, step: int
) -> tuple[Ints, float]:
    """The basis after a step at `tau`, and the largest τ that would give the same one."""
    is_element = np.zeros(len(distances), np.bool_)
    best, same_until = nearest(distances), np.inf
    for column, distance in enumerate(distances):
        if growth.admit_all or column == best:
            if distance < tau:
                is_element[column] = True
            else:
                same_until = min(same_until, distance)
    if not distances[best] < tau:
        return basis, same_until
    old_elements = 0
    while old_elements < len(basis) and (basis.shape[1] == 1 or basis[old_elements, 1] == 0):
        is_element[basis[old_elements, 0]] = True
        old_elements += 1
    elements = np.nonzero(is_element)[0]
    grown = np.zeros((len(elements) + growth.sum_counts[len(elements)], basis.shape[1]), np.int64)
    for term, column in enumerate(elements):
        grown[term, 0] = column
    old_sums = len(basis) - old_elements
    for term in range(old_sums):
        for part in range(basis.shape[1]):
            grown[len(elements) + term, part] = basis[old_elements + term, part]
    _draw_sums(grown, len(elements) + old_sums, elements, key, step)
    return grown, same_until


@kernel
def _draw_sums(basis: Ints, filled: int, elements: Ints, key: RunKey, step: int) -> None:
    """Fill the rest of `basis` with sums of `elements` that it does not hold yet."""
    if filled == len(basis):
        return
    stream, parts = open_stream(key, SUMS, step), basis.shape[1]
    while filled < len(basis):
        shuffle_front(stream, elements, parts)
        for part in range(parts):
            rank = 0  # parts are kept in order, so that equal sums are equal rows
            for other in range(parts):
                rank += elements[other] < elements[part]
            basis[filled, rank] = elements[part]
        is_new = True
        for earlier in range(len(elements), filled):
            is_new = is_new and not same_term(basis, earlier, basis, filled)
        filled += is_new


@inline_kernel
def same_term(basis: Ints, term: int, other: Ints, other_term: int) -> bool:
    same = True
    for part in range(basis.shape[1]):
        same &= basis[term, part] == other[other_term, part]
    return same
