"""What a model of format version 1 knew of rows that it did not keep, and how that goes on learning.

Such a model kept a few thousand rows at most, beside a summary of them all. For `paper` and `all-subsets` the
summary is sufficient, and simply takes in the new rows. For `adaptive` it is a posterior over fixed terms: it
leads a weighted list whose other member is today's learner, which starts from the rows that were kept.
"""

from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import compress
from typing import Any, NamedTuple, Self, cast

import numpy as np
from numpy.typing import ArrayLike

from prequential_cli.arrays import Floats
from prequential_cli.core.forecast import Forecast
from prequential_cli.core.inputs import Input
from prequential_cli.core.learner import Learner, Predictor
from prequential_cli.core.learner_list import LEAST_WEIGHT, LearnerList, PredictorList
from prequential_cli.core.ranges import Ranges
from prequential_cli.core.rows import Rows, forgetting
from prequential_cli.core.state import State, nested, part
from prequential_cli.core.weighting import weights_from_losses
from prequential_cli.methods.registry import Method
from prequential_cli.methods.terms.posterior import Posterior

HEAD_START = 10.0
"""In log score. Today's learner has seen fewer rows, so it must earn its weight on the new ones."""
LARGEST_STEP = 5.0
"""The most that one row may change that lead, so that no wild value decides it."""
HELD_OUT_EVERY = 3
"""One new row in so many decides the weights of the two conclusions."""


@dataclass(frozen=True, eq=False)
class OldPosterior(Posterior):
    """It never met a missing input. One counts as the middle of its range, with all the target's spread."""

    ranges: Ranges = field(default_factory=lambda: Ranges.of(np.empty((0, 0))))

    def mean(self, x: Floats) -> Floats:
        return super().mean(self._filled(x))

    def draws(self, x: Floats, count: int) -> Floats:
        return super().draws(self._filled(x), count)

    def predict(self, x: Floats) -> Any:
        forecast = super().predict(self._filled(x))
        sd = np.hypot(forecast.sd, self.unit * np.isnan(x).any(axis=1))
        return replace(forecast, sd=sd, outside=self.ranges.outside(x))

    def including(self, rows: Rows, half_life: float) -> Posterior:
        remembered = forgetting(rows, half_life)
        complete = remembered.pick(np.flatnonzero(~np.isnan(remembered.x).any(axis=1)))
        widened = replace(self, ranges=self.ranges.including(rows.x))
        return widened.given(complete, retained=0.5 ** (len(rows.y) / half_life))

    def state(self) -> State:
        return {**super().state(), **self.ranges.state()}

    @classmethod
    def from_state(cls, state: State, inputs: list[Input]) -> Self:
        return replace(super().from_state(state, inputs), ranges=Ranges.from_state(state))

    def _filled(self, x: Floats) -> Floats:
        scaling = self.features.scaling
        gains = np.where(scaling.gains == 0, np.inf, scaling.gains)
        return np.where(np.isnan(x), scaling.origins - scaling.offsets / gains, x)


class Carried(NamedTuple):
    """`predictor` learned the first `rows_kept` of the learner's rows, and `rows_lost` more.

    `rows_given` of the model's rows, usable or not, date from then. They can no longer be corrected.
    """

    predictor: Predictor
    rows_kept: int
    rows_lost: int
    rows_given: int

    def beside(self, learner: Learner, half_life: float) -> Learner:
        """The learner of a model that carries this, where otherwise it would be the new `learner`."""
        if not isinstance(self.predictor, OldPosterior):
            return _Continued(self, learner, cast(Any, learner).continued)
        old = _Continued(self, learner, partial(OldPosterior.including, half_life=half_life))
        return _OldAndNew(old, learner, known=self.rows_kept, half_life=half_life)

    def state(self) -> State:
        counts = {"rows_kept": self.rows_kept, "rows_lost": self.rows_lost, "rows_given": self.rows_given}
        return counts | predictor_state(self.predictor)

    @classmethod
    def from_state(cls, state: State, method: Method, inputs: list[Input]) -> Self:
        predictor = cast(Predictor, predictor_from_state(state, method, inputs))
        return cls(predictor, int(state["rows_kept"]), int(state["rows_lost"]), int(state["rows_given"]))


