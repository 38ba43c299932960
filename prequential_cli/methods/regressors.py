"""Any scikit-learn regressor as a learner. It is fitted afresh to all the rows."""

import inspect
import pickle
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn import config_context
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning

from prequential_cli.arrays import Floats
from prequential_cli.core.forecast import Forecast, StudentT
from prequential_cli.core.inputs import Input
from prequential_cli.core.learner import Learner, Predictor
from prequential_cli.errors import InputError
from prequential_cli.methods.functions import PointPredictor


class Template(NamedTuple):
    """An unfitted regressor. Unpickling it is several times quicker than cloning it at every step."""

    pickled: bytes
    unset_seeds: tuple[str, ...]

    @classmethod
    def of(cls, regressor: Any) -> Self:
        import cloudpickle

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
            if self.unset_seeds == ("random_state",):
                regressor.random_state = seed  # all that set_params would do, in a tenth of the time
            else:
                regressor.set_params(**dict.fromkeys(self.unset_seeds, seed))
        return regressor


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
def _gives_sd(predict: Callable[..., Any]) -> bool:
    return "return_std" in inspect.signature(predict).parameters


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
        self._has_fitted = False

    def predict(self, x: Floats) -> Forecast:
        return self.conclude().predict(x)

    def conclude(self) -> Predictor:
        self.require_rows()
        regressor = self.template.fresh([*self.key, self.rows])
        x, y, _ = self.learned
        with (
            warnings.catch_warnings(action="ignore", category=ConvergenceWarning),  # the rule at five points
            config_context(skip_parameter_validation=self._has_fitted),  # they have not changed since
        ):
            regressor.fit(x.copy(), y.copy())
        self._has_fitted = True
        return (
            _NormalPredictor(regressor)
            if _gives_sd(type(regressor).predict)
            else PointPredictor(regressor.predict)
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
