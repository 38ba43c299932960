"""How library code tells of long work without printing."""

import logging
from collections.abc import Callable

Progress = Callable[[int, int], None]
"""Called with the units of work done so far and their total."""

log = logging.getLogger("prequential")
"""Remarks made while work goes on. The command line shows those at INFO and above on standard error."""


def silent(done: int, total: int) -> None:
    """The default `Progress`: shows nothing."""
