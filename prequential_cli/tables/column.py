"""One column of a table. It is converted only when asked, so that a fault in an unused one is harmless."""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np
import polars as pl

from prequential_cli.arrays import Flags, Floats
from prequential_cli.errors import InputError
from prequential_cli.tables.digits import DATE_NAME, are_dates, may_be_date, spelled_out
from prequential_cli.tables.options import NO_CODES, DateOrder, Decimal, TableOptions
from prequential_cli.tables.rows import Grid
from prequential_cli.tables.spelling import INVISIBLE, MISSING, NUMBER, NUMBER_TRIMMINGS
from prequential_cli.tables.times import Times, are_swapped, read_times
from prequential_cli.words import shortened

Kind = Literal["number", "date", "clock", "text", "empty"]
_KIND_SAMPLE = 200


class Source(NamedTuple):
    """What a table's columns share. `missing` has the user's codes and the file's; `decimal` is its habit."""

    path: Path
    grid: Grid
    options: TableOptions
    missing: tuple[str, ...]
    decimal: Decimal | None
    has_doubtful_points: bool


@dataclass(frozen=True, eq=False)
class Column:
    """`heading` is empty if there is none; `number` counts from 1."""

    heading: str
    number: int
    fields: pl.Series
    source: Source

    @property
    def name(self) -> str:
        return self.heading or f"column {self.number}"

    @cached_property
    def written(self) -> pl.Series:
        """The fields as the file has them: 007 stays 007."""
        is_text = self.fields.dtype == pl.String
        return (self.fields if is_text else self.source.grid.written([self.number - 1])[:, 0]).alias(
            self.name
        )

    @cached_property
    def sample(self) -> pl.Series:
        """Up to 10,000 of its fields, evenly spread."""
        return self.fields.gather_every(len(self.fields) // 10_000 + 1)

    @cached_property
    def kind(self) -> Kind:
        """By majority, so that a stray word among numbers is a fault, and does not turn them into labels."""
        if self.fields.dtype in (pl.Categorical, pl.Enum):
            return "text"
        form = self._time_format
        first = self.fields.head(20 if self.fields.dtype.is_float() else 0).drop_nulls()
        if not (form or all(map(may_be_date, first))):
            return "number"
        is_dotted = any(number % 1 for number in first)  # 5.2020 is a month only with its last zero
        present = (self.written if form or is_dotted else self.fields).drop_nulls()
        sample = self.text(present.gather_every(len(present) // _KIND_SAMPLE + 1)).drop_nulls()
        sample = self.text(present).drop_nulls().head(_KIND_SAMPLE) if sample.is_empty() else sample
        if sample.is_empty():
            return "empty"
        half = len(sample) / 2
        is_number = _bare(sample).str.contains(f"^(?:{NUMBER['point']}|{NUMBER['comma']})$").sum() >= half
        if self.fields.dtype.is_temporal():
            return "date" if self.times.dated else "clock"
        if is_number and not (form or are_dates(sample, self.heading)):
            return "number"
        if sample.str.contains(r"\d").sum() >= half:
            times = self._read_times(sample, None)
            count = np.isfinite(next(iter(times.readings.values()))).sum()
            if count >= (len(sample) if is_number else half):
                return "date" if times.dated else "clock"
        return "number" if is_number else "text"

    def text(self, fields: pl.Series, missing: str = MISSING) -> pl.Series:
        """Its `fields` without padding, and null where they match `missing` or are the user's code."""
        text = fields.cast(pl.Int64 if fields.dtype == pl.Duration else str).cast(str)
        if not _is_ascii(text):
            text = text.str.normalize("NFKC").str.replace_all(INVISIBLE, "")
        text = text.str.strip_chars()
        codes = [code.strip().lower() for code in self.source.missing if code != NO_CODES]
        is_missing = text.str.contains(f"^(?:{missing})$")
        if codes:
            is_missing |= text.str.to_lowercase().is_in(codes)
        return text.set(is_missing.fill_null(False), None)

    @cached_property
    def values(self) -> pl.Series:
        """Its numbers, null where missing. Anything else that is not a finite number is an error."""
        if self.source.has_doubtful_points and not self.source.options.decimal:
            self.refuse(
                self.written.str.contains(r"^\D*\d{1,3}\.\d{3}\D*$").fill_null(False),
                "is ambiguous: its point may be a decimal mark or may separate thousands. "
                "Give --decimal point for the first, or --decimal comma for the second.",
            )
        typed, spelled = self._cells(lambda dtype: dtype.is_numeric())
        parsed = [*typed, *map(self._parse_numbers, spelled)]
        values = (parsed[0].fill_null(parsed[1]) if parsed[1:] else parsed[0]).cast(pl.Float64)
        if spelled and self.fields.dtype == pl.String:
            self._refuse_shares_among_per_cents(values)
        if not math.isfinite(values.sum()):
            self.refuse(values.is_infinite(), "is not a finite number. Correct it, or leave it empty.")
            values = values.fill_nan(None)
        plain = [code.replace(",", ".").replace("−", "-") for code in self.source.missing]
        codes = pl.Series(plain, dtype=pl.String).cast(pl.Float64, strict=False)  # -999 matches -999.00
        return values.set(values.is_in(codes.implode()), None) if codes.count() else values

    @property
    def numbers(self) -> Floats:
        """NaN where missing."""
        return self.values.to_numpy()

    @cached_property
    def times(self) -> Times:
        """Its readings as dates or times of day. Anything else, unless it is missing, is an error."""
        options = self.source.options
        typed, spelled = self._cells(lambda dtype: dtype.is_temporal())
        known = [read_times(values, None, None) for values in typed]
        if known and not (spelled and spelled[0].count()):
            return known[0]
        text = self.text(spelled[0] if known else self.written)
        readings, dated = self._read_times(text, options.dates)
        if options.habits.dates in readings:
            readings = {options.habits.dates: readings[options.habits.dates]}
        advice = "Correct it; or give its --time-format, or --time none to ignore the times."
        unread = np.isnan(next(iter(readings.values()))) & text.is_not_null().to_numpy()
        self.refuse(unread, f"is not a date or time like the others. {advice}")
        for times in known:
            if are_swapped(times.readings[None], next(iter(readings.values()))):
                fault = (
                    "stayed text, and the spreadsheet seems to have swapped day and month in the other dates."
                )
                self.refuse(text.is_not_null(), f"{fault} Import the file again, or give --time none.")
            readings = {order: np.fmax(seconds, times.readings[None]) for order, seconds in readings.items()}
        return Times(readings, dated)

    @property
    def seconds(self) -> Floats:
        """Its one reading as times."""
        first, *others = self.times.readings.values()
        for other in others:
            orders = " or ".join(f"--dates {order}" for order in self.times.readings)
            advice = f"Give {orders}, or else --time none."
            self.refuse(np.abs(first - other) > 0, f"can be read in more than one way. {advice}")
        return first

    def refuse(self, faulty: Flags | pl.Series, fault: str) -> None:
        """Raise an error that points at the first `faulty` row, if there is one."""
        if faulty.any():
            row = int(pl.Series(faulty).arg_true()[0])
            column = f"column {self.number}" + (f" ({shortened(self.heading, 80)})" if self.heading else "")
            place = f"{self.source.path}, line {self.source.grid.lines[row]}, {column}"
            field = self.written[row]
            raise InputError(f"{place}: '{'' if field is None else str(field).strip()[:60]}' {fault}")

    def _refuse_shares_among_per_cents(self, values: pl.Series) -> None:
        is_per_cent = self.fields.str.contains("%", literal=True).fill_null(False)
        if not is_per_cent.any():
            return
        bare = values.abs().set(is_per_cent, None)
        if (bare < 1).all():
            self.refuse(bare > 0, "lacks the per cent sign of the others. Is it a share? Write them alike.")

    def _read_times(self, text: pl.Series, order: DateOrder | None) -> Times:
        form = self._time_format
        return read_times(spelled_out(text, self.heading, form), order, form)

    @property
    def _time_format(self) -> str | None:
        """A format of digits alone, such as %s, could read any count, so it is only for a likely time."""
        options = self.source.options
        is_named = {self.heading.lower(), str(self.number)} & set((options.time or "").lower().split(","))
        is_likely = is_named if options.time else not self.heading or DATE_NAME.search(self.heading)
        is_digits = re.fullmatch(r"(%[YymdjHMSs])*", options.time_format or "")
        return None if is_digits and not is_likely else options.time_format

    def _cells(self, is_wanted: Callable[[pl.DataType], bool]) -> tuple[list[pl.Series], list[pl.Series]]:
        """The cells that have a wanted type, and the others: each as one series, if there are any."""
        cells = self.source.grid.typed
        if cells is not None and is_wanted((typed := cells[:, self.number - 1]).dtype):
            return [typed], [self.fields.set(typed.is_not_null(), None)]
        return ([self.fields], []) if is_wanted(self.fields.dtype) else ([], [self.fields])

    def _parse_numbers(self, fields: pl.Series) -> pl.Series:
        mark = self.source.options.decimal or self.source.decimal
        if fields.dtype == pl.String and mark != "comma":
            values = fields.cast(pl.Float64, strict=False)
            if values.count() == fields.count():
                return values
        text = _bare(self.text(fields))
        mark = self._decimal_mark(text)
        self.refuse(
            ~text.str.contains(f"^{NUMBER[mark]}$"),
            f"is not a number{' with a decimal comma' * (mark == 'comma')}. Correct it; or give --missing "
            "if it marks a missing value, or --categorical if the column holds labels.",
        )
        digits = text.str.replace_all("[, '’]" if mark == "point" else "[. '’]", "")
        return digits.str.replace_many([",", "d", "D"], [".", "e", "e"]).cast(pl.Float64)

    def _decimal_mark(self, text: pl.Series) -> Decimal:
        """The user's word; else what most of this column needs; else the habit of the file."""
        if self.source.options.decimal:
            return self.source.options.decimal
        point, comma = (text.str.contains(f"^{NUMBER[mark]}$").fill_null(False) for mark in NUMBER)
        need_point = (point & ~comma).sum()
        need_comma = (comma & ~point).sum()
        if need_point or need_comma:
            return "point" if need_point >= need_comma else "comma"
        if self.source.decimal is None:
            self.refuse(
                point & text.str.contains(",", literal=True),
                "is ambiguous: its comma may be a decimal mark or may separate thousands. "
                "Give --decimal comma for the first, or --decimal point for the second.",
            )
        return self.source.decimal or "point"


def _is_ascii(text: pl.Series) -> bool:
    return text.str.len_bytes().equals(text.str.len_chars())


def _bare(text: pl.Series) -> pl.Series:
    if not text.str.contains(r"^[^-+0-9]|^[-+]\D|\D$|[−–]").any():
        return text
    for pattern, replacement in NUMBER_TRIMMINGS:
        text = text.str.replace_all(pattern, replacement.replace(r"\1", "${1}"))
    return text
