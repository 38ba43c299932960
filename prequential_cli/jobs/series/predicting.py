"""`predict` with a model of series: the file's rows go on from those that the model learned before them."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from prequential_cli.arrays import Floats, Ints
from prequential_cli.dynamics.forecasts import checked_horizon
from prequential_cli.errors import InputError
from prequential_cli.jobs.engine import Beyond, Prediction
from prequential_cli.jobs.series.batch import MAX_HORIZON, Request, forecast_batch
from prequential_cli.jobs.series.history import History, SeriesRows, history_of, laid_out, placed_in_time
from prequential_cli.jobs.series.model import SeriesModel
from prequential_cli.jobs.settings import PredictSettings
from prequential_cli.methods.smoothing.distribution import SeriesForecast
from prequential_cli.tables.records import Record
from prequential_cli.words import counted, listed

_SURPRISE = 1e-3  # a first value this far into a tail of its forecast does not follow on
_FEWEST_MATCHED = 2  # values that a file must share with the learned rows, to be placed among them
_OTHER_STEP = 1.25


class Known(NamedTuple):
    """What a model has of one series: nothing, if its label is new."""

    model: SeriesModel
    rows: SeriesRows | None
    seasons: tuple[float, ...] | None


class _Predicted(NamedTuple):
    """`forecast` is of the file's rows, and then of the further steps that are at `times`."""

    forecast: SeriesForecast
    times: Floats
    first_run: int | None = None


def predict(known: Callable[[str], Known], record: Record, settings: PredictSettings) -> Prediction:
    horizon = 0 if settings.horizon is None else checked_horizon(settings.horizon, MAX_HORIZON)
    within = []
    further = {}
    failures = {}
    notes = list(_advice(record, settings))
    for label, own in record.by_id().items():
        rows = SeriesRows(own.y, own.x, own.times, own.dated, np.diff(own.segments, prepend=-1) != 0)
        try:
            made = _predict(known(label), rows, horizon, free_run=settings.free_run)
        except InputError as error:
            failures[label] = str(error)
            made = _Predicted(SeriesForecast.blank(len(own.y)), np.empty(0))
        within.append(made.forecast.pick(slice(len(own.y))))
        further[label] = made.forecast.pick(slice(len(own.y), None)), made.times
        if made.first_run is not None and made.first_run < len(own.y) and not record.id:
            notes.append(f"The free run starts at row {own.rows[made.first_run] + 1}.")
    if len(failures) == len(within):
        raise InputError(f"{record.path} cannot be predicted: {next(iter(failures.values()))}")
    return _prediction(within, further, settings, notes + _failure_notes(failures))


def ahead(known: Mapping[str, Known], settings: PredictSettings) -> Prediction:
    horizon = checked_horizon(settings.horizon or 0, MAX_HORIZON)
    labels = list(known)
    rows = [each.rows for each in known.values() if each.rows]
    seasons = known[labels[0]].seasons
    found = {}
    unsaved = [number for number, label in enumerate(labels) if not known[label].model.learner]
    batch = forecast_batch([rows[number] for number in unsaved], Request(horizon, seasons))
    failures = {labels[unsaved[position]]: reason for position, reason in batch.failures.items()}
    for at, (position, made) in enumerate(batch.made.items()):
        found[unsaved[position]] = batch.forecast.pick(slice(at * horizon, (at + 1) * horizon)), made.history
    for number, (model, _, _) in enumerate(known.values()):
        if model.learner:
            history = history_of(rows[number], seasons)
            history.check_inputs(horizon)
            found[number] = model.forecast(history, model.learner, horizon), history
    if not found:
        raise InputError(f"No series can be forecast: {next(iter(failures.values()))}")
    further = {labels[at]: (found[at][0], found[at][1].coming_times(horizon)) for at in sorted(found)}
    return _prediction([], further, settings, _failure_notes(failures))


def follows_on(model: SeriesModel, history: History, later: SeriesRows) -> bool:
    """Whether the first of the `later` values could have come straight after `history`."""
    steps = len(history.y)
    joined = history._replace(x=np.vstack([history.x[:steps], later.x[:1]]))
    chance = model.forecast(joined, model.learner_after(history, steps), 1).cdf(later.y[:1])[0]
    return not (chance < _SURPRISE or chance > 1 - _SURPRISE)


def _predict(known: Known, rows: SeriesRows, horizon: int, *, free_run: bool) -> _Predicted:
    model = known.model
    history, steps = _placed(known, rows)
    first = int(steps.min())
    origin = len(history.y)
    stop = max(origin + horizon, int(steps.max()) + 1)
    if horizon:
        history.check_inputs(horizon)
    first_run = None
    if free_run:
        first_run = model.lagged.model.lags.reach if model.lagged else 1
        forecast = _free_run(model, history, first, first_run, stop)
    else:
        first = min(first, origin)
        learner = model.learner_after(history, first)
        parts = [model.one_step(history, learner)] if first < origin else []
        # With no horizon, the first row after the last known value is still one step ahead.
        parts.append(model.forecast(history, learner, horizon or 1))
        forecast = SeriesForecast.joined(
            [*parts, SeriesForecast.blank(max(stop - origin - (horizon or 1), 0))]
        )
    further = np.arange(max(steps.max() + 1, origin), origin + horizon)
    times = history.calendar.times(further)
    return _Predicted(forecast.pick(np.append(steps, further) - first), times, first_run)


