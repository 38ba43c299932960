"""What every results folder has: a manifest that says whose it is, and a lock."""

import json
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from prequential_cli import __version__
from prequential_cli.errors import InputError
from prequential_cli.files import UNFINISHED, check_output, write_text

MANIFEST = "manifest.json"
MODEL = "model.npz"
FORMAT_VERSIONS = {"study": 2, "lags": 1, "fit": 2}
"""The version in which each kind of folder is written. Every earlier one is read."""
KINDS = tuple(FORMAT_VERSIONS)
_LOCK = ".lock"


def check_folder(folder: Path) -> None:
    """Refuse a path that cannot be a folder to write in."""
    check_output(folder)
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file, but a folder is needed. Give another --out.")


def own_manifest(folder: Path, kind: str) -> dict[str, Any]:
    """The manifest of a folder that is to take results of this `kind`; empty if the folder is new or empty.

    Any other folder is refused: one with a user's files, with results of another kind, or closed to writing.
    """
    check_folder(folder)
    if (folder / MANIFEST).exists():
        manifest = read_manifest(folder)
        if manifest["kind"] != kind:
            raise InputError(
                f"{folder} holds other work ('{manifest['kind']}' results), which is left as it is. "
                "Give another --out."
            )
        return manifest
    if folder.exists() and any(not entry.name.startswith(".") for entry in folder.iterdir()):
        raise InputError(f"{folder} holds other files. Give --out a new or empty folder.")
    return {}


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Create `folder` and hold it against other commands. The lock ends with the process, however it dies."""
    from filelock import FileLock, Timeout

    check_folder(folder)
    folder.mkdir(parents=True, exist_ok=True)
    try:
        held = FileLock(folder / _LOCK, timeout=0).acquire()
    except Timeout:
        raise InputError(f"{folder} is in use by another command. Try again when it has ended.") from None
    with held:
        for leftover in folder.rglob(UNFINISHED):
            leftover.unlink(missing_ok=True)
        yield


def write_manifest(folder: Path, kind: str, content: Mapping[str, Any]) -> None:
    """Mark `folder` as results of this `kind`, with the versions that made them."""
    loaded = {name: sys.modules.get(name) for name in ("numpy", "numba", "scipy")}
    versions = {name: module.__version__ for name, module in loaded.items() if module}
    versions |= {"prequential": __version__, "python": sys.version.split()[0]}
    manifest = {"format_version": FORMAT_VERSIONS[kind], "kind": kind, **content, "versions": versions}
    write_text(folder / MANIFEST, json.dumps(manifest, indent=2, ensure_ascii=False, allow_nan=False) + "\n")


def read_manifest(folder: Path, kind: str | None = None) -> dict[str, Any]:
    """The manifest of `folder`, checked for its format version and, if given, its `kind`."""
    path = folder / MANIFEST
    if not path.is_file():
        raise InputError(f"{folder} is not a results or model folder: there is no {MANIFEST} in it.")
    try:
        manifest: dict[str, Any] = json.loads(path.read_bytes())
        found = manifest["kind"]
        version = int(manifest["format_version"])
        newest = FORMAT_VERSIONS.get(found, version)
    except (ValueError, KeyError, TypeError):
        raise InputError(f"{path} is damaged, or was not written by prequential.") from None
    if version > newest:
        raise InputError(
            f"{folder} has format version {version}, newer than version {newest}, "
            "which this release reads. Upgrade prequential to open it."
        )
    if kind not in (None, found):
        raise InputError(f"{folder} holds '{found}' results, but '{kind}' results are needed here.")
    return manifest
