"""The smoothing list as a learner of one series."""

from collections.abc import Sequence
from copy import deepcopy
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from prequential_cli.arrays import Flags, Floats
from prequential_cli.core.inputs import Input
from prequential_cli.core.learner import Learner
from prequential_cli.core.ranges import Ranges
from prequential_cli.core.rows import Rows
from prequential_cli.core.state import State, nested, part
from prequential_cli.errors import InputError
from prequential_cli.methods.smoothing.design import design_for
from prequential_cli.methods.smoothing.distribution import SeriesForecast
from prequential_cli.methods.smoothing.outliers import find_outliers, window_for
from prequential_cli.methods.smoothing.panel import Panel
from prequential_cli.methods.smoothing.seasons import checked_periods
from prequential_cli.methods.smoothing.settings import SETTINGS


class SmoothingLearner(Learner):
    """Level, trend, seasonal and autoregressive models of y and of log y, weighted by their own forecasts.

    The rows are consecutive steps, with NaN for a gap, and `predict(x)` forecasts the next `len(x)` of them.
    A row costs one step of each member. Only the last `window` rows are kept, to tell outliers by.

    Parameters
    ----------
    inputs : list of Input
        Numbers that are known in advance, such as a price. There may be none.
    seasons : number or sequence of numbers
        Periods in steps, such as 12, or (7, 365.25).

    Examples
    --------
    >>> learner = SmoothingLearner([], seasons=4)
    >>> learner.learn(np.empty((24, 0)), np.tile([10.0, 20.0, 30.0, 20.0], 6))
    >>> learner.predict(np.empty((3, 0))).mean.round()
    array([10., 20., 30.])
    """

    takes_missing_inputs = True

    def __init__(self, inputs: Sequence[Input], seasons: float | Sequence[float] = ()) -> None:
        super().__init__(inputs)
        if labelled := [column.name for column in inputs if column.categorical]:
            raise InputError(f"{labelled[0]} holds labels, but the inputs of a series must be numbers.")
        self.periods = checked_periods(seasons)
        self.window = window_for(self.periods, SETTINGS)
        self.panel = Panel.empty(design_for(self.periods, len(inputs), SETTINGS), series=1)
        self._recent = np.empty((0, 1 + len(inputs)))  # y, then the inputs
        self._is_outlier: Flags = np.empty(0, bool)
        self._ranges = Ranges.of(self._recent[:, 1:])

    @property
    def rows(self) -> int:
        return self.panel.steps

    def batch_size(self, rows: int) -> int:
        return 1

    def checked(self, x: ArrayLike, y: ArrayLike, weights: ArrayLike | None = None) -> Rows:
        y = np.asarray(y, dtype=float)
        return super().checked(x, np.where(np.isnan(y), 0.0, y), weights)._replace(y=y)

    def learn(self, x: ArrayLike, y: ArrayLike, weights: ArrayLike | None = None) -> None:
        for rows in self._split(self.checked(x, y, weights)):
            self.panel.learn(self._screened(rows)[None], rows.x)
            self._review_opening(is_due=self.rows == self.window)

    def track(self, x: ArrayLike, y: ArrayLike) -> SeriesForecast:
        """Learn the rows, and give each one's forecast from those before it, in one compiled pass."""
        forecasts = [SeriesForecast.blank(0)]
        for rows in self._split(self.checked(x, y)):
            forecasts.append(self.panel.track(self._screened(rows), rows.x))
            self._review_opening(is_due=self.rows == self.window)
        return SeriesForecast.joined(forecasts).without(np.isnan(np.sum(x, axis=1)))

    def predict(self, x: Floats) -> SeriesForecast:
        self.require_rows()
        forecast = self.panel.forecast(x).without(np.isnan(x.sum(axis=1)))
        forecast.outside = self._ranges.outside(x)
        return forecast

    def conclude(self) -> "SmoothingLearner":
        """A copy, which has looked for outliers even if the rows do not yet fill a window."""
        concluded = deepcopy(self, {id(self.panel.design): self.panel.design})
        concluded._review_opening(is_due=self.rows < self.window)
        return concluded

    def state(self) -> State:
        return {
            "seasons": np.array(self.periods, float),
            "recent": self._recent,
            "is_outlier": self._is_outlier,
            **nested("ranges", self._ranges.state()),
            **self.panel.state(),
        }

    @classmethod
    def from_state(cls, state: State, inputs: list[Input]) -> Self:
        learner = cls(inputs, np.asarray(state["seasons"]).tolist())
        learner.panel = Panel.from_state(state, learner.panel.design)
        learner._recent = np.array(state["recent"])
        learner._is_outlier = np.array(state["is_outlier"])
        learner._ranges = Ranges.from_state(part("ranges", state))
        return learner

    def _split(self, rows: Rows) -> list[Rows]:
        """Those that fill the first window, and the rest."""
        room = max(self.window - self.rows, 0)
        return [each for each in (rows.pick(slice(room)), rows.pick(slice(room, None))) if len(each.y)]

    def _screened(self, rows: Rows) -> Floats:
        """Remember the rows, and give their y with NaN for an outlier. The first window knows of none."""
        recent = np.vstack([self._recent, np.column_stack([rows.y, rows.x])])
        is_outlier = np.zeros(len(recent), bool)
        if self.rows >= self.window:
            is_outlier = find_outliers(recent[:, 0], recent[:, 1:], self.periods, SETTINGS, self._is_outlier)
        self._recent = recent[-self.window :].copy()
        self._is_outlier = is_outlier[-self.window :].copy()
        self._ranges = self._ranges.including(rows.x)
        return np.where(is_outlier[-len(rows.y) :], np.nan, rows.y)

    def _review_opening(self, *, is_due: bool) -> None:
        """Compare the first rows with each other, and learn them again if that shows any to be outliers."""
        if not is_due:
            return
        y = self._recent[:, 0]
        x = self._recent[:, 1:]
        self._is_outlier = find_outliers(y, x, self.periods, SETTINGS)
        if self._is_outlier.any():
            self.panel = Panel.empty(self.panel.design, series=1)
            self.panel.learn(np.where(self._is_outlier, np.nan, y)[None], x)
