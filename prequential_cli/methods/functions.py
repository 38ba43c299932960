"""A plain function as a learner."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from prequential_cli.arrays import Floats
from prequential_cli.core.forecast import StudentT
from prequential_cli.core.inputs import Input
from prequential_cli.core.learner import Learner, Predictor


@dataclass(frozen=True)
class PointPredictor(Predictor):
    """Gives means alone: its forecasts have no SD, and so no interval."""

    function: Callable[[Floats], ArrayLike]

    def mean(self, x: Floats) -> Floats:
        return np.asarray(self.function(x), dtype=float).ravel()

    def predict(self, x: Floats) -> StudentT:
        return StudentT(self.mean(x), np.full(len(x), np.nan))


class FunctionLearner(Learner):
    """A `function(x, y, new_x)` that returns predictions. With one input, x and new_x are vectors."""

    def __init__(self, inputs: Sequence[Input], *, function: Callable[..., ArrayLike]) -> None:
        super().__init__(inputs)
        self.function = function

    def predict(self, x: Floats) -> StudentT:
        return self.conclude().predict(x)

    def conclude(self) -> PointPredictor:
        x, y, _ = self.learned
        columns = 0 if len(self.inputs) == 1 else slice(None)
        # It gets copies, so that it cannot alter the rows.
        return PointPredictor(
            lambda new: self.function(x[:, columns].copy(), y.copy(), new[:, columns].copy())
        )
