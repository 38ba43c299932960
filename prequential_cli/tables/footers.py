"""The lines at the end of a file that are not rows: empty ones, notes and totals."""

import re

from prequential_cli.tables.shape import SPACES, Shape, is_comment, is_rule, split
from prequential_cli.tables.spelling import is_missing, is_value

_TOTAL = re.compile(r"(?i)((grand |sub)?totals?|sums?|summe|gesamt):?")
_AVERAGE = re.compile(r"(?i)(averages?|avg|mean):?")


def count_footer(lines: list[str], shape: Shape, *, open_ended: bool) -> int:
    """How many of these last lines to leave out. The very last is what follows the final line end."""
    for position in reversed(range(len(lines))):
        line, fields = lines[position], split(lines[position], shape.separator)
        is_apart = not all(map(str.strip, lines[max(position - 3, 0) : position]))
        if not any(fields):
            is_row = shape.width == 1 and ('"' in line or (open_ended and position < len(lines) - 1))
        else:
            is_remark = is_comment(line) or is_rule(line) or _is_note(fields, shape, is_apart=is_apart)
            is_row = not (is_remark or _is_summary(fields, shape))
        if is_row:
            return len(lines) - 1 - position
    return len(lines)


def _is_summary(fields: list[str], shape: Shape) -> bool:
    """A row labelled Total or the like, unless that could be an ordinary label in its column."""
    for column, field in enumerate(fields[: shape.width] if shape.width > 1 else []):
        if _TOTAL.fullmatch(field) or (column in shape.valued and _AVERAGE.fullmatch(field)):
            return sum(row[column] == field for row in shape.rows) <= 1
    return False


def _is_note(fields: list[str], shape: Shape, *, is_apart: bool) -> bool:
    """Words with no data beside them. Under one column, a word that is not set apart may be a fault."""
    if shape.fits(fields) or all(map(is_missing, fields)) or is_value(fields[0]) or shape.has_label(fields):
        return False
    if shape.width == 1:
        return is_apart and " " in fields[0]
    if any(map(is_value, fields)):
        return is_apart and (shape.separator == SPACES or len(fields) < shape.width)
    return len(fields) < shape.width or 0 in shape.valued
