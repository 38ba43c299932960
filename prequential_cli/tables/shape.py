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
SEPARATORS = ("\t", ";", ",", "|", SPACES)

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
        # A column may share its name with one of its labels, if the line clearly names the others.
        names_all = words == len(set(above)) == len(above) > 1
        is_worded = 2 * words >= len(above) and not any(map(is_value, above))
        return is_worded and (names_all or not self.has_label(fields))

    def has_width_of(self, names: list[str]) -> bool:
        """A header may end in names with nothing under them, but between spaces that would be prose."""
        return len(names) == self.width or (len(names) > self.width and self.separator != SPACES)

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
    text = "".join(data).replace("\t", "\t ")  # runs of tabs may align columns, as spaces do
    separators = [mark for mark in SEPARATORS if mark in text] + [ONE_COLUMN]
    shapes = [shape for mark in separators if (shape := _shape_under(mark, data))]
    if not shapes:
        return None
    most = max(len(shape.rows) for shape in shapes)
    if shapes[-1].separator == ONE_COLUMN and not _may_be_one_column(shapes[-1], shapes[:-1]):
        shapes.pop()
    merits = {shape.separator: _merit(shape, lines, most) for shape in shapes}
    best = max(shapes, key=lambda shape: merits[shape.separator])
    comma, whole = merits.get(","), merits.get(ONE_COLUMN)
    if best.separator == "," and comma and whole and comma[:3] == whole[:3]:
        return _one_column_or_two(best, shapes[-1], decimal or ("point" if comma.has_header else None))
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


def _may_be_one_column(whole: Shape, splits: list[Shape]) -> bool:
    """`755 449` and `8,686.1` are more likely two numbers than one; only `12,5` is as likely one."""
    rivals = [shape for shape in splits if len(shape.valued) == shape.width]
    return all(len(shape.rows) < len(whole.rows) + _could_be_decimals(shape) for shape in rivals)


def _could_be_decimals(shape: Shape) -> bool:
    is_whole = all(field.lstrip("-").isdecimal() for row in shape.rows for field in row)
    return is_whole and (shape.separator, shape.width) == (",", 2)


def _mostly_values(fields: tuple[str, ...]) -> bool:
    present = [field for field in fields if not is_missing(field)]
    return bool(present) and 2 * sum(map(is_value, present)) >= len(present)


class _Merit(NamedTuple):
    """What speaks for a separator, weightiest first."""

    reads_most_rows: bool
    parts_all_numbers: bool
    has_header: bool
    is_explicit: bool
    digits_explained: int


def _merit(shape: Shape, lines: list[str], most_rows: int) -> _Merit:
    fields = [field for row in shape.rows[:20] for field in row]
    joined = sum(not is_value(field) and _holds_numbers(field, shape.separator) for field in fields)
    pairs = pairwise(line for line in lines[:100] if shape.separator == ONE_COLUMN or line.strip())
    tops = [line for line, below in pairs if re.search(r"\d", below) and not is_comment(below)]
    if shape.separator == ONE_COLUMN:  # any comment would do as its header
        tops = [line for line in tops if not is_comment(line)]
    above = (split(line.lstrip("#% "), shape.separator) for line in tops)
    return _Merit(
        2 * len(shape.rows) > most_rows,
        2 * joined < len(shape.rows[:20]),
        any(shape.is_heading(names) and shape.has_width_of(names) for names in above),
        shape.separator not in (SPACES, ONE_COLUMN),
        sum(character.isdigit() for field in filter(is_value, fields) for character in field),
    )


def _holds_numbers(field: str, separator: str) -> bool:
    """Whether a field is what a wrong separator leaves: a number with another, or with the true separator."""
    if separator == SPACES:
        return any(map(marks_that_fit, re.split('[,;|"]', field)))
    return sum(bool(marks_that_fit(part)) for part in re.split(r"[\s;|]+", field)) > 1


def _one_column_or_two(several: Shape, one: Shape, decimal: Decimal | None) -> Shape:
    """Settle lines such as `12,5`, where no header says whether the comma parts two fields."""
    if decimal == "point" or not _could_be_decimals(several):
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
