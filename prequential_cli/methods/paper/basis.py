"""Growing the working basis: each element's distance from the residual, admission, sums, and pruning.

A basis is a (terms, tf) array of columns of the ensemble's design, whose column 0 is the constant. First come
the admitted elements in the ensemble's order, each padded with zeros; then the sums, in the order drawn.
"""

import math
from typing import NamedTuple

import numpy as np

from prequential_cli.arrays import Floats, Ints
from prequential_cli.methods.paper.lists import ceiling
from prequential_cli.methods.paper.sums import LEAST_RIDGE, Prior, Sums, residual_products
from prequential_cli.numerics.averaging import invert, times
from prequential_cli.numerics.compiled import kernel, leaf_kernel
from prequential_cli.numerics.draws import FIRST_ELEMENT, SUMS, RunKey, first_draw, shuffle_front, uniform

_LEAST_SURE_RESIDUAL = 1e-7  # as a share of yᵀy; sums would lose a smaller one to rounding


class Growth(NamedTuple):
    """The settings by which a basis grows."""

    norm: float
    signed: bool
    admit_all: bool
    random_start: bool
    batch_residuals: bool
    least_probability: float  # an element with less is pruned
    sum_counts: Ints  # [e]: how many sums a basis of e elements holds


def plan_sums(tf: int, nu: float, elements: int) -> Ints:
    return np.array([min(e, ceiling(nu, math.comb(e, tf))) if tf > 1 else 0 for e in range(elements + 1)])


class Candidates(NamedTuple):
    """Each column's distance from the residual, and the workspace in which it is worked out."""

    distances: Floats  # the paper's eq. 12; infinite for a column that cannot be admitted
    residual: Floats
    squares: Floats
    elements: Ints

    @classmethod
    def of(cls, points: int, columns: int) -> "Candidates":
        return cls(np.empty(columns), np.empty(points), np.empty(columns), np.empty(columns, np.int64))


@leaf_kernel
def first_element(found: Candidates, growth: Growth, key: RunKey, basis: Ints) -> None:
    """Put first in `basis` the one element that step 1 admits, whatever τ is."""
    element = _nearest(found.distances)
    if growth.random_start:
        element = 1 + int(uniform(first_draw(key, FIRST_ELEMENT, 1)) * (len(found.distances) - 1))
    _set_element(basis, 0, element)


@leaf_kernel
def measure_by_sums(sums: Sums, coefficients: Floats, growth: Growth, found: Candidates) -> bool:
    """As `measure_by_rows` on all the rows, in a time that does not grow with them. False if it cannot."""
    if growth.norm != 2.0 or growth.batch_residuals:
        return False
    residual_square = residual_products(sums, coefficients, found.distances)
    _from_products(found.distances, sums.squares, residual_square, growth.signed)
    return residual_square > _LEAST_SURE_RESIDUAL * sums.y_square[0]


@leaf_kernel
def measure_by_rows(
    design: Floats, y: Floats, coefficients: Floats, growth: Growth, found: Candidates
) -> None:
    """Measure the distances to the residual of the predictor with these coefficients on the design."""
    residual = found.residual[: len(y)]
    for point, value in enumerate(y):
        residual[point] = value
    for column, coefficient in enumerate(coefficients):
        if coefficient != 0.0:
            for point in range(len(y)):
                residual[point] -= coefficient * design[point, column]
    if growth.norm == 2.0:
        _euclidean_distances(residual, design, growth.signed, found.distances, found.squares)
    else:
        _general_distances(residual, design, growth, found.distances)


@leaf_kernel
def set_to_mean(coefficients: Floats, y: Floats) -> None:
    """The predictor before step 1."""
    for column in range(len(coefficients)):
        coefficients[column] = 0.0
    for value in y:
        coefficients[0] += value / len(y)


@leaf_kernel
def rule_out(basis: Ints, distances: Floats) -> None:
    """Make the constant, the elements of `basis` and those with no distance infinitely far."""
    for column, distance in enumerate(distances):
        if column == 0 or math.isnan(distance):  # the residual or the element is zero
            distances[column] = np.inf
    for term in range(len(basis)):
        distances[basis[term, 0]] = np.inf


@kernel
def prune(basis: Ints, sums: Sums, prior: Prior, least: float, kept: Ints) -> int:
    """Write to `kept` the terms that survive backward elimination, and return their number.

    The least probable element goes, with its sums, for as long as the model of all the elements has a
    probability under `least` against the one without it. The list's own inclusion probabilities would not do:
    a list of small models leaves out useful elements, and the basis could never grow.
    """
    columns = np.zeros(len(basis) + 1, np.int64)  # the constant's, and then the elements'
    count = 1
    for term in range(len(basis)):
        columns[count] = basis[term, 0]
        count += part_count(basis, term) == 1
    while count > 2:
        weakest, log_odds = _weakest(columns[:count], sums, prior)
        if 1 / (1 + math.exp(min(-log_odds, 700.0))) >= least:
            break
        count -= 1
        columns[weakest] = columns[count]
    size = 0
    for term in range(len(basis)):
        found = 0
        for part in range(basis.shape[1]):
            kept[size, part] = basis[term, part]
            for column in columns[:count]:
                found += column == basis[term, part]
        size += found == basis.shape[1]
    return size


