"""Leaps in a series' time that come from a faulty clock, and that sorting or gaps would only hide."""

from shlex import quote

import numpy as np

from prequential_cli.arrays import Flags, Floats, Ints
from prequential_cli.tables.column import Column
from prequential_cli.tables.steps import are_usual, usual_step
from prequential_cli.tables.times import DAY, HOUR, YEAR, clock_digits, omits_year

_CYCLES = {
    12 * HOUR: "twelve hours, as a clock without AM and PM does",
    DAY: "a day, as if the date had not changed at midnight",
    YEAR: "a year, as with a fiscal year or a slip in the year",
}
_MOST_LEAPS = 0.3  # for each step onward: with more, the rows are in no order


def refuse_leaps(time: Column, times: Floats, grouped: Ints, is_new: Flags, *, dated: bool) -> None:
    """`grouped` are the rows in the file's order, a series at a time, and `is_new` the steps to another."""
    options = time.source.options
    lacks_year = dated and omits_year(options.time_format or "")
    steps = np.where(is_new, 0, np.nan_to_num(np.diff(times[grouped])))
    steps *= np.sign(np.sign(steps).sum())
    back = np.count_nonzero(steps < 0)
    onward = np.count_nonzero(steps > 0)
    if not 0 < back < _MOST_LEAPS * onward or (options.time and not lacks_year):
        return
    remedy = "Add the year to the dates" if lacks_year else f"Give --time {quote(time.name)} to sort by it"

    def refuse(leaps: Flags, how: str) -> None:
        fault = f"leaps back {how}. {remedy}, or give --time none to keep the rows' order."
        time.refuse(np.append(False, leaps)[np.argsort(grouped)], fault)

    if lacks_year or not dated:  # a counter that wraps
        refuse((steps < (np.nanmin(times) - np.nanmax(times)) / 2) & (10 * back < onward), "in time")
        return
    usual = usual_step(steps)
    for cycle, how in _CYCLES.items():
        leaps = (steps < 0) & (np.abs(steps + cycle - usual) < max(usual / 2, cycle / 200))
        if cycle > 3.5 * usual and 2 * np.count_nonzero(leaps) > back:
            refuse(leaps, f"by {how}")
    hole = np.nanmax(np.diff(np.sort(times)))
    if hole > max(0.9 * YEAR, 10 * usual):
        refuse(steps < usual - hole, "by years, as after a slip in the year or a clock that was reset")


def refuse_clock_digits(time: Column, times: Floats) -> None:
    """A count that leaps at each 60, as from 1050 to 1100, is a time of day. `times` are in order."""
    is_usual = are_usual(np.diff(times)) if len(times) > 10 else np.True_
    if is_usual.all() or time.source.options.time or not 0 <= times[0] < times[-1] <= 240_000:
        return
    form = "%H.%M" if times[-1] <= 24 else "%H%M" if times[-1] <= 2400 else "%H%M%S"
    digits = np.round(times * 100) if "." in form else times
    hours, minutes, seconds = clock_digits(digits)
    by_clock = are_usual(np.diff(HOUR * hours + 60 * minutes + seconds))
    if np.max([minutes, seconds]) < 60 and by_clock.sum() > is_usual.sum() + 1:
        advice = f"Give --time-format {form}, or --time {quote(time.name)} to take it as a count."
        time.refuse(time.fields.is_not_null(), f"seems to be a time of day. {advice}")
