"""Kalman filters for all the members at once. The members are the last axis, and the inner loop.

A state is the level, the slope, two autoregressive terms, and then coefficients that move as random walks.
The covariance and the gains do not depend on y, so they are worked out once for any number of series.
"""

from typing import NamedTuple

import numpy as np

from prequential_cli.arrays import Flags, Floats, Ints
from prequential_cli.numerics.compiled import kernel, leaf_kernel
from prequential_cli.numerics.vectors import add_multiple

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
    has_state: Flags  # (groups, states): the members are in groups of one size, by their seasons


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


class _Group(NamedTuple):
    """The members from `first` on that have the same `states`."""

    first: int
    states: Ints
    block: Floats  # their covariance, in its first rows and columns
    shared: Floats  # workspace: the covariance of each state with y


@leaf_kernel
def _move(state: Floats, system: System, members: slice) -> None:
    """One step of those members' transition, on the first axis."""
    damping = system.damping[members]
    cosine = system.cosine[members]
    sine = system.sine[members]
    for m in range(len(damping)):
        state[SLOPE, m] *= damping[m]
        state[LEVEL, m] += state[SLOPE, m]
    for m in range(len(cosine)):
        swing = state[SWING, m]
        state[SWING, m] = cosine[m] * swing + sine[m] * state[SWING_AHEAD, m]
        state[SWING_AHEAD, m] = cosine[m] * state[SWING_AHEAD, m] - sine[m] * swing


@leaf_kernel
def _clear(values: Floats) -> None:
    for m in range(len(values)):
        values[m] = 0.0


@leaf_kernel
def _copy(target: Floats, values: Floats) -> None:
    for m in range(len(target)):
        target[m] = values[m]


@leaf_kernel
def _add_product(total: Floats, sign: float, first: Floats, second: Floats) -> None:
    for m in range(len(total)):
        total[m] += sign * first[m] * second[m]


def advance_covariance(
    system: System, steps: Steps, covariance: Floats, detail_variance: Floats, gains: Gains
) -> None:
    """Take the covariance through `steps`, and fill in `gains`, which start as zeros.

    A group of members goes through all the steps at once, on only the states that it has, and so stays in
    the processor's cache. Past the moving states, only the upper triangle is kept.
    """
    groups, size = system.has_state.shape
    width = len(system.noise) // groups
    workspace = _Group(0, np.empty(size, np.int64), np.empty((size, size, width)), np.empty((size, width)))
    _advance_groups(system, steps, covariance, workspace, detail_variance, gains)


@leaf_kernel
def _advance_groups(
    system: System, steps: Steps, covariance: Floats, workspace: _Group, detail_variance: Floats, gains: Gains
) -> None:
    _, states, block, shared = workspace
    width = block.shape[2]
    for number in range(len(system.has_state)):
        size = 0
        for state in range(len(states)):
            states[size] = state
            size += system.has_state[number, state]
        group = _Group(number * width, states[:size], block, shared)
        own = slice(group.first, group.first + width)
        for i in range(size):
            for j in range(size):
                _copy(block[i, j], covariance[states[i], states[j], own])
        for t in range(len(steps.loadings)):
            _step_group(system, steps, t, group, detail_variance, gains)
        for i in range(size):
            for j in range(size):
                _copy(covariance[states[i], states[j], own], block[i, j])


@leaf_kernel
def _step_group(
    system: System, steps: Steps, t: int, group: _Group, detail_variance: Floats, gains: Gains
) -> None:
    first, states, block, shared = group
    own = slice(first, first + block.shape[2])
    size = len(states)
    for i in range(MOVING):
        _move(block[i], system, own)
    for i in range(size):
        _move(block[:, i], system, own)
        add_multiple(block[i, i], 1.0, system.shocks[states[i], own])

    for i in range(size):
        _clear(shared[i])
    variance = gains.variance[t, own]
    _copy(variance, system.noise[own])
    for i in range(size):
        loading = steps.loadings[t, states[i]]
        if loading:
            for j in range(size):
                add_multiple(shared[j], loading, block[min(i, j), max(i, j)])
    for i in range(size):
        add_multiple(variance, steps.loadings[t, states[i]], shared[i])
    for k, slot in enumerate(steps.slots[t]):
        add_multiple(detail_variance[slot, own], 1.0, system.detail_shocks[k, own])
        add_multiple(variance, 1.0, detail_variance[slot, own])
    if not steps.is_observed[t]:
        return

    for i in range(size):
        gain = gains.state[t, states[i], own]
        for m in range(len(gain)):
            gain[m] = shared[i, m] / variance[m]
        for j in range(0 if i < MOVING else i, size):
            _add_product(block[i, j], -1.0, gain, shared[j])
    for k, slot in enumerate(steps.slots[t]):
        gain = gains.detail[t, k, own]
        index = detail_variance[slot, own]
        is_averaged = system.is_averaged[k, own]
        for m in range(len(gain)):
            gain[m] = index[m] / (index[m] + 1.0 if is_averaged[m] else variance[m])
            index[m] *= 1.0 - gain[m]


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
    _move(state, system, slice(0, len(predictions)))
    _clear(predictions)
    for i in range(len(state)):
        if steps.loadings[t, i]:
            add_multiple(predictions, steps.loadings[t, i], state[i])
    for k in range(steps.slots.shape[1]):
        add_multiple(predictions, 1.0, details[steps.slots[t, k]])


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
                    _copy(run[i], state[i])
            _predict(system, steps, t, state, details, errors)  # `errors` holds the predictions first
            if steps.run_steps[t] >= 0:
                _predict(system, steps, t, run, details, run_predictions)
            if trace.predictions.shape[1]:
                _copy(trace.predictions[column, t], errors)
            if trace.sums.shape[1]:
                for k in range(len(sums)):
                    _copy(trace.sums[column, t, k], sums[k])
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
