"""One cell's results, added up from its pieces in run order."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from prequential_cli.arrays import Floats
from prequential_cli.studies.statistics import Interval, choose_tau, standard_error, tau_intervals
from prequential_cli.studies.store import SUMMED, CellStore

_RUNS_PER_BLOCK = 250  # a multiple of every piece size


class CellResults:
    """The cell's leading runs, as far as they are finished without a gap.

    `statistics` maps each numeric column of summary.csv to a (τ, steps) array. A method with no τ has no
    `taus`, and arrays with one row.
    """

    def __init__(self, folder: Path, record: Mapping[str, Any], planned_runs: int) -> None:
        self.record = record
        self.settings: dict[str, Any] = record["settings"]
        self.taus: Floats = np.array(record["taus"])
        self.noise_floor: float = self.settings["noise_sd"] ** 2
        self.runs = 0
        self._store = CellStore(folder, record["key"], record["piece_size"])
        totals = self._add_up(planned_runs)
        if self.runs:
            sums, overridden, errors, curves = totals
            self.statistics = self._statistics(dict(zip(SUMMED, sums.T, strict=True)), errors / self.runs)
            self.overridden, self.mean_curves = overridden / self.runs, curves / self.runs
            self.choice = choose_tau(self.statistics["pmse"][:, -1])

    @property
    def ape(self) -> Floats:
        """Every run's error on its next batch, as (runs, τ, steps). This reads all of them into memory."""
        return np.concatenate(list(self._pieces("ape")))

    @property
    def pmse(self) -> Floats:
        """Every run's expected error, as (runs, τ, steps). This reads all of them into memory."""
        return np.concatenate(list(self._pieces("pmse")))

    def example_curves(self) -> tuple[Floats, Floats, Floats]:
        """x, f(x), and the final predictors of the first few runs at x, as (runs, τ, x)."""
        (x, truth), examples = self._store.read(range(0), "truth", "examples")
        return x, truth, examples

    def final_errors(self, position: int | None = None) -> Iterator[Floats]:
        """The last step's pmse as (runs, τ), or at one `position` in the grid, in blocks that line up."""
        block: list[Floats] = []
        for piece in self._pieces("final_pmse"):
            block.append(piece if position is None else piece[:, [position]])
            if sum(map(len, block)) == _RUNS_PER_BLOCK:
                yield np.concatenate(block)
                block = []
        if block:
            yield np.concatenate(block)

    @cached_property
    def intervals(self) -> tuple[Interval, Interval]:
        """95% bootstrap intervals for the best τ and the knee."""
        return tau_intervals(self.final_errors(), self.taus, self.record["seed"], self.runs)

    def _pieces(self, field: str) -> Iterator[Floats]:
        return (self._store.read(runs, field)[0] for runs in self._store.ranges(self.runs))

    def _add_up(self, planned_runs: int) -> list[Floats]:
        totals: list[Any] = [0.0] * 4
        for runs in self._store.ranges(planned_runs):
            if self.runs < runs.start or not self._store.path(runs).exists():
                break
            fields = "final_pmse", "sums", "overridden", "mean_errors", "mean_curves"
            final, sums, overridden, errors, curves = self._store.read(runs, *fields)
            parts = sums[..., : len(SUMMED)], overridden, errors * len(final), curves * len(final)
            totals = [total + part for total, part in zip(totals, parts, strict=True)]
            self.runs += len(final)
        return totals

    def _statistics(self, sums: dict[str, Floats], mean_errors: Floats) -> dict[str, Floats]:
        mean = {name: total / self.runs for name, total in sums.items()}
        bias2 = np.square(mean_errors).sum(axis=-1).T
        variance = np.maximum(mean["excess"] - bias2, 0.0)
        list_variance = np.clip(mean["list_variance"], 0.0, variance)
        split = {"data_variance": variance - list_variance, "list_variance": list_variance}
        return {
            "ape": mean["ape"],
            "ape_se": standard_error(sums["ape"], sums["ape_squared"], self.runs),
            "pmse": mean["pmse"],
            "pmse_se": standard_error(sums["excess"], sums["excess_squared"], self.runs),
            "bias2": bias2,
            "variance": variance,
            **(split if self.record["list_replicates"] > 1 else {}),
            "basis_size": mean["basis_size"],
            "list_size": mean["list_size"],
        }
