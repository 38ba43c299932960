"""The response families: the scale on which each is fitted, and the distribution that it predicts."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import ClassVar, NamedTuple, Self

import numpy as np
from scipy.special import expit, logit

from prequential_cli.arrays import Flags, Floats
from prequential_cli.core.forecast import Forecast
from prequential_cli.core.state import State, nested, part
from prequential_cli.methods.adaptive.encoding import Design, Encoder
from prequential_cli.methods.adaptive.forecasts import LARGEST_LOG, NegativeBinomial, Shaped, TwoValues
from prequential_cli.methods.adaptive.member import Working
from prequential_cli.methods.adaptive.noise import Noise
from prequential_cli.methods.adaptive.shape import Shape
from prequential_cli.numerics.covariance import EXTRAPOLATION_SD

LARGEST_LOGIT = 15.0
LARGEST_LOG_COUNT = 30.0
LARGEST_STEP = 6.0
"""Of a working target from the fit, on the scale of the link. Beyond it Newton's method would overshoot."""
LOGNORMAL_SHARES = (0.0, 0.3, 0.6, 1.0)
DISPERSIONS = np.geomspace(1e-4, 30, 40)
DISPERSION_POWERS = (0.0, 0.5, 1.0)


class Fitted(NamedTuple):
    """A regression's values at some rows, on the scale of its link."""

    design: Design
    mean: Floats  # it may have a row for each of several draws
    guide: Floats
    """The terms and labels alone, for the noise to follow. A held-out mean would betray its residual."""
    uncertainty: Floats | float = 0.0  # the mean's variance, relative to the noise of a row of weight 1
    beyond: Floats | float = 0.0  # the squared distance outside the data

    @property
    def outside(self) -> Flags:
        return np.broadcast_to(self.beyond, self.guide.shape) > 0


class Family(ABC):
    """One that has been `calibrated` knows how y varies about its mean."""

    name: ClassVar[str]
    link: ClassVar[str]
    is_iterative: ClassVar[bool] = False  # whether its working target depends on the fit

    @abstractmethod
    def allows(self, y: Floats) -> bool: ...

    @abstractmethod
    def working(self, y: Floats, weights: Floats, fit: Floats | None) -> Working:
        """The least-squares problem about `fit`, or with None about the mean of y."""

    @abstractmethod
    def calibrated(self, y: Floats, weights: Floats, held_out: Fitted, encoder: Encoder) -> Self:
        """With the spread that these held-out predictions show."""

    def balanced(self, y: Floats, weights: Floats, fitted: Fitted) -> Self:
        """With a mean that adds up over all these rows, where it was calibrated on only some of them."""
        return self

    @abstractmethod
    def mean(self, fitted: Fitted) -> Floats:
        """Of y."""

    @abstractmethod
    def forecast(self, fitted: Fitted) -> Forecast: ...

    @abstractmethod
    def state(self) -> State: ...

    @classmethod
    @abstractmethod
    def from_state(cls, state: State) -> Self: ...


