"""New candidates that the current model suggests: products, finer placings of its terms, and cycles.

There are far too many of these to list beforehand, so they are screened against the residual.
"""

import numpy as np

from prequential_cli.arrays import Floats
from prequential_cli.learning.adaptive import terms as shapes
from prequential_cli.learning.adaptive.dictionary import FAMILY_PRIOR, Axis, Candidates
from prequential_cli.learning.adaptive.pool import Data, T as PT
from prequential_cli.learning.adaptive.terms import (
    INPUT,
    MOST_FACTORS,
    SHAPE,
    A,
    B,
    evaluate,
    is_polynomial,
    orders,
    single_terms,
)

T = dict(other=1.0, third=0.3, copy=1.0)


def coarse_factors(axis: Axis) -> Candidates:
    """The few shapes of an input that products are first built from. Their priors add up to 1."""
    line = Candidates(single_terms(axis.column, shapes.POLYNOMIAL, 1.0), np.ones(1))
    if len(axis.distinct) < 3:
        return line
    knots = axis.at(np.array([0.25, 0.5, 0.75]))
    width = 0.15 * np.ptp(knots) + 1e-4
    terms = [
        line.terms,
        single_terms(axis.column, shapes.POLYNOMIAL, 2.0),
        single_terms(axis.column, shapes.HINGE, np.tile(knots, 2), np.repeat([1.0, -1.0], 3)),
        single_terms(axis.column, shapes.SIGMOID, knots[1], np.array([width, -width])),
    ]
    return Candidates(np.concatenate(terms), np.array([0.5, 0.1, *[0.05] * 8]))


def products(model: Floats, factors: Candidates, residual: Floats, data: Data, count: int) -> Candidates:
    """The `count` best products of a factor with a term of the model, a part of one, or an input."""
    lines = factors.terms[shapes.is_linear(factors.terms)][:60]
    parents = distinct(np.concatenate([model[orders(model) < MOST_FACTORS], _parts(model), lines]))
    left, right = evaluate(parents, data.v), evaluate(factors.terms, data.v)
    for design in (left, right):
        design -= design.mean(axis=1, keepdims=True)
    left, right = left.astype(np.float32), right.astype(np.float32)
    weighted = (residual * np.sqrt(data.weights) / np.sqrt(np.mean(residual**2))).astype(np.float32)
    scores = ((left * weighted) @ right.T) ** 2 / (
        (left**2 * data.weights.astype(np.float32)) @ (right**2).T + 1e-9
    )
    used = np.where(parents[:, :, SHAPE] == shapes.ONE, -1, parents[:, :, INPUT])
    scores[(used[:, :, None] == factors.terms[:, 0, INPUT]).any(axis=1)] = -np.inf
    scores += 2 * np.log(np.outer(_shape_prior(parents), factors.prior))
    best = np.sort(np.argsort(-scores, axis=None, kind="stable")[: min(count, np.isfinite(scores).sum())])
    parent, factor = np.unravel_index(best, scores.shape)
    terms = parents[parent]
    terms[np.arange(len(terms)), orders(terms)] = factors.terms[factor, 0]
    terms = _in_input_order(terms)
    return Candidates(terms, product_prior(terms, len(data.v)))


def product_prior(terms: Floats, inputs: int) -> Floats:
    pairs = max(inputs * (inputs - 1) / 2, 1)
    of_inputs = np.where(orders(terms) == 2, 1, T["third"] * 3 / max(inputs - 2, 1)) / pairs
    return PT["prod"] * of_inputs * _shape_prior(terms) * np.where(is_polynomial(terms), 2.0, T["other"])


def _shape_prior(terms: Floats) -> Floats:
    shape, degree = terms[:, :, SHAPE], terms[:, :, A]
    each = np.where(shape == shapes.ONE, 1.0, np.where(shape == shapes.LEVEL, 0.3, 0.08))
    polynomials = shape == shapes.POLYNOMIAL
    each[polynomials] = 0.6 / degree[polynomials] ** 2
    return each.prod(axis=1)


def _parts(model: Floats) -> Floats:
    """Each product with each of its factors left out in turn."""
    parts = []
    for position in range(MOST_FACTORS):
        part = model[orders(model) > max(position, 1)]
        part[:, position] = 0.0
        parts.append(part)
    return _in_input_order(np.concatenate(parts))


def _in_input_order(terms: Floats) -> Floats:
    keys = np.where(terms[:, :, SHAPE] == shapes.ONE, np.inf, terms[:, :, INPUT])
    return np.take_along_axis(terms, np.argsort(keys, axis=1, kind="stable")[:, :, None], axis=1)


def distinct(terms: Floats) -> Floats:
    return terms[first_occurrences(terms)]


def first_occurrences(terms: Floats) -> np.ndarray:
    positions: dict[bytes, int] = {}
    for position, term in enumerate(terms):
        positions.setdefault(term.tobytes(), position)
    return np.array(list(positions.values()), dtype=np.int64)


def variations(model: Candidates, copies: int, rng: np.random.Generator) -> Candidates:
    """Copies of the model's terms, each with one factor moved or reshaped a little, or very little."""
    terms, prior = np.repeat(model.terms, copies, axis=0), np.repeat(model.prior, copies)
    rows, positions = np.arange(len(terms)), (rng.random(len(terms)) * orders(terms)).astype(int)
    _, shape, a, b = terms[rows, positions].T
    shift, stretch = rng.standard_normal((2, len(terms))) * 0.7 * 0.05 ** rng.random(len(terms))
    local = (shape == shapes.BUMP) | (shape == shapes.PEAK) | (shape == shapes.SIGMOID)
    sharp, wave = (shape == shapes.HINGE) | (shape == shapes.STEP), shape == shapes.WAVE
    curved = (shape == shapes.LOGARITHM) | (shape == shapes.EXPONENTIAL)
    moved = [a + shift * np.abs(b), np.clip(a + 0.2 * shift, -1, 1), a + shift, a * np.exp(shift)]
    terms[rows, positions, A] = np.select([local, sharp, wave, curved], moved, a)
    terms[rows, positions, B] = np.select([local, wave], [b * np.exp(0.7 * stretch), b + 0.6 * stretch], b)
    return Candidates(terms, prior * T["copy"] / copies).pick(local | sharp | wave | curved)


def cycles(axis: Axis, residual: Floats, data: Data) -> Candidates:
    """Waves at the highest peak of the residual's periodogram along an input, if it stands out."""
    bins, padding = 2048, 16
    places = np.minimum((data.v[axis.column] + 1) * (bins / 2), bins - 1e-6)
    below, share = places.astype(int), places % 1
    binned = np.bincount(below, residual * (1 - share), bins + 1) + np.bincount(
        below + 1, residual * share, bins + 1
    )
    count = min(len(axis.distinct) // 2, bins // 3)
    spectrum = np.fft.rfft(binned, padding * bins)[: count * padding]
    peak = padding + np.argmax(np.abs(spectrum[padding:]))
    if abs(spectrum[peak]) ** 2 < (residual @ residual) * (np.log(count) + 3):
        return Candidates(np.empty((0, MOST_FACTORS, 4)), np.empty(0))
    frequency = np.pi * peak / padding
    phases = frequency + np.angle(spectrum[peak]) + np.array([0.0, np.pi / 2])
    prior = FAMILY_PRIOR[shapes.WAVE] / (len(data.v) * 16 * (frequency + np.pi))
    return Candidates(single_terms(axis.column, shapes.WAVE, frequency, phases), np.full(2, prior))
