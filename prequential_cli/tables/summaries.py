"""Rows at either end of a table that sum up the others, and are known by their values."""

import re

import numpy as np
import polars as pl

from prequential_cli.arrays import Flags, Floats

_STATISTIC = re.compile(
    r"(?i)\s*(mean|average|avg|median|sd|s(t|td)?\.? ?dev\.?|std|standard deviation|var(iance)?"
    r"|min(imum)?|max(imum)?|range|count|sum|total):?\s*"
)
_FEWEST = 8  # values to sum up: of fewer, one may equal the sum of the rest by chance
_LARGEST_SHARE = 0.25  # of a total, that one row may have: in a doubling series each row is half
_SAMPLE = 200


@np.errstate(over="ignore", invalid="ignore")
def summary_rows(fields: pl.DataFrame, valued: tuple[int, ...]) -> list[int]:
    """A first or last row of totals, under any label; or last rows such as Mean and SD, with a true mean."""
    last = fields.height - 1
    if last < _FEWEST or not valued:
        return []
    first = fields.height
    while first > max(last - _SAMPLE, 0) and _names_statistic(fields.row(first - 1)):
        first -= 1
    values = fields[:, valued]
    if _FEWEST <= first <= last:
        above = _numbers(values[:first])
        block = _numbers(values[first:])
        if (2 * _is_mean(block, above).sum(axis=1) > np.isfinite(block).sum(axis=1)).any():
            return list(range(first, last + 1))
    ends = {last: values[:last], 0: values[1:]}
    return [row for row, others in ends.items() if _is_total(values[row], others)]


def _names_statistic(cells: tuple[object, ...]) -> bool:
    return any(isinstance(cell, str) and _STATISTIC.fullmatch(cell) for cell in cells)


def _is_total(row: pl.DataFrame, others: pl.DataFrame) -> bool:
    """Whether one value is a total that dwarfs its terms, and most of the others are totals or means."""
    (own,) = _numbers(row)
    if not (np.fmax.reduce(np.abs(_numbers(others[:_SAMPLE]))) < _LARGEST_SHARE * np.abs(own)).any():
        return False  # the usual case, which must not cost a pass over a long table
    terms = _numbers(others)
    is_sum = np.abs(np.nansum(terms, axis=0) - own) <= 1e-3 * np.nansum(np.abs(terms), axis=0)
    is_large = np.fmax.reduce(np.abs(terms)) < _LARGEST_SHARE * np.abs(own)
    has_terms = (np.abs(terms) > 0).sum(axis=0) >= _FEWEST
    is_filled = np.array([bool(re.search(r"\d", str(cell))) for cell in row.row(0)])
    agrees = is_sum | _is_mean(own, terms)
    return bool((is_sum & is_large & has_terms).any() and agrees[is_filled].mean() > 0.5)


def _is_mean(row: Floats, others: Floats) -> Flags:
    known = np.ma.masked_invalid(others)
    return np.ma.filled(np.abs(known.mean(axis=0) - row) <= 0.05 * known.std(axis=0), False)


def _numbers(fields: pl.DataFrame) -> Floats:
    """NaN for all that is not a plain number."""
    return fields.select(pl.all().cast(pl.Float64, strict=False)).to_numpy()
