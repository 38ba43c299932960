"""Drawing the model list from the posterior over models, by Markov chain Monte Carlo."""

import numpy as np
from numpy.random import Generator

from prequential_cli.methods.terms.chain import Draws, Problem, SmoothParts, State, floored
from prequential_cli.methods.terms.cholesky import Factor, back_substitute, rebuild
from prequential_cli.methods.terms.scale_moves import background_of, move_centre, move_scales
from prequential_cli.methods.terms.term_moves import replace_term
from prequential_cli.numerics.compiled import kernel, leaf_kernel

STEPS_PER_REBUILD = 16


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
    background = background_of(parts, state)
    for record in range(len(draws.residuals)):
        state = move_centre(factor, state, rng)
        if record % max(STEPS_PER_REBUILD // steps, 2) == 0:
            state = move_scales(problem, parts, factor, state, rng)
            background = background_of(parts, state)
            rebuild(factor, state.size, problem.gram, background)  # which also clears rounding error
        for _ in range(steps):
            size = replace_term(problem, factor, state, background, scratch, rng)
            state = State(size, state.centre, state.part, state.log_amplitude)
        _record(factor, state, draws, record)
        draws.residuals[record] = floored(problem, factor.squares[-1])
    return state


@leaf_kernel
def _record(factor: Factor, state: State, draws: Draws, record: int) -> None:
    for position in range(state.size):
        draws.members[record, position] = factor.members[position]
        draws.means[record, position] = factor.rows[position, -1]
    back_substitute(factor, state.size, draws.means[record])
    back_substitute(factor, state.size, draws.deviations[record])
    draws.parts[record] = state.part
    draws.log_amplitudes[record] = state.log_amplitude
