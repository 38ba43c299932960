"""Rows to learn from, and a store of them that grows cheaply."""

import math
from typing import NamedTuple

import numpy as np

from prequential_cli.arrays import Flags, Floats, Ints

_GOLDEN = (5**0.5 - 1) / 2
_HALF_LIVES_KEPT = 8
_SAMPLER_SEED = int.from_bytes(b"prequential")


class Rows(NamedTuple):
    """`x` has a column for each input: NaN where missing, and for a label its code."""

    x: Floats
    y: Floats
    weights: Floats

    def pick(self, which: slice | Ints | Flags) -> "Rows":
        return Rows(self.x[which], self.y[which], self.weights[which])


class RowStore:
    """Rows in the order given. Its arrays double as they fill, so that adding a row costs no copy of all."""

    def __init__(self) -> None:
        self.count = 0
        self._buffers = Rows(np.empty((0, 0)), np.empty(0), np.empty(0))

    def rows(self) -> Rows:
        return self._buffers.pick(slice(self.count))

    def reserve(self, total: int, like: Rows) -> None:
        """Make room for `total` rows in all, shaped `like` these."""
        if total > len(self._buffers.y) or not self.count:
            capacity = max(total + total // 8, 2 * self.count, len(self._buffers.y))
            larger = Rows._make(np.empty((capacity, *values.shape[1:])) for values in like)
            for buffer, values in zip(larger, self.rows(), strict=True):
                if self.count:
                    buffer[: self.count] = values
            self._buffers = larger

    def append(self, rows: Rows) -> None:
        total = self.count + len(rows.y)
        self.reserve(total, rows)
        for buffer, values in zip(self._buffers, rows, strict=True):
            buffer[self.count : total] = values
        self.count = total


def evenly_spread(rows: int, most: int) -> Ints:
    """Up to `most` row numbers, in no rhythm that periodic data could share."""
    if rows <= most:
        return np.arange(rows)
    return np.unique((np.arange(most) * _GOLDEN % 1 * rows).astype(int))


def row_sampler() -> np.random.Generator:
    """A fixed stream for choosing rows. With a small seed, its draws could be a simulated input's own."""
    return np.random.default_rng(_SAMPLER_SEED)


def forgetting(rows: Rows, half_life: float) -> Rows:
    """With each row's weight halved for every `half_life` rows after it, and without the faintest rows."""
    if math.isinf(half_life):
        return rows
    x, y, weights = rows.pick(slice(-math.ceil(_HALF_LIVES_KEPT * half_life), None))
    return Rows(x, y, weights * 0.5 ** (np.arange(len(y))[::-1] / half_life))
