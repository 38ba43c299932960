"""`prequential fit`, and `prequential run` on a config of kind fit."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, cast, get_args

from typer import Argument, Option

from prequential_cli.commands import recent
from prequential_cli.commands.imports import Imports, import_modules
from prequential_cli.commands.options import AsJson, Jobs, Out
from prequential_cli.commands.table_options import (
    Id,
    Inputs,
    Season,
    Target,
    Weights,
    limit_cores,
    reads_tables,
)
from prequential_cli.commands.terminal import progress_bar, show, show_json
from prequential_cli.errors import InputError, suggestion
from prequential_cli.jobs.settings import AUTO, FitSettings, Response, method_name
from prequential_cli.tables.options import TableOptions

if TYPE_CHECKING:
    from prequential_cli.jobs.fit_config import FitConfig
    from prequential_cli.jobs.fitting import FitJob


@reads_tables
def fit(
    files: Annotated[list[Path], Argument(metavar="FILE", help="Tables to learn from, in turn.")],
    *,
    target: Target,
    inputs: Inputs = None,
    method: Annotated[
        str, Option(metavar="NAME", help="adaptive, paper, all-subsets, smoothing, or your own (--import).")
    ] = "adaptive",
    weights: Weights = None,
    response: Annotated[
        str | None,
        Option(metavar="|".join(get_args(Response)), help="adaptive: how the target varies. [default: auto]"),
    ] = None,
    id: Id = None,
    lags: Annotated[
        str | None, Option(metavar="auto|NY,NU,D", help="Fit a dynamic model, on past values of the columns.")
    ] = None,
    season: Season = None,
    max_lag: Annotated[int | None, Option(help="--lags auto: the most lags to try. [default: 8]")] = None,
    max_delay: Annotated[int | None, Option(help="--lags auto: the longest delay. [default: 5]")] = None,
    half_life: Annotated[
        str | None,
        Option(metavar="ROWS|auto", help="adaptive: forget, halving a row's weight in this many rows."),
    ] = None,
    domain: Annotated[
        str | None, Option("--domain", "--range", metavar="A,B", help="paper: the range of the input.")
    ] = None,
    noise_sd: Annotated[float | None, Option(help="paper: the SD of the noise.")] = None,
    ensemble: Annotated[
        str | None, Option(metavar="NAME", help="paper: the basis. [default: fourier]")
    ] = None,
    tau: Annotated[
        float | None, Option(help="paper: the threshold for admitting a term. [default: 1.4]")
    ] = None,
    always: Annotated[
        str | None, Option(metavar="A,B", help="all-subsets: inputs that every model has.")
    ] = None,
    max_size: Annotated[int | None, Option(min=0, help="all-subsets: the most inputs in one model.")] = None,
    models: Annotated[
        str | None, Option(metavar="A,B;A,C", help="all-subsets: average over these models only.")
    ] = None,
    top: Annotated[
        int | None,
        Option(min=1, max=1000, help="all-subsets: how many of the best models to list. [default: 5]"),
    ] = None,
    out: Out = None,
    force: Annotated[
        bool, Option("--force", help="Replace the model in the folder, and take files unlike the first.")
    ] = False,
    all_new: Annotated[
        bool, Option("--all-new", help="Learn every row, even those that repeat an earlier file.")
    ] = False,
    imports: Imports = None,
    jobs: Jobs = None,
    as_json: AsJson = False,
    reading: TableOptions,
) -> None:
    """Fit a model to a table, predicting each row before learning it."""
    limit_cores(jobs)
    import_modules(imports)
    settings = FitSettings(
        target=target,
        inputs=inputs,
        method=method_name(method),
        weights=weights,
        id=id,
        response=None if response is None else _parse_response(response),
        half_life=None if half_life is None else _parse_half_life(half_life),
        lags=lags,
        season=season,
        max_lag=max_lag,
        max_delay=max_delay,
        domain=None if domain is None else _parse_domain(domain),
        noise_sd=noise_sd,
        ensemble=ensemble,
        tau=tau,
        always=always,
        max_size=max_size,
        models=None if models is None else [model for model in models.split(";") if model.strip()],
        top=top,
    )
    settings.check()
    from prequential_cli.jobs.fitting import FitJob

    _run(FitJob(files, settings, reading, out, force, all_new), as_json=as_json)


def run_config(config: "FitConfig", *, base: Path, out: Path | None, jobs: int | None, as_json: bool) -> None:
    limit_cores(jobs)
    from prequential_cli.jobs.fitting import FitJob, default_folder

    files = [base / name for name in config.data]
    folder = out or (default_folder(config.name) if config.name else None)
    _run(
        FitJob(files, config.settings(), config.options(), folder, config.force, config.all_new),
        as_json=as_json,
    )


def _run(job: "FitJob", *, as_json: bool) -> None:
    from prequential_cli.jobs import fitting
    from prequential_cli.reports.fit import fit_blocks, fit_json

    with progress_bar("Fitting") as progress:
        outcome = fitting.fit(job, progress)
    recent.remember(outcome.folder)
    if as_json:
        show_json(fit_json(outcome))
    else:
        show(fit_blocks(outcome))


def _parse_response(text: str) -> Response:
    if text.casefold() not in get_args(Response):
        raise InputError(f"There is no --response '{text}'. {suggestion(text, get_args(Response))}")
    return cast(Response, text.casefold())


def _parse_half_life(text: str) -> float | str:
    try:
        return float(text)
    except ValueError:
        return AUTO if text.casefold() == AUTO else text


def _parse_domain(text: str) -> tuple[float, float]:
    from prequential_cli.numerics.expressions import parse

    ends = text.strip("[] ").split(",")
    if len(ends) != 2:
        raise InputError(f"--domain takes the two ends of the range, such as --domain=-1,1, not '{text}'.")
    low, high = (float(parse(end, variables=(), lagged=()).evaluate()) for end in ends)
    return low, high
