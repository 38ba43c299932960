"""A linear model plus a few tanh units, fitted to the errors of its own free runs.

Its weights are one vector: the linear part, then each unit's weights, then the units' amplitudes. Its
regressors are standardised, and end with a column of ones.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from prequential_cli.arrays import Floats
from prequential_cli.compiled import inline_kernel, reordering_kernel
from prequential_cli.dynamics.runs import Runs

_ITERATIONS = 20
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


def network_errors(weights: Floats, runs: Runs) -> Floats:
    return _run_errors(weights, runs, _NO_JACOBIAN)


def weighted_sum(networks: Sequence[Floats], shares: Floats, width: int) -> Floats:
    """One network that holds the units of all."""
    linear, directions, amplitudes = np.zeros(width), [], []
    for weights, share in zip(networks, shares, strict=True):
        if share:
            end = width * (1 + len(weights) // (width + 1))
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
        errors = _run_errors(weights, runs, jacobian)
        before, ridges = cost(errors, weights), precisions * (errors @ errors / rows + 1e-12)
        curvature, slope = jacobian.T @ jacobian + np.diag(ridges), jacobian.T @ errors - ridges * weights
        brake = np.eye(len(weights)) * np.trace(curvature) / len(weights)
        for _ in range(12):
            trial = weights + lapack.dposv(curvature + damping * brake, slope)[1]
            if (after := cost(network_errors(trial, runs), trial)) < before:
                break
            damping *= 5
        else:
            break
        weights, damping = trial, damping / 5
        if before - after < 1e-4 and iteration > 3:
            break
    return weights


@inline_kernel
def unit_count(weights: Floats, width: int) -> int:
    return len(weights) // (width + 1)


@inline_kernel
def _tanh(x: float) -> float:
    return 1.0 - 2.0 / (1.0 + math.exp(2.0 * x))  # quicker than math.tanh


@reordering_kernel
def network_at(weights: Floats, row: Floats, activations: Floats) -> float:
    width, units = len(row), len(activations)
    value = 0.0
    for column in range(width):
        value += weights[column] * row[column]
    for unit in range(units):
        drive = 0.0
        for column in range(width):
            drive += weights[(unit + 1) * width + column] * row[column]
        activations[unit] = _tanh(drive)
        value += weights[(units + 1) * width + unit] * activations[unit]
    return value


@reordering_kernel
def _run_errors(weights: Floats, runs: Runs, jacobian: Floats) -> Floats:
    """The errors of the free runs. A `jacobian` that has rows is filled with the predictions' derivatives."""
    rows, width = runs.regressors.shape
    units = unit_count(weights, width)
    errors, row, activations = np.empty(rows), np.empty(width), np.empty(units)
    feedback, age = np.empty(runs.output_lags), 0
    for t in range(rows):
        age = 0 if runs.restarts[t] else age + 1
        fed_back = min(age, runs.output_lags)
        for column in range(width):
            row[column] = runs.regressors[t, column]
        for lag in range(fed_back):
            row[lag] -= errors[t - 1 - lag]
        errors[t] = runs.output[t] - network_at(weights, row, activations)
        if len(jacobian):
            _differentiate(weights, row, activations, feedback, jacobian[t])
            for lag in range(fed_back):
                now, earlier, gain = jacobian[t], jacobian[t - 1 - lag], feedback[lag]
                for weight in range(len(now)):
                    now[weight] += gain * earlier[weight]
    return errors


@inline_kernel
def _differentiate(
    weights: Floats, row: Floats, activations: Floats, by_lag: Floats, by_weight: Floats
) -> None:
    """One step's derivatives with respect to its output lags, and to the weights with the row held fixed."""
    width, units = len(row), len(activations)
    for column in range(width):
        by_weight[column] = row[column]
    for lag in range(len(by_lag)):
        by_lag[lag] = weights[lag]
    for unit in range(units):
        first, amplitude = (unit + 1) * width, (units + 1) * width + unit
        slope = weights[amplitude] * (1.0 - activations[unit] ** 2)
        by_weight[amplitude] = activations[unit]
        for column in range(width):
            by_weight[first + column] = slope * row[column]
        for lag in range(len(by_lag)):
            by_lag[lag] += slope * weights[first + lag]
