"""A fitted model with its track record."""

import json
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from prequential_cli.arrays import Floats, Ints
from prequential_cli.core.learner import Track
from prequential_cli.jobs.columns import Columns
from prequential_cli.jobs.engine import Engine
from prequential_cli.jobs.ledger import Ledger
from prequential_cli.progress import Progress
from prequential_cli.tables.records import Record


class TrackRecord(NamedTuple):
    """For each row in the order learned: its number, counting on through all files, and its predictions."""

    row: Ints
    actual: Floats
    prediction: Floats
    lower: Floats
    upper: Floats
    running_mean: Floats
    linear: Floats

    @classmethod
    def empty(cls) -> Self:
        return cls(np.empty(0, np.int64), *np.empty((1 + len(Track._fields), 0)))

    def since(self, start: int) -> "TrackRecord":
        return TrackRecord._make(values[start:] for values in self)


class Description(NamedTuple):
    """`settings` are those of the method, as JSON; `files` are the files that brought new rows."""

    engine: str
    method: str
    top_models: int
    settings: str
    files: list[str]


@dataclass
class Model:
    description: Description
    columns: Columns
    engine: Engine
    track: TrackRecord
    ledger: Ledger

    def settings(self) -> dict[str, object]:
        names = {"target": self.columns.target.name, "inputs": [own.name for own in self.columns.inputs]}
        return {**names, **json.loads(self.description.settings)}

    def learn(self, record: Record, progress: Progress, *, all_new: bool) -> int:
        """Go through the rows not given before, predicting before learning, and return how many they are."""
        file = Ledger.of(record)
        fresh = np.ones(len(record.y), bool) if all_new else self.ledger.fresh_rows(file)
        if not fresh.any():
            return 0
        track = self.engine.learn(record, fresh, progress)
        is_fresh_in_file = np.zeros(len(fresh), bool)
        is_fresh_in_file[record.rows] = fresh
        numbers = len(self.track.row) + np.cumsum(is_fresh_in_file)[record.rows[fresh]]
        added = TrackRecord(numbers, record.y[fresh], *track)
        self.track = TrackRecord._make(np.concatenate(pair) for pair in zip(self.track, added, strict=True))
        self.ledger = self.ledger.including(file, fresh)
        self.columns = self.columns.with_levels(record)
        self.description = self.description._replace(files=[*self.description.files, record.path.name])
        return len(numbers)
