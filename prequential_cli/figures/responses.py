"""The step and frequency responses of a plant, with a panel for each output and input."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import NullFormatter

from prequential_cli.dynamics.responses import Response
from prequential_cli.figures.style import BAND_OPACITY, BLUE, GREY, panels


class Labels(NamedTuple):
    """`step` is the time between rows, in `unit`."""

    outputs: Sequence[str]
    inputs: Sequence[str]
    step: float = 1.0
    unit: str = "step"

    def pairs(self) -> list[tuple[int, int]]:
        return list(np.ndindex(len(self.outputs), len(self.inputs)))

    def title(self, output: int, source: int) -> str:
        return f"{self.inputs[source]} → {self.outputs[output]}"


def step_figure(response: Response, labels: Labels) -> Figure:
    figure, all_axes = panels(len(labels.pairs()), columns=len(labels.inputs), size=(3.2, 2.0))
    for axes, pair in zip(all_axes, labels.pairs(), strict=True):
        axes.axhline(0, color=GREY, linewidth=0.5)
        value = _draw(axes, response.points * labels.step, response, pair)
        if width := np.ptp(np.append(value, 0)):  # a band that is far wider would flatten the response
            bottom, top = axes.get_ylim()
            axes.set_ylim(max(bottom, value.min() - width), min(top, value.max() + width))
        axes.set(title=labels.title(*pair), xlabel=f"time ({labels.unit}s)", ylabel="change for a step of 1")
    return figure


def frequency_figure(gain: Response, phase: Response, labels: Labels) -> Figure:
    columns = len(labels.inputs)
    figure, all_axes = panels(
        2 * len(labels.pairs()), columns=columns, size=(3.4 if columns > 1 else 5.0, 1.7)
    )
    for output, source in labels.pairs():
        above, below = (all_axes[(2 * output + half) * columns + source] for half in (0, 1))
        value = _draw(above, gain.points / labels.step, gain, (output, source))
        above.set(title=labels.title(output, source), ylabel="gain", xscale="log")
        if value.max() > 0:
            above.set(yscale="log", ylim=(max(value.min() / 3, value.max() / 1e5), 3 * value.max()))
        angle = _draw(below, phase.points / labels.step, phase, (output, source))
        below.set(ylabel="phase (°)", xscale="log", ylim=(angle.min() - 45, angle.max() + 45))
        for axis in (above.xaxis, above.yaxis, below.xaxis):
            axis.set_major_formatter("{x:g}")
            axis.set_minor_formatter(NullFormatter())
        below.set_xlabel(f"frequency (cycles per {labels.unit})")
    return figure


def _draw(axes: Axes, points: np.ndarray, response: Response, pair: tuple[int, int]) -> np.ndarray:
    value, lower, upper = (values[:, *pair] for values in response[1:])
    axes.plot(points, value, color=BLUE)
    axes.fill_between(points, lower, upper, color=BLUE, alpha=BAND_OPACITY, linewidth=0)
    axes.margins(x=0)
    return value
