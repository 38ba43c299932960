"""Drawing the model list from the posterior over models, by Gibbs sampling.

A model is a set of terms, a prior variance for each one's coefficient, and at most one smooth part. The
coefficients and the noise are integrated out. Each step sets one term aside, or none, and then draws its
replacement from all the candidates at once, so neighbouring knots and rival inputs trade places freely.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from prequential_cli.arrays import Floats, Ints
from prequential_cli.compiled import inline_kernel, kernel, reordering_kernel
from prequential_cli.learning.adaptive import cholesky
from prequential_cli.learning.adaptive.cholesky import Factor, add_multiple, back_substitute
from prequential_cli.learning.averaging import Models, solve_models
from prequential_cli.learning.priors import unknown_noise_evidence

NOISE_FLOOR = 1e-11
"""The share of y's variance that counts as noise whatever the fit: sums of squares are no more exact."""
COLLINEAR = 1e-9
MOST_LOG_VARIANCE = 28.0


class Tune(NamedTuple):
    size_a: float = 1.0
    size_b: float = 1.0
    urn_kind: float = 1.0
    urn_support: float = 8.0
    spread: float = 1.4
    centre: float = 1.5
    tail: float = 0.3
    amp_centre: float = 1.0
    swap: float = 0.7
    every: float = 4.0


class Urn(NamedTuple):
    """Terms fall into groups, and each member of a model makes the rest of its group more probable."""

    groups: Ints  # of each term
    masses: Floats  # of each group beforehand
    concentration: float


class Problem(NamedTuple):
    gram: Floats  # of the centred candidates and, last, y
    freedom: int
    prior: Floats  # of each candidate
    kinds: Urn  # whose group 0 is the linear terms
    supports: Urn
    runs: Ints  # where the kind or the support changes from one candidate to the next, and the end
    lines: int  # how many candidates are linear terms
    tune: Tune


class SmoothParts(NamedTuple):
    """Part p has the rows starts[p]:starts[p + 1] of the arrays. Part 0 is empty: no smooth part."""

    starts: Ints
    eigenvalues: Floats
    directions: Floats  # each eigenvector's product with the candidates and y
    log_prior: Floats


class State(NamedTuple):
    size: int
    typical: float  # the centre of the terms' log variances
    part: int
    log_amplitude: float  # the part's prior variance, relative to the noise


class Draws(NamedTuple):
    """A row for each model on the list."""

    members: Ints  # padded with −1
    means: Floats  # of the members' coefficients
    deviations: Floats  # a draw from the posterior about those means, for unit noise
    residuals: Floats  # sum of squares, ridges included
    parts: Ints
    log_amplitudes: Floats

    @classmethod
    def empty(cls, count: int, capacity: int) -> "Draws":
        members, (means, deviations) = np.full((count, capacity), -1), np.zeros((2, count, capacity))
        return cls(members, means, deviations, np.zeros(count), np.zeros(count, np.int64), np.zeros(count))

    def pick(self, which: np.ndarray | slice) -> "Draws":
        return Draws(*(each[which] for each in self))

    def by_term(self) -> tuple[Ints, Floats]:
        """The candidates that some model holds, and means and deviations with a column for each."""
        models, places = np.nonzero(self.members >= 0)
        used, columns = np.unique(self.members[models, places], return_inverse=True)
        coefficients = np.zeros((2, len(self.parts), len(used)))
        coefficients[:, models, columns] = self.means[models, places], self.deviations[models, places]
        return used, coefficients


