"""The keys of every config that reads a table. Each has the meaning of the option of the same name."""

from typing import Annotated, Any, Literal

from pydantic import Field

from prequential_cli.config.fields import Flag, OneOrMore, Section, Text, choice
from prequential_cli.tables.options import DateOrder, TableOptions

_DATE_ORDERS: dict[str | None, DateOrder] = {"day_first": "day-first", "month_first": "month-first"}


Texts = OneOrMore[Text]


class TableSection(Section):
    missing: Texts = Field([], description="Codes for a missing value.")
    time: Text | None = Field(None, description="The column that orders the rows, or none.")
    decimal: Annotated[Literal["point", "comma"], choice("point", "comma")] | None = Field(
        None, description="The decimal mark, if 1,234 could be either."
    )
    dates: Annotated[Literal["day_first", "month_first"], choice("day_first", "month_first")] | None = Field(
        None, description="How to read 01/02/2024."
    )
    categorical: Texts = Field([], description="Columns whose numbers are labels.")
    sheet: Text | None = Field(None, description="The sheet of a workbook.")
    header: Flag = Field(False, description="The first row holds names, though they are numbers.")

    def options(self) -> TableOptions:
        given: dict[str, Any] = {name: getattr(self, name) for name in TableSection.model_fields}
        given |= {"missing": tuple(self.missing), "categorical": tuple(self.categorical)}
        return TableOptions(**given)._replace(dates=_DATE_ORDERS.get(self.dates))
