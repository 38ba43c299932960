"""A predictor's expected error, pmse.

A predictor is a vector: its values at the points on which it is scored or, faster, its coefficients on the
ensemble. Where the truth is known, `errors` maps either to coordinates whose squared length is the mean of
(f̂ − f)². The map is affine, so the errors of the mean predictor give the squared bias.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from prequential_cli.arrays import Floats, Ints
from prequential_cli.methods.paper.ensembles import Ensemble
from prequential_cli.studies.simulation import Simulation
from prequential_cli.studies.sources import Runs, Truth
from prequential_cli.studies.tally import affine_rows

_NODES_PER_CURVE_POINT = 4


class Scores(NamedTuple):
    """Of each fit."""

    pmse: Floats
    excess: Floats  # over the noise floor
    errors: Floats


class TruthScorer(NamedTuple):
    truth: Truth
    ensemble: Ensemble | None  # None if predictors are values on the nodes
    factor: Floats  # Rᵀ, from the QR factorisation of the weighted design
    offsets: Floats  # [step]: the truth, in the coordinates of the errors

    @classmethod
    def of(cls, truth: Truth, ensemble: Ensemble | None) -> "TruthScorer":
        roots = np.sqrt(truth.weights)
        values = truth.values * roots
        if ensemble is None:
            return cls(truth, None, np.empty((0, 0)), values)
        basis, triangle = np.linalg.qr(ensemble.design(truth.nodes) * roots[:, None])
        within = values @ basis
        beyond = np.linalg.norm(values - within @ basis.T, axis=1)
        return cls(truth, ensemble, triangle.T.copy(), np.column_stack([within, beyond]))

    @property
    def width(self) -> int:
        """The length of a predictor."""
        return len(self.truth.weights) if self.ensemble is None else len(self.ensemble) + 1

    @property
    def error_width(self) -> int:
        return self.offsets.shape[1]

    @property
    def floors(self) -> Floats:
        return self.truth.floors

    @property
    def mean_square(self) -> float:
        return float(np.mean(self.truth.values**2 @ self.truth.weights))

    def points(self, runs: Runs, run: int) -> Floats:
        return self.truth.nodes

    def score(self, predictors: Floats, which: Ints, runs: Runs) -> Scores:
        steps = np.repeat(np.tile(np.arange(which.shape[1]), len(which)), fits_per_step(which))
        rows = steps % len(self.offsets)
        if self.ensemble is None:
            errors = predictors * np.sqrt(self.truth.weights)
            errors -= self.offsets[rows] if len(self.offsets) > 1 else self.offsets
        else:
            errors = affine_rows(predictors, self.factor, self.offsets, rows)
        excess = squared_lengths(errors)
        return Scores(self.floors[steps] + excess, excess, errors)

    def truth_curve(self) -> Floats:
        """x and the last f(x), closer together where f varies fast. Empty unless there is one input."""
        if self.truth.nodes.shape[1] != 1:
            return np.empty((2, 0))
        return np.stack([self.truth.nodes[:, 0], self.truth.values[-1]])[:, ::_NODES_PER_CURVE_POINT]

    def curves(self, predictors: Floats) -> Floats:
        """Values at the points of `truth_curve`."""
        x = self.truth_curve()[0]
        if self.ensemble is None or not len(x):
            return predictors[..., ::_NODES_PER_CURVE_POINT][..., : len(x)]
        return predictors @ self.ensemble.design(x[:, None]).T


class HeldOutScorer(NamedTuple):
    """For a table, whose truth is not known: the error on the rows that the run never learns."""

    held_out: range  # among a run's points
    ensemble: Ensemble | None

    @property
    def error_width(self) -> int:
        return 0

    @property
    def floors(self) -> Floats:
        return np.array([np.nan])

    @property
    def width(self) -> int:
        return len(self.held_out) if self.ensemble is None else len(self.ensemble) + 1

    def points(self, runs: Runs, run: int) -> Floats:
        return runs.x[run, self.held_out.start :]

    def score(self, predictors: Floats, which: Ints, runs: Runs) -> Scores:
        pmse = np.empty(len(predictors))
        for run, (first, last) in enumerate(zip(which[:, 0, 0], which[:, -1, -1], strict=True)):
            values = predictors[first : last + 1]
            if self.ensemble:
                values = values @ self.ensemble.design(self.points(runs, run)).T
            pmse[first : last + 1] = np.square(values - runs.y[run, self.held_out.start :]).mean(axis=1)
        return Scores(pmse, np.full(len(pmse), np.nan), np.empty((len(pmse), 0)))

    def truth_curve(self) -> Floats:
        return np.empty((2, 0))

    def curves(self, predictors: Floats) -> Floats:
        return predictors[..., :0]


Scorer = TruthScorer | HeldOutScorer


def fits_per_step(which: Ints) -> Ints:
    """How many distinct fits each step of each run made, in order."""
    return (which[..., -1] - which[..., 0] + 1).ravel()


def squared_lengths(rows: Floats) -> Floats:
    return np.einsum("...i,...i->...", rows, rows)


@lru_cache(maxsize=16)
def simulation_scorer(source: Simulation, ensemble: Ensemble | None) -> TruthScorer:
    if ensemble:
        simulation_scorer(source, None)  # so that a fault of the target is not laid to the ensemble
    return TruthScorer.of(source.truth(ensemble), ensemble)
