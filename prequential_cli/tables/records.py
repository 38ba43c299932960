"""From a table to the arrays that a job works on: chosen columns, in time order, with their gaps."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np

from prequential_cli.arrays import Flags, Floats, Ints
from prequential_cli.errors import InputError
from prequential_cli.tables.column import Column
from prequential_cli.tables.labels import class_codes, level_codes
from prequential_cli.tables.reader import Table
from prequential_cli.tables.roles import default_inputs, find_time
from prequential_cli.tables.timeline import find_timeline, time_parts
from prequential_cli.tables.times import DAY, seconds
from prequential_cli.words import counted, listed

Levels = tuple[str, ...]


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
    time_columns, times, dated
        The columns that give the time, and its values: seconds since 1970 if `dated`.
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
    time_columns: tuple[str, ...] = ()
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

    @property
    def has_inputs(self) -> Flags:
        return np.isnan(self.x).sum(axis=1) == 0

    @property
    def complete(self) -> Flags:
        """The rows that have the target and every input."""
        return self.has_inputs & ~np.isnan(self.y)

    def take(self, rows: slice | Flags | Ints) -> "Record":
        """The record of some of the rows."""
        arrays = {name: value[rows] for name, value in vars(self).items() if isinstance(value, np.ndarray)}
        return replace(self, **arrays)

    def by_id(self) -> dict[str, "Record"]:
        """The record of each series, by its label. With no id, the one series has the label ""."""
        if self.ids is None:
            return {"": self}
        bounds = np.searchsorted(self.ids, np.arange(len(self.id_labels) + 1))
        parts = zip(self.id_labels, pairwise(bounds), strict=True)
        return {label: self.take(slice(start, stop)) for label, (start, stop) in parts if stop > start}


class Roles(NamedTuple):
    """The part that each column plays.

    `known_levels` has an entry for each categorical input, and for a target of two labels.
    """

    targets: Sequence[Column]
    inputs: Sequence[Column]
    time: Column | None
    known_levels: Mapping[Column, Levels]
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
) -> Record:
    """The record of the columns that a user gave, or that the one rule gives.

    `target` and `inputs` are lists, or comma-separated text; "" or "none" is no inputs. A `series` may have
    several targets, an `id` and no inputs, but has no categorical ones, and no two rows at one time.
    """
    targets = table.listed(target) if isinstance(target, str) else [table.column(name) for name in target]
    if not targets or (len(targets) > 1 and not series):
        raise InputError("--target must name one column. Only a series may have several.")
    if id and not series:
        raise InputError("--id tells series apart, so it needs --lags or `forecast`.")
    given = None if inputs is None else given_columns(table, inputs)
    weight, identifier = (table.column(name) if name else None for name in (weights, id))
    parts = {"the target": targets, "the weight": [weight], "the id": [identifier], "an input": given or []}
    roles: dict[Column, str] = {}
    for role, columns in parts.items():
        for column in filter(None, columns):
            if column in roles and (roles[column], role) != ("the weight", "an input"):
                raise InputError(f"{column.name} is {roles[column]}, so it cannot also be {role}.")
            roles[column] = role
    time = find_time(table, targets[0], given or [], series=series)
    left_out: dict[Column, str] = {}
    if given is None:
        given, left_out = default_inputs(table, list(roles), time, series=series)
    labelled = [column for wanted in table.options.categorical for column in table.listed(wanted)]
    categorical = {column: () for column in (*targets, *given) if column.kind == "text" or column in labelled}
    if series and categorical:
        raise InputError(f"{next(iter(categorical)).name} holds labels, but a series must be numbers.")
    record = extract(table, Roles(targets, given, time, categorical, weight, identifier), series=series)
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


def extract(table: Table, roles: Roles, *, series: bool = False) -> Record:
    """The record of columns whose roles are settled. With no target, `y` is all missing."""
    ids, id_labels = _identities(table, roles.id) if roles.id else (None, ())
    order, times, segments, remarks, dated = find_timeline(table, roles.time, ids, series=series)
    in_file_order = bool((np.diff(order) > 0).all())
    x = np.empty((len(table), len(roles.inputs)), order="F")
    levels = {}
    for position, column in enumerate(roles.inputs):
        if column in roles.known_levels:
            x[:, position], levels[column.name] = level_codes(column, order, roles.known_levels[column])
        else:
            x[:, position] = _quantities(column, table)[slice(None) if in_file_order else order]
    ys = np.full((len(table), len(roles.targets) or 1), np.nan, order="F")
    classes = None
    for position, column in enumerate(roles.targets):
        if column in roles.known_levels:
            ys[:, position], classes = class_codes(column, order, roles.known_levels[column])
        else:
            ys[:, position] = column.numbers[order]
    used = dict(zip(roles.inputs, x.T, strict=True)) | dict(zip(roles.targets, ys.T, strict=False))
    if roles.weight:
        roles.weight.refuse(~(roles.weight.numbers >= 0), "is not a weight, which is a number from 0 up.")
    return Record(
        path=table.path,
        targets=tuple(column.name for column in roles.targets) or ("",),
        inputs=tuple(column.name for column in roles.inputs),
        ys=ys,
        x=x,
        levels=levels,
        rows=order,
        lines=table.lines[order],
        time_columns=tuple(part.name for part in time_parts(table, roles.time)) if roles.time else (),
        dated=dated,
        classes=classes,
        weight=roles.weight.name if roles.weight else None,
        weights=roles.weight.numbers[order] if roles.weight else None,
        id=roles.id.name if roles.id else None,
        ids=None if ids is None else ids[order].astype(np.int64),
        id_labels=id_labels,
        times=times,
        segments=segments,
        account=_account(table, remarks, used),
    )


def _identities(table: Table, column: Column) -> tuple[Floats, Levels]:
    """Each row's series, and their labels as they were written, in the order in which they first appear."""
    written = table.written([column])[column.name].cast(str).str.strip_chars()
    column.refuse((written == "").fill_null(True).to_numpy(), "is empty, so the row belongs to no series.")
    labels = written.unique(maintain_order=True)
    return written.replace_strict(labels, np.arange(len(labels), dtype=float)).to_numpy(), tuple(labels)


def _quantities(column: Column, table: Table) -> Floats:
    """A date that is asked for as an input counts in days."""
    return seconds(column, table.options.dates) / DAY if column.kind == "time" else column.numbers


def _account(table: Table, remarks: list[str], used: Mapping[Column, Floats]) -> list[str]:
    """One line on what was read, and one on each value that looks like a code for missing."""
    counts = {column: int(np.isnan(values).sum()) for column, values in used.items()}
    if total := sum(counts.values()):
        where = listed([f"{column.name}: {count:,}" for column, count in counts.items() if count])
        remarks = [*remarks, f"{counted(total, 'missing value')} ({where})"]
    size = f"Read {counted(len(table), 'row')} and {counted(len(table.columns), 'column')} from {table.path}"
    account = ["; ".join([size, *table.remarks, *remarks]) + "."]
    for column, values in used.items():
        if code := _suspect_code(values):
            account.append(
                f"Warning: {column.name} holds {code}, far from its other values. "
                f"If that marks a missing value, give --missing={code}."
            )
    return account


def _suspect_code(values: Floats) -> str | None:
    for extreme in (np.fmin.reduce(values), np.fmax.reduce(values)):
        if re.fullmatch(r"(-99+|9999*)(\.9+)?", code := f"{extreme:.12g}"):
            rest = values[(values != extreme) & ~np.isnan(values)]
            if rest.size > 2 and np.abs(rest - extreme).min() > np.ptp(rest):
                return code
    return None
