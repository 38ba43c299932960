"""Turning users' files into text."""

from pathlib import Path

from prequential_cli.errors import InputError


def decode(data: bytes, path: Path) -> str:
    from charset_normalizer import from_bytes

    # Tables and configs are not prose: odd characters rule no encoding out, and the first that fits is right.
    encodings = ["utf_8", "utf_16", "cp1252"]
    matches = from_bytes(data, cp_isolation=encodings, threshold=10, preemptive_behaviour=False)
    if not matches:
        raise InputError(f"{path} is not text in UTF-8, UTF-16 or Windows-1252.")
    return str(min(matches, key=lambda match: encodings.index(match.encoding)))
