"""Predictors whose truth is known, so that an explanation can be checked apart from any learning."""

import numpy as np

from prequential_cli.core.forecast import StudentT
from prequential_cli.core.inputs import Input
from prequential_cli.core.learner import Predictor
from prequential_cli.explanation.explain import explain


class Known(Predictor):
    """A user's predictor: it has only `predict`, and perhaps a link."""

    def __init__(self, function, *, noise=0.1, link="identity"):
        self.function, self.noise, self._link = function, noise, link

    @property
    def link(self):
        return self._link

    def predict(self, x):
        return StudentT(self.function(*x.T) + np.zeros(len(x)), np.full(len(x), self.noise))


class LeastSquares(Predictor):
    """The exact posterior of a linear model under a flat prior, with noise SD 1."""

    def __init__(self, x, y):
        design = np.column_stack([np.ones(len(x)), x])
        self.covariance = np.linalg.inv(design.T @ design)
        self.coefficients = self.covariance @ design.T @ y

    def predict(self, x):
        return StudentT(self.coefficients[0] + x @ self.coefficients[1:], np.ones(len(x)))

    def draws(self, x, count):
        drawn = np.random.default_rng(0).multivariate_normal(self.coefficients, self.covariance, count)
        return drawn[:, :1] + drawn[:, 1:] @ x.T


def numbers(count):
    return [Input(name) for name in "abcdefgh"[:count]]


def explained(function, x, inputs=None, *, terms=None, weights=None, **options):
    return explain(Known(function, **options), inputs or numbers(x.shape[1]), x, weights, terms=terms)


def by_input(explanation):
    return {effect.input: effect for effect in explanation.effects}


def coefficients(explanation):
    return {term.name: term.coefficient for term in explanation.formula.named_terms()}


def correlated(rng, rows, count, correlation):
    shared = rng.normal(size=(rows, 1))
    return correlation**0.5 * shared + (1 - correlation) ** 0.5 * rng.normal(size=(rows, count))
