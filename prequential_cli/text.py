"""Turning users' files into text."""

from pathlib import Path
from typing import NamedTuple

from prequential_cli.errors import InputError


class Decoded(NamedTuple):
    text: str
    encoding: str


def decode(data: bytes, path: Path, *, advice: str = "Save it as UTF-8.") -> Decoded:
    """The text of a file in Unicode or Windows-1252. `advice` ends the message if it is in neither.

    Examples
    --------
    >>> decode("20 °C".encode("cp1252"), Path("log.csv"))
    Decoded(text='20 °C', encoding='cp1252')
    """
    from charset_normalizer import from_bytes

    # Tables and configs are not prose, so the text is not judged by how much it looks like a language.
    match = from_bytes(
        data,
        cp_isolation=["utf_8", "utf_16", "utf_32", "cp1252"],
        steps=1,
        chunk_size=1,
        threshold=10,
        preemptive_behaviour=False,
    ).best()
    if match is None:
        raise InputError(f"{path} is not text in UTF-8, UTF-16, UTF-32 or Windows-1252. {advice}")
    return Decoded(str(match), match.encoding)
