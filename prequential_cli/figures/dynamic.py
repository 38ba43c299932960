"""The figures of a dynamic model: its free run, the correlations of its residuals, and its poles."""

from functools import partial
from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from prequential_cli.arrays import Floats
from prequential_cli.core.learner import TRACK_LEVEL
from prequential_cli.dynamics import forecasts
from prequential_cli.dynamics.model import DynamicModel
from prequential_cli.dynamics.residuals import Correlations, residual_correlations
from prequential_cli.dynamics.stability import Stability
from prequential_cli.figures.style import BAND_OPACITY, BLUE, GREY, VERMILION, Drawing, panels
from prequential_cli.jobs.model import Model
from prequential_cli.reports.dynamic import dynamic_model
from prequential_cli.words import shortened

SHOWN_ROWS = 1500
SHOWN_INPUTS = 8


class Run(NamedTuple):
    rows: Floats
    record: Floats
    mean: Floats
    band: tuple[Floats, Floats]


def drawings(model: Model) -> list[Drawing]:
    dynamic = dynamic_model(model)
    names = [shortened(name) for name in dynamic.tracker.signals[: 1 + SHOWN_INPUTS]]
    run = "A free run of the final model with its 95% band, over rows that it has learned."
    residuals = "Correlations of the one-step residuals. Chance alone stays in the band 95% of the time."
    poles = "The poles of the free-run model, linearised along the record, and the unit circle."
    found = [
        Drawing("free_run", run, partial(_free_run, _last_run(dynamic), names[0])),
        Drawing(
            "residuals", residuals, partial(_residuals, residual_correlations(dynamic)[: len(names)], names)
        ),
        Drawing("poles", poles, partial(_poles, dynamic.stability)),
    ]
    return found if dynamic.lags.output_lags else found[:-1]


def _last_run(dynamic: DynamicModel) -> Run:
    stop = int(np.flatnonzero(dynamic.series.complete(dynamic.lags))[-1]) + 1
    start = max(stop - SHOWN_ROWS - dynamic.lags.reach, 0)
    series = dynamic.series.part(start, stop)
    run = forecasts.free_run(dynamic, series)
    return Run(np.arange(start, stop) + 1.0, series.output, run.mean, run.interval(TRACK_LEVEL))


def _free_run(run: Run, target: str) -> Figure:
    figure, (axes,) = panels(1, size=(4.4, 1.5))
    axes.plot(run.rows, run.record, color="black", linewidth=0.8, label="record", zorder=3)
    axes.plot(run.rows, run.mean, color=BLUE, linewidth=1.2, label="free run")
    axes.fill_between(run.rows, *run.band, color=BLUE, alpha=BAND_OPACITY, linewidth=0, label="95% band")
    low, high = np.nanmin(run.record), np.nanmax(run.record)
    if high > low:  # a run that diverges would flatten the record
        bottom, top = axes.get_ylim()
        axes.set_ylim(max(bottom, float(2 * low - high)), min(top, float(2 * high - low)))
    axes.set(xlabel="row", ylabel=target, xlim=run.rows[[0, -1]])
    figure.legend(loc="outside upper center", ncols=3)
    return figure


def _residuals(correlations: list[Correlations], names: list[str]) -> Figure:
    figure, all_axes = panels(len(names), size=(3.4, 2.0) if len(names) < 3 else (2.5, 1.9))
    titles = ["Residual autocorrelation", *(f"Residual and earlier {name}" for name in names[1:])]
    top = 1.2 * max(max(np.abs(each.values).max(), 1.5 * each.chance) for each in correlations)
    for axes, title, (lags, values, chance) in zip(all_axes, titles, correlations, strict=True):
        axes.axhspan(-chance, chance, color=GREY, alpha=BAND_OPACITY, linewidth=0)
        axes.axhline(0, color=GREY, linewidth=0.7)
        axes.vlines(lags, 0, values, color=BLUE, linewidth=1)
        axes.plot(lags, values, "o", color=BLUE, markersize=3)
        axes.set(title=title, xlabel="lag (steps)", ylabel="correlation", ylim=(-top, top))
        axes.xaxis.set_major_locator(MaxNLocator(6, integer=True))
    return figure


def _poles(stability: Stability) -> Figure:
    figure, (axes,) = panels(1, size=(2.3, 2.2))
    circle, poles, mean = (
        np.exp(np.linspace(0, 2j * np.pi, 361)),
        stability.poles.ravel(),
        stability.mean_poles,
    )
    for draw in (axes.axhline, axes.axvline):
        draw(0, color=GREY, linewidth=0.4)
    axes.plot(circle.real, circle.imag, color=GREY, linewidth=0.9)
    axes.plot(
        poles.real, poles.imag, ".", color=BLUE, alpha=0.35, markeredgewidth=0, label="along the record"
    )
    axes.plot(
        mean.real, mean.imag, "x", color=VERMILION, markersize=7, markeredgewidth=1.5, label="of the mean"
    )
    limit = 1.1 * max(1.0, float(np.quantile(stability.pole_radii, 0.98)))
    title = f"{stability.verdict.capitalize()}: rate {stability.rate:+.3f} a step".replace("-", "−")
    axes.set(xlabel="real part", ylabel="imaginary part", title=title, aspect="equal")
    axes.set(xlim=(-limit, limit), ylim=(-limit, limit))
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5]))
    figure.legend(loc="outside lower center", ncols=2)
    return figure
