"""The track record of a dynamic model, for which even the lags are chosen from earlier rows only."""

import math
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from prequential_cli.core.inputs import Input
from prequential_cli.core.learner import Track
from prequential_cli.dynamics.choice import ErrorSearch
from prequential_cli.dynamics.series import MIN_ROWS, Lags, LagSearch, Series
from prequential_cli.methods.terms.learner import AdaptiveLearner
from prequential_cli.progress import Progress

_FIRST_CHOICE = 32  # rows; the lags are chosen again each time that the rows have doubled
_STRIDE = 2  # lags that one move may add: these searches start from the last choice, and must be quick


@dataclass(kw_only=True)
class Tracker:
    """Its fields are its saved state. Lags are held as text, which is empty until they are first chosen."""

    signals: list[str]
    is_automatic: bool
    max_lag: int
    max_delay: int
    half_life: float = math.inf
    series: Series
    lags_text: str = ""
    learner: AdaptiveLearner | None = None

    @property
    def search(self) -> LagSearch:
        return LagSearch.of(self.series.input_count, max_lag=self.max_lag, max_delay=self.max_delay)

    @property
    def lags(self) -> Lags | None:
        return Lags.parse(self.lags_text, self.series.input_count) if self.lags_text else None

    def learn(self, added: Series, progress: Progress) -> Track:
        """Append rows, predicting each before learning it."""
        first, self.series = self.series.rows, Series.joined([self.series, added])
        choices = [_FIRST_CHOICE << power for power in range(40) if self.is_automatic]
        edges = sorted({first, self.series.rows, *(row for row in choices if first < row < self.series.rows)})
        track = np.full((len(Track._fields), added.rows), np.nan)
        for start, stop in pairwise(edges):
            if start in choices:
                self._choose(self.series.part(0, start))
            if lags := self.lags:
                self.learner = self.learner or self.learner_of(lags, self.series.part(0, start))
                context = self.series.part(offset := max(start - lags.reach, 0), stop)
                rows = np.flatnonzero(context.complete(lags))
                rows = rows[rows >= start - offset]
                track[:, rows + offset - first] = self.learner.learn(
                    context.regressors(lags, rows),
                    context.output[rows],
                    _within(progress, start - first, added.rows),
                )
        return Track(*track)

    def learner_of(self, lags: Lags, past: Series) -> AdaptiveLearner:
        """A learner on other lags, which has learned `past` and carries on the history of the terms."""
        inputs = [Input(name) for name in lags.names(self.signals)]
        learner = AdaptiveLearner(inputs=inputs, half_life=self.half_life)
        rows = np.flatnonzero(past.complete(lags))
        learner.absorb(past.regressors(lags, rows), past.output[rows])
        history = self.learner.snapshots if self.learner else []
        learner.snapshots = [snapshot for snapshot in history if snapshot.rows < learner.rows]
        return learner

    def _choose(self, past: Series) -> None:
        search = self.search.narrowed(past)
        if np.count_nonzero(search.usable(past)) < MIN_ROWS:
            return
        start = self.lags if self.lags and search.holds(self.lags) else None
        lags = ErrorSearch(past, search).descend(start, stride=_STRIDE * max(past.input_count, 1))
        if lags != self.lags:
            self.lags_text, self.learner = str(lags), self.learner_of(lags, past)


def _within(progress: Progress, before: int, total: int) -> Progress:
    return lambda done, _: progress(before + done, total)
