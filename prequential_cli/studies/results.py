"""A study's results, read from its folder alone."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from prequential_cli.arrays import Floats
from prequential_cli.errors import InputError
from prequential_cli.files import write_csv
from prequential_cli.storage.folders import MANIFEST, read_manifest
from prequential_cli.studies.cell_results import CellResults
from prequential_cli.studies.outcomes import OF_FORECASTS
from prequential_cli.studies.statistics import mean_and_error
from prequential_cli.studies.version_1 import upgraded_manifest, upgraded_piece

MAIN_SETTINGS = ("method", "target", "ensemble", "tf", "as")


class Comparison(NamedTuple):
    """A cell against the first method's on the same data, by the last step's pmse.

    A run whose fit failed is charged at least the other side's error, so a failure never counts as a win.
    """

    cell: CellResults
    reference: CellResults

    def at_each_tau(self) -> tuple[Floats, Floats]:
        """cell − reference, and its standard error."""
        return mean_and_error(self._differences(None, None))

    def at_best_taus(self) -> tuple[float, float]:
        difference, error = mean_and_error(
            self._differences(self.cell.choice.best, self.reference.choice.best)
        )
        return difference.item(), error.item()

    def _differences(self, position: int | None, reference_position: int | None) -> Iterator[Floats]:
        sides = ((self.cell, position), (self.reference, reference_position))
        blocks = [each for side, at in sides for each in (side.final_errors(at), side.final_failures(at))]
        for block in zip(*blocks, strict=False):
            runs = min(map(len, block))
            ours, we_failed, theirs, they_failed = (values[:runs] for values in block)
            yield np.clip(ours - theirs, np.where(we_failed, 0, -np.inf), np.where(they_failed, 0, np.inf))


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
        return sum(_planned_runs(self.manifest, record) for record in self.manifest["cells"])

    @property
    def is_complete(self) -> bool:
        return self.finished_runs == self.planned_runs

    @property
    def is_sweep(self) -> bool:
        return bool(self.manifest["command"] == "sweep-tau")

    def positions(self, cell: CellResults) -> Sequence[int]:
        """Of the τ at which a cell is reported: the best of a sweep, and otherwise each."""
        return [cell.choice.best] if self.is_sweep else range(max(len(cell.taus), 1))

    def require(self, statistic: str) -> None:
        if not any(cell.has(statistic) for cell in self.cells):
            advice = (
                " `sweep-tau` scores it with `intervals: true`."
                if self.is_sweep and statistic in OF_FORECASTS
                else ""
            )
            raise InputError(f"No cell of {self.folder} has the outcome {statistic}.{advice}")

    @cached_property
    def axes(self) -> list[str]:
        """The settings in which cells differ, and each entry's own parameters."""
        values: dict[str, set[Any]] = {}
        for record in self.manifest["cells"]:
            for setting, value in record["settings"].items():
                values.setdefault(setting, set()).add(value)
        own = {name for record in self.manifest["cells"] for name in record["parameters"]}
        return [setting for setting, taken in values.items() if len(taken) > 1 or setting in own]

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
        """Each cell of a later method against the first method's cells on the same data, settings alike."""
        first = self.manifest["cells"][0]["settings"]["method"]
        references = [cell for cell in self.cells if cell.settings["method"] == first]
        return [
            Comparison(cell, reference)
            for cell in self.cells
            if cell.settings["method"] != first
            for reference in references
            if _are_alike(cell, reference)
        ]

    def write_tables(self) -> None:
        write_csv(self.folder / "summary.csv", *self._summary_table())
        if self.comparisons:
            columns = [*self.setting_columns, "reference", "tau", "pmse_difference", "pmse_difference_se"]
            write_csv(self.folder / "differences.csv", columns, self._difference_rows())
        if any(cell.failure_count for cell in self.cells):
            failures = (
                [*map(cell.settings.get, self.setting_columns), *failure]
                for cell in self.cells
                for failure in cell.failures()
            )
            write_csv(
                self.folder / "failures.csv", [*self.setting_columns, "run", "step", "message"], failures
            )

    @property
    def setting_columns(self) -> list[str]:
        return list(dict.fromkeys([*MAIN_SETTINGS, *self.axes]))

    def _summary_table(self) -> tuple[list[str], Iterator[list[Any]]]:
        longest_first = sorted(self.cells, key=lambda cell: -len(cell.statistics))
        figures = list(dict.fromkeys(name for cell in longest_first for name in cell.statistics))

        def rows() -> Iterator[list[Any]]:
            for cell in self.cells:
                settings = [cell.settings.get(setting) for setting in self.setting_columns]
                ending = [", ".join(cell.told), cell.runs]
                blank = [None] * cell.statistics["pmse"].size
                columns = [
                    cell.statistics[name].ravel().tolist() if name in cell.statistics else blank
                    for name in figures
                ]
                places = product(cell.taus.tolist() or [None], range(1, cell.settings["steps"] + 1))
                for (tau, step), *values in zip(places, *columns, strict=True):
                    yield [*settings, tau, step, step * cell.settings["batch_size"], *values, *ending]

        return [*self.setting_columns, "tau", "step", "n", *figures, "told", "runs"], rows()

    def _difference_rows(self) -> Iterator[list[Any]]:
        for comparison in self.comparisons:
            cell, reference = comparison
            differences, errors = comparison.at_each_tau()
            settings = [(reference.settings | cell.settings).get(setting) for setting in self.setting_columns]
            taus = cell.taus.tolist() or reference.taus.tolist() or [None]
            for row in zip(taus, differences.tolist(), errors.tolist(), strict=True):
                yield [*settings, reference.settings["method"], *row]


def _are_alike(cell: CellResults, reference: CellResults) -> bool:
    """Whether they have the same data, and differ in no setting that both take from the grid."""
    own = {"method", *cell.record["parameters"], *reference.record["parameters"]}
    shared = (cell.settings.keys() & reference.settings.keys()) - own
    is_same_kind = all((key in cell.settings) == (key in reference.settings) for key in ("data", "lags"))
    return is_same_kind and all(cell.settings[key] == reference.settings[key] for key in shared)


def _planned_runs(manifest: dict[str, Any], record: dict[str, Any]) -> int:
    return int(manifest["stopped"].get(record["key"], manifest["runs"]))


def load_results(folder: str | Path) -> StudyResults:
    """Open the folder that `run`, `sweep-tau` or `run_study` wrote. The study may be unfinished.

    Examples
    --------
    >>> from tempfile import TemporaryDirectory
    >>> from prequential_cli import run_study
    >>> with TemporaryDirectory() as folder:
    ...     _ = run_study("hill_sine", runs=20, out=folder)
    ...     load_results(folder).cell(as_=2).pmse.shape
    (20, 1, 10)
    """
    folder = Path(folder)
    manifest = read_manifest(folder, "study")
    try:
        is_old = manifest["format_version"] == 1
        manifest = upgraded_manifest(manifest) if is_old else manifest
        cells = [
            CellResults(folder, record, _planned_runs(manifest, record), upgraded_piece if is_old else None)
            for record in manifest["cells"]
        ]
    except (KeyError, TypeError):
        raise InputError(f"{folder / MANIFEST} is damaged: it does not describe the study's cells.") from None
    if not any(cell.runs for cell in cells):
        raise InputError(
            f"{folder} is an unfinished study with no runs yet. Give its command again to resume it."
        )
    return StudyResults(folder, manifest, [cell for cell in cells if cell.runs])
