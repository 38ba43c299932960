"""Rows with identical regressors, as rounded or switched signals have. They give no Lipschitz quotient."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from prequential_cli.arrays import Floats, Ints
from prequential_cli.dynamics.series import Lags, Series

IDENTICAL = 1e-9  # in SDs: values that are closer count as the same
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)  # 2⁶⁴ over the golden ratio

Hashes = NDArray[np.uint64]


class Values(NamedTuple):
    """The distinct values of each signal: the `gaps` between them, and each row's rank among them."""

    gaps: list[Floats]
    ranks: list[Ints]
    codes: list[Hashes]  # a random number for each row, which identical values share
    least_gap: float  # in any signal

    @classmethod
    def of(cls, scaled: Series) -> Self:
        found = [np.unique(signal, return_inverse=True) for signal in scaled.signals.T]
        gaps = [np.nan_to_num(np.diff(values)) for values, _ in found]
        ranks = [places for _, places in found]
        least_gap = min(each.min(initial=np.inf, where=each > 0) for each in gaps)
        return cls(gaps, ranks, _codes(gaps, ranks), float(least_gap))

    def levels(self, rows: Ints, outputs: int, bar: float) -> Floats:
        """The outputs on a scale on which two rows are 1 or more apart if their quotient reaches `bar`.

        That holds in every lag space, because regressors that differ at all differ by the least gap. It is
        what rules out the pairs whose regressors are identical.
        """
        unit = max(bar * max(self.least_gap, IDENTICAL), np.finfo(float).tiny)
        scales = (np.append(0, np.cumsum(np.minimum(gaps, unit) / unit)) for gaps in self.gaps[:outputs])
        return np.array([scale[ranks[rows]] for scale, ranks in zip(scales, self.ranks, strict=False)])

    def identical_pairs(self, rows: Ints, outputs: int, most: Lags) -> tuple[Ints, Ints]:
        """By ny and nu up to `most`: the pairs with identical regressors, and those whose outputs differ.

        Rows are compared by 64-bit hashes, so there is a chance of 1 in 2⁶⁴ that a pair is counted wrongly.
        """
        codes = self.codes
        inputs = [
            _hashed([codes[signal][rows - delay - lag] for signal, delay in enumerate(most.delays, outputs)])
            for lag in range(max(most.input_lags, 1))
        ]
        identical = np.zeros((most.output_lags, len(inputs)), np.int64)
        conflicting = np.zeros_like(identical)
        targets = _hashed([code[rows] for code in codes[:outputs]])
        past = np.zeros_like(targets)
        for ny in range(most.output_lags):
            keys = past = _hashed([past, *(code[rows - ny - 1] for code in codes[:outputs])])
            for nu, lagged in enumerate(inputs):
                keys = _hashed([keys, lagged])
                identical[ny, nu] = _equal_pairs(keys)
                if not identical[ny, nu]:
                    break  # nor has any larger space
                conflicting[ny, nu] = identical[ny, nu] - _equal_pairs(_hashed([keys, targets]))
            if not identical[ny, 0]:
                break
        return identical, conflicting


def _codes(gaps: list[Floats], ranks: list[Ints]) -> list[Hashes]:
    rng = np.random.default_rng(0)
    groups = (np.append(0, np.cumsum(each >= IDENTICAL)) for each in gaps)
    return [
        rng.integers(2**64, size=len(group), dtype=np.uint64)[group[places]]
        for group, places in zip(groups, ranks, strict=True)
    ]


def _hashed(parts: list[Hashes]) -> Hashes:
    total = np.zeros(1, np.uint64)
    for part in parts:
        total = (total ^ total >> np.uint64(32)) * _MULTIPLIER + part
    return total


def _equal_pairs(keys: Hashes) -> int:
    ordered = np.sort(keys)
    sizes = np.diff(np.flatnonzero(ordered[1:] != ordered[:-1]), prepend=-1, append=len(keys) - 1)
    return int(sizes @ (sizes - 1)) // 2
