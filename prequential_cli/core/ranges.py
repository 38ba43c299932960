"""The range of each input that a model has learned, by which a new row is known to lie outside it."""

from typing import NamedTuple, Self

import numpy as np

from prequential_cli.arrays import Flags, Floats
from prequential_cli.core.state import State

_SIDE_BY_SIDE = 64  # rows: NumPy is several times slower at going down a narrow table one row at a time


class Ranges(NamedTuple):
    """Labels are coded from 0 as they first appear, so a new one is outside its range too."""

    low: Floats
    high: Floats

    @classmethod
    def of(cls, x: Floats) -> Self:
        """Missing values are passed over. A column with none other runs from infinity to minus infinity."""
        low = high = x
        if x.ndim == 2 and x.flags.c_contiguous and len(x) > _SIDE_BY_SIDE**2:
            rest = len(x) % _SIDE_BY_SIDE
            stacked = x[rest:].reshape(len(x) // _SIDE_BY_SIDE, _SIDE_BY_SIDE, x.shape[1])
            low, high = (np.vstack([x[:rest], extreme.reduce(stacked)]) for extreme in (np.fmin, np.fmax))
        return cls(np.fmin.reduce(low, initial=np.inf), np.fmax.reduce(high, initial=-np.inf))

    def including(self, x: Floats) -> "Ranges":
        low, high = Ranges.of(x)
        return Ranges(np.minimum(self.low, low), np.maximum(self.high, high))

    def outside(self, x: Floats) -> Flags:
        return np.asarray(((x < self.low) | (x > self.high)).any(axis=1))

    def state(self) -> State:
        return {"low": self.low, "high": self.high}

    @classmethod
    def from_state(cls, state: State) -> Self:
        return cls(state["low"], state["high"])
