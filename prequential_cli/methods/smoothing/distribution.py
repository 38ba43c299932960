"""The list's forecast: the average, quantile by quantile, of one forecast of y and one of log y.

Both are logistic, whose tails are about those of Student's t with 8 degrees of freedom. Averaging quantiles
(Lichtendahl, Grushka-Cockayne and Winkler, 2013) keeps them in closed form. Above its median, the second
grows as a power and not as an exponential, whose far tail would rule the mean.
"""

import math
from dataclasses import dataclass, fields, replace
from functools import cache, cached_property
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit, logit, spence

from prequential_cli.arrays import Flags, Floats, Ints
from prequential_cli.core.forecast import Forecast

_SCALE = math.sqrt(3) / math.pi  # of a logistic distribution whose SD is 1
_WIDEST_LOG_SCALE = 0.75
_UPPER_POWER = 5.0
_FARTHEST = 700.0  # in logits
_BISECTIONS = 56
_TINY = 1e-300


@dataclass(eq=False)
class SeriesForecast(Forecast):
    """Every field has a value for each row.

    Attributes
    ----------
    level, level_sd
        The mean and SD from the members on y.
    log_level, log_sd
        Those of log y, from the members on log y.
    log_share
        Their weight.
    is_floored
        Whether y cannot be negative. The part on y is then cut off at 0, with its mean and SD kept.

    Examples
    --------
    >>> sparse = replace(SeriesForecast.on_y(np.array([0.3]), np.array([0.8])), is_floored=np.array([True]))
    >>> sparse.mean.round(2), sparse.quantile([0.025, 0.5, 0.975]).round(1)
    (array([0.3]), array([[0. , 0. , 2.8]]))
    """

    level: Floats
    level_sd: Floats
    log_level: Floats
    log_sd: Floats
    log_share: Floats
    is_floored: Flags
    outside: Flags

    @classmethod
    def on_y(cls, mean: Floats, sd: Floats) -> Self:
        """With no part on log y, and no floor."""
        zeros = np.zeros(len(mean))
        return cls(mean, sd, zeros, zeros, zeros, is_floored=zeros > 0, outside=zeros > 0)

    @classmethod
    def blank(cls, rows: int) -> Self:
        return cls.on_y(*np.full((2, rows), np.nan))

    @classmethod
    def joined(cls, parts: "list[SeriesForecast]") -> Self:
        return cls(*(np.concatenate([getattr(part, field.name) for part in parts]) for field in fields(cls)))

    def pick(self, rows: slice | Ints | Flags) -> "SeriesForecast":
        return SeriesForecast(*(getattr(self, field.name)[rows] for field in fields(self)))

    def without(self, rows: Flags) -> "SeriesForecast":
        """With no forecast for the flagged rows."""
        return replace(
            self, level=np.where(rows, np.nan, self.level), level_sd=np.where(rows, np.nan, self.level_sd)
        )

    def blended(self, other: "SeriesForecast", share: Floats | float) -> "SeriesForecast":
        """With `share` of the weight given to `other`, in the rows where that has a forecast."""
        share = np.where(np.isfinite(other.level + other.level_sd), share, 0.0)
        log_share = (1 - share) * self.log_share + share * other.log_share
        on_log = share * other.log_share / np.maximum(log_share, _TINY)
        on_y = np.minimum(share * (1 - other.log_share) / np.maximum(1 - log_share, _TINY), 1.0)

        def average(mine: Floats, theirs: Floats, weight: Floats) -> Floats:
            return np.where(weight < 1, (1 - weight) * mine, 0.0) + np.where(weight > 0, weight * theirs, 0.0)

        return replace(
            self,
            level=average(self.level, other.level, on_y),
            level_sd=average(self.level_sd, other.level_sd, on_y),
            log_level=average(self.log_level, other.log_level, on_log),
            log_sd=average(self.log_sd, other.log_sd, on_log),
            log_share=log_share,
        )

    def widened(self, factor: float) -> "SeriesForecast":
        wider = replace(self, level_sd=factor * self.level_sd, log_sd=factor * self.log_sd)
        return replace(wider, log_level=self.log_level + np.log(self._mean_ratio / wider._mean_ratio))

    @cached_property
    def mean(self) -> Floats:  # type: ignore[override]
        level = np.where(self.is_floored, np.maximum(self.level, self._least_level), self.level)
        return (1 - self.log_share) * level + self._log_part(0.0) * self._mean_ratio

    @cached_property
    def sd(self) -> Floats:  # type: ignore[override]
        """From the quantiles, of which the farthest are left out."""
        logits = np.linspace(-10, 10, 81)[:, None]
        weights = expit(logits[:, 0]) * expit(-logits[:, 0])
        return np.sqrt(weights @ (self._at(logits) - self.mean) ** 2 / weights.sum())

    def cdf(self, y: ArrayLike) -> Floats:
        return np.where(self.is_floored & (np.asarray(y) < 0), 0.0, expit(self._logit_of(y)))

    def log_density(self, y: ArrayLike) -> Floats:
        logits = self._logit_of(y)
        location, scale = self._uncut
        is_at_floor = self.is_floored & (np.asarray(y) <= 0)
        is_cut = self.is_floored & (location + scale * logits < 0)
        log_slope = self._log_scale / (1 + np.maximum(self._log_scale * logits, 0) / _UPPER_POWER)
        slope = (1 - self.log_share) * scale * ~is_cut + log_slope * self._log_part(logits)
        below = -np.logaddexp(0, -np.nan_to_num(logits)) + 0 * logits
        density = 2 * below - logits - np.log(np.maximum(slope, _TINY))
        return np.where(is_at_floor, np.where(np.asarray(y) < 0, -np.inf, below), density)

    def _quantiles(self, levels: Floats) -> Floats:
        return self._at(logit(levels))

    def _at(self, logits: Floats) -> Floats:
        location, scale = self._uncut
        on_y = np.maximum(location + scale * logits, np.where(self.is_floored, 0.0, -np.inf))
        return (1 - self.log_share) * on_y + self._log_part(logits)

    def _logit_of(self, y: ArrayLike) -> Floats:
        """Of the highest level whose quantile is at most `y`."""
        y = np.asarray(y, dtype=float)
        logits = 0 * (y + self.level + self.level_sd)
        for halving in range(1, _BISECTIONS):
            logits = logits + np.where(self._at(logits) <= y, _FARTHEST, -_FARTHEST) / 2**halving
        return logits

    def _log_part(self, logits: Floats | float) -> Floats:
        return self.log_share * np.exp(np.minimum(self.log_level, 300.0) + _tapered(self._log_scale * logits))

    @cached_property
    def _log_scale(self) -> Floats:
        return np.minimum(_SCALE * np.nan_to_num(self.log_sd), _WIDEST_LOG_SCALE)

    @property
    def _mean_ratio(self) -> Floats:
        """The mean of the part on log y, over its median."""
        return np.exp(np.interp(self._log_scale**2, *_log_mean_ratios()))

    @property
    def _least_level(self) -> Floats:
        return _censoring()[0][0] * np.nan_to_num(self.level_sd)

    @cached_property
    def _uncut(self) -> tuple[Floats, Floats]:
        """The location and scale of the part on y, before it is cut off."""
        ratios, locations, sds = _censoring()
        sd = np.maximum(self.level_sd, 1e-13 * np.abs(self.level) + _TINY)
        is_cut = self.is_floored & (self.level < ratios[-1] * sd) & (self.level_sd > 0)
        location = np.where(self.is_floored, np.maximum(self.level, 0.0), self.level)
        scale = np.where(self.is_floored & (location == 0), 0 * sd, _SCALE * sd)
        ratio = self.level[is_cut] / sd[is_cut]
        scale[is_cut] = sd[is_cut] / np.interp(ratio, ratios, sds)
        location[is_cut] = scale[is_cut] * np.interp(ratio, ratios, locations)
        return location, scale


def _tapered(deviations: Floats) -> Floats:
    return np.minimum(deviations, 0) + _UPPER_POWER * np.log1p(np.maximum(deviations, 0) / _UPPER_POWER)


@cache
def _log_mean_ratios() -> tuple[Floats, Floats]:
    """A table of squared scales, and of the log of the mean over the median at each."""
    scales = np.linspace(0, _WIDEST_LOG_SCALE, 100)
    logits = np.linspace(-30, 30, 241)
    weights = expit(logits) * expit(-logits)
    return scales**2, np.log(np.exp(_tapered(np.outer(scales, logits))) @ weights / weights.sum())


@cache
def _censoring() -> tuple[Floats, Floats, Floats]:
    """Of max(0, location + a standard logistic variable): its mean over its SD, the location, and the SD."""
    locations = np.linspace(-4.5, 16, 2000)
    means = np.logaddexp(0, locations)
    sds = np.sqrt(-2 * spence(1 + np.exp(locations)) - means**2)
    return means / sds, locations, sds