@kernel
def run_chain(
    problem: Problem,
    parts: SmoothParts,
    factor: Factor,
    state: State,
    draws: Draws,
    steps: int,
    rng: Generator,
) -> State:
    """Go on from `state` and the members in `factor`, recording a model after every `steps` steps."""
    scratch = np.empty((3, len(problem.prior)))
    directions, shrinkage = _smooth_part(parts, state)
    for record in range(len(draws.residuals)):
        state = _move_typical(problem, factor, state, rng)
        if record % problem.tune.every == 0:
            state = _move_scales(problem, parts, factor, state, rng)
            directions, shrinkage = _smooth_part(parts, state)
            # Rebuilding also clears the rounding error of the updates.
            cholesky.rebuild(factor, state.size, problem.gram, directions, shrinkage)
        for _ in range(steps):
            state = _replace_term(problem, factor, state, directions, shrinkage, scratch, rng)
        _record(problem, factor, state, draws, record, rng)
    return state


@kernel
def _smooth_part(parts: SmoothParts, state: State) -> tuple[Floats, Floats]:
    """The directions of the state's smooth part, and the share of each that it explains."""
    start, stop = parts.starts[state.part], parts.starts[state.part + 1]
    ridge = math.exp(-state.log_amplitude)
    while start < stop and parts.eigenvalues[start] < 0.02 * ridge:  # too faint to be worth their time
        start += 1
    shrinkage = np.empty(stop - start)
    for direction in range(stop - start):
        shrinkage[direction] = 1.0 / (1.0 + ridge / parts.eigenvalues[start + direction])
    return parts.directions[start:stop], shrinkage


@inline_kernel
def _residual(problem: Problem, square: float) -> float:
    return max(square, 0.0) + NOISE_FLOOR * problem.freedom


@kernel
def _replace_term(
    problem: Problem,
    factor: Factor,
    state: State,
    directions: Floats,
    shrinkage: Floats,
    scratch: Floats,
    rng: Generator,
) -> State:
    size, removed = state.size, -1
    coin, where, luck, choice = rng.random(), rng.random(), rng.random(), rng.random()
    log_variance = state.typical + problem.tune.spread * rng.standard_normal()
    if size == (0 if coin < problem.tune.swap else len(factor.members)):
        return state
    if coin < problem.tune.swap:
        cholesky.remove(factor, size, int(where * size))
        size -= 1
        removed, old = factor.members[size], factor.log_variances[size]
        change = _gain(problem, factor, removed, log_variance) - _gain(problem, factor, removed, old)
        log_variance = log_variance if luck < math.exp(change) else old
    _weigh_priors(problem, factor, size, scratch[0])
    term = _draw_term(problem, factor, math.exp(-log_variance), scratch, choice)
    if term >= 0:
        factor.members[size], factor.log_variances[size] = term, log_variance
        if term == removed:
            cholesky.restore(factor, size, problem.gram[term, term])
        else:
            cholesky.append(factor, size, problem.gram, directions, shrinkage)
        size += 1
    return State(size, state.typical, state.part, state.log_amplitude)


@kernel
def _gain(problem: Problem, factor: Factor, term: int, log_variance: float) -> float:
    """The log Bayes factor for adding one term."""
    pivot = max(factor.squares[term], 0.0) + math.exp(-log_variance)
    explained, total = factor.crosses[term] ** 2 / pivot, max(factor.squares[-1], 0.0)
    return unknown_noise_evidence(
        math.log(pivot), min(explained, total), -log_variance, _residual(problem, total), problem.freedom
    )


@kernel
def _weigh_priors(problem: Problem, factor: Factor, size: int, weights: Floats) -> None:
    """The prior odds of adding each candidate to the model, against adding none."""
    kinds, supports = _boosts(problem.kinds, factor, size), _boosts(problem.supports, factor, size)
    odds = problem.tune.swap / (1 - problem.tune.swap) * (size + problem.tune.size_a) / (size + problem.tune.size_a + problem.tune.size_b)
    lines = 0
    for position in range(size):
        lines += problem.kinds.groups[factor.members[position]] == 0
    # Linear terms are few enough to run out, and a model may well need them all, each in a new input.
    kinds[0] *= problem.lines / max(problem.lines - lines, 1) * (1.0 + lines / problem.supports.concentration)
    prior, runs = problem.prior, problem.runs
    for run in range(len(runs) - 1):
        boost = odds * kinds[problem.kinds.groups[runs[run]]] * supports[problem.supports.groups[runs[run]]]
        for term in range(np.uint64(runs[run]), np.uint64(runs[run + 1])):
            weights[term] = boost * prior[term]
    for position in range(size):
        weights[factor.members[position]] = 0.0


