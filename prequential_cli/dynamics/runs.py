"""Rows of regressors, cut into free runs."""

from typing import NamedTuple, Self

import numpy as np

from prequential_cli.arrays import Flags, Floats, Ints
from prequential_cli.dynamics.series import Lags, Series, steps_since


class Runs(NamedTuple):
    """A run begins at each of `restarts`, with that row's output lags. After it they are fed back."""

    regressors: Floats
    output: Floats
    restarts: Flags
    output_lags: int

    @classmethod
    def of(cls, series: Series, lags: Lags, rows: Ints | None = None) -> Self:
        """A run for each unbroken stretch of `rows`, by default the complete ones."""
        rows = np.flatnonzero(series.complete(lags)) if rows is None else rows
        restarts = (np.diff(rows, prepend=-2) != 1) | series.starts[rows]
        regressors = np.ascontiguousarray(series.regressors(lags, rows))
        return cls(regressors, series.output[rows], restarts, lags.output_lags)

    def ages(self) -> Ints:
        """For each row, how many steps of its run come before it."""
        return steps_since(self.restarts)

    def taken(self, rows: Ints) -> "Runs":
        restarts = self.restarts[rows] | (np.diff(rows, prepend=-2) != 1)
        return Runs(self.regressors[rows], self.output[rows], restarts, self.output_lags)

    def cut(self, horizon: int, *, phase: int = 0) -> "Runs":
        """The same rows, in runs of at most `horizon` steps."""
        return self._replace(restarts=self.restarts | ((np.arange(len(self.output)) + phase) % horizon == 0))

    def latest(self, count: float) -> "Runs":
        return self.taken(np.arange(int(max(len(self.output) - count, 0)), len(self.output)))

    def at_most(self, count: int, *, stretches: int = 5) -> "Runs":
        """All the rows if they are few enough, or else stretches spread evenly among them."""
        if len(self.output) <= count:
            return self
        length = count // stretches
        firsts = np.linspace(0, len(self.output) - length, stretches).astype(int)
        return self.taken((firsts[:, None] + np.arange(length)).ravel())
