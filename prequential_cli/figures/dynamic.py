"""The figures of a dynamic model: its free run, its residuals' correlations, its poles and its responses."""

import math
from functools import partial

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from prequential_cli.core.calibration import TRACK_LEVEL
from prequential_cli.dynamics.forecasts import Forecasts, among, running_rows
from prequential_cli.dynamics.model import DynamicModel
from prequential_cli.dynamics.residuals import Correlations, residual_correlations
from prequential_cli.dynamics.responses import frequency_response, step_response
from prequential_cli.dynamics.stability import Stability
from prequential_cli.figures.responses import Labels, frequency_figure, step_figure
from prequential_cli.figures.runs import SHOWN_INPUTS, Clock, Validation, validation_figure
from prequential_cli.figures.style import BAND_OPACITY, BLUE, GREY, VERMILION, Drawing, panels
from prequential_cli.jobs.dynamic import step_of
from prequential_cli.jobs.model import Model
from prequential_cli.reports.dynamic import dynamic_model
from prequential_cli.words import shortened

SHOWN_ROWS = 1500
SHOWN_CORRELATIONS = 9
_TIME_UNITS = {"day": 86400.0, "hour": 3600.0, "minute": 60.0, "second": 1.0}


def drawings(model: Model) -> list[Drawing]:
    rows = model.rows
    return dynamic_drawings(dynamic_model(model), rows.times, dated=rows.dated)


def dynamic_drawings(
    dynamic: DynamicModel, times: np.ndarray | None = None, *, dated: bool = False
) -> list[Drawing]:
    """`times` are those of the rows learned."""
    names = [shortened(name) for name in dynamic.signals]
    outputs = names[: dynamic.series.output_count]
    inputs = names[dynamic.series.output_count :]
    caption = "A free run of the final model with its 95% band, over rows that it has learned."
    found = [Drawing("free_run", caption, partial(validation_figure, _last_run(dynamic, times, dated)))]
    for output, target in enumerate(outputs):
        caption = f"Correlations of {target}'s one-step residuals. Chance stays in the band 95% of the time."
        correlations = residual_correlations(dynamic, output)[:SHOWN_CORRELATIONS]
        draw = partial(_residuals, correlations, [target, *inputs][:SHOWN_CORRELATIONS])
        found.append(Drawing(f"residuals_{output + 1}" if output else "residuals", caption, draw))
    if dynamic.feedback.is_confounded:  # its poles and responses would be the loop's
        return found
    if dynamic.stability.mean_poles.size:
        caption = "The leading model's poles, the unit circle and, shaded, the largest pole's 95% interval."
        found.append(Drawing("poles", caption, partial(_poles, dynamic.stability)))
    if inputs:
        labels = Labels(outputs, inputs[:SHOWN_INPUTS], *_time_step(times, dated))
        caption = "The {} response of the plant, linearised along the record, with its 95% band."
        steps = step_response(dynamic.model_list)
        gain, phase = frequency_response(dynamic.model_list, dynamic.series.rows)
        found += [
            Drawing("step_response", caption.format("step"), partial(step_figure, steps, labels)),
            Drawing(
                "frequency_response",
                caption.format("frequency"),
                partial(frequency_figure, gain, phase, labels),
            ),
        ]
    return found


def _time_step(times: np.ndarray | None, dated: bool) -> tuple[float, str]:
    step = step_of(times)
    if math.isnan(step):
        return 1.0, "step"
    if not dated:
        return step, "time unit"
    unit = next((unit for unit, seconds in _TIME_UNITS.items() if step >= seconds), "second")
    return step / _TIME_UNITS[unit], unit


def _last_run(dynamic: DynamicModel, times: np.ndarray | None, dated: bool) -> Validation:
    stop = int(np.flatnonzero(dynamic.series.complete(dynamic.lags))[-1]) + 1
    start = max(stop - SHOWN_ROWS - dynamic.lags.reach, 0)
    series = dynamic.series.part(start, stop)
    running = running_rows(series, dynamic.lags)
    run = Forecasts([among(each, running) for each in dynamic.run(series, running)])
    clock = Clock.of(None, times, dynamic.series.rows, dated=dated)
    clock = clock._replace(times=clock.times[start:stop])
    return Validation(
        clock, dynamic.signals, series.signals, "free run", run.mean, *run.interval(TRACK_LEVEL), TRACK_LEVEL
    )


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
    circle = np.exp(np.linspace(0, 2j * np.pi, 361))
    poles = stability.poles.ravel()
    mean = stability.mean_poles
    ring = np.append(stability.interval[0] * circle, stability.interval[1] * circle[::-1])
    axes.fill(ring.real, ring.imag, color=VERMILION, alpha=BAND_OPACITY, linewidth=0)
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
    title = f"{stability.verdict.capitalize()}: largest pole {math.exp(stability.rate):.3f}"
    axes.set(xlabel="real part", ylabel="imaginary part", title=title, aspect="equal")
    axes.set(xlim=(-limit, limit), ylim=(-limit, limit))
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5]))
    figure.legend(loc="outside lower center", ncols=2)
    return figure
