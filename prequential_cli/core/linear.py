"""Running moments of the plain linear design, and the two baselines that they give."""

from dataclasses import dataclass, field, replace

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
    unseen: Flags = field(default_factory=lambda: np.zeros(0, bool))  # numeric inputs with no value yet

    @classmethod
    def empty(cls, categorical: Flags) -> "LinearMoments":
        numeric = np.flatnonzero(~categorical)
        columns = np.column_stack([numeric, np.full(len(numeric), NUMERIC)])
        size = len(numeric) + 1
        return cls(categorical, columns, 0, np.zeros(size), np.zeros((size, size)), np.ones(size - 1, bool))

    def design(self, x: Floats) -> Floats:
        """A missing number counts as the mean so far, and a missing label as the reference."""
        if self.categorical.any():
            values = x[:, self.columns[:, 0]]
            levels = self.columns[:, 1]
            x = np.where(levels == NUMERIC, values, values == levels)
        is_missing = np.isnan(x)
        return np.where(is_missing, self.means[:-1], x) if is_missing.any() else x

    def including(self, x: Floats, y: Floats) -> "LinearMoments":
        """These moments with more rows, merged as by Chan, Golub and LeVeque to keep precision."""
        if not len(y):
            return self
        old = self._with_levels(x)._with_first_values(x)
        block = np.column_stack([old.design(x), y])
        # Measuring from the first row leaves a constant column with a scatter of exactly 0.
        first = block[0].copy()
        block -= first
        offset = block.mean(axis=0)
        block -= offset
        rows = old.rows + len(y)
        shift = first - old.means + offset
        scatter = old.scatter + block.T @ block + np.outer(shift, shift) * (old.rows * len(y) / rows)
        return replace(old, rows=rows, means=old.means + shift * (len(y) / rows), scatter=scatter)

    def _with_first_values(self, x: Floats) -> "LinearMoments":
        """A number that has been missing so far is taken to have had the first value that it shows."""
        unseen = np.flatnonzero(self.unseen)
        if not unseen.size:
            return self
        values = x[:, self.columns[unseen, 0]]
        first = values[np.isnan(values).argmin(axis=0), np.arange(len(unseen))]
        means = self.means.copy()
        still_unseen = self.unseen.copy()
        means[unseen] = np.nan_to_num(first)
        still_unseen[unseen] = np.isnan(first)
        return replace(self, means=means, unseen=still_unseen)

    def _with_levels(self, x: Floats) -> "LinearMoments":
        room = MAX_INDICATORS - np.count_nonzero(self.columns[:, 1] != NUMERIC)
        if not (room and self.categorical.any()):
            return self
        known = set(map(tuple, self.columns.tolist()))
        seen = [
            (j, int(code))
            for j in np.flatnonzero(self.categorical)
            for code in np.unique(x[:, j])
            if code > 0
        ]
        new = [column for column in seen if column not in known][:room]
        if not new:
            return self
        at = [len(self.columns)] * len(new)
        scatter = np.insert(np.insert(self.scatter, at, 0.0, axis=0), at, 0.0, axis=1)
        columns = np.vstack([self.columns, np.array(new)])
        return replace(self, columns=columns, means=np.insert(self.means, at, 0.0), scatter=scatter)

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
        correlations = self.correlations
        scales = self.scales
        size = len(self.columns)
        gram = correlations[:-1, :-1]
        moment = correlations[:-1, -1]
        ridge = size / self.rows
        for _ in range(3):
            slopes = np.linalg.solve(gram + ridge * np.eye(size), moment)
            ridge = size * max(1.0 - float(slopes @ moment), 1e-10) / self.rows
        return self.mean + (self.design(x) - self.means[:-1]) @ (slopes * scales[-1] / scales[:-1])
