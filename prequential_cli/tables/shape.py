"""What a table's rows look like: their separator, their width and which fields hold values."""

import csv
import re
import unicodedata
from collections import Counter
from itertools import pairwise
from typing import NamedTuple

from prequential_cli.errors import InputError
from prequential_cli.tables.options import Decimal
from prequential_cli.tables.spelling import is_missing, is_value, marks_that_fit

SPACES = " "
ONE_COLUMN = "\x1f"  # a separator that no file uses
SEPARATOR_NAMES = {"\t": "tabs", ";": "semicolons", ",": "commas", "|": "bars", SPACES: "spaces"}

_WORD = re.compile(r'"((?:[^"]|"")*)"(?!\S)|([^ \t]+)')


def split(line: str, separator: str) -> list[str]:
    """The fields of one line, without quotes or padding."""
    if separator == SPACES:
        fields = [quoted.replace('""', '"') or bare for quoted, bare in _WORD.findall(line)]
    elif '"' in line and len(line) <= csv.field_size_limit():
        fields = next(csv.reader([line.replace("\n", " ")], delimiter=separator, skipinitialspace=True))
    else:
        fields = line.split(separator)
    return [unicodedata.normalize("NFKC", field).strip() for field in fields]


def is_comment(line: str) -> bool:
    """Spreadsheet errors such as #N/A, and labels such as #12, begin data rows."""
    return re.match(r"\s*(#(?![A-Z/0]+[!?]|N/A|\w+[,;\t|])|%|//|```)", line) is not None


def is_rule(line: str) -> bool:
    """Whether a line is drawn under a header, or above a total."""
    return re.fullmatch(r"[-=_+:|,; \t]*", line) is not None and re.search("---|===|___", line) is not None


class Shape(NamedTuple):
    """`rows` are the sampled rows of this `width`; `valued` are the columns that mostly hold values."""

    separator: str
    width: int
    valued: tuple[int, ...]
    rows: list[list[str]]

    def spans(self, fields: list[str]) -> bool:
        """Whether a line has this many fields, leaving aside a trailing separator."""
        return bool(self.valued) and self.valued[-1] < len(fields) and not any(fields[self.width :])

    def fits(self, fields: list[str]) -> bool:
        """Whether a line is a faultless data row."""
        if not self.spans(fields):
            return False
        present = [fields[column] for column in self.valued if not is_missing(fields[column])]
        return bool(present) and all(map(is_value, present))

    def is_heading(self, fields: list[str]) -> bool:
        """Whether a line has words above most columns of values, and a value above none."""
        if not self.spans(fields):
            return False
        above = [fields[column] for column in self.valued]
        words = sum(not is_missing(field) for field in above)
        return 2 * words >= len(above) and not any(map(is_value, above)) and not self.has_label(fields)

    def has_label(self, fields: list[str]) -> bool:
        """Whether a line has, in a column of text, a label that the rows have too."""
        texts = (column for column in range(min(self.width, len(fields))) if column not in self.valued)
        return any(
            fields[column] and any(row[column] == fields[column] for row in self.rows if row != fields)
            for column in texts
        )


def find_shape(lines: list[str], decimal: Decimal | None) -> Shape | None:
    """The split of these sampled lines that finds a table of values, if any does."""
    data = [line for line in lines if line.strip() and not is_comment(line)]
    text = "".join(data)
    separators = [mark for mark in SEPARATOR_NAMES if mark in text] + [ONE_COLUMN]
    shapes = [shape for mark in separators if (shape := _shape_under(mark, data))]
    if not shapes:
        return None
    most = max(len(shape.rows) for shape in shapes)
    merits = {shape.separator: _merit(shape, data, most) for shape in shapes}
    best = max(shapes, key=lambda shape: merits[shape.separator])
    if best.separator == "," and merits[","][:3] == merits.get(ONE_COLUMN, ())[:3]:
        return _one_column_or_two(best, shapes[-1], decimal)
    return best


def _shape_under(separator: str, lines: list[str]) -> Shape | None:
    rows = [split(line, separator) for line in lines]
    rows = [fields for fields in rows if any(map(is_value, fields))]
    values_by_width: Counter[int] = Counter()
    for fields in rows:
        values_by_width[len(fields)] += sum(map(is_value, fields))
    if not rows:
        return None
    # By values, so that numbers in the prose above a short table do not outvote it; but a row with a
    # field too many must not win by that field.
    width = max(values_by_width, key=lambda width: (values_by_width[width] / (width + 1) ** 0.75, -width))
    rows = [fields for fields in rows if len(fields) == width]
    columns = enumerate(zip(*rows, strict=True))
    valued = tuple(position for position, fields in columns if _mostly_values(fields))
    is_split = width > 1 or separator == ONE_COLUMN
    return Shape(separator, width, valued, rows) if valued and is_split else None


def _mostly_values(fields: tuple[str, ...]) -> bool:
    present = [field for field in fields if not is_missing(field)]
    return bool(present) and 2 * sum(map(is_value, present)) >= len(present)


def _merit(shape: Shape, lines: list[str], most_rows: int) -> tuple[bool, bool, bool, bool, int]:
    """A good split reads most rows, leaves no numbers joined, has a header and explains most digits."""
    fields = [field for row in shape.rows[:20] for field in row]
    joined = sum(not is_value(field) and _holds_numbers(field, shape.separator) for field in fields)
    above = (split(line, shape.separator) for line in lines[:100])
    return (
        2 * len(shape.rows) > most_rows,
        2 * joined < len(shape.rows[:20]),
        any(len(names) >= shape.width and shape.is_heading(names) for names in above),
        shape.separator not in (SPACES, ONE_COLUMN),
        sum(character.isdigit() for field in filter(is_value, fields) for character in field),
    )


def _holds_numbers(field: str, separator: str) -> bool:
    """Whether a field is what a wrong separator leaves: a number with another, or with the true separator."""
    if separator == SPACES:
        return any(map(marks_that_fit, re.split("[,;|]", field)))
    return sum(bool(marks_that_fit(part)) for part in re.split(r"[\s;|]+", field)) > 1


def _one_column_or_two(several: Shape, one: Shape, decimal: Decimal | None) -> Shape:
    """Settle lines such as `12,5`, where no header says whether the comma parts two fields."""
    is_plain = all(field.lstrip("-").isdecimal() for row in several.rows for field in row)
    if several.width > 2 or not is_plain or len(one.rows) < len(several.rows) or decimal == "point":
        return several
    if decimal == "comma" or any(re.match("0[0-9]", right) for _, right in several.rows):
        return one
    if len(one.rows) > len(several.rows):
        return one
    if len(several.rows) > 3 and {int(b[0]) - int(a[0]) for a, b in pairwise(several.rows[:20])} == {1}:
        return several  # the first field counts the rows
    raise InputError(
        f"'{one.rows[0][0]}' could be one number or two, and there is no header to tell. "
        "Give --decimal comma for one, or --decimal point for two."
    )
