"""Sources whose values have types: workbooks, Parquet, Arrow and MATLAB. They are never parsed from text."""

import io
import re
import zipfile
from collections import Counter
from datetime import date, datetime, time, timedelta
from enum import IntEnum
from functools import reduce
from typing import Any

import numpy as np
import polars as pl

from prequential_cli.errors import InputError, suggestion
from prequential_cli.tables.form import Form, find_form
from prequential_cli.tables.header import SAMPLE_LINES, wanted_names
from prequential_cli.tables.options import TableOptions
from prequential_cli.tables.rows import MAX_LINES_ABOVE, Grid, check_size, only_rows
from prequential_cli.tables.shape import ONE_COLUMN, Shape
from prequential_cli.tables.spelling import folded, is_value, tidy

_Place = tuple[int, int]  # a row and a column
MAX_SHEET_CELLS = 50_000_000
_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_FRAMES = (b"PAR1\x15", b"ARROW1\0", b"MATLAB 5.0 MAT")
_UNREAD = {
    rb"<stata_dta>|[\x69-\x73][\x01\x02]\x01\x00": "a Stata",
    rb"\$FL[23]": "an SPSS",
    rb"\0{12}\xc2\xea\x81|HEADER RECORD\*": "a SAS",
    rb"RD[XA]\d\n|X\n\0\0\0": "an R",
    rb"MATLAB 7\.3|\x89HDF": "an HDF5 or MATLAB 7.3",
    rb"SQLite format": "an SQLite",
    rb"\x93NUMPY": "a NumPy",
    rb"%PDF": "a PDF",
    rb"(?s).{257}ustar[\0 ]": "a tar",
}


def is_typed(data: bytes) -> bool:
    return data.startswith((*_WORKBOOKS, *_FRAMES)) or any(re.match(signature, data) for signature in _UNREAD)


def read(data: bytes, options: TableOptions, *, open_ended: bool) -> tuple[Form, Grid]:
    for signature, name in _UNREAD.items():
        if re.match(signature, data):
            raise InputError(f"this is {name} file, which cannot be read. Save it as CSV or Parquet.")
    if data.startswith(_WORKBOOKS):
        return _sheet_table(*_read_sheet(data, options), options, open_ended=open_ended)
    if data.startswith(b"MATLAB"):
        frame = _read_matlab(data)
    else:
        scan = pl.scan_parquet(data) if data.startswith(b"PAR1") else pl.scan_ipc(data)
        schema = scan.collect_schema()
        check_size(scan.select(pl.len()).collect().item(), len(schema))
        # A type of another library's own, such as a period of pandas, counts as what it is stored as.
        foreign = [n for n, dtype in enumerate(schema.dtypes()) if hasattr(dtype, "ext_storage")]
        scan = scan.with_columns(pl.nth(n).ext.storage() for n in foreign)
        frame = scan.select(~pl.selectors.nested() & ~pl.selectors.binary()).collect()
    form = Form(Shape(ONE_COLUMN, frame.width, (), []), list(map(tidy, frame.columns)))
    return form, Grid(frame, np.arange(frame.height) + 1, lambda columns: frame[:, columns])


