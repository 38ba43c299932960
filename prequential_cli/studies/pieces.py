"""Computing one piece of a study: a fixed range of one cell's runs."""

import math
import time
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from prequential_cli.arrays import Floats
from prequential_cli.numerics.draws import RunKey
from prequential_cli.studies.cells import Cell
from prequential_cli.studies.fast_paths import fit_runs
from prequential_cli.studies.fits import Fits
from prequential_cli.studies.scoring import squared_lengths
from prequential_cli.studies.sources import Runs
from prequential_cli.studies.statistics import piece_moments
from prequential_cli.studies.store import SUMMED, Piece
from prequential_cli.studies.tally import add_runs

EXAMPLE_RUNS = 8
CHECKPOINTS = (1, 2, 3, 4, 5, 10, 15, 20, *range(25, 250, 25))
"""After so many runs the sums are kept too. They cut a short study into groups, for the standard errors."""
_LARGEST_SUMS_TO_KEEP = 200_000
_NUMBERS_PER_BLOCK = 1_500_000
_VALUES_PER_BLOCK = 100_000  # of predictors that are values at many points: so many stay in the cache
_SECONDS_PER_BLOCK = 0.2  # a kernel cannot be interrupted
_runs_per_second: WeakKeyDictionary[Cell, float] = WeakKeyDictionary()


class Task(NamedTuple):
    cell: Cell
    runs: range
    begun: Piece | None = None  # the piece as stored when the study had fewer runs


class _Scored(NamedTuple):
    fits: Fits
    records: Floats  # [fit]: the SUMMED figures, then the errors
    overridden: Floats  # [2, τ]: how often μ was overridden upwards, and downwards


def compute_piece(task: Task) -> Piece:
    """Sums go on from those of a piece already begun, so they equal those of a piece made in one go."""
    cell, runs, begun = task
    piece = begun or _empty_piece(cell)
    done = len(piece["final_pmse"])
    outcomes = {name: np.empty((len(runs), *cell.score_shape)) for name in cell.outcomes}
    for name, values in outcomes.items():
        values[:done] = piece[name]
    sums, final_sums, overridden = (piece[name].copy() for name in ("sums", "final_sums", "overridden"))
    examples, kept_sums, failures = (list(piece[name]) for name in ("examples", "kept_sums", "failures"))
    checkpoints = _checkpoints(cell, runs)

    for block in _blocks(cell, runs[done:]):
        fits, records, overridden_now = _score_replicates(cell, block)
        by_tau = np.ascontiguousarray(fits.which.transpose(0, 2, 1))
        for name, values in outcomes.items():
            rows = values[block.start - runs.start : block.stop - runs.start]
            np.take(np.broadcast_to(fits.figures[name], len(records)), by_tau, out=rows, mode="clip")
        cuts = [count for count in checkpoints if block.start < count < block.stop]
        for start, stop in pairwise([block.start, *cuts, block.stop]):
            add_runs(sums, records, fits.which[start - block.start : stop - block.start])
            if stop in checkpoints:
                kept_sums.append(sums.copy())
        if final_sums.size:
            add_runs(final_sums[None], fits.predictors, fits.which[:, -1:].copy())
        overridden += overridden_now
        if block.start < EXAMPLE_RUNS:
            finals = fits.which[: EXAMPLE_RUNS - block.start, -1]
            examples += list(cell.scorer.curves(fits.predictors[finals]))
        failures += [tuple(map(str, failure)) for failure in fits.failures]

    return (
        piece
        | outcomes
        | {
            "final_pmse": outcomes["pmse"][..., -1].copy(),
            "moments": piece_moments(outcomes, cell.source.batch_size),
            "sums": sums,
            "kept_runs": np.array(checkpoints, dtype=int),
            "kept_sums": np.reshape(kept_sums, (len(kept_sums), *sums.shape)),
            "overridden": overridden,
            "final_sums": final_sums,
            "mean_curves": cell.scorer.curves(final_sums / len(runs)),
            "examples": np.reshape(examples, (len(examples), *piece["examples"].shape[1:])),
            "failures": np.array([tuple(map(str, row)) for row in failures], dtype=str).reshape(-1, 3),
        }
    )


