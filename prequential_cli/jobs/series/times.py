"""The times of steps to come, as columns under the names that the file gave its own."""

from collections.abc import Callable, Sequence

import numpy as np
import polars as pl

from prequential_cli.arrays import Floats
from prequential_cli.tables.options import Habits
from prequential_cli.tables.times import DAY, HOUR

STEP = "step"
_PARTS: dict[str, Callable[[pl.Series], pl.Series]] = {
    "date": lambda times: times.dt.date(),
    "clock": lambda times: times.dt.strftime("%H:%M:%S%.f"),
    "year": lambda times: times.dt.year(),
    "quarter": lambda times: times.dt.quarter(),
    "month": lambda times: times.dt.month(),
    "week": lambda times: times.dt.week(),
    "day": lambda times: times.dt.day(),
    "yearday": lambda times: times.dt.ordinal_day(),
    "hour": lambda times: times.dt.hour(),
    "minute": lambda times: times.dt.minute(),
    "second": lambda times: times.dt.second(),
}
_WEEK_PARTS = _PARTS | {"year": lambda times: times.dt.iso_year(), "day": lambda times: times.dt.weekday()}


def time_columns(
    names: Sequence[str], units: Sequence[str], habits: Habits, times: Floats
) -> dict[str, pl.Series]:
    """With no `names`, the column is `step`. A time that was in several columns is so again, if it can."""
    if not units or units[0] == "number":
        numbers = pl.Series(times, nan_to_null=True)
        is_whole = not ((np.nan_to_num(times) % 1).any() or (np.abs(times) > 2**53).any())
        return {
            names[0] if names else STEP: numbers.cast(pl.Int64) if is_whole else numbers.round_sig_figs(15)
        }

    microseconds = np.round((times - habits.zone_offset) * 1e6)
    instants = pl.Series(microseconds, nan_to_null=True).cast(pl.Int64).cast(pl.Datetime("us"))
    if habits.zone:
        instants = instants.dt.convert_time_zone(habits.zone).dt.replace_time_zone(None)
    lacks_minutes = "hour" in units and "minute" not in units and (np.nan_to_num(times) % HOUR).any()
    if list(units) != ["date"] and set(units) <= _PARTS.keys() and not lacks_minutes:
        parts = _WEEK_PARTS if "week" in units else _PARTS
        if "day" in units and not {"month", "week"} & set(units):
            parts = parts | {"day": parts["yearday"]}
        return {name: parts[unit](instants) for name, unit in zip(names, units, strict=True)}
    if not (habits.has_offset or (np.nan_to_num(times) % DAY).any()):
        return {names[0]: instants.dt.date()}
    return {names[0]: instants.dt.strftime("%Y-%m-%d %H:%M:%S%.f" + "+00:00" * habits.has_offset)}
