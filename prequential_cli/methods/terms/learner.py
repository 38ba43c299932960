"""The adaptive method as a learner: which rows it keeps, and when it chooses its list again."""

import math
from dataclasses import dataclass, field
from typing import NamedTuple, cast

import numpy as np

from prequential_cli.arrays import Floats, Ints
from prequential_cli.core.learner import Learner, Predictor, Snapshot
from prequential_cli.errors import InputError
from prequential_cli.methods.terms.posterior import Posterior
from prequential_cli.methods.terms.search import Effort
from prequential_cli.methods.terms.selection import QUICK, THOROUGH, Rows, select
from prequential_cli.methods.terms.smooth import GOLDEN, evenly_spread
from prequential_cli.methods.terms.summary import family_inclusions

KEPT_ROWS = 8192
SHORTEST_HALF_LIFE = 5
HALF_LIVES_KEPT = 8
QUICK_ROWS = 2048


class Sample(NamedTuple):
    """The raw rows on which lists are chosen: all at first, and later an even share."""

    x: Floats
    y: Floats
    numbers: Ints  # of the rows, from 0


class Stage(NamedTuple):
    """One choice of list, with moments of its `residual_design`."""

    posterior: Posterior
    rows: int  # when it was chosen
    earlier: Floats  # of all rows up to then; empty while the sample holds them all
    later: Floats  # of the rows since


