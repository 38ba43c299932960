"""The figures of a static model: its fit with its band, and the effect of each input."""

from functools import partial
from typing import NamedTuple, cast

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from prequential_cli.arrays import Floats
from prequential_cli.core.calibration import TRACK_LEVEL
from prequential_cli.core.inputs import Input
from prequential_cli.figures.style import BAND_OPACITY, BLUE, GREY, Drawing, legend_below, panels
from prequential_cli.jobs.model import Model
from prequential_cli.jobs.table import TableEngine
from prequential_cli.words import shortened

SHOWN_INPUTS = 12
SHOWN_LEVELS = 15
_GRID_POINTS = 300


class Curve(NamedTuple):
    """A prediction and its band along one axis, with the data. `levels` label a categorical axis."""

    label: str
    grid: Floats
    mean: Floats
    band: tuple[Floats, Floats]
    points: tuple[Floats, Floats]
    levels: list[str]


def drawings(model: Model) -> list[Drawing]:
    engine = cast(TableEngine, model.engine)
    learner, target = engine, shortened(model.columns.target.name)
    stride = engine.rows_learned // 2000 + 1
    x, y, _ = engine.learned(model.rows[engine.usable(model.rows)][::stride])
    fitted = learner.predictor.predict(x)
    points = "the data" if stride == 1 else f"one row in {stride}"
    caption = f"The final model with its 95% prediction band, and {points}."
    effects = [_effect(learner, x, y - fitted.mean, column) for column in _leading_inputs(learner, x)]
    if len(learner.inputs) == 1:
        return [Drawing("fit", caption, partial(_draw, effects, target))]
    order = np.argsort(fitted.mean)
    lower, upper = fitted.interval(TRACK_LEVEL)
    mean = fitted.mean[order]
    overall = Curve(f"fitted {target}", mean, mean, (lower[order], upper[order]), (fitted.mean, y), [])
    effects_caption = (
        "The effect of each input, strongest first, with the others at their medians or commonest levels: "
        "the prediction, its 95% band, and each row's residual added to the curve."
    )
    return [
        Drawing("fit", caption, partial(_draw, [overall], target)),
        Drawing("effects", effects_caption, partial(_draw, effects, target)),
    ]


def _varied(learner: TableEngine, x: Floats, column: int, values: Floats) -> Floats:
    """Typical rows in which one input takes `values`."""
    typical = np.nanmedian(x, axis=0)
    for position, known in enumerate(learner.inputs):
        if known.categorical:
            typical[position] = np.bincount(np.nan_to_num(x[:, position]).astype(int)).argmax()
    rows = np.tile(typical, (len(values), 1))
    rows[:, column] = values
    return rows


def _leading_inputs(learner: TableEngine, x: Floats) -> list[int]:
    few, predictor = x[:: len(x) // 100 + 1], learner.predictor
    spreads = [
        predictor.mean(_varied(learner, few, column, few[:, column])).std() for column in range(x.shape[1])
    ]
    return np.argsort(np.negative(spreads), kind="stable")[:SHOWN_INPUTS].tolist()


def _effect(learner: TableEngine, x: Floats, residuals: Floats, column: int) -> Curve:
    known: Input = learner.inputs[column]
    values = x[:, column]
    heights = learner.predictor.predict(_varied(learner, x, column, values)).mean + residuals
    grid = np.linspace(np.nanmin(values), np.nanmax(values), _GRID_POINTS)
    if known.categorical:
        grid = np.arange(min(len(known.levels), SHOWN_LEVELS), dtype=float)
        values, heights = values[values < SHOWN_LEVELS], heights[values < SHOWN_LEVELS]
    forecast = learner.predictor.predict(_varied(learner, x, column, grid))
    levels = [shortened(level, 14) for level in known.levels[:SHOWN_LEVELS]]
    return Curve(
        shortened(known.name), grid, forecast.mean, forecast.interval(TRACK_LEVEL), (values, heights), levels
    )


def _draw(curves: list[Curve], target: str) -> Figure:
    columns = 2 if len(curves) == 4 else 3
    figure, all_axes = panels(
        len(curves), columns=columns, size=(3.0, 2.1) if len(curves) == 1 else (2.5, 2.0)
    )
    for position, (axes, curve) in enumerate(zip(all_axes, curves, strict=True)):
        if position:
            axes.sharey(all_axes[0])
        _draw_curve(axes, curve, is_small=len(curves) > 1)
        axes.set_ylabel("" if position % columns else target)
        axes.tick_params(labelleft=position % columns == 0)
    legend_below(figure)
    return figure


def _draw_curve(axes: Axes, curve: Curve, *, is_small: bool) -> None:
    along, heights = curve.points
    if curve.levels:
        along = along + 0.4 * (np.arange(len(along)) * 0.618 % 1 - 0.5)  # spread out, to be seen
        lower, upper = curve.band
        axes.hlines(curve.mean, curve.grid - 0.3, curve.grid + 0.3, color=BLUE, zorder=3, label="prediction")
        axes.bar(curve.grid, upper - lower, 0.6, lower, color=BLUE, alpha=BAND_OPACITY, label="95% band")
        axes.use_sticky_edges = False
        slant = {"rotation": 45, "ha": "right"} if sum(map(len, curve.levels)) > 25 else {}
        axes.set_xticks(curve.grid, curve.levels, minor=False, **slant)
    else:
        axes.plot(curve.grid, curve.mean, color=BLUE, zorder=3, label="prediction")
        axes.fill_between(
            curve.grid, *curve.band, color=BLUE, alpha=BAND_OPACITY, linewidth=0, label="95% band"
        )
        axes.locator_params(axis="x", nbins=4 if is_small else "auto")
    axes.ticklabel_format(axis="y" if curve.levels else "both", scilimits=(-3, 5))
    crowding = max(len(along) / (100 if is_small else 300), 1)
    size, opacity = 5.5 * crowding**-0.2, 0.8 * crowding**-0.3
    axes.plot(
        along, heights, ".", color=GREY, markersize=size, markeredgewidth=0, alpha=opacity, label="data"
    )
    axes.set_xlabel(curve.label)
