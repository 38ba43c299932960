"""The engine of a series, or of one for each id."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, ClassVar, Self

import numpy as np

from prequential_cli.arrays import Floats, Ints
from prequential_cli.core.calibration import TRACK_LEVEL
from prequential_cli.core.linear import LinearMoments
from prequential_cli.core.progressive import WARM_UP, Track
from prequential_cli.core.state import State, nested, part
from prequential_cli.errors import InputError
from prequential_cli.jobs.columns import Columns
from prequential_cli.jobs.engine import Prediction
from prequential_cli.jobs.rows import StoredRows
from prequential_cli.jobs.series import predicting
from prequential_cli.jobs.series.batch import Made, Request, forecast_batch
from prequential_cli.jobs.series.history import History, SeriesRows, history_of
from prequential_cli.jobs.series.lagged import TRIAL, LagRequest
from prequential_cli.jobs.series.model import SeriesModel
from prequential_cli.jobs.settings import SMOOTHING, FitSettings, PredictSettings, seasons
from prequential_cli.methods.smoothing.distribution import SeriesForecast
from prequential_cli.methods.smoothing.seasons import checked_periods
from prequential_cli.progress import Progress
from prequential_cli.tables.records import Record

if TYPE_CHECKING:
    from prequential_cli.explanation.explain import Explanation
    from prequential_cli.jobs.series.member import LaggedMember

_BASELINE_GROWTH = 1.25  # of the steps, between two fits of the linear baseline


@dataclass(eq=False)
class SeriesEngine:
    """A few series keep their models. Many keep none, since their rows are far smaller and quick to replay.

    Attributes
    ----------
    rows, models
        By label, which with no id is "".
    failures
        Why a series could not be learned, by its label.
    """

    kind: ClassVar[str] = "series"
    series: ClassVar[bool] = True

    columns: Columns
    settings: FitSettings
    rows: dict[str, SeriesRows] = field(default_factory=dict)
    models: dict[str, SeriesModel] = field(default_factory=dict)
    failures: dict[str, str] = field(default_factory=dict)

    @classmethod
    def start(cls, columns: Columns, settings: FitSettings) -> Self:
        return cls(columns, settings)

    @property
    def seasons(self) -> tuple[float, ...] | None:
        return None if (given := seasons(self.settings.season)) is None else checked_periods(given)

    @property
    def keeps_models(self) -> bool:
        return len(self.rows) <= TRIAL.most_series

    @property
    def lag_request(self) -> LagRequest:
        names = tuple(own.name for own in (self.columns.target, *self.columns.inputs))
        return LagRequest(names, self.settings.max_lag, self.settings.max_delay)

    def history_for(self, label: str) -> History:
        return history_of(self.rows[label], self.seasons)

    @property
    def lagged(self) -> "LaggedMember | None":
        """The lagged model, if there is one series."""
        return self.models[""].lagged if "" in self.models else None

    @property
    def explanations(self) -> "list[Explanation]":
        """The lagged model's, if that has most of the weight one step ahead."""
        explanation = self.lagged and self.lagged.explanation
        return [explanation] if explanation and self.models[""].shares[0] > 0.5 else []

    def described(self) -> dict[str, Made]:
        """What each series' list has found. Series that keep no model are replayed."""
        if self.keeps_models:
            return {label: model.described(self.history_for(label)) for label, model in self.models.items()}
        labels = list(self.rows)
        batch = forecast_batch(list(self.rows.values()), Request(1, self.seasons, needs_inputs=False))
        return {labels[position]: batch.made[position] for position in sorted(batch.made)}

    def seasonal_naive(self, rows: StoredRows) -> Floats:
        """For each of the model's `rows`, the value a season before."""
        naive = np.full(len(rows), np.nan)
        for label, own in _places(rows).items():
            with suppress(InputError):
                history = self.history_for(label)
                earlier = history.positions - history.naive_lag
                is_known = (earlier >= 0) & (earlier < len(history.y))
                naive[own[is_known]] = history.y[earlier[is_known]]
        return naive

    def learn(self, rows: StoredRows, start: int, earlier: Track, progress: Progress) -> Track:
        places = self._take(rows)
        self.models = self.models if self.keeps_models else {}
        self.failures = {}
        track = np.array(Track.blank(len(rows) - start))
        for done, (label, own) in enumerate(places.items(), 1):
            is_new = own >= start
            if not is_new.any() and (label in self.models or not self.keeps_models):
                continue
            try:
                history = self.history_for(label)
            except InputError as error:
                self.failures[label] = str(error)
                self.models.pop(label, None)
                continue
            is_scored = is_new & (history.positions < len(history.y))
            steps = history.positions[is_scored]
            first = int(steps.min(initial=len(history.y)))
            # A row that fills an old gap is learned in its place, with all that follow it.
            forecast = self._learn(label, history, first)
            if steps.size:
                track[:, own[is_scored] - start] = _scored(forecast.pick(steps - first), history, steps)
            progress(done, len(places))
        if len(self.failures) == len(places):
            label, reason = next(iter(self.failures.items()))
            raise InputError(f"{label or self.columns.target.name} cannot be learned: {reason}")
        return Track(*track)

    def continues(self, rows: StoredRows, start: int) -> bool:
        later = SeriesRows(rows.y[start:], rows.x[start:])
        return predicting.follows_on(self.models[""], self.history_for(""), later)

    def predict(self, record: Record, settings: PredictSettings) -> Prediction:
        return predicting.predict(self._known, record, settings)

    def ahead(self, settings: PredictSettings) -> Prediction:
        """Of the steps after each series' last known value."""
        return predicting.ahead({label: self._known(label) for label in self.rows}, settings)

    def state(self) -> State:
        kept = [
            (number, self.models[label]) for number, label in enumerate(self.rows) if label in self.models
        ]
        state = {"series": len(self.rows)}
        for number, model in kept:
            state |= nested(f"series.{number}", model.state())
        return state

    @classmethod
    def from_state(
        cls, state: State, columns: Columns, settings: FitSettings, rows: Callable[[], StoredRows]
    ) -> Self:
        engine = cls(columns, settings)
        labels = engine._take(rows())
        for number, label in enumerate(labels if engine.keeps_models else ()):
            if saved := part(f"series.{number}", state):
                engine.models[label] = SeriesModel.from_state(
                    saved, engine.history_for(label), engine.lag_request
                )
        return engine

    def _learn(self, label: str, history: History, start: int) -> SeriesForecast:
        if not self.keeps_models:
            return SeriesModel().learn(history, start)
        model = self.models.setdefault(label, SeriesModel())
        forecast = model.learn(history, start)
        if self.settings.method != SMOOTHING:
            forecast = model.join_lagged(forecast, history, self.lag_request, describes=not self.columns.id)
        if self.lagged and not self.lagged.explanation:
            self.lagged.explain()
        return forecast

    def _take(self, rows: StoredRows) -> dict[str, Ints]:
        """Keep each series' rows, and give their places among all."""
        places = _places(rows)
        # With an id, later rows always go on from the earlier ones.
        starts = rows.starts if rows.ids is None else np.zeros(len(rows), bool)
        whole = SeriesRows(rows.y, rows.x, rows.times, rows.dated, starts)
        self.rows = {label: whole.pick(own) for label, own in places.items()}
        return places

    def _known(self, label: str) -> predicting.Known:
        return predicting.Known(self.models.get(label, SeriesModel()), self.rows.get(label), self.seasons)


