"""The largest Lipschitz quotients of a whole grid of lag spaces, in one sweep over the pairs of rows.

Pairs (t, t + offset) are visited by offset, a tile of times at once. The squared differences of the lagged
values are then shifted copies of one array. The distances of nested lag spaces are its running sums, and
those of a later delay are the same sums, shifted. They are held in single precision and serve only to rule
pairs out; a quotient that is kept is exact.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from prequential_cli.arrays import Floats, Ints
from prequential_cli.numerics.compiled import leaf_kernel

Singles = NDArray[np.float32]
Cell = tuple[int, int, int]
"""A lag space of the grid: the steps added to its delays, ny − 1 and nu − 1."""

TILE = 512
MOST_SHIFTS = 64
MARGIN = 192  # times past a tile that its lags and shifts may reach
_STRIDE = 64  # loops whose length is a multiple of this are vectorised to the end
IDENTICAL = 1e-9**2  # squared distance under which two regressors count as the same
_ROUNDING = 1e-4  # well above the relative error of a single-precision distance
_IDENTICAL = np.float32(IDENTICAL)
_SURELY_IDENTICAL = np.float32(IDENTICAL * (1 - _ROUNDING))
_INFINITY = np.float32(np.inf).view(np.uint32)
_PLACE, _RATIO = np.uint32(TILE - 1), ~np.uint32(TILE - 1)  # the two parts of a key


class Signals(NamedTuple):
    """Scaled signals, latest first (LLVM vectorises the sums over lags only if a lag raises the index).

    They end with TILE + MARGIN unused rows.
    """

    targets: Floats  # y(t), a row for each output; NaN on rows that are not used
    outputs: Floats  # y(t − 1)
    inputs: Floats  # u(t − delay), a row for each input


class Tally(NamedTuple):
    """What is known of each `Cell`."""

    largest: Floats  # a min-heap of squared quotients
    identical: Ints  # pairs with identical regressors
    conflicting: Ints  # those of them whose outputs differ


class Tile(NamedTuple):
    """One thread's working space."""

    squares: Singles  # the squared differences of some signals
    steepness: Singles  # 1 / (difference of the targets)²
    outputs: Singles  # squared distance over the first ny output lags
    inputs: Singles  # and over the first nu lags of all inputs
    floors: Floats  # by nu: no 1 / quotient² in the tile is lower
    bars: Floats  # by cell: no lower quotient² is of use to it, or to a cell with more lags

    @classmethod
    def for_grid(cls, shifts: int, output_lags: int, input_lags: int) -> "Tile":
        reach = TILE + MOST_SHIFTS * (shifts > 1)
        squares = _aligned(1, reach + _STRIDE * math.ceil(output_lags / _STRIDE))
        sums = _aligned(output_lags, TILE), _aligned(input_lags, reach)
        grid = shifts, output_lags, input_lags
        return cls(squares[0], _aligned(1, TILE)[0], *sums, np.zeros(input_lags), np.zeros(grid))


