"""Forecasts for the rows of a series, and which rows a free run reaches."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from prequential_cli.arrays import Flags, Floats
from prequential_cli.core.forecast import Forecast, StudentT
from prequential_cli.dynamics.series import Lags, Series
from prequential_cli.errors import InputError

MAX_HORIZON = 1_000_000


class Forecasts(NamedTuple):
    """Those of several outputs. Each result has a last axis more than a `Forecast`'s, for the output."""

    outputs: Sequence[Forecast]

    @property
    def mean(self) -> Floats:
        return np.column_stack([each.mean for each in self.outputs])

    @property
    def sd(self) -> Floats:
        return np.column_stack([each.sd for each in self.outputs])

    @property
    def outside(self) -> Flags:
        return np.column_stack([each.outside for each in self.outputs])

    def quantile(self, probability: ArrayLike) -> Floats:
        return np.stack([each.quantile(probability) for each in self.outputs], axis=-1)

    def interval(self, level: float) -> tuple[Floats, Floats]:
        lower, upper = np.stack([each.interval(level) for each in self.outputs], axis=-1)
        return lower, upper


def among(forecast: StudentT, rows: Flags) -> StudentT:
    """`forecast`, which belongs to the flagged `rows`, with NaN for the others."""
    mean, sd = np.full((2, len(rows)), np.nan)
    outside = np.zeros(len(rows), bool)
    mean[rows] = forecast.mean
    sd[rows] = forecast.sd
    outside[rows] = forecast.outside
    return StudentT(mean, sd, forecast.degrees_of_freedom, outside)


def running_rows(series: Series, lags: Lags, *, first: int = 0) -> Flags:
    """The rows from `first` on that a free run reaches: it begins where it can, and ends with its inputs."""
    known = ~np.isnan(series.regressors(lags))
    rows = np.arange(series.rows)
    has_inputs = known[:, lags.output_lags * series.output_count :].all(axis=1)
    is_driven = has_inputs & (series.ages() >= lags.reach) & (rows >= first)
    last_stop = np.maximum.accumulate(np.where(is_driven, -1, rows))
    return np.maximum.accumulate(np.where(is_driven & known.all(axis=1), rows, -1)) > last_stop


def checked_horizon(horizon: int, most: int = MAX_HORIZON) -> int:
    if not isinstance(horizon, int | np.integer) or not 1 <= horizon <= most:
        raise InputError(f"The horizon must be a whole number from 1 to {most:,}, not {horizon}.")
    return int(horizon)
