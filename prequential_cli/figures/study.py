"""Which figures fit a study, and their captions."""

import math
import re
import textwrap
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from prequential_cli.figures import curves, overlays
from prequential_cli.figures.overlays import Panel, View, facets, panels_of
from prequential_cli.figures.published import paper_panels
from prequential_cli.figures.style import BLUE, GREY, Drawing, Page, legend_below, panels
from prequential_cli.progress import log
from prequential_cli.reports.labels import (
    cell_label,
    describe,
    shared_label,
    shown_axes,
    shown_settings,
    told_note,
    varying,
)
from prequential_cli.reports.study import at_which_tau, study_blocks, unfinished_notice
from prequential_cli.studies.cell_results import CellResults
from prequential_cli.studies.outcomes import LABELS, OF_SYSTEMS
from prequential_cli.studies.results import Comparison, StudyResults, load_results
from prequential_cli.words import counted, shortened

Plan = tuple[str, str, Sequence[Panel]]
"""A figure's name, caption and panels."""

_PANELS_PER_FIGURE = 12
_MOST_CELLS_APART = 6  # more are overlaid
_BANDS = "Bands are 95% Monte Carlo intervals."


def page(folder: str | Path, metric: str, x: str | None, colour: str | None, facet: str | None) -> Page:
    results = load_results(folder)
    results.require(metric)
    view = View(metric, x, colour, facet).checked(results)
    for notice in unfinished_notice(results):
        log.warning("%s", notice)
    is_overlaid = (
        "method" in shown_axes(results)
        or sum(len(results.positions(cell)) for cell in results.cells)
        > min(_MOST_CELLS_APART, len(results.cells))
        or bool(view.colour or view.facet)
    )
    plans = [
        *_asked_for(results, view),
        *_of_the_paper(results, view.metric),
        *(_overlaid(results, view) if is_overlaid else _cell_by_cell(results, view.metric)),
        *_other_outcomes(results, view),
        *_of_the_slides(results),
        *_of_the_whole(results),
    ]
    drawings = [drawing for plan in plans for drawing in _figures(results, *plan)]
    return Page(results.manifest["name"], results.manifest["config"], study_blocks(results), drawings)


def _has(metric: str) -> Callable[[CellResults], bool]:
    return lambda cell: cell.has(metric)


def _at_best(results: StudyResults, *named: str | None) -> str:
    return at_which_tau(results) if results.is_sweep and "tau" not in named else ""


def _file_name(text: str) -> str:
    return re.sub(r"[^A-Za-z0-9]+", "_", text)[:40]


def _asked_for(results: StudyResults, view: View) -> Iterator[Plan]:
    if x := view.x:
        when = "" if x in ("step", "n") else " at the last step"
        caption = f"The {LABELS[view.metric]}{when}, against {x}{_at_best(results, *view)}. {_BANDS}"
        found = facets(results, x, view, _has(view.metric))
        yield f"{view.metric}_by_{_file_name(x)}", caption, panels_of(found, x, view.metric)


def _of_the_paper(results: StudyResults, metric: str) -> Iterator[Plan]:
    if (number := results.manifest["config"]["paper_figure"]) and metric in ("pmse", "ape"):
        caption = f"Fig. {number} of Fokoué and Clarke (2009), with their curves beside ours. {_BANDS}"
        yield (
            f"paper_figure_{number}",
            caption,
            [Panel(*each) for each in paper_panels(results, number, metric)],
        )


def _captions(results: StudyResults, view: View) -> dict[str, str]:
    """The figures that every study has, by name."""
    suffix = "" if view.metric == "pmse" else f"_{view.metric}"
    best = _at_best(results, view.colour, view.facet)
    return {
        f"first_kind{suffix}": f"First kind: {LABELS[view.metric]} against step{best}. {_BANDS}",
        f"second_kind{suffix}": f"Second kind: the last step's {LABELS[view.metric]} against τ. {_BANDS}",
        "bias_variance_tau": f"The last step's bias² and variance, against τ. {_BANDS}",
        "bias_variance_step": f"Bias² and variance against step{best}. {_BANDS}",
        "fitted_curves": "Final predictors against the truth.",
    }


