"""The rows of a table, parsed in bulk by polars."""

import csv
import io
import re
from contextlib import suppress

import numpy as np
import polars as pl

from prequential_cli.arrays import Ints
from prequential_cli.errors import InputError
from prequential_cli.tables.layout import Layout
from prequential_cli.tables.shape import SPACES, is_comment
from prequential_cli.tables.spelling import MISSING_TEXT

MAX_ROWS = 50_000_000
MAX_CELLS = 500_000_000
_NEWLINE, _SPACE, _TAB, _QUOTE = b'\n \t"'


def parse_rows(text: bytes, layout: Layout, plain: set[int]) -> tuple[pl.DataFrame, Ints]:
    """The rows and their line numbers. The `plain` columns are floats if they can be, and the rest text."""
    body = text[layout.start : layout.stop]
    body = body if body.endswith(b"\n") else body + b"\n"
    separator, width = layout.shape.separator, layout.shape.width
    height = body.count(b"\n")
    if height > MAX_ROWS or height * width > MAX_CELLS:
        raise InputError(f"it has {height:,} rows; the limit is {MAX_ROWS:,} rows and {MAX_CELLS:,} fields.")
    if separator == SPACES:
        body, separator = _spaces_to_tabs(body), "\t"
    with suppress(pl.exceptions.PolarsError):
        if not _has_oddities(body, separator):
            frame = _parse(body, separator, width, plain)
            if frame.height == height and _has_every_field(frame, body, separator):
                return frame, layout.first_line + np.arange(height)
    body, lines = _tidy(body, separator, layout)
    return _parse(body, separator, max(width, len(layout.names)), plain), lines


def _spaces_to_tabs(body: bytes) -> bytes:
    """One tab for each run of blanks between fields."""
    codes = np.frombuffer(body, np.uint8)
    blank = (codes == _SPACE) | (codes == _TAB)
    if b'"' in body:
        blank &= ~np.logical_xor.accumulate(codes == _QUOTE)
    keep = ~blank
    keep[1:] |= keep[:-1] & (codes[:-1] != _NEWLINE)
    return np.where(blank, np.uint8(_TAB), codes)[keep].tobytes().replace(b"\t\n", b"\n")


def _has_oddities(body: bytes, separator: str) -> bool:
    """Comments among the rows, or padding before a quote: polars would take either for data."""
    if b"#" in body and any(is_comment(line.decode()) for line in re.findall(rb"\n *#.{0,50}", body)):
        return True
    return b'"' in body and f'{separator} "'.encode() in body


def _parse(body: bytes, separator: str, width: int, plain: set[int]) -> pl.DataFrame:
    def read(floats: set[int]) -> pl.DataFrame:
        schema = {str(column): pl.Float64 if column in floats else pl.String for column in range(width)}
        return pl.read_csv(
            body,
            has_header=False,
            separator=separator,
            schema=schema,
            null_values=list(MISSING_TEXT[1:]),
            missing_columns="insert",
        )

    try:
        return read(plain)
    except pl.exceptions.ComputeError:
        return read(set())


def _has_every_field(frame: pl.DataFrame, body: bytes, separator: str) -> bool:
    """polars pads a short row in silence, though its values may have slid into the wrong columns."""
    if frame.width == 1 or not frame[:, -1].has_nulls():
        return True
    quoted = sum(
        int(column.str.count_matches(separator, literal=True).sum())
        for column in frame
        if column.dtype == pl.String
    )
    line_ends = np.flatnonzero(np.frombuffer(body, np.uint8) == _NEWLINE)
    filled_lines = np.count_nonzero(np.diff(line_ends, prepend=-1) > 1)
    return body.count(separator.encode()) - quoted == filled_lines * (frame.width - 1)


def _tidy(body: bytes, separator: str, layout: Layout) -> tuple[bytes, Ints]:
    """Rewrite irregular rows one by one, or say which of them is at fault."""
    width = max(layout.shape.width, len(layout.names))
    # Only text or empty fields may be left off the end of a row.
    least = max(layout.shape.valued, default=0) + 1
    source = ("\n" if is_comment(line) else line for line in io.StringIO(body.decode()))
    reader = csv.reader(source, delimiter=separator, skipinitialspace=True)
    tidied = io.StringIO()
    writer = csv.writer(tidied, delimiter=separator, lineterminator="\n")
    lines, line = [], layout.first_line
    try:
        for fields in reader:
            is_empty = not any(map(str.strip, fields))
            if not is_empty and (len(fields) < least or any(map(str.strip, fields[width:]))):
                raise InputError(_wrong_width(line, len(fields), layout))
            if any(field.count("\n") and field.count(separator) >= width - 1 > 0 for field in fields):
                raise csv.Error  # whole rows have been swallowed
            writer.writerow((fields + [""] * width)[:width])
            lines.append(line)
            line = layout.first_line + reader.line_num
    except csv.Error:
        raise InputError(f"line {line} has a quote that is never closed, or a huge field.") from None
    return tidied.getvalue().encode(), np.array(lines, np.int64)


def _wrong_width(line: int, count: int, layout: Layout) -> str:
    width = layout.shape.width
    fault = f"column {width + 1} is one too many" if count > width else f"column {count + 1} is lacking"
    return f"line {line} has {count} field{'s' * (count != 1)} where the other rows have {width}: {fault}."