@inline_kernel
def _boosts(urn: Urn, factor: Factor, size: int) -> Floats:
    boosts = np.empty(len(urn.masses))
    for group in range(len(boosts)):
        boosts[group] = urn.concentration / (urn.concentration + size)
    for position in range(size):
        group = urn.groups[factor.members[position]]
        boosts[group] += 1.0 / (urn.masses[group] * (urn.concentration + size))
    return boosts


@reordering_kernel
def _draw_term(problem: Problem, factor: Factor, ridge: float, scratch: Floats, choice: float) -> int:
    """A candidate, or −1 for none, by prior weight (in scratch[0]) times evidence.

    This is exp(`_gain`) for all candidates, with powers by squaring, since logarithms would not vectorise.
    """
    weights, ratios, reciprocals = scratch[0], scratch[1], scratch[2]
    squares, crosses = factor.squares, factor.crosses
    total, floor, collinear = squares[-1], _residual(problem, 0.0), COLLINEAR * problem.freedom
    least = _residual(problem, total)
    for term in range(len(weights)):
        usable = (squares[term] > collinear) & (weights[term] > 0.0)
        reciprocals[term] = 1.0 / (squares[term] + ridge) if usable else 0.0
        ratios[term] = max(total - crosses[term] ** 2 * reciprocals[term], 0.0) + floor
    # Positive numbers are in the same order as their bits, and a minimum of integers can be vectorised.
    bits, least_bits = ratios.view(np.int64), np.float64(least).view(np.int64)
    for term in range(len(weights)):
        least_bits = min(least_bits, bits[term])
    least, odd = np.int64(least_bits).view(np.float64), problem.freedom & 1
    for term in range(len(weights)):
        ratios[term] = least / ratios[term]
        weights[term] *= math.sqrt(ridge * reciprocals[term] * (ratios[term] if odd else 1.0))
    _multiply_by_power(weights, ratios, problem.freedom >> 1)
    none, some = (least / _residual(problem, total)) ** (0.5 * problem.freedom), 0.0
    for term in range(len(weights)):
        some += weights[term]
    left = choice * (none + some)
    if left < some:
        for term in range(len(weights)):
            left -= weights[term]
            if left < 0.0:
                return term
    return -1


@inline_kernel
def _multiply_by_power(values: Floats, bases: Floats, exponent: int) -> None:
    while exponent:
        odd = exponent & 1
        for i in range(len(values)):
            base = bases[i] if bases[i] > 1e-60 else 0.0  # subnormal numbers are slow
            values[i] *= base if odd else 1.0
            bases[i] = base * base
        exponent >>= 1


@inline_kernel
def _log_hyperprior(log_variance: float, centre: float, tail: float) -> float:
    """Of a log signal-to-noise ratio: falls quickly below `centre`, and slowly above, as data may be exact."""
    excess = log_variance - centre
    return -tail * excess - (1.0 + tail) * math.log1p(math.exp(-excess))


@inline_kernel
def _move_typical(problem: Problem, factor: Factor, state: State, rng: Generator) -> State:
    """A Metropolis step for the centre of the terms' log variances."""
    tune, total, jump = problem.tune, 0.0, rng.standard_normal()
    for position in range(state.size):
        total += factor.log_variances[position]
    typical = state.typical + 2.0 * jump
    if state.size:
        typical = (total + tune.spread * math.sqrt(state.size) * jump) / state.size
    change = _log_hyperprior(typical, tune.centre, tune.tail) - _log_hyperprior(state.typical, tune.centre, tune.tail)
    return State(state.size, typical if rng.random() < math.exp(change) else state.typical, state.part, state.log_amplitude)


