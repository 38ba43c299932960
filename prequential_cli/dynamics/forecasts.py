"""Predictions for each row of a series: one step ahead, or in free runs."""

from typing import TYPE_CHECKING

import numpy as np

from prequential_cli.arrays import Flags, Floats, Ints
from prequential_cli.core.learner import Forecast
from prequential_cli.dynamics.runs import Runs
from prequential_cli.dynamics.series import Lags, Series
from prequential_cli.errors import InputError
from prequential_cli.words import counted

if TYPE_CHECKING:
    from prequential_cli.dynamics.model import DynamicModel

MAX_HORIZON = 1_000_000


def one_step(model: "DynamicModel", series: Series) -> Forecast:
    regressors = series.regressors(model.lags)
    rows = np.flatnonzero(~np.isnan(regressors).any(axis=1))
    return _spread(model.learner.predict(regressors[rows]), rows, series.rows)


def free_run(model: "DynamicModel", series: Series) -> Forecast:
    """Each unbroken stretch is one run, which takes from the record only the outputs before its first row."""
    return run(model, series, running_rows(series, model.lags))


def running_rows(series: Series, lags: Lags, *, first: int = 0) -> Flags:
    """The rows from `first` on that a free run reaches: it begins where it can, and ends with its inputs."""
    known = ~np.isnan(series.regressors(lags))
    rows = np.arange(series.rows)
    is_driven = known[:, lags.output_lags :].all(axis=1) & (series.ages() >= lags.reach) & (rows >= first)
    last_stop = np.maximum.accumulate(np.where(is_driven, -1, rows))
    return np.maximum.accumulate(np.where(is_driven & known.all(axis=1), rows, -1)) > last_stop


def checked_horizon(horizon: int) -> int:
    if not 1 <= horizon <= MAX_HORIZON:
        raise InputError(f"The horizon must be from 1 to {MAX_HORIZON:,} steps, not {horizon}.")
    return horizon


def run(model: "DynamicModel", series: Series, running: Flags) -> Forecast:
    """A free run over each unbroken stretch of the `running` rows."""
    lags, (simulator, growth, _) = model.lags, model.runner()
    if not running.any():
        starting = f"{counted(lags.reach, 'starting value')} of {model.tracker.signals[0]}"
        inputs = ", the inputs from those rows on," if lags.delays else ""
        raise InputError(
            f"A free run needs {starting} with no gap{inputs} and a row to predict after them. "
            "For a system that starts at rest, give its resting value."
        )
    rows = np.flatnonzero(running)
    runs = Runs.of(series, lags, rows)
    mean, path = simulator.run(runs)
    is_held = ~np.isnan(mean)
    step = model.learner.predict(path[is_held])
    # A run is no surer than one step is from its start or, outside the data, from where it is.
    step_sd, ages = np.zeros(len(rows)), runs.ages()
    step_sd[is_held] = step.sd
    sd = np.maximum(growth.after(ages), step_sd[np.arange(len(rows)) - ages])[is_held]
    sd = np.maximum(sd, step.sd * step.outside)
    return _spread(step._replace(mean=mean[is_held], sd=sd), rows[is_held], series.rows)


def _spread(forecast: Forecast, rows: Ints, count: int) -> Forecast:
    values: Floats = np.full((2, count), np.nan)
    outside = np.zeros(count, bool)
    values[:, rows], outside[rows] = (forecast.mean, forecast.sd), forecast.outside
    return Forecast(values[0], values[1], forecast.freedom, outside)
