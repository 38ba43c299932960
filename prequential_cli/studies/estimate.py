"""What completing a study would take, from a few trial runs. Nothing is written."""

import math
import time
from pathlib import Path
from typing import Any, NamedTuple

from prequential_cli.studies.cells import Cell
from prequential_cli.studies.pieces import Task, compute_piece
from prequential_cli.studies.store import CellStore
from prequential_cli.studies.study import Study

# One trial stands for all the cells that are alike in these.
_COST_DRIVERS = ("method", "as", "tf", "admit", "steps", "batch_size", "ensemble_size", "min_models")


class Estimate(NamedTuple):
    runs_to_compute: int  # summed over cells
    disk_bytes: int
    core_seconds: float


class _Cost(NamedTuple):
    seconds_per_run: float
    bytes_per_run: int
    bytes_per_piece: int


def estimate(study: Study, out: Path | None) -> Estimate:
    folder, runs = study.folder(out), study.config.runs
    to_compute, disk, seconds = 0, 0, 0.0
    costs: dict[tuple[Any, ...], _Cost] = {}
    for cell, record in zip(study.cells, study.records, strict=True):
        kind = tuple(map(cell.settings.get, _COST_DRIVERS))
        cost = costs[kind] = costs.get(kind) or _trial(cell)
        store = CellStore(folder, record["key"], cell.piece_size)
        pieces = store.path(range(0)).parent.glob("*.npz")
        left = runs - sum(store.sound_runs(range(int(path.stem), runs)) for path in pieces)
        to_compute += left
        seconds += left * cost.seconds_per_run
        disk += runs * cost.bytes_per_run + math.ceil(runs / cell.piece_size) * cost.bytes_per_piece
    return Estimate(to_compute, disk, seconds)


def _trial(cell: Cell) -> _Cost:
    piece = compute_piece(Task(cell, range(100, 101), None))  # also imports and compiles
    per_run = piece.ape.nbytes + piece.pmse.nbytes + piece.final_pmse.nbytes
    for count in (1, 10, 100):
        started = time.perf_counter()
        compute_piece(Task(cell, range(100, 100 + count), None))
        if (seconds := time.perf_counter() - started) > 0.03:
            break
    return _Cost(seconds / count, per_run, sum(array.nbytes for array in piece) - per_run)
