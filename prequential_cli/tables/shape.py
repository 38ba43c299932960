"""What a table's rows look like: their separator, their width and which fields hold values."""

import csv
import re
from collections import Counter
from itertools import pairwise
from typing import NamedTuple

from prequential_cli.errors import InputError
from prequential_cli.tables.options import Decimal, TableOptions
from prequential_cli.tables.spelling import is_missing, is_value, marks_that_fit, tidy

SPACES = " "
ONE_COLUMN = "\x1f"  # a separator that no file uses
SEPARATORS = {"\t": "tab", ";": "semicolon", ",": "comma", "|": "bar", SPACES: "space", ONE_COLUMN: "none"}
# Spreadsheet errors such as #N/A, and labels such as #12, begin data rows.
COMMENT = re.compile(r"\s*(#(?![A-Z/0]+[!?]|N/A|\w+[,;\t|])|%|//|```)")


def split(line: str, separator: str) -> list[str]:
    """The fields of one line, without quotes or padding."""
    if separator == SPACES:
        fields = [quoted or bare for quoted, bare in re.findall(r'"((?:[^"]|"")*)"(?!\S)|([^ \t]+)', line)]
    elif '"' in line and len(line) <= csv.field_size_limit():
        fields = next(csv.reader([re.sub("[\r\n]", " ", line)], delimiter=separator, skipinitialspace=True))
    else:
        fields = line.split(separator)
    return list(map(tidy, fields))


class Shape(NamedTuple):
    """`rows` are the sampled rows of this `width`; `valued` are the columns that mostly hold values."""

    separator: str
    width: int
    valued: tuple[int, ...]
    rows: list[list[str]]

    @property
    def decimal(self) -> Decimal | None:
        """The decimal mark that some of the numbers need, if none needs the other."""
        fitting = [marks_that_fit(row[column]) for row in self.rows for column in self.valued]
        needed = {mark for marks in fitting if len(marks) == 1 for mark in marks}
        # Semicolons are the sign of a country that writes decimal commas, so there a point settles nothing.
        return needed.pop() if len(needed) == 1 and (needed, self.separator) != ({"point"}, ";") else None

    @property
    def has_doubtful_points(self) -> bool:
        """Whether 1.234 may be whole: among semicolons and whole numbers, if no number shows a mark."""
        if self.separator != ";":
            return False
        numbers = [row[column] for row in self.rows for column in self.valued if marks_that_fit(row[column])]
        is_shown = any(len(marks_that_fit(number)) == 1 for number in numbers)
        is_mixed = any(map(str.isdecimal, numbers)) and any("." in number for number in numbers)
        return is_mixed and not is_shown

    def spans(self, fields: list[str]) -> bool:
        """Whether a line has a field for each column of values, and none beyond the last column."""
        return max(self.valued, default=0) < len(fields) and not any(fields[self.width :])

    def fits(self, fields: list[str], *, least: int = 1) -> bool:
        """Whether a line is a faultless data row, with at `least` so many values."""
        cells = [fields[column] for column in self.valued] if self.spans(fields) else ["lacking"]
        present = [cell for cell in cells if not is_missing(cell)]
        return len(present) >= least and all(map(is_value, present))

    def is_comment(self, fields: list[str]) -> bool:
        """A line that is marked as one, unless the mark may begin a label such as "# 12" in a good row."""
        is_row = any(fields[1:]) and self.fits(fields, least=0) and 0 not in self.valued
        return bool(fields and COMMENT.match(fields[0])) and not is_row

    def is_heading(self, fields: list[str]) -> bool:
        """Whether a line has words above most columns of values, and a value above none."""
        above = [fields[column] for column in self.valued if column < len(fields)]
        words = sum(not is_missing(field) for field in above)
        # A column may share its name with one of its labels, if the line clearly names the others.
        names_all = words == len(set(above)) == len(above) > 1
        is_worded = 2 * words >= len(above) == len(self.valued) > 0 and not any(map(is_value, above))
        return is_worded and (names_all or not self.has_label(fields))

    def has_label(self, fields: list[str]) -> bool:
        """Whether a line has, in a column of text, a label that other rows have too."""
        texts = [n for n, field in enumerate(fields[: self.width]) if field and n not in self.valued]
        return any(row[n] == fields[n] for n in texts for row in self.rows if row != fields)


