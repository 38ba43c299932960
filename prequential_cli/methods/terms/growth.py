"""New candidates that the current model suggests: products, finer placings of its terms, and cycles.

There are far too many of these to list beforehand, so they are screened against the residual.
"""

import numpy as np

from prequential_cli.arrays import Floats, Ints
from prequential_cli.core.rows import evenly_spread
from prequential_cli.methods.terms import shapes
from prequential_cli.methods.terms.chain import Draws
from prequential_cli.methods.terms.curves import Axis
from prequential_cli.methods.terms.dictionary import (
    FAMILY_PRIOR,
    Candidates,
    factor_prior,
    product_prior,
)
from prequential_cli.methods.terms.pool import Data, Pool
from prequential_cli.methods.terms.shapes import (
    INPUT,
    MOST_FACTORS,
    A,
    B,
    evaluate,
    orders,
    single_terms,
)

MOST_LINES = 60
MOST_PAIRS = 20


def products(model: Floats, factors: Candidates, residual: Floats, data: Data, count: int) -> Candidates:
    """The `count` best products of a factor with a term of the model, a part of one, or an input."""
    if len(data.v) == 1:
        return Candidates.joined([])
    lines = factors.terms[shapes.is_linear(factors.terms)][:MOST_LINES]
    parents = np.unique(np.concatenate([model[orders(model) < MOST_FACTORS], _parts(model), lines]), axis=0)
    scores = _interaction_scores(parents, factors.terms, residual, data)
    scores += 2 * np.log(np.outer(factor_prior(parents), factors.prior))
    scores[shapes.uses_inputs(parents, factors.terms[:, 0, INPUT])] = -np.inf
    best = np.sort(np.argsort(-scores, axis=None, kind="stable")[: min(count, np.isfinite(scores).sum())])
    parent, factor = np.unravel_index(best, scores.shape)
    terms = shapes.multiplied(parents[parent], factors.terms[factor])
    return Candidates(terms, product_prior(terms, len(data.v)))


def line_products(columns: Ints, residual: Floats, data: Data) -> Candidates:
    """The best few products of two of these inputs. It finds a pair of which neither matters alone."""
    v = data.v[columns] - data.v[columns].mean(axis=1, keepdims=True)
    crosses = (v * (residual * np.sqrt(data.weights))) @ v.T
    scores = np.triu(crosses**2 / ((v**2 * data.weights) @ (v**2).T + 1e-9), 1)
    first, second = np.unravel_index(np.argsort(-scores, axis=None, kind="stable")[:MOST_PAIRS], scores.shape)
    lines = np.concatenate([single_terms(column, shapes.POLYNOMIAL, 1.0) for column in columns])
    terms = shapes.multiplied(lines[first], lines[second])[first < second]
    return Candidates(terms, product_prior(terms, len(data.v)))


def _interaction_scores(parents: Floats, factors: Floats, residual: Floats, data: Data) -> Floats:
    """The squared t statistic of each product of a centred parent and a centred factor."""
    terms = np.concatenate([parents, factors])
    means = evaluate(terms, data.v[:, evenly_spread(len(residual), 512)].copy()).mean(axis=1)
    crosses, squares = np.zeros((2, len(parents), len(factors)))
    for rows, design in data.blocks(terms):
        left, right = np.split(design[:-1] / np.sqrt(data.weights[rows]) - means[:, None], [len(parents)])
        left *= np.sqrt(data.weights[rows])
        crosses += (left * residual[rows]) @ right.T
        squares += left**2 @ (right**2).T
    return crosses**2 / (squares + 1e-9) / (np.mean(residual**2) + 1e-30)


def _parts(model: Floats) -> Floats:
    """Each product with each of its factors left out in turn."""
    parts = []
    for position in range(MOST_FACTORS):
        part = model[orders(model) > max(position, 1)]
        part[:, position] = 0.0
        parts.append(part)
    return shapes.in_input_order(np.concatenate(parts))