def _cell_by_cell(results: StudyResults, metric: str) -> Iterator[Plan]:
    def each(
        cells: Sequence[CellResults], needs: str, draw: Callable[..., None], **options: Any
    ) -> list[Panel]:
        able = filter(_has(needs), cells)
        return [Panel(cell_label(results, cell), partial(draw, cell=cell, **options)) for cell in able]

    swept = [cell for cell in results.cells if len(cell.taus) > 1]
    fits = [
        Panel(
            cell_label(results, cell) + (f"\n{role} τ = {cell.taus[position]:g}" if cell in swept else ""),
            partial(curves.fitted_curves, cell=cell, position=position),
        )
        for cell in results.cells
        if cell.mean_curves.size
        for role, position in [("best", cell.choice.best), ("worst", cell.choice.worst)][
            : 1 + (cell in swept)
        ]
    ]
    found = (
        each(results.cells, metric, curves.first_kind, metric=metric),
        each(swept, metric, curves.second_kind, metric=metric),
        each(swept, "bias2", curves.parts_against_tau),
        each(results.cells, "bias2", curves.parts_against_step),
        fits,
    )
    for (name, caption), members in zip(_captions(results, View(metric)).items(), found, strict=True):
        yield name, caption, members


def _overlaid(results: StudyResults, view: View) -> Iterator[Plan]:
    def against(x: str, *metrics: str) -> list[Panel]:
        if all((len(cell.taus) if x == "tau" else cell.settings["steps"]) < 2 for cell in results.cells):
            return []
        return panels_of(facets(results, x, view, _has(metrics[0])), x, *metrics)

    with_curves = facets(results, "step", view, lambda cell: cell.mean_curves.size)
    found = (
        panels_of(facets(results, "step", view, _has(view.metric)), "step", view.metric),
        against("tau", view.metric),
        against("tau", "bias2", "variance"),
        against("step", "bias2", "variance"),
        [
            Panel(facet.title, partial(overlays.mean_fits, lines=facet.lines))
            for facet in with_curves
            if len(facet.target) == 1
        ],
    )
    for (name, caption), members in zip(_captions(results, view).items(), found, strict=True):
        yield name, caption.replace("Final predictors", "Mean final predictors"), members


def _other_outcomes(results: StudyResults, view: View) -> Iterator[Plan]:
    for metric in ("coverage", "crps", *OF_SYSTEMS):
        caption = f"The {LABELS[metric]} against step{_at_best(results, view.colour, view.facet)}. {_BANDS}"
        if any(cell.settings["steps"] > 1 for cell in results.cells):
            yield metric, caption, panels_of(facets(results, "step", view, _has(metric)), "step", metric)


def _of_the_slides(results: StudyResults) -> Iterator[Plan]:
    """The figures of Laur (2005), for a study that varies what they need."""
    counts = {}
    for name, x in (("complexity", "ensemble_size"), ("penalty", "penalty")):
        counts[x] = len({cell.settings[x] for cell in results.cells if x in cell.settings})
        found = [
            Panel(
                ", ".join(filter(None, [facet.title, line.label])),
                partial(overlays.parts_against, line=line, x=x),
            )
            for facet in facets(results, x, View(), lambda cell, x=x: counts[x] > 2 and x in cell.settings)  # type: ignore[misc]
            for line in facet.lines
            if len(line.points) > 2
        ]
        yield name, f"The last step's error and its parts, against {name}{_at_best(results)}. {_BANDS}", found
    by_penalty: dict[str, list[CellResults]] = {}
    for cell in results.cells:
        if "penalty" in cell.settings and cell.has("variance") and max(counts.values()) <= _MOST_CELLS_APART:
            by_penalty.setdefault(describe(cell.settings, ["target", "ensemble", "penalty"]), []).append(cell)
    found = [Panel(title, partial(curves.variance_law, cells=cells)) for title, cells in by_penalty.items()]
    yield (
        "variance_law",
        "The law variance ≈ c·m·λ/N, for m parameters, noise variance λ and N points.",
        found,
    )


