"""Intervals that are calibrated on the track record as it goes (after Gibbs and Candès, 2021)."""

import math
from dataclasses import dataclass

from prequential_cli.arrays import Flags

TRACK_LEVEL = 0.95


@dataclass
class Calibration:
    """A factor on the forecasts' spread that rises with each miss and falls a little with each hit.

    The share of misses therefore tends to 1 − `TRACK_LEVEL` in any order of the rows, sorted or not.
    """

    step: float = 3.0
    """A miss raises the factor's logarithm by this much, over the root of the rows so far."""
    largest_step: float = 0.6
    largest_batch_step: float = 3.0
    """For a batch of nothing but misses. A larger one would overshoot."""
    log_limits: tuple[float, float] = (-0.3, 3.0)
    log_factor: float = 0.0

    @property
    def factor(self) -> float:
        return math.exp(self.log_factor)

    def record(self, missed: Flags, rows: int) -> None:
        """Take in a batch that was predicted from `rows` rows."""
        each = min(self.step / math.sqrt(rows), self.largest_step)
        change = min(each * len(missed), self.largest_batch_step) * (missed.mean() - (1 - TRACK_LEVEL))
        lowest, highest = self.log_limits
        self.log_factor = min(max(self.log_factor + change, lowest), highest)
