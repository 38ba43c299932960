"""Comparators whose lists evolve as in the paper's method, so that only the way of predicting differs."""

import numpy as np

from prequential_cli.arrays import Floats
from prequential_cli.core.weighting import stacking_weights
from prequential_cli.methods.paper.choices import Choice
from prequential_cli.methods.paper.learner import PaperLearner, RowsSeen
from prequential_cli.methods.paper.solved import SolvedList


class BestModel(PaperLearner):
    """The most probable model of the list."""

    choice = Choice.BEST


class MedianModel(PaperLearner):
    """Barbieri and Berger (2004): the terms whose inclusion probability is at least a half."""

    choice = Choice.MEDIAN


class Stacking(PaperLearner):
    """Wolpert (1992) and Breiman (1996): the convex weights with the least leave-one-out error."""

    @classmethod
    def reweigh(cls, solved: SolvedList, rows: RowsSeen) -> SolvedList:
        design, y = rows()
        return stacked(SolvedList.of(solved.sums, solved.basis, solved.models, solved.prior, design), y)


def stacked(solved: SolvedList, y: Floats) -> SolvedList:
    """With stacking's weights. The first points of `solved` must be the rows that it has learned."""
    rows = len(y)
    pivot = rows + solved.prior.ridge
    _, fitted, leverages = solved.average.points
    residuals = y - y.sum() / pivot - fitted[:, :rows]
    left_out_errors = residuals / np.maximum(1 - 1 / pivot - leverages[:, :rows], 1e-12)
    return solved._replace(weights=stacking_weights(left_out_errors))
