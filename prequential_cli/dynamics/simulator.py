"""The model that is fed its own predictions."""

from typing import NamedTuple, Self

import numpy as np

from prequential_cli.arrays import Floats
from prequential_cli.compiled import kernel
from prequential_cli.dynamics.network import network_at, unit_count
from prequential_cli.dynamics.runs import Runs
from prequential_cli.learning.adaptive.surface import Surface, value_at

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
    """A `network` fitted to free runs or, if that is empty, the one-step model."""

    surface: Surface
    network: Floats
    units: Units
    level: float = 0.0  # how far the output had drifted from the model by the end of the record

    @classmethod
    def of(cls, surface: Surface, units: Units) -> Self:
        return cls(surface, np.empty(0), units)

    def run(self, runs: Runs) -> tuple[Floats, Floats]:
        """The predictions, NaN once a run has escaped, and the regressors from which they were made."""
        path = np.array(runs.regressors, order="C")
        return _run(self, runs._replace(regressors=path)), path

    def errors(self, runs: Runs) -> Floats:
        """In SDs of the output."""
        return (runs.output - self.run(runs)[0]) / self.units.scales[-1]

    def feedback(self, regressors: Floats, output_lags: int) -> Floats:
        """For each row, the derivative of the prediction by each output lag."""
        rows, step = len(regressors), 1e-4 * self.units.scales[-1]
        each_alone = Runs(regressors, np.zeros(rows), np.ones(rows, bool), output_lags)
        derivatives = np.empty((rows, output_lags))
        for lag, nudge in enumerate(step * np.eye(output_lags, regressors.shape[1])):
            up, down = (self.run(each_alone._replace(regressors=regressors + s * nudge))[0] for s in (1, -1))
            derivatives[:, lag] = (up - down) / (2 * step)
        return derivatives


@kernel
def _run(simulator: Simulator, runs: Runs) -> Floats:
    """Overwrites the output lags of `runs` with what is fed back."""
    path, (centres, scales) = runs.regressors, simulator.units
    rows, size = path.shape
    predictions, row, scaled = np.empty(rows), np.empty(size), np.ones(size + 1)
    activations = np.empty(unit_count(simulator.network, size + 1))
    for t in range(rows):
        if t and not runs.restarts[t]:
            for lag in range(runs.output_lags):
                path[t, lag] = path[t - 1, lag - 1] if lag else predictions[t - 1]
        for column in range(size):
            row[column] = path[t, column] - (simulator.level if column < runs.output_lags else 0.0)
            scaled[column] = (row[column] - centres[column]) / scales[column]
        if len(simulator.network):
            value = centres[-1] + scales[-1] * network_at(simulator.network, scaled, activations)
        else:
            value = np.nan if np.isnan(scaled.sum()) else value_at(simulator.surface, row)
        is_held = abs(value - centres[-1]) < ESCAPED * scales[-1]
        predictions[t] = value + simulator.level if is_held else np.nan
    return predictions
