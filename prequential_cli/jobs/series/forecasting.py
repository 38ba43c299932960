"""The job `forecast`: from a file of one or many series to their next steps."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from prequential_cli.arrays import Floats, Ints
from prequential_cli.dynamics.forecasts import checked_horizon
from prequential_cli.errors import InputError
from prequential_cli.jobs.series.batch import MAX_HORIZON, Made, Request, forecast_batch
from prequential_cli.jobs.series.history import SeriesRows
from prequential_cli.jobs.series.horizons import MOST_ORIGINS, HorizonRecord
from prequential_cli.jobs.series.lagged import TRIAL, LagRequest
from prequential_cli.jobs.series.summary import Census, census_of
from prequential_cli.jobs.series.times import time_columns
from prequential_cli.methods.smoothing.distribution import SeriesForecast
from prequential_cli.methods.smoothing.seasons import checked_periods
from prequential_cli.parallel.workers import open_workers
from prequential_cli.progress import Progress, silent
from prequential_cli.storage.columns import quantile_name
from prequential_cli.tables.options import TableOptions
from prequential_cli.tables.reader import read_table
from prequential_cli.tables.records import Record, choose
from prequential_cli.words import listed

MAX_VALUES = 200_000_000
SHOWN_SERIES = 4
_TASK_ROWS = 60_000
_FORECASTS_CHECKED = 1000  # in all, or one for each series if there are more


class ForecastJob(NamedTuple):
    file: Path
    target: str
    horizon: int
    id: str | None = None
    inputs: str | None = None
    seasons: Sequence[float] | None = None
    level: float = 0.95
    quantiles: Sequence[float] = ()
    reading: TableOptions = TableOptions()
    jobs: int | None = None
    scheduler: str | None = None


class ForecastOutcome(NamedTuple):
    """`shown` has the first few series whole, for a report or a figure. `failures` are reasons, by label."""

    job: ForecastJob
    target: str
    inputs: tuple[str, ...]
    columns: dict[str, np.ndarray | pl.Series]
    record: HorizonRecord
    census: Census
    shown: dict[str, tuple[Made, SeriesForecast]]
    failures: dict[str, str]
    account: list[str]

    @property
    def series_count(self) -> int:
        return len(self.columns["prediction"]) // self.job.horizon


class _Task(NamedTuple):
    numbers: Ints
    series: list[SeriesRows]


class _Result(NamedTuple):
    """A worker's answer. `values` is (time and outputs, series, horizon), for the series at `numbers`."""

    numbers: Ints
    values: Floats
    record: HorizonRecord
    census: Census
    shown: dict[int, tuple[Made, SeriesForecast]]
    failures: dict[int, str]


