"""Gross outliers: values far beyond the range of their neighbours, which are then not learned."""

from typing import NamedTuple

import numpy as np

from prequential_cli.arrays import Flags, Floats, Ints
from prequential_cli.methods.smoothing.settings import SmoothingSettings
from prequential_cli.numerics.compiled import leaf_kernel

_FEWEST_NEIGHBOURS = 5
_ENOUGH_NEIGHBOURS = 12  # with fewer, their range says less, and the margin grows
_LEAST_LOG_RANGE = 0.3  # stands in for that of neighbours which are all the same
_VALUE, _LOG, _CHANGE, _LOG_CHANGE, _INPUTS = range(5)


class _Neighbours(NamedTuple):
    """The rows from `start` to `stop`, less those flagged; and always those that are one of `lags` away."""

    start: int
    stop: int
    lags: Ints
    flags: Flags


def window_for(periods: tuple[float, ...], settings: SmoothingSettings) -> int:
    longest = max((period for period in periods if period <= settings.longest_detailed_season), default=0)
    return max(settings.outlier_window, int(2 * longest))


def find_outliers(
    y: Floats, x: Floats, periods: tuple[float, ...], settings: SmoothingSettings, known: Flags | None = None
) -> Flags:
    """Flag the outliers of a series, whose first rows may have `known` flags.

    The rows of the first window are compared with each other. A later row is compared with the window before
    it, and so is its change over a season. A positive value must be far out as log y too. A value is kept if
    the row before, or the row a season away, was as far out: that is a shift or a peak. So is one that comes
    with an unusual input, and any in a series that is mostly zeros.

    Examples
    --------
    >>> y = np.array([5.0, 6, 4, 500, 5, 7, 6, 4, 5, 6])
    >>> np.flatnonzero(find_outliers(y, np.empty((10, 0)), (), SmoothingSettings()))
    array([3])
    """
    flags = np.zeros(len(y), bool)
    first = 0 if known is None else len(known)
    flags[:first] = known
    lags = np.array([*map(round, periods), 1])
    lag = lags[0]
    signals = np.full((_INPUTS + x.shape[1], len(y)), np.nan)
    signals[_VALUE] = y
    np.log(y, out=signals[_LOG], where=y > 0)
    signals[_CHANGE:_INPUTS, lag:] = signals[:_CHANGE, lag:] - signals[:_CHANGE, :-lag]
    signals[_INPUTS:] = x.T
    window = window_for(periods, settings)
    _flag(signals, lags, window, settings.outlier_margin, settings.change_margin, first, flags)
    return flags


@leaf_kernel
def _flag(
    signals: Floats, lags: Ints, window: int, margin: float, change_margin: float, first: int, flags: Flags
) -> None:
    y = signals[_VALUE]
    for t in range(len(y)):
        if t >= first and not np.isnan(y[t]):
            near = _Neighbours(max(t - window, 0), max(t, min(window, len(y))), lags, flags)
            is_far = _is_far(signals, _VALUE, t, near, margin)
            if not is_far and t >= window:
                changes = _Neighbours(near.start + lags[0], t, lags, flags)
                is_far = _is_far(signals, _CHANGE, t, changes, change_margin)
            if is_far:
                zeros = 0
                for row in range(near.start, near.stop):
                    zeros += y[row] == 0
                is_far = 2 * zeros < near.stop - near.start
                for row in range(_INPUTS, len(signals)):
                    is_far = is_far and not _is_beyond(signals[row], t, near, 0.0, 0.0)
            flags[t] = is_far
        if flags[t] and t + lags[0] < len(y):  # a change from an outlier says nothing
            signals[_CHANGE, t + lags[0]] = np.nan
            signals[_LOG_CHANGE, t + lags[0]] = np.nan


@leaf_kernel
def _is_far(signals: Floats, row: int, t: int, near: _Neighbours, margin: float) -> bool:
    """In the signal `row` and, unless some value has no logarithm, in the next, which is on that scale."""
    if not _is_beyond(signals[row], t, near, margin, 0.0):
        return False
    for other in range(near.start, max(near.stop, t + 1)):
        if signals[_VALUE, other] <= 0 and not near.flags[other]:
            return True
    return _is_beyond(signals[row + 1], t, near, margin, _LEAST_LOG_RANGE)


@leaf_kernel
def _is_beyond(values: Floats, t: int, near: _Neighbours, margin: float, least_range: float) -> bool:
    """By `margin` times the neighbours' range, less their highest and lowest: outliers may come in pairs."""
    low = lowest = np.inf
    high = highest = -np.inf
    for lag in near.lags:
        for row in (t - lag, t + lag if lag > 1 else -1):
            if near.start <= row < near.stop and not np.isnan(values[row]):
                low = min(low, values[row])
                high = max(high, values[row])
    count = 0
    for row in range(near.stop - 1, near.start - 1, -1):
        value = values[row]
        if row != t and not near.flags[row] and not np.isnan(value):
            low = min(low, max(value, lowest))
            high = max(high, min(value, highest))
            lowest = min(lowest, value)
            highest = max(highest, value)
            count += 1
            if high >= low and not abs(2 * values[t] - low - high) > (1 + 2 * margin) * (high - low):
                return False
    if count < _FEWEST_NEIGHBOURS:
        return False
    widened = margin * max(_ENOUGH_NEIGHBOURS / count, 1.0)
    return abs(2 * values[t] - low - high) > (1 + 2 * widened) * (high - low or least_range)
