"""What the models that make up a mean have in common."""

from typing import NamedTuple

import numpy as np

from prequential_cli.arrays import Floats, Ints

MOST_LEVERAGE = 1 - 1e-7


class Working(NamedTuple):
    """The weighted least-squares problem to which any response comes down, on the scale of its link."""

    target: Floats
    weights: Floats  # each row's precision
    is_noise_known: bool  # whether those are exact, as for counts and classes, or only relative
    rows: float  # the effective number

    @property
    def mean(self) -> float:
        return float(np.average(self.target, weights=self.weights))

    def pick(self, which: slice | Ints) -> "Working":
        target = self.target[which]
        return Working(
            target, self.weights[which], self.is_noise_known, self.rows * len(target) / len(self.target)
        )

    def standardised(self) -> tuple[float, float, Floats, Floats]:
        """The target's mean and SD, the target in those units, and the weights with a mean of 1."""
        centre = self.mean
        unit = float(np.sqrt(np.average((self.target - centre) ** 2, weights=self.weights))) or 1.0
        return centre, unit, (self.target - centre) / unit, self.weights / self.weights.mean()

    def held_out(self, fitted: Floats, leverage: Floats) -> Floats:
        """What each row's fit would have been without it."""
        return self.target - (self.target - fitted) / (1 - np.minimum(leverage, MOST_LEVERAGE))


def white_noise(count: int, size: int) -> Floats:
    """The same standard normal draws at every call, in pairs of opposite sign so that their mean is 0."""
    half = np.random.default_rng(0).standard_normal(((count + 1) // 2, size))
    return np.concatenate([half, -half])[:count]
