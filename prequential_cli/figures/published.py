"""The panels of the paper's figures: the published curve, and every cell of a study that matches it."""

from collections.abc import Callable
from functools import partial

import numpy as np
from matplotlib.axes import Axes

from prequential_cli.figures import curves
from prequential_cli.figures.style import COLOURS
from prequential_cli.reports.labels import describe
from prequential_cli.studies.cell_results import CellResults
from prequential_cli.studies.published import PublishedCurve, published_curves
from prequential_cli.studies.results import StudyResults

_FIGURE_WITH_FITS = 9


def paper_panels(results: StudyResults, number: int, metric: str) -> list[tuple[str, Callable[[Axes], None]]]:
    published = published_curves(number)
    variants = [axis for axis in results.axes if axis not in ("target", "ensemble", "as", "tf", "mu", "nu")]
    labels = {
        cell: "ours" + f": {describe(cell.settings, variants)}" * bool(variants) for cell in results.cells
    }
    colours = {
        label: COLOURS[place % len(COLOURS)] for place, label in enumerate(dict.fromkeys(labels.values()))
    }
    named: list[str] = [axis for axis in ("ensemble", "as", "tf") if axis in results.axes] or [
        "target",
        "ensemble",
    ]
    found: list[tuple[str, Callable[[Axes], None]]] = []
    for curve in published:
        lines = [(cell, labels[cell], colours[labels[cell]]) for cell in results.cells if curve.matches(cell)]
        if lines:
            at = f", τ = {curve.taus[0]:g}" if curve.kind == 1 else ""
            title = f"{number}.{curve.panel}  {describe(curve.settings, named)}{at}"
            found.append((title, partial(_draw, curve=curve, lines=lines, metric=metric)))
    if number == _FIGURE_WITH_FITS and found:
        cell = next(filter(published[0].matches, results.cells))
        for role, position in (("best", cell.choice.best), ("worst", cell.choice.worst)):
            title = f"{number}.{len(found) + 1}  our fits at the {role} τ, {cell.taus[position]:g}"
            found.append((title, partial(curves.fitted_curves, cell=cell, position=position)))
    return found


def _draw(
    axes: Axes, *, curve: PublishedCurve, lines: list[tuple[CellResults, str, str]], metric: str
) -> None:
    for cell, label, colour in lines:
        style = {
            "color": colour,
            "label": label,
            "linestyle": "--" if cell.settings["init"] == "random" else "-",
        }
        if curve.kind == 2:
            curves.error_curve(axes, cell.taus, cell, metric, np.s_[:, -1], **style)
        for position in np.flatnonzero(cell.taus == curve.taus[0]) if curve.kind == 1 else ():
            curves.error_curve(axes, curves.steps_of(cell), cell, metric, np.s_[position, :], **style)
    x = curve.steps if curve.kind == 1 else curve.taus
    axes.plot(x, curve.ape, "o-", color="black", linewidth=0.6, markersize=2.5, label="published (ape)")
    curves.finish_error_axes(
        axes, [cell for cell, _, _ in lines], metric, against="step" if curve.kind == 1 else "tau"
    )
