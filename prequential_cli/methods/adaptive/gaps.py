"""Filling a missing number with its expectation given the row's others, as if they were jointly normal."""

from typing import NamedTuple, Self

import numpy as np

from prequential_cli.arrays import Floats

_ROUNDS = 3
_SWEEPS = 8


class Imputer(NamedTuple):
    """For columns that are standardised."""

    precision: Floats

    @classmethod
    def of(cls, v: Floats) -> Self:
        """By a few rounds of the EM algorithm, with a ridge worth as many rows as there are columns."""
        rows, columns = v.shape
        missing = np.isnan(v).sum(axis=0)
        imputer = cls(np.eye(columns))
        for _ in range(_ROUNDS if missing.any() else 1):
            filled = imputer.filled(v)
            scatter = filled.T @ filled + np.diag(missing * imputer.sds**2 + columns + 1)
            imputer = cls(np.linalg.inv(scatter / (rows + columns + 1)))
        return imputer

    @property
    def sds(self) -> Floats:
        """Of each column, given all the others."""
        return np.diag(self.precision) ** -0.5

    def filled(self, v: Floats) -> Floats:
        is_missing = np.isnan(v)
        if not is_missing.any():
            return v
        rows = np.flatnonzero(is_missing.any(axis=1))
        gappy = np.nan_to_num(v[rows])
        is_missing = is_missing[rows]
        # Gauss and Seidel's method, which needs no solve for each pattern of gaps.
        for _ in range(_SWEEPS if is_missing.sum(axis=1).max() > 1 else 1):
            for column in np.flatnonzero(is_missing.any(axis=0)):
                pull = self.precision[column]
                gappy[:, column] -= is_missing[:, column] * (gappy @ pull) / pull[column]
        filled = v.copy()
        filled[rows] = gappy
        return filled
