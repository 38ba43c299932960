"""What the commands of studies share."""

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NamedTuple

from typer import Option

from prequential_cli.commands import recent, terminal
from prequential_cli.studies.outcomes import LABELS
from prequential_cli.words import counted

if TYPE_CHECKING:
    from prequential_cli.config.document import Document
    from prequential_cli.studies.study import Study

Scheduler = Annotated[
    str | None, Option("--scheduler", metavar="ADDRESS", help="Run on the Dask cluster at this address.")
]
DryRun = Annotated[bool, Option("--dry-run", help="Only print the cells, runs, disk and time needed.")]
Metric = StrEnum("Metric", list(LABELS))  # type: ignore[misc]
PMSE = Metric("pmse")


class StudyOptions(NamedTuple):
    overrides: list[str]
    imports: list[str]
    out: Path | None
    jobs: int | None
    scheduler: str | None
    dry_run: bool
    as_json: bool


def carry_out(document: "Document", options: StudyOptions, *, sweep: bool) -> None:
    from prequential_cli.studies.config import StudyConfig

    config = document.typed(StudyConfig)
    from prequential_cli.studies.study import Study

    study = Study.of(config, document, sweep=sweep, imports=options.imports)
    if options.dry_run:
        _show_estimate(study, options)
        return
    from prequential_cli.reports.study import study_blocks, study_json
    from prequential_cli.studies.runner import complete

    # Before the work, so that `plot` and `sweep-tau` also find a study that was interrupted.
    folder = study.folder(options.out)
    with terminal.progress_bar(study.name) as progress:

        def started(done: int, total: int) -> None:
            if not done:
                recent.remember(folder, config=document.source, overrides=options.overrides)
            progress(done, total)

        results, computed = complete(
            study, options.out, jobs=options.jobs, scheduler=options.scheduler, progress=started
        )
    reused = results.planned_runs - computed
    if options.as_json:
        terminal.show_json(study_json(results) | {"computed_runs": computed, "reused_runs": reused})
        return
    work = f"Computed {counted(computed, 'run')}" + (f" and reused {reused:,}" if reused else "")
    terminal.show(
        [*study_blocks(results), f"{work}. Results are in {results.folder}; `prequential plot` draws them."]
    )


def _show_estimate(study: "Study", options: StudyOptions) -> None:
    from prequential_cli.numerics.cores import core_count
    from prequential_cli.studies.estimate import estimate

    found = estimate(study, options.out)
    cores = core_count(options.jobs)
    seconds = found.core_seconds / cores
    folder = study.folder(options.out)
    if options.as_json:
        sizes = {"cells": len(study.cells), "runs": study.config.runs, **found._asdict()}
        terminal.show_json({**sizes, "cores": cores, "seconds": seconds, "folder": folder})
        return
    unit, length = next(
        ((u, n) for u, n in (("hours", 3600), ("minutes", 60)) if seconds > 2 * n), ("seconds", 1)
    )
    taus = max(len(cell.taus) for cell in study.cells)
    terminal.show(
        [
            f"{study.name}: {counted(len(study.cells), 'cell')} of {counted(study.config.runs, 'run')}"
            + (f", at {counted(taus, 'value')} of τ." if taus else ".")
            + " With `precision`, these figures are upper bounds." * bool(study.config.precision),
            f"Work: {counted(found.runs_to_compute, 'run')} still to compute.",
            f"Disk: about {found.disk_bytes / 1e6:,.1f} MB, in {folder}.",
            f"Time: about {seconds / length:,.1f} {unit} on {counted(cores, 'core')} of this machine.",
        ]
    )
