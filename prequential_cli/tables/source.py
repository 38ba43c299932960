"""The bytes of a file, unpacked, and as text."""

import bz2
import gzip
import io
import lzma
import re
import zipfile
import zlib
from pathlib import Path

from prequential_cli.errors import InputError
from prequential_cli.text import decode
from prequential_cli.words import listed

MAX_BYTES = 2 << 30
# Tables pack about 3 to 30 times. Only a file made to exhaust memory is both large and packed far tighter.
MAX_PACKING = 200
_ALWAYS_UNPACKED = 64 << 20
_PACKINGS = {b"\x1f\x8b": gzip, rb"BZh\d1AY": bz2, b"\xfd7zXZ": lzma}
_NO_TABLE = re.compile(r"(?i)(.*/)?(\..*|(read_?me|licen[cs]e).*|)|__MACOSX/.*")


def read_bytes(path: Path) -> bytes:
    """The content of a file or pipe, out of any gzip, bzip2, xz or zip file that holds it."""
    try:
        _check_size(path.stat().st_size, MAX_BYTES, path)
        with path.open("rb") as file:
            data = file.read(-1 if path.is_file() else MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    limit = min(MAX_BYTES, max(_ALWAYS_UNPACKED, MAX_PACKING * len(data), len(data)))
    try:
        for signature, packing in _PACKINGS.items():
            if re.match(signature, data):
                data = packing.open(io.BytesIO(data)).read(limit + 1)
        if data.startswith(b"PK\x03\x04"):
            archive = zipfile.ZipFile(io.BytesIO(data))
            _check_size(sum(member.file_size for member in archive.infolist()), limit, path)
            names = [name for name in archive.namelist() if not _NO_TABLE.fullmatch(name)]
            if len(names) == 1:
                data = archive.read(names[0])
            elif not {"[Content_Types].xml", "mimetype"} & set(names):  # a workbook is a zip file too
                raise InputError(f"{path} must hold one table, but has: {listed(names)}. Unpack it.")
    except (OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, RuntimeError, UnicodeError):
        raise InputError(f"{path} is damaged, unfinished or locked by a password.") from None
    _check_size(len(data), limit, path)
    return data


def as_utf8(data: bytes, path: Path, encoding: str | None) -> tuple[bytes, str | None]:
    """UTF-8 whose lines end in LF or CR LF, and the encoding, if it was guessed and may be wrong."""
    guess = None
    if encoding:
        try:
            data = data.decode(encoding).removeprefix("\ufeff").encode()
        except (LookupError, ValueError) as error:
            raise InputError(f"{path} cannot be read with --encoding {encoding}: {error}.") from None
    elif not data.isascii():
        text, found = decode(data, path, advice="If it is text, give its --encoding.")
        data = data if found == "utf_8" else text.encode()
        guess = None if found.startswith("utf") else found
    data = data.replace(b"\0", b"") if b"\0" in data else data
    data = data.removesuffix(b"\x1a")  # how DOS programs end a file
    if re.search(rb"\r[^\n]", data[: 1 << 16] + b"\n" + data[-1 << 16 :]):
        data = re.sub(rb"\r\r?\n|\r", b"\n", data)
    return (data if data.endswith(b"\n") else data + b"\n"), guess


def _check_size(size: int, limit: int, path: Path) -> None:
    if size > limit:
        raise InputError(
            f"{path} is too large: the limit is {MAX_BYTES >> 30} GiB unpacked, and {MAX_PACKING} times "
            "the size of a packed file. Split it into smaller files."
        )
