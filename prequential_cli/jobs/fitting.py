"""The job `fit`: from files to a saved model."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from prequential_cli.arrays import Flags
from prequential_cli.errors import InputError
from prequential_cli.files import RESULTS
from prequential_cli.jobs import store
from prequential_cli.jobs.columns import Columns, Naming
from prequential_cli.jobs.merging import merged
from prequential_cli.jobs.model import Description, Model
from prequential_cli.jobs.overlap.find import find_overlap
from prequential_cli.jobs.overlap.rule import Overlap
from prequential_cli.jobs.rows import StoredRows
from prequential_cli.jobs.same_clock import refuse_other_clock
from prequential_cli.jobs.screening import refuse_wild
from prequential_cli.jobs.settings import FitSettings
from prequential_cli.progress import Progress, silent
from prequential_cli.storage import model_folder
from prequential_cli.storage.folders import locked
from prequential_cli.tables.options import TableOptions
from prequential_cli.tables.reader import Table, read_table
from prequential_cli.tables.records import Record, choose, given_columns
from prequential_cli.words import counted, listed


class FitOutcome(NamedTuple):
    """`is_new` flags the model's rows that were added. `skipped_rows` were in it already."""

    model: Model
    folder: Path
    account: list[str]
    is_new: Flags
    skipped_rows: int = 0
    corrected_rows: int = 0

    @property
    def new_rows(self) -> int:
        return int(np.count_nonzero(self.is_new))


class FitJob(NamedTuple):
    """With `force`, it replaces a model and takes a file that is wildly unlike the ones before it."""

    files: Sequence[Path]
    settings: FitSettings
    reading: TableOptions = TableOptions()
    out: Path | None = None
    force: bool = False
    all_new: bool = False


def fit(job: FitJob, progress: Progress = silent) -> FitOutcome:
    """Fit a new model to the files in turn, and save it."""
    job.settings.check()
    folder = job.out or default_folder(job.files[0].name.split(".")[0])
    model_folder.check_free(folder, force=job.force)
    for path in job.files:
        if model_folder.holds(folder, path):
            raise InputError(f"Fitting into {folder} would overwrite {path}. Give another --out.")

    settings, columns, rows, account, overlaps = _read_files(job)
    model = Model.fitted(Description(settings, [path.name for path in job.files]), columns, rows, progress)
    if not job.force:
        for number, path in enumerate(job.files):
            before = np.flatnonzero(rows.files < number)
            own = np.flatnonzero(rows.files == number)
            refuse_wild(model, before, own, str(path))
    saved = store.to_saved(model)
    with locked(folder):
        model_folder.check_free(folder, force=job.force)
        model_folder.save(folder, saved, undoable=False)
    skipped = sum(overlap.repeats for overlap in overlaps)
    corrected = sum(overlap.corrections for overlap in overlaps)
    return FitOutcome(model, folder, account, np.ones(len(rows), bool), skipped, corrected)


def default_folder(name: str) -> Path:
    return RESULTS / (re.sub(r"[^\w-]+", "_", name) or "data") / "fit"


def later_record(
    path: Path, columns: Columns, naming: Naming, reading: TableOptions, *, series: bool
) -> Record:
    """The rows of any file after a model's first."""
    table = read_table(path, columns.reading(reading))
    return columns.record(table, naming, series=series, needs_target=True)


def overlap_with(rows: StoredRows, file: StoredRows, columns: Columns, settings: FitSettings) -> Overlap:
    labelled = [own.levels is not None for own in columns.inputs]
    return find_overlap(rows, file, labelled, series=settings.is_series)


def _read_files(job: FitJob) -> tuple[FitSettings, Columns, StoredRows, list[str], list[Overlap]]:
    """Also what was read, in words, and how each later file overlapped those before it."""
    settings, columns, record = _first_file(job)
    rows = StoredRows.of(record)
    account = record.account
    overlaps = []
    for number, path in enumerate(job.files[1:], 1):
        record = later_record(path, columns, Naming(), job.reading, series=settings.is_series)
        account += record.account
        habits = columns.habits, record.habits
        columns = columns.with_levels(record)
        file = rows.like(record, number)
        overlap = Overlap.none(len(file)) if job.all_new else overlap_with(rows, file, columns, settings)
        if settings.is_series and not job.force:
            refuse_other_clock(rows, file, overlap, str(path), habits)
        if overlap.is_doubtful:
            overlap = Overlap.none(len(file))
            account.append(f"{path} has other values in many rows that came before. Both sets are learned.")
        if overlap.repeats:
            account.append(
                f"Skipped {counted(overlap.repeats, 'row')} of {path} that came before "
                "(give --all-new if they are new observations)."
            )
        together = merged(rows, file, overlap, str(path), series=settings.is_series)
        rows = together.rows
        account += together.notes
        overlaps.append(overlap)
    return settings, columns, rows, account, overlaps


def _first_file(job: FitJob) -> tuple[FitSettings, Columns, Record]:
    settings = job.settings
    table = read_table(job.files[0], job.reading.expecting(settings.target, settings.inputs))
    record = choose(
        table,
        settings.target,
        settings.inputs,
        series=settings.is_series,
        weights=settings.weights,
        id=settings.id,
    )
    if record.classes and settings.method in ("paper", "all-subsets"):
        raise InputError(f"{record.target} holds two classes, which need --method adaptive.")
    if record.classes and settings.response not in (None, "auto", "binary"):
        raise InputError(f"{record.target} holds two classes, so --response cannot be {settings.response}.")
    return _with_names(settings, table, record), Columns.of(table, record), record


def _with_names(settings: FitSettings, table: Table, record: Record) -> FitSettings:
    """`settings` with the columns of `always` and `models` under the inputs' own names."""

    def names(wanted: str | Sequence[str]) -> list[str]:
        found = [column.name for column in given_columns(table, wanted)]
        if strangers := [name for name in found if name not in record.inputs]:
            raise InputError(f"{strangers[0]} is not one of the inputs, which are {listed(record.inputs)}.")
        return found

    return settings._replace(
        always=None if settings.always is None else names(settings.always),
        models=None if settings.models is None else [names(model) for model in settings.models],
    )
