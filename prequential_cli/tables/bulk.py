"""The rows of a table, parsed in bulk by polars."""

import csv
import io
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from prequential_cli.arrays import Ints
from prequential_cli.errors import InputError
from prequential_cli.tables.layout import Layout
from prequential_cli.tables.options import Decimal
from prequential_cli.tables.shape import SPACES, Shape, is_comment
from prequential_cli.tables.spelling import MISSING_TEXT

MAX_ROWS = 50_000_000
MAX_CELLS = 500_000_000
_NEWLINE, _SPACE, _TAB, _QUOTE = b'\n \t"'
_PIECE_BYTES = 1 << 18


@dataclass(frozen=True)
class Body:
    """Rows of fields, which are `text[start:]`. A slice would copy the whole file."""

    text: bytes
    start: int
    separator: str

    def holds(self, part: str) -> bool:
        return self.text.find(part.encode(), self.start) >= 0

    def count(self, part: str) -> int:
        return self.text.count(part.encode(), self.start)


def parse_rows(text: bytes, layout: Layout, decimal: Decimal | None) -> tuple[pl.DataFrame, Ints]:
    """The rows and their line numbers. Columns of plainly written numbers are floats, and the rest text."""
    body, width = Body(text[: layout.stop], layout.start, layout.shape.separator), layout.shape.width
    if not body.text.endswith(b"\n"):
        body = replace(body, text=body.text + b"\n")
    height = body.count("\n")
    if height > MAX_ROWS or height * width > MAX_CELLS:
        raise InputError(f"it has {height:,} rows; the limit is {MAX_ROWS:,} rows and {MAX_CELLS:,} fields.")
    if body.separator == SPACES:
        body = Body(b"".join(map(_spaces_to_tabs, _pieces(body))), 0, "\t")
    # polars takes a point for a decimal mark even when told of commas, and 1.234 may be a thousand and more.
    is_unsafe = decimal == "comma" and (body.separator == "," or body.holds("."))
    floats = set() if is_unsafe else _plain_columns(layout.shape, decimal)
    with suppress(pl.exceptions.PolarsError):
        if not _has_oddities(body):
            frame = _parse(body, width, floats, decimal)
            if frame.height == height and _has_every_field(frame, body):
                return frame, layout.first_line + np.arange(height)
    body, lines = _tidy(body, layout)
    return _parse(body, max(width, len(layout.names)), floats, decimal), lines


def _plain_columns(shape: Shape, decimal: Decimal | None) -> set[int]:
    """The columns that, to judge by the sample, polars can parse as floats."""
    plain = re.compile(rf"[-+]?[0-9]*[{',' if decimal == 'comma' else '.'}]?[0-9]*([eE][-+]?[0-9]+)?")
    return {
        column
        for column in shape.valued
        if all(plain.fullmatch(row[column]) or row[column] in MISSING_TEXT for row in shape.rows)
    }


def _pieces(body: Body) -> Iterator[bytes]:
    """Runs of whole lines, short enough to stay in the processor's cache."""
    start = body.start
    while start < len(body.text):
        stop = body.text.find(b"\n", start + _PIECE_BYTES) + 1 or len(body.text)
        yield body.text[start:stop]
        start = stop


def _spaces_to_tabs(lines: bytes) -> bytes:
    """One tab for each run of blanks between fields."""
    codes = np.frombuffer(lines, np.uint8)
    blank = (codes == _SPACE) | (codes == _TAB)
    if b'"' in lines:
        blank &= ~np.logical_xor.accumulate(codes == _QUOTE)
    keep = ~blank
    keep[1:] |= keep[:-1] & (codes[:-1] != _NEWLINE)
    codes = (codes - blank * (codes - np.uint8(_TAB)))[keep]
    is_trailing = np.append((codes[:-1] == _TAB) & (codes[1:] == _NEWLINE), False)
    return (codes[~is_trailing] if is_trailing.any() else codes).tobytes()


def _has_oddities(body: Body) -> bool:
    """Comments among the rows, or padding before a quote: polars would take either for data."""
    if body.holds("#"):
        marked = re.compile(rb"(?m)^ *#.*").finditer(body.text, body.start)
        if any(is_comment(line[0].decode()) for line in marked):
            return True
    return body.holds('"') and body.holds(f'{body.separator} "')


def _parse(body: Body, width: int, floats: set[int], decimal: Decimal | None) -> pl.DataFrame:
    try:
        return pl.read_csv(
            body.text,
            skip_lines=body.text.count(b"\n", 0, body.start),
            has_header=False,
            separator=body.separator,
            schema={str(column): pl.Float64 if column in floats else pl.String for column in range(width)},
            null_values=list(MISSING_TEXT[1:]),
            decimal_comma=bool(floats) and decimal == "comma",
            missing_columns="insert",
        )
    except pl.exceptions.ComputeError:
        if not floats:
            raise
        return _parse(body, width, set(), decimal)


def _has_every_field(frame: pl.DataFrame, body: Body) -> bool:
    """polars pads a short row in silence, though its values may have slid into the wrong columns."""
    if frame.width == 1 or not frame[:, -1].has_nulls():
        return True
    texts = frame.select(pl.col(pl.String))
    quoted = sum(int(column.str.count_matches(body.separator, literal=True).sum()) for column in texts)
    line_ends = np.flatnonzero(np.frombuffer(body.text, np.uint8, offset=body.start) == _NEWLINE)
    filled_lines = np.count_nonzero(np.diff(line_ends, prepend=-1) > 1)
    return body.count(body.separator) - quoted == filled_lines * (frame.width - 1)


def _tidy(body: Body, layout: Layout) -> tuple[Body, Ints]:
    """Rewrite irregular rows one by one, or say which of them is at fault."""
    width, separator = max(layout.shape.width, len(layout.names)), body.separator
    least = max(layout.shape.valued, default=0) + 1  # only text or empty fields may be left off the end
    source = ("\n" if is_comment(line) else line for line in io.StringIO(body.text[body.start :].decode()))
    reader = csv.reader(source, delimiter=separator, skipinitialspace=True)
    tidied = io.StringIO()
    writer = csv.writer(tidied, delimiter=separator, lineterminator="\n")
    lines, line = [], layout.first_line
    try:
        for fields in reader:
            if (len(fields) < least and "".join(fields).strip()) or "".join(fields[width:]).strip():
                raise InputError(_wrong_width(line, len(fields), layout))
            following = layout.first_line + reader.line_num
            if following > line + 1 and any(
                field.count(separator) >= width > 1 for field in fields if "\n" in field
            ):
                raise csv.Error  # whole rows have been swallowed
            writer.writerow((fields + [""] * width)[:width])
            lines.append(line)
            line = following
    except csv.Error:
        raise InputError(f"line {line} has a quote that is never closed, or a huge field.") from None
    return Body(tidied.getvalue().encode(), 0, separator), np.array(lines, np.int64)


def _wrong_width(line: int, count: int, layout: Layout) -> str:
    width = layout.shape.width
    fault = f"column {width + 1} is one too many" if count > width else f"column {count + 1} is lacking"
    return f"line {line} has {count} field{'s' * (count != 1)} where the other rows have {width}: {fault}."
