"""What a parser gives, and which of its lines are rows."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple

import numpy as np
import polars as pl

from prequential_cli.arrays import Ints
from prequential_cli.errors import InputError
from prequential_cli.tables.form import Form
from prequential_cli.tables.shape import split
from prequential_cli.tables.spelling import is_missing, is_value, tidy
from prequential_cli.words import counted

MAX_LINES_ABOVE = 10_000
MAX_ROWS = 50_000_000
MAX_COLUMNS = 20_000
MAX_CELLS = 500_000_000

# A "title" is a row with only a label, unless a header follows it.
LineKind = Literal["row", "empty row", "comment", "repeated heading", "header", "title", "ragged"]


class Grid(NamedTuple):
    """`fields` are text, unless a whole column has a type. `typed` has the typed cells among such text."""

    fields: pl.DataFrame
    lines: Ints
    written: Callable[[Sequence[int]], pl.DataFrame]  # some columns, as the file has them
    typed: pl.DataFrame | None = None
    widths: Ints | None = None  # each line's count of fields, unless all are known to be right


def check_size(rows: int, columns: int) -> None:
    if rows > MAX_ROWS or columns > MAX_COLUMNS or rows * columns > MAX_CELLS:
        limits = f"{MAX_ROWS:,} rows, {MAX_COLUMNS:,} columns and {MAX_CELLS:,} fields"
        raise InputError(f"it has {rows:,} rows and {columns:,} columns; the limits are {limits}.")


def only_rows(grid: Grid, form: Form) -> tuple[Grid, list[str]]:
    """The grid less its empty lines, comments and repeats of the header, and a count of each in words."""
    above = {tuple(filter(None, split(line.strip("\r\ufeff"), form.shape.separator))) for line in form.above}
    odd = _odd_lines(grid, form)
    widths = np.full(len(grid.lines), form.width) if grid.widths is None else grid.widths
    written = grid.written(range(grid.fields.width))[odd].iter_rows() if odd.size else []
    kinds = {
        row: _kind([tidy(cell or "") for cell in cells[: widths[row]]], form, above)
        for row, cells in zip(odd.tolist(), written, strict=True)
    }
    for row, kind in kinds.items():
        heads_table = {kinds.get(row + 1), kinds.get(row + 2)} & {"header", "repeated heading"}
        if kind == "header" or (heads_table and kind in ("title", "ragged")):
            advice = "Save each table as a file of its own, or choose the last with --header-line."
            raise InputError(f"a second table starts on line {grid.lines[row]}. {advice}")
        if kind == "ragged":
            count = int(widths[row])
            fault = f"{form.width + 1} is one too many" if count > form.width else f"{count + 1} is lacking"
            size = f"{counted(count, 'field')} where the other rows have {form.shape.width}"
            raise InputError(f"line {grid.lines[row]} has {size}: column {fault}.")
    dropped = {row: kind for row, kind in kinds.items() if kind not in ("row", "title")}
    kept = np.delete(np.arange(len(grid.lines)), list(dropped)) if dropped else slice(None)
    typed = None if grid.typed is None else grid.typed[kept]
    fields = grid.fields[kept][:, : form.width]
    rows = Grid(fields, grid.lines[kept], lambda columns: grid.written(columns)[kept], typed)
    return rows, [counted(count, kind) for kind, count in Counter(dropped.values()).items()]


def _kind(fields: list[str], form: Form, above: set[tuple[str, ...]]) -> LineKind:
    shape = form.shape
    filled = tuple(filter(None, fields))
    if not filled:
        return "empty row" if form.width > 1 else "row"
    if shape.is_comment(fields):
        return "comment"
    if filled in above:
        return "repeated heading"
    is_worded = not any(is_value(field) or is_missing(field) for field in filled)
    if is_worded and len(set(filled)) > 1 and len(shape.valued) > 1 and not shape.has_label(fields):
        return "header"
    if len(fields) <= max(shape.valued, default=0) or any(fields[form.width :]):
        return "ragged"
    return "title" if is_worded and len(filled) == 1 < form.width else "row"


def _odd_lines(grid: Grid, form: Form) -> Ints:
    """The few lines that need a closer look: those with no value, an odd width or an odd beginning."""
    is_odd = np.ones(len(grid.lines), bool)
    for column in form.shape.valued or range(form.width):
        if is_odd.any():
            fields = grid.fields[:, column]
            is_filled = fields.str.contains(r"^\W*\d") if fields.dtype == pl.String else fields.is_not_null()
            is_odd &= ~is_filled.fill_null(False).to_numpy()
    if (first := grid.fields[:, 0]).dtype == pl.String:
        is_marked = first.str.contains(r"^\s*[#%/`]") | (first == [*form.names, "\n"][0])
        is_odd |= is_marked.fill_null(False).to_numpy()
    if grid.widths is not None:
        is_odd |= grid.widths <= max(form.shape.valued, default=0)
    for extra in grid.fields[:, form.width :]:
        is_odd |= extra.is_not_null().to_numpy()
    return np.flatnonzero(is_odd)
