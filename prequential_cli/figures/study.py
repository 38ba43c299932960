"""Which figures fit a study, and their captions."""

import textwrap
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from prequential_cli.figures import curves
from prequential_cli.figures.published import paper_panels
from prequential_cli.figures.style import BLUE, GREY, Drawing, Page, legend_below, panels
from prequential_cli.progress import log
from prequential_cli.reports.study import cell_label, describe, shared_label, study_blocks, unfinished_notice
from prequential_cli.studies.cell_results import CellResults
from prequential_cli.studies.results import StudyResults, load_results
from prequential_cli.words import counted, shortened

Panel = tuple[str, Callable[[Axes], None]]
"""A title, and what draws the panel."""

_PANELS_PER_FIGURE = 18
_BANDS = "Bands are 95% Monte Carlo intervals."


def page(folder: Path, *, metric: str) -> Page:
    results = load_results(folder)
    for notice in unfinished_notice(results):
        log.warning("%s", notice)
    drawings = [
        *_paper_drawings(results, metric),
        *_cell_drawings(results, metric),
        *_study_drawings(results),
    ]
    return Page(results.manifest["name"], results.manifest["config"], study_blocks(results), drawings)


def _paper_drawings(results: StudyResults, metric: str) -> Iterator[Drawing]:
    if number := results.manifest["config"]["paper_figure"]:
        caption = f"Fig. {number} of Fokoué and Clarke (2009), with their curves beside ours. {_BANDS}"
        found = paper_panels(results, number, metric)
        yield from _figures(results, f"paper_figure_{number}", caption, found)


def _cell_drawings(results: StudyResults, metric: str) -> Iterator[Drawing]:
    def each(cells: Sequence[CellResults], draw: Callable[..., None], **options: object) -> list[Panel]:
        return [(cell_label(results, cell), partial(draw, cell=cell, **options)) for cell in cells]

    cells, swept = results.cells, [cell for cell in results.cells if len(cell.taus) > 1]
    suffix = "" if metric == "pmse" else f"_{metric}"
    fits = [
        (
            cell_label(results, cell) + _at(cell, role, position),
            partial(curves.fitted_curves, cell=cell, position=position),
        )
        for cell in cells
        for role, position in [("best", cell.choice.best), ("worst", cell.choice.worst)][
            : 1 + (len(cell.taus) > 1)
        ]
    ]
    for name, caption, found in (
        (
            f"first_kind{suffix}",
            f"First kind: error against step. {_BANDS}",
            each(cells, curves.first_kind, metric=metric),
        ),
        (
            f"second_kind{suffix}",
            f"Second kind: final error against τ. {_BANDS}",
            each(swept, curves.second_kind, metric=metric),
        ),
        (
            "bias_variance_tau",
            "The final error as noise + bias² + variance, against τ.",
            each(swept, curves.parts_against_tau),
        ),
        (
            "bias_variance_step",
            "Noise + bias² + variance against step, at the best τ.",
            each(cells, curves.parts_against_step),
        ),
    ):
        yield from _figures(results, name, caption, found)
    yield from _figures(
        results, "fitted_curves", "Final predictors against the truth.", fits, paired=bool(swept)
    )


def _at(cell: CellResults, role: str, position: int) -> str:
    return f"\n{role} τ = {cell.taus[position]:g}" if len(cell.taus) > 1 else ""


def _study_drawings(results: StudyResults) -> Iterator[Drawing]:
    targets = {cell.settings["target"]: cell for cell in results.cells}
    if len(targets) > 1:
        found: list[Panel] = [
            (name, partial(curves.target_curve, cell=cell)) for name, cell in targets.items()
        ]
        yield from _figures(results, "targets", "The target functions.", found)
    by_penalty: dict[str, list[CellResults]] = {}
    for cell in results.cells:
        if "penalty" in cell.settings:
            by_penalty.setdefault(describe(cell.settings, ["target", "ensemble", "penalty"]), []).append(cell)
    found = [(title, partial(curves.variance_law, cells=cells)) for title, cells in by_penalty.items()]
    caption = "The law variance ≈ c·m·λ/N, for m parameters, noise variance λ and N points."
    yield from _figures(results, "variance_law", caption, found)
    if results.comparisons:
        caption = (
            "Paired differences in final pmse from the first method, each at its best τ, with 95% intervals."
        )
        yield Drawing("differences", caption, partial(_draw_differences, results))


def _figures(
    results: StudyResults, name: str, caption: str, found: Sequence[Panel], *, paired: bool = False
) -> Iterator[Drawing]:
    """As many figures as the panels need, and so none if there are none."""
    extent = counted(results.manifest["runs"], "run") if results.is_complete else "unfinished study"
    banner = "; ".join(filter(None, [shortened(shared_label(results), 60) * bool(results.axes), extent]))
    for number, first in enumerate(range(0, len(found), _PANELS_PER_FIGURE), 1):
        part = found[first : first + _PANELS_PER_FIGURE]
        columns = (
            2 if len(part) == 4 or (paired and len(part) <= 6) else 4 if paired or len(part) in (8, 16) else 3
        )
        yield Drawing(
            name if number == 1 else f"{name}_{number}", caption, partial(_draw, part, columns, banner)
        )


def _draw(found: Sequence[Panel], columns: int, banner: str) -> Figure:
    figure, grid = panels(len(found), columns=columns)
    for place, (axes, (title, draw)) in enumerate(zip(grid, found, strict=True)):
        draw(axes)
        lines = filter(None, [*title.split("\n"), axes.get_title()])
        axes.set_title("\n".join(textwrap.fill(shortened(line, 120), 44) for line in lines))
        if place % columns and axes.get_ylabel() == grid[place - place % columns].get_ylabel():
            axes.set_ylabel("")
    figure.suptitle(banner, fontsize="medium")
    legend_below(figure)
    return figure


def _draw_differences(results: StudyResults) -> Figure:
    pairs = results.comparisons[:60]
    figure = Figure(figsize=(7.5, 1.0 + 0.25 * len(pairs)), layout="constrained")
    axes = figure.add_subplot()
    differences, errors = np.array([pair.at_best_taus() for pair in pairs]).T
    labels = [
        shortened(describe(pair.reference.settings | pair.cell.settings, results.axes), 70) for pair in pairs
    ]
    axes.errorbar(differences, range(len(pairs)), xerr=curves.Z_95 * errors, fmt="o", color=BLUE, capsize=2)
    axes.axvline(0, color=GREY, linestyle=":")
    axes.set_yticks(range(len(pairs)), labels)
    reference = shortened(pairs[0].reference.settings["method"])
    axes.set(xlabel=f"final pmse minus that of {reference} (left is better)", ylim=(len(pairs) - 0.5, -0.5))
    return figure
