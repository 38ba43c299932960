"""He and Asada's Lipschitz index of a grid of lag spaces.

For a regressor φ of n values, q_ij = |y_i − y_j| / ‖φ_i − φ_j‖, and the index is √n times the geometric mean
of the largest quotients. It is large while a lag that matters is missing, and levels off once none is.
"""

import math
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from itertools import product
from threading import Event
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from prequential_cli.arrays import Floats
from prequential_cli.dynamics.knee import find_knee
from prequential_cli.dynamics.lag_search import DEFAULT_MAX_DELAY, DEFAULT_MAX_LAG, LagSearch
from prequential_cli.dynamics.quotients import settle
from prequential_cli.dynamics.repeats import Values
from prequential_cli.dynamics.series import Delays, Lags, Series
from prequential_cli.errors import InputError
from prequential_cli.methods.paper.lists import ceiling
from prequential_cli.numerics.cores import core_count
from prequential_cli.numerics.threads import one_blas_thread
from prequential_cli.progress import Progress, silent

FRACTION = 0.02
MAX_ROWS = 2_000_000
MAX_KEPT_QUOTIENTS = 20_000_000
_MOST_HELD_QUOTIENTS = 2 * MAX_KEPT_QUOTIENTS  # by all threads together
_ALL_COMBINATIONS = 36  # up to this many combinations of delays, every one is tried


class Candidate(NamedTuple):
    """The index of one lag space. It is NaN if too few pairs of its regressors differ."""

    lags: Lags
    value: float
    spread: float  # the mean log ratio of the largest quotients to the least of them
    identical_pairs: int  # left out, because their regressors are the same
    conflicting_pairs: int  # those of them whose outputs differ: noise, or a missing lag


class LipschitzIndex(NamedTuple):
    candidates: list[Candidate]
    rows: int
    quotients: int  # how many of the largest are averaged

    @property
    def values(self) -> dict[Lags, float]:
        return {candidate.lags: candidate.value for candidate in self.candidates}

    def value(self, output_lags: int, input_lags: int = 0, delay: int | Sequence[int] = ()) -> float:
        """The index of one lag space. `delay` may be left out if only one was tried."""
        inputs = len(self.candidates[0].lags.delays)
        delays = tuple(np.resize(delay, inputs).tolist()) if np.size(delay) else None
        found = [
            value
            for lags, value in self.values.items()
            if lags[:2] == (output_lags, input_lags) and delays in (None, lags.delays)
        ]
        if len(found) != 1:
            raise InputError(
                f"Give the lags and delay of one of the spaces tried, such as {self.candidates[0].lags}."
            )
        return found[0]

    @property
    def knee(self) -> Lags | None:
        """The lag space at which the index stops falling, or None if there is no clear one."""
        return find_knee(self.values, {each.lags: each.spread for each in self.candidates})

    def lowest_of_each_size(self, *, up_to: float = math.inf) -> list[Lags]:
        defined = [each for each in self.candidates if each.lags.size <= up_to and not math.isnan(each.value)]
        falling = sorted(defined, key=lambda candidate: -candidate.value)
        return [lags for _, lags in sorted({each.lags.size: each.lags for each in falling}.items())]


def lipschitz_index(
    y: ArrayLike,
    u: ArrayLike | None = None,
    *,
    max_lag: int = DEFAULT_MAX_LAG,
    delay: int | Sequence[int] | None = None,
    max_delay: int = DEFAULT_MAX_DELAY,
    fraction: float = FRACTION,
    jobs: int | None = None,
) -> LipschitzIndex:
    """The exact index of every lag space with up to `max_lag` past values of `y` and of each column of `u`.

    Delays from 0 to `max_delay` are searched unless `delay` is given, as one number or one for each input.
    NaN marks a missing value, and no regressor reaches across one.
    """
    series = Series.of(y, u)
    search = LagSearch.of(series.input_count, max_lag=max_lag, delay=delay, max_delay=max_delay)
    return IndexSearch(series, search, fraction=fraction, jobs=jobs).run()


