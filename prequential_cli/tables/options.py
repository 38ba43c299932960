"""What a user may say about a table, because the file cannot."""

from collections.abc import Sequence
from typing import Literal, NamedTuple, Self

Decimal = Literal["point", "comma"]
DateOrder = Literal["day-first", "month-first", "year-first"]
NO_TIME = NO_CODES = "none"


class Habits(NamedTuple):
    """What earlier files showed of their times.

    That is their order of `dates`; a `zone` whose summer time their clock kept, and its first offset; the
    first and last of their numbered `periods`; and whether they state an offset from UTC.
    """

    dates: DateOrder | None = None
    zone: str | None = None
    zone_offset: float = 0.0
    periods: tuple[float, float] | None = None
    has_offset: bool = False


class TableOptions(NamedTuple):
    """The table options, and what the job knows: the `names` of the columns that it wants, and `habits`."""

    missing: tuple[str, ...] = ()
    time: str | None = None
    decimal: Decimal | None = None
    dates: DateOrder | None = None
    categorical: tuple[str, ...] = ()
    sheet: str | None = None
    header: bool = False
    header_line: int | None = None
    separator: str | None = None
    encoding: str | None = None
    time_format: str | None = None
    keep_totals: bool = False
    names: tuple[str, ...] = ()
    habits: Habits = Habits()

    def expecting(self, *wanted: str | Sequence[str] | None) -> Self:
        """These options, with names (or comma-separated lists of them) by which to find the header."""
        lists = [[names] if isinstance(names, str) else names for names in wanted if names]
        return self._replace(names=(*self.names, *(name for names in lists for name in names)))