def _aligned(rows: int, width: int) -> Singles:
    """Zeros that begin on a cache line."""
    block = np.zeros(rows * width + 16, np.float32)
    return block[-block.ctypes.data % 64 // 4 :][: rows * width].reshape(rows, width)


@leaf_kernel
def sweep(signals: Signals, offsets: Ints, tile: Tile, tally: Tally) -> None:
    """Add to `tally` every pair of rows that lie one of `offsets` apart."""
    for offset in offsets:
        _raise_bars(tile.bars, tally.largest)
        for first in range(0, signals.targets.shape[1] - TILE - MARGIN - offset, TILE):
            starts = np.uint64(first), np.uint64(first + offset)  # unsigned indices let the loops vectorise
            _square(signals.targets, starts, tile.steepness)
            for t in range(TILE):
                tile.steepness[t] = np.float32(1) / tile.steepness[t]
            _measure(signals.outputs, starts, tile.squares, tile.outputs)
            _measure(signals.inputs, starts, tile.squares, tile.inputs)
            for shift in range(len(tile.bars)):
                _search(signals, (first, first + offset), shift, tile, tally)


@leaf_kernel
def _raise_bars(bars: Floats, largest: Floats) -> None:
    shifts, output_lags, input_lags = bars.shape
    for shift in range(shifts):
        for ny in range(output_lags - 1, -1, -1):
            bar = np.inf
            for nu in range(input_lags - 1, -1, -1):
                bar = min(bar, largest[shift, ny, nu, 0] * (1 - _ROUNDING))
                if ny + 1 < output_lags:
                    bar = min(bar, bars[shift, ny + 1, nu])
                bars[shift, ny, nu] = bar


@leaf_kernel
def _square(signals: Floats, starts: tuple[np.uint64, np.uint64], squares: Singles) -> None:
    for t in range(len(squares)):
        squares[t] = 0
    for row in range(len(signals)):
        for t in range(np.uint64(len(squares))):
            squares[t] += np.float32((signals[row, starts[0] + t] - signals[row, starts[1] + t]) ** 2)


@leaf_kernel
def _measure(signals: Floats, starts: tuple[np.uint64, np.uint64], squares: Singles, sums: Singles) -> None:
    """Squared distances over 1, 2, … lags of `signals`, between the tiles that begin at `starts`."""
    _square(signals, starts, squares)
    for t in range(sums.shape[1]):
        sums[0, t] = squares[t]
    for lag in range(np.uint64(1), np.uint64(len(sums))):
        shorter = sums[lag - np.uint64(1)]
        longer = sums[lag]
        for t in range(np.uint64(len(longer))):
            longer[t] = shorter[t] + squares[lag + t]


@leaf_kernel
def _search(signals: Signals, starts: tuple[int, int], shift: int, tile: Tile, tally: Tally) -> None:
    """Look through one tile for each lag space that could gain from it.

    Distances only grow with the lags, so the least 1 / quotient² of one lag space is a floor for all that
    hold it. Most of the grid is passed over on that ground.
    """
    open_lags = len(tile.inputs)  # lag spaces with more input lags than this can gain nothing
    for ny in range(len(tile.outputs)):
        floor = 0.0
        for nu in range(open_lags):
            cell = shift, ny, nu
            floor = max(floor, tile.floors[nu] if ny else 0.0)
            bar = tally.largest[shift, ny, nu, 0] * (1 - _ROUNDING)
            if floor * bar < 1:
                repeats = _count_identical(tile, cell, tally) if floor == 0 else 0
                least = (
                    0.0 if repeats else _least_ratio(tile, cell)
                )  # identical pairs may part with more lags
                if least * bar < 1:
                    _collect(signals, starts, tile, cell, tally.largest[cell])
                floor = least
            if floor * tile.bars[cell] >= 1:
                open_lags = nu
                break
            tile.floors[nu] = floor


@leaf_kernel
def _distance(tile: Tile, cell: Cell, t: int) -> np.float32:
    return tile.outputs[cell[1], t] + tile.inputs[cell[2], np.uint64(t + cell[0])]


@leaf_kernel
def _count_identical(tile: Tile, cell: Cell, tally: Tally) -> int:
    identical = conflicting = np.int32(0)
    for t in range(TILE):
        same = _distance(tile, cell, t) < _IDENTICAL
        identical = np.int32(identical + (same & (tile.steepness[t] > 0)))
        conflicting = np.int32(conflicting + (same & (tile.steepness[t] < np.float32(1) / _IDENTICAL)))
    tally.identical[cell] += identical
    tally.conflicting[cell] += conflicting
    return int(identical)


@leaf_kernel
def _least_ratio(tile: Tile, cell: Cell) -> float:
    """The least 1 / quotient² in the tile. Compared as bits, the minimum vectorises and NaN comes last."""
    least = _INFINITY
    for t in range(TILE):
        least = min(least, np.float32(_distance(tile, cell, t) * tile.steepness[t]).view(np.uint32))
    return float(np.uint32(least).view(np.float32))


@leaf_kernel
def _collect(signals: Signals, starts: tuple[int, int], tile: Tile, cell: Cell, heap: Floats) -> None:
    """Work out exactly, and keep, the tile's quotients that are among the largest so far."""
    key = _next_key(tile, cell, np.uint32(0))
    while np.uint32(key & _RATIO).view(np.float32) * heap[0] < 1 + _ROUNDING:
        t = int(key & _PLACE)
        _keep(heap, _squared_quotient(signals, starts[0] + t, starts[1] + t, cell))
        key = _next_key(tile, cell, np.uint32(key + 1))


@leaf_kernel
def _next_key(tile: Tile, cell: Cell, lowest: np.uint32) -> np.uint32:
    """The least key from `lowest` on. A pair's key is the bits of its 1 / quotient², ending in its place."""
    least = np.uint32(_INFINITY - lowest)  # lower keys wrap round, and so come last
    for t in range(TILE):
        distance = _distance(tile, cell, t)
        ratio = np.float32(np.inf) if distance < _SURELY_IDENTICAL else distance * tile.steepness[t]
        least = min(least, np.uint32((np.float32(ratio).view(np.uint32) & _RATIO | np.uint32(t)) - lowest))
    return np.uint32(least + lowest)


@leaf_kernel
def _squared_quotient(signals: Signals, i: int, j: int, cell: Cell) -> float:
    shift, ny, nu = cell
    rise = distance = 0.0
    for row in range(len(signals.outputs)):
        rise += (signals.targets[row, i] - signals.targets[row, j]) ** 2
        for lag in range(ny + 1):
            distance += (signals.outputs[row, i + lag] - signals.outputs[row, j + lag]) ** 2
    for row in range(len(signals.inputs)):
        for lag in range(shift, shift + nu + 1):
            distance += (signals.inputs[row, i + lag] - signals.inputs[row, j + lag]) ** 2
    return rise / distance if distance >= IDENTICAL else 0.0


@leaf_kernel
def _keep(heap: Floats, value: float) -> None:
    """Put `value` in place of the heap's least, if it is larger."""
    if value <= heap[0]:
        return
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
