"""Writing one file safely: whole or not at all, and no more open to others than the file that it replaces."""

import csv
import hashlib
import io
import json
import os
import shutil
import stat
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any

from prequential_cli.errors import InputError

CHART_MARK = "prequential chart"
"""In the metadata of a chart that --plot writes, so that a later one may replace it."""
RESULTS = Path("results")
UNFINISHED = ".*.[0-9]*.partial"
"""The pattern of the files that a killed `atomic_file` leaves."""


@contextmanager
def atomic_file(path: Path, *, durable: bool = True, like: Path | None = None) -> Iterator[IO[bytes]]:
    """Write `path` whole or not at all.

    Parameters
    ----------
    durable : bool
        Also wait for the disk, against a power cut.
    like : Path, optional
        The file whose owner and permissions to keep, if it exists. By default, `path`.
    """
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    like = like or path
    is_replacing = like.is_file()
    try:
        descriptor = os.open(partial, _CREATE, 0o600 if is_replacing else 0o666)
        with os.fdopen(descriptor, "wb") as file:
            if is_replacing:
                _copy_access(like, partial)
            yield file
            if durable:
                file.flush()
                os.fsync(file.fileno())
        partial.replace(path)
        if durable:
            sync_folder(path.parent)
    except OSError as error:
        error.filename = str(path)
        raise
    finally:
        with suppress(OSError):
            partial.unlink()


_CREATE = os.O_WRONLY | os.O_CREAT | os.O_TRUNC | getattr(os, "O_BINARY", 0)


def _copy_access(old: Path, new: Path) -> None:
    before = old.stat()
    if os.name == "posix":
        for owner in (-1, before.st_uid):  # only the superuser may give a file away
            with suppress(OSError):
                os.chown(new, owner, before.st_gid)
    with suppress(OSError):  # some file systems have no permissions
        shutil.copystat(old, new)  # access control lists too
        os.utime(new)
        if new.stat().st_gid != before.st_gid:
            new.chmod(stat.S_IMODE(before.st_mode) & ~stat.S_IRWXG)


def sync_folder(folder: Path) -> None:
    """Wait until the renames in `folder` are on the disk, where the system offers that."""
    with suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def write_text(path: Path, text: str) -> None:
    """Replace `path` atomically, unless it holds this text already."""
    data = text.encode()
    if not (path.is_file() and path.read_bytes() == data):
        with atomic_file(path) as file:
            file.write(data)


def check_output(path: Path) -> None:
    """Refuse, before the work is done, a file or folder that could be neither written nor made."""
    for place in (path, *path.absolute().parents):
        try:
            is_folder = stat.S_ISDIR(place.stat().st_mode)
        except (FileNotFoundError, NotADirectoryError):
            if not place.is_symlink():
                continue
            problem = f"{place} is a link that leads nowhere"
        except OSError as error:
            problem = str(error.strerror).lower()
        else:
            if (is_folder or place == path) and os.access(place, os.W_OK):
                return
            problem = f"{place} is not {'open to you' if is_folder or place == path else 'a folder'}"
        raise InputError(f"Cannot write to {path}: {problem}. Give another --out.")


def short_digest(content: Any) -> str:
    """A name for JSON-like `content` that changes whenever it does."""
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()[:12]


def spreadsheet_text(text: str) -> str:
    """Text that a spreadsheet will show, and not run as a formula."""
    return f"'{text}" if text.startswith(("=", "+", "-", "@", "\t", "\r")) else text


def write_csv(path: Path, columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Write a small table. None and NaN are left empty."""

    def field(value: object) -> object:
        if isinstance(value, str):
            return spreadsheet_text(value)
        return value if value == value else None

    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(map(field, columns))
    writer.writerows(map(field, row) for row in rows)
    write_text(path, text.getvalue())


def file_digest(path: Path) -> str:
    """By which a file that we wrote is known again, unless it was edited."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
