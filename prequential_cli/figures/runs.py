"""Predictions against a record, above the inputs that drove it."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure

from prequential_cli.arrays import Floats
from prequential_cli.errors import InputError
from prequential_cli.figures.rendering import save_chart
from prequential_cli.figures.style import BAND_OPACITY, BLUE, GREY, Drawing
from prequential_cli.jobs.predicting import PredictOutcome
from prequential_cli.words import shortened

SHOWN_INPUTS = 4
_MOST_POINTS = 5000


class Clock(NamedTuple):
    """The horizontal axis. Dates are in seconds since 1970."""

    name: str
    times: Floats
    dated: bool = False

    @classmethod
    def of(cls, name: str | None, times: Floats | None, rows: int, *, dated: bool) -> "Clock":
        """Times that go on to `rows` at their usual step or, unless they rise throughout, row numbers."""
        if times is None or len(times) < 2 or not (np.diff(times) > 0).all():
            return cls("row", np.arange(rows) + 1.0)
        later = times[-1] + np.median(np.diff(times)) * np.arange(1, rows - len(times) + 1)
        return cls(name or "time", np.append(times, later), dated)


class Validation(NamedTuple):
    """`signals` has a column for each name, the outputs first. The predictions have one for each output."""

    clock: Clock
    names: Sequence[str]
    signals: Floats
    label: str
    prediction: Floats
    lower: Floats
    upper: Floats
    level: float


def save_validation(outcome: PredictOutcome, path: Path) -> None:
    record = outcome.record
    if record is None:
        raise InputError(
            "--plot draws a FILE's rows in time, so it needs one, and a model fitted with --lags."
        )
    rows = len(outcome.actual)
    in_time = outcome.made.pick(
        np.append(np.argsort(np.argsort(record.rows)), np.arange(len(record.rows), rows))
    )
    prediction, lower, upper = (
        values.reshape(rows, -1) for values in (in_time.prediction, in_time.lower, in_time.upper)
    )
    signals = np.column_stack([record.ys, record.x])
    run = Validation(
        clock=Clock.of(record.time, record.times, rows, dated=record.dated),
        names=[*record.targets, *record.inputs],
        signals=np.pad(signals, [(0, rows - len(signals)), (0, 0)], constant_values=np.nan),
        label="free run" if outcome.settings.free_run else "prediction",
        prediction=prediction,
        lower=lower,
        upper=upper,
        level=outcome.settings.level,
    )
    save_chart(Drawing("validation", "", partial(validation_figure, run)), path)


def validation_figure(run: Validation) -> Figure:
    outputs = run.prediction.shape[1]
    count = min(len(run.names), outputs + SHOWN_INPUTS)
    heights = [2.0] * outputs + [0.9] * (count - outputs)
    figure = Figure(figsize=(7.0, sum(heights) + 0.8), layout="constrained")
    all_axes = figure.subplots(count, sharex=True, squeeze=False, height_ratios=heights)[:, 0]
    shown = slice(None, None, len(run.signals) // _MOST_POINTS + 1)
    seconds = run.clock.times[shown]
    times = (1e3 * seconds).astype("datetime64[ms]") if run.clock.dated else seconds
    for signal, axes in enumerate(all_axes):
        axes.set_ylabel(shortened(run.names[signal]))
        if signal < outputs:
            made = (values[shown, signal] for values in (run.prediction, run.lower, run.upper))
            _output(axes, times, run.signals[shown, signal], *made, run=run)
        else:
            axes.plot(times, run.signals[shown, signal], color=GREY, linewidth=0.8, drawstyle="steps-post")
    last = all_axes[-1]
    last.set_xlabel(shortened(run.clock.name))
    last.margins(x=0)
    if run.clock.dated:
        last.xaxis.set_major_locator(locator := AutoDateLocator())
        last.xaxis.set_major_formatter(ConciseDateFormatter(locator))
    figure.align_ylabels()
    figure.legend(*all_axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=3)
    return figure


def _output(
    axes: Axes,
    times: np.ndarray,
    record: Floats,
    mean: Floats,
    lower: Floats,
    upper: Floats,
    *,
    run: Validation,
) -> None:
    axes.plot(times, record, color="black", linewidth=0.8, label="record", zorder=3)
    axes.plot(times, mean, color=BLUE, linewidth=1.2, label=run.label)
    band = f"{100 * run.level:g}% band"
    axes.fill_between(times, lower, upper, color=BLUE, alpha=BAND_OPACITY, linewidth=0, label=band)
    low, high = np.fmin.reduce(record), np.fmax.reduce(record)
    if high > low and np.isnan(record).mean() < 0.5:  # a run that diverges would flatten the record
        bottom, top = axes.get_ylim()
        axes.set_ylim(max(bottom, float(2 * low - high)), min(top, float(2 * high - low)))