def screened(new: Candidates, model: Floats, residual: Floats, data: Data, count: int) -> Candidates:
    """The `count` candidates that would most raise the probability of the model if added to it."""
    size = len(model) + 1
    constant = np.zeros((1, MOST_FACTORS, 4))
    terms = np.concatenate([constant, model, new.terms])
    products = np.zeros((size, len(terms)))
    (squares, crosses) = np.zeros((2, len(terms)))
    for rows, design in data.blocks(terms):
        products += design[:size] @ design[:-1].T
        squares += np.einsum("ij,ij->i", design, design)[:-1]
        crosses += design[:-1] @ residual[rows]
    ridge = 1e-9 * len(residual)
    within = np.linalg.solve(products[:, :size] + ridge * np.eye(size), products[:, size:])
    novelty = np.maximum(squares[size:] - np.einsum("ij,ij->j", within, products[:, size:]), 0.0) + 10 * ridge
    gains = (crosses[size:] - crosses[:size] @ within) ** 2 / novelty / (np.mean(residual**2) + 1e-30)
    return new.pick(np.sort(np.argsort(-gains - 2 * np.log(new.prior), kind="stable")[:count]))


def relevance(pool: Pool, draws: Draws, data: Data) -> Floats:
    """For each input, the mean square by which predictions change when it alone is shuffled."""
    v = data.v[:, evenly_spread(len(data.y), 256)].copy()
    (used, (means, _)) = draws.by_term()
    terms = pool.candidates.terms[used]
    coefficients = means.mean(axis=0) / pool.scales[used]
    design = evaluate(terms, v)
    changes = np.zeros(len(v))
    for column, uses in enumerate(shapes.uses_inputs(terms, np.arange(float(len(v)))).T):
        if uses.any():
            shuffled = v.copy()
            shuffled[column] = np.roll(v[column], v.shape[1] // 3)
            changes[column] = np.mean(
                (coefficients[uses] @ (evaluate(terms[uses], shuffled) - design[uses])) ** 2
            )
    return changes


def variations(model: Candidates, copies: int, rng: np.random.Generator) -> Candidates:
    """Copies of the model's terms, each with one factor moved or reshaped a little, or very little."""
    terms = np.repeat(model.terms, copies, axis=0)
    prior = np.repeat(model.prior, copies)
    rows = np.arange(len(terms))
    positions = (rng.random(len(terms)) * orders(terms)).astype(int)
    _, shape, a, b = terms[rows, positions].T
    shift, stretch = rng.standard_normal((2, len(terms))) * 0.7 * 0.05 ** rng.random(len(terms))
    local = np.isin(shape, [shapes.BUMP, shapes.LORENTZ, shapes.PEAK, shapes.SIGMOID])
    sharp = np.isin(shape, [shapes.HINGE, shapes.VEE, shapes.STEP])
    wave = shape == shapes.WAVE
    curved = (shape == shapes.LOGARITHM) | (shape == shapes.EXPONENTIAL)
    moved = [a + shift * np.abs(b), np.clip(a + 0.2 * shift, -1, 1), a + shift, a * np.exp(shift)]
    terms[rows, positions, A] = np.select([local, sharp, wave, curved], moved, a)
    terms[rows, positions, B] = np.select(
        [local | (shape == shapes.STEP), wave], [b * np.exp(0.7 * stretch), b + 0.6 * stretch], b
    )
    return Candidates(terms, prior / copies).pick(local | sharp | wave | curved)


def cycles(axis: Axis, residual: Floats, data: Data) -> Candidates:
    """Waves at the highest peak of the residual's periodogram along an input, if it stands out."""
    if len(axis.distinct) < 40:
        return Candidates.joined([])
    bins = min(2 * len(axis.distinct) // 64 * 64, 2048)
    padding = 8
    places = np.minimum((data.v[axis.column] + 1) * (bins / 2), bins - 1e-6)
    below = places.astype(int)
    share = places % 1
    binned = np.bincount(below, residual * (1 - share), bins + 1) + np.bincount(
        below + 1, residual * share, bins + 1
    )
    count = min(len(axis.distinct) // 2, bins // 2)
    spectrum = np.fft.rfft(binned, padding * bins)[: count * padding]
    peak = padding + np.argmax(np.abs(spectrum[padding:]))
    if abs(spectrum[peak]) ** 2 < (residual @ residual) * (np.log(count) + 3):
        return Candidates.joined([])
    frequency = np.pi * peak / padding
    phases = frequency + np.angle(spectrum[peak]) + np.array([0.0, np.pi / 2])
    prior = FAMILY_PRIOR[shapes.WAVE] / (len(data.v) * 16 * (frequency + np.pi))
    return Candidates(single_terms(axis.column, shapes.WAVE, frequency, phases), np.full(2, prior))
