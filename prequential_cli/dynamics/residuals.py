"""Whether the one-step residuals still hold anything that the past could predict."""

from typing import NamedTuple

import numpy as np

from prequential_cli.arrays import Floats, Ints
from prequential_cli.dynamics.model import DynamicModel
from prequential_cli.dynamics.series import Lags, Series

_MOST_LAG = 25
_MOST_ROWS = 50_000


class Correlations(NamedTuple):
    lags: Ints
    values: Floats
    chance: float  # white residuals give a correlation within this 95% of the time


def residual_correlations(model: DynamicModel, output: int = 0) -> list[Correlations]:
    """With earlier residuals, and then with each input. No pair of rows reaches across a break."""
    stop = int(np.flatnonzero(model.series.complete(model.one_step_lags))[-1]) + 1
    series = model.series.part(max(stop - _MOST_ROWS, 0), stop)
    residuals = series.outputs[:, output] - model.one_step(series)[output].mean
    scaled = Series(np.column_stack([residuals, series.inputs]), series.starts).standardised()
    count = int(np.count_nonzero(~np.isnan(residuals)))
    most = int(np.clip(count // 4, 1, _MOST_LAG))
    lags = Lags(most, most + 1, (0,) * series.input_count)
    values = np.nansum(scaled.regressors(lags) * scaled.output[:, None], axis=0) / count
    signals, steps = np.transpose(lags.columns())
    return [
        Correlations(steps[signals == signal], values[signals == signal], 1.96 / count**0.5)
        for signal in range(1 + series.input_count)
    ]
