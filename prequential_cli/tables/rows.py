"""What a parser gives, and which of its lines are rows."""

from collections import Counter
from collections.abc import Callable, Collection, Sequence
from typing import Literal, NamedTuple

import numpy as np
import polars as pl

from prequential_cli.arrays import Ints
from prequential_cli.errors import InputError
from prequential_cli.tables.form import Form
from prequential_cli.tables.shape import split
from prequential_cli.tables.spelling import is_missing, is_value, tidy
from prequential_cli.tables.summaries import summary_rows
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
    skipped: Sequence[str] = ()  # how many lines of each kind were taken out


def most_rows(columns: int) -> int:
    return min(MAX_ROWS, MAX_CELLS // max(columns, 1))


def check_size(rows: int, columns: int) -> None:
    if rows > most_rows(columns) or columns > MAX_COLUMNS:
        limits = f"{MAX_ROWS:,} rows, {MAX_COLUMNS:,} columns and {MAX_CELLS:,} fields"
        raise InputError(f"it has {columns:,} columns and {rows:,} rows or more; the limits are {limits}.")


def only_rows(grid: Grid, form: Form, *, keep_totals: bool) -> Grid:
    """The grid less its empty lines, comments, repeats of the header and summaries."""
    above = {tuple(filter(None, split(line.strip("\r\ufeff"), form.shape.separator))) for line in form.above}
    odd = _odd_lines(grid, form)
    widths = np.broadcast_to(form.width, len(grid.lines)) if grid.widths is None else grid.widths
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
    rows = _without(grid, dropped, form.width)
    summaries = [] if keep_totals else summary_rows(rows.fields, form)
    skipped = [counted(count, kind) for kind, count in Counter(dropped.values()).items()]
    if totals := form.totals + len(summaries):
        skipped.append(f"{counted(totals, 'summary row')} (or give --keep-totals)")
    return _without(rows, summaries, form.width)._replace(skipped=skipped)


def _without(grid: Grid, dropped: Collection[int], width: int) -> Grid:
    kept = np.delete(np.arange(len(grid.lines)), list(dropped)) if dropped else slice(None)
    typed = None if grid.typed is None else grid.typed[kept]
    fields = grid.fields[kept][:, :width]
    return Grid(fields, grid.lines[kept], lambda columns: grid.written(columns)[kept], typed)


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
    columns = [pl.nth(n) for n in range(grid.fields.width)]
    is_text = [dtype == pl.String for dtype in grid.fields.dtypes]
    valued = form.shape.valued or range(form.width)
    signs = [pl.lit(False), *(extra.is_not_null() for extra in columns[form.width :])]
    if all(is_text[n] or grid.fields[:, n].has_nulls() for n in valued):
        filled = [
            columns[n].str.contains(r"^\W*\d") if is_text[n] else columns[n].is_not_null() for n in valued
        ]
        signs.append(~pl.any_horizontal(filled).fill_null(False))
    if is_text[0]:
        signs += [columns[0].str.contains(r"^\s*[#%/`]"), columns[0] == [*form.names, "\n"][0]]
    is_odd = grid.fields.lazy().select(pl.any_horizontal(signs).fill_null(False)).collect()[:, 0].to_numpy()
    if grid.widths is not None:
        is_odd = is_odd | (grid.widths <= max(form.shape.valued, default=0))
    return np.flatnonzero(is_odd)
