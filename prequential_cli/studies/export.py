"""Every run of a study as one long table. It is written a piece at a time, so memory stays flat."""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, Any

import numpy as np
import polars as pl

from prequential_cli.files import spreadsheet_text
from prequential_cli.studies.outcomes import OF_FORECASTS
from prequential_cli.studies.results import StudyResults


def write_csv(results: StudyResults, file: IO[bytes]) -> None:
    for number, frame in enumerate(_frames(results, for_spreadsheets=True)):
        file.write(frame.write_csv(include_header=not number).encode())


def write_parquet(results: StudyResults, file: IO[bytes], scratch: Path) -> None:
    """The parts wait in a temporary folder within `scratch`, until they are joined."""
    with TemporaryDirectory(dir=scratch, prefix=".export") as folder:
        parts: list[Path] = []
        for frame in _frames(results, for_spreadsheets=False):
            parts.append(Path(folder) / f"{len(parts)}.parquet")
            frame.write_parquet(parts[-1], compression="lz4")
        pl.scan_parquet(parts, glob=False).sink_parquet(file)


def row_count(results: StudyResults) -> int:
    return sum(cell.runs * cell.statistics["pmse"].size for cell in results.cells)


def _frames(results: StudyResults, *, for_spreadsheets: bool) -> Iterator[pl.DataFrame]:
    """A row for each cell, run, τ and step. What does not apply to a cell is null."""
    settings = pl.DataFrame(
        [
            _column(
                name, [cell.settings.get(name) for cell in results.cells], for_spreadsheets=for_spreadsheets
            )
            for name in results.setting_columns
        ]
    )
    in_any = [name for cell in results.cells for name in cell.outcome_names if name != "failed"]
    outcomes = [*dict.fromkeys(["ape", "pmse", "cumulative", *OF_FORECASTS, *in_any]), "failed"]
    for place, cell in enumerate(results.cells):
        taus = cell.taus if len(cell.taus) else np.array([np.nan])
        first_run = 0
        for piece in cell.outcomes_by_piece(*cell.outcome_names):
            run, tau, step = np.indices(piece["pmse"].shape).reshape(3, -1)
            values = {
                name: piece[name].ravel() if name in piece else np.full(len(run), np.nan) for name in outcomes
            }
            values["failed"] = values["failed"] > 0
            places = {
                "run": first_run + run,
                "tau": taus[tau],
                "step": step + 1,
                "n": (step + 1) * cell.settings["batch_size"],
            }
            yield settings[np.full(len(run), place)].hstack(pl.DataFrame(places | values, nan_to_null=True))
            first_run += len(piece["pmse"])


def _column(name: str, values: list[Any], *, for_spreadsheets: bool) -> pl.Series:
    """Numbers and flags keep their type, unless the setting also takes words."""
    kinds = {type(value) for value in values if value is not None}
    if kinds in ({bool}, {int}):
        return pl.Series(name, values)
    if kinds and kinds <= {int, float}:
        return pl.Series(name, values, pl.Float64)
    as_text = spreadsheet_text if for_spreadsheets else str
    return pl.Series(
        as_text(name), [None if value is None else as_text(str(value)) for value in values], pl.String
    )
