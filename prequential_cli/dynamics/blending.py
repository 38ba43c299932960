"""The weighted average of several free runs, without those that have diverged."""

from typing import NamedTuple

import numpy as np

from prequential_cli.arrays import Floats, Ints

ESCAPED = 1e7
"""A run that gets this many SDs from the output's mean is given up."""
_STRAYED = 3.0
"""A run drops out once it is further from the median run than this many SDs, plus the median's own size."""


class Blend(NamedTuple):
    """Laid out (row, output). NaN where no run is left."""

    mean: Floats
    variance: Floats  # among the runs


def blend(runs: Floats, weights: Floats, ages: Ints) -> Blend:
    """`runs` is laid out (run, row, output), with NaN before a run joins; `weights` is (run, output).

    `ages` counts each row's steps since the runs were last started. One that has strayed stays out till then.

    Examples
    --------
    >>> runs = np.array([[0.0, 0.0, 0.0], [0.3, 0.3, 0.3], [0.6, 50.0, 0.6]])[:, :, None]
    >>> blend(runs, np.ones((3, 1)), np.arange(3)).mean.ravel()
    array([0.3 , 0.15, 0.15])
    """
    with np.errstate(all="ignore"):
        is_out = ~(np.abs(runs) < ESCAPED)
        shares = np.where(is_out, 0.0, weights[:, None])
        runs = np.where(is_out, 0.0, runs)
        doubtful = np.flatnonzero((np.ptp(runs, axis=0) > _STRAYED).any(axis=1))
        if doubtful.size:
            median = _weighted_median(runs[:, doubtful], shares[:, doubtful])
            is_far = np.abs(runs[:, doubtful] - median) > _STRAYED + np.abs(median)
            last_far = np.full(runs.shape, -1)
            last_far[:, doubtful] = np.where(is_far & ~is_out[:, doubtful], doubtful[:, None], -1)
            first_rows = (np.arange(len(ages)) - ages)[:, None]
            shares[np.maximum.accumulate(last_far, axis=1) >= first_rows] = 0.0
        shares /= shares.sum(axis=0)
        mean = np.sum(shares * runs, axis=0)
        return Blend(mean, np.sum(shares * (runs - mean) ** 2, axis=0))


def _weighted_median(values: Floats, weights: Floats) -> Floats:
    """Along the first axis."""
    order = np.argsort(values, axis=0)
    below = np.cumsum(np.take_along_axis(weights, order, axis=0), axis=0)
    middle = (below >= below[-1] / 2).argmax(axis=0)
    return np.take_along_axis(np.take_along_axis(values, order, axis=0), middle[None], axis=0)[0]
