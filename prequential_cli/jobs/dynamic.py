"""A dynamic model of users' files: where a recording goes on, and what a prediction has to say."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar, NamedTuple, Self

import numpy as np

from prequential_cli.arrays import Flags, Floats
from prequential_cli.core.learner import Forecast, Learner, Track
from prequential_cli.core.records import Arrays, from_arrays, to_arrays
from prequential_cli.dynamics import forecasts
from prequential_cli.dynamics.model import DynamicModel
from prequential_cli.dynamics.series import DEFAULT_MAX_DELAY, DEFAULT_MAX_LAG, Series
from prequential_cli.errors import InputError
from prequential_cli.jobs.engine import Prediction
from prequential_cli.jobs.recordings import series_of
from prequential_cli.jobs.settings import FitSettings, PredictSettings
from prequential_cli.progress import Progress
from prequential_cli.tables.records import Record
from prequential_cli.words import counted

_SURPRISE = 5.0  # SDs: an error this large across a join shows that there is none
_FAR = 10.0  # ranges of the output: a run that gets this far from it has diverged


class Clock(NamedTuple):
    """The time of the last row learned, and the usual step. NaN if there are no times."""

    last: float = math.nan
    step: float = math.nan

    def after(self, record: Record, row: int) -> "Clock":
        if record.times is None:
            return Clock()
        steps = _steps(record)
        return Clock(float(record.times[row]), float(np.median(steps)) if steps.size else self.step)

    def check(self, record: Record) -> None:
        """Refuse a file that is sampled at another rate: a lag would there be another span of time."""
        steps = _steps(record)
        if steps.size > 2 and abs(math.log(np.median(steps) / self.step)) > math.log(1.25):
            raise InputError(
                f"{record.path} has a row every {np.median(steps):g} in {record.time}, but the model's rows "
                f"are {self.step:g} apart. Resample it or, if only the units differ, give --time none."
            )


def _steps(record: Record) -> Floats:
    steps = np.empty(0) if record.times is None else np.diff(record.times)
    return steps[~np.isnan(steps)]


@dataclass
class DynamicEngine:
    kind: ClassVar[str] = "dynamic"
    series: ClassVar[bool] = True

    model: DynamicModel
    clock: Clock
    separate_files: int  # still to come from `fit`, which never joins them

    @classmethod
    def start(cls, records: Sequence[Record], settings: FitSettings) -> Self:
        model = DynamicModel.empty(
            [records[0].target, *records[0].inputs],
            str(settings.lags),
            max_lag=DEFAULT_MAX_LAG if settings.max_lag is None else settings.max_lag,
            max_delay=DEFAULT_MAX_DELAY if settings.max_delay is None else settings.max_delay,
            half_life=math.inf if settings.half_life is None else settings.half_life,
        )
        return cls(model, Clock(), len(records))

    @property
    def learner(self) -> Learner:
        return self.model.learner

    def learn(self, record: Record, fresh: Flags, progress: Progress) -> Track:
        self.clock.check(record)
        rows, whole = np.flatnonzero(fresh), series_of(record)
        added = Series(whole.signals[rows], whole.starts[rows] | (np.diff(rows, prepend=-2) != 1))
        if self.separate_files:
            self.separate_files -= 1
        else:
            is_continued, reason = self._follows_on(record, int(rows[0]), added)
            added.starts[0] = not is_continued
            action = "continue the last recording" if is_continued else "start a new recording"
            record.account.append(f"The new rows {action}: {reason}.")
        self.clock = self.clock.after(record, int(rows[-1]))
        track = self.model.learn(added, progress)
        if not self.separate_files:
            self.model.runner()  # now, so that too few rows are refused before anything is written
        return track

    def _follows_on(self, record: Record, first: int, added: Series) -> tuple[bool, str]:
        """Whether the row `first` comes straight after the last one learned, and how that is known."""
        learned, whole = self.model.series, series_of(record)
        if first:
            is_last = np.array_equal(whole.signals[first - 1], learned.signals[-1], equal_nan=True)
            is_next = is_last and not whole.starts[first]
            return is_next, f"they {'come' if is_next else 'do not come'} straight after the last row learned"
        steps = math.nan if record.times is None else (record.times[0] - self.clock.last) / self.clock.step
        if not math.isnan(steps):
            is_next = bool(0.5 < steps < 1.5)
            return is_next, f"their times {'do' if is_next else 'do not'} follow on"
        reach = self.model.lags.reach
        join = Series.joined([learned.part(learned.rows - reach), added.part(0, reach)])
        join.starts[reach : reach + 1] = False
        ahead = forecasts.one_step(self.model, join)
        is_smooth = not (np.abs(join.output - ahead.mean) > _SURPRISE * ahead.sd).any()
        return is_smooth, f"there are no times, and their values {'do' if is_smooth else 'do not'} follow on"

    def predict(self, record: Record, settings: PredictSettings) -> Prediction:
        self.clock.check(record)
        series = series_of(record)
        if settings.horizon is not None:
            series = _extended(series, forecasts.checked_horizon(settings.horizon))
        running = self._running(series, settings)
        if settings.free_run:
            forecast = forecasts.run(self.model, series, running)
        elif settings.horizon:
            run, steps = forecasts.run(self.model, series, running), forecasts.one_step(self.model, series)
            mean, sd = np.where(running, run[:2], steps[:2])
            forecast = Forecast(mean, sd, run.freedom, np.where(running, run.outside, steps.outside))
        elif np.isnan((forecast := forecasts.one_step(self.model, series)).mean).all():
            needed = counted(self.model.lags.reach, "unbroken row")
            raise InputError(f"{record.path} has no row with the {needed} before it that the model needs.")
        numbers = np.append(record.rows, np.arange(len(record.rows), series.rows)) + 1
        notes = [*self._run_notes(forecast, running, numbers), *_advice(series, settings)]
        return Prediction(forecast.mean, *forecast.interval(settings.level), forecast.outside, notes)

    def _running(self, series: Series, settings: PredictSettings) -> Flags:
        """The rows whose predictions are fed back."""
        if settings.free_run:
            return forecasts.running_rows(series, self.model.lags)
        first, horizon = series.known_rows, settings.horizon or 0
        running = forecasts.running_rows(series, self.model.lags, first=first)
        running[first + horizon :] = False
        if series.input_count and running.sum() < horizon:
            raise InputError(
                f"--horizon {horizon} needs the inputs for those steps, but the file has them for "
                f"{running.sum()}. Add rows with the inputs, and leave the target empty."
            )
        return running

    def _run_notes(self, forecast: Forecast, running: Flags, numbers: Floats) -> Iterator[str]:
        firsts = np.flatnonzero(running & ~np.append(False, running[:-1]))
        if firsts.size:
            again = f" It starts again from the file after a gap, {counted(len(firsts) - 1, 'time')}."
            yield f"The free run starts at row {numbers[firsts[0]]}." + again * (len(firsts) > 1)
        output = self.model.series.output
        low, high = np.nanmin(output), np.nanmax(output)
        is_far = running & ~(np.abs(forecast.mean - (low + high) / 2) <= _FAR * ((high - low) or abs(high)))
        if is_far.any():
            lost = np.flatnonzero(running & np.isnan(forecast.mean))
            yield (
                f"Warning: the free run diverges. At row {numbers[is_far.argmax()]} it is over {_FAR:g} "
                "times the learned range away from the data."
                + (f" From row {numbers[lost[0]]} it is left empty." if lost.size else "")
            )

    def state(self) -> Arrays:
        return to_arrays(self)

    @classmethod
    def from_state(cls, arrays: Mapping[str, np.ndarray]) -> Self:
        return from_arrays(cls, arrays)


def _extended(series: Series, horizon: int) -> Series:
    """`series`, with empty rows added if it ends within `horizon` steps of its last known output."""
    more = max(series.known_rows + horizon - series.rows, 0)
    return Series.joined(
        [series, Series(np.full((more, 1 + series.input_count), np.nan), np.zeros(more, bool))]
    )


def _advice(series: Series, settings: PredictSettings) -> Iterator[str]:
    if settings.free_run and settings.horizon:
        yield "The run began at the start of the file. To forecast from its end, leave out --free-run."
    elif not (settings.free_run or settings.horizon) and (empty := series.rows - series.known_rows) > 1:
        yield f"To forecast the {empty:,} rows after the last known value, give --horizon {empty}."
