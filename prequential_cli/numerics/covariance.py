"""The spread of a list of linear models: each one's own uncertainty, and their disagreement."""

import numpy as np

from prequential_cli.arrays import Floats
from prequential_cli.numerics.averaging import Models, invert, times
from prequential_cli.numerics.compiled import kernel

NEGLIGIBLE = 1e-7
EXTRAPOLATION_SD = 0.5
"""Outside the data no listed model need hold. This is the SD added per half-range, in SDs of y."""


@kernel
def list_covariance(gram: Floats, moment: Floats, models: Models, weights: Floats, variance: float) -> Floats:
    """The covariance of the coefficients, when model S's are N(A_SS⁻¹ b_S, variance · A_SS⁻¹)."""
    columns = len(moment)
    covariance = np.zeros((columns, columns))
    means = np.zeros((len(weights), columns))
    for model, size in enumerate(models.sizes):
        if weights[model] < NEGLIGIBLE:
            continue
        members = models.members[model]
        block = np.empty((size, size))
        for i in range(size):
            for j in range(size):
                block[i, j] = gram[members[i], members[j]]
        inverse = invert(block, len(block))
        for i in range(size):
            for j in range(size):
                means[model, members[i]] += inverse[i, j] * moment[members[j]]
                covariance[members[i], members[j]] += weights[model] * variance * inverse[i, j]
    average = times(means, weights)
    for model, weight in enumerate(weights):
        for i in range(columns if weight >= NEGLIGIBLE else 0):
            for j in range(columns):
                covariance[i, j] += weight * (means[model, i] - average[i]) * (means[model, j] - average[j])
    return covariance


def quadratic_form(design: Floats, covariance: Floats) -> Floats:
    """The variance of each row's prediction."""
    return np.maximum(np.einsum("ij,ij->i", design @ covariance, design), 0.0)
