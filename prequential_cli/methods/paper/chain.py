"""A Markov chain over the models of a whole ensemble: MC³, of Madigan and York (1995)."""

import math

import numpy as np

from prequential_cli.arrays import Floats
from prequential_cli.methods.paper.sums import Prior
from prequential_cli.numerics.averaging import Models, Points, Solutions, solve_into, solver_workspace
from prequential_cli.numerics.compiled import kernel
from prequential_cli.numerics.draws import uniform
from prequential_cli.numerics.evidence import known_noise_evidence

LARGEST_MODEL = 30


def visit_models(gram: Floats, moment: Floats, prior: Prior, draw: int, length: int) -> tuple[Models, Floats]:
    """The models that a chain from the empty one moves to, with repeats, and their log evidence.

    Half of the proposals add or drop one term, and half exchange two. Both kinds are symmetric, so
    the chain's stationary law is the posterior under a uniform prior over models.
    """
    return _walk(gram, moment, prior, draw, length, solver_workspace(1, min(len(moment), LARGEST_MODEL), 0))


@kernel
def _walk(
    gram: Floats,
    moment: Floats,
    prior: Prior,
    draw: int,
    length: int,
    workspace: tuple[Solutions, Points, Floats],
) -> tuple[Models, Floats]:
    solutions, no_points, work = workspace
    terms = len(moment)
    widest = solutions.coefficients.shape[1]
    members = np.zeros((length + 2, widest), np.int64)
    sizes = np.zeros(length + 2, np.int64)
    log_evidence = np.zeros(length + 2)
    now = 0
    for first in range(draw, draw + 4 * length, 4):
        term = int(uniform(first) * terms)
        size = sizes[now]
        place = size
        for position in range(size):
            members[now + 1, position] = members[now, position]
            if members[now, position] == term:
                place = position
        if uniform(first + 1) < 0.5:
            if place < size or size == 0:
                continue
            members[now + 1, int(uniform(first + 2) * size)] = term
        elif place < size:
            size -= 1
            members[now + 1, place] = members[now, size]
        elif size < widest:
            members[now + 1, size] = term
            size += 1
        else:
            continue
        sizes[now + 1] = size
        solve_into(
            solutions,
            gram,
            moment,
            Models(members[now + 1 : now + 2], sizes[now + 1 : now + 2]),
            no_points,
            work,
        )
        log_evidence[now + 1] = known_noise_evidence(
            solutions.log_determinants[0],
            solutions.explained[0],
            size * math.log(prior.ridge),
            prior.variance,
        )
        if math.log(1.0 - uniform(first + 3)) <= log_evidence[now + 1] - log_evidence[now]:
            now += 1
    return Models(members[: now + 1], sizes[: now + 1]), log_evidence[: now + 1]
