"""The range that a target cannot leave, such as 0 upward or 0 to 100, as far as its values show one."""

import math
from typing import NamedTuple, Self

import numpy as np

from prequential_cli.arrays import Floats
from prequential_cli.core.forecast import Forecast
from prequential_cli.methods.adaptive.forecasts import Bounded

EXPECTED_BEYOND = 3.0
"""A bound is real if the forecasts expected this many rows beyond it, and there was none."""
FEWEST_TIES = 3


class Bounds(NamedTuple):
    low: float = -math.inf
    high: float = math.inf
    low_inside: float = -math.inf
    """For rows inside the data: 0 if no y was negative. A trend may still cross it outside."""

    @classmethod
    def of(cls, y: Floats, held_out: Forecast) -> Self:
        """The tightest that is real, of a value at which rows pile up and the round ones."""
        least = float(y.min())
        most = float(y.max())
        lows = [least] if np.count_nonzero(y == least) >= FEWEST_TIES else []
        highs = [most] if np.count_nonzero(y == most) >= FEWEST_TIES else []
        if least >= 0:
            lows += [0.0]
            highs += [end for end in (1.0, 100.0) if most <= end]
        if least == most:
            return cls()

        def below(bound: float) -> Floats:
            return held_out.cdf(np.full(len(held_out.mean), bound))

        low = next(
            (end for end in lows if below(np.nextafter(end, -np.inf)).sum() >= EXPECTED_BEYOND), -math.inf
        )
        high = next((end for end in highs if (1 - below(end)).sum() >= EXPECTED_BEYOND), math.inf)
        return cls(low, high, max(low, 0.0) if least >= 0 else low)

    def lows(self, beyond: Floats) -> Floats:
        return np.where(beyond > 0, self.low, self.low_inside)

    def around(self, forecast: Forecast, beyond: Floats) -> Forecast:
        return forecast if self == Bounds() else Bounded(forecast, self.lows(beyond), self.high)
