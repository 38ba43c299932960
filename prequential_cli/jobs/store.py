"""The model folder, whose model and track record are replaced together or not at all.

Both new files are first written under waiting names. Renaming the track record is the one step that
commits: from then on the waiting model is the model, whether or not it has been renamed in its turn.
"""

import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

import numpy as np
import polars as pl

from prequential_cli.core.records import from_arrays, to_arrays
from prequential_cli.errors import InputError
from prequential_cli.files import atomic_file
from prequential_cli.jobs.columns import Columns
from prequential_cli.jobs.engine import Engine, engine_class, nested, part
from prequential_cli.jobs.ledger import Ledger
from prequential_cli.jobs.model import Description, Model, TrackRecord
from prequential_cli.storage.folders import MANIFEST, own_manifest, read_manifest, write_manifest

KIND = "fit"
MODEL, TRACK = "model.npz", "prequential.csv"
OWN_FILES = (MANIFEST, MODEL, TRACK)
_WAITING_MODEL, _WAITING_TRACK = f".next-{MODEL}", f".next-{TRACK}"


def check_free(folder: Path, *, force: bool) -> None:
    """Refuse a folder that holds anything but a model, and one that holds a model unless `force`."""
    own_manifest(folder, KIND)
    if _model_file(folder).exists() and not force:
        raise InputError(
            f"{folder} holds a model already. Give --force to replace it or another --out to keep it, "
            "or add rows to it with `prequential update`."
        )


def save(model: Model, folder: Path) -> None:
    """The caller holds the folder's lock."""
    arrays = nested("engine", model.engine.state())
    for name in ("description", "columns", "track", "ledger"):
        arrays |= to_arrays(getattr(model, name), name)
    settle(folder)
    if not (folder / MANIFEST).exists():
        _write_manifest(model, folder)
    try:
        with atomic_file(folder / _WAITING_TRACK) as file:
            _write_track(model.track, file)
        with atomic_file(folder / _WAITING_MODEL) as file:
            np.savez(file, allow_pickle=False, **arrays)
        (folder / _WAITING_TRACK).replace(folder / TRACK)
    except OSError as error:
        error.filename = str(folder)
        raise
    finally:
        settle(folder)
    with suppress(OSError):  # it only describes the model, which is safe by now
        _write_manifest(model, folder)


def settle(folder: Path) -> None:
    """Finish a save that was committed, or clear away one that was not. The caller holds the lock."""
    if (folder / _WAITING_TRACK).exists():
        (folder / _WAITING_MODEL).unlink(missing_ok=True)
        (folder / _WAITING_TRACK).unlink()
    elif (folder / _WAITING_MODEL).exists():
        (folder / _WAITING_MODEL).replace(folder / MODEL)


def load(folder: Path) -> Model:
    with _opened(folder) as arrays:
        description = from_arrays(Description, arrays, "description")
        track, ledger = from_arrays(TrackRecord, arrays, "track"), from_arrays(Ledger, arrays, "ledger")
        return Model(description, *_predicting_parts(arrays), track, ledger)


def load_for_prediction(folder: Path) -> tuple[Columns, Engine]:
    """Only the parts whose size does not grow with the rows learned."""
    with _opened(folder) as arrays:
        return _predicting_parts(arrays)


def write_columns(columns: Mapping[str, np.ndarray], file: IO[bytes]) -> None:
    """CSV in which NaN is left empty and every number reads back exactly."""
    frame = pl.DataFrame(dict(columns), nan_to_null=True)
    for position, piece in enumerate(frame.iter_slices(100_000)):
        # Written through Python, so that a full disk or a closed pipe is an ordinary OSError.
        text = piece.write_csv(include_header=position == 0).encode()
        while text:  # an unbuffered stream may take only a part
            text = text[file.write(text) :]


def _predicting_parts(arrays: Mapping[str, np.ndarray]) -> tuple[Columns, Engine]:
    engine = engine_class(from_arrays(str, arrays, "description.engine"))
    return from_arrays(Columns, arrays, "columns"), engine.from_state(part("engine", arrays))


def _model_file(folder: Path) -> Path:
    is_committed = (folder / _WAITING_MODEL).exists() and not (folder / _WAITING_TRACK).exists()
    return folder / (_WAITING_MODEL if is_committed else MODEL)


@contextmanager
def _opened(folder: Path) -> Iterator[Mapping[str, np.ndarray]]:
    read_manifest(folder, KIND)
    try:
        try:
            file = _model_file(folder).open("rb")
        except FileNotFoundError:  # another command may just have renamed the waiting model
            file = (folder / MODEL).open("rb")
        with file, np.lib.npyio.NpzFile(file, allow_pickle=False) as arrays:
            yield arrays
    except FileNotFoundError:
        raise InputError(f"{folder} has no {MODEL}: its fit did not finish. Run `fit` again.") from None
    except (zipfile.BadZipFile, EOFError, KeyError, ValueError, TypeError, NotImplementedError):
        raise InputError(
            f"{folder / MODEL} is damaged or cut short. Restore it from a copy, or fit again with --force."
        ) from None


def _write_track(track: TrackRecord, file: IO[bytes]) -> None:
    order = np.argsort(track.row, kind="stable")
    names = ("row", "actual", "prediction", "lower", "upper")
    write_columns({name: getattr(track, name)[order] for name in names}, file)


def _write_manifest(model: Model, folder: Path) -> None:
    write_manifest(folder, KIND, {"config": model.settings()})
