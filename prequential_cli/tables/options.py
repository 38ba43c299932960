"""What a user may say about a table, because the file cannot."""

from collections.abc import Sequence
from typing import Literal, NamedTuple, Self

Decimal = Literal["point", "comma"]
DateOrder = Literal["day-first", "month-first"]

NO_TIME = "none"


class TableOptions(NamedTuple):
    """Columns are given by name or by number. `time` may be `NO_TIME`, to keep the order of the file."""

    missing: tuple[str, ...] = ()
    time: str | None = None
    decimal: Decimal | None = None
    dates: DateOrder | None = None
    categorical: tuple[str, ...] = ()
    sheet: str | None = None
    header: bool = False
    names: tuple[str, ...] = ()

    def expecting(self, *wanted: str | Sequence[str] | None) -> Self:
        """These options, with names (or comma-separated lists of them) by which to find the header."""
        lists = [[names] if isinstance(names, str) else names for names in wanted if names]
        return self._replace(names=(*self.names, *(name for names in lists for name in names)))