class _Continued(Learner):
    """The carried predictor, which passes over the rows that it knows. It takes what `like` takes."""

    def __init__(self, carried: Carried, like: Learner, step: Callable[[Any, Rows], Predictor]) -> None:
        super().__init__(like.inputs)
        self.takes_missing_inputs = like.takes_missing_inputs
        self._like = like
        self._step = step
        self._predictor = carried.predictor
        self._known = carried.rows_kept
        self._finished = 0

    def checked(self, x: ArrayLike, y: ArrayLike, weights: ArrayLike | None = None) -> Rows:
        return self._like.checked(x, y, weights)

    def batch_size(self, rows: int) -> int:
        return self._like.batch_size(rows)

    def predict(self, x: Floats) -> Forecast:
        return self._from_finished_batches().predict(x)

    def conclude(self) -> Predictor:
        return self._after(self._from_finished_batches(), slice(self._finished, self.rows))

    def _from_finished_batches(self) -> Predictor:
        for batch in self.batches(self._finished, self.rows):
            self._predictor = self._after(self._predictor, batch)
            self._finished = batch.stop
        return self._predictor

    def _after(self, predictor: Predictor, batch: slice) -> Predictor:
        rows = self.learned.pick(slice(max(batch.start, self._known), batch.stop))
        return self._step(predictor, rows) if len(rows.y) else predictor


class _OldAndNew(LearnerList):
    """Scored by their means alone: a better account of the noise must not buy a less accurate prediction."""

    def __init__(self, old: Learner, new: Learner, *, known: int, half_life: float) -> None:
        super().__init__([old, new], losses=[0, HEAD_START], half_life=half_life, warm_up=known)
        self._untaught = deepcopy(self.members)

    def conclude(self) -> Any:
        """The running learner searches too seldom to show its worth, so conclusions are tried afresh."""
        is_held_out = np.zeros(self.rows, bool)
        is_held_out[self.warm_up + 1 :: HELD_OUT_EVERY] = True
        weights = np.array([1.0, 0.0])
        if LARGEST_STEP * np.count_nonzero(is_held_out) > HEAD_START:
            old, new = (_concluded(each, self.learned.pick(~is_held_out)) for each in self._untaught)
            lead = HEAD_START + _lead(old, new, self.learned.pick(is_held_out))
            weights = weights_from_losses([0.0, lead], least=LEAST_WEIGHT)
        members = [_concluded(each, self.learned) for each in compress(self._untaught, weights)]
        return PredictorList(members, weights) if len(members) > 1 else members[0]

    def _score(self, batch: slice) -> None:
        lead = _lead(self.members[0], self.members[1], self.learned.pick(batch))
        self.losses = 0.5 ** ((batch.stop - batch.start) / self.half_life) * self.losses + [0.0, lead]


def _concluded(untaught: Learner, rows: Rows) -> Predictor:
    learner = deepcopy(untaught)
    learner.learn(*rows)
    return learner.conclude()


def _lead(old: Predictor, new: Predictor, rows: Rows) -> float:
    """By how much `old` scores better on these rows, if both had normal errors with its SD."""
    forecast = old.predict(rows.x)
    squares = [((rows.y - mean) / forecast.sd) ** 2 for mean in (forecast.mean, new.predict(rows.x).mean)]
    return float(np.nansum(np.clip((squares[1] - squares[0]) / 2, -LARGEST_STEP, LARGEST_STEP)))


def predictor_state(predictor: Predictor) -> dict[str, Any]:
    """The state of a method's own predictor, of an old posterior, or of a list of the two."""
    if isinstance(predictor, OldPosterior):
        return nested("old_posterior", predictor.state())
    if isinstance(predictor, PredictorList) and isinstance(predictor.members[0], OldPosterior):
        old, new = map(predictor_state, predictor.members)
        return old | new | {"old_weight": predictor.weights[0]}
    return nested("predictor", predictor.state() or {})


def predictor_from_state(state: State, method: Method, inputs: list[Input]) -> Predictor | None:
    """None if the predictor saved no state."""
    members: list[Predictor] = []
    if old := part("old_posterior", state):
        members.append(OldPosterior.from_state(old, inputs))
    if (new := part("predictor", state)) and method.predictor:
        members.append(method.predictor().from_state(new, inputs))
    if len(members) < 2:
        return members[0] if members else None
    return PredictorList(members, [float(state["old_weight"]), 1 - float(state["old_weight"])])
