"""Computing one piece of a study: a fixed range of one cell's runs."""

import time
from collections.abc import Iterator
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from prequential_cli.arrays import Floats, Ints
from prequential_cli.studies.cells import Cell
from prequential_cli.studies.fits import Batches, Fits, draw_batches
from prequential_cli.studies.store import SUMMED, Piece
from prequential_cli.studies.tally import add_runs

EXAMPLE_RUNS = 8
_NUMBERS_PER_BLOCK = 2_500_000
_SECONDS_PER_BLOCK = 0.2  # a kernel cannot be interrupted
_runs_per_second: WeakKeyDictionary[Cell, float] = WeakKeyDictionary()


class Task(NamedTuple):
    cell: Cell
    runs: range
    begun: Piece | None  # the piece as stored when the study had fewer runs


class _Scored(NamedTuple):
    which: Ints
    records: Floats  # [fit]: the SUMMED figures, then the predictor
    overridden: Floats  # [2, τ]: how often μ was overridden upwards, and downwards


def compute_piece(task: Task) -> Piece:
    """Sums go on from those of a piece already begun, so they equal those of a piece made in one go."""
    cell, runs, begun = task
    scorer, (taus, steps) = cell.scorer, cell.score_shape
    ape, pmse = np.empty((2, len(runs), taus, steps))
    sums, overridden, examples = np.zeros((steps, taus, len(SUMMED) + scorer.width)), np.zeros((2, taus)), []
    done = len(begun.ape) if begun else 0
    if begun:
        ape[:done], pmse[:done], sums[:], overridden[:] = begun.ape, begun.pmse, begun.sums, begun.overridden
        examples = list(begun.examples)
    for block in _blocks(cell, runs[done:]):
        scored = _score_replicates(cell, draw_batches(cell, block))
        rows = slice(block.start - runs.start, block.stop - runs.start)
        add_runs(sums, scored.records, scored.which, ape[rows], pmse[rows])
        overridden += scored.overridden
        for last_fits in scored.which[: max(0, EXAMPLE_RUNS - block.start), -1]:
            examples.append(scorer.curves(scored.records[last_fits, len(SUMMED) :]))
    means = sums[..., len(SUMMED) :] / len(runs)
    return Piece(
        ape=ape,
        pmse=pmse,
        final_pmse=pmse[..., -1].copy(),
        sums=sums,
        overridden=overridden,
        mean_errors=scorer.errors(means.reshape(steps * taus, -1)).reshape(steps, taus, -1),
        truth=scorer.truth_curve(),
        mean_curves=scorer.curves(means[-1]),
        examples=np.array(examples),
    )


def _blocks(cell: Cell, runs: range) -> Iterator[range]:
    """Cut `runs` into blocks that are bounded in memory and, by the cell's pace so far, in time."""
    most = _NUMBERS_PER_BLOCK // cell.numbers_per_run
    while runs:
        block = runs[: max(1, min(most, int(_runs_per_second.get(cell, 0.0) * _SECONDS_PER_BLOCK)))]
        started = time.perf_counter()
        yield block
        _runs_per_second[cell] = len(block) / max(time.perf_counter() - started, 1e-6)
        runs = runs[len(block) :]


def _score_replicates(cell: Cell, batches: Batches) -> _Scored:
    """Score each run as the mean over its replicates, which share its data but not the method's draws."""
    replicates = [
        _score(
            cell,
            batches,
            cell.method.fit(cell, batches._replace(key=batches.key._replace(replicate=replicate))),
        )
        for replicate in range(cell.replicates)
    ]
    which, records, overridden = replicates[0]
    figures = SUMMED.index
    if cell.replicates > 1:
        records = np.mean([scored.records[scored.which.ravel()] for scored in replicates], axis=0)
        which = np.arange(len(records)).reshape(which.shape)
        overridden = np.mean([scored.overridden for scored in replicates], axis=0)
        spread = records[:, figures("excess")] - cell.scorer.excess(records[:, len(SUMMED) :].copy())
        records[:, figures("list_variance")] = spread * cell.replicates / (cell.replicates - 1)
    records[:, figures("ape_squared")] = records[:, figures("ape")] ** 2
    records[:, figures("excess_squared")] = records[:, figures("excess")] ** 2
    return _Scored(which, records, overridden)


def _score(cell: Cell, batches: Batches, fits: Fits) -> _Scored:
    size, count = cell["batch_size"], len(fits.predictors)
    fits_per_step = np.diff(fits.which[:, :, 0].ravel(), append=count)
    unseen = np.repeat(batches.y[:, size:].reshape(-1, size), fits_per_step, axis=0)
    excess = cell.scorer.excess(fits.predictors)
    figures = {
        "ape": np.square(fits.next_batch - unseen).mean(axis=1),
        "pmse": cell["noise_sd"] ** 2 + excess,
        "excess": excess,
        "basis_size": fits.basis_sizes,
        "list_size": fits.list_sizes,
    }
    records = np.empty((count, len(SUMMED) + cell.scorer.width))
    for column, name in enumerate(SUMMED):
        records[:, column] = figures.get(name, np.nan)
    records[:, len(SUMMED) :] = fits.predictors
    overridden = np.broadcast_to(fits.overridden, fits.which[:, -1].shape)
    return _Scored(fits.which, records, np.array([overridden > 0, overridden < 0]).sum(axis=1))
