"""Which of a table's columns give its time."""

import re
from collections.abc import Sequence

import numpy as np
import polars as pl

from prequential_cli.arrays import Flags, Floats, Ints
from prequential_cli.errors import InputError
from prequential_cli.tables.column import Column
from prequential_cli.tables.neighbours import calendar_among, calendar_of_all, distinct_times
from prequential_cli.tables.options import NO_TIME
from prequential_cli.tables.parts import (
    UNITS,
    Clock,
    find_part,
    known_numbers,
    part_values,
    stamp_kind,
)
from prequential_cli.tables.reader import Table
from prequential_cli.tables.spelling import MONTH
from prequential_cli.tables.steps import EVEN, are_regular, are_usual
from prequential_cli.tables.times import DAY, runs_one_way

_CALENDARS = (("month", "day"), ("yearday",), ("week", "day"), ("quarter",), ("period",))
_TIME_NAME = re.compile(
    r"(?i)(t|(elapsed|decimal|unix|epoch)?[ _.]?(time|date|datetime|time[ _]?stamp|y(ea)?r)|zeit|datum|jahr"
    r"|ann[eé]e|año|day|week|month|hour|minute|sec|second|period)s?"
    r"([ _.]?(\(.*\)|\[.*\])|[ _./](m?s|sec|min|h|utc))?"
)
_TIME_WORD = re.compile(r"(?i)time|date|stamp|zeit|temps|tiempo|elapsed|epoch|clock|millis|^ts$|^t[ _.\[(]")
# A clock; a year with more; FY2024; and 31/12 or 31 Dec, which have no year.
_TIME_SIGN = (
    r"\d:\d\d|\b(19|20)\d\d\W.*\d|\d\W.*\b(19|20)\d\d\b|^\D{1,3}(19|20)\d\d$|^\d\d?[-/.]\d\d?\.?$"
    rf"|(?i:\d\W*{MONTH}|\b{MONTH}\W*\d|\d.* ago$)"
)
_BACKWARDS = re.compile(r"(?i)(?<![a-z])(ago|before|bp|b2k|remaining)(?![a-z])")
_GLANCE = 1000  # rows: most columns need no closer look
_PLANT_INPUT = re.compile(r"u\d*")  # it may be a ramp, and still no time
ID_NAME = re.compile(r"(?i:(.*[ _.-])?(id|uuid)|id[ _.-].*)|.*[a-z](ID|Id)")
ROW_NAME = re.compile(
    r"(?i)(row|obs|observation|record|case|sample|serial|sl|s)?[ _.]*"
    r"(no|nr|num|number|names?|index|idx|#)?\.?|unnamed: 0|\.\.\.1|__index_level_0__"
)


def find_clock(table: Table, free: list[Column], *, series: bool, id: Column | None = None) -> Clock:
    """The time that the user named; else dates; else numbers whose name and values are those of a time."""
    if wanted := table.options.time:
        clock = {} if wanted.lower() == NO_TIME else clock_of(table.listed(wanted))
        return _completed(clock, free, series=series) if len(clock) == 1 else clock
    if clock := _stamped(table, free, series=series):
        return clock
    # With several series, a count runs one way only within each: the longest is looked at.
    rows = None
    if id:
        rows = id.written.is_in(id.written.mode().sort().tail(1).implode()).fill_null(False).to_numpy()
    if series and (clock := _in_parts(free, rows)):
        return clock
    numeric = [column for column in free if column.kind == "number"]
    numeric.sort(key=lambda each: not (_TIME_NAME.fullmatch(each.heading) or _TIME_WORD.search(each.heading)))
    if found := next((column for column in numeric if _counts_time(column, free, rows, series=series)), None):
        if series and _BACKWARDS.search(found.heading):
            advice = "Put the oldest row first, and give --time none."
            found.refuse(found.fields.is_not_null(), f"seems to count back in time. {advice}")
        return {"number": found}
    for column in free if series else []:
        _refuse_unread(column, rows)
    return {}


