"""The figure of a table's model among its data."""

from functools import partial
from typing import NamedTuple, cast

import numpy as np
from matplotlib.figure import Figure

from prequential_cli.arrays import Floats
from prequential_cli.core.calibration import TRACK_LEVEL
from prequential_cli.figures.style import BAND_OPACITY, BLUE, GREY, Drawing, legend_below, panels, plain_ticks
from prequential_cli.jobs.explaining import predicted_name
from prequential_cli.jobs.model import Model
from prequential_cli.jobs.table import TableEngine
from prequential_cli.words import shortened

SHOWN_ROWS = 2000
_GRID_POINTS = 300
_BAND_POINTS = 25


class Curve(NamedTuple):
    """A prediction and its band, if any, along one axis, with the data."""

    label: str
    grid: Floats
    mean: Floats
    band: tuple[Floats, Floats] | None
    points: tuple[Floats, Floats]


def drawings(model: Model) -> list[Drawing]:
    """Along the input if there is only one number, and otherwise along the fitted value."""
    engine = cast(TableEngine, model.engine)
    target = shortened(predicted_name(model.columns.target))
    rows = np.setdiff1d(np.flatnonzero(engine.usable(model.rows)), engine.set_aside(model.rows))
    stride = len(rows) // SHOWN_ROWS + 1
    x, y, _ = engine.learned(model.rows[rows[::stride]])
    if len(engine.inputs) == 1 and not engine.inputs[0].categorical and not np.isnan(x).all():
        grid = np.linspace(np.nanmin(x), np.nanmax(x), _GRID_POINTS)
        forecast = engine.predictor.predict(grid[:, None])
        label = shortened(engine.inputs[0].name)
        curve = Curve(label, grid, forecast.mean, forecast.interval(TRACK_LEVEL), (x[:, 0], y))
    else:
        forecast = engine.predictor.predict(x)
        # Rows with one prediction may differ in their limits, so the band shows the median of neighbours.
        groups = np.array_split(np.argsort(forecast.mean), min(len(y), _BAND_POINTS))
        groups = [groups[0][:1], *groups, groups[-1][-1:]]
        values = np.array([forecast.mean, *forecast.interval(TRACK_LEVEL)])
        mean, lower, upper = np.array([np.median(values[:, group], axis=1) for group in groups]).T
        curve = Curve(f"fitted {target}", mean, mean, (lower, upper), (forecast.mean, y))
    if engine.predictor.link == "logit":
        curve = curve._replace(band=None)
    band = " with its 95% band for a new observation," if curve.band else ","
    caption = f"The final model{band} and {'the data' if stride == 1 else f'one row in {stride}'}."
    return [Drawing("fit", caption, partial(_draw, curve, target))]


def _draw(curve: Curve, target: str) -> Figure:
    figure, (axes,) = panels(1, size=(3.0, 2.0))
    axes.plot(curve.grid, curve.mean, color=BLUE, zorder=3, label="prediction")
    if curve.band:
        axes.fill_between(
            curve.grid, *curve.band, color=BLUE, alpha=BAND_OPACITY, linewidth=0, label="95% band"
        )
    crowding = max(len(curve.points[0]) / 300, 1)
    size = 5.5 * crowding**-0.2
    opacity = 0.8 * crowding**-0.3
    axes.plot(*curve.points, ".", color=GREY, markersize=size, markeredgewidth=0, alpha=opacity, label="data")
    axes.set(xlabel=curve.label, ylabel=target)
    plain_ticks(axes.xaxis, most=5)
    plain_ticks(axes.yaxis)
    legend_below(figure)
    return figure
