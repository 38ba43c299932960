"""The model folder, whose model and track record are replaced together or not at all.

Both new files are first written under waiting names. Renaming the track record is the one step that
commits: from then on the waiting model is the model, whether or not it has been renamed in its turn.
"""

import shutil
import zipfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from tokenize import TokenError
from typing import IO, Any, NamedTuple

import numpy as np

from prequential_cli.errors import InputError
from prequential_cli.files import atomic_file, sync_folder
from prequential_cli.storage.columns import write_columns
from prequential_cli.storage.drawn import clear_figures
from prequential_cli.storage.folders import (
    MANIFEST,
    MODEL,
    locked,
    own_manifest,
    read_manifest,
    write_manifest,
)

KIND = "fit"
TRACK = "prequential.csv"
BEFORE_UPDATE = ".undo.npz"
OWN_FILES = (MANIFEST, MODEL, TRACK, BEFORE_UPDATE)
_WAITING_TRACK = f".next-{TRACK}"
_WAITING_MODEL = f".next-{MODEL}"  # it replaces the old model for good
_WAITING_UPDATE = ".next-update.npz"  # it leaves the old model to go back to


class Saved(NamedTuple):
    """The contents of a folder's three files."""

    arrays: Mapping[str, Any]
    track: Mapping[str, np.ndarray]
    config: Mapping[str, Any]


def check_free(folder: Path, *, force: bool) -> None:
    """Refuse a folder that holds anything but a model, and one that holds a model unless `force`."""
    own_manifest(folder, KIND)
    if _model_file(folder).exists() and not force:
        raise InputError(
            f"{folder} holds a model already. Give --force to replace it or another --out to keep it, "
            "or add rows to it with `prequential update`."
        )


def holds(folder: Path, file: Path) -> bool:
    """Whether `file` is one of those that make up the model."""
    return file.exists() and any(
        (folder / name).exists() and file.samefile(folder / name) for name in OWN_FILES
    )


@contextmanager
def held(folder: Path) -> Iterator[None]:
    """Hold the folder of an existing model against other commands."""
    read_manifest(folder, KIND)
    with locked(folder):
        _settle(folder)
        yield


def save(folder: Path, saved: Saved, *, undoable: bool) -> None:
    """The caller holds the folder's lock."""
    waiting = _WAITING_UPDATE if undoable else _WAITING_MODEL
    _commit(folder, waiting, lambda file: np.savez(file, allow_pickle=False, **saved.arrays), *saved[1:])


def restore(folder: Path, track: Mapping[str, np.ndarray], config: Mapping[str, Any]) -> None:
    """Put back the model from before the last update, whose `track` and `config` these are."""

    def copy(file: IO[bytes]) -> None:
        with (folder / BEFORE_UPDATE).open("rb") as earlier:
            shutil.copyfileobj(earlier, file)

    _commit(folder, _WAITING_MODEL, copy, track, config)


@contextmanager
def opened(folder: Path, *, before_update: bool = False) -> Iterator[Mapping[str, Any]]:
    """The model's arrays, each read when it is asked for. Any sign of damage becomes a message."""
    read_manifest(folder, KIND)
    if before_update and not (folder / BEFORE_UPDATE).exists():
        raise InputError(f"{folder} has no update to undo. Only the last one can be undone, and only once.")
    try:
        file = (folder / BEFORE_UPDATE).open("rb") if before_update else _open_model(folder)
        with file, _Arrays(file) as arrays:
            yield arrays
    except (zipfile.BadZipFile, KeyError, NotImplementedError) as error:
        raise InputError(
            f"{folder / (BEFORE_UPDATE if before_update else MODEL)} is damaged or cut short. "
            "Restore it from a copy, or fit again with --force."
        ) from error


class _Arrays(np.lib.npyio.NpzFile):
    """Whatever a damaged array makes NumPy raise becomes BadZipFile, which no learner raises."""

    def __getitem__(self, key: str) -> Any:
        try:
            return super().__getitem__(key)
        except (EOFError, ValueError, TypeError, SyntaxError, RuntimeError, TokenError) as error:
            raise zipfile.BadZipFile from error


def _open_model(folder: Path) -> IO[bytes]:
    for _ in range(3):  # another command may rename the file just after it has been chosen
        with suppress(FileNotFoundError):
            return _model_file(folder).open("rb")
    raise InputError(f"{folder} has no {MODEL}: its fit did not finish. Run `fit` again.")


def _model_file(folder: Path) -> Path:
    for name in (_WAITING_MODEL, _WAITING_UPDATE):
        if (folder / name).exists() and not (folder / _WAITING_TRACK).exists():
            return folder / name
    return folder / MODEL


def _commit(
    folder: Path,
    waiting: str,
    write_model: Callable[[IO[bytes]], None],
    track: Mapping[str, np.ndarray],
    config: Mapping[str, Any],
) -> None:
    _settle(folder)
    if not (folder / MANIFEST).exists():
        write_manifest(folder, KIND, {"config": config})
    try:
        with atomic_file(folder / _WAITING_TRACK, like=folder / TRACK) as file:
            write_columns(track, file)
        with atomic_file(folder / waiting, like=folder / MODEL) as file:
            write_model(file)
        clear_figures(folder)
        (folder / _WAITING_TRACK).replace(folder / TRACK)
    except OSError as error:
        error.filename = str(folder)
        raise
    finally:
        # Windows cannot rename a model that `predict` has open. The next command then does.
        with suppress(PermissionError):
            _settle(folder)
    with suppress(OSError):  # it only describes the model, which is safe by now
        write_manifest(folder, KIND, {"config": config})


def _settle(folder: Path) -> None:
    """Finish a save that was committed, or clear away one that was not."""
    if (folder / _WAITING_TRACK).exists():
        for name in (_WAITING_MODEL, _WAITING_UPDATE, _WAITING_TRACK):
            (folder / name).unlink(missing_ok=True)
    elif (waiting := _model_file(folder)).name != MODEL:
        sync_folder(folder)
        if waiting.name == _WAITING_MODEL:
            (folder / BEFORE_UPDATE).unlink(missing_ok=True)
        elif (folder / MODEL).exists():
            (folder / MODEL).replace(folder / BEFORE_UPDATE)
        waiting.replace(folder / MODEL)
        sync_folder(folder)
