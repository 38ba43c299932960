"""The look that all figures share, and the record in which they are handed to `plot`."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, MaxNLocator, NullLocator

from prequential_cli.reports.blocks import PageBlock
from prequential_cli.reports.html import tile_grid

# Okabe and Ito's palette, which readers with colour-blindness can tell apart.
BLUE, VERMILION, GREEN, ORANGE, PURPLE, SKY = "#0072B2", "#D55E00", "#009E73", "#E69F00", "#CC79A7", "#56B4E9"
COLOURS = (BLUE, VERMILION, GREEN, ORANGE, PURPLE, SKY)
GREY = "#666666"
BAND_OPACITY = 0.2

STYLE: dict[Any, Any] = {
    "font.size": 9,
    "axes.titlesize": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.linewidth": 0.7,
    "lines.linewidth": 1.4,
    "lines.markersize": 4,
    "legend.frameon": False,
    "savefig.dpi": 200,
    "pdf.fonttype": 42,
    "svg.hashsalt": "prequential",
    "text.parse_math": False,  # users' names stay text, and drawing is faster
}


class Drawing(NamedTuple):
    """A figure yet to be drawn. `draw` may be sent to another process, so it is a function or a partial.

    A figure made by `tiles` gives their number, so that a narrow page can set them one below another.
    """

    name: str
    caption: str
    draw: Callable[[], Figure]
    tiles: int = 1


class Page(NamedTuple):
    """All that `plot` shows of one results folder."""

    title: str
    settings: Mapping[str, object]
    summary: Sequence[PageBlock]
    drawings: Sequence[Drawing]


def panels(
    count: int, *, columns: int = 3, size: tuple[float, float] = (3.0, 2.4)
) -> tuple[Figure, list[Axes]]:
    """A figure of `count` panels, each `size` inches. It needs no display."""
    columns = min(columns, count)
    rows = -(-count // columns)
    scale = 1.6 if count == 1 else 1.0
    figure = Figure(figsize=(size[0] * columns * scale, size[1] * rows * scale + 0.4), layout="constrained")
    grid = figure.add_gridspec(rows, columns)
    return figure, [figure.add_subplot(grid[divmod(index, columns)]) for index in range(count)]


def tiles(count: int, *, size: tuple[float, float] = (3.0, 2.3)) -> tuple[Figure, list[Axes]]:
    """Like `panels`, but each with its labels fills an equal cell, so that the image can be cut apart."""
    columns, rows = tile_grid(count)
    figure = Figure(figsize=(size[0] * columns, size[1] * rows), layout="constrained")
    cells = figure.subfigures(rows, columns, squeeze=False, wspace=0, hspace=0)
    return figure, [cell.add_subplot() for cell in cells.flat[:count]]


def plain_ticks(axis: Axis, *, most: int = 6) -> None:
    """Ticks that read 250,000, with no offset or power of ten in a corner. Years get no comma."""
    axis.set_major_locator(MaxNLocator(most, steps=[1, 2, 2.5, 5, 10]))
    axis.set_major_formatter(_plain_tick)


def _plain_tick(value: float, _position: float) -> str:
    return f"{value:,.10g}" if abs(value) >= 1e4 else f"{value + 0.0:.10g}"


def log_scale(axes: Axes) -> None:
    """A logarithmic y axis with plain numbers, dense enough however few decades it spans. Call it last."""
    axes.set_yscale("log")
    low, high = axes.get_ylim()
    if high < 2.5 * low:
        axes.yaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    else:
        steps = (1, 2, 3, 4, 6) if high < 12 * low else (1, 2, 5) if high < 400 * low else (1,)
        axes.yaxis.set_major_locator(LogLocator(subs=steps, numticks=9))
    axes.yaxis.set_major_formatter("{x:g}")
    axes.yaxis.set_minor_locator(NullLocator())


def legend_below(figure: Figure) -> None:
    """One legend for all the panels."""
    entries: dict[str, Any] = {}
    for axes in figure.axes:
        handles, labels = axes.get_legend_handles_labels()
        entries |= dict(zip(labels, handles, strict=True))
    widths = [0.07 * len(label) + 0.6 for label in entries]  # inches
    fits_one_row = sum(widths) < figure.get_figwidth()
    columns = len(entries) if fits_one_row else max(1, int(figure.get_figwidth() / max(widths)))
    figure.legend([*entries.values()], [*entries], loc="outside lower center", ncols=columns)
