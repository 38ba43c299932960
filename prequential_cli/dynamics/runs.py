"""Rows of a record, cut into free runs."""

from typing import NamedTuple, Self

import numpy as np

from prequential_cli.arrays import Flags, Floats, Ints
from prequential_cli.dynamics.series import Series, steps_since


class Runs(NamedTuple):
    """A run begins at each of `restarts`, from the measured outputs before it. Then it uses its own."""

    features: Floats  # of the measured signals, ending with a constant
    targets: Floats  # a column for each output
    restarts: Flags

    def taken(self, rows: Ints) -> Self:
        restarts = self.restarts[rows] | _follows_gap(rows)
        return type(self)(self.features[rows], self.targets[rows], restarts)

    def cut(self, horizon: int, *, phase: int = 0) -> Self:
        """The same rows, in runs of at most `horizon` steps."""
        return self._replace(restarts=self.restarts | ((np.arange(len(self.targets)) + phase) % horizon == 0))

    def ages(self) -> Ints:
        """For each row, how many steps of its run come before it."""
        return steps_since(self.restarts)


def restarts_of(series: Series, rows: Ints) -> Flags:
    """Which of `rows` do not follow on from the one before."""
    return _follows_gap(rows) | series.starts[rows]


def in_stretches(rows: Ints, most: int, *, stretches: int = 4) -> Ints:
    """All the rows if they are few enough, or else stretches spread evenly among them."""
    if len(rows) <= most:
        return rows
    length = most // stretches
    firsts = np.linspace(0, len(rows) - length, stretches).astype(int)
    return rows[(firsts[:, None] + np.arange(length)).ravel()]


def _follows_gap(rows: Ints) -> Flags:
    return np.diff(rows, prepend=-2) != 1
