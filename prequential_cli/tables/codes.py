"""Values that look like codes for missing."""

import re

import numpy as np
import polars as pl

from prequential_cli.arrays import Floats

_CUSTOMARY = re.compile(
    r"-?(9{2,}[0-9]?|8{3,}|7{3,})(\.9+)?|-[67]999|-999\.25|-273\.15"
    r"|-?3276\.?[78]|6553\.?5|-?214748364[78]|-?[\d.]+e\+[23]\d"
)
# Each with the others that come beside it, for "refused" and "does not know".
_SURVEY_CODES = {9.0: (8, 9), 99.0: (98, 99), 255.0: (255,), -1.0: (-1,), -9.0: (-8, -9)}
_GLANCE = 1000
_MIN_DISTINCT = 8  # among fewer values than this, one that stands apart is just another setting


def suspect_code(column: pl.Series) -> float | None:
    """An extreme value that stands apart from the rest, and is a customary code, or is repeated exactly.

    Examples
    --------
    >>> suspect_code(pl.Series([3.1, -999, 2.7, 4.4])), suspect_code(pl.Series([31.5, 0, 0, 32.7, 30.4]))
    (-999.0, None)
    """
    first = column.head(_GLANCE).drop_nulls().to_numpy()
    for code in map(float, filter(None, (column.min(), column.max()))):  # type: ignore[arg-type]
        # Measurements scaled to run from -1 are no scale, and a long column of them need not be sorted.
        if code in _SURVEY_CODES and not (first % 1).any() and _is_off_the_scale(_SURVEY_CODES[code], column):
            return code
        is_customary = _CUSTOMARY.fullmatch(f"{code:.12g}") is not None
        # Codes come in families, such as -999 and -998, which must not hide each other.
        family = min(0.12 * abs(code), 112) if is_customary and abs(code) > 900 else 0
        glanced = first[np.abs(first - code) > family]
        if glanced.size and not _is_apart(code, glanced):
            continue  # more values can only close the gap, so a long column need not be gone through
        values = column.drop_nulls().to_numpy()
        count = np.count_nonzero(values == code)
        rest = values[np.abs(values - code) > family]
        if count < (1 if is_customary else 2) or rest.size < 3 or np.ptp(rest) == 0:
            continue
        if not _is_apart(code, rest):
            continue
        if is_customary:
            return code
        if code < 0 or _gap(code, rest) > 4.5:
            distinct = np.unique(rest)
            is_common = code < 0 or count > rest.size / len(distinct)
            if len(distinct) >= _MIN_DISTINCT and is_common and not _leads_into(code, distinct):
                return code
    return None


def _is_off_the_scale(codes: tuple[int, ...], column: pl.Series) -> bool:
    """Whether the other values fill a run of whole numbers, such as 1 to 5, and many lie past its end."""
    distinct = np.sort(column.drop_nulls().unique().to_numpy())
    is_code = np.isin(distinct, codes)
    scale = distinct[~is_code]
    if len(scale) < 2 or (scale % 1).any() or len(scale) < 0.75 * (np.ptp(scale) + 1):
        return False
    gap = distinct[is_code].min() - scale[-1] if codes[0] > 0 else scale[0] - distinct[is_code].max()
    # A mere tail would spread its rows over the gap.
    return bool(gap > 1 and (column == codes[-1]).sum() * np.log(gap) > np.log(1000))


def _is_apart(code: float, rest: Floats) -> bool:
    is_lone_negative = rest.min() >= 0 and (code <= -9 or (code < 0 and code.is_integer()))
    return _gap(code, rest) > 1 or bool(is_lone_negative)


def _leads_into(code: float, distinct: Floats) -> bool:
    """Whether the values count on from it, as in -1, 0, 2, 5 or in -10, 0, 10, 20."""
    step = distinct[0] - code
    return bool(step == distinct[1] - distinct[0] or (step == 1 and not (distinct % 1).any()))


def _gap(code: float, rest: Floats) -> float:
    """How far the code is from the other values, in units of their range."""
    return float(np.abs(rest - code).min() / max(np.ptp(rest), abs(code) / 5))
