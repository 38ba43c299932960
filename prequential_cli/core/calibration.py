"""Intervals that are calibrated on the track record as it goes (after Gibbs and Candès, 2021)."""

import math
from dataclasses import dataclass, field

import numpy as np

from prequential_cli.arrays import Floats

TRACK_LEVEL = 0.95


def needed_widening(y: Floats, mean: Floats, limits: tuple[Floats, Floats]) -> Floats:
    """For each row, the factor on its interval's reach that would just take in y."""
    lower, upper = limits
    reach = np.abs(np.where(y > mean, upper, lower) - mean)
    return np.divide(np.abs(y - mean), reach, out=np.ones(len(y)), where=reach > 0)


@dataclass
class Calibration:
    """A factor on the forecasts' spread that rises with each miss and falls a little with each hit.

    The share of misses therefore tends to 1 − `TRACK_LEVEL` in any order of the rows, sorted or not.
    """

    step: float = 5.0
    """A miss raises the factor's logarithm by this much, over the root of the rows so far."""
    largest_step: float = 0.8
    largest_batch_step: float = 3.0
    """For a batch of nothing but misses. A larger one would overshoot."""
    log_limits: tuple[float, float] = (-0.2, 3.0)
    recent_rows: int = 16
    margin: float = 1.6
    """The factor falls at once to this many times what any recent row needed: the learner has caught up."""
    log_factor: float = 0.0
    needs: Floats = field(default_factory=lambda: np.empty(0))

    @property
    def factor(self) -> float:
        return math.exp(self.log_factor)

    def record(self, y: Floats, mean: Floats, limits: tuple[Floats, Floats], rows: int) -> None:
        """Take in a batch that was predicted from `rows` rows, with the present factor."""
        lower, upper = limits
        needs = self.factor * needed_widening(y, mean, limits)
        self.needs = np.append(self.needs, needs)[-max(self.recent_rows, len(y)) :]
        each = min(self.step / math.sqrt(rows), self.largest_step)
        excess = np.mean((y < lower) | (y > upper)) - (1 - TRACK_LEVEL)
        moved = self.log_factor + min(each * len(y), self.largest_batch_step) * excess
        enough = math.log(max(self.margin * self.needs.max(), 1.0))
        lowest, highest = self.log_limits
        self.log_factor = max(min(moved, enough, highest), lowest)
