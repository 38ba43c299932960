"""Any scikit-learn regressor, or a plain function, as a learner. It is fitted afresh to all the rows."""

import inspect
import pickle
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from prequential_cli.arrays import Floats
from prequential_cli.core.forecast import StudentT
from prequential_cli.core.inputs import Input
from prequential_cli.core.learner import Learner, Predictor
from prequential_cli.errors import InputError


class Template(NamedTuple):
    """An unfitted regressor. Unpickling it is several times quicker than cloning it at every step."""

    pickled: bytes
    unset_seeds: tuple[str, ...]

    @classmethod
    def of(cls, regressor: Any) -> Self:
        import cloudpickle
        from sklearn.base import clone

        fresh = clone(regressor, safe=False)
        parameters = fresh.get_params() if hasattr(fresh, "get_params") else {}
        unset = (
            name for name, value in parameters.items() if name.endswith("random_state") and value is None
        )
        return cls(cloudpickle.dumps(fresh), tuple(unset))

    def fresh(self, stream: Sequence[int]) -> Any:
        """A copy, in which a `random_state` left unset follows the numbers of `stream`."""
        regressor = pickle.loads(self.pickled)
        if self.unset_seeds:
            seed = int(np.random.SeedSequence(stream).generate_state(1)[0])
            regressor.set_params(**dict.fromkeys(self.unset_seeds, seed))
        return regressor


@dataclass(frozen=True)
class PointPredictor(Predictor):
    """Gives means alone: its forecasts have no SD, and so no interval."""

    function: Callable[[Floats], ArrayLike]

    def mean(self, x: Floats) -> Floats:
        return np.asarray(self.function(x), dtype=float).ravel()

    def predict(self, x: Floats) -> StudentT:
        return StudentT(self.mean(x), np.full(len(x), np.nan))


@dataclass(frozen=True)
class _NormalPredictor(Predictor):
    """Of a regressor whose `predict` takes `return_std`."""

    regressor: Any

    def mean(self, x: Floats) -> Floats:
        return np.ravel(self.regressor.predict(x))

    def predict(self, x: Floats) -> StudentT:
        mean, sd = self.regressor.predict(x, return_std=True)
        return StudentT(np.ravel(mean), np.ravel(sd))


@cache
def _gives_sd(regressor_class: Any) -> bool:
    return "return_std" in inspect.signature(regressor_class.predict).parameters


class RegressorLearner(Learner):
    """A regressor with `fit` and `predict`.

    Parameters
    ----------
    regressor : estimator or Template
    key : sequence of int
        With the number of rows, it seeds a `random_state` that is left unset.

    Examples
    --------
    >>> from sklearn.linear_model import LinearRegression
    >>> learner = RegressorLearner([Input("x")], regressor=LinearRegression())
    >>> learner.learn([[0.0], [1.0]], [1.0, 3.0])
    >>> learner.conclude().mean(np.array([[2.0]])).round(6)
    array([5.])
    """

    def __init__(self, inputs: Sequence[Input], *, regressor: Any, key: Sequence[int] = (0,)) -> None:
        super().__init__(inputs)
        self.template = regressor if isinstance(regressor, Template) else Template.of(regressor)
        self.key = key

    def predict(self, x: Floats) -> Any:
        return self.conclude().predict(x)

    def conclude(self) -> Predictor:
        from sklearn.exceptions import ConvergenceWarning

        self.require_rows()
        regressor = self.template.fresh([*self.key, self.rows])
        x, y, _ = self.learned
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # the rule at five points
            regressor.fit(x.copy(), y.copy())
        return (
            _NormalPredictor(regressor) if _gives_sd(type(regressor)) else PointPredictor(regressor.predict)
        )


class GaussianProcess(RegressorLearner):
    """An RBF kernel plus white noise, fitted from a length scale for each input that suits its `domain`."""

    def __init__(self, inputs: Sequence[Input], *, domain: ArrayLike | None = None) -> None:
        from sklearn.gaussian_process import GaussianProcessRegressor
        from sklearn.gaussian_process.kernels import RBF, ConstantKernel, WhiteKernel

        spans = np.ptp(np.reshape([] if domain is None else domain, (-1, 2)), axis=1)
        if len(spans) != len(inputs) or not (spans > 0).all():
            raise InputError("the Gaussian process needs the domain of each input.")
        smooth = RBF(spans / 10, np.outer(spans, [1 / 200, 100]))
        kernel = ConstantKernel() * smooth + WhiteKernel(0.1, (1e-8, 10))
        super().__init__(inputs, regressor=GaussianProcessRegressor(kernel, normalize_y=True))


class FunctionLearner(Learner):
    """A `function(x, y, new_x)` that returns predictions. With one input, x and new_x are vectors."""

    def __init__(self, inputs: Sequence[Input], *, function: Callable[..., ArrayLike]) -> None:
        super().__init__(inputs)
        self.function = function

    def predict(self, x: Floats) -> Any:
        return self.conclude().predict(x)

    def conclude(self) -> PointPredictor:
        x, y, _ = self.learned
        columns = 0 if len(self.inputs) == 1 else slice(None)
        # It gets copies, so that it cannot alter the rows.
        return PointPredictor(
            lambda new: self.function(x[:, columns].copy(), y.copy(), new[:, columns].copy())
        )
