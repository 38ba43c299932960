"""The columns on which a model was fitted, and how they are found again in another file."""

from dataclasses import replace
from typing import Any, NamedTuple, Self, cast

import polars as pl

from prequential_cli.errors import InputError
from prequential_cli.tables.clocks import clock_of, find_clock
from prequential_cli.tables.column import Column
from prequential_cli.tables.options import NO_TIME, DateOrder, Habits, TableOptions
from prequential_cli.tables.parts import UNITS, Clock, holds, known_numbers
from prequential_cli.tables.reader import Table
from prequential_cli.tables.records import Record, Roles, extract, given_columns
from prequential_cli.words import counted, listed

# A few rows to predict may well try out a far value such as 999. They are marked as outside, not refused.
_MOST_TYPED_ROWS = 20


class Variable(NamedTuple):
    """`number` is its place in the fitted file, from 1. `levels` are its labels or classes, if any.

    An input's `kind` is "date" or "clock" if it counts in days. A model of version 1 does not know its kinds.
    """

    name: str
    number: int
    levels: list[str] | None = None
    kind: str | None = None

    @property
    def is_date(self) -> bool:
        return self.kind == "date"


class Naming(NamedTuple):
    """The user's names for a file's columns, where they differ from the model's."""

    target: str | None = None
    inputs: str | None = None


