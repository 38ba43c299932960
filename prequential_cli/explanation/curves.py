"""From what an input's moves changed, to its effect at each point of its grid.

The change that a move makes is regressed on the change in the input. That recovers an additive effect
however the inputs are correlated, and asks the model only about rows near the data, as accumulated local
effects do (Apley and Zhu, 2020). What the regression leaves over is the input's share in interactions.
"""

from typing import NamedTuple

import numpy as np

from prequential_cli.arrays import Floats
from prequential_cli.explanation.moves import Grid, Moves
from prequential_cli.explanation.sample import Sample, weighted_sd
from prequential_cli.explanation.settings import SETTINGS

_LEAST_SCALE = 0.01


class Curve(NamedTuple):
    """All but `linear` are in the units of the target."""

    estimates: Floats  # at each point of the grid, and last the average slope
    sds: Floats  # of those; NaN without draws
    linear: Floats  # at each point, on the scale of the link
    importance: float
    interacting: float  # the SD of what `linear` leaves over


class _Spans(NamedTuple):
    """The values between which each row's slope is taken; NaN for a gap."""

    below: Floats
    above: Floats

    @classmethod
    def about(cls, grid: Grid, values: Floats, weights: Floats) -> "_Spans | None":
        if grid.categorical or len(grid.points) < 2:
            return None
        present = ~np.isnan(values)
        reach = SETTINGS.slope_reach * weighted_sd(values[present], weights[present])
        below = np.maximum(np.nextafter(values - reach, -np.inf), grid.points[0])
        return cls(below, np.minimum(np.nextafter(values + reach, np.inf), grid.points[-1]))


def regressed(sample: Sample, grid: Grid, moves: Moves, means: Floats, draws: Floats | None) -> Curve:
    """`means` are the predictions after the moves, and `draws` are posterior draws of their changes."""
    link = sample.link
    values = sample.x[:, moves.column]
    design = grid.basis(moves.values) - grid.basis(values[moves.rows])
    shares = grid.shares(sample, moves.column)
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
    spans = _Spans.about(grid, values, sample.weights)
    operator = np.vstack([operator, _slope_weights(grid, spans, sample.weights, scales) @ operator])
    changes = means - sample.mean[moves.rows]
    estimates = operator @ (changes / moved_scales)
    fitted = design @ estimates[:-1]
    alone = sample.weights @ grid.interpolated(estimates[:-1], values) ** 2
    importance = np.sqrt(alone + moves.weights @ (changes - fitted) ** 2 / 2)

    sds = np.full(len(estimates), np.nan)
    if draws is not None:
        # Where the effect differs from row to row, which rows were moved is a second source of error.
        squares = (changes / moved_scales - fitted) ** 2
        leverages = np.einsum("ij,ji->i", design, operator[:-1]).clip(0, 1)
        # A move that alone fixes a point leaves no residual, and borrows the others'.
        expected = disturbances / moved_scales
        typical = moves.weights @ (squares / expected) / max(moves.weights @ (1 - leverages), 1e-9)
        posterior = np.var((draws / moved_scales) @ operator.T, axis=0, ddof=1)
        moving = operator**2 @ (squares + leverages * typical * expected)
        sampling = _sampling_variances(sample, grid, values, spans, estimates[:-1], scales)
        sds = np.sqrt(posterior + moving + sampling)
    return Curve(estimates, sds, linear, float(importance), float(interacting))


def averaged(sample: Sample, grid: Grid, moves: Moves, means: Floats, draws: Floats | None) -> Curve:
    """For a label with too many levels to regress on, whose moves take each of a few rows to every level."""
    link = sample.link
    shares = grid.shares(sample, moves.column)

    def centred(values: Floats) -> Floats:
        by_row = values.reshape(*values.shape[:-1], -1, grid.size)
        return by_row - (by_row @ shares)[..., None]

    gains = link.gain(link.apply(means)).reshape(-1, grid.size)
    # Under a link, the few rows may move more or less than the average row does.
    scale = sample.weights @ link.gain(sample.linear) / np.mean(gains @ shares)
    effects = scale * centred(means)
    linear = centred(link.apply(means))
    interacting = np.sqrt(np.mean((gains * (linear - linear.mean(axis=0))) ** 2 @ shares))
    sds = np.full(grid.size, np.nan)
    if draws is not None:
        posterior = np.var(scale * centred(draws).mean(axis=1), axis=0, ddof=1)
        sds = np.sqrt(posterior + interacting**2 / (len(effects) - 1))
    return Curve(
        estimates=np.append(effects.mean(axis=0), 0.0),
        sds=np.append(sds, 0.0),
        linear=linear.mean(axis=0),
        importance=float(np.sqrt(np.mean(effects**2 @ shares))),
        interacting=float(interacting),
    )


def _lengths(sample: Sample, grid: Grid, moves: Moves) -> Floats:
    """In SDs of the input. A move between levels, or to or from a gap, counts as 1."""
    if grid.categorical or len(grid.points) < 2:
        return np.ones(len(moves.rows))
    values, weights = sample.present(moves.column)
    steps = moves.values - sample.x[moves.rows, moves.column]
    return np.nan_to_num(steps / weighted_sd(values, weights), nan=1)


def _least_squares(design: Floats, weights: Floats, shares: Floats) -> Floats:
    """The matrix that takes the moves' changes to the effect at each point, centred over the rows."""
    weighted = design.T * (weights / (weights.sum() or 1))
    normal = weighted @ design
    # Differences leave the level free. A trace of ridge fixes it, until it is centred.
    operator = np.linalg.solve(normal + np.diag(1e-9 * np.diag(normal) + 1e-30), weighted)
    return operator - shares @ operator


def _slope_weights(grid: Grid, spans: _Spans | None, weights: Floats, scales: Floats) -> Floats:
    """The weights of the curve's points in the average of the rows' slopes."""
    if not spans:
        return np.zeros(grid.size)
    widths = spans.above - spans.below
    rates = np.nan_to_num(weights * scales / (weights[~np.isnan(widths)].sum() * widths))
    return grid.totals(spans.above, rates) - grid.totals(spans.below, rates)


def _sampling_variances(
    sample: Sample, grid: Grid, values: Floats, spans: _Spans | None, curve: Floats, scales: Floats
) -> Floats:
    """Of the curve's points and then the slope. The sampled rows give the averages that these rest on."""
    centring = 0 if grid.categorical else sample.sampling_variance(grid.interpolated(curve, values))
    of_slope = 0.0
    if spans:
        rises = grid.interpolated(curve, spans.above) - grid.interpolated(curve, spans.below)
        of_slope = sample.sampling_variance(scales * rises / (spans.above - spans.below))
    return np.append(centring + curve**2 * sample.sampling_variance(scales), of_slope)
