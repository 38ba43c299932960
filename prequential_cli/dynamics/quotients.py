"""The largest Lipschitz quotients of a grid of lag spaces, exactly, without working out those of all pairs.

A lag added to a space can only lower a pair's quotient. So one search, for the pairs that reach a bar in one
space, also finds all that reach it in the spaces that hold this one. Those that have enough such pairs are
settled. The next search starts from the first that is not, in order of ny and then nu.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from prequential_cli.arrays import Flags, Floats, Ints
from prequential_cli.dynamics.repeats import IDENTICAL, Values
from prequential_cli.dynamics.series import Lags, Series
from prequential_cli.dynamics.steep_pairs import Blocks, find_pairs
from prequential_cli.numerics.compiled import leaf_kernel

Cell = tuple[int, int]
"""A lag space of the grid: ny − 1 and nu − 1."""

# How many pairs a search should find. More would settle more spaces at once, but each pair takes time.
_PAIRS_PER_ROW = 4
_LEAST_PAIRS = 2000
_LEAST_SURPLUS = 8  # over the quotients that are kept
_SAMPLED_ABOVE_BAR = 16
_BATCH = 1 << 14  # pairs that are found at a time
_CHUNK = 128  # and measured
_ROUNDING = 1e-12


class Grid(NamedTuple):
    """All ny and nu for one delay of each input, and each cell's largest squared quotients."""

    signals: Floats  # a row for each
    outputs: int
    delays: Ints
    largest: Floats  # a min-heap for each cell
    is_open: Flags  # the cells that are not yet settled
    output_distances: Floats  # workspace: some pairs' squared rises, then their squared distances by ny
    input_distances: Floats  # and by nu


def settle(scaled: Series, values: Values, rows: Ints, most: Lags, largest: Floats) -> Iterator[int]:
    """Fill `largest` for the lag spaces up to `most`. Now and then, yield the number that were settled."""
    signals = np.ascontiguousarray(scaled.signals.T)
    output_lags, input_lags, _ = largest.shape
    is_open = np.ones((output_lags, input_lags), bool)
    delays = np.array(most.delays, np.int64)
    workspace = np.zeros((output_lags + 1, _CHUNK)), np.zeros((input_lags, _CHUNK))
    grid = Grid(signals, scaled.output_count, delays, largest, is_open, *workspace)
    bars = _sampled_bars(grid, rows)
    targets = signals[: grid.outputs].take(rows, axis=1)
    pairs = np.empty((_BATCH, 2), np.int64)
    while is_open.any():
        ny, nu = base = divmod(int(is_open.argmax()), input_lags)
        bar = bars[base]
        bars[base] = 0  # should the sample have misled, the next try takes every pair
        columns = Lags(ny + 1, nu + 1, most.delays).columns(grid.outputs)
        runs = np.array([signals[signal][rows - lag] for signal, lag in columns])
        runs *= math.sqrt(bar)
        blocks = Blocks.of(rows, targets, values.levels(rows, grid.outputs, math.sqrt(bar)), runs)
        held = np.s_[ny:, nu:]
        largest[held][is_open[held]] = 0
        start = 0
        while start >= 0:
            count, start = find_pairs(blocks, start, pairs)
            _offer(grid, base, bar, pairs[:count])
            yield 0
        is_settled = is_open[held] & (largest[held][..., 0] >= bar)
        is_open[held] &= ~is_settled
        yield int(is_settled.sum())


def _sampled_bars(grid: Grid, rows: Ints) -> Floats:
    """For each cell, the squared quotient down to which a search should go, to judge by a sample of pairs."""
    count = len(rows)
    wanted = max(_PAIRS_PER_ROW * count, _LEAST_PAIRS, _LEAST_SURPLUS * grid.largest.shape[2])
    size = math.ceil(_SAMPLED_ABOVE_BAR * math.comb(count, 2) / wanted)
    # Each row is paired with one a random distance on, round the end, so all pairs are about as likely.
    first = np.arange(size) * count // size
    second = (first + np.random.default_rng(0).integers(1, count, size)) % count
    sampled = np.zeros((*grid.is_open.shape, _SAMPLED_ABOVE_BAR))
    _offer(grid._replace(largest=sampled), (0, 0), 0.0, np.column_stack([rows[first], rows[second]]))
    return sampled[..., 0] * (1 - _ROUNDING)


@leaf_kernel
def _offer(grid: Grid, base: Cell, bar: float, pairs: Ints) -> None:
    """Work out each pair's quotients in the open cells that hold `base`, as far as they reach `bar`."""
    output_lags, input_lags = grid.is_open.shape
    for start in range(0, len(pairs), _CHUNK):
        chunk = pairs[start : start + _CHUNK]
        _measure(grid, chunk)
        for pair in range(np.uint64(len(chunk))):
            rise = grid.output_distances[0, pair]
            reach = rise / bar * (1 + _ROUNDING)
            for ny in range(np.uint64(base[0]), np.uint64(output_lags)):
                past = grid.output_distances[ny + np.uint64(1), pair]
                if not past + grid.input_distances[np.uint64(base[1]), pair] <= reach:
                    break
                for nu in range(np.uint64(base[1]), np.uint64(input_lags)):
                    run = past + grid.input_distances[nu, pair]
                    if run > reach:
                        break
                    if rise > run * grid.largest[ny, nu, 0] and grid.is_open[ny, nu] and run >= IDENTICAL**2:
                        _replace_least(grid.largest[ny, nu], rise / run)


@leaf_kernel
def _measure(grid: Grid, pairs: Ints) -> None:
    """The pairs go side by side, so that the waits for memory overlap."""
    for lag in range(len(grid.output_distances)):
        _carry(grid.output_distances, lag, is_running=lag > 1)
        for signal in range(grid.outputs):
            _add_squares(grid.output_distances[lag], grid.signals[signal], pairs, lag)
    for lag in range(len(grid.input_distances)):
        _carry(grid.input_distances, lag, is_running=lag > 0)
        for number in range(len(grid.delays)):
            signal = grid.signals[grid.outputs + number]
            _add_squares(grid.input_distances[lag], signal, pairs, grid.delays[number] + lag)


@leaf_kernel
def _carry(sums: Floats, row: int, is_running: bool) -> None:
    for pair in range(np.uint64(_CHUNK)):
        sums[row, pair] = sums[row - 1, pair] if is_running else 0.0


@leaf_kernel
def _add_squares(sums: Floats, signal: Floats, pairs: Ints, lag: int) -> None:
    for pair in range(np.uint64(len(pairs))):
        sums[pair] += (signal[np.uint64(pairs[pair, 0] - lag)] - signal[np.uint64(pairs[pair, 1] - lag)]) ** 2


@leaf_kernel
def _replace_least(heap: Floats, value: float) -> None:
    parent = 0
    child = 1
    while child < len(heap):
        child += child + 1 < len(heap) and heap[child + 1] < heap[child]
        if heap[child] >= value:
            break
        heap[parent] = heap[child]
        parent = child
        child = 2 * child + 1
    heap[parent] = value
