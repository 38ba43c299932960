"""Kernels that score fits and add them up, in a fixed order so that sums never depend on the block size."""

import numpy as np

from prequential_cli.arrays import Floats, Ints
from prequential_cli.numerics.compiled import kernel


@kernel
def predict_next_batches(designs: Floats, coefficients: Floats, which: Ints) -> Floats:
    """[fit, point]: each fit's predictions for the batch that it has not seen."""
    runs, steps, _ = which.shape
    size = designs.shape[1] // (steps + 1)
    predictions = np.zeros((len(coefficients), size))
    for run in range(runs):
        for step in range(steps):
            for fit in range(which[run, step, 0], which[run, step, -1] + 1):
                for column, coefficient in enumerate(coefficients[fit]):
                    if coefficient != 0.0:
                        for point in range(size):
                            entry = designs[run, (step + 1) * size + point, column]
                            predictions[fit, point] += coefficient * entry
    return predictions


@kernel
def affine_rows(rows: Floats, lower: Floats, offsets: Floats, offset_of: Ints) -> Floats:
    """rows · lower − offsets[offset_of], for a `lower` triangular matrix. The offsets may be wider."""
    result = np.empty((len(rows), offsets.shape[1]))
    for row in range(len(rows)):
        for column in range(offsets.shape[1]):
            result[row, column] = -offsets[np.uint64(offset_of[row]), column]
        for place in range(rows.shape[1]):
            value = rows[row, place]
            if value != 0.0:
                for column in range(place + 1):
                    result[row, column] += value * lower[place, column]
    return result


@kernel
def add_runs(sums: Floats, records: Floats, which: Ints) -> None:
    """Add to sums[step, τ] the record of the fit that each run made there."""
    runs, steps, taus = which.shape
    for step in range(steps):
        for run in range(runs):
            for tau in range(taus):
                fit = np.uint64(which[run, step, tau])
                for column in range(records.shape[1]):
                    sums[step, tau, column] += records[fit, column]
