"""Writing results safely: atomic files, folder locks, manifests and CSV."""

import csv
import io
import json
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any

from prequential_cli import __version__
from prequential_cli.errors import InputError

RESULTS = Path("results")
MANIFEST = "manifest.json"
KINDS = ("study", "lags", "fit")  # of configs, and of the folders that they lead to
FORMAT_VERSION = 1
_LOCK = ".lock"
_UNFINISHED = ".partial"


@contextmanager
def atomic_file(path: Path, *, durable: bool = True) -> Iterator[IO[bytes]]:
    """Write `path` whole or not at all. `durable` also waits for the disk, against a power cut."""
    partial = path.with_name(f".{path.name}.{os.getpid()}{_UNFINISHED}")
    try:
        with partial.open("wb") as file:
            yield file
            if durable:
                file.flush()
                os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        error.filename = str(path)
        raise
    finally:
        with suppress(OSError):
            partial.unlink()


def write_text(path: Path, text: str) -> None:
    """Replace `path` atomically, unless it holds this text already."""
    data = text.encode()
    if not (path.is_file() and path.read_bytes() == data):
        with atomic_file(path) as file:
            file.write(data)


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Create `folder` and hold it against other commands. The lock ends with the process, however it dies."""
    from filelock import FileLock, Timeout

    refuse_file(folder)
    folder.mkdir(parents=True, exist_ok=True)
    try:
        held = FileLock(folder / _LOCK, timeout=0).acquire()
    except Timeout:
        raise InputError(f"{folder} is in use by another command. Try again when it has ended.") from None
    with held:
        for leftover in folder.rglob(f".*{_UNFINISHED}"):
            leftover.unlink(missing_ok=True)
        yield


def refuse_file(folder: Path) -> None:
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file, but a folder is needed. Give another --out.")


def holds_other_files(folder: Path) -> bool:
    """Whether `folder` has visible content but no manifest, and so belongs to someone else."""
    if not folder.is_dir() or (folder / MANIFEST).exists():
        return False
    return any(not entry.name.startswith(".") for entry in folder.iterdir())


def write_manifest(folder: Path, kind: str, content: Mapping[str, Any]) -> None:
    """Mark `folder` as results of this `kind`, with the versions that made them."""
    import sys

    loaded = {name: sys.modules.get(name) for name in ("numpy", "numba", "scipy")}
    versions = {name: module.__version__ for name, module in loaded.items() if module}
    versions |= {"prequential": __version__, "python": sys.version.split()[0]}
    manifest = {"format_version": FORMAT_VERSION, "kind": kind, **content, "versions": versions}
    write_text(folder / MANIFEST, json.dumps(manifest, indent=2, ensure_ascii=False, allow_nan=False) + "\n")


def read_manifest(folder: Path, kind: str | None = None) -> dict[str, Any]:
    """The manifest of `folder`, checked for its format version and, if given, its `kind`."""
    path = folder / MANIFEST
    if not path.is_file():
        raise InputError(f"{folder} is not a results or model folder: there is no {MANIFEST} in it.")
    try:
        manifest: dict[str, Any] = json.loads(path.read_bytes())
        is_newer, found = manifest["format_version"] > FORMAT_VERSION, manifest["kind"]
    except (ValueError, KeyError, TypeError):
        raise InputError(f"{path} is damaged, or was not written by prequential.") from None
    if is_newer:
        raise InputError(
            f"{folder} has format version {manifest['format_version']}, newer than version {FORMAT_VERSION}, "
            "which this release reads. Upgrade prequential to open it."
        )
    if kind not in (None, found):
        raise InputError(f"{folder} holds '{found}' results, but '{kind}' results are needed here.")
    return manifest


def short_digest(content: Any) -> str:
    """A name for JSON-like `content` that changes whenever it does."""
    import hashlib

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
