"""The one rule for which column is the time, and which columns are inputs, when the user does not say."""

import re
from dataclasses import replace

import numpy as np

from prequential_cli.arrays import Floats
from prequential_cli.core.inputs import MAX_LEVELS
from prequential_cli.errors import InputError
from prequential_cli.tables.column import Column
from prequential_cli.tables.options import NO_TIME
from prequential_cli.tables.reader import Table
from prequential_cli.tables.timeline import has_dates, time_parts, usual_step

_TIME_NAME = re.compile(
    r"(?i)(t|(elapsed|decimal|unix|epoch)?[ _.]?(time|date|datetime|time[ _]?stamp|year)|zeit|datum|jahr"
    r"|day|week|month|hour|minute|sec|second|period)s?([ _.]?(\(.*\)|\[.*\])|[ _./](m?s|sec|min|h|utc))?"
)
_ID_NAME = re.compile(r"(?i:(.*[ _.-])?(id|uuid)|id[ _.-].*)|.*[a-z](ID|Id)")
_ROW_NAME = re.compile(
    r"(?i)(row|obs|observation|record|case|sample|serial|sl|s)?[ _.]*"
    r"(no|nr|num|number|names?|index|idx|#)?\.?|unnamed: 0|\.\.\.1"
)
_COUNTER_NAME = re.compile(r"(?i)[ikn]|step|tick|frame")


def find_time(table: Table, target: Column | None, inputs: list[Column], *, series: bool) -> Column | None:
    """The named time column; else the first of dates; else one whose name and values are those of a time."""
    if wanted := table.options.time:
        return None if wanted.lower() == NO_TIME else table.column(wanted)
    free = [column for column in table.columns if column is not target]
    if dated := [column for column in free if column.kind == "time" and (series or has_dates(column))]:
        return max(dated, key=has_dates)
    numeric = [column for column in free if column.kind == "number" and not (series and column in inputs)]
    for column in numeric:
        if _TIME_NAME.fullmatch(column.heading) and _runs_like_time(column, series=series):
            return column
        if series and len(time_parts(table, column)) > 1:
            return column
    for column in numeric if series else []:
        could_count = _ROW_NAME.fullmatch(column.heading) or _COUNTER_NAME.fullmatch(column.heading)
        if could_count and _is_regular(np.diff(_known(column))):
            return column
    return None


def default_inputs(
    table: Table, taken: list[Column], time: Column | None, *, series: bool
) -> tuple[list[Column], dict[Column, str]]:
    """Every column that could explain the target, and the reason for leaving out each of the rest."""
    clock = time_parts(table, time) if time else []
    others = [column for column in table.columns if column not in taken]
    reasons = {
        column: "the time" if column in clock else _objection(column, table, series) for column in others
    }
    inputs = [column for column in others if not reasons[column]]
    if not inputs and not series:
        # With nothing else to go on, x = 1, 2, 3 or a year is the input.
        usable = [column for column in others if reasons[column] in ("the time", "a count of rows")]
        inputs = [column for column in usable if column.kind == "number"][:1]
    return inputs, {column: reason for column, reason in reasons.items() if reason and column not in inputs}


def _objection(column: Column, table: Table, series: bool) -> str | None:
    if column.kind in ("empty", "time"):
        return "empty" if column.kind == "empty" else "dates or times"
    if column.kind == "text":
        return "text" if series else _objection_to_labels(column)
    if _ID_NAME.fullmatch(column.heading):
        return "an ID"
    values = _known(column)
    if len(values) < (len(table) / 2 if series else min(2, len(table))) and not _is_faulty(column):
        return "mostly empty"
    if len(values) < 2:
        return None
    is_row_name = _ROW_NAME.fullmatch(column.heading) and table.has_header
    if is_row_name and _is_whole(values) and len(np.unique(values)) == len(values):
        return "row numbers"
    is_meant_as_input = not series and re.fullmatch(r"[xX]\d*", column.heading)
    if values[0] in (0, 1) and (np.diff(values) == 1).all() and not is_meant_as_input:
        return "a count of rows" if len(values) > 3 else None
    if series and np.ptp(values) == 0:
        return "constant"
    if series and _TIME_NAME.fullmatch(column.heading) and _is_whole(values) and len(column.heading) > 1:
        return "part of a date"
    return None


def _objection_to_labels(column: Column) -> str | None:
    present = column.fields.count()
    if present < 2:
        return "mostly empty"
    count = replace(column, fields=column.fields.unique()).text().drop_nulls().n_unique()
    return "names or free text" if count > min(MAX_LEVELS, max(present // 2, 2)) else None


def _runs_like_time(column: Column, *, series: bool) -> bool:
    """In a plain table, only if strictly ordered: a year that many rows share is an ordinary input."""
    values = _known(column)
    steps = np.diff(values)
    if not steps.size or (column.heading == "T" and not series):
        return False
    if not series:
        return bool((steps > 0).all() or (steps < 0).all())
    distinct = np.unique(values)
    if 3 * len(distinct) < len(values) and not column.heading.lower().startswith("t"):
        return False
    is_ordered = max(np.mean(steps >= 0), np.mean(steps <= 0)) > 0.95 and len(distinct) > 1
    return bool(is_ordered or (2 * len(distinct) > len(values) and _is_regular(np.diff(distinct))))


def _is_regular(steps: Floats) -> bool:
    """Whether values run one way, mostly by one step."""
    if not steps.size or not ((steps > 0).all() or (steps < 0).all()):
        return False
    return bool(np.mean(np.isclose(np.abs(steps), usual_step(np.abs(steps)), rtol=0.05, atol=0)) > 0.7)


def _is_whole(values: Floats) -> bool:
    return bool((values == np.round(values)).all())


def _is_faulty(column: Column) -> bool:
    return not _known(column).size


def _known(column: Column) -> Floats:
    """The numbers that are there; none if the column has a fault, which is reported if the column is used."""
    try:
        values = column.numbers
    except InputError:
        return np.empty(0)
    missing = np.isnan(values)
    return values[~missing] if missing.any() else values