def _free_run(model: SeriesModel, history: History, first: int, starting: int, stop: int) -> SeriesForecast:
    """Of the steps from `first` to `stop`, from that many `starting` values and what was learned before."""
    origin = first + starting
    if len(history.y) < origin or np.isnan(history.y[first:origin]).any():
        raise InputError(
            f"a free run needs {counted(starting, 'starting value')} of the target in its first rows."
        )
    if origin >= stop:
        return SeriesForecast.blank(stop - first)
    if model.lagged and not first:
        run = model.lagged.run(history, origin, stop - origin)
        run = model.floored(replace(run, is_floored=np.full(stop - origin, history.y[:origin].min() >= 0)))
    else:
        run = model.forecast(history, model.learner_after(history, origin), stop - origin)
    return SeriesForecast.joined([SeriesForecast.blank(starting), run])


def _placed(known: Known, rows: SeriesRows) -> tuple[History, Ints]:
    """The file's `rows` after the learned ones that came before them, and the step of each of its own."""
    if known.rows is None:
        history = history_of(rows, known.seasons)
        return history, history.positions
    learned = history_of(known.rows, known.seasons)
    stored = known.rows
    if (
        learned.is_timed
        and stored.times is not None
        and rows.times is not None
        and rows.dated == stored.dated
    ):
        _check_step(learned, rows.times)
        is_before = stored.times < np.nanmin(rows.times)
        before = stored.pick(is_before)
        times = np.append(stored.times[is_before], rows.times)
        joined = SeriesRows(np.append(before.y, rows.y), np.vstack([before.x, rows.x]), times, rows.dated)
        if placed_in_time(times, dated=rows.dated):
            history = laid_out(joined, learned.periods)
            return history, history.positions[len(before.y) :]
    count = _steps_before(known.model, learned, rows)
    starts = None if rows.starts is None else np.append(np.zeros(count + 1, bool), rows.starts[1:])
    joined = SeriesRows(
        np.append(learned.y[:count], rows.y), np.vstack([learned.x[:count], rows.x]), starts=starts
    )
    history = laid_out(joined, learned.periods)
    return history._replace(calendar=history.calendar._replace(last=np.nan)), history.positions[count:]


def _steps_before(model: SeriesModel, learned: History, rows: SeriesRows) -> int:
    """With no times to go by: those before the rows that the file repeats; else all, if it follows on."""
    given = rows.y[: np.flatnonzero(~np.isnan(rows.y)).max(initial=-1) + 1]
    for start in np.flatnonzero(learned.y == rows.y[0]).tolist():
        shared = min(len(given), len(learned.y) - start)
        if shared >= _FEWEST_MATCHED and np.array_equal(
            given[:shared], learned.y[start:][:shared], equal_nan=True
        ):
            return int(start)
    return len(learned.y) if follows_on(model, learned, rows) else 0


def _check_step(learned: History, times: Floats) -> None:
    gaps = np.diff(learned.calendar.positions(times[~np.isnan(times)]))
    if gaps.size > 2 and not 1 / _OTHER_STEP < np.quantile(gaps, 0.25, method="lower") < _OTHER_STEP:
        raise InputError(
            "its rows are not as far apart as the model's. Resample it or, if only the units differ, give "
            "--time none."
        )


def _prediction(
    within: list[SeriesForecast],
    further: Mapping[str, tuple[SeriesForecast, Floats]],
    settings: PredictSettings,
    notes: list[str],
) -> Prediction:
    forecasts, times = zip(*further.values(), strict=True)
    labels = [label for label, each in zip(further, times, strict=True) for _ in each]
    made = Prediction.of(SeriesForecast.joined([*within, *forecasts]), settings, notes)
    return made._replace(beyond=Beyond(labels, np.concatenate(times)))


def _failure_notes(failures: Mapping[str, str]) -> list[str]:
    reasons = [f"{label} ({reason.rstrip('.')})" for label, reason in failures.items()]
    return [f"Warning: these series have no predictions: {listed(reasons)}."] if failures else []


def _advice(record: Record, settings: PredictSettings) -> Iterator[str]:
    empty = int(np.isnan(record.y[::-1]).argmin()) if not np.isnan(record.y).all() else len(record.y)
    if settings.free_run and settings.horizon:
        yield "The run began at the start of the file. To forecast from its end, leave out --free-run."
    elif not (settings.free_run or settings.horizon) and empty > 1:
        yield f"To forecast the {empty:,} rows after the last known value, give --horizon {empty}."
