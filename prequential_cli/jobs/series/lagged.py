"""The lagged adaptive model as one more member of the list, where it can earn its cost.

It takes a thousand times as long as the smoothing list. So a cheap regression on lags must first beat the
list on held-out steps, and then the model's own runs over those steps settle its weight at each horizon.
"""

from dataclasses import dataclass
from itertools import pairwise
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from prequential_cli.arrays import Floats
from prequential_cli.core.linear import LinearMoments
from prequential_cli.core.weighting import weights_from_losses
from prequential_cli.jobs.series.history import History
from prequential_cli.methods.smoothing.distribution import SeriesForecast
from prequential_cli.methods.smoothing.learner import SmoothingLearner

if TYPE_CHECKING:
    from prequential_cli.jobs.series.member import LaggedMember


@dataclass(frozen=True)
class TrialSettings:
    most_series: int = 16
    """In a file of more, the lagged model is not tried."""
    fewest_steps: int = 48
    growth: float = 1.2
    """The trial is held again each time that the series has grown by this factor."""
    held_out: float = 0.3
    most_steps: int = 4000
    """It uses only so many of the latest steps, and the seasons that repeat in them."""
    origins: int = 40
    horizon: int = 24
    """Of the runs. Later steps get the weights of the last."""
    gain: float = 0.05
    evidence: float = 3.0
    """The regression must cut the squared error by `gain`, and have this much more log likelihood."""
    power: float = 4.0
    """The two are weighted by this inverse power of their mean squared errors."""
    least_share: float = 0.05
    settling_steps: int = 12
    """So many steps into a new recording, the smoothing list is ready to take its share."""


TRIAL = TrialSettings()
NO_SHARES = np.zeros(1)


class LagRequest(NamedTuple):
    """What the user said of the lagged model. `names` are the target's and the inputs'."""

    names: tuple[str, ...] | None = None
    max_lag: int | None = None
    max_delay: int | None = None

    def empty(self, history: History) -> "LaggedMember":
        """Only now is the model imported, which takes longer than most forecasts."""
        from prequential_cli.jobs.series.member import LaggedMember

        names = self.names or ("y", *(column.name for column in history.columns))
        return LaggedMember.empty(names, self.max_lag, self.max_delay)

    def fitted(self, history: History) -> "LaggedMember | None":
        """None if too few steps in a row are known."""
        member = self.empty(history)
        return member if member.learn(history, len(history.y)) else None


def with_run(own: SeriesForecast, run: SeriesForecast, shares: Floats) -> SeriesForecast:
    return own.blended(run, shares[np.minimum(np.arange(len(own.level)), len(shares) - 1)])


def share_by_errors(own: Floats, lagged: Floats) -> Floats:
    """The lagged model's weight, from the two sums of squared errors."""
    losses = np.log(np.stack([own, lagged], axis=-1) + 1e-300)
    return weights_from_losses(losses, rate=TRIAL.power, least=TRIAL.least_share)[..., 1]


def trial_steps(steps: int) -> int:
    """How many of a series' steps its latest trial used: 0 if it is too short for one."""
    tried = 0
    while (later := max(round(TRIAL.growth * tried), TRIAL.fewest_steps)) <= steps:
        tried = later
    return tried


def trial(history: History, search: LagRequest) -> Floats:
    """The lagged model's weight at each step ahead."""
    stop = trial_steps(len(history.y))
    steps = min(stop, TRIAL.most_steps)
    y = history.y[stop - steps : stop]
    x = history.x[stop - steps : stop]
    periods = tuple(period for period in history.periods if steps == stop or 2 * period < steps)
    history = history._replace(y=y, x=x, periods=periods)
    cut = steps - round(TRIAL.held_out * steps)
    if np.count_nonzero(~np.isnan(y[:cut])) < TRIAL.fewest_steps / 2:
        return NO_SHARES
    learner = SmoothingLearner(history.columns, history.periods)
    learner.learn(x[:cut], y[:cut])
    one_step = learner.conclude().track(x[cut:], y[cut:]).mean
    if not _lags_promise_more(history, cut, y[cut:] - one_step):
        return NO_SHARES
    model = search.fitted(history.until(cut))
    if model is None:
        return NO_SHARES

    horizon = min(TRIAL.horizon, (steps - cut) // 2)
    origins = np.unique(np.linspace(cut, steps - horizon, TRIAL.origins).astype(int))
    errors = []
    for learned, origin in pairwise([cut, *origins]):
        learner.learn(x[learned:origin], y[learned:origin])
        ahead = slice(origin, origin + horizon)
        errors.append(y[ahead] - [learner.mean(x[ahead]), model.run(history, origin, horizon).mean])
    squares = np.square(errors)
    is_checked = ~np.isnan(squares).any(axis=1, keepdims=True)
    if not is_checked.any():
        return NO_SHARES
    # A step's errors are few, so they are pooled with those from half as far ahead to twice as far.
    leads = np.arange(1, horizon + 1)
    is_near = (leads[:, None] < 2 * leads) & (leads < 2 * leads[:, None])
    return share_by_errors(*np.where(is_checked, squares, 0.0).sum(axis=0) @ is_near)


def _lags_promise_more(history: History, cut: int, own_errors: Floats) -> bool:
    """Whether a linear or a quadratic regression on lags, fitted to `cut` steps, does better on the rest."""
    reach = min(cut // 12, 9)
    linear = history.lag_table(range(1, reach + 1), range(reach))
    nearest = history.lag_table([1, 2], [0, 1])
    nearest -= np.nan_to_num(nearest[:cut]).mean(axis=0)
    quadratic = np.hstack([linear, nearest * nearest[:, :1], nearest[:, 1:] ** 2])
    for table in (linear, quadratic):
        is_complete = ~np.isnan(table.sum(axis=1) + history.y)
        fitted = np.flatnonzero(is_complete[:cut])
        is_tested = is_complete[cut:] & ~np.isnan(own_errors)
        if len(fitted) <= table.shape[1] or not is_tested.any():
            continue
        moments = LinearMoments.empty(np.zeros(table.shape[1], bool)).including(
            table[fitted], history.y[fitted]
        )
        errors = (history.y[cut:] - moments.predict(table[cut:]))[is_tested]
        needed = min(1 - TRIAL.gain, np.exp(-2 * TRIAL.evidence / len(errors)))
        if errors @ errors < needed * np.sum(own_errors[is_tested] ** 2):
            return True
    return False
