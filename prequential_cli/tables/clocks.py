"""The columns that give a table's time, and the time that they give together."""

import re
from collections.abc import Sequence

import numpy as np
import polars as pl

from prequential_cli.arrays import Flags, Floats
from prequential_cli.errors import InputError
from prequential_cli.tables.column import Column
from prequential_cli.tables.options import NO_TIME
from prequential_cli.tables.reader import Table
from prequential_cli.tables.spelling import MONTH
from prequential_cli.tables.times import DAY, HOUR, calendar_seconds, month_number, runs_one_way

Clock = dict[str, Column]
"""By unit: "date", "clock", a key of `UNITS`, or "number" for a time that is only counted."""

# The name of each part of a time, and its greatest value.
UNITS = {
    "year": (r"y(ea)?r|yy(yy)?|jahr|ann[eé]e|a[nñ]o|anno", 2999),
    "quarter": (r"quarter|qtr|q|quartal|trimestre", 4),
    "month": (r"month|mo|mon|mth|mnth|mm|monat|mois|mes", 12),
    "week": (r"(iso.?)?week|wk|kw|woche", 53),
    "day": (r"day|dd|dy|tag|jour|d[ií]a", 366),
    "yearday": (r"doy|(year|j|julian).?day|day.?of.?year", 366),
    "hour": (r"hour(.?(ending|of.?day))?|hr|hh|he|h|hhmm|time|stunde|heure|hora", 240_000),
    "minute": (r"minute|min|mn|mm", 60),
    "second": (r"second|sec|ss", 60),
    "period": (r"(\w+[ _]?)?(period|interval)", 1440),
}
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
    rf"|(?i:\d\W*{MONTH}|\b{MONTH}\W*\d)"
)
_PLANT_INPUT = re.compile(r"u\d*")  # it may be a ramp, and still no time
ROW_NAME = re.compile(
    r"(?i)(row|obs|observation|record|case|sample|serial|sl|s)?[ _.]*"
    r"(no|nr|num|number|names?|index|idx|#)?\.?|unnamed: 0|\.\.\.1|__index_level_0__"
)


def find_clock(table: Table, free: list[Column], *, series: bool, id: Column | None = None) -> Clock:
    """The time that the user named; else dates; else numbers whose name and values are those of a time."""
    if wanted := table.options.time:
        clock = {} if wanted.lower() == NO_TIME else clock_of(table.listed(wanted))
        return _completed(clock, free, series=series) if len(clock) == 1 else clock
    for kind in ("date", "clock") if series else ("date",):
        stamps = {column: _sample(column).n_unique() for column in free if column.kind == kind}
        best = max(stamps, key=lambda column: stamps[column] if series else stamps[column] > 1, default=None)
        clock = _completed({kind: best}, free, series=series) if best else {}
        if best and (len(clock) > 1 or stamps[best] > 1 or len(table) == 1):  # a constant stamp is no time
            return clock
    for unit in ("year", "month", "day", "hour") if series else ():
        if (start := _part(free, unit)) and len(clock := _completed({unit: start}, free, series=True)) > 1:
            return clock
    numeric = [column for column in free if column.kind == "number"]
    numeric.sort(key=lambda each: not (_TIME_NAME.fullmatch(each.heading) or _TIME_WORD.search(each.heading)))
    # With several series, a count runs one way only within each: the longest is looked at.
    rows = (
        id.written.is_in(id.written.mode().sort().tail(1).implode()).fill_null(False).to_numpy()
        if id
        else None
    )
    if found := next((column for column in numeric if _counts_time(column, free, rows, series=series)), None):
        return {"number": found}
    for column in free if series else []:
        _refuse_unread(column, rows)
    return {}


def clock_of(columns: Sequence[Column]) -> Clock:
    """The clock of columns that are known to give the time."""
    clock: Clock = {}
    for column in columns:
        units = [unit for unit in UNITS if unit not in clock and _part([column], unit)] if columns[1:] else []
        if column.kind in ("date", "clock") and column.kind not in clock:
            units = [column.kind]
        clock[[*units, "period" if clock else "date" if column.kind == "text" else "number"][0]] = column
    if len(clock) < len(columns) or ("number" in clock and columns[1:]):
        raise InputError("--time takes one column, or parts of a time such as date,hour or year,month,day.")
    return clock


