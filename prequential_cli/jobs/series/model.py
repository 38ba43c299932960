"""The model of one series: the smoothing list and, where it has earned a weight, the lagged model."""

import zlib
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Self

import numpy as np

from prequential_cli.arrays import Floats
from prequential_cli.core.state import State, nested, part
from prequential_cli.jobs.series import lagged
from prequential_cli.jobs.series.batch import Made, without_outliers
from prequential_cli.jobs.series.history import History
from prequential_cli.jobs.series.lagged import NO_SHARES, TRIAL, LagRequest
from prequential_cli.methods.smoothing.description import findings
from prequential_cli.methods.smoothing.distribution import SeriesForecast
from prequential_cli.methods.smoothing.learner import SmoothingLearner

if TYPE_CHECKING:
    from prequential_cli.jobs.series.member import LaggedMember


@dataclass(eq=False)
class SeriesModel:
    """With no `learner` it is the model of a series that was never seen, or whose state was not kept.

    Attributes
    ----------
    digest
        Of the steps that `learner` has learned, by which a longer history is known to go on from them.
    lagged
        With no weight in `shares` it only describes the series, and is not kept up to date.
    trial_steps, shares
        The steps that the lagged model's latest trial used, and the weight that it won at each step ahead.
    squared_errors
        The two members' sums in the track record, which weight its next row.
    """

    learner: SmoothingLearner | None = None
    digest: int = 0
    lagged: "LaggedMember | None" = None
    trial_steps: int = -1
    shares: Floats = field(default_factory=NO_SHARES.copy)
    squared_errors: Floats = field(default_factory=lambda: np.zeros(2))

    def floored(self, forecast: SeriesForecast) -> SeriesForecast:
        """With no floor at 0 if the model has learned a negative value, though the rows at hand have none."""
        is_signed = self.learner is not None and self.learner.panel.tally.lowest[0] < 0
        return replace(forecast, is_floored=forecast.is_floored & (not is_signed))

    def learner_after(self, history: History, steps: int) -> SmoothingLearner:
        """A learner of the first `steps` of `history`. It goes on from this model's own, where it can."""
        learner = SmoothingLearner(history.columns, history.periods)
        if self._leads_to(history.until(steps)) and self.learner:
            learner = SmoothingLearner.from_state(self.learner.state(), history.columns)
        learner.learn(history.x[learner.rows : steps], history.y[learner.rows : steps])
        return learner

    def learn(self, history: History, start: int) -> SeriesForecast:
        """Have the list learn all of `history`, and give its one-step forecasts from the step `start` on."""
        if not self._leads_to(history.until(start)):
            self.lagged = None
            self.trial_steps = -1
            self.squared_errors = np.zeros(2)
        self.learner = self.learner_after(history, start)
        self.digest = _digest(history)
        return self.learner.track(history.x[start : len(history.y)], history.y[start:])

    def join_lagged(
        self, own: SeriesForecast, history: History, request: LagRequest, *, describes: bool
    ) -> SeriesForecast:
        """Follow `learn`, and blend its forecasts with the lagged model's by the two members' earlier errors.

        If it `describes`, there is a lagged model even when that has no weight.
        """
        steps = len(history.y)
        is_due = self.trial_steps != lagged.trial_steps(steps) or steps < TRIAL.fewest_steps
        if is_due:
            self.trial_steps = lagged.trial_steps(steps)
            self.shares = lagged.trial(history, request)
        if not self.shares.any():
            if is_due:
                self.lagged = request.fitted(history) if describes else None
            return own

        start = steps - len(own.level)
        self.lagged = self.lagged or request.empty(history)
        other = self.lagged.learn(history, start)
        if other is None:
            self.lagged = None
            return own
        squares = (history.y[start:] - [own.mean, other.mean]).T ** 2
        squares[np.isnan(squares).any(axis=1)] = 0.0
        totals = np.vstack([self.squared_errors, squares]).cumsum(axis=0)
        self.squared_errors = totals[-1]
        return own.blended(other, lagged.share_by_errors(*totals[:-1].T))

    def forecast(self, history: History, learner: SmoothingLearner, horizon: int) -> SeriesForecast:
        """Of the steps after those of `history` that `learner` has learned."""
        origin = learner.rows
        own = self.floored(learner.conclude().predict(history.inputs(origin, origin + horizon)))
        shares = np.ones(1) if origin < self._settling_steps else self.shares
        if not (self.lagged and shares.any()):
            return own
        return lagged.with_run(own, self.lagged.run(history, origin, horizon), shares)

    def one_step(self, history: History, learner: SmoothingLearner) -> SeriesForecast:
        """Have `learner` predict and learn the rest of `history`. The lagged model stays as it is."""
        start = learner.rows
        steps = len(history.y)
        own = self.floored(learner.track(history.x[start:steps], history.y[start:]))
        own = own.without(np.isnan(own.level_sd))
        shares = np.where(np.arange(start, steps) < self._settling_steps, 1.0, self.shares[0])
        if not (self.lagged and shares.any()):
            return own
        return own.blended(self.lagged.one_step(history, start), shares)

    def described(self, history: History) -> Made:
        """Of the `history` that it has learned."""
        panel = self.learner_after(history, len(history.y)).conclude().panel
        outliers = np.flatnonzero(np.isnan(without_outliers(history)) & ~np.isnan(history.y))
        return Made(history, findings(panel)[0], outliers, float(self.shares.mean()) if self.lagged else 0.0)

    @property
    def _settling_steps(self) -> int:
        """Into a new recording, for which the lagged model stands in: the list knows only that recording."""
        return TRIAL.settling_steps if self.trial_steps > 0 else 0

    def state(self) -> State:
        return {
            "digest": self.digest,
            "trial_steps": self.trial_steps,
            "shares": self.shares,
            "squared_errors": self.squared_errors,
            **nested("list", self.learner.state() if self.learner else {}),
            **nested("lagged", self.lagged.state() if self.lagged else {}),
        }

    @classmethod
    def from_state(cls, state: State, history: History, request: LagRequest) -> Self:
        model = cls(
            learner=SmoothingLearner.from_state(part("list", state), history.columns),
            digest=int(state["digest"]),
            trial_steps=int(state["trial_steps"]),
            shares=state["shares"],
            squared_errors=state["squared_errors"],
        )
        if saved := part("lagged", state):
            model.lagged = request.empty(history)
            model.lagged.restore(saved, history)
        return model

    def _leads_to(self, history: History) -> bool:
        own = self.learner
        return bool(
            own and own.periods == history.periods and self.digest == _digest(history.until(own.rows))
        )


def _digest(history: History) -> int:
    values = np.column_stack([history.y, history.x[: len(history.y)]])
    return zlib.crc32(np.nan_to_num(values, nan=np.inf).tobytes())
