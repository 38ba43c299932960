"""`prequential predict`."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from prequential_cli.commands.imports import Imports, import_modules
from prequential_cli.commands.options import AsJson, Jobs
from prequential_cli.commands.table_options import (
    ModelFolder,
    OtherInputs,
    OtherTarget,
    limit_cores,
    reads_tables,
)
from prequential_cli.commands.terminal import remark, show, show_json
from prequential_cli.jobs.settings import PredictSettings
from prequential_cli.tables.options import TableOptions


@reads_tables
def predict(
    model: ModelFolder,
    file: Annotated[Path, Argument(metavar="FILE", help="The rows to predict.")],
    *,
    level: Annotated[float, Option(help="The probability of each interval.")] = 0.95,
    free_run: Annotated[
        bool,
        Option("--free-run", help="Dynamic models: take only starting values of the target from the file."),
    ] = False,
    horizon: Annotated[
        int | None,
        Option(min=1, metavar="STEPS", help="Dynamic models: forecast past the last known value."),
    ] = None,
    target: OtherTarget = None,
    inputs: OtherInputs = None,
    out: Annotated[Path | None, Option(help="CSV file to write. [default: standard output]")] = None,
    force: Annotated[bool, Option("--force", help="Replace --out even if it holds something else.")] = False,
    imports: Imports = None,
    jobs: Jobs = None,
    as_json: AsJson = False,
    reading: TableOptions,
) -> None:
    """Predict the rows of a table with a saved model, with intervals."""
    limit_cores(jobs)
    import_modules(imports)
    from prequential_cli.jobs import predicting
    from prequential_cli.reports.predict import predict_json, predict_lines

    if out:
        predicting.check_free(out, model, file, force=force)
    outcome = predicting.predict(
        model, file, PredictSettings(target, inputs, level, free_run, horizon), reading
    )
    if out:
        outcome.save(out)
    if as_json:
        show_json(predict_json(outcome) | ({"file": str(out)} if out else outcome.columns()))
    elif out:
        show([*predict_lines(outcome), f"Saved the predictions in {out}."])
    else:
        outcome.write(sys.stdout.buffer)
        sys.stdout.buffer.flush()
        remark("\n".join(predict_lines(outcome)))
