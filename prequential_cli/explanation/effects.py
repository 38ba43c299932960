"""Each input's effect on the whole model's prediction."""

from typing import Any, NamedTuple

import numpy as np
from scipy.special import ndtri

from prequential_cli.arrays import Floats
from prequential_cli.explanation.curves import Curve, averaged, regressed
from prequential_cli.explanation.moves import Grid, Moves
from prequential_cli.explanation.sample import Sample, evenly
from prequential_cli.explanation.settings import SETTINGS

REACH = float(ndtri((1 + SETTINGS.level) / 2))
"""Of an interval, in SDs."""
_QUANTILES = 25
_ROUNDING = 1e-14  # as a share of the predictions: a smaller change is no effect


class Estimate(NamedTuple):
    """A value with its credible interval. The limits are NaN if the predictor gives no draws."""

    value: float
    lower: float
    upper: float


class Effect(NamedTuple):
    """What one input does to the prediction, in the units of the target.

    Attributes
    ----------
    input : str
    importance : float
        The SD of the part of the prediction that this input moves, alone and with others.
    inclusion : float
        The probability that the input matters at all; NaN if the predictor cannot say.
    slope : Estimate or None
        The change per unit of the input, averaged over the rows. None for a label.
    points : list of float, or of str for a label
        Where `curve` is known.
    curve : list of Estimate
        The prediction at each point, less its average.
    spread : list of float
        Where the rows are: the share of each level of a label, or evenly spaced quantiles of a number.
    gap : Estimate or None
        As `curve`, for a missing value, if any was learned.
    """

    input: str
    importance: float
    inclusion: float
    slope: Estimate | None
    points: list[float] | list[str]
    curve: list[Estimate]
    spread: list[float]
    gap: Estimate | None

    def record(self) -> dict[str, Any]:
        """As `fit --json` and the estimators give it."""
        found: dict[str, Any] = {
            "input": self.input,
            "importance": self.importance,
            "inclusion": self.inclusion,
        }
        if self.slope:
            found |= dict(zip(("slope", "slope_lower", "slope_upper"), self.slope, strict=True))
        else:
            found["levels"] = [
                {"level": level, "effect": value, "lower": lower, "upper": upper}
                for level, (value, lower, upper) in zip(self.points, self.curve, strict=True)
            ]
        if self.gap:
            found["missing"] = dict(zip(("effect", "lower", "upper"), self.gap, strict=True))
        return found


class Finding(NamedTuple):
    """An effect, with what the search for interactions and for a formula takes from it."""

    effect: Effect
    grid: Grid
    linear: Floats  # the effect at the grid's points, on the scale of the link
    interacting: float  # the SD of what that leaves over, in the units of the target


def find_effects(sample: Sample) -> list[Finding]:
    """One finding for each input, in the order of the inputs."""
    grids, plans = _plan(sample)
    moved = np.concatenate([moves.moved_rows(sample) for moves in plans])
    rows = np.concatenate([moves.rows for moves in plans])
    means: Floats = np.empty(0)
    draws = None
    if len(rows):
        rounding = _ROUNDING * np.abs(sample.mean).max()
        means = sample.predictor.mean(moved)
        means = np.where(np.abs(means - sample.mean[rows]) > rounding, means, sample.mean[rows])
        bases, places = np.unique(rows, return_inverse=True)
        draws = sample.predictor.draws(np.concatenate([sample.x[bases], moved]), SETTINGS.draws)
        if draws is not None:
            draws = draws[:, len(bases) :] - draws[:, places]
            draws[np.abs(draws) <= rounding] = 0.0
    inclusion = sample.predictor.inclusion()
    findings = []
    ends = np.cumsum([len(moves.rows) for moves in plans])
    for column, (grid, moves, end) in enumerate(zip(grids, plans, ends, strict=True)):
        part = slice(end - len(moves.rows), end)
        estimator = averaged if grid.is_long else regressed
        curve = estimator(sample, grid, moves, means[part], None if draws is None else draws[:, part])
        effect = _effect(
            sample, column, grid, curve, np.nan if inclusion is None else float(inclusion[column])
        )
        findings.append(Finding(effect, grid, curve.linear, curve.interacting))
    return findings


def _plan(sample: Sample) -> tuple[list[Grid], list[Moves]]:
    """Share the moves among the inputs: by what a few trial moves change, and by their chance to matter.

    The trials alone would miss an input that acts only in a corner of the data.
    """
    count = len(sample.inputs)
    rows = sample.draw_rows(SETTINGS.pilot_moves)
    trials = np.tile(sample.x[rows], (count, 1, 1))
    for column, trial in enumerate(trials):
        order = np.argsort(sample.x[:, column])  # gaps come last, and are tried too
        trial[:, column] = sample.x[order[evenly(sample.weights[order], len(rows))], column]
    changes = sample.predictor.mean(trials.reshape(-1, count)).reshape(count, -1) - sample.mean[rows]
    sizes = np.abs(changes).mean(axis=1)
    inclusion = sample.predictor.inclusion()
    chances = np.ones(count) if inclusion is None else inclusion
    shares = (sizes / (sizes.sum() or 1) + chances / (chances.sum() or 1)) / 2
    budget = SETTINGS.moves_per_sample_row * max(len(sample.x), SETTINGS.sample_rows[0] / 2)
    grids = []
    plans = []
    for column, share in enumerate(shares):
        moves = int(np.clip(share * budget, *SETTINGS.moves))
        grid = Grid.of(sample, column, int(np.clip(moves // SETTINGS.moves_per_knot, *SETTINGS.knots)))
        # A label that matters needs a few moves for each level, however many those are.
        moves = max(moves, int(grid.size * min(2, share * count)))
        grids.append(grid)
        plans.append(
            Moves.to_all(sample, column, grid) if grid.is_long else Moves.plan(sample, column, grid, moves)
        )
    return grids, plans


def _effect(sample: Sample, column: int, grid: Grid, curve: Curve, inclusion: float) -> Effect:
    reaches = REACH * curve.sds
    limits = np.column_stack([curve.estimates, curve.estimates - reaches, curve.estimates + reaches])
    *found, slope = map(Estimate._make, limits.tolist())
    known = sample.inputs[column]
    count = len(grid.points)
    points = grid.points.tolist()
    if known.categorical:
        points = [known.levels[int(code)] for code in points]
        spread = grid.shares(sample, column)[:count]
    else:
        spread = sample.quantiles(column, _QUANTILES)
    return Effect(
        input=known.name,
        importance=curve.importance,
        inclusion=inclusion,
        slope=None if known.categorical else slope,
        points=points,
        curve=found[:count],
        spread=spread.tolist(),
        gap=found[count] if grid.has_gaps else None,
    )
