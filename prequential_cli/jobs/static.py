"""A static model: each row's target from the inputs in that row."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from prequential_cli.arrays import Flags, Floats
from prequential_cli.core.inputs import UNSEEN, Input
from prequential_cli.core.learner import Learner, Track
from prequential_cli.core.records import Arrays, from_arrays, to_arrays
from prequential_cli.errors import InputError
from prequential_cli.jobs.engine import Prediction, Sample, nested, part, spread
from prequential_cli.jobs.methods import learner_class, new_learner
from prequential_cli.jobs.settings import FitSettings, PredictSettings
from prequential_cli.progress import Progress
from prequential_cli.tables.records import Record
from prequential_cli.words import listed


@dataclass
class StaticEngine:
    kind: ClassVar[str] = "static"
    series: ClassVar[bool] = False

    method: str
    learner: Learner
    sample: Sample

    @classmethod
    def start(cls, records: Sequence[Record], settings: FitSettings) -> Self:
        inputs = [Input(name, categorical=name in records[0].levels) for name in records[0].inputs]
        return cls(settings.method, new_learner(inputs, settings), Sample(np.empty((0, len(inputs) + 1))))

    def learn(self, record: Record, fresh: Flags, progress: Progress) -> Track:
        usable = fresh & record.complete
        x, y = self._encoded(record, usable, learn=True), record.y[usable]
        track = self.learner.learn(x, y, progress)
        self.sample = self.sample.including(x, y)
        return Track(*(spread(values, usable[fresh]) for values in track))

    def predict(self, record: Record, settings: PredictSettings) -> Prediction:
        if settings.free_run or settings.horizon is not None:
            raise InputError("--free-run and --horizon need a dynamic model, fitted with --lags.")
        usable = record.has_inputs
        if not usable.any():
            raise InputError(f"{record.path} has no row with all of {listed(record.inputs)}.")
        forecast = self.learner.predict(self._encoded(record, usable, learn=False))
        values = (spread(values, usable) for values in (forecast.mean, *forecast.interval(settings.level)))
        outside = spread(forecast.outside.astype(float), usable) == 1
        return Prediction(next(values), next(values), next(values), outside, self._new_levels(record))

    def state(self) -> Arrays:
        return (
            to_arrays(self.method, "method")
            | to_arrays(self.sample, "sample")
            | nested("learner", self.learner.state())
        )

    @classmethod
    def from_state(cls, arrays: Mapping[str, np.ndarray]) -> Self:
        method = from_arrays(str, arrays, "method")
        learner = learner_class(method).from_state(part("learner", arrays))
        return cls(method, learner, from_arrays(Sample, arrays, "sample"))

    def _encoded(self, record: Record, rows: Flags, *, learn: bool) -> Floats:
        """The inputs of `rows`, in the learner's codes: it numbers only the levels that it has met."""
        x = record.x.copy() if rows.all() else record.x[rows]
        for column, values in zip(self.learner.inputs, x.T, strict=True):
            if column.categorical:
                codes, labels = values.astype(int), np.array(record.levels[column.name], dtype=str)
                arrivals = codes[np.sort(np.unique(codes, return_index=True)[1])]
                learned = np.full(len(labels), UNSEEN)
                learned[arrivals] = column.encode(labels[arrivals], learn=learn)
                values[:] = learned[codes]
        return x

    def _new_levels(self, record: Record) -> list[str]:
        notes = []
        for column, values in zip(self.learner.inputs, record.x.T, strict=True):
            if column.categorical:
                present = np.unique(values[~np.isnan(values)]).astype(int)
                labels = [record.levels[column.name][code] for code in present]
                if new := [f"'{label}'" for label in labels if label not in column.levels]:
                    notes.append(f"The model has never seen {column.name} = {listed(new, most=5)}.")
        return notes
