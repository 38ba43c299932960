"""Small pieces of English that messages and reports share."""

import math
from collections.abc import Sequence


def counted(count: int, noun: str) -> str:
    """'1 row', '1,200 rows'."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def amount(value: float, digits: int = 4) -> str:
    """A number as people write it, with an exponent only if it is tiny or huge.

    >>> amount(61234.5), amount(0.0123456), amount(2.5), amount(3e-9)
    ('61,234', '0.01235', '2.5', '3e-09')
    """
    if math.isnan(value):
        return ""
    return f"{value:,.0f}" if 10**digits - 0.5 <= abs(value) < 1e15 else f"{value + 0.0:,.{digits}g}"


def span(lower: float, upper: float) -> str:
    """An interval, with digits enough to tell its ends apart. Empty if they are NaN.

    >>> span(54.321, 62.87), span(1999.12, 1999.57)
    ('54.3 to 62.9', '1,999.1 to 1,999.6')
    """
    if math.isnan(lower):
        return ""
    size = max(abs(lower), abs(upper))
    digits = math.ceil(math.log10(2 * size / max(upper - lower, 1e-6 * size))) + 1 if size else 0
    return f"{amount(lower, max(digits, 3))} to {amount(upper, max(digits, 3))}"


def listed(names: Sequence[str], *, most: int = 20) -> str:
    """'a, b, c', cut short if there are very many."""
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more


def shortened(text: str, most: int = 36) -> str:
    """A name that fits on an axis."""
    return text if len(text) <= most else text[: most - 1].rstrip() + "…"
