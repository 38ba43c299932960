"""The order of a table's rows in time, and the stretches between its gaps."""

from shlex import quote
from typing import NamedTuple

import numpy as np
import polars as pl

from prequential_cli.arrays import Flags, Floats, Ints
from prequential_cli.tables.clocks import likely_id
from prequential_cli.tables.column import Column
from prequential_cli.tables.leaps import refuse_clock_digits, refuse_leaps
from prequential_cli.tables.options import Habits
from prequential_cli.tables.parts import Clock, compose, periods_of
from prequential_cli.tables.reader import Table
from prequential_cli.tables.steps import usual_step, working_week
from prequential_cli.tables.times import DAY, HOUR, runs_one_way
from prequential_cli.words import counted

GAP = 1.5  # a step more than this many times the usual one is a gap
_OFFSET = r":\d\d(\.\d+)? ?(Z|[-+]\d\d(:?\d\d)?|[A-Z]{3,5})$"
# Between them, these have the rules for summer time of most countries that keep it.
_ZONES = ["Europe/Berlin", "Europe/London", "Europe/Athens", "America/New_York", "Australia/Sydney"]
_ZONES += ["Pacific/Auckland", "America/Santiago", "America/Sao_Paulo", "America/Mexico_City"]


class Timeline(NamedTuple):
    """`order` has the rows' positions in the file; `times` and `segments` are in that order."""

    order: Ints
    times: Floats | None
    segments: Ints
    remarks: list[str]
    habits: Habits
    dated: bool = False


def find_timeline(
    table: Table, clock: Clock, ids: Ints | None, *, series: bool, repeats: bool = False
) -> Timeline:
    """Only a `series` has gaps, and only a series may not repeat a time. Each id has a time of its own."""
    grouped = np.arange(len(table)) if ids is None else np.argsort(ids, kind="stable")
    ids = np.zeros(len(table), np.int64) if ids is None else ids
    habits = table.options.habits
    if not clock:
        return Timeline(grouped, None, np.sort(ids) if ids.any() else ids, [], habits)
    first = next(iter(clock.values()))
    name = " + ".join(column.name for column in clock.values())
    readings = first.times.readings if "date" in clock else {}
    if len(readings) > 1 and not series:
        # A plain table needs only the order, which is often the same however the dates are read.
        order, *others = (_order_of(compose(clock, dates)[0]) for dates in readings.values())
        if all(np.array_equal(order, other) for other in others):
            return Timeline(order, None, ids, [f"time: {name}"], habits)
    times, dated = compose(clock)
    habits = habits._replace(dates=next(iter(readings), None) or habits.dates, periods=periods_of(clock))
    remarks = [f"time: {name}" + "".join(f", {order}" for order in readings if order)]
    is_new = np.diff(ids[grouped]) != 0
    if series and dated:
        habits = habits._replace(has_offset=first.written.tail(1).cast(str).str.contains(_OFFSET).any())
        times, habits = _without_summer_time(times, ids, grouped, habits)
        remarks += [f"summer time as in {habits.zone}"] if habits.zone else []
    order = _order_of(times)
    order = order[np.argsort(ids[order], kind="stable")] if is_new.any() else order
    remarks += [] if np.array_equal(order, grouped) else ["rows put in time order"]
    if not series:
        return Timeline(order, times[order], ids, remarks, habits, dated)
    if len(clock) > 1 and 2 * np.isnan(times).sum() > len(times):
        first.refuse(np.isnan(times), "gives no whole time, like most rows. Fill it in, or give --time none.")
    repeating = np.unique(ids[order][1:][(np.diff(times[order]) == 0) & ~is_new])
    if not repeats or 2 * len(repeating) > 1 + is_new.sum():
        _refuse_repeats(table, first, times, order, is_new)
    refuse_leaps(first, times, grouped, is_new, dated=dated)
    if "number" in clock:
        refuse_clock_digits(first, times[order][ids[order] == 0])
    steps = np.where(is_new, np.nan, _steps_between(times[order], dated=dated))
    frame = pl.DataFrame({"step": steps, "id": ids[order][1:]}, nan_to_null=True)
    usual = (
        frame.select(pl.when(pl.col("step") > 0).then("step").quantile(0.5, "lower").over("id"))
        .to_series()
        .to_numpy()
    )
    segments = np.append(0, np.cumsum(~(steps <= GAP * usual)))  # an unknown step is a gap too
    if gaps := int(segments[-1] - is_new.sum()):
        remarks.append(f"{counted(gaps, 'gap')} in {first.name}")
    return Timeline(order, times[order], segments, remarks, habits, dated)


