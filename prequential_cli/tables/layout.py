"""Where in a text the table lies: what is above it, its header, its rows and what follows them."""

import io
import re
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import NamedTuple

from prequential_cli.errors import InputError
from prequential_cli.tables.footers import count_footer
from prequential_cli.tables.headers import find_start, is_row
from prequential_cli.tables.options import TableOptions
from prequential_cli.tables.shape import ONE_COLUMN, Shape, find_shape, split

MAX_COLUMNS = 20_000
MAX_LINE_BYTES = 1 << 20
MAX_LINES_ABOVE = 10_000
MAX_EMPTY_LINES_BELOW = 2_000_000  # more than a whole sheet
_SAMPLE_LINES = 120
_SAMPLE_BYTES = 1 << 15
_LOOK_AHEAD = 40

_OPEN_QUOTE = re.compile(r'(^|[,;\t|])"(?:[^"]|"")*$')
_CLOSING_QUOTE = re.compile(r'(?:[^"]|"")*"($|[,;\t|])')


class Layout(NamedTuple):
    """The rows are `text[start:stop]`, and begin on `first_line`. `names` is empty if there is no header."""

    shape: Shape
    names: list[str]
    start: int
    stop: int
    first_line: int
    lines_above: int
    lines_below: int


def find_layout(text: bytes, options: TableOptions, *, open_ended: bool) -> Layout:
    if not re.search(rb"\S", text):
        raise InputError("the file is empty.")
    tail = _last_lines(text)
    shape = find_shape(_sample(text, tail), options.decimal)
    if shape is None:
        return _labels_only(text)
    head = _lines_to_first_rows(text, shape)
    first, header, names = find_start(head, shape, options)
    below = count_footer(tail, shape, open_ended=open_ended)
    start = sum(len(line.encode()) + 1 for line in head[:first])
    stop = len(text) + 1 - sum(len(line.encode()) + 1 for line in tail[len(tail) - below :])
    if stop <= start + 1:
        raise InputError("found no rows of numbers in it.")
    above = sum(any(split(line, shape.separator)) for line in head[:first]) - (header is not None)
    notes = sum(any(split(line, shape.separator)) for line in tail[len(tail) - below :])
    return Layout(shape, names, start, stop, text.count(b"\n", 0, start) + 1, above, notes)


def _labels_only(text: bytes) -> Layout:
    """A table with no number in it, such as categories to predict for, is headed by its first line."""
    header = _decoded(io.BytesIO(text).readline())
    start, stop = len(header.encode()) + 1, len(text.rstrip())
    if stop <= start:
        raise InputError("found no rows of numbers in it.")
    separator = max((ONE_COLUMN, *",;\t|"), key=header.count)
    names = split(header, separator)
    return Layout(Shape(separator, len(names), (), []), names, start, stop, 2, 0, 0)


def _decoded(line: bytes) -> str:
    if len(line) > MAX_LINE_BYTES:
        raise InputError(f"it has a line of more than {MAX_LINE_BYTES >> 20} MiB, which is the limit.")
    if len(line) > MAX_COLUMNS and max(len(line.split()), *map(line.count, b",;\t|")) > MAX_COLUMNS:
        raise InputError(f"it has a line of more than {MAX_COLUMNS:,} fields, which is the limit.")
    return line.removesuffix(b"\n").decode()


def _joined(lines: Iterable[str]) -> Iterator[str]:
    """Lines, of which those that a quoted field runs across are one."""
    held: list[str] = []
    for line in lines:
        is_odd = line.count('"') % 2 == 1
        if held or (is_odd and _OPEN_QUOTE.search(line)):
            held.append(line)
            if len(held) > 1 and is_odd and _CLOSING_QUOTE.match(line):
                yield "\n".join(held)
                held = []
            elif len(held) > _LOOK_AHEAD:
                yield from held
                held = []
        else:
            yield line
    yield from held


def _last_lines(text: bytes) -> list[str]:
    """The last lines that hold something, and all the empty ones after them."""
    lines: list[str] = []
    stop, filled, size = len(text), 0, 0
    while stop >= 0 and filled < _SAMPLE_LINES and (size < _SAMPLE_BYTES or filled < 8):
        start = text.rfind(b"\n", 0, stop) + 1
        lines.append(_decoded(text[start:stop]))
        if lines[-1].strip(' \t,;"'):
            filled, size = filled + 1, size + stop - start
        elif len(lines) > MAX_EMPTY_LINES_BELOW:
            raise InputError(
                f"it ends in more than {MAX_EMPTY_LINES_BELOW:,} empty lines, which is the limit."
            )
        stop = start - 1
    return list(_joined(reversed(lines)))


def _sample(text: bytes, tail: list[str]) -> list[str]:
    """Lines from both ends: a preamble may fill the top, and a column may be left empty at the bottom."""
    head: list[str] = []
    before_tail = len(text) - sum(len(line.encode()) + 1 for line in tail)
    stream = io.BytesIO(text)
    while stream.tell() <= before_tail and len(head) < _SAMPLE_LINES:
        head.append(_decoded(stream.readline()))
        if stream.tell() > _SAMPLE_BYTES and len(head) >= 8:
            break
    return [*_joined(head), *tail[: 2 * _SAMPLE_LINES]]


def _lines_to_first_rows(text: bytes, shape: Shape) -> list[str]:
    """The lines from the top to a little past the first that looks like a data row."""
    lines: list[str] = []
    stream = _joined(map(_decoded, io.BytesIO(text)))
    for line in islice(stream, MAX_LINES_ABOVE):
        lines.append(line)
        if is_row(line, shape):
            break
    return lines + list(islice(stream, _LOOK_AHEAD))
