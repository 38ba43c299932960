"""The rules by which comparators choose one model from a solved list."""

import math
from enum import IntEnum

import numpy as np

from prequential_cli.methods.paper.average import Average
from prequential_cli.methods.paper.sums import Prior
from prequential_cli.numerics.averaging import Models
from prequential_cli.numerics.compiled import kernel, leaf_kernel


class Choice(IntEnum):
    """With NONE, the models are averaged."""

    NONE = 0
    BEST = 1
    MEDIAN = 2
    AIC = 3
    BIC = 4
    MDL = 5


@kernel
def chosen_model(
    choice: int, rows: int, terms: int, models: Models, prior: Prior, average: Average
) -> Models:
    """As a list of one. `average` holds the `models`, solved on so many `rows` and `terms`."""
    chosen = Models(np.empty((1, terms), np.int64), np.zeros(1, np.int64))
    if choice == Choice.MEDIAN:
        inclusion = np.zeros(terms)
        for model, size in enumerate(models.sizes):
            for place in range(size):
                inclusion[models.members[model, place]] += average.weights[model]
        for term in range(terms):
            if inclusion[term] >= 0.5:
                chosen.members[0, chosen.sizes[0]] = term
                chosen.sizes[0] += 1
        return chosen
    least = np.inf
    for model, size in enumerate(models.sizes):
        cost = _cost(choice, rows, model, size, prior, average)
        if cost < least:
            least = cost
            chosen.sizes[0] = size
            for place in range(size):
                chosen.members[0, place] = models.members[model, place]
    return chosen


@leaf_kernel
def _cost(choice: int, rows: int, model: int, size: int, prior: Prior, average: Average) -> float:
    if choice == Choice.BEST:
        return -average.weights[model]
    misfit = -average.solutions.explained[model] / prior.variance  # −2 log likelihood, and the ridge
    if choice == Choice.AIC:
        return misfit + 2.0 * size
    if choice == Choice.BIC:
        return misfit + math.log(rows) * size
    coefficients_code = average.solutions.log_determinants[model] - size * math.log(prior.ridge)
    return misfit + (coefficients_code + 4 * math.log1p(size))
