"""The step and frequency responses of the linearised plant, with 95% bands."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from prequential_cli.arrays import Floats
from prequential_cli.dynamics.linearised import NUDGE, frequency_responses, step_responses
from prequential_cli.dynamics.model_list import ModelList

_REACH = 1.96
_STEPS = (10, 2000)  # the fewest and the most that a step response goes on for
_TIME_CONSTANTS = 5.0
_FREQUENCIES = 200


class Response(NamedTuple):
    """Laid out (point, output, input). The band holds the members' disagreement and uncertainty."""

    points: Floats
    value: Floats
    lower: Floats
    upper: Floats


def step_response(models: ModelList) -> Response:
    """To a unit step in each input, for long enough to settle or to show its growth."""
    settling = _TIME_CONSTANTS / max(abs(models.stability.rate), models.stability.margin / 2)
    steps = int(np.clip(models.reach + settling, *_STEPS))
    return _banded(np.arange(float(steps)), *_averaged(models, lambda each: step_responses(each, steps)))


def steady_gain(models: ModelList) -> Response:
    """Where the step response of a stable plant settles. It has one point."""
    at_rest = np.zeros(1)
    return _banded(at_rest, *_averaged(models, lambda each: frequency_responses(each, at_rest).real))


def frequency_response(models: ModelList, rows: int) -> tuple[Response, Response]:
    """The gain, and the phase in degrees, at points from 1 / `rows` to 1/2 cycles a step."""
    cycles = np.geomspace(1 / max(rows, 10), 0.5, _FREQUENCIES)
    mean, sd = _averaged(models, lambda each: frequency_responses(each, math.tau * cycles))
    gain = np.abs(mean)
    radius = _REACH * sd
    phase = np.degrees(np.unwrap(np.angle(mean), axis=0))
    turn = np.where(radius < gain, np.degrees(np.arcsin(radius / np.maximum(gain, radius + 1e-300))), 180.0)
    return Response(cycles, gain, np.maximum(gain - radius, 0), gain + radius), Response(
        cycles, phase, phase - turn, phase + turn
    )


def _banded(points: Floats, mean: Floats, sd: Floats) -> Response:
    return Response(points, mean, mean - _REACH * sd, mean + _REACH * sd)


def _averaged(models: ModelList, response: Callable[[Floats], np.ndarray]) -> tuple[np.ndarray, Floats]:
    """The weighted mean of the members' responses, and its SD. Each member's variance is to first order."""
    means = []
    variances = []
    for drawn in models.linear_models:
        centre, *nudged = response(drawn[0] + NUDGE * (drawn - drawn[0]))
        means.append(centre)
        variances.append(np.mean(np.abs((nudged - centre) / NUDGE) ** 2, axis=0))
    weights = models.selection.weights[:, None, :, None]
    mean = np.sum(weights * means, axis=0)
    return mean, np.sqrt(np.sum(weights * (np.abs(means - mean) ** 2 + variances), axis=0))
