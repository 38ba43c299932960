"""The parts of a time, such as year, month and hour, and the time that their columns give together."""

import re

import numpy as np
import polars as pl

from prequential_cli.arrays import Floats, Ints
from prequential_cli.errors import InputError
from prequential_cli.tables.column import Column, Kind
from prequential_cli.tables.cycles import month_number, places_in_cycle
from prequential_cli.tables.times import DAY, HOUR, calendar_seconds, clock_digits, full_years, runs_one_way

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
    "millisecond": (r"millisecond|millis|msec|ms", 999),
    "period": (r"(\w+[ _]?)?(period|interval)", 1440),
}
# Spreadsheets, R and Python give a bare time of day such a date.
_DAY_ZERO = r"^(1899-12-3[01]|1900-01-01|3[01]\D12\D1899|12/3[01]/1899|0?1\D0?1\D1900)[ T]"


def stamp_kind(column: Column) -> Kind:
    """The column's kind, but "clock" for times of day beside a date that means nothing."""
    is_bare = column.kind == "date" and column.sample.cast(str).str.contains(_DAY_ZERO).all()
    return "clock" if is_bare else column.kind


def find_part(columns: list[Column], unit: str) -> Column | None:
    """The first column whose name and values are those of this part of a time."""
    if unit == "clock":
        return next((column for column in columns if stamp_kind(column) == "clock"), None)
    named = (column for column in columns if re.fullmatch(UNITS[unit][0], column.heading, re.IGNORECASE))
    return next((column for column in named if holds(column, unit)), None)


def holds(column: Column, unit: str) -> bool:
    """Whether its values could be this part of a time."""
    if column.kind not in ("number", "text"):
        return False
    values = known_numbers(column) if column.kind == "number" else part_values(column)
    if unit == "year" and (values < 100).all() and column.written.cast(str).str.contains(r"^\d\d$").all():
        values = full_years(values)
    is_within = (values >= 1000 * (unit == "year")) & (values <= UNITS[unit][1])
    # An hour may be counted in halves or quarters; 0.25 in a column named time may be a share of the day.
    finest = 0.25 if unit == "hour" and (values > 1).any() else 1
    return bool(values.size and is_within.all() and (unit == "second" or (values % finest == 0).all()))


def known_numbers(column: Column) -> Floats:
    """The numbers that are there; none if the column has a fault, which is reported if the column is used."""
    try:
        return column.values.drop_nulls().to_numpy()
    except InputError:
        return np.empty(0)


def part_values(column: Column, rows: Ints | slice = slice(None), *, any_cycle: bool = False) -> Floats:
    """A part of a time, which may be written as March, Q1 or W09; with `any_cycle`, as Monday or Spring."""
    if column.kind != "text":
        return column.values[rows].to_numpy()
    text = column.text(column.fields[rows])
    names = text.drop_nulls().unique().head(100)
    places = places_in_cycle(names.to_list()) if any_cycle else list(map(month_number, names))
    named = text.replace_strict(names, pl.Series(places, dtype=pl.Float64), default=None)
    counts = text.str.extract(r"^\pL{1,6}[ _]?([0-9]+)$").cast(pl.Float64)
    return counts.fill_null(named).to_numpy()


def periods_of(clock: Clock) -> tuple[float, float] | None:
    """The first and last of the periods that divide the day or year, as the first file had them."""
    if column := clock.get("period"):
        values = part_values(column)
        return column.source.options.habits.periods or (np.fmin.reduce(values), np.fmax.reduce(values))
    return None


def compose(clock: Clock, dates: Floats | None = None) -> tuple[Floats, bool]:
    """The times, and whether they are seconds since 1970. `dates` is a reading of the clock's dates."""
    if "number" in clock:
        return clock["number"].numbers, False
    if list(clock) == ["clock"]:
        return _past_midnight(_time_of_day(clock["clock"])), False
    parts = {unit: part_values(column) for unit, column in clock.items() if unit in UNITS}
    if "date" in clock:
        parts["date"] = clock["date"].seconds if dates is None else dates
    if "clock" in clock:
        parts["clock"] = _time_of_day(clock["clock"])
    if periods := periods_of(clock):
        first, last = periods
        parts["period"] = (parts["period"] - first) / (last - first + 1)
    times = _seconds(parts)
    if len(parts) > 1 and 2 * np.isnan(times).sum() > len(times):
        # A table may give the date or the year only where it changes.
        filled = _seconds({unit: _carried_down(values) for unit, values in parts.items()})
        times = filled if runs_one_way(filled) else times
    return times, bool({"date", "year"} & set(clock))


def _seconds(parts: dict[str, Floats]) -> Floats:
    """The period is a share of the day or of the year."""
    ones = np.ones(len(next(iter(parts.values()))))
    share = parts.get("period", 0)
    if "date" in parts:
        times: np.ndarray = parts["date"] + DAY * share
    else:
        month = parts.get("month", 3 * parts.get("quarter", ones) - 2 + np.floor(12 * share + 1e-9))
        times = calendar_seconds(full_years(parts.get("year", 2001 * ones)), month, ones)
        if "week" in parts:  # the first is that of 4 January, and 5 January 1970 was a Monday
            times += DAY * (7 * parts["week"] - 4 - (times / DAY - 1) % 7)
        times += DAY * (parts.get("day", parts.get("yearday", 1)) - 1)
    hours = parts.get("hour", 0 * ones)
    if (hours > 25).any():  # written as 1430 or 143005
        whole, minutes, rest = clock_digits(hours * (100 if np.nanmax(hours) <= 2400 else 1))
        hours = np.asarray(whole + minutes / 60 + rest / HOUR, np.float64)
    seconds = 60 * parts.get("minute", 0) + parts.get("second", 0) + parts.get("millisecond", 0) / 1000
    return times + np.round(HOUR * hours) + seconds + parts.get("clock", 0)


def _time_of_day(column: Column) -> Floats:
    return column.seconds % DAY if column.times.dated else column.seconds


def _carried_down(values: Floats) -> Floats:
    return pl.Series(values, nan_to_null=True).forward_fill().to_numpy()


def _past_midnight(clock: Floats) -> Floats:
    """Times of day that run one way, but for wrapping round at midnight, made to run on."""
    known = ~np.isnan(clock)
    result = clock.copy()
    result[known] = np.unwrap(clock[known], period=DAY)
    return result if (clock[known] <= DAY).all() and runs_one_way(result) else clock
