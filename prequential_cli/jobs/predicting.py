"""The job `predict`: a saved model on the rows of a file."""

from pathlib import Path
from typing import IO, NamedTuple

import numpy as np

from prequential_cli.arrays import Floats
from prequential_cli.errors import InputError
from prequential_cli.files import atomic_file, check_output
from prequential_cli.jobs import store
from prequential_cli.jobs.columns import Naming
from prequential_cli.jobs.engine import Prediction
from prequential_cli.jobs.settings import PredictSettings
from prequential_cli.storage.columns import write_columns
from prequential_cli.storage.model_folder import OWN_FILES
from prequential_cli.tables.options import NO_TIME, TableOptions
from prequential_cli.tables.reader import read_table

COLUMNS = ("row", "prediction", "lower", "upper", "outside")


class PredictOutcome(NamedTuple):
    """In the order of the file, then any rows past its end. `actual` is NaN where the file has none."""

    target: str
    level: float
    actual: Floats
    made: Prediction
    account: list[str]

    def columns(self) -> dict[str, np.ndarray]:
        made = self.made
        values = (
            np.arange(len(self.actual)) + 1,
            made.prediction,
            made.lower,
            made.upper,
            made.outside.astype(int),
        )
        return dict(zip(COLUMNS, values, strict=True))

    def write(self, file: IO[bytes]) -> None:
        write_columns(self.columns(), file)

    def save(self, path: Path) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        is_device = path.exists() and not path.is_file()  # such as /dev/null, which must not be replaced
        with path.open("wb") if is_device else atomic_file(path.resolve()) as file:
            self.write(file)


def predict(folder: Path, file: Path, settings: PredictSettings, reading: TableOptions) -> PredictOutcome:
    """It changes nothing on disk."""
    if not 0 < settings.level < 1:
        raise InputError(f"--level must be between 0 and 1, such as 0.95, not {settings.level:g}.")
    columns, engine = store.load_for_prediction(folder)
    if not engine.series:
        reading = reading._replace(time=NO_TIME)  # the order of the rows makes no difference
    table = read_table(file, columns.reading(reading), open_ended=settings.free_run)
    naming = Naming(settings.target, settings.inputs)
    record = columns.record(table, naming, series=engine.series, needs_target=engine.series)
    made = engine.predict(record, settings)
    beyond = np.arange(len(table), len(made.prediction))
    order = np.append(np.argsort(record.rows, kind="stable"), beyond)
    actual = np.append(record.y, np.full(len(beyond), np.nan))[order]
    made = Prediction(
        made.prediction[order], made.lower[order], made.upper[order], made.outside[order], made.notes
    )
    return PredictOutcome(record.target, settings.level, actual, made, record.account)


def check_free(out: Path, folder: Path, file: Path, *, force: bool) -> None:
    """Never overwrite the input or the model; nor, unless `force`, anything but earlier predictions."""
    check_output(out)
    if out.is_dir():
        raise InputError(f"{out} is a folder, but --out names a CSV file here.")
    if not out.is_file():
        return
    protected = [file, *(folder / name for name in OWN_FILES)]
    if any(path.exists() and out.samefile(path) for path in protected):
        raise InputError(f"Writing to {out} would overwrite the input or the model. Give another --out.")
    with out.open("rb") as existing:
        first_line = existing.readline(100).strip()
    if out.stat().st_size and first_line != ",".join(COLUMNS).encode() and not force:
        raise InputError(
            f"{out} exists and does not hold predictions. Give another --out, or --force to replace it."
        )
