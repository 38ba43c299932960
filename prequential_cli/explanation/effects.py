"""Each input's effect on the whole model's prediction.

The change that a move makes is regressed on the change in the input. That recovers an additive effect
however the inputs are correlated, and asks the model only about rows near the data, as accumulated local
effects do (Apley and Zhu, 2020). What the regression leaves over is the input's share in interactions.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy.special import ndtri

from prequential_cli.arrays import Floats
from prequential_cli.explanation.moves import Grid, Moves
from prequential_cli.explanation.sample import Sample, evenly, weighted_sd
from prequential_cli.explanation.settings import SETTINGS

REACH = float(ndtri((1 + SETTINGS.level) / 2))
"""Of an interval, in SDs."""
_QUANTILES = 25
_LEAST_SCALE = 0.01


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
        means = sample.predictor.mean(moved)
        bases, places = np.unique(rows, return_inverse=True)
        draws = sample.predictor.draws(np.concatenate([sample.x[bases], moved]), SETTINGS.draws)
        if draws is not None:
            draws = draws[:, len(bases) :] - draws[:, places]
    inclusion = sample.predictor.inclusion()
    findings = []
    stop = 0
    for grid, moves in zip(grids, plans, strict=True):
        part = slice(stop, stop := stop + len(moves.rows))
        probability = np.nan if inclusion is None else float(inclusion[moves.column])
        changes = None if draws is None else draws[:, part]
        findings.append(_finding(sample, grid, moves, means[part], changes, probability))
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
    grids, plans = [], []
    for column, share in enumerate(shares):
        moves = int(np.clip(share * budget, *SETTINGS.moves))
        grid = Grid.of(sample, column, int(np.clip(moves // SETTINGS.moves_per_knot, *SETTINGS.knots)))
        # A label that matters needs a few moves for each level, however many those are.
        moves = max(moves, int(grid.size * min(2, share * count)))
        grids.append(grid)
        plans.append(Moves.plan(sample, column, grid, moves))
    return grids, plans


def _finding(
    sample: Sample, grid: Grid, moves: Moves, means: Floats, draws: Floats | None, inclusion: float
) -> Finding:
    """`means` are the predictions after the moves, and `draws` are posterior draws of their changes."""
    values, link = sample.x[:, moves.column], sample.link
    design = grid.basis(moves.values) - grid.basis(values[moves.rows])
    shares = grid.totals(values, sample.weights)

    # Interactions disturb a long move more than a short one, so it counts for less.
    disturbances = 1 + _lengths(sample, grid, moves) ** 2
    weights = moves.weights / disturbances

    steps = link.apply(means) - sample.linear[moves.rows]
    gains = link.gain(sample.linear[moves.rows] + steps / 2)
    operator = _least_squares(design, weights * gains, shares)
    linear = operator @ steps
    interacting = np.sqrt(moves.weights @ (gains * (steps - design @ linear)) ** 2 / 2)

    # Under a link the same effect is larger in some rows than in others, by these known factors.
    scales = link.gain(sample.linear - grid.interpolated(linear, values))
    scales = np.maximum(scales / (scales @ sample.weights), _LEAST_SCALE)
    moved_scales = scales[moves.rows]
    if link.name != "identity":
        operator = _least_squares(design, weights * moved_scales, shares)
    operator = np.vstack([operator, _slope_weights(grid, values, sample.weights, scales) @ operator])
    changes = means - sample.mean[moves.rows]
    estimates = operator @ (changes / moved_scales)
    curve = estimates[:-1]
    alone = sample.weights @ grid.interpolated(curve, values) ** 2
    importance = np.sqrt(alone + moves.weights @ (changes - design @ curve) ** 2 / 2)

    sds = np.full(len(estimates), np.nan)
    if draws is not None:
        # Where the effect differs from row to row, which rows were moved is a second source of error.
        squares = (changes / moved_scales - design @ curve) ** 2
        leverages = np.einsum("ij,ji->i", design, operator[:-1]).clip(0, 1)
        # A move that alone fixes a point leaves no residual, and borrows the others'.
        expected = disturbances / moved_scales
        typical = moves.weights @ (squares / expected) / max(moves.weights @ (1 - leverages), 1e-9)
        scatter = squares + leverages * typical * expected
        posterior = np.var((draws / moved_scales) @ operator.T, axis=0, ddof=1)
        sds = np.sqrt(posterior + operator**2 @ scatter)
    limits = np.column_stack([estimates, estimates - REACH * sds, estimates + REACH * sds])
    *found, slope = map(Estimate._make, limits.tolist())

    known, count = sample.inputs[moves.column], len(grid.points)
    effect = Effect(
        input=known.name,
        importance=float(importance),
        inclusion=inclusion,
        slope=None if known.categorical else slope,
        points=[known.levels[int(code)] for code in grid.points]
        if grid.categorical
        else grid.points.tolist(),
        curve=found[:count],
        spread=(shares[:count] if grid.categorical else sample.quantiles(moves.column, _QUANTILES)).tolist(),
        gap=found[count] if grid.has_gaps else None,
    )
    return Finding(effect, grid, linear, float(interacting))


def _lengths(sample: Sample, grid: Grid, moves: Moves) -> Floats:
    """In SDs of the input. A move between levels, or to or from a gap, counts as 1."""
    if grid.categorical or len(grid.points) < 2:
        return np.ones(len(moves.rows))
    values, weights = sample.present(moves.column)
    return np.nan_to_num(
        (moves.values - sample.x[moves.rows, moves.column]) / weighted_sd(values, weights), nan=1
    )


def _least_squares(design: Floats, weights: Floats, shares: Floats) -> Floats:
    """The matrix that takes the moves' changes to the effect at each point, centred over the rows."""
    weighted = design.T * (weights / (weights.sum() or 1))
    normal = weighted @ design
    # Differences leave the level free. A trace of ridge fixes it, until it is centred.
    operator = np.linalg.solve(normal + np.diag(1e-9 * np.diag(normal) + 1e-30), weighted)
    return operator - shares @ operator


def _slope_weights(grid: Grid, values: Floats, weights: Floats, scales: Floats) -> Floats:
    """The weights of the curve's points in the average of the rows' slopes."""
    if grid.categorical or len(grid.points) < 2:
        return np.zeros(grid.size)
    present = ~np.isnan(values)
    values, weights = values[present], weights[present]
    reach = SETTINGS.slope_reach * weighted_sd(values, weights)
    above = np.minimum(np.nextafter(values + reach, np.inf), grid.points[-1])
    below = np.maximum(np.nextafter(values - reach, -np.inf), grid.points[0])
    rates = weights * scales[present] / (weights.sum() * (above - below))
    return grid.totals(above, rates) - grid.totals(below, rates)
