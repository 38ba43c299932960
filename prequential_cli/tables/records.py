"""From a table to the arrays that a job works on: chosen columns, in time order, with their gaps."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from prequential_cli.arrays import Flags, Floats, Ints
from prequential_cli.errors import InputError
from prequential_cli.tables.clocks import find_clock
from prequential_cli.tables.codes import suspect_code
from prequential_cli.tables.column import Column
from prequential_cli.tables.labels import Levels, class_codes, level_codes
from prequential_cli.tables.options import NO_CODES, Habits
from prequential_cli.tables.parts import Clock, compose
from prequential_cli.tables.reader import Table
from prequential_cli.tables.roles import default_inputs
from prequential_cli.tables.timeline import find_timeline
from prequential_cli.tables.times import DAY
from prequential_cli.words import counted, listed


@dataclass(frozen=True)
class Record:
    """Every row of a table, in time order if it has a time column. Missing values are NaN.

    Attributes
    ----------
    targets, ys
        The names of the targets, and a column for each. Only a series may have several.
    classes
        If the target is two labels, those that `y` codes as 0 and 1.
    inputs, x, levels
        A categorical input has an entry in `levels`, and its column of `x` holds positions in that entry.
    weights
        Finite and not negative; None if no column gives them.
    rows, lines
        Each row's position in the file's table, from 0, and its line in the file, from 1.
    time_columns, time_units, times, dated
        The columns that give the time, their units, and its values: seconds since 1970 if `dated`.
    id, ids, id_labels
        The column that tells series apart, and each row's position in its labels. The rows of one series
        are together, and in time order.
    segments
        The number of each row's stretch between gaps in time. Each series starts a new one.
    account
        What was read and chosen, in words.
    """

    path: Path
    targets: tuple[str, ...]
    inputs: tuple[str, ...]
    ys: Floats
    x: Floats
    levels: Mapping[str, Levels]
    rows: Ints
    lines: Ints
    times: Floats | None
    segments: Ints
    account: list[str]
    habits: Habits
    time_columns: tuple[str, ...] = ()
    time_units: tuple[str, ...] = ()
    dated: bool = False
    classes: Levels | None = None
    weight: str | None = None
    weights: Floats | None = None
    id: str | None = None
    ids: Ints | None = None
    id_labels: Levels = ()

    @property
    def target(self) -> str:
        return self.targets[0]

    @property
    def y(self) -> Floats:
        return self.ys[:, 0]

    @property
    def time(self) -> str | None:
        return self.time_columns[0] if self.time_columns else None

    def take(self, rows: slice | Flags | Ints) -> "Record":
        """The record of some of the rows."""
        arrays: dict[str, Any] = {name: own for name, own in vars(self).items() if type(own) is np.ndarray}
        return replace(self, **{name: values[rows] for name, values in arrays.items()})

    def by_id(self) -> dict[str, "Record"]:
        """The record of each series, by its label. With no id, the one series has the label ""."""
        if self.ids is None:
            return {"": self}
        bounds = np.searchsorted(self.ids, np.arange(len(self.id_labels) + 1))
        parts = zip(self.id_labels, pairwise(bounds), strict=True)
        return {label: self.take(slice(start, stop)) for label, (start, stop) in parts if stop > start}


class Roles(NamedTuple):
    """The part that each column plays. Labels have `known_levels`; inputs that are times count `in_days`."""

    targets: Sequence[Column]
    inputs: Sequence[Column]
    clock: Clock
    known_levels: Mapping[Column, Levels]
    in_days: Collection[Column]
    weight: Column | None = None
    id: Column | None = None


def choose(
    table: Table,
    target: str | Sequence[str],
    inputs: str | Sequence[str] | None = None,
    *,
    series: bool = False,
    weights: str | None = None,
    id: str | None = None,
    repeats: bool = False,
) -> Record:
    """The record of the columns that a user gave, or that the one rule gives.

    `target` and `inputs` are lists, or comma-separated text; "" or "none" is no inputs. A `series` may have
    several targets, an `id` and no inputs, but has no categorical ones, and no two rows at one time. With
    `repeats`, a few of many series may have those, and the caller must set them aside.
    """
    targets = table.listed(target) if isinstance(target, str) else [table.column(name) for name in target]
    if not targets or (len(targets) > 1 and not series):
        raise InputError("--target must name one column. Only a series may have several.")
    if id and not series:
        raise InputError("--id tells series apart, so it needs --lags or `forecast`.")
    given = None if inputs is None else given_columns(table, inputs)
    weight, identifier = (table.column(name) if name else None for name in (weights, id))
    parts: dict[str, Sequence[Column | None]] = {
        "the target": targets,
        "the weight": [weight],
        "the id": [identifier],
        "an input": given or [],
    }
    roles: dict[Column, str] = {}
    for role, columns in parts.items():
        for column in filter(None, columns):
            if column in roles and (roles[column], role) != ("the weight", "an input"):
                raise InputError(f"{column.name} is {roles[column]}, so it cannot also be {role}.")
            roles[column] = role
    # A series' input is its time only if it holds dates.
    free = [column for column in table.columns if roles.get(column, "an input") == "an input"]
    free = [column for column in free if not (series and column in roles and column.kind == "number")]
    clock = find_clock(table, free, series=series, id=identifier)
    labelled = [column for wanted in table.options.categorical for column in table.listed(wanted)]
    left_out: dict[Column, str] = {}
    if given is None:
        given, left_out = default_inputs(table, free, clock, labelled, series=series)
    categorical = {column: () for column in (*targets, *given) if column.kind == "text" or column in labelled}
    if series and categorical:
        raise InputError(f"{next(iter(categorical)).name} holds labels, but a series must be numbers.")
    in_days = [column for column in given if column.kind in ("date", "clock")]
    chosen = Roles(targets, given, clock, categorical, in_days, weight, identifier)
    record = extract(table, chosen, series=series, repeats=repeats)
    names = [f"{column.name} (categorical)" if column in categorical else column.name for column in given]
    reasons = [f"{column.name} ({reason})" for column, reason in left_out.items()]
    coding = f" ({record.classes[1]} = 1, {record.classes[0]} = 0)" if record.classes else ""
    record.account.append(
        f"Target: {listed(record.targets)}{coding}. Inputs: {listed(names, most=60) or 'none'}."
        + (f" Weights: {weight.name}." if weight else "")
        + (f" Not used, unless named in --inputs: {listed(reasons)}." if reasons else "")
    )
    return record


def given_columns(table: Table, wanted: str | Sequence[str]) -> list[Column]:
    if not isinstance(wanted, str):
        columns = [table.column(name) for name in wanted]
    else:
        columns = [] if wanted.lower() == "none" and not table.named(wanted) else table.listed(wanted)
    for position, column in enumerate(columns):
        if column in columns[:position]:
            raise InputError(f"{column.name} is given twice as an input.")
    return columns


def extract(
    table: Table, roles: Roles, *, series: bool = False, repeats: bool = False, ask: bool = True
) -> Record:
    """The record of columns whose roles are settled. With no target, `y` is all missing.

    If `ask`, a value that looks like a code for missing is an error.
    """
    ids, id_labels = _identities(roles.id) if roles.id else (None, ())
    timeline = find_timeline(table, roles.clock, ids, series=series, repeats=repeats)
    order = timeline.order
    rows = slice(None) if (order[1:] > order[:-1]).all() else order
    used = {}
    levels = {}
    classes = None
    for column in (*roles.inputs, *roles.targets):
        if column in roles.known_levels and column in roles.targets:
            used[column], classes = class_codes(column, rows, roles.known_levels[column])
        elif column in roles.known_levels:
            used[column], levels[column.name] = level_codes(column, rows, roles.known_levels[column])
        elif column in roles.in_days:
            seconds, _ = compose({"clock" if column.kind == "clock" else "date": column})
            used[column] = pl.Series(seconds / DAY, nan_to_null=True)
        else:
            used[column] = _without_codes(column) if ask else column.values

    def matrix(columns: Sequence[Column]) -> Floats:
        frame = pl.DataFrame({str(n): used[column] for n, column in enumerate(columns)})
        return frame[rows].to_numpy(order="fortran", writable=True) if columns else np.empty((len(table), 0))

    if roles.weight:
        roles.weight.refuse(~(roles.weight.numbers >= 0), "is not a weight, which is a number from 0 up.")
    return Record(
        path=table.path,
        targets=tuple(column.name for column in roles.targets) or ("",),
        inputs=tuple(column.name for column in roles.inputs),
        ys=matrix(roles.targets) if roles.targets else np.full((len(table), 1), np.nan),
        x=matrix(roles.inputs),
        levels=levels,
        rows=order,
        lines=table.columns[0].source.grid.lines[rows],
        times=timeline.times,
        segments=timeline.segments,
        account=[_account(table, timeline.remarks, used)],
        time_columns=tuple(column.name for column in roles.clock.values()),
        time_units=tuple(roles.clock),
        dated=timeline.dated,
        habits=timeline.habits,
        classes=classes,
        weight=roles.weight.name if roles.weight else None,
        weights=roles.weight.numbers[rows] if roles.weight else None,
        id=roles.id.name if roles.id else None,
        ids=None if ids is None else ids[rows],
        id_labels=id_labels,
    )


def _identities(column: Column) -> tuple[Ints, Levels]:
    """Each row's series, and their labels as they were written, in the order in which they first appear."""
    lengths, written = column.written.rle().struct.unnest()  # a series' rows are usually together
    written = written.cast(str).str.strip_chars()
    is_empty = np.repeat((written == "").fill_null(True).to_numpy(), lengths.to_numpy())
    column.refuse(is_empty, "is empty, so the row belongs to no series.")
    labels = written.unique(maintain_order=True)
    codes = written.replace_strict(labels, np.arange(len(labels))).to_numpy()
    return np.repeat(codes, lengths.to_numpy()), tuple(labels)


def _without_codes(column: Column) -> pl.Series:
    if NO_CODES not in column.source.missing and (code := suspect_code(column.values)) is not None:
        written = repr(code).removesuffix(".0")
        advice = f"Give --missing={written} if it is, or --missing none if it is a true value."
        column.refuse(column.values == code, f"stands far apart. Is it a code for a missing value? {advice}")
    return column.values


def _account(table: Table, remarks: list[str], used: Mapping[Column, pl.Series]) -> str:
    counts = {column: values.null_count() for column, values in used.items()}
    if total := sum(counts.values()):
        where = listed([f"{column.name}: {count:,}" for column, count in counts.items() if count])
        remarks = [*remarks, f"{counted(total, 'missing value')} ({where})"]
    size = f"Read {counted(len(table), 'row')} and {counted(len(table.columns), 'column')} from {table.path}"
    return "; ".join([size, *table.remarks, *remarks]) + "."
