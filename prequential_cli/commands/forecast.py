"""`prequential forecast`."""

import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from prequential_cli.commands.options import AsJson, Jobs
from prequential_cli.commands.studies import Scheduler
from prequential_cli.commands.table_options import Id, Season, Target, limit_cores, reads_tables
from prequential_cli.commands.terminal import progress_bar, show, show_json
from prequential_cli.jobs.settings import probabilities, seasons
from prequential_cli.tables.options import TableOptions


@reads_tables
def forecast(
    file: Annotated[Path, Argument(metavar="FILE", help="One series or, with --id, many.")],
    *,
    target: Target,
    horizon: Annotated[int, Option(min=1, metavar="STEPS", help="How many steps to forecast.")],
    id: Id = None,
    season: Season = None,
    inputs: Annotated[
        str | None,
        Option(
            metavar="A,B", help="Input columns, or none. [default: those with values for the steps to come]"
        ),
    ] = None,
    level: Annotated[float, Option(help="The probability of each interval.")] = 0.95,
    quantiles: Annotated[
        str | None, Option(metavar="P,P,...", help="More columns, such as 0.5 for the median, q0.5.")
    ] = None,
    out: Annotated[
        Path | None, Option(help="A .csv or .parquet file to write. [default: standard output]")
    ] = None,
    plot: Annotated[
        Path | None, Option(help="A .png, .pdf or .svg file for a fan chart with its components.")
    ] = None,
    force: Annotated[bool, Option("--force", help="Replace --out and --plot, whatever they hold.")] = False,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    as_json: AsJson = False,
    reading: TableOptions,
) -> None:
    """Forecast the next steps of one series or of many, with intervals."""
    periods = seasons(season)
    levels = probabilities(quantiles)
    limit_cores(jobs)
    from prequential_cli.jobs.series import forecasting
    from prequential_cli.reports.forecast import forecast_blocks, forecast_json
    from prequential_cli.storage import outputs
    from prequential_cli.storage.columns import write_columns

    outputs.check_free(out, plot, inputs=[file], force=force)
    job = forecasting.ForecastJob(
        file, target, horizon, id, inputs, periods, level, levels, reading, jobs=jobs, scheduler=scheduler
    )
    with progress_bar("Forecasting") as progress:
        outcome = forecasting.forecast_file(job, progress)
    saved = []
    if out:
        outputs.save(outcome.columns, out, marks={"prediction", "lower", "upper"}, force=force)
        saved.append(f"Saved the forecasts in {out}.")
    if plot:
        from prequential_cli.figures.forecast import save_fan_chart

        save_fan_chart(outcome, plot)
        saved.append(f"Saved the chart in {plot}.")
    if as_json:
        columns = {name: list(values) for name, values in outcome.columns.items()} if not out else None
        show_json(forecast_json(outcome) | ({"file": str(out)} if out else {"forecast": columns}))
    elif out:
        show([*forecast_blocks(outcome), *saved])
    else:
        write_columns(outcome.columns, sys.stdout.buffer)
        sys.stdout.buffer.flush()
        with redirect_stdout(sys.stderr):
            show([*forecast_blocks(outcome), *saved])
