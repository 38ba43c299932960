"""The error curves of Figs. 1 to 9 of Fokoué and Clarke, read off the vector graphics of the paper.

Ernest Fokoué and Bertrand Clarke, "Bias-variance trade-off for prequential model list selection",
Statistical Papers, published online in 2009.
"""

import csv
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from prequential_cli.arrays import Floats
from prequential_cli.studies.cell_results import CellResults

_SETTINGS = {"target": str, "ensemble": str, "as": int, "tf": int, "mu": float, "nu": float}


class PublishedCurve(NamedTuple):
    figure: int
    panel: int
    kind: int  # 1: against step at one τ; 2: the last step against τ
    settings: dict[str, Any]  # those that the paper states for the panel
    taus: Floats
    steps: Floats
    ape: Floats

    def matches(self, cell: CellResults) -> bool:
        return cell.settings["method"] == "paper" and self.settings.items() <= cell.settings.items()


def published_curves(figure: int) -> list[PublishedCurve]:
    with Path(__file__).with_name("published_curves.csv").open(encoding="utf-8", newline="") as file:
        rows = [row for row in csv.DictReader(file) if int(row["figure"]) == figure]
    curves = []
    for panel, group in groupby(rows, key=lambda row: int(row["panel"])):
        points = list(group)
        settings = {name: kind(points[0][name]) for name, kind in _SETTINGS.items() if points[0][name]}
        columns = (np.array([float(point[name]) for point in points]) for name in ("tau", "step", "ape"))
        curves.append(PublishedCurve(figure, panel, int(points[0]["kind"]), settings, *columns))
    return curves
