"""`--import`: the one way in which a command runs a user's code. No config and no saved model can."""

import sys
from importlib import import_module
from pathlib import Path
from typing import Annotated

from typer import Option

from prequential_cli.errors import InputError

Imports = Annotated[
    list[str] | None,
    Option(
        "--import",
        metavar="MODULE",
        help="A Python module or file to import first, such as one with your own method. May be repeated.",
    ),
]


def import_modules(names: list[str] | None) -> list[str]:
    """Import each module (installed, or in the current folder) or .py file. Returns their names."""
    modules = []
    for name in names or []:
        path = Path(name)
        is_file = path.suffix == ".py"
        module = path.stem if is_file else name
        folder = str((path.parent if is_file else Path()).absolute())
        if folder not in sys.path:
            sys.path.append(folder)  # last, so that no file there hides a library
        try:
            found = import_module(module).__file__
        except Exception as error:  # the user's code may raise anything
            raise InputError(f"--import {name} failed: {type(error).__name__}: {error}") from error
        if is_file and not (found and path.exists() and path.samefile(found)):
            raise InputError(
                f"--import {name} found another module of that name, in {found}. Rename the file."
            )
        modules.append(module)
    return modules
