"""What `fit`, `update` and `predict` need of a model, be it static or dynamic."""

from collections.abc import Mapping, Sequence
from importlib import import_module
from typing import ClassVar, NamedTuple, Protocol, Self

import numpy as np

from prequential_cli.arrays import Flags, Floats
from prequential_cli.core.learner import Learner, Track
from prequential_cli.core.records import Arrays
from prequential_cli.jobs.settings import FitSettings, PredictSettings
from prequential_cli.progress import Progress
from prequential_cli.tables.records import Record

SAMPLE_ROWS = 2000


class Prediction(NamedTuple):
    """A value for each row of a record, then for any rows past its end. NaN where there is none."""

    prediction: Floats
    lower: Floats
    upper: Floats
    outside: Flags
    notes: Sequence[str] = ()


class Sample(NamedTuple):
    """Every `stride`th of the `total` rows learned, in order, kept for figures. y is the last column."""

    rows: Floats
    total: int = 0
    stride: int = 1

    def including(self, x: Floats, y: Floats) -> "Sample":
        stride = self.stride
        while self.total + len(y) > stride * SAMPLE_ROWS:
            stride *= 2
        kept = slice(-self.total % stride, None, stride)
        rows = np.vstack([self.rows[:: stride // self.stride], np.column_stack([x[kept], y[kept]])])
        return Sample(rows, self.total + len(y), stride)


class Engine(Protocol):
    """Turns records into what a learner takes. Its kind also names its modules in reports/ and figures/."""

    kind: ClassVar[str]
    series: ClassVar[bool]

    @property
    def learner(self) -> Learner:
        """The learner whose terms are reported."""

    @classmethod
    def start(cls, records: Sequence[Record], settings: FitSettings) -> Self:
        """An engine that has learned nothing, and is about to be given `records`."""

    def learn(self, record: Record, fresh: Flags, progress: Progress) -> Track:
        """Learn the `fresh` rows; the others were learned before. The track has an entry for each."""

    def predict(self, record: Record, settings: PredictSettings) -> Prediction: ...

    def state(self) -> Arrays: ...

    @classmethod
    def from_state(cls, arrays: Mapping[str, np.ndarray]) -> Self: ...


def engine_class(kind: str) -> type[Engine]:
    module, name = {"static": ("static", "StaticEngine"), "dynamic": ("dynamic", "DynamicEngine")}[kind]
    engine: type[Engine] = getattr(import_module(f"{__package__}.{module}"), name)
    return engine


def spread(values: Floats, rows: Flags) -> Floats:
    """`values`, which belong to the flagged `rows`, with NaN for the other rows."""
    if rows.all():
        return values
    whole = np.full(len(rows), np.nan)
    whole[rows] = values
    return whole


def nested(prefix: str, arrays: Mapping[str, np.ndarray]) -> Arrays:
    return {f"{prefix}.{key}": array for key, array in arrays.items()}


def part(prefix: str, arrays: Mapping[str, np.ndarray]) -> Arrays:
    """What `nested` put under `prefix`."""
    return {key.removeprefix(f"{prefix}."): arrays[key] for key in arrays if key.startswith(f"{prefix}.")}
