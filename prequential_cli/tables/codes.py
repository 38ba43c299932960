"""Values that look like codes for missing."""

import re

import numpy as np
import polars as pl

_CUSTOMARY = re.compile(
    r"-?(9{2,}[0-9]?|8{3,}|7{3,})(\.9+)?|-[67]999|-999\.25|-273\.15"
    r"|-?3276\.?[78]|6553\.?5|-?214748364[78]|-?[\d.]+e\+[23]\d"
)
_MIN_DISTINCT = 8  # among fewer values than this, one that stands apart is just another setting


def suspect_code(column: pl.Series) -> float | None:
    """An extreme value that stands apart from the rest, and is a customary code, or is repeated exactly.

    Examples
    --------
    >>> suspect_code(pl.Series([3.1, -999, 2.7, 4.4])), suspect_code(pl.Series([31.5, 0, 0, 32.7, 30.4]))
    (-999.0, None)
    """
    for code in map(float, filter(None, (column.min(), column.max()))):  # type: ignore[arg-type]
        is_customary = _CUSTOMARY.fullmatch(f"{code:.12g}") is not None
        count = (column == code).sum()
        if count < (1 if is_customary else 2):
            continue
        values = column.drop_nulls().to_numpy()
        # Codes come in families, such as -999 and -998, which must not hide each other.
        family = min(0.12 * abs(code), 112) if is_customary and abs(code) > 900 else 0
        rest = values[np.abs(values - code) > family]
        if rest.size < 3 or np.ptp(rest) == 0:
            continue
        gap = np.abs(rest - code).min() / max(np.ptp(rest), abs(code) / 5)
        is_apart = gap > 1 or (code <= -9 and rest.min() >= 0 and np.sum(values < 0) == count)
        if is_customary and is_apart:
            return code
        if is_apart and (code < 0 or gap > 4.5):
            distinct = len(np.unique(rest))
            if distinct >= _MIN_DISTINCT and (code < 0 or count > rest.size / distinct):
                return code
    return None
