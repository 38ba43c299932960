"""The jobs `fit` and `update`: from files to a saved model."""

import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from prequential_cli.errors import InputError
from prequential_cli.files import RESULTS
from prequential_cli.jobs import store
from prequential_cli.jobs.columns import Columns, Naming
from prequential_cli.jobs.engine import engine_class
from prequential_cli.jobs.ledger import Ledger
from prequential_cli.jobs.model import Description, Model, TrackRecord
from prequential_cli.jobs.settings import FitSettings
from prequential_cli.progress import Progress, silent
from prequential_cli.storage.folders import locked, read_manifest
from prequential_cli.tables.options import TableOptions
from prequential_cli.tables.reader import Table, read_table
from prequential_cli.tables.records import Record, choose, given_columns
from prequential_cli.words import listed

MIN_ROWS = 2
TOP_MODELS = 5


class FitOutcome(NamedTuple):
    """`new_rows` joined the model's track record, and `skipped_rows` were in it already."""

    model: Model
    folder: Path
    account: list[str]
    new_rows: int
    skipped_rows: int


class FitJob(NamedTuple):
    files: Sequence[Path]
    settings: FitSettings
    reading: TableOptions = TableOptions()
    out: Path | None = None
    force: bool = False


def fit(job: FitJob, progress: Progress = silent) -> FitOutcome:
    """Fit a new model to the files in turn, and save it."""
    job.settings.check()
    folder = job.out or default_folder(job.files[0].name.split(".")[0])
    store.check_free(folder, force=job.force)
    _refuse_own_files(job.files, folder)
    model, records = _start(job)
    rows = sum(model.learn(record, progress, all_new=True) for record in records)
    with locked(folder):
        store.check_free(folder, force=job.force)
        store.save(model, folder)
    return FitOutcome(model, folder, [line for record in records for line in record.account], rows, 0)


def update(
    folder: Path,
    file: Path,
    naming: Naming,
    reading: TableOptions,
    *,
    all_new: bool = False,
    progress: Progress = silent,
) -> FitOutcome:
    """Go on from where the saved model stopped, with the rows of `file` that it has not learned."""
    read_manifest(folder, store.KIND)
    with locked(folder):
        store.settle(folder)
        model = store.load(folder)
        table = read_table(file, model.columns.reading(reading))
        record = model.columns.record(table, naming, series=model.engine.series, needs_target=True)
        _require_complete_rows([record], least=1)
        rows = model.learn(record, progress, all_new=all_new)
        if rows:
            store.save(model, folder)
    return FitOutcome(model, folder, record.account, rows, len(table) - rows)


def default_folder(name: str) -> Path:
    return RESULTS / (re.sub(r"[^\w-]+", "_", name) or "data") / "fit"


def _start(job: FitJob) -> tuple[Model, list[Record]]:
    """A model that has learned nothing, and the records of its files."""
    engine = engine_class("dynamic" if job.settings.lags else "static")
    table = read_table(job.files[0], job.reading)
    records = [choose(table, job.settings.target, job.settings.inputs, series=engine.series)]
    settings, columns = _with_names(job.settings, table, records[0]), Columns.of(table, records[0])
    for file in job.files[1:]:
        table = read_table(file, job.reading)
        known = columns.with_levels(records[-1])
        records.append(known.record(table, Naming(), series=engine.series, needs_target=True))
    _require_complete_rows(records, least=MIN_ROWS)
    given = {name: value for name, value in settings._asdict().items() if value is not None}
    shown = json.dumps({name: value for name, value in given.items() if name not in ("target", "inputs")})
    description = Description(engine.kind, settings.method, settings.top or TOP_MODELS, shown, [])
    return Model(
        description, columns, engine.start(records, settings), TrackRecord.empty(), Ledger.empty()
    ), records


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


def _require_complete_rows(records: Sequence[Record], *, least: int) -> None:
    count = sum(int(record.complete.sum()) for record in records)
    if count < least:
        first = records[0]
        raise InputError(
            f"{first.path} has {'only one row' if count else 'no row'} with a value in each of "
            f"{listed([first.target, *first.inputs])}, which is too few to learn from."
        )


def _refuse_own_files(files: Sequence[Path], folder: Path) -> None:
    for file in files:
        if file.resolve() == (folder / store.TRACK).resolve():
            raise InputError(f"Fitting into {folder} would overwrite {file}. Give another --out.")
