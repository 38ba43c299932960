"""What the adaptive method concludes."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from prequential_cli.arrays import Floats
from prequential_cli.core.forecast import Forecast
from prequential_cli.core.inputs import Input
from prequential_cli.core.learner import Predictor
from prequential_cli.core.shapes import Product
from prequential_cli.core.state import State
from prequential_cli.methods.adaptive.findings import Findings
from prequential_cli.methods.terms.posterior import Posterior


@dataclass(frozen=True, eq=False)
class AdaptivePredictor(Predictor):
    posterior: Posterior

    def _filled(self, x: Floats) -> Floats:
        return np.where(np.isnan(x), self.posterior.features.scaling.origins, x)

    def predict(self, x: Floats) -> Forecast:
        return self.posterior.predict(self._filled(x))

    def mean(self, x: Floats) -> Floats:
        return self.posterior.mean(self._filled(x))

    def draws(self, x: Floats, count: int) -> Floats:
        """Draws of the mean at `x`, in the units of y, of shape (count, rows). Every call draws the same functions."""
        return self.posterior.draws(self._filled(x), count)

    def inclusion(self) -> Floats:
        return self.posterior.inclusion()

    def shapes(self) -> list[Product]:
        return self.posterior.shapes()

    def findings(self) -> Findings:
        return Findings(
            {"gaussian": 1.0}, {"terms": 1.0}, np.empty(0, int), None, np.inf, 0, self.posterior.noise_sd
        )

    def state(self) -> State:
        return self.posterior.state()

    @classmethod
    def from_state(cls, state: State, inputs: list[Input]) -> Self:
        return cls(Posterior.from_state(state, inputs))
