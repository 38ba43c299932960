"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Option

Out = Annotated[Path | None, Option("--out", help="Folder to write to. [default: under results/]")]
Jobs = Annotated[int | None, Option("--jobs", min=1, max=1024, help="Cores to use. [default: all]")]
AsJson = Annotated[bool, Option("--json", help="Print the outcome as one JSON object.")]
Overrides = Annotated[
    list[str] | None, Option("--set", metavar="KEY=VALUE", help="Override a config key. May be repeated.")
]
