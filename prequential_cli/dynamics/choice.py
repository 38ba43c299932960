"""The recommended lags, from the Lipschitz index and the one-step error of a nonlinear model."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from typing import NamedTuple

import numpy as np

from prequential_cli.arrays import Floats
from prequential_cli.dynamics.lag_search import MIN_ROWS, LagSearch
from prequential_cli.dynamics.lipschitz import IndexSearch, LipschitzIndex
from prequential_cli.dynamics.one_step import one_step_error, rough_error
from prequential_cli.dynamics.series import Lags, Series
from prequential_cli.errors import InputError
from prequential_cli.progress import Progress, silent

MAX_ROWS = 2000  # more are sampled: the model has only a few hundred features
_MOST_INDEXED_ROWS = 10_000
_NEGLIGIBLE = 1e-3  # of the output's SD: errors far below this count as equal
_KNEE_CREDIT, _DELAY_COST, _ROUGH_SLACK = 0.3, 0.2, 2.0  # in prices of one lag
_SHORTER_SLACK = 0.3  # more, in log error: a rough model leans on spare lags to make up for its own faults

_Error = Callable[[Floats, Floats], float]
_Line = Callable[[Lags, LagSearch], Iterator[Lags]]


class Recommendation(NamedTuple):
    """One-step errors, as shares of the output's SD. A choice is None if no lags predict the output."""

    errors: dict[Lags, float]
    best: Lags | None
    chosen: Lags | None  # `best`, or the index's knee if the errors can hardly tell the two apart


def index_and_recommendation(
    indexing: IndexSearch, errors: "ErrorSearch", progress: Progress = silent
) -> tuple[LipschitzIndex, Lags | None, Recommendation]:
    """The index, its knee, and the recommendation. The index always covers the recommended delays."""
    first = errors.recommendation().best
    index = indexing.run(first.delays if first else None, progress)
    knee = index.knee
    recommendation = errors.recommendation(knee)
    return (
        indexing.including(recommendation.chosen.delays) if recommendation.chosen else index,
        knee,
        recommendation,
    )


def recommended_lags(series: Series, search: LagSearch) -> Lags:
    """Lags to fit a model on: the smallest if none predict, and without the index where it would be slow."""
    rows = np.count_nonzero(search.usable(series))
    errors = ErrorSearch(series, search)
    recommendation = errors.recommendation()
    if rows <= _MOST_INDEXED_ROWS:
        with suppress(InputError):  # a constant signal has no index, but may have a model
            recommendation = index_and_recommendation(IndexSearch(series, search), errors)[2]
    return recommendation.chosen or Lags(
        1, min(len(search.delays), 1), tuple(tried[0] for tried in search.delays)
    )