@dataclass(frozen=True, eq=False)
class Gaussian(Family):
    """y is the fit plus noise, whose size may follow the inputs and whose shape need not be normal."""

    name = "gaussian"
    link = "identity"

    noise: Noise = None  # type: ignore[assignment]  # until it is calibrated
    shape: Shape = None  # type: ignore[assignment]
    target_sd: float = 0.0
    level: float = 0.0
    gain: float = 0.0
    """With `level`, it takes the fit to the mean, by the size of the noise."""

    def allows(self, y: Floats) -> bool:
        return True

    def transformed(self, y: Floats) -> Floats:
        return y

    def working(self, y: Floats, weights: Floats, fit: Floats | None) -> Working:
        return Working(self.transformed(y), weights, is_noise_known=False, rows=float(weights.sum()))

    def calibrated(self, y: Floats, weights: Floats, held_out: Fitted, encoder: Encoder) -> Self:
        target = self.transformed(y)
        residuals = (target - held_out.mean) / np.sqrt(1 + held_out.uncertainty)
        noise = Noise.of(held_out.design, encoder, held_out.guide, residuals, weights)
        shape = Shape.of(residuals / noise.sds(held_out.design, held_out.guide), weights)
        family = type(self)(noise, shape, target_sd=float(target.std()) or abs(float(target[0])) or 1.0)
        return family._with_mean(held_out, y, weights)

    def _with_mean(self, held_out: Fitted, y: Floats, weights: Floats) -> Self:
        return replace(self, gain=self.shape.mean)

    def mean(self, fitted: Fitted) -> Floats:
        return self._mean(fitted.mean, self.noise.sds(fitted.design, fitted.guide))

    def balanced(self, y: Floats, weights: Floats, fitted: Fitted) -> Self:
        return replace(self, level=self.level + float(np.average(y - self.mean(fitted), weights=weights)))

    def _mean(self, fit: Floats, sds: Floats) -> Floats:
        return fit + self.level + self.gain * sds

    def forecast(self, fitted: Fitted) -> Forecast:
        sds = self.noise.sds(fitted.design, fitted.guide)
        # Outside the data no model on the list need hold, however well they agree.
        extrapolation = EXTRAPOLATION_SD * self.target_sd / self.shape.sd * np.sqrt(fitted.beyond)
        scale = np.hypot(sds * np.sqrt(1 + fitted.uncertainty), extrapolation)
        location = fitted.mean + self.shape.mean * (sds - scale)
        return Shaped(
            self._mean(fitted.mean, sds), location, scale, self.shape, self.link == "log", fitted.outside
        )

    def state(self) -> State:
        return {
            **nested("noise", self.noise.state()),
            "shape": self.shape.values,
            "target_sd": self.target_sd,
            "level": self.level,
            "gain": self.gain,
        }

    @classmethod
    def from_state(cls, state: State) -> Self:
        return cls(
            Noise.from_state(part("noise", state)),
            Shape(state["shape"]),
            *(float(state[key]) for key in ("target_sd", "level", "gain")),
        )


class Positive(Gaussian):
    """The same on log y. Its mean is not the exponential of the fit, but is set so that totals add up."""

    name = "positive"
    link = "log"

    def allows(self, y: Floats) -> bool:
        return bool((y > 0).all())

    def transformed(self, y: Floats) -> Floats:
        return np.log(y)

    def _mean(self, fit: Floats, sds: Floats) -> Floats:
        return np.exp(np.minimum(fit + self.level + self.gain * sds**2, LARGEST_LOG))

    def balanced(self, y: Floats, weights: Floats, fitted: Fitted) -> Self:
        return replace(self, level=self.level + float(np.log(weights @ y / (weights @ self.mean(fitted)))))

    def _with_mean(self, held_out: Fitted, y: Floats, weights: Floats) -> Self:
        """Lognormal noise would lift the log mean by half its variance. Other noise may lift it less."""
        capped = held_out._replace(mean=np.minimum(held_out.mean, np.log(y.max())))
        gains = [
            share * self.shape.sd**2 / 2 for share in ((0.0,) if self.noise.is_even else LOGNORMAL_SHARES)
        ]
        families = [replace(self, gain=gain).balanced(y, weights, capped) for gain in gains]
        # With equal totals, this is the Poisson quasi-likelihood.
        return max(families, key=lambda family: (weights * y) @ np.log(family.mean(capped) + 1e-300))


