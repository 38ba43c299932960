"""Kernels that score fits and add them up, in a fixed order so that sums never depend on the block size."""

import numpy as np

from prequential_cli.arrays import Floats, Ints
from prequential_cli.numerics.compiled import kernel


@kernel
def predict_next_batches(designs: Floats, coefficients: Floats, which: Ints) -> Floats:
    runs, steps, _ = which.shape
    size = designs.shape[1] // (steps + 1)
    predictions = np.zeros((len(coefficients), size))
    for run in range(runs):
        for step in range(steps):
            for fit in range(which[run, step, 0], which[run, step, -1] + 1):
                for column, coefficient in enumerate(coefficients[fit]):
                    if coefficient != 0.0:
                        for point in range(size):
                            predictions[fit, point] += (
                                coefficient * designs[run, (step + 1) * size + point, column]
                            )
    return predictions


@kernel
def affine_rows(rows: Floats, matrix: Floats) -> Floats:
    """[rows, −1] · matrix."""
    result = np.empty((len(rows), matrix.shape[1]))
    for row in range(len(rows)):
        for column in range(matrix.shape[1]):
            result[row, column] = -matrix[rows.shape[1], column]
        for place in range(rows.shape[1]):
            value = rows[row, place]
            if value != 0.0:
                for column in range(matrix.shape[1]):
                    result[row, column] += value * matrix[place, column]
    return result


@kernel
def add_runs(sums: Floats, records: Floats, which: Ints, first_scores: Floats, second_scores: Floats) -> None:
    """Add each run's records to sums[step, τ], and spread their first two entries over [run, τ, step]."""
    runs, steps, taus = which.shape
    for run in range(runs):
        for step in range(steps):
            for tau in range(taus):
                fit = np.uint64(which[run, step, tau])
                first_scores[run, tau, step], second_scores[run, tau, step] = records[fit, 0], records[fit, 1]
                for column in range(records.shape[1]):
                    sums[step, tau, column] += records[fit, column]
