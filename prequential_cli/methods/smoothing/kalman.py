"""Kalman filters for all the members at once. The members are the last axis, and the inner loop.

A state is the level, the slope, two autoregressive terms, and then coefficients that move as random walks.
The covariance and the gains do not depend on y, so they are worked out once for any number of series.
"""

from typing import NamedTuple

import numpy as np

from prequential_cli.arrays import Flags, Floats, Ints
from prequential_cli.numerics.compiled import kernel, leaf_kernel

LEVEL, SLOPE, SWING, SWING_AHEAD = range(4)
MOVING = 4
"""How many entries of the state the transition changes."""

ABSOLUTE, SQUARED, RECENT_SQUARED, RUN = range(4)
"""The discounted sums of each member's errors: standardised one-step ones, and those of runs."""
SUMS = 4


class System(NamedTuple):
    """The members' fixed numbers."""

    damping: Floats
    cosine: Floats  # the autoregressive terms turn by this and `sine`, which include their fading
    sine: Floats
    shocks: Floats  # (states, members): the variance added at each step
    detail_shocks: Floats  # (long seasons, members): that added to an independent index at each visit
    is_averaged: Floats  # (long seasons, members): 1 where that index follows y itself, and otherwise 0
    noise: Floats


class Steps(NamedTuple):
    """What y is made of at each of some steps: `loadings` times the state, and the indices at `slots`."""

    loadings: Floats  # (steps, states)
    slots: Ints  # (steps, long seasons)
    is_observed: Flags
    run_steps: Ints  # how far each step is into a run, in which members predict without learning; or -1


class Gains(NamedTuple):
    state: Floats  # (steps, states, members)
    detail: Floats  # (steps, long seasons, members)
    variance: Floats  # (steps, members): of the one-step error


@leaf_kernel
def _move(state: Floats, system: System) -> None:
    """One step of the transition, on the first axis."""
    for m in range(state.shape[1]):
        state[SLOPE, m] *= system.damping[m]
        state[LEVEL, m] += state[SLOPE, m]
    for m in range(state.shape[1]):
        swing = state[SWING, m]
        state[SWING, m] = system.cosine[m] * swing + system.sine[m] * state[SWING_AHEAD, m]
        state[SWING_AHEAD, m] = system.cosine[m] * state[SWING_AHEAD, m] - system.sine[m] * swing


@leaf_kernel
def _add(total: Floats, factor: float, values: Floats) -> None:
    for m in range(len(total)):
        total[m] += factor * values[m]


@leaf_kernel
def _add_product(total: Floats, sign: float, first: Floats, second: Floats) -> None:
    for m in range(len(total)):
        total[m] += sign * first[m] * second[m]


@kernel
def advance_covariance(
    system: System, steps: Steps, covariance: Floats, detail_variance: Floats, gains: Gains
) -> None:
    """Take the covariance through `steps`, and fill in `gains`, which start as zeros."""
    states, _, members = covariance.shape
    shared = np.empty((states, members))  # the covariance of each state with y
    inverse = np.empty(members)
    for t in range(len(steps.loadings)):
        for i in range(states):
            _move(covariance[i], system)
        for i in range(states):
            _move(covariance[:, i], system)
            _add(covariance[i, i], 1.0, system.shocks[i])

        shared[:] = 0.0
        variance = gains.variance[t]
        _add(variance, 1.0, system.noise)
        for i in range(states):
            if steps.loadings[t, i]:
                for j in range(states):
                    _add(shared[j], steps.loadings[t, i], covariance[i, j])
        for i in range(states):
            _add(variance, steps.loadings[t, i], shared[i])
        for k in range(steps.slots.shape[1]):
            _add(detail_variance[steps.slots[t, k]], 1.0, system.detail_shocks[k])
            _add(variance, 1.0, detail_variance[steps.slots[t, k]])
        if not steps.is_observed[t]:
            continue

        for m in range(members):
            inverse[m] = 1.0 / variance[m]
        for i in range(states):
            _add_product(gains.state[t, i], 1.0, shared[i], inverse)
            for j in range(states):
                _add_product(covariance[i, j], -1.0, gains.state[t, i], shared[j])
        for k in range(steps.slots.shape[1]):
            own = detail_variance[steps.slots[t, k]]
            for m in range(members):
                gains.detail[t, k, m] = own[m] / (own[m] + 1.0 if system.is_averaged[k, m] else variance[m])
                own[m] *= 1.0 - gains.detail[t, k, m]