class ErrorSearch:
    """A search for the lags of least one-step error, where each lag has to earn its place.

    A `rough` one goes by a plain polynomial alone, which is many times quicker.
    """

    def __init__(self, series: Series, search: LagSearch, *, rough: bool = False) -> None:
        self.search = search
        self.scaled = series.standardised()
        self.model = rough_error if rough else one_step_error
        self.rows = np.flatnonzero(search.usable(series))
        if len(self.rows) > MAX_ROWS:
            self.rows = np.sort(np.random.default_rng(0).choice(self.rows, MAX_ROWS, replace=False))
        self.price = 0.005 + 4 / max(len(self.rows), 1)  # what one lag must take off the log error
        self.errors: dict[_Error, dict[Lags, float]] = {one_step_error: {}, rough_error: {}}

    def recommendation(self, knee: Lags | None = None) -> Recommendation:
        if len(self.rows) < MIN_ROWS:
            return Recommendation({}, None, None)  # a knee among so few rows is chance
        best = self.descend()
        if knee:
            best = self.descend(min(best, knee, key=self.score))
        # Two lags that act only together are found by no step that adds one of them.
        wide = _widened(best, self.search)
        if self.score(wide) - self.price * (wide.size - best.size - 1) < self.score(best):
            best = min(best, self.descend(wide), key=self.score)
        errors = self.errors[self.model]
        if self.score(best) > math.log(self._error_of_mean()):
            return Recommendation(errors, None, None)
        is_tie = knee and self.score(knee) <= self.score(best) + _KNEE_CREDIT * self.price
        return Recommendation(errors, best, knee if is_tie else best)

    def descend(self, start: Lags | None = None, *, stride: float = math.inf) -> Lags:
        """Move to the best space along one line after another, adding at most `stride` regressors a move."""
        delays = tuple(tried[0] for tried in self.search.delays)
        order = min(2, self.search.max_lag)
        best = start or Lags(order, order if delays else 0, delays)
        lines: list[_Line] = [partial(_shifts, position) for position in range(len(delays))]
        lines += [_output_orders, _input_orders, _trims, _diagonals]
        while True:
            before = best
            for line in lines:
                near = [lags for lags in line(best, self.search) if lags.size <= best.size + stride]
                best = min([best, *self._shortlist(best, near)], key=self.score)
            if best == before:
                return best

    def error(self, lags: Lags, model: _Error | None = None) -> float:
        model = model or self.model
        known = self.errors[model]
        if lags not in known:
            regressors = self.scaled.regressors(lags, self.rows)
            known[lags] = _overall([model(regressors, output) for output in self.scaled.outputs[self.rows].T])
        return known[lags]

    def score(self, lags: Lags, model: _Error | None = None) -> float:
        return math.log(math.hypot(self.error(lags, model), _NEGLIGIBLE)) + self.price * self._cost(lags)

    def _shortlist(self, best: Lags, line: list[Lags]) -> list[Lags]:
        """The spaces worth the full model: by a rough one, the line's best and those near `best` in size."""
        bar = self.score(best, rough_error) + _ROUGH_SLACK * self.price
        rough = {
            lags: self.score(lags, rough_error) for lags in line if lags != best and self.search.holds(lags)
        }
        return [
            lags
            for lags, score in rough.items()
            if score < bar + _SHORTER_SLACK * (lags.size == best.size - 1)
            and (score == min(rough.values()) or abs(lags.size - best.size) <= 1)
        ]

    def _cost(self, lags: Lags) -> float:
        """Among several inputs, one that does nothing should not get a long delay by chance."""
        return len(lags.columns(self.scaled.output_count)) + (
            _DELAY_COST * sum(lags.delays) if len(lags.delays) > 1 else 0.0
        )

    def _error_of_mean(self) -> float:
        outputs = self.scaled.outputs[self.rows]
        errors = outputs[1:] - np.cumsum(outputs, axis=0)[:-1] / np.arange(1, len(outputs))[:, None]
        rmse = np.sqrt(np.mean(errors[len(outputs) // 4 - 1 :] ** 2, axis=0))
        return math.hypot(_overall(rmse.tolist()), _NEGLIGIBLE)


def _overall(errors: list[float]) -> float:
    """Of several outputs, the geometric mean."""
    return math.prod(errors) ** (1 / len(errors))


def _widened(lags: Lags, search: LagSearch, by: int = 3) -> Lags:
    delays = tuple(max(delay - by, tried[0]) for delay, tried in zip(lags.delays, search.delays, strict=True))
    input_lags = min(lags.input_lags + 2 * by, search.max_lag) if delays else 0
    return Lags(min(lags.output_lags + by, search.max_lag), input_lags, delays)


def _moved(delays: Sequence[int], positions: Iterable[int], step: int) -> tuple[int, ...]:
    moving = set(positions)
    return tuple(delay + step * (position in moving) for position, delay in enumerate(delays))


def _shifts(position: int, lags: Lags, search: LagSearch) -> Iterator[Lags]:
    for delay in search.delays[position]:
        yield lags._replace(delays=_moved(lags.delays, [position], delay - lags.delays[position]))


def _output_orders(lags: Lags, search: LagSearch) -> Iterator[Lags]:
    return (lags._replace(output_lags=order) for order in range(1, search.max_lag + 1))


def _input_orders(lags: Lags, search: LagSearch) -> Iterator[Lags]:
    return (lags._replace(input_lags=order) for order in range(1, search.max_lag + 1) if lags.delays)


def _trims(lags: Lags, search: LagSearch) -> Iterator[Lags]:
    """Other input orders, with the oldest lag kept in place for one input, or for all."""
    inputs = range(len(lags.delays))
    for other in _input_orders(lags, search):
        step = lags.input_lags - other.input_lags
        for positions in [inputs, *([position] for position in inputs if abs(step) == 1)]:
            yield other._replace(delays=_moved(lags.delays, positions, step))


def _diagonals(lags: Lags, search: LagSearch) -> Iterator[Lags]:
    """One lag more or fewer of both kinds: an output lag can stand in for an input lag."""
    for outputs, inputs in ((-1, -1), (-1, 1), (1, -1), (1, 1)) if lags.delays else ():
        yield Lags(lags.output_lags + outputs, lags.input_lags + inputs, lags.delays)
