"""The first stage of reading: the form of a table, from the lines at either end of its file."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from prequential_cli.errors import InputError
from prequential_cli.tables import header as headers
from prequential_cli.tables.header import RULE, SAMPLE_LINES, Header
from prequential_cli.tables.options import Decimal, TableOptions
from prequential_cli.tables.shape import COMMENT, ONE_COLUMN, SPACES, Shape, find_shape, split
from prequential_cli.tables.spelling import is_missing, is_value

BLANKS = ' \t\r\n,;|"'  # all that an empty row may hold
_TOTAL = re.compile(r"(?i)((grand |sub)?totals?|sums?|summe|gesamt):?")
_AVERAGE = re.compile(r"(?i)(averages?|avg|mean):?")


class Form(NamedTuple):
    """`names` and `header_line` are empty and 0 with no header. `above` and `below` surround the rows.

    `totals` counts the lines below that are labelled so. `decimal` is the mark that the file's numbers show,
    and `origin` its separator or sheet, in words.
    """

    shape: Shape
    names: list[str]
    header_line: int = 1
    above: Sequence[str] = ()
    below: Sequence[str] = ()
    totals: int = 0
    decimal: Decimal | None = None
    origin: str = ""

    @property
    def width(self) -> int:
        """The header may name last columns that the rows leave unfilled."""
        return max(self.shape.width, len(self.names))

    @property
    def skipped(self) -> dict[str, int]:
        """How many lines round the table hold anything, its header and totals aside."""
        above, below = (sum(bool(line.strip(BLANKS)) for line in part) for part in (self.above, self.below))
        return {"above": max(above - bool(self.names), 0), "below": below - self.totals}

    @property
    def codes(self) -> list[str]:
        """Codes such as -99.99 that the text above the table gives for missing values."""
        text = "\n".join(line for line in self.above if "missing" in line.lower())
        return list(dict.fromkeys(re.findall(r"(?<![\w.])(?:-99+|9999*)(?:\.(?:9+|0+))?(?![.,]?\d)", text)))


def find_form(head: list[str], tail: list[str], options: TableOptions, *, open_ended: bool) -> Form:
    """From a file's first and last lines, in which the lines that a quoted field runs across are one."""
    first_lines = head
    last_lines = tail
    head, tail = ([line.strip("\r\ufeff") for line in lines] for lines in (head, tail))
    if not any(map(str.strip, head)):
        raise InputError("the file is empty.")
    position, names, shape = _find_header(head, tail, options)
    first = position + 1
    for n, line in enumerate(head[first:] if names else [], first):
        fields = split(line, shape.separator)
        if headers.is_units(fields, shape) or RULE.fullmatch(line) or shape.is_comment(fields):
            first = n + 1
        elif any(fields):
            break
    below = []
    totals = 0
    for n in reversed(range(len(tail))):
        if not options.keep_totals and _is_total(tail, n, shape):
            totals += 1
        elif not _is_footer(tail, n, shape, open_ended=open_ended):
            break
        below.append(last_lines[n])
    header_line = position + 1 + "".join(head[:position]).count("\n") if names else 0
    return Form(shape, names, header_line, first_lines[:first], below, totals, shape.decimal)


def _find_header(head: list[str], tail: list[str], options: TableOptions) -> Header:
    position = 0
    if options.header_line:
        position = len(head[: options.header_line - 1]) - "".join(head[: options.header_line - 1]).count("\n")
        if position >= len(head):
            raise InputError(f"--header-line {options.header_line} is past its last line.")
        if header := headers.header_at(head, position, options):
            return header
    elif options.header_line is None and (header := headers.named_header(head, options)):
        return header
    # Lines from both ends: a preamble may fill the top, and a column may be left empty at the bottom.
    shape = find_shape([*head[position:][:SAMPLE_LINES], *tail[: SAMPLE_LINES * (head != tail)]], options)
    if shape and options.header_line:
        raise InputError(f"line {options.header_line} does not name the {shape.width} columns beneath it.")
    if shape := shape or find_shape(tail[-SAMPLE_LINES:], options):
        return headers.evident_header(head, shape, options)
    # A table with no number in it, such as categories to predict for, is headed by its first line.
    if not options.header_line:
        position = next((n for n, line in enumerate(head) if line.strip() and not COMMENT.match(line)), 0)
    separator = options.separator or max((ONE_COLUMN, *",;\t|"), key=head[position].count)
    names = split(head[position], separator)
    return Header(position, names, Shape(separator, len(names), (), []))


def _is_total(lines: list[str], position: int, shape: Shape) -> bool:
    """Whether one of the last lines is labelled Total, as no other is."""
    fields = split(lines[position], shape.separator)
    for n, field in enumerate(fields[: shape.width] if shape.width > 1 and shape.valued else []):
        if _TOTAL.fullmatch(field) or (n in shape.valued and _AVERAGE.fullmatch(field)):
            is_alone = sum(split(other, shape.separator)[n:][:1] == [field] for other in lines) == 1
            return is_alone and not shape.has_label(fields)
    return False


def _is_footer(lines: list[str], position: int, shape: Shape, *, open_ended: bool) -> bool:
    """Whether one of the last lines is empty, a comment, or words with no data beside them."""
    line = lines[position]
    if not line.strip(BLANKS):
        return shape.width > 1 or not ('"' in line or open_ended)
    fields = split(line, shape.separator)
    if shape.is_comment(fields) or RULE.fullmatch(line):
        return True
    if shape.fits(fields, least=0) and 0 in shape.valued:
        return False
    if not shape.valued or shape.fits(fields) or is_value(fields[0]) or shape.has_label(fields):
        return False
    is_apart = not all(other.strip(BLANKS) for other in lines[max(position - 3, 0) : position])
    if shape.width == 1:
        return is_apart and " " in fields[0]  # or else the word may be a fault
    if any(map(is_value, fields)):
        return is_apart and (shape.separator == SPACES or len(fields) < shape.width)
    is_prose = is_apart or len(fields) < shape.width or 0 in shape.valued
    return is_prose and not all(map(is_missing, fields))
