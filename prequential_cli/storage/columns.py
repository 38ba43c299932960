"""Long columns as CSV or Parquet."""

import io
from collections.abc import Mapping
from pathlib import Path
from typing import IO

import numpy as np
import polars as pl

from prequential_cli.files import atomic_file

_PLAIN_NUMBER = r"^-?(0|[1-9]\d{0,14})(\.\d+)?$"


def quantile_name(probability: float) -> str:
    return f"q{probability!r}"


def is_parquet(path: Path) -> bool:
    return path.suffix.lower() in (".parquet", ".pq")


def save_columns(columns: Mapping[str, np.ndarray | pl.Series], path: Path) -> None:
    """In the format that the name of `path` gives."""
    path.parent.mkdir(parents=True, exist_ok=True)
    is_device = path.exists() and not path.is_file()  # such as /dev/null, which must not be replaced
    with path.open("wb") if is_device else atomic_file(path.resolve()) as file:
        (write_parquet if is_parquet(path) else write_columns)(columns, file)


def write_parquet(columns: Mapping[str, np.ndarray | pl.Series], file: IO[bytes]) -> None:
    """NaN becomes null. Text becomes numbers or dates if all of it plainly is, so that 007 stays text."""
    frame = pl.DataFrame(dict(columns), nan_to_null=True)
    frame.with_columns(_typed(column) for column in frame if column.dtype == pl.String).write_parquet(
        whole := io.BytesIO()
    )
    file.write(whole.getbuffer())


def _typed(text: pl.Series) -> pl.Series:
    present = text.drop_nulls()
    if present.str.contains(_PLAIN_NUMBER).all():
        typed = text.cast(pl.Float64 if present.str.contains(".", literal=True).any() else pl.Int64)
    elif present.str.contains(r"^\d{4}-\d\d-\d\d$").all():
        typed = text.str.to_date("%Y-%m-%d", strict=False)
    else:
        typed = text.str.replace("T", " ").str.to_datetime("%Y-%m-%d %H:%M:%S%.f", strict=False)
    return typed if typed.null_count() == text.null_count() else text


def write_columns(columns: Mapping[str, np.ndarray | pl.Series], file: IO[bytes]) -> None:
    """CSV in which NaN is left empty and every number reads back exactly."""
    frame = pl.DataFrame(dict(columns), nan_to_null=True)
    for position, piece in enumerate(frame.iter_slices(100_000)):
        # Written through Python, so that a full disk or a closed pipe is an ordinary OSError.
        text = piece.write_csv(include_header=position == 0).encode()
        while text:  # an unbuffered stream may take only a part
            text = text[file.write(text) :]
