"""The job `predict`: a saved model on the rows of a file."""

from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np
import polars as pl

from prequential_cli.arrays import Floats
from prequential_cli.errors import InputError
from prequential_cli.jobs import store
from prequential_cli.jobs.columns import Columns, Naming
from prequential_cli.jobs.engine import Prediction
from prequential_cli.jobs.explaining import predicted_name
from prequential_cli.jobs.series.times import time_columns
from prequential_cli.jobs.settings import PredictSettings
from prequential_cli.storage import outputs
from prequential_cli.storage.columns import quantile_name, write_columns
from prequential_cli.tables.options import NO_TIME, Habits, TableOptions
from prequential_cli.tables.reader import Table, read_table
from prequential_cli.tables.records import Record


class PredictOutcome(NamedTuple):
    """In the order of the file, then any rows past its end. `actual` is NaN where the file has none.

    With several targets, `actual` and the predictions have a column for each.
    """

    targets: list[str]
    settings: PredictSettings
    carried: dict[str, pl.Series]
    actual: Floats
    made: Prediction
    account: list[str]
    record: Record | None = None
    """The file's rows in the order of time."""

    def own_columns(self) -> dict[str, np.ndarray]:
        made = self.made
        count = len(self.actual)

        suffixes = [f"_{target}" for target in self.targets] if len(self.targets) > 1 else [""]

        def by_target(parts: dict[str, Floats]) -> dict[str, np.ndarray]:
            return {
                name + suffix: values.reshape(count, -1)[:, place]
                for place, suffix in enumerate(suffixes)
                for name, values in parts.items()
            }

        columns = {"row": np.arange(count) + 1}
        columns |= by_target({"prediction": made.prediction, "lower": made.lower, "upper": made.upper})
        columns["outside"] = made.outside.reshape(count, -1).any(axis=1).astype(int)
        columns |= by_target(
            dict(zip(map(quantile_name, self.settings.quantiles), made.quantiles, strict=True))
        )
        return columns

    def columns(self) -> dict[str, np.ndarray | pl.Series]:
        return {**self.carried, **self.own_columns()}

    def write(self, file: IO[bytes]) -> None:
        write_columns(self.columns(), file)

    def save(self, path: Path, *, force: bool = False) -> None:
        """Unless `force`, it replaces only earlier predictions that hold nothing more than these do."""
        outputs.save(self.columns(), path, marks={"row", "outside"}, force=force)


def predict(
    folder: Path, file: Path | None, settings: PredictSettings, reading: TableOptions
) -> PredictOutcome:
    """With no `file`, of the steps after the rows that were learned. It changes nothing on disk."""
    if not 0 < settings.level < 1:
        raise InputError(f"--level must be between 0 and 1, such as 0.95, not {settings.level:g}.")
    columns, engine = store.load_for_prediction(folder)
    if file is None:
        return _ahead(columns, engine, settings)
    time = reading.time
    if not engine.series:
        reading = reading._replace(time=NO_TIME)  # the order of the rows makes no difference
    table = read_table(file, columns.reading(reading), open_ended=settings.free_run)
    naming = Naming(settings.target, settings.inputs)
    record = columns.record(table, naming, series=engine.series, needs_target=engine.series)
    carried = _carried(table, columns, settings.keep, record.time_columns if engine.series else time)
    made = engine.predict(record, settings)
    if len(made.quantiles) != len(settings.quantiles):
        raise InputError("This kind of model gives no --quantiles. Use --level for other limits.")

    beyond = np.arange(len(table), len(made.prediction))
    order = np.append(np.argsort(record.rows, kind="stable"), beyond)
    actual = np.concatenate([record.ys, np.full((len(beyond), record.ys.shape[1]), np.nan)])
    targets = columns.targets
    outcome = PredictOutcome(
        targets=[predicted_name(target) for target in targets],
        settings=settings,
        carried=_continued(carried, _beyond_columns(columns, made), len(beyond)),
        actual=actual[order] if len(targets) > 1 else actual[order, 0],
        made=made.pick(order),
        account=record.account,
        record=record if engine.series else None,
    )
    if clashes := carried.keys() & outcome.own_columns().keys():
        raise InputError(
            f"The column '{min(clashes)}' of {file} cannot be carried through, "
            "since the predictions have one of that name. Rename it."
        )
    return outcome


def _ahead(columns: Columns, engine: Any, settings: PredictSettings) -> PredictOutcome:
    if not (engine.series and settings.horizon) or settings.free_run or settings.keep:
        raise InputError("Give the FILE to predict. Only --horizon, with a model of a series, needs none.")
    made = engine.ahead(settings)
    names = [predicted_name(target) for target in columns.targets]
    actual = np.full(made.prediction.shape, np.nan)
    return PredictOutcome(names, settings, _beyond_columns(columns, made), actual, made, [])


def _beyond_columns(columns: Columns, made: Prediction) -> dict[str, pl.Series]:
    """The id and the time of the rows past a file's end, as text."""
    if made.beyond is None:
        return {}
    found = {columns.id.name: pl.Series(made.beyond.labels, dtype=pl.String)} if columns.id else {}
    if columns.time_columns:
        habits = columns.habits or Habits()
        found |= time_columns(columns.time_columns, columns.time_units or [], habits, made.beyond.times)
    return {name: values.cast(pl.String) for name, values in found.items()}


def _continued(
    carried: dict[str, pl.Series], later: dict[str, pl.Series], count: int
) -> dict[str, pl.Series]:
    """Each column with `count` more rows: the `later` ones, or else empty."""
    return {
        name: pl.concat([values.cast(pl.String), later[name]])
        if count and name in later
        else values.extend_constant(None, count)
        for name, values in carried.items()
    }


def _carried(
    table: Table, columns: Columns, keep: str | None, time: str | tuple[str, ...] | None
) -> dict[str, pl.Series]:
    """The kept columns, the id and the time: that of the model, of this file, or else its first dates."""
    times = []
    if time and time != NO_TIME:
        times = table.listed(time) if isinstance(time, str) else [*map(table.column, time)]
    elif not any(map(table.named, columns.time_columns or [])):
        times = [column for column in table.columns if column.kind == "date"][:1]
    return columns.carried(table, keep) | {column.name: column.written for column in times}
