"""Running a study: find what is missing from its folder, compute that, and summarise."""

from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from prequential_cli.config.document import Document
from prequential_cli.config.fields import word
from prequential_cli.config.load import open_config
from prequential_cli.errors import InputError
from prequential_cli.parallel.workers import Workers, open_workers
from prequential_cli.progress import Progress, silent
from prequential_cli.storage.drawn import clear_figures
from prequential_cli.storage.folders import locked, own_manifest, write_manifest
from prequential_cli.studies.cells import Cell
from prequential_cli.studies.config import StudyConfig
from prequential_cli.studies.estimate import check_disk, store_of
from prequential_cli.studies.jobs import Job, finish
from prequential_cli.studies.precision import FEWEST_RUNS, runs_needed
from prequential_cli.studies.results import StudyResults, load_results
from prequential_cli.studies.study import Study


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
    imports: Collection[str] = (),
    progress: Progress = silent,
    **overrides: Any,
) -> StudyResults:
    """Run or resume a study.

    Parameters
    ----------
    config : path, bundled name or dict
        Beside names, its `method` may hold scikit-learn regressors, learners' classes, and functions
        (x, y, new_x) -> predictions.
    sweep : bool
        Whether to run over `tau_grid`, and not at `tau`.
    out, jobs, scheduler, imports
        As the command's options --out, --jobs, --scheduler and --import.
    progress : function
        Called with the runs done and the runs to do, as pieces finish.
    **overrides
        Keys of the config. Write `as` as `as_`.

    Examples
    --------
    >>> from tempfile import TemporaryDirectory
    >>> with TemporaryDirectory() as folder:
    ...     results = run_study({"method": "oracle", "noise": "t5", "runs": 10}, out=folder)
    >>> round(results.summary[-1]["pmse"], 6)
    0.04
    """
    document = open_config(config) if isinstance(config, str | Path) else Document("study", {})
    given = {**config, **overrides} if isinstance(config, Mapping) else overrides
    for key, value in given.items():
        name = word(key).rstrip("_")
        document.values[name] = str(value.absolute()) if isinstance(value, Path) else _plain(value)
        document.places.pop((name,), None)
    modules = [imports] if isinstance(imports, str) else imports
    study = Study.of(document.typed(StudyConfig), document, sweep=sweep, imports=modules)
    return complete(
        study, Path(out) if out else None, jobs=jobs, scheduler=scheduler, progress=progress
    ).results


def _plain(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else value


def complete(
    study: Study, out: Path | None, *, jobs: int | None, scheduler: str | None, progress: Progress
) -> Outcome:
    folder = study.folder(out)
    config = study.config
    wanted = dict.fromkeys(study.cells, min(config.runs, FEWEST_RUNS) if config.precision else config.runs)
    check_disk(wanted, folder)
    computed = 0
    with open_workers(jobs, scheduler) as workers, locked(folder):
        stored = own_manifest(study.checked(folder), "study")
        stopped = stored.get("stopped", {})
        if stored.get("runs") != config.runs:
            clear_figures(folder)
        write_manifest(folder, "study", study.manifest(stopped))
        lenders = [] if out else [other for other in folder.parent.iterdir() if other != folder]
        while wanted:
            computed = _compute(list(_missing(wanted, folder, lenders)), workers, progress, computed)
            wanted, precise = _next_round(study, wanted, folder)
            stopped |= precise
            write_manifest(folder, "study", study.manifest(stopped))
            check_disk(wanted, folder)
        results = load_results(folder)
        results.write_tables()
    if all((cell.statistics["failures"] >= cell.runs).all() for cell in results.cells):
        first = results.cells[0]
        run, step, message = next(first.failures())
        raise InputError(
            f"Every fit failed. {first.settings['method']}, in run {run} at step {step}: {message}"
        )
    return Outcome(results, computed)


def _compute(missing: list[Job], workers: Workers, progress: Progress, done: int) -> int:
    total = done + sum(job.new_runs for job in missing)
    progress(done, total)
    if missing:
        clear_figures(missing[0].store.folder)
    for job in finish(missing, workers):
        done += job.new_runs
        progress(done, total)
    if missing:  # again, since an unfinished study may be drawn meanwhile
        clear_figures(missing[0].store.folder)
    return total


def _missing(wanted: Mapping[Cell, int], folder: Path, lenders: list[Path]) -> Iterator[Job]:
    for cell, count in wanted.items():
        store = store_of(cell, folder)
        able = [lender for lender in lenders if store._replace(folder=lender).path(range(0)).exists()]
        for runs in store.ranges(count):
            if not store.path(runs).exists():
                store.borrow(runs, able)
            stored = store.sound_runs(runs)
            if stored < len(runs):
                yield Job(cell, store, runs, len(runs) - stored)


def _next_round(
    study: Study, done: Mapping[Cell, int], folder: Path
) -> tuple[dict[Cell, int], dict[str, int]]:
    """The runs that the cells short of the precision should have next; and the runs of the others, by key."""
    wanted = {}
    precise = {}
    for cell, runs in done.items():
        if study.config.precision and runs < study.config.runs:
            needed = runs_needed(store_of(cell, folder), runs, study.config.precision)
            if needed == runs:
                precise[cell.record["key"]] = runs
            else:
                wanted[cell] = min(needed, study.config.runs)
    return wanted, precise
