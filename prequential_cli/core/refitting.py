"""Learners that search afresh now and then, and between searches update what they found."""

import math
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

import numpy as np

from prequential_cli.arrays import Floats
from prequential_cli.core.forecast import Forecast
from prequential_cli.core.inputs import Input
from prequential_cli.core.learner import Learner, Predictor
from prequential_cli.errors import InputError

Fit = TypeVar("Fit", bound=Predictor)

SHORTEST_HALF_LIFE = 5


@dataclass(frozen=True)
class Schedule:
    """When to search again. Searches are spaced geometrically, so together they cost a few times the last."""

    growth: tuple[tuple[int, float], ...] = ((100, 1.6), (2048, 2.0))
    """Pairs of a row count and the factor by which, below it, the rows grow between searches."""
    late_growth: float = 4.0
    sorted_growth: float = 1.15
    """The factor while rows are leaving the range seen, as sorted rows do, between `sorted_rows`."""
    sorted_rows: tuple[int, int] = (20, 2048)
    margin: float = 0.05
    """How far outside that range a row must lie, as a share of it."""
    most_half_lives: float = 8.0
    """Under forgetting, searches come every half-life at first, and never further apart than this many."""

    def next_search(self, last: int, half_life: float) -> float:
        growth = next((factor for rows, factor in self.growth if last < rows), self.late_growth)
        forgotten = min(max(half_life, last / 64), self.most_half_lives * half_life)
        return min(growth * last, last + forgotten)


class RefittingLearner(Learner, Generic[Fit]):
    """Predicts from the finished batches alone, whose edges are fixed, so that parts equal the whole.

    Nothing is fitted until a prediction is asked for, and then only from the last search that was due.

    Parameters
    ----------
    half_life : float
        A row's weight halves each time this many more have been learned.
    """

    schedule = Schedule()

    def __init__(self, inputs: Sequence[Input], *, half_life: float = math.inf) -> None:
        super().__init__(inputs)
        if not self.inputs:
            raise InputError("a model needs at least one input.")
        if not half_life >= SHORTEST_HALF_LIFE:
            raise InputError(f"the half-life must be at least {SHORTEST_HALF_LIFE} rows, not {half_life}.")
        self.half_life = half_life
        self._fit: Fit | None = None
        self._finished = 0  # rows in the batches that `_fit` has seen
        self._searched = 0  # rows at its search

    @abstractmethod
    def _search(self, rows: int) -> Fit:
        """A quick fit to the first `rows` rows."""

    @abstractmethod
    def _updated(self, fit: Fit, batch: slice) -> Fit:
        """`fit` after the next batch."""

    def batch_size(self, rows: int) -> int:
        return super().batch_size(int(min(rows, 4 * self.half_life)))

    def predict(self, x: Floats) -> Forecast:
        return self.current().predict(x)

    def current(self) -> Fit:
        """The fit to the finished batches."""
        self.require_rows()
        waiting: list[slice] = []
        for batch in self.batches(self._finished, self.rows):
            waiting.append(batch)
            self._finished = batch.stop
            if self._is_due(batch):
                self._searched = batch.stop
                self._fit = None
                waiting.clear()
        fit = self._fit or self._search(self._searched)
        for batch in waiting:
            fit = self._updated(fit, batch)
        self._fit = fit
        return fit

    def _is_due(self, batch: slice) -> bool:
        schedule = self.schedule
        last = self._searched
        if batch.stop >= schedule.next_search(last, self.half_life):
            return True
        fewest, most = schedule.sorted_rows
        return (
            fewest <= last < most and batch.stop >= schedule.sorted_growth * last and self._is_beyond(batch)
        )

    def _is_beyond(self, batch: slice) -> bool:
        """Whether some numeric input lies outside the range of the last search all through the batch."""
        numeric = [not column.categorical for column in self.inputs]
        before = self.learned.x[: self._searched, numeric]
        now = self.learned.x[batch, numeric]
        low, high = np.fmin.reduce(before), np.fmax.reduce(before)
        margin = self.schedule.margin * (high - low)
        return bool(((now < low - margin) | (now > high + margin)).all(axis=0).any())