@dataclass(kw_only=True, eq=False)
class AdaptiveLearner(Learner):
    """With a finite `half_life`, a row's weight halves each time that many more have been learned."""

    half_life: float = math.inf
    sample: Sample = None  # type: ignore[assignment]  # depends on `inputs`, so it is set below
    stage: Stage | None = None  # predicts the batches; chosen when first needed
    latest: Posterior | None = None  # chosen more thoroughly, from all finished batches
    _final: tuple[int, Posterior] | None = field(default=None, init=False, repr=False)

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.half_life >= SHORTEST_HALF_LIFE:
            raise InputError(
                f"the half-life must be at least {SHORTEST_HALF_LIFE} rows, not {self.half_life}."
            )
        self.sample = self.sample or Sample(
            np.empty((0, len(self.inputs))), np.empty(0), np.empty(0, np.int64)
        )

    def predictor(self) -> Posterior:
        return cast(Posterior, super().predictor())

    def _batch_size(self, rows: int) -> int:
        return super()._batch_size(int(min(rows, 4 * self.half_life)))

    def _mergeable_rows(self) -> int:
        return 0 if self.stage else KEPT_ROWS

    def _learn_batch(self, x: Floats, y: Floats) -> None:
        rows, self.latest = self.seen.moments.rows, None
        self.sample = self._thinned(Sample(x, y, np.arange(rows - len(y), rows)))
        if self.stage:
            later = self._retained(len(y)) * self.stage.later + self._moments(self.stage.posterior, x, y)
            self.stage = self.stage._replace(later=later)
        if self._summarises(rows):
            if rows == KEPT_ROWS or self._due(rows, x):
                self.stage = self._next_stage(QUICK)
        elif self.stage and self._due(rows, x):
            self.stage = None

    def _summarises(self, rows: int) -> bool:
        """Whether rows that leave the sample live on in the stage's moments."""
        return rows >= KEPT_ROWS and math.isinf(self.half_life)

    def _due(self, rows: int, x: Floats) -> bool:
        """Lists are chosen at geometrically spaced rows: further apart once each tells less."""
        stage = cast(Stage, self.stage)
        chosen, scaling = stage.rows, stage.posterior.features.scaling
        ratio = 1.4 if chosen < 200 else 2 if chosen < QUICK_ROWS else 4
        if (
            20 <= chosen < QUICK_ROWS
            and (np.abs(scaling.apply(x)[~scaling.categorical]) > 1.1).all(axis=1).any()
        ):
            ratio = 1.1  # sorted rows soon leave the list's terms behind
        forgotten = min(max(self.half_life, chosen / 64), HALF_LIVES_KEPT * self.half_life)
        return rows >= min(ratio * chosen, chosen + forgotten)

    def _batch_predictor(self) -> Posterior:
        self.stage = self.stage or self._next_stage(QUICK)
        retained = self._retained(self.seen.moments.rows - self.stage.rows)
        return self.stage.posterior.given(self.stage.later, retained=retained)

    def _final_predictor(self) -> Posterior:
        if not self._final or self._final[0] != self.rows:
            posterior = self.latest = self.latest or self._next_stage(THOROUGH).posterior
            x, y = self.seen.pending_x, self.seen.pending_y
            if len(y):
                posterior = posterior.given(self._moments(posterior, x, y), retained=self._retained(len(y)))
            self._final = self.rows, posterior
        return self._final[1]

    def _snapshot(self, predictor: Predictor, rows: int) -> Snapshot:
        posterior = cast(Posterior, predictor)
        found = family_inclusions(posterior.features.terms, posterior.usage, self.inputs)
        return Snapshot(rows, list(found), np.array(list(found.values())))

    def _retained(self, rows: int) -> float:
        return 0.5 ** (rows / self.half_life)

    def _moments(self, posterior: Posterior, x: Floats, y: Floats) -> Floats:
        design = posterior.residual_design(x, y)
        if math.isfinite(self.half_life):
            design *= 0.5 ** (np.arange(len(y))[::-1] / (2 * self.half_life))
        return design @ design.T

    def _thinned(self, batch: Sample) -> Sample:
        """The sample with a new batch, less the rows that are forgotten or for which there is no room."""
        sample = Sample._make(map(np.concatenate, zip(self.sample, batch, strict=True)))
        oldest = batch.numbers[-1] - HALF_LIVES_KEPT * self.half_life
        if len(sample.y) <= KEPT_ROWS and sample.numbers[0] > oldest:
            return sample
        kept = np.flatnonzero(sample.numbers > oldest)
        if len(kept) > KEPT_ROWS:
            kept = np.sort(kept[np.argpartition(sample.numbers[kept] * GOLDEN % 1, KEPT_ROWS)[:KEPT_ROWS]])
        return Sample._make(values[kept] for values in sample)

    def _next_stage(self, effort: Effort) -> Stage:
        rows, (x, y, _) = self.seen.moments.rows, self.sample
        posterior = self._from_sample(effort)
        earlier: Floats = np.empty((0, 0))
        if self._summarises(rows):
            if rows > KEPT_ROWS:
                posterior, earlier = _with_dropped_rows(posterior, cast(Stage, self.stage), self.sample)
            else:
                earlier = self._moments(posterior, x, y)
        return Stage(posterior, rows, earlier, np.zeros((len(posterior.coefficients) + 1,) * 2))

    def _from_sample(self, effort: Effort) -> Posterior:
        (x, y, numbers), moments = self.sample, self.seen.moments
        weights = 0.5 ** ((numbers[-1] - numbers) / self.half_life)
        # A quick search looks at fewer rows, which keeps its cost in proportion to that of learning them.
        searched = np.zeros(len(y), bool)
        searched[
            evenly_spread(len(y), max(QUICK_ROWS, moments.rows // 64) if effort is QUICK else len(y))
        ] = True
        posterior = select(Rows(x[searched], y[searched], weights[searched]), moments.categorical, effort)
        if len(posterior.root) > 2 * len(posterior.coefficients):
            posterior = posterior._replace(root=np.asarray(np.linalg.qr(posterior.root, mode="r")))
        if searched.all():
            return posterior
        design = posterior.residual_design(x[~searched], y[~searched]) * np.sqrt(weights[~searched])
        return posterior.given(design @ design.T)


def _with_dropped_rows(posterior: Posterior, stage: Stage, sample: Sample) -> tuple[Posterior, Floats]:
    """A posterior from the sample, given the other rows too, and its moments over all rows.

    Those rows survive only as moments of the last stage's features. Regressing the new features on the old
    carries the moments over, and they count for less the more of the new fit that regression misses.
    """
    old, new = (each.residual_design(sample.x, sample.y) for each in (stage.posterior, posterior))
    in_sample, ratio = old @ old.T, stage.posterior.unit / posterior.unit
    # As a difference, these moments can fall short of positive definite by rounding.
    eigenvalues, vectors = np.linalg.eigh(stage.earlier + stage.later - in_sample)
    dropped = vectors * np.sqrt(np.maximum(eigenvalues, 0.0))
    targets = np.vstack([new[:-1], new[-1] - ratio * old[-1]])
    gram = in_sample[:-1, :-1] + np.diag(1e-9 * np.diag(in_sample)[:-1] + 1e-12)
    transfer = np.zeros((len(new), len(old)))
    transfer[:, :-1], transfer[-1, -1] = np.linalg.solve(gram, old[:-1] @ targets.T).T, ratio
    missed = np.mean((new[-1] - transfer[-1] @ old) ** 2) / posterior.variance
    root = transfer @ dropped
    carried = root @ root.T / (1 + missed * (dropped[0] @ dropped[0]) / len(sample.y))
    # The noise estimate stays the sample's: the other rows' residuals hold what the old features missed.
    informed = posterior.given(carried)._replace(variance=posterior.variance, freedom=posterior.freedom)
    shift = np.eye(len(new))
    shift[-1, :-1] = posterior.coefficients - informed.coefficients
    return informed, shift @ (carried + new @ new.T) @ shift.T
