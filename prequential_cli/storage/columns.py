"""Long columns of numbers as CSV."""

from collections.abc import Mapping
from typing import IO

import numpy as np
import polars as pl


def write_columns(columns: Mapping[str, np.ndarray], file: IO[bytes]) -> None:
    """CSV in which NaN is left empty and every number reads back exactly."""
    frame = pl.DataFrame(dict(columns), nan_to_null=True)
    for position, piece in enumerate(frame.iter_slices(100_000)):
        # Written through Python, so that a full disk or a closed pipe is an ordinary OSError.
        text = piece.write_csv(include_header=position == 0).encode()
        while text:  # an unbuffered stream may take only a part
            text = text[file.write(text) :]
