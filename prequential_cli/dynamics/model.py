"""A dynamic model: the adaptive method on lagged signals, with a free-run model and its stability."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, cast

import numpy as np
from numpy.typing import ArrayLike

from prequential_cli.core.learner import Forecast, Term, Track
from prequential_cli.dynamics import forecasts
from prequential_cli.dynamics.choice import recommended_lags
from prequential_cli.dynamics.committee import choose_simulator
from prequential_cli.dynamics.horizons import ErrorGrowth
from prequential_cli.dynamics.runs import Runs
from prequential_cli.dynamics.series import DEFAULT_MAX_DELAY, DEFAULT_MAX_LAG, MIN_ROWS, Lags, Series
from prequential_cli.dynamics.simulator import Simulator
from prequential_cli.dynamics.stability import Stability, assess
from prequential_cli.dynamics.tracker import Tracker
from prequential_cli.errors import InputError
from prequential_cli.methods.terms.learner import AdaptiveLearner
from prequential_cli.progress import Progress, silent
from prequential_cli.words import counted

_FEWEST_ROWS = 3
_HALF_LIVES_RUN = 4  # under forgetting, free runs are fitted to this many half-lives


class OneStep(NamedTuple):
    lags_text: str
    learner: AdaptiveLearner | None  # None if it is the tracker's


class FreeRunning(NamedTuple):
    simulator: Simulator
    growth: ErrorGrowth
    stability: Stability


def fit_dynamic(
    y: ArrayLike,
    u: ArrayLike | None = None,
    *,
    lags: str | int | Sequence[int] | Lags = "auto",
    max_lag: int = DEFAULT_MAX_LAG,
    max_delay: int = DEFAULT_MAX_DELAY,
) -> "DynamicModel":
    """Model `y` on its own past and that of the columns of `u`. NaN marks a missing value.

    `lags` is "auto", or (output lags, input lags, delay), with one delay or one for each input.
    """
    series = Series.of(y, u)
    inputs = ["u"] if series.input_count == 1 else [f"u{k + 1}" for k in range(series.input_count)]
    text = str(lags) if isinstance(lags, Lags) else ",".join(map(str, np.ravel(lags)))
    model = DynamicModel.empty(["y", *inputs], text, max_lag=max_lag, max_delay=max_delay)
    model.absorb(series)
    return model


@dataclass
class DynamicModel:
    """All that follows from the rows learned is worked out when first needed, and again after new rows.

    It depends on those rows alone, and not on the calls that brought them.
    """

    tracker: Tracker
    one_step: OneStep | None = None
    free_running: FreeRunning | None = None

    @classmethod
    def empty(
        cls, signals: Sequence[str], lags: str, *, max_lag: int, max_delay: int, half_life: float = math.inf
    ) -> "DynamicModel":
        is_automatic = lags.strip().casefold() == "auto"
        tracker = Tracker(
            signals=list(signals),
            is_automatic=is_automatic,
            max_lag=max_lag,
            max_delay=max_delay,
            half_life=half_life,
            series=Series(np.empty((0, len(signals))), np.empty(0, bool)),
            lags_text="" if is_automatic else str(Lags.parse(lags, len(signals) - 1)),
        )
        return cls(tracker)

    @property
    def series(self) -> Series:
        """Every row learned."""
        return self.tracker.series

    @property
    def lags(self) -> Lags:
        return Lags.parse(self.settle().lags_text, self.series.input_count)

    @property
    def learner(self) -> AdaptiveLearner:
        return cast(AdaptiveLearner, self.settle().learner or self.tracker.learner)

    @property
    def stability(self) -> Stability:
        return self.runner().stability

    def terms(self) -> list[Term]:
        """Of the one-step model."""
        return self.learner.terms()

    def update(self, y: ArrayLike, u: ArrayLike | None = None, *, new_recording: bool = False) -> Track:
        """Learn rows that follow on from the last, or a new recording. Returns their predictions."""
        series = self._series_of(y, u)
        series.starts[:1] = new_recording
        return self.learn(series)

    def predict(self, y: ArrayLike, u: ArrayLike | None = None) -> Forecast:
        """Each row one step ahead, from the rows before it. NaN where its lags are not there."""
        return forecasts.one_step(self, self._series_of(y, u))

    def free_run(self, y: ArrayLike, u: ArrayLike | None = None, *, steps: int | None = None) -> Forecast:
        """A run from the first `lags.reach` values of `y`, over all the rows of `u`, or for `steps` more."""
        start = np.ravel(np.asarray(y, dtype=float))
        rows = (
            len(np.asarray(u)) if u is not None else len(start) if steps is None else self.lags.reach + steps
        )
        series = self._series_of(np.append(start, np.full(max(rows - len(start), 0), np.nan))[:rows], u)
        return forecasts.free_run(self, series)

    def forecast(self, horizon: int, u: ArrayLike | None = None) -> Forecast:
        """The `horizon` steps that follow the last row learned. `u` holds the inputs for those steps."""
        coming = self._series_of(np.full(forecasts.checked_horizon(horizon), np.nan), u)
        coming.starts[0] = False
        series = Series.joined([self.series, coming])
        running = forecasts.running_rows(series, self.lags, first=self.series.known_rows)
        ahead = forecasts.run(self, series, running)
        return Forecast(ahead.mean[-horizon:], ahead.sd[-horizon:], ahead.freedom, ahead.outside[-horizon:])

    def learn(self, series: Series, progress: Progress = silent) -> Track:
        self.one_step = self.free_running = None
        return self.tracker.learn(series, progress)

    def absorb(self, series: Series) -> None:
        """Learn the first rows with no track record. Several times quicker, and the model is the same."""
        self.tracker.series = series
        self.tracker.lags_text, self.tracker.learner = str(self.lags), self.learner
        self.one_step = OneStep(self.tracker.lags_text, None)

    def runner(self) -> FreeRunning:
        """What free runs are made with."""
        if not self.free_running:
            remembered = max(_HALF_LIVES_RUN * self.tracker.half_life, MIN_ROWS)
            runs = Runs.of(self.series, self.lags).latest(remembered)
            simulator, optimism = choose_simulator(self.learner.predictor().surface(), runs)
            growth = ErrorGrowth.of(simulator, runs, optimism)
            self.free_running = FreeRunning(
                simulator, growth, assess(simulator, runs, self.series, self.lags)
            )
        return self.free_running

    def settle(self) -> OneStep:
        """Choose the lags and the learner for all the rows, or refuse them as too few."""
        if not self.one_step:
            lags = self._final_lags()
            rows = np.flatnonzero(self.series.complete(lags))
            if len(rows) < _FEWEST_ROWS:
                raise InputError(
                    f"Too few rows: {len(rows)} of {self.series.rows} have the "
                    f"{counted(lags.reach, 'unbroken row')} before them that the lags {lags} need."
                )
            is_tracked = self.tracker.learner and lags == self.tracker.lags
            learner = None if is_tracked else self.tracker.learner_of(lags, self.series)
            self.one_step = OneStep(str(lags), learner)
        return self.one_step

    def _final_lags(self) -> Lags:
        given = None if self.tracker.is_automatic else self.tracker.lags
        return given or recommended_lags(self.series, self.tracker.search)

    def _series_of(self, y: ArrayLike, u: ArrayLike | None) -> Series:
        series = Series.of(y, u)
        if series.input_count != self.series.input_count:
            wanted = counted(self.series.input_count, "input")
            raise InputError(f"The model takes {wanted}, but u has {counted(series.input_count, 'column')}.")
        return series
