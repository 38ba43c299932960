"""The distributions that the response models predict."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import betainc, gammaln, ndtr, ndtri

from prequential_cli.arrays import Flags, Floats
from prequential_cli.core.forecast import Forecast
from prequential_cli.methods.adaptive.shape import Shape
from prequential_cli.numerics.compiled import kernel

LARGEST_LOG = 300.0
_MOST_STEPS = 2000


@dataclass(eq=False)
class Shaped(Forecast):
    """y, or its logarithm, is location + scale · a residual of the given shape."""

    mean: Floats
    location: Floats
    scale: Floats
    shape: Shape
    is_logged: bool
    outside: Flags

    @cached_property
    def sd(self) -> Floats:  # type: ignore[override]
        sd = self.scale * self.shape.sd
        return self.mean * np.sqrt(np.expm1(np.minimum(sd**2, 50.0))) if self.is_logged else sd

    def _quantiles(self, levels: Floats) -> Floats:
        values = self.location + self.scale * self.shape.at(ndtri(levels))
        return np.exp(np.minimum(values, LARGEST_LOG)) if self.is_logged else values

    def _scores(self, y: ArrayLike) -> tuple[Floats, Floats]:
        """The normal score of y, and the log of its derivative by y."""
        values = np.asarray(y, dtype=float)
        if self.is_logged:
            values = np.log(np.maximum(values, 1e-300))
        with np.errstate(over="ignore"):
            residuals = np.clip((values - self.location) / self.scale, -1e100, 1e100)
        scores, slopes = self.shape.scores_and_slopes(residuals)
        return scores, -np.log(slopes * self.scale) - self.is_logged * values

    def cdf(self, y: ArrayLike) -> Floats:
        return ndtr(self._scores(y)[0])

    def log_density(self, y: ArrayLike) -> Floats:
        scores, log_derivative = self._scores(y)
        return log_derivative - 0.5 * (scores**2 + math.log(math.tau))

    def widened(self, factor: float) -> "Shaped":
        return replace(self, scale=factor * self.scale)


@dataclass(eq=False)
class TwoValues(Forecast):
    """`high` with the given probability, and otherwise `low`."""

    probability: Floats
    low: float
    high: float
    outside: Flags

    def __post_init__(self) -> None:
        self.mean = self.low + (self.high - self.low) * self.probability
        self.sd = (self.high - self.low) * np.sqrt(self.probability * (1 - self.probability))

    def _quantiles(self, levels: Floats) -> Floats:
        return np.where(levels > 1 - self.probability, self.high, self.low)

    def cdf(self, y: ArrayLike) -> Floats:
        values = np.asarray(y, dtype=float)
        return np.where(values >= self.high, 1.0, (values >= self.low) * (1 - self.probability))

    def log_density(self, y: ArrayLike) -> Floats:
        values = np.asarray(y, dtype=float)
        chance = (values == self.high) * self.probability + (values == self.low) * (1 - self.probability)
        return np.log(np.maximum(chance, 1e-300))

    def crps(self, y: ArrayLike) -> Floats:
        values = np.asarray(y, dtype=float)
        chance = self.probability
        distance = chance * np.abs(values - self.high) + (1 - chance) * np.abs(values - self.low)
        return distance - (self.high - self.low) * chance * (1 - chance)


@dataclass(eq=False)
class NegativeBinomial(Forecast):
    """Counts whose variance is mean + mean² / size."""

    crps_nodes = 120  # its quantiles rise in steps

    mean: Floats
    size: Floats
    outside: Flags

    def __post_init__(self) -> None:
        self.sd = np.sqrt(self.mean + self.mean**2 / self.size)

    def _quantiles(self, levels: Floats) -> Floats:
        order = np.argsort(levels[:, 0])
        found = np.empty((len(levels), len(self.mean)))
        _fill_quantiles(self.mean, self.size, levels[order, 0], found)
        return found[np.argsort(order)]

    def cdf(self, y: ArrayLike) -> Floats:
        counts = np.floor(np.asarray(y, dtype=float))
        return (counts >= 0) * betainc(
            self.size, np.maximum(counts, 0) + 1, self.size / (self.size + self.mean)
        )

    def log_density(self, y: ArrayLike) -> Floats:
        counts = np.maximum(np.asarray(y, dtype=float), 0)
        size = self.size
        ways = gammaln(counts + size) - gammaln(size) - gammaln(counts + 1)
        return ways - size * np.log1p(self.mean / size) - counts * np.log1p(size / self.mean)

    def widened(self, factor: float) -> "NegativeBinomial":
        """Never narrower: the limits of counts cover more than their level as it is."""
        excess = max(factor, 1.0) ** 2 * self.sd**2 - self.mean
        return replace(self, size=self.mean**2 / excess) if factor > 1 else self


@kernel
def _fill_quantiles(means: Floats, sizes: Floats, levels: Floats, found: Floats) -> None:
    """Sum the probabilities upward past each of the rising `levels`: in strides, if they are very many."""
    for row in range(len(means)):
        mean = means[row]
        size = sizes[row]
        sd = math.sqrt(mean + mean * mean / size)
        ratio = mean / (mean + size)
        stride = 1.0 + math.floor(sd / _MOST_STEPS)
        count = max(0.0, np.floor(mean - 8 * sd))
        total = 0.0
        level = 0
        mass = 0.0
        while level < len(levels):
            if mass > 1e-300 and stride == 1.0:
                mass *= ratio * (count - 1 + size) / count
            else:
                ways = math.lgamma(count + size) - math.lgamma(size) - math.lgamma(count + 1)
                mass = math.exp(ways - size * math.log1p(mean / size) + count * math.log(ratio))
            step = 1.0 if count < _MOST_STEPS else stride
            total += mass * step
            while level < len(levels) and (total >= levels[level] or not count < mean + 100 * sd):
                found[level, row] = count
                level += 1
            count += step


@dataclass(eq=False)
class Hurdle(Forecast):
    """0, or with the given probability a draw from `other`."""

    probability: Floats
    other: Forecast

    def __post_init__(self) -> None:
        self.mean = self.probability * self.other.mean
        self.outside = self.other.outside

    @cached_property
    def sd(self) -> Floats:  # type: ignore[override]
        chance = self.probability
        return np.sqrt(chance) * np.hypot(self.other.sd, np.sqrt(1 - chance) * self.other.mean)

    def _quantiles(self, levels: Floats) -> Floats:
        chance = self.probability
        negative = chance * self.other.cdf(np.full(len(chance), -1e-300))
        is_zero = (levels >= negative) & (levels <= negative + 1 - chance)
        within = np.where(levels < negative, levels, levels - (1 - chance)) / chance
        return np.where(is_zero, 0.0, self.other._quantiles(np.where(is_zero, 0.5, within)))

    def cdf(self, y: ArrayLike) -> Floats:
        return self.probability * self.other.cdf(y) + (1 - self.probability) * (np.asarray(y) >= 0)

    def log_density(self, y: ArrayLike) -> Floats:
        of_other = np.log(self.probability) + self.other.log_density(y)
        return np.where(np.asarray(y) == 0, np.log1p(-self.probability), of_other)

    def widened(self, factor: float) -> "Hurdle":
        return Hurdle(self.probability, self.other.widened(max(factor, 1.0)))


@dataclass(eq=False)
class Bounded(Forecast):
    """`inner`, with whatever lies beyond a bound moved onto it."""

    inner: Forecast
    low: Floats
    high: float

    def __post_init__(self) -> None:
        self.mean = np.clip(self.inner.mean, self.low, self.high)
        self.sd = self.inner.sd
        self.outside = self.inner.outside

    def _quantiles(self, levels: Floats) -> Floats:
        return np.clip(self.inner._quantiles(levels), self.low, self.high)

    def cdf(self, y: ArrayLike) -> Floats:
        values = np.asarray(y, dtype=float)
        return np.where(values >= self.high, 1.0, (values >= self.low) * self.inner.cdf(values))

    def log_density(self, y: ArrayLike) -> Floats:
        values = np.asarray(y, dtype=float)
        below = self.inner.cdf(values)
        atom = np.log(np.maximum(np.where(values == self.low, below, 1 - below), 1e-300))
        return np.where((values == self.low) | (values == self.high), atom, self.inner.log_density(values))

    def widened(self, factor: float) -> "Bounded":
        return Bounded(self.inner.widened(factor), self.low, self.high)
