"""The model of one series: the smoothing list and, where it has earned a weight, the lagged model."""

import zlib
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Self

import numpy as np
from scipy.special import ndtri

from prequential_cli.arrays import Floats
from prequential_cli.core.calibration import TRACK_LEVEL
from prequential_cli.core.state import State, nested, part
from prequential_cli.jobs.series import lagged
from prequential_cli.jobs.series.batch import Made, without_outliers
from prequential_cli.jobs.series.history import History
from prequential_cli.jobs.series.lagged import NO_SHARES, TRIAL, LagSearch, inputs_of
from prequential_cli.methods.smoothing.description import findings
from prequential_cli.methods.smoothing.distribution import SeriesForecast
from prequential_cli.methods.smoothing.learner import SmoothingLearner

if TYPE_CHECKING:
    from prequential_cli.dynamics.model import DynamicModel


@dataclass(eq=False)
class SeriesModel:
    """With no `learner` it is the model of a series that was never seen, or whose state was not kept.

    Attributes
    ----------
    digest
        Of the steps that `learner` has learned, by which a longer history is known to go on from them.
    lagged
        With no weight in `shares` it only describes the series, and is not kept up to date.
    squared_errors
        The two members' sums in the track record, which weight its next row.
    """

    learner: SmoothingLearner | None = None
    digest: int = 0
    lagged: "DynamicModel | None" = None
    shares: Floats = field(default_factory=NO_SHARES.copy)
    squared_errors: Floats = field(default_factory=lambda: np.zeros(2))

    @property
    def is_floored(self) -> bool:
        return bool(self.learner and self.learner.panel.tally.lowest[0] >= 0)

    def learner_after(self, history: History, steps: int) -> SmoothingLearner:
        """A learner of the first `steps` of `history`. It goes on from this model's own, where it can."""
        learner = SmoothingLearner(history.columns, history.periods)
        if self._leads_to(history.until(steps)) and self.learner:
            learner = SmoothingLearner.from_state(self.learner.state(), history.columns)
        learner.learn(history.x[learner.rows : steps], history.y[learner.rows : steps])
        return learner

    def learn(self, history: History, start: int, search: LagSearch | None) -> SeriesForecast | None:
        """Learn all of `history`, and give the one-step forecasts of any steps from `start` on."""
        steps = len(history.y)
        known = self.learner.rows if self.learner and self._leads_to(history.until(start)) else 0
        self.learner = self.learner_after(history, start)
        self.digest = _digest(history)
        track = self.learner.track(history.x[start:steps], history.y[start:]) if start < steps else None
        if search is None:
            return track

        is_current = known == start and self.shares.any()
        is_due = not known or lagged.trial_steps(known) != lagged.trial_steps(steps)
        if is_due:
            self.shares = lagged.trial(history, search)
        if track and self.shares.any():
            return self._with_lagged(track, history, None if is_current else search)
        if is_due or (self.shares.any() and not is_current):
            self.lagged = search.fitted(history)
        return track

    def forecast(self, history: History, learner: SmoothingLearner, horizon: int) -> SeriesForecast:
        """Of the steps after those of `history` that `learner` has learned."""
        origin = learner.rows
        own = learner.conclude().predict(history.inputs(origin, origin + horizon))
        shares = self.shares_after(origin)
        if not (self.lagged and shares.any()):
            return own
        return lagged.with_run(own, lagged.run_from(self.lagged, history, origin, horizon), shares)

    def one_step(self, history: History, learner: SmoothingLearner) -> SeriesForecast:
        """Have `learner` predict and learn the rest of `history`. The lagged model stays as it is."""
        start = learner.rows
        steps = len(history.y)
        own = learner.track(history.x[start:steps], history.y[start:])
        shares = np.where(np.arange(start, steps) < TRIAL.settling_steps, 1.0, self.shares[0])
        if not (self.lagged and shares.any()):
            return own
        first = max(start - self.lagged.lags.reach, 0)
        other = self.lagged.predict(history.y[first:], inputs_of(history, first, steps))
        return own.blended(SeriesForecast.on_y(other.mean, other.sd).pick(slice(start - first, None)), shares)

    def described(self, history: History) -> Made:
        """Of the `history` that it has learned."""
        panel = self.learner_after(history, len(history.y)).conclude().panel
        outliers = np.flatnonzero(np.isnan(without_outliers(history)) & ~np.isnan(history.y))
        return Made(history, findings(panel)[0], outliers, float(self.shares.mean()) if self.lagged else 0.0)

    def shares_after(self, steps: int) -> Floats:
        """The list knows only the recording at hand, and the lagged model all that it has learned."""
        return np.ones(1) if steps < TRIAL.settling_steps else self.shares

    def state(self) -> State:
        return {
            "digest": self.digest,
            "shares": self.shares,
            "squared_errors": self.squared_errors,
            **nested("list", self.learner.state() if self.learner else {}),
            **nested("lagged", self.lagged.state() if self.lagged else {}),
        }

    @classmethod
    def from_state(cls, state: State, history: History) -> Self:
        model = cls(
            learner=SmoothingLearner.from_state(part("list", state), history.columns),
            digest=int(state["digest"]),
            shares=state["shares"],
            squared_errors=state["squared_errors"],
        )
        if saved := part("lagged", state):
            from prequential_cli.dynamics.model import DynamicModel

            model.lagged = DynamicModel.from_state(saved)
        return model

    def _leads_to(self, history: History) -> bool:
        own = self.learner
        return bool(
            own and own.periods == history.periods and self.digest == _digest(history.until(own.rows))
        )

    def _with_lagged(self, own: SeriesForecast, history: History, search: LagSearch | None) -> SeriesForecast:
        """`own`, blended row by row by the two members' earlier errors. With a `search`, it starts afresh."""
        steps = len(history.y)
        start = first = steps - len(own.level)
        if search:
            first = max(start, TRIAL.fewest_steps // 2)
            self.lagged = search.fitted(history.until(first))
            self.squared_errors = np.zeros(2)
        if not self.lagged:
            self.lagged = search and search.fitted(history)
            return own
        track = self.lagged.update(history.y[first:], inputs_of(history, first, steps))
        mean, width = np.full((2, steps - start), np.nan)
        mean[first - start :] = track.prediction
        width[first - start :] = track.upper - track.lower

        squares = (history.y[start:] - [own.mean, mean]).T ** 2
        squares[np.isnan(squares).any(axis=1)] = 0.0
        totals = np.vstack([self.squared_errors, squares]).cumsum(axis=0)
        self.squared_errors = totals[-1]
        other = SeriesForecast.on_y(mean, width / (2 * ndtri((1 + TRACK_LEVEL) / 2)))
        return own.blended(other, lagged.share_by_errors(*totals[:-1].T))


def _digest(history: History) -> int:
    values = np.column_stack([history.y, history.x[: len(history.y)]])
    return zlib.crc32(np.nan_to_num(values, nan=np.inf).tobytes())
