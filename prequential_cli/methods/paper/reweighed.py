"""Comparators whose lists evolve as in the paper's method, so that only the way of predicting differs."""

import numpy as np

from prequential_cli.arrays import Floats
from prequential_cli.core.weighting import stacking_weights
from prequential_cli.methods.paper.learner import PaperLearner, RowsSeen
from prequential_cli.methods.paper.solved import SolvedList
from prequential_cli.numerics.averaging import Models


class BestModel(PaperLearner):
    """The most probable model of the list."""

    @staticmethod
    def reweigh(solved: SolvedList, rows: RowsSeen) -> SolvedList:
        return solved.only(solved.weights.argmax())


class MedianModel(PaperLearner):
    """Barbieri and Berger (2004): the terms whose inclusion probability is at least a half."""

    @staticmethod
    def reweigh(solved: SolvedList, rows: RowsSeen) -> SolvedList:
        (chosen,) = np.nonzero(solved.term_inclusion() >= 0.5)
        median = Models(chosen[None].copy(), np.array([len(chosen)]))
        return SolvedList.of(solved.sums, solved.basis, median, solved.prior)


class Stacking(PaperLearner):
    """Wolpert (1992) and Breiman (1996): the convex weights with the least leave-one-out error."""

    @staticmethod
    def reweigh(solved: SolvedList, rows: RowsSeen) -> SolvedList:
        return solved._replace(weights=stacking_weights(_left_out_errors(solved, *rows())))


def _left_out_errors(solved: SolvedList, design: Floats, y: Floats) -> Floats:
    """[model, point]: the residual over one minus the leverage."""
    members, sizes = solved.models
    pivot = len(y) + solved.prior.ridge
    terms = (design[:, solved.basis] * (solved.basis > 0)).sum(axis=2) - solved.average.centres
    centred = y - y.sum() / pivot
    errors = np.empty((len(sizes), len(y)))
    for size in np.unique(sizes):
        alike = members[sizes == size, :size]
        x = terms.T[alike]
        grams = solved.average.gram[alike[..., None], alike[:, None]]
        leverage = 1 / pivot + (x * np.linalg.solve(grams, x)).sum(axis=1)
        fitted = np.einsum("mt,mtn->mn", solved.average.solutions.coefficients[sizes == size, :size], x)
        errors[sizes == size] = (centred - fitted) / np.maximum(1 - leverage, 1e-12)
    return errors