@kernel
def _move_scales(problem: Problem, parts: SmoothParts, factor: Factor, state: State, rng: Generator) -> State:
    """Metropolis steps for the smooth part and its amplitude, and for all the terms' variances together.

    One at a time, the variances would take long to climb to those of nearly exact data.
    """
    current = _log_posterior(problem, parts, factor, state)
    for attempt in range(0 if len(parts.log_prior) > 1 else 4, 6):
        size, typical, part, log_amplitude = state
        jump, shift = rng.standard_normal(), 0.0
        if attempt < 4:
            part = part if attempt % 2 else int(rng.random() * len(parts.log_prior))
            log_amplitude = min(log_amplitude + 1.2 * jump, 20.0)
        else:
            shift = min((1.0 if attempt % 2 else 4.0) * jump, MOST_LOG_VARIANCE - typical)
        _shift_variances(factor, size, shift)
        proposal = State(size, typical + shift, part, log_amplitude)
        proposed = _log_posterior(problem, parts, factor, proposal)
        if rng.random() < math.exp(proposed - current):
            state, current = proposal, proposed
        else:
            _shift_variances(factor, size, -shift)
    return state


@inline_kernel
def _shift_variances(factor: Factor, size: int, shift: float) -> None:
    for position in range(size):
        factor.log_variances[position] += shift


@kernel
def _log_posterior(problem: Problem, parts: SmoothParts, factor: Factor, state: State) -> float:
    """Of the state's smooth part and amplitude, given the terms."""
    directions, shrinkage = _smooth_part(parts, state)
    size, log_ridges = state.size, 0.0
    columns, along = np.empty(size + 1, np.int64), np.empty(size + 1)
    gram = np.empty((size + 1, size + 1))
    for i in range(size + 1):
        columns[i] = factor.members[i] if i < size else len(problem.prior)
        for j in range(i + 1):
            gram[i, j] = gram[j, i] = problem.gram[columns[i], columns[j]]
    for direction in range(len(directions)):
        log_ridges += math.log1p(-min(shrinkage[direction], 1.0 - 1e-16))
        for i in range(size + 1):
            along[i] = directions[direction, columns[i]]
        for i in range(size + 1):
            add_multiple(gram[i], -shrinkage[direction] * along[i], along)
    model = Models(np.empty((1, size), np.int64), np.empty(1, np.int64))
    model.sizes[0] = size
    for i in range(size):
        model.members[0, i] = i
        gram[i, i] += math.exp(-factor.log_variances[i])
        log_ridges -= factor.log_variances[i]
    solved = solve_models(gram, gram[size], model)
    left = _residual(problem, gram[size, size] - solved.explained[0])
    evidence = unknown_noise_evidence(
        solved.log_determinants[0], problem.freedom - left, log_ridges, problem.freedom, problem.freedom
    )
    tune = problem.tune
    return (
        evidence
        + _log_hyperprior(state.typical, tune.centre, tune.tail) + parts.log_prior[state.part]
        + _log_hyperprior(state.log_amplitude, tune.amp_centre, tune.tail)
    )


@kernel
def _record(
    problem: Problem, factor: Factor, state: State, draws: Draws, record: int, rng: Generator
) -> None:
    for position in range(state.size):
        draws.members[record, position] = factor.members[position]
        draws.means[record, position] = factor.rows[position, -1]
        draws.deviations[record, position] = rng.standard_normal()
    back_substitute(factor, state.size, draws.means[record])
    back_substitute(factor, state.size, draws.deviations[record])
    draws.residuals[record] = _residual(problem, factor.squares[-1])
    draws.parts[record], draws.log_amplitudes[record] = state.part, state.log_amplitude
