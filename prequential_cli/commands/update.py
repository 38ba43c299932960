"""`prequential update`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from prequential_cli.commands import recent
from prequential_cli.commands.options import AsJson, Jobs
from prequential_cli.commands.table_options import (
    ModelFolder,
    OtherInputs,
    OtherTarget,
    limit_cores,
    reads_tables,
)
from prequential_cli.commands.terminal import progress_bar, show, show_json
from prequential_cli.tables.options import TableOptions


@reads_tables
def update(
    model: ModelFolder,
    file: Annotated[Path, Argument(metavar="FILE", help="New rows, or a log that has grown.")],
    *,
    target: OtherTarget = None,
    inputs: OtherInputs = None,
    all_new: Annotated[
        bool, Option("--all-new", help="Learn every row, even those that look learned.")
    ] = False,
    jobs: Jobs = None,
    as_json: AsJson = False,
    reading: TableOptions,
) -> None:
    """Teach a saved model new rows, skipping those that it has learned."""
    limit_cores(jobs)
    from prequential_cli.jobs import fitting
    from prequential_cli.jobs.columns import Naming
    from prequential_cli.reports.fit import fit_json, update_blocks

    with progress_bar("Updating") as progress:
        outcome = fitting.update(
            model, file, Naming(target, inputs), reading, all_new=all_new, progress=progress
        )
    recent.remember(model)
    if as_json:
        show_json(fit_json(outcome))
    else:
        show(update_blocks(outcome))
