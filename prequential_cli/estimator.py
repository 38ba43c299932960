"""The adaptive method as a scikit-learn regressor."""

import math
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils.validation import (
    check_array,
    check_consistent_length,
    check_is_fitted,
    column_or_1d,
    validate_data,
)

from prequential_cli.arrays import Flags, Floats
from prequential_cli.core.inputs import Input
from prequential_cli.core.learner import Forecast, Term
from prequential_cli.errors import InputError
from prequential_cli.methods.terms.learner import AdaptiveLearner


class PrequentialRegressor(RegressorMixin, BaseEstimator):
    """A Bayesian average over a list of small, readable models, with nothing to tune.

    It finds the noise level, the shape of each input's effect and low-order interactions for itself, and
    ignores units. In a data frame, columns of text or of a categorical type are categories.

    Parameters
    ----------
    half_life : float or None, default=None
        For data that drift: a row's weight halves each time this many more rows have been learned.
        By default nothing is forgotten, and the order of the rows hardly matters.

    Attributes
    ----------
    terms_ : list of (name, coefficient, inclusion)
        The intercept and the terms that matter, in the inputs' own names and units.
    noise_sd_ : float
        The estimated SD of the noise.
    learner_ : AdaptiveLearner
        What has been learned.
    n_features_in_, feature_names_in_
        As for any scikit-learn estimator.
    """

    learner_: AdaptiveLearner

    def __init__(self, *, half_life: float | None = None) -> None:
        self.half_life = half_life

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Learn the rows afresh."""
        if hasattr(self, "learner_"):
            del self.learner_
        self.partial_fit(X, y).learner_.predictor()
        return self

    def partial_fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Learn more rows. However the rows are cut into calls, the model is the one that `fit` gives."""
        fresh = not hasattr(self, "learner_")
        if y is None:
            raise InputError("PrequentialRegressor requires y to be passed, but the target y is None.")
        target = column_or_1d(check_array(y, ensure_2d=False, dtype=np.float64, input_name="y"), warn=True)
        check_consistent_length(X, target)
        if fresh:
            X = self._table(X, reset=True)
            names = getattr(self, "feature_names_in_", [f"x{j}" for j in range(self.n_features_in_)])
            inputs = [Input(str(name), flag) for name, flag in zip(names, _categorical(X), strict=True)]
            half_life = math.inf if self.half_life is None else self.half_life
            learner = AdaptiveLearner(inputs=inputs, half_life=half_life)
        else:
            X, learner = self._table(X, reset=False), self.learner_
        learner.absorb(_encoded(X, learner.inputs, learn=True), target)
        self.learner_ = learner
        return self

    def predict(self, X: ArrayLike, return_std: bool = False) -> Floats | tuple[Floats, Floats]:
        """The predictions and, if asked, the SD of a new observation about each: noise and model doubt."""
        if return_std:
            return self._forecast(X)[:2]
        x = self._inputs(X)
        return self.learner_.predictor().mean(x)

    def predict_interval(self, X: ArrayLike, level: float = 0.95) -> Floats:
        """Lower and upper limits for a new observation, as an array of shape (rows, 2)."""
        return np.column_stack(self._forecast(X).interval(level))

    def outside(self, X: ArrayLike) -> Flags:
        """Whether each row has an input beyond the range learned, or a category never seen."""
        return self._forecast(X).outside

    @property
    def terms_(self) -> list[Term]:
        check_is_fitted(self)
        return self.learner_.terms()

    @property
    def noise_sd_(self) -> float:
        check_is_fitted(self)
        return self.learner_.predictor().noise_sd

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "learner_")

    def _forecast(self, X: ArrayLike) -> Forecast:
        x = self._inputs(X)
        return self.learner_.predict(x)

    def _inputs(self, X: ArrayLike) -> Floats:
        check_is_fitted(self)
        return _encoded(self._table(X, reset=False), self.learner_.inputs, learn=False)

    def _table(self, X: Any, *, reset: bool) -> Any:
        """An array of numbers, or a data frame as it is, with its columns checked against those fitted."""
        return validate_data(self, X, reset=reset, skip_check_array=_is_frame(X), dtype=np.float64)


def _is_frame(X: Any) -> bool:
    return hasattr(X, "columns") and hasattr(X, "dtypes")


def _columns(frame: Any) -> list[Any]:
    """Of a pandas or polars data frame."""
    return [column for _, column in frame.items()] if hasattr(frame, "items") else frame.get_columns()


def _categorical(X: Any) -> list[bool]:
    if not _is_frame(X):
        return [False] * X.shape[1]
    return [
        str(column.dtype).lower().startswith(("categor", "enum"))
        or (column.to_numpy().dtype.kind in "OU" and any(isinstance(value, str) for value in column))
        for column in _columns(X)
    ]


def _encoded(X: Any, inputs: list[Input], *, learn: bool) -> Floats:
    """Numbers for the learner. Everything is checked before any new category is noted."""
    if not _is_frame(X):
        if any(column.categorical for column in inputs):
            raise InputError("the model has categorical inputs, so X must be a data frame.")
        return X
    columns, x = _columns(X), np.zeros(X.shape)
    for position, (column, known) in enumerate(zip(columns, inputs, strict=True)):
        missing = column.isna() if hasattr(column, "isna") else column.is_null()
        if missing.any():
            raise InputError(f"the input '{known.name}' has missing values (NaN); drop or fill them first.")
        if not known.categorical:
            x[:, position] = _numbers(column.to_numpy(), known.name)
    x = check_array(x, input_name="X")
    for position, (column, known) in enumerate(zip(columns, inputs, strict=True)):
        if known.categorical:
            x[:, position] = known.encode([_label(value) for value in column.to_list()], learn=learn)
    return x


def _numbers(values: np.ndarray, name: str) -> Floats:
    """Dates and durations count in seconds, whatever unit the frame stores them in."""
    if values.dtype.kind in "Mm":
        return (values - values.dtype.type(0, "s")) / np.timedelta64(1, "s")
    try:
        return values.astype(float)
    except (TypeError, ValueError) as error:
        raise InputError(f"the input '{name}' must hold numbers: {error}") from None


def _label(value: object) -> str:
    """The category 1 stays the same when a frame turns it into 1.0."""
    return str(int(value)) if isinstance(value, float) and value.is_integer() else str(value)
