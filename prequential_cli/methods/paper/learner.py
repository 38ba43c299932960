"""The paper's method on a user's own data: one input with a given range, and a given noise SD."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from prequential_cli.arrays import Floats, Ints
from prequential_cli.core.forecast import Forecast, StudentT
from prequential_cli.core.inputs import Input
from prequential_cli.core.learner import INTERCEPT, MAX_MAGNITUDE, Learner, Predictor, Term
from prequential_cli.core.ranges import Ranges
from prequential_cli.core.rows import Rows
from prequential_cli.core.state import State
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
from prequential_cli.methods.paper.lists import plan_lists, step_list
from prequential_cli.numerics.covariance import EXTRAPOLATION_SD, list_covariance, quadratic_form
from prequential_cli.numerics.draws import RunKey

ENSEMBLE_SIZE = 20
BATCH_SIZE = 5
_KEY = RunKey(0, 0, 0)


class Stage(NamedTuple):
    """Where the method stands after a batch."""

    number: int
    triangle: Floats  # R of the QR factorisation of [design, y]: it has the same products as all the rows
    basis: Ints
    coefficients: Floats  # of the design
    covariance: Floats  # of the basis's coefficients
    inclusion: Floats  # of the basis's elements


@dataclass(frozen=True, eq=False)
class PaperPredictor(Predictor):
    name: str  # of the input
    families: tuple[str, ...]
    ensemble: Ensemble
    step: Stage
    noise_sd: float
    ranges: Ranges

    def _design(self, x: Floats) -> Floats:
        return self.ensemble.design(np.clip(x[:, 0], *self.ensemble.domain))

    def mean(self, x: Floats) -> Floats:
        return self._design(x) @ self.step.coefficients

    def predict(self, x: Floats) -> StudentT:
        x = np.clip(x, -MAX_MAGNITUDE, MAX_MAGNITUDE)
        design, triangle, elements = self._design(x), self.step.triangle, self.step.basis[:, 0]
        rows, (low, high) = triangle[0, 0] ** 2, self.ensemble.domain
        centred = design[:, elements] - triangle[0, elements] / triangle[0, 0]
        variance = self.noise_sd**2 * (1 + 1 / rows) + quadratic_form(centred, self.step.covariance)
        beyond = np.maximum(np.abs(2 * x[:, 0] - low - high) / (high - low) - 1, 0)
        spread = max(math.hypot(*triangle[1:, -1]) / rows**0.5, self.noise_sd)
        sd = np.hypot(np.sqrt(variance), EXTRAPOLATION_SD * spread * beyond)
        return StudentT(design @ self.step.coefficients, sd, outside=self.ranges.outside(x))

    def terms(self) -> list[Term]:
        (low, high), name, names = self.ensemble.domain, self.name, self.ensemble.names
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

    def state(self) -> State:
        return {
            **self.ranges.state(),
            "families": list(self.families),
            "domain": self.ensemble.domain,
            "noise_sd": self.noise_sd,
            "steps": self.step.number,
            "triangle": self.step.triangle,
            "basis": self.step.basis,
            "coefficients": self.step.coefficients,
            "covariance": self.step.covariance,
            "inclusion": self.step.inclusion,
        }

    @classmethod
    def from_state(cls, state: State, inputs: list[Input]) -> Self:
        families = tuple(map(str, state["families"]))
        low, high = map(float, state["domain"])
        arrays = (state[key] for key in ("triangle", "basis", "coefficients", "covariance", "inclusion"))
        return cls(
            name=inputs[0].name,
            families=families,
            ensemble=build_ensemble(families, ENSEMBLE_SIZE, (low, high)),
            step=Stage(int(state["steps"]), *arrays),
            noise_sd=float(state["noise_sd"]),
            ranges=Ranges.from_state(state),
        )


class PaperLearner(Learner):
    """At a study's defaults, but blind to sign and with δ = 1 / mean(y²), as for an expression target."""

    def __init__(
        self,
        inputs: Sequence[Input],
        *,
        domain: tuple[float, float],
        noise_sd: float,
        ensemble: Sequence[str] = ("fourier",),
        tau: float = 1.4,
    ) -> None:
        super().__init__(inputs)
        low, high = self.domain = (float(domain[0]), float(domain[1]))
        self.noise_sd = noise_sd
        self.families = tuple(ensemble)
        self.tau = tau
        if len(self.inputs) != 1 or self.inputs[0].categorical:
            raise InputError("the paper's method takes one numeric input; the adaptive method takes any.")
        if not -MAX_MAGNITUDE <= low < high <= MAX_MAGNITUDE:
            raise InputError(f"the domain must run from a lower number to a higher, not {low:g} to {high:g}.")
        if not (1 / MAX_MAGNITUDE <= self.noise_sd <= MAX_MAGNITUDE and 0 <= self.tau < math.inf):
            raise InputError(
                f"the noise SD must be positive and tau 0 or more, not {self.noise_sd} and {self.tau}."
            )
        self._elements = build_ensemble(self.families, ENSEMBLE_SIZE, self.domain)
        self._lists = plan_lists(2, [0.25], most_terms=len(self._elements), min_models=10, max_models=500)
        self.step: Stage | None = None
        self.ranges = Ranges.of(np.empty((0, 1)))
        self._finished = 0

    def checked(self, x: ArrayLike, y: ArrayLike, weights: ArrayLike | None = None) -> Rows:
        rows = super().checked(x, y, weights)
        x, (low, high) = rows.x, self.domain
        if len(stray := x[(x < low) | (x > high)]):
            raise InputError(
                f"'{self.inputs[0].name}' has the value {stray[0]:.12g}, "
                f"outside the domain {low:.12g} to {high:.12g}."
            )
        return rows

    def batch_size(self, rows: int) -> int:
        return max(BATCH_SIZE, super().batch_size(rows))

    def learn(self, x: ArrayLike, y: ArrayLike, weights: ArrayLike | None = None) -> None:
        super().learn(x, y, weights)
        for batch in self.batches(self._finished, self.rows):
            rows = self.learned.pick(batch)
            self.step = self._next_step(self.step, rows.x, rows.y)
            self.ranges = self.ranges.including(rows.x)
            self._finished = batch.stop

    def predict(self, x: Floats) -> Forecast:
        return self._from_finished_batches().predict(x)

    def terms(self) -> list[Term]:
        return self._from_finished_batches().terms()

    def conclude(self) -> PaperPredictor:
        self.require_rows()
        x, y, _ = self.learned.pick(slice(self._finished, None))
        if not len(y):
            return self._from_finished_batches()
        return self._predictor(self._next_step(self.step, x, y), self.ranges.including(x))

    def continued(self, earlier: PaperPredictor, rows: Rows) -> PaperPredictor:
        """The predictor one step on from `earlier`, with `rows` as that step's batch."""
        step = self._next_step(earlier.step, rows.x, rows.y)
        return self._predictor(step, earlier.ranges.including(rows.x))

    def _from_finished_batches(self) -> PaperPredictor:
        return self._predictor(self.step, self.ranges) if self.step else self.conclude()

    def _predictor(self, step: Stage, ranges: Ranges) -> PaperPredictor:
        return PaperPredictor(self.inputs[0].name, self.families, self._elements, step, self.noise_sd, ranges)

    def _next_step(self, last: Stage | None, x: Floats, y: Floats) -> Stage:
        design = self._elements.design(x[:, 0])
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
        return Stage(number, triangle, solved.basis, coefficients, covariance, solved.inclusion)
