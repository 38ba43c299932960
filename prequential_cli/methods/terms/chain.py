"""What the sampler's kernels are given, where a chain stands, and what it records.

A model is a set of terms, a prior variance for each one's coefficient, and at most one smooth part. The
coefficients and the noise are integrated out. Prior variances are relative to that of the noise.
"""

from typing import NamedTuple

import numpy as np

from prequential_cli.arrays import Floats, Ints
from prequential_cli.numerics.compiled import leaf_kernel

NOISE_FLOOR = 1e-11
"""The share of y's variance that counts as noise whatever the fit: sums of squares are no more exact."""
SPREAD = 1.4
"""The SD of the terms' log variances about their centre. It lets large and small effects share a model."""
LINEAR_KIND = 0


class Urn(NamedTuple):
    """Pólya's urn: each member of a model makes the other terms of its group more probable."""

    groups: Ints  # of each term
    masses: Floats  # of each group beforehand
    concentration: float
    boosts: Floats  # workspace for the factor by which a model changes each group's mass

    @classmethod
    def of(cls, groups: Ints, masses: Floats, *, concentration: float) -> "Urn":
        return cls(groups, masses, concentration, np.empty(len(masses)))


class Problem(NamedTuple):
    gram: Floats  # of the centred candidates and, last, y
    degrees_of_freedom: int  # how many rows the evidence counts
    least_squares: float  # added to every residual sum of squares: rounding, and any prior on the noise
    least_novelty: float  # of a candidate's square that the model must leave, for it to be added
    prior: Floats  # of each candidate
    kinds: Urn  # groups by shape
    supports: Urn  # groups by the inputs used
    runs: Ints  # where the kind or the support changes from one candidate to the next, and the end
    lines: int  # how many candidates are linear terms


class SmoothParts(NamedTuple):
    """Part p has the rows starts[p]:starts[p + 1] of the arrays. Part 0 is empty: no smooth part."""

    starts: Ints
    eigenvalues: Floats  # rising within a part
    directions: Floats  # each eigenvector's product with the candidates and y
    log_prior: Floats


class State(NamedTuple):
    """The terms themselves, and their variances, are in the chain's Cholesky factor."""

    size: int
    centre: float  # of the terms' log variances
    part: int
    log_amplitude: float  # the part's log variance


class Draws(NamedTuple):
    """A row for each model on the list."""

    members: Ints  # padded with −1
    means: Floats  # of the members' coefficients
    deviations: Floats  # a draw from the posterior about those means, for unit noise
    residuals: Floats  # sum of squares, ridges included
    parts: Ints
    log_amplitudes: Floats

    @classmethod
    def blank(cls, count: int, capacity: int, rng: np.random.Generator) -> "Draws":
        """For a chain to fill in. It turns the white noise in `deviations` into posterior draws."""
        shape = (count, capacity)
        (residuals, log_amplitudes) = np.zeros((2, count))
        noise = rng.standard_normal(shape)
        parts = np.zeros(count, np.int64)
        return cls(np.full(shape, -1), np.zeros(shape), noise, residuals, parts, log_amplitudes)

    def pick(self, which: np.ndarray | slice) -> "Draws":
        return Draws._make(each[which] for each in self)

    def by_term(self) -> tuple[Ints, Floats]:
        """The candidates that some model holds, and means and deviations with a column for each."""
        models, places = np.nonzero(self.members >= 0)
        used, columns = np.unique(self.members[models, places], return_inverse=True)
        coefficients = np.zeros((2, len(self.parts), len(used)))
        coefficients[:, models, columns] = self.means[models, places], self.deviations[models, places]
        return used, coefficients


@leaf_kernel
def floored(problem: Problem, residual: float) -> float:
    """A residual sum of squares as the evidence counts it."""
    return max(residual, 0.0) + problem.least_squares
