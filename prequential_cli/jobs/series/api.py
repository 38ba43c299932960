"""`forecast`, from Python."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from prequential_cli.arrays import gappy_floats
from prequential_cli.core.dates import index_seconds, refuse_falling_index
from prequential_cli.core.forecast import Forecast
from prequential_cli.dynamics.forecasts import checked_horizon
from prequential_cli.errors import InputError
from prequential_cli.jobs.series.batch import MAX_HORIZON, Request, forecast_batch
from prequential_cli.jobs.series.history import SeriesRows
from prequential_cli.jobs.series.lagged import LagRequest
from prequential_cli.methods.smoothing.seasons import checked_periods
from prequential_cli.numerics.threads import one_blas_thread


@one_blas_thread()
def forecast(
    y: ArrayLike,
    horizon: int,
    season: float | Sequence[float] | None = None,
    *,
    inputs: ArrayLike | None = None,
) -> Forecast:
    """Forecast the steps that follow a series. It is the model of `prequential forecast`.

    Parameters
    ----------
    y : array of shape (steps,)
        NaN marks a gap. A pandas series that is indexed by dates gets its steps and seasons from them.
    horizon : int
        How many steps to forecast after the last element of `y`.
    season : number or sequence of numbers, optional
        Periods in steps, such as 12 or (24, 168), or 1 for none. By default they are found.
    inputs : array of shape (steps + horizon,) or (steps + horizon, inputs), optional
        Numbers that are known for the steps to come too, such as a price.

    Returns
    -------
    Forecast
        With `mean`, `sd`, `quantile(p)` and `interval(level)`, each for every step.

    Examples
    --------
    >>> ahead = forecast([10, 20, 30, 20] * 6, 3, season=4)
    >>> ahead.mean.round()
    array([10., 20., 30.])
    """
    horizon = checked_horizon(horizon, MAX_HORIZON)
    try:
        values = gappy_floats(y)
        x = np.empty((values.size + horizon, 0)) if inputs is None else gappy_floats(inputs)
    except (TypeError, ValueError) as error:
        raise InputError(f"y and the inputs must be numbers: {error}.") from None
    if values.ndim != 1:
        raise InputError(f"y must be one series, not an array of shape {values.shape}.")
    if x.ndim not in (1, 2) or len(x) != len(values) + horizon:
        raise InputError(
            f"inputs needs {len(values) + horizon} rows: those of y, then the {horizon} to come."
        )

    dates = index_seconds(y)
    if dates is not None and not (np.diff(dates) > 0).all():
        raise InputError("the dates of y must rise from each row to the next. Sort them, and remove repeats.")
    refuse_falling_index(y, "y")
    unknown = np.full(horizon, np.nan)
    times = None if dates is None else np.append(dates, unknown)
    rows = SeriesRows(np.append(values, unknown), x.reshape(len(x), -1), times, dated=dates is not None)
    empty_at_end = int(np.isnan(values[::-1]).argmin()) if values.size else 0
    seasons = None if season is None else checked_periods(season)
    batch = forecast_batch([rows], Request(empty_at_end + horizon, seasons, search=LagRequest()))
    if batch.failures:
        raise InputError(f"y cannot be forecast: {batch.failures[0]}")
    return batch.forecast.pick(slice(empty_at_end, None))
