"""From a table to the arrays that a job works on: chosen columns, in time order, with their gaps."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from prequential_cli.arrays import Flags, Floats, Ints
from prequential_cli.errors import InputError
from prequential_cli.tables.column import Column
from prequential_cli.tables.labels import level_codes
from prequential_cli.tables.reader import Table
from prequential_cli.tables.roles import default_inputs, find_time
from prequential_cli.tables.timeline import find_timeline
from prequential_cli.tables.times import DAY, seconds
from prequential_cli.words import counted, listed

Levels = tuple[str, ...]


@dataclass(frozen=True)
class Record:
    """Every row of a table, in time order if it has a time column. Missing values are NaN.

    A categorical input has an entry in `levels`, and its column of `x` holds positions in that entry.
    `rows` are the rows' positions in the file, from 0. `segments` number the stretches between gaps in time.
    `times` are seconds since 1970 if the file has dates. `account` says in words what was read and chosen.
    """

    path: Path
    target: str
    inputs: tuple[str, ...]
    y: Floats
    x: Floats
    levels: Mapping[str, Levels]
    rows: Ints
    time: str | None
    times: Floats | None
    segments: Ints
    account: list[str]

    @property
    def has_inputs(self) -> Flags:
        return np.isnan(self.x).sum(axis=1) == 0

    @property
    def complete(self) -> Flags:
        """The rows that have the target and every input."""
        return self.has_inputs & ~np.isnan(self.y)


class Roles(NamedTuple):
    """The part that each column plays. `known_levels` has an entry for each categorical input."""

    target: Column | None
    inputs: Sequence[Column]
    time: Column | None
    known_levels: Mapping[Column, Levels]


def choose(
    table: Table, target: str, inputs: str | Sequence[str] | None = None, *, series: bool = False
) -> Record:
    """The record of the columns that a user gave, or that the one rule gives.

    `inputs` is a list, or comma-separated text; "" or "none" is no inputs. A `series` may have no inputs,
    has no categorical ones, and has no two rows at one time.
    """
    output = table.column(target)
    given = None if inputs is None else given_columns(table, inputs)
    if given and output in given:
        raise InputError(f"{output.name} is the target, so it cannot also be an input.")
    time = find_time(table, output, given or [], series=series)
    left_out: dict[Column, str] = {}
    if given is None:
        given, left_out = default_inputs(table, output, time, series=series)
    labelled = [column for wanted in table.options.categorical for column in table.listed(wanted)]
    categorical = {column: () for column in given if column.kind == "text" or column in labelled}
    if series and categorical:
        raise InputError(f"{next(iter(categorical)).name} holds labels, but a lagged input must be numbers.")
    record = extract(table, Roles(output, given, time, categorical), series=series)
    names = [f"{column.name} (categorical)" if column in categorical else column.name for column in given]
    reasons = [f"{column.name} ({reason})" for column, reason in left_out.items()]
    record.account.append(
        f"Target: {output.name}. Inputs: {listed(names, most=60) or 'none'}."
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
    order, times, segments, remarks = find_timeline(table, roles.time, series=series)
    in_file_order = bool((np.diff(order) > 0).all())
    x = np.empty((len(table), len(roles.inputs)), order="F")
    levels = {}
    for position, column in enumerate(roles.inputs):
        if column in roles.known_levels:
            x[:, position], levels[column.name] = level_codes(column, order, roles.known_levels[column])
        else:
            x[:, position] = _quantities(column, table)[slice(None) if in_file_order else order]
    y = roles.target.numbers[order] if roles.target else np.full(len(table), np.nan)
    used = dict(zip(roles.inputs, x.T, strict=True)) | ({roles.target: y} if roles.target else {})
    return Record(
        path=table.path,
        target=roles.target.name if roles.target else "",
        inputs=tuple(column.name for column in roles.inputs),
        y=y,
        x=x,
        levels=levels,
        rows=order,
        time=roles.time.name if roles.time else None,
        times=times,
        segments=segments,
        account=_account(table, remarks, used),
    )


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
