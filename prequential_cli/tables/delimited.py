"""The second stage of reading text: its rows, made strict CSV and parsed by polars."""

import re
from codecs import BOM_UTF8
from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import polars as pl

from prequential_cli.arrays import Flags, Ints
from prequential_cli.errors import InputError
from prequential_cli.tables.form import BLANKS, Form, find_form
from prequential_cli.tables.header import SAMPLE_LINES
from prequential_cli.tables.options import Decimal, TableOptions
from prequential_cli.tables.rows import MAX_LINES_ABOVE, Grid, check_size, most_rows, only_rows
from prequential_cli.tables.shape import ONE_COLUMN, SEPARATORS, SPACES
from prequential_cli.tables.spelling import is_missing, is_value

MAX_LINE_BYTES = 1 << 20
_SAMPLE_BYTES = 1 << 15
_NEWLINE, _SPACE, _QUOTE = b'\n "'
_WRAPPED = re.compile(r'\ufeff?"((?=.*[,;\t])(?:[^"\n]|"")*+)"\r?')
_LINE = re.compile(r'((?:(?<![^,;|\s\ufeff])"(?:[^"]|"")*+"(?![^,;|\s])|[^\n"]++|")*+)\n')


def read(text: bytes, options: TableOptions, *, open_ended: bool) -> tuple[Form, Grid]:
    """Find the form of a text from its ends, and then parse it."""
    if options.separator:
        marks = {name: mark for mark, name in SEPARATORS.items()} | {r"\t": "\t"}
        mark = marks.get(options.separator.lower(), options.separator)
        if len(mark.encode()) != 1 or mark in '"\r\n':
            raise InputError(f"--separator must be one ASCII character, or {', '.join(SEPARATORS.values())}.")
        options = options._replace(separator=mark)
    head, tail = _ends(text)
    if not options.separator and _are_wrapped(head):
        text = re.sub(rb'(?m)^(?:\xef\xbb\xbf)?"(.*)"(?=\r?$)', rb"\1", text).replace(b'""', b'"')
        head, tail = _ends(text)
    form = find_form(head, tail, options, open_ended=open_ended)
    if (mark := form.shape.separator) != ONE_COLUMN:
        form = form._replace(origin=f"{SEPARATORS.get(mark, repr(mark))}-separated")
    grid = _parse(text, form, options.decimal or form.decimal)
    return form, only_rows(grid, form, keep_totals=options.keep_totals)


def _ends(text: bytes) -> tuple[list[str], list[str]]:
    """The first and the last lines, with any CR or byte-order mark. A quoted field joins those it spans."""
    head = text[: text.find(b"\n", MAX_LINE_BYTES) + 1 or None]
    last = len(text) - len(text[-MAX_LINE_BYTES:]) + len(text[-MAX_LINE_BYTES:].rstrip(BLANKS.encode()))
    tail = text[text.rfind(b"\n", 0, max(last - _SAMPLE_BYTES, 0)) + 1 :]
    first, final = (
        _LINE.findall(part) if '"' in part else part.split("\n")[:-1]
        for part in (head.decode(), tail.decode())
    )
    if len(longest := max(first + final, key=len)) > MAX_LINE_BYTES:
        raise InputError(f"it has a line of more than {MAX_LINE_BYTES >> 20} MiB, which is the limit.")
    check_size(1, max(len(longest.split()), *map(longest.count, ",;\t|")))
    return first[:MAX_LINES_ABOVE], final


def _are_wrapped(lines: list[str]) -> bool:
    """Whether each row is one quoted field, as a spreadsheet saves a table that it opened as one column."""
    rows = [_WRAPPED.fullmatch(line) for line in lines[:SAMPLE_LINES] if line.strip()]
    fields = [row[1] for row in rows if row]
    return len(fields) == len(rows) and 2 * sum(map(is_value, fields)) < len(rows)


def _parse(text: bytes, form: Form, decimal: Decimal | None) -> Grid:
    """Columns of plainly written numbers are floats, and the rest text."""
    shape = form.shape
    separator = form.shape.separator
    start, below = (sum(len(line.encode()) + 1 for line in lines) for lines in (form.above, form.below))
    if len(text) - below <= start:
        raise InputError("found no rows of numbers in it.")
    # The parser skips the lines above where it can, because a slice copies the whole file.
    body = text[: len(text) - below] if start else text[: len(text) - below].removeprefix(BOM_UTF8)
    skipped = text.count(b"\n", 0, start)
    if separator == SPACES:
        body, start = _singly_spaced(body, start)
    if has_quotes := body.find(b'"', start) >= 0:
        body, start = _strictly_quoted(body, start, separator, skipped)
    width = form.width

    def read(floats: dict[str, str], columns: int, chosen: Sequence[int] | None = None) -> pl.DataFrame:
        return pl.read_csv(
            body,
            columns=chosen and list(chosen),
            skip_lines=skipped if start else 0,
            n_rows=most_rows(width) + 1,
            has_header=False,
            separator=separator,
            schema={name: pl.Float64 if name in floats else pl.String for name in map(str, range(columns))},
            null_values=floats or None,
            decimal_comma=bool(floats) and decimal == "comma",
            missing_columns="insert",
            extra_columns="ignore" if columns > width else "raise",
            truncate_ragged_lines=columns > width,
        )

    def written(chosen: Sequence[int]) -> pl.DataFrame:
        return read({}, width + 2, chosen)  # two more, to show what is in a row with too many

    # polars takes a point for a decimal mark even when told of commas, and 1.234 may be a thousand and more.
    is_unsafe = decimal == "comma" and (separator == "," or body.find(b".", start) >= 0)
    try:
        fields = read({} if is_unsafe else _plain_columns(form, decimal), width)
    except pl.exceptions.PolarsError:  # some line is no plain row
        fields = written(range(width + 2))
    check_size(fields.height, width)
    # Only a quoted field can span lines, and only a row that ends in a null can have been short.
    is_plain = fields.width == width and not (has_quotes and _count(body, start, _NEWLINE) != fields.height)
    if is_plain and fields[:, max((0, *shape.valued))].has_nulls():
        is_plain = not has_quotes and _count(body, start, ord(separator)) == fields.height * (width - 1)
    if is_plain:
        return Grid(fields, np.arange(skipped + 1, skipped + 1 + fields.height), written)
    lines, widths = _measure(body, start, separator)
    return Grid(fields, skipped + lines, written, widths=widths)


