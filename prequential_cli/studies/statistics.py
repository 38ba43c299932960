"""Statistics over runs. Each takes the runs a block at a time, so memory does not grow with the study."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from prequential_cli.arrays import Floats, Ints

KNEE_MARGIN = 1.05
RESAMPLES = 400
_FEWEST_GROUPS = 1000

Interval = tuple[float, float]


class TauChoice(NamedTuple):
    """Positions in the τ grid."""

    best: int
    knee: int | None
    worst: int


def standard_error(total: Floats, total_of_squares: Floats, count: int) -> Floats:
    """Of the mean; NaN for a single run."""
    if count < 2:
        return np.full_like(total, np.nan)
    return np.sqrt(np.maximum(total_of_squares / count - (total / count) ** 2, 0.0) / (count - 1))


def _first_within(curves: Floats, margin: float) -> Ints:
    return (curves <= margin * curves.min(axis=-1, keepdims=True)).argmax(axis=-1)


def choose_tau(curve: Floats) -> TauChoice:
    """The best τ is the first at the minimum; the knee is the first near it, unless that starts the grid."""
    return TauChoice(int(curve.argmin()), int(_first_within(curve, KNEE_MARGIN)) or None, int(curve.argmax()))


def tau_intervals(blocks: Iterable[Floats], taus: Floats, seed: int, runs: int) -> tuple[Interval, Interval]:
    """95% intervals for the best τ and the knee, from blocks of [run, τ] errors.

    This is Rubin's Bayesian bootstrap: runs get independent exponential weights, so none need be kept.
    In a long study, neighbouring runs share a weight, which is as valid and quicker.
    """
    generator, curves = np.random.default_rng(seed), np.zeros((RESAMPLES, len(taus)))
    for block in blocks:
        groups = np.add.reduceat(block, range(0, len(block), max(runs // _FEWEST_GROUPS, 1)))
        curves += generator.standard_exponential((RESAMPLES, len(groups))) @ groups

    def interval(margin: float) -> Interval:
        low, high = np.quantile(taus[_first_within(curves, margin)], [0.025, 0.975], method="inverted_cdf")
        return float(low), float(high)

    return interval(1 + 1e-12), interval(KNEE_MARGIN)  # on a plateau, rounding must not break the tie


def paired_difference(first: Iterable[Floats], second: Iterable[Floats]) -> tuple[Floats, Floats]:
    """The mean of first − second over the runs that both have, and its standard error."""
    total, squares, count = np.zeros(1), np.zeros(1), 0
    for ours, theirs in zip(first, second, strict=False):
        difference = ours[: len(theirs)] - theirs[: len(ours)]
        total, squares = total + difference.sum(axis=0), squares + np.square(difference).sum(axis=0)
        count += len(difference)
    return total / count, standard_error(total, squares, count)
