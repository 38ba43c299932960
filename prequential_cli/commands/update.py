"""`prequential update`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from prequential_cli.commands import recent
from prequential_cli.commands.imports import Imports, import_modules
from prequential_cli.commands.options import AsJson, Jobs
from prequential_cli.commands.table_options import (
    ModelFolder,
    OtherInputs,
    OtherTarget,
    limit_cores,
    reads_tables,
)
from prequential_cli.commands.terminal import progress_bar, show, show_json
from prequential_cli.errors import InputError
from prequential_cli.tables.options import TableOptions
from prequential_cli.words import counted


@reads_tables
def update(
    model: ModelFolder,
    file: Annotated[
        Path | None, Argument(metavar="[FILE]", help="New rows, or a log that has grown.")
    ] = None,
    *,
    target: OtherTarget = None,
    inputs: OtherInputs = None,
    all_new: Annotated[
        bool, Option("--all-new", help="Learn every row, even those that look learned.")
    ] = False,
    force: Annotated[
        bool, Option("--force", help="Take rows that are wildly unlike those learned, or that replace them.")
    ] = False,
    undo: Annotated[bool, Option("--undo", help="Restore the model from before the last update.")] = False,
    imports: Imports = None,
    jobs: Jobs = None,
    as_json: AsJson = False,
    reading: TableOptions,
) -> None:
    """Teach a saved model new rows, skipping those that it has learned."""
    if undo == (file is not None):
        raise InputError("Give either a FILE to learn from, or --undo.")
    limit_cores(jobs)
    if file is None:
        _undo(model, as_json=as_json)
        return
    import_modules(imports)
    from prequential_cli.jobs import updating
    from prequential_cli.jobs.columns import Naming
    from prequential_cli.reports.fit import fit_json, update_blocks

    job = updating.UpdateJob(model, file, Naming(target, inputs), reading, force=force, all_new=all_new)
    with progress_bar("Updating") as progress:
        outcome = updating.update(job, progress)
    recent.remember(model)
    if as_json:
        show_json(fit_json(outcome))
    else:
        show(update_blocks(outcome))


def _undo(model: Path, *, as_json: bool) -> None:
    from prequential_cli.jobs import updating

    rows, before = updating.undo(model)
    recent.remember(model)
    if as_json:
        show_json({"folder": str(model), "rows": rows, "removed_rows": before - rows})
    else:
        show([f"Undid the last update. {model} has {counted(rows, 'row')} again, in place of {before:,}."])
