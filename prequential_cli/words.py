"""Small pieces of English that messages and reports share."""

from collections.abc import Sequence


def counted(count: int, noun: str) -> str:
    """'1 row', '1,200 rows'."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(names: Sequence[str], *, most: int = 20) -> str:
    """'a, b, c', cut short if there are very many."""
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more


def shortened(text: str, most: int = 36) -> str:
    """A name that fits on an axis."""
    return text if len(text) <= most else text[: most - 1].rstrip() + "…"
