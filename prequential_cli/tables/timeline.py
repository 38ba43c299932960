"""The order of a table's rows in time, and the stretches between its gaps."""

from typing import NamedTuple

import numpy as np
import polars as pl

from prequential_cli.arrays import Flags, Floats, Ints
from prequential_cli.tables.column import Column
from prequential_cli.tables.reader import Table
from prequential_cli.tables.spelling import CLOCK
from prequential_cli.tables.times import DAY, AmbiguousDates, calendar_seconds, seconds
from prequential_cli.words import counted

GAP = 1.5
"""A step more than this many times the usual one is a gap."""


class Timeline(NamedTuple):
    """`order` has the rows' positions in the file; `times` and `segments` are in that order."""

    order: Ints
    times: Floats | None
    segments: Ints
    remarks: list[str]
    dated: bool = False


def find_timeline(table: Table, time: Column | None, ids: Floats | None, *, series: bool) -> Timeline:
    """Only a `series` has gaps, and only a series may not repeat a time."""
    unbroken = np.zeros(len(table), np.int64)
    if time is None and ids is not None:
        order = np.argsort(ids, kind="stable")
        return Timeline(order, None, ids[order].astype(np.int64), [])
    if time is None:
        return Timeline(np.arange(len(table)), None, unbroken, [])
    try:
        times, is_dated = _times(table, time_parts(table, time))
    except AmbiguousDates as ambiguity:
        # A plain table needs only the order, which is often the same either way.
        order, other = map(_order_of, ambiguity.readings)
        if series or not np.array_equal(order, other):
            raise
        return Timeline(order, None, unbroken, _order_remarks(order, time))
    order = _order_of(times)
    if not series:
        return Timeline(order, times[order], unbroken, _order_remarks(order, time), is_dated)
    ids = np.zeros(len(table)) if ids is None else ids
    remarks = _order_remarks(order, time) if not ids.any() else []
    order = order[np.argsort(ids[order], kind="stable")]
    is_new = np.diff(ids[order]) != 0
    _refuse_repeats(table, time, times, order, is_new)
    steps = _steps_between(times[order], is_dated=is_dated)
    steps[is_new] = np.nan
    segments = np.append(0, np.cumsum(~(steps <= GAP * usual_step(steps))))  # an unknown step is a gap too
    if gaps := int(segments[-1] - is_new.sum()):
        remarks.append(f"{counted(gaps, 'gap')} in {time.name}")
    return Timeline(order, times[order], segments, remarks, is_dated)


def time_parts(table: Table, time: Column) -> list[Column]:
    """The time column and those that complete it: a date's time of day, or a year's month and day."""
    following = table.columns[time.number : time.number + 2]
    if time.kind == "time":
        clocks = [after for after in following[:1] if after.kind == "time" and not has_dates(after)]
        return [time] if _first_rows_have(time, CLOCK) else [time, *clocks]
    names = [column.heading.lower() if column.kind == "number" else "" for column in (time, *following)]
    length = max(length for length in (0, 1, 2, 3) if names[:length] == ["year", "month", "day"][:length])
    return [time, *following[: max(length - 1, 0)]]


def usual_step(steps: Floats) -> float:
    """The median, or the lower of two; NaN if there is no step."""
    known = steps[steps > 0]
    return float(np.quantile(known, 0.5, method="lower")) if known.size else np.nan


def has_dates(column: Column) -> bool:
    """Whether a column of times has more than times of day, which could as well be durations."""
    return not _first_rows_have(column, f"^{CLOCK}$")


def _first_rows_have(column: Column, pattern: str) -> bool:
    return bool(column.fields.drop_nulls().head(20).str.strip_chars().str.contains(pattern).any())


def _times(table: Table, parts: list[Column]) -> tuple[Floats, bool]:
    """The times, and whether they are dates, and so in seconds."""
    if parts[0].kind == "time":
        return seconds(parts[0], table.options.dates) + sum(
            seconds(part, None) % DAY for part in parts[1:]
        ), True
    first = parts[0].numbers
    if len(parts) > 1:
        dates = calendar_seconds(
            first, parts[1].numbers, parts[2].numbers if parts[2:] else np.ones(len(first))
        )
    else:  # perhaps written as 20240131
        is_named = "dat" in parts[0].heading.lower()
        dates = calendar_seconds(first // 10_000, first // 100 % 100, first % 100) if is_named else None
    return (first, False) if dates is None else (dates, True)


def _order_of(times: Floats) -> Ints:
    """Rows of one time, and rows of none, keep their places among their neighbours."""
    known = np.flatnonzero(~np.isnan(times))
    if not known.size:
        return np.arange(len(times))
    filled = times[np.maximum.accumulate(np.where(np.isnan(times), known[0], np.arange(len(times))))]
    if filled[0] > filled[-1] and (filled[1:] <= filled[:-1]).all():
        return np.arange(len(times))[::-1]
    return np.argsort(filled, kind="stable")


def _order_remarks(order: Ints, time: Column) -> list[str]:
    return [] if (np.diff(order) > 0).all() else [f"rows put in the order of {time.name}"]


def _refuse_repeats(table: Table, time: Column, times: Floats, order: Ints, is_new: Flags) -> None:
    repeats = np.flatnonzero((np.diff(times[order]) == 0) & ~is_new)
    if repeats.size:
        advice = (
            "A series needs one row for each time: remove the repeats, name another column with --time, "
            "or give --time none to take the rows as they come."
        )
        for column in table.columns:
            pairs = pl.DataFrame({"id": table.written([column])[column.name], "time": times})
            if 2 * pairs["id"].n_unique() <= len(table) and not pairs.is_duplicated().any():
                advice = f"The file seems to hold a series for each {column.name}: give --id {column.name}."
                break
        first, second = np.sort(order[repeats[0] : repeats[0] + 2])
        time.refuse(
            np.arange(len(times)) == second,
            f"repeats the time on line {time.source.lines[first]} "
            f"({counted(repeats.size, 'repeated time')} in all). {advice}",
        )


def _steps_between(times: Floats, *, is_dated: bool) -> Floats:
    """A daily record that has no weekends steps over them."""
    days = times / DAY
    if is_dated and len(times) > 10 and np.array_equal(days, np.round(days)):
        dates = days.astype(np.int64).astype("datetime64[D]")
        if np.is_busday(dates).all() and np.median(np.diff(days)) == 1:
            return np.busday_count(dates[:-1], dates[1:]).astype(np.float64)
    return np.diff(times)