def _order_of(times: Floats) -> Ints:
    """Rows of one time, and rows of none, keep their places among their neighbours."""
    filled = pl.Series(times, nan_to_null=True).forward_fill().backward_fill().to_numpy()
    if filled[0] > filled[-1] and runs_one_way(filled):
        return np.arange(len(times))[::-1]
    return np.argsort(filled, kind="stable")


def _without_summer_time(times: Floats, ids: Ints, grouped: Ints, habits: Habits) -> tuple[Floats, Habits]:
    """If the clock jumps just where some zone's does, the times as if it had kept its first setting."""
    steps = np.diff(times[grouped])
    usual = usual_step(np.abs(steps)) * (1 if np.sum(steps > 0) >= np.sum(steps < 0) else -1)
    has_jumps = abs(usual) <= HOUR and (np.abs(np.abs(steps - usual) - HOUR) < abs(usual) / 2).any()
    if not (has_jumps or habits.zone):
        return times, habits

    def oddities(times: Floats) -> int:
        return int((~(np.abs(np.diff(times[grouped]) - usual) < abs(usual) / 2)).sum())

    rows = pl.DataFrame({"id": ids, "local": pl.Series(times * 1e6, nan_to_null=True).cast(pl.Int64)})
    moment = pl.struct("id", "local")
    is_summer = moment.is_last_distinct() if usual < 0 else moment.is_first_distinct()
    local = pl.col("local").cast(pl.Datetime).dt
    which = pl.when(is_summer).then(pl.lit("earliest")).otherwise(pl.lit("latest"))
    for zone in [habits.zone] if habits.zone else _ZONES:
        zoned = local.replace_time_zone(zone, ambiguous=which, non_existent="null")
        universal = rows.select(zoned.dt.epoch("us") / 1e6).to_series().to_numpy()
        offset = habits.zone_offset if habits.zone else round(np.nanmin(times) - np.nanmin(universal))
        is_possible = np.isnan(universal).sum() == np.isnan(times).sum()
        if is_possible and (habits.zone or oddities(universal) < oddities(times)):
            return universal + offset, habits._replace(zone=zone, zone_offset=offset)
    return times, habits


def _refuse_repeats(table: Table, time: Column, times: Floats, order: Ints, is_new: Flags) -> None:
    if not (repeats := np.flatnonzero((np.diff(times[order]) == 0) & ~is_new)).size:
        return
    advice = "A series needs one row for each time: remove the repeats, or give its columns with --time."
    if not is_new.any() and (
        column := likely_id([each for each in table.columns if each is not time], times)
    ):
        advice = f"The file seems to hold a series for each {column.name}: give --id {quote(column.name)}."
        advice += " If that is a part of the time instead, give all the time's columns with --time."
    elif not is_new.any():
        advice += " Or give --time none to take the rows as they come."
    first, second = np.sort(order[repeats[0] : repeats[0] + 2])
    line = time.source.grid.lines[first]
    fault = f"repeats the time on line {line} ({counted(repeats.size, 'repeat')} in all)."
    time.refuse(np.arange(len(times)) == second, f"{fault} {advice}")


def _steps_between(times: Floats, *, dated: bool) -> Floats:
    """A daily record that has no weekends steps over them, whichever days they are in UTC."""
    steps = np.diff(times)
    if not (dated and steps.size and np.median(steps) == DAY):
        return steps
    days = np.round((times - times[0] % DAY) / DAY).astype(np.int64).astype("datetime64[D]")
    week = working_week(days)
    return np.busday_count(days[:-1], days[1:], weekmask=week).astype(np.float64) if week else steps
