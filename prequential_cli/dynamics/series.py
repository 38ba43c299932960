"""A logged record, and the regressors that a choice of lags makes of it."""

import math
from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from prequential_cli.arrays import Flags, Floats, Ints, gappy_floats
from prequential_cli.core.dates import index_seconds, refuse_falling_index
from prequential_cli.errors import InputError

MAX_LAG = 100
MAX_DELAY = 1000
MAX_OUTPUTS = 8

Delays = tuple[int, ...]
"""One for each input."""


class LagSet(NamedTuple):
    """Any lags of the outputs, and any of each input. An input with none is left out.

    Examples
    --------
    >>> LagSet(outputs=(1, 2), inputs=((40,),)).names(["y", "u"])
    ['y[t-1]', 'y[t-2]', 'u[t-40]']
    """

    outputs: tuple[int, ...]
    inputs: tuple[tuple[int, ...], ...]

    @property
    def reach(self) -> int:
        """How many earlier rows a regressor needs."""
        return max((lag for _, lag in self.columns()), default=0)

    def columns(self, outputs: int = 1) -> list[tuple[int, int]]:
        """The signal (the outputs count first) and the lag of each regressor."""
        each = [self.outputs] * outputs + list(self.inputs)
        return [(signal, lag) for signal, lags in enumerate(each) for lag in lags]

    def names(self, signals: Sequence[str]) -> list[str]:
        columns = self.columns(len(signals) - len(self.inputs))
        return [f"{signals[signal]}[t{f'-{lag}' if lag else ''}]" for signal, lag in columns]


class Lags(NamedTuple):
    """The regressor y(t−1..t−ny) and, for each input with its delay d, u(t−d..t−d−nu+1).

    With several outputs it holds ny lags of each.
    """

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

    @classmethod
    def parse_or_auto(cls, text: str, inputs: int) -> Self | None:
        """None for auto."""
        return None if text.strip().casefold() == "auto" else cls.parse(text, inputs)

    @classmethod
    def smallest(cls, inputs: int) -> Self:
        """The least that a row must have for lags to be chosen on it."""
        return cls(1, 2 if inputs else 0, (0,) * inputs)

    def __str__(self) -> str:
        return ",".join(map(str, (*self[:2], *self.delays) if self.delays else self[:1]))

    @property
    def size(self) -> int:
        """The number of regressors, if there is one output."""
        return self.output_lags + self.input_lags * len(self.delays)

    @property
    def reach(self) -> int:
        """How many earlier rows a regressor needs."""
        return self.as_set().reach

    def as_set(self) -> LagSet:
        inputs = tuple(tuple(range(delay, delay + self.input_lags)) for delay in self.delays)
        return LagSet(tuple(range(1, self.output_lags + 1)), inputs)

    def columns(self, outputs: int = 1) -> list[tuple[int, int]]:
        return self.as_set().columns(outputs)

    def names(self, signals: Sequence[str]) -> list[str]:
        return self.as_set().names(signals)


def whole_numbers(text: str, rule: str) -> list[int]:
    """The numbers of a list such as 2,2,1. `rule` tells the user what else was wanted."""
    try:
        return [int(part) for part in text.strip(" ()[]").split(",")]
    except ValueError:
        raise InputError(f"{rule}, not '{text}'.") from None


def steps_since(starts: Flags) -> Ints:
    rows = np.arange(len(starts))
    return rows - np.maximum.accumulate(np.where(starts, rows, 0))


class Scaling(NamedTuple):
    """The mean and SD of each signal. A constant one has the SD 1."""

    centres: Floats
    scales: Floats

    @classmethod
    def of(cls, signals: Floats) -> Self:
        lowest = np.nanmin(signals, axis=0)
        above = signals - lowest  # exact for a constant, or a large offset
        width = np.nanmax(above, axis=0)
        shares = above / np.where(width > 0, width, 1.0)  # keeps the squares in range
        scales = np.where(width > 0, width * np.nanstd(shares, axis=0), 1.0)
        return cls(lowest + np.nanmean(above, axis=0), scales)


