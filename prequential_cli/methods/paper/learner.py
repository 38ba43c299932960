"""The paper's method on a user's own data: one input with a given range, and a given noise SD."""

import math
import re
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from prequential_cli.arrays import Floats, Ints
from prequential_cli.core.inputs import Input
from prequential_cli.core.learner import INTERCEPT, MAX_MAGNITUDE, Learner, Term
from prequential_cli.errors import InputError
from prequential_cli.methods.paper.average import Prior, SolvedList, Sums
from prequential_cli.methods.paper.basis import (
    Candidates,
    Growth,
    admit,
    measure_candidates,
    plan_sums,
    start_basis,
)
from prequential_cli.methods.paper.ensembles import Ensemble, build_ensemble
from prequential_cli.methods.paper.lists import ListPlan, plan_lists, step_list
from prequential_cli.numerics.covariance import DOUBT_OUTSIDE, list_covariance, quadratic_form
from prequential_cli.numerics.draws import RunKey

ENSEMBLE_SIZE = 20
BATCH_SIZE = 5
_KEY = RunKey(0, 0, 0)


class Step(NamedTuple):
    """Where the method stands after a batch."""

    number: int
    triangle: Floats  # R of the QR factorisation of [design, y]: it has the same products as all the rows
    basis: Ints
    coefficients: Floats  # of the design
    covariance: Floats  # of the basis's coefficients
    inclusion: Floats  # of the basis's elements


class PaperPredictor(NamedTuple):
    ensemble: Ensemble
    step: Step
    noise_sd: float
    freedom: float = math.inf

    def _design(self, x: Floats) -> Floats:
        return self.ensemble.design(np.clip(x[:, 0], *self.ensemble.domain))

    def mean(self, x: Floats) -> Floats:
        return self._design(x) @ self.step.coefficients

    def mean_and_sd(self, x: Floats) -> tuple[Floats, Floats]:
        design, triangle, elements = self._design(x), self.step.triangle, self.step.basis[:, 0]
        rows, (low, high) = triangle[0, 0] ** 2, self.ensemble.domain
        centred = design[:, elements] - triangle[0, elements] / triangle[0, 0]
        variance = self.noise_sd**2 * (1 + 1 / rows) + quadratic_form(centred, self.step.covariance)
        beyond = np.maximum(np.abs(2 * x[:, 0] - low - high) / (high - low) - 1, 0)
        spread = max(math.hypot(*triangle[1:, -1]) / rows**0.5, self.noise_sd)
        return design @ self.step.coefficients, np.hypot(np.sqrt(variance), DOUBT_OUTSIDE * spread * beyond)

    def terms(self, inputs: list[Input]) -> list[Term]:
        (low, high), name, names = self.ensemble.domain, inputs[0].name, self.ensemble.names
        shifted = (
            f"({name} {'-' if low + high > 0 else '+'} {abs(low + high) / 2:.12g})" if low + high else name
        )
        meanings = {"x": name, "v": f"{shifted}/{(high - low) / 2:.6g}"}

        def spelled(match: re.Match[str]) -> str:
            return f"{match[1]}{'*' * len(match[1])}{meanings[match[2]]}"

        found = [
            Term(
                re.sub(r"([\dπ]?)(?<![a-z])([xv])(?![a-z])", spelled, names[element - 1]),
                float(self.step.coefficients[element]),
                min(float(inclusion), 1.0),
            )
            for element, inclusion in zip(self.step.basis[:, 0], self.step.inclusion, strict=True)
        ]
        found.sort(key=lambda term: -term.inclusion)
        return [Term(INTERCEPT, float(self.step.coefficients[0]), 1.0), *found]


@dataclass(kw_only=True, eq=False)
class PaperLearner(Learner):
    """At a study's defaults, but blind to sign and with δ = 1 / mean(y²), as for an expression target."""

    domain: tuple[float, float]
    noise_sd: float
    ensemble: list[str] = field(default_factory=lambda: ["fourier"])
    tau: float = 1.4
    step: Step | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        low, high = self.domain = (float(self.domain[0]), float(self.domain[1]))
        if len(self.inputs) != 1 or self.inputs[0].categorical:
            raise InputError("the paper's method takes one numeric input; the adaptive method takes any.")
        if not -MAX_MAGNITUDE <= low < high <= MAX_MAGNITUDE:
            raise InputError(f"the domain must run from a lower number to a higher, not {low:g} to {high:g}.")
        if not (1 / MAX_MAGNITUDE <= self.noise_sd <= MAX_MAGNITUDE and 0 <= self.tau < math.inf):
            raise InputError(
                f"the noise SD must be positive and tau 0 or more, not {self.noise_sd} and {self.tau}."
            )
        _ = self._elements  # an unknown ensemble is refused at once

    @cached_property
    def _elements(self) -> Ensemble:
        return build_ensemble(tuple(self.ensemble), ENSEMBLE_SIZE, self.domain)

    @cached_property
    def _lists(self) -> ListPlan:
        return plan_lists(2, [0.25], most_terms=len(self._elements), min_models=10, max_models=500)

    def _checked(self, x: Floats, y: Floats) -> tuple[Floats, Floats]:
        (x, y), (low, high) = super()._checked(x, y), self.domain
        if len(stray := x[(x < low) | (x > high)]):
            raise InputError(
                f"'{self.inputs[0].name}' has the value {stray[0]:.12g}, "
                f"outside the domain {low:.12g} to {high:.12g}."
            )
        return x, y

    def _batch_size(self, rows: int) -> int:
        return max(BATCH_SIZE, super()._batch_size(rows))

    def _learn_batch(self, x: Floats, y: Floats) -> None:
        self.step = self._next_step(x, y)

    def _batch_predictor(self) -> PaperPredictor:
        assert self.step
        return PaperPredictor(self._elements, self.step, self.noise_sd)

    def _final_predictor(self) -> PaperPredictor:
        if not len(self.seen.pending_y):
            return self._batch_predictor()
        step = self._next_step(self.seen.pending_x, self.seen.pending_y)
        return PaperPredictor(self._elements, step, self.noise_sd)

    def _next_step(self, x: Floats, y: Floats) -> Step:
        last, design = self.step, self._elements.design(x[:, 0])
        block = np.column_stack([design, y])
        triangle = np.asarray(np.linalg.qr(np.vstack([last.triangle, block]) if last else block, mode="r"))
        short_design, short_y = triangle[:, :-1].copy(), triangle[:, -1].copy()
        variance = self.noise_sd**2
        prior = Prior(variance, variance / max(short_y @ short_y / triangle[0, 0] ** 2, variance))
        growth = Growth(2.0, False, False, False, plan_sums(1, 0.0, len(self._elements)))
        found, basis = (
            Candidates.of(len(y) + len(short_y), design.shape[1]),
            np.empty((design.shape[1], 1), np.int64),
        )
        number, size = last.number + 1 if last else 1, 1
        if last:
            measure_candidates(short_design, short_y, last.coefficients, last.basis, growth, found)
            size = admit(last.basis, found, float(self.tau), growth, _KEY, number, basis)[0]
        else:
            start_basis(design, y, growth, _KEY, found, basis)
        models = step_list(self._lists, size, self._lists.counts[0, size], _KEY, number)
        solved = SolvedList.of(Sums.of(short_design, short_y), basis[:size], prior, models)
        covariance = list_covariance(*solved.average.terms, models, solved.average.weights, variance)
        coefficients = solved.on_design(solved.average.slopes)
        return Step(number, triangle, solved.basis, coefficients, covariance, solved.inclusion)
