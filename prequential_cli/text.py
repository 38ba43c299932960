"""Turning users' files into text."""

from pathlib import Path

from prequential_cli.errors import InputError


def decode(data: bytes, path: Path) -> str:
    from charset_normalizer import from_bytes

    # Tables and configs are not prose, so no amount of odd characters rules an encoding out.
    encodings = ["utf_8", "utf_16", "cp1252"]
    match = from_bytes(data, cp_isolation=encodings, threshold=10, preemptive_behaviour=False).best()
    if match is None:
        raise InputError(f"{path} is not text in UTF-8, UTF-16 or Windows-1252.")
    return str(match)
