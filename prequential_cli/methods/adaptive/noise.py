"""How large the noise is at each row: an additive model of the held-out residuals' log size."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import expit

from prequential_cli.arrays import Flags, Floats
from prequential_cli.core.state import State, nested, part
from prequential_cli.methods.adaptive import additive
from prequential_cli.methods.adaptive.additive import Additive, Basis, Moments
from prequential_cli.methods.adaptive.encoding import Design
from prequential_cli.methods.adaptive.member import Working

WAVES = 4
ROUNDS = 4
SMALL = 0.3
"""Added to each squared standardised residual, so that those near 0 do not rule the logarithm."""
LOG_ODDS_AGAINST = 4.0
"""The evidence that uneven noise needs before it is as likely as even noise."""
_STEP = 1.5  # offsets the flattening that SMALL causes


@dataclass(frozen=True, eq=False)
class Noise:
    """The log SD follows the inputs and the fitted mean, within the range that it had on the rows learned."""

    log_sd: Additive
    limits: Floats
    centre: float  # of the fitted means
    spread: float

    @classmethod
    def of(
        cls, design: Design, categorical: Flags, fitted: Floats, residuals: Floats, weights: Floats
    ) -> Self:
        centre, spread = float(fitted.mean()), float(fitted.std()) or 1.0
        columns = np.column_stack([design.warped, (fitted - centre) / spread])
        basis = Basis.of(columns, np.append(categorical, False), waves=WAVES)
        matrix = basis.matrix(columns)
        floor = 1e-7 * spread + 1e-15 * abs(centre) + 1e-150
        sizes = np.maximum(np.abs(residuals), floor)
        level = np.log(np.average(sizes, weights=weights))
        log_sds = np.full(len(sizes), level)
        model = gram = None
        for _ in range(ROUNDS):
            excess = 0.5 * np.log((sizes / np.exp(log_sds)) ** 2 + SMALL)
            target = log_sds + _STEP * (excess - np.average(excess, weights=weights))
            working = Working(target, weights, is_noise_known=False, rows=weights.sum())
            moments = Moments.of(matrix, working, float(np.average(target, weights=weights)), gram=gram)
            model, gram = (
                additive.solve(basis, moments, working, start=model, steps=2 if model else 5),
                moments.gram,
            )
            belief = float(expit(model.log_evidence - LOG_ODDS_AGAINST))
            if belief < 0.1:
                constant = Basis(np.empty(0, int), np.empty(0, int), 0, np.empty((0, 2)))
                return cls(
                    Additive(constant, np.array([level]), np.zeros((1, 1)), 1.0, np.empty(0)),
                    np.full(2, level),
                    centre,
                    spread,
                )
            log_sds = model.coefficients @ matrix
        coefficients = belief * model.coefficients
        coefficients[0] += (1 - belief) * level
        log_sds = coefficients @ matrix
        return cls(
            replace(model, coefficients=coefficients),
            np.array([log_sds.min(), log_sds.max()]),
            centre,
            spread,
        )

    @property
    def is_even(self) -> bool:
        return bool(self.limits[0] == self.limits[1])

    def sds(self, design: Design, fitted: Floats) -> Floats:
        """In proportion to the SD: the shape of the noise holds the constant."""
        if self.is_even:
            return np.full(len(fitted), np.exp(self.limits[0]))
        columns = np.column_stack([design.warped, (fitted - self.centre) / self.spread])
        return np.exp(np.clip(self.log_sd.at(columns), *self.limits))

    def state(self) -> State:
        return {
            **nested("log_sd", self.log_sd.state()),
            "limits": self.limits,
            "centre": self.centre,
            "spread": self.spread,
        }

    @classmethod
    def from_state(cls, state: State) -> Self:
        return cls(
            Additive.from_state(part("log_sd", state)),
            state["limits"],
            float(state["centre"]),
            float(state["spread"]),
        )
