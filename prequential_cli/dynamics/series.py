"""A logged record, and the regressors that a choice of lags makes of it."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from prequential_cli.arrays import Flags, Floats, Ints
from prequential_cli.errors import InputError

DEFAULT_MAX_LAG = 8
DEFAULT_MAX_DELAY = 5
MAX_LAG = 100
MAX_DELAY = 1000
MIN_ROWS = 12  # on which lags can be chosen
_PLENTY_OF_ROWS = 100

Delays = tuple[int, ...]
"""One for each input."""


class Lags(NamedTuple):
    """The regressor y(t−1..t−ny) and, for each input with its delay d, u(t−d..t−d−nu+1)."""

    output_lags: int
    input_lags: int = 0
    delays: Delays = ()

    @classmethod
    def parse(cls, text: str, inputs: int) -> Self:
        """From NY,NU,D, with one delay or one for each input. With no inputs, NY is enough."""
        form = (
            "NY,NU,D (output lags, input lags, delay), such as 2,2,1"
            if inputs
            else "the output lags, such as 2"
        )
        rule = f"Lags are auto or {form}"
        numbers = whole_numbers(text, rule)
        if not inputs and len(numbers) == 3 and numbers[1] > 0:
            raise InputError(
                f"The lags {text} include input lags, but there are no inputs. Give {numbers[0]}."
            )
        if len(numbers) not in ((3, 2 + inputs) if inputs else (1, 3)):
            raise InputError(f"{rule}, not '{text}'.")
        lags = (
            cls(numbers[0], numbers[1], tuple((numbers[2:] * inputs)[:inputs])) if inputs else cls(numbers[0])
        )
        if inputs and lags.input_lags == 0:
            raise InputError(f"The lags {text} leave out the inputs. To use none, give --inputs none.")
        if min(numbers) < 0 or not lags.size or max(lags[:2]) > MAX_LAG or max(numbers) > MAX_DELAY:
            raise InputError(f"Lags go from 1 to {MAX_LAG}, and delays from 0 to {MAX_DELAY}; not '{text}'.")
        return lags

    def __str__(self) -> str:
        return ",".join(map(str, (*self[:2], *self.delays) if self.delays else self[:1]))

    @property
    def size(self) -> int:
        return self.output_lags + self.input_lags * len(self.delays)

    @property
    def reach(self) -> int:
        """How many earlier rows a regressor needs."""
        return max((lag for _, lag in self.columns()), default=0)

    def columns(self) -> list[tuple[int, int]]:
        """The signal (0 for the output, then the inputs) and the lag of each regressor."""
        past_outputs = [(0, lag) for lag in range(1, self.output_lags + 1)]
        return past_outputs + [
            (signal, delay + lag)
            for signal, delay in enumerate(self.delays, start=1)
            for lag in range(self.input_lags)
        ]

    def names(self, signals: Sequence[str]) -> list[str]:
        return [f"{signals[signal]}[t{f'-{lag}' if lag else ''}]" for signal, lag in self.columns()]


def whole_numbers(text: str, rule: str) -> list[int]:
    """The numbers of a list such as 2,2,1. `rule` tells the user what else was wanted."""
    try:
        return [int(part) for part in text.strip(" ()[]").split(",")]
    except ValueError:
        raise InputError(f"{rule}, not '{text}'.") from None


def steps_since(starts: Flags) -> Ints:
    rows = np.arange(len(starts))
    return rows - np.maximum.accumulate(np.where(starts, rows, 0))


class Series(NamedTuple):
    """Signals sampled at even steps. A missing value is NaN."""

    signals: Floats  # a column for the output, then one for each input
    starts: Flags  # rows that do not follow on from the row above: a new recording, or the end of a gap

    @classmethod
    def of(cls, y: ArrayLike, u: ArrayLike | None = None) -> Self:
        """One recording, from users' arrays."""
        try:
            output = np.asarray(y, dtype=float)
            inputs = np.empty((output.size, 0)) if u is None else np.asarray(u, dtype=float)
        except (TypeError, ValueError) as error:
            raise InputError(f"y and u must hold numbers: {error}") from None
        if output.shape not in ((output.size,), (output.size, 1)):
            raise InputError(f"y must be one series, but its shape is {output.shape}.")
        if inputs.ndim not in (1, 2) or len(inputs) != output.size:
            raise InputError(
                f"u must have a row for each of the {output.size} values of y, not {inputs.shape}."
            )
        signals = np.column_stack([output, inputs])
        if np.isinf(signals).any():
            raise InputError("y and u must be finite. Mark a missing value with NaN.")
        return cls(signals, np.arange(output.size) == 0)

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    @property
    def rows(self) -> int:
        return len(self.signals)

    @property
    def output(self) -> Floats:
        return self.signals[:, 0]

    @property
    def input_count(self) -> int:
        return self.signals.shape[1] - 1

    @property
    def known_rows(self) -> int:
        """The number of rows up to the last that has its output."""
        return int(np.flatnonzero(~np.isnan(self.output)).max(initial=-1)) + 1

    def part(self, start: int, stop: int | None = None) -> Self:
        return type(self)(self.signals[start:stop], self.starts[start:stop])

    def ages(self) -> Ints:
        """For each row, the number of rows that lead up to it without a break."""
        return steps_since(self.starts)

    def regressors(self, lags: Lags, rows: Ints | None = None) -> Floats:
        """The regressors of `rows` (by default all), with NaN where a lag would reach across a break."""
        rows = np.arange(self.rows) if rows is None else rows
        ages = self.ages()[rows]
        regressors = np.empty((lags.size, len(rows)))
        for regressor, (signal, lag) in zip(regressors, lags.columns(), strict=True):
            regressor[:] = np.where(ages >= lag, self.signals[np.maximum(rows - lag, 0), signal], np.nan)
        return regressors.T

    def complete(self, *spaces: Lags) -> Flags:
        """The rows that have their output and all the regressors of every one of `spaces`."""
        known = ~np.isnan(self.signals)
        complete = known[:, 0] & (self.ages() >= max(lags.reach for lags in spaces))
        for signal, lag in {column for lags in spaces for column in lags.columns()}:
            complete &= np.roll(known[:, signal], lag)
        return complete

    def standardised(self) -> Self:
        """Each signal with mean 0 and SD 1. A constant one becomes 0."""
        centred = self.signals - np.nanmin(self.signals, axis=0)  # exact for a constant or a large offset
        centred /= np.where((width := np.nanmax(centred, axis=0)) > 0, width, 1.0)
        centred -= np.nanmean(centred, axis=0)
        return type(self)(centred / np.where(width > 0, np.nanstd(centred, axis=0), 1.0), self.starts)