def piece_bytes(cell: Cell, runs: int) -> int:
    """About how much of the disk so many runs take, without computing any."""
    taus, steps = cell.score_shape
    piece = _empty_piece(cell)
    curves = taus * piece["truth"].shape[1]
    per_run = taus * (steps * len(cell.outcomes) + 1)
    per_piece = (
        sum(values.size for values in piece.values()) + 2 * (len(cell.outcomes) + 1) * taus * steps + curves
    )
    starts = range(0, min(runs, CHECKPOINTS[-1]), cell.piece_size)
    kept = sum(len(_checkpoints(cell, range(start, min(start + cell.piece_size, runs)))) for start in starts)
    once = kept * piece["sums"].size + min(runs, EXAMPLE_RUNS) * curves
    headers = 4000
    return 8 * (runs * per_run + once) + math.ceil(runs / cell.piece_size) * (8 * per_piece + headers)


def _sums_shape(cell: Cell) -> tuple[int, int, int]:
    taus, steps = cell.score_shape
    return steps, taus, len(SUMMED) + cell.scorer.error_width


def _empty_piece(cell: Cell) -> Piece:
    taus, steps = cell.score_shape
    truth = cell.scorer.truth_curve()
    return {
        **{name: np.empty((0, taus, steps)) for name in cell.outcomes},
        "final_pmse": np.empty((0, taus)),
        "sums": np.zeros(_sums_shape(cell)),
        "kept_sums": np.empty(0),
        "overridden": np.zeros((2, taus)),
        "truth": truth,
        "final_sums": np.zeros((taus, cell.scorer.width if truth.size else 0)),
        "examples": np.empty((0, taus, truth.shape[1])),
        "failures": np.empty((0, 3), str),
    }


def _checkpoints(cell: Cell, runs: range) -> list[int]:
    """Those that these runs reach before their piece is full."""
    if not cell.scorer.error_width or math.prod(_sums_shape(cell)) > _LARGEST_SUMS_TO_KEEP:
        return []
    return [count for count in CHECKPOINTS if count - 1 in runs and count < runs.start + cell.piece_size]


def _blocks(cell: Cell, runs: range) -> Iterator[range]:
    """Cut `runs` into blocks bounded in memory and, by the pace so far, in time."""
    most = (_NUMBERS_PER_BLOCK if cell.scorer.ensemble else _VALUES_PER_BLOCK) // cell.numbers_per_run
    while runs:
        in_time = int(_runs_per_second.get(cell, 0.0) * _SECONDS_PER_BLOCK)
        block = runs[: max(1, min(most, in_time))]
        started = time.perf_counter()
        yield block
        _runs_per_second[cell] = len(block) / max(time.perf_counter() - started, 1e-6)
        runs = runs[len(block) :]


def _score_replicates(cell: Cell, block: range) -> _Scored:
    """Score each run as the mean over its replicates, which share its data but not the method's draws."""
    runs = cell.source.draw(block)
    keys = (RunKey(cell.source.seed, block.start, replicate) for replicate in range(cell.replicates))
    replicates = [_score(cell, runs, fit_runs(cell, runs, key)) for key in keys]
    if cell.replicates == 1:
        return replicates[0]

    def mean(arrays: Iterator[Floats]) -> Floats:
        pairs = zip(arrays, replicates, strict=True)
        return np.mean([values[each.fits.which.ravel()] for values, each in pairs], axis=0)

    records = mean(each.records for each in replicates)
    spread = records[:, SUMMED.index("excess")] - squared_lengths(records[:, len(SUMMED) :])
    records[:, SUMMED.index("list_variance")] = spread * cell.replicates / (cell.replicates - 1)
    fits = Fits(
        which=np.arange(len(records)).reshape(replicates[0].fits.which.shape),
        predictors=mean(each.fits.predictors for each in replicates),
        figures={
            name: mean(np.broadcast_to(each.fits.figures[name], len(each.records)) for each in replicates)
            for name in cell.outcomes
        },
        failures=tuple(sorted({failure for each in replicates for failure in each.fits.failures})),
    )
    return _Scored(fits, records, np.mean([each.overridden for each in replicates], axis=0))


def _score(cell: Cell, runs: Runs, fits: Fits) -> _Scored:
    scores = cell.scorer.score(fits.predictors, fits.which, runs)
    figures = fits.figures | {"pmse": scores.pmse, "excess": scores.excess}
    records = np.empty((len(fits.predictors), len(SUMMED) + cell.scorer.error_width))
    for column, name in enumerate(SUMMED):
        records[:, column] = figures.get(name, np.nan)
    records[:, len(SUMMED) :] = scores.errors
    overridden = np.broadcast_to(fits.overridden, fits.which[:, -1].shape)
    return _Scored(
        fits._replace(figures=figures), records, np.array([overridden > 0, overridden < 0]).sum(axis=1)
    )
