"""Running a study: find what is missing from its folder, compute that, and summarise."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from prequential_cli.config.document import Document
from prequential_cli.config.fields import word
from prequential_cli.config.load import open_config
from prequential_cli.progress import Progress, silent
from prequential_cli.storage.folders import locked, write_manifest
from prequential_cli.studies.config import StudyConfig
from prequential_cli.studies.results import StudyResults, load_results
from prequential_cli.studies.store import CellStore
from prequential_cli.studies.study import Study
from prequential_cli.studies.workers import Job, Workers, open_workers


class Outcome(NamedTuple):
    results: StudyResults
    computed_runs: int  # summed over cells; the rest were stored already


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
            stored = store.sound_runs(runs)
            if stored < len(runs):
                yield Job(cell, store, runs, len(runs) - stored)
