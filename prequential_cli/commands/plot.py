"""`prequential plot`: every figure that fits a results folder, and its HTML page."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from prequential_cli.commands import recent, terminal
from prequential_cli.commands.imports import Imports, import_modules
from prequential_cli.commands.options import AsJson, Jobs
from prequential_cli.errors import InputError


class Metric(StrEnum):
    pmse = "pmse"
    ape = "ape"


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
        Metric, Option(case_sensitive=False, help="The error that a study's curves show.")
    ] = Metric.pmse,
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
    if results is None:
        if "results" not in (last := recent.recall()):
            raise InputError(
                "There are no results yet. Make some, as with `prequential run hill_sine`, or name a folder."
            )
        results = Path(last["results"])
        terminal.tell(f"Using the results used last, {results}", as_json=as_json)
    from prequential_cli.figures.publish import publish

    with terminal.progress_bar("Drawing") as progress:
        kinds = [chosen.value for chosen in formats or [Format.png]]
        written = publish(results, out, metric=metric.value, formats=kinds, jobs=jobs, progress=progress)
    if as_json:
        terminal.show_json(written._asdict())
    else:
        terminal.show([f"Wrote {path}" for path in (*written.figures, *written.pages)])