@kernel
def _weakest(columns: Ints, sums: Sums, prior: Prior) -> tuple[int, float]:
    """The place of the element whose Bayes factor, given the other `columns`, is least, and its logarithm."""
    gram = np.empty((len(columns), len(columns)))
    moment = np.empty(len(columns))
    for place, row in enumerate(columns):
        moment[place] = sums.moment[row]
        for other, column in enumerate(columns):
            gram[place, other] = sums.gram[row, column]
        gram[place, place] += max(prior.ridge, LEAST_RIDGE * gram[place, place])
    inverse = invert(gram, len(gram))
    coefficients = times(inverse, moment)
    weakest = 1
    lowest = np.inf
    for place in range(1, len(columns)):
        spread = inverse[place, place]
        log_odds = 0.5 * (
            math.log(prior.ridge * spread) + coefficients[place] ** 2 / (spread * prior.variance)
        )
        if log_odds < lowest:
            weakest = place
            lowest = log_odds
    return weakest, lowest


@leaf_kernel
def _euclidean_distances(
    residual: Floats, design: Floats, signed: bool, products: Floats, squares: Floats
) -> None:
    for column in range(len(products)):
        products[column] = squares[column] = 0.0
    residual_square = 0.0
    for point, value in enumerate(residual):
        residual_square += value * value
        for column in range(len(products)):
            entry = design[point, column]
            products[column] += value * entry
            squares[column] += entry * entry
    _from_products(products, squares, residual_square, signed)


@leaf_kernel
def _from_products(products: Floats, squares: Floats, residual_square: float, signed: bool) -> None:
    """Between unit vectors, d² = 2 − 2 cos θ. The distances replace the `products`."""
    for column in range(len(products)):
        cosine = products[column] / math.sqrt(squares[column] * residual_square)
        products[column] = math.sqrt(abs(2.0 - 2.0 * (cosine if signed else abs(cosine))))


@leaf_kernel
def _general_distances(residual: Floats, design: Floats, growth: Growth, distances: Floats) -> None:
    residual_scale = 1.0 / _length(0.0, design[:, 0], 1.0, residual, growth.norm)
    for column in range(len(distances)):
        element = design[:, column]
        scale = 1.0 / _length(1.0, element, 0.0, residual, growth.norm)
        distances[column] = _length(scale, element, -residual_scale, residual, growth.norm)
        if not growth.signed:
            distances[column] = min(
                distances[column], _length(scale, element, residual_scale, residual, growth.norm)
            )


@leaf_kernel
def _length(a: float, first: Floats, b: float, second: Floats, norm: float) -> float:
    """‖a·first + b·second‖."""
    total = 0.0
    whole = int(norm)
    for point in range(len(second)):
        size = abs(a * first[point] + b * second[point])
        total += size**whole if whole == norm else size**norm
    return total ** (1.0 / norm)


@leaf_kernel
def _nearest(distances: Floats) -> int:
    """The nearest column. Ties go to the lower, so with no candidate it is the first element."""
    best = 1
    least = distances[best]
    for column in range(2, len(distances)):
        if distances[np.uint64(column)] < least:
            least = distances[np.uint64(column)]
            best = column
    return best


@leaf_kernel
def admit(
    basis: Ints, found: Candidates, tau: float, growth: Growth, key: RunKey, step: int, grown: Ints
) -> tuple[int, float]:
    """Write the basis after a step at `tau` to `grown`. Returns its size, and the largest τ that gives it."""
    first = 1 if growth.admit_all else _nearest(found.distances)
    stop = len(found.distances) if growth.admit_all else first + 1
    same_until = np.inf
    count = 0
    for column in range(first, stop):
        if found.distances[column] < tau:
            found.elements[count] = column
            count += 1
        else:
            same_until = min(same_until, found.distances[column])
    old = 0
    while old < len(basis) and part_count(basis, old) == 1:
        old += 1
    count = _merge(found.elements, count, basis[:old])
    for term in range(count):
        _set_element(grown, term, found.elements[term])
    for term in range(old, len(basis)):
        for part in range(basis.shape[1]):
            grown[count + term - old, part] = basis[term, part]
    size = count + growth.sum_counts[count]
    filled = count + len(basis) - old
    if filled < size:
        _draw_sums(first_draw(key, SUMS, step), grown[:size], filled, found.elements[:count])
    return size, same_until


@leaf_kernel
def _merge(elements: Ints, count: int, basis: Ints) -> int:
    """Add those of `basis` to the first `count` of `elements`, and return the total. Both are in order."""
    old = len(basis)
    total = count + old
    while old:
        if count and elements[count - 1] > basis[old - 1, 0]:
            elements[count + old - 1] = elements[count - 1]
            count -= 1
        else:
            elements[count + old - 1] = basis[old - 1, 0]
            old -= 1
    return total


@leaf_kernel
def _set_element(basis: Ints, term: int, column: int) -> None:
    for part in range(basis.shape[1]):
        basis[term, part] = 0 if part else column


@leaf_kernel
def _draw_sums(draw: int, basis: Ints, filled: int, elements: Ints) -> None:
    """Fill the rest of `basis` with sums of `elements` that it does not hold yet."""
    parts = basis.shape[1]
    while filled < len(basis):
        draw = shuffle_front(draw, elements, parts)
        for part in range(parts):
            rank = 0  # parts are kept in order, so that equal sums are equal rows
            for other in range(parts):
                rank += elements[other] < elements[part]
            basis[filled, rank] = elements[part]
        is_new = True
        for earlier in range(len(elements), filled):
            is_new = is_new and not same_terms(basis[earlier : earlier + 1], basis[filled : filled + 1])
        filled += is_new


@leaf_kernel
def part_count(basis: Ints, term: int) -> int:
    """How many elements a term sums."""
    return basis.shape[1] if basis[term, basis.shape[1] - 1] else 1


@leaf_kernel
def same_terms(basis: Ints, other: Ints) -> bool:
    if len(basis) != len(other):
        return False
    for term in range(len(basis)):
        for part in range(basis.shape[1]):
            if basis[term, part] != other[term, part]:
                return False
    return True
