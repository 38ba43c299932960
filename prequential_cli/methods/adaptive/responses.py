"""The list of response models, weighted by their held-out log scores."""

from typing import NamedTuple

import numpy as np

from prequential_cli.arrays import Floats
from prequential_cli.core.forecast import Forecast
from prequential_cli.core.weighting import weights_from_losses
from prequential_cli.errors import InputError
from prequential_cli.methods.adaptive import fitting
from prequential_cli.methods.adaptive.families import Binary, Count, Family, Gaussian, Positive
from prequential_cli.methods.adaptive.pilot import Data, Fit, piloted

RESPONSES = ("auto", "gaussian", "positive", "count", "binary")
FEWEST_ROWS = 10
"""With fewer, only the Gaussian response is tried, or for 0 and 1 the binary."""
LARGEST_COUNT = 200
"""Whole numbers whose median is above this are taken as continuous."""
SPIKE = 0.1
HEAD_STARTS = {"gaussian": 2.0, "count": 12.0}
"""In log score. The Gaussian is the plainest, and the count's spread has far fewer fitted numbers."""
WORST_LOG_SCORE = -12.0
"""Relative to the median row's, so that no one row decides between responses."""


class Choice(NamedTuple):
    """With a `gate`, which says whether y is other than 0, the fits are to the rows where it is."""

    gate: Fit | None
    fits: list[Fit]
    weights: Floats
    loss: float

    @property
    def leader(self) -> Fit:
        return self.fits[self.weights.argmax()]


def check_response(response: str, y: Floats) -> None:
    """Refuse a target that a response, named by the user, cannot give."""
    if response == "positive" and (y < 0).any():
        raise InputError(f"a positive response cannot take the value {y.min():g}.")
    if response == "count" and not Count().allows(y):
        raise InputError(f"a count is a whole number from 0, which {y[(y < 0) | (y % 1 != 0)][0]:g} is not.")
    if response == "binary" and len(values := np.unique(y)) > 2:
        raise InputError(f"a binary response has two values, but the target has {len(values):,}.")


def choose(data: Data, response: str, *, thorough: bool) -> Choice:
    """Only the responses that a quick fit leaves with some weight get a full one."""
    y = data.y
    is_zero = data.y == 0
    options: list[tuple[Fit | None, Data, list[Family]]] = []
    if whole := _families(y, response, thorough=thorough):
        options.append((None, data, whole))
    is_tried = response == "positive" or (response == "auto" and np.count_nonzero(y) >= FEWEST_ROWS // 2)
    if is_tried and _has_zeros(y) and y.any() and not any(isinstance(family, Binary) for family in whole):
        sizes: list[Family] = [Positive()] if response == "positive" else [Gaussian(), Positive()]
        sizes = [family for family in sizes if family.allows(y[~is_zero])]
        options.append((_quick(Binary(), _gate_data(data), thorough=thorough), data.pick(~is_zero), sizes))

    choices = []
    for gate, rows, families in options:
        choice = _weighted(
            [_quick(family, rows, thorough=thorough) for family in families], rows, mix=thorough
        )
        gate_loss = _loss(gate, _gate_data(data)) if gate else 0.0
        choices.append((choice._replace(gate=gate, loss=choice.loss + gate_loss), rows))
    choice, rows = min(choices, key=lambda pair: pair[0].loss)

    complete = fitting.finished if thorough else fitting.running
    gate = choice.gate and complete(choice.gate, _gate_data(data))
    return _weighted([complete(fit, rows) for fit in choice.fits], rows, mix=thorough)._replace(gate=gate)


def _families(y: Floats, response: str, *, thorough: bool) -> list[Family]:
    """Those that take all the rows."""
    low, high = float(y.min()), float(y.max())
    if response == "binary":
        return [Binary(low, high) if low < high else Binary(min(low, 0.0), max(high, 1.0))]
    if response != "auto":
        named = {"gaussian": Gaussian(), "positive": Positive(), "count": Count()}[response]
        return [named] if named.allows(y) else [Gaussian()] * (high == 0)
    # A target that has been 0 so far may yet be 1, but one that always was is a constant.
    if Binary().allows(y) and (low < high or not thorough):
        return [Binary()]
    if len(y) < FEWEST_ROWS or low == high:
        return [Gaussian()]
    if Binary(low, high).allows(y):
        return [Binary(low, high)]
    others = [Positive(), Count()] if np.median(y) <= LARGEST_COUNT else [Positive()]
    return [Gaussian(), *(family for family in others if family.allows(y))]


def _has_zeros(y: Floats) -> bool:
    """As its least value, or among values of both signs as a spike."""
    return bool(y.min() == 0 or np.mean(y == 0) > SPIKE)


def _gate_data(data: Data) -> Data:
    return data._replace(y=(data.y != 0).astype(float))


def _quick(family: Family, data: Data, *, thorough: bool) -> Fit:
    pilot = piloted(family, data)
    return fitting.drafted(pilot, data) if thorough else pilot


def _weighted(fits: list[Fit], data: Data, *, mix: bool) -> Choice:
    """Only continuous responses are mixed. They are judged by their means too, as totals rest on those."""
    losses = np.array([_loss(fit, data) - HEAD_STARTS.get(fit.family.name, 0.0) for fit in fits])
    can_mix = np.array([mix and isinstance(fit.family, Gaussian) for fit in fits])
    best = losses.argmin()
    settings = data.settings
    least = losses[best]
    losses += np.array([_squared_loss(fit, data) for fit in fits])
    losses[~(can_mix & can_mix[best]) & (np.arange(len(fits)) != best)] = np.inf
    rate = settings.response_rate / np.sqrt(data.weights.sum())
    weights = weights_from_losses(losses, rate=rate, least=settings.least_response_weight)
    return Choice(
        None, [fit for fit, weight in zip(fits, weights, strict=True) if weight], weights[weights > 0], least
    )


def _loss(fit: Fit, data: Data) -> float:
    """Minus the held-out log score, scaled up to all the rows."""
    y = data.y[data.judged]
    weights = data.weights[data.judged]
    forecast = fit.forecast()
    scores = forecast.log_density(y)
    if isinstance(fit.family, Gaussian):
        scores = _as_probabilities(scores, forecast, y)
    scores = np.maximum(scores, np.median(scores) + WORST_LOG_SCORE)
    return -float(np.average(scores, weights=weights) * data.weights.sum())


def _squared_loss(fit: Fit, data: Data) -> float:
    """What the log loss would be under even, normal noise: it judges the mean alone."""
    errors = (fit.data.y - fit.forecast().mean) / (np.abs(fit.data.y).max() or 1.0)
    return 0.5 * float(
        data.weights.sum() * np.log(np.average(np.minimum(errors**2, 1.0), weights=fit.data.weights) + 1e-300)
    )


def _as_probabilities(log_densities: Floats, forecast: Forecast, y: Floats) -> Floats:
    """As a discrete model has them: a whole number, or else 0, gets the mass that rounds to it."""
    is_whole = not (y % 1).any() and np.median(np.abs(y)) <= LARGEST_COUNT
    if not (is_whole or (_has_zeros(y) and y.any())):
        return log_densities
    half = 0.5 if is_whole else np.abs(y[y != 0]).min() / 2
    masses = forecast.cdf(y + half) - (y > y.min()) * forecast.cdf(y - half)
    return np.where(is_whole | (y == 0), np.log(np.maximum(masses, 1e-300)), log_densities)
