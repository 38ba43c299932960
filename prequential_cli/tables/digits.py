"""Times in digits and points alone, such as 20240131, the month 05.2024 and the clock's 18.30.00."""

import re

import polars as pl

DATE_NAME = re.compile(r"(?i)dat[eu]|time|stamp|epoch|day|month|monat|mois|quarter|qtr|period|yy|ym")
_WEEK_NAME = re.compile(r"(?i)week|wk|kw|woche")
_YEAR = r"((?:18|19|20)\d\d)"
_WEEK = {rf"^{_YEAR}([0-5]\d)$": "${1}w${2}"}
_DOTTED = {
    rf"^(0?[1-9]|1[0-2])\.{_YEAR}$": "${1}/${2}",
    rf"^{_YEAR}\.(0[1-9]|1[0-2]?)$": "${1}m${2}",
    rf"^{_YEAR}\.([1-4])$": "${1}q${2}",
}
_CLOCK = r"^([01]?\d|2[0-4])\.([0-5]\d)\.([0-5]\d)$"
_CUT_MONTH = r"^(\d\d?\.(?:18|19|2)\d{0,3})$"  # a spreadsheet keeps 01.2020 as the number 1.202
_DAY_AND_MONTH = r"^(0?[1-9]|[12]\d)\.(0[1-9]|1[0-2])\."
_MONTHS = 12


def may_be_date(number: float) -> bool:
    """A quick look at one number, whose last zeros are not known."""
    spellings = (f"{number:.4f}", str(number))
    return number >= 1e5 or any(re.match(form, text) for form in _DOTTED for text in spellings)


def are_dates(numbers: pl.Series, heading: str) -> bool:
    """Whether these numbers, as written, are dates. A short form needs more evidence, such as the name."""
    is_named = DATE_NAME.search(heading) is not None
    more = r"(\d\d){2,6}" if is_named or _WEEK_NAME.search(heading) else r"\d{6}(\d{4}|\d{6})?"
    if numbers.str.contains(rf"^(19|20){more}(\.0)?$").all():
        return True
    numbers = _with_whole_years(numbers) if numbers.str.contains(r"\.\d{3}").any() else numbers
    # A rate that stays near 1.2, or a reading near 2000, is no month.
    is_varied = numbers.str.extract(r"^(\d+)\.").n_unique() > 1 and (is_named or numbers.n_unique() > _MONTHS)
    return is_varied and any(numbers.str.contains(form).all() for form in _DOTTED)


def spelled_out(text: pl.Series, heading: str, time_format: str | None) -> pl.Series:
    """The text with such dates in a plain spelling, unless two forms fit them all, as with 2024.1 alone."""
    if not text.drop_nulls().head(1).str.contains(r"^[\d.]+$").any():
        return text
    text = text.str.strip_suffix(".0")
    if time_format:
        return text
    if text.str.contains(_CLOCK).all() and not text.str.contains(_DAY_AND_MONTH).all():
        return text.str.replace_all(".", ":", literal=True)
    text = _with_whole_years(text)
    forms = _DOTTED | (_WEEK if _WEEK_NAME.search(heading) else {})
    fitting = [form for form in forms if text.str.contains(form).all()]
    if len(fitting) != 1:
        return text
    return text.str.replace(fitting[0], forms[fitting[0]]).str.replace("m1$", "m10")  # 2024.10 lost its 0


def _with_whole_years(text: pl.Series) -> pl.Series:
    return text.str.replace(_CUT_MONTH, "${1}000").str.replace(r"^(\d\d?\.\d{4})0+$", "${1}")
