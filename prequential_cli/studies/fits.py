"""What a method is given and what it gives back, with two adapters for methods that fit a step at a time."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from prequential_cli.arrays import Floats, Ints
from prequential_cli.errors import InputError
from prequential_cli.numerics.draws import RunKey, draw_points
from prequential_cli.studies.cells import Cell
from prequential_cli.studies.tally import predict_next_batches


class Batches(NamedTuple):
    """The data of consecutive runs, a row for each, from the run of `key` on."""

    x: Floats
    y: Floats
    design: Floats  # of the ensemble, if the method has one
    key: RunKey


class Fits(NamedTuple):
    """The distinct predictors that a method made, in order of run, step and τ."""

    which: Ints  # [run, step, τ]: the predictor made there
    predictors: Floats  # [fit]: coefficients on the design or, with no ensemble, values on the nodes
    next_batch: Floats  # [fit]: its predictions for the batch that it has not seen
    basis_sizes: Floats | Ints | float = np.nan
    list_sizes: Floats | Ints | float = np.nan
    overridden: Ints | int = 0  # [run, τ]: see ListPlan; at the last step


class Step(NamedTuple):
    """What one run has seen at one step."""

    x: Floats
    y: Floats
    design: Floats
    key: RunKey


def draw_batches(cell: Cell, runs: range) -> Batches:
    positions, noise = draw_points(cell.seed, np.array(runs), (cell["steps"] + 1) * cell["batch_size"])
    low, high = cell.target.domain
    x = low + (high - low) * positions
    design = cell.scorer.ensemble.design(x) if cell.scorer.ensemble else np.empty((*x.shape, 0))
    return Batches(x, cell.target(x) + cell["noise_sd"] * noise, design, RunKey(cell.seed, runs.start, 0))


def steps_of(cell: Cell, batches: Batches) -> Iterator[Step]:
    """Every step of the first run, then of the second, and so on."""
    for run, (x, y, design) in enumerate(zip(*batches[:3], strict=True)):
        key = batches.key._replace(run=batches.key.run + run)
        for seen in range(cell["batch_size"], len(y), cell["batch_size"]):
            yield Step(x[:seen], y[:seen], design[:seen], key)


def coefficient_fits(batches: Batches, coefficients: Floats, which: Ints | None = None) -> Fits:
    """Fits from coefficients on the design. Without `which`, there is one for each run and step."""
    if which is None:
        which = np.arange(len(coefficients)).reshape(len(batches.y), -1, 1)
    return Fits(which, coefficients, predict_next_batches(batches.design, coefficients, which))


def stepwise_coefficients(cell: Cell, batches: Batches, fit: Callable[[Step], Floats]) -> Fits:
    """For a method that gives coefficients on the ensemble's design."""
    return coefficient_fits(batches, np.array([fit(step) for step in steps_of(cell, batches)]))


def stepwise_predictions(cell: Cell, batches: Batches, predict: Callable[[Step, Floats], Floats]) -> Fits:
    """For a method that gives predictions at the points that it is asked about."""
    size, nodes, rows = cell["batch_size"], cell.scorer.quadrature.nodes, []
    for step, next_x in zip(steps_of(cell, batches), batches.x[:, size:].reshape(-1, size), strict=True):
        rows.append(np.asarray(predict(step, np.concatenate([next_x, nodes])), dtype=float).ravel())
        if len(rows[-1]) != size + len(nodes) or not np.isfinite(rows[-1]).all():
            raise InputError(
                f"The method {cell.method.name} did not give one finite prediction for each point, "
                f"in run {step.key.run} with {len(step.y)} points seen."
            )
    values = np.array(rows)
    return Fits(
        np.arange(len(rows)).reshape(len(batches.y), -1, 1), values[:, size:].copy(), values[:, :size]
    )
