"""An average over subsets of the columns, as a predictor."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from prequential_cli.arrays import Floats, Ints
from prequential_cli.core.forecast import StudentT
from prequential_cli.core.inputs import Input
from prequential_cli.core.learner import INTERCEPT, MAX_MAGNITUDE, Predictor, Term
from prequential_cli.core.linear import NUMERIC, LinearMoments
from prequential_cli.core.ranges import Ranges
from prequential_cli.core.state import State
from prequential_cli.methods.subsets.average import ModelAverage
from prequential_cli.numerics.averaging import Models
from prequential_cli.numerics.covariance import list_covariance, quadratic_form


@dataclass(frozen=True, eq=False)
class SubsetsPredictor(Predictor):
    """Its intervals come from the most probable models alone."""

    inputs: list[Input]
    ranges: Ranges
    moments: LinearMoments
    coefficients: Floats
    column_inclusion: Floats
    covariance: Floats  # of the coefficients of the standardised columns
    noise_sd: float
    top_members: Ints  # of the most probable models, padded with −1
    top_probabilities: Floats

    @classmethod
    def of(cls, average: ModelAverage, moments: LinearMoments, ranges: Ranges, inputs: list[Input]) -> Self:
        sizes = np.array([len(model.columns) for model in average.top_models])
        members = np.full((len(sizes), sizes.max()), -1)
        for row, model in zip(members, average.top_models, strict=True):
            row[: len(model.columns)] = model.columns
        probabilities = np.array([model.probability for model in average.top_models])
        degrees_of_freedom = _degrees_of_freedom(moments)
        variance = average.noise_variance * degrees_of_freedom / (degrees_of_freedom - 2)
        # The g-prior, with g the number of rows, acts as a Gram matrix larger by 1 + 1/g.
        correlations = moments.correlations
        covariance = list_covariance(
            correlations[:-1, :-1] * (1 + 1 / moments.rows),
            correlations[-1, :-1],
            Models(members, sizes),
            probabilities / probabilities.sum(),
            variance / moments.scales[-1] ** 2,
        )
        return cls(
            inputs=inputs,
            ranges=ranges,
            moments=moments,
            coefficients=average.coefficients,
            column_inclusion=average.inclusion,
            covariance=covariance,
            noise_sd=variance**0.5,
            top_members=members,
            top_probabilities=probabilities,
        )

    def predict(self, x: Floats) -> StudentT:
        moments = self.moments
        centred = moments.design(np.clip(x, -MAX_MAGNITUDE, MAX_MAGNITUDE)) - moments.means[:-1]
        standardised = np.clip(centred / moments.scales[:-1], -MAX_MAGNITUDE, MAX_MAGNITUDE)
        model_sd = moments.scales[-1] * np.sqrt(quadratic_form(standardised, self.covariance))
        sd = np.hypot(self.noise_sd * (1 + 1 / moments.rows) ** 0.5, model_sd)
        mean = moments.mean + centred @ self.coefficients
        return StudentT(mean, sd, _degrees_of_freedom(moments), self.ranges.outside(x))

    def draws(self, x: Floats, count: int) -> Floats:
        """From the normal distribution with the posterior's mean and covariance."""
        moments = self.moments
        random = np.random.default_rng(0)
        levels = moments.mean + self.noise_sd / moments.rows**0.5 * random.standard_normal((count, 1))
        deviations = random.multivariate_normal(
            np.zeros(len(self.covariance)), self.covariance, count, check_valid="ignore", method="eigh"
        )
        slopes = self.coefficients + deviations * moments.scales[-1] / moments.scales[:-1]
        return levels + slopes @ (moments.design(x) - moments.means[:-1]).T

    def inclusion(self) -> Floats:
        """For a label, that of its most probable level."""
        found = np.zeros(len(self.inputs))
        np.maximum.at(found, self.moments.columns[:, 0], self.column_inclusion)
        return found

    def terms(self) -> list[Term]:
        intercept = float(self.moments.mean - self.moments.means[:-1] @ self.coefficients)
        names = column_names(self.moments, self.inputs)
        found = map(Term, names, self.coefficients.tolist(), self.column_inclusion.tolist())
        return [Term(INTERCEPT, intercept, 1.0), *sorted(found, key=lambda term: -term.inclusion)]

    def top_columns(self) -> list[list[int]]:
        return [[column for column in model if column >= 0] for model in self.top_members.tolist()]

    def top_models(self, count: int) -> list[tuple[list[str], float]]:
        """The most probable models: the names of each one's columns, and its probability."""
        names = column_names(self.moments, self.inputs)
        ranked = zip(self.top_columns()[:count], self.top_probabilities.tolist(), strict=False)
        return [([names[column] for column in model], probability) for model, probability in ranked]

    def state(self) -> State:
        return {
            **self.ranges.state(),
            "columns": self.moments.columns,
            "rows": self.moments.rows,
            "means": self.moments.means,
            "scatter": self.moments.scatter,
            "coefficients": self.coefficients,
            "inclusion": self.column_inclusion,
            "covariance": self.covariance,
            "noise_sd": self.noise_sd,
            "top_members": self.top_members,
            "top_probabilities": self.top_probabilities,
        }

    @classmethod
    def from_state(cls, state: State, inputs: list[Input]) -> Self:
        categorical = np.array([column.categorical for column in inputs], bool)
        return cls(
            inputs=inputs,
            ranges=Ranges.from_state(state),
            moments=LinearMoments(
                categorical, state["columns"], int(state["rows"]), state["means"], state["scatter"]
            ),
            coefficients=state["coefficients"],
            column_inclusion=state["inclusion"],
            covariance=state["covariance"],
            noise_sd=float(state["noise_sd"]),
            top_members=state["top_members"],
            top_probabilities=state["top_probabilities"],
        )


def column_names(moments: LinearMoments, inputs: list[Input]) -> list[str]:
    return [
        inputs[j].name if level == NUMERIC else inputs[j].level_name(level) for j, level in moments.columns
    ]


def _degrees_of_freedom(moments: LinearMoments) -> float:
    return max(moments.rows - 1.0, 3.0)
