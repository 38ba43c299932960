"""`read_table`, and the table that it returns."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import polars as pl

from prequential_cli.errors import InputError, suggestion
from prequential_cli.tables import delimited, typed
from prequential_cli.tables.column import Column, Source
from prequential_cli.tables.form import Form, find_form
from prequential_cli.tables.options import NO_CODES, Decimal, TableOptions
from prequential_cli.tables.rows import Grid, only_rows
from prequential_cli.tables.shape import ONE_COLUMN, SEPARATORS
from prequential_cli.tables.source import as_utf8, read_bytes
from prequential_cli.tables.spelling import tidy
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
        """The column of this name; letter case counts only between names that differ in nothing else."""
        for form in (str, str.casefold):
            wanted = form(tidy(name))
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
        parts, columns = wanted.split(","), []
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
    data, guessed = read_bytes(path), None
    is_text = not typed.is_typed(data)
    if is_text:
        data, guessed = as_utf8(data, path, options.encoding)
    try:
        if is_text or data.startswith(typed.WORKBOOKS):
            grid, form, decimal, remarks = (_read_text if is_text else _read_sheet)(data, options, open_ended)
            grid, dropped = only_rows(grid, form)
            names, remarks = form.names, remarks + _remarks(form, dropped, options.decimal or decimal)
        else:
            frame = typed.read_frame(data)
            grid, form, decimal = Grid(frame, np.arange(frame.height) + 1, lambda: frame), None, None
            names, remarks = list(map(tidy, frame.columns)), []
        if grid.fields.is_empty():
            raise InputError("found no rows of numbers in it.")
    except (InputError, pl.exceptions.PolarsError) as error:
        raise InputError(f"{path}: {error}") from None
    advice = ""
    if guessed:
        remarks.append(f"read as {guessed} (or give --encoding)")
        advice += f" The file was read as {guessed}; if its names look garbled, give --encoding."
    if form and form.header_line != 1:
        found = f"Line {form.header_line} was taken for the header" if form.names else "No header was found"
        advice += f" {found}; if that is wrong, give --header or --header-line."
    declared = _declared_codes(form.above) if form and NO_CODES not in options.missing else []
    remarks += [f"{' and '.join(declared)} taken as missing, as the file says"] * bool(declared)
    source = Source(path, grid.lines, options, (*options.missing, *declared), decimal, cache(grid.written))
    counts = Counter(names)
    headings = [f"{name} ({n})" if name and counts[name] > 1 else name for n, name in enumerate(names, 1)]
    headings += [""] * grid.fields.width
    columns = [
        Column(headings[n], n + 1, fields, source, None if grid.typed is None else grid.typed[:, n])
        for n, fields in enumerate(grid.fields.rechunk())
    ]
    while columns[1:] and not columns[-1].heading and columns[-1].kind == "empty":
        columns.pop()
    return Table(path, columns, options, remarks, advice)


Parsed = tuple[Grid, Form, Decimal | None, list[str]]


def _read_text(text: bytes, options: TableOptions, open_ended: bool) -> Parsed:
    if options.separator:
        marks = {name: mark for mark, name in SEPARATORS.items()} | {r"\t": "\t"}
        mark = marks.get(options.separator.lower(), options.separator)
        if len(mark.encode()) != 1 or mark in '"\n':
            raise InputError(f"--separator must be one ASCII character, or {', '.join(SEPARATORS.values())}.")
        options = options._replace(separator=mark)
    form = find_form(*delimited.ends(text), options, open_ended=open_ended)
    mark, decimal = form.shape.separator, form.shape.decimal
    remarks = [] if mark == ONE_COLUMN else [f"{SEPARATORS.get(mark, repr(mark))}-separated"]
    return delimited.parse(text, form, options.decimal or decimal), form, decimal, remarks


def _read_sheet(data: bytes, options: TableOptions, open_ended: bool) -> Parsed:
    rows, remarks = typed.read_sheet(data, options.sheet)
    head, tail = typed.ends(rows)
    mark = "\t" if rows and len(rows[0]) > 1 else ONE_COLUMN
    form = find_form(head, tail, options._replace(separator=mark), open_ended=open_ended)
    grid = typed.sheet_grid(rows[len(form.above) : len(rows) - len(form.below)], len(form.above) + 1)
    spelled = [
        [cell if isinstance(cell, str) else "" for cell in row] for row in rows[len(form.above) :][:200]
    ]
    return grid, form, form.shape._replace(rows=spelled).decimal, remarks


def _declared_codes(above: list[str]) -> list[str]:
    """Codes such as -99.99 that the text above the table gives for missing values."""
    text = "\n".join(line for line in above if "missing" in line.lower())
    return list(dict.fromkeys(re.findall(r"(?<![\w.])(?:-99+|9999*)(?:\.(?:9+|0+))?(?![.,]?\d)", text)))


def _remarks(form: Form, dropped: list[str], decimal: Decimal | None) -> list[str]:
    above, below = (
        sum(bool(line.strip(' \t\r,;|"')) for line in lines) for lines in (form.above, form.below)
    )
    counts = {"above": above - bool(form.names), "below": below}
    skipped = [f"{counted(count, 'line')} {where}" for where, count in counts.items() if count] + dropped
    remarks = {
        "no header": not form.names,
        f"header on line {form.header_line}": form.header_line > 1,
        "decimal commas": decimal == "comma",
        f"skipped {', '.join(skipped)}": bool(skipped),
    }
    return list(filter(remarks.get, remarks))
