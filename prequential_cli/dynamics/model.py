"""A dynamic model: sparse terms in lagged signals for one step, and a list of models for free runs."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from prequential_cli.arrays import Flags, Floats
from prequential_cli.core.forecast import StudentT
from prequential_cli.core.inputs import Input
from prequential_cli.core.learner import Term
from prequential_cli.core.progressive import Track
from prequential_cli.core.ranges import Ranges
from prequential_cli.core.state import State, nested, part
from prequential_cli.dynamics.feedback import Feedback
from prequential_cli.dynamics.forecasts import Forecasts, among, checked_horizon, running_rows
from prequential_cli.dynamics.identification import Identification, Settings
from prequential_cli.dynamics.lag_search import DEFAULT_MAX_LAG, LagSearch
from prequential_cli.dynamics.lagged import LaggedLearner, Tracker
from prequential_cli.dynamics.model_list import ModelList
from prequential_cli.dynamics.series import Lags, Series
from prequential_cli.dynamics.stability import Stability
from prequential_cli.errors import InputError
from prequential_cli.methods.terms.posterior import Posterior
from prequential_cli.numerics.threads import one_blas_thread
from prequential_cli.progress import Progress, silent
from prequential_cli.words import counted


@dataclass(frozen=True)
class Schedule:
    """Work is redone at fixed row counts, so that one more row is cheap and parts equal the whole.

    A count is due if only so many of its leading binary digits are other than 0.
    """

    search_digits: int = 4
    """So the searches miss at most the last ninth of the rows."""
    refit_digits: int = 6
    """And the fit of the list's members at most the last thirty-third. One-step predictions miss none."""
    fewest_rows: int = 48
    """Up to here, all the work is redone for each row."""
    news: float = 2.0
    """So it is if the rows that would be missed widen the range of an input by this factor."""

    def last_due(self, series: Series, digits: int, lags: Lags) -> int:
        """The number of rows up to the last count of complete rows that was due."""
        rows = np.flatnonzero(series.complete(lags)) + 1
        count = len(rows) + lags.reach
        if len(rows) <= self.fewest_rows:
            return series.rows
        unit = 1 << max(count.bit_length() - digits, 0)
        due = int(rows[max(count // unit * unit - lags.reach, self.fewest_rows) - 1])
        before, overall = (
            np.subtract(*Ranges.of(inputs)[::-1]) for inputs in (series.inputs[:due], series.inputs)
        )
        return series.rows if (overall > self.news * before).any() else due


SCHEDULE = Schedule()


class Regression(NamedTuple):
    """One output's one-step model, with the complete rows of its record."""

    predictor: Posterior
    inputs: list[Input]
    x: Floats
    y: Floats


def fit_dynamic(
    y: ArrayLike,
    u: ArrayLike | None = None,
    *,
    lags: str | int | Sequence[int] | Lags = "auto",
    max_lag: int = DEFAULT_MAX_LAG,
    max_delay: int | None = None,
    names: Sequence[str] | None = None,
) -> "DynamicModel":
    """Model `y` on its own past and that of the inputs `u`.

    Parameters
    ----------
    y, u : arrays
        One series, or a column for each output or input. NaN marks a missing value.
    lags : "auto" or tuple
        (output lags, input lags, delay), with one delay or one for each input.
    max_lag, max_delay : int
        Limits of the search. Without `max_delay`, a long dead time is looked for too.
    names : list of str
        Of the outputs and then the inputs, for the terms. By default y and u, numbered if there are several.

    Examples
    --------
    >>> from scipy.signal import lfilter
    >>> u, noise = np.random.default_rng(0).normal(size=(2, 300))
    >>> model = fit_dynamic(lfilter([1], [1, -0.8], np.roll(u, 12) + 0.01 * noise), u)
    >>> model.lags, model.stability.verdict
    (Lags(output_lags=1, input_lags=1, delays=(12,)), 'stable')
    >>> model.forecast(100, np.ones(100)).mean[-1].round(1)
    np.float64(5.0)
    """
    series = Series.of(y, u)
    signals = [*_numbered("y", series.output_count), *_numbered("u", series.input_count)]
    if names is not None and len(names) != len(signals):
        raise InputError(f"There are {len(signals)} outputs and inputs, but {counted(len(names), 'name')}.")
    text = str(lags) if isinstance(lags, Lags) else ",".join(map(str, np.ravel(lags)))
    settings = Settings(Lags.parse_or_auto(text, series.input_count), max_lag, max_delay)
    model = DynamicModel(signals if names is None else names, series.output_count, settings)
    model.learn(series, Track.blank(series.rows))
    return model


def _numbered(name: str, count: int) -> list[str]:
    return [name] if count == 1 else [f"{name}{number + 1}" for number in range(count)]


class DynamicModel:
    """What `fit_dynamic` returns. It depends on the rows learned, and not on the calls that brought them.

    Results have a value for each row, and NaN where there is none. With several outputs they have a column
    for each.

    Attributes
    ----------
    signals : list of str
        The names of the outputs, and then of the inputs.
    series : Series
        Every row learned.
    """

    found: Identification
    model_list: ModelList
    predictors: list[Posterior]

    def __init__(self, signals: Sequence[str], outputs: int, settings: Settings) -> None:
        LagSearch.of(0, max_lag=settings.max_lag, max_delay=settings.max_delay)  # refuses bad limits
        self.signals = list(signals)
        self.settings = settings
        self.series = Series(np.empty((0, len(signals))), np.empty(0, bool), outputs)
        self._tracker = Tracker(self.signals, settings.lags or settings.quick_lags, settings.half_life)
        self._track: Floats = np.empty((len(Track._fields), 0, outputs))

    @property
    def lags(self) -> Lags:
        """The fewest that the plant needs. A free run takes `lags.reach` starting values."""
        return self.found.selection.order

    @property
    def one_step_lags(self) -> Lags:
        """Under measurement noise they are more: older values help to average it away."""
        return self.found.lags

    @property
    def feedback(self) -> Feedback:
        return self.found.feedback

    @property
    def stability(self) -> Stability:
        return self.model_list.stability

    def terms(self, output: int = 0) -> list[Term]:
        """Work out a short formula for the one-step model."""
        from prequential_cli.explanation.explain import explain

        predictor, inputs, x, _ = self.regression(output)
        return explain(predictor, inputs, x).formula.named_terms()

    def regression(self, output: int = 0) -> Regression:
        learner = self._learner(self.one_step_lags, output)
        x, y, _ = learner.rows_of(self.series)[1]
        return Regression(self.predictors[output], learner.inputs, x, y)

    def update(self, y: ArrayLike, u: ArrayLike | None = None, *, new_recording: bool = False) -> Track:
        """Learn rows that follow on from the last, or a new recording. Returns their predictions."""
        added = self._series_of(y, u)
        added.starts[:1] = new_recording
        return self.learn(Series.joined([self.series, added]), Track(*self._track))

    def predict(self, y: ArrayLike, u: ArrayLike | None = None) -> Any:
        """Each row one step ahead: a `Forecast`, or for several outputs `Forecasts`."""
        return _together(self.one_step(self._series_of(y, u)))

    def free_run(self, y: ArrayLike, u: ArrayLike | None = None, *, steps: int | None = None) -> Any:
        """A run from the first `lags.reach` values of `y`, over all the rows of `u`, or for `steps` more."""
        start = Series.of(y).signals
        rows = (
            len(np.asarray(u)) if u is not None else len(start) if steps is None else self.lags.reach + steps
        )
        outputs = np.pad(start, [(0, max(rows - len(start), 0)), (0, 0)], constant_values=np.nan)[:rows]
        series = self._series_of(outputs, u)
        running = running_rows(series, self.lags)
        return _together([among(each, running) for each in self.run(series, running)])

    def forecast(self, horizon: int, u: ArrayLike | None = None) -> Any:
        """The `horizon` steps that follow the last row learned. `u` holds the inputs for those steps."""
        coming = self._series_of(np.full((checked_horizon(horizon), self.series.output_count), np.nan), u)
        coming.starts[0] = False
        recent = self.series.part(max(self.series.known_rows - self.model_list.reach, 0))
        series = Series.joined([recent, coming])
        running = running_rows(series, self.lags, first=recent.known_rows)
        runs = [among(each, running) for each in self.run(series, running)]
        last = slice(recent.rows, None)
        return _together(
            [StudentT(f.mean[last], f.sd[last], f.degrees_of_freedom, f.outside[last]) for f in runs]
        )

    @one_blas_thread()
    def learn(self, series: Series, earlier: Track, progress: Progress = silent) -> Track:
        """Take in `series`, which begins with any rows learned, and return the track of its later rows.

        `earlier` is the track of its first rows, which are not predicted again.
        """
        known = np.array(earlier)
        known = np.broadcast_to(np.atleast_3d(known), (*known.shape[:2], series.output_count))
        searched = self._last_due(series, SCHEDULE.search_digits)
        is_current = self.series.rows > 0 and self.found.rows == searched
        found = (
            self.found
            if is_current
            else Identification.of(series.part(0, searched), self.signals, self.settings)
        )
        refitted = self._last_due(series, SCHEDULE.refit_digits)
        if not (is_current and self._last_due(self.series, SCHEDULE.refit_digits) == refitted):
            remembered = self.settings.remembered(series.part(0, refitted), found.lags)
            self.model_list = ModelList.of(found.selection, found.scaling, remembered, found.feedback)
        self._settle(series, found)
        self._track = self._tracker.track(series, known, progress)
        later = self._track[:, known.shape[1] :]
        return Track(*(later[..., 0] if series.output_count == 1 else later).copy())

    def one_step(self, series: Series) -> list[StudentT]:
        """For each output, the forecasts of all the rows."""
        regressors = series.regressors(self.one_step_lags)
        is_known = np.asarray(~np.isnan(regressors).any(axis=1))
        return [among(predictor.predict(regressors[is_known]), is_known) for predictor in self.predictors]

    @one_blas_thread()
    def run(self, series: Series, running: Flags) -> list[StudentT]:
        """For each output, the forecasts of the `running` rows, in a free run over each stretch of them."""
        if not running.any():
            targets = ", ".join(self.signals[: series.output_count])
            inputs = ", the inputs from those rows on," if self.lags.delays else ""
            raise InputError(
                f"A free run needs {counted(self.lags.reach, 'starting value')} of {targets} with no "
                f"gap{inputs} and a row to predict after them. For a system that starts at rest, "
                "give its resting value."
            )
        return self.model_list.run(series, running)

    def state(self) -> State:
        return nested("found", self.found.state()) | nested("list", self.model_list.state())

    @classmethod
    def from_state(cls, state: State, signals: Sequence[str], settings: Settings, series: Series) -> Self:
        """The state holds no rows and no track record: `series` has those that were learned."""
        model = cls(signals, series.output_count, settings)
        found = Identification.from_state(part("found", state), signals)
        model.model_list = ModelList.from_state(
            part("list", state), found.selection, found.scaling, found.feedback
        )
        model._settle(series, found)
        model._track = np.full((len(Track._fields), *series.outputs.shape), np.nan)
        return model

    def _settle(self, series: Series, found: Identification) -> None:
        self.predictors = [
            self._learner(found.lags, output).caught_up(posterior, series, first=found.rows)
            for output, posterior in enumerate(found.posteriors)
        ]
        self.series = series
        self.found = found

    def _learner(self, lags: Lags, output: int) -> LaggedLearner:
        return LaggedLearner(lags, self.signals, output, half_life=self.settings.half_life)

    def _last_due(self, series: Series, digits: int) -> int:
        lags = self.settings.lags or Lags.smallest(series.input_count)
        return SCHEDULE.last_due(series, digits, lags)

    def _series_of(self, y: ArrayLike, u: ArrayLike | None) -> Series:
        series = Series.of(y, u)
        if series.output_count != self.series.output_count:
            wanted = counted(self.series.output_count, "output")
            raise InputError(f"The model has {wanted}, but y has {counted(series.output_count, 'column')}.")
        if series.input_count != self.series.input_count:
            wanted = counted(self.series.input_count, "input")
            raise InputError(f"The model takes {wanted}, but u has {counted(series.input_count, 'column')}.")
        return series


def _together(forecasts: list[StudentT]) -> StudentT | Forecasts:
    return forecasts[0] if len(forecasts) == 1 else Forecasts(forecasts)
