"""The lagged adaptive model, as a forecaster of a history."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import ndtri

from prequential_cli.core.calibration import TRACK_LEVEL
from prequential_cli.core.progressive import Track
from prequential_cli.core.state import State, nested, part
from prequential_cli.dynamics.forecasts import among, running_rows
from prequential_cli.dynamics.identification import Settings
from prequential_cli.dynamics.lag_search import DEFAULT_MAX_LAG
from prequential_cli.dynamics.model import DynamicModel
from prequential_cli.dynamics.series import Series
from prequential_cli.errors import InputError
from prequential_cli.explanation.explain import Explanation, explain
from prequential_cli.jobs.series.history import History
from prequential_cli.methods.smoothing.distribution import SeriesForecast


@dataclass(eq=False)
class LaggedMember:
    model: DynamicModel
    explanation: Explanation | None = None

    @classmethod
    def empty(cls, names: Sequence[str], max_lag: int | None, max_delay: int | None) -> Self:
        settings = Settings(max_lag=DEFAULT_MAX_LAG if max_lag is None else max_lag, max_delay=max_delay)
        return cls(DynamicModel(names, 1, settings))

    def learn(self, history: History, start: int) -> SeriesForecast | None:
        """Take in `history`, and give the one-step forecasts from `start` on. None if it is too short."""
        try:
            track = self.model.learn(_series(history, 0, len(history.y)), Track.blank(start))
        except InputError:
            return None
        self.explanation = None
        return SeriesForecast.on_y(
            track.prediction, (track.upper - track.lower) / ndtri((1 + TRACK_LEVEL) / 2) / 2
        )

    def explain(self) -> None:
        predictor, inputs, x, _ = self.model.regression()
        self.explanation = explain(predictor, inputs, x)

    def one_step(self, history: History, start: int) -> SeriesForecast:
        """Of the steps from `start` on, with nothing learned from them."""
        first = max(start - self.model.one_step_lags.reach, 0)
        (made,) = self.model.one_step(_series(history, first, len(history.y)))
        return SeriesForecast.on_y(made.mean, made.sd).pick(slice(start - first, None))

    def run(self, history: History, origin: int, horizon: int) -> SeriesForecast:
        """A free run over the steps from `origin`. It is NaN if a starting value is missing."""
        first = max(origin - self.model.model_list.reach, 0)
        series = _series(history.until(origin), first, origin + horizon)
        running = running_rows(series, self.model.lags, first=origin - first)
        if not running.any():
            return SeriesForecast.blank(horizon)
        made = among(self.model.run(series, running)[0], running)
        return SeriesForecast.on_y(made.mean, made.sd).pick(slice(-horizon, None))

    def state(self) -> State:
        return {
            "steps": self.model.series.rows,
            **nested("model", self.model.state()),
            **nested("explanation", self.explanation.state() if self.explanation else {}),
        }

    def restore(self, state: State, history: History) -> None:
        series = _series(history, 0, int(state["steps"]))
        self.model = DynamicModel.from_state(
            part("model", state), self.model.signals, self.model.settings, series
        )
        if saved := part("explanation", state):
            self.explanation = Explanation.from_state(saved, self.model.predictors[0].inputs)


def _series(history: History, start: int, stop: int) -> Series:
    y = history.y[start:stop]
    return Series.of(np.append(y, np.full(stop - start - len(y), np.nan)), history.inputs(start, stop))
