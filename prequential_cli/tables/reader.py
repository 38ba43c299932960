"""`read_table`, and the table that it returns."""

import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from prequential_cli.errors import InputError, suggestion
from prequential_cli.tables import delimited, typed
from prequential_cli.tables.column import Column, Source
from prequential_cli.tables.options import NO_CODES, TableOptions
from prequential_cli.tables.source import as_utf8, read_bytes
from prequential_cli.tables.spelling import folded, plain, tidy
from prequential_cli.words import counted


@dataclass(frozen=True)
class Table:
    """`remarks` say what was skipped or guessed, and `advice` which of that may hide a column's name."""

    path: Path
    columns: list[Column]
    options: TableOptions
    remarks: list[str]
    advice: str

    def __len__(self) -> int:
        return len(self.columns[0].fields)

    @property
    def has_header(self) -> bool:
        return any(column.heading for column in self.columns)

    def named(self, name: str) -> Column | None:
        """The column of this name. Letter case, or ² for 2, counts only between names otherwise alike."""
        for form in (tidy, plain, folded):
            wanted = form(name)
            if len(found := [column for column in self.columns if form(column.name) == wanted]) > 1:
                numbers = " and ".join(str(column.number) for column in found)
                raise InputError(f"{self.path}: '{name}' could be column {numbers}. Give its number.")
            if found:
                return found[0]
        return None

    def column(self, wanted: str) -> Column:
        """The column that a user means by a name, or by a number from 1."""
        is_number = re.fullmatch(r"[0-9]{1,9}", wanted.strip())
        if column := self.named(wanted):
            return column
        if is_number and 1 <= int(wanted) <= len(self.columns):
            return self.columns[int(wanted) - 1]
        advice = f"They are numbered from 1 to {len(self.columns)}."
        if self.has_header and not is_number:
            advice = suggestion(wanted, (column.name for column in self.columns))
        raise InputError(f"{self.path} has no column '{wanted}'. {advice}{self.advice}")

    def listed(self, wanted: str) -> list[Column]:
        """The columns in a comma-separated list, whose names may themselves hold commas."""
        parts = wanted.split(",")
        columns = []
        most = 1 + max(column.name.count(",") for column in self.columns)
        while parts:
            lengths = range(min(most, len(parts)), 1, -1)
            length = next((length for length in lengths if self.named(",".join(parts[:length]))), 1)
            if (name := ",".join(parts[:length])).strip():
                columns.append(self.column(name))
            parts = parts[length:]
        return columns


def read_table(path: Path, options: TableOptions | None = None, *, open_ended: bool = False) -> Table:
    """Read a text file, a workbook, or a Parquet, Arrow or MATLAB file, packed or not.

    If `open_ended`, the empty lines that end a single column are rows: values that are yet to be predicted.
    """
    options = options or TableOptions()
    data = read_bytes(path)
    encoding = None
    if is_text := not typed.is_typed(data):
        data, encoding = as_utf8(data, path, options.encoding)
    try:
        read = delimited.read if is_text else typed.read
        form, grid = read(data, options, open_ended=open_ended)
        if grid.fields.is_empty():
            raise InputError("found no rows of numbers in it.")
    except (InputError, pl.exceptions.PolarsError) as error:
        raise InputError(f"{path}: {error}") from None
    codes = [] if NO_CODES in options.missing else form.codes
    around = [f"{counted(count, 'line')} {where}" for where, count in form.skipped.items() if count]
    header = f"header on line {form.header_line}" if form.names else "no header"
    remarks = {
        form.origin: bool(form.origin),
        header: form.header_line != 1,
        "decimal commas": (options.decimal or form.decimal) == "comma",
        f"skipped {', '.join([*around, *grid.skipped])}": bool(around or grid.skipped),
        f"{' and '.join(codes)} taken as missing, as the file says": bool(codes),
        f"read as {encoding} (or give --encoding)": bool(encoding),
    }
    advice = ""
    if remarks[header]:
        advice += f" The reader found {'the ' * bool(form.names)}{header}; see --header and --header-line."
    if is_text and form.width == 1:
        advice += " If it has more columns than one, give --separator."
    if encoding:
        advice += f" The file was read as {encoding}; if its names look garbled, give --encoding."
    source = Source(
        path, grid, options, (*options.missing, *codes), form.decimal, form.shape.has_doubtful_points
    )
    return Table(path, _columns(form.names, source), options, list(filter(remarks.get, remarks)), advice)


def _columns(names: list[str], source: Source) -> list[Column]:
    counts = Counter(names)
    names = [f"{name} ({n})" if name and counts[name] > 1 else name for n, name in enumerate(names, 1)]
    names += [""] * source.grid.fields.width
    columns = [Column(names[n], n + 1, fields, source) for n, fields in enumerate(source.grid.fields)]
    while len(columns) > 1 and not columns[-1].heading and columns[-1].kind == "empty":
        columns.pop()
    return columns
