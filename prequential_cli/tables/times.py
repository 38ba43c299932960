"""Dates and times as numbers, and the gaps between them."""

from collections.abc import Callable
from contextlib import suppress

import numpy as np
import polars as pl

from prequential_cli.arrays import Floats
from prequential_cli.errors import InputError
from prequential_cli.tables.column import Column
from prequential_cli.tables.options import DateOrder
from prequential_cli.tables.spelling import CLOCK, DATE, MISSING_NUMBER, ZONE

DAY = 86_400.0

_ISO = r"^[0-9]{4}-[0-9]{2}-[0-9]{2}[-+ .:TZ0-9]*$"
_PARTS = rf"^(?:(?P<date>{DATE})(?:T|,? +|$))?(?:(?P<clock>{CLOCK}) ?(?P<zone>{ZONE})?)?$"
_CLOCK_PARTS = r"(?P<h>\d+):(?P<m>\d+)(?::(?P<s>\d+))?(?:[.,](?P<fraction>\d+))? ?(?P<half>[ap])?"
_UNAMBIGUOUS = ("%Y-%m-%d", "%d-%b-%Y", "%b-%d-%Y")
_AMBIGUOUS: dict[DateOrder, str] = {"day-first": "%d-%m-%Y", "month-first": "%m-%d-%Y"}
# Applied in turn, these give every spelling a day, a month and a four-digit year, joined by hyphens.
_RESPELLINGS = (
    (r"([a-z]{3})[a-z]*", "-${1}-"),
    (r"^(\d{4})m", "${1}-"),
    (r"[-/., ]+", "-"),
    (r"^-", ""),
    *((rf"-?q{quarter}$", f"-{3 * quarter - 2}") for quarter in (1, 2, 3, 4)),
    (r"^(\d{4}-\d+)$", "${1}-1"),
    (r"^(\w{1,3})-(\d{4})$", "${2}-${1}-1"),
    (r"^(\d{4})-([a-z]+)-1$", "1-${2}-${1}"),
    (r"^(\w{1,3}-\w+)-([0-6]\d)$", "${1}-20${2}"),
    (r"^(\w{1,3}-\w+)-([7-9]\d)$", "${1}-19${2}"),
)


class AmbiguousDates(InputError):
    """Every date could be read day first or month first. `readings` has the seconds either way."""

    readings: list[Floats]


def seconds(column: Column, order: DateOrder | None) -> Floats:
    """Seconds since 1970 (since midnight, for times of day); NaN where missing."""
    if column.fields.str.contains(_ISO).all():
        with suppress(pl.exceptions.PolarsError):  # nearly all long logs are in this form throughout
            stamps = column.fields.str.to_datetime(time_unit="us", time_zone="UTC", cache=False)
            return stamps.cast(pl.Int64).to_numpy() / 1e6
    text = column.text(MISSING_NUMBER)
    parts = text.str.extract_groups(_PARTS).struct.unnest()
    clock = _per_distinct(parts["clock"], _clock_seconds) - _per_distinct(parts["zone"], _zone_seconds)
    is_present = text.is_not_null().to_numpy()
    has_dates = 2 * parts["date"].count() >= is_present.sum()
    column.refuse(is_present & parts["date" if has_dates else "clock"].is_null().to_numpy(), _NOT_A_TIME)
    if not has_dates:
        return _past_midnight(np.where(is_present, clock, np.nan))
    readings = _day_readings(parts["date"], order)
    fewest = min(np.isnan(days).sum() for days in readings)
    readings = [days * DAY + clock for days in readings if np.isnan(days).sum() == fewest]
    column.refuse(is_present & np.isnan(readings[0]), _NOT_A_TIME)
    try:
        column.refuse(
            is_present & (readings[0] != readings[-1]),
            "could be day first or month first. Give --dates day-first or --dates month-first.",
        )
    except InputError as error:
        ambiguity = AmbiguousDates(*error.args)
        ambiguity.readings = readings
        raise ambiguity from None
    return readings[0]


