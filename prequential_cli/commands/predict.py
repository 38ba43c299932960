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
from prequential_cli.jobs.settings import PredictSettings, probabilities
from prequential_cli.tables.options import TableOptions


@reads_tables
def predict(
    model: ModelFolder,
    file: Annotated[
        Path | None, Argument(metavar="[FILE]", help="The rows to predict. --horizon can do without.")
    ] = None,
    *,
    level: Annotated[float, Option(help="The probability of each interval.")] = 0.95,
    quantiles: Annotated[
        str | None,
        Option(metavar="P,P,...", help="More columns, such as 0.1,0.5,0.9 for q0.1, q0.5 and q0.9."),
    ] = None,
    keep: Annotated[
        str | None,
        Option(metavar="COLUMNS", help="Columns to carry through, such as an ID. The time always is."),
    ] = None,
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
    out: Annotated[
        Path | None, Option(help="A .csv or .parquet file to write. [default: standard output]")
    ] = None,
    plot: Annotated[
        Path | None, Option(help="Dynamic models: a .png, .pdf or .svg file for the predictions and inputs.")
    ] = None,
    force: Annotated[bool, Option("--force", help="Replace --out and --plot, whatever they hold.")] = False,
    imports: Imports = None,
    jobs: Jobs = None,
    as_json: AsJson = False,
    reading: TableOptions,
) -> None:
    """Predict the rows of a table with a saved model, with intervals."""
    settings = PredictSettings(target, inputs, level, free_run, horizon, keep, probabilities(quantiles))
    limit_cores(jobs)
    import_modules(imports)
    from prequential_cli.jobs import predicting
    from prequential_cli.reports.predict import predict_json, predict_lines, predictions_json
    from prequential_cli.storage import model_folder, outputs

    own_files = [model / name for name in model_folder.OWN_FILES]
    outputs.check_free(out, plot, inputs=[file, *own_files], force=force)
    outcome = predicting.predict(model, file, settings, reading)
    if plot:
        from prequential_cli.figures.runs import save_validation

        save_validation(outcome, plot)
    if out:
        outcome.save(out, force=force)
    if as_json:
        show_json(predict_json(outcome) | ({"file": str(out)} if out else predictions_json(outcome)))
    elif out:
        show([*predict_lines(outcome), f"Saved the predictions in {out}."])
    else:
        outcome.write(sys.stdout.buffer)
        sys.stdout.buffer.flush()
        remark("\n".join(predict_lines(outcome)))
