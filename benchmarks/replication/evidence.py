"""The measures by which claims are judged. Each comes with its standard error."""

from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from prequential_cli import load_results
from prequential_cli.arrays import Floats
from prequential_cli.studies.cell_results import CellResults
from prequential_cli.studies.published import published_curves
from prequential_cli.studies.statistics import mean_and_error

MATERIAL = 0.1
"""A difference counts if it is this share of the error or more."""


class Change(NamedTuple):
    """A paired difference in final pmse, as a share of the error that it is measured from."""

    share: float
    error: float

    def __str__(self) -> str:
        return f"{self.share:+.1%} ± {self.error:.1%}"

    @property
    def is_rise(self) -> bool:
        return self.share >= MATERIAL and self.share > 2 * self.error

    @property
    def is_fall(self) -> bool:
        return Change(-self.share, self.error).is_rise


class Studies(NamedTuple):
    root: Path

    def cell(self, study: str, **settings: Any) -> CellResults:
        return _load(self.root / study).cell(**settings)

    def cells(self, study: str) -> list[CellResults]:
        return _load(self.root / study).cells


_load = cache(load_results)


def final(cell: CellResults) -> np.ndarray:
    return cell.statistics["pmse"][:, -1]


def change(cell: CellResults, position: int, reference: CellResults, reference_position: int) -> Change:
    difference, error = paired_difference(
        cell.final_errors(position), reference.final_errors(reference_position)
    )
    base = final(reference)[reference_position]
    return Change(difference.item() / base, error.item() / base)


def at_best(cell: CellResults, reference: CellResults) -> Change:
    return change(cell, cell.choice.best, reference, reference.choice.best)


def furthest_apart(cell: CellResults, reference: CellResults) -> int:
    return int(np.abs(np.log(final(cell) / final(reference))).argmax())


def at_any_tau(cell: CellResults, reference: CellResults) -> Change:
    position = furthest_apart(cell, reference)
    return change(cell, position, reference, position)


def right_arm(cell: CellResults) -> Change:
    """From the best τ to the last: the strength of the V."""
    return change(cell, -1, cell, cell.choice.best)


def published_arm(figure: int, panel: int) -> float:
    """The same for a published curve, whose last three points are averaged against their noise."""
    ape = published_curves(figure)[panel - 1].ape
    return float(ape[-3:].mean() / ape.min() - 1)


def markdown_table(columns: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    return "\n".join(
        "| " + " | ".join(map(str, row)) + " |" for row in (columns, ["---"] * len(columns), *rows)
    )


def paired_difference(first: Iterable[Floats], second: Iterable[Floats]) -> tuple[Floats, Floats]:
    """The mean of first − second over the runs that both have, and its standard error."""
    pairs = zip(first, second, strict=False)
    return mean_and_error(ours[: len(theirs)] - theirs[: len(ours)] for ours, theirs in pairs)