def _places(rows: StoredRows) -> dict[str, Ints]:
    if rows.ids is None:
        return {"": np.arange(len(rows))}
    order = np.argsort(rows.ids, kind="stable")
    groups = np.split(order, np.flatnonzero(np.diff(rows.ids[order])) + 1)
    return {rows.id_labels[rows.ids[own[0]]]: own for own in groups}


def _scored(forecast: SeriesForecast, history: History, steps: Ints) -> Floats:
    """The columns of a track record, for those `steps`."""
    y = history.y[steps]
    is_known = ~np.isnan(history.y)
    counts = np.cumsum(is_known) - is_known
    totals = np.append(0.0, np.nancumsum(history.y))
    track = Track(
        forecast.mean,
        *forecast.interval(TRACK_LEVEL),
        running_mean=totals[steps] / np.maximum(counts[steps], 1),
        linear=_linear_baseline(history, int(steps.min()))[steps],
        crps=forecast.crps(y),
        log_score=-forecast.log_density(y),
    )
    return np.where((counts[steps] < WARM_UP) | np.isnan(forecast.mean), np.nan, track)


def _linear_baseline(history: History, first: int) -> Floats:
    """From the step `first` on: a regression on the last two values, that a season before, and the inputs."""
    table = history.lag_table(sorted({1, 2, history.naive_lag}), [0])
    moments = LinearMoments.empty(np.zeros(table.shape[1], bool))
    predictions = np.full(len(table), np.nan)
    start = 0
    while start < len(table):
        batch = slice(start, max(round(_BASELINE_GROWTH * start), start + WARM_UP))
        if moments.rows and batch.stop > first:
            predictions[batch] = moments.predict(table[batch])
        is_known = ~np.isnan(history.y[batch])
        moments = moments.including(table[batch][is_known], history.y[batch][is_known])
        start = batch.stop
    return predictions
