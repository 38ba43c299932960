"""Exact averaging over subsets of the columns, as a learner."""

from contextlib import suppress
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from prequential_cli.arrays import Floats, Ints
from prequential_cli.core.inputs import Input
from prequential_cli.core.learner import INTERCEPT, Learner, Term
from prequential_cli.core.linear import MAX_INDICATORS, NUMERIC, LinearMoments
from prequential_cli.errors import InputError, suggestion
from prequential_cli.methods.subsets.average import ModelAverage, Moments, average_moments, check_model_count
from prequential_cli.numerics.averaging import Models
from prequential_cli.numerics.covariance import list_covariance, quadratic_form

SHORTLIST = 200
"""The most probable models give the intervals. With many columns they also predict the next few batches."""
MOST_COLUMNS_EVERY_BATCH = 15


class SubsetsPredictor(NamedTuple):
    moments: LinearMoments
    coefficients: Floats
    inclusion: Floats
    covariance: Floats  # of the coefficients of the standardised columns
    noise_sd: float
    top_members: Ints  # of the most probable models, padded with −1
    top_probabilities: Floats

    @property
    def freedom(self) -> float:
        return max(self.moments.rows - 1.0, 3.0)

    def _centred(self, x: Floats) -> Floats:
        return self.moments.design(x) - self.moments.means[:-1]

    def mean(self, x: Floats) -> Floats:
        return self.moments.mean + self._centred(x) @ self.coefficients

    def mean_and_sd(self, x: Floats) -> tuple[Floats, Floats]:
        scales = self.moments.scales
        standardised = np.clip(self._centred(x) / scales[:-1], -1e100, 1e100)
        doubt = scales[-1] * np.sqrt(quadratic_form(standardised, self.covariance))
        return self.mean(x), np.hypot(self.noise_sd * (1 + 1 / self.moments.rows) ** 0.5, doubt)

    def terms(self, inputs: list[Input]) -> list[Term]:
        intercept = float(self.moments.mean - self.moments.means[:-1] @ self.coefficients)
        found = map(Term, _names(self.moments, inputs), self.coefficients.tolist(), self.inclusion.tolist())
        return [Term(INTERCEPT, intercept, 1.0), *sorted(found, key=lambda term: -term.inclusion)]

    def top(self) -> list[list[int]]:
        return [[column for column in model if column >= 0] for model in self.top_members.tolist()]


@dataclass(kw_only=True, eq=False)
class SubsetsLearner(Learner):
    """`forced` and `models` name inputs. A categorical input is a column for each level but the first."""

    forced: list[str] = field(default_factory=list)
    max_size: int | None = None
    models: list[list[str]] | None = None
    walked: SubsetsPredictor | None = None  # when the track record last went through every subset
    final: SubsetsPredictor | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        names = [column.name for column in self.inputs]
        for name in [*self.forced, *(name for model in self.models or [] for name in model)]:
            if name not in names:
                raise InputError(f"'{name}' is not one of the inputs. {suggestion(name, names)}")
        if self.max_size is not None and self.max_size < len(set(self.forced)):
            raise InputError(f"the size limit must be at least {len(set(self.forced))}, not {self.max_size}.")
        self._check_size()

    def top_models(self, count: int) -> list[tuple[list[str], float]]:
        """The most probable models: the names of each one's columns, and its probability."""
        predictor = self._final_predictor()
        if count > SHORTLIST:
            predictor = _predictor(predictor.moments, self._average(predictor.moments, top=count))
        names = _names(predictor.moments, self.inputs)
        ranked = zip(predictor.top()[:count], predictor.top_probabilities.tolist(), strict=False)
        return [([names[column] for column in model], probability) for model, probability in ranked]

    def _checked(self, x: Floats, y: Floats) -> tuple[Floats, Floats]:
        self._check_size()
        return super()._checked(x, y)

    def _check_size(self) -> None:
        widths = {each.name: max(len(each.levels) - 1, 0) if each.categorical else 1 for each in self.inputs}
        if sum(widths[each.name] for each in self.inputs if each.categorical) > MAX_INDICATORS:
            raise InputError(f"the inputs have over {MAX_INDICATORS} categories; use the adaptive method.")
        if self.models is None:
            total, held = sum(widths.values()), sum(widths[name] for name in set(self.forced))
            check_model_count(total - held, (total if self.max_size is None else self.max_size) - held)

    def _learn_batch(self, x: Floats, y: Floats) -> None:
        """The moments that every learner keeps are all that this one needs."""

    def _batch_predictor(self) -> SubsetsPredictor:
        moments, walked = self.seen.moments, self.walked
        # The first rows may not yet allow the forced columns, or any listed model.
        with suppress(InputError):
            if not walked or moments.rows >= 1.5 * walked.moments.rows:
                self.walked = _predictor(moments, self._average(moments))
                return self.walked
            if walked.moments.rows == moments.rows:
                return walked
            many = len(moments.columns) > MOST_COLUMNS_EVERY_BATCH and self.models is None
            return _predictor(moments, self._average(moments, shortlist=walked.top() if many else None))
        return _predictor(moments, average_moments(self._named(moments), models=[[]]))

    def _final_predictor(self) -> SubsetsPredictor:
        if not self.final or self.final.moments.rows != self.rows:
            moments = self.seen.moments.including(self.seen.pending_x, self.seen.pending_y)
            self.final = _predictor(moments, self._average(moments))
        return self.final

    def _named(self, moments: LinearMoments) -> Moments:
        return Moments(moments.rows, moments.means, moments.scatter, _names(moments, self.inputs))

    def _average(
        self, moments: LinearMoments, *, shortlist: list[list[int]] | None = None, top: int = SHORTLIST
    ) -> ModelAverage:
        owners = [self.inputs[position].name for position in moments.columns[:, 0]]

        def columns(names: list[str]) -> list[int]:
            return [column for column, owner in enumerate(owners) if owner in names]

        models = shortlist if self.models is None else [columns(model) for model in self.models]
        return average_moments(
            self._named(moments), models=models, forced=columns(self.forced), max_size=self.max_size, top=top
        )


def _names(moments: LinearMoments, inputs: list[Input]) -> list[str]:
    return [
        inputs[j].name if level == NUMERIC else inputs[j].level_name(level) for j, level in moments.columns
    ]


def _predictor(moments: LinearMoments, average: ModelAverage) -> SubsetsPredictor:
    sizes = np.array([len(model.columns) for model in average.top_models])
    members = np.full((len(sizes), sizes.max()), -1)
    for row, model in zip(members, average.top_models, strict=True):
        row[: len(model.columns)] = model.columns
    probabilities = np.array([model.probability for model in average.top_models])
    freedom, correlations = max(moments.rows - 1, 3), moments.correlations
    variance = average.noise_variance * freedom / (freedom - 2)
    # The g-prior, with g the number of rows, acts as a Gram matrix larger by 1 + 1/g.
    gram, weights = correlations[:-1, :-1] * (1 + 1 / moments.rows), probabilities / probabilities.sum()
    covariance = list_covariance(
        gram, correlations[-1, :-1], Models(members, sizes), weights, variance / moments.scales[-1] ** 2
    )
    return SubsetsPredictor(
        moments, average.coefficients, average.inclusion, covariance, variance**0.5, members, probabilities
    )