def clock_of(columns: Sequence[Column]) -> Clock:
    """The clock of columns that are known to give the time."""
    clock: Clock = {}
    for column in columns:
        units = [unit for unit in UNITS if columns[1:] and unit not in clock and find_part([column], unit)]
        if (kind := stamp_kind(column)) in ("date", "clock") and kind not in clock:
            units = [kind]
        clock[[*units, "period" if clock else "date" if column.kind == "text" else "number"][0]] = column
    is_understood = len(clock) == len(columns) and not ("number" in clock and columns[1:])
    lacks_names = not is_understood or ("period" in clock and len(columns) > 2)
    if lacks_names and (unnamed := calendar_of_all(list(columns))):
        return unnamed
    if not is_understood:
        raise InputError("--time takes one column, or parts of a time such as date,hour or year,month,day.")
    return clock


def likely_id(columns: list[Column], times: Floats) -> Column | None:
    """A column of few values that parts nearly all the repeats among `times`, if they are many."""
    repeats = len(times) - len(np.unique(times))
    if 10 * repeats <= len(times):
        return None
    for column in sorted(columns, key=lambda column: column.kind != "text"):
        if 2 * column.fields.n_unique() <= len(times):
            rows = pl.DataFrame({"id": column.written, "time": times})
            if 10 * (len(times) - rows.n_unique()) <= repeats:
                return column
    return None


def _completed(clock: Clock, free: list[Column], *, series: bool) -> Clock:
    """`clock` with what completes it: a date's time of day, and parts that tell more rows apart."""

    def extended(clock: Clock, units: Sequence[str]) -> Clock:
        finer = dict(clock)
        for unit in units:
            if part := find_part([column for column in free if column not in finer.values()], unit):
                finer.setdefault(unit, part)
        return finer if finer != clock and distinct_times(finer) > distinct_times(clock) else clock

    unit, first = next(iter(clock.items()))
    if unit == "number" and series and find_part([first], "year"):
        unit = "year"
        clock = {"year": first}
    if unit == "date" and any((times[:10_000] % DAY > 0).any() for times in first.times.readings.values()):
        return extended(extended(clock, ["second"] * series), ["millisecond"] * series)
    after = find_part([column for column in free if column.number == first.number + 1], "clock")
    if unit == "date" and after:
        clock = clock | {"clock": after}
    if not series or unit == "number":
        return clock
    if "clock" in clock:
        return extended(clock, ["millisecond"] * ("date" in clock))
    if unit in ("year", "month"):
        clock = max((extended(clock, units) for units in _CALENDARS), key=distinct_times)
    clock = extended(clock, ["clock"])
    clock = clock if "clock" in clock else extended(clock, ["hour", "minute", "second"])
    clock = extended(clock, ["period"]) if list(clock) == ["date"] else clock
    return {"number": first} if list(clock) == ["year"] else clock


def _stamped(table: Table, free: list[Column], *, series: bool) -> Clock:
    """The dates or times of day that tell most rows apart; of several, those that step evenly."""
    for kind in ("date", "clock") if series else ("date",):
        stamps = {column: column.sample.n_unique() for column in free if stamp_kind(column) == kind}
        if not stamps:
            continue
        most = max(stamps.values())
        enough = most if series else min(most, 2)  # a plain table takes the first that is not constant
        best, *others = [column for column, count in stamps.items() if count >= enough]
        if series and others and most > 1:
            best = next(filter(_steps_evenly, [best, *others]), best)
        clock = _completed({kind: best}, free, series=series)
        if len(clock) > 1 or most > 1 or len(table) == 1:  # a constant stamp is no time
            return clock
    return {}


def _steps_evenly(column: Column) -> bool:
    try:
        return bool(are_regular(np.diff(next(iter(column.times.readings.values())))).mean() > EVEN)
    except InputError:
        return False


def _in_parts(free: list[Column], rows: Flags | None) -> Clock:
    """Parts by their names; or more of them, under other names, that count on as a calendar does."""
    starts = ((unit, find_part(free, unit)) for unit in ("year", "month", "yearday", "day", "hour"))
    clocks = (_completed({unit: start}, free, series=True) for unit, start in starts if start)
    named = next((clock for clock in clocks if len(clock) > 1), {})
    return calendar_among(free, rows, more_than=len(named)) or named


