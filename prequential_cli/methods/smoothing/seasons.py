"""Seasons that a user gives, and those that the values alone show."""

import math
from collections.abc import Sequence

import numpy as np

from prequential_cli.arrays import Floats
from prequential_cli.errors import InputError
from prequential_cli.numerics.compiled import leaf_kernel

MOST_SEASONS = 4
_MOST_FOUND = 2
_LONGEST_FOUND = 700
_FEWEST_CYCLES = 3
_ROWS_SEARCHED = 8192  # the latest
_EVIDENCE = 4.0  # minus the log of the chance that noise would show so strong a season at any period
_NEGLIGIBLE = 0.05  # of what the trend leaves: so little holds no second season
_CLIP = 8.0  # mean absolute deviations


def checked_periods(seasons: float | Sequence[float]) -> tuple[float, ...]:
    """In order, and without 1, which stands for no season."""
    try:
        periods = sorted(set(np.ravel(np.asarray(seasons, dtype=float)).tolist()) - {1.0})
    except (TypeError, ValueError):
        periods = [math.nan]
    if len(periods) > MOST_SEASONS or not all(2 <= period <= 1e9 for period in periods):
        raise InputError(
            f"a season is a number of steps from 2 up, such as 12, or 1 for none, and there may be up to "
            f"{MOST_SEASONS}; not {seasons}."
        )
    return tuple(periods)


def find_periods(y: Floats) -> tuple[float, ...]:
    """Up to two whole periods at which `y` repeats, beyond what its trend and its persistence explain.

    Examples
    --------
    >>> noise = np.random.default_rng(0).normal(size=70)
    >>> find_periods(noise), find_periods(noise + 5 * (np.arange(70) % 7 == 0))
    ((), (7.0,))
    """
    y = y[-_ROWS_SEARCHED:]
    steps = np.flatnonzero(~np.isnan(y))
    periods = np.arange(2, min(len(steps) // _FEWEST_CYCLES, _LONGEST_FOUND) + 1)
    if not periods.size:
        return ()
    centred = steps - steps.mean()
    values = _tamed(y[steps])
    values -= values.mean()
    rest = values - centred * (centred @ values) / (centred @ centred)
    negligible = max(1e-9 * np.abs(y[steps]).max(), _NEGLIGIBLE * np.abs(rest).mean())
    found: list[float] = []
    while len(found) < _MOST_FOUND and periods.size and (size := np.abs(rest).mean()) > negligible:
        evidence = _evidence(steps, np.clip(rest / size, -_CLIP, _CLIP), periods)
        period = periods[evidence.argmax()]
        if evidence.max() < _EVIDENCE + math.log(len(periods)):
            break
        found.append(float(period))
        periods = periods[(periods >= 2 * period) | (2 * periods <= period)]  # a near one is the same swing
        phases = steps % period
        rest = rest - (np.bincount(phases, rest) / np.maximum(np.bincount(phases), 1))[phases]
    return tuple(sorted(found))


def _tamed(values: Floats) -> Floats:
    """With no value far beyond those that every cycle could have reached."""
    ranked = np.sort(values)
    low = ranked[_FEWEST_CYCLES - 1]
    high = ranked[-_FEWEST_CYCLES]
    return np.clip(values, 2 * low - high, 2 * high - low)


def _evidence(steps: np.ndarray, values: Floats, periods: np.ndarray) -> Floats:
    """Chernoff's bound on the F test of a mean for each phase, or of one sine wave, after prewhitening."""
    persistence = max(float(values[1:] @ values[:-1] / (values @ values)), 0.0)
    shocks = values[1:] - persistence * values[:-1]
    shocks -= shocks.mean()
    explained = _explained(steps[1:], shocks, periods) / (shocks @ shocks + 1e-300)
    by_chance = np.stack([periods - 1.0, np.minimum(periods - 1.0, 2)]) / (len(shocks) - 1)
    share = np.clip(explained, by_chance, 1 - 1e-12)
    divergence = by_chance * np.log(by_chance / share) + (1 - by_chance) * np.log(
        (1 - by_chance) / (1 - share)
    )
    return len(shocks) / 2 * divergence.max(axis=0)


def _explained(steps: np.ndarray, values: Floats, periods: np.ndarray) -> Floats:
    """For each period, the sum of squares in the phases' means, and that in one sine wave."""
    explained = np.zeros((2, len(periods)))
    sums, counts = np.empty((2, periods.max(initial=0)))
    _fill_explained(steps, values, periods, sums, counts, explained)
    return explained


@leaf_kernel
def _fill_explained(
    steps: np.ndarray, values: Floats, periods: np.ndarray, sums: Floats, counts: Floats, explained: Floats
) -> None:
    for k, period in enumerate(periods):
        for phase in range(period):
            sums[phase] = counts[phase] = 0.0
        for row in range(len(steps)):
            phase = steps[row] % period
            sums[phase] += values[row]
            counts[phase] += 1
        cosine = 0.0
        sine = 0.0
        for phase in range(period):
            explained[0, k] += sums[phase] ** 2 / max(counts[phase], 1.0)
            cosine += sums[phase] * math.cos(math.tau * phase / period)
            sine += sums[phase] * math.sin(math.tau * phase / period)
        explained[1, k] = min(2 * (cosine**2 + sine**2) / len(steps), explained[0, k])
