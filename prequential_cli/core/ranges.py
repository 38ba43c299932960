"""The range of each input that a model has learned, by which a new row is known to lie outside it."""

from typing import NamedTuple, Self

import numpy as np

from prequential_cli.arrays import Flags, Floats
from prequential_cli.core.state import State


class Ranges(NamedTuple):
    """Labels are coded from 0 as they first appear, so a new one is outside its range too."""

    low: Floats
    high: Floats

    @classmethod
    def of(cls, x: Floats) -> Self:
        return cls(np.fmin.reduce(x, initial=np.inf), np.fmax.reduce(x, initial=-np.inf))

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
