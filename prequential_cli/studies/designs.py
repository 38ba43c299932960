"""How the inputs are spread over their domain. Each design reshapes the same draws, so all are paired."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from prequential_cli.arrays import Floats

_NORMAL_REACH = 3.0  # the domain runs this many SDs to each side of its centre


class Marginal(NamedTuple):
    """The law of one input, on [0, 1]."""

    quantile: Callable[[Floats], Floats]
    density: Callable[[Floats], Floats]  # up to a factor


def _normal_quantile(share: Floats) -> Floats:
    from scipy.special import ndtr, ndtri

    tail = ndtr(-_NORMAL_REACH)
    return 0.5 + ndtri(tail + (1 - 2 * tail) * share) / (2 * _NORMAL_REACH)


_UNIFORM = Marginal(lambda share: share, np.ones_like)
MARGINALS = {
    "uniform": _UNIFORM,
    "normal": Marginal(_normal_quantile, lambda at: np.exp(-0.5 * (2 * _NORMAL_REACH * (at - 0.5)) ** 2)),
    "skewed": Marginal(lambda share: 1 - np.cbrt(1 - share), lambda at: (1 - at) ** 2),  # Beta(1, 3)
    "grid": _UNIFORM,
    "sorted": _UNIFORM,
}


def correlated(shares: Floats, correlation: float) -> Floats:
    """Uniform shares whose normal scores have this correlation in every pair, from independent ones."""
    if not correlation:
        return shares
    from scipy.special import ndtr, ndtri

    scores = ndtri(np.maximum(shares, 1e-300))
    own = math.sqrt(1 - correlation)
    common = math.sqrt(1 + (shares.shape[-1] - 1) * correlation) - own
    return ndtr(own * scores + common * scores.mean(axis=-1, keepdims=True))


def on_grid(shares: Floats) -> Floats:
    """[point, input]: each input takes evenly spaced values, in the order of its `shares`."""
    return (shares.argsort(axis=0).argsort(axis=0) + 0.5) / len(shares)


def spread_points(count: int, inputs: int) -> Floats:
    """Sobol' points of the unit cube, each moved to the middle of its cell. `count` is a power of 2."""
    from scipy.stats import qmc

    return qmc.Sobol(inputs, scramble=False).random(count) + 0.5 / count
