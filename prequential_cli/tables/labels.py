"""A categorical column as numbered levels."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from prequential_cli.arrays import Floats, Ints
from prequential_cli.errors import InputError
from prequential_cli.learning.inputs import MAX_LEVELS
from prequential_cli.tables.column import Column


def level_codes(column: Column, order: Ints, known: Sequence[str]) -> tuple[Floats, tuple[str, ...]]:
    """Each row's level, NaN where missing, and the levels: the `known` ones, then new ones as they come."""
    if column.kind == "number":
        numbers = pl.Series(column.numbers, nan_to_null=True) if _are_numbers(column) else column.text()
        text = numbers.cast(pl.String).str.replace(r"\.0$", "")[order]
    else:
        text = column.text()[order]
    spellings = text.drop_nulls().unique(maintain_order=True)
    levels = list(known)
    codes = {_identity(level): code for code, level in enumerate(levels)}
    for spelling in spellings:
        if codes.setdefault(_identity(spelling), len(levels)) == len(levels):
            levels.append(spelling)
        if len(levels) > MAX_LEVELS:
            raise InputError(
                f"{column.source.path}: {column.name} has more than {MAX_LEVELS:,} different labels, "
                "which is the limit. Leave it out of --inputs."
            )
    if spellings.is_empty():
        return np.full(len(text), np.nan), tuple(levels)
    numbered = [float(codes[_identity(spelling)]) for spelling in spellings]
    return text.replace_strict(spellings, numbered, default=None).to_numpy(), tuple(levels)


def _are_numbers(column: Column) -> bool:
    try:
        return column.numbers is not None
    except InputError:
        return False


def _identity(label: str) -> str:
    """'North', 'north' and 'north.' are one level; short codes such as 'Aa' and 'AA' are not."""
    words = " ".join(label.split())
    return words.casefold().rstrip(".") if len(words) > 2 or words.casefold() == "no" else words
