"""The panels of a study's figures. Most of these draw one cell on one pair of axes."""

from collections.abc import Sequence
from typing import Any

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
from prequential_cli.studies.fits import LEVEL
from prequential_cli.studies.outcomes import LABELS

Z_95 = 1.96
PART_STYLES: dict[str, dict[str, Any]] = {
    "pmse": {"label": "pmse = σ² + bias² + variance", "color": "black"},
    "bias2": {"label": "bias²", "color": BLUE},
    "variance": {"label": "variance", "color": ORANGE},
    "data_variance": {"label": "from the data", "color": GREEN, "linestyle": "--"},
    "list_variance": {"label": "from the list", "color": PURPLE, "linestyle": "--"},
}
_LINEAR = ("coverage", "lag_recovery", "log_score")
_ABOVE_LAST_STEP = 100  # a wild early step must not flatten the rest
_BELOW_NOISE = 100  # nor a part that is zero
_FEWEST_UNMARKED = 9


def band(
    axes: Axes, x: Floats, mean: Floats, error: Floats, failures: Floats, metric: str, **style: Any
) -> None:
    """A mean with its 95% Monte Carlo band."""
    lower, upper = mean - Z_95 * error, mean + Z_95 * error
    if metric not in _LINEAR:  # a log axis has no place for what is not above zero
        mean = np.where(mean > 0, mean, np.nan)
        lower = np.maximum(lower, upper / 100)
    marks: dict[str, Any] = {"marker": "o", "markersize": 2.5} if len(x) < _FEWEST_UNMARKED else {}
    (line,) = axes.plot(x, mean, **marks | style)
    axes.fill_between(x, lower, upper, color=line.get_color(), alpha=BAND_OPACITY, linewidth=0)
    mark_failures(axes, x, mean, failures)


def mark_failures(axes: Axes, x: Floats, mean: Floats, failures: Floats) -> None:
    if (is_marked := (failures > 0) & ~np.isnan(mean)).any():
        axes.plot(x[is_marked], mean[is_marked], "x", color="black", markersize=5, label="some fits failed")


def error_curve(axes: Axes, x: Floats, cell: CellResults, metric: str, where: tuple, **style: Any) -> None:
    """The mean at `where` in the (τ, step) table."""
    statistics = cell.statistics
    mean = statistics[metric][where]
    error = statistics[f"{metric}_se"][where] if f"{metric}_se" in statistics else np.full(len(x), np.nan)
    band(axes, x, mean, error, statistics["failures"][where], metric, **style)


def finish_error_axes(axes: Axes, cells: Sequence[CellResults], metric: str, *, against: str) -> None:
    floors = np.array([cell.noise_floor for cell in cells])
    if metric in ("pmse", "ape", "pmse_median") and np.allclose(floors, floors[0], rtol=1e-6, atol=0):
        axes.axhline(floors[0], color=GREY, linestyle=":", linewidth=1, label="noise floor σ²")
    if metric == "coverage":
        axes.axhline(LEVEL, color=GREY, linestyle=":", linewidth=1, label="nominal")
    axes.set_ylabel(LABELS[metric])
    _label_x(axes, cells, against)
    drawn = np.concatenate([np.ravel(line.get_ydata()) for line in axes.lines]).astype(float)
    drawn = drawn[(drawn > 0) & np.isfinite(drawn)]
    if metric in _LINEAR or not len(drawn):
        return
    last = np.nan_to_num([cell.statistics[metric][:, -1].max() for cell in cells]).max()
    high = min(drawn.max(), _ABOVE_LAST_STEP * max(last, np.median(drawn)))
    low = drawn.min()
    if metric in ("pmse", "bias2", "variance"):
        low = max(low, np.fmin(floors.min(), high) / _BELOW_NOISE)
    margin = max((high / low) ** 0.08, 1.03)
    axes.set_ylim(low / margin, high * margin)
    log_scale(axes)


def share_y(grid: list[Axes]) -> None:
    lows, highs = zip(*(axes.get_ylim() for axes in grid), strict=True)
    for axes in grid if len({axes.get_yscale() for axes in grid}) == 1 else ():
        axes.set_ylim(min(lows), max(highs))
        if axes.get_yscale() == "log":
            log_scale(axes)


