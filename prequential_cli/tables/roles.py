"""The one rule for which columns are inputs, when the user does not say."""

import re

import numpy as np

from prequential_cli.core.inputs import MAX_LEVELS
from prequential_cli.tables.clocks import ID_NAME, ROW_NAME
from prequential_cli.tables.column import Column
from prequential_cli.tables.parts import UNITS, Clock, known_numbers
from prequential_cli.tables.reader import Table
from prequential_cli.tables.spelling import MISSING_LABEL

_WITH_UNIT = r"^\s*[-+]?[0-9][0-9.,]* ?([^0-9]{1,10})$"


def default_inputs(
    table: Table, free: list[Column], clock: Clock, labelled: list[Column], *, series: bool
) -> tuple[list[Column], dict[Column, str]]:
    """Every `free` column that could explain the target, and the reason for leaving out each of the rest."""
    reasons = {column: None if column in labelled else _objection(column, table, series) for column in free}
    reasons |= {column: "the time" for column in clock.values() if column in free}
    inputs = [column for column in free if not reasons[column]]
    if not inputs and not series:  # with nothing else to go on, x = 1, 2, 3 or the time is the input
        inputs = [column for column in free if reasons[column] in ("the time", "a count of rows")][:1]
    return inputs, {column: reason for column, reason in reasons.items() if reason and column not in inputs}


def _objection(column: Column, table: Table, series: bool) -> str | None:
    if column.kind in ("empty", "date", "clock"):
        return "empty" if column.kind == "empty" else "dates or times"
    if table.has_header and not column.heading and 2 * column.fields.count() < len(table):
        return "notes beside the table"
    if column.kind == "text":
        return _kind_of_text(column, series=series) if series or _is_free_text(column) else None
    if ID_NAME.fullmatch(column.heading):
        return "an ID"
    if not series and column.fields.dtype.is_float() and (column.fields.head(50) % 1 > 0).sum() > 1:
        return None  # measurements: a long column need not be gone through
    values = known_numbers(column)
    if len(values) < (len(table) / 2 if series else 2):
        return "mostly empty" if 0 < len(values) < len(table) else None
    is_row_name = ROW_NAME.fullmatch(column.heading) and table.has_header
    if is_row_name and not (values % 1).any() and len(np.unique(values)) == len(values):
        return "row numbers"
    is_meant_as_input = not series and re.fullmatch(r"[xX]\d*", column.heading)
    if len(values) > 3 and values[0] in (0, 1) and (np.diff(values) == 1).all() and not is_meant_as_input:
        return "a count of rows"
    if series and len(values) > 1 and np.ptp(values) == 0:
        return "constant"
    is_part = series and column.heading.lower().removesuffix("s") in UNITS and not (values % 1).any()
    return "part of a date" if is_part else None


def _kind_of_text(column: Column, *, series: bool) -> str:
    """Why it is left out, so that the user can mend a column that was meant as an input."""
    units = column.sample.drop_nulls().cast(str).str.extract(_WITH_UNIT)
    if units.n_unique() == 1 and not units.has_nulls():
        return "numbers with units"
    if column.fields[0] is not None and 2 * column.fields.count() < len(column.fields):
        return "labels on a few rows: if they head groups, fill them down"
    return "text" if series else "names or free text"


def _is_free_text(column: Column) -> bool:
    """Whether its labels hardly recur, as with names, or with remarks on a few of the rows."""
    fields, counts = column.fields.to_frame("field").lazy().group_by("field").len().collect()
    labels = column.text(fields, MISSING_LABEL)
    values = int(counts.filter(labels.is_not_null()).sum())
    distinct = labels.drop_nulls().n_unique()
    return distinct > min(MAX_LEVELS, max(values // 2, 2)) or distinct == values < len(column.fields) / 2
