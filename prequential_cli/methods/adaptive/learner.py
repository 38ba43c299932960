"""The adaptive method as a learner: when it searches again, and how it goes on between searches."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from prequential_cli.arrays import Floats
from prequential_cli.core.forecast import Forecast
from prequential_cli.core.inputs import Input
from prequential_cli.core.learner import Predictor
from prequential_cli.core.refitting import RefittingLearner
from prequential_cli.core.rows import Rows, evenly_spread, forgetting
from prequential_cli.errors import InputError, suggestion
from prequential_cli.methods.adaptive.conclusion import Conclusion, Task, concluded
from prequential_cli.methods.adaptive.following import following
from prequential_cli.methods.adaptive.predictor import AdaptivePredictor
from prequential_cli.methods.adaptive.responses import RESPONSES, check_response
from prequential_cli.methods.adaptive.settings import Settings
from prequential_cli.methods.terms.summary import family_inclusions

MOST_RUNNING_ROWS = 65_536
"""A search for the track record rests on no more. The conclusion rests on all."""
ALARM = 30.0
"""A search for a change starts when the squared errors, in SDs, have run this far over `ALLOWANCE` each."""
ALLOWANCE = 2.5
LARGEST_ERROR = 3.5
PATIENCE = 12
"""Rows from the first surprise to such a search. It doubles with each, so that they stay few."""


@dataclass(frozen=True)
class Running(Predictor):
    """The quick fit that predicts the track record, and a cumulative sum that watches it (Page, 1954)."""

    predictor: AdaptivePredictor
    weight_unit: float
    excess: float = 0.0
    surprised_rows: int = 0
    patience: int = PATIENCE

    def predict(self, x: Floats) -> Forecast:
        return self.predictor.predict(x)

    def watching(self, rows: Rows) -> "Running":
        forecast = self.predict(rows.x)
        errors = np.minimum(np.abs(rows.y - forecast.mean) / forecast.sd, LARGEST_ERROR)
        sums = self.excess + np.cumsum(errors**2 - ALLOWANCE)
        if sums.min() > 0:
            return replace(self, excess=float(sums[-1]), surprised_rows=self.surprised_rows + len(sums))
        return replace(
            self, excess=float(sums[-1] - sums.min()), surprised_rows=len(sums) - 1 - int(sums.argmin())
        )


class AdaptiveLearner(RefittingLearner[Running]):
    """The default method: a list of response models, each a blend of terms, curves, a process and trees.

    Parameters
    ----------
    inputs : list of Input
    response : {"auto", "gaussian", "positive", "count", "binary"}
        By default, held-out rows weigh all that the target allows.
    half_life : float, "auto" or None
        A row's weight halves each time this many more have been learned. With "auto", the rows decide what to
        forget.
    timed : bool
        Whether the rows are in time order, which makes "auto" the default.
    settings : Settings
        The tuned numbers.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> x = rng.uniform(size=(500, 1))
    >>> learner = AdaptiveLearner([Input("dose")])
    >>> learner.learn(x, rng.poisson(np.exp(2 * x[:, 0])))
    >>> learner.conclude().findings().responses
    {'count': 1.0}
    """

    takes_missing_inputs = True
    takes_weights = True

    def __init__(
        self,
        inputs: Sequence[Input],
        *,
        response: str = "auto",
        half_life: float | str | None = None,
        timed: bool = False,
        settings: Settings = Settings(),  # noqa: B008 (it is frozen)
    ) -> None:
        if isinstance(half_life, str) and half_life != "auto":
            raise InputError(f"the half-life is a number of rows or auto, not '{half_life}'.")
        if response not in RESPONSES:
            raise InputError(f"there is no response '{response}'. {suggestion(str(response), RESPONSES)}")
        super().__init__(
            inputs, half_life=math.inf if half_life is None or half_life == "auto" else float(half_life)
        )
        self.response = response
        self.follows = half_life == "auto" or (timed and half_life is None)
        self.settings = settings

    def checked(self, x: ArrayLike, y: ArrayLike, weights: ArrayLike | None = None) -> Rows:
        rows = super().checked(x, y, weights)
        check_response(self.response, rows.y)
        return rows

    def conclude(self) -> AdaptivePredictor:
        self.require_rows()
        check_response(self.response, self.learned.y)
        return self._conclusion(self.learned, thorough=True).predictor

    def inclusion_by_name(self) -> dict[str, float]:
        predictor = self.current().predictor
        posterior = predictor.leader.terms.posterior
        encoder = predictor.encoder
        shares = predictor.leader.labels.inclusion_by_input(encoder)
        of_labels = {
            self.inputs[column].name: float(shares[column]) for column in np.flatnonzero(encoder.many_levels)
        }
        return family_inclusions(posterior.features.terms, posterior.usage, encoder.columns) | of_labels

    def _conclusion(self, rows: Rows, *, thorough: bool) -> Conclusion:
        task = Task(self.inputs, self.response, self.settings, thorough)
        if self.follows:
            return following(rows, task)
        return concluded(rows, task, half_life=self.half_life, watch=thorough and math.isinf(self.half_life))

    def _search(self, rows: int) -> Running:
        seen = self.learned.pick(slice(rows))
        if not self.follows and math.isinf(self.half_life):
            seen = seen.pick(evenly_spread(rows, MOST_RUNNING_ROWS))
        if not seen.weights.any():  # the first rows must be predicted from something
            seen = seen._replace(weights=np.ones(rows))
        found = self._conclusion(seen, thorough=False)
        return Running(found.predictor, found.weight_unit)

    def _updated(self, fit: Running, batch: slice) -> Running:
        rows = self.learned.pick(batch)
        if self.follows:
            fit = fit.watching(rows)
        is_alarmed = fit.excess > ALARM and fit.surprised_rows >= fit.patience
        if is_alarmed or not fit.predictor.allows(rows.y):
            return replace(self._search(batch.stop), patience=2 * fit.patience)
        half_life = fit.predictor.findings().half_life
        weighted = forgetting(rows._replace(weights=fit.weight_unit * rows.weights), half_life)
        return replace(
            fit, predictor=fit.predictor.given(weighted, retained=0.5 ** (len(rows.y) / half_life))
        )
