"""What the list has found: the members that won, and a series taken apart into its components."""

from typing import NamedTuple

import numpy as np

from prequential_cli.arrays import Floats
from prequential_cli.methods.smoothing.design import Design
from prequential_cli.methods.smoothing.kalman import LEVEL, SWING
from prequential_cli.methods.smoothing.panel import Panel


class Finding(NamedTuple):
    """The kinds of level, trend and seasonal pattern that have the most weight in one series."""

    level: str
    trend: str
    trend_weight: float
    pattern: str
    season_weights: dict[float, float]  # by period: of the members that have it
    log_weight: float

    @property
    def seasons(self) -> tuple[float, ...]:
        """The periods that most of the weight is for."""
        return tuple(period for period, weight in self.season_weights.items() if weight > 0.5)


def findings(panel: Panel) -> list[Finding]:
    design = panel.design
    by_scale = panel.far_weights()
    weights = by_scale.sum(axis=1)

    def winners(names: list[str], among: Floats) -> tuple[list[str], list[float]]:
        kinds, codes = np.unique(names, return_inverse=True)
        totals = among @ np.eye(len(kinds))[codes]
        return kinds[totals.argmax(axis=1)].tolist(), totals.max(axis=1).tolist()

    counts = np.array([member.seasons for member in design.members])
    levels, _ = winners([member.level.name for member in design.members], weights)
    trends, trend_weights = winners([member.trend.name for member in design.members], weights)
    patterns, _ = winners([member.pattern.name for member in design.members], weights * (counts > 0))
    shares = weights @ (counts[:, None] > np.arange(len(design.periods)))
    seasons = [dict(zip(design.periods, row, strict=True)) for row in shares.tolist()]
    log_weights = by_scale[:, 1].sum(axis=1).tolist()
    return list(map(Finding, levels, trends, trend_weights, patterns, seasons, log_weights))


class Components(NamedTuple):
    """Parts that add up to about the median, in units of y, at each step from `first` on."""

    first: int
    trend: Floats
    seasons: dict[float, Floats]
    swing: Floats  # the autoregressive part
    inputs: Floats


def components(design: Design, y: Floats, x: Floats, first: int) -> Components:
    """As each step of `y` left them, and as forecast for the further rows of `x`, by the last weights."""
    panel = Panel.empty(design, series=1)
    panel.learn(y[None, :first], x[:first])
    padded = np.append(y, np.full(len(x) - len(y), np.nan))
    parts = []
    for step in range(first, len(x)):
        panel.learn(padded[None, step : step + 1], x[step : step + 1])
        parts.append(_parts(panel, x[step : step + 1]))

    weights = panel.far_weights()[0]
    shares = weights.sum(axis=1)
    totals = np.einsum("tpsm,sm->spt", parts, weights / (shares[:, None] + 1e-300)).cumsum(axis=1)
    origin = panel.origins[0]
    in_units = shares[0] * (origin + totals[0]) + shares[1] * origin * np.exp(totals[1])
    trend, *seasons, swing, inputs = np.diff(in_units, axis=0, prepend=0.0)
    return Components(first, trend, dict(zip(design.periods, seasons, strict=True)), swing, inputs)


def _parts(panel: Panel, x: Floats) -> Floats:
    """Of the last step, with shape (parts, 2, members)."""
    design = panel.design
    states = panel.filters.states
    steps = design.steps(panel.steps - 1, panel.standardised(x), np.ones(1, bool))
    terms = steps.loadings[0][:, None] * states
    slots = iter(steps.slots[0])
    trend = states[:, LEVEL].copy()
    seasons: list[Floats] = []
    for season in design.seasons:
        effect = terms[:, season.states].sum(axis=1)
        if season.is_exact:  # the indices' average belongs to the level
            trend += states[:, season.states].mean(axis=1)
            effect -= states[:, season.states].mean(axis=1)
        if season in design.detailed:
            indices = panel.filters.details[:, season.details]
            slot = next(slots) - season.details.start
            shared = indices.mean(axis=1)
            trend += shared
            if seasons and design.run_length:  # and what repeats with the first season belongs to that
                each_run = indices[:, slot % design.run_length :: design.run_length].mean(axis=1)
                seasons[0] += each_run - shared
                shared = each_run
            effect += indices[:, slot] - shared
        seasons.append(effect)
    return np.array([trend, *seasons, states[:, SWING], terms[:, design.inputs].sum(axis=1)])