class Filters(NamedTuple):
    """What each member knows of each column. A column is one series on one scale."""

    states: Floats  # (columns, states, members)
    runs: Floats  # the states at the start of the present run, moved on since
    details: Floats  # (columns, indices, members)
    sums: Floats  # (columns, SUMS, members)


class Trace(NamedTuple):
    """What the filters held just before each step. An array with no steps is not filled in."""

    predictions: Floats  # (columns, steps, members)
    sums: Floats  # (columns, steps, SUMS, members)


@leaf_kernel
def _predict(
    system: System, steps: Steps, t: int, state: Floats, details: Floats, predictions: Floats
) -> None:
    """Move `state` on to the step `t`, and fill in its `predictions`."""
    _move(state, system)
    predictions[:] = 0.0
    for i in range(len(state)):
        if steps.loadings[t, i]:
            _add(predictions, steps.loadings[t, i], state[i])
    for k in range(steps.slots.shape[1]):
        _add(predictions, 1.0, details[steps.slots[t, k]])


@kernel
def advance_filters(
    system: System,
    steps: Steps,
    gains: Gains,
    y: Floats,
    scoring: Floats,
    discounts: Floats,
    filters: Filters,
    trace: Trace,
) -> None:
    """Take each column of `filters` through its row of `y`.

    `scoring` (steps, members) standardises an error, and `discounts` (steps, SUMS) fade the sums before it.
    """
    members = len(system.noise)
    errors = np.empty(members)
    run_predictions = np.empty(members)
    for column in range(len(y)):
        state = filters.states[column]
        run = filters.runs[column]
        details = filters.details[column]
        sums = filters.sums[column]
        for t in range(y.shape[1]):
            if steps.run_steps[t] == 0:
                for i in range(len(state)):
                    run[i] = 0.0
                    _add(run[i], 1.0, state[i])
            _predict(system, steps, t, state, details, errors)  # `errors` holds the predictions first
            if steps.run_steps[t] >= 0:
                _predict(system, steps, t, run, details, run_predictions)
            if trace.predictions.shape[1]:
                _add(trace.predictions[column, t], 1.0, errors)
            if trace.sums.shape[1]:
                for k in range(len(sums)):
                    _add(trace.sums[column, t, k], 1.0, sums[k])
            if not steps.is_observed[t]:
                continue

            value = y[column, t]
            lasting = discounts[t, SQUARED]
            recent = discounts[t, RECENT_SQUARED]
            for m in range(members):
                errors[m] = value - errors[m]
            for m in range(members):
                size = abs(errors[m]) * scoring[t, m]
                sums[ABSOLUTE, m] = lasting * sums[ABSOLUTE, m] + size
                sums[SQUARED, m] = lasting * sums[SQUARED, m] + size * size
                sums[RECENT_SQUARED, m] = recent * sums[RECENT_SQUARED, m] + size * size
            if steps.run_steps[t] >= 0:
                for m in range(members):
                    sums[RUN, m] = lasting * sums[RUN, m] + abs(value - run_predictions[m])
            for i in range(len(state)):
                _add_product(state[i], 1.0, gains.state[t, i], errors)
            for k in range(steps.slots.shape[1]):
                own = details[steps.slots[t, k]]
                for m in range(members):
                    own[m] += gains.detail[t, k, m] * (
                        value - own[m] if system.is_averaged[k, m] else errors[m]
                    )
