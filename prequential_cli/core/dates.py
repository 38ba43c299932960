"""Dates as seconds, from NumPy or from the index of a pandas series. pandas is not imported here."""

import re
from contextlib import suppress
from typing import Any

import numpy as np

from prequential_cli.arrays import Floats
from prequential_cli.errors import InputError


def in_seconds(times: np.ndarray) -> Floats:
    """NumPy's dates as seconds since 1970, or its durations as seconds; NaN for NaT."""
    whole = times.astype(f"{times.dtype.kind}8[s]")
    # In two parts, so that the result is the same to the last digit whatever the unit.
    return whole.astype(np.int64) + (times - whole) / np.timedelta64(1, "s")


def index_seconds(values: object) -> Floats | None:
    """Seconds since 1970, if the index holds dates, periods, or dates as ISO text."""
    index: Any = getattr(values, "index", None)
    if hasattr(index, "to_timestamp"):
        index = index.to_timestamp()
    kind = getattr(index, "inferred_type", None)
    is_iso = kind == "string" and any(re.match(r"\d{4}-\d\d\b", str(first)) for first in index[:1])
    if is_iso or kind in ("date", "datetime"):
        with suppress(TypeError, ValueError):
            index = index.astype("datetime64[us]")
    if not hasattr(index, "tz_localize"):
        return None
    # Days keep to the local clock, and hours to the unbroken one.
    local = index.tz_localize(None)
    instants = local if index.tz is None or (local == local.normalize()).all() else index.tz_convert(None)
    return in_seconds(instants.to_numpy())


def refuse_falling_index(values: object, name: str) -> None:
    """An index that falls is a time, newest first, if it has a name or holds years. Row numbers may fall."""
    index: Any = getattr(values, "index", None)
    if (
        not getattr(index, "is_monotonic_decreasing", False)
        or len(index) < 3
        or index.is_monotonic_increasing
    ):
        return
    first = index.get_level_values(0)
    are_years = first.dtype.kind in "iuf" and first.min() >= 1500 and first.max() <= 2100
    if are_years or any(index.names) or first.dtype.kind == "m":
        raise InputError(
            f"the rows of {name} seem to run backwards, as their index falls. Sort them, or pass an array."
        )
