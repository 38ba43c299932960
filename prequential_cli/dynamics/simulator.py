"""The model that is fed its own predictions."""

from typing import NamedTuple, Self

import numpy as np

from prequential_cli.arrays import Floats
from prequential_cli.dynamics.network import Step, network_at
from prequential_cli.dynamics.runs import Runs
from prequential_cli.methods.terms.surface import Surface, value_at
from prequential_cli.numerics.compiled import kernel

ESCAPED = 1e7
"""A run that gets this many SDs from the output's mean is given up."""


def capped(errors: Floats, worst: float = 10.0) -> Floats:
    """Errors in SDs, limited so that one run that escapes does not outweigh all else."""
    return np.nan_to_num(errors, nan=worst).clip(-worst, worst)


class Units(NamedTuple):
    """The mean and SD of each regressor and, last, of the output."""

    centres: Floats
    scales: Floats

    @classmethod
    def of(cls, runs: Runs) -> Self:
        columns = np.column_stack([runs.regressors, runs.output])
        centres, scales = columns.mean(axis=0), (columns - columns[0]).std(axis=0)
        # What is fed back must be in the same units as the output.
        centres[: runs.output_lags], scales[: runs.output_lags] = centres[-1], scales[-1]
        return cls(centres, np.where(scales > 0, scales, 1.0))

    def for_network(self, runs: Runs) -> Runs:
        scaled = (np.column_stack([runs.regressors, runs.output]) - self.centres) / self.scales
        output, scaled[:, -1] = scaled[:, -1].copy(), 1.0
        return runs._replace(regressors=scaled, output=output)


class Simulator(NamedTuple):
    """A weighted average of the one-step model and a network fitted to free runs."""

    surface: Surface
    units: Units
    network: Floats = np.empty(0)
    network_share: float = 0.0
    level: float = 0.0  # how far the output had drifted from the model by the end of the record

    def run(self, runs: Runs) -> tuple[Floats, Floats]:
        """The predictions, NaN once a run has escaped, and the regressors from which they were made."""
        path = np.array(runs.regressors, order="C")
        predictions, step = np.empty(len(path)), Step.of(self.network, path.shape[1] + 1, runs.output_lags)
        _run(self, runs._replace(regressors=path), step, predictions)
        return predictions, path

    def errors(self, runs: Runs) -> Floats:
        """In SDs of the output."""
        return (runs.output - self.run(runs)[0]) / self.units.scales[-1]

    def feedback(self, regressors: Floats, output_lags: int) -> Floats:
        """For each row, the derivative of the prediction by each output lag: 0 where it has escaped."""
        rows, step = len(regressors), 1e-4 * self.units.scales[-1]
        each_alone = Runs(regressors, np.zeros(rows), np.ones(rows, bool), output_lags)
        derivatives = np.empty((rows, output_lags))
        for lag, nudge in enumerate(step * np.eye(output_lags, regressors.shape[1])):
            up, down = (self.run(each_alone._replace(regressors=regressors + s * nudge))[0] for s in (1, -1))
            derivatives[:, lag] = (up - down) / (2 * step)
        return np.nan_to_num(derivatives)


@kernel
def _run(simulator: Simulator, runs: Runs, step: Step, predictions: Floats) -> None:
    """Overwrites the output lags of `runs` with what is fed back."""
    path, (centres, scales) = runs.regressors, simulator.units
    rows, size = path.shape
    row, scaled, share = np.empty(size), step.row, simulator.network_share
    for t in range(rows):
        if t and not runs.restarts[t]:
            for lag in range(runs.output_lags):
                path[t, lag] = path[t - 1, lag - 1] if lag else predictions[t - 1]
        for column in range(size):
            row[column] = path[t, column] - (simulator.level if column < runs.output_lags else 0.0)
            scaled[column] = (row[column] - centres[column]) / scales[column]
        value = np.nan if np.isnan(scaled.sum()) else 0.0
        if share > 0:
            value += share * (centres[-1] + scales[-1] * network_at(simulator.network, step))
        if share < 1 and not np.isnan(value):
            value += (1 - share) * value_at(simulator.surface, row)
        is_held = abs(value - centres[-1]) < ESCAPED * scales[-1]
        predictions[t] = value + simulator.level if is_held else np.nan
