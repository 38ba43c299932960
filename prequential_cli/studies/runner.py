"""Running a study: find what is missing from its folder, compute that, and summarise."""

import math
import time
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from prequential_cli.config.document import Document
from prequential_cli.config.fields import word
from prequential_cli.config.load import open_config
from prequential_cli.config.study import StudyConfig
from prequential_cli.files import locked, write_manifest
from prequential_cli.progress import Progress, log, silent
from prequential_cli.studies.cells import Cell
from prequential_cli.studies.results import StudyResults, load_results
from prequential_cli.studies.store import CellStore, DamagedPiece
from prequential_cli.studies.study import Study
from prequential_cli.studies.workers import Job, Workers, open_workers


class Outcome(NamedTuple):
    results: StudyResults
    computed_runs: int  # summed over cells; the rest were stored already


class Estimate(NamedTuple):
    runs_to_compute: int  # summed over cells
    disk_bytes: int
    core_seconds: float


def run_study(
    config: str | Path | Mapping[str, Any],
    *,
    sweep: bool = False,
    out: str | Path | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: Progress = silent,
    **overrides: Any,
) -> StudyResults:
    """Run or resume a study, at its `tau` or, with `sweep`, over its `tau_grid`.

    `config` is a YAML file, a bundled name or a mapping, and other keywords override its keys. Beside names,
    `method` may hold scikit-learn regressors, and functions (x, y, new_x) -> predictions.
    """
    document = open_config(config) if isinstance(config, str | Path) else Document("study", {})
    given = {**config, **overrides} if isinstance(config, Mapping) else overrides
    for key, value in given.items():
        document.values[word(key)] = value.tolist() if hasattr(value, "tolist") else value
        document.places.pop((word(key),), None)
    study = Study.of(document.typed(StudyConfig), document, sweep=sweep)
    return complete(
        study, Path(out) if out else None, jobs=jobs, scheduler=scheduler, progress=progress
    ).results


def complete(
    study: Study, out: Path | None, *, jobs: int | None, scheduler: str | None, progress: Progress
) -> Outcome:
    folder = study.folder(out)
    with open_workers(jobs, scheduler) as workers, locked(folder):
        write_manifest(study.checked(folder), "study", study.manifest())
        lenders = [] if out else [other for other in folder.parent.iterdir() if other != folder]
        computed = _compute(list(_missing(study, folder, lenders)), workers, progress)
        results = load_results(folder)
        results.write_tables()
    return Outcome(results, computed)


def _compute(missing: list[Job], workers: Workers, progress: Progress) -> int:
    done, total = 0, sum(job.new_runs for job in missing)
    progress(done, total)
    for job in workers.finish(missing):
        done += job.new_runs
        progress(done, total)
    return total


def _missing(study: Study, folder: Path, lenders: list[Path]) -> Iterator[Job]:
    for cell, record in zip(study.cells, study.records, strict=True):
        store = CellStore(folder, record["key"], cell.piece_size)
        able = [lender for lender in lenders if store._replace(folder=lender).path(range(0)).exists()]
        for runs in store.ranges(study.config.runs):
            if not store.path(runs).exists():
                store.borrow(runs, able)
            stored = _stored_runs(store, runs)
            if stored < len(runs):
                yield Job(cell, store, runs, len(runs) - stored)


def _stored_runs(store: CellStore, runs: range) -> int:
    try:
        return len(store.load(runs).ape) if store.path(runs).exists() else 0
    except DamagedPiece:
        log.warning("%s is truncated or damaged, so its runs are computed again.", store.path(runs))
        return 0


def estimate(study: Study, out: Path | None) -> Estimate:
    """What completing the study would take, from a few trial runs. Nothing is written."""
    folder, runs = study.folder(out), study.config.runs
    to_compute, disk, seconds = 0, 0, 0.0
    trials: dict[tuple[Any, ...], tuple[float, float]] = {}
    for cell, record in zip(study.cells, study.records, strict=True):
        # One trial stands for all the cells that are alike in what drives the cost.
        drivers = ("method", "as", "tf", "admit", "steps", "batch_size", "ensemble_size", "min_models")
        kind = tuple(cell.settings.get(setting) for setting in drivers)
        if kind not in trials:
            trials[kind] = _trial(cell)
        store = CellStore(folder, record["key"], cell.piece_size)
        pieces = store.path(range(0)).parent.glob("*.npz")
        left = runs - sum(_stored_runs(store, range(int(path.stem), runs)) for path in pieces)
        to_compute, seconds = to_compute + left, seconds + left * trials[kind][0]
        disk += 8 * runs * cell.score_shape[0] * (2 * cell["steps"] + 1) + int(
            trials[kind][1] * math.ceil(runs / cell.piece_size)
        )
    return Estimate(to_compute, disk, seconds)


def _trial(cell: Cell) -> tuple[float, float]:
    """The seconds that a run takes, and the bytes of a piece beside its runs' scores."""
    from prequential_cli.studies.pieces import Task, compute_piece

    piece = compute_piece(
        Task(cell, range(cell.piece_size, cell.piece_size + 1), None)
    )  # imports and compiles
    count, seconds = 1, 0.0
    for count in (1, 10, 100):
        started = time.perf_counter()
        compute_piece(Task(cell, range(100, 100 + count), None))
        seconds = time.perf_counter() - started
        if seconds > 0.03:
            break
    return seconds / count, sum(array.nbytes for array in piece[3:-1])
