"""Kinds of noise. Each reshapes the same draws, so that all are paired."""

import math
from typing import Any

import numpy as np

from prequential_cli.arrays import Floats
from prequential_cli.numerics.draws import NOISE_SCALE, uniforms

CONTAMINATED_SHARE = 0.1
CONTAMINATED_FACTOR = 5.0
"""That share of the draws is so many times as wide as the rest."""
NARROW_SD = 1 / math.sqrt(1 + CONTAMINATED_SHARE * (CONTAMINATED_FACTOR**2 - 1))
LOGNORMAL_MEAN = math.exp(0.5)
LOGNORMAL_SD = math.sqrt(math.e * (math.e - 1))


def degrees_of_freedom(noise: str) -> float | None:
    """Of a noise such as t3."""
    return float(noise[1:]) if noise.startswith("t") else None


def standard_noise(noise: str, seed: int, runs: range, points: int) -> Floats:
    """[run, point]: draws with mean 0 and SD 1."""
    exponential = -np.log(1 - uniforms(seed, runs, points, slot=1))
    cosine = np.cos(2 * np.pi * uniforms(seed, runs, points, slot=2))
    if degrees := degrees_of_freedom(noise):
        return np.sqrt((degrees - 2) * np.expm1(2 * exponential / degrees)) * cosine  # Bailey (1994)
    normal = np.sqrt(2 * exponential) * cosine  # Box and Muller (1958)
    if noise == "normal":
        return normal
    if noise == "lognormal":
        return (np.exp(normal) - LOGNORMAL_MEAN) / LOGNORMAL_SD
    scale_shares = uniforms(seed, runs, points, purpose=NOISE_SCALE)
    if noise == "laplace":
        return normal * np.sqrt(-np.log(1 - scale_shares))
    return normal * NARROW_SD * np.where(scale_shares < CONTAMINATED_SHARE, CONTAMINATED_FACTOR, 1.0)


def discrete_law(noise: str, mean: Floats) -> Any:
    """The frozen SciPy distribution of a count, or of a 0 or 1."""
    from scipy import stats

    return stats.poisson(mean) if noise == "poisson" else stats.bernoulli(mean)


def discrete_draws(noise: str, mean: Floats, seed: int, runs: range) -> Floats:
    from scipy.special import ndtr

    shares = ndtr(standard_noise("normal", seed, runs, mean.shape[1]))
    return discrete_law(noise, mean).ppf(np.clip(shares, 1e-16, 1 - 1e-16))
