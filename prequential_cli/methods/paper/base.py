"""What the learners on an ensemble share: its domain, and the sums of the finished batches."""

import math
from abc import abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from prequential_cli.arrays import Floats
from prequential_cli.core.forecast import Forecast
from prequential_cli.core.inputs import Input
from prequential_cli.core.learner import MAX_MAGNITUDE, Learner, Term
from prequential_cli.core.ranges import Ranges
from prequential_cli.core.rows import Rows
from prequential_cli.errors import InputError
from prequential_cli.methods.paper.ensembles import build_ensemble
from prequential_cli.methods.paper.predictor import EnsemblePredictor, Stage
from prequential_cli.methods.paper.solved import LinearFit
from prequential_cli.methods.paper.sums import Known, Sums
from prequential_cli.numerics.draws import RunKey

SMALLEST_BATCH = 5
_ANY_RUN = RunKey(0, 0, 0)


class EnsembleLearner(Learner):
    """A linear model on an ensemble of basis functions. A subclass says how its coefficients are found.

    Parameters
    ----------
    domain : (low, high), or one such pair for each input
    ensemble : list of str
        Names of families, or expressions in j, x and v.
    ensemble_size : int
        Elements in each family.
    two_valued : list of int
        Positions of the inputs that take two values, and so need only one element.
    batch_size : int, optional
        Rows in a step. By default 5, and more as the rows grow.
    """

    def __init__(
        self,
        inputs: Sequence[Input],
        *,
        domain: ArrayLike | None = None,
        ensemble: Sequence[str] = ("fourier",),
        ensemble_size: int = 20,
        two_valued: Sequence[int] = (),
        batch_size: int | None = None,
    ) -> None:
        super().__init__(inputs)
        ends = np.reshape([] if domain is None else domain, (-1, 2)).astype(float).tolist()
        if len(ends) != len(self.inputs) or any(column.categorical for column in self.inputs):
            raise InputError(
                "this method takes one numeric input for each domain given; the adaptive method takes any."
            )
        for low, high in ends:
            if not -MAX_MAGNITUDE <= low < high <= MAX_MAGNITUDE:
                raise InputError(
                    f"the domain must run from a lower number to a higher, not {low:g} to {high:g}."
                )
        self.ensemble = build_ensemble(
            tuple(ensemble), ensemble_size, tuple(map(tuple, ends)), tuple(two_valued)
        )
        self.stage = Stage(0, Sums.zeros(len(self.ensemble) + 1), Ranges.of(np.empty((0, len(ends)))))
        self._batch_size = batch_size
        self._predictor: EnsemblePredictor | None = None  # of `stage`

    @abstractmethod
    def _fit(self, stage: Stage) -> LinearFit:
        """The fit to the rows of `stage`."""

    def checked(self, x: ArrayLike, y: ArrayLike, weights: ArrayLike | None = None) -> Rows:
        rows = super().checked(x, y, weights)
        low, high = self.ensemble.bounds
        if (is_stray := (rows.x < low) | (rows.x > high)).any():
            row, place = np.argwhere(is_stray)[0]
            raise InputError(
                f"'{self.inputs[place].name}' has the value {rows.x[row, place]:.12g}, "
                f"outside the domain {low[place]:.12g} to {high[place]:.12g}."
            )
        return rows

    def batch_size(self, rows: int) -> int:
        return self._batch_size or max(SMALLEST_BATCH, super().batch_size(rows))

    def learn(self, x: ArrayLike, y: ArrayLike, weights: ArrayLike | None = None) -> None:
        super().learn(x, y, weights)
        for batch in self.batches(self.stage.sums.rows, self.rows):
            self.stage = self._next_stage(self.stage, self.learned.pick(batch))
            self._predictor = None

    def predict(self, x: Floats) -> Forecast:
        return self._from_finished_batches().predict(x)

    def terms(self) -> list[Term]:
        return self._from_finished_batches().terms()

    def conclude(self) -> EnsemblePredictor:
        self.require_rows()
        if self.stage.sums.rows == self.rows:
            return self._from_finished_batches()
        rest = self.learned.pick(slice(self.stage.sums.rows, None))
        return self._predictor_at(self._next_stage(self.stage, rest))

    def _next_stage(self, last: Stage, batch: Rows) -> Stage:
        sums = last.sums.including(self.ensemble.design(batch.x), batch.y)
        return Stage(last.step + 1, sums, last.ranges.including(batch.x))

    def _design_and_y(self, stop: int, start: int = 0) -> tuple[Floats, Floats]:
        x, y, _ = self.learned.pick(slice(start, stop))
        return self.ensemble.design(x), y

    def _from_finished_batches(self) -> EnsemblePredictor:
        if not self.stage.step:
            return self.conclude()
        self._predictor = self._predictor or self._predictor_at(self.stage)
        return self._predictor

    def _predictor_at(self, stage: Stage) -> EnsemblePredictor:
        return EnsemblePredictor(self.inputs, self.ensemble, self._fit(stage), stage)


class BayesianLearner(EnsembleLearner):
    """A learner with the paper's model: normal noise, and independent normal priors on the coefficients.

    Parameters
    ----------
    noise_sd : float, optional
        σ. By default it is estimated from the residuals.
    delta : float, optional
        The precision of the priors. By default 1 / mean(y²).
    key : RunKey
        Names the streams of its random draws.
    """

    def __init__(
        self,
        inputs: Sequence[Input],
        *,
        noise_sd: float | None = None,
        delta: float | None = None,
        key: RunKey = _ANY_RUN,
        **settings: Any,
    ) -> None:
        super().__init__(inputs, **settings)
        if noise_sd is not None and not 1 / MAX_MAGNITUDE <= noise_sd <= MAX_MAGNITUDE:
            raise InputError(f"the noise SD must be positive, not {noise_sd}.")
        self.known = Known(float(noise_sd or math.nan) ** 2, float(delta or math.nan))
        self.key = key
