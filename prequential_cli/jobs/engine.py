"""What `fit`, `update` and `predict` need of a model, be it of a table, a plant or a series."""

from collections.abc import Callable, Sequence
from typing import Any, ClassVar, NamedTuple, Protocol, Self

import numpy as np

from prequential_cli.arrays import Flags, Floats, Ints
from prequential_cli.core.forecast import Forecast
from prequential_cli.core.progressive import Track
from prequential_cli.core.state import State
from prequential_cli.jobs.columns import Columns
from prequential_cli.jobs.rows import StoredRows
from prequential_cli.jobs.settings import FitSettings, PredictSettings
from prequential_cli.progress import Progress
from prequential_cli.tables.records import Record


class Beyond(NamedTuple):
    """The series and the time of each row past the end of a file."""

    labels: Sequence[str]
    times: Floats


class Prediction(NamedTuple):
    """A value for each row of a record, then for any rows past its end. NaN where there is none."""

    prediction: Floats
    lower: Floats
    upper: Floats
    outside: Flags
    notes: Sequence[str] = ()
    quantiles: Sequence[Floats] = ()
    """One like `prediction` for each probability that was asked for."""
    beyond: Beyond | None = None

    @classmethod
    def of(cls, forecast: Forecast, settings: PredictSettings, notes: Sequence[str] = ()) -> Self:
        level = settings.level
        lower, upper, *quantiles = forecast.quantile(
            [(1 - level) / 2, (1 + level) / 2, *settings.quantiles]
        ).T
        return cls(forecast.mean, lower, upper, forecast.outside, notes, quantiles)

    def pick(self, rows: Ints) -> "Prediction":
        return self._changed(lambda values: values[rows])

    def spread(self, rows: Flags) -> "Prediction":
        """These, which belong to the flagged `rows`, among all the rows."""
        return self._changed(lambda values: spread(values, rows))

    def _changed(self, change: Callable[[Any], Floats]) -> "Prediction":
        return self._replace(
            prediction=change(self.prediction),
            lower=change(self.lower),
            upper=change(self.upper),
            outside=change(self.outside) == 1,
            quantiles=list(map(change, self.quantiles)),
        )


class Engine(Protocol):
    """The part of a model that learns and predicts. The model keeps the rows and the track record."""

    kind: ClassVar[str]
    series: ClassVar[bool]
    """Whether a row is predicted from the rows before it."""

    @classmethod
    def start(cls, columns: Columns, settings: FitSettings) -> Self:
        """An engine that has learned nothing."""

    def learn(self, rows: StoredRows, start: int, earlier: Track, progress: Progress) -> Track:
        """Predict and then learn `rows[start:]`, conclude, and return their track. All search happens here.

        `earlier` is the track of `rows[:start]`. An engine of a series has learned either exactly those rows
        or, if it is new from `start`, none of them, and then it first catches up with them.
        """

    def continues(self, rows: StoredRows, start: int) -> bool:
        """Whether the values of `rows[start:]` follow on from `rows[:start]`, which have been learned.

        It is asked of a series alone, when neither the file nor the times can tell.
        """

    def predict(self, record: Record, settings: PredictSettings) -> Prediction: ...

    def state(self) -> State:
        """Under the keys that docs/model-format.md lists."""

    @classmethod
    def from_state(
        cls, state: State, columns: Columns, settings: FitSettings, rows: Callable[[], StoredRows]
    ) -> Self:
        """`rows` reads the model's rows from the disk. It may be called here, but not later."""


def spread(values: Floats, rows: Flags) -> Floats:
    """`values`, which belong to the flagged `rows`, with NaN for the other rows."""
    if rows.all():
        return values
    whole = np.full((len(rows), *values.shape[1:]), np.nan)
    whole[rows] = values
    return whole
