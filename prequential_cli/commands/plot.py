"""`prequential plot`: every figure that fits a results folder, and its HTML page."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from prequential_cli.commands import recent, terminal
from prequential_cli.commands.imports import Imports, import_modules
from prequential_cli.commands.options import AsJson, Jobs
from prequential_cli.commands.studies import PMSE, Metric


class Format(StrEnum):
    png = "png"
    pdf = "pdf"
    svg = "svg"


def plot(
    results: Annotated[
        Path | None,
        Argument(
            metavar="[RESULTS]", help="A results folder, or a folder of them. [default: the one used last]"
        ),
    ] = None,
    metric: Annotated[
        Metric, Option(case_sensitive=False, help="The outcome that a study's curves show.")
    ] = PMSE,
    x: Annotated[
        str | None,
        Option("--x", metavar="AXIS", help="Also draw a study against this setting, or step, n or tau."),
    ] = None,
    colour: Annotated[
        str | None,
        Option("--colour", "--color", metavar="AXIS", help="The setting that has a line for each value."),
    ] = None,
    facet: Annotated[
        str | None, Option(metavar="AXIS", help="The setting that has a panel for each value.")
    ] = None,
    formats: Annotated[
        list[Format] | None, Option("--format", case_sensitive=False, help="May be repeated. [default: png]")
    ] = None,
    out: Annotated[Path | None, Option(help="Folder to write to. [default: the results folder]")] = None,
    imports: Imports = None,
    jobs: Jobs = None,
    as_json: AsJson = False,
) -> None:
    """Draw the figures of a study, a choice of lags or a model, and write an HTML page of them."""
    import_modules(imports)
    results = results or recent.last_results(as_json=as_json)
    from prequential_cli.figures.publish import publish

    with terminal.progress_bar("Drawing") as progress:
        kinds = [chosen.value for chosen in formats or [Format.png]]
        written = publish(
            results,
            out,
            metric=metric.value,
            axes=(x, colour, facet),
            formats=kinds,
            jobs=jobs,
            progress=progress,
        )
    if as_json:
        terminal.show_json(written._asdict())
    else:
        terminal.show([f"Wrote {path}" for path in (*written.figures, *written.pages)])
