"""Metropolis steps on a model's prior variances and on its smooth part, given its terms."""

import math

import numpy as np
from numpy.random import Generator

from prequential_cli.arrays import Floats
from prequential_cli.methods.terms.chain import SPREAD, Problem, SmoothParts, State, floored
from prequential_cli.methods.terms.cholesky import Background, Factor
from prequential_cli.numerics.averaging import COLLINEAR
from prequential_cli.numerics.compiled import kernel, leaf_kernel
from prequential_cli.numerics.evidence import unknown_noise_evidence
from prequential_cli.numerics.vectors import add_multiple

MOST_CENTRE = 28.0
MOST_LOG_AMPLITUDE = 20.0
FAINT = 0.02
"""A smooth part's directions that would explain less than this share of themselves are not worth the time."""


@kernel
def background_of(parts: SmoothParts, state: State) -> Background:
    start, stop = parts.starts[state.part], parts.starts[state.part + 1]
    ridge = math.exp(-state.log_amplitude)
    while start < stop and parts.eigenvalues[start] < FAINT * ridge:
        start += 1
    shares = np.empty(stop - start)
    for direction in range(stop - start):
        shares[direction] = 1.0 / (1.0 + ridge / parts.eigenvalues[start + direction])
    return Background(parts.directions[start:stop], shares)


@leaf_kernel
def _log_hyperprior(log_variance: float) -> float:
    """Falls quickly below a signal-to-noise ratio of about e, and slowly above, since data may be exact."""
    return -0.3 * log_variance - 1.3 * math.log1p(math.exp(1.0 - log_variance))


@kernel
def move_centre(factor: Factor, state: State, rng: Generator) -> State:
    """The centre of the terms' log variances is proposed from those, or with none by a random walk."""
    total = 0.0
    jump = rng.standard_normal()
    for position in range(state.size):
        total += factor.log_variances[position]
    centre = state.centre + 2.0 * jump
    if state.size:
        centre = (total + SPREAD * math.sqrt(state.size) * jump) / state.size
    if rng.random() < math.exp(_log_hyperprior(centre) - _log_hyperprior(state.centre)):
        return State(state.size, centre, state.part, state.log_amplitude)
    return state


@kernel
def move_scales(problem: Problem, parts: SmoothParts, factor: Factor, state: State, rng: Generator) -> State:
    """Four tries at the smooth part and its amplitude, then two at all the terms' variances together.

    One at a time, those would take long to climb to the variances of nearly exact data.
    """
    current = log_posterior(problem, parts, factor, state)
    for attempt in range(0 if len(parts.log_prior) > 1 else 4, 6):
        size, centre, part, log_amplitude = state
        jump = rng.standard_normal()
        shift = 0.0
        bold = attempt % 2 == 0
        if attempt < 4:
            part = int(rng.random() * len(parts.log_prior)) if bold else part
            log_amplitude = min(log_amplitude + 1.2 * jump, MOST_LOG_AMPLITUDE)
        else:
            shift = min((4.0 if bold else 1.0) * jump, MOST_CENTRE - centre)
        _shift_variances(factor, size, shift)
        proposal = State(size, centre + shift, part, log_amplitude)
        proposed = log_posterior(problem, parts, factor, proposal)
        if rng.random() < math.exp(proposed - current):
            state = proposal
            current = proposed
        else:
            _shift_variances(factor, size, -shift)
    return state


@leaf_kernel
def _shift_variances(factor: Factor, size: int, shift: float) -> None:
    for position in range(size):
        factor.log_variances[position] += shift


@kernel
def log_posterior(problem: Problem, parts: SmoothParts, factor: Factor, state: State) -> float:
    """Of the state's scales and smooth part, up to a constant for given terms."""
    background = background_of(parts, state)
    size = state.size
    log_ridges = 0.0
    gram = _members_gram(problem, factor, size, background)
    for share in background.shares:
        log_ridges += math.log1p(-min(share, 1.0 - 1e-16))
    for i in range(size):
        gram[i, i] += math.exp(-factor.log_variances[i])
        log_ridges -= factor.log_variances[i]
    log_determinant = _eliminate(gram, size)
    total = problem.gram[-1, -1]
    explained = total - floored(problem, gram[size, size])
    evidence = unknown_noise_evidence(
        log_determinant, explained, log_ridges, total, problem.degrees_of_freedom
    )
    hyperprior = _log_hyperprior(state.centre) + _log_hyperprior(state.log_amplitude)
    return evidence + hyperprior + parts.log_prior[state.part]


@leaf_kernel
def _eliminate(gram: Floats, size: int) -> float:
    """Take the first `size` columns out of the later ones, and return their log determinant.

    Only the upper triangle is kept. A column that repeats earlier ones is passed over. `solve_models` does
    this for many models at once, but would add two seconds to the first fit's compiling.
    """
    log_determinant = 0.0
    for row in range(size + 1):
        square = gram[row, row]
        for earlier in range(row):
            add_multiple(gram[row, row:], -gram[earlier, row] / gram[earlier, earlier], gram[earlier, row:])
        if row < size and gram[row, row] > COLLINEAR * square:
            log_determinant += math.log(gram[row, row])
        elif row < size:
            gram[row, row] = np.inf
    return log_determinant


@kernel
def _members_gram(problem: Problem, factor: Factor, size: int, background: Background) -> Floats:
    """Of the members and, last, y, less what the background explains."""
    columns = np.empty(size + 1, np.int64)
    along = np.empty(size + 1)
    gram = np.empty((size + 1, size + 1))
    for i in range(size + 1):
        columns[i] = factor.members[i] if i < size else len(problem.prior)
        for j in range(i + 1):
            gram[i, j] = gram[j, i] = problem.gram[columns[i], columns[j]]
    for direction, share in enumerate(background.shares):
        for i in range(size + 1):
            along[i] = background.directions[direction, columns[i]]
        for i in range(size + 1):
            add_multiple(gram[i], -share * along[i], along)
    return gram
