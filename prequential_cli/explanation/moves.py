"""Moves: rows in which one input takes its value in a like row. What they change is that input's effect."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from prequential_cli.arrays import Floats, Ints
from prequential_cli.explanation.sample import Sample, evenly
from prequential_cli.explanation.settings import SETTINGS

_TRIES = 6


@dataclass
class Grid:
    """The points at which an input's effect is estimated: its levels, or knots. A gap is one more point."""

    points: Floats
    categorical: bool
    has_gaps: bool

    @classmethod
    def of(cls, sample: Sample, column: int, knots: int) -> "Grid":
        values = sample.x[:, column]
        present = np.sort(values[~np.isnan(values)])
        points = np.unique(present)
        categorical = sample.inputs[column].categorical
        if not categorical and len(points) > knots:
            # Knots go where the rows are, and partly where the range is, so that a long tail gets some too.
            places = (np.searchsorted(present, points) + np.searchsorted(present, points, "right")) / 2
            places = 0.75 * places / len(present) + 0.25 * (points - points[0]) / (points[-1] - points[0])
            steps = np.linspace(places[0], places[-1], knots)
            points = points[np.unique(np.interp(steps, places, np.arange(len(points))).round().astype(int))]
        return cls(points, categorical, len(present) < len(values))

    @property
    def size(self) -> int:
        return len(self.points) + self.has_gaps

    @property
    def is_long(self) -> bool:
        return self.size > SETTINGS.most_regressed_levels

    def places(self, values: Floats) -> Floats:
        """The position of each value among the points: fractional between knots, and last for a gap."""
        if not len(self.points):
            return np.zeros(len(values))
        between = np.interp(values, self.points, np.arange(len(self.points)))
        return np.where(np.isnan(values), len(self.points), between)

    def basis(self, values: Floats) -> Floats:
        """The matrix that interpolates from the points to `values`."""
        return np.maximum(1 - np.abs(self.places(values)[:, None] - np.arange(self.size)), 0)

    def interpolated(self, heights: Floats, values: Floats) -> Floats:
        """`basis(values) @ heights`, without the matrix."""
        return np.interp(self.places(values), np.arange(self.size), heights)

    def totals(self, values: Floats, weights: Floats) -> Floats:
        """`weights @ basis(values)`, without the matrix."""
        fractions, whole = np.modf(self.places(values))
        lower = whole.astype(int)
        below = np.bincount(lower, weights * (1 - fractions), self.size + 1)
        above = np.bincount(lower + 1, weights * fractions, self.size + 1)
        return np.add(below, above, dtype=float)[:-1]

    def shares(self, sample: Sample, column: int) -> Floats:
        """Of the rows at each point. Those of levels are exact, and not the sample's."""
        if not self.categorical:
            return self.totals(sample.x[:, column], sample.weights)
        shares = sample.levels[column][np.append(self.points, [-1] * self.has_gaps).astype(int)]
        return shares / shares.sum()


class Moves(NamedTuple):
    """In the sample's `rows`, the input takes `values`. `weights` are shares of all pairs of like rows."""

    column: int
    rows: Ints
    values: Floats
    weights: Floats

    @classmethod
    def plan(cls, sample: Sample, column: int, grid: Grid, count: int) -> "Moves":
        """A move to every point of the grid, and `count` more: half by the rows, and half by the points."""
        values = sample.x[:, column]
        places = grid.places(values)
        cells = places.round().astype(int)
        shares = np.bincount(cells, sample.weights, grid.size)
        order = np.argsort(places, kind="stable")
        chances = sample.weights * (1 + 1 / (grid.size * shares[cells]))
        firsts = np.searchsorted(cells[order], np.arange(grid.size))
        donors = order[np.concatenate([firsts, evenly(chances[order], count)])]
        weights = shares[cells[donors]] / np.bincount(cells[donors])[cells[donors]]
        # A partner with the same value would show nothing, so several are drawn and the first other is taken.
        partners = sample.partners(column, np.tile(donors, (_TRIES, 1)))
        differs = places[partners] != places[donors]
        rows = partners[differs.argmax(axis=0), np.arange(len(donors))]
        moved = differs.any(axis=0)
        return cls(column, rows[moved], values[donors[moved]], (weights * differs.mean(axis=0))[moved])

    @classmethod
    def to_all(cls, sample: Sample, column: int, grid: Grid) -> "Moves":
        """From each of a few rows to every point of the grid."""
        rows = np.repeat(sample.draw_rows(SETTINGS.rows_for_all_levels), grid.size)
        values = np.resize(np.append(grid.points, [np.nan] * grid.has_gaps), len(rows))
        return cls(column, rows, values, np.full(len(rows), 1 / len(rows)))

    def moved_rows(self, sample: Sample) -> Floats:
        x = sample.x[self.rows]
        x[:, self.column] = self.values
        return x
