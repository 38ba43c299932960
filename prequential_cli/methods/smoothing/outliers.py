"""Gross outliers: values far beyond the whole range of their neighbours, which are then not learned."""

import numpy as np

from prequential_cli.arrays import Flags, Floats
from prequential_cli.methods.smoothing.settings import SmoothingSettings
from prequential_cli.numerics.compiled import kernel, leaf_kernel

_FEWEST_NEIGHBOURS = 7


def window_for(periods: tuple[float, ...], settings: SmoothingSettings) -> int:
    longest = max((period for period in periods if period <= settings.longest_detailed_season), default=0)
    return max(settings.outlier_window, int(2 * longest))


def find_outliers(
    y: Floats, x: Floats, periods: tuple[float, ...], settings: SmoothingSettings, known: Flags | None = None
) -> Flags:
    """Flag the outliers of a series, whose first rows may have `known` flags.

    The rows of the first window are compared with each other, and a later row with the window before it.
    A positive one must be far out as log y too. A value is kept if the row before, or the row a season
    before, was as far out: that is a shift or a new peak. So is one that comes with an unusual input, and any
    in a series that is mostly at its lowest value.

    Examples
    --------
    >>> y = np.array([5.0, 6, 4, 500, 5, 7, 6, 4, 5, 6])
    >>> np.flatnonzero(find_outliers(y, np.empty((10, 0)), (), SmoothingSettings()))
    array([3])
    """
    flags = np.zeros(len(y), bool)
    first = 0 if known is None else len(known)
    flags[:first] = known
    lags = np.array([1, *map(round, periods)])
    window = window_for(periods, settings)
    signals = np.ascontiguousarray(np.vstack([y, np.log(np.where(y > 0, y, np.nan)), x.T]))
    _flag(signals, lags, window, settings.outlier_margin, first, flags)
    return flags


@kernel
def _flag(signals: Floats, lags: np.ndarray, window: int, margin: float, first: int, flags: Flags) -> None:
    """`signals` are y, log y and the inputs."""
    y = signals[0]
    for t in range(first, len(y)):
        start = max(t - window, 0)
        stop = max(t, min(window, len(y)))
        if not _is_beyond(y, t, start, stop, lags, flags, margin):
            continue
        lowest, is_sparse = _floor(y[start:stop])
        is_kept = is_sparse
        if lowest > 0 and y[t] > 0:
            is_kept |= not _is_beyond(signals[1], t, start, stop, lags, flags, margin)
        for i in range(2, len(signals)):
            is_kept |= _is_beyond(signals[i], t, start, stop, lags, flags, 0.0)
        flags[t] = not is_kept


@leaf_kernel
def _is_beyond(
    values: Floats, t: int, start: int, stop: int, lags: np.ndarray, flags: Flags, margin: float
) -> bool:
    low = np.inf
    high = -np.inf
    count = 0
    for lag in lags:
        if t >= lag and not np.isnan(values[t - lag]):
            low = min(low, values[t - lag])
            high = max(high, values[t - lag])
    for row in range(stop - 1, start - 1, -1):
        if row != t and not flags[row] and not np.isnan(values[row]):
            low = min(low, values[row])
            high = max(high, values[row])
            count += 1
            if not abs(2 * values[t] - low - high) > (1 + 2 * margin) * (high - low):
                return False
    return count >= _FEWEST_NEIGHBOURS


@leaf_kernel
def _floor(y: Floats) -> tuple[float, bool]:
    """The lowest value, and whether half the values or more are at it."""
    lowest = np.inf
    for value in y:
        if value < lowest:
            lowest = value
    balance = 0
    for value in y:
        balance += int(value > lowest) - int(value == lowest)
    return lowest, balance <= 0
