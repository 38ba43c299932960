"""How large the noise is at each row: an additive model of the held-out residuals' log size."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import expit

from prequential_cli.arrays import Floats
from prequential_cli.core.state import State, nested, part
from prequential_cli.methods.adaptive import additive
from prequential_cli.methods.adaptive.additive import Additive, Basis, Moments
from prequential_cli.methods.adaptive.encoding import Design, Encoder
from prequential_cli.methods.adaptive.labels import LabelEffects, LeftOut, fit_labels, intercepts
from prequential_cli.methods.adaptive.member import Working

WAVES = 4
ROUNDS = 4
SMALL = 0.3
"""Added to each squared standardised residual, so that those near 0 do not rule the logarithm."""
STEP = 1.5
"""It offsets the flattening that `SMALL` causes."""
LARGE = 4.0
"""A standardised residual counts as no more than this, lest a heavy tail pass for uneven noise."""
LOG_ODDS_AGAINST = 4.0
"""The evidence that uneven noise needs before it is as likely as even noise."""
LEAST_BELIEF = 0.1


@dataclass(frozen=True, eq=False)
class Noise:
    """The log SD follows the inputs and a guide to the mean, within its range on the rows learned."""

    log_sd: Additive
    labels: LabelEffects
    limits: Floats
    guide_centre: float
    guide_spread: float

    @classmethod
    def of(cls, design: Design, encoder: Encoder, guide: Floats, residuals: Floats, weights: Floats) -> Self:
        centre = float(guide.mean())
        spread = float(guide.std()) or 1.0
        columns = np.column_stack([design.warped, (guide - centre) / spread])
        basis = Basis.of(columns, np.append(encoder.categorical, False), waves=WAVES)
        matrix = basis.matrix(columns)
        sizes = np.maximum(np.abs(residuals), 1e-7 * guide.std() + 1e-15 * abs(centre) + 1e-150)
        level = float(np.log(np.average(np.minimum(sizes, LARGE * np.quantile(sizes, 0.7)), weights=weights)))
        log_sds = np.full(len(sizes), level)
        left_out = LeftOut.none(intercepts(encoder), design.rows)
        model = gram = None
        for _ in range(ROUNDS):
            excess = 0.5 * np.log(np.minimum(sizes / np.exp(log_sds), LARGE) ** 2 + SMALL)
            target = log_sds + STEP * (excess - np.average(excess, weights=weights))
            rest = Working(
                target - left_out.effects.sum(axis=0), weights, is_noise_known=False, rows=weights.sum()
            )
            moments = Moments.of(matrix, rest, rest.mean, gram=gram)
            gram = moments.gram
            model = additive.solve(basis, moments, rest, start=model, steps=2 if model else additive.STEPS)
            belief = float(expit(model.log_evidence - LOG_ODDS_AGAINST))
            smooth = belief * model.coefficients @ matrix + (1 - belief) * level
            partial = rest._replace(target=target - smooth)
            labels, left_out = fit_labels(design, intercepts(encoder), partial, start=left_out)
            if belief < LEAST_BELIEF and not labels.effects.any():
                return cls(Additive.constant(level), labels, np.full(2, level), centre, spread)
            log_sds = smooth + left_out.effects.sum(axis=0)
        assert model is not None
        coefficients = belief * model.coefficients
        coefficients[0] += (1 - belief) * level
        limits = np.array([log_sds.min(), log_sds.max()])
        return cls(replace(model, coefficients=coefficients), labels, limits, centre, spread)

    @property
    def is_even(self) -> bool:
        return bool(self.limits[0] == self.limits[1])

    def sds(self, design: Design, guide: Floats) -> Floats:
        """In proportion to the SD: the shape of the noise holds the constant."""
        if self.is_even:
            return np.full(len(guide), np.exp(self.limits[0]))
        standardised = np.clip((guide - self.guide_centre) / self.guide_spread, -1e6, 1e6)
        log_sds = self.log_sd.at(np.column_stack([design.warped, standardised])) + self.labels.mean(design)
        return np.exp(np.clip(log_sds, *self.limits))

    def state(self) -> State:
        return {
            **nested("log_sd", self.log_sd.state()),
            **nested("labels", self.labels.state()),
            "limits": self.limits,
            "centre": self.guide_centre,
            "spread": self.guide_spread,
        }

    @classmethod
    def from_state(cls, state: State) -> Self:
        return cls(
            log_sd=Additive.from_state(part("log_sd", state)),
            labels=LabelEffects.from_state(part("labels", state)),
            limits=state["limits"],
            guide_centre=float(state["centre"]),
            guide_spread=float(state["spread"]),
        )
