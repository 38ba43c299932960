"""What a user may say about a table, because the file cannot."""

from typing import Literal, NamedTuple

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