class IndexSearch:
    """The index of a series, worked out a grid at a time: all ny and nu for one delay of each input."""

    def __init__(
        self,
        series: Series,
        search: LagSearch,
        *,
        fraction: float = FRACTION,
        names: Sequence[str] = (),
        jobs: int | None = None,
    ) -> None:
        if not 0 < fraction <= 1:
            raise InputError(f"The fraction of quotients must be above 0 and at most 1, not {fraction}.")
        self.search = search
        self.jobs = core_count(jobs)
        self.usable = np.flatnonzero(search.usable(series))
        self.rows = len(self.usable)
        self.quotients = ceiling(fraction, self.rows)
        self._check_size(series)
        for column, width in enumerate(np.nanmax(series.signals, axis=0) - np.nanmin(series.signals, axis=0)):
            if width == 0:
                name = f"'{names[column]}'" if names else _unnamed(column, series.output_count)
                raise InputError(f"{name} is constant, so it can tell nothing of the lags.")
        self.scaled = series.standardised()
        self.values = Values.of(self.scaled)
        self.shape = search.max_lag, search.max_lag if search.delays else 1, self.quotients
        self.grids: dict[Delays, list[Candidate]] = {}

    def _check_size(self, series: Series) -> None:
        if self.rows < 2 or math.comb(self.rows, 2) < self.quotients:
            reach = self.search.largest(tuple(tried[-1] for tried in self.search.delays)).reach
            raise InputError(
                f"Too few rows: {self.rows} of {series.rows} have the {reach} unbroken rows before them that "
                "the largest lags and delay need. Lower the largest lag or delay, or give more rows."
            )
        if self.rows > MAX_ROWS or self.quotients * self.search.max_lag**2 > MAX_KEPT_QUOTIENTS:
            raise InputError(
                f"The index takes up to {MAX_ROWS:,} rows, and {MAX_KEPT_QUOTIENTS:,} quotients in a grid. "
                "Give part of the record, or lower the largest lag or the fraction."
            )

    def run(self, start: Delays | None = None, progress: Progress = silent) -> LipschitzIndex:
        """Try all delays or, if there are too many combinations, each input's in turn from `start`."""
        tried = self.search.delays
        if math.prod(map(len, tried)) <= _ALL_COMBINATIONS:
            self._add(list(product(*tried)), progress)
        else:
            best = start or tuple(delays[0] for delays in tried)
            for position, delays in enumerate(tried):
                varied = [(*best[:position], delay, *best[position + 1 :]) for delay in delays]
                self._add(varied, progress)
                best = min(varied, key=lambda key: np.fmin.reduce([c.value for c in self.grids[key]]))
        return self.including(min(self.grids))

    def including(self, delays: Delays) -> LipschitzIndex:
        """All the grids so far, and that of `delays`."""
        self._add([delays], silent)
        candidates = [candidate for delays in sorted(self.grids) for candidate in self.grids[delays]]
        if all(math.isnan(candidate.value) for candidate in candidates):
            raise InputError(f"Too few rows differ: no lag space has the {self.quotients} quotients needed.")
        return LipschitzIndex(candidates, self.rows, self.quotients)

    def _add(self, combinations: list[Delays], progress: Progress) -> None:
        """Each grid is one thread's work, so that the result does not depend on their number."""
        new = [delays for delays in combinations if delays not in self.grids]
        threads = max(1, min(self.jobs, len(new), _MOST_HELD_QUOTIENTS // math.prod(self.shape)))
        settled = dict.fromkeys(new, 0)
        abandoned = Event()

        def work(delays: Delays) -> None:
            most = self.search.largest(delays)
            largest = np.zeros(self.shape)
            for cells in settle(self.scaled, self.values, self.usable, most, largest):
                settled[delays] += cells
                if abandoned.is_set():
                    return
            self.grids[delays] = self._candidates(largest, most)

        with one_blas_thread(), ThreadPoolExecutor(threads) as pool:
            try:
                futures = [pool.submit(work, delays) for delays in new]
                # Once polars is loaded, Ctrl-C no longer ends a wait that has no time limit.
                while futures:
                    done, waiting = wait(futures, timeout=0.1)
                    futures = list(waiting)
                    for future in done:
                        future.result()
                    progress(sum(settled.values()), len(new) * math.prod(self.shape[:2]))
            finally:
                abandoned.set()

    def _candidates(self, largest: Floats, most: Lags) -> list[Candidate]:
        outputs = self.scaled.output_count
        identical, conflicting = self.values.identical_pairs(self.usable, outputs, most)
        with np.errstate(divide="ignore", invalid="ignore"):
            logs = np.log(np.sort(largest)) / 2
            means = np.exp(logs.mean(axis=2))
            spreads = logs.mean(axis=2) - logs[..., 0]
        means[math.comb(self.rows, 2) - identical < self.quotients] = np.nan
        candidates = []
        for cell, mean in np.ndenumerate(means):
            lags = Lags(cell[0] + 1, cell[1] + 1 if most.delays else 0, most.delays)
            value = math.sqrt(len(lags.columns(outputs))) * float(mean)
            counts = int(identical[cell]), int(conflicting[cell])
            candidates.append(Candidate(lags, value, float(spreads[cell]), *counts))
        return candidates


def _unnamed(signal: int, outputs: int) -> str:
    if signal >= outputs:
        return f"Input {signal - outputs + 1}"
    return f"Output {signal + 1}" if outputs > 1 else "The output"
