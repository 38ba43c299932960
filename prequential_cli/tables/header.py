"""Which of a file's first lines is the header."""

import re
from itertools import pairwise
from typing import NamedTuple

import polars as pl

from prequential_cli.errors import InputError
from prequential_cli.tables.options import TableOptions
from prequential_cli.tables.shape import COMMENT, ONE_COLUMN, SPACES, Shape, find_shape, split
from prequential_cli.tables.spelling import CLOCK, folded, is_missing, is_value, plain

SAMPLE_LINES = 120
_MAX_CANDIDATES = 12
_SURE_ROWS = 5  # fewer lines that look like rows may be settings, such as `Rate,100`
RULE = re.compile(r"(?=.*(---|===|___))[-=_+:|,; \t]*")
_UNIT = re.compile(
    r"|[\[(].*[\])]|.*[°%/$€£].*|-|[kMGmμnc]?(m|g|s|V|A|W|Wh|N|Pa|Hz|J|K|l|L|bar|mol)[23]?"
    r"|min|h|ppm|rpm|(?i:(milli|kilo)?(metre|meter|second|minute|volt|amp|watt|gram|degree)s?)"
    r"|(?i:deg ?[CF]?|celsius|kelvin|percent|units?)"
)


class Header(NamedTuple):
    """`position` counts lines from 0. With no `names` there is no header, and the rows follow `position`."""

    position: int
    names: list[str]
    shape: Shape


def header_at(lines: list[str], position: int, options: TableOptions) -> Header | None:
    """The header on this line, if it could be that of the rows beneath it."""
    sample = lines[position : position + SAMPLE_LINES]
    has_digit = [re.search(r"\d", line) is not None for line in sample]
    first = has_digit.index(True, 1) if any(has_digit[1:]) else 0
    wordy = (n for n, line in enumerate(sample) if n > first + 4 and line.strip() and not has_digit[n])
    shape = find_shape(sample[: next(wordy, None)], options)  # another table may follow
    if not shape:
        return None
    names = split(lines[position], shape.separator)
    is_named_with_mark = (
        names and names[0].startswith(("#", "%")) and folded(names[0]) in wanted_names(options)
    )
    if not is_named_with_mark:  # as #cars may be
        names = next(iter(_readings(lines[position], shape)), [])
    return Header(position, names, shape) if names else None


def named_header(lines: list[str], options: TableOptions) -> Header | None:
    """The line that holds most of the names that are wanted; of equals, the first with rows of its own."""
    if not (wanted := wanted_names(options)):
        return None
    pattern = re.compile(rf"(?<![\w.])({'|'.join(map(re.escape, wanted))})(?![\w.])")
    texts = pl.Series([line.lower() if line.isascii() else folded(line) for line in lines])
    likely = texts.str.contains_any([name.split()[0] for name in wanted]).arg_true()
    hits = {n: len(set(pattern.findall(folded(lines[n])))) for n in likely}
    candidates: list[Header] = []
    for position in sorted(sorted(filter(hits.get, hits), key=lambda n: -hits[n])[:_MAX_CANDIDATES]):
        if (header := header_at(lines, position, options)) and wanted & set(map(folded, header.names)):
            _, names, shape = header
            above = split(["", *lines][position], shape.separator)
            is_row = shape.fits(names) and (shape.fits(above) or shape.has_label(names))
            if not is_row and all(names != earlier.names for earlier in candidates):
                candidates.append(header)

    def merit(header: Header) -> tuple[int, bool, int, float]:
        position, names, shape = header
        later = (n for n, others, _ in candidates if n > position and not shape.fits(others))
        below = lines[position + 1 : next(later, None)][:SAMPLE_LINES]
        rows = min(sum(shape.fits(split(line, shape.separator)) for line in below), _SURE_ROWS)
        count = len(wanted & set(map(folded, names)))
        return count, not any(map(is_value, names)), rows, 0 if rows == _SURE_ROWS else _naming(names)

    return max(candidates, key=merit, default=None)


def evident_header(lines: list[str], shape: Shape, options: TableOptions) -> Header:
    """The line of words above the first rows, if there is one."""
    cells = [split(line, shape.separator) for line in lines]
    rows = [n for n, fields in enumerate(cells) if shape.fits(fields) and not shape.is_comment(fields)]
    rows = rows or [n for n, fields in enumerate(cells) if fields in shape.rows][-1:]
    if not rows:
        raise InputError(f"found no row of numbers in its first {len(lines):,} lines.")
    # Among text columns, a setting such as `Rate,100` above the header can pass for a row.
    tried = rows[: 40 if len(shape.valued) < shape.width else 1] if options.header_line != 0 else []
    for row in tried:
        if header := _header_above(lines, row, shape):
            return header
    first = rows[0]
    while first and is_faulty_row(cells[first - 1], shape):
        first -= 1
    if tried and shape.spans(cells[first]) and (options.header or _has_numbers_as_names(cells[first], shape)):
        return Header(first, cells[first], shape)
    names = cells[first - 1] if first and tried and shape.separator != SPACES else []
    if len(names) > 1 and all(re.fullmatch(r"[^\W\d]\w*", name) for name in names):
        raise InputError(f"line {first} has {len(names)} names, but the rows have {shape.width} fields.")
    return Header(first - 1, [], shape)


