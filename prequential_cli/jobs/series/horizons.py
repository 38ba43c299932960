"""The track record at a horizon: forecasts from earlier origins, beside the seasonal naive forecast's."""

from typing import NamedTuple, Self

import numpy as np

from prequential_cli.arrays import Floats, Ints
from prequential_cli.core.forecast import Forecast

MOST_ORIGINS = 20
_LEARNED_SHARE = 0.7  # of a series, before the first origin


class HorizonRecord(NamedTuple):
    """Sums over the forecasts that could be checked, with an entry for each step ahead.

    The `scaled` errors are divided by the series' mean change over a season before the origin (MASE).
    """

    checked: Floats
    covered: Floats
    error: Floats
    naive_error: Floats
    scaled_checked: Floats
    scaled_error: Floats
    scaled_naive_error: Floats

    @classmethod
    def empty(cls, horizon: int) -> Self:
        return cls(*np.zeros((len(cls._fields), horizon)))

    def plus(self, other: "HorizonRecord") -> "HorizonRecord":
        """`other` may end sooner."""
        total = np.array(self)
        total[:, : len(other.checked)] += other
        return HorizonRecord._make(total)


def origins_for(steps: int, horizon: int, count: int) -> Ints:
    """Up to `count` numbers of steps to learn before forecasting. The last leaves the horizon, if it can."""
    last = max(steps - horizon, (steps + 1) // 2, 2)
    first = max(min(round(_LEARNED_SHARE * steps), last), 2)
    origins = np.unique(np.linspace(last, first, count).round().astype(int))
    return origins[origins < steps]


def checked_against(y: Floats, origin: int, forecast: Forecast, lag: int, level: float) -> HorizonRecord:
    """The record of one `forecast` of the series `y` (series, steps), made after `origin` steps."""
    shape = (len(y), len(forecast.mean) // len(y))
    lower, median, upper = forecast.quantile([(1 - level) / 2, 0.5, (1 + level) / 2]).T.reshape(3, *shape)
    actual = y[:, origin : origin + shape[1]]
    lag = lag if lag < origin else 1
    naive = _seasonal_naive(y[:, :origin], lag)[:, np.arange(shape[1]) % lag]

    is_checked = ~np.isnan(actual + median + naive)
    errors = np.where(is_checked, np.abs([median - actual, naive - actual]), 0.0)
    changes = np.abs(y[:, lag:origin] - y[:, : origin - lag])
    total = np.nansum(changes, axis=1)
    factor = np.divide((~np.isnan(changes)).sum(axis=1), total, out=np.zeros(len(y)), where=total > 0)
    covered = is_checked & (lower <= actual) & (actual <= upper)
    return HorizonRecord(
        checked=is_checked.sum(axis=0),
        covered=covered.sum(axis=0),
        error=errors[0].sum(axis=0),
        naive_error=errors[1].sum(axis=0),
        scaled_checked=is_checked[factor > 0].sum(axis=0),
        scaled_error=factor @ errors[0],
        scaled_naive_error=factor @ errors[1],
    )


def _seasonal_naive(y: Floats, lag: int) -> Floats:
    """For each series, the latest known value at each of the `lag` phases that come next."""
    cycles = np.pad(y, ((0, 0), (-y.shape[1] % lag, 0)), constant_values=np.nan)
    newest_first = cycles.reshape(len(y), -1, lag)[:, ::-1]
    return np.take_along_axis(newest_first, np.isnan(newest_first).argmin(axis=1)[:, None], axis=1)[:, 0]
