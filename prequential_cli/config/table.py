"""The keys of every config that reads a table. Each has the meaning of the option of the same name."""

from typing import Annotated, Any, Literal, get_args

from pydantic import Field

from prequential_cli.config.fields import Flag, OneOrMore, Section, Text, Whole, choice, within
from prequential_cli.tables.options import DateOrder, TableOptions

_DATE_ORDERS: dict[str | None, DateOrder] = {order.replace("-", "_"): order for order in get_args(DateOrder)}


Texts = OneOrMore[Text]
HeaderLine = Annotated[Whole, within(0, 10_000)]


class TableSection(Section):
    missing: Texts = Field([], description="Codes for a missing value, or none.")
    time: Text | None = Field(None, description="The columns that give the time, or none.")
    decimal: Annotated[Literal["point", "comma"], choice("point", "comma")] | None = Field(
        None, description="The decimal mark, if 1,234 could be either."
    )
    dates: (
        Annotated[
            Literal["day_first", "month_first", "year_first"],
            choice("day_first", "month_first", "year_first"),
        ]
        | None
    ) = Field(None, description="How to read 01/02/2024.")
    categorical: Texts = Field([], description="Columns whose numbers are labels.")
    sheet: Text | None = Field(None, description="The sheet of a workbook.")
    header: Flag = Field(False, description="The first row holds names, though they are numbers.")
    header_line: HeaderLine | None = Field(None, description="The line of the names, or 0 for none.")
    separator: Text | None = Field(None, description="A character, or tab, space or none.")
    encoding: Text | None = Field(None, description="The encoding of a text file, such as cp1251.")
    time_format: Text | None = Field(None, description="How times are written, such as %d.%m.%Y %H:%M.")
    keep_totals: Flag = Field(False, description="Rows that look like totals or means are data.")

    def options(self) -> TableOptions:
        given: dict[str, Any] = {name: getattr(self, name) for name in TableSection.model_fields}
        given |= {"missing": tuple(self.missing), "categorical": tuple(self.categorical)}
        return TableOptions(**given)._replace(dates=_DATE_ORDERS.get(self.dates))
