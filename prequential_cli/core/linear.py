"""Running moments of the plain linear design, and the two baselines that they give."""

from dataclasses import dataclass

import numpy as np

from prequential_cli.arrays import Flags, Floats, Ints

NUMERIC = -1
MAX_INDICATORS = 200


@dataclass(frozen=True)
class LinearMoments:
    """Means and centred sums of products of the design's columns and, last, of y.

    Column j is input columns[j, 0]: itself if columns[j, 1] is NUMERIC, or else the indicator of that level.
    A level gets its column when it is first seen; level 0 is the reference and has none.
    """

    categorical: Flags
    columns: Ints
    rows: int
    means: Floats
    scatter: Floats

    @classmethod
    def empty(cls, categorical: Flags) -> "LinearMoments":
        numeric = np.flatnonzero(~categorical)
        columns = np.column_stack([numeric, np.full(len(numeric), NUMERIC)])
        size = len(numeric) + 1
        return cls(categorical, columns, 0, np.zeros(size), np.zeros((size, size)))

    def design(self, x: Floats) -> Floats:
        if not self.categorical.any():
            return x
        values, levels = x[:, self.columns[:, 0]], self.columns[:, 1]
        return np.where(levels == NUMERIC, values, values == levels)

    def including(self, x: Floats, y: Floats) -> "LinearMoments":
        """These moments with more rows, merged as by Chan, Golub and LeVeque to keep precision."""
        if not len(y):
            return self
        old = self._with_levels(x)
        block = np.column_stack([old.design(x), y])
        # Measuring from the first row leaves a constant column with a scatter of exactly 0.
        first = block[0].copy()
        block -= first
        offset = block.mean(axis=0)
        block -= offset
        rows, shift = old.rows + len(y), first - old.means + offset
        scatter = old.scatter + block.T @ block + np.outer(shift, shift) * (old.rows * len(y) / rows)
        return LinearMoments(old.categorical, old.columns, rows, old.means + shift * (len(y) / rows), scatter)

    def _with_levels(self, x: Floats) -> "LinearMoments":
        if not self.categorical.any():
            return self
        known = set(map(tuple, self.columns.tolist()))
        seen = [(j, int(code)) for j in np.flatnonzero(self.categorical) for code in np.unique(x[:, j])]
        room = MAX_INDICATORS - np.count_nonzero(self.columns[:, 1] != NUMERIC)
        new = [column for column in seen if column[1] > 0 and column not in known][:room]
        if not new:
            return self
        at = [len(self.columns)] * len(new)
        scatter = np.insert(np.insert(self.scatter, at, 0.0, axis=0), at, 0.0, axis=1)
        columns = np.vstack([self.columns, np.array(new)])
        return LinearMoments(self.categorical, columns, self.rows, np.insert(self.means, at, 0.0), scatter)

    @property
    def mean(self) -> float:
        """The first baseline: the mean of y."""
        return float(self.means[-1])

    @property
    def scales(self) -> Floats:
        """The root of each column's scatter, or 1 for a constant column."""
        spreads = np.sqrt(np.diag(self.scatter))
        return np.where(spreads > 0, spreads, 1.0)

    @property
    def correlations(self) -> Floats:
        return self.scatter / self.scales / self.scales[:, None]

    def predict(self, x: Floats) -> Floats:
        """The second baseline: a linear model, with the ridge that its own noise estimate suggests.

        Plain least squares would be wild while there are few rows, and so too easy to beat.
        """
        correlations, scales, size = self.correlations, self.scales, len(self.columns)
        gram, moment = correlations[:-1, :-1], correlations[:-1, -1]
        ridge = size / self.rows
        for _ in range(3):
            slopes = np.linalg.solve(gram + ridge * np.eye(size), moment)
            ridge = size * max(1.0 - float(slopes @ moment), 1e-10) / self.rows
        return self.mean + (self.design(x) - self.means[:-1]) @ (slopes * scales[-1] / scales[:-1])
