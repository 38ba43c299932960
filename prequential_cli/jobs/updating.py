"""The job `update`: a saved model learns the rows of a file that are new to it, or goes back a step."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from prequential_cli.errors import InputError
from prequential_cli.jobs import store
from prequential_cli.jobs.columns import Naming
from prequential_cli.jobs.fitting import FitOutcome, later_record, overlap_with
from prequential_cli.jobs.merging import Merged, follows_on, merged
from prequential_cli.jobs.model import Model
from prequential_cli.jobs.overlap.rule import Overlap
from prequential_cli.jobs.rows import StoredRows
from prequential_cli.jobs.same_clock import refuse_other_clock
from prequential_cli.jobs.screening import refuse_wild
from prequential_cli.progress import Progress, silent
from prequential_cli.storage import model_folder
from prequential_cli.tables.options import TableOptions
from prequential_cli.words import counted


class UpdateJob(NamedTuple):
    """`force` takes rows that would be refused. `all_new` takes even those that look learned."""

    folder: Path
    file: Path
    naming: Naming = Naming()
    reading: TableOptions = TableOptions()
    force: bool = False
    all_new: bool = False


def update(job: UpdateJob, progress: Progress = silent) -> FitOutcome:
    """Go on from where the saved model stopped. If anything is refused, the folder stays as it was."""
    with model_folder.held(job.folder):
        model = store.load(job.folder)
        outcome = _learn_file(model, job, progress)
        is_changed = bool(outcome.new_rows or outcome.corrected_rows)
        if is_changed or model.is_relearned:
            model_folder.save(job.folder, store.to_saved(model), undoable=True)
    return outcome


def undo(folder: Path) -> tuple[int, int]:
    """Restore the model from before the last update. Returns its rows, and those of the one given up."""
    with model_folder.held(folder):
        later = len(store.outline(folder)[0]["row"])
        track, config = store.outline(folder, before_update=True)
        model_folder.restore(folder, track, config)
    return len(track["row"]), later


def _learn_file(model: Model, job: UpdateJob, progress: Progress) -> FitOutcome:
    (rows, start, is_new, account), overlap = _with_file(model, job)
    if start < len(rows):
        model.learn(rows, start, progress)
        model.description = model.description._replace(files=[*model.description.files, job.file.name])
    if not job.force:
        refuse_wild(model, np.flatnonzero(~is_new), np.flatnonzero(is_new), str(job.file))
    return FitOutcome(model, job.folder, account, is_new, overlap.repeats, overlap.corrections)


def _with_file(model: Model, job: UpdateJob) -> tuple[Merged, Overlap]:
    """The model's rows with the file's. Its columns take in the file's new labels."""
    settings, files = model.description
    record = later_record(job.file, model.columns, job.naming, job.reading, series=model.engine.series)
    if np.isnan(record.ys).all():
        raise InputError(f"{job.file} has no row with a value of {record.target}, so there is none to learn.")
    habits = model.columns.habits, record.habits
    model.columns = model.columns.with_levels(record)
    old = model.rows
    file = old.like(record, len(files))
    overlap = Overlap.none(len(file)) if job.all_new else overlap_with(old, file, model.columns, settings)
    if model.engine.series and not job.force:
        refuse_other_clock(old, file, overlap, str(job.file), habits)
    account = record.account + _check_corrections(model, file, overlap, job)
    rows, start, is_new, notes = merged(old, file, overlap, str(job.file), series=model.engine.series)

    if model.engine.series and is_new.any() and rows.ids is None:
        is_next, reason = follows_on(rows, len(old), overlap, lambda: model.engine.continues(rows, len(old)))
        rows.starts[len(old)] = not is_next
        action = "continue the last recording" if is_next else "start a new recording"
        notes.append(f"The new rows {action}: {reason}.")
    return Merged(rows, start, is_new, account + notes), overlap


def _check_corrections(model: Model, file: StoredRows, overlap: Overlap, job: UpdateJob) -> list[str]:
    """Refuse, unless forced, corrections that may be none, and those that the model cannot make."""

    def described(rows: np.ndarray) -> str:
        return f"{counted(int(rows.sum()), 'row')} of {job.file}, from line {file.lines[rows].min()}"

    if overlap.is_doubtful and not job.force:
        raise InputError(
            f"Other values were learned in place of {described(overlap.corrected)}. Give --force if "
            "these rows correct the old ones, or --all-new if they are observations of their own."
        )
    carried = getattr(model.engine, "carried", None)
    is_fixed = overlap.corrected & (overlap.partners < (carried.rows_given if carried else 0))
    if not is_fixed.any():
        return []
    problem = (
        f"To correct the model by {described(is_fixed)}, needs a new `fit`: it was saved by release 0.1.0, "
        "which did not keep every row."
    )
    if not job.force:
        raise InputError(f"{problem} Or give --force to learn only the new rows.")
    overlap.corrected[is_fixed] = False
    return [problem]
