"""The true distribution of y as a forecast, which no method can beat on average."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats

from prequential_cli.arrays import Floats
from prequential_cli.core.forecast import Forecast, Mixture, StudentT
from prequential_cli.studies import noises


class _SciPyForecast(Forecast):
    def __init__(self, law: Any) -> None:
        self.law = law
        self.mean = law.mean()
        self.sd = law.std()
        self.outside = np.zeros(len(self.mean), bool)

    def _quantiles(self, levels: Floats) -> Floats:
        return self.law.ppf(levels)

    def cdf(self, y: ArrayLike) -> Floats:
        return self.law.cdf(y)

    def log_density(self, y: ArrayLike) -> Floats:
        return self.law.logpmf(y) if hasattr(self.law, "logpmf") else self.law.logpdf(y)


def true_forecast(noise: str, mean: Floats, sd: Floats) -> Forecast:
    if noise in ("poisson", "bernoulli"):
        return _SciPyForecast(noises.discrete_law(noise, mean))
    if noise == "laplace":
        return _SciPyForecast(stats.laplace(mean, sd / math.sqrt(2)))
    if noise == "lognormal":
        scale = sd / noises.LOGNORMAL_SD
        return _SciPyForecast(stats.lognorm(1.0, mean - scale * noises.LOGNORMAL_MEAN, scale))
    if noise == "contaminated":
        parts = [StudentT(mean, noises.NARROW_SD * factor * sd) for factor in (1, noises.CONTAMINATED_FACTOR)]
        return Mixture(parts, [1 - noises.CONTAMINATED_SHARE, noises.CONTAMINATED_SHARE])
    return StudentT(mean, sd, noises.degrees_of_freedom(noise) or math.inf)
