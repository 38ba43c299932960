"""One cell's results, added up from its pieces in run order."""

import math
from collections.abc import Callable, Iterator, Mapping
from functools import cached_property
from itertools import islice, pairwise, repeat
from pathlib import Path
from typing import Any

import numpy as np

from prequential_cli.arrays import Floats
from prequential_cli.studies.fits import Failure
from prequential_cli.studies.outcomes import OF_FORECASTS, OF_SYSTEMS
from prequential_cli.studies.statistics import (
    Group,
    Interval,
    Moments,
    choose_tau,
    cumulative_loss,
    errors_of_parts,
    median_and_error,
    plateau,
    tau_intervals,
)
from prequential_cli.studies.store import SUMMED, CellStore

_RUNS_PER_BLOCK = 250  # a multiple of every piece size
_PIECES_FOR_ERRORS_OF_PARTS = 40
MOST_NUMBERS_FOR_MEDIANS = 2_000_000
"""Medians are over as many of the first runs as hold this many errors, so that memory stays flat."""

Upgrade = Callable[[Mapping[str, Any], int], dict[str, Any]]


class CellResults:
    """The cell's leading runs, as far as they are finished without a gap.

    Attributes
    ----------
    settings : dict
    taus : array
        Empty for a method with no τ, whose arrays have one row in their place.
    runs : int
    statistics : dict
        Each numeric column of summary.csv, as a (τ, steps) array.
    choice : TauChoice
        The positions in `taus` of the best τ, the knee and the worst.
    noise_floor : float
        At the last step. NaN for a table.
    told : list of str
        What the method is told of the truth.
    """

    def __init__(
        self, folder: Path, record: Mapping[str, Any], planned_runs: int, upgrade: Upgrade | None = None
    ) -> None:
        self.record = record
        self.settings: dict[str, Any] = record["settings"]
        self.taus: Floats = np.array(record["taus"])
        self.noise_floor: float = record["noise_floor"] or math.nan
        self.told: list[str] = record["told"]
        self.runs = 0
        self._store = CellStore(folder, record["key"], record["piece_size"])
        self._upgrade = upgrade
        self._add_up(planned_runs)

    @property
    def ape(self) -> Floats:
        """Every run's error on its next batch, as (runs, τ, steps). This reads all of them into memory."""
        return self.outcome("ape")

    @property
    def pmse(self) -> Floats:
        """Every run's expected error, as (runs, τ, steps). This reads all of them into memory."""
        return self.outcome("pmse")

    def tau(self, position: int) -> float | None:
        return float(self.taus[position]) if len(self.taus) else None

    def has(self, statistic: str) -> bool:
        """Whether it is known at any τ and step."""
        return not np.isnan(self.statistics.get(statistic, np.nan)).all()

    @property
    def outcome_names(self) -> list[str]:
        return ["ape", "pmse", "cumulative", *self.record["outcomes"][2:]]

    def outcome(self, name: str) -> Floats:
        """Every run's value of one of `outcome_names`, as (runs, τ, steps)."""
        return np.concatenate([piece[name] for piece in self.outcomes_by_piece(name)])

    def outcomes_by_piece(self, *names: str) -> Iterator[dict[str, Floats]]:
        fields = ["ape" if name == "cumulative" else name for name in names]
        for arrays in self._pieces(*fields):
            piece = dict(zip(names, arrays, strict=True))
            if "cumulative" in piece:
                piece["cumulative"] = cumulative_loss(piece["cumulative"], self.settings["batch_size"])
            yield piece

    @property
    def failure_count(self) -> int:
        """Over all runs, τ and steps."""
        return int(self.statistics["failures"].sum())

    def failures(self) -> Iterator[Failure]:
        """The run, the step and the message of each failed fit."""
        for (rows,) in self._pieces("failures") if self.failure_count else ():
            yield from (Failure(int(run), int(step), str(message)) for run, step, message in rows)

    def example_curves(self) -> tuple[Floats, Floats, Floats]:
        """x, f(x), and the final predictors of the first few runs at x, as (runs, τ, x)."""
        (x, truth), examples = self._store.read(range(0), "truth", "examples")
        return x, truth, examples

    def final_errors(self, position: int | None = None) -> Iterator[Floats]:
        """The last step's pmse as (runs, τ), or at one `position` in the grid, in blocks that line up."""
        return _in_blocks((final for (final,) in self._pieces("final_pmse")), position)

    def final_failures(self, position: int | None = None) -> Iterator[Floats]:
        """Whether those fits failed."""
        if not self.statistics["failures"][:, -1].any():
            return repeat(np.zeros((_RUNS_PER_BLOCK, 1)))
        return _in_blocks((failed[..., -1] for (failed,) in self._pieces("failed")), position)

    @cached_property
    def intervals(self) -> tuple[Interval, Interval]:
        """95% bootstrap intervals for the best τ and the knee. The first takes in any plateau."""
        (low, high), knee = tau_intervals(self.final_errors(), self.taus, self.record["seed"], self.runs)
        first, last = self.plateau
        return (min(low, float(self.taus[first])), max(high, float(self.taus[last]))), knee

    def _pieces(self, *fields: str) -> Iterator[list[Any]]:
        return (self._read(runs, *fields) for runs in self._store.ranges(self.runs))

    def _read(self, runs: range, *fields: str) -> list[Any]:
        with self._store.opened(runs) as arrays:
            piece = self._upgrade(arrays, self.settings["batch_size"]) if self._upgrade else arrays
            return [piece[field] for field in fields]

    def _add_up(self, planned_runs: int) -> None:
        moments = None
        totals: list[Any] = [0.0] * 3
        for runs in self._store.ranges(planned_runs):
            if self.runs < runs.start or not self._store.path(runs).exists():
                break
            fields = "final_pmse", "moments", "sums", "overridden", "mean_curves"
            final, (mean, squares), sums, overridden, curves = self._read(runs, *fields)
            piece = Moments(len(final), mean, squares)
            with np.errstate(over="ignore", invalid="ignore"):  # a log score may be infinite
                moments = moments.including(piece) if moments else piece
            totals = list(map(np.add, totals, (sums, overridden, curves * len(final))))
            self.runs += len(final)
        if moments:
            means, self.overridden, self.mean_curves = (total / self.runs for total in totals)
            final_errors = moments.mean[self.record["outcomes"].index("pmse"), :, -1]
            self.choice = choose_tau(final_errors)
            self.plateau = plateau(final_errors)
            self.statistics = self._statistics(moments, means)

    def _statistics(self, moments: Moments, means: Floats) -> dict[str, Floats]:
        names = [*self.record["outcomes"], "cumulative"]
        found = dict(zip(names, moments.mean, strict=True))
        found |= zip([f"{name}_se" for name in names], moments.standard_error(), strict=True)
        found |= zip(SUMMED, means.T, strict=False)
        found |= self._parts(means, found["list_variance"])
        found["pmse_median"], found["pmse_median_se"] = self._medians()

        def with_errors(*outcomes: str) -> list[str]:
            return [name for outcome in outcomes for name in (outcome, f"{outcome}_se")]

        split = ["data_variance", "list_variance"] if self.record["list_replicates"] > 1 else []
        of_systems = [name for name in OF_SYSTEMS if name in found]
        columns = [
            *with_errors("ape", "pmse"),
            *("bias2", "variance", *split, "basis_size", "list_size", "bias2_se", "variance_se"),
            *with_errors("pmse_median", "cumulative", *OF_FORECASTS, *of_systems),
        ]
        failed = found.get("failed", np.zeros_like(found["pmse"]))
        # Where every fit failed, the numbers would be those of the stand-in alone.
        statistics = {name: np.where(failed > 1 - 1e-12, np.nan, found.get(name, np.nan)) for name in columns}
        return statistics | {
            "failures": np.rint(failed * self.runs * self.record["list_replicates"]).astype(int)
        }

    def _group(self, runs: int, means: Floats) -> Group:
        """From the means of the figures and errors that pieces sum."""
        means = means.swapaxes(0, 1)
        share = 1 - 1 / self.record["list_replicates"]
        within_runs = share * np.nan_to_num(means[..., SUMMED.index("list_variance")])
        return Group(runs, means[..., SUMMED.index("excess")], within_runs, means[..., len(SUMMED) :])

    def _parts(self, means: Floats, list_variance: Floats) -> dict[str, Floats]:
        whole = self._group(self.runs, means)
        if not whole.errors.size:
            return {}
        bias2, variance = whole.parts()
        bias2_error, variance_error = errors_of_parts(whole, self._groups())
        of_list = np.clip(list_variance, 0.0, variance)
        return {
            "bias2": bias2,
            "variance": variance,
            "bias2_se": bias2_error,
            "variance_se": variance_error,
            "data_variance": variance - of_list,
            "list_variance": of_list,
        }

    def _groups(self) -> Iterator[Group]:
        """The runs between checkpoints and pieces' ends."""
        for runs in islice(self._store.ranges(self.runs), _PIECES_FOR_ERRORS_OF_PARTS):
            counts, kept, sums = self._read(runs, "kept_runs", "kept_sums", "sums")
            marks = [(runs.start, np.zeros_like(sums)), *zip(counts, kept, strict=True), (runs.stop, sums)]
            for (start, before), (stop, after) in pairwise(marks):
                if stop > start:
                    yield self._group(stop - start, (after - before) / (stop - start))

    def _medians(self) -> tuple[Floats, Floats]:
        shape = max(len(self.taus), 1), self.settings["steps"]
        count = min(self.runs, max(MOST_NUMBERS_FOR_MEDIANS // math.prod(shape), 1))
        errors = np.empty((*shape, count))
        for runs in self._store.ranges(count):
            (pmse,) = self._store.read(runs, "pmse")
            errors[..., runs.start : runs.stop] = np.moveaxis(pmse[: len(runs)], 0, -1)
        return median_and_error(errors)


def _in_blocks(pieces: Iterator[Floats], position: int | None) -> Iterator[Floats]:
    block: list[Floats] = []
    for piece in pieces:
        block.append(piece if position is None else piece[:, [position]])
        if sum(map(len, block)) == _RUNS_PER_BLOCK:
            yield np.concatenate(block)
            block = []
    if block:
        yield np.concatenate(block)
