"""A real table, whose rows are permuted for each run."""

import hashlib
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np

from prequential_cli.arrays import Floats
from prequential_cli.config.fields import KeyProblem
from prequential_cli.methods.paper.ensembles import Domain
from prequential_cli.studies.sources import Runs, Source
from prequential_cli.tables.options import TableOptions

LEARNED_SHARE = 0.8
"""Of a table's rows, unless the config gives a batch_size."""
MOST_HELD_OUT = 2048


class Columns(NamedTuple):
    """The rows of a table that have the target. Labels are coded, and a missing input is NaN."""

    x: Floats
    y: Floats
    names: list[str]
    labels: dict[str, tuple[str, ...]]
    account: list[str]

    @classmethod
    def read(cls, path: Path, target: str, inputs: str | None, options: TableOptions) -> Self:
        from prequential_cli.tables.reader import read_table
        from prequential_cli.tables.records import choose

        record = choose(read_table(path, options.expecting(target, inputs)), target, inputs)
        record = record.take(~np.isnan(record.y))
        if not record.inputs:
            raise KeyProblem("data", f"{path} has no input to predict from. Name some with `inputs`.")
        return cls(record.x, record.y, list(record.inputs), dict(record.levels), record.account)

    def as_numbers(self) -> "Columns":
        """For a method that takes neither labels nor gaps. No y is looked at.

        Each level but the first becomes a column of 0 and 1, a gap gets its column's median, and a constant
        column is dropped.
        """
        columns: dict[str, Any] = {}
        for name, values in zip(self.names, self.x.T, strict=True):
            if name in self.labels:
                columns |= {
                    f"{name} = {level}": values == code
                    for code, level in enumerate(self.labels[name])
                    if code
                }
            elif not np.isnan(values).all():
                columns[name] = np.where(np.isnan(values), np.nanmedian(values), values)
        columns = {name: values for name, values in columns.items() if (values != values[0]).any()}
        if not columns:
            raise KeyProblem("data", "no input varies.")
        return self._replace(
            x=np.column_stack([*columns.values()]).astype(float), names=[*columns], labels={}
        )


@dataclass(frozen=True, kw_only=True)
class TableSource(Source):
    """The rows that a run does not learn are held out, and its predictors are scored on them."""

    columns: Columns = field(compare=False, repr=False)
    digest: str

    @classmethod
    def of(cls, columns: Columns, *, name: str, batch_size: int, steps: int, seed: int) -> Self:
        rows = len(columns.y)
        if (steps + 1) * batch_size > rows:
            raise KeyProblem(
                "batch_size",
                f"{steps + 1} batches of {batch_size:,} need more than the table's {rows:,} rows.",
            )
        digest = hashlib.sha256(columns.x.tobytes() + columns.y.tobytes() + repr(columns[2:4]).encode())
        return cls(
            name=name,
            batch_size=batch_size,
            steps=steps,
            seed=seed,
            columns=columns,
            digest=digest.hexdigest()[:16],
        )

    def as_numbers(self) -> "TableSource":
        return replace(self, columns=self.columns.as_numbers(), digest=f"{self.digest}, as numbers")

    @property
    def learned(self) -> int:
        return self.steps * self.batch_size

    @property
    def points(self) -> int:
        return min(self.learned + max(MOST_HELD_OUT, self.batch_size), len(self.columns.y))

    @cached_property
    def domain(self) -> Domain:
        x = self.columns.x
        return tuple(zip(np.fmin.reduce(x).tolist(), np.fmax.reduce(x).tolist(), strict=True))

    @cached_property
    def two_valued(self) -> tuple[int, ...]:
        low, high = np.array(self.domain).T
        return tuple(
            np.flatnonzero(((self.columns.x == low) | (self.columns.x == high)).all(axis=0)).tolist()
        )

    @property
    def input_names(self) -> list[str]:
        return self.columns.names

    @property
    def labels(self) -> dict[str, tuple[str, ...]]:
        return self.columns.labels

    def identity(self) -> dict[str, Any]:
        return {"rows": len(self.columns.y), "held_out": self.points - self.learned, "digest": self.digest}

    def draw(self, runs: range) -> Runs:
        generators = (np.random.default_rng([self.seed, run]) for run in runs)
        order = np.array(
            [generator.permutation(len(self.columns.y))[: self.points] for generator in generators]
        )
        return Runs(self.columns.x[order], self.columns.y[order])