def _of_the_whole(results: StudyResults) -> Iterator[Plan]:
    targets = {cell.settings["target"]: cell for cell in results.cells if cell.mean_curves.size}
    if len(targets) > 1:
        found = [Panel(name, partial(curves.target_curve, cell=cell)) for name, cell in targets.items()]
        yield "targets", "The target functions.", found
    by_reference: dict[CellResults, list[Comparison]] = {}
    for pair in results.comparisons:
        by_reference.setdefault(pair.reference, []).append(pair)
    found = []
    for reference, pairs in by_reference.items():
        rows = [shown_settings(results)[pair.cell] for pair in pairs]
        axes = list(dict.fromkeys(["method", *varying(rows)]))
        labels = [shortened(describe(row, axes), 30) for row in rows]
        found.append(
            Panel(
                "against " + cell_label(results, reference).replace(", ", ":\n", 1),
                partial(_differences, pairs=pairs, labels=labels),
            )
        )
    caption = (
        f"Paired differences in final pmse from the first method{at_which_tau(results)}, with 95% intervals."
    )
    yield "differences", caption, found


def _differences(axes: Axes, *, pairs: list[Comparison], labels: list[str]) -> None:
    differences, errors = np.array([pair.at_best_taus() for pair in pairs]).T
    axes.errorbar(differences, range(len(pairs)), xerr=curves.Z_95 * errors, fmt="o", color=BLUE, capsize=2)
    axes.axvline(0, color=GREY, linestyle=":")
    axes.set_yticks(range(len(pairs)), labels, fontsize="medium" if len(pairs) < 20 else "xx-small")
    axes.set(xlabel="difference (left is better)", ylim=(len(pairs) - 0.5, -0.5))
    axes.locator_params(axis="x", nbins=4)


def _figures(results: StudyResults, name: str, caption: str, found: Sequence[Panel]) -> Iterator[Drawing]:
    """As many figures as the panels need, and so none if there are none."""
    fewest, most = (pick(cell.runs for cell in results.cells) for pick in (min, max))
    extent = (
        f"{fewest:,} to " * (fewest < most) + counted(most, "run")
        if results.is_complete
        else "unfinished study"
    )
    banner = "; ".join(filter(None, [shortened(shared_label(results), 60) * bool(results.axes), extent]))
    if "method" in shown_axes(results) and name != "targets":
        caption = f"{caption} {told_note(results)}".strip()
    size = math.ceil(len(found) / (math.ceil(len(found) / _PANELS_PER_FIGURE) or 1))
    is_best_and_worst = any("\nbest" in panel.title for panel in found)
    for number, first in enumerate(range(0, len(found), size or 1), 1):
        part = found[first : first + size]
        columns = 2 if len(part) in (2, 4) or is_best_and_worst else 4 if len(part) == 8 else 3
        yield Drawing(
            name if number == 1 else f"{name}_{number}", caption, partial(_draw, part, columns, banner)
        )


def _draw(found: Sequence[Panel], columns: int, banner: str) -> Figure:
    figure, grid = panels(len(found), columns=columns)
    for axes, panel in zip(grid, found, strict=True):
        panel.draw(axes)
        lines = filter(None, [*panel.title.split("\n"), axes.get_title()])
        axes.set_title("\n".join(textwrap.fill(shortened(line, 120), 40) for line in lines))
    for place, axes in enumerate(grid):
        leftmost = grid[place - place % columns]
        if axes is not leftmost and axes.get_ylabel() == leftmost.get_ylabel():
            is_of_names = not axes.get_ylabel()
            axes.set_ylabel("")
            axes.tick_params(labelleft=not (is_of_names and _y_ticks(axes) == _y_ticks(leftmost)))
    for scale in {panel.scale for panel in found} - {None}:
        curves.share_y([axes for axes, panel in zip(grid, found, strict=True) if panel.scale == scale])
    figure.suptitle(banner, fontsize="medium")
    if any(axes.get_legend_handles_labels()[0] for axes in grid):
        legend_below(figure)
    return figure


def _y_ticks(axes: Axes) -> list[str]:
    return [label.get_text() for label in axes.get_yticklabels()]
