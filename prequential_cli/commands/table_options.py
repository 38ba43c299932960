"""The options of every command that reads a table."""

import inspect
import os
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from prequential_cli.tables.options import DateOrder, Decimal, TableOptions

Target = Annotated[
    str, Option("--target", metavar="COLUMN", help="The column to predict, by name or number from 1.")
]
Inputs = Annotated[
    str | None,
    Option(
        "--inputs",
        metavar="A,B",
        help="Input columns, or none. [default: all but row numbers, IDs and dates]",
    ),
]
Weights = Annotated[
    str | None, Option("--weights", metavar="COLUMN", help="A column that gives each row's weight.")
]
Id = Annotated[
    str | None, Option("--id", metavar="COLUMN", help="The column that tells several series apart.")
]
Season = Annotated[
    str | None,
    Option("--season", metavar="STEPS", help="Such as 12, or 24,168, or none. [default: found]"),
]

ModelFolder = Annotated[Path, Argument(metavar="MODEL", help="The folder that `fit` wrote.")]
OtherTarget = Annotated[
    str | None, Option("--target", metavar="COLUMN", help="The target's column, if it has another name here.")
]
OtherInputs = Annotated[
    str | None,
    Option(
        "--inputs", metavar="A,B", help="The inputs' columns in the model's order, if named otherwise here."
    ),
]

_OPTIONS = {
    "missing": Annotated[
        list[str] | None,
        Option("--missing", metavar="CODE", help="A code for a missing value, or none. May be repeated."),
    ],
    "time": Annotated[
        str | None,
        Option(
            "--time", metavar="COLUMN", help="The column or columns of the time, or none. [default: found]"
        ),
    ],
    "decimal": Annotated[
        Decimal | None, Option("--decimal", help="The decimal mark, if 1,234 could be either.")
    ],
    "dates": Annotated[DateOrder | None, Option("--dates", help="How to read 01/02/2024.")],
    "categorical": Annotated[
        list[str] | None, Option("--categorical", metavar="A,B", help="Columns whose numbers are labels.")
    ],
    "sheet": Annotated[str | None, Option("--sheet", metavar="NAME", help="The sheet of a workbook.")],
    "header": Annotated[bool, Option("--header", help="The first row holds names, though they are numbers.")],
    "header_line": Annotated[
        int | None, Option("--header-line", metavar="N", min=0, help="The line of the names, or 0 for none.")
    ],
    "separator": Annotated[
        str | None, Option("--separator", metavar="MARK", help="A character, or tab, space or none.")
    ],
    "encoding": Annotated[
        str | None, Option("--encoding", metavar="NAME", help="The encoding of a text file, such as cp1251.")
    ],
    "time_format": Annotated[
        str | None,
        Option("--time-format", metavar="FORMAT", help="How times are written, such as %d.%m.%Y %H:%M."),
    ],
    "keep_totals": Annotated[
        bool, Option("--keep-totals", help="Rows that look like totals or means are data.")
    ],
}


def reads_tables(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the table options, which it receives as one argument, `reading: TableOptions`."""

    @wraps(command)
    def with_options(**arguments: Any) -> None:
        given = {name: value for name in _OPTIONS if (value := arguments.pop(name)) is not None}
        tuples: dict[str, Any] = {
            name: tuple(value) for name, value in given.items() if isinstance(value, list)
        }
        command(**arguments, reading=TableOptions(**given | tuples))

    own = [
        parameter for name, parameter in inspect.signature(command).parameters.items() if name != "reading"
    ]
    added = [
        inspect.Parameter(
            name,
            inspect.Parameter.KEYWORD_ONLY,
            default=False if getattr(TableOptions(), name) is False else None,
            annotation=annotation,
        )
        for name, annotation in _OPTIONS.items()
    ]
    vars(with_options)["__signature__"] = inspect.Signature([*own, *added])
    with_options.__annotations__ = {parameter.name: parameter.annotation for parameter in [*own, *added]}
    return with_options


def limit_cores(jobs: int | None) -> None:
    """Hold the parsing and writing of tables to `--jobs`. It must be called before polars is imported."""
    if jobs:
        os.environ["POLARS_MAX_THREADS"] = str(jobs)
