"""A model's rows together with those of one more file. `fit` and `update` share this."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from prequential_cli.arrays import Flags, Ints
from prequential_cli.errors import InputError
from prequential_cli.jobs.overlap.rule import Overlap
from prequential_cli.jobs.rows import StoredRows
from prequential_cli.tables.timeline import GAP
from prequential_cli.words import counted, listed


class Merged(NamedTuple):
    """The rows before `start` are as they were. `is_new` flags those that were added."""

    rows: StoredRows
    start: int
    is_new: Flags
    notes: list[str]


def merged(old: StoredRows, file: StoredRows, overlap: Overlap, name: str, *, series: bool) -> Merged:
    """Corrected rows replace the old ones. New rows go last or, in a dated table, by their dates."""
    if overlap.is_shifted and series:
        raise InputError(
            f"{name} repeats {counted(overlap.repeats, 'row')} that came before, but at other times, as in "
            "another zone. Save its times as they were, or give --time none to know the rows by their "
            "values, or --all-new if they are new observations."
        )
    is_fresh = overlap.partners < 0
    numbers = len(old) + 1 + np.argsort(np.argsort(file.numbers[is_fresh]))
    rows = old.followed_by(replace(file[is_fresh], numbers=numbers))
    is_changed = np.arange(len(rows)) >= len(old)
    is_new = is_changed.copy()

    replaced = overlap.partners[overlap.corrected]
    is_changed[replaced] = True
    for field in ("x", "y", "weights", "times", "lines"):
        if getattr(file, field) is not None:
            getattr(rows, field)[replaced] = getattr(file, field)[overlap.corrected]
    if rows.digests is not None:
        rows.digests[replaced] = 0
    rows.starts[len(old) :] |= _follows_another_row(overlap.partners, len(old))

    if not series and (order := _date_order(rows, len(old))) is not None:
        is_changed = is_changed[order] | (order != np.arange(len(rows)))
        rows = rows[order]
        is_new = is_new[order]
    start = int(is_changed.argmax()) if is_changed.any() else len(rows)
    return Merged(rows, start, is_new, _notes(file, overlap, name))


def _follows_another_row(partners: Ints, old: int) -> Flags:
    """For each new row, whether the row before it in the model is not the one before it in the file."""
    is_fresh = partners < 0
    places = np.where(is_fresh, old - 1 + np.cumsum(is_fresh), partners)
    return np.asarray(np.diff(places, prepend=-2)[is_fresh] != 1)


def _date_order(rows: StoredRows, old: int) -> Ints | None:
    """The order that puts late arrivals in their places, if there are any and the old rows are in order."""
    if rows.times is None or not rows.dated or np.isnan(rows.times).any() or not rows.is_held.all():
        return None
    steps = np.diff(rows.times)
    return (
        np.argsort(rows.times, kind="stable") if (steps[: old - 1] >= 0).all() and (steps < 0).any() else None
    )


def _notes(file: StoredRows, overlap: Overlap, name: str) -> list[str]:
    notes = []
    if lines := [str(line) for line in np.sort(file.lines[overlap.corrected])]:
        where = f"line {listed(lines, most=10)} of {name}"
        notes.append(f"Corrected {counted(len(lines), 'row')} learned before, from {where}.")
    if overlap.absent:
        notes.append(
            f"{name} repeats the rows learned, but lacks {overlap.absent:,} of them, "
            "which stay in the model. If they were corrected or removed, that needs a new `fit`."
        )
    if overlap.is_shifted:
        notes.append(
            f"{name} gives other times to rows that came before, so they were known by their values."
        )
    if overlap.alike:
        notes.append(
            f"{name} has {counted(overlap.alike, 'row')} equal to old ones, too few to show an overlap, "
            "and so taken as new. If they are copies, learn the file without them instead."
        )
    if overlap.beside:
        notes.append(
            f"{counted(overlap.beside, 'new row')} of {name} came at the time of an old one, which stays in "
            "the model. To correct a row instead, save the file without the old one, for a new `fit`."
        )
    return notes


def follows_on(
    rows: StoredRows, start: int, overlap: Overlap, by_values: Callable[[], bool]
) -> tuple[bool, str]:
    """Whether `rows[start]`, the first new row of a series, comes straight after the old ones, and why."""
    if overlap.partners[0] >= 0:
        is_next = not rows.starts[start]
        return is_next, f"they {'come' if is_next else 'do not come'} straight after the last row learned"
    if rows.times is not None:
        steps = np.diff(rows.times[: start + 1])
        usual = steps[:-1][(steps[:-1] > 0) & ~rows.starts[1:start]]
        if usual.size and not np.isnan(steps[-1]):
            # An unbroken series may have longer steps than the usual one, as over a weekend.
            is_next = bool(0 < steps[-1] <= max(GAP * np.median(usual), usual.max()))
            return is_next, f"their times {'do' if is_next else 'do not'} follow on"
    is_next = by_values()
    return is_next, f"there are no times, and their values {'do' if is_next else 'do not'} follow on"
