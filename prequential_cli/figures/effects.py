"""The figure of a model's effects: a tile for each input, in order of importance."""

from functools import partial

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from prequential_cli.explanation.effects import Effect
from prequential_cli.figures.style import BAND_OPACITY, BLUE, GREY, VERMILION, Drawing, plain_ticks, tiles
from prequential_cli.reports.explanation import leading_levels, matters
from prequential_cli.words import amount, shortened

SHOWN_INPUTS = 12
SHOWN_LEVELS = 12
_LEADING_INPUTS = 6


def effects_drawing(effects: list[Effect], target: str, *, name: str = "effects") -> list[Drawing]:
    """None if there are no inputs."""
    shown = [each for rank, each in enumerate(effects) if rank < _LEADING_INPUTS or matters(each)][
        :SHOWN_INPUTS
    ]
    if not shown:
        return []
    bands = " Bands and bars are 95% credible intervals for the effect, not for a new observation."
    caption = (
        f"How each input moves the prediction of {target} from its average, the most important first."
        + bands * any(not np.isnan(point.lower) for effect in shown for point in effect.curve)
        + " The marks along an axis show where the rows are."
    )
    return [Drawing(name, caption, partial(_draw, shown, shortened(target, 24)), tiles=len(shown))]


def _draw(effects: list[Effect], target: str) -> Figure:
    figure, all_axes = tiles(len(effects))
    for axes, effect in zip(all_axes, effects, strict=True):
        # One scale for all would be set by some rare value. This keeps a small effect looking small.
        axes.update_datalim([(0, -effects[0].importance), (0, effects[0].importance)], updatex=False)
        axes.axhline(0, color=GREY, linewidth=0.5)
        if effect.slope:
            _draw_curve(axes, effect)
        else:
            _draw_levels(axes, effect)
        axes.set_title(shortened(effect.input, 30), loc="left", fontweight="bold", fontsize=8)
        hidden = not effect.slope and len(effect.points) > SHOWN_LEVELS
        levels = f"; {SHOWN_LEVELS} of {len(effect.points):,} levels" if hidden else ""
        axes.set_xlabel(f"importance {amount(effect.importance, 2)}{levels}", color=GREY, fontsize=8)
        axes.set_ylabel(f"change in {target}", fontsize=8)
        axes.tick_params(labelsize=8)
        plain_ticks(axes.yaxis)
    return figure


def _draw_curve(axes: Axes, effect: Effect) -> None:
    points = np.array(effect.points, float)
    if not len(points):
        return
    values, lower, upper = np.array(effect.curve).T
    axes.fill_between(points, lower, upper, color=BLUE, alpha=BAND_OPACITY, linewidth=0)
    axes.plot(points, values, color=BLUE, marker="o" if len(points) <= 2 else "")
    marks = effect.spread
    if len(points) > 2:
        bottom = axes.get_xaxis_transform()
        axes.plot(marks, np.full(len(marks), 0.015), "|", color=GREY, markeredgewidth=0.5, transform=bottom)
    plain_ticks(axes.xaxis, most=4)
    if effect.gap:
        axes.axhline(effect.gap.value, color=VERMILION, linestyle=":", linewidth=1, label="if missing")
        axes.legend(fontsize=8)


def _draw_levels(axes: Axes, effect: Effect) -> None:
    places = leading_levels(effect, SHOWN_LEVELS)
    labels = [shortened(str(effect.points[place]), 14) for place in places]
    estimates = [effect.curve[place] for place in places]
    if effect.gap:
        labels.append("(missing)")
        estimates.append(effect.gap)
    values, lower, upper = np.array(estimates).reshape(-1, 3).T
    positions = np.arange(len(labels))
    axes.vlines(positions, lower, upper, color=BLUE, alpha=2 * BAND_OPACITY, linewidth=4)
    axes.plot(positions, values, "o", color=BLUE)
    is_crowded = len(labels) * max(map(len, labels), default=0) > 30
    slant = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"} if is_crowded else {}
    axes.set_xticks(positions, labels, minor=False, **slant)
    axes.set_xlim(-0.6, len(labels) - 0.4)
