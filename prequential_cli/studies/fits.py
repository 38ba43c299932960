"""What a method made of some runs, and how its forecasts of the next batch scored."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from prequential_cli.arrays import Floats, Ints

if TYPE_CHECKING:
    from prequential_cli.core.forecast import Forecast

LEVEL = 0.95


class Failure(NamedTuple):
    run: int
    step: int
    message: str


class Fits(NamedTuple):
    """The distinct predictors that a method made, in order of run, step and τ."""

    which: Ints  # [run, step, τ]: the fit made there
    predictors: Floats  # [fit]: coefficients on the ensemble, or values at the scorer's points
    figures: dict[str, Floats | Ints | float]  # [fit]: ape, any other outcomes, basis_size and list_size
    overridden: Ints | int = 0  # [run, τ]: see ListPlan; at the last step
    failures: tuple[Failure, ...] = ()


def one_fit_each(runs: int, steps: int, taus: int = 1) -> Ints:
    return np.arange(runs * steps * taus).reshape(runs, steps, taus)


def forecast_scores(forecast: "Forecast", y: Floats) -> Floats:
    """[outcome, batch]: the means of OF_FORECASTS over each row of `y`. NaN if the forecast has no spread."""
    actual = y.ravel()
    lower, upper = forecast.interval(LEVEL)
    covered = np.where(np.isnan(lower), np.nan, (lower <= actual) & (actual <= upper))
    scores = [-forecast.log_density(actual), forecast.crps(actual), covered, upper - lower]
    return np.array([batch_means(values.reshape(y.shape)) for values in scores])


def batch_means(values: Floats) -> Floats:
    """Along the last axis. Where that is short, this is several times as fast as `mean`."""
    return np.einsum("...p->...", values) / values.shape[-1]
