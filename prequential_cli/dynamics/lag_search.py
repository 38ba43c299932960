"""The grid of lag spaces among which one is chosen."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from prequential_cli.arrays import Flags
from prequential_cli.dynamics.series import MAX_DELAY, MAX_LAG, Delays, Lags, LagSet, Series
from prequential_cli.errors import InputError

DEFAULT_MAX_LAG = 8
DEFAULT_MAX_DELAY = 5
MIN_ROWS = 12  # on which lags can be chosen
_PLENTY_OF_ROWS = 100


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
        past = self.largest(()).as_set().outputs
        inputs = tuple(tuple(range(tried[0], tried[-1] + self.max_lag)) for tried in self.delays)
        return series.complete(LagSet(past, inputs))

    def narrowed(self, series: Series) -> "LagSearch":
        """A smaller search, if this one would leave too little of a short or broken record."""
        narrowest = LagSearch(1, tuple(tried[:2] for tried in self.delays))
        most = np.count_nonzero(narrowest.usable(series))
        search = self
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

    def at_edge(self, lags: Lags, *, delays: bool = True) -> bool:
        """Whether a search of more lags, or of more `delays`, could have gone further than `lags`."""
        latest = delays and any(
            len(tried) > 1 and d == tried[-1] for d, tried in zip(lags.delays, self.delays, strict=True)
        )
        return latest or self.max_lag in (lags.output_lags, lags.input_lags)
