"""Writing forecasts and their chart without harm to the user's other files."""

from pathlib import Path

from prequential_cli.errors import InputError
from prequential_cli.files import CHART_MARK, check_output
from prequential_cli.jobs.series.forecasting import ForecastOutcome
from prequential_cli.storage.columns import is_replaceable, save_columns

CHART_FORMATS = ("png", "pdf", "svg")


def check_free(file: Path, out: Path | None, plot: Path | None, *, force: bool) -> None:
    """Refuse, before the work is done, a place that cannot or must not be written."""
    if plot and plot.suffix.lower()[1:] not in CHART_FORMATS:
        raise InputError(f"--plot takes a .png, .pdf or .svg file, not {plot}.")
    if out and plot and out.resolve() == plot.resolve():
        raise InputError("--out and --plot name the same file.")
    for path in filter(None, (out, plot)):
        check_output(path)
        if path.is_dir():
            raise InputError(f"{path} is a folder, but --out and --plot name files here.")
        if path.is_file() and file.exists() and path.samefile(file):
            raise InputError(f"Writing to {path} would overwrite the input. Give another name.")
    if plot and plot.is_file() and not force and CHART_MARK.encode() not in plot.read_bytes():
        raise InputError(
            f"{plot} exists and is not one of our charts. Give another --plot, or --force to replace it."
        )


def save(outcome: ForecastOutcome, path: Path, *, force: bool) -> None:
    """Unless `force`, it replaces only earlier forecasts that hold nothing more than these do."""
    if not (force or is_replaceable(path, outcome.columns, needed={"prediction", "lower", "upper"})):
        raise InputError(
            f"{path} exists and does not hold forecasts alone. Give another --out, or --force to replace it."
        )
    save_columns(outcome.columns, path)
