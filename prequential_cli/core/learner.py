"""The prequential loop that every method for real data shares: predict a batch, then learn it.

Batches begin at fixed row counts, whatever the calls that brought the rows. So learning a file in parts
gives the same state and the same predictions as learning it whole.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol, Self

import numpy as np
from scipy.special import stdtrit

from prequential_cli.arrays import Flags, Floats
from prequential_cli.core.inputs import Input
from prequential_cli.core.linear import LinearMoments
from prequential_cli.core.records import Arrays, from_arrays, to_arrays
from prequential_cli.errors import InputError
from prequential_cli.progress import Progress, silent

WARM_UP = 5
LARGEST_BATCH = 4096
MAX_INPUTS = 1000
MAX_MAGNITUDE = 1e100
TRACK_LEVEL = 0.95
INTERCEPT = "intercept"


class Forecast(NamedTuple):
    """For each row, Student's t with this mean and SD (noise included) and `freedom` degrees of freedom."""

    mean: Floats
    sd: Floats
    freedom: float
    outside: Flags  # an input is beyond the range learned, or at a level never seen

    def interval(self, level: float) -> tuple[Floats, Floats]:
        if not 0 < level < 1:
            raise InputError(f"the level must be between 0 and 1, such as 0.95, not {level}.")
        reach = -stdtrit(self.freedom, (1 - level) / 2) * np.sqrt(1 - 2 / self.freedom) * self.sd
        return self.mean - reach, self.mean + reach


class Track(NamedTuple):
    """What was predicted for each row before it was learned, with 95% limits. NaN during warm-up."""

    prediction: Floats
    lower: Floats
    upper: Floats
    running_mean: Floats
    linear: Floats


class Term(NamedTuple):
    """A term of the averaged model, in the user's names and units."""

    name: str
    coefficient: float
    inclusion: float


class Snapshot(NamedTuple):
    """Inclusion probabilities after `rows` rows. A term that is not named had next to none."""

    rows: int
    names: list[str]
    inclusion: Floats


class Predictor(Protocol):
    """A model average at one moment."""

    @property
    def freedom(self) -> float:
        """Of the noise estimate: over 2, and infinite if the noise is known."""

    @property
    def noise_sd(self) -> float: ...

    def mean(self, x: Floats) -> Floats: ...

    def mean_and_sd(self, x: Floats) -> tuple[Floats, Floats]: ...

    def terms(self, inputs: list[Input]) -> list[Term]:
        """The intercept, then the terms that matter, most probable first."""


class Seen(NamedTuple):
    """The rows learned: a summary of the finished batches, and the unfinished batch as it came."""

    moments: LinearMoments
    low: Floats  # of each input, the unfinished batch included
    high: Floats
    pending_x: Floats
    pending_y: Floats

    @classmethod
    def nothing(cls, inputs: list[Input]) -> "Seen":
        moments = LinearMoments.empty(np.array([column.categorical for column in inputs]))
        far = np.full(len(inputs), np.inf)
        return cls(moments, far, -far, np.empty((0, len(inputs))), np.empty(0))


