"""Dates and times of day, however they are spelled, as seconds."""

import re
from collections.abc import Callable
from contextlib import suppress
from datetime import date, datetime
from typing import Any, NamedTuple, get_args

import numpy as np
import polars as pl

from prequential_cli.arrays import Floats
from prequential_cli.core.dates import in_seconds
from prequential_cli.tables.cycles import month_number
from prequential_cli.tables.options import DateOrder

HOUR = 3600.0
DAY = 86_400.0
YEAR = 365.25 * DAY
LAST_SHORT_YEAR = 2049  # the latest that two digits can mean

_FILLER = re.compile(r"(mon|tue|wed|thu|fri|sat|sun)[a-z]*|st|nd|rd|th|of|de|at?|[年月日]")
_MONTHS_IN = {"m": 1, "q": 3, "t": 3, "h": 6, "s": 6}  # as in 2024M01, 2024Q1 and 2024H1
_ZONES = (
    "z+0 utc+0 gmt+0 wet+0 west+1 bst+1 cet+1 cest+2 mez+1 mesz+2 eet+2 eest+3 ist+5.5 jst+9 acst+9.5 "
    "acdt+10.5 aest+10 aedt+11 nzst+12 nzdt+13 ast-4 adt-3 est-5 edt-4 cst-6 cdt-5 mst-7 mdt-6 pst-8 pdt-7"
)
_ZONE_HOURS = {name: float(hours) for name, hours in re.findall(r"([a-z]+)(\S+)", _ZONES)}
_ISO = r"^[0-9]{4}-[0-9]{2}-[0-9]{2}[-+ .:TZ0-9]*$"
# To a clock with colons, from 10:00-11:00; 20240131T1430; 2024-01-31_14.30.05 and 31/1/24 14; 14h30 and 3 pm.
_RESPELLINGS = (
    (r"^(\d\d?:\d\d)-\d\d?:\d\d$", "${1}"),
    (r"^(\d{8})[t_ -]?(\d\d)(\d\d)?(\d\d)?(\D|$)", "${1} ${2}:0${3}:0${4}${5}"),
    (r"(\d[-/.]\d+[-/.]\d+[t_ ]+\d\d?)(?:[-.]?(\d\d)(?:[-.]?(\d\d))?)?( ?[a-z]+)?$", "${1}:0${2}:0${3}${4}"),
    (r"(^| )(\d\d?)(?:h(\d\d)|( ?[ap]m))", "${1}${2}:0${3}${4}"),
)
_STAMP = r"^(?:(?P<date>.+?)[t_ ,:@]+)??(?P<clock>\d{1,6}(?::\d{1,3}){1,2})(?P<part>[.,:]\d+)?(?P<rest>.*)$"
# AM or PM, a zone's name, its offset, and a date or remark.
_AFTER_CLOCK = r" ?(?:([ap])\.?m\.?)? ?([a-z_/]*)(?: ?([-+])(\d\d?):?(\d\d)?)?"
_AFTER_CLOCK += r"(?:,? ?\d[\d/.-]{3,}| ?[(\[].*|[-–] .*|[ a-z]+)?"


class Times(NamedTuple):
    """Seconds, since 1970 if `dated`, for each likely order of day, month and year. NaN if not read."""

    readings: dict[DateOrder | None, Floats]
    dated: bool


def read_times(values: pl.Series, order: DateOrder | None, form: str | None) -> Times:
    """From typed values, or text. `form`, such as %d.%m.%Y, is used if it reads any of the text."""
    if values.dtype == pl.String:
        with suppress(pl.exceptions.PolarsError):  # nearly all long logs are in ISO form throughout
            if form and _formatted(values.head(200), form).count():
                values = _formatted(values, form)
            elif values.str.contains(_ISO).all():
                values = values.str.to_datetime(time_unit="us", time_zone="UTC", cache=False)
    if values.dtype != pl.String:
        values = values.cast(pl.Duration("ns")) if values.dtype == pl.Time else values
        return Times({None: in_seconds(values.to_numpy())}, dated=values.dtype != pl.Duration)
    text = values.str.to_lowercase().str.strip_chars("[]'")
    for pattern, replacement in _RESPELLINGS if not text.str.contains(r"\d .*:").all() else ():
        text = text.str.replace(pattern, replacement)
    parts = text.str.extract_groups(_STAMP).struct.unnest()
    has_clock = parts["clock"].is_not_null()
    clock = _clock_seconds(parts)
    # The date may follow the clock, in part or whole: Jan 31 14:30 2024, 14:30 31/01/2024.
    following = parts["rest"].str.extract(r"^[ ,a-z]*( \d[\d/.-]{3,})$")
    dates = (
        (parts["date"].fill_null("") + following.fill_null("")).replace("", None).zip_with(has_clock, text)
    )
    days = dates.str.extract(r"^(\d+) days?$").cast(pl.Float64)
    if 2 * (dates.count() - days.count()) < text.count():
        is_clock = (has_clock & dates.is_null()) | days.is_not_null()
        seconds = clock + DAY * days.fill_null(0).to_numpy()
        return Times({None: np.where(is_clock, seconds, np.nan)}, dated=False)
    if _may_lack_year(dates):
        return Times({None: np.full(len(text), np.nan)}, dated=True)
    orders = [order] if order else get_args(DateOrder)
    readings: dict[Any, Floats] = {
        each: _per_distinct(dates, _dates, each, order is None) + clock for each in orders
    }
    return Times(_likely(readings), dated=True)


