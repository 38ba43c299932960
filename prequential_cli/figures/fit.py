"""The page of a fitted model: the figures of its kind of engine, then its error and its terms over time."""

from functools import partial
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogFormatter, NullFormatter, PercentFormatter, StrMethodFormatter

from prequential_cli.arrays import Floats, Ints
from prequential_cli.core.calibration import TRACK_LEVEL
from prequential_cli.core.progressive import Snapshot
from prequential_cli.figures.style import (
    BAND_OPACITY,
    BLUE,
    GREY,
    VERMILION,
    Drawing,
    Page,
    legend_below,
    panels,
)
from prequential_cli.jobs import store
from prequential_cli.jobs.model import Model, TrackRecord
from prequential_cli.reports.fit import BASELINES, model_blocks
from prequential_cli.words import listed, shortened

SHOWN_TERMS = 20
_CURVE_POINTS = 300
_FEWEST_IN_WINDOW = 5


def page(folder: Path) -> Page:
    model = store.load(folder)
    target = model.columns.target.name
    drawings = _engine_drawings(model)
    scored = TrackRecord._make(
        values[~np.isnan(model.track.actual - model.track.prediction)] for values in model.track
    )
    if len(scored.row) > _FEWEST_IN_WINDOW:
        caption = (
            "Left: the error of predictions made before learning, over the later half of the rows so far. "
            "Right: the share of all rows so far inside their 95% intervals, and the range "
            "that chance alone would allow."
        )
        drawings.append(
            Drawing("error_over_time", caption, partial(_error_over_time, _progress(scored), target))
        )
    history = getattr(model.engine, "history", [])
    if len(history) > 1 and any(snapshot.names for snapshot in history):
        caption = (
            "Terms entering and leaving: the probability of each of the leading terms as rows were learned."
        )
        drawings.append(Drawing("terms_over_time", caption, partial(_terms_over_time, history)))
    settings = {"data": listed(model.description.files), **model.settings()}
    return Page(f"Prequential fit of {target}", settings, model_blocks(model), drawings)


def _engine_drawings(model: Model) -> list[Drawing]:
    if model.engine.kind == "plant":
        from prequential_cli.figures import dynamic

        return dynamic.drawings(model)
    from prequential_cli.figures import static

    return static.drawings(model)


def _progress(track: TrackRecord) -> dict[str, Floats]:
    """The curves at a few hundred row counts, so that a long record is quick to draw."""
    counts: Ints = np.unique(
        np.geomspace(_FEWEST_IN_WINDOW, len(track.row), _CURVE_POINTS).round().astype(int)
    )
    starts = np.minimum(counts // 2, counts - _FEWEST_IN_WINDOW)
    curves = {"rows": counts.astype(float)}
    for name in ("prediction", *BASELINES):
        squares = (track.actual - getattr(track, name)) ** 2
        curves[name] = np.sqrt(
            [squares[start:stop].mean() for start, stop in zip(starts, counts, strict=True)]
        )
    covered = np.cumsum((track.lower <= track.actual) & (track.actual <= track.upper))
    return curves | {"coverage": covered[counts - 1] / counts}


def _error_over_time(curves: dict[str, Floats], target: str) -> Figure:
    figure, (error, cover) = panels(2, size=(3.4, 2.4))
    rows = curves["rows"]
    error.plot(rows, curves["prediction"], color=BLUE, label="this model", zorder=3)
    for (name, label), colour, dashes in zip(BASELINES.items(), (VERMILION, GREY), ("--", ":"), strict=True):
        error.plot(rows, curves[name], color=colour, linestyle=dashes, label=label)
    # The first few errors can be wild, and would flatten the rest.
    top = 1.3 * max(curves[name][len(rows) // 3 :].max() for name in ("prediction", *BASELINES))
    error.set(ylabel=f"recent RMSE of {shortened(target)}", ylim=(0, top or None))
    legend_below(figure)
    chance = 1.96 * np.sqrt(TRACK_LEVEL * (1 - TRACK_LEVEL) / rows)
    limits = TRACK_LEVEL - chance, np.minimum(TRACK_LEVEL + chance, 1)
    cover.fill_between(rows, *limits, color=GREY, alpha=BAND_OPACITY, linewidth=0)
    cover.axhline(TRACK_LEVEL, color=GREY, linewidth=0.7)
    cover.plot(rows, curves["coverage"], color=BLUE)
    cover.set_ylabel("coverage of the 95% intervals")
    cover.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    for axes in (error, cover):
        _count_axis(axes, "rows predicted")
    return figure


def _terms_over_time(history: list[Snapshot]) -> Figure:
    names = list(dict.fromkeys(name for snapshot in history for name in snapshot.names))
    places = {name: place for place, name in enumerate(names)}
    inclusion = np.zeros((len(names), len(history)))
    for column, snapshot in zip(inclusion.T, history, strict=True):
        column[[places[name] for name in snapshot.names]] = snapshot.inclusion
    # Half of them for what they are now, and the rest for what they have been.
    ranks = np.argsort(np.argsort(-inclusion[:, -1], kind="stable"))
    merit = inclusion.sum(axis=1) + len(history) * ((ranks < SHOWN_TERMS // 2) & (inclusion[:, -1] > 0))
    leading = np.sort(np.argsort(-merit, kind="stable")[:SHOWN_TERMS])
    shown = inclusion[leading]
    order = np.argsort((shown >= shown.max(axis=1, keepdims=True) / 2).argmax(axis=1), kind="stable")
    rows = np.array([snapshot.rows for snapshot in history])
    edges = np.concatenate([rows[:1], np.sqrt(rows[1:] * rows[:-1]), rows[-1:] * 1.1])
    figure, (axes,) = panels(1, size=(4.5, 0.45 + 0.11 * len(leading)))
    mesh = axes.pcolormesh(
        edges, np.arange(len(leading) + 1) - 0.5, shown[order], cmap="Blues", vmin=0, vmax=1
    )
    axes.set_yticks(
        range(len(leading)), [shortened(names[place], 50) for place in leading[order]], fontsize=8
    )
    axes.invert_yaxis()
    axes.tick_params(axis="y", length=0)
    _count_axis(axes, "rows learned")
    figure.colorbar(mesh, label="inclusion", aspect=6 + len(leading))
    return figure


def _count_axis(axes: Axes, label: str) -> None:
    axes.set(xscale="log", xlabel=label)
    low, high = axes.get_xlim()
    axes.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    axes.xaxis.set_minor_formatter(
        LogFormatter(minor_thresholds=(2, 0.5)) if high < 30 * low else NullFormatter()
    )