def compose(clock: Clock, dates: Floats | None = None) -> tuple[Floats, bool]:
    """The times, and whether they are seconds since 1970. `dates` is a reading of the clock's dates."""
    if "number" in clock:
        return clock["number"].numbers, False
    if list(clock) == ["clock"]:
        return _past_midnight(clock["clock"].seconds), False
    parts = {unit: _values(column) for unit, column in clock.items() if unit in UNITS}
    ones = np.ones(len(next(iter(clock.values())).fields))
    first, last = periods_of(clock) or (1, 1)
    share = (parts.get("period", ones) - first) / (last - first + 1)
    if "date" in clock:
        times: np.ndarray = (clock["date"].seconds if dates is None else dates) + DAY * share
    else:
        month = parts.get("month", 3 * parts.get("quarter", ones) - 2 + np.floor(12 * share + 1e-9))
        times = calendar_seconds(parts.get("year", 2001 * ones), month, ones)
        if "week" in parts:  # the first is that of 4 January, and 5 January 1970 was a Monday
            times += DAY * (7 * parts["week"] - 4 - (times / DAY - 1) % 7)
        times += DAY * (parts.get("day", parts.get("yearday", 1)) - 1)
    hours = parts.get("hour", 0 * ones)
    if (hours > 25).any():  # written as 1430 or 143005
        digits: Floats = hours * (100 if np.nanmax(hours) <= 2400 else 1)
        hours = np.asarray(digits // 10_000 + digits // 100 % 100 / 60 + digits % 100 / HOUR, np.float64)
    times = times + np.round(HOUR * hours) + 60 * parts.get("minute", 0) + parts.get("second", 0)
    return times + (clock["clock"].seconds if "clock" in clock else 0), bool({"date", "year"} & set(clock))


def likely_id(columns: list[Column], times: Floats) -> Column | None:
    """A column of few values that parts nearly all the repeats among `times`, if they are many."""
    repeats = len(times) - len(np.unique(times))
    for column in (
        sorted(columns, key=lambda column: column.kind != "text") if 10 * repeats > len(times) else []
    ):
        if 2 * column.fields.n_unique() <= len(times):
            rows = pl.DataFrame({"id": column.written, "time": times})
            if 10 * (len(times) - rows.n_unique()) <= repeats:
                return column
    return None


def periods_of(clock: Clock) -> tuple[float, float] | None:
    """The first and last of the periods that divide the day or year, as the first file had them."""
    if column := clock.get("period"):
        values = _values(column)
        return column.source.options.habits.periods or (np.fmin.reduce(values), np.fmax.reduce(values))
    return None


def known_numbers(column: Column) -> Floats:
    """The numbers that are there; none if the column has a fault, which is reported if the column is used."""
    try:
        return column.values.drop_nulls().to_numpy()
    except InputError:
        return np.empty(0)


def _completed(clock: Clock, free: list[Column], *, series: bool) -> Clock:
    """`clock` with what completes it: a date's time of day, and parts that tell more rows apart."""

    def distinct(clock: Clock) -> int:
        return pl.DataFrame({unit: column.fields for unit, column in clock.items()}).n_unique()

    def extended(clock: Clock, units: Sequence[str]) -> Clock:
        finer = dict(clock)
        for unit in units:
            if part := _part([column for column in free if column not in finer.values()], unit):
                finer.setdefault(unit, part)
        return finer if finer != clock and distinct(finer) > distinct(clock) else clock

    unit, first = next(iter(clock.items()))
    if unit == "number" and series and _part([first], "year"):
        unit = "year"
        clock = {"year": first}
    if unit == "date" and any((times[:10_000] % DAY > 0).any() for times in first.times.readings.values()):
        return extended(clock, ["second"] * series)
    after = [column for column in free if column.number == first.number + 1 and column.kind == "clock"]
    if unit == "date" and after:
        return clock | {"clock": after[0]}
    if not series or unit in ("number", "clock"):
        return clock
    if unit in ("year", "month"):
        clock = max((extended(clock, units) for units in _CALENDARS), key=distinct)
    clock = extended(clock, ["clock"])
    clock = clock if "clock" in clock else extended(clock, ["hour", "minute", "second"])
    clock = extended(clock, ["period"]) if list(clock) == ["date"] else clock
    return {"number": first} if list(clock) == ["year"] else clock


def _part(columns: list[Column], unit: str) -> Column | None:
    """The first column whose name and values are those of this part of a time."""
    if unit == "clock":
        return next((column for column in columns if column.kind == "clock"), None)
    name, greatest = UNITS[unit]
    for column in columns:
        if re.fullmatch(name, column.heading, re.IGNORECASE) and column.kind in ("number", "text"):
            values = known_numbers(column) if column.kind == "number" else _values(column)
            is_within = (values >= 1000 * (unit == "year")) & (values <= greatest)
            if values.size and is_within.all() and (unit == "second" or (values % 1 == 0).all()):
                return column
    return None


def _values(column: Column) -> Floats:
    """A part of a time, which may be written as March, Q1 or W09."""
    if column.kind != "text":
        return column.numbers
    text = column.text(column.fields)
    months = {name: float(month_number(name)) for name in text.drop_nulls().unique().head(100)}
    counts = text.str.extract(r"^[A-Za-z]{1,4} ?(\d{1,2})$").cast(pl.Float64)
    return counts.fill_null(text.replace_strict(months, default=None, return_dtype=pl.Float64)).to_numpy()


def _counts_time(column: Column, others: list[Column], rows: Flags | None, *, series: bool) -> bool:
    """In a plain table, only if so named and strictly ordered: a year that many rows share is an input."""
    name = column.heading
    is_named = _TIME_NAME.fullmatch(name) is not None
    if not series and (name == "T" or not is_named):
        return False
    values = _numbers_in(column, rows)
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
        return not is_cycle and (
            is_ordered or (2 * len(distinct) > len(values) and _evenness(distinct) > 0.7)
        )
    if _TIME_WORD.search(name):
        return is_strict or (is_ordered and turns >= 10)
    if ROW_NAME.fullmatch(name) or re.fullmatch(r"(?i)[ikn]|step|tick|frame", name):
        return is_strict and _evenness(values) > 0.7
    is_input = _PLANT_INPUT.fullmatch(name)
    return is_strict and steps[0] > 0 and len(steps) >= 10 and _evenness(values) > 0.9 and not is_input


def _sample(column: Column) -> pl.Series:
    return column.fields.gather_every(len(column.fields) // 10_000 + 1)


def _evenness(values: Floats) -> float:
    """The share of the steps that are the usual one."""
    steps = np.diff(values)
    return float(np.mean(np.isclose(steps, np.quantile(steps, 0.5, method="lower"), rtol=0.05, atol=0)))


def _refuse_unread(column: Column, rows: Flags | None) -> None:
    """A series must not go on in the file's order beside a time that was not understood."""
    is_named = column.heading != "T" and _TIME_NAME.fullmatch(column.heading) is not None
    fields = column.fields if rows is None else column.fields.filter(rows)
    if column.kind == "text":
        fields = fields.cast(str).rle().struct.field("value")  # many rows in turn may share a date
        sign = r"\d" if is_named or _TIME_WORD.search(column.heading) else _TIME_SIGN
        sample = fields.head(50)
        is_time = 2 * sample.str.contains(sign).sum() > len(sample)
        values = fields.str.extract(r"^\D*([0-9]+)\D*$").cast(pl.Float64).drop_nulls().to_numpy()  # W12
    else:
        values = _numbers_in(column, rows) if column.kind == "number" else np.empty(0)
        is_time = is_named and values.size > 0
    # Numbers that fall in even steps may be a log's time, newest first, under any name.
    is_falling = len(values) > 10 and bool((np.diff(values) < 0).all()) and _evenness(values) > 0.7
    is_time = is_time or (is_falling and not _PLANT_INPUT.fullmatch(column.heading))
    if is_time and 2 * fields.n_unique() > len(fields) > 2:
        advice = "Give its --time-format; or --time with its name, or none to take the rows as they come."
        column.refuse(column.fields.is_not_null(), f"seems to be a time, but is not understood. {advice}")


def _numbers_in(column: Column, rows: Flags | None) -> Floats:
    values = known_numbers(column)
    return values[rows] if rows is not None and len(values) == len(rows) else values


def _past_midnight(clock: Floats) -> Floats:
    """Times of day that run one way, but for wrapping round at midnight, made to run on."""
    known = ~np.isnan(clock)
    result = clock.copy()
    result[known] = np.unwrap(clock[known], period=DAY)
    return result if (clock[known] <= DAY).all() and runs_one_way(result) else clock
