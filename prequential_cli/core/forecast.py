"""Forecasts: a predictive distribution for each row."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import betaln, gammaln, ndtr, ndtri, stdtr, stdtrit

from prequential_cli.arrays import Flags, Floats
from prequential_cli.errors import InputError

_MOST_ROOT_STEPS = 60
_TINY = 1e-300
_AS_GOOD_AS_NORMAL = 1e7  # degrees of freedom


class Forecast(ABC):
    """The distribution of a new observation at each of some rows. A row with no forecast has NaN.

    Attributes
    ----------
    mean, sd : array of shape (rows,)
        The SD holds the noise and the uncertainty about the model.
    outside : array of shape (rows,)
        Whether the row has an input beyond the range learned, or a label never seen.

    Examples
    --------
    >>> forecast = StudentT(np.array([10.0]), np.array([2.0]))
    >>> forecast.quantile([0.5, 0.975]).round(2)
    array([[10.  , 13.92]])
    >>> forecast.cdf([12.0]).round(3)
    array([0.841])
    """

    mean: Floats
    sd: Floats
    outside: Flags
    crps_nodes: ClassVar[int] = 24

    @abstractmethod
    def _quantiles(self, levels: Floats) -> Floats:
        """Of shape (levels, rows), for `levels` of shape (levels, 1)."""

    @abstractmethod
    def cdf(self, y: ArrayLike) -> Floats:
        """The probability of `y` or less. The last axis of `y` runs over the rows."""

    @abstractmethod
    def log_density(self, y: ArrayLike) -> Floats:
        """The log of the density at `y`, or of its probability where the distribution has an atom."""

    def widened(self, factor: float) -> "Forecast":
        """With the same mean and `factor` times the spread. Unchanged where the mean fixes the spread."""
        return self

    def quantile(self, probability: ArrayLike) -> Floats:
        """Of shape (rows,) for one probability, and (rows, k) for k of them."""
        levels = np.asarray(probability, dtype=float)
        if not np.all((levels > 0) & (levels < 1)):
            raise InputError(f"a quantile's probability must be between 0 and 1, not {levels.tolist()}.")
        values = self._quantiles(levels.reshape(-1, 1))
        return values.T if levels.ndim else values[0]

    def interval(self, level: float) -> tuple[Floats, Floats]:
        """The limits of the central interval that holds a new observation with probability `level`."""
        if not 0 < level < 1:
            raise InputError(f"the level must be between 0 and 1, such as 0.95, not {level}.")
        lower, upper = self.quantile([(1 - level) / 2, (1 + level) / 2]).T
        return lower, upper

    def crps(self, y: ArrayLike) -> Floats:
        """The continuous ranked probability score: twice the pinball loss, averaged over the quantiles."""
        scores = np.linspace(-3.45, 3.45, self.crps_nodes)
        levels = ndtr(scores)[:, None]
        weights = np.exp(-0.5 * scores**2)
        misses = np.asarray(y, dtype=float) - self._quantiles(levels)
        return 2 * _weighted_sum(weights / weights.sum(), misses * (levels - (misses < 0)))


@dataclass(eq=False)
class StudentT(Forecast):
    """Student's t, given by its mean and SD. With infinite degrees of freedom it is the normal."""

    mean: Floats
    sd: Floats
    degrees_of_freedom: float = math.inf  # over 2
    outside: Flags = None  # type: ignore[assignment]  # by default no row is

    def __post_init__(self) -> None:
        if self.outside is None:
            self.outside = np.zeros(len(self.mean), bool)

    @property
    def scale(self) -> Floats:
        return np.maximum(self.sd * math.sqrt(1 - 2 / self.degrees_of_freedom), _TINY)

    def _quantiles(self, levels: Floats) -> Floats:
        return self.mean + self.scale * stdtrit(self.degrees_of_freedom, levels)

    def _standardised(self, y: ArrayLike) -> Floats:
        with np.errstate(over="ignore"):
            return np.clip((np.asarray(y, dtype=float) - self.mean) / self.scale, -1e150, 1e150)

    def cdf(self, y: ArrayLike) -> Floats:
        return stdtr(self.degrees_of_freedom, self._standardised(y))

    def log_density(self, y: ArrayLike) -> Floats:
        return student_log_density(self._standardised(y), self.degrees_of_freedom) - np.log(self.scale)

    def crps(self, y: ArrayLike) -> Floats:
        """In closed form: E|Y − y| − E|Y − Y′| / 2."""
        t = self._standardised(y)
        degrees = self.degrees_of_freedom
        density = np.exp(student_log_density(t, degrees))
        if degrees > _AS_GOOD_AS_NORMAL:
            slope = 2 * ndtr(t) - 1
            rest = 2 * density - 1 / math.sqrt(math.pi)
        else:
            slope = 2 * stdtr(degrees, t) - 1
            ratio = math.exp(betaln(0.5, degrees - 0.5) - 2 * betaln(0.5, degrees / 2))
            rest = 2 * (density * (degrees + t**2) - math.sqrt(degrees) * ratio) / (degrees - 1)
        return (np.asarray(y, dtype=float) - self.mean) * slope + self.scale * rest

    def widened(self, factor: float) -> "StudentT":
        return replace(self, sd=factor * self.sd)


