"""One series laid out on its steps, with NaN in the gaps."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from prequential_cli.arrays import Flags, Floats, Ints
from prequential_cli.core.inputs import Input
from prequential_cli.core.learner import MAX_MAGNITUDE
from prequential_cli.errors import InputError
from prequential_cli.jobs.series.calendar import Calendar, calendar_of
from prequential_cli.methods.smoothing.seasons import find_periods

FEWEST_VALUES = 2
MOST_EMPTY_STEPS = 1_000_000


class SeriesRows(NamedTuple):
    """The rows of one series. `starts` flags those that begin a new recording."""

    y: Floats
    x: Floats
    times: Floats | None = None
    dated: bool = False
    starts: Flags | None = None

    def pick(self, rows: slice | Ints | Flags) -> "SeriesRows":
        return SeriesRows._make(each[rows] if isinstance(each, np.ndarray) else each for each in self)


class History(NamedTuple):
    """A series, from its first row to its last known value.

    Attributes
    ----------
    y, x
        A row for each step. `x` may go on past `y`, with the inputs of steps to come.
    positions
        The step of each of the rows that were given.
    is_timed
        Whether the calendar gives the rows' times, or only counts them.
    """

    y: Floats
    x: Floats
    positions: Ints
    calendar: Calendar
    is_timed: bool
    periods: tuple[float, ...]

    @property
    def columns(self) -> list[Input]:
        return [Input(f"x{number}") for number in range(self.x.shape[1])]

    def lag_table(self, lags: Sequence[int], input_lags: Sequence[int]) -> Floats:
        """For each step, y and then each input that many steps before; NaN where there is none."""
        x = self.x[: len(self.y)]
        shifted = [(self.y[:, None], lag) for lag in lags] + [(x, lag) for lag in input_lags]
        return np.hstack(
            [np.pad(values, ((lag, 0), (0, 0)), constant_values=np.nan)[: len(x)] for values, lag in shifted]
        )

    def until(self, steps: int) -> "History":
        return self._replace(y=self.y[:steps])

    def inputs(self, start: int, stop: int) -> Floats:
        """At those steps, with NaN where they were not given."""
        known = self.x[start:stop]
        return np.vstack([known, np.full((stop - start - len(known), known.shape[1]), np.nan)])

    def coming_times(self, horizon: int) -> Floats:
        return _times(self.calendar, len(self.y), horizon)

    def check_inputs(self, horizon: int) -> None:
        if not self.x.shape[1]:
            return
        is_known = ~np.isnan(self.inputs(len(self.y), len(self.y) + horizon)).any(axis=1)
        if not is_known.all():
            raise InputError(
                f"--horizon {horizon} needs the inputs for those steps, but there are values for "
                f"{is_known.argmin()}. Add rows with the inputs, and leave the target empty. "
                "If they are not known ahead, make the model with --inputs none."
            )

    @property
    def naive_lag(self) -> int:
        """Of the seasonal naive forecast: the longest period that is a multiple of the shortest, or 1."""
        return round(max((period for period in self.periods if period % self.periods[0] == 0), default=1))


def history_of(rows: SeriesRows, seasons: tuple[float, ...] | None) -> History:
    """Of a series that can be learned. By default its seasons are the calendar's, or any that it shows."""
    if (known := np.count_nonzero(~np.isnan(rows.y))) < FEWEST_VALUES:
        raise InputError(f"it has {'only one value' if known else 'no value'}, which is too few.")
    history = laid_out(rows, seasons or ())
    if seasons is not None:
        return history
    calendar = history.calendar
    periods = calendar.periods(len(history.y)) if calendar.has_seasons else find_periods(history.y)
    return history._replace(periods=periods)


def laid_out(rows: SeriesRows, periods: tuple[float, ...]) -> History:
    """Rows whose times keep to no step are taken as they come, one for each step."""
    y, x, times, dated, starts = rows
    if np.isnan(y).all():
        raise InputError("it has no value to start from.")
    if (np.abs(y) > MAX_MAGNITUDE).any() or (np.abs(x) > MAX_MAGNITUDE).any():
        raise InputError(f"it has a value that is not finite, or is beyond {MAX_MAGNITUDE:g}.")
    placed = None if times is None else placed_in_time(times, dated=dated)
    if not placed and times is not None and starts is None and (np.diff(times) == 0).any():
        raise InputError("it has two rows at one time.")
    calendar, positions = placed or (_count_of_rows(times), np.arange(len(y)))
    if not placed and starts is not None:  # a gap of one season keeps the phase, and no lag reaches across it
        positions = positions + np.append(0, np.cumsum(starts[1:])) * round(max(periods, default=1))
    if (empty := positions.max() + 1 - len(y)) > MOST_EMPTY_STEPS:
        raise InputError(f"its gaps are {empty:,} steps in all, and the limit is {MOST_EMPTY_STEPS:,}.")

    steps = np.full((1 + x.shape[1], positions.max() + 1), np.nan)
    steps[0, positions] = y
    steps[1:, positions] = x.T
    values = steps[0, : positions[~np.isnan(y)].max() + 1]
    return History(values, steps[1:].T, positions, calendar, placed is not None, periods)


def _count_of_rows(times: Floats | None) -> Calendar:
    """It numbers the steps from 1; but if the rows have times, those of later steps are unknown."""
    return Calendar(last=1 if times is None else np.nan)


@lru_cache(maxsize=64)
def _times(calendar: Calendar, first: int, count: int) -> Floats:
    return calendar.times(first + np.arange(count))


def placed_in_time(times: Floats, *, dated: bool) -> tuple[Calendar, Ints] | None:
    """The calendar of `times`, in any order, and each one's step. None if they repeat or keep to no step."""
    place = _placed if len(times) < 10_000 else _placed.__wrapped__
    return place(times.tobytes(), dated)


@lru_cache(maxsize=256)  # the series of one file mostly share their times
def _placed(buffer: bytes, dated: bool) -> tuple[Calendar, Ints] | None:
    times = np.frombuffer(buffer)
    is_known = ~np.isnan(times)
    order = np.argsort(times)[: is_known.sum()]
    found = is_known[0] and (np.diff(times[order]) > 0).all() and calendar_of(times[order], dated=dated)
    if not found:
        return None
    positions = np.empty(len(times), np.int64)
    positions[order] = found[1]
    # A row with no time comes straight after the one before it, if that step is free.
    rows = np.arange(len(times))
    before = np.maximum.accumulate(rows * is_known)
    positions = positions[before] + rows - before
    return (found[0], positions) if len(np.unique(positions)) == len(positions) else None
