"""A sheet of an Excel or OpenDocument workbook as tab-separated text, so that one rule reads every table."""

import csv
import io
import re
import zipfile
import zlib
from functools import reduce
from pathlib import Path
from typing import Any

from python_calamine import CalamineError, CalamineWorkbook, CellError, SheetTypeEnum

from prequential_cli.errors import InputError, suggestion
from prequential_cli.tables.source import too_large, unpacked_limit

MAX_SHEET_CELLS = 50_000_000


def read_sheet(data: bytes, path: Path, wanted: str | None) -> tuple[bytes, list[str]]:
    """The sheet of that name or number, or else the first that holds a number."""
    limit = unpacked_limit(len(data))
    try:
        if zipfile.is_zipfile(io.BytesIO(data)):
            _check_size(zipfile.ZipFile(io.BytesIO(data)), limit, path)
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        names = [sheet.name for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
        labels_only = b""
        for name in [_find_sheet(wanted, names, path)] if wanted else names:
            text = _as_text(book.get_sheet_by_name(name, load_merged_cells=False), limit, path)
            if re.search(rb"(?m)(^|\t)-?[\d.,]+(\t|$)", text):
                return text, [f"sheet '{name}'"] if len(names) > 1 else []
            labels_only = labels_only or text
        return labels_only, []
    except (CalamineError, zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, RuntimeError):
        raise InputError(
            f"{path} cannot be read as a workbook: it is damaged, locked by a password, "
            "or another kind of archive."
        ) from None


def _check_size(archive: zipfile.ZipFile, limit: int, path: Path) -> None:
    """Refuse a workbook that is huge unpacked, or whose few cells span a huge grid."""
    if sum(member.file_size for member in archive.infolist()) > limit:
        raise too_large(path)
    for member in archive.infolist():
        with archive.open(member) as file:
            content = file.read(member.file_size + 1)  # also checks the size that the archive declares
        far_columns = set(re.findall(rb' r="([A-Z]{2,3})\d', content))
        if far_columns:
            width = max(reduce(lambda sum_, letter: 26 * sum_ + letter - 64, name, 0) for name in far_columns)
            height = max(map(int, re.findall(rb' r="[A-Z]{0,3}(\d{1,9})"', content)), default=0)
            if width * height > MAX_SHEET_CELLS:
                raise InputError(
                    f"{path} has a sheet that spans {height:,} rows and {width:,} columns; the limit is "
                    f"{MAX_SHEET_CELLS:,} cells. Delete the cells outside the table, or save it as CSV."
                )


def _find_sheet(wanted: str, names: list[str], path: Path) -> str:
    for number, name in [*((None, name) for name in names), *enumerate(names, 1)]:
        if wanted.strip().casefold() == str(number or name).strip().casefold():
            return name
    raise InputError(f"{path} has no sheet '{wanted}'. {suggestion(wanted, names)}")


def _as_text(sheet: Any, limit: int, path: Path) -> bytes:
    if sheet.start is None:
        return b""
    text = io.StringIO()
    writer = csv.writer(text, delimiter="\t", lineterminator="\n")
    for row in sheet.iter_rows(preserve_errors=True):
        writer.writerow([cell if type(cell) is float else _cell_text(cell) for cell in row])
        if text.tell() > limit:
            raise too_large(path)
    return text.getvalue().encode()


def _cell_text(cell: object) -> str:
    """On one line, so that line numbers in messages are the sheet's row numbers."""
    return " ".join((cell.value if isinstance(cell, CellError) else str(cell)).split())