class Columns(NamedTuple):
    """`missing`, `time`, `dates` and `time_format` are options given to `fit` that hold for later files.

    `more_targets` follow `target`, in a series of several. `time_columns` gave the fitted file's time.
    """

    target: Variable
    inputs: list[Variable]
    width: int
    has_header: bool
    missing: list[str]
    time: str | None
    dates: str | None
    more_targets: list[Variable] | None = None
    weight: Variable | None = None
    id: Variable | None = None
    time_columns: list[str] | None = None
    time_format: str | None = None
    habits: Habits | None = None
    time_units: list[str] | None = None

    @property
    def targets(self) -> list[Variable]:
        return [self.target, *(self.more_targets or [])]

    def to_json(self) -> dict[str, Any]:
        """The form in which a saved model holds them."""

        def entry(own: Variable | None) -> dict[str, Any] | None:
            return own and {
                "name": own.name,
                "number": own.number,
                "levels": own.levels,
                "kind": own.kind,
            }

        habits = self.habits or Habits()
        return {
            "targets": [entry(own) for own in self.targets],
            "inputs": [entry(own) for own in self.inputs],
            "weight": entry(self.weight),
            "id": entry(self.id),
            "width": self.width,
            "has_header": self.has_header,
            "missing": self.missing,
            "time": self.time,
            "dates": self.dates,
            "time_columns": self.time_columns,
            "time_units": self.time_units,
            "time_format": self.time_format,
            "found_dates": habits.dates,
            "zone": habits.zone,
            "zone_offset": habits.zone_offset,
            "periods": habits.periods,
            "has_offset": habits.has_offset,
        }

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> Self:
        """Only `targets`, `inputs`, `width` and `has_header` must be there."""

        def variable(entry: dict[str, Any]) -> Variable:
            return Variable(entry["name"], entry["number"], entry.get("levels"), entry.get("kind"))

        target, *more_targets = map(variable, saved["targets"])
        return cls(
            target=target,
            inputs=[variable(entry) for entry in saved["inputs"]],
            width=saved["width"],
            has_header=saved["has_header"],
            missing=saved.get("missing", []),
            time=saved.get("time"),
            dates=saved.get("dates"),
            more_targets=more_targets or None,
            weight=variable(saved["weight"]) if saved.get("weight") else None,
            id=variable(saved["id"]) if saved.get("id") else None,
            time_columns=saved.get("time_columns"),
            time_format=saved.get("time_format"),
            habits=Habits(
                dates=saved.get("found_dates"),
                zone=saved.get("zone"),
                zone_offset=saved.get("zone_offset", 0.0),
                periods=tuple(saved["periods"]) if saved.get("periods") else None,
                has_offset=saved.get("has_offset", False),
            ),
            time_units=saved.get("time_units"),
        )

    @classmethod
    def of(cls, table: Table, record: Record) -> Self:
        numbers = {column.name: column.number for column in table.columns}
        variables = {name: Variable(name, number) for name, number in numbers.items()}
        options = table.options

        columns = cls(
            target=variables[record.target]._replace(levels=list(record.classes) if record.classes else None),
            inputs=[variables[name]._replace(kind=table.column(name).kind) for name in record.inputs],
            width=len(numbers),
            has_header=table.has_header,
            missing=list(options.missing),
            time=options.time and (",".join(record.time_columns) or NO_TIME),
            dates=options.dates,
            more_targets=[variables[name] for name in record.targets[1:]] or None,
            weight=variables[record.weight] if record.weight else None,
            id=variables[record.id] if record.id else None,
            time_columns=list(record.time_columns) or None,
            time_units=list(record.time_units) or None,
            time_format=options.time_format,
        )
        return columns.with_levels(record)

    def with_levels(self, record: Record) -> Self:
        """These columns, with the labels and the habits that one more file has shown."""
        levels = {name: list(labels) for name, labels in record.levels.items()}
        inputs = [known._replace(levels=levels.get(known.name)) for known in self.inputs]
        return self._replace(inputs=inputs, habits=record.habits)

    def reading(self, given: TableOptions) -> TableOptions:
        """The options for a later file."""
        names = [own.name for own in (*self.targets, *self.inputs)] if self.has_header else []
        return given.expecting(names)._replace(
            missing=(*self.missing, *given.missing),
            dates=given.dates or cast(DateOrder | None, self.dates),
            time_format=given.time_format or self.time_format,
            habits=self.habits or Habits(),
        )

    def carried(self, table: Table, keep: str | None) -> dict[str, pl.Series]:
        """The columns of `table` that go through to an output: those in `keep`, the id and the time."""
        own = [*([self.id.name] if self.id else []), *(self.time_columns or [])]
        found = [table.named(name) for name in own]
        columns = [*table.listed(keep or ""), *filter(None, found)]
        return {column.name: column.written for column in columns}

    def record(self, table: Table, naming: Naming, *, series: bool, needs_target: bool) -> Record:
        """These columns of `table`, under the model's names.

        Unless it `needs_target`, y may be all missing, and the weights are not read.
        """
        target, inputs = self._find(table, naming)
        if target is None and needs_target:
            raise InputError(
                f"{table.path} has no column '{self.target.name}'. Name the target with --target."
            )
        if self.time and not table.options.time and (self.time == NO_TIME or self._time_columns(table)):
            table = replace(table, options=table.options._replace(time=self.time))
        pairs = list(zip(self.inputs, inputs, strict=True))
        known = {column: tuple(own.levels) for own, column in pairs if own.levels is not None}
        if target and self.target.levels:
            known[target] = tuple(self.target.levels)
        targets = [target, *(self._same(table, own) for own in self.targets[1:])] if target else []
        weight = self._same(table, self.weight) if self.weight and needs_target else None
        identifier = self._same(table, self.id) if self.id else None
        taken = [*targets, weight, identifier, *(each for each in inputs if series and each.kind == "number")]
        clock = self._clock(table, [column for column in table.columns if column not in taken], series=series)
        in_days = [column for own, column in pairs if _is_in_days(own, column)]
        roles = Roles(targets, inputs, clock, known, in_days, weight, identifier)
        record = extract(table, roles, series=series, ask=needs_target or len(table) > _MOST_TYPED_ROWS)
        return replace(
            record,
            targets=tuple(own.name for own in self.targets),
            classes=tuple(self.target.levels) if self.target.levels else None,
            inputs=tuple(own.name for own in self.inputs),
            levels={own.name: record.levels[column.name] for own, column in pairs if column in known},
        )

    def _find(self, table: Table, naming: Naming) -> tuple[Column | None, list[Column]]:
        by_name = self.has_header and table.has_header
        if naming.inputs is not None:
            inputs = given_columns(table, naming.inputs)
            if len(inputs) != len(self.inputs):
                raise InputError(f"--inputs names {counted(len(inputs), 'column')}, but {self._needs()}.")
            same_place = table.columns[self.target.number - 1] if len(table.columns) == self.width else None
            target = table.named(self.target.name) if by_name else same_place
        elif by_name:
            target = table.named(self.target.name)
            inputs = [self._named(table, own) for own in self.inputs]
        else:
            target, inputs = self._by_place(table)
        if naming.target is not None:
            target = table.column(naming.target)
            if target in inputs:
                raise InputError(
                    f"{target.name} is the target, so it cannot also be an input. Give --inputs too."
                )
        return (None if target in inputs else target), inputs

    def _time_columns(self, table: Table) -> list[Column]:
        """Those that gave the fitted file's time, if this one has them all."""
        found = [table.named(name) for name in self.time_columns or ([self.time] if self.time else [])]
        return [column for column in found if column] if all(found) else []

    def _clock(self, table: Table, free: list[Column], *, series: bool) -> Clock:
        """The fitted file's time, since a few new rows may be too few to find it by."""
        same = self._time_columns(table) if self.time_columns else []
        if same and table.options.time in (None, self.time) and self.has_header == table.has_header:
            known = dict(zip(self.time_units or [], same, strict=False))
            if known and all(_can_be(unit, column) for unit, column in known.items()):
                return known
            return clock_of(same) if any(column.kind != "empty" for column in same) else {}
        return find_clock(table, free, series=series)

    def _same(self, table: Table, own: Variable) -> Column:
        return table.column(own.name if self.has_header and table.has_header else str(own.number))

    def _named(self, table: Table, own: Variable) -> Column:
        if column := table.named(own.name):
            return column
        present = listed([column.name for column in table.columns])
        raise InputError(
            f"{table.path} has no column '{own.name}', only {present}.{table.advice} "
            f"If the names differ, give them with --inputs: {self._needs()}."
        )

    def _by_place(self, table: Table) -> tuple[Column | None, list[Column]]:
        """With no names to go by: the fitted file's columns, those less the target, or the inputs alone."""
        columns = table.columns
        target = self.target.number
        if len(columns) == self.width:
            return columns[target - 1], [columns[own.number - 1] for own in self.inputs]
        if len(columns) == self.width - 1:
            return None, [columns[own.number - 1 - (own.number > target)] for own in self.inputs]
        if len(columns) == len(self.inputs):
            return None, columns
        raise InputError(
            f"{table.path} has {counted(len(columns), 'column')} where the fitted file had {self.width}, and "
            f"there are no names to match. Give their numbers with --inputs: {self._needs()}."
        )

    def _needs(self) -> str:
        names = [own.name for own in self.inputs]
        return f"the model takes {listed(names)}, in that order" if names else "the model takes no inputs"


def _can_be(unit: str, column: Column) -> bool:
    """A few rows cannot show by themselves that 2024.05 is a month, or that 5 beside 2024 is one."""
    if unit in UNITS:
        return holds(column, unit)
    try:
        return unit == "date" and column.kind == "number" and column.times.dated
    except InputError:
        return False


def _is_in_days(own: Variable, column: Column) -> bool:
    if own.kind is not None:
        return own.kind in ("date", "clock")
    # Version 1 learned a date such as 20240131 as that number.
    is_digits = column.kind == "date" and column.written.cast(str).str.contains(r"^\s*[0-9.]+\s*$").all()
    return column.kind in ("date", "clock") and not (is_digits and known_numbers(column).size)