def _read_matlab(data: bytes) -> pl.DataFrame:
    """The vectors and matrices, in structs too, that have the greatest length. Matrices give x_1, x_2, …"""
    from scipy.io import loadmat, whosmat

    try:
        check_size(sum(int(np.prod(shape)) for _, shape, _ in whosmat(io.BytesIO(data))) // 10, 10)
        variables = loadmat(io.BytesIO(data), simplify_cells=True)
    except Exception as error:  # scipy's reader fails in many ways
        raise InputError(f"cannot read this MATLAB file: {error}") from None
    columns: dict[str, np.ndarray] = {}
    for outer, held in variables.items():
        for name, value in (held if isinstance(held, dict) else {outer: held}).items():
            if isinstance(value, np.ndarray) and value.ndim in (1, 2) and value.dtype.kind in "biufUO":
                name = f"{outer}.{name}" if name in columns else name
                rows = value.T if len(value) >= value.shape[-1] else value
                columns |= (
                    {f"{name}_{n}": row for n, row in enumerate(rows, 1)} if rows.ndim > 1 else {name: rows}
                )
    length = max(map(len, columns.values()), default=0)
    kept = {name: values for name, values in columns.items() if len(values) == length}
    return pl.DataFrame({name: v.astype(str if v.dtype.kind in "UO" else float) for name, v in kept.items()})


def _read_sheet(data: bytes, options: TableOptions) -> tuple[list[list[Any]], str]:
    """The sheet that was asked for; or else the first with numbers and a wanted name. And a remark."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    try:
        is_ods = False  # for which calamine gives no merged cells
        if data.startswith(b"PK"):
            _check_span(archive := zipfile.ZipFile(io.BytesIO(data)))
            is_ods = "content.xml" in archive.namelist()
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        sheets = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
        names = [sheet.name for sheet in sheets]
        tried = [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible]
        if wanted := options.sheet:
            known = {str(n): name for n, name in enumerate(names, 1)} | {folded(name): name for name in names}
            if folded(wanted) not in known:
                raise InputError(f"it has no sheet '{wanted}'. {suggestion(wanted, names)}")
            tried = [known[folded(wanted)]]
        found: tuple[list[list[Any]], str] = [], ""
        best = _Promise.NOTHING
        for name in tried:
            sheet = book.get_sheet_by_name(name, load_merged_cells=not is_ods)
            rows: list[Any] = list(sheet.iter_rows(preserve_errors=True)) if sheet.start else []
            if sheet.start and not is_ods:
                _fill_merged(rows, sheet.merged_cell_ranges, sheet.start[1])
            if (promise := _promise(rows, wanted_names(options))) > best:
                found = rows, f"sheet '{name}'" * (len(names) > 1)
                best = promise
            if best == _Promise.NAMES:
                break
        return found
    except (CalamineError, zipfile.BadZipFile, EOFError, RuntimeError):
        raise InputError("it cannot be read as a workbook: it is damaged, or locked by a password.") from None


def _fill_merged(rows: list[list[Any]], ranges: list[tuple[_Place, _Place]], first_column: int) -> None:
    """A cell that is merged down several rows, as a group's label is, holds its value in each."""
    for (top, left), (bottom, _) in ranges:
        column = left - first_column
        for row in rows[top + 1 : bottom + 1] if 0 <= column < len(rows[0]) else []:
            if any(cell != "" for cell in row):
                row[column] = rows[top][column]


class _Promise(IntEnum):
    """What a sheet holds, at best."""

    NOTHING = 0
    WORDS = 1
    NUMBERS = 2
    NAMES = 3


def _promise(rows: list[list[Any]], wanted: set[str]) -> _Promise:
    if not any(is_value(_shown(cell)) for row in rows for cell in row):
        return _Promise.WORDS if rows else _Promise.NOTHING
    cells = (folded(_shown(cell)) for row in rows[:SAMPLE_LINES] for cell in row)
    return _Promise.NAMES if not wanted or not wanted.isdisjoint(cells) else _Promise.NUMBERS


def _check_span(archive: zipfile.ZipFile) -> None:
    """Refuse a workbook whose few cells span a huge grid."""
    for content in map(archive.read, archive.namelist()):
        if letters := set(re.findall(rb' r="([A-Z]{2,3})\d', content)):
            width = max(reduce(lambda total, letter: 26 * total + letter - 64, name, 0) for name in letters)
            if width * max(map(int, re.findall(rb' r="[A-Z]{0,3}(\d{1,9})', content))) > MAX_SHEET_CELLS:
                raise InputError(f"a sheet spans more than the limit of {MAX_SHEET_CELLS:,} cells.")


def _shown(cell: Any) -> str:
    """A cell as text on one line: for finding the form, for labels and for messages."""
    if isinstance(cell, float):
        return repr(cell).removesuffix(".0")
    return " ".join(str(getattr(cell, "value", cell)).split())


def _sheet_table(
    rows: list[list[Any]], origin: str, options: TableOptions, *, open_ended: bool
) -> tuple[Form, Grid]:
    """The form is found from the rows as they are shown, between tabs."""
    filled = next((n for n in reversed(range(len(rows))) if any(cell != "" for cell in rows[n])), 0)
    ends = rows[:MAX_LINES_ABOVE], rows[max(filled - SAMPLE_LINES, 0) :]
    head, tail = (["\t".join(map(_shown, row)) for row in end] for end in ends)
    separator = "\t" if rows and len(rows[0]) > 1 else ONE_COLUMN
    form = find_form(head, tail, options._replace(separator=separator), open_ended=open_ended)
    rows = rows[len(form.above) : len(rows) - len(form.below)]
    # Only cells of text show how numbers are spelled.
    spelled = [[cell if isinstance(cell, str) else "" for cell in row] for row in rows[:SAMPLE_LINES]]
    form = form._replace(decimal=form.shape._replace(rows=spelled).decimal, origin=origin)
    return form, only_rows(_sheet_grid(rows, len(form.above) + 1), form, keep_totals=options.keep_totals)


def _sheet_grid(rows: list[list[Any]], first_line: int) -> Grid:
    """In each column, the cells of its commonest type keep their values."""
    if not rows:
        raise InputError("found no rows of numbers in it.")
    columns = list(zip(*rows, strict=True))
    text = pl.DataFrame(
        [pl.Series([_shown(cell) or None for cell in cells], dtype=pl.String) for cells in columns]
    )
    typed = []
    for values in ([_value(cell) for cell in cells] for cells in columns):
        counts = Counter(type(value) for value in values if value is not None)
        commonest = max(counts, key=counts.__getitem__, default=float)
        typed.append(pl.Series([value if type(value) is commonest else None for value in values]))
    lines = first_line + np.arange(len(rows))
    return Grid(text, lines, lambda columns: text[:, columns], pl.DataFrame(typed))


def _value(cell: Any) -> float | datetime | timedelta | None:
    if type(cell) is date:
        return datetime.combine(cell, time())
    if type(cell) is time:
        return datetime.combine(date.min, cell) - datetime.min
    return float(cell) if type(cell) is int else cell if type(cell) in (float, datetime, timedelta) else None
