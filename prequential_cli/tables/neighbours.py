"""A time's parts under names that say nothing, known by how they count on together."""

from collections.abc import Iterator
from itertools import product

import numpy as np
import polars as pl

from prequential_cli.arrays import Flags
from prequential_cli.tables.column import Column
from prequential_cli.tables.parts import Clock, compose, find_part, holds, known_numbers, part_values
from prequential_cli.tables.steps import EVEN, are_regular

# The parts that may stand in turn on either side of the year.
_NEIGHBOURS = (
    ("month", "day", "hour", "minute", "second"),
    ("day", "month"),
    ("yearday", "hour", "minute", "second"),
    ("week",),
    ("quarter",),
)


def calendar_among(columns: list[Column], rows: Flags | None, *, more_than: int) -> Clock:
    """Neighbouring columns, more than so many, that count on over these `rows` as a calendar does."""
    longer = (clock for clock in _neighbouring_parts(columns) if len(clock) > more_than)
    return next((clock for clock in longer if _is_calendar(clock, rows)), {})


def calendar_of_all(columns: list[Column]) -> Clock:
    """The most regular way to take all these columns for the parts of a time, if there is any."""

    def regular_steps(clock: Clock) -> int:
        return int(are_regular(np.diff(np.unique(compose(clock)[0]))).sum())

    whole = [clock for clock in _neighbouring_parts(columns) if len(clock) == len(columns)]
    return max(whole, key=regular_steps, default={})


def _is_calendar(clock: Clock, rows: Flags | None) -> bool:
    """Whether the time goes on by its usual step where the finest part starts again."""
    coarser = dict(clock)
    unit, finest = coarser.popitem()
    if len(clock) == 2 and unit not in finest.heading.lower() and not find_part([finest], unit):
        return False  # four regions in each year count just as its quarters do
    own = slice(None) if rows is None else rows
    restarts = np.diff(part_values(list(coarser.values())[-1])[own]) != 0
    if len(restarts) < 10 or not restarts.any():
        return False  # beside constants, the finest part is a plain count
    if distinct_times(clock) == distinct_times(coarser):
        return False
    return bool(are_regular(np.diff(compose(clock)[0][own]))[restarts].mean() > EVEN)


def _neighbouring_parts(free: list[Column]) -> Iterator[Clock]:
    """Each way to take a column for years and those beside it for finer parts."""
    for place, column in enumerate(free):
        years = known_numbers(column) if column.kind == "number" else np.zeros(1)
        is_recent = ((years >= 1800) & (years <= 2100)).all()
        if not (holds(column, "year") if is_recent else find_part([column], "year")):
            continue
        for units, beside in product(_NEIGHBOURS, (free[place + 1 :], free[:place][::-1])):
            clock = {"year": column}
            for unit, part in zip(units, beside, strict=False):
                if not holds(part, unit):
                    break
                clock = clock | {unit: part}
                yield clock


def distinct_times(clock: Clock) -> int:
    return pl.DataFrame({unit: column.fields for unit, column in clock.items()}).n_unique()
