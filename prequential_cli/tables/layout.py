"""Where in a text the table lies: what is above it, its header, its rows and what follows them."""

import io
import re
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import NamedTuple

from prequential_cli.errors import InputError
from prequential_cli.tables.footers import count_footer
from prequential_cli.tables.options import TableOptions
from prequential_cli.tables.shape import ONE_COLUMN, SPACES, Shape, find_shape, is_comment, is_rule, split
from prequential_cli.tables.spelling import CLOCK, is_missing, is_value

MAX_COLUMNS = 20_000
MAX_LINE_BYTES = 1 << 20
MAX_LINES_ABOVE = 10_000
_SAMPLE_LINES = 120
_SAMPLE_BYTES = 1 << 15
_LOOK_AHEAD = 40

_OPEN_QUOTE = re.compile(r'(^|[,;\t|])"(?:[^"]|"")*$')
_CLOSING_QUOTE = re.compile(r'(?:[^"]|"")*"($|[,;\t|])')
_UNIT = re.compile(
    r"[\[(].*[\])]|.*[°%/].*|-|[kMGmμnc]?(m|g|s|V|A|W|Wh|N|Pa|Hz|J|K|l|L|bar|mol)[23]?"
    r"|min|h|ppm|rpm|deg ?[CF]?"
)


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
    if shape.width > MAX_COLUMNS:
        raise InputError(f"it has {shape.width:,} columns, and the limit is {MAX_COLUMNS:,}.")
    head = _lines_to_first_rows(text, shape)
    first, header, names = _find_start(head, shape, options)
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
        elif len(lines) > 1 << 21:  # more than a whole sheet of empty rows
            break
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
    return [*_joined(head)] + [line for line in tail if line.strip(' \t,;"')]


def _lines_to_first_rows(text: bytes, shape: Shape) -> list[str]:
    """The lines from the top to a little past the first that looks like a data row."""
    lines: list[str] = []
    stream = _joined(map(_decoded, io.BytesIO(text)))
    for line in islice(stream, MAX_LINES_ABOVE):
        lines.append(line)
        if _is_row(line, shape):
            break
    return lines + list(islice(stream, _LOOK_AHEAD))


def _is_row(line: str, shape: Shape) -> bool:
    return not is_comment(line) and shape.fits(split(line, shape.separator))


def _find_start(lines: list[str], shape: Shape, options: TableOptions) -> tuple[int, int | None, list[str]]:
    """The positions of the first row and of the header, and the names in it."""
    rows = [position for position, line in enumerate(lines) if _is_row(line, shape)]
    if not rows:
        rows = [n for n, line in enumerate(lines) if split(line, shape.separator) in shape.rows][-1:]
    if not rows:
        raise InputError(f"found no row of numbers in its first {MAX_LINES_ABOVE:,} lines.")
    # Among text columns, a setting such as `Rate,100` above the header can pass for a row.
    tried = rows if len(shape.valued) < shape.width else rows[:1]
    for row in tried:
        if found := _header_above(lines, row, shape):
            return found
    first = rows[0]
    while first and _is_faulty_row(lines[first - 1], shape):
        first -= 1
    fields = split(lines[first], shape.separator)
    if shape.spans(fields) and (options.header or _has_numbers_as_names(fields, shape)):
        return first + 1, first, fields
    return first, None, []


def _header_above(lines: list[str], row: int, shape: Shape) -> tuple[int, int, list[str]] | None:
    """Faulty rows between the header and the first good row belong to the table, and so get their error."""
    first = row
    for position in reversed(range(row)):
        line = lines[position]
        if names := _as_header(line, shape):
            above = _as_header(lines[position - 1], shape) if position else None
            if above and not is_comment(lines[position - 1]) and _are_units(names, above):
                return position + 1, position - 1, above
            return first, position, names
        fields = split(line, shape.separator)
        if is_rule(line) or (shape.width > 1 and set(fields) <= {"", "-"}):
            continue
        if is_comment(line) and not all(map(is_comment, filter(None, lines[:position]))):
            continue
        if not (_is_faulty_row(line, shape) or _lacks_values(fields, shape)):
            break
        first = position
    return None


def _lacks_values(fields: list[str], shape: Shape) -> bool:
    return shape.spans(fields) and all(is_missing(fields[column]) for column in shape.valued)


def _is_faulty_row(line: str, shape: Shape) -> bool:
    fields = split(line, shape.separator)
    if is_comment(line) or abs(len(fields) - shape.width) > max(2, shape.width // 2):
        return False
    if len(fields) == shape.width and shape.has_label(fields):
        return True
    values = sum(map(is_value, fields))
    return values > 0 and 2 * values >= len(shape.valued) and (len(fields) == shape.width or values > 1)


def _as_header(line: str, shape: Shape) -> list[str] | None:
    """The names on a line, one to a column, in any of the ways in which programs write them."""
    if is_rule(line):
        return None
    bare = re.sub(r"^\s*(#+|%|//)\s*(?=[^\s,;|])", "", line)
    fields = split(bare, shape.separator)
    readings = [fields]
    if shape.separator == SPACES:
        readings.append(split(re.sub(r"\s{2,}|\t", "\t", bare.strip()), "\t"))
        if fields and fields[0].endswith(":"):
            readings.insert(0, fields[1:])
        clocks = [column for column, field in enumerate(shape.rows[0]) if re.fullmatch(CLOCK, field)]
        readings += [[*fields[:column], "", *fields[column:]] for column in clocks if column]
    if _has_row_labels(shape) and len(fields) == shape.width - 1 and bare.startswith(('"', " ")):
        readings.append(["", *fields])
    is_headed = shape.separator in (SPACES, ONE_COLUMN)
    for names in readings:
        if shape.is_heading(names) and (len(names) == shape.width or not is_headed):
            return names
    return None


def _has_row_labels(shape: Shape) -> bool:
    """R and pandas write no name above their row labels."""
    labels = [row[0] for row in shape.rows[:_LOOK_AHEAD]]
    return len(set(labels)) == len(labels) and not any(re.fullmatch(r"-?\d*\.\d+", label) for label in labels)


def _are_units(lower: list[str], upper: list[str]) -> bool:
    """Whether the lower of two heading lines gives units, and not names under groups or a title."""

    def unit_count(fields: list[str]) -> int:
        return sum(not field or _UNIT.fullmatch(field) is not None for field in fields)

    return all(upper[1:-1]) and 2 * unit_count(lower) >= len(lower) and unit_count(lower) > unit_count(upper)


def _has_numbers_as_names(fields: list[str], shape: Shape) -> bool:
    """Whether a line is a header such as `region,2019,2020`, or the `0,1,2` of pandas for unnamed columns."""
    if not shape.fits(fields):
        return all(field.isdecimal() for field in fields if is_value(field))
    names = fields if fields[0] else fields[1:]
    is_count = len(fields) > 2 and names == [str(number) for number in range(len(names))]
    return is_count and any(not field.isdecimal() for row in shape.rows for field in row[1:])
