"""A fitted model: its description, its rows, its track record and its engine."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from prequential_cli.arrays import Floats, Ints
from prequential_cli.core.progressive import Track
from prequential_cli.jobs.columns import Columns
from prequential_cli.jobs.engine import Engine
from prequential_cli.jobs.engines import engine_class, kind_for
from prequential_cli.jobs.rows import StoredRows
from prequential_cli.jobs.settings import FitSettings
from prequential_cli.progress import Progress


class TrackRecord(NamedTuple):
    """For each row in the order learned: its number, its target, and the columns of a `Track`."""

    row: Ints
    actual: Floats
    prediction: Floats
    lower: Floats
    upper: Floats
    running_mean: Floats
    linear: Floats
    crps: Floats
    log_score: Floats

    def pick(self, which: Any) -> "TrackRecord":
        return TrackRecord._make(values[which] for values in self)


class Description(NamedTuple):
    """`files` are the names of those that brought new rows."""

    settings: FitSettings
    files: list[str]

    @property
    def method(self) -> str:
        return self.settings.method


@dataclass(eq=False)
class Model:
    """`predicted` holds what was predicted for each of `rows` before it was learned.

    If `is_relearned`, the engine had to learn the rows again when the model was opened.
    """

    description: Description
    columns: Columns
    rows: StoredRows
    predicted: Track
    engine: Engine
    is_relearned: bool = False

    @classmethod
    def fitted(cls, description: Description, columns: Columns, rows: StoredRows, progress: Progress) -> Self:
        settings = description.settings
        engine = engine_class(kind_for(columns, settings, rows)).start(columns, settings)
        nothing = Track._make(rows.y[:0] for _ in Track._fields)
        return cls(description, columns, rows, engine.learn(rows, 0, nothing, progress), engine)

    @property
    def track(self) -> TrackRecord:
        return TrackRecord(self.rows.numbers, self.rows.y, *self.predicted)

    def settings(self) -> dict[str, Any]:
        """What the user asked for, with the columns under their own names."""
        target = ",".join(own.name for own in self.columns.targets)
        inputs = [own.name for own in self.columns.inputs]
        return self.description.settings._replace(target=target, inputs=inputs).to_json()

    def learn(self, rows: StoredRows, start: int, progress: Progress) -> None:
        """Make `rows` the model's own. Those before `start` must be the ones that it has."""
        if self.engine.series and start < len(self.rows):  # it cannot unlearn a row
            self.engine = self.engine.start(self.columns, self.description.settings)
        self.rows = rows
        earlier = Track._make(values[:start] for values in self.predicted)
        later = self.engine.learn(rows, start, earlier, progress)
        self.predicted = Track._make(map(np.concatenate, zip(earlier, later, strict=True)))
