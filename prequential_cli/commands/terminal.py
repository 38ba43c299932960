"""Everything that a command shows: outcomes on standard output, remarks and progress on standard error."""

import json
import logging
import math
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from prequential_cli.progress import Progress, silent
from prequential_cli.reports.blocks import Block, Table, printable


def show(blocks: Iterable[Block]) -> None:
    for block in blocks:
        if isinstance(block, Table):
            _show_table(block)
        else:
            print(printable(block))


def show_json(outcome: Mapping[str, Any]) -> None:
    print(json.dumps(_plain(outcome), indent=2, allow_nan=False))


def remark(text: str) -> None:
    print(printable(text), file=sys.stderr, flush=True)


def tell(text: str, *, as_json: bool) -> None:
    """A line of the outcome that comes before the work. It must not spoil the output of --json."""
    if as_json:
        remark(text)
    else:
        show([text])


class RemarkHandler(logging.Handler):
    """Shows the library's log as remarks."""

    def emit(self, record: logging.LogRecord) -> None:
        remark(record.getMessage())


@contextmanager
def progress_bar(label: str) -> Iterator[Progress]:
    """A bar on standard error, if a person is watching it."""
    if not sys.stderr.isatty():
        yield silent
        return
    from rich import console, progress

    with progress.Progress(
        console=console.Console(stderr=True), transient=True, redirect_stdout=False
    ) as bar:
        task = bar.add_task(label, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)


def _show_table(table: Table) -> None:
    from rich import box, console, text
    from rich.table import Table as Grid

    grid = Grid(box=box.SIMPLE_HEAD, pad_edge=False)
    for position, name in enumerate(table.columns):
        is_text = position < table.text_columns
        grid.add_column(text.Text(printable(name)), justify="left" if is_text else "right", overflow="fold")
    for row in table.rows:
        grid.add_row(*(text.Text(printable(field)) for field in row))
    screen = console.Console(width=None if sys.stdout.isatty() else 1000)
    with screen.capture() as drawn:
        screen.print(grid)
    print("\n".join(line.rstrip() for line in drawn.get().splitlines()))


def _plain(value: Any) -> Any:
    """`value` in JSON's types, with null for what is not finite."""
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if hasattr(value, "tolist"):
        return _plain(value.tolist())
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    return value if isinstance(value, str | int | None) else str(value)