@dataclass(kw_only=True, eq=False)
class Learner(ABC):
    """Subclasses are dataclasses too, and their fields are their saved state.

    `x` has a row for each observation and a column for each of `inputs`, with no missing values.
    Categorical columns hold the codes that `Input.encode` gives.
    """

    inputs: list[Input]
    seen: Seen = None  # type: ignore[assignment]  # depends on `inputs`, so it is set below
    snapshots: list[Snapshot] = field(default_factory=list)

    def __post_init__(self) -> None:
        if not 1 <= len(self.inputs) <= MAX_INPUTS:
            raise InputError(f"a model takes 1 to {MAX_INPUTS} inputs, not {len(self.inputs)}.")
        self.seen = self.seen or Seen.nothing(self.inputs)

    @property
    def rows(self) -> int:
        return self.seen.moments.rows + len(self.seen.pending_y)

    def learn(self, x: Floats, y: Floats, progress: Progress = silent) -> Track:
        """Go through new rows in order, predicting each batch before learning it."""
        x, y = self._checked(x, y)
        track = np.full((len(Track._fields), len(y)), np.nan)
        for part in self._parts(len(y)):
            if self.seen.moments.rows >= WARM_UP:
                track[:, part] = self._predict_part(x[part])
            self._take_part(x[part], y[part])
            progress(part.stop, len(y))
        return Track(*track)

    def absorb(self, x: Floats, y: Floats) -> None:
        """Learn new rows with no track record or history. Quicker, and the predictor is the same."""
        x, y = self._checked(x, y)
        end, limit = self.seen.moments.rows, min(self.rows + len(y), self._mergeable_rows())
        while end + self._batch_size(end) <= limit:
            end += self._batch_size(end)
        if (merged := end - self.rows) > 0:
            self._take_part(x[:merged], y[:merged])
            x, y = x[merged:], y[merged:]
        for part in self._parts(len(y)):
            self._take_part(x[part], y[part])

    def predictor(self) -> Predictor:
        """The model average given every row learned."""
        if not self.rows:
            raise InputError("the model has learned no rows.")
        return self._final_predictor()

    def predict(self, x: Floats) -> Forecast:
        predictor, x = self.predictor(), np.clip(x, -MAX_MAGNITUDE, MAX_MAGNITUDE)
        blocks = np.array_split(x, 1 + len(x) // LARGEST_BATCH)
        mean, sd = np.concatenate([predictor.mean_and_sd(block) for block in blocks], axis=1)
        outside = np.any((x < self.seen.low) | (x > self.seen.high), axis=1)
        return Forecast(mean, sd, predictor.freedom, np.asarray(outside))

    def terms(self) -> list[Term]:
        return self.predictor().terms(self.inputs)

    def history(self) -> list[Snapshot]:
        """How terms entered and left, ending with the present."""
        earlier = [snapshot for snapshot in self.snapshots if snapshot.rows < self.rows]
        return [*earlier, self._snapshot(self.predictor(), self.rows)]

    def state(self) -> Arrays:
        """Everything needed to predict and to go on learning, as arrays that need no pickle."""
        if self.rows:
            self.predictor()  # saved too, so that a later prediction need not work it out
        return to_arrays(self)

    @classmethod
    def from_state(cls, arrays: Mapping[str, np.ndarray]) -> Self:
        try:
            return from_arrays(cls, arrays)
        except KeyError as error:
            raise InputError(f"the saved model lacks its part {error}.") from None

    @abstractmethod
    def _learn_batch(self, x: Floats, y: Floats) -> None:
        """Take in a finished batch, which `seen.moments` already counts."""

    @abstractmethod
    def _batch_predictor(self) -> Predictor:
        """The predictor for the next batch, from the finished batches alone."""

    @abstractmethod
    def _final_predictor(self) -> Predictor:
        """The predictor from the pending rows too. Asking for it must not change what is learned later."""

    def _batch_size(self, rows: int) -> int:
        """Of the batch that follows `rows` rows: 1 up to row 64, and then 1/64 to 1/32 of the rows."""
        return min(1 << max(rows.bit_length() - 6, 0), LARGEST_BATCH)

    def _mergeable_rows(self) -> int:
        """Up to this row, learning several batches as one gives the same predictor."""
        return 0

    def _snapshot(self, predictor: Predictor, rows: int) -> Snapshot:
        terms = predictor.terms(self.inputs)[1:]
        return Snapshot(rows, [term.name for term in terms], np.array([term.inclusion for term in terms]))

    def _checked(self, x: Floats, y: Floats) -> tuple[Floats, Floats]:
        x, y = np.ascontiguousarray(x, dtype=float), np.asarray(y, dtype=float)
        if x.shape != (len(y), len(self.inputs)):
            raise InputError(f"expected {len(y)} rows of {len(self.inputs)} inputs, not the shape {x.shape}.")
        names = [*(f"the input '{column.name}'" for column in self.inputs), "the target"]
        for name, values in zip(names, [*x.T, y], strict=True):
            if not (np.abs(values) <= MAX_MAGNITUDE).all():
                raise InputError(f"{name} has a value that is not finite, or is beyond {MAX_MAGNITUDE:g}.")
        return x, y

    def _parts(self, count: int) -> Iterator[slice]:
        """Cut new rows where batches end. Each part must be taken before the next is asked for."""
        start = 0
        while start < count:
            room = self._batch_size(self.seen.moments.rows) - len(self.seen.pending_y)
            yield slice(start, min(start + room, count))
            start += room

    def _predict_part(self, x: Floats) -> Floats:
        moments, predictor = self.seen.moments, self._batch_predictor()
        if not self.snapshots or moments.rows >= 1.25 * self.snapshots[-1].rows:
            self.snapshots.append(self._snapshot(predictor, moments.rows))
        # BLAS rounds by shape and position, so a part is predicted at its place in a batch of full size.
        place = slice(len(self.seen.pending_y), len(self.seen.pending_y) + len(x))
        batch = np.tile(x[0], (self._batch_size(moments.rows), 1))
        batch[place] = x
        forecast = Forecast(*predictor.mean_and_sd(batch), predictor.freedom, np.zeros(len(batch), bool))
        baselines = np.full(len(batch), moments.mean), moments.predict(batch)
        return np.array([forecast.mean, *forecast.interval(TRACK_LEVEL), *baselines])[:, place]

    def _take_part(self, x: Floats, y: Floats) -> None:
        moments, low, high, pending_x, pending_y = self.seen
        low, high = np.minimum(low, x.min(axis=0)), np.maximum(high, x.max(axis=0))
        x, y = np.concatenate([pending_x, x]), np.concatenate([pending_y, y])
        if len(y) < self._batch_size(moments.rows):
            self.seen = Seen(moments, low, high, x, y)
        else:
            self.seen = Seen(moments.including(x, y), low, high, x[:0], y[:0])
            self._learn_batch(x, y)