def steps_of(cell: CellResults) -> Floats:
    return np.arange(1.0, cell.settings["steps"] + 1)


def first_kind(axes: Axes, cell: CellResults, metric: str) -> None:
    """Error against step, at the best τ, the knee and the worst. The title says which τ those are."""
    styles = [("best τ", BLUE, "-"), ("knee", GREEN, "--"), ("worst τ", VERMILION, "-")]
    is_swept = len(cell.taus) > 1
    values = []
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
    finish_error_axes(axes, [cell], metric, against="step")


def second_kind(axes: Axes, cell: CellResults, metric: str) -> None:
    """The last step's error against τ. Bars show the bootstrap intervals of the best τ and the knee."""
    error_curve(axes, cell.taus, cell, metric, np.s_[:, -1], color=BLUE, label="mean over runs")
    marks = zip(("best τ", "knee"), cell.choice, cell.intervals, ("o", "D"), (VERMILION, GREEN), strict=False)
    for label, position, interval, marker, colour in marks:
        if position is not None:
            height = cell.statistics[metric][position, -1]
            axes.plot(interval, [height, height], color=colour, linewidth=0.9, marker="|")
            axes.plot(cell.taus[position], height, marker, color=colour, label=f"{label} (95%)")
    finish_error_axes(axes, [cell], metric, against="tau")


def parts_against_tau(axes: Axes, cell: CellResults) -> None:
    _draw_parts(axes, cell.taus, cell, np.s_[:, -1], against="tau")


def parts_against_step(axes: Axes, cell: CellResults) -> None:
    _draw_parts(axes, steps_of(cell), cell, np.s_[cell.choice.best, :], against="step")


def _draw_parts(axes: Axes, x: Floats, cell: CellResults, where: tuple, *, against: str) -> None:
    """On a log scale, so that the trade-off can be seen near the minimum too."""
    for part, style in PART_STYLES.items():
        if part in cell.statistics:
            error_curve(axes, x, cell, part, where, **style)
    finish_parts(axes, [cell], against=against)


def finish_parts(axes: Axes, cells: Sequence[CellResults], *, against: str) -> None:
    finish_error_axes(axes, cells, "pmse", against=against)
    axes.set_ylabel("pmse and its parts")


def fitted_curves(axes: Axes, cell: CellResults, position: int) -> None:
    x, _, examples = cell.example_curves()
    axes.plot(x, examples[:, position].T, color=SKY, linewidth=0.5, alpha=0.8)[0].set_label("single runs")
    axes.plot(x, cell.mean_curves[position], color=BLUE, label="mean fit")
    finish_fits(axes, cell)


def finish_fits(axes: Axes, cell: CellResults) -> None:
    x, truth, _ = cell.example_curves()
    axes.plot(x, truth, color="black", linestyle="--", linewidth=1, label="truth")
    # A run that extrapolates wildly must not flatten the rest.
    margin = np.ptp(truth) + 2 * cell.noise_floor**0.5
    low, high = axes.get_ylim()
    axes.set_ylim(max(low, truth.min() - margin), min(high, truth.max() + margin))
    axes.set(xlabel="x", ylabel="y", xmargin=0)


def target_curve(axes: Axes, cell: CellResults) -> None:
    x, truth, _ = cell.example_curves()
    reach = 2 * cell.noise_floor**0.5
    axes.plot(x, truth, color="black", label="f(x)")
    axes.fill_between(
        x, truth - reach, truth + reach, color=GREY, alpha=BAND_OPACITY, linewidth=0, label="± 2σ"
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


def _label_x(axes: Axes, cells: Sequence[CellResults], against: str) -> None:
    if against == "tau":
        axes.set_xlabel("threshold τ")
        axes.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    elif against in ("step", "n"):
        sizes = {cell.settings["batch_size"] for cell in cells}
        batches = f" (batches of {sizes.pop()})" if len(sizes) == 1 else ""
        axes.set_xlabel("points learned" if against == "n" else f"step{batches}")
        axes.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10], integer=True, min_n_ticks=1))
