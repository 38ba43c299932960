"""The adaptive method as a learner."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from prequential_cli.arrays import Floats
from prequential_cli.core.forecast import Forecast
from prequential_cli.core.inputs import Input
from prequential_cli.methods.adaptive.predictor import AdaptivePredictor
from prequential_cli.methods.terms.learner import TermsLearner


class AdaptiveLearner(TermsLearner):
    takes_missing_inputs = True

    def __init__(
        self,
        inputs: Sequence[Input],
        *,
        response: str = "auto",
        half_life: float | str | None = None,
        timed: bool = False,
    ) -> None:
        super().__init__(inputs, half_life=math.inf if half_life in (None, "auto") else float(half_life or 0))

    def learn(self, x: ArrayLike, y: ArrayLike, weights: ArrayLike | None = None) -> None:
        super().learn(np.nan_to_num(self.checked(x, y, weights).x), y, weights)

    def predict(self, x: Floats) -> Forecast:
        return super().predict(np.nan_to_num(x))

    def conclude(self) -> AdaptivePredictor:  # type: ignore[override]
        return AdaptivePredictor(super().conclude())
