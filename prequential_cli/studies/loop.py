"""Any method in a study: its learner goes through the prequential loop, and concludes at each step.

A fit that fails is replaced by the mean of the y seen so far, whose interval counts as a miss.
"""

import itertools
from collections.abc import Iterator
from typing import NamedTuple, Protocol

import numpy as np

from prequential_cli.arrays import Floats
from prequential_cli.core.forecast import Forecast, StudentT
from prequential_cli.core.learner import Learner, Predictor
from prequential_cli.core.progressive import predict_then_learn
from prequential_cli.core.rows import Rows
from prequential_cli.methods.functions import PointPredictor
from prequential_cli.methods.paper.predictor import EnsemblePredictor
from prequential_cli.numerics.draws import RunKey
from prequential_cli.studies.cells import Cell
from prequential_cli.studies.fits import Failure, Fits, forecast_scores, one_fit_each
from prequential_cli.studies.outcomes import OF_FORECASTS
from prequential_cli.studies.sources import Runs

LARGEST_PREDICTION = 1e60


class Trial(NamedTuple):
    """What one predictor gave."""

    predictor: Floats  # as the scorer takes it
    next_batch: Floats
    forecast: Forecast | None  # of the next batch
    figures: dict[str, float]
    failure: str = ""


class Examiner(Protocol):
    """Makes the learners of a cell, and tries what they conclude."""

    def learner(self, key: RunKey, tau: float | None) -> Learner: ...

    def trial(self, predictor: Predictor, rows: Rows, batch: slice, points: Floats) -> Trial: ...

    def figures_of_constant(self, value: float) -> dict[str, float]: ...


class StaticExaminer(NamedTuple):
    """For rows that do not depend on each other."""

    cell: Cell

    def learner(self, key: RunKey, tau: float | None) -> Learner:
        return self.cell.new_learner(key, tau)

    def trial(self, predictor: Predictor, rows: Rows, batch: slice, points: Floats) -> Trial:
        x = rows.x[batch]
        if self.cell.scorer.ensemble and isinstance(predictor, EnsemblePredictor):
            fit = predictor.fit
            forecast = predictor.predict(x) if self.cell.intervals else None
            figures = {"basis_size": fit.basis_size, "list_size": fit.list_size, "overridden": fit.overridden}
            return Trial(
                fit.coefficients, forecast.mean if forecast else predictor.mean(x), forecast, figures
            )
        if self.cell.entry.registered_name == "smoothing":  # it forecasts the steps ahead, whatever x is
            ahead = predictor.predict(x)
            return Trial(np.full(len(points), ahead.mean.mean()), ahead.mean, ahead, {})
        if self.cell.intervals and not isinstance(predictor, PointPredictor):
            whole = predictor.predict(x)
            return Trial(predictor.mean(points), whole.mean, whole, {})
        values = predictor.mean(np.concatenate([x, points]))
        return Trial(values[len(x) :], values[: len(x)], None, {})

    def figures_of_constant(self, value: float) -> dict[str, float]:
        return {}


def through_loop(cell: Cell, runs: Runs, first_key: RunKey, examiner: Examiner | None = None) -> Fits:
    """The fits of consecutive runs, from that of `first_key` on."""
    examiner = examiner or StaticExaminer(cell)
    taus, steps = cell.score_shape
    trials: list[Trial] = []
    for run, (x, y) in enumerate(zip(*runs, strict=True)):
        key = first_key._replace(run=first_key.run + run)
        rows = Rows(x, y, np.ones(len(y)))
        points = cell.scorer.points(runs, run)
        by_tau = [list(_trials(cell, examiner, rows, points, key, tau)) for tau in cell.taus or [None]]
        trials += itertools.chain(*zip(*by_tau, strict=True))

    size = cell.source.batch_size
    which = one_fit_each(len(runs.y), steps, taus)
    unseen = np.repeat(runs.y[:, size : (steps + 1) * size].reshape(-1, size), taus, axis=0)
    failed = np.array([bool(trial.failure) for trial in trials])
    names = {name for trial in trials for name in trial.figures}
    figures = {name: np.array([trial.figures.get(name, 0.0) for trial in trials]) for name in names}
    figures["ape"] = np.square(np.array([trial.next_batch for trial in trials]) - unseen).mean(axis=1)
    figures["failed"] = failed.astype(float)
    if cell.intervals:
        figures |= zip(OF_FORECASTS, _scores([trial.forecast for trial in trials], unseen), strict=True)
        figures["coverage"][failed] = 0.0
    failures = (
        Failure(first_key.run + run, step + 1, trials[which[run, step, tau]].failure)
        for run, step, tau in np.argwhere(failed[which]).tolist()
    )
    overridden = figures.pop("overridden", np.zeros(len(trials)))[which[:, -1]].astype(int)
    return Fits(
        which, np.array([trial.predictor for trial in trials]), dict(figures), overridden, tuple(failures)
    )


def _trials(
    cell: Cell, examiner: Examiner, rows: Rows, points: Floats, key: RunKey, tau: float | None
) -> Iterator[Trial]:
    """One for each step. After a failure a new learner takes over, since the old one may be in any state."""
    size = cell.source.batch_size
    waiting = [slice(step * size, (step + 1) * size) for step in range(1, cell.source.steps + 1)]
    while waiting:
        try:
            learner = examiner.learner(key, tau)
            for batch, predictor in predict_then_learn(learner, rows, list(waiting), conclude=True):
                yield _checked(examiner.trial(predictor, rows, batch, points), cell)
                del waiting[0]
        except MemoryError:
            raise
        except Exception as error:  # a user's method may raise anything
            message = " ".join(f"{type(error).__name__}: {error}".split())[:300]
            yield _in_place_of_failure(cell, examiner, rows.y[: waiting.pop(0).start], message)


def _checked(trial: Trial, cell: Cell) -> Trial:
    for values, count in ((trial.predictor, cell.scorer.width), (trial.next_batch, cell.source.batch_size)):
        if values.shape != (count,) or not np.abs(values).max() < LARGEST_PREDICTION:
            raise ValueError("the method did not give one finite prediction for each point")
    return trial


def _in_place_of_failure(cell: Cell, examiner: Examiner, seen: Floats, message: str) -> Trial:
    mean = float(seen.mean())
    predictor = np.full(cell.scorer.width, mean)
    if cell.scorer.ensemble:
        predictor[1:] = 0.0
    size = cell.source.batch_size
    forecast = StudentT(np.full(size, mean), np.full(size, seen.std() or np.nan))
    return Trial(predictor, forecast.mean, forecast, examiner.figures_of_constant(mean), message)


def _scores(forecasts: list[Forecast | None], unseen: Floats) -> Floats:
    """Student's t forecasts of the same degrees of freedom are scored together, which is far quicker."""
    scores = np.full((len(OF_FORECASTS), len(forecasts)), np.nan)
    alike: dict[float, dict[int, StudentT]] = {}
    for place, forecast in enumerate(forecasts):
        if type(forecast) is StudentT:
            alike.setdefault(forecast.degrees_of_freedom, {})[place] = forecast
        elif forecast:
            scores[:, place] = forecast_scores(forecast, unseen[place])
    for degrees, group in alike.items():
        mean, sd = np.hstack([(each.mean, each.sd) for each in group.values()])
        scores[:, list(group)] = forecast_scores(StudentT(mean, sd, degrees), unseen[list(group)])
    return scores
