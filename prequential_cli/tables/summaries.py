"""Rows that sum up others, at either end of a table or beside each group, and are known by their values."""

import re
from functools import partial
from itertools import takewhile

import numpy as np
import polars as pl

from prequential_cli.arrays import Flags, Floats, Ints
from prequential_cli.tables.form import Form
from prequential_cli.tables.spelling import CURRENCIES

_STATISTIC = re.compile(
    r"(?i)\s*(mean|average|avg|median|sd|s(t|td)?\.? ?dev\.?|std|standard deviation|var(iance)?"
    r"|min(imum)?|max(imum)?|range|count|sum|total):?\s*"
)
_SUBTOTAL = r"(?i)total|totaal|\b(sum|all|average|mean)\b|summe|ergebnis|gesamt"
_LABEL_COLUMNS = 4  # a subtotal's label is in one of the first
_FEWEST = 8  # values to sum up: of fewer, one may equal the sum of the rest by chance
_LARGEST_SHARE = 0.25  # of a total, that one row may have: in a doubling series each row is half
_SAMPLE = 200
_GLANCE = 10_000


@np.errstate(all="ignore")
def summary_rows(fields: pl.DataFrame, form: Form) -> list[int]:
    """Subtotals; a first or last row of totals, under any label; and rows there such as Mean and SD."""
    if fields.height <= _FEWEST or not form.shape.valued:
        return []
    subtotals = _subtotals(fields.head(_GLANCE), form)
    if subtotals and fields.height > _GLANCE:
        subtotals = _subtotals(fields, form)
    if not subtotals:
        return _at_ends(fields, form)
    rest = np.delete(np.arange(fields.height), subtotals)
    return [*subtotals, *rest[_at_ends(fields[rest], form)].tolist()]


def _subtotals(fields: pl.DataFrame, form: Form) -> list[int]:
    """Rows that their labels set apart, if nearly all sum up the rows before them, or those after them."""
    labels = [column for column in fields[:, :_LABEL_COLUMNS] if column.dtype == pl.String]
    named = [column.str.contains(_SUBTOTAL).fill_null(False) for column in labels]
    is_named = pl.select(pl.any_horizontal(False, *named)).to_series()
    for mark in (is_named, *map(pl.Series.is_null, labels), *map(pl.Series.is_unique, labels[:1])):
        rows = np.flatnonzero(mark.to_numpy())
        if not 1 < len(rows) <= fields.height / 2:
            continue
        values = _numbers(fields[:, form.shape.valued], form)
        last = len(values) - 1
        below = _closing(values, rows, or_means=mark is is_named)
        above = last - _closing(values[::-1], last - rows[::-1], or_means=mark is is_named)
        if found := below.tolist() or above.tolist():
            return found
    return []


def _closing(values: Floats, rows: Ints, *, or_means: bool) -> Ints:
    """Those of `rows` that sum up the group since the one before, if nearly all do; and totals of these."""
    starts = np.append(0, rows[:-1] + 1)
    has_group = rows > starts
    own = values[rows[has_group]]
    is_keyed = (own == values[starts[has_group]]).all(axis=0).any()  # with its own year, Total is a series
    if len(own) < 2 or (rows - starts).sum() < _FEWEST or is_keyed:
        return rows[:0]

    def per_group(terms: np.ndarray) -> Floats:
        bounds = np.column_stack([starts, rows])[has_group].ravel()
        return np.add.reduceat(np.nan_to_num(terms.astype(float)), bounds)[::2]

    sums = per_group(values)
    counts = per_group(np.isfinite(values))
    means = sums / counts
    sds = np.sqrt(per_group(values**2) / counts - means**2)
    spreads = np.ma.masked_invalid(values).std(axis=0).data
    tolerance = np.minimum(3e-3 * per_group(np.abs(values)), 0.05 * spreads)  # the terms may be rounded
    is_sum = np.abs(sums - own) <= tolerance
    is_mean = np.abs(means - own) < 0.02 * sds
    can_tell = np.isfinite(own) & (is_sum | (per_group(np.isnan(values)) == 0))  # a term may have been erased
    agrees = 2 * (is_sum | is_mean).sum(axis=1) > can_tell.sum(axis=1)
    is_telling = (per_group(np.abs(values) > 0) > 1) & (is_sum | (is_mean & or_means))
    if agrees.mean() <= 0.8 or 2 * np.mean(agrees & is_telling.any(axis=1)) <= 1:
        return rows[:0]
    return np.delete(rows, np.flatnonzero(has_group)[~agrees])


def _at_ends(fields: pl.DataFrame, form: Form) -> list[int]:
    last = fields.height - 1
    values = fields[:, form.shape.valued]
    for inwards in (range(last, -1, -1), range(last + 1)):
        rows = list(takewhile(partial(_names_statistic, fields), inwards[:_SAMPLE]))
        if rows and fields.height - len(rows) >= _FEWEST:
            numbers = _numbers(values, form)
            are_means = _is_mean(numbers[rows], np.delete(numbers, rows, axis=0))
            if (2 * are_means.sum(axis=1) > np.isfinite(numbers[rows]).sum(axis=1)).any():
                return rows
    ends = {last: values[:last], 0: values[1:]}
    return [row for row, others in ends.items() if _is_total(values[row], others, form)]


def _names_statistic(fields: pl.DataFrame, row: int) -> bool:
    """By a label that no other row has: Average may be a rating."""
    cells = enumerate(fields.row(row))
    named = ((n, cell) for n, cell in cells if isinstance(cell, str) and _STATISTIC.fullmatch(cell))
    return any((fields[:, n] == cell).sum() == 1 for n, cell in named)


def _is_total(row: pl.DataFrame, others: pl.DataFrame, form: Form) -> bool:
    """Whether one value is a total that dwarfs its terms, and most of the others are totals or means."""
    (own,) = _numbers(row, form)
    if not (np.fmax.reduce(np.abs(_numbers(others[:_SAMPLE], form))) < _LARGEST_SHARE * np.abs(own)).any():
        return False  # the usual case, which must not cost a pass over a long table
    terms = _numbers(others, form)
    is_sum = np.abs(np.nansum(terms, axis=0) - own) <= 1e-3 * np.nansum(np.abs(terms), axis=0)
    is_large = np.fmax.reduce(np.abs(terms)) < _LARGEST_SHARE * np.abs(own)
    has_terms = (np.abs(terms) > 0).sum(axis=0) >= _FEWEST
    is_filled = np.array([bool(re.search(r"\d", str(cell))) for cell in row.row(0)])
    agrees = is_sum | _is_mean(own, terms)
    return bool((is_sum & is_large & has_terms).any() and agrees[is_filled].mean() > 0.5)


def _is_mean(row: Floats, others: Floats) -> Flags:
    known = np.ma.masked_invalid(others)
    return np.ma.filled(np.abs(known.mean(axis=0) - row) <= 0.05 * known.std(axis=0), False)


def _numbers(fields: pl.DataFrame, form: Form) -> Floats:
    """NaN for all that is no number, but for a currency and the marks of thousands."""
    thousands = "." if form.decimal == "comma" else ","
    text = pl.col(pl.String).str.normalize("NFKC")
    text = text.str.replace_all(rf"[{thousands}'’\s]|{CURRENCIES}", "").str.replace(",", ".")
    return fields.with_columns(text).select(pl.all().cast(pl.Float64, strict=False)).to_numpy()
