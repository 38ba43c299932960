"""The Gibbs step on a model's terms.

It sets one term aside, or none, and then draws a term, or none, from all the candidates at once. So
neighbouring knots and rival inputs trade places freely, which adding and dropping in turn would not allow.
"""

import math

import numpy as np
from numpy.random import Generator

from prequential_cli.arrays import Floats
from prequential_cli.methods.terms.chain import LINEAR_KIND, SPREAD, Problem, State, Urn, floored
from prequential_cli.methods.terms.cholesky import Background, Factor, append, remove, restore
from prequential_cli.numerics.compiled import leaf_kernel, reordering_kernel
from prequential_cli.numerics.evidence import unknown_noise_evidence

SET_ASIDE = 0.7
"""The share of steps that begin by setting a term aside."""


@leaf_kernel
def replace_term(
    problem: Problem, factor: Factor, state: State, background: Background, scratch: Floats, rng: Generator
) -> int:
    """One step. Returns the model's new size."""
    size = state.size
    removed = -1
    coin = rng.random()
    where = rng.random()
    threshold = rng.random()
    log_variance = state.centre + SPREAD * rng.standard_normal()
    blocked = size == (0 if coin < SET_ASIDE else len(factor.members))
    if coin < SET_ASIDE and not blocked:
        remove(factor, size, int(where * size))
        size -= 1
        removed = factor.members[size]
        old = factor.log_variances[size]
        change = log_bayes_factor(problem, factor, removed, log_variance)
        if threshold >= math.exp(change - log_bayes_factor(problem, factor, removed, old)):
            log_variance = old
    _weigh_priors(problem, factor, size, scratch[0])
    term = draw_term(problem, factor, math.exp(-log_variance), scratch, rng)
    if term < 0 or blocked:
        return size
    factor.members[size] = term
    factor.log_variances[size] = log_variance
    if term == removed:
        restore(factor, size, problem.gram[term, term])
    else:
        append(factor, size, problem.gram, background)
    return size + 1


@leaf_kernel
def log_bayes_factor(problem: Problem, factor: Factor, term: int, log_variance: float) -> float:
    """For adding one term."""
    pivot = max(factor.squares[term], 0.0) + math.exp(-log_variance)
    explained = factor.crosses[term] ** 2 / pivot
    total = max(factor.squares[-1], 0.0)
    return unknown_noise_evidence(
        math.log(pivot),
        min(explained, total),
        -log_variance,
        floored(problem, total),
        problem.degrees_of_freedom,
    )


@leaf_kernel
def _weigh_priors(problem: Problem, factor: Factor, size: int, weights: Floats) -> None:
    """The odds of adding each candidate against adding none, before the data are counted.

    A model of k terms has prior probability ∝ 1 / (k + 1), and its terms are drawn through the two urns.
    """
    _fill_boosts(problem.kinds, factor, size)
    _fill_boosts(problem.supports, factor, size)
    kinds = problem.kinds.boosts
    supports = problem.supports.boosts
    odds = (size + 1) / (size + 2) * SET_ASIDE / (1 - SET_ASIDE)
    lines = 0
    for position in range(size):
        lines += problem.kinds.groups[factor.members[position]] == LINEAR_KIND
    # Linear terms are few enough to run out, and a model may well need them all, each in a new input.
    kinds[LINEAR_KIND] *= problem.lines / max(problem.lines - lines, 1)
    kinds[LINEAR_KIND] *= 1.0 + lines / problem.supports.concentration
    prior = problem.prior
    runs = problem.runs
    for run in range(len(runs) - 1):
        boost = odds * kinds[problem.kinds.groups[runs[run]]] * supports[problem.supports.groups[runs[run]]]
        for term in range(np.uint64(runs[run]), np.uint64(runs[run + 1])):  # unsigned, so that it vectorises
            weights[term] = boost * prior[term]
    for position in range(size):
        weights[factor.members[position]] = 0.0


@leaf_kernel
def _fill_boosts(urn: Urn, factor: Factor, size: int) -> None:
    share = 1.0 / (urn.concentration + size)
    for group in range(len(urn.boosts)):
        urn.boosts[group] = urn.concentration * share
    for position in range(size):
        group = urn.groups[factor.members[position]]
        urn.boosts[group] += share / urn.masses[group]


@reordering_kernel
def draw_term(problem: Problem, factor: Factor, ridge: float, scratch: Floats, rng: Generator) -> int:
    """A candidate, or −1 for none, by its prior odds (in scratch[0]) times its Bayes factor.

    That is √(ridge / pivot) · (old residual / new residual)^(ν / 2), here taken relative to the least
    new residual against overflow, and by repeated squaring because logarithms would not vectorise.
    """
    weights = scratch[0]
    residuals = scratch[1]
    reciprocals = scratch[2]
    squares = factor.squares
    crosses = factor.crosses
    total = squares[-1]
    for term in range(len(weights)):
        usable = (squares[term] > problem.least_novelty) & (weights[term] > 0.0)
        reciprocals[term] = 1.0 / (squares[term] + ridge) if usable else 0.0
        residuals[term] = max(total - crosses[term] ** 2 * reciprocals[term], 0.0) + problem.least_squares
    least = _least(residuals, floored(problem, total))
    ratios = residuals
    odd = problem.degrees_of_freedom & 1
    for term in range(len(weights)):
        ratios[term] = least / residuals[term]
        weights[term] *= math.sqrt(ridge * reciprocals[term] * (ratios[term] if odd else 1.0))
    _multiply_by_power(weights, ratios, problem.degrees_of_freedom >> 1)
    return _pick(weights, (least / floored(problem, total)) ** (0.5 * problem.degrees_of_freedom), rng)


@reordering_kernel
def _least(values: Floats, bound: float) -> float:
    """Positive numbers are in the same order as their bits, and a minimum of integers can be vectorised."""
    least = np.float64(bound).view(np.int64)
    for i in range(len(values)):
        least = min(least, np.float64(values[i]).view(np.int64))
    return np.int64(least).view(np.float64)


@reordering_kernel
def _multiply_by_power(values: Floats, bases: Floats, exponent: int) -> None:
    while exponent:
        odd = exponent & 1
        for i in range(len(values)):
            base = bases[i] if bases[i] > 1e-60 else 0.0  # subnormal numbers are slow
            values[i] *= base if odd else 1.0
            bases[i] = base * base
        exponent >>= 1


@reordering_kernel
def _pick(weights: Floats, none: float, rng: Generator) -> int:
    """Draw by halving, with a fresh random number each time.

    One number against the running total would do, but rounding in the data would then change the term drawn
    hundreds of times as often. Every call uses as many numbers, so chains that part can meet again.
    """
    total = _sum(weights)
    low = 0
    width = 1
    while width < len(weights):
        width *= 2
    any_term = rng.random() * (none + total) < total
    while width > 1:
        width //= 2
        left, right = _sum(weights[low : low + width]), _sum(weights[low + width : low + 2 * width])
        if rng.random() * (left + right) >= left:
            low += width
    return low if any_term else -1


@reordering_kernel
def _sum(values: Floats) -> float:
    total = 0.0
    for i in range(len(values)):
        total += values[i]
    return total
