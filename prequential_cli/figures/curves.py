"""The panels of a study's figures. Each function draws one cell on one pair of axes."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from prequential_cli.arrays import Floats
from prequential_cli.figures.style import (
    BAND_OPACITY,
    BLUE,
    COLOURS,
    GREEN,
    GREY,
    ORANGE,
    PURPLE,
    SKY,
    VERMILION,
    log_scale,
)
from prequential_cli.studies.cell_results import CellResults

Z_95 = 1.96
METRIC_NAMES = {"pmse": "predictive error (pmse)", "ape": "next-batch error (ape)"}
_PARTS = {
    "pmse": ("pmse = σ² + bias² + variance", "black", "-"),
    "bias2": ("bias²", BLUE, "-"),
    "variance": ("variance", ORANGE, "-"),
    "data_variance": ("from the data", GREEN, "--"),
    "list_variance": ("from the list", PURPLE, "--"),
}


def error_curve(axes: Axes, x: Floats, cell: CellResults, metric: str, where: tuple, **style: object) -> None:
    """The mean error at `where` in the (τ, step) table, with its 95% Monte Carlo band."""
    mean, reach = cell.statistics[metric][where], Z_95 * cell.statistics[f"{metric}_se"][where]
    (line,) = axes.plot(x, mean, **({"marker": "o"} if len(x) == 1 else {}) | style)  # type: ignore[arg-type]
    lower = np.maximum(mean - reach, mean / 10)  # a log axis has no place for a band that passes zero
    axes.fill_between(x, lower, mean + reach, color=line.get_color(), alpha=BAND_OPACITY, linewidth=0)


def finish_error_axes(axes: Axes, cell: CellResults, metric: str, *, against: str) -> None:
    axes.axhline(cell.noise_floor, color=GREY, linestyle=":", linewidth=1, label="noise floor σ²")
    axes.set_ylabel(METRIC_NAMES[metric])
    _label_x(axes, cell, against)
    log_scale(axes)


def steps_of(cell: CellResults) -> Floats:
    return np.arange(1.0, cell.settings["steps"] + 1)


def first_kind(axes: Axes, cell: CellResults, metric: str) -> None:
    """Error against step, at the best τ, the knee and the worst. The title says which τ those are."""
    styles = [("best τ", BLUE, "-"), ("knee", GREEN, "--"), ("worst τ", VERMILION, "-")]
    is_swept, values = len(cell.taus) > 1, []
    for position, (label, colour, dashes) in zip(
        cell.choice, styles if is_swept else styles[:1], strict=False
    ):
        if position is not None:
            style = {"color": colour, "linestyle": dashes, "label": label if is_swept else "mean over runs"}
            error_curve(axes, steps_of(cell), cell, metric, np.s_[position, :], **style)
            values += [
                f"{label if is_swept else 'τ'} = {tau:g}" for tau in cell.taus[position : position + 1]
            ]
    axes.set_title(", ".join(values))
    finish_error_axes(axes, cell, metric, against="step")


def second_kind(axes: Axes, cell: CellResults, metric: str) -> None:
    """The last step's error against τ. Bars show the bootstrap intervals of the best τ and the knee."""
    error_curve(axes, cell.taus, cell, metric, np.s_[:, -1], color=BLUE, label="mean over runs")
    marks = zip(("best τ", "knee"), cell.choice, cell.intervals, ("o", "D"), (VERMILION, GREEN), strict=False)
    for label, position, interval, marker, colour in marks:
        if position is not None:
            height = cell.statistics[metric][position, -1]
            axes.plot(interval, [height, height], color=colour, linewidth=0.9, marker="|")
            axes.plot(cell.taus[position], height, marker, color=colour, label=f"{label} (95%)")
    finish_error_axes(axes, cell, metric, against="τ")


def parts_against_tau(axes: Axes, cell: CellResults) -> None:
    _draw_parts(axes, cell.taus, cell, np.s_[:, -1], against="τ")


def parts_against_step(axes: Axes, cell: CellResults) -> None:
    _draw_parts(axes, steps_of(cell), cell, np.s_[cell.choice.best, :], against="step")


def _draw_parts(axes: Axes, x: Floats, cell: CellResults, where: tuple, *, against: str) -> None:
    """On a log scale, so that the trade-off can be seen near the minimum too."""
    for part, (label, colour, dashes) in _PARTS.items():
        if part in cell.statistics:
            style = {"color": colour, "linestyle": dashes, "marker": "o" * (len(x) == 1)}
            axes.plot(x, cell.statistics[part][where], label=label, **style)  # type: ignore[arg-type]
    lowest = np.clip(axes.dataLim.y0, cell.noise_floor / 100, cell.noise_floor)  # a part can be zero
    axes.set_ylim(lowest / 1.3, axes.dataLim.y1 * 1.3)
    finish_error_axes(axes, cell, "pmse", against=against)
    axes.set_ylabel("pmse and its parts")


def fitted_curves(axes: Axes, cell: CellResults, position: int) -> None:
    x, truth, examples = cell.example_curves()
    axes.plot(x, examples[:, position].T, color=SKY, linewidth=0.5, alpha=0.8)[0].set_label("single runs")
    axes.plot(x, cell.mean_curves[position], color=BLUE, label="mean fit")
    axes.plot(x, truth, color="black", linestyle="--", linewidth=1, label="truth")
    # A run that extrapolates wildly must not flatten the rest.
    margin, (low, high) = np.ptp(truth) + 2 * cell.settings["noise_sd"], axes.get_ylim()
    axes.set(
        xlabel="x",
        ylabel="y",
        xmargin=0,
        ylim=(max(low, truth.min() - margin), min(high, truth.max() + margin)),
    )


def target_curve(axes: Axes, cell: CellResults) -> None:
    (x, truth, _), reach = cell.example_curves(), Z_95 * cell.settings["noise_sd"]
    axes.plot(x, truth, color="black", label="f(x)")
    axes.fill_between(
        x, truth - reach, truth + reach, color=GREY, alpha=BAND_OPACITY, linewidth=0, label="95% of the data"
    )
    axes.set(xlabel="x", ylabel="y", xmargin=0)


def variance_law(axes: Axes, cells: list[CellResults]) -> None:
    """Variance against m·λ/N, for m parameters, noise variance λ and N points."""
    counts = sorted({int(cell.statistics["basis_size"][0, 0]) + 1 for cell in cells})
    for cell in cells:
        parameters = int(cell.statistics["basis_size"][0, 0]) + 1
        law = parameters * cell.noise_floor / (steps_of(cell) * cell.settings["batch_size"])
        colour = COLOURS[counts.index(parameters) % len(COLOURS)]
        axes.plot(
            law,
            cell.statistics["variance"][0],
            "o-",
            color=colour,
            linewidth=0.6,
            markersize=2.5,
            label=f"m = {parameters}",
        )
    ends = axes.dataLim.intervalx.copy()
    axes.plot(ends, ends, color="black", linestyle="--", linewidth=0.9, label="c = 1")
    axes.set(xscale="log", xlabel="m·λ/N", ylabel="variance")
    axes.xaxis.set_major_formatter("{x:g}")
    axes.xaxis.set_minor_formatter("")
    log_scale(axes)


def _label_x(axes: Axes, cell: CellResults, against: str) -> None:
    if against == "step":
        axes.set_xlabel(f"step (batches of {cell.settings['batch_size']})")
        axes.xaxis.set_major_locator(MaxNLocator(5, integer=True, min_n_ticks=1))
    else:
        axes.set_xlabel("threshold τ")
        axes.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
