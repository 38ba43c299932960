"""A member's linearisation along the record, and the poles and responses of linear models.

A linear model is an array of coefficients laid out (output, signal, lag), from lag 0: each output is the sum
of these times the lagged signals. Leading axes hold several models.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from prequential_cli.arrays import Floats, Ints
from prequential_cli.dynamics.member import Member
from prequential_cli.dynamics.network import Derivatives, run_errors
from prequential_cli.dynamics.runs import Runs, in_stretches
from prequential_cli.dynamics.series import Series
from prequential_cli.numerics.compiled import leaf_kernel

NUDGE = 1e-4
"""The share of a deviation of the weights by which its effect is found to first order."""


@dataclass(frozen=True)
class Sampling:
    """How much of the record is used."""

    rate_rows: int = 4000
    rate_steps: int = 10_000
    """The rows are gone through again and again for about this long, so that the start is forgotten."""
    mean_rows: int = 256


SAMPLING = Sampling()


class Linearisation(NamedTuple):
    """Of one member's first fit."""

    along: Floats  # a linear model for each of some rows of the record, or one if the member is linear
    rate: float  # two nearby runs part by the factor exp(rate) a step: the largest Lyapunov exponent
    draws: Floats  # of the mean linear model, one for each deviation of the weights

    @classmethod
    def of(cls, member: Member, series: Series, rows: Ints, deviations: Sequence[Floats] = ()) -> Self:
        is_linear = member.structure.is_linear
        runs = member.runs(0, series, rows[:1] if is_linear else in_stretches(rows, SAMPLING.rate_rows))
        runs = runs.cut(max(member.horizon, 1))
        weights = member.fits[0]
        along = _dense(member, _slopes(member, weights, runs))
        few = runs.taken(in_stretches(np.arange(len(along)), SAMPLING.mean_rows))
        nudged = [weights, *(weights + NUDGE * deviation for deviation in deviations)]
        means = np.array([_slopes(member, each, few).mean(axis=0) for each in nudged])
        draws = along.mean(axis=0) + _dense(member, (means[1:] - means[0]) / NUDGE)
        return cls(along, float(pole_rates(along[0])) if is_linear else _lyapunov_exponent(along), draws)

    def models(self, lags: int) -> Floats:
        """The mean linear model and then the draws, filled out to so many lags."""
        models = np.concatenate([self.along.mean(axis=0, keepdims=True), self.draws])
        return np.pad(models, [(0, 0)] * 3 + [(0, lags + 1 - models.shape[-1])])


def _slopes(member: Member, weights: Floats, runs: Runs) -> Floats:
    wiring = member.structure.running
    derivatives = Derivatives.blank(len(runs.targets), wiring, weights)
    run_errors(wiring, weights, runs, derivatives)
    return np.nan_to_num(member.structure.slopes(derivatives.by_feature), posinf=0, neginf=0).clip(-1e6, 1e6)


def _dense(member: Member, slopes: Floats) -> Floats:
    outputs = slopes.shape[-2]
    lag_set = member.structure.lags
    signals, steps = np.array(lag_set.columns(outputs), int).reshape(-1, 2).T
    coefficients = np.zeros((*slopes.shape[:-1], outputs + len(lag_set.inputs), lag_set.reach + 1))
    coefficients[..., signals, steps] = slopes
    return coefficients


def _fed_back(models: Floats) -> Floats:
    """The top rows of the companion matrices, as far back as any output lag is used."""
    outputs = models.shape[-3]
    own = models[..., :outputs, 1:]
    order = np.flatnonzero(own.any(axis=tuple(range(own.ndim - 1)))).max(initial=-1) + 1
    return own[..., :order].swapaxes(-1, -2).reshape(*own.shape[:-2], order * outputs)


def poles(models: Floats) -> np.ndarray:
    """Of each model, largest first.

    Examples
    --------
    >>> poles(np.array([[[0.0, 1.3, -0.4]]])).real.round(6)
    array([0.8, 0.5])
    """
    top = _fed_back(models)
    outputs, size = top.shape[-2:]
    companion = np.zeros((*top.shape[:-2], size, size)) + np.eye(size, k=-outputs)
    companion[..., :outputs, :] = top[..., :size, :]
    roots = np.linalg.eigvals(companion).astype(complex)
    return np.take_along_axis(roots, np.argsort(-np.abs(roots), kind="stable"), axis=-1)


def pole_rates(models: Floats) -> Floats:
    """The log modulus of each model's largest pole."""
    with np.errstate(divide="ignore"):
        return np.log(np.abs(poles(models)).max(axis=-1, initial=0.0))


def frequency_responses(models: Floats, frequencies: Floats) -> np.ndarray:
    """At `frequencies` in radians a step, laid out (model, frequency, output, input)."""
    outputs = models.shape[-3]
    delays = np.exp(-1j * np.outer(frequencies, np.arange(models.shape[-1])))
    polynomials = np.einsum("mosl,fl->mfos", models, delays)
    return np.linalg.pinv(np.eye(outputs) - polynomials[..., :outputs]) @ polynomials[..., outputs:]


def step_responses(models: Floats, steps: int) -> Floats:
    """To a unit step in each input at step 0, laid out (model, step, output, input)."""
    count, outputs, _, lags = models.shape
    driven = np.cumsum(models[:, :, outputs:], axis=-1)
    top = _fed_back(models)
    state = np.zeros((count, top.shape[-1], driven.shape[2]))
    responses = []
    for step in range(steps):
        responses.append(np.clip(top @ state + driven[..., min(step, lags - 1)], -1e100, 1e100))
        state = np.concatenate([responses[-1], state], axis=1)[:, : top.shape[-1]]
    return np.stack(responses, axis=1)


def _lyapunov_exponent(along: Floats) -> float:
    top = np.ascontiguousarray(_fed_back(along))
    rows, outputs, size = top.shape
    steps = rows * (SAMPLING.rate_steps // rows + 1)
    return _growth_rate(top, np.ones(size + outputs), steps) if size else -math.inf


@leaf_kernel
def _growth_rate(top: Floats, gap: Floats, steps: int) -> float:
    """Benettin's method: a gap is carried through the linearised model, and rescaled at each step."""
    rows, outputs, size = top.shape
    total = 0.0
    for step in range(2 * steps):
        for place in range(size - 1, -1, -1):
            gap[place + outputs] = gap[place]
        for output in range(outputs):
            gap[output] = 0.0
            for place in range(size):
                gap[output] += top[step % rows, output, place] * gap[place + outputs]
        squares = 0.0
        for place in range(size):
            squares += gap[place] ** 2
        if squares == 0.0:
            return -np.inf
        for place in range(size):
            gap[place] /= math.sqrt(squares)
        if step >= steps:
            total += math.log(squares) / 2
    return total / steps