class Series(NamedTuple):
    """Signals sampled at even steps. A missing value is NaN."""

    signals: Floats  # a column for each output, then one for each input
    starts: Flags  # rows that do not follow on from the row above: a new recording, or the end of a gap
    output_count: int = 1

    @classmethod
    def of(cls, y: ArrayLike, u: ArrayLike | None = None) -> Self:
        """One recording, from users' arrays."""
        try:
            outputs = np.atleast_1d(gappy_floats(y))
            inputs = np.empty((len(outputs), 0)) if u is None else gappy_floats(u)
        except (TypeError, ValueError) as error:
            raise InputError(f"y and u must hold numbers: {error}") from None
        rows = len(outputs)
        count = math.prod(outputs.shape[1:])
        if outputs.ndim > 2 or not 1 <= count <= MAX_OUTPUTS:
            raise InputError(
                f"y must be one series, or up to {MAX_OUTPUTS} as columns, but its shape is {outputs.shape}."
            )
        if inputs.ndim not in (1, 2) or len(inputs) != rows:
            raise InputError(f"u must have a row for each of the {rows} values of y, not {inputs.shape}.")
        signals = np.column_stack([outputs, inputs])
        if np.isinf(signals).any():
            raise InputError("y and u must be finite. Mark a missing value with NaN.")
        for name, given in {"y": y, "u": u}.items():
            refuse_falling_index(given, name)
            dates = index_seconds(given)
            # A clock goes back now and then, but a log that is newest first, or shuffled, does so often.
            if dates is not None and 4 * np.count_nonzero(np.diff(dates) < 0) > rows:
                raise InputError(f"The rows of {name} are not in the order of their dates. Sort them.")
        return cls(signals, np.arange(rows) == 0, count)

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        signals = np.concatenate([part.signals for part in parts])
        return cls(signals, np.concatenate([part.starts for part in parts]), parts[0].output_count)

    @property
    def rows(self) -> int:
        return len(self.signals)

    @property
    def outputs(self) -> Floats:
        return self.signals[:, : self.output_count]

    @property
    def output(self) -> Floats:
        """The first output."""
        return self.signals[:, 0]

    @property
    def inputs(self) -> Floats:
        return self.signals[:, self.output_count :]

    @property
    def input_count(self) -> int:
        return self.signals.shape[1] - self.output_count

    @property
    def known_rows(self) -> int:
        """The number of rows up to the last that has its outputs."""
        return int(np.flatnonzero(~np.isnan(self.outputs).any(axis=1)).max(initial=-1)) + 1

    def part(self, start: int, stop: int | None = None) -> Self:
        return self._replace(signals=self.signals[start:stop], starts=self.starts[start:stop])

    def ages(self) -> Ints:
        """For each row, the number of rows that lead up to it without a break."""
        return steps_since(self.starts)

    def regressors(self, lags: Lags | LagSet, rows: Ints | None = None) -> Floats:
        """The regressors of `rows` (by default all), with NaN where a lag would reach across a break."""
        rows = np.arange(self.rows) if rows is None else rows
        ages = self.ages()[rows]
        columns = lags.columns(self.output_count)
        regressors = np.empty((len(columns), len(rows)))
        youngest = ages.min(initial=self.rows)
        for regressor, (signal, lag) in zip(regressors, columns, strict=True):
            regressor[:] = self.signals[:, signal][np.maximum(rows - lag, 0)]
            if lag > youngest:
                regressor[ages < lag] = np.nan
        return regressors.T

    def complete(self, *spaces: Lags | LagSet) -> Flags:
        """The rows that have their outputs and all the regressors of every one of `spaces`."""
        known = ~np.isnan(self.signals)
        complete = self.ages() >= max(lags.reach for lags in spaces)
        if known.all():
            return complete
        for signal, lag in {column for lags in spaces for column in lags.columns(self.output_count)}:
            complete &= np.roll(known[:, signal], lag)
        return complete & known[:, : self.output_count].all(axis=1)

    def scaled(self, scaling: Scaling) -> Self:
        return self._replace(signals=(self.signals - scaling.centres) / scaling.scales)

    def standardised(self) -> Self:
        """Each signal with mean 0 and SD 1. A constant one becomes 0."""
        return self.scaled(Scaling.of(self.signals))
