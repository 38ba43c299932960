"""The average over sparse models, as a member of the mean."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import expit

from prequential_cli.arrays import Floats
from prequential_cli.core.inputs import Input
from prequential_cli.core.rows import Rows, evenly_spread
from prequential_cli.core.state import State
from prequential_cli.methods.adaptive.encoding import Design
from prequential_cli.methods.adaptive.member import Working
from prequential_cli.methods.terms.posterior import Posterior
from prequential_cli.methods.terms.search import Effort
from prequential_cli.methods.terms.selection import select

PROBES = 64
TIED = 0.9
"""Columns more correlated than this are shuffled together: either could stand in for the other."""
LOG_ODDS_AGAINST = 2.5
"""That an input which a model holds matters, when its effect there is estimated at 0."""


@dataclass(frozen=True, eq=False)
class Sparse:
    posterior: Posterior
    is_warped: bool  # whether its terms are in the warped columns
    weight_unit: float  # the posterior's weight for a working weight of 1

    @classmethod
    def of(
        cls, design: Design, working: Working, columns: list[Input], effort: Effort, *, is_warped: bool
    ) -> Self:
        unit = working.rows / float(working.weights.sum())
        rows = Rows(design.warped if is_warped else design.plain, working.target, unit * working.weights)
        posterior = select(rows, columns, effort, noise_variance=unit if working.is_noise_known else None)
        return cls(posterior, is_warped, unit)

    @property
    def noise_sd(self) -> float:
        """Of a row whose working weight is 1."""
        return self.posterior.noise_sd / self.weight_unit**0.5

    def mean(self, design: Design) -> Floats:
        return self.posterior.mean(self._x(design))

    def mean_and_uncertainty(self, design: Design) -> tuple[Floats, Floats]:
        mean, leverage = self.posterior.mean_and_leverage(self._x(design))
        return mean, leverage * self.weight_unit

    def draws(self, design: Design, count: int) -> Floats:
        return self.posterior.draws(self._x(design), count)

    def inclusion(self, design: Design) -> Floats:
        """For each column, the share of models that use it, times the probability that they need to.

        A model may hold an idle input with a coefficient next to 0. So the change that shuffling the column
        makes to the fit, in the models that use it, is set against its own posterior SD.
        """
        posterior = self.posterior
        x = self._x(design.pick(evenly_spread(design.rows, PROBES)))
        shares = np.minimum(posterior.inclusion() + posterior.usage.smooth, 1.0)
        everywhere = self._x(design)
        base = posterior.features.design(x)
        others = everywhere[np.random.default_rng(0).integers(design.rows, size=len(x))]
        others[0], others[-1] = (
            everywhere.max(axis=0),
            everywhere.min(axis=0),
        )  # so that a rare value is among them
        are_tied = _correlations(everywhere) > TIED
        squared_scores = np.zeros(len(shares))
        for column in np.flatnonzero(shares):
            change = posterior.features.design(np.where(are_tied[column], others, x)) - base
            signal = np.sum((posterior.coefficients @ change) ** 2)
            variance = posterior.variance * np.sum((posterior.root @ change) ** 2)
            within = shares[column] * variance - (1 - shares[column]) * signal
            squared_scores[column] = signal / max(within, 0.01 * variance, 1e-300)
        return shares * expit(squared_scores / 2 - LOG_ODDS_AGAINST)

    def given(self, design: Design, working: Working, *, retained: float) -> "Sparse":
        rows = Rows(self._x(design), working.target, self.weight_unit * working.weights)
        return replace(self, posterior=self.posterior.given(rows, retained=retained))

    def _x(self, design: Design) -> Floats:
        return design.warped if self.is_warped else design.plain

    def state(self) -> State:
        return {**self.posterior.state(), "is_warped": self.is_warped, "weight_unit": self.weight_unit}

    @classmethod
    def from_state(cls, state: State, columns: list[Input]) -> Self:
        return cls(
            Posterior.from_state(state, columns), bool(state["is_warped"]), float(state["weight_unit"])
        )


def _correlations(x: Floats) -> Floats:
    """In size, with 1 on the diagonal even for a constant column."""
    centred = x - x.mean(axis=0)
    centred /= np.abs(centred).max(axis=0) + 1e-300
    centred /= np.linalg.norm(centred, axis=0) + 1e-300
    return np.maximum(np.abs(centred.T @ centred), np.eye(x.shape[1]))
