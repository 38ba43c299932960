"""One column of a table. It is converted only when asked, so that a fault in an unused one is harmless."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Literal

import numpy as np
import polars as pl

from prequential_cli.arrays import Flags, Floats, Ints
from prequential_cli.errors import InputError
from prequential_cli.tables.options import Decimal
from prequential_cli.tables.spelling import MISSING_NUMBER, MISSING_TEXT, NUMBER, NUMBER_TRIMMINGS, TIME
from prequential_cli.words import shortened

Kind = Literal["number", "time", "text", "empty"]
_KIND_SAMPLE = 1000


@dataclass(frozen=True)
class Source:
    """What a table's columns share. `decimal` is the user's word, and `usual_decimal` the file's habit."""

    path: Path
    lines: Ints
    missing: tuple[str, ...]
    decimal: Decimal | None
    usual_decimal: Decimal | None


@dataclass(frozen=True, eq=False)
class Column:
    """`heading` is empty if the file gives no name; `number` counts from 1."""

    heading: str
    number: int
    fields: pl.Series
    source: Source

    @property
    def name(self) -> str:
        return self.heading or f"column {self.number}"

    @cached_property
    def kind(self) -> Kind:
        """By majority, so that a stray word among numbers is a fault, and does not turn them into labels."""
        if self.fields.dtype == pl.Float64:
            return "number" if self.fields.is_not_nan().any() else "empty"
        present = self.fields.drop_nulls()
        sample = self._blank(_trimmed(present.gather_every(len(present) // _KIND_SAMPLE + 1)), MISSING_NUMBER)
        if sample.null_count() == len(sample):
            sample = self.text(MISSING_NUMBER)
        sample = sample.drop_nulls()
        if sample.is_empty():
            return "empty"
        if 2 * sample.cast(pl.Float64, strict=False).count() >= len(sample):
            return "number"
        if 2 * sample.str.contains(f"^{TIME}$").sum() >= len(sample):
            return "time"
        is_number = _bare(sample).str.contains(f"^(?:{NUMBER['point']}|{NUMBER['comma']})$")
        return "number" if 2 * is_number.sum() >= len(sample) else "text"

    def text(self, missing: Sequence[str] = MISSING_TEXT) -> pl.Series:
        """The fields without padding, and null where missing."""
        return self._blank(_trimmed(self.fields.cast(pl.String)), missing)

    @cached_property
    def numbers(self) -> Floats:
        """NaN where missing. Anything else that is not a finite number is an error."""
        parsed = self.fields if self.fields.dtype == pl.Float64 else self._parse_numbers()
        values = parsed.to_numpy()
        self.refuse(np.isinf(values), "is not a finite number. Correct it, or leave it empty.")
        codes = [code for text in self.source.missing if (code := _as_code(text)) is not None]
        return np.where(np.isin(values, codes), np.nan, values) if codes else values

    def refuse(self, faulty: Flags, fault: str) -> None:
        """Raise an error that points at the first `faulty` row, if there is one."""
        if faulty.any():
            row = int(faulty.argmax())
            column = f"column {self.number}" + (f" ({shortened(self.heading, 80)})" if self.heading else "")
            field = str(self.fields[row]).strip()[:60]
            raise InputError(
                f"{self.source.path}, line {self.source.lines[row]}, {column}: '{field}' {fault}"
            )

    def _blank(self, text: pl.Series, missing: Sequence[str]) -> pl.Series:
        words = [word.strip().lower() for word in (*missing, *self.source.missing)]
        return text.set(text.str.to_lowercase().is_in(words).fill_null(False), None)

    def _parse_numbers(self) -> pl.Series:
        stripped = self.fields.str.strip_chars()
        mark = self.source.decimal or self.source.usual_decimal
        quick = stripped
        if mark == "comma" and not stripped.str.contains(".", literal=True).any():
            quick, mark = stripped.str.replace(",", ".", literal=True), "point"
        values = quick.cast(pl.Float64, strict=False)
        if mark != "comma" and values.null_count() == stripped.null_count():
            return values
        text = _bare(self.text(MISSING_NUMBER))
        mark = self._decimal_mark(text)
        self.refuse(
            (~text.str.contains(f"^{NUMBER[mark]}$")).fill_null(False).to_numpy(),
            f"is not a number{' with a decimal comma' * (mark == 'comma')}. Correct it; or give --missing "
            "if it marks a missing value, or --categorical if the column holds labels.",
        )
        digits = text.str.replace_all("[, '’]" if mark == "point" else "[. '’]", "")
        return digits.str.replace_many([",", "d", "D"], [".", "e", "e"]).cast(pl.Float64)

    def _decimal_mark(self, text: pl.Series) -> Decimal:
        """The user's word; else what most of this column needs; else the habit of the file."""
        if self.source.decimal:
            return self.source.decimal
        point, comma = (text.str.contains(f"^{NUMBER[mark]}$").fill_null(False) for mark in NUMBER)
        need_point, need_comma = (point & ~comma).sum(), (comma & ~point).sum()
        if need_point or need_comma:
            return "point" if need_point >= need_comma else "comma"
        if self.source.usual_decimal is None:
            self.refuse(
                (point & text.str.contains(",", literal=True)).fill_null(False).to_numpy(),
                "is ambiguous: its comma may be a decimal mark or may separate thousands. "
                "Give --decimal comma for the first, or --decimal point for the second.",
            )
        return self.source.usual_decimal or "point"


def _trimmed(text: pl.Series) -> pl.Series:
    return text.str.normalize("NFKC").str.strip_chars()


def _bare(text: pl.Series) -> pl.Series:
    if text.str.contains(r"[−–$€£¥%(]|-$").any():
        for pattern, _, replacement in NUMBER_TRIMMINGS:
            text = text.str.replace_all(pattern, replacement)
    return text


def _as_code(text: str) -> float | None:
    """A missing-value code as a number, so that -999 also matches -999.00."""
    plain = text.strip().replace(",", ".").replace("−", "-")
    return float(plain) if re.fullmatch(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?", plain) else None
