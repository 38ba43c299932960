"""What to forget: nothing, everything before a change, or old rows by degrees.

Each is judged by how well it corrects the held-out residuals of a fit to all the rows, taken in their order.
"""

import math
from typing import NamedTuple

import numpy as np

from prequential_cli.arrays import Floats, Ints

FEWEST_ROWS = 40
SHORTEST_REGIME = 8
MOST_BLOCKS = 256
MOST_INPUTS = 8
HALF_LIVES = (1 / 4, 1 / 8, 1 / 16, 1 / 32, 1 / 64)
"""As shares of the rows."""
SHORTEST_HALF_LIFE = 15
EVIDENCE = 10.0
"""The gain in log score that it takes to forget anything."""
FARTHEST = 5.0
"""In robust SDs, of a residual or an input. One wild row is no change."""


class Memory(NamedTuple):
    """In rows as given. At most one of the two is set."""

    change: int | None = None
    half_life: float = math.inf


def best_memory(numbers: Ints, residuals: Floats, x: Floats, *, parameters: float) -> Memory:
    """`numbers` are those of the rows, rising. `x` has the fit and the inputs, whose slopes might change.

    `parameters` is how many the fit has in effect: all of them lose precision when rows are forgotten.
    """
    rows = len(numbers)
    if rows < FEWEST_ROWS or not residuals.any():
        return Memory()
    residuals = _tamed(residuals)
    x = _tamed(x - x.mean(axis=0))
    wander = np.ptp(np.cumsum(x[:, 1:] * residuals[:, None], axis=0), axis=0)
    chosen = 1 + np.argsort(-wander, kind="stable")[:MOST_INPUTS]
    columns = np.column_stack([np.ones(rows), x[:, 0], x[:, chosen], residuals])
    change, change_gain, credence = _best_change(columns)
    half_life, drift_gain = _best_half_life(columns, parameters)
    # A heavy tail can feign a change, but it says nothing of whether a real one was sudden or slow.
    if credence * change_gain >= EVIDENCE and change_gain >= drift_gain:
        return Memory(change=int(numbers[change]))
    if drift_gain < EVIDENCE:
        return Memory()
    return Memory(half_life=half_life * (numbers[-1] - numbers[0] + 1) / rows)


def _tamed(values: Floats) -> Floats:
    """With a root mean square of 1, after the farthest are drawn in."""
    limit = FARTHEST * 1.25 * np.abs(values).mean(axis=0)
    values = np.clip(values, -limit, limit)
    return values / (np.sqrt(np.mean(values**2, axis=0)) + 1e-300)


def _slopes(moments: Floats) -> Floats:
    """Of the residuals on the other columns, under a unit ridge, for each of a stack of moment matrices."""
    gram = moments[..., :-1, :-1] + np.eye(moments.shape[-1] - 1)
    return np.linalg.solve(gram, moments[..., :-1, -1:])[..., 0]


def _best_change(columns: Floats) -> tuple[int, float, float]:
    """The row that best parts two regressions, its log Bayes factor against one, and the share to believe."""
    rows = len(columns)
    identity = np.eye(columns.shape[1] - 1)
    running = np.cumsum(columns[:, :, None] * columns[:, None, :], axis=0)

    def gains(cuts: Ints) -> Floats:
        sides = np.array([running[cuts - 1], running[-1] - running[cuts - 1]])
        explained = np.einsum("sci,sci->c", _slopes(sides), sides[..., :-1, -1])
        complexity = np.linalg.slogdet(sides[..., :-1, :-1] + identity)[1].sum(axis=0)
        return -0.5 * (rows * np.log1p(-explained / rows) + complexity)

    stride = 1 + rows // MOST_BLOCKS
    cuts = np.arange(SHORTEST_REGIME, rows - SHORTEST_REGIME + 1)
    coarse = cuts[::-stride][gains(cuts[::-stride]).argmax()]
    near = cuts[np.abs(cuts - coarse) <= stride]
    cut = int(near[gains(near).argmax()])
    slopes = _slopes(np.array([running[cut - 1], running[-1] - running[cut - 1]]))
    left = columns[:, -1] - np.einsum("ij,ij->i", columns[:, :-1], slopes[(np.arange(rows) >= cut) * 1])
    # Residuals that run together hold less evidence than their number.
    correlation = max(float(left[1:] @ left[:-1] / (left @ left)), 0.0)
    gain = float(gains(near).max()) * (1 - correlation) / (1 + correlation)
    # So do a few rows with a heavy tail, such as rare events.
    excess_kurtosis = max(float(np.mean(left**4) / np.mean(left**2) ** 2) - 3, 0.0)
    shorter = min(cut, rows - cut)
    return cut, gain, shorter / (shorter + 8 * excess_kurtosis)


def _best_half_life(columns: Floats, parameters: float) -> tuple[float, float]:
    """By predicting each block from those before the last, since neighbours share their noise."""
    rows = len(columns)
    size = max(rows // MOST_BLOCKS, 5)
    blocks = columns[rows % size :].reshape(-1, size, columns.shape[1])
    moments = blocks.mT @ blocks
    ages = np.subtract.outer(np.arange(len(blocks)), np.arange(len(blocks))) - 2
    best = math.inf, 0.0
    for half_life in (share * rows for share in HALF_LIVES if share * rows >= SHORTEST_HALF_LIFE):
        memory = (ages >= 0) * 0.5 ** (np.maximum(ages, 0) * size / half_life)
        slopes = _slopes(np.tensordot(memory, moments, axes=1))
        errors = blocks[..., -1] - np.einsum("bij,bj->bi", blocks[..., :-1], slopes)
        unscored = max(parameters - slopes.shape[1], 0.0) * math.log(2) / (2 * half_life)
        gain = -0.5 * rows * math.log(np.mean(errors**2) / np.mean(blocks[..., -1] ** 2) * (1 + unscored))
        if gain > best[1]:
            best = half_life, gain
    return best