_NOT_A_TIME = "is not a date or time like the others. Correct it, or give --time none to ignore the times."


def _past_midnight(clock: Floats) -> Floats:
    """Times of day that run one way, but for wrapping round at midnight, made to run on."""
    known = ~np.isnan(clock)
    unwrapped = np.unwrap(clock[known], period=DAY)
    steps = np.diff(unwrapped)
    if (clock[known] < DAY).all() and ((steps >= 0).all() or (steps <= 0).all()):
        clock[known] = unwrapped
    return clock


def calendar_seconds(year: Floats, month: Floats, day: Floats) -> Floats | None:
    """Seconds since 1970, if all of these are dates or missing."""
    parts = np.array([year, month, day])
    known = ~np.isnan(parts).any(axis=0)
    parts = parts[:, known]
    if not ((parts >= [[1000], [1], [1]]) & (parts <= [[2999], [12], [31]]) & (parts % 1 == 0)).all():
        return None
    months = (12 * (parts[0] - 1970) + parts[1] - 1).astype(np.int64).astype("datetime64[M]")
    times = np.full(len(year), np.nan)
    times[known] = DAY * (months.astype("datetime64[D]").astype(np.int64) + parts[2] - 1)
    return times


def _day_readings(dates: pl.Series, order: DateOrder | None) -> list[Floats]:
    """Days since 1970, for each order of day and month that is possible."""
    distinct = dates.drop_nulls().unique()
    spelled = distinct.str.to_lowercase()
    for pattern, replacement in _RESPELLINGS:
        spelled = spelled.str.replace_all(pattern, replacement)
    if order is None and distinct.str.contains(r"^\d\d?\.\d").all():
        order = "day-first"  # no country writes month.day.year
    year_first = spelled.str.contains(r"^\d{4}")
    readings = []
    for ambiguous in [_AMBIGUOUS[order]] if order else _AMBIGUOUS.values():
        days = spelled.set(~year_first, None).str.to_date(_UNAMBIGUOUS[0], strict=False)
        for form in (*_UNAMBIGUOUS[1:], ambiguous):
            days = days.fill_null(spelled.set(year_first, None).str.to_date(form, strict=False))
        readings.append(
            dates.replace_strict(distinct, days.cast(pl.Int32).cast(pl.Float64), default=None).to_numpy()
        )
    return readings


def _per_distinct(text: pl.Series, convert: Callable[[pl.Series], pl.Series]) -> Floats:
    """`convert` each distinct text once; 0 where there is none."""
    distinct = text.drop_nulls().unique()
    if distinct.is_empty():
        return np.zeros(len(text))
    return text.replace_strict(distinct, convert(distinct), default=0.0).to_numpy()


def _clock_seconds(clocks: pl.Series) -> pl.Series:
    parts = clocks.str.to_lowercase().str.extract_groups(_CLOCK_PARTS).struct.unnest()
    hours, minutes, whole = (parts[name].cast(pl.Float64) for name in "hms")
    fraction = ("0." + parts["fraction"].fill_null("0")).cast(pl.Float64)
    hours = (hours % 12 + 12 * (parts["half"] == "p").cast(pl.Float64)).fill_null(hours)
    is_stopwatch = whole.is_null() & parts["fraction"].is_not_null()  # 12:34.5 is minutes and seconds
    return (60 * hours + minutes + fraction).zip_with(
        is_stopwatch, 3600 * hours + 60 * minutes + whole.fill_null(0) + fraction
    )


def _zone_seconds(zones: pl.Series) -> pl.Series:
    parts = zones.str.extract_groups(r"(?P<sign>[-+])(?P<h>\d\d):?(?P<m>\d\d)?").struct.unnest()
    offset = 3600 * parts["h"].cast(pl.Float64) + 60 * parts["m"].cast(pl.Float64).fill_null(0)
    return offset.zip_with(parts["sign"] == "+", -offset).fill_null(0)
