"""Methods that are told nothing of the noise: the adaptive one, scikit-learn's, and users' own."""

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

from prequential_cli.arrays import Floats
from prequential_cli.studies.cells import Cell
from prequential_cli.studies.fits import Batches, Fits, Step, stepwise_coefficients, stepwise_predictions


def users_function(predict: Callable[[Floats, Floats, Floats], Floats], cell: Cell, batches: Batches) -> Fits:
    """`predict(x, y, new_x)` gets copies, so it cannot alter the run's data."""
    return stepwise_predictions(
        cell, batches, lambda step, new_x: predict(step.x.copy(), step.y.copy(), new_x)
    )


def users_regressor(regressor: Any, cell: Cell, batches: Batches) -> Fits:
    """A fresh clone at each step, on x as its one column. A `random_state` left unset follows the run."""
    from sklearn.base import clone

    def predict(step: Step, new_x: Floats) -> Floats:
        fresh, seed = (
            clone(regressor),
            int(np.random.SeedSequence([*step.key, len(step.y)]).generate_state(1)[0]),
        )
        unset = [
            name
            for name, value in fresh.get_params().items()
            if name.endswith("random_state") and value is None
        ]
        fresh.set_params(**dict.fromkeys(unset, seed))
        return _fitted(fresh, step.x[:, None].copy(), step.y.copy()).predict(new_x[:, None])

    return stepwise_predictions(cell, batches, predict)


def adaptive(cell: Cell, batches: Batches) -> Fits:
    from prequential_cli.core.inputs import Input
    from prequential_cli.methods.adaptive.learner import AdaptiveLearner

    def fit_predict(x: Floats, y: Floats, new_x: Floats) -> Floats:
        learner = AdaptiveLearner([Input("x")])
        learner.learn(x[:, None], y)
        return learner.conclude().mean(new_x[:, None])

    return users_function(fit_predict, cell, batches)


def gaussian_process(cell: Cell, batches: Batches) -> Fits:
    """An RBF kernel plus white noise, fitted from a length scale that suits the domain."""
    from sklearn.gaussian_process import GaussianProcessRegressor
    from sklearn.gaussian_process.kernels import RBF, ConstantKernel, WhiteKernel

    span = cell.target.domain[1] - cell.target.domain[0]
    kernel = ConstantKernel() * RBF(span / 10, (span / 200, span * 100)) + WhiteKernel(0.1, (1e-8, 10))
    return users_regressor(GaussianProcessRegressor(kernel, normalize_y=True), cell, batches)


def ridge(cell: Cell, batches: Batches) -> Fits:
    """The method of frames, with its penalty chosen by leave-one-out error."""
    from sklearn.linear_model import RidgeCV

    return _on_ensemble(lambda points: RidgeCV(alphas=np.logspace(-6, 3, 28)), cell, batches)


def lasso(cell: Cell, batches: Batches) -> Fits:
    """Basis pursuit denoising, with its penalty chosen by five-fold cross-validation."""
    from sklearn.linear_model import LassoCV

    return _on_ensemble(lambda points: LassoCV(cv=min(5, points)), cell, batches)


def _on_ensemble(linear_model: Callable[[int], Any], cell: Cell, batches: Batches) -> Fits:
    def fit(step: Step) -> Floats:
        if len(step.y) == 1:  # nothing to cross-validate on
            return np.append(step.y, np.zeros(cell.scorer.width - 1))
        model = _fitted(linear_model(len(step.y)), step.design[:, 1:], step.y)
        return np.append(model.intercept_, model.coef_)

    return stepwise_coefficients(cell, batches, fit)


def _fitted(regressor: Any, x: Floats, y: Floats) -> Any:
    from sklearn.exceptions import ConvergenceWarning

    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # the rule at five points
        return regressor.fit(x, y)
