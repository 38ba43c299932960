"""The two interfaces of every method: a learner takes rows, and a predictor is what it concludes."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from prequential_cli.arrays import Floats
from prequential_cli.core.forecast import Forecast
from prequential_cli.core.inputs import Input
from prequential_cli.core.rows import Rows, RowStore
from prequential_cli.core.shapes import Product
from prequential_cli.core.state import State
from prequential_cli.errors import InputError

LARGEST_BATCH = 4096
MAX_INPUTS = 1000
MAX_MAGNITUDE = 1e100
INTERCEPT = "intercept"


class Term(NamedTuple):
    """A term of a model, in the user's names and units, with the probability that it belongs there."""

    name: str
    coefficient: float
    inclusion: float


class Predictor(ABC):
    """A fixed model. Nothing that it does involves a search. Only `predict` must be defined."""

    @property
    def link(self) -> str:
        """The scale on which effects add up best: identity, log or logit."""
        return "identity"

    @abstractmethod
    def predict(self, x: Floats) -> Forecast:
        """A forecast for each row of `x`, which has a column for each input."""

    def mean(self, x: Floats) -> Floats:
        """The forecasts' means alone, which may be quicker."""
        return self.predict(x).mean

    def terms(self) -> list[Term]:
        """The intercept and then its terms, most probable first; none unless they are exactly the model."""
        return []

    def draws(self, x: Floats, count: int) -> Floats | None:
        """Posterior draws of the mean, of shape (count, rows). Every call draws the same functions."""
        return None

    def inclusion(self) -> Floats | None:
        """For each input, the probability that it matters at all."""
        return None

    def shapes(self) -> list[Product]:
        """Terms that the model found useful, most probable first, as hints for its formula."""
        return []

    def state(self) -> State | None:
        """What `from_state` needs. With None, a saved model learns its rows again when it is opened."""
        return None

    @classmethod
    def from_state(cls, state: State, inputs: list[Input]) -> Self:
        raise NotImplementedError(f"{cls.__name__} keeps no state.")


class Learner(Predictor):
    """Learns rows in order, and can predict at any point.

    How the rows are cut into calls of `learn` never matters. A subclass need define only `predict`, from the
    rows in `learned`. Unlike a plain predictor's, it may first catch up with those rows.

    Parameters
    ----------
    inputs : list of Input
        The columns of x.

    Examples
    --------
    >>> from prequential_cli.core.forecast import StudentT
    >>> class Average(Learner):
    ...     def predict(self, x):
    ...         y = self.learned.y
    ...         return StudentT(np.full(len(x), y.mean()), np.full(len(x), y.std()))
    >>> learner = Average([Input("x")])
    >>> learner.learn([[0.0], [1.0]], [3.0, 5.0])
    >>> learner.conclude().mean(np.array([[2.0]]))
    array([4.])
    """

    takes_missing_inputs: bool = False
    takes_weights: bool = False

    def __init__(self, inputs: Sequence[Input]) -> None:
        if len(inputs) > MAX_INPUTS:
            raise InputError(f"a model takes up to {MAX_INPUTS} inputs, not {len(inputs)}.")
        self.inputs = list(inputs)
        self._store = RowStore()

    @property
    def rows(self) -> int:
        """How many have been learned."""
        return self._store.count

    @property
    def learned(self) -> Rows:
        """Every row so far, in order."""
        return self._store.rows()

    def learn(self, x: ArrayLike, y: ArrayLike, weights: ArrayLike | None = None) -> None:
        """Take more rows. If any is refused, none is learned."""
        self._store.append(self.checked(x, y, weights))

    def reserve(self, rows: Rows) -> None:
        """Make room for all these rows, so that learning them batch by batch copies each only once."""
        self._store.reserve(len(rows.y), rows)

    def conclude(self) -> Predictor:
        """The best predictor from all the rows so far. It may search, but changes no later prediction."""
        return self

    def inclusion_by_name(self) -> dict[str, float]:
        """The present inclusion probabilities, under names that last from one batch to the next."""
        return {term.name: term.inclusion for term in self.terms()[1:]}

    def batch_size(self, rows: int) -> int:
        """Of the batch that follows `rows` rows: 1 up to row 64, and then 1/64 to 1/32 of the rows."""
        return min(1 << max(rows.bit_length() - 6, 0), LARGEST_BATCH)

    def batches(self, start: int, stop: int) -> Iterator[slice]:
        """The whole batches from the row `start`, where one begins, that end by the row `stop`."""
        while (end := start + self.batch_size(start)) <= stop:
            yield slice(start, end)
            start = end

    def checked(self, x: ArrayLike, y: ArrayLike, weights: ArrayLike | None = None) -> Rows:
        """The rows as arrays, or an error that names what this learner cannot take."""
        x = np.asarray(x, dtype=float)
        y = np.asarray(y, dtype=float)
        if x.shape != (len(y), len(self.inputs)):
            raise InputError(f"expected {len(y)} rows of {len(self.inputs)} inputs, not the shape {x.shape}.")
        is_bad = (x > MAX_MAGNITUDE) | (x < -MAX_MAGNITUDE)
        if not self.takes_missing_inputs:
            is_bad |= np.isnan(x)
        if is_bad.any():
            _refuse_value(f"the input '{self.inputs[is_bad.any(axis=0).argmax()].name}'")
        if not (np.abs(y) <= MAX_MAGNITUDE).all():
            _refuse_value("the target")
        weights = np.ones(len(y)) if weights is None else np.asarray(weights, dtype=float)
        if weights.shape != (len(y),) or not ((weights >= 0) & (weights <= MAX_MAGNITUDE)).all():
            raise InputError("there must be one weight for each row, finite and not negative.")
        if not self.takes_weights and (weights != 1).any():
            raise InputError("this method takes no row weights; the adaptive method does.")
        return Rows(x, y, weights)

    def require_rows(self) -> None:
        if not self.rows:
            raise InputError("the model has learned no rows.")


def _refuse_value(name: str) -> None:
    raise InputError(f"{name} has a value that is not finite, or is beyond {MAX_MAGNITUDE:g}.")