def _plain_columns(form: Form, decimal: Decimal | None) -> dict[str, str]:
    """The columns that, to judge by the sample, polars can parse as floats, and their word for missing."""
    plain = re.compile(rf"[-+]?[0-9]*[{',' if decimal == 'comma' else '.'}]?[0-9]+\.?([eE][-+]?[0-9]+)?|")
    others = {
        n: [row[n] for row in form.shape.rows if not plain.fullmatch(row[n])] for n in form.shape.valued
    }
    words = {str(n): Counter(fields or ["NA"]) for n, fields in others.items()}
    return {name: min(found) for name, found in words.items() if len(found) == 1 and is_missing(min(found))}


def _in_pieces(work: Callable[[np.ndarray], Any], body: bytes, start: int) -> list[Any]:
    """Work, on every core, on runs of whole lines that are short enough to stay in the processor's cache."""
    stops = {body.find(b"\n", position) + 1 for position in range(start, len(body), 1 << 20)}
    pieces = np.split(np.frombuffer(body, np.uint8), sorted({start, *stops} - {len(body)}))[1:]
    with ThreadPoolExecutor(pl.thread_pool_size()) as pool:
        return list(pool.map(work, pieces))


def _count(body: bytes, start: int, mark: int) -> int:
    return int(sum(_in_pieces(lambda codes: np.count_nonzero(codes == mark), body, start)))


def _singly_spaced(body: bytes, start: int) -> tuple[bytes, int]:
    """The rows with one space for each run of blanks between fields, and where they start."""

    def squeezed(codes: np.ndarray) -> np.ndarray:
        is_end = codes == _NEWLINE
        is_blank = (codes <= _SPACE) & ~is_end
        if (quotes := codes == _QUOTE).any():
            is_blank &= ~np.logical_xor.accumulate(quotes)
        if (is_tab := is_blank & (codes != _SPACE)).any():
            codes = codes + is_tab * (_SPACE - codes)
        codes = without(codes, is_blank & np.roll(is_blank | is_end, 1))
        return without(codes, (codes == _SPACE) & np.roll(codes == _NEWLINE, -1))

    def without(codes: np.ndarray, is_spare: Flags) -> np.ndarray:
        return pl.Series(codes).filter(pl.Series(~is_spare)).to_numpy() if is_spare.any() else codes

    pieces = _in_pieces(squeezed, body, start)
    is_changed = sum(map(len, pieces)) < len(body) - start or body.find(b"\t", start) >= 0
    return (b"".join(piece.data for piece in pieces), 0) if is_changed else (body, start)


def _strictly_quoted(body: bytes, start: int, separator: str, skipped: int) -> tuple[bytes, int]:
    """The rows with no padding round quoted fields, and with any other field that holds a quote quoted."""

    def neighbours(codes: np.ndarray) -> np.ndarray:
        quotes = np.flatnonzero(codes == _QUOTE)
        return np.array([codes.take(quotes - 1), codes.take(quotes + 1)])

    before, after = np.hstack(_in_pieces(neighbours, body, start))
    outside = np.append(before[::2], after[1::2]).tobytes()
    if len(before) % 2 == 0 and not outside.translate(None, b'\r\n"' + separator.encode()):
        return body, start

    def quoted(match: re.Match[bytes]) -> bytes:
        if match[2] and match[2].lstrip().startswith(b'"') and match[2].count(b'"') % 2:
            line = skipped + match.string.count(b"\n", 0, match.start()) + 1
            raise InputError(f"line {line} has a quote that is never closed.")
        return match[1] or b'"%b"' % match[2].replace(b'"', b'""')

    field = r'(?<![^@\n])(?: *("(?:[^"]++|"")*+") *(?=[@\r\n])|([^@\n"]*+"[^@\r\n]*))'
    return re.sub(field.replace("@", re.escape(separator)).encode(), quoted, body[start:]), 0


def _measure(body: bytes, start: int, separator: str) -> tuple[Ints, Ints]:
    """Each row's first line, from 1, and its count of fields: polars pads short rows in silence."""
    others = bytes(set(range(256)) - {_NEWLINE, _QUOTE, ord(separator)})
    marks = np.frombuffer(body.translate(None, others), np.uint8)[len(body[:start].translate(None, others)) :]
    is_bare = ~np.logical_xor.accumulate(marks == _QUOTE) & (marks != _QUOTE)
    lines = np.flatnonzero(is_bare[marks == _NEWLINE]) + 2
    return np.append(1, lines[:-1]), np.diff(np.flatnonzero(marks[is_bare] == _NEWLINE), prepend=-1)
