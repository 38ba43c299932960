"""The figures of a choice of lags: the knee plot, and the map of the index over output and input lags."""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, MaxNLocator, NullFormatter, StrMethodFormatter

from prequential_cli.dynamics.series import Lags
from prequential_cli.figures.style import BLUE, GREY, ORANGE, VERMILION, Drawing, Page, legend_below, panels
from prequential_cli.jobs.lags import LagOutcome, load_outcome
from prequential_cli.reports.lags import lags_in_words, lags_report
from prequential_cli.storage.folders import read_manifest

_RING: dict[str, Any] = {"linestyle": "none", "markerfacecolor": "none", "markeredgewidth": 1.4, "zorder": 3}
_CHOSEN: dict[str, Any] = _RING | {"marker": "o", "markersize": 10, "color": VERMILION}
_KNEE: dict[str, Any] = _RING | {"marker": "D", "markersize": 10, "color": ORANGE}


def page(folder: Path) -> Page:
    manifest = read_manifest(folder, "lags")
    outcome = load_outcome(folder)
    caption = "The Lipschitz index and the one-step error. Grey points are all the lag spaces tried."
    drawings = [Drawing("knee", caption, partial(_knee_plot, outcome))]
    if outcome.inputs:
        drawings.append(Drawing("map", "The index over output and input lags.", partial(_map, outcome)))
    summary = [*manifest["account"], *lags_report(outcome)]
    return Page(f"Lags of {manifest['name']}", manifest["settings"], summary, drawings)


def _knee_plot(outcome: LagOutcome) -> Figure:
    errors = outcome.recommendation.errors
    chosen = outcome.recommendation.chosen
    figure, axes = panels(2 if errors else 1, size=(3.5, 2.7))
    _curve(axes[0], outcome.lipschitz.values, outcome, "Lipschitz index")
    if errors:
        _curve(axes[1], errors, outcome, "one-step RMSE / output SD")
    legend_below(figure)
    title = f"Recommended: {lags_in_words(chosen) if chosen else 'no lags'}."
    figure.suptitle(
        title + " The index has no clear knee." * (not outcome.knee), fontsize="medium", wrap=True
    )
    return figure


def _curve(axes: Axes, values: dict[Lags, float], outcome: LagOutcome, label: str) -> None:
    shown = {lags: value for lags, value in values.items() if value > 0}
    sizes = np.array([lags.size for lags in shown])
    heights = np.array(list(shown.values()))
    axes.plot(sizes, heights, ".", color=GREY, alpha=0.3, markersize=3)
    orders = np.unique(sizes)
    axes.plot(
        orders, [heights[sizes == k].min() for k in orders], "o-", color=BLUE, label="lowest of its order"
    )
    for name, lags, look in (
        ("knee", outcome.knee, _KNEE),
        ("recommended", outcome.recommendation.chosen, _CHOSEN),
    ):
        if lags and lags in shown:
            axes.plot(lags.size, shown[lags], label=name, **look)
    axes.set(xlabel="order (number of regressors)", ylabel=label)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    if shown:
        axes.set_yscale("log")
        _label_plainly(axes, heights.max() / heights.min())


def _label_plainly(axes: Axes, ratio: float) -> None:
    steps = (1.0,) if ratio > 300 else (1.0, 2.0, 5.0)
    axes.yaxis.set_major_locator(LogLocator(subs=steps) if ratio > 8 else MaxNLocator(5))
    axes.yaxis.set_major_formatter(StrMethodFormatter("{x:g}"))
    axes.yaxis.set_minor_formatter(NullFormatter())


def _map(outcome: LagOutcome) -> Figure:
    values = outcome.lipschitz.values
    chosen = outcome.recommendation.chosen
    delays = (chosen or min(outcome.lipschitz.lowest_of_each_size(), key=values.__getitem__)).delays
    orders = range(1, max(lags.output_lags for lags in values) + 1)
    grid = np.ma.masked_invalid([[values[Lags(ny, nu, delays)] or np.nan for nu in orders] for ny in orders])
    figure, (axes,) = panels(1, size=(2.7, 2.0))
    low, high = (grid.min(), grid.max()) if grid.count() else (1.0, 1.0)
    # The few largest values would otherwise take all the colours from the level part.
    top = min(high, 5 * low)
    mesh = axes.pcolormesh(orders, orders, grid, norm=LogNorm(low, top), cmap="viridis_r", shading="nearest")
    bar = figure.colorbar(mesh, label="Lipschitz index", extend="max" if top < high else "neither")
    _label_plainly(bar.ax, top / low)
    if len(orders) <= 10:
        for (row, column), value in np.ma.ndenumerate(grid):
            colour = "white" if value**2 > low * top else "black"
            text = f"{value:.3g}" if value < 1000 else f"{value:.0e}".replace("e+0", "e")
            axes.text(column + 1, row + 1, text, ha="center", va="center", fontsize=6.5, color=colour)
    if chosen:
        corners = np.array([[-1, 1, 1, -1, -1], [-1, -1, 1, 1, -1]]) / 2
        box = corners + np.array([[chosen.input_lags], [chosen.output_lags]])
        axes.plot(*box, color=VERMILION, linewidth=2, clip_on=False)
    title = f"Delay {', '.join(map(str, delays))}" + ("; the recommended lags are boxed" if chosen else "")
    axes.set(xlabel="input lags", ylabel="output lags", title=title)
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    return figure
