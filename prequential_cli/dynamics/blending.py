"""The weighted average of several free runs, without those that have diverged."""

from typing import NamedTuple, Self

import numpy as np

from prequential_cli.arrays import Floats, Ints
from prequential_cli.core.ranges import Ranges

ESCAPED = 1e7
"""A run that gets this many SDs from the output's mean is given up."""
_HELD = 0.08  # of the record's range: a run is held this near to it
_DROPPED = 0.25  # and drops out where it is further than this
_LINEAR_SLACK = 2.0
_RETURNED = 0.01  # of its weight, a run keeps this if it comes back
_LAST_RESORT = 1e-9  # the weight of a run that has none, which counts if all others are out


class Limits(NamedTuple):
    """Between which a run is believed, laid out (row, output)."""

    low: Floats
    high: Floats
    tolerance: Floats  # by which a run may pass them, and only be held back

    @classmethod
    def of(cls, record: Ranges, linear: Floats) -> Self:
        """A little outside the record's range, and further once the run of a `linear` model has left it too.

        A curved model may do anything beyond the states that it has seen, but so may the plant if its inputs
        are larger or it is unstable.
        """
        excess = np.fmax(np.fmax(record.low - linear, linear - record.high), 0.0)
        margin = _HELD * (record.high - record.low) + _LINEAR_SLACK * np.maximum.accumulate(excess)
        return cls(record.low - margin, record.high + margin, (_DROPPED - _HELD) * (record.high - record.low))


class Blend(NamedTuple):
    """Laid out (row, output). NaN where no run is left."""

    mean: Floats
    variance: Floats  # among the runs


def blend(runs: Floats, weights: Floats, limits: Limits, ages: Ints) -> Blend:
    """`runs` and `weights` are laid out (run, row, output). A run is NaN before it joins.

    `ages` counts the steps before each row in its run. One that has diverged stays out until the next begins.

    Examples
    --------
    >>> runs = np.array([[0.0, 0.0, 0.0], [0.3, 0.3, 0.3], [0.6, 50.0, 0.9]])[:, :, None]
    >>> limits = Limits(-np.ones((3, 1)), np.ones((3, 1)), np.ones(1))
    >>> blend(runs, np.ones((3, 1, 1)), limits, np.arange(3)).mean.ravel().round(2)
    array([0.3 , 0.15, 0.15])
    """
    held = np.clip(runs, limits.low, limits.high)
    is_in = (np.abs(runs - held) <= limits.tolerance) & (np.abs(runs) < ESCAPED)
    rows = np.arange(len(ages))[:, None]
    last_out = np.maximum.accumulate(np.where(is_in | np.isnan(runs), -1, rows), axis=1)
    weights = np.where(last_out >= rows - ages[:, None], _RETURNED * weights, weights)
    shares = np.where(is_in, np.maximum(weights, _LAST_RESORT), 0.0)
    runs = np.where(is_in, held, 0.0)
    with np.errstate(invalid="ignore"):
        shares = shares / shares.sum(axis=0)
    mean = np.sum(shares * runs, axis=0)
    return Blend(mean, np.sum(shares * (runs - mean) ** 2, axis=0))