class LagSearch(NamedTuple):
    """The lag spaces to try: up to `max_lag` lags of each signal, and these delays for each input."""

    max_lag: int
    delays: tuple[range, ...]

    @classmethod
    def of(
        cls,
        inputs: int,
        *,
        max_lag: int = DEFAULT_MAX_LAG,
        delay: int | Sequence[int] | None = None,
        max_delay: int | None = None,
    ) -> Self:
        max_delay = DEFAULT_MAX_DELAY if max_delay is None else max_delay
        if max_lag not in range(1, MAX_LAG + 1):
            raise InputError(f"The largest lag must be a whole number from 1 to {MAX_LAG}, not {max_lag}.")
        given = [] if delay is None else np.ravel(delay).tolist()
        if not all(value in range(MAX_DELAY + 1) for value in [*given, max_delay]):
            raise InputError(f"A delay must be a whole number from 0 to {MAX_DELAY}.")
        if delay is None:
            return cls(int(max_lag), (range(int(max_delay) + 1),) * inputs)
        if len(given) not in (1, inputs):
            raise InputError(
                f"{len(given)} delays are given for {inputs} input(s). Give one, or one for each."
            )
        return cls(int(max_lag), tuple(range(d, d + 1) for d in map(int, (given * inputs)[:inputs])))

    def largest(self, delays: Delays) -> Lags:
        return Lags(self.max_lag, self.max_lag if delays else 0, delays)

    def usable(self, series: Series) -> Flags:
        """The rows on which every candidate is judged."""
        shifts = range(max(map(len, self.delays), default=1))
        return series.complete(*(self.largest(tuple(d[shift] for d in self.delays)) for shift in shifts))

    def narrowed(self, series: Series) -> "LagSearch":
        """A smaller search, if this one would leave too little of a short or broken record."""
        narrowest = LagSearch(1, tuple(tried[:2] for tried in self.delays))
        most, search = np.count_nonzero(narrowest.usable(series)), self
        wanted = min(most, np.clip(most / 2, MIN_ROWS, _PLENTY_OF_ROWS))
        while np.count_nonzero(search.usable(series)) < wanted:
            lags = max(search.max_lag - 1, 1)
            search = LagSearch(lags, tuple(tried[: lags + 1] for tried in search.delays))
        return search

    def holds(self, lags: Lags) -> bool:
        orders = (lags.output_lags, lags.input_lags) if lags.delays else (lags.output_lags,)
        return all(1 <= order <= self.max_lag for order in orders) and all(
            delay in tried for delay, tried in zip(lags.delays, self.delays, strict=True)
        )

    def at_edge(self, lags: Lags) -> bool:
        """Whether a wider search could have gone further than `lags`."""
        latest = any(
            len(tried) > 1 and d == tried[-1] for d, tried in zip(lags.delays, self.delays, strict=True)
        )
        return latest or self.max_lag in (lags.output_lags, lags.input_lags)
