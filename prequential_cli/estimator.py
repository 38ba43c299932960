"""The adaptive method as scikit-learn estimators."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import Tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import (
    check_array,
    check_consistent_length,
    check_is_fitted,
    column_or_1d,
    validate_data,
)

from prequential_cli.arrays import Flags, Floats
from prequential_cli.core.forecast import Forecast
from prequential_cli.core.inputs import Input
from prequential_cli.core.learner import Term
from prequential_cli.errors import InputError
from prequential_cli.explanation.explain import Explanation, explain
from prequential_cli.explanation.exports import Subject, export
from prequential_cli.methods.adaptive.learner import AdaptiveLearner
from prequential_cli.methods.adaptive.predictor import AdaptivePredictor
from prequential_cli.tables import frames

_FOUND_BY_SEARCH = ("effects_", "formula_", "terms_", "noise_sd_")


class _AdaptiveEstimator(BaseEstimator):
    """What the regressor and the classifier share: all but the target."""

    half_life: float | str | None
    learner_: AdaptiveLearner

    @property
    def effects_(self) -> list[dict[str, Any]]:
        return [effect.record() for effect in self._explanation().effects]

    @property
    def formula_(self) -> str:
        return self.export_formula()

    @property
    def terms_(self) -> list[Term]:
        return self._explanation().formula.named_terms()

    def export_formula(self, language: str = "text", *, terms: int | None = None) -> str:
        """A short formula that predicts much as the model does.

        Parameters
        ----------
        language : {"text", "python", "excel", "sql", "latex"}
        terms : int, optional
            The most terms that it may have. By default it has up to 30, and only those that matter.
        """
        return export(Subject(self._explanation(terms).formula), language)

    def outside(self, X: ArrayLike) -> Flags:
        """Whether each row has an input beyond the range learned, or a label never seen."""
        return self._forecast(X).outside

    def __dir__(self) -> list[str]:
        # Notebooks and debuggers read all that is listed, and must not start a search that is waiting.
        waiting = () if None in getattr(self, "_explained", ()) else _FOUND_BY_SEARCH
        return [name for name in object.__dir__(self) if name not in waiting and hasattr(self, name)]

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "learner_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _forget(self) -> None:
        for learned in ("learner_", "classes_"):
            if hasattr(self, learned):
                delattr(self, learned)

    def _learn(self, X: ArrayLike, y: Floats, weights: ArrayLike | None, *, response: str) -> None:
        check_consistent_length(X, y)
        if self.__sklearn_is_fitted__():
            table = self._table(X, reset=False)
            learner = self.learner_
        else:
            table = self._table(X, reset=True)
            learner = AdaptiveLearner(_inputs_of(table), response=response, half_life=self.half_life)
        learner.learn(_matrix(table, learner.inputs, learn=True), y, weights)
        self.learner_ = learner
        # In a list, so that the search which `partial_fit` puts off changes no attribute.
        self._concluded: list[AdaptivePredictor] = []
        self._explained: dict[int | None, Explanation] = {}

    def _predictor(self) -> AdaptivePredictor:
        check_is_fitted(self)
        if not self._concluded:
            self._concluded.append(self.learner_.conclude())
        return self._concluded[0]

    def _explanation(self, terms: int | None = None) -> Explanation:
        """`fit` makes the default one at once."""
        predictor = self._predictor()
        if terms not in self._explained:
            x, _, weights = self.learner_.learned
            self._explained[terms] = explain(predictor, self.learner_.inputs, x, weights, terms=terms)
        return self._explained[terms]

    def _forecast(self, X: ArrayLike) -> Forecast:
        return self._predictor().predict(self._x(X))

    def _mean(self, X: ArrayLike) -> Floats:
        return self._predictor().mean(self._x(X))

    def _x(self, X: ArrayLike) -> Floats:
        return _matrix(self._table(X, reset=False), self.learner_.inputs, learn=False)

    def _table(self, X: Any, *, reset: bool) -> Any:
        """An array of numbers, or a data frame as it is, with its columns checked against those fitted."""
        is_frame = frames.is_frame(X)
        X = frames.as_numbers(X)
        return validate_data(
            self, X, reset=reset, skip_check_array=is_frame, dtype=np.float64, ensure_all_finite="allow-nan"
        )

    def _target(self, y: ArrayLike, *, dtype: type | None) -> np.ndarray:
        if y is None:
            raise InputError(f"{type(self).__name__} requires y to be passed, but the target y is None.")
        return column_or_1d(check_array(y, ensure_2d=False, dtype=dtype, input_name="y"), warn=True)


class PrequentialRegressor(RegressorMixin, _AdaptiveEstimator):
    """A weighted list of models, with honest intervals and nothing to tune.

    It finds the kind of target (Gaussian, skewed, with many zeros, counts), how the noise varies, and the
    shape of each input's effect. Inputs may be missing. In a data frame, text and categories are labels.

    Parameters
    ----------
    response : {"auto", "gaussian", "positive", "count", "binary"}, default="auto"
        The model of how y varies about its mean. By default, held-out rows decide.
    half_life : float, "auto" or None, default=None
        For a process that changes, with rows in time order: a row's weight halves each time this many more
        have been learned. With "auto", the data decide what to forget. By default the order does not matter.

    Attributes
    ----------
    effects_ : list of dict
        For each input, the most important first: `input`, `importance`, `inclusion`, and either `slope`,
        `slope_lower` and `slope_upper` or, for a label, `levels`.
    formula_ : str
        A short formula that predicts much as the model does. `export_formula` gives it in other languages.
    terms_ : list of (name, coefficient, inclusion)
        The terms of `formula_`, in the inputs' own names and units.
    noise_sd_ : float
        The root mean square of the noise.
    learner_ : AdaptiveLearner
        It holds the rows learned.
    n_features_in_, feature_names_in_
        As for any scikit-learn estimator.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> X = rng.uniform(size=(200, 2))
    >>> model = PrequentialRegressor().fit(X, 4 * X[:, 0] + rng.normal(0, 0.1, 200))
    >>> model.predict([[0.5, np.nan]]).round(1)
    array([2.])
    >>> model.predict_interval([[0.5, 0.5]]).round(1)
    array([[1.8, 2.2]])
    """

    def __init__(self, *, response: str = "auto", half_life: float | str | None = None) -> None:
        self.response = response
        self.half_life = half_life

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Learn the rows afresh. A whole-number weight is the same as that many copies of the row."""
        self._forget()
        self.partial_fit(X, y, sample_weight)._explanation()
        return self

    def partial_fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Learn more rows. The model is the one that `fit` gives, and its search waits until it is used."""
        self._learn(X, self._target(y, dtype=np.float64), sample_weight, response=self.response)
        return self

    def predict(self, X: ArrayLike, return_std: bool = False) -> Floats | tuple[Floats, Floats]:
        """The mean at each row and, if asked, the SD of a new observation about it."""
        if not return_std:
            return self._mean(X)
        forecast = self._forecast(X)
        return forecast.mean, forecast.sd

    def predict_interval(self, X: ArrayLike, level: float = 0.95) -> Floats:
        """Lower and upper limits for a new observation, as an array of shape (rows, 2)."""
        return np.column_stack(self._forecast(X).interval(level))

    def predict_quantiles(self, X: ArrayLike, q: ArrayLike) -> Floats:
        """The quantiles of a new observation: of shape (rows, len(q)), or (rows,) for one number `q`."""
        return self._forecast(X).quantile(q)

    @property
    def noise_sd_(self) -> float:
        return self._predictor().findings().noise_sd


class PrequentialClassifier(ClassifierMixin, _AdaptiveEstimator):
    """`PrequentialRegressor` for a target of two classes. Its probabilities are calibrated on held-out rows.

    Parameters
    ----------
    half_life : float, "auto" or None, default=None
        As for `PrequentialRegressor`.

    Attributes
    ----------
    classes_ : array of shape (2,)
        In sorted order. Effects and terms are those on the probability of the second.

    Examples
    --------
    >>> X = np.linspace(-1, 1, 200)[:, None]
    >>> model = PrequentialClassifier().fit(X, np.where(X[:, 0] > 0, "yes", "no"))
    >>> model.predict([[-0.5], [0.5]]).tolist()
    ['no', 'yes']
    """

    classes_: np.ndarray

    def __init__(self, *, half_life: float | str | None = None) -> None:
        self.half_life = half_life

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Learn the rows afresh. A whole-number weight is the same as that many copies of the row."""
        self._forget()
        self.partial_fit(X, y, sample_weight=sample_weight)._explanation()
        return self

    def partial_fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        classes: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """Learn more rows. Give both `classes` at the first call, if its rows may lack one."""
        labels = self._target(y, dtype=None)
        check_classification_targets(labels)
        known = getattr(self, "classes_", np.unique(labels if classes is None else classes))
        if len(known) > 2:
            raise InputError(f"Only binary classification is supported, but y has {len(known)} classes.")
        if len(known) < 2:
            raise InputError("y has only one class, and two are needed.")
        if len(strangers := np.setdiff1d(labels, known)):
            raise InputError(
                f"y has the class {strangers[0]}, but the model's are {known[0]} and {known[1]}."
            )
        self._learn(X, (labels == known[1]).astype(float), sample_weight, response="binary")
        self.classes_ = known
        return self

    def predict_proba(self, X: ArrayLike) -> Floats:
        """The probability of each of `classes_`, as an array of shape (rows, 2)."""
        second = self._mean(X)
        return np.column_stack([1 - second, second])

    def predict(self, X: ArrayLike) -> np.ndarray:
        """The more probable class."""
        is_second = self._mean(X) > 0.5
        return self.classes_[is_second.astype(int)]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags


def _inputs_of(table: Any) -> list[Input]:
    if frames.is_frame(table):
        return frames.inputs_of(table)
    return [Input(f"x{column}") for column in range(table.shape[1])]


def _matrix(table: Any, inputs: list[Input], *, learn: bool) -> Floats:
    if frames.is_frame(table):
        return frames.to_matrix(table, inputs, learn=learn)
    if any(column.categorical for column in inputs):
        raise InputError("the model has categorical inputs, so X must be a data frame.")
    return table