def _counts_time(column: Column, others: list[Column], rows: Flags | None, *, series: bool) -> bool:
    """In a plain table, only if so named and strictly ordered: a year that many rows share is an input."""
    name = column.heading
    is_named = _TIME_NAME.fullmatch(name) is not None
    if not series and (name == "T" or not is_named):
        return False
    values = known_numbers(column)
    if rows is not None and len(values) == len(rows):
        values = values[rows]
    if "dat" in name.lower() and ((values > 1e5) & (values < 1e8)).any():
        return False  # digits such as 240131 are a date in an order that is not known, and no count
    steps = np.diff(values)
    is_strict = steps.size > 0 and bool((steps > 0).all() or (steps < 0).all())
    if not series or not steps.any():
        return is_strict
    turns = int(np.count_nonzero(steps))
    is_ordered = bool(abs(np.sign(steps).sum()) > 0.8 * turns)
    if is_named:
        distinct = np.unique(values)
        # An hour or a month may come round again and again, unless that is once for each of many series.
        is_cycle = 3 * len(distinct) < len(values) and not re.search(
            rf"{_TIME_WORD.pattern}|^t$|y(ea)?r|jahr", name
        )
        is_cycle = is_cycle and not runs_one_way(values) and not likely_id(others, column.numbers)
        is_shuffled = 2 * len(distinct) > len(values) and are_usual(np.diff(distinct)).mean() > EVEN
        return not is_cycle and (is_ordered or is_shuffled)
    if _TIME_WORD.search(name):
        return is_strict or (is_ordered and turns >= 10)
    if ROW_NAME.fullmatch(name) or re.fullmatch(r"(?i)[ikn]|step|tick|frame", name):
        return is_strict and are_usual(steps).mean() > EVEN
    is_input = _PLANT_INPUT.fullmatch(name)
    return is_strict and steps[0] > 0 and len(steps) >= 10 and are_usual(steps).mean() > 0.9 and not is_input


def _refuse_unread(column: Column, rows: Flags | None) -> None:
    """A series must not go on in the file's order beside a time that was not understood."""
    if column.kind != "text" and not (column.kind == "number" and known_numbers(column).size):
        return
    own = np.arange(len(column.fields)) if rows is None else np.flatnonzero(rows)
    if _looks_like_time(column, own) or (_runs_back(column, own[:_GLANCE]) and _runs_back(column, own)):
        advice = "Give its --time-format; or --time with its name, or none to take the rows as they come."
        column.refuse(column.fields.is_not_null(), f"seems to be a time, but is not understood. {advice}")


def _looks_like_time(column: Column, rows: Ints) -> bool:
    """By its name or its spelling, if few of its values come back."""
    is_named = column.heading != "T" and _TIME_NAME.fullmatch(column.heading) is not None
    if column.kind == "text":
        sign = r"\d" if is_named or _TIME_WORD.search(column.heading) else _TIME_SIGN
        sample = column.fields[rows[:50]].cast(str)
        if 2 * sample.str.contains(sign).sum() <= len(sample):
            return False
        fields = column.fields[rows].rle().struct.field("value")  # many rows in turn may share a date
    elif is_named:
        fields = column.fields[rows]
    else:
        return False
    return 2 * fields.n_unique() > len(fields) > 2


def _runs_back(column: Column, rows: Ints) -> bool:
    """As a log's time, a part of it, or a serial number does, newest first, under any name."""
    is_serial = ID_NAME.fullmatch(column.heading) or (column.heading and ROW_NAME.fullmatch(column.heading))
    return _falls_evenly(column, rows) or (
        bool(column.kind == "text" or is_serial) and _digits_fall(column, rows)
    )


def _digits_fall(column: Column, rows: Ints) -> bool:
    """Whether the numbers within its fields, such as log_2024_31.csv, are always below those before."""
    fields = column.fields[rows].cast(str).drop_nulls().rle().struct.field("value")
    found = fields.str.extract_all(r"[0-9]+(\.[0-9]+)?").list.eval(pl.element().cast(pl.Float64))
    numbers = found.filter(found.list.len() > 0)
    return len(numbers) > max(10, len(fields) / 2) and (numbers.rank("dense").cast(pl.Int64).diff() < 0).all()


def _falls_evenly(column: Column, rows: Ints) -> bool:
    values = part_values(column, rows, any_cycle=True)
    steps = np.diff(values[~np.isnan(values)])
    if column.kind == "text":
        steps = steps[steps != 0]  # many rows in turn may share a month's name
    if len(steps) < 10 or _PLANT_INPUT.fullmatch(column.heading):
        return False
    return bool(np.median(steps) < 0 and are_usual(steps).mean() > EVEN)
