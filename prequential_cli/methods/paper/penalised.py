"""Comparators that fit one model of all the elements, and are told nothing of the noise."""

import warnings
from abc import abstractmethod
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from prequential_cli.arrays import Floats
from prequential_cli.core.inputs import Input
from prequential_cli.methods.paper.base import EnsembleLearner
from prequential_cli.methods.paper.predictor import Stage
from prequential_cli.methods.paper.solved import LinearFit
from prequential_cli.numerics.averaging import COLLINEAR


class Squares(NamedTuple):
    """Least-squares fits, with any leading axes."""

    coefficients: Floats
    system: Floats  # XᵀX and the ridge
    noise_variance: Floats  # NaN with no more rows than coefficients


def least_squares(gram: Floats, moment: Floats, y_square: Floats, penalty: float) -> Squares:
    """From XᵀX, Xᵀy and yᵀy, with `penalty` as a ridge on all but the intercept."""
    width = gram.shape[-1]
    system = gram.copy()
    diagonal = np.einsum("...ii->...i", system)  # a view
    diagonal[..., 1:] += penalty
    # With too few points and no penalty, the least of ridges picks the shortest of the exact fits.
    diagonal += COLLINEAR * diagonal.sum(axis=-1, keepdims=True) / width
    coefficients = np.linalg.solve(system, moment[..., None])[..., 0]
    explained = (coefficients * (2 * moment - (gram @ coefficients[..., None])[..., 0])).sum(axis=-1)
    spare_rows = gram[..., 0, 0] - width
    residual_square = np.maximum(y_square - explained, COLLINEAR * y_square)
    return Squares(coefficients, system, residual_square / np.where(spare_rows > 0, spare_rows, np.nan))


class LeastSquares(EnsembleLearner):
    """With the classical t interval, once there are three rows more than coefficients.

    Parameters
    ----------
    penalty : float
        A ridge on all but the intercept.
    """

    def __init__(self, inputs: Sequence[Input], *, penalty: float = 0.0, **settings: Any) -> None:
        super().__init__(inputs, **settings)
        self.penalty = penalty

    def _fit(self, stage: Stage) -> LinearFit:
        sums = stage.sums
        coefficients, system, variance = least_squares(sums.gram, sums.moment, sums.y_square[0], self.penalty)
        return _of_all_elements(coefficients, float(variance))._replace(
            degrees_of_freedom=sums.rows - len(coefficients),
            centre=system[0, 1:] / system[0, 0],
            covariance=variance * np.linalg.inv(system)[1:, 1:],
            centre_variance=variance / system[0, 0],
            basis_size=len(self.ensemble),
            list_size=1,
        )


class _CrossValidated(EnsembleLearner):
    """Its forecast is normal, with the cross-validated error as its variance."""

    @abstractmethod
    def _fitted(self, elements: Floats, y: Floats) -> tuple[Any, float]:
        """A linear model of scikit-learn's, and its cross-validated mean squared error."""

    def _fit(self, stage: Stage) -> LinearFit:
        from sklearn import config_context
        from sklearn.exceptions import ConvergenceWarning

        design, y = self._design_and_y(stage.sums.rows)
        if len(y) == 1:  # nothing to cross-validate on
            return _of_all_elements(np.append(y, np.zeros(len(self.ensemble))), np.nan)
        with (
            warnings.catch_warnings(action="ignore", category=ConvergenceWarning),  # the rule at five points
            config_context(assume_finite=True, skip_parameter_validation=True),  # the rows have been checked
        ):
            model, error = self._fitted(design[:, 1:], y)
        return _of_all_elements(np.append(model.intercept_, model.coef_), error)


class Ridge(_CrossValidated):
    """The method of frames, with its penalty chosen by leave-one-out error."""

    def _fitted(self, elements: Floats, y: Floats) -> tuple[Any, float]:
        from sklearn.linear_model import RidgeCV

        model = RidgeCV(alphas=np.logspace(-6, 3, 28)).fit(elements, y)
        return model, -model.best_score_


class Lasso(_CrossValidated):
    """Basis pursuit denoising, with its penalty chosen by five-fold cross-validation."""

    def _fitted(self, elements: Floats, y: Floats) -> tuple[Any, float]:
        from sklearn.linear_model import LassoCV

        model = LassoCV(cv=min(5, len(y))).fit(elements, y)
        return model, model.mse_path_.mean(axis=1).min()


def _of_all_elements(coefficients: Floats, variance: float) -> LinearFit:
    elements = len(coefficients) - 1
    return LinearFit(
        coefficients=coefficients,
        noise_variance=variance,
        degrees_of_freedom=np.inf,
        columns=np.arange(1, elements + 1),
        inclusion=(coefficients[1:] != 0).astype(float),
        centre=np.zeros(elements),
        covariance=np.zeros((elements, elements)),
        centre_variance=0.0,
    )
