"""The weighted list: each learner predicts rows before learning them, and is weighted by how it did."""

import math
from collections.abc import Sequence
from copy import deepcopy
from itertools import compress

import numpy as np
from numpy.typing import ArrayLike

from prequential_cli.arrays import Floats
from prequential_cli.core.forecast import Forecast, mixed
from prequential_cli.core.learner import Learner, Predictor, Term
from prequential_cli.core.rows import Rows
from prequential_cli.core.weighting import weights_from_losses

LEAST_WEIGHT = 0.01
"""Relative to the best member's. Below it a member is left out of predictions."""


class PredictorList(Predictor):
    """The mixture of some predictors. Those with no weight are dropped."""

    def __init__(self, members: Sequence[Predictor], weights: ArrayLike) -> None:
        weights = np.asarray(weights, dtype=float)
        self.members = [member for member, weight in zip(members, weights, strict=True) if weight]
        self.weights = weights[weights > 0]

    def predict(self, x: Floats) -> Forecast:
        return mixed([member.predict(x) for member in self.members], self.weights)

    def mean(self, x: Floats) -> Floats:
        return self.weights @ [member.mean(x) for member in self.members]

    def terms(self) -> list[Term]:
        """Of the heaviest member."""
        return self.members[self.weights.argmax()].terms()


class LearnerList(Learner):
    """A list of learners, which is a learner too. Each is weighted by its prequential log score.

    Parameters
    ----------
    members : list of Learner
        On the same inputs. They may have learned other rows before.
    losses : array, optional
        A loss with which each starts: minus the log of its prior weight.
    half_life : float
        In rows, of the scores' memory. With a finite one, a member that has become the best soon leads.
    warm_up : int
        Rows that are learned before any is scored.
    """

    def __init__(
        self,
        members: Sequence[Learner],
        *,
        losses: ArrayLike | None = None,
        half_life: float = math.inf,
        warm_up: int = 5,
    ) -> None:
        super().__init__(members[0].inputs)
        self.members = list(members)
        self.losses = np.zeros(len(members)) if losses is None else np.array(losses, dtype=float)
        self.half_life = half_life
        self.warm_up = warm_up
        self.takes_missing_inputs = all(member.takes_missing_inputs for member in members)
        self.takes_weights = all(member.takes_weights for member in members)
        self._finished = 0

    @property
    def weights(self) -> Floats:
        return weights_from_losses(self.losses, least=LEAST_WEIGHT)

    def checked(self, x: ArrayLike, y: ArrayLike, weights: ArrayLike | None = None) -> Rows:
        for member in self.members:
            rows = member.checked(x, y, weights)
        return rows

    def batch_size(self, rows: int) -> int:
        return min(member.batch_size(rows) for member in self.members)

    def learn(self, x: ArrayLike, y: ArrayLike, weights: ArrayLike | None = None) -> None:
        super().learn(x, y, weights)
        for batch in self.batches(self._finished, self.rows):
            if batch.start >= self.warm_up:
                self._score(batch)
            for member in self.members:
                member.learn(*self.learned.pick(batch))
            self._finished = batch.stop

    def predict(self, x: Floats) -> Forecast:
        return PredictorList(self.members, self.weights).predict(x)

    def conclude(self) -> PredictorList:
        """Copies of the members learn the unfinished batch, on which the members are still to be scored."""
        weights = self.weights
        members = [deepcopy(member) for member in compress(self.members, weights)]
        for member in members:
            member.learn(*self.learned.pick(slice(self._finished, None)))
        return PredictorList([member.conclude() for member in members], weights[weights > 0])

    def _score(self, batch: slice) -> None:
        x, y, weights = self.learned.pick(batch)
        scores = [np.maximum(member.predict(x).log_density(y), -1e100) @ weights for member in self.members]
        self.losses = 0.5 ** (len(y) / self.half_life) * self.losses - scores
