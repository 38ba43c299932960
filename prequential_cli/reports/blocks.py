"""The pieces of which every report is made. All their text is plain text, never markup."""

import re
from collections.abc import Sequence
from typing import NamedTuple

_CONTROL_CHARACTERS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


class Table(NamedTuple):
    """Rows of text. The first `text_columns` are set left, and the rest, being numbers, right."""

    columns: Sequence[str]
    rows: Sequence[Sequence[str]]
    text_columns: int = 1


Block = str | Table
"""A paragraph or a table."""


class Heading(NamedTuple):
    text: str


class Headline(NamedTuple):
    """A few numbers in large type, each with what it is."""

    numbers: Sequence[tuple[str, str]]


class FigurePlace(NamedTuple):
    """Where the figure of this name stands, if there is one. Figures with no place come last."""

    name: str


PageBlock = Block | Heading | Headline | FigurePlace
"""What a page may hold, beyond what a terminal shows."""


def printable(text: str) -> str:
    """Users' text without the control characters that would steer a terminal."""
    return _CONTROL_CHARACTERS.sub("\ufffd", text)
