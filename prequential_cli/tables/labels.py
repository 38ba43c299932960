"""A categorical column as numbered levels."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from prequential_cli.arrays import Floats, Ints
from prequential_cli.core.inputs import MAX_LEVELS
from prequential_cli.errors import InputError
from prequential_cli.tables.column import Column
from prequential_cli.words import counted, listed

_NEGATIVE = re.compile(r"(n|no|not|non|none|nein|nee|nej|false|negative|control|normal|healthy|ok)(\b|_)")


def level_codes(column: Column, order: Ints, known: Sequence[str]) -> tuple[Floats, tuple[str, ...]]:
    """Each row's level, NaN where missing, and the levels: the `known` ones, then new ones as they come."""
    fields = pl.Series(column.numbers, nan_to_null=True) if _are_numbers(column) else column.fields
    fields = fields[order]
    distinct = fields.unique(maintain_order=True)
    spellings = replace(column, fields=distinct).text()
    if fields.dtype == pl.Float64:
        spellings = spellings.str.replace(r"\.0$", "")
    levels = list(known)
    codes = {_identity(level): code for code, level in enumerate(levels)}
    for spelling in spellings.drop_nulls():
        if codes.setdefault(_identity(spelling), len(levels)) == len(levels):
            levels.append(spelling)
        if len(levels) > MAX_LEVELS:
            raise InputError(
                f"{column.source.path}: {column.name} has more than {MAX_LEVELS:,} different labels, "
                "which is the limit. Leave it out of --inputs."
            )
    numbered = [np.nan if spelling is None else float(codes[_identity(spelling)]) for spelling in spellings]
    return fields.replace_strict(distinct, numbered).to_numpy(), tuple(levels)


def class_codes(column: Column, order: Ints, known: Sequence[str]) -> tuple[Floats, tuple[str, ...]]:
    """A target of two labels as 0 and 1, and those labels. Unless `known`, the positive one comes second."""
    codes, labels = level_codes(column, order, known)
    if known:
        is_new = np.zeros(len(order), bool)
        is_new[order] = codes > 1
        column.refuse(is_new, f"is neither of the model's classes, {known[0]} and {known[1]}.")
        return codes, labels
    if len(labels) != 2:
        raise InputError(
            f"{column.source.path}: the target {column.name} has {counted(len(labels), 'label')} "
            f"({listed(labels, most=5)}). A target must be numbers, or two classes such as yes and no."
        )
    classes = in_class_order(labels)
    return (codes if classes == labels else 1 - codes), classes


def in_class_order(labels: Sequence[str]) -> tuple[str, ...]:
    """The negative class first: one that denies something, or else the first in the alphabet."""
    folded = {label.casefold() for label in labels}

    def is_negative(label: str) -> bool:
        stem = re.sub(r"^(non|not|no|un|in)[-_ ]?", "", label)
        return _NEGATIVE.match(label) is not None or (stem != label and stem in folded)

    return tuple(sorted(labels, key=lambda label: (not is_negative(label.casefold()), label.casefold())))


def _are_numbers(column: Column) -> bool:
    try:
        return column.kind == "number" and column.numbers.size > 0
    except InputError:
        return False


def _identity(label: str) -> str:
    """'North', 'north' and 'north.' are one level; short codes such as 'Aa' and 'AA' are not."""
    words = " ".join(label.split())
    return words.casefold().rstrip(".") if len(words) > 2 or words.casefold() == "no" else words
