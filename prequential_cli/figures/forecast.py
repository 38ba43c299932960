"""Fan charts of series, with their components."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure

from prequential_cli.arrays import Floats
from prequential_cli.figures.rendering import save_chart
from prequential_cli.figures.style import BLUE, GREY, VERMILION, Drawing, legend_below, plain_ticks
from prequential_cli.jobs.series.batch import Made, without_outliers
from prequential_cli.jobs.series.forecasting import ForecastOutcome
from prequential_cli.jobs.series.summary import seasons_in_words
from prequential_cli.methods.smoothing.description import components
from prequential_cli.methods.smoothing.design import design_for
from prequential_cli.methods.smoothing.distribution import SeriesForecast
from prequential_cli.methods.smoothing.settings import SETTINGS
from prequential_cli.words import shortened

_BANDS = {0.95: "#D3E6F2", 0.8: "#A9CFE5", 0.5: "#7DB6D8"}
_FEWEST_PAST_STEPS = 120
_PAST_HORIZONS = 3
_FAINT = 0.02  # of the range of y: a smaller component is not drawn


class Fan(NamedTuple):
    """One series, ready to draw. `times` and each of `parts` run over `past` and then the steps to come."""

    title: str
    times: np.ndarray
    past: Floats
    outliers: np.ndarray
    forecast: SeriesForecast
    parts: dict[str, Floats]


def fan_drawing(shown: Mapping[str, tuple[Made, SeriesForecast]], target: str) -> Drawing:
    caption = (
        "The latest values and the forecast, with its 50%, 80% and 95% intervals. Below are the components "
        "of the smoothing list, as each step left them and as they are forecast."
    )
    fans = [_fan(label, made, forecast) for label, (made, forecast) in shown.items()]
    return Drawing("forecast", caption, partial(_draw, fans, target))


def save_fan_chart(outcome: ForecastOutcome, path: Path) -> None:
    save_chart(fan_drawing(outcome.shown, outcome.target), path)


def _fan(label: str, made: Made, forecast: SeriesForecast) -> Fan:
    history = made.history
    steps = len(history.y)
    horizon = len(forecast.mean)
    first = max(steps - max(_FEWEST_PAST_STEPS, _PAST_HORIZONS * horizon), 0)
    design = design_for(history.periods, history.x.shape[1], SETTINGS)
    found = components(design, without_outliers(history), history.inputs(0, steps + horizon), first)
    parts = {seasons_in_words(made, [period]): values for period, values in found.seasons.items()}
    parts |= {"short-run swing": found.swing, "inputs": found.inputs}
    past = history.y[first:]
    visible = _FAINT * (np.nanmax(past) - np.nanmin(past))
    parts = {"level and trend": found.trend} | {
        name: each for name, each in parts.items() if np.nanstd(each) > visible
    }

    positions = np.arange(first, steps + horizon)
    times = history.calendar.times(positions) if history.is_timed else positions + 1
    if history.calendar.unit != "number":
        times = np.round(1000 * times).astype("datetime64[ms]")
    return Fan(label, times, past, made.outliers[made.outliers >= first] - first, forecast, parts)


def _draw(fans: list[Fan], target: str) -> Figure:
    heights = [2.5 + 0.85 * len(fan.parts) for fan in fans]
    figure = Figure(figsize=(7.5, sum(heights) + 0.3), layout="constrained")
    cells = figure.add_gridspec(len(fans), height_ratios=heights)
    for place, fan in enumerate(fans):
        grid = cells[place].subgridspec(1 + len(fan.parts), 1, height_ratios=[3, *[1] * len(fan.parts)])
        top, *below = column = grid.subplots(sharex=True, squeeze=False)[:, 0]
        _draw_fan(top, fan)
        top.set(ylabel=shortened(target), title=shortened(fan.title, 80))
        known = len(fan.past)
        for axes, (name, values) in zip(below, fan.parts.items(), strict=True):
            axes.plot(fan.times[:known], values[:known], color=GREY, linewidth=1)
            axes.plot(fan.times[known - 1 :], values[known - 1 :], color=BLUE, linewidth=1)
            axes.set_title(name, loc="left", fontsize=8, pad=2)
        for axes in column:
            plain_ticks(axes.yaxis, most=6 if axes is top else 3)
        if fan.times.dtype.kind == "M":
            top.xaxis.set_major_locator(locator := AutoDateLocator())
            top.xaxis.set_major_formatter(ConciseDateFormatter(locator))
    legend_below(figure)
    return figure


def _draw_fan(axes: Axes, fan: Fan) -> None:
    known = len(fan.past)
    is_short = min(known, len(fan.times) - known) < 4
    usual = fan.past.copy()
    usual[fan.outliers] = np.nan
    axes.plot(
        fan.times[:known], usual, color="black", linewidth=0.9, marker=".", markersize=2, label="actual"
    )
    for level, shade in _BANDS.items():
        lower, upper = fan.forecast.interval(level)
        axes.fill_between(
            fan.times[known:], lower, upper, color=shade, linewidth=3 * is_short, label=f"{level:.0%}"
        )
    axes.plot(fan.times[known:], fan.forecast.mean, color=BLUE, marker="o" * is_short, label="forecast")
    if fan.outliers.size:
        edges = np.clip(fan.past[fan.outliers], *axes.get_ylim())
        axes.plot(
            fan.times[fan.outliers],
            edges,
            "x",
            color=VERMILION,
            scaley=False,
            clip_on=False,
            label="set aside",
        )