def forecast_file(job: ForecastJob, progress: Progress = silent) -> ForecastOutcome:
    horizon = checked_horizon(job.horizon, MAX_HORIZON)
    if not 0 < job.level < 1:
        raise InputError(f"--level must be between 0 and 1, such as 0.95, not {job.level:g}.")
    seasons = None if job.seasons is None else checked_periods(job.seasons)
    record = _read(job)
    labels = record.id_labels or ("",)
    names = ["prediction", "lower", "upper", *map(quantile_name, job.quantiles)]
    if clashes := {record.id, *record.time_columns} & set(names):
        raise InputError(f"The column '{clashes.pop()}' has the name of one of the forecast's. Rename it.")
    if (size := len(labels) * horizon * len(names)) > MAX_VALUES:
        raise InputError(f"That is {size:,} numbers to forecast, and the limit is {MAX_VALUES:,}.")

    origins = min(max(_FORECASTS_CHECKED // len(labels), 1), MOST_ORIGINS)
    search = LagRequest() if len(labels) <= TRIAL.most_series else None
    work = partial(_work, Request(horizon, seasons, job.level, origins, search), job.quantiles)
    values = np.empty((1 + len(names), len(labels), horizon))
    checked = HorizonRecord.empty(horizon)
    census: Census = Counter()
    shown: dict[int, tuple[Made, SeriesForecast]] = {}
    failures: dict[int, str] = {}
    done = 0
    with open_workers(job.jobs, job.scheduler) as workers:
        describe = partial(_describe, labels)
        for task, result in workers.map(work, _tasks(record), describe=describe, threaded=True):
            values[:, result.numbers] = result.values
            checked = checked.plus(result.record)
            census += result.census
            shown |= result.shown
            failures |= result.failures
            done += len(task.numbers)
            progress(done, len(labels))

    if len(failures) == len(labels):
        name = (
            f"No series can be forecast. For {labels[0]}"
            if record.id
            else f"{record.target} cannot be forecast"
        )
        raise InputError(f"{name}: {failures[0]}")
    numbers = np.setdiff1d(np.arange(len(labels)), list(failures))
    times, *outputs = (values[:, numbers] if failures else values).reshape(len(values), -1)
    ids = {record.id: pl.Series(record.id, labels).gather(np.repeat(numbers, horizon))} if record.id else {}
    when = time_columns(record.time_columns, record.time_units, record.habits, times)
    return ForecastOutcome(
        job=job,
        target=record.target,
        inputs=record.inputs,
        columns={**ids, **when, **dict(zip(names, outputs, strict=True))},
        record=checked,
        census=census,
        shown={labels[number]: shown[number] for number in sorted(shown)[:SHOWN_SERIES]},
        failures={labels[number]: failures[number] for number in sorted(failures)},
        account=record.account,
    )


def _read(job: ForecastJob) -> Record:
    """Unless the inputs are named, they are those that have values for steps to come."""
    table = read_table(job.file, job.reading.expecting(job.target, job.inputs), open_ended=True)
    chosen = partial(choose, table, job.target, series=True, id=job.id, repeats=True)
    record = chosen(job.inputs)
    if len(record.targets) > 1:
        raise InputError(
            "--target must name one column. For several series, put them one below another, with --id."
        )
    if job.inputs is not None or not record.inputs:
        return record
    ends = _bounds(record)[1:] - 1
    is_known = ~np.all(np.isnan(record.x[ends[np.isnan(record.y[ends])]]), axis=0)
    if is_known.all():
        return record
    unknown = [name for name, known in zip(record.inputs, is_known, strict=True) if not known]
    record = chosen([name for name in record.inputs if name not in unknown])
    record.account.append(
        f"An input needs future values, in rows whose target is empty: {listed(unknown)} had none."
    )
    return record


def _bounds(record: Record) -> Ints:
    """The first row of each series, and then the number of rows."""
    if record.ids is None:
        return np.array([0, len(record.y)])
    return np.searchsorted(record.ids, np.arange(len(record.id_labels) + 1))


def _tasks(record: Record) -> Iterator[_Task]:
    """Series of one length are kept together, since they can share their filters."""
    whole = SeriesRows(record.y, record.x, record.times, record.dated)
    bounds = _bounds(record)
    order = np.argsort(np.diff(bounds), kind="stable")
    tasks = np.cumsum(np.diff(bounds)[order]) // _TASK_ROWS
    for numbers in np.split(order, np.flatnonzero(np.diff(tasks)) + 1):
        yield _Task(numbers, [whole.pick(slice(bounds[number], bounds[number + 1])) for number in numbers])


def _describe(labels: Sequence[str], task: _Task) -> str:
    return f"{len(task.numbers):,} series, from '{labels[task.numbers[0]]}'"


def _work(request: Request, quantiles: Sequence[float], task: _Task) -> _Result:
    batch = forecast_batch(task.series, request)
    numbers = task.numbers[list(batch.made)]
    horizon = request.horizon
    failures = {int(task.numbers[position]): reason for position, reason in batch.failures.items()}
    values = np.empty((4 + len(quantiles), len(numbers), horizon))
    shown = {}
    if batch.made:
        made = list(batch.made.values())
        levels = [(1 - request.level) / 2, (1 + request.level) / 2, *quantiles]
        values[0] = [each.history.coming_times(horizon) for each in made]
        values[1] = batch.forecast.mean.reshape(-1, horizon)
        values[2:] = batch.forecast.quantile(levels).T.reshape(len(levels), -1, horizon)
        for at in np.argsort(numbers)[:SHOWN_SERIES]:
            shown[int(numbers[at])] = made[at], batch.forecast.pick(at * horizon + np.arange(horizon))
    return _Result(numbers, values, batch.record, census_of(batch.made.values()), shown, failures)
