"""The figures of a track record: calibration, the error over time, and the terms over time."""

from functools import partial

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
    panels,
    plain_ticks,
    tiles,
)
from prequential_cli.jobs.model import TrackRecord
from prequential_cli.reports.track import BASELINES, Group, Scored
from prequential_cli.words import amount, shortened

SHOWN_TERMS = 20
_CURVE_POINTS = 300
_FEWEST_IN_WINDOW = 5
_TWO_SIDED = 1.96


def track_drawings(scored: Scored, suffix: str) -> list[Drawing]:
    """`suffix` tells apart the files of several targets."""
    found = []
    target = shortened(scored.target, 24)
    count = 1 if scored.is_binary else 2  # an interval for a yes or no says nothing
    if groups := scored.groups():
        caption = (
            "The rows in groups, by the size of their prediction. Each group's mean should lie on the line"
        )
        covered = ", and 95% of its rows inside their intervals" * (count > 1)
        caption += f"{covered}. Bars show what chance would allow."
        found.append(
            Drawing(f"calibration{suffix}", caption, partial(_calibration, groups, target, count), count)
        )
    if len(scored.weights) > _FEWEST_IN_WINDOW:
        caption = "The error of predictions made before learning, over the later half of the rows so far"
        covered = (
            "; and the share of all rows so far inside their intervals, with the range that chance allows"
        )
        draw = partial(_error_over_time, _progress(scored.track), target, count)
        found.append(Drawing(f"error_over_time{suffix}", f"{caption}{covered * (count > 1)}.", draw, count))
    return found


def history_drawings(history: list[Snapshot]) -> list[Drawing]:
    if len(history) < 2 or not any(snapshot.names for snapshot in history):
        return []
    caption = "Terms entering and leaving: the probability of each of the leading terms as rows were learned."
    return [Drawing("terms_over_time", caption, partial(_terms_over_time, history))]


def _calibration(groups: list[Group], target: str, count: int) -> Figure:
    figure, (means, *others) = tiles(count, size=(3.8, 2.7))
    predicted = [group.prediction for group in groups]
    errors = [_TWO_SIDED * group.error for group in groups]
    means.errorbar(predicted, [group.actual for group in groups], errors, fmt="o", color=BLUE, linewidth=1)
    means.axline((predicted[0], predicted[0]), slope=1, color=GREY, linewidth=0.7)
    means.set(xlabel=f"mean predicted {target}", ylabel="mean actual")
    plain_ticks(means.xaxis, most=4)
    plain_ticks(means.yaxis)
    for cover in others:
        places = np.arange(len(groups))
        lowest, highest = _chance(np.array([group.rows for group in groups]))
        cover.vlines(places, lowest, highest, color=GREY, alpha=BAND_OPACITY, linewidth=14)
        cover.axhline(TRACK_LEVEL, color=GREY, linewidth=0.7)
        cover.plot(places, [group.coverage for group in groups], "o", color=BLUE, clip_on=False)
        cover.set_xticks(places, [amount(value, 2) for value in predicted], fontsize=8)
        cover.set(xlabel=f"mean predicted {target}", xlim=(-0.5, len(groups) - 0.5))
        cover.set_ylim(min(0.8, cover.get_ylim()[0]), 1)
        _coverage_axis(cover)
    return figure


def _chance(rows: Floats) -> tuple[Floats, Floats]:
    """The range of the coverage of true intervals, over this many rows."""
    reach = _TWO_SIDED * np.sqrt(TRACK_LEVEL * (1 - TRACK_LEVEL) / rows)
    return TRACK_LEVEL - reach, np.minimum(TRACK_LEVEL + reach, 1)


def _coverage_axis(axes: Axes) -> None:
    axes.set_ylabel("inside the 95% intervals")
    plain_ticks(axes.yaxis, most=5)
    axes.yaxis.set_major_formatter(PercentFormatter(1))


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


def _error_over_time(curves: dict[str, Floats], target: str, count: int) -> Figure:
    figure, (error, *others) = tiles(count, size=(3.8, 2.7))
    rows = curves["rows"]
    error.plot(rows, curves["prediction"], color=BLUE, label="this model", zorder=3)
    for (name, label), colour, dashes in zip(BASELINES.items(), (VERMILION, GREY), ("--", ":"), strict=True):
        error.plot(rows, curves[name], color=colour, linestyle=dashes, label=label)
    # The first few errors can be wild, and would flatten the rest.
    top = 1.3 * max(curves[name][len(rows) // 3 :].max() for name in ("prediction", *BASELINES))
    error.set(ylabel=f"recent RMSE of {target}", ylim=(0, top or None))
    error.legend(loc="lower center", bbox_to_anchor=(0.45, 1), ncols=3, fontsize=7.5, columnspacing=1)
    plain_ticks(error.yaxis)
    for cover in others:
        cover.fill_between(rows, *_chance(rows), color=GREY, alpha=BAND_OPACITY, linewidth=0)
        cover.axhline(TRACK_LEVEL, color=GREY, linewidth=0.7)
        cover.plot(rows, curves["coverage"], color=BLUE)
        _coverage_axis(cover)
    for axes in (error, *others):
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
