"""`read_table`, and the table that it returns."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from prequential_cli.errors import InputError, suggestion
from prequential_cli.tables import delimited, typed
from prequential_cli.tables.column import Column, Source
from prequential_cli.tables.form import Form, find_form
from prequential_cli.tables.header import SAMPLE_LINES
from prequential_cli.tables.options import NO_CODES, Decimal, TableOptions
from prequential_cli.tables.rows import Grid, only_rows
from prequential_cli.tables.shape import ONE_COLUMN, SEPARATORS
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

    def written(self, columns: Sequence[Column]) -> dict[str, pl.Series]:
        """These columns by name, in the order of the file and as they were written: 007 stays 007."""
        return {column.name: column.written.alias(column.name) for column in columns}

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
        if is_text:
            parsed = _read_text(data, options, open_ended=open_ended)
        elif data.startswith(typed.WORKBOOKS):
            parsed = _read_sheet(data, options, open_ended=open_ended)
        else:
            frame = typed.read_frame(data)
            grid = Grid(frame, np.arange(frame.height) + 1, lambda columns: frame[:, columns])
            parsed = _Parsed(grid, list(map(tidy, frame.columns)), [])
        if parsed.grid.fields.is_empty():
            raise InputError("found no rows of numbers in it.")
    except (InputError, pl.exceptions.PolarsError) as error:
        raise InputError(f"{path}: {error}") from None
    remarks = parsed.remarks
    advice = parsed.advice
    if encoding:
        remarks.append(f"read as {encoding} (or give --encoding)")
        advice += f" The file was read as {encoding}; if its names look garbled, give --encoding."
    return Table(path, _columns(parsed, path, options), options, remarks, advice)


class _Parsed(NamedTuple):
    grid: Grid
    names: list[str]
    remarks: list[str]
    advice: str = ""
    decimal: Decimal | None = None
    codes: Sequence[str] = ()


def _read_text(text: bytes, options: TableOptions, *, open_ended: bool) -> _Parsed:
    if options.separator:
        marks = {name: mark for mark, name in SEPARATORS.items()} | {r"\t": "\t"}
        mark = marks.get(options.separator.lower(), options.separator)
        if len(mark.encode()) != 1 or mark in '"\r\n':
            raise InputError(f"--separator must be one ASCII character, or {', '.join(SEPARATORS.values())}.")
        options = options._replace(separator=mark)
    form = find_form(*delimited.ends(text), options, open_ended=open_ended)
    mark = form.shape.separator
    decimal = form.shape.decimal
    remarks = [] if mark == ONE_COLUMN else [f"{SEPARATORS.get(mark, repr(mark))}-separated"]
    return _accounted(
        delimited.parse(text, form, options.decimal or decimal), form, decimal, remarks, options
    )


def _read_sheet(data: bytes, options: TableOptions, *, open_ended: bool) -> _Parsed:
    rows, remarks = typed.read_sheet(data, options.sheet)
    mark = "\t" if rows and len(rows[0]) > 1 else ONE_COLUMN
    form = find_form(*typed.ends(rows), options._replace(separator=mark), open_ended=open_ended)
    rows = rows[len(form.above) : len(rows) - len(form.below)]
    # Only cells of text show how numbers are spelled.
    spelled = [[cell if isinstance(cell, str) else "" for cell in row] for row in rows[:SAMPLE_LINES]]
    decimal = form.shape._replace(rows=spelled).decimal
    return _accounted(typed.sheet_grid(rows, len(form.above) + 1), form, decimal, remarks, options)


def _accounted(
    grid: Grid, form: Form, decimal: Decimal | None, remarks: list[str], options: TableOptions
) -> _Parsed:
    """The rows alone, with a remark on each guess and on all that was skipped."""
    grid, dropped = only_rows(grid, form)
    above, below = (sum(bool(line.strip(' \t\r,;|"')) for line in part) for part in (form.above, form.below))
    counts = {"above": above - bool(form.names), "below": below}
    skipped = [f"{counted(count, 'line')} {where}" for where, count in counts.items() if count] + dropped
    header = f"header on line {form.header_line}" if form.names else "no header"
    codes = [] if NO_CODES in options.missing else _declared_codes(form.above)
    said = {
        header: form.header_line != 1,
        "decimal commas": (options.decimal or decimal) == "comma",
        f"skipped {', '.join(skipped)}": bool(skipped),
        f"{' and '.join(codes)} taken as missing, as the file says": bool(codes),
    }
    advice = (
        f" The reader found {'the ' * bool(form.names)}{header}; see --header and --header-line."
        if said[header]
        else ""
    )
    return _Parsed(grid, form.names, [*remarks, *filter(said.get, said)], advice, decimal, codes)


def _columns(parsed: _Parsed, path: Path, options: TableOptions) -> list[Column]:
    grid = parsed.grid
    counts = Counter(parsed.names)
    missing = (*options.missing, *parsed.codes)
    source = Source(path, grid.lines, options, missing, parsed.decimal, grid.written)
    names = [f"{name} ({n})" if name and counts[name] > 1 else name for n, name in enumerate(parsed.names, 1)]
    names += [""] * grid.fields.width
    columns = [
        Column(names[n], n + 1, fields, source, None if grid.typed is None else grid.typed[:, n])
        for n, fields in enumerate(grid.fields)
    ]
    while len(columns) > 1 and not columns[-1].heading and columns[-1].kind == "empty":
        columns.pop()
    return columns


def _declared_codes(above: list[str]) -> list[str]:
    """Codes such as -99.99 that the text above the table gives for missing values."""
    text = "\n".join(line for line in above if "missing" in line.lower())
    return list(dict.fromkeys(re.findall(r"(?<![\w.])(?:-99+|9999*)(?:\.(?:9+|0+))?(?![.,]?\d)", text)))
