"""A categorical column as numbered levels."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from prequential_cli.arrays import Floats, Ints
from prequential_cli.core.inputs import MAX_LEVELS
from prequential_cli.errors import InputError
from prequential_cli.tables.column import Column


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


def _are_numbers(column: Column) -> bool:
    try:
        return column.kind == "number" and column.numbers.size > 0
    except InputError:
        return False


def _identity(label: str) -> str:
    """'North', 'north' and 'north.' are one level; short codes such as 'Aa' and 'AA' are not."""
    words = " ".join(label.split())
    return words.casefold().rstrip(".") if len(words) > 2 or words.casefold() == "no" else words
