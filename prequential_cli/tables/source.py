"""From a file of any kind to plain text: UTF-8 bytes with one kind of line end."""

import gzip
import io
import zlib
from pathlib import Path
from typing import IO

from prequential_cli.errors import InputError
from prequential_cli.text import decode

MAX_BYTES = 2 << 30
# Tables pack about 3 to 30 times. Only a file made to exhaust memory is both large and packed far tighter.
MAX_PACKING = 200
_ALWAYS_UNPACKED = 64 << 20
_GZIP, _ZIP, _OLD_EXCEL = b"\x1f\x8b", b"PK\x03\x04", b"\xd0\xcf\x11\xe0"


def read_text(path: Path, sheet: str | None) -> tuple[bytes, list[str]]:
    """The text of `path`, and what is worth saying of how it was had. A sheet becomes tab-separated."""
    data = _read_bytes(path)
    if data.startswith(_GZIP):
        try:
            with gzip.open(io.BytesIO(data)) as unpacking:
                data = _read_up_to(unpacking, unpacked_limit(len(data)), path)
        except (OSError, EOFError, zlib.error):
            raise InputError(f"{path} is a damaged or unfinished gzip file.") from None
    if data.startswith((_ZIP, _OLD_EXCEL)):
        from prequential_cli.tables.workbooks import read_sheet

        return read_sheet(data, path, sheet)
    if not data.isascii() or b"\0" in data:  # plain ASCII is UTF-8 as it stands
        data = decode(data, path).replace("\0", "").encode()
    if b"\r" in data:
        data = data.replace(b"\r\r\n", b"\n").replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    return data, []


def unpacked_limit(packed_size: int) -> int:
    return min(MAX_BYTES, max(_ALWAYS_UNPACKED, MAX_PACKING * packed_size))


def too_large(path: Path) -> InputError:
    return InputError(
        f"{path} is too large: the limit is {MAX_BYTES >> 30} GiB unpacked, and {MAX_PACKING} times "
        "the size of a packed file. Split it into smaller files."
    )


def _read_bytes(path: Path) -> bytes:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise too_large(path)
        if path.is_file():
            return path.read_bytes()
        with path.open("rb") as pipe:
            return _read_up_to(pipe, MAX_BYTES, path)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None


def _read_up_to(stream: IO[bytes] | gzip.GzipFile, limit: int, path: Path) -> bytes:
    content = io.BytesIO()
    while chunk := stream.read(1 << 22):
        content.write(chunk)
        if content.tell() > limit:
            raise too_large(path)
    return content.getvalue()