def full_years(year: Floats) -> Floats:
    """Two-digit years are one run, which starts after the widest gap between them."""
    if not (short := np.unique(year[year < 100])).size:
        return year
    last = short[np.argmax(np.diff(short, append=short[0] + 100))]
    latest = LAST_SHORT_YEAR - (LAST_SHORT_YEAR - last) % 100
    return np.where(year < 100, latest - (last - year) % 100, year)


def calendar_seconds(year: Floats, month: Floats, day: Floats) -> Floats:
    """Seconds since 1970; NaN for what is no date."""
    is_valid = (year >= 1000) & (year < 3000) & (month >= 1) & (month <= 12) & (day >= 1)
    months = np.where(is_valid, 12 * (year - 1970) + month - 1, 0).astype(np.int64).astype("datetime64[M]")
    seconds = in_seconds(months) + DAY * (day - 1)
    return np.where(is_valid & (seconds < in_seconds(months + 1)), seconds, np.nan)


def clock_digits(digits: Floats) -> tuple[Floats, Floats, Floats]:
    """The hours, minutes and seconds of times written as 143005."""
    return digits // 10_000, digits // 100 % 100, digits % 100


def runs_one_way(times: Floats) -> bool:
    steps = np.diff(times[~np.isnan(times)])
    return bool((steps >= 0).all() or (steps <= 0).all())


def are_swapped(typed: Floats, spelled: Floats) -> bool:
    """Whether a spreadsheet made dates of just the text that it could read with day and month swapped."""
    stamps = pl.Series(np.fmax(typed, spelled) * 1e3, nan_to_null=True).cast(pl.Int64).cast(pl.Datetime("ms"))
    parts = stamps.dt.year(), stamps.dt.month(), stamps.dt.day()
    year, month, day = (part.cast(pl.Float64).to_numpy() for part in parts)
    if ((day > 12) != np.isfinite(spelled)).any():
        return False
    straight = calendar_seconds(year, month, day)
    swapped = np.where(day > 12, straight, calendar_seconds(year, day, month))
    return 2 * _travel(swapped) < _travel(straight)


def omits_year(form: str) -> bool:
    return bool(re.search("%-?[bBdejmUW]", form)) and not re.search("%-?[YyG]", form)


def _formatted(text: pl.Series, form: str) -> pl.Series:
    if omits_year(form):  # as in Python; polars takes the year 1, which cannot be plotted
        text = "1900 " + text
        form = "%Y " + form
    if re.search("%-?[UVW]", form) and not re.search("%[aAuw]", form):  # a week stands for its Monday
        text = text + " 1"
        form += " %u"
    has_date = re.search("%[^HIMSTRpf.]", form)
    return text.str.strptime(pl.Datetime if has_date else pl.Time, form.replace(".%f", "%.f"), strict=False)


def _likely(readings: dict[Any, Floats]) -> dict[DateOrder | None, Floats]:
    """Those that read the most dates, and differ. 24-01-31 is year first only if the rows' order says so."""
    fewest = min(np.isnan(seconds).sum() for seconds in readings.values())
    likely = {order: seconds for order, seconds in readings.items() if np.isnan(seconds).sum() == fewest}
    first = next(iter(likely.values()))
    rival = likely.get("year-first") if len(likely) > 1 else None
    if rival is not None and (runs_one_way(first) or not _is_far_smoother(rival, first)):
        del likely["year-first"]
    are_alike = all(np.array_equal(first, seconds, equal_nan=True) for seconds in likely.values())
    return {None: first} if are_alike and len(likely) > 1 else likely


def _may_lack_year(dates: pl.Series) -> bool:
    """Whether Jan 24 is more likely a day than a month, to judge by the order of the rows."""
    if not all(part.str.contains(r"^\D*\d\d?\D*$").all() for part in (dates.head(10), dates)):
        return False
    months, days = (_per_distinct(dates + year, _dates, "day-first", False) for year in ("", " 2000"))
    if np.isnan(days).sum() > np.isnan(months).sum() or not _is_far_smoother(days, months):
        return False
    # Spreadsheets show a month as Dec-24, and such months may be year ends, or in no order.
    directions = np.sign(np.nan_to_num(np.diff(days)))
    are_ordered_days = 2 * abs(directions.sum()) > np.abs(directions).sum() and not runs_one_way(months)
    return are_ordered_days or not dates.str.contains(r"[-'/]\d\d$").all()


