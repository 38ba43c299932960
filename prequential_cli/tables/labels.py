"""A categorical column as numbered levels, and a target of two labels as 0 and 1."""

import re
from collections.abc import Sequence

import polars as pl

from prequential_cli.arrays import Ints
from prequential_cli.core.inputs import MAX_LEVELS
from prequential_cli.errors import InputError
from prequential_cli.tables.column import Column
from prequential_cli.tables.options import NO_CODES
from prequential_cli.tables.spelling import MISSING, MISSING_LABEL, plain
from prequential_cli.words import counted, listed

Levels = tuple[str, ...]
_TRUE = "true|wahr|vrai|verdadero|verdadeiro|vero|waar"
_FALSE = "false|falsch|faux|falso|onwaar"
_TRUTHS = dict.fromkeys(_TRUE.split("|"), 1.0) | dict.fromkeys(_FALSE.split("|"), 0.0)
_NEGATIVE = re.compile(rf"(n|no|not|non|none|nein|nee|nej|{_FALSE}|negative|control|normal|healthy|ok)(\b|_)")


def level_codes(column: Column, rows: Ints | slice, known: Sequence[str]) -> tuple[pl.Series, Levels]:
    """Each row's level, null where missing, and the levels: those `known`, then as they come in `rows`."""
    fields = column.written.cast(str)
    distinct = fields[rows].unique(maintain_order=True).drop_nulls()
    if len(distinct) > 3 * MAX_LEVELS:
        distinct = distinct.head(3 * MAX_LEVELS)  # already too many, however they are spelled
    labels = column.text(distinct, MISSING if column.kind == "number" else MISSING_LABEL)
    labels = labels.str.replace(r"^(-?\d+)\.0+$", "${1}")
    others = {*known, *labels.drop_nulls()} - {"NA"}
    # Among codes such as EU and US, NA is one of them.
    are_codes = 2 * sum(label.isupper() for label in others) >= max(len(others), 1) and "TRUE" not in others
    if not ("NA" in known or are_codes or NO_CODES in column.source.missing):
        labels = labels.replace("NA", None)
    levels = list(known)
    codes = {_identity(level): code for code, level in enumerate(levels)}
    # A spreadsheet saves 007 as 7, or TRUE as 1: either stands for the other, unless the file has both.
    by_value = {_value(level): codes[_identity(level)] for level in set(known) - set(labels)}
    for label, written in zip(labels, distinct, strict=True):
        if label is None:
            continue
        if codes.setdefault(_identity(label), by_value.get(_value(label), len(levels))) == len(levels):
            levels.append(label if written.isascii() else written.strip())  # m² stays m²
    if len(levels) > MAX_LEVELS:
        fault = f"has more than {MAX_LEVELS:,} different labels, which is the limit"
        raise InputError(f"{column.source.path}: {column.name} {fault}. Leave it out of --inputs.")
    numbered = [None if label is None else codes[_identity(label)] for label in labels]
    places = fields.cast(pl.Enum(distinct), strict=False).to_physical()
    return pl.Series(numbered, dtype=pl.Float64).gather(places), tuple(levels)


def class_codes(column: Column, rows: Ints | slice, known: Sequence[str]) -> tuple[pl.Series, Levels]:
    """A target of two labels as 0 and 1, and those labels. Unless `known`, the positive one comes second."""
    codes, labels = level_codes(column, rows, known)
    if len(labels) == 3 and "NA" in labels and "NA" not in known:
        absent = labels.index("NA")
        codes = codes.replace(absent, None) - (codes > absent)
        labels = labels[:absent] + labels[absent + 1 :]
    if known:
        column.refuse(codes > 1, f"is neither of the classes {known[0]} and {known[1]}.")
    elif len(labels) != 2:
        raise InputError(
            f"{column.source.path}: the target {column.name} has {counted(len(labels), 'label')} "
            f"({listed(labels, most=5)}). A target must be numbers, or two classes such as yes and no."
        )
    classes = tuple(known) or _in_class_order(labels)
    return (codes if classes == labels else 1 - codes), classes


def _in_class_order(labels: Sequence[str]) -> Levels:
    """The negative class first: one that denies something, or else the first in the alphabet."""
    folded = {label.casefold() for label in labels}

    def is_negative(label: str) -> bool:
        stem = re.sub(r"^(non|not|no|un|in)[-_ ]?", "", label)
        return _NEGATIVE.match(label) is not None or (stem != label and stem in folded)

    return tuple(sorted(labels, key=lambda label: (not is_negative(label.casefold()), label.casefold())))


def _value(label: str) -> float | str:
    if (truth := _TRUTHS.get(label.casefold())) is not None:
        return truth
    return float(label) if re.fullmatch(r"-?[0-9]+\.?[0-9]*", label) else label


def _identity(label: str) -> str:
    """'North', 'north' and 'north.' are one level; short codes such as 'Aa' and 'AA' are not."""
    words = plain(label)
    return words.casefold().rstrip(".") if len(words) > 2 or words.casefold() == "no" else words
