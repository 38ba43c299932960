"""Writing predictions and their chart without harm to the user's other files."""

import csv
import re
from collections.abc import Iterable, Mapping
from pathlib import Path

import numpy as np
import polars as pl

from prequential_cli.errors import InputError
from prequential_cli.files import CHART_MARK, check_output
from prequential_cli.storage.columns import is_parquet, save_columns

CHART_FORMATS = ("png", "pdf", "svg")


def check_free(out: Path | None, plot: Path | None, *, inputs: Iterable[Path | None], force: bool) -> None:
    """Refuse, before the work is done, a place that cannot or must not be written."""
    if plot and plot.suffix.lower()[1:] not in CHART_FORMATS:
        raise InputError(f"--plot takes a .png, .pdf or .svg file, not {plot}.")
    if out and plot and out.resolve() == plot.resolve():
        raise InputError("--out and --plot name the same file.")
    protected = [path for path in inputs if path and path.exists()]
    for option, path in {"--out": out, "--plot": plot}.items():
        if path:
            check_output(path)
            if path.is_dir():
                raise InputError(f"{path} is a folder, but {option} names a file here.")
            if path.is_file() and any(map(path.samefile, protected)):
                raise InputError(f"Writing to {path} would overwrite the input. Give another {option}.")
    if plot and plot.is_file() and not force and CHART_MARK.encode() not in plot.read_bytes():
        raise InputError(
            f"{plot} exists and is not one of our charts. Give another --plot, or --force to replace it."
        )


def save(columns: Mapping[str, np.ndarray | pl.Series], path: Path, *, marks: set[str], force: bool) -> None:
    """Unless `force`, it replaces only a file with the columns in `marks` and, quantiles aside, no others."""
    if not force and path.is_file() and path.stat().st_size:
        header = set(_header(path))
        others = [name for name in header - set(columns) if not re.match(r"q(0\.\d|\d.*e-\d)", name)]
        if others or not marks <= header:
            advice = "Give another --out, or --force to replace it."
            raise InputError(f"{path} exists and does not hold predictions alone. {advice}")
    save_columns(columns, path)


def _header(path: Path) -> list[str]:
    """The names of a file's columns, or none if it is not a table."""
    if is_parquet(path):
        try:
            return list(pl.read_parquet_schema(path))
        except pl.exceptions.PolarsError:
            return []
    with path.open(encoding="utf-8", errors="replace") as file:
        return next(csv.reader([file.readline(csv.field_size_limit())]), [])