def _weighted_sum(weights: Floats, values: Floats | Sequence[Floats]) -> Floats:
    """In a fixed order. With BLAS a row's last digits would depend on how many rows there are."""
    return np.asarray(sum(weight * value for weight, value in zip(weights, values, strict=True)))


def student_log_density(t: Floats, degrees_of_freedom: float) -> Floats:
    """Of the standard t distribution."""
    if degrees_of_freedom > _AS_GOOD_AS_NORMAL:
        return -0.5 * (t**2 + math.log(math.tau))
    half = degrees_of_freedom / 2
    constant = gammaln(half + 0.5) - gammaln(half) - 0.5 * math.log(math.tau * half)
    return constant - (half + 0.5) * np.log1p(t**2 / degrees_of_freedom)


class Mixture(Forecast):
    """Each row is drawn from one of the `components`, with probabilities `weights`."""

    def __init__(self, components: Sequence[Forecast], weights: ArrayLike) -> None:
        self.components = list(components)
        self.weights = np.asarray(weights, dtype=float)
        self.mean = self._average([component.mean for component in components])
        spreads = [np.hypot(component.sd, component.mean - self.mean) for component in components]
        largest = np.maximum(np.max(spreads, axis=0), _TINY)  # keeps the squares in range
        self.sd = largest * np.sqrt(self._average([(spread / largest) ** 2 for spread in spreads]))
        self.outside = np.any([component.outside for component in components], axis=0)

    def _average(self, values: Sequence[Floats]) -> Floats:
        return _weighted_sum(self.weights, values)

    def cdf(self, y: ArrayLike) -> Floats:
        return self._average([component.cdf(y) for component in self.components])

    def log_density(self, y: ArrayLike) -> Floats:
        densities = [component.log_density(y) for component in self.components]
        with np.errstate(invalid="ignore", divide="ignore"):
            return np.logaddexp.reduce(np.log(self.weights) + np.stack(densities, axis=-1), axis=-1)

    def widened(self, factor: float) -> "Mixture":
        return Mixture([component.widened(factor) for component in self.components], self.weights)

    def _quantiles(self, levels: Floats) -> Floats:
        """By the Illinois method on normal scores, between the components' own quantiles."""

        def excess(y: Floats) -> Floats:
            return ndtri(np.clip(self.cdf(y), 1e-16, 1 - 1e-16)) - ndtri(levels)

        each = [component._quantiles(levels) for component in self.components]
        older, newer = np.min(each, axis=0), np.max(each, axis=0)
        tolerance = 1e-9 * (newer - older)
        older_excess = np.minimum(excess(older), 0.0)
        newer_excess = np.maximum(excess(newer), 0.0)
        for _ in range(_MOST_ROOT_STEPS):
            is_open = (np.abs(newer - older) > tolerance) & (np.abs(newer_excess) > 1e-9)
            if not is_open.any():
                break
            share = np.divide(
                newer_excess, newer_excess - older_excess, out=np.zeros(newer.shape), where=is_open
            )
            guess = newer + share * (older - newer)
            guess_excess = np.where(is_open, excess(guess), newer_excess)
            has_crossed = guess_excess * newer_excess < 0
            older = np.where(has_crossed, newer, older)
            older_excess = np.where(has_crossed, newer_excess, older_excess / 2)
            newer = guess
            newer_excess = guess_excess
        return newer


def mixed(components: Sequence[Forecast], weights: ArrayLike) -> Forecast:
    """Their mixture, or the one component itself."""
    return components[0] if len(components) == 1 else Mixture(components, weights)
