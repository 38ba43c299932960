"""Which of a file's first lines is the header, and which the first row."""

import re

from prequential_cli.errors import InputError
from prequential_cli.tables.options import TableOptions
from prequential_cli.tables.shape import ONE_COLUMN, SPACES, Shape, is_comment, is_rule, split
from prequential_cli.tables.spelling import CLOCK, is_missing, is_value

_UNIT = re.compile(
    r"[\[(].*[\])]|.*[°%/].*|-|[kMGmμnc]?(m|g|s|V|A|W|Wh|N|Pa|Hz|J|K|l|L|bar|mol)[23]?"
    r"|min|h|ppm|rpm|deg ?[CF]?|(?i:(milli|kilo)?(metre|meter|second|minute|volt|amp|watt|gram|degree)s?)"
    r"|(?i:celsius|kelvin|percent|units?)"
)


def is_row(line: str, shape: Shape) -> bool:
    return not is_comment(line) and shape.fits(split(line, shape.separator))


def find_start(lines: list[str], shape: Shape, options: TableOptions) -> tuple[int, int | None, list[str]]:
    """The positions of the first row and of the header, and the names in it."""
    rows = [position for position, line in enumerate(lines) if is_row(line, shape)]
    if not rows:
        rows = [n for n, line in enumerate(lines) if split(line, shape.separator) in shape.rows][-1:]
    if not rows:
        raise InputError(f"found no row of numbers in its first {len(lines):,} lines.")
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
    names = split(lines[first - 1], shape.separator) if first and not is_comment(lines[first - 1]) else []
    if (
        shape.separator != SPACES
        and len(names) > 1
        and all(re.fullmatch(r"[^\W\d]\w*", name) for name in names)
    ):
        raise InputError(f"line {first} has {len(names)} names, but the rows have {shape.width} fields.")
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
        if not line and position and is_comment(lines[position - 1]):
            break  # a comment that stands apart is no header
        if not line or is_rule(line) or (shape.width > 1 and set(fields) <= {"", "-"}):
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
    bare = re.sub(
        r"^\s*(#+(?! of )|%(?!.*[,;])|//)\s*(?=[^\s,;|])", "", line
    )  # but not "# of cars" or "% fat"
    fields = split(bare, shape.separator)
    readings = [fields]
    if shape.separator == SPACES:
        readings.append(split(re.sub(r"\s{2,}|\t", "\t", bare.strip()), "\t"))
        if fields and fields[0].endswith(":"):
            readings.insert(0, fields[1:])
        clocks = [column for column, field in enumerate(shape.rows[0]) if re.fullmatch(CLOCK, field)]
        readings += [[*fields[:column], "", *fields[column:]] for column in clocks if column]
    if len(fields) == shape.width - 1 and _has_row_labels(shape, is_marked=bare.startswith(('"', " "))):
        readings.insert(0, ["", *fields])
    may_be_longer = shape.separator not in (SPACES, ONE_COLUMN)  # prose has any number of words
    for names in readings:
        if shape.is_heading(names) and (len(names) == shape.width or may_be_longer):
            return names
    return None


def _has_row_labels(shape: Shape, *, is_marked: bool) -> bool:
    """R and pandas write no name above their row labels; their header is marked by quotes or an indent."""
    labels = [row[0] for row in shape.rows[:40]]
    if not is_marked:
        return shape.width > 2 and labels == [str(number + 1) for number in range(len(labels))]
    return len(set(labels)) == len(labels) and not any(re.fullmatch(r"-?\d*\.\d+", label) for label in labels)


def _are_units(lower: list[str], upper: list[str]) -> bool:
    """Whether the lower of two heading lines gives units, and not names under groups or a title."""
    pairs = [(below, above) for below, above in zip(lower, upper, strict=False) if above]
    units_below, units_above = (
        sum(not pair[side] or _UNIT.fullmatch(pair[side]) is not None for pair in pairs) for side in (0, 1)
    )
    return all(upper[1:-1]) and 2 * units_below >= len(pairs) and units_below > units_above


def _has_numbers_as_names(fields: list[str], shape: Shape) -> bool:
    """Whether a line is a header such as `region,2019,2020`, or the `0,1,2` of pandas for unnamed columns."""
    if not shape.fits(fields):
        return all(field.isdecimal() for field in fields if is_value(field))
    names = fields if fields[0] else fields[1:]
    is_count = len(fields) > 2 and names == [str(number) for number in range(len(names))]
    return is_count and any(not field.isdecimal() for row in shape.rows for field in row[1:])
