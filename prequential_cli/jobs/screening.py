"""Whether new rows are wildly unlike those before them, as a file in other units is."""

from dataclasses import dataclass

import numpy as np

from prequential_cli.arrays import Flags, Floats, Ints
from prequential_cli.errors import InputError
from prequential_cli.jobs.model import Model


@dataclass(frozen=True)
class Screen:
    """The limits are wide, so that a process that merely changes passes, and so does a lone wild value."""

    fewest_scored: int = 20
    """A shorter track record says too little."""
    run: int = 10
    """A batch is wild if most of some run of so many rows are."""
    errors: float = 5.0
    """A wild row's error is at least this many times the track record's 90th percentile, and also"""
    spreads: float = 4.0
    """this many SDs of the target, unless"""
    shrinkage: float = 30.0
    """its target is this many times smaller than was predicted."""
    worst_errors: float = 3.0
    """In a batch that is shorter than a run, it must be this many times the worst error so far too."""
    ranges: float = 20.0
    """An input is wild this many times its range away from the middle of it."""


SCREEN = Screen()


def refuse_wild(model: Model, old: Ints, new: Ints, name: str) -> None:
    """Refuse the model's rows at `new`, from the file `name`, if they are wildly unlike those at `old`."""
    rows = model.rows
    if rows.ids is not None:
        new = new[np.isin(rows.ids[new], rows.ids[old])]  # a new series may be of any size
    if len(old) < SCREEN.fewest_scored or not len(new):
        return
    predictions = model.predicted.prediction.reshape(rows.ys.shape)
    targets = zip(model.columns.targets, rows.ys.T, predictions.T, strict=True)
    inputs = zip(model.columns.inputs, rows.x.T, strict=True)
    for own, values in inputs:
        if own.levels is None and (at := _wild_input(values, old, new)) is not None:
            span = f"{np.nanmin(values[old]):.4g} to {np.nanmax(values[old]):.4g}"
            _refuse(name, rows.lines[at], f"{own.name} is {values[at]:.4g}, where it has run from {span}")
    for own, y, predicted in targets:
        if (at := _wild_target(y, predicted, old, new)) is not None:
            usual = np.nanmedian(np.abs(y - predicted)[old])
            found = f"{own.name} is {y[at]:.4g} where {predicted[at]:.4g} was predicted"
            _refuse(name, rows.lines[at], f"{found}, and the usual error is {usual:.3g}")


def _refuse(name: str, line: int, finding: str) -> None:
    raise InputError(
        f"{name} is wildly unlike the rows before it: on line {line}, for one, {finding}. Nothing was saved. "
        "Are the units or the columns different? If the rows are right, give --force."
    )


def _wild_target(y: Floats, predicted: Floats, old: Ints, new: Ints) -> int | None:
    errors = np.abs(y - predicted)
    before = errors[old][~np.isnan(errors[old])]
    new = new[~np.isnan(errors[new])]
    spread = np.nanstd(y[old]) if len(before) >= SCREEN.fewest_scored else 0.0
    if not spread:
        return None
    limit = SCREEN.errors * np.quantile(before, 0.9)
    far = SCREEN.spreads * spread
    if len(new) < SCREEN.run:
        far = max(far, SCREEN.worst_errors * before.max())
    has_shrunk = (y[new] != 0) & (SCREEN.shrinkage * np.abs(y[new]) < np.abs(predicted[new]))
    return _first_in_wild_run(new, (errors[new] > limit) & ((errors[new] > far) | has_shrunk))


def _wild_input(values: Floats, old: Ints, new: Ints) -> int | None:
    before = values[old]
    before = before[~np.isnan(before)]
    steps = np.diff(before)
    if len(before) < SCREEN.fewest_scored or (steps >= 0).all() or (steps <= 0).all():
        return None  # a counter, a date or a constant may go anywhere
    new = new[~np.isnan(values[new])]
    middle = (before.min() + before.max()) / 2
    return _first_in_wild_run(new, np.abs(values[new] - middle) > SCREEN.ranges * np.ptp(before))


def _first_in_wild_run(rows: Ints, is_wild: Flags) -> int | None:
    length = min(SCREEN.run, len(rows))
    if not is_wild.any():
        return None
    runs = np.flatnonzero(np.convolve(is_wild, np.ones(length), "valid") > length / 2)
    return int(rows[runs[0] + is_wild[runs[0] :].argmax()]) if runs.size else None
