"""What completing a study would take. Nothing is written."""

import shutil
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from prequential_cli.errors import InputError
from prequential_cli.studies.cells import Cell
from prequential_cli.studies.pieces import Task, compute_piece, piece_bytes
from prequential_cli.studies.store import CellStore
from prequential_cli.studies.study import Study

# One trial stands for all the cells that are alike in these.
_COST_DRIVERS = ("method", "as", "tf", "admit", "steps", "batch_size", "ensemble_size", "min_models", "lags")


class Estimate(NamedTuple):
    runs_to_compute: int  # summed over cells
    disk_bytes: int
    core_seconds: float


def store_of(cell: Cell, folder: Path) -> CellStore:
    return CellStore(folder, cell.record["key"], cell.piece_size)


def check_disk(wanted: Mapping[Cell, int], folder: Path) -> None:
    """Refuse to bring each cell to its `wanted` runs, if they would not fit on the disk."""
    needed = sum(
        piece_bytes(cell, runs) - store_of(cell, folder).stored_bytes() for cell, runs in wanted.items()
    )
    free = shutil.disk_usage(
        next(place for place in (folder, *folder.absolute().parents) if place.exists())
    ).free
    if needed > free:
        raise InputError(
            f"The study needs about {needed / 1e9:,.1f} GB more, but the disk of {folder} has "
            f"{free / 1e9:,.1f} GB free. Lower `runs`, stop sooner with `precision`, or give another --out."
        )


def estimate(study: Study, out: Path | None) -> Estimate:
    """From a few trial runs. With a `precision` it is an upper bound."""
    folder = study.folder(out)
    runs = study.config.runs
    to_compute = 0
    seconds = 0.0
    paces: dict[tuple[Any, ...], float] = {}
    for cell in study.cells:
        kind = (len(cell.source.domain), cell.entry, *map(cell.settings.get, _COST_DRIVERS))
        paces[kind] = paces.get(kind) or _seconds_per_run(cell)
        store = store_of(cell, folder)
        pieces = store.path(range(0)).parent.glob("*.npz")
        left = runs - sum(store.sound_runs(range(int(path.stem), runs)) for path in pieces)
        to_compute += left
        seconds += left * paces[kind]
    return Estimate(to_compute, sum(piece_bytes(cell, runs) for cell in study.cells), seconds)


def _seconds_per_run(cell: Cell) -> float:
    compute_piece(Task(cell, range(1000, 1001)))  # imports and compiles
    for count in (1, 10, 100):
        started = time.perf_counter()
        compute_piece(Task(cell, range(1000, 1000 + count)))
        if (seconds := time.perf_counter() - started) > 0.03:
            break
    return seconds / count
