"""The dates that a pandas series or data frame brings in its index. pandas is not imported here."""

import re
from contextlib import suppress
from typing import Any

import numpy as np

from prequential_cli.arrays import Floats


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
    return (instants.to_numpy() - np.datetime64(0, "s")) / np.timedelta64(1, "s")
