"""`read_table`, and the table that it returns."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import polars as pl

from prequential_cli.arrays import Ints
from prequential_cli.errors import InputError, suggestion
from prequential_cli.tables.bulk import parse_rows
from prequential_cli.tables.column import Column, Source
from prequential_cli.tables.layout import Layout, find_layout
from prequential_cli.tables.options import Decimal, TableOptions
from prequential_cli.tables.source import read_text
from prequential_cli.tables.spelling import evident_mark
from prequential_cli.words import counted


@dataclass(frozen=True)
class Table:
    """`lines` has each row's line in the file; `remarks` say what was skipped or assumed."""

    path: Path
    columns: list[Column]
    lines: Ints
    options: TableOptions
    remarks: list[str]
    as_text: Callable[[], pl.DataFrame]

    def __len__(self) -> int:
        return len(self.lines)

    @property
    def has_header(self) -> bool:
        return any(column.heading for column in self.columns)

    def written(self, columns: Sequence[Column]) -> dict[str, pl.Series]:
        """These columns by name, in the order of the file and as they were written: 007 stays 007."""
        text = self.as_text() if columns else pl.DataFrame()
        return {column.name: text[:, column.number - 1].alias(column.name) for column in columns}

    def named(self, name: str) -> Column | None:
        """The column of this name; letter case counts only between names that differ in nothing else."""
        for form in (_tidy, lambda text: _tidy(text).casefold()):
            if found := [column for column in self.columns if form(column.name) == form(name)]:
                if len(found) > 1:
                    numbers = " and ".join(str(column.number) for column in found)
                    raise InputError(f"{self.path}: '{name}' could be column {numbers}. Give its number.")
                return found[0]
        return None

    def column(self, wanted: str) -> Column:
        """The column that a user means by a name, or by a number from 1."""
        if column := self.named(wanted):
            return column
        if re.fullmatch(r"[0-9]{1,9}", wanted.strip()):
            if 1 <= int(wanted) <= len(self.columns):
                return self.columns[int(wanted) - 1]
            advice = f"They are numbered from 1 to {len(self.columns)}."
        elif self.has_header:
            advice = suggestion(wanted, (column.name for column in self.columns))
            if self.lines[0] > 2:
                advice += (
                    f" The names were taken from just above line {self.lines[0]}, the first row of numbers."
                )
        else:
            advice = f"It has no header, so give a number from 1 to {len(self.columns)}."
        raise InputError(f"{self.path} has no column '{wanted}'. {advice}")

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
    """Read a text, gzip or Excel file as it is.

    If `open_ended`, the empty lines that end a single column are rows: values that are yet to be predicted.
    """
    options = options or TableOptions()
    text, remarks = read_text(path, options.sheet)
    try:
        layout = find_layout(text, options, open_ended=open_ended)
        decimal = _usual_decimal(layout)
        frame, lines = parse_rows(text, layout, options.decimal or decimal)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    names = [_tidy(name) for name in layout.names] + [""] * frame.width
    while frame.width > 1 and not names[frame.width - 1] and _is_blank(frame[:, -1]).all():
        frame = frame[:, :-1]
    empty = _empty_rows(frame, text, layout, lines)
    if empty.size:
        keep = np.delete(np.arange(frame.height), empty)
        frame, lines = frame[keep], lines[keep]
    if not frame.height:
        raise InputError(f"{path}: found no rows of numbers in it.")
    declared = _declared_codes(text[: layout.start])
    source = Source(path, lines, (*options.missing, *declared), options.decimal, decimal)
    repeated = {name for name, count in Counter(names).items() if name and count > 1}
    headings = [f"{name} ({n})" if name in repeated else name for n, name in enumerate(names, 1)]
    columns = [Column(headings[index], index + 1, fields, source) for index, fields in enumerate(frame)]
    remarks += _remarks(layout, empty.size, declared, options.decimal or decimal)

    @cache
    def as_text() -> pl.DataFrame:
        fields, all_lines = parse_rows(
            text, layout._replace(shape=layout.shape._replace(rows=[["x"] * layout.shape.width])), None
        )
        return fields[np.searchsorted(all_lines, lines)]

    return Table(path, columns, lines, options, remarks, as_text)


def _tidy(name: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", name).split())


def _usual_decimal(layout: Layout) -> Decimal | None:
    shape = layout.shape
    mark = evident_mark(row[column] for row in shape.rows for column in shape.valued)
    # Semicolons are the sign of a country that writes decimal commas, so a point elsewhere settles nothing.
    return None if (mark, shape.separator) == ("point", ";") else mark


def _is_blank(fields: pl.Series) -> pl.Series:
    if fields.dtype == pl.String:
        return (fields.str.strip_chars() == "").fill_null(True)
    return fields.is_null()


def _empty_rows(frame: pl.DataFrame, text: bytes, layout: Layout, lines: Ints) -> Ints:
    """Rows with nothing in them. In a table of one column these are its missing values, and so stay."""
    rows = np.arange(frame.height if frame.width > 1 else 0)
    for fields in frame:
        if rows.size:
            rows = rows[_is_blank(fields if rows.size == frame.height else fields[rows]).to_numpy()]
    if not rows.size:
        return rows
    # A row of NA has been parsed to the same nulls, but it is a row.
    starts = np.append(0, np.flatnonzero(np.frombuffer(text, np.uint8) == ord("\n")) + 1)
    is_empty = re.compile(rb'(?m)[ \t,;|"]*$| *#')
    return rows[[is_empty.match(text, start) is not None for start in starts[lines[rows] - 1].tolist()]]


def _declared_codes(preamble: bytes) -> list[str]:
    """Codes such as -99.99 that the text above the table gives for missing values."""
    lines = [line for line in preamble.decode().split("\n") if "missing" in line.lower()]
    codes = re.findall(r"(?<![\w.])(?:-99+|9999*)(?:\.(?:9+|0+))?(?![.,]?\d)", "\n".join(lines))
    return list(dict.fromkeys(codes))


def _remarks(layout: Layout, empty_rows: int, declared: list[str], decimal: Decimal | None) -> list[str]:
    skipped = {
        f"{counted(layout.lines_above, 'line')} above": layout.lines_above,
        f"{counted(layout.lines_below, 'line')} below": layout.lines_below,
        counted(empty_rows, "empty row"): empty_rows,
    }
    remarks = {
        "no header": not layout.names,
        "decimal commas": decimal == "comma",
        f"skipped {', '.join(filter(skipped.get, skipped))}": any(skipped.values()),
        f"{' and '.join(declared)} taken as missing, as the file says": bool(declared),
    }
    return list(filter(remarks.get, remarks))
