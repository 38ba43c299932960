"""What the paper's method and its comparators conclude: a linear model on an ensemble."""

import math
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from prequential_cli.arrays import Floats, Ints
from prequential_cli.core.forecast import StudentT
from prequential_cli.core.inputs import Input
from prequential_cli.core.learner import INTERCEPT, MAX_MAGNITUDE, Predictor, Term
from prequential_cli.core.ranges import Ranges
from prequential_cli.core.state import State
from prequential_cli.methods.paper.ensembles import Ensemble, build_ensemble
from prequential_cli.methods.paper.solved import LinearFit, SolvedList
from prequential_cli.methods.paper.sums import Prior, Sums
from prequential_cli.numerics.covariance import EXTRAPOLATION_SD, quadratic_form


class Inheritance(NamedTuple):
    """What one step of the paper's method leaves to the next."""

    basis: Ints
    coefficients: Floats  # of the design
    prior: Prior


class Stage(NamedTuple):
    """Where a learner stands after a batch. The last two are for a method whose basis grows."""

    step: int
    sums: Sums
    ranges: Ranges
    solved: SolvedList | None = None
    inheritance: Inheritance | None = None


def student_forecast(mean: Floats, variance: Floats, degrees_of_freedom: float) -> StudentT:
    """Student's t whose scale is the root of `variance`. With 2 degrees of freedom or fewer it has no SD."""
    if degrees_of_freedom <= 2:
        return StudentT(mean, np.full(mean.shape, np.nan))
    return StudentT(mean, np.sqrt(variance / (1 - 2 / degrees_of_freedom)), degrees_of_freedom)


@dataclass(frozen=True, eq=False)
class EnsemblePredictor(Predictor):
    """Beyond the domain it predicts as at its edge, with an interval that widens."""

    inputs: list[Input]
    ensemble: Ensemble
    fit: LinearFit
    stage: Stage

    @property
    def noise_sd(self) -> float:
        return math.sqrt(self.fit.noise_variance)

    def mean(self, x: Floats) -> Floats:
        return self.ensemble.design(x.clip(*self.ensemble.bounds)) @ self.fit.coefficients

    def predict(self, x: Floats) -> StudentT:
        fit = self.fit
        low, high = self.ensemble.bounds
        inside = x.clip(low, high)
        design = self.ensemble.design(inside)
        uncertainty = quadratic_form(design[:, fit.columns] - fit.centre, fit.covariance)
        variance = fit.noise_variance + fit.centre_variance + uncertainty
        forecast = student_forecast(design @ fit.coefficients, variance, fit.degrees_of_freedom)
        if (inside != x).any():
            beyond = (2 * np.abs(x.clip(-MAX_MAGNITUDE, MAX_MAGNITUDE) - inside) / (high - low)).max(axis=1)
            spread = math.sqrt(max(self.stage.sums.y_variance, fit.noise_variance))
            forecast.sd = np.hypot(forecast.sd, EXTRAPOLATION_SD * spread * beyond)
        forecast.outside = self.stage.ranges.outside(x)
        return forecast

    def terms(self) -> list[Term]:
        names = self.ensemble.names_in([column.name for column in self.inputs])
        found = [
            Term(names[column - 1], float(self.fit.coefficients[column]), float(inclusion))
            for column, inclusion in zip(self.fit.columns, self.fit.inclusion, strict=True)
        ]
        found.sort(key=lambda term: -term.inclusion)
        return [Term(INTERCEPT, float(self.fit.coefficients[0]), 1.0), *found]

    def state(self) -> State:
        return {
            **self.stage.ranges.state(),
            "families": list(self.ensemble.families),
            "ensemble_size": self.ensemble.size,
            "domain": self.ensemble.domain,
            "two_valued": np.array(self.ensemble.two_valued, dtype=int),
            "steps": self.stage.step,
            "gram": self.stage.sums.gram,
            "moment": self.stage.sums.moment,
            "y_square": self.stage.sums.y_square,
            "coefficients": self.fit.coefficients,
            "noise_variance": self.fit.noise_variance,
            "degrees_of_freedom": self.fit.degrees_of_freedom,
            "columns": self.fit.columns,
            "inclusion": self.fit.inclusion,
            "centre": self.fit.centre,
            "covariance": self.fit.covariance,
            "centre_variance": self.fit.centre_variance,
        }

    @classmethod
    def from_state(cls, state: State, inputs: list[Input]) -> Self:
        ensemble = build_ensemble(
            tuple(map(str, state["families"])),
            int(state["ensemble_size"]),
            tuple((float(low), float(high)) for low, high in state["domain"]),
            tuple(map(int, state["two_valued"])),
        )
        fit = LinearFit(
            coefficients=state["coefficients"],
            noise_variance=float(state["noise_variance"]),
            degrees_of_freedom=float(state["degrees_of_freedom"]),
            columns=state["columns"],
            inclusion=state["inclusion"],
            centre=state["centre"],
            covariance=state["covariance"],
            centre_variance=float(state["centre_variance"]),
        )
        sums = Sums(state["gram"], state["gram"].diagonal().copy(), state["moment"], state["y_square"])
        return cls(inputs, ensemble, fit, Stage(int(state["steps"]), sums, Ranges.from_state(state)))
