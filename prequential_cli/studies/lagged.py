"""A method on a dynamic system: it chooses lags, learns one step ahead, and is then run free."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, cast

import numpy as np

from prequential_cli.arrays import Floats, Ints
from prequential_cli.core.forecast import Forecast
from prequential_cli.core.inputs import Input
from prequential_cli.core.learner import Learner, Predictor
from prequential_cli.core.rows import Rows
from prequential_cli.dynamics.lipschitz import lipschitz_index
from prequential_cli.dynamics.model import fit_dynamic
from prequential_cli.dynamics.series import Lags
from prequential_cli.errors import InputError
from prequential_cli.numerics.draws import RunKey
from prequential_cli.studies.cells import Cell
from prequential_cli.studies.loop import LARGEST_PREDICTION, Trial
from prequential_cli.studies.system_source import LEAD_IN, SystemSource

FREE_RUN_STEPS = 64
FREE_RUNS = 8
_FREE_RUN_ROWS = LEAD_IN + np.arange(FREE_RUNS * FREE_RUN_STEPS).reshape(FREE_RUNS, FREE_RUN_STEPS)


def _regressors(lags: Lags, y: Floats, u: Floats, rows: Ints) -> Floats:
    """The lagged values at `rows` of one record, or of one record for each row."""
    record = np.arange(len(y)) if y.ndim == 2 else ...
    outputs = [y[record, rows - lag] for lag in range(1, lags.output_lags + 1)]
    inputs = [u[rows - delay - lag] for delay in lags.delays for lag in range(lags.input_lags)]
    return np.column_stack(outputs + inputs)


@dataclass(frozen=True)
class _Lagged(Predictor):
    """Any method's predictor, on lagged values."""

    lags: Lags
    predictor: Predictor

    def predict(self, x: Floats) -> Forecast:
        return self.predictor.predict(x)

    def one_step(self, y: Floats, u: Floats, start: int) -> Forecast:
        return self.predict(_regressors(self.lags, y, u, np.arange(start, len(y))))

    def free_runs(self, y: Floats, u: Floats) -> Floats:
        paths = np.tile(y, (FREE_RUNS, 1))
        for rows in _FREE_RUN_ROWS.T:
            paths[range(FREE_RUNS), rows] = self.predictor.mean(_regressors(self.lags, paths, u, rows))
        return np.take_along_axis(paths, _FREE_RUN_ROWS, axis=1)


class _LaggedLearner(Learner):
    """Its rows are u and y in time order. It concludes a dynamic model."""

    def __init__(self, inputs: Sequence[Input], cell: Cell, key: RunKey, tau: float | None) -> None:
        super().__init__(inputs)
        self.cell = cell
        self.key = key
        self.tau = tau

    def predict(self, x: Floats) -> Forecast:
        return self.conclude().predict(x)

    def conclude(self) -> Any:
        x, y, _ = self.learned
        true_lags = cast(SystemSource, self.cell.source).lags
        u = x[:, 0] if true_lags.delays else None
        lags: Lags | str | None = true_lags if self.cell["lags"] == "known" else "auto"
        if self.cell["lags"] == "lipschitz" and not (lags := lipschitz_index(y, u, jobs=1).knee):
            raise InputError("the Lipschitz index has no knee.")
        assert lags
        if self.cell.entry.registered_name == "adaptive":
            return fit_dynamic(y, u, lags=lags)
        lags = fit_dynamic(y, u).lags if isinstance(lags, str) else lags
        regressors = _regressors(lags, y, x[:, 0], np.arange(lags.reach, len(y)))
        domain = tuple(zip(regressors.min(axis=0), regressors.max(axis=0), strict=True))
        learner = self.cell.new_learner(self.key, self.tau, lags.names(["y", "u"]), domain)
        learner.learn(regressors, y[lags.reach :])
        return _Lagged(lags, learner.conclude())


class SystemExaminer(NamedTuple):
    """`adaptive` is the dynamic model of `fit --lags`. Any other method is given the lagged values."""

    cell: Cell

    @property
    def source(self) -> SystemSource:
        return cast(SystemSource, self.cell.source)

    def learner(self, key: RunKey, tau: float | None) -> Learner:
        return _LaggedLearner([Input("u")], self.cell, key, tau)

    def trial(self, predictor: Any, rows: Rows, batch: slice, points: Floats) -> Trial:
        u, y, _ = self.source.test_record
        figures = {
            "free_run": self._free_run_error(self._free_runs(predictor, y, u)),
            "lag_recovery": float(predictor.lags == self.source.lags),
        }
        on_test = self._one_step(predictor, y, u, LEAD_IN).mean[LEAD_IN - len(y) :]
        forecast = self._one_step(predictor, rows.y[: batch.stop], rows.x[: batch.stop, 0], batch.start)
        return Trial(on_test, forecast.mean, forecast, figures)

    def figures_of_constant(self, value: float) -> dict[str, float]:
        return {"free_run": self._free_run_error(value), "lag_recovery": 0.0}

    def _free_run_error(self, paths: Floats | float) -> float:
        if not np.abs(paths).max() < LARGEST_PREDICTION:
            raise ValueError("its free run diverged")
        return float(np.square(paths - self.source.test_record.y[_FREE_RUN_ROWS]).mean())

    def _one_step(self, model: Any, y: Floats, u: Floats, start: int) -> Forecast:
        if isinstance(model, _Lagged):
            return model.one_step(y, u, start)
        return LaterRows(model.predict(y, u if self.source.lags.delays else None), start)

    def _free_runs(self, model: Any, y: Floats, u: Floats) -> Floats:
        if isinstance(model, _Lagged):
            return model.free_runs(y, u)
        spans = (slice(rows[0] - model.lags.reach, rows[-1] + 1) for rows in _FREE_RUN_ROWS)
        runs = (model.free_run(y[span], u[span] if self.source.lags.delays else None) for span in spans)
        return np.array([run.mean[-FREE_RUN_STEPS:] for run in runs])


class LaterRows(Forecast):
    """The rows of a forecast from `start` on."""

    def __init__(self, whole: Forecast, start: int) -> None:
        self.whole = whole
        self.start = start
        self.mean = whole.mean[start:]
        self.sd = whole.sd[start:]
        self.outside = whole.outside[start:]

    def _padded(self, y: Any) -> Floats:
        return np.concatenate([np.zeros((*np.shape(y)[:-1], self.start)), y], axis=-1)

    def _quantiles(self, levels: Floats) -> Floats:
        return self.whole.quantile(levels[:, 0]).T[:, self.start :]

    def cdf(self, y: Any) -> Floats:
        return self.whole.cdf(self._padded(y))[..., self.start :]

    def log_density(self, y: Any) -> Floats:
        return self.whole.log_density(self._padded(y))[..., self.start :]

    def crps(self, y: Any) -> Floats:
        return self.whole.crps(self._padded(y))[..., self.start :]