def find_shape(lines: list[str], options: TableOptions) -> Shape | None:
    """The split of these sampled lines that finds a table of values, if any does."""
    data = [line for line in lines if line.strip() and not COMMENT.match(line)]
    data = data if any(re.search(r"\d", line) for line in data[1:] or data) else lines
    if options.separator:
        return _shape_under(options.separator, data)
    text = "".join(data).replace("\t", "\t ") + ONE_COLUMN  # runs of tabs may align columns, as spaces do
    shapes = {mark: shape for mark in SEPARATORS if mark in text and (shape := _shape_under(mark, data))}
    most = max((len(shape.rows) for shape in shapes.values()), default=0)
    whole = shapes.pop(ONE_COLUMN, None)
    # `755 449` and `8,686.1` are more likely two numbers than one; only `12,5` is as likely one.
    rivals = [shape for shape in shapes.values() if len(shape.valued) == shape.width]
    if whole and all(len(rival.rows) < len(whole.rows) + _could_be_decimals(rival) for rival in rivals):
        shapes[ONE_COLUMN] = whole
    merits = {mark: _merit(shape, lines, most) for mark, shape in shapes.items()}
    best = max(shapes.values(), key=lambda shape: merits[shape.separator], default=None)
    if best and best.separator == "," and ONE_COLUMN in merits and merits[","][:3] == merits[ONE_COLUMN][:3]:
        has_header = merits[","][2]
        return _one_or_two(shapes[ONE_COLUMN], best, options.decimal or ("point" if has_header else None))
    return best


def _shape_under(separator: str, lines: list[str]) -> Shape | None:
    rows = [fields for line in lines if any(map(is_value, fields := split(line, separator)))]
    values: Counter[int] = Counter()
    for fields in rows:
        values[len(fields)] += sum(map(is_value, fields))
    # By values, so that numbers in the prose above a short table do not outvote it; but a row with a
    # field too many must not win by that field.
    width = max(values, key=lambda width: (values[width] / (width + 1) ** 0.75, -width), default=0)
    rows = [fields for fields in rows if len(fields) == width]
    columns = [[field for field in column if not is_missing(field)] for column in zip(*rows, strict=True)]
    valued = tuple(n for n, fields in enumerate(columns) if 0 < len(fields) <= 2 * sum(map(is_value, fields)))
    return (
        Shape(separator, width, valued, rows) if valued and (width > 1 or separator == ONE_COLUMN) else None
    )


def _could_be_decimals(shape: Shape) -> bool:
    is_whole = all(field.lstrip("-").isdecimal() for row in shape.rows for field in row)
    return is_whole and (shape.separator, shape.width) == (",", 2)


def _merit(shape: Shape, lines: list[str], most_rows: int) -> tuple[bool, bool, bool, bool, int]:
    """What speaks for a separator, weightiest first."""
    separator = shape.separator
    rows = shape.rows[:20]
    is_explicit = separator not in (SPACES, ONE_COLUMN)
    # A wrong separator leaves a number in one field with another, or with the true separator.
    others, most = ('[,;|"]', 0) if separator == SPACES else (r"[\s;|]+", 1)
    words = [field for row in rows for field in row if not is_value(field)]
    joined = sum(sum(map(bool, map(marks_that_fit, re.split(others, word)))) > most for word in words)
    pairs = pairwise(line for line in lines[:100] if separator == ONE_COLUMN or line.strip())
    tops = [line for line, below in pairs if re.search(r"\d", below) and not COMMENT.match(below)]
    tops = [line for line in tops if separator != ONE_COLUMN or not COMMENT.match(line)]
    headings = filter(shape.is_heading, (split(line.lstrip("#% "), separator) for line in tops))
    has_header = any(
        len(names) == shape.width or (is_explicit and names[shape.width :]) for names in headings
    )
    digits = sum(map(str.isdigit, "".join(field for row in rows for field in row if is_value(field))))
    return 2 * len(shape.rows) > most_rows, 2 * joined < len(rows), has_header, is_explicit, digits


def _one_or_two(one: Shape, two: Shape, decimal: Decimal | None) -> Shape:
    """Settle lines such as `12,5`, where no header says whether the comma parts two fields."""
    if decimal == "point" or not _could_be_decimals(two):
        return two
    if decimal or len(one.rows) > len(two.rows) or any(re.match("0[0-9]", right) for _, right in two.rows):
        return one
    if len(two.rows) > 3 and {int(b[0]) - int(a[0]) for a, b in pairwise(two.rows[:20])} == {1}:
        return two  # the first field counts the rows
    raise InputError(
        f"'{one.rows[0][0]}' could be one number or two, and there is no header to tell. "
        "Give --decimal comma for one, or --decimal point for two."
    )