@dataclass(frozen=True, eq=False)
class Count(Family):
    """Negative binomial, with a log link and the variance mean + dispersion · mean^(2 − power)."""

    name = "count"
    link = "log"
    is_iterative = True

    dispersion: float = 0.1
    power: float = 0.0

    def allows(self, y: Floats) -> bool:
        return bool(((y >= 0) & (y % 1 == 0)).all())

    def working(self, y: Floats, weights: Floats, fit: Floats | None) -> Working:
        if fit is None:
            fit = np.log((y + np.average(y, weights=weights) + 0.5 / weights.sum()) / 2)
        mean = self._mean(fit)
        return _newton_step(fit, y / mean - 1, weights, 1 / (1 / mean + self._inverse_size(mean)))

    def calibrated(self, y: Floats, weights: Floats, held_out: Fitted, encoder: Encoder) -> Self:
        mean = self._mean(held_out.mean)

        def score(dispersion: float, power: float) -> float:
            size = 1 / (dispersion * (mean / mean.mean()) ** -power + held_out.uncertainty)
            return float(weights @ NegativeBinomial(mean, size, held_out.outside).log_density(y))

        coarse = max(DISPERSIONS[::4], key=lambda dispersion: score(dispersion, 0.5))
        near = DISPERSIONS[np.abs(np.log(DISPERSIONS / coarse)) < 1]
        dispersion, power = max(
            ((each, power) for each in near for power in DISPERSION_POWERS), key=lambda pair: score(*pair)
        )
        return type(self)(float(dispersion * mean.mean() ** power), power)

    def mean(self, fitted: Fitted) -> Floats:
        return self._mean(fitted.mean)

    def _mean(self, fit: Floats) -> Floats:
        return np.exp(np.clip(fit, -LARGEST_LOGIT, LARGEST_LOG_COUNT))

    def _inverse_size(self, mean: Floats) -> Floats:
        return self.dispersion * mean**-self.power

    def forecast(self, fitted: Fitted) -> Forecast:
        mean = self._mean(fitted.mean)
        extra = np.minimum(fitted.uncertainty + EXTRAPOLATION_SD**2 * fitted.beyond, 4.0)
        return NegativeBinomial(mean, 1 / (self._inverse_size(mean) + extra), fitted.outside)

    def state(self) -> State:
        return {"dispersion": self.dispersion, "power": self.power}

    @classmethod
    def from_state(cls, state: State) -> Self:
        return cls(float(state["dispersion"]), float(state["power"]))


@dataclass(frozen=True, eq=False)
class Binary(Family):
    """y is `low` or `high`, with a logit link."""

    name = "binary"
    link = "logit"
    is_iterative = True

    low: float = 0.0
    high: float = 1.0

    def allows(self, y: Floats) -> bool:
        return bool(((y == self.low) | (y == self.high)).all())

    def working(self, y: Floats, weights: Floats, fit: Floats | None) -> Working:
        # Half a row is shared between the classes, so that a class never seen stays possible.
        share = (weights * (y == self.high) + 0.25 / len(y)) / (weights + 0.5 / len(y))
        if fit is None:
            fit = logit((share + np.average(share, weights=weights)) / 2)
        chance = self._probability(fit)
        variance = chance * (1 - chance)
        return _newton_step(logit(chance), (share - chance) / variance, weights, variance)

    def calibrated(self, y: Floats, weights: Floats, held_out: Fitted, encoder: Encoder) -> Self:
        return self

    def mean(self, fitted: Fitted) -> Floats:
        return self.low + (self.high - self.low) * self._probability(fitted.mean)

    def _probability(self, fit: Floats) -> Floats:
        return expit(np.clip(fit, -LARGEST_LOGIT, LARGEST_LOGIT))

    def forecast(self, fitted: Fitted) -> Forecast:
        return TwoValues(self._probability(fitted.mean), self.low, self.high, fitted.outside)

    def state(self) -> State:
        return {"values": [self.low, self.high]}

    @classmethod
    def from_state(cls, state: State) -> Self:
        return cls(*map(float, state["values"]))


FAMILIES: dict[str, type[Family]] = {family.name: family for family in (Gaussian, Positive, Count, Binary)}


def _newton_step(fit: Floats, step: Floats, weights: Floats, information: Floats) -> Working:
    """A step that is cut short keeps its pull on the fit, so the fixed point is the same."""
    excess = np.maximum(np.abs(step) / LARGEST_STEP, 1.0)
    return Working(
        fit + step / excess, weights * information * excess, is_noise_known=True, rows=float(weights.sum())
    )