def is_faulty_row(fields: list[str], shape: Shape) -> bool:
    """Whether a line is enough like a row to belong to the table, and so to get its error."""
    if shape.is_comment(fields) or abs(len(fields) - shape.width) > max(2, shape.width // 2):
        return False
    values = sum(map(is_value, fields))
    is_whole = len(fields) == shape.width
    return (is_whole and shape.has_label(fields)) or 2 * values >= max(
        len(shape.valued), 2 if is_whole else 4
    )


def is_units(fields: list[str], shape: Shape) -> bool:
    """Whether a line below the header says more about the columns, and is no faulty row."""
    cells = [field for n, field in enumerate(fields) if n in shape.valued]
    words = [cell for cell in cells if not is_missing(cell)]
    if not words:
        return len(fields) > 1 and "-" in fields and _naming(fields) == 0 and not shape.has_label(fields)
    is_evident = len(words) > 1 or _naming(words) == 0 or "-" in cells or not all(fields)
    return (
        is_evident
        and not any(map(is_value, cells))
        and (shape.is_heading(fields) or not shape.has_label(fields))
    )


def wanted_names(options: TableOptions) -> set[str]:
    names = {folded(part) for name in options.names for part in (name, *name.split(","))} - {""}
    return {name for name in names if not name.isdecimal() or len(name) > 2}  # or else a column's number


def _header_above(lines: list[str], row: int, shape: Shape) -> Header | None:
    def heading(position: int) -> list[str]:
        return next(filter(shape.is_heading, _readings(lines[position], shape)), [])

    for position in reversed(range(row)):
        line = lines[position]
        fields = split(lines[position], shape.separator)
        if names := heading(position):
            while position and _naming(names) <= 0.5 and not COMMENT.match(lines[position - 1]):
                if _naming(above := heading(position - 1)) <= _naming(names) or not all(above[1:-1]):
                    break
                position, names = position - 1, above  # the lower line gives units
            return Header(position, names, shape)
        if not line and position and COMMENT.match(lines[position - 1]):
            break  # a comment that stands apart is no header
        is_aside = COMMENT.match(line) and not all(map(COMMENT.match, filter(None, lines[:position])))
        is_rowlike = shape.fits(fields, least=0) or is_faulty_row(fields, shape) or is_units(fields, shape)
        if line and not (is_aside or is_rowlike or RULE.fullmatch(line) or all(map(is_missing, fields))):
            break
    return None


def _readings(line: str, shape: Shape) -> list[list[str]]:
    """The names on a line, one to a column, in each of the ways in which programs write them."""
    bare = re.sub(r"^\s*(#+(?! of )|%(?!.*[,;])|//)\s*(?=[^\s,;|])", "", line)  # not "# of cars" or "% fat"
    fields = split(bare, shape.separator)
    readings = [fields]
    if shape.separator == SPACES:
        clocks = [n for n, field in enumerate(shape.rows[-1]) if n and re.fullmatch(CLOCK, field)]
        readings = [fields[1:] if fields and fields[0].endswith(":") else fields]
        readings.append(split(re.sub(r"\s{2,}|\t", "\t", bare.strip()), "\t"))
        readings += [[*fields[:n], "", *fields[n:]] for n in clocks]
    # R and pandas write no name above their row labels, and mark their header by quotes or an indent.
    labels = [row[0] for row in shape.rows[:40]]
    are_counted = shape.width > 2 and labels == [str(number + 1) for number in range(len(labels))]
    are_names = len(set(labels)) == len(labels) and not any(re.fullmatch(r"-?\d*\.\d+", n) for n in labels)
    if len(fields) == shape.width - 1 and (are_names if bare.startswith(('"', " ")) else are_counted):
        readings.insert(0, ["", *fields])
    is_explicit = shape.separator not in (SPACES, ONE_COLUMN) and bare == line  # prose has any length
    widths = range(shape.valued[-1] + 1, len(line) + 2) if is_explicit else [shape.width]
    return [] if RULE.fullmatch(line) else [names for names in readings if len(names) in widths]


def _naming(fields: list[str]) -> float:
    """The share of a line's fields that are names of their own, and not blanks, units or repeats."""
    return len({field for field in fields if not _UNIT.fullmatch(plain(field))}) / max(len(fields), 1)


def _has_numbers_as_names(fields: list[str], shape: Shape) -> bool:
    """Whether a line is a header such as `x,2019,2020`, `400,410,420`, or the `0,1,2` of pandas."""
    numbers = [field for field in fields if is_value(field)]
    if not all(map(str.isdecimal, numbers)) or not shape.fits(fields):
        return all(map(str.isdecimal, numbers))
    steps = {int(b) - int(a) for a, b in pairwise(numbers)}
    others = [row[n] for row in shape.rows if row != fields for n in shape.valued]
    fractions = sum(not field.lstrip("-").isdecimal() for field in others)
    is_even = len(fields) > 2 and len(steps) == 1 and min(steps) > 0
    return is_even and fractions > (0 if numbers[:2] == ["0", "1"] else len(others) / 2)
