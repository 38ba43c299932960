"""Free runs of a small network, with the derivatives that fitting them needs.

A network's outputs are linear in its *activations*: its features, some products of them, and some tanh units.
Its weights are one vector: each output's coefficients, then each unit's weights on the features.
"""

import math
from typing import NamedTuple

import numpy as np

from prequential_cli.arrays import Floats, Ints
from prequential_cli.dynamics.runs import Runs
from prequential_cli.numerics.compiled import leaf_kernel
from prequential_cli.numerics.vectors import add_multiple


class Wiring(NamedTuple):
    """All of a network but its weights. A feature is a linear function of the lagged signals."""

    fed_outputs: Ints  # for each regressor that is a past output, which output it is
    fed_lags: Ints  # and its lag
    fed_features: Floats  # and what it adds to each feature
    products: Ints  # three features in each row; the constant fills the place of a missing factor
    units: int
    carry: float  # the share of the last output that is added to the next: 1 for an integrator
    step_sizes: Floats  # the unit in which the rest of each output is given

    @property
    def width(self) -> int:
        return self.fed_features.shape[1]

    @property
    def activations(self) -> int:
        return self.width + len(self.products) + self.units


class Derivatives(NamedTuple):
    """Of each row's prediction of each output, which make up the first two axes."""

    by_weight: Floats  # through the whole run
    by_feature: Floats  # in that step alone

    @classmethod
    def blank(cls, rows: int, wiring: Wiring, weights: Floats) -> "Derivatives":
        shape = rows, len(wiring.step_sizes)
        return cls(np.empty((*shape, len(weights))), np.empty((*shape, wiring.width)))


_NONE = Derivatives(np.empty((0, 0, 0)), np.empty((0, 0, 0)))


def run_errors(wiring: Wiring, weights: Floats, runs: Runs, derivatives: Derivatives = _NONE) -> Floats:
    """The measured outputs less those of the free runs. Any `derivatives` are filled in."""
    errors = np.empty(runs.targets.shape)
    _fill_errors(wiring, weights, runs, np.empty(wiring.activations), errors, derivatives)
    return errors


@leaf_kernel
def _fill_errors(
    wiring: Wiring, weights: Floats, runs: Runs, active: Floats, errors: Floats, derivatives: Derivatives
) -> None:
    """A run's own past outputs are the measured ones less its errors, so those are what is fed back."""
    rows, outputs = errors.shape
    features = active[: runs.features.shape[1]]
    age = 0
    for t in range(rows):
        age = 0 if runs.restarts[t] else age + 1
        for column in range(len(features)):
            features[column] = runs.features[t, column]
        for fed, lag in enumerate(wiring.fed_lags):
            if lag <= age:
                add_multiple(features, -errors[t - lag, wiring.fed_outputs[fed]], wiring.fed_features[fed])
        _activate(wiring, weights[outputs * len(active) :], active)
        for output in range(outputs):
            step = wiring.step_sizes[output] * _dot(weights[output * len(active) :], active)
            carried = wiring.carry * errors[t - 1, output] if age and wiring.carry else 0.0
            errors[t, output] = runs.targets[t, output] - step + carried
            if len(derivatives.by_weight):
                by_weight = derivatives.by_weight[t, output]
                by_feature = derivatives.by_feature[t, output]
                _differentiate(wiring, weights, active, output, by_weight, by_feature)
                for fed, lag in enumerate(wiring.fed_lags):
                    if lag <= age:
                        source = wiring.fed_outputs[fed]
                        slope = _dot(wiring.fed_features[fed], by_feature)
                        slope += wiring.carry * (lag == 1 and source == output)
                        add_multiple(by_weight, slope, derivatives.by_weight[t - lag, source])


@leaf_kernel
def _activate(wiring: Wiring, unit_weights: Floats, active: Floats) -> None:
    """Fill in the products and the units, from the features at the start of `active`."""
    width = wiring.fed_features.shape[1]
    products = wiring.products
    for at in range(len(products)):
        active[width + at] = active[products[at, 0]] * active[products[at, 1]] * active[products[at, 2]]
    for unit in range(wiring.units):
        drive = _dot(unit_weights[unit * width :], active[:width])
        active[width + len(products) + unit] = 1.0 - 2.0 / (1.0 + math.exp(2.0 * drive))  # quicker than tanh


@leaf_kernel
def _differentiate(
    wiring: Wiring, weights: Floats, active: Floats, output: int, by_weight: Floats, by_feature: Floats
) -> None:
    """One step's derivatives, with the past held fixed."""
    width = len(by_feature)
    products = wiring.products
    size = wiring.step_sizes[output]
    own = weights[output * len(active) :]
    for weight in range(len(by_weight)):
        by_weight[weight] = 0.0
    add_multiple(by_weight[output * len(active) :][: len(active)], size, active)
    for feature in range(width):
        by_feature[feature] = size * own[feature]
    for at in range(len(products)):
        for place in range(3):
            others = active[products[at, place - 1]] * active[products[at, place - 2]]
            by_feature[products[at, place]] += size * own[width + at] * others
    for unit in range(wiring.units):
        at = width + len(products) + unit
        first = len(wiring.step_sizes) * len(active) + unit * width
        slope = size * own[at] * (1.0 - active[at] ** 2)
        add_multiple(by_weight[first : first + width], slope, active)
        add_multiple(by_feature, slope, weights[first:])


@leaf_kernel
def _dot(weights: Floats, values: Floats) -> float:
    total = 0.0
    for index in range(np.uint64(len(values))):
        total += weights[index] * values[index]
    return total
