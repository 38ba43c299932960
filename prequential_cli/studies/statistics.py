"""Statistics over runs. Each takes the runs a block at a time, so memory does not grow with the study."""

from collections.abc import Iterable, Mapping
from functools import reduce
from typing import NamedTuple

import numpy as np

from prequential_cli.arrays import Floats, Ints

KNEE_MARGIN = 1.05
PLATEAU_MARGIN = 1.001
"""Neighbours of the best τ whose error is within this factor of the least are as good."""
RESAMPLES = 400
_FEWEST_GROUPS = 1000

Interval = tuple[float, float]


class TauChoice(NamedTuple):
    """Positions in the τ grid."""

    best: int
    knee: int | None
    worst: int


class Moments(NamedTuple):
    """Of some runs, for any number of quantities."""

    count: int  # type: ignore[assignment]
    mean: Floats
    squares: Floats  # the sum of squared deviations from the mean

    def including(self, other: "Moments") -> "Moments":
        """Chan, Golub and LeVeque's (1979) rule, which loses nothing to a large mean."""
        count = self.count + other.count
        shift = other.mean - self.mean
        squares = self.squares + other.squares + shift**2 * (self.count * other.count / count)
        return Moments(count, self.mean + shift * (other.count / count), squares)

    def standard_error(self) -> Floats:
        """Of the mean; NaN for a single run."""
        return np.sqrt(self.squares / (self.count * (self.count - 1) or np.nan))


def cumulative_loss(ape: Floats, batch_size: int) -> Floats:
    """The sum of the squared errors of all the points predicted so far. The last axis is the steps'."""
    totals = ape.cumsum(axis=-1)
    totals *= batch_size
    return totals


def piece_moments(outcomes: Mapping[str, Floats], batch_size: int) -> Floats:
    """[2, outcome, τ, step]: the mean and squared deviations of each outcome, and last of `cumulative`."""
    moments = []
    with np.errstate(over="ignore", invalid="ignore"):  # a log score may be infinite
        for values in (*outcomes.values(), cumulative_loss(outcomes["ape"], batch_size)):
            mean = values.mean(axis=0)
            deviations = values - mean
            moments.append([mean, np.einsum("r...,r...->...", deviations, deviations)])
    return np.swapaxes(moments, 0, 1)


def median_and_error(values: Floats) -> tuple[Floats, Floats]:
    """Along the last axis, which is sorted in place. The error is from the order statistics' 95% interval."""
    values.sort()
    count = values.shape[-1]
    median = (values[..., (count - 1) // 2] + values[..., count // 2]) / 2
    reach = min(max(round(0.98 * count**0.5), 1), (count - 1) // 2)
    low = (count - 1) // 2 - reach
    high = count // 2 + reach
    # As in McKean and Schrader (1984): ranks that are √count apart lie two standard errors apart.
    return median, (values[..., high] - values[..., low]) * count**0.5 / (2 * (high - low) or np.nan)


class Group(NamedTuple):
    """Some runs, with the means that bias² and variance are estimated from."""

    runs: int
    excess: Floats
    within_runs: Floats  # the part of the excess that lies between the replicates of a run
    errors: Floats  # of the mean predictor, along the last axis

    def parts(self) -> Floats:
        """Unbiased estimates of bias² and variance. A bias² of zero is often estimated below zero.

        The mean predictor's squared error holds 1 / runs of the variance between runs, which is taken out.
        """
        of_mean = np.square(self.errors).sum(axis=-1)
        between_runs = np.maximum(self.excess - self.within_runs - of_mean, 0.0)
        bias2 = of_mean - between_runs / (self.runs - 1 or np.nan)
        return np.array([bias2, np.maximum(self.excess - bias2, 0.0)])

    def without(self, part: "Group") -> "Group":
        runs = self.runs - part.runs
        means = zip(self[1:], part[1:], strict=True)
        return Group(
            runs, *((self.runs * ours - part.runs * theirs) / (runs or np.nan) for ours, theirs in means)
        )


def errors_of_parts(whole: Group, groups: Iterable[Group]) -> Floats:
    """The standard errors of bias² and variance, by a jackknife that leaves out each group of runs in turn.

    Where the bias is small, or lies where no fit varies, the error of bias² is of second order, and the
    jackknife counts that twice (Efron and Stein, 1981). Products of neighbouring groups estimate it.
    """
    estimate = whole.parts()
    variance = estimate[1] - whole.within_runs
    sizes = []
    influences = []
    products = []
    last = None
    for group in groups:
        sizes.append(group.runs)
        influences.append((estimate - whole.without(group).parts()) * (whole.runs / group.runs - 1))
        if last:
            product = ((group.errors - whole.errors) * (last.errors - whole.errors)).sum(axis=-1)
            products.append(group.runs * last.runs * (product + variance / whole.runs) ** 2)
        last = group
    if not products:
        return np.full_like(estimate, np.nan)
    deviations = np.array(influences) - np.average(influences, axis=0, weights=sizes)
    squares = np.tensordot(sizes, deviations**2, axes=1) / (len(sizes) - 1) / whole.runs
    squares[0] -= np.minimum(2 * np.mean(products, axis=0) / whole.runs**2, squares[0] / 2)
    return np.sqrt(squares)


def _first_within(curves: Floats, margin: float) -> Ints:
    return (curves <= margin * curves.min(axis=-1, keepdims=True)).argmax(axis=-1)


def choose_tau(curve: Floats) -> TauChoice:
    """The best τ is the first at the minimum; the knee is the first near it, unless that starts the grid."""
    return TauChoice(int(curve.argmin()), int(_first_within(curve, KNEE_MARGIN)) or None, int(curve.argmax()))


def plateau(curve: Floats) -> tuple[int, int]:
    """The first and last position of the stretch about the minimum on which the curve is flat."""
    (above,) = np.nonzero(curve > PLATEAU_MARGIN * curve.min())
    best = curve.argmin()
    return int(above[above < best].max(initial=-1)) + 1, int(above[above > best].min(initial=len(curve))) - 1


def tau_intervals(blocks: Iterable[Floats], taus: Floats, seed: int, runs: int) -> tuple[Interval, Interval]:
    """95% intervals for the best τ and the knee, from blocks of [run, τ] errors.

    This is Rubin's Bayesian bootstrap: runs get independent exponential weights, so none need be kept.
    In a long study, neighbouring runs share a weight, which is as valid and quicker.
    """
    generator = np.random.default_rng(seed)
    curves = np.zeros((RESAMPLES, len(taus)))
    for block in blocks:
        groups = np.add.reduceat(block, range(0, len(block), max(runs // _FEWEST_GROUPS, 1)))
        curves += generator.standard_exponential((RESAMPLES, len(groups))) @ groups

    def interval(margin: float) -> Interval:
        low, high = np.quantile(taus[_first_within(curves, margin)], [0.025, 0.975], method="inverted_cdf")
        return float(low), float(high)

    return interval(1 + 1e-12), interval(KNEE_MARGIN)  # on a plateau, rounding must not break the tie


def mean_and_error(blocks: Iterable[Floats]) -> tuple[Floats, Floats]:
    """Over the first axis of all the blocks."""
    each = (Moments(len(block), block.mean(axis=0), len(block) * block.var(axis=0)) for block in blocks)
    moments = reduce(Moments.including, each)
    return moments.mean, moments.standard_error()
