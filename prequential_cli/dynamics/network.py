"""A linear model plus a few tanh units, fitted to the errors of its own free runs.

Its weights are one vector: the linear part, then each unit's weights, then the units' amplitudes. Its
regressors are standardised, and end with a column of ones.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
from scipy.linalg import lapack

from prequential_cli.arrays import Floats
from prequential_cli.dynamics.runs import Runs
from prequential_cli.numerics.compiled import leaf_kernel

_ITERATIONS = 20
_SETTLED = 3e-3  # a smaller fall of the log variance ends the descent
_LINEAR_PRECISION = 0.5
_NO_JACOBIAN = np.empty((0, 0))


class Family(NamedTuple):
    """A size of network, the precisions of its Gaussian priors, and the run lengths it is fitted to in turn.

    The error of long runs has many local minima, which a fit to short runs leads past.
    """

    units: int
    horizons: tuple[int, ...]
    weight_precision: float = 1.0
    amplitude_precision: float = 1.0


class Step(NamedTuple):
    """The working space of one step of a run."""

    row: Floats
    activations: Floats  # of the units
    feedback: Floats  # the derivative by each output lag

    @classmethod
    def of(cls, weights: Floats, width: int, output_lags: int) -> Self:
        return cls(np.ones(width), np.empty(_unit_count(weights, width)), np.empty(output_lags))


def fit_network(runs: Runs, family: Family, *, seed: int) -> Floats:
    """Weights of greatest posterior density, from the least-squares linear model and silent random units."""
    width, units = runs.regressors.shape[1], family.units
    directions = np.random.default_rng(seed).standard_normal((units, width))
    directions[:, :-1] /= np.maximum((directions[:, :-1] @ runs.regressors[:, :-1].T).std(axis=1), 0.1)[
        :, None
    ]
    linear = np.linalg.lstsq(runs.regressors, runs.output, rcond=1e-7)[0]
    weights = np.concatenate([linear, directions.ravel(), np.zeros(units)])
    precisions = np.repeat(
        [_LINEAR_PRECISION, family.weight_precision, family.amplitude_precision],
        [width, units * width, units],
    )
    for horizon in family.horizons:
        with np.errstate(all="ignore"):  # a trial step may diverge, and is then turned down
            weights = _descend(weights, runs.cut(horizon, phase=seed * horizon // 5), precisions)
    return weights


def network_errors(weights: Floats, runs: Runs, jacobian: Floats = _NO_JACOBIAN) -> Floats:
    """The errors of the free runs. A `jacobian` that has rows is filled with the predictions' derivatives."""
    rows, width = runs.regressors.shape
    errors, step = np.empty(rows), Step.of(weights, width, runs.output_lags)
    _fill_errors(weights, runs, step, errors, jacobian)
    return errors


def weighted_sum(networks: Sequence[Floats], shares: Floats, width: int) -> Floats:
    """One network that holds the units of all."""
    linear, directions, amplitudes = np.zeros(width), [], []
    for weights, share in zip(networks, shares, strict=True):
        if share:
            end = width * (1 + _unit_count(weights, width))
            linear += share * weights[:width]
            directions.append(weights[width:end])
            amplitudes.append(share * weights[end:])
    return np.concatenate([linear, *directions, *amplitudes])


def _descend(weights: Floats, runs: Runs, precisions: Floats) -> Floats:
    """Levenberg and Marquardt's method, with the noise variance estimated as it goes."""
    rows, damping = len(runs.output), 1e-3
    jacobian = np.empty((rows, len(weights)))

    def cost(errors: Floats, weights: Floats) -> float:
        return float(np.log(errors @ errors / rows + 1e-12) + precisions @ weights**2 / rows)

    for iteration in range(_ITERATIONS):
        errors = network_errors(weights, runs, jacobian)
        before, ridges = cost(errors, weights), precisions * (errors @ errors / rows + 1e-12)
        curvature, slope = jacobian.T @ jacobian, errors @ jacobian - ridges * weights
        diagonal = curvature.diagonal() + ridges
        for _ in range(12):
            curvature.flat[:: len(weights) + 1] = diagonal + damping * diagonal.sum() / len(weights)
            trial = weights + lapack.dposv(curvature.T, slope, lower=True)[1]
            if (after := cost(network_errors(trial, runs), trial)) < before:
                break
            damping *= 5
        else:
            break
        weights, damping = trial, damping / 5
        if before - after < _SETTLED and iteration > 3:
            break
    return weights


def _unit_count(weights: Floats, width: int) -> int:
    return len(weights) // (width + 1)


@leaf_kernel
def network_at(weights: Floats, step: Step) -> float:
    """The prediction from `step.row`. It leaves the units' activations in `step`."""
    row, activations, _ = step
    width, units = len(row), len(activations)
    value = _dot(weights, row)
    for unit in range(units):
        drive = _dot(weights[(unit + 1) * width :], row)
        activations[unit] = 1.0 - 2.0 / (1.0 + math.exp(2.0 * drive))  # quicker than math.tanh
        value += weights[(units + 1) * width + unit] * activations[unit]
    return value


@leaf_kernel
def _dot(weights: Floats, row: Floats) -> float:
    total = 0.0
    for column in range(len(row) - 1, -1, -1):  # the latest output last: the rest need not wait for it
        total += weights[np.uint64(column)] * row[np.uint64(column)]
    return total


@leaf_kernel
def _fill_errors(weights: Floats, runs: Runs, step: Step, errors: Floats, jacobian: Floats) -> None:
    age = 0
    for t in range(len(errors)):
        age = 0 if runs.restarts[t] else age + 1
        fed_back = min(age, runs.output_lags)
        for column in range(len(step.row)):
            step.row[column] = runs.regressors[t, column] - (
                errors[t - 1 - column] if column < fed_back else 0.0
            )
        errors[t] = runs.output[t] - network_at(weights, step)
        if len(jacobian):
            now = jacobian[t]
            _differentiate(weights, step, now)
            for lag in range(fed_back):
                _add_multiple(now, step.feedback[lag], jacobian[t - 1 - lag])


@leaf_kernel
def _differentiate(weights: Floats, step: Step, by_weight: Floats) -> None:
    """One step's derivatives by its output lags, into `step`, and by the weights with the row held fixed."""
    row, activations, by_lag = step
    width, units = len(row), len(activations)
    for weight in range(len(by_weight)):
        by_weight[weight] = 0.0
    for lag in range(len(by_lag)):
        by_lag[lag] = weights[lag]
    _add_multiple(by_weight[:width], 1.0, row)
    for unit in range(units):
        first, amplitude = (unit + 1) * width, (units + 1) * width + unit
        slope = weights[amplitude] * (1.0 - activations[unit] ** 2)
        by_weight[amplitude] = activations[unit]
        _add_multiple(by_weight[first : first + width], slope, row)
        _add_multiple(by_lag, slope, weights[first:])


@leaf_kernel
def _add_multiple(total: Floats, factor: float, values: Floats) -> None:
    for index in range(len(total)):
        total[index] += factor * values[index]
