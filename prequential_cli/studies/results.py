"""A study's results, read from its folder alone."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from prequential_cli.arrays import Floats
from prequential_cli.errors import InputError
from prequential_cli.files import write_csv
from prequential_cli.storage.folders import MANIFEST, read_manifest
from prequential_cli.studies.cell_results import CellResults
from prequential_cli.studies.statistics import paired_difference

MAIN_SETTINGS = ("method", "target", "ensemble", "tf", "as")


class Comparison(NamedTuple):
    """A cell against the first method's on the same data, by the last step's pmse."""

    cell: CellResults
    reference: CellResults

    def at_each_tau(self) -> tuple[Floats, Floats]:
        """cell − reference, and its standard error."""
        return paired_difference(self.cell.final_errors(), self.reference.final_errors())

    def at_best_taus(self) -> tuple[float, float]:
        difference, error = paired_difference(*(side.final_errors(side.choice.best) for side in self))
        return difference.item(), error.item()


@dataclass(frozen=True, eq=False)
class StudyResults:
    """`cells` has those with at least one finished run."""

    folder: Path
    manifest: dict[str, Any]
    cells: list[CellResults]

    @property
    def finished_runs(self) -> int:
        return sum(cell.runs for cell in self.cells)

    @property
    def planned_runs(self) -> int:
        return self.manifest["runs"] * len(self.manifest["cells"])

    @property
    def is_complete(self) -> bool:
        return self.finished_runs == self.planned_runs

    @cached_property
    def axes(self) -> list[str]:
        """The settings in which cells differ."""
        values: dict[str, set[Any]] = {}
        for record in self.manifest["cells"]:
            for setting, value in record["settings"].items():
                values.setdefault(setting, set()).add(value)
        return [setting for setting, taken in values.items() if len(taken) > 1]

    def cell(self, **settings: Any) -> CellResults:
        """The one cell with these settings. Write `as` as `as_`."""
        wanted = {setting.rstrip("_"): value for setting, value in settings.items()}
        found = [cell for cell in self.cells if wanted.items() <= cell.settings.items()]
        if len(found) != 1:
            raise InputError(f"{len(found)} cells have the settings {wanted}; the axes are {self.axes}.")
        return found[0]

    @property
    def summary(self) -> list[dict[str, Any]]:
        """The rows of summary.csv, one for each cell, τ and step. `pandas.DataFrame` takes them."""
        columns, rows = self._summary_table()
        return [dict(zip(columns, row, strict=True)) for row in rows]

    @cached_property
    def comparisons(self) -> list[Comparison]:
        """Each cell of a later method against the first method's cells that share its settings."""
        first = self.manifest["cells"][0]["settings"]["method"]
        references = [cell for cell in self.cells if cell.settings["method"] == first]
        return [
            Comparison(cell, reference)
            for cell in self.cells
            if cell.settings["method"] != first
            for reference in references
            if all(
                reference.settings.get(key, value) == value
                for key, value in cell.settings.items()
                if key != "method"
            )
        ]

    def write_tables(self) -> None:
        write_csv(self.folder / "summary.csv", *self._summary_table())
        if self.comparisons:
            columns = [*self._setting_columns, "reference", "tau", "pmse_difference", "pmse_difference_se"]
            write_csv(self.folder / "differences.csv", columns, self._difference_rows())

    @property
    def _setting_columns(self) -> list[str]:
        return list(dict.fromkeys([*MAIN_SETTINGS, *self.axes]))

    def _summary_table(self) -> tuple[list[str], Iterator[list[Any]]]:
        figures = max([list(cell.statistics) for cell in self.cells], key=len)

        def rows() -> Iterator[list[Any]]:
            for cell in self.cells:
                settings = [cell.settings.get(setting) for setting in self._setting_columns]
                tables = {name: table.tolist() for name, table in cell.statistics.items()}
                for row, tau in enumerate(cell.taus.tolist() or [None]):
                    for step in range(1, cell.settings["steps"] + 1):
                        values = [tables[name][row][step - 1] if name in tables else None for name in figures]
                        yield [*settings, tau, step, step * cell.settings["batch_size"], *values, cell.runs]

        return [*self._setting_columns, "tau", "step", "n", *figures, "runs"], rows()

    def _difference_rows(self) -> Iterator[list[Any]]:
        for comparison in self.comparisons:
            (cell, reference), (differences, errors) = comparison, comparison.at_each_tau()
            settings = [
                (reference.settings | cell.settings).get(setting) for setting in self._setting_columns
            ]
            taus = cell.taus.tolist() or reference.taus.tolist() or [None]
            for row in zip(taus, differences.tolist(), errors.tolist(), strict=True):
                yield [*settings, reference.settings["method"], *row]


def load_results(folder: str | Path) -> StudyResults:
    """Open the folder that `run`, `sweep-tau` or `run_study` wrote. The study may be unfinished."""
    folder = Path(folder)
    manifest = read_manifest(folder, "study")
    try:
        cells = [CellResults(folder, record, manifest["runs"]) for record in manifest["cells"]]
    except (KeyError, TypeError):
        raise InputError(f"{folder / MANIFEST} is damaged: it does not describe the study's cells.") from None
    if not any(cell.runs for cell in cells):
        raise InputError(
            f"{folder} is an unfinished study with no runs yet. Give its command again to resume it."
        )
    return StudyResults(folder, manifest, [cell for cell in cells if cell.runs])