def _is_far_smoother(times: Floats, others: Floats) -> bool:
    return 10 * _travel(times) < _travel(others)


def _travel(times: Floats) -> float:
    return float(np.nansum(np.abs(np.diff(times))))


def _per_distinct(text: pl.Series, convert: Callable[..., Any], *arguments: object) -> Floats:
    distinct = text.drop_nulls().unique()
    values = pl.Series(np.array(convert(distinct.to_list(), *arguments), float))
    return text.replace_strict(distinct, values, default=None, return_dtype=pl.Float64).to_numpy()


def _dates(texts: list[str], order: DateOrder, is_guess: bool) -> Floats:
    # No country writes month.day.year.
    orders = ["day-first" if is_guess and re.match(r"\d\d?\.", text) else order for text in texts]
    year, month, day = np.array(list(map(_date_parts, texts, orders)), float).reshape(-1, 3).T
    return calendar_seconds(full_years(year), month, day)


def _date_parts(text: str, order: str) -> tuple[float, float, float]:
    """The year, month and day."""
    words = [word for word in re.findall(r"[^\W\d_]+", text) if not _FILLER.fullmatch(word)]
    digits = re.findall(r"[0-9]+", text)
    if not words and re.fullmatch(r"\d{6}|\d{8}", text):
        digits = [text[:4], text[4:6], text[6:] or "1"]
    numbers = [float(number) for number in digits]
    is_year_first = bool(digits) and len(digits[-1]) < 4 and (len(digits[0]) == 4 or order == "year-first")
    year = numbers.pop(0 if is_year_first else -1) if digits else np.nan
    has_long_year = any(len(number) == 4 for number in digits)
    match words, numbers:
        case [], [first, second] if has_long_year or len(digits[-1]) == 2:
            return (
                (year, second, first) if order == "day-first" and not is_year_first else (year, first, second)
            )
        case [], [yearday] if is_year_first and len(digits[-1]) == 3:
            with suppress(ValueError):
                return datetime.strptime(f"{year:.0f} {yearday:.0f} Z", "%Y %j %z").timetuple()[:3]
        case [], [month] if has_long_year and "." not in text:
            return year, month, 1
        case [unit], [count] if unit in _MONTHS_IN and has_long_year:
            return year, _MONTHS_IN[unit] * (count - 1) + 1, 1
        case ["w" | "kw"], [week, *weekday] if has_long_year:
            with suppress(ValueError, OverflowError):
                return date.fromisocalendar(int(year), int(week), int([*weekday, 1][0])).timetuple()[:3]
        case [name], [day]:
            return year, month_number(name), day
        case [name], []:
            return year, month_number(name), 1
    return np.nan, np.nan, np.nan


def _clock_seconds(parts: pl.DataFrame) -> Floats:
    """From midnight in UTC; 0 where there is no time of day."""
    clock = parts["clock"].fill_null("0:0:0").str.split_exact(":", 2).struct.unnest().cast(pl.Float64)
    hours, minutes, seconds = (values.to_numpy() for values in clock)
    fraction = ("." + parts["part"].str.slice(1)).cast(pl.Float64, strict=False).fill_null(0).to_numpy()
    half, offset = (_per_distinct(parts["rest"].fill_null(""), _after_clock, n) for n in (0, 1))
    hours = np.where(np.isnan(half), hours, hours % 12 + half)
    is_stopwatch = (
        np.isnan(seconds) & parts["part"].is_not_null().to_numpy()
    )  # 12:34.5 is minutes and seconds
    total = np.where(is_stopwatch, 60 * hours + minutes, HOUR * hours + 60 * minutes + np.nan_to_num(seconds))
    return np.where(minutes < 60, total + fraction - HOUR * offset, np.nan)


def _after_clock(texts: list[str], part: int) -> list[float]:
    """The hours that AM or PM add (`part` 0), or the zone's offset (1). One unknown zone is taken as UTC."""
    matches = [re.fullmatch(_AFTER_CLOCK, text) for text in texts]
    if part == 0:
        return [{"a": 0, "p": 12}.get(match[1], np.nan) if match else np.nan for match in matches]
    unknown = 0 if len({match[2] for match in matches if match and match[2]}) < 2 else np.nan
    offsets = []
    for match in matches:
        if match and match[3]:
            hours = int(match[4]) + int(match[5] or 0) / 60
            offsets.append(float(match[3] + str(hours)))
        else:
            offsets.append(_ZONE_HOURS.get(match[2] or "z", unknown) if match else np.nan)
    return offsets
